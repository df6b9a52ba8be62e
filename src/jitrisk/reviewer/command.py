"""A reviewer that is a program: the prompt is its standard input, and the answer its standard output."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from typing import IO

from jitrisk.reviewer.backend import MAX_ANSWER_BYTES, ReviewerError, build_timeout_error
from jitrisk.reviewer.selection import Reviewer
from jitrisk.storage import temp_directories

_POLL_SECONDS = 0.2
_MAX_LOG_BYTES = 64 << 20
_RETRY_WAIT_SECONDS = 1
# These lead to the repository, or let a process write to it, to its host or to the job's later steps.
_WITHHELD_VARIABLE_PREFIXES = ("GIT_", "GITHUB_", "GITLAB_", "ACTIONS_", "CI_", "INPUT_", "OLDPWD", "PWD")


class CommandBackend:
    def __init__(self, reviewer: Reviewer) -> None:
        self._reviewer = reviewer
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_WITHHELD_VARIABLE_PREFIXES)
        }
        self._lock = threading.Lock()
        self._directories_by_process: dict[subprocess.Popen[bytes], str] = {}
        self._is_closed = False

    def send(self, prompt: str) -> str:
        # Unlike pipes, files cannot block on a program that reads nothing or leaves a child process running.
        with ExitStack() as stack:
            stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            stdin.write(prompt.encode())
            stdin.seek(0)
            process = self._start_process(stdin, stdout, stderr)
            stack.callback(self._stop_process, process)
            if exit_status := self._wait_for_exit(process, stdout, stderr):
                detail = _read_last_line(stderr) or _read_last_line(stdout)
                message = f"the command exited with status {exit_status}" + (f" ({detail})" if detail else "")
                raise ReviewerError(message, retry_after_seconds=_RETRY_WAIT_SECONDS)
            stdout.seek(0)
            return stdout.read(MAX_ANSWER_BYTES).decode(errors="replace")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            processes = list(self._directories_by_process)
        for process in processes:
            self._stop_process(process)

    def _start_process(
        self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_closed:
                raise ReviewerError("the review was cancelled", max_attempts=1)
            directory = temp_directories.create_directory()
            try:
                process = subprocess.Popen(
                    self._reviewer.command,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=directory,
                    env=self._environment,
                    start_new_session=True,
                )
            except OSError as error:
                temp_directories.remove_directory(directory)
                raise ReviewerError(f"the command cannot start ({error.strerror})", max_attempts=1) from None
            self._directories_by_process[process] = directory
            return process

    def _wait_for_exit(self, process: subprocess.Popen[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> int:
        deadline = time.monotonic() + self._reviewer.timeout_seconds
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if _get_size(stdout) > MAX_ANSWER_BYTES or _get_size(stderr) > _MAX_LOG_BYTES:
                raise ReviewerError("the command's output is too large", max_attempts=1)
            if process.returncode is not None:
                return process.returncode
            if time.monotonic() > deadline:
                raise build_timeout_error(self._reviewer.timeout_seconds)

    def _stop_process(self, process: subprocess.Popen[bytes]) -> None:
        """Kill `process` and its children if it is still running, and remove its directory."""
        with self._lock:
            if directory := self._directories_by_process.pop(process, None):
                if process.poll() is None and hasattr(os, "killpg"):
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.wait()
                temp_directories.remove_directory(directory)


def _get_size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read_last_line(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")
