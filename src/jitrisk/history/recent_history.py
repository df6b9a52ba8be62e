"""The history from which a change's metrics are computed: the last `history_depth` commits up to its base."""

from collections.abc import Iterator
from itertools import islice

from jitrisk.diagnostics import MissingHistory
from jitrisk.history.timeline import Commit, Timeline
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache

_MAX_SNAPSHOT_DISTANCE = 50
"""In mainline commits."""


class RecentHistory(NamedTuple):
    commits: list[Commit]
    """Newest first, in the order in which they were merged."""
    is_complete: bool
    """Whether `commits` reaches back to the root commit."""
    missing_history: MissingHistory

    def estimate_start_time(self, now: int) -> int:
        """Return the timestamp after which `commits` includes every commit. Ignore timestamps later than `now`.

        The last commit may come from a branch that was years old when it was merged. So for a truncated history,
        this is the latest timestamp among the last 2.5% of the commits.
        """
        sample_size = 1 if self.is_complete else 1 + len(self.commits) // 40
        timestamps = (commit.timestamp for commit in self.commits[-sample_size:] if commit.timestamp <= now)
        return max(timestamps, default=now)


class SlidingHistory:
    """The recent histories of `history_count` consecutive mainline commits, from `tip` backward.

    Adjacent histories share nearly all their commits, so each is represented as a range of indexes into `commits`.
    `extra_commit_count` estimates the number of commits from the first mainline commit to the last.
    It affects only the batch size of git calls.
    """

    def __init__(
        self, timeline: Timeline, tip: str | None, history_count: int = 1, extra_commit_count: int = 0
    ) -> None:
        self.commits: list[Commit] = []
        self._depth = timeline.history_depth
        self._start_indexes: list[int] = []
        self._missing_history_by_index: list[tuple[int, MissingHistory]] = []
        for mainline_commit in timeline.walk(tip, self._depth + extra_commit_count):
            if len(self._start_indexes) < history_count:
                self._start_indexes.append(len(self.commits))
            if mainline_commit.missing_history:
                self._missing_history_by_index.append((len(self.commits), mainline_commit.missing_history))
            self.commits += mainline_commit.commits
            has_all_starts = len(self._start_indexes) == history_count
            if has_all_starts and len(self.commits) >= self._start_indexes[-1] + self._depth:
                break
        # If the walk passed the root commit, the remaining histories are empty.
        self._start_indexes += [len(self.commits)] * (history_count - len(self._start_indexes))

    def __iter__(self) -> Iterator[tuple[range, MissingHistory]]:
        """Yield the indexes of each history, newest first, and what the clone lacks within it."""
        for start in self._start_indexes:
            stop = start + self._depth
            missing_history = MissingHistory.NONE
            for index, flags in self._missing_history_by_index:
                if start <= index < stop:
                    missing_history |= flags
            yield range(start, min(stop, len(self.commits))), missing_history


def load_history_with_snapshot(timeline: Timeline, cache: Cache, base: str | None) -> RecentHistory:
    """Return the same as `load_recent_history`, from the stored history of a near ancestor if there is one.

    Reading that one record takes a third of the time of reading a record for each commit.
    """
    key_prefix = cache.build_key_prefix("history", timeline.cache_key_prefix)
    depth = timeline.history_depth
    commits: list[Commit] = []
    for mainline_commit in islice(timeline.walk(base, depth), _MAX_SNAPSHOT_DISTANCE):
        if mainline_commit.missing_history or len(commits) >= depth:
            break
        if snapshot := cache.get(key_prefix + mainline_commit.head):
            commits += map(Commit._make, snapshot)
            return RecentHistory(commits[:depth], len(commits) < depth, MissingHistory.NONE)
        commits += mainline_commit.commits
    history = load_recent_history(timeline, base)
    if base and not history.missing_history:
        cache.put(key_prefix + base, list(map(tuple, history.commits)))
    return history


def load_recent_history(timeline: Timeline, base: str | None) -> RecentHistory:
    """Return the last `timeline.history_depth` commits up to and including `base`."""
    sliding_history = SlidingHistory(timeline, base)
    ((indexes, missing_history),) = sliding_history
    is_complete = len(indexes) < timeline.history_depth and MissingHistory.SHALLOW not in missing_history
    return RecentHistory(sliding_history.commits[: len(indexes)], is_complete, missing_history)
