"""Starts the hook's worker in a session of its own, connected to the hook by two pipes.

The worker must inherit none of git's streams: an editor that runs `git push` would wait for it to close them.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, Popen

from jitrisk.concurrency.forks import CAN_FORK

type EntryPoint = Callable[[], None]
type WorkerProcess = Popen[bytes] | _ForkedProcess


def start_worker(entry_point: EntryPoint) -> WorkerProcess:
    """Call the module-level function `entry_point` in a new process. The caller must have no other thread."""
    if CAN_FORK:  # This saves the start of a second interpreter.
        return _ForkedProcess(entry_point)
    import_statement = f"from {entry_point.__module__} import {entry_point.__name__} as main"
    program = f"import gc; gc.set_threshold({gc.get_threshold()[0]}); {import_statement}; main()"
    # -P keeps the repository's own files, such as a numpy.py, off the import path.
    command = [sys.executable, "-P", "-c", program]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)


class _ForkedProcess:
    """A forked child, with the part of `Popen`'s interface that the hook uses."""

    def __init__(self, entry_point: EntryPoint) -> None:
        child_stdin, request_pipe = os.pipe()
        response_pipe, child_stdout = os.pipe()
        sys.stdout.flush()
        self._pid = os.fork()
        if not self._pid:
            _run_child(entry_point, child_stdin, child_stdout)
        os.close(child_stdin)
        os.close(child_stdout)
        self.stdin = os.fdopen(request_pipe, "wb")
        self.stdout = os.fdopen(response_pipe, "rb")

    def wait(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)


def _run_child(entry_point: EntryPoint, stdin: int, stdout: int) -> None:
    """Call `entry_point` with the descriptors `stdin` and `stdout`, then exit, so that no code of the hook runs."""
    exit_status = 1
    try:
        os.setsid()
        for target, descriptor in enumerate([stdin, stdout, os.open(os.devnull, os.O_WRONLY)]):
            os.dup2(descriptor, target)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        entry_point()
        exit_status = 0
    finally:
        sys.exit(exit_status)
