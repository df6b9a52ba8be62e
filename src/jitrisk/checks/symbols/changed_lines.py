"""Tells which lines at the head a change touches."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing

from jitrisk.diff.chunking import to_hunk_ranges
from jitrisk.diff.reader import FileChange
from jitrisk.git.patches import diff_blobs
from jitrisk.git.repo import Repo


class ChangedLines:
    """The hunks of `files`. Those of an excluded file, such as a test, are not in its diff, and are computed here."""

    def __init__(self, repo: Repo, files: Sequence[FileChange]) -> None:
        self._hunks = {file.path: file.diff.hunk_ranges for file in files}
        excluded_files = [file for file in files if not file.diff.hunk_ranges]
        with closing(diff_blobs(repo, [file.blobs for file in excluded_files])) as hunk_lists:
            for file, hunks in zip(excluded_files, hunk_lists, strict=True):
                self._hunks[file.path] = to_hunk_ranges(hunks)

    def is_changed(self, path: str, first_line: int, last_line: int | None = None) -> bool:
        """Return whether the change adds one of `first_line..last_line`, or deletes lines between two of them."""
        hunks = self._hunks.get(path, ())
        index = bisect_right(hunks, last_line or first_line, key=lambda hunk: hunk.new_start)
        return index > 0 and hunks[index - 1].new_start + hunks[index - 1].added_count > first_line
