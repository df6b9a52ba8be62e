"""The commits that a tool may have run on, and how their lines map to those of the ranked head.

A CI job usually checks out the merge of a pull request with its target branch, whose lines may be shifted.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate

from jitrisk.git import tree
from jitrisk.git.hunks import Hunk
from jitrisk.git.patches import diff_blobs
from jitrisk.git.repo import Repo
from jitrisk.inputs.path_matching import PathMatcher


class LineMap:
    """Maps the lines of one version of a file to the version that `hunks` turn it into."""

    def __init__(self, hunks: Sequence[Hunk]) -> None:
        self._hunks = hunks
        self._offsets = [0, *accumulate(len(hunk.added) - len(hunk.removed) for hunk in hunks)]

    def map_line(self, line: int) -> int | None:
        """Return the new number of `line`, or None if a hunk removes it."""
        hunk_count = bisect_right(self._hunks, line, key=lambda hunk: hunk.old_start)
        if hunk_count:
            hunk = self._hunks[hunk_count - 1]
            if line < hunk.old_start + len(hunk.removed):
                return None
        return line + self._offsets[hunk_count]

    def map_lines(self, lines: Collection[int]) -> set[int]:
        return set(filter(None, map(self.map_line, lines)))


class SourceVersion:
    """One commit's version of the files in `head_blobs`, which maps each changed path to its blob at the head."""

    def __init__(self, repo: Repo, commit: str, head_blobs: dict[str, str]) -> None:
        self.tracked_blobs = tree.list_regular_files(repo, commit)
        self.blobs = {path: self.tracked_blobs[path] for path in head_blobs if path in self.tracked_blobs}
        repo.prefetch_blobs(set(self.blobs.values()))
        hunk_lists = diff_blobs(repo, [(blob, head_blobs[path]) for path, blob in self.blobs.items()])
        self.line_maps = dict(zip(self.blobs, map(LineMap, hunk_lists), strict=True))
        """By path, from this version to the head."""


def create_path_matcher(versions: Sequence[SourceVersion], root: str | None) -> PathMatcher:
    return PathMatcher({path for version in versions for path in version.tracked_blobs}, root)


def is_merge_of(repo: Repo, commit: str, head: str) -> bool:
    """Return whether `commit` merges `head` into another branch. Its parents need not be in the clone."""
    header = (repo.try_run("cat-file", "commit", commit) or "").partition("\n\n")[0]
    parents = [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
    return len(parents) > 1 and head in parents
