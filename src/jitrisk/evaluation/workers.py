"""Run a long replay in several processes.

Each process takes a contiguous range of history, because the windows of adjacent commits overlap.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import batched, chain, zip_longest

from jitrisk.concurrency import processes
from jitrisk.evaluation.labels import DefectLabels
from jitrisk.evaluation.replay import ReplayedChange, replay_changes
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.settings import Settings

_MAX_WORKERS = 4
_MIN_CHANGES_PER_WORKER = 1000
"""With fewer changes, a worker would spend most of its time mining its first window."""
_worker_replay: Iterator[ReplayedChange]
"""The replay in progress. It is set only in worker processes."""


def replay_in_parallel(
    repo: Repo,
    settings: Settings,
    nodes: Sequence[CommitNode],
    labels: DefectLabels,
    include_paper_models: bool,
) -> Iterator[ReplayedChange]:
    """Yield the results of `replay_changes`, in unspecified order."""
    worker_count = processes.choose_worker_count(len(nodes) // _MIN_CHANGES_PER_WORKER, _MAX_WORKERS)
    if worker_count < 2:
        yield from replay_changes(repo, settings, nodes, labels, include_paper_models)
        return
    repo_path = repo.worker_path
    with ExitStack() as stack:
        result_streams = []
        for batch in batched(nodes, len(nodes) // worker_count + 1, strict=False):
            # Each batch has its own single-process pool, which keeps its windows in memory between tasks.
            # One task per change lets the progress bar advance.
            setup = partial(_start_worker_replay, repo_path, settings, batch, labels, include_paper_models)
            tasks = range(len(batch) + 1)  # The extra task exhausts the generator, which saves the cache.
            pool = processes.map_in_processes(_replay_next_change, tasks, 1, setup=setup)
            result_streams.append(stack.enter_context(pool))
        yield from filter(None, chain.from_iterable(zip_longest(*result_streams)))


def _start_worker_replay(
    repo_path: str | None,
    settings: Settings,
    nodes: Sequence[CommitNode],
    labels: DefectLabels,
    include_paper_models: bool,
) -> None:
    global _worker_replay
    _worker_replay = replay_changes(Repo(repo_path), settings, nodes, labels, include_paper_models)


def _replay_next_change(_task_index: int) -> ReplayedChange | None:
    return next(_worker_replay, None)
