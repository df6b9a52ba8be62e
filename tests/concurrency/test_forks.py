"""Forked tasks give the same results as threads, and leave no process behind."""

import json
import os
import subprocess
import sys

import pytest

from jitrisk.concurrency.forks import CAN_FORK
from support import BIN_DIRECTORY, generate_source

pytestmark = pytest.mark.skipif(
    not CAN_FORK or os.process_cpu_count() < 2, reason="forking needs Linux and two cores"
)
PROGRAM_PREFIX = """\
import os, signal, threading, time
from jitrisk.concurrency.forks import allow_forking, run_in_parallel
parent_pid = os.getpid()
def is_child(): return os.getpid() != parent_pid
"""


def run_program(source):
    command = [sys.executable, "-W", "error", "-c", PROGRAM_PREFIX + source]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("allow_forking()", "True"),
        ("", "False"),
        ("allow_forking(); threading.Thread(target=time.sleep, args=[60], daemon=True).start()", "False"),
    ],
    ids=["allowed", "library", "other thread"],
)
def test_process_forks_only_if_allowed_and_single_threaded(setup, expected):
    assert run_program(f"{setup}\nwith run_in_parallel(is_child) as wait: print(wait())") == expected


def test_parent_computes_the_result_of_a_killed_child():
    source = """allow_forking()
with run_in_parallel(lambda: os.kill(os.getpid(), signal.SIGKILL) if is_child() else "result") as wait:
    print(wait())"""
    assert run_program(source) == "result"


def test_error_is_raised_in_the_parent():
    source = """allow_forking()
try:
    with run_in_parallel(lambda: 1 / 0) as wait: wait()
except ZeroDivisionError: print("raised")"""
    assert run_program(source) == "raised"


def test_leaving_the_block_ends_the_child():
    source = """allow_forking()
with run_in_parallel(lambda: time.sleep(600)): pass
try: os.wait()
except ChildProcessError: print("no child")"""
    assert run_program(source) == "no child"


def test_report_is_the_same_on_one_core_and_with_any_cache(repo, tmp_path):
    repo.generate_history(1300)  # Long enough for the older commits to come from a forked process.
    test_source = "def test_total():\n    assert total() == 1\n    assert total() > 0\n"
    repo.commit(
        files={
            "src/sums.py": "def total():\n    return 1\n",
            "src/use.py": "from src.sums import total\n\nprint(total())\n",
            "tests/test_sums.py": test_source,
        }
    )
    repo.commit(
        files={
            "src/sums.py": generate_source(9),
            "src/m0.py": repo.read("src/m0.py") + "limit = 1\n",
            "tests/test_sums.py": "import pytest\n\n@pytest.mark.skip\n" + test_source,
        }
    )
    one_core = subprocess.run(
        [BIN_DIRECTORY / "jitrisk", "HEAD", "--format", "json", "--no-cache"],
        cwd=repo.path,
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
        capture_output=True,
        text=True,
        check=True,
    )
    assert [notice["kind"] for notice in json.loads(one_core.stdout)["notices"]] == ["tests", "reference"]

    for _ in ("cold", "warm"):
        assert repo.run_jitrisk("HEAD", "--format", "json").stdout == one_core.stdout
    env = {"JITRISK_CACHE_DIR": str(tmp_path / "cache")}
    repo.run_jitrisk("HEAD~9", env=env)  # This stores the history of an ancestor.
    assert repo.run_jitrisk("HEAD", "--format", "json", env=env).stdout == one_core.stdout
