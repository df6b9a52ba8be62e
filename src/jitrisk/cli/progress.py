"""The progress indicator for slow commands."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from jitrisk.concurrency.forks import IDLE_THREAD_NAME

_message = ""


def set_progress_message(message: str) -> None:
    """Replace the message of the running `display_progress`."""
    global _message
    _message = message


@contextmanager
def display_progress(message: str) -> Iterator[None]:
    """Show `message` and the elapsed seconds on stderr, if it is a terminal.

    The line appears after one second, and is erased when the block exits.
    """
    if not sys.stderr.isatty():
        yield
        return
    set_progress_message(message)
    finished = threading.Event()

    def print_elapsed_time() -> None:
        line = ""
        elapsed_seconds = 0
        while not finished.wait(1):
            elapsed_seconds += 1
            line = f"jitrisk: {_message} ({elapsed_seconds} s)".ljust(len(line))
            print("\r" + line, end="", file=sys.stderr, flush=True)
        if line:
            print("\r" + " " * len(line) + "\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=print_elapsed_time, name=IDLE_THREAD_NAME, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
