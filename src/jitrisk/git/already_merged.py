"""Finds the changes of a branch that its base branch already contains under other commit ids.

A squash merge or a rebase merge leaves such commits in the merged branch and in the branches stacked on it.
`git cherry` finds only commits that were applied individually and unmodified, so this module compares hunks.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

from jitrisk.git import graph, log, objects, patches
from jitrisk.git.hunks import Hunk
from jitrisk.git.log import CommitDiff, DiffEntry
from jitrisk.git.patches import BlobPair
from jitrisk.git.repo import GitError, Repo, to_literal_pathspec
from jitrisk.named_tuple import NamedTuple

_MAX_COMMIT_COUNT = 200
"""Only the oldest this many commits are examined, on the branch and among those that changed its files upstream."""
_MAX_FILE_COUNT = 500
_MIN_SIGNIFICANT_LINES = 3
"""Fewer added lines, such as a single `return None`, can occur in an unrelated hunk by coincidence."""


class AlreadyMerged(NamedTuple):
    base: str
    """The newest commit up to which the whole branch is merged, or the fork point if there is none."""
    paths: frozenset[str] = frozenset()
    """The files that were merged exactly as the branch has them, for example by cherry-picking a later commit."""


def find_already_merged(repo: Repo, fork_point: str, head: str, upstream_tip: str) -> AlreadyMerged:
    """Return the part of `fork_point..head` that the base branch at `upstream_tip` already contains."""
    if fork_point in (head, upstream_tip):
        return AlreadyMerged(fork_point)
    with suppress(GitError):  # If the clone lacks the objects, treat the whole branch as unmerged.
        revisions = [head, f"^{fork_point}"]
        nodes = list(graph.iter_commit_nodes(repo, "--ancestry-path", "--topo-order", revisions=revisions))
        earlier_commits = [node.id for node in nodes[1:][-_MAX_COMMIT_COUNT:]]
        upstream_diff, *branch_diffs = log.list_diffs_without_renames(
            repo, fork_point, [upstream_tip, head, *earlier_commits]
        )
        return _match_branch_diffs(repo, fork_point, upstream_diff, branch_diffs)
    return AlreadyMerged(fork_point)


def _match_branch_diffs(
    repo: Repo, fork_point: str, upstream_diff: CommitDiff, branch_diffs: list[CommitDiff]
) -> AlreadyMerged:
    """Return the merged part of a branch, given the diffs of its commits (newest first) and of the upstream tip.

    All diffs are cumulative: each compares its commit with `fork_point`.
    """
    upstream_blobs = {entry.effective_path: entry.blob for entry in upstream_diff.entries}
    identical_entries = set(branch_diffs[0].entries) & set(upstream_diff.entries)
    # Usually the base branch has not changed the branch's files, so no candidate remains.
    candidates = [
        diff
        for diff in branch_diffs
        if diff.entries and all(entry.effective_path in upstream_blobs for entry in diff.entries)
    ]
    comparer = _HunkComparer(repo)
    comparer.load_hunks(
        [
            (entry.old_blob, blob)
            for diff in candidates
            for entry in diff.entries
            for blob in (entry.blob, upstream_blobs[entry.effective_path])
        ]
    )
    # If the base branch still has the original lines, the change was never merged or was reverted.
    candidates = [
        diff
        for diff in candidates
        if all(
            comparer.has_overlapping_hunks(entry, upstream_blobs[entry.effective_path])
            for entry in diff.entries
        )
    ]
    relevant_entries = chain(identical_entries, *(diff.entries for diff in candidates))
    original_blobs = {entry.effective_path: entry.old_blob for entry in relevant_entries}
    if not 0 < len(original_blobs) <= _MAX_FILE_COUNT:
        return AlreadyMerged(fork_point)

    # The lines may have been edited after the merge, so compare with every upstream version of each file.
    upstream_versions = _read_file_versions(repo, fork_point, upstream_diff.id, list(original_blobs))
    comparer.load_hunks(
        [(old_blob, blob) for path, old_blob in original_blobs.items() for _, blob in upstream_versions[path]]
    )
    commit_times = {entry: diff.timestamp for diff in branch_diffs for entry in diff.entries}

    def is_merged(entry: DiffEntry) -> bool:
        # A change that reached the base branch before it was committed here is a backport, and must be ranked.
        return any(
            timestamp >= commit_times[entry] and comparer.contains_change(entry, blob)
            for timestamp, blob in upstream_versions[entry.effective_path]
        )

    base = next((diff.id for diff in candidates if all(map(is_merged, diff.entries))), fork_point)
    return AlreadyMerged(
        base, frozenset(entry.effective_path for entry in identical_entries if is_merged(entry))
    )


def _read_file_versions(
    repo: Repo, fork_point: str, tip: str, paths: list[str]
) -> defaultdict[str, list[tuple[int, str | None]]]:
    """Return the (timestamp, blob) versions of each of `paths` along the first parents of `fork_point..tip`."""
    pathspecs = map(to_literal_pathspec, paths)
    commits = (
        repo.run("rev-list", "--first-parent", f"{fork_point}..{tip}", "--", *pathspecs).decode().split()
    )
    versions = defaultdict(list)
    for diff in log.list_diffs_without_renames(repo, fork_point, commits[-_MAX_COMMIT_COUNT:], paths):
        for entry in diff.entries:
            versions[entry.effective_path].append((diff.timestamp, entry.blob))
    return versions


class _HunkComparer:
    """Compares versions of a file by their hunks against the fork point, which share old line numbers."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._hunks_by_pair: dict[BlobPair, list[Hunk]] = {}

    def load_hunks(self, pairs: Sequence[BlobPair]) -> None:
        """Diff each (blob at the fork point, later blob) in `pairs` that is not loaded yet."""
        new_pairs = list(set(pairs) - self._hunks_by_pair.keys())
        if not new_pairs:
            return
        sizes = objects.get_blob_sizes(self._repo, {blob for pair in new_pairs for blob in pair if blob})
        # Submodules, oversized files and missing blobs get no hunks, so they are compared by id only.
        readable_pairs = [
            pair
            for pair in new_pairs
            if all(blob in sizes and sizes[blob] <= objects.MAX_FILE_BYTES for blob in pair if blob)
        ]
        self._hunks_by_pair |= zip(
            readable_pairs, patches.diff_blobs(self._repo, readable_pairs), strict=True
        )

    def has_overlapping_hunks(self, entry: DiffEntry, upstream_blob: str | None) -> bool:
        """Return whether `upstream_blob` changes lines in or next to every hunk of `entry`."""
        return self._match_all_hunks(entry, upstream_blob, _has_overlap)

    def contains_change(self, entry: DiffEntry, upstream_blob: str | None) -> bool:
        """Return whether `upstream_blob` includes every hunk of `entry`, possibly with other changes."""
        return self._match_all_hunks(entry, upstream_blob, _is_contained_in)

    def _match_all_hunks(
        self, entry: DiffEntry, upstream_blob: str | None, predicate: Callable[[Hunk, Hunk], bool]
    ) -> bool:
        if upstream_blob == entry.blob:
            return True
        branch_hunks = self._hunks_by_pair.get((entry.old_blob, entry.blob), [])
        upstream_hunks = self._hunks_by_pair.get((entry.old_blob, upstream_blob), [])
        return bool(branch_hunks) and all(
            any(predicate(hunk, upstream_hunk) for upstream_hunk in upstream_hunks) for hunk in branch_hunks
        )


def _get_old_end(hunk: Hunk) -> int:
    return hunk.old_start + len(hunk.removed)


def _has_overlap(hunk: Hunk, upstream_hunk: Hunk) -> bool:
    return upstream_hunk.old_start <= _get_old_end(hunk) and hunk.old_start <= _get_old_end(upstream_hunk)


def _is_contained_in(hunk: Hunk, upstream_hunk: Hunk) -> bool:
    """Return whether `upstream_hunk` removes all lines that `hunk` removes, and adds all lines that it adds."""
    if hunk.old_start < upstream_hunk.old_start or _get_old_end(hunk) > _get_old_end(upstream_hunk):
        return False
    if not hunk.added:
        return not upstream_hunk.added
    if len(hunk.added) < _MIN_SIGNIFICANT_LINES:
        return hunk.added == upstream_hunk.added[: len(hunk.added)]
    # A subsequence test: each `in` consumes the iterator up to the match.
    upstream_lines = iter(upstream_hunk.added)
    return all(line in upstream_lines for line in hunk.added)
