"""Runs a function on a thread, to overlap git with Python. Importing `concurrent.futures` would cost 5 ms."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def run_in_background[T](function: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Call `function` on a thread, and yield a function that waits for its result or raises its exception.

    Leaving the block waits for the thread, except on `KeyboardInterrupt` and `SystemExit`.
    """
    results: list[T] = []
    errors: list[Exception] = []

    def call_function() -> None:
        try:
            results.append(function())
        except Exception as error:
            errors.append(error)

    def wait_for_result() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    thread = threading.Thread(target=call_function, daemon=True)
    thread.start()
    try:
        yield wait_for_result
    except Exception:  # Not `finally`, so that Ctrl-C exits without waiting for the thread.
        thread.join()
        raise
    thread.join()
