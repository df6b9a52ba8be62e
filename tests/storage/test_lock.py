"""The worker lock has one holder at a time, and never prevents a ranking."""

import subprocess
import sys

from jitrisk.storage.lock import open_worker_lock

HOLD_LOCK_PROGRAM = """
import sys
from jitrisk.storage.lock import open_worker_lock
with open_worker_lock(sys.argv[1]) as try_acquire:
    print(try_acquire(), flush=True)
    sys.stdin.read()
"""


def test_lock_is_unavailable_until_holder_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLD_LOCK_PROGRAM, tmp_path]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder,
        open_worker_lock(str(tmp_path)) as try_acquire,
    ):
        assert holder.stdout.readline() == "True\n"
        assert not try_acquire()
        holder.kill()
        holder.wait()
        assert try_acquire()


def test_lock_is_released_when_block_ends(tmp_path):
    for _ in range(2):
        with open_worker_lock(str(tmp_path)) as try_acquire:
            assert try_acquire()


def test_acquire_succeeds_if_lock_file_cannot_be_created(tmp_path):
    (tmp_path / "file").touch()
    with open_worker_lock(str(tmp_path / "file/cache")) as try_acquire:
        assert try_acquire()


def test_lock_file_is_not_created_through_symlink(tmp_path):
    (tmp_path / "worker.lock").symlink_to(tmp_path / "target")
    with open_worker_lock(str(tmp_path)) as try_acquire:
        assert try_acquire()
    assert not (tmp_path / "target").exists()
