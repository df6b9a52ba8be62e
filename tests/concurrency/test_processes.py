"""The process pool reports crashed workers, and cleans up when the caller stops early."""

import os
import subprocess
import sys

import pytest

from jitrisk.concurrency import processes
from jitrisk.errors import JitriskError


def test_crashed_worker_raises_error_with_hint():
    with (
        pytest.raises(JitriskError, match="free memory"),
        processes.map_in_processes(os._exit, [9], 1) as results,
    ):
        list(results)


def test_early_exit_with_large_pending_results_terminates_cleanly(tmp_path):
    program = (
        "from jitrisk.concurrency import processes\n"
        "for _ in range(3):\n"
        "    with processes.map_in_processes(bytes.upper, [bytes(10_000_000)] * 20, 2) as results:\n"
        "        next(results)\n"
    )
    env = os.environ | {"TMPDIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")
    assert list(tmp_path.iterdir()) == []
