"""The ranking's history metrics, computed from all earlier commits without a limit on the history depth."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from jitrisk.diff.reader import Change
from jitrisk.features.file_group import ChangeContext, Experience
from jitrisk.history.clock import SECONDS_PER_YEAR
from jitrisk.history.file_history import HistoryIndex
from jitrisk.history.timeline import Commit


class FullHistory:
    """All commits of a history, indexed once by file and by author. `commits` is ordered oldest first."""

    def __init__(self, commits: Sequence[Commit]) -> None:
        self.commit_count = len(commits)
        paths = {*commit.files for commit in commits}
        old_paths = {*filter(None, commit.files.values()) for commit in commits}
        self.index = HistoryIndex(paths | old_paths, commits[::-1])
        # Ascending indexes into `commits`, by author and by (author, top-level directory).
        self._author_indexes: dict[str, list[int]] = defaultdict(list)
        self._subsystem_indexes: dict[tuple[str, str], list[int]] = defaultdict(list)
        for commit_index, commit in enumerate(commits):
            self._author_indexes[commit.author].append(commit_index)
            for subsystem in set(commit.subsystems):
                self._subsystem_indexes[commit.author, subsystem].append(commit_index)
        self._author_timestamps = {
            author: np.array([commits[index].timestamp for index in indexes])
            for author, indexes in self._author_indexes.items()
        }

    def compute_experience(self, author: str, subsystem: str, commit_index: int, now: int) -> Experience:
        """Return `exp`, `rexp` and `sexp` for the commits of `author` before `commit_index`."""
        commit_count = bisect_left(self._author_indexes[author], commit_index)
        ages = np.maximum(now - self._author_timestamps[author][:commit_count], 0)
        recency_weights = SECONDS_PER_YEAR / (SECONDS_PER_YEAR + ages)
        subsystem_commit_count = bisect_left(self._subsystem_indexes[author, subsystem], commit_index)
        return Experience(commit_count, float(recency_weights.sum()), subsystem_commit_count)


class FullHistoryContext(ChangeContext):
    """The context of the commit at `commit_index` of `history`, for measuring one file at a time.

    `ChangeContext` iterates over the author's commits for each change. That takes minutes for the 20,000 commits
    of curl's main author, so this class gets the experience metrics from `FullHistory`.
    """

    def __init__(self, change: Change, history: FullHistory, commit_index: int) -> None:
        # `history.index` is ordered newest first, so the earlier commits are at its end.
        earlier_commits = range(history.commit_count - commit_index, history.commit_count)
        super().__init__(change._replace(files=[]), {}, history.index, earlier_commits)
        self._history = history
        self._commit_index = commit_index

    def compute_experience(self, author: str, subsystems: frozenset[str]) -> Experience:
        (subsystem,) = subsystems
        return self._history.compute_experience(author, subsystem, self._commit_index, self.timestamp)
