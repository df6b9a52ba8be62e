"""Tracks renames, including those that git misses: swapped files, and a rename whose old path is reused."""

from collections.abc import Iterable, Mapping, Sequence

from jitrisk.git import log, objects, patches
from jitrisk.git.hunks import Hunk
from jitrisk.git.log import CommitDiff, DiffEntry
from jitrisk.git.objects import MAX_FILE_BYTES
from jitrisk.git.patches import BlobPair
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple

MAX_REWRITES = 200
"""The maximum number of files to pass to `find_similar_renames`, which compares every pair."""
_MIN_SIGNIFICANT_LINE_BYTES = 4
_MIN_REMOVED_LINE_COUNT = 3
_SIMILARITY_THRESHOLD = 0.5
_MISSING_FILE_MODE = "000000"
_REGULAR_FILE_MODE_PREFIX = "100"


class RewrittenLines(NamedTuple):
    """The hashes of the lines that were removed from and added to a new or mostly replaced file."""

    removed: frozenset[int]
    added: frozenset[int]


def add_renamed_paths(paths: set[str], entries: Iterable[DiffEntry], *, backward: bool = False) -> None:
    """Add to `paths` the new paths that `entries` give those files, or their old paths if `backward` is true."""
    for entry in entries:
        source, destination = (entry.path, entry.old_path) if backward else (entry.old_path, entry.path)
        if destination and source in paths:
            paths.add(destination)


def list_diffs_with_renames(repo: Repo, pairs: Sequence[tuple[str | None, str]]) -> list[CommitDiff | None]:
    """Return the diffs of `log.iter_diffs(repo, pairs)`, with the renames that `add_exact_renames` finds."""
    return add_exact_renames(repo, list(log.iter_diffs(repo, pairs)))


def add_exact_renames(repo: Repo, git_diffs: Sequence[CommitDiff | None]) -> list[CommitDiff | None]:
    """Return a copy of `git_diffs` with additional renames.

    A rename is added if a file is mostly replaced, and its old content appears unchanged at another path.
    """
    diffs = list(git_diffs)
    diffs_with_copies = [
        (index, diff, copies)
        for index, diff in enumerate(diffs)
        if diff and (copies := _find_exact_copies(diff.entries))
    ]
    source_pairs = {
        _get_blob_pair(diff.entries[source]) for _, diff, copies in diffs_with_copies for source in copies
    }
    sizes = objects.get_blob_sizes(repo, {blob for pair in source_pairs for blob in pair if blob})
    readable_pairs = [
        pair for pair in source_pairs if all(blob in sizes and sizes[blob] <= MAX_FILE_BYTES for blob in pair)
    ]
    # A source that was copied and then only edited has not been renamed.
    replaced_pairs = {
        pair
        for pair, hunks in zip(readable_pairs, patches.diff_blobs(repo, readable_pairs), strict=True)
        if _is_mostly_removed(sizes[pair[0] or ""], hunks)
    }
    for index, diff, copies in diffs_with_copies:
        pairs_by_source = {source: _get_blob_pair(diff.entries[source]) for source in copies}
        renames = {
            source: target for source, target in copies.items() if pairs_by_source[source] in replaced_pairs
        }
        has_all_blobs = all(blob in sizes for pair in pairs_by_source.values() for blob in pair)
        diffs[index] = diff._replace(
            entries=apply_renames(diff.entries, renames), is_complete=diff.is_complete and has_all_blobs
        )
    return diffs


def _get_blob_pair(entry: DiffEntry) -> BlobPair:
    return entry.old_blob, entry.blob


def _find_exact_copies(entries: list[DiffEntry]) -> dict[int, int]:
    """Map the index of each modified file in `entries` to the index of a file that now has its old content."""
    if len(entries) < 2:
        return {}
    changed_files = [
        (index, entry)
        for index, entry in enumerate(entries)
        if entry.blob != entry.old_blob and entry.mode.startswith(_REGULAR_FILE_MODE_PREFIX)
    ]
    sources_by_blob = {
        entry.old_blob: index
        for index, entry in changed_files
        if entry.old_path == entry.path and entry.old_mode.startswith(_REGULAR_FILE_MODE_PREFIX)
    }
    return {
        sources_by_blob[entry.blob]: index for index, entry in changed_files if entry.blob in sources_by_blob
    }


def _is_mostly_removed(old_size: int, hunks: list[Hunk]) -> bool:
    """Return whether `hunks` remove more than half of a file of `old_size` bytes."""
    removed_bytes = sum(len(line) + 1 for hunk in hunks for line in hunk.removed)
    return 2 * removed_bytes > old_size


def detect_rewrite(old_content: bytes, hunks: list[Hunk]) -> RewrittenLines | None:
    """Return the changed lines if `old_content` is empty or `hunks` remove most of it, and otherwise None."""
    if old_content and not _is_mostly_removed(len(old_content), hunks):
        return None
    return RewrittenLines(
        frozenset(
            hash(line) for hunk in hunks for line in hunk.removed if len(line) >= _MIN_SIGNIFICANT_LINE_BYTES
        ),
        frozenset(
            hash(line) for hunk in hunks for line in hunk.added if len(line) >= _MIN_SIGNIFICANT_LINE_BYTES
        ),
    )


def find_similar_renames(rewrites: Mapping[int, RewrittenLines]) -> dict[int, int]:
    """Map source to target keys of `rewrites`, where the source's removed lines are mostly the target's added lines.

    The most similar pairs are matched first. A file is a source at most once, and a target at most once.
    """
    candidates = sorted(
        (
            -len(source.removed & target.added) / max(len(source.removed), len(target.added)),
            source_index,
            target_index,
        )
        for source_index, source in rewrites.items()
        if len(source.removed) >= _MIN_REMOVED_LINE_COUNT
        for target_index, target in rewrites.items()
        if target_index != source_index
    )
    renames: dict[int, int] = {}
    for negated_similarity, source_index, target_index in candidates:
        if -negated_similarity <= _SIMILARITY_THRESHOLD:
            break
        if source_index not in renames and target_index not in renames.values():
            renames[source_index] = target_index
    return renames


def apply_renames(entries: list[DiffEntry], renames: Mapping[int, int]) -> list[DiffEntry]:
    """Return a copy of `entries` in which each target index in `renames` is a rename of its source index.

    A source that is not also a target becomes an added file.
    """
    updated_entries = list(entries)
    for source_index in renames:
        updated_entries[source_index] = entries[source_index]._replace(
            old_path=None, old_blob=None, old_mode=_MISSING_FILE_MODE
        )
    for source_index, target_index in renames.items():
        source = entries[source_index]
        updated_entries[target_index] = entries[target_index]._replace(
            old_path=source.old_path, old_blob=source.old_blob, old_mode=source.old_mode
        )
    return updated_entries
