"""Runs a function in a forked process, so that Python code uses a second core without a second start-up."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NoReturn
lazy import pickle

lazy from jitrisk.concurrency.threads import run_in_background

CAN_FORK = sys.platform == "linux"
"""Windows cannot fork, and on macOS it is unsafe."""
IDLE_THREAD_NAME = "jitrisk-idle"
"""The name for a thread that only waits, and holds no lock that a forked child needs."""
_is_forking_allowed = False


def allow_forking() -> None:
    """Let this process fork. Only the command line calls this, since a library must not fork its host."""
    global _is_forking_allowed
    _is_forking_allowed = CAN_FORK and (os.process_cpu_count() or 1) > 1


def is_forking_safe() -> bool:
    """Return whether forking is allowed, and no other thread could hold a lock that the child needs."""
    current_thread = threading.current_thread()
    return _is_forking_allowed and all(
        thread is current_thread or thread.name == IDLE_THREAD_NAME for thread in threading.enumerate()
    )


@contextmanager
def run_in_parallel[T](function: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Do the same as `run_in_background`, but in a forked process if that is safe.

    The result of `function` must be picklable, and its side effects in memory may be lost.
    If the child fails, waiting calls `function` in this process, which raises any error as usual.
    """
    child = _fork_child(function) if is_forking_safe() else None
    if child is None:
        with run_in_background(function) as wait_for_thread:
            yield wait_for_thread
        return
    pid, result_descriptor = child
    try:
        with open(result_descriptor, "rb") as result_pipe:

            @cache
            def wait_for_result() -> T:
                try:
                    result: T = pickle.load(result_pipe)
                except EOFError, pickle.UnpicklingError:
                    return function()
                return result

            yield wait_for_result
    finally:
        # With SIGCHLD ignored, the kernel may have reaped the child.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _fork_child(function: Callable[[], object]) -> tuple[int, int] | None:
    """Return the id of a process that calls `function`, and the descriptor of its result. None if forking fails."""
    read_descriptor, write_descriptor = os.pipe()
    try:
        # Python warns about any other thread, even an idle one.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pid = os.fork()
        if not pid:
            _run_child(function, read_descriptor, write_descriptor)
    except OSError:  # The limit on processes or memory is reached.
        os.close(read_descriptor)
        return None
    finally:
        os.close(write_descriptor)
    return pid, read_descriptor


def _run_child(function: Callable[[], object], read_descriptor: int, write_descriptor: int) -> NoReturn:
    """Write the pickled result of `function` to `write_descriptor`, and exit without the parent's clean-up."""
    try:
        os.close(read_descriptor)
        # A program that reads the parent's output must not have to wait for this process.
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        for standard_descriptor in {0, 1, 2} - {write_descriptor}:
            os.dup2(null_descriptor, standard_descriptor)
        # Pickling straight into the pipe would stop at a full buffer until the parent waits for the result.
        data = pickle.dumps(function(), pickle.HIGHEST_PROTOCOL)
        with open(write_descriptor, "wb") as result_pipe:
            result_pipe.write(data)
    finally:
        os._exit(0)
