"""Computes the code metrics of blobs in worker processes, while the caller reads the history."""

import gc
import pickle
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched

from jitrisk.concurrency import processes
from jitrisk.features.code_metrics.count import FileCodeMetrics, measure_file
from jitrisk.features.code_metrics.incremental import measure_c_file
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple

# Parsing allocates millions of small acyclic objects. The default threshold spends 10% of the time on them.
_GC_THRESHOLD = 200_000
_BLOBS_PER_BATCH = 200
_MAX_WORKERS = 8


class SourceBlob(NamedTuple):
    path: str  # determines the language
    blob: str


@contextmanager
def start_measuring_blobs(
    repo: Repo, files: Sequence[SourceBlob]
) -> Iterator[Iterator[FileCodeMetrics | None]]:
    """Start measuring `files` on entry, and yield an iterator over their metrics in the same order."""
    if len(files) <= _BLOBS_PER_BATCH:
        yield iter(_measure_blobs(repo, files))
        return
    schedule = _schedule_blobs(files)
    batches = list(batched((files[index] for index in schedule), _BLOBS_PER_BATCH, strict=False))
    measure_batch = partial(_compute_compressed_metrics, repo.worker_path)
    worker_count = processes.choose_worker_count(len(batches), _MAX_WORKERS)
    setup = partial(gc.set_threshold, _GC_THRESHOLD)
    with processes.map_in_processes(measure_batch, batches, worker_count, setup=setup) as compressed_batches:
        results = (*pickle.loads(zlib.decompress(batch)) for batch in compressed_batches)
        yield _restore_order(schedule, results)


def _schedule_blobs(files: Sequence[SourceBlob]) -> list[int]:
    """Return the indexes of `files` in the order in which to measure them.

    C files come first, grouped by path: the versions of a C file share most of their functions, which a worker
    caches. Other files keep their order, because Java's results are too large to buffer for reordering.
    """
    return sorted(
        range(len(files)), key=lambda index: (0, path) if _is_c_file(path := files[index].path) else (1, "")
    )


def _restore_order[T](indexes: Sequence[int], results: Iterator[T]) -> Iterator[T]:
    """Yield `results` sorted by their `indexes`, buffering only those that arrive early."""
    arrival_indexes = iter(indexes)
    buffered_results: dict[int, T] = {}
    for next_index in range(len(indexes)):
        while next_index not in buffered_results:
            buffered_results[next(arrival_indexes)] = next(results)
        yield buffered_results.pop(next_index)


def _is_c_file(path: str, source: bytes = b"") -> bool:
    return detect_language(path, source).name == "c"


def _measure_blobs(repo: Repo, files: Sequence[SourceBlob]) -> list[FileCodeMetrics | None]:
    sources = objects.read_blobs(repo, [file.blob for file in files])
    return [
        measure_c_file(source) if _is_c_file(file.path, source) else measure_file(file.path, source)
        for file, source in zip(files, sources, strict=True)
    ]


def _compute_compressed_metrics(repo_path: str | None, files: Sequence[SourceBlob]) -> bytes:
    """Return the pickled metrics of `files`, compressed because a whole history's results may be queued."""
    with Repo(repo_path) as repo:
        return zlib.compress(pickle.dumps(_measure_blobs(repo, files)), level=1)
