"""Distributes work over a pool of worker processes."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from jitrisk.errors import JitriskError


def choose_worker_count(task_count: int, max_workers: int) -> int:
    """Return the smallest of the available CPU count, `task_count` and `max_workers`."""
    return min(os.process_cpu_count() or 1, task_count, max_workers)


@contextmanager
def map_in_processes[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    worker_count: int,
    *,
    setup: Callable[[], object] | None = None,
    buffer_size: int | None = None,
) -> Iterator[Iterator[R]]:
    """Start `map(function, items)` immediately in `worker_count` processes, and yield an iterator of the results.

    Each worker calls `setup` first. `buffer_size` limits the number of pending items in memory.
    Leaving the block, including by Ctrl-C, kills the workers.
    """
    with tempfile.TemporaryDirectory(prefix="jitrisk-", ignore_cleanup_errors=True) as temp_directory:
        pool = ProcessPoolExecutor(
            worker_count,
            multiprocessing.get_context("spawn"),
            initializer=_initialize_worker,
            initargs=(temp_directory, setup),
        )
        try:
            result_paths = pool.map(partial(_call_and_save_result, function), items, buffersize=buffer_size)
            yield map(_load_result, result_paths)
        except BrokenExecutor:
            raise JitriskError(
                "a worker process exited unexpectedly. Check the free memory, or reduce the size of the input."
            ) from None
        finally:
            pool.kill_workers()


def _call_and_save_result[T](function: Callable[[T], object], item: T) -> str:
    """Pickle `function(item)` to a temporary file, and return its path.

    The pool's pipe is unsuitable for large results: if a worker is killed while writing one, the pool deadlocks.
    """
    with tempfile.NamedTemporaryFile(delete=False) as file:
        pickle.dump(function(item), file)
    return file.name


def _load_result(path: str) -> Any:
    """Return the result that was pickled to `path`, and delete the file."""
    with open(path, "rb") as file:
        result = pickle.load(file)
    os.remove(path)
    return result


def _initialize_worker(temp_directory: str, setup: Callable[[], object] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent also receives Ctrl-C, and kills the workers.
    tempfile.tempdir = (
        temp_directory  # The parent removes this directory, since a killed worker cannot clean up.
    )
    os.environ["OMP_NUM_THREADS"] = "1"  # There is already one worker per core.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if setup:
        setup()


def _exit_with_parent() -> None:
    """Wait until the parent process has exited, then terminate this process."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
