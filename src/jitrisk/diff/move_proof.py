"""Pairs removed definitions with added ones, and proves which of their lines only moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from jitrisk.diff.chunking import HunkRange, LineReference, Move, MoveKind, to_hunk_ranges
from jitrisk.diff.line_alignment import iter_unmatched_ranges, match_items
from jitrisk.diff.move_edits import DefinitionPair, find_edits
from jitrisk.diff.moves import FileMoves, MovedRange
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.languages.movable_definitions import DefinitionIndex, MovableDefinition
from jitrisk.languages.outline import has_alphanumeric
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache

_MIN_SHARED_SHARE = 0.5
"""A definition that keeps less of its lines is rewritten rather than moved."""
_MIN_RENAMED_SHARED_LINES = 3
_MAX_REALIGNED_SHARE = 0.8
"""Git's diff interleaves reordered blocks that resemble each other. One that is this much shorter replaces it."""
_MAX_LINE_OCCURRENCES = 8
"""A line that more removed definitions have does not help to identify one."""


class _Version(NamedTuple):
    """One version of a file, and its lines that moved."""

    definitions: DefinitionIndex
    moved: list[MovedRange]


class _File:
    def __init__(self, source: SourceDiff, *, use_parser: bool) -> None:
        self.source = source
        self.old = _Version(DefinitionIndex(source.path, source.old_source, use_parser=use_parser), [])
        self.new = _Version(DefinitionIndex(source.path, source.new_source, use_parser=use_parser), [])
        old_ids, new_ids = (_identify_definitions(version.definitions) for version in (self.old, self.new))
        common_ids = set(old_ids.values()) & set(new_ids.values())
        self.old_ids = {definition: key for definition, key in old_ids.items() if key in common_ids}
        self.new_ids = {definition: key for definition, key in new_ids.items() if key in common_ids}
        self.aligned_ranges = self.align_lines()
        """Before any move is known."""

    def align_lines(self) -> list[HunkRange]:
        """Return a diff in which no line of a definition matches one of another, and no moved line matches."""
        source = self.source
        old_keys = _build_line_keys(self.old, self.old_ids, source.old_source)
        new_keys = _build_line_keys(self.new, self.new_ids, source.new_source)
        pairs = [(old_index + 1, new_index + 1) for old_index, new_index in match_items(old_keys, new_keys)]
        return list(iter_unmatched_ranges(pairs, range(1, len(old_keys) + 1), range(1, len(new_keys) + 1)))


class _Candidate(NamedTuple):
    """A definition that is gone from its position, or that is new at its position."""

    file: _File
    definitions: DefinitionIndex
    definition: MovableDefinition
    text: bytes
    significant_lines: Counter[bytes]


def prove_moves(sources: Sequence[SourceDiff], cache: Cache, *, use_parser: bool) -> dict[str, FileMoves]:
    """Return the moves among `sources`, by path. `cache` is used to verify comments."""
    files = [_File(source, use_parser=use_parser) for source in sources]
    removed: list[_Candidate] = []
    added: list[_Candidate] = []
    for file in files:
        hunk_ranges = file.aligned_ranges
        removed_lines = {line for hunk_range in hunk_ranges for line in hunk_range.removed_lines}
        added_lines = {line for hunk_range in hunk_ranges for line in hunk_range.added_lines}
        removed += _iter_candidates(file, file.old.definitions, removed_lines, file.old_ids)
        added += _iter_candidates(file, file.new.definitions, added_lines, file.new_ids)

    pairs_by_origin: defaultdict[_File, list[tuple[_Candidate, _Candidate]]] = defaultdict(list)
    for old, new in _pair_candidates(removed, added):
        if _is_order_irrelevant(old, new):
            pairs_by_origin[old.file].append((old, new))
    for file, pairs in pairs_by_origin.items():
        definition_pairs = [
            DefinitionPair(old.definitions, old.definition.lines, new.definitions, new.definition.lines)
            for old, new in pairs
        ]
        for (old, new), edits in zip(pairs, find_edits(file.source, definition_pairs, cache), strict=True):
            _record_move(old, new, edits)
    return {file.source.path: moves for file in files if (moves := _build_file_moves(file))}


def _identify_definitions(index: DefinitionIndex) -> dict[MovableDefinition, Hashable]:
    """Return a key for each definition that is the same in the other version, even if it is edited."""
    name_counts = Counter((definition.scope, definition.name) for definition in index.definitions)
    keys: dict[MovableDefinition, Hashable] = {}
    for definition in index.definitions:
        key = definition.scope, definition.name
        header = index.lines[definition.statement.name_line - 1] if name_counts[key] > 1 else b""
        keys[definition] = (*key, header)
    return keys


def _build_line_keys(
    version: _Version, definition_ids: dict[MovableDefinition, Hashable], source: bytes
) -> list[Hashable]:
    lines = version.definitions.lines
    owners: list[Hashable] = [None] * len(lines)
    for definition, key in definition_ids.items():
        owners[definition.lines.start - 1 : definition.lines.stop - 1] = [hash(key)] * len(definition.lines)
    for first_line, line_count, _ in version.moved:
        owners[first_line - 1 : first_line - 1 + line_count] = [object()] * line_count
    keys: list[Hashable] = list(zip(owners, lines, strict=True))
    if keys and not source.endswith(b"\n"):
        keys[-1] = keys[-1], "no newline"
    return keys


def _iter_candidates(
    file: _File,
    index: DefinitionIndex,
    changed_lines: set[int],
    in_both_versions: Collection[MovableDefinition],
) -> Iterator[_Candidate]:
    """Yield the outermost definitions of `index` that consist of `changed_lines`."""
    covered: set[MovableDefinition | None] = set()
    for definition in index.definitions:
        if definition.parent in covered:
            covered.add(definition)
            continue
        significant_lines = [line for line in definition.lines if has_alphanumeric(index.lines[line - 1])]
        unchanged_count = sum([line not in changed_lines for line in significant_lines])
        # A definition that only one version has may share a few lines with an unrelated one.
        max_unchanged_count = 0 if definition in in_both_versions else (len(significant_lines) - 1) // 2
        if unchanged_count <= max_unchanged_count:
            covered.add(definition)
            text = b"\n".join(index.lines[definition.lines.start - 1 : definition.lines.stop - 1])
            texts = Counter([index.lines[line - 1].strip() for line in significant_lines])
            yield _Candidate(file, index, definition, text, texts)


def _pair_candidates(
    removed: Sequence[_Candidate], added: Sequence[_Candidate]
) -> Iterator[tuple[_Candidate, _Candidate]]:
    """Yield each of `added` with at most one of `removed`: an identical one if possible, or the most similar."""
    unpaired = dict(enumerate(removed))
    indexes_by_text = defaultdict(list)
    indexes_by_line = defaultdict(list)
    for index, old in reversed(unpaired.items()):
        indexes_by_text[old.text, old.definition.scope].append(index)
        for line in old.significant_lines:
            indexes_by_line[line].append(index)

    edited = []
    for new in added:
        indexes = indexes_by_text[new.text, new.definition.scope]
        if indexes and _has_same_scope(removed[indexes[-1]], new):
            yield unpaired.pop(indexes.pop()), new
        elif new.definition.has_valid_tree:
            edited.append(new)
    for new in edited:
        index_lists = [indexes_by_line[line] for line in new.significant_lines]
        votes = Counter(
            index
            for indexes in index_lists
            if len(indexes) <= _MAX_LINE_OCCURRENCES
            for index in indexes
            if index in unpaired
        )
        for index, _ in votes.most_common(3):
            if _is_edited_version(removed[index], new):
                yield unpaired.pop(index), new
                break


def _has_same_scope(old: _Candidate, new: _Candidate) -> bool:
    # Classes in two files are different classes, even if they have the same name.
    changes_class = old.definition.is_class_member and old.file is not new.file
    return (
        old.definitions.language.name == new.definitions.language.name
        and old.definition.scope == new.definition.scope
        and _get_qualifier(old.definition.name) == _get_qualifier(new.definition.name)
        and not changes_class
    )


def _get_qualifier(name: str) -> str:
    """Return `Queue.` for `Queue.push`."""
    return re.sub(r"[^.:]*$", "", name, count=1)


def _is_edited_version(old: _Candidate, new: _Candidate) -> bool:
    shared_count = (old.significant_lines & new.significant_lines).total()
    line_count = (old.significant_lines.total() + new.significant_lines.total()) / 2
    return (
        old.definition.has_valid_tree
        and _has_same_scope(old, new)
        and shared_count >= _MIN_SHARED_SHARE * line_count
        and (old.definition.name == new.definition.name or shared_count >= _MIN_RENAMED_SHARED_LINES)
    )


def _is_order_irrelevant(old: _Candidate, new: _Candidate) -> bool:
    old_context = old.definitions.get_order_context(old.definition)
    new_context = new.definitions.get_order_context(new.definition)
    if old_context is None or new_context is None:
        return False
    return old_context.allows_move_to(new_context, is_same_file=old.file is new.file)


def _record_move(old: _Candidate, new: _Candidate, edits: Sequence[tuple[HunkRange, MoveKind]]) -> None:
    """Add the lines of both definitions to the moved lines of their files."""

    def record_range(lines: HunkRange, kind: MoveKind) -> None:
        if lines.removed_count:
            destination = LineReference(new.file.source.path, lines.new_start)
            old.file.old.moved.append(
                MovedRange(lines.old_start, lines.removed_count, Move(destination, kind))
            )
        if lines.added_count:
            origin = LineReference(old.file.source.path, lines.old_start)
            new.file.new.moved.append(MovedRange(lines.new_start, lines.added_count, Move(origin, kind)))

    old_start, new_start = old.definition.lines.start, new.definition.lines.start
    end = HunkRange(_skip_blank_lines(old), 0, _skip_blank_lines(new), 0)
    for edit, kind in [*edits, (end, MoveKind.UNCHANGED)]:
        unchanged = HunkRange(old_start, edit.old_start - old_start, new_start, edit.new_start - new_start)
        record_range(unchanged, MoveKind.UNCHANGED)
        record_range(edit, kind)
        old_start, new_start = edit.removed_lines.stop, edit.added_lines.stop


def _skip_blank_lines(candidate: _Candidate) -> int:
    """Return the first line after `candidate` that is not blank."""
    line, lines = candidate.definition.lines.stop, candidate.definitions.lines
    while line <= len(lines) and not lines[line - 1].strip():
        line += 1
    return line


def _build_file_moves(file: _File) -> FileMoves | None:
    """Keep git's hunks if they contain all moved code, and are no longer than the aligned ones."""
    git_ranges = list(to_hunk_ranges(file.source.hunks))
    if not (file.old.moved or file.new.moved):
        is_shorter = _count_lines(file.aligned_ranges) < _MAX_REALIGNED_SHARE * _count_lines(git_ranges)
        return FileMoves(file.aligned_ranges, [], []) if is_shorter and file.aligned_ranges else None
    hunk_ranges = file.align_lines()
    if (
        _count_lines(git_ranges) <= _count_lines(hunk_ranges)
        and _contains_code([hunk_range.removed_lines for hunk_range in git_ranges], file.old)
        and _contains_code([hunk_range.added_lines for hunk_range in git_ranges], file.new)
    ):
        hunk_ranges = git_ranges
    outgoing = _add_blank_lines_above(file.old, [hunk_range.removed_lines for hunk_range in hunk_ranges])
    incoming = _add_blank_lines_above(file.new, [hunk_range.added_lines for hunk_range in hunk_ranges])
    return FileMoves(hunk_ranges, outgoing, incoming)


def _count_lines(hunk_ranges: Sequence[HunkRange]) -> int:
    return sum([hunk_range.removed_count + hunk_range.added_count for hunk_range in hunk_ranges])


def _contains_code(changed_ranges: Sequence[range], version: _Version) -> bool:
    """Return whether `changed_ranges` contain every moved line of `version` that is not blank."""
    changed_lines = {line for lines in changed_ranges for line in lines}
    return all(
        line in changed_lines or not version.definitions.lines[line - 1].strip()
        for first_line, line_count, _ in version.moved
        for line in range(first_line, first_line + line_count)
    )


def _add_blank_lines_above(version: _Version, changed_ranges: Sequence[range]) -> list[MovedRange]:
    """Return the moved ranges of `version`, extended over the blank lines at the start of their hunks."""
    lines = version.definitions.lines
    ranges_by_line = {moved.first_line: moved for moved in version.moved}
    for changed in changed_ranges:
        first_line = next((line for line in changed if lines[line - 1].strip()), 0)
        if (moved := ranges_by_line.get(first_line)) and moved.move.kind is MoveKind.UNCHANGED:
            line_count = moved.line_count + first_line - changed.start
            ranges_by_line[first_line] = MovedRange(changed.start, line_count, moved.move)
    return sorted(ranges_by_line.values(), key=lambda moved: moved.first_line)
