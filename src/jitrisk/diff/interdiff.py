"""Computes the interdiff of two versions of a branch's patch, each taken against its own base.

The earlier patch is replayed on the later base, as in a rebase, and the result is diffed against the later head.
Rebases, squashes, merges from the base and shifted lines therefore give no difference, but a line that
the author moved, or wrote to resolve a conflict, does.
"""

from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import batched

from jitrisk.diff.interdiff_records import FileInterdiff, InterdiffHunk
from jitrisk.diff.text_diffs import is_utf16, write_utf8_blobs
from jitrisk.errors import JitriskError
from jitrisk.git import objects, patches
from jitrisk.git.blob_writer import write_blobs
from jitrisk.git.hunks import Hunk
from jitrisk.git.log import DiffEntry
from jitrisk.git.patch_versions import PatchVersion as PatchVersion
from jitrisk.git.repo import Repo
from jitrisk.history import renames
from jitrisk.named_tuple import NamedTuple

_SUBMODULE_MODE = "160000"
_NOT_IN_BASE = 0

type _NumberedLine = tuple[int, bytes]
"""A line with its number in the later base, or with `_NOT_IN_BASE` if the branch added it."""


class Interdiff(NamedTuple):
    changed_files: dict[str, FileInterdiff]
    """The files that the later patch changes differently or for the first time, by their later paths."""
    renames: dict[str, str]
    """The path in the earlier patch of each file that has a different path in the later one, by later path."""
    dropped_paths: tuple[str, ...]
    """The files that only the earlier patch changes."""

    @property
    def paths(self) -> set[str]:
        """The later paths of the files that are changed or renamed."""
        return {*self.changed_files, *self.renames}


class _EntryPair(NamedTuple):
    """The diff entries of one file in the earlier and the later patch."""

    earlier: DiffEntry
    later: DiffEntry


class _ReplayedFile(NamedTuple):
    """What is needed to interpret the diff between a replayed file and the later head."""

    base_line_numbers: Sequence[int]
    """For each line of the replayed file, its number in the later base or `_NOT_IN_BASE`."""
    deleted_lines: set[bytes]
    """The lines that the earlier patch deleted."""

    def convert_hunk(self, hunk: Hunk) -> InterdiffHunk:
        start_index = hunk.old_start - 1
        line_numbers = self.base_line_numbers[start_index : start_index + len(hunk.removed)]
        removed_base_lines = frozenset(line_numbers) - {_NOT_IN_BASE}
        is_revert = not removed_base_lines and self.deleted_lines.issuperset(hunk.added)
        return InterdiffHunk(range(hunk.start, hunk.start + len(hunk.added)), removed_base_lines, is_revert)


class _MergeRegion(NamedTuple):
    """A slice of the earlier base's lines, with the hunks of both sides that replace it."""

    start: int
    end: int
    upstream_hunks: list[Hunk]
    branch_hunks: list[Hunk]


def compute_interdiff(repo: Repo, known_versions: Sequence[PatchVersion], later: PatchVersion) -> Interdiff:
    """Return the changes in `later` that none of `known_versions` contains.

    The first known version is the branch's own earlier patch. The others are patches that the branch has merged
    since then, so they can only remove hunks from the result.
    """
    own_version, *merged_versions = known_versions
    interdiff = compare_versions(repo, own_version, later, every_line=bool(merged_versions))
    if not interdiff.changed_files:
        return interdiff
    changed_files = interdiff.changed_files
    for version in merged_versions:
        other_files = compare_versions(repo, version, later, every_line=True).changed_files
        intersections = {
            path: _intersect_hunks(file, other_files[path])
            for path, file in changed_files.items()
            if path in other_files
        }
        changed_files = {path: file for path, file in intersections.items() if file is not None}
    return interdiff._replace(changed_files=changed_files)


def _intersect_hunks(file: FileInterdiff, other: FileInterdiff) -> FileInterdiff | None:
    """Return `file` with only its reverts and the hunks that overlap `other`, or None if no hunk remains."""
    if other.is_opaque or not file.hunks:
        return file
    other_lines = {line for hunk in other.hunks for line in hunk.lines}
    other_removed_lines = {line for hunk in other.hunks for line in hunk.removed_base_lines}
    hunks = tuple(
        hunk
        for hunk in file.hunks
        if hunk.is_revert
        or not other_lines.isdisjoint(hunk.lines)
        or not other_removed_lines.isdisjoint(hunk.removed_base_lines)
    )
    return file._replace(hunks=hunks) if hunks else None


def compare_versions(
    repo: Repo, earlier: PatchVersion, later: PatchVersion, *, every_line: bool = False
) -> Interdiff:
    """Return the interdiff from `earlier` to `later`.

    A file that only `later` changes is entirely new, so its hunks are computed only with `every_line`.
    """
    if earlier == later:
        return Interdiff({}, {}, ())
    earlier_entries, later_entries = _iter_entry_lists(repo, earlier, later)
    earlier_by_later = _match_entries(
        repo, earlier_entries, later_entries, PatchVersion(earlier.head, later.head)
    )
    # For a file that the earlier patch does not change, use an entry that leaves the later base's blob as it is.
    pairs = [
        _EntryPair(earlier_by_later.get(entry) or entry._replace(blob=entry.old_blob), entry)
        for entry in later_entries
    ]
    pairs_to_diff = [
        pair
        for pair in pairs
        if _get_blobs(pair.earlier) != _get_blobs(pair.later)
        and (every_line or pair.later in earlier_by_later)
    ]
    file_interdiffs = _diff_entry_pairs(repo, pairs_to_diff) if pairs_to_diff else {}

    changed_files = {}
    for earlier_entry, later_entry in pairs:
        file = file_interdiffs.get(later_entry, FileInterdiff())
        is_mode_from_upstream = later_entry.mode == later_entry.old_mode != earlier_entry.old_mode
        has_new_mode = later_entry.mode != earlier_entry.mode and not is_mode_from_upstream
        if file.hunks or file.is_opaque or has_new_mode or later_entry not in earlier_by_later:
            changed_files[later_entry.effective_path] = file
    earlier_paths = {
        later_entry.effective_path: earlier_entry.effective_path
        for later_entry, earlier_entry in earlier_by_later.items()
        if later_entry.effective_path != earlier_entry.effective_path
    }
    matched_entries = set(earlier_by_later.values())
    dropped_paths = tuple(entry.effective_path for entry in earlier_entries if entry not in matched_entries)
    return Interdiff(changed_files, earlier_paths, dropped_paths)


def list_reverted_paths(
    repo: Repo, earlier: PatchVersion, later_head: str, paths: Collection[str]
) -> list[str]:
    """Return those of `paths`, which only `earlier` changes, whose edits `later_head` lacks. The rest are merged."""
    [entries] = _iter_entry_lists(repo, earlier)
    blobs = objects.get_object_ids(repo, later_head, paths)
    pairs = [
        _EntryPair(entry, entry._replace(old_blob=blobs.get(path), blob=blobs.get(path)))
        for entry in entries
        if (path := entry.effective_path) in paths and blobs.get(path) != entry.blob
    ]
    interdiffs = _diff_entry_pairs(repo, pairs) if pairs else {}
    return [entry.effective_path for entry, file in interdiffs.items() if file.hunks or file.is_opaque]


def _iter_entry_lists(repo: Repo, *versions: PatchVersion) -> Iterator[list[DiffEntry]]:
    for diff in renames.list_diffs_with_renames(repo, versions):
        if diff is None:
            raise JitriskError(
                "this clone lacks the files of a version to compare. Fetch it without --filter."
            )
        yield diff.entries


def _get_blobs(entry: DiffEntry) -> tuple[str | None, str | None]:
    return entry.old_blob, entry.blob


def _match_entries(
    repo: Repo, earlier_entries: list[DiffEntry], later_entries: list[DiffEntry], heads: PatchVersion
) -> dict[DiffEntry, DiffEntry]:
    """Map each of `later_entries` to the earlier entry of the same file, if there is one.

    `heads` is the range from the earlier head to the later head.
    """
    earlier_by_later: dict[DiffEntry, DiffEntry] = {}

    def match_by_key(
        earlier_key: Callable[[DiffEntry], str | None], later_key: Callable[[DiffEntry], str | None]
    ) -> None:
        matched_entries = set(earlier_by_later.values())
        unmatched = {earlier_key(entry): entry for entry in earlier_entries if entry not in matched_entries}
        for entry in later_entries:
            if entry not in earlier_by_later and (key := later_key(entry)) and key in unmatched:
                earlier_by_later[entry] = unmatched.pop(key)

    match_by_key(lambda earlier: earlier.old_path, lambda later: later.old_path)
    match_by_key(lambda earlier: earlier.path, lambda later: later.path)
    if len(earlier_by_later) < min(len(earlier_entries), len(later_entries)):
        # The remaining entries may be files that the base renamed, or that the branch added and later renamed.
        [entries_between_heads] = _iter_entry_lists(repo, heads)
        new_paths = {entry.old_path: entry.path for entry in entries_between_heads if entry.old_path}
        match_by_key(lambda earlier: new_paths.get(earlier.path or ""), lambda later: later.path)
    return earlier_by_later


def _diff_entry_pairs(repo: Repo, pairs: list[_EntryPair]) -> dict[DiffEntry, FileInterdiff]:
    """Return the interdiff of each of `pairs`, by its later entry."""
    file_interdiffs = {pair.later: FileInterdiff(is_opaque=True) for pair in pairs}
    pairs = _filter_readable_pairs(repo, pairs)
    readable_interdiffs = _replay_and_diff(repo, pairs)
    return file_interdiffs | dict(zip((pair.later for pair in pairs), readable_interdiffs, strict=True))


def _replay_and_diff(repo: Repo, pairs: list[_EntryPair]) -> list[FileInterdiff]:
    # Each file needs two diffs from the earlier base: to the later base, and to the earlier head.
    blob_pairs = [
        (earlier.old_blob, blob) for earlier, later in pairs for blob in (later.old_blob, earlier.blob)
    ]
    texts = objects.read_blobs(
        repo, [blob for earlier, later in pairs for blob in (earlier.old_blob, later.blob)]
    )
    replayed_files: list[_ReplayedFile] = []
    utf16_flags: list[bool] = []

    def iter_replayed_texts() -> Iterator[bytes]:
        """Yield the replayed text of each pair and append to `replayed_files`, with one text in memory at a time."""
        hunk_lists = patches.diff_blobs(repo, blob_pairs)
        for (upstream_hunks, branch_hunks), (base_text, head_text) in zip(
            batched(hunk_lists, 2, strict=True), batched(texts, 2, strict=True), strict=True
        ):
            utf16_flags.append(is_utf16(base_text) or is_utf16(head_text))
            base_lines = base_text.removesuffix(b"\n").split(b"\n") if base_text else []
            lines = _replay_patch(base_lines, upstream_hunks, branch_hunks, head_text)
            base_line_numbers = array("I", (number for number, _ in lines))
            deleted_lines = {line for hunk in branch_hunks for line in hunk.removed}
            replayed_files.append(_ReplayedFile(base_line_numbers, deleted_lines))
            # Hunks do not record whether a file ends in a newline, so follow the later head.
            text = b"".join(line + b"\n" for _, line in lines)
            yield text if head_text.endswith(b"\n") or not head_text else text[:-1]

    replayed_blobs = write_blobs(repo, iter_replayed_texts())
    if any(utf16_flags):
        return _replay_and_diff(repo, _convert_pairs_to_utf8(repo, pairs))
    # A file that both patches delete is replayed as empty, and git gives no hunk between empty and absent.
    hunk_lists = patches.diff_blobs(
        repo, [(blob, pair.later.blob) for blob, pair in zip(replayed_blobs, pairs, strict=True)]
    )
    return [
        FileInterdiff(
            tuple(map(replayed_file.convert_hunk, hunks)),
            replayed_blob=blob if hunks else None,
            replayed_hunks=tuple(hunks),
        )
        for blob, replayed_file, hunks in zip(replayed_blobs, replayed_files, hunk_lists, strict=True)
    ]


def _convert_pairs_to_utf8(repo: Repo, pairs: list[_EntryPair]) -> list[_EntryPair]:
    blobs = {blob for pair in pairs for entry in pair for blob in _get_blobs(entry) if blob}
    converted = write_utf8_blobs(repo, blobs)

    def convert_entry(entry: DiffEntry) -> DiffEntry:
        old_blob, blob = (converted.get(blob, blob) for blob in _get_blobs(entry))
        return entry._replace(old_blob=old_blob, blob=blob)

    return [_EntryPair(*map(convert_entry, pair)) for pair in pairs]


def _filter_readable_pairs(repo: Repo, pairs: list[_EntryPair]) -> list[_EntryPair]:
    """Return the pairs whose blobs are all in the clone and within the size limit."""
    # A submodule's id is a commit of another repository, so it must not be requested from this one.
    blobs = {
        blob
        for pair in pairs
        for entry in pair
        for mode, blob in ((entry.old_mode, entry.old_blob), (entry.mode, entry.blob))
        if blob and mode != _SUBMODULE_MODE
    }
    blob_sizes = objects.get_blob_sizes(repo, blobs)
    readable_blobs = {None, *(blob for blob, size in blob_sizes.items() if size <= objects.MAX_FILE_BYTES)}
    return [
        pair for pair in pairs if readable_blobs.issuperset(_get_blobs(pair.earlier) + _get_blobs(pair.later))
    ]


def _replay_patch(
    base_lines: list[bytes], upstream_hunks: list[Hunk], branch_hunks: list[Hunk], head_text: bytes
) -> list[_NumberedLine]:
    """Return `base_lines` with the hunks of both sides applied. `head_text` orders the sides of a conflict."""
    lines: list[_NumberedLine] = []
    next_index = 0
    upstream_offset = (
        0  # The lines that upstream has added above `next_index`, minus those that it has removed.
    )
    for region in _iter_merge_regions(upstream_hunks, branch_hunks):
        lines += enumerate(base_lines[next_index : region.start], next_index + upstream_offset + 1)
        upstream_lines = [
            line for hunk in region.upstream_hunks for line in enumerate(hunk.added, hunk.start)
        ]
        branch_lines = [line for hunk in region.branch_hunks for line in hunk.added]
        lines += _merge_added_lines(upstream_lines, branch_lines, head_text)
        next_index = region.end
        upstream_offset += sum(len(hunk.added) - len(hunk.removed) for hunk in region.upstream_hunks)
    lines += enumerate(base_lines[next_index:], next_index + upstream_offset + 1)
    return lines


def _iter_merge_regions(upstream_hunks: list[Hunk], branch_hunks: list[Hunk]) -> Iterator[_MergeRegion]:
    """Yield each slice of the base that either side replaces. Overlapping hunks share one region."""
    edits = sorted(
        (hunk.old_start - 1, hunk.old_start - 1 + len(hunk.removed), is_branch, hunk)
        for is_branch, hunks in ((False, upstream_hunks), (True, branch_hunks))
        for hunk in hunks
    )
    region = None
    for start, end, is_branch, hunk in edits:
        if region and (start < region.end or start == region.start):
            region = region._replace(end=max(region.end, end))
        else:
            if region:
                yield region
            region = _MergeRegion(start, end, [], [])
        (region.branch_hunks if is_branch else region.upstream_hunks).append(hunk)
    if region:
        yield region


def _merge_added_lines(
    upstream_lines: list[_NumberedLine], branch_lines: list[bytes], head_text: bytes
) -> list[_NumberedLine]:
    """Return the lines that both sides added in one region.

    If `upstream_lines` are a subsequence of `branch_lines`, part of the branch is already merged, so they
    appear once. Otherwise the sides conflict, and both are kept.
    """
    merged_lines = []
    matched_count = 0
    for line in branch_lines:
        if matched_count < len(upstream_lines) and upstream_lines[matched_count][1] == line:
            merged_lines.append(upstream_lines[matched_count])
            matched_count += 1
        else:
            merged_lines.append((_NOT_IN_BASE, line))
    if matched_count == len(upstream_lines):
        return merged_lines

    # Keeping both sides of a conflict is not new work in either order, so use the order that `head_text` has.
    numbered_branch_lines = [(_NOT_IN_BASE, line) for line in branch_lines]
    branch_first = numbered_branch_lines + upstream_lines
    if branch_lines and b"\n".join(line for _, line in branch_first) in head_text:
        return branch_first
    return upstream_lines + numbered_branch_lines
