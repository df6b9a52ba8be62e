"""Load the diffs that the SZZ labeller needs for a batch of commits, with a few git processes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import batched

from jitrisk.concurrency import processes
from jitrisk.git import log, objects, patches
from jitrisk.git.graph import CommitNode
from jitrisk.git.hunks import Hunk
from jitrisk.git.log import DiffEntry
from jitrisk.git.repo import GitError, Repo
from jitrisk.history import renames
from jitrisk.named_tuple import NamedTuple

_MIN_DIFFS_PER_PROCESS = 40
_MAX_GIT_PROCESSES = 4


class ParentVersion(NamedTuple):
    """A file's path and blob in one parent of a commit."""

    parent: str
    path: str
    blob: str


class DiffBatch:
    """The diffs of consecutive commits.

    The changed files are loaded on construction. Hunks are available after `preload_hunks` or `load_hunks`.
    """

    def __init__(self, repo: Repo, nodes: Sequence[CommitNode]) -> None:
        self._repo = repo
        self._nodes = [node for node in nodes if node.id not in repo.shallow_commits]
        commit_pairs = [(node.parents[0] if node.parents[1:] else None, node.id) for node in self._nodes]
        diffs = renames.list_diffs_with_renames(repo, commit_pairs)
        self.by_commit = {diff.id: diff for diff in diffs if diff}
        """Each commit's diff against its first parent."""
        self.has_missing_objects = not all(diff and diff.is_complete for diff in diffs)
        self._merged_versions: dict[tuple[str, str | None], dict[str, ParentVersion]] = {}
        """By (merge id, path), the file's version in each parent except the first."""
        self._patches: dict[tuple[str | None, str | None], bytes] = {}

    def preload_hunks(self, tracked_paths: set[str], entries_by_fix: Mapping[str, list[DiffEntry]]) -> None:
        """Load the hunks of each fix in `entries_by_fix`, and of every change to a file with tracked lines."""
        # A file can have another path in a merged branch. The changes to that path are then needed too, so
        # repeat until no new path is found.
        while True:
            changes = list(self._iter_tracked_changes(set(tracked_paths), entries_by_fix))
            unresolved_merges = [
                (node, entry)
                for node, entry in changes
                if node.parents[1:] and (node.id, entry.path) not in self._merged_versions
            ]
            found_rename = self._resolve_merged_versions(unresolved_merges)
            if not found_rename:
                break
        fix_entries = [*entries for entries in entries_by_fix.values()]
        parent_entries = [
            entry._replace(old_blob=version.blob)
            for node, entry in changes
            for version in self.get_parent_versions(node, entry)
        ]
        self.load_hunks(fix_entries + parent_entries)

    def load_hunks(self, entries: Collection[DiffEntry]) -> None:
        """Diff the blobs of `entries`, so that `get_hunks` can return their hunks."""
        # Consecutive versions of a file are stored as deltas of each other, so path order hits git's delta cache.
        sorted_entries = sorted(entries, key=lambda entry: entry.old_path or "")
        blob_pairs = [
            (entry.old_blob, entry.blob)
            for entry in sorted_entries
            if entry.old_blob != entry.blob and (entry.old_blob, entry.blob) not in self._patches
        ]
        blobs = {blob for pair in blob_pairs for blob in pair if blob}
        sizes = objects.get_blob_sizes(self._repo, blobs)
        self.has_missing_objects |= len(sizes) < len(blobs)
        readable_blobs = {None, *(blob for blob, size in sizes.items() if size <= objects.MAX_FILE_BYTES)}
        blob_pairs = [pair for pair in dict.fromkeys(blob_pairs) if readable_blobs.issuperset(pair)]
        # These diffs take most of the labeller's time, so they run in several git processes.
        worker_count = processes.choose_worker_count(
            1 + len(blob_pairs) // _MIN_DIFFS_PER_PROCESS, _MAX_GIT_PROCESSES
        )
        diff_blobs = partial(patches.diff_blobs_ignoring_whitespace, self._repo)
        with ThreadPoolExecutor(worker_count) as executor:
            batches = batched(blob_pairs, 1 + len(blob_pairs) // worker_count, strict=False)
            for batch_patches in executor.map(diff_blobs, batches):
                self._patches |= batch_patches

    def get_parent_versions(self, node: CommitNode, entry: DiffEntry) -> list[ParentVersion]:
        """Return the version of `entry`'s file in each parent of `node` that has it.

        As in `git blame`, if a parent has the file unchanged, only that parent is returned.
        """
        merged_versions = self._merged_versions.get((node.id, entry.path), {})
        versions = [merged_versions[parent] for parent in node.parents[1:] if parent in merged_versions]
        if entry.old_path and entry.old_blob:
            versions.insert(0, ParentVersion(node.parents[0], entry.old_path, entry.old_blob))
        unchanged_versions = [version for version in versions if version.blob == entry.blob]
        return unchanged_versions[:1] or versions

    def get_hunks(self, old_blob: str | None, new_blob: str | None) -> list[Hunk] | None:
        """Return the hunks between two blobs, ignoring whitespace. A blob of None is an absent file.

        Return None if a blob is missing from the clone or is too large.
        """
        patch = b"" if old_blob == new_blob else self._patches.get((old_blob, new_blob))
        return None if patch is None else patches.parse_hunks(patch)

    def _iter_tracked_changes(
        self, tracked_paths: set[str], entries_by_fix: Mapping[str, list[DiffEntry]]
    ) -> Iterator[tuple[CommitNode, DiffEntry]]:
        """Yield the changes to files that can have tracked lines when the traversal reaches their commit.

        Adds the files' earlier paths, and the paths that fixes change, to `tracked_paths`.
        """
        for node in self._nodes:
            diff = self.by_commit.get(node.id)
            tracked_entries = [entry for entry in diff.entries if entry.path in tracked_paths] if diff else []
            for entry in tracked_entries:
                yield node, entry
                tracked_paths.update(version.path for version in self.get_parent_versions(node, entry))
            tracked_paths.update(entry.old_path or "" for entry in entries_by_fix.get(node.id, ()))

    def _resolve_merged_versions(self, merge_changes: list[tuple[CommitNode, DiffEntry]]) -> bool:
        """Record each file's version in its merge's non-first parents. Return whether any has another path."""
        queries = [
            (parent, node.id, entry, f"{parent}:{entry.path}")
            for node, entry in merge_changes
            for parent in node.parents[1:]
        ]
        blobs = {}
        with suppress(GitError):
            blobs = objects.lookup_blobs(self._repo, {name for *_, name in queries})
        unresolved: dict[tuple[str, str], list[DiffEntry]] = defaultdict(list)
        for parent, merge_id, entry, object_name in queries:
            versions = self._merged_versions.setdefault((merge_id, entry.path), {})
            if object_name in blobs:
                versions[parent] = ParentVersion(parent, entry.path or "", blobs[object_name][0])
            else:
                unresolved[parent, merge_id].append(entry)
        return self._resolve_renamed_versions(unresolved)

    def _resolve_renamed_versions(self, unresolved: Mapping[tuple[str, str], list[DiffEntry]]) -> bool:
        """Record the versions of files that a lookup by path missed. Return whether any was renamed.

        `unresolved` is keyed by (parent id, merge id). Distinguishing a renamed file from an absent one
        requires a full tree diff, which is slower than the lookup.
        """
        found_rename = False
        diffs = log.iter_diffs(self._repo, list(unresolved))
        for (parent, merge_id), diff in zip(unresolved, diffs, strict=True):
            if not diff:
                continue
            old_versions = {entry.path: (entry.old_path, entry.old_blob) for entry in diff.entries}
            for entry in unresolved[parent, merge_id]:
                path, blob = old_versions.get(entry.path, (entry.path, entry.blob))
                if path and blob:
                    self._merged_versions[merge_id, entry.path][parent] = ParentVersion(parent, path, blob)
                    found_rename |= path != entry.path
        return found_rename
