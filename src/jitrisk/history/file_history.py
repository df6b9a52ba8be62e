"""Finds the earlier commits of a file, following renames, and those of an author."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from jitrisk.history.timeline import DELETED, Commit
from jitrisk.named_tuple import NamedTuple


class FileRevision(NamedTuple):
    commit: Commit
    path: str
    """The file's path in `commit`."""


def trace_file_histories(paths: Iterable[str], commits: Sequence[Commit]) -> dict[str, list[FileRevision]]:
    """Return the revisions of each of `paths` in `commits` (newest first), back to the file's creation."""
    paths = list(paths)
    index = HistoryIndex(paths, commits)
    return {path: index.list_file_revisions(path, range(len(commits))) for path in paths}


class HistoryIndex:
    """An index of `commits` (newest first) by author, and by path for `paths` and their former names.

    One index serves many changes: each query takes a `history_range` of indexes into `commits`.
    """

    def __init__(self, paths: Iterable[str], commits: Sequence[Commit]) -> None:
        self._commits = commits
        self._indexes_by_author: dict[str, list[int]] = {}
        self._indexes_by_path: dict[str, list[int]] = {path: [] for path in paths}
        # A boundary of a path is a commit that creates it, deletes it, or renames another file to it.
        self._boundaries_by_path: dict[str, list[int]] = {}
        tracked_paths = self._indexes_by_path.keys()  # A live view: `_add_revision` adds former names to it.
        for index, commit in enumerate(commits):
            if not tracked_paths.isdisjoint(commit.files.keys()):
                for path in tracked_paths & commit.files.keys():
                    self._add_revision(path, index)

    def _add_revision(self, path: str, index: int) -> None:
        """Record that the commit at `index` changed `path`. If that is a rename, start tracking the old path."""
        self._indexes_by_path[path].append(index)
        old_path = self._commits[index].files[path]
        if old_path == path:
            return
        self._boundaries_by_path.setdefault(path, []).append(index)
        if old_path and old_path not in self._indexes_by_path:
            # The commits up to `index` were scanned before `old_path` was tracked, so scan them again.
            indexes = [newer for newer in range(index + 1) if old_path in self._commits[newer].files]
            self._indexes_by_path[old_path] = indexes
            self._boundaries_by_path[old_path] = [
                newer for newer in indexes if self._commits[newer].files[old_path] != old_path
            ]

    def list_file_commits(self, path: str, history_range: range) -> list[Commit]:
        """Return the commits in `history_range` that changed the file whose latest name in that range is `path`."""
        commits = self._commits
        return [
            commits[index] for _, indexes in self._trace_renames(path, history_range) for index in indexes
        ]

    def list_file_revisions(self, path: str, history_range: range) -> list[FileRevision]:
        """Return the commits of `list_file_commits`, each with the path that the file had in it."""
        return [
            FileRevision(self._commits[index], revision_path)
            for revision_path, indexes in self._trace_renames(path, history_range)
            for index in indexes
        ]

    def list_author_commits(self, author: str, history_range: range) -> list[Commit]:
        """Return the commits in `history_range` by `author`."""
        commits = self._commits
        if author not in self._indexes_by_author:
            self._indexes_by_author[author] = [
                index for index, commit in enumerate(commits) if commit.author == author
            ]
        indexes = _select_range(self._indexes_by_author[author], history_range.start, history_range.stop)
        return [commits[index] for index in indexes]

    def get_oldest_timestamp(self, history_range: range, default: int) -> int:
        """Return the timestamp of the last commit in `history_range`, or `default` if the range is empty."""
        return self._commits[history_range[-1]].timestamp if history_range else default

    def _trace_renames(self, path: str, history_range: range) -> list[tuple[str, list[int]]]:
        """Return the history of the file at `path` as segments of (its path at the time, commit indexes).

        The loop goes backward in time, from one boundary of the current path to the next, to the file's creation.
        """
        segments = []
        start, stop = history_range.start, history_range.stop
        while boundaries := _select_range(self._boundaries_by_path.get(path, []), start, stop):
            boundary = boundaries[0]
            changed_files = self._commits[boundary].files
            old_path = changed_files[path]
            segments.append((path, _select_range(self._indexes_by_path[path], start, boundary)))
            start = boundary + 1
            if old_path == DELETED:  # The file still exists, so a branch deleted it and the merge kept it.
                continue
            if (
                old_path and old_path not in changed_files
            ):  # A rename, and the commit did not reuse `old_path`.
                segments.append(
                    (old_path, self._find_commits_after_rename(old_path, history_range.start, boundary))
                )
            segments.append((path, [boundary]))
            if not old_path:  # The file was created here, so older commits to `path` changed another file.
                return segments
            path = old_path
        return [*segments, (path, _select_range(self._indexes_by_path[path], start, stop))]

    def _find_commits_after_rename(self, old_path: str, start: int, rename_index: int) -> list[int]:
        """Return the indexes, from `start`, of commits to `old_path` that were merged after the file's rename.

        They come from branches that forked before the rename. Once another file reuses `old_path`,
        later commits belong to that file.
        """
        if reuses := _select_range(self._boundaries_by_path.get(old_path, []), start, rename_index):
            start = reuses[-1] + 1
        return _select_range(self._indexes_by_path[old_path], start, rename_index)


def _select_range(sorted_indexes: list[int], start: int, stop: int) -> list[int]:
    """Return the values of `sorted_indexes` that are in `range(start, stop)`."""
    return sorted_indexes[bisect_left(sorted_indexes, start) : bisect_left(sorted_indexes, stop)]
