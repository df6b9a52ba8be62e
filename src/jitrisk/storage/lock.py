"""An inter-process lock that lets only one hook worker rank a repository at a time.

It uses the operating system's file locks directly, because importing `filelock` takes tens of milliseconds.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from jitrisk.storage.cache import remove_unless_regular_file

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_RETRY_INTERVAL_SECONDS = 0.02


@contextmanager
def open_worker_lock(directory: str) -> Iterator[Callable[[], bool]]:
    """Yield a function that tries to acquire the lock in `directory`, and returns whether the caller may proceed.

    That function sleeps briefly before it returns False, so it can be called in a loop. It always returns True
    if the lock file cannot be created or locked. The lock is released when the block or the process ends.
    """
    path = os.path.join(directory, "worker.lock")
    try:
        os.makedirs(directory, exist_ok=True)
        remove_unless_regular_file(path)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o644)
    except OSError:
        descriptor = None
    if descriptor is None:
        yield lambda: True
        return
    try:
        yield partial(_try_acquire, descriptor)
    finally:
        os.close(descriptor)


def _try_acquire(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:  # Another process holds the lock. Windows raises the latter.
        time.sleep(_RETRY_INTERVAL_SECONDS)
        return False
    except OSError:  # The file system does not support locks.
        return True
    return True
