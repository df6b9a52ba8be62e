"""Measures chunks: how much logic each adds, and whether it only moves code or removes a check."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import chain, count, filterfalse, islice, pairwise
from math import fsum
from operator import itemgetter

from jitrisk.diff.chunking import CollapseReason, HunkRange, LineReference, MoveKind, Segment, SegmentLines
from jitrisk.diff.entry_lines import is_entry_removal
from jitrisk.languages import outline
from jitrisk.languages.comment_stripping import get_significant_whitespace
from jitrisk.languages.inline_data import mask_inline_data
from jitrisk.languages.outline import PUNCTUATION, has_alphanumeric
from jitrisk.languages.registry import compile_declaration_pattern, detect_language
from jitrisk.named_tuple import NamedTuple

# The weights of exposure. Each distinct word of new code has weight 1.
OPERATION_WEIGHT = 5
"""The weight of each operation and each branch."""
_AFFECTED_LINE_WEIGHT = 0.15
_MOVED_LINE_WEIGHT = 0.05
_OLD_LOGIC_FACTOR = 0.1
"""Scales the weight of deleted logic. A removed check is not scaled."""
_MIN_REMOVED_CHECK_WEIGHT = 2 * OPERATION_WEIGHT
_REMOVED_ENTRY_WEIGHT = 2 * OPERATION_WEIGHT
_REARRANGEMENT_WEIGHT = 2 * OPERATION_WEIGHT
"""Added for a unit that keeps its tokens but changes their nesting, order or spacing, which is easy to overlook."""

_MAX_CHECK_LINES = 12
_MAX_INDENT_COLUMNS = 6 * 4
# In these languages `=` is not an operation, and `if` is only a word in a value.
_DATA_LANGUAGES = ("ini", "json", "properties", "toml", "xml", "yaml")

_BRANCH_KEYWORDS = frozenset(
    b"if elif elsif else for foreach while case when match catch except rescue unless goto and or".split()
)
_FUNCTION_KEYWORDS = (b"def", b"fn", b"func", b"function")
_FUNCTION_HEADER = re.compile(rb"\b(?:%s) \w++\(" % b"|".join(_FUNCTION_KEYWORDS))
_GUARD_KEYWORD = re.compile(rb"\b(?:if|elif|elsif|unless|guard|\w*(?i:assert)\w*)\b")
_EXIT_KEYWORD = re.compile(
    rb"\b(?:return|raise|throw|goto|break|continue|panic|abort|exit|die|\w*(?i:assert)\w*)\b"
)
_LOGICAL_OPERATOR = rb"(?:\b(?:and|or)\b|&&|\|\|)"
# Contexts in which a logical operator is part of a condition. Elsewhere it selects a value, as in `name or "main"`.
_CONDITION_CONTEXT = rb"%s|\bwhile\b|^\s*+%s|%s$|%s (?:return|exit|die|throw|raise)\b" % (
    _GUARD_KEYWORD.pattern,
    *[_LOGICAL_OPERATOR] * 3,
)
# In lower case and without whitespace. Stripping turns the punctuation of a directive into `_`.
# `languages.suppressions` decides what they mean.
_SUPPRESSION_KEYWORDS = (
    rb"except: exception: exceptionas exception) (exception, catch rescue recover() err(_ err(..) suppress noqa nolint"
    rb" nosec nosonar nopmd nosemgrep noinspection nowarn fixme _ts_ [allow( [expect( #pragma _todo _ignore _disable"
    b" \npass\n"
).split(b" ")

# Tables for `bytes.translate`, which is much faster than a regex.
_IS_WORD_BYTE = [byte > 127 or chr(byte).isalnum() or chr(byte) == "_" for byte in range(256)]
_NON_WORD_TO_SPACE = bytes(byte if is_word else ord(" ") for byte, is_word in enumerate(_IS_WORD_BYTE))
_WORD_TO_W = bytes(ord("w") if is_word else byte for byte, is_word in enumerate(_IS_WORD_BYTE))


class LogicCounts(NamedTuple):
    """Token counts that approximate how much logic some lines contain."""

    word_count: int = 0
    """Distinct identifiers, keywords and values."""
    operation_count: int = 0
    """Calls, assignments, comparisons and returns."""
    branch_count: int = 0
    member_access_count: int = 0
    """Occurrences of `.` and `->`."""

    @property
    def weight(self) -> int:
        return self.word_count + OPERATION_WEIGHT * (self.operation_count + self.branch_count)


class ChunkDetail(NamedTuple):
    """Data that is computed for the chunks of the ranked change, but not for those of the window."""

    significant_lines: Sequence[int] = ()
    """The numbers of the written lines, or of all added lines if none is written. Punctuation lines are omitted."""
    line_hashes: Sequence[int] = ()
    """Hashes of the written lines, without whitespace. Empty in a new file, which has no fix to undo."""
    edit_hash: int = 0
    """Equal for chunks that make the same edit."""
    deletes_definition: bool = False
    may_suppress: bool = False
    """Whether a written line has a keyword of an exception handler, or of a directive that switches off a check."""


type ChunkId = HunkRange
"""Identifies a chunk within its file."""


class FeatureUnit(NamedTuple):
    """Neighboring changed lines that get one row of features, and so one risk.

    Units are formed from lines alone, so that those of the ranked change are comparable with those of the window.
    A line is *written* if it is an added line of code that neither moved nor equals a line that it replaces.
    """

    exposure: float = 0.0
    """The weighted amount of changed logic. Zero if only comments and formatting change."""
    logic: LogicCounts = LogicCounts()
    """The counts for the written lines, without imports. A line that repeats in the file's diff counts once."""
    written_count: int = 0
    mean_indent: float = 0.0
    """The mean indentation of the counted lines, in columns."""
    distinctiveness: float = 0.0
    """The mean, over the unit's words, of 1 / the number of units in the file that contain the word."""


class Chunk(NamedTuple):
    """A part of a file's diff that a reviewer reads as a whole. Its risk is the sum of the risks of its `units`."""

    hunk_ranges: tuple[HunkRange, ...]
    collapse_reason: CollapseReason | None
    """Never `REPEATED`: repeated chunks are detected later, for the review order."""
    added_count: int
    removed_count: int
    units: tuple[FeatureUnit, ...] = (FeatureUnit(),)
    removes_check: bool = False
    move_endpoint: LineReference | None = None
    """The origin of the chunk's moved lines, or their destination if it adds no lines."""
    detail: ChunkDetail = ChunkDetail()
    import_ranges: tuple[HunkRange, ...] = ()
    """Those of `hunk_ranges` that are imports from elsewhere in the file."""
    dependencies: tuple[ChunkId, ...] = ()
    """The other chunks of the file that add a definition which this one uses."""

    @property
    def id(self) -> ChunkId:
        return self.code_ranges[0]

    @property
    def code_ranges(self) -> Sequence[HunkRange]:
        if not self.import_ranges:
            return self.hunk_ranges
        return sorted(set(self.hunk_ranges).difference(self.import_ranges))

    @property
    def exposure(self) -> float:
        return sum([unit.exposure for unit in self.units])

    @property
    def written_count(self) -> int:
        return sum([unit.written_count for unit in self.units])


_NO_WORDS: Set[bytes] = frozenset()
_NO_LOGIC = LogicCounts()
_NO_DETAIL = ChunkDetail()

type _CodeLine = tuple[int, bytes, bytes]
"""A line's number, its text, and its text without whitespace. Plain tuples are faster to create than named ones."""
_get_normalized_text = itemgetter(2)

# Small units often have equal values. Sharing their records bounds the memory of a change with millions of lines.
_create_logic_counts = lru_cache(1 << 12)(LogicCounts)
_create_feature_unit = lru_cache(1 << 12, typed=True)(FeatureUnit)


class _UnitMeasurement:
    """What the lines of one feature unit show."""

    collapse_reason: CollapseReason | None = None
    exposure = 0.0
    logic = _NO_LOGIC
    mean_indent = 0.0
    words = _NO_WORDS
    new_lines: Sequence[_CodeLine] = ()
    written: Sequence[_CodeLine] = ()
    removes_check = False
    deletes_definition = False
    move_endpoint: LineReference | None = None


class ChunkMeasurer:
    """Measures the chunks of one file."""

    def __init__(self, path: str, *, is_new_file: bool = False) -> None:
        self._is_new_file = is_new_file
        self._language = detect_language(path)
        self._is_declaration = compile_declaration_pattern(path).match
        self._is_data_language = self._language.name in _DATA_LANGUAGES
        self._counted_lines: set[bytes] = set()

    def measure_chunks(
        self, unit_lists: Sequence[Sequence[Sequence[Segment]]], *, detailed: bool
    ) -> list[Chunk]:
        """Return a chunk for each of `unit_lists`, which has the segments of each of its feature units.

        `Chunk.detail` is computed only if `detailed` is true.
        """
        measurements = [self._measure_unit(segments) for units in unit_lists for segments in units]
        pairs = zip(measurements, _build_feature_units(measurements), strict=True)
        chunks = []
        for segment_lists in unit_lists:
            parts, units = zip(*islice(pairs, len(segment_lists)), strict=True)
            hunk_ranges = [segment.hunk_range for segments in segment_lists for segment in segments]
            chunks.append(
                Chunk(
                    tuple(hunk_ranges if len(parts) == 1 else _join_adjacent_ranges(hunk_ranges)),
                    parts[0].collapse_reason if all(part.collapse_reason for part in parts) else None,
                    sum([hunk_range.added_count for hunk_range in hunk_ranges]),
                    sum([hunk_range.removed_count for hunk_range in hunk_ranges]),
                    units,
                    any(part.removes_check for part in parts),
                    parts[0].move_endpoint,
                    _build_detail(parts, is_new_file=self._is_new_file) if detailed else _NO_DETAIL,
                )
            )
        return chunks

    def _measure_unit(self, segments: Sequence[Segment]) -> _UnitMeasurement:
        unit = _UnitMeasurement()
        old_lines: list[_CodeLine] = []
        new_lines: list[_CodeLine] = []
        is_formatting_only = True
        for (old_start, removed_count, new_start, _), removed, added, collapse_reason, _, _ in segments:
            if collapse_reason is not CollapseReason.FORMATTING_ONLY:
                is_formatting_only = False
                new_lines += _list_code_lines(new_start, added)
                if removed_count:
                    old_lines += _list_code_lines(old_start, removed)
        if is_formatting_only:
            unit.collapse_reason = CollapseReason.FORMATTING_ONLY
            return unit
        unit.new_lines = new_lines
        if move := segments[0].move:
            unit.move_endpoint = move.endpoint
            if move.kind is MoveKind.UNCHANGED:
                unit.collapse_reason = CollapseReason.MOVED
                unit.exposure = _MOVED_LINE_WEIGHT * max(len(old_lines), len(new_lines), 1)
                unit.deletes_definition = not any(segment.hunk_range.added_count for segment in segments)
                return unit

        written, deleted = new_lines, old_lines
        if old_lines:
            written = self._select_changed_lines(new_lines, old_lines)
            deleted = self._select_changed_lines(old_lines, new_lines)
            if move and move.kind is MoveKind.REPLACED:
                deleted = []  # The lines that replace them are at the destination.
            elif _is_reordered(old_lines, new_lines, written + deleted, len(segments)):
                written, deleted = new_lines, old_lines

        # Written code.
        logic_lines = self._select_uncounted_logic(written)
        logic, words = _count_logic(logic_lines) if logic_lines else (_NO_LOGIC, _NO_WORDS)
        if self._is_data_language:
            logic = LogicCounts(logic.word_count)
        # The minimum of 1 covers a hunk that only duplicates a line, or comments out the lines around it.
        affected_count = max(len(old_lines), len(new_lines) - len(written), 1)
        exposure = logic.weight + _AFFECTED_LINE_WEIGHT * affected_count
        if written and old_lines and _has_same_lines(old_lines, new_lines):
            exposure += _REARRANGEMENT_WEIGHT

        # Deleted code. SZZ cannot blame a deleted line, so its weight is a rule and is not fitted to labels.
        is_net_deletion = len(deleted) > len(written)
        deletes_definition = is_net_deletion and _contains_definition(
            [segment.removed for segment in segments]
        )
        removes_check = False
        if is_net_deletion or 0 < len(deleted) <= _MAX_CHECK_LINES:
            deleted_logic_lines = self._select_deleted_logic(deleted)
            # The guarded code remains if it is only reindented, or if the edit is within the condition.
            keeps_guarded_code = len(old_lines) > len(deleted) or not is_net_deletion or len(deleted) == 1
            removes_check = not deletes_definition and _is_check_removed(
                deleted_logic_lines, written, keeps_guarded_code
            )
            if removes_check or is_net_deletion:
                deleted_logic, deleted_words = _count_logic(deleted_logic_lines)
                excess_weight = deleted_logic.weight - logic.weight
                if removes_check:
                    exposure += max(excess_weight, _MIN_REMOVED_CHECK_WEIGHT)
                    words = words or deleted_words
                elif is_entry_removal([text for _, text, _ in deleted], [text for _, text, _ in written]):
                    exposure += _REMOVED_ENTRY_WEIGHT + max(excess_weight, 0)
                    words = words or deleted_words
                else:
                    exposure += _OLD_LOGIC_FACTOR * max(excess_weight, 0)
                logic_lines = logic_lines or deleted_logic_lines

        unit.exposure, unit.logic, unit.words, unit.written = exposure, logic, words, written
        unit.mean_indent = _compute_mean_indent(logic_lines)
        unit.removes_check, unit.deletes_definition = removes_check, deletes_definition
        return unit

    def _select_changed_lines(self, lines: list[_CodeLine], other_side: list[_CodeLine]) -> list[_CodeLine]:
        """Return the `lines` that no line of `other_side` equals in its tokens and its significant whitespace."""
        common_texts = set(map(_get_normalized_text, other_side)).intersection(
            map(_get_normalized_text, lines)
        )
        if not common_texts:
            return lines

        def build_key(line: _CodeLine) -> object:
            return line[2], get_significant_whitespace(self._language, line[1])

        other_keys = {build_key(line) for line in other_side if line[2] in common_texts}
        return [line for line in lines if line[2] not in common_texts or build_key(line) not in other_keys]

    def _select_uncounted_logic(self, written: list[_CodeLine]) -> list[bytes]:
        """Return the distinct `written` lines that are not declarations and are in no earlier chunk of the file."""
        counted_lines = self._counted_lines
        uncounted = {normalized: text for _, text, normalized in written if normalized not in counted_lines}
        counted_lines.update(uncounted)
        return list(filterfalse(self._is_declaration, uncounted.values()))

    def _select_deleted_logic(self, deleted: list[_CodeLine]) -> list[bytes]:
        """Return the `deleted` lines that contain logic. In a data language, only the `if:` of a CI job does."""
        lines = list(filterfalse(self._is_declaration, [text for _, text, _ in deleted]))
        if self._is_data_language:
            return [line for line in lines if line.lstrip(b" -").startswith(b"if:")]
        return lines


def _list_code_lines(first_line: int, lines: SegmentLines) -> Iterable[_CodeLine]:
    return filter(_get_normalized_text, zip(count(first_line), lines.code, lines.normalized))


def _has_same_lines(old_lines: list[_CodeLine], new_lines: list[_CodeLine]) -> bool:
    """Return whether both sides are equal apart from whitespace and the order of their lines."""
    return len(old_lines) == len(new_lines) and (
        sorted(map(_get_normalized_text, old_lines)) == sorted(map(_get_normalized_text, new_lines))
    )


def _is_reordered(
    old_lines: list[_CodeLine], new_lines: list[_CodeLine], changed: list[_CodeLine], segment_count: int
) -> bool:
    """Return whether a unit only changes the order of its lines. `changed` are those that only one side has."""
    if any(has_alphanumeric(text) for _, _, text in changed):
        return False
    old_texts, new_texts = (list(map(_get_normalized_text, lines)) for lines in (old_lines, new_lines))
    return segment_count > 1 or old_texts != new_texts


def _build_feature_units(measurements: Sequence[_UnitMeasurement]) -> list[FeatureUnit]:
    """Return a feature unit for each of `measurements`, which are all those of one file."""
    if len(measurements) == 1:
        distinctiveness_values = [float(bool(measurements[0].words))]
    else:
        # A defect is less likely in one of many similar units than in a unit that differs from the rest.
        word_sets = [unit.words for unit in measurements]
        unit_counts = Counter(chain.from_iterable(word_sets))
        get_share = {word: 1 / unit_count for word, unit_count in unit_counts.items()}.__getitem__
        distinctiveness_values = [
            round(fsum(map(get_share, words)) / len(words), 9) if words else 0.0 for words in word_sets
        ]
    return [
        _create_feature_unit(unit.exposure, unit.logic, len(unit.written), unit.mean_indent, distinctiveness)
        for unit, distinctiveness in zip(measurements, distinctiveness_values, strict=True)
    ]


def _join_adjacent_ranges(hunk_ranges: Sequence[HunkRange]) -> Iterator[HunkRange]:
    first_range = hunk_ranges[0]
    for upper, lower in pairwise(hunk_ranges):
        if not upper.precedes(lower):
            yield first_range.extend_to(upper)
            first_range = lower
    yield first_range.extend_to(hunk_ranges[-1])


def _compute_mean_indent(lines: list[bytes]) -> float:
    """Return the mean indentation of `lines`, capped. This avoids a call of `outline.measure_indent` per line."""
    text = b"\n".join(lines).replace(b"\t", b"    ")
    total_indent = len(text) - len(b"\n".join(map(bytes.lstrip, text.split(b"\n"))))
    return min(total_indent / (len(lines) or 1), _MAX_INDENT_COLUMNS)


def _count_logic(lines: list[bytes]) -> tuple[LogicCounts, Set[bytes]]:
    """Return the logic counts of `lines`, and their distinct words."""
    text = mask_inline_data(b"\n".join(lines))
    words = text.translate(_NON_WORD_TO_SPACE).split()
    distinct_words = set(words)
    call_count = text.translate(_WORD_TO_W).count(b"w(")
    # A function header looks like a call, but is not one.
    if call_count and not distinct_words.isdisjoint(_FUNCTION_KEYWORDS):
        call_count -= len(_FUNCTION_HEADER.findall(text))
    operation_count = call_count + text.count(b" < ") + text.count(b" > ") + words.count(b"return")
    if equals_count := text.count(b"="):  # Each run of `=` is one assignment or comparison.
        operation_count += equals_count - text.count(b"==") - text.count(b"===")
    branch_count = text.count(b"&&") + text.count(b"||")
    for keyword in distinct_words & _BRANCH_KEYWORDS:
        branch_count += words.count(keyword)
    member_access_count = text.count(b".") + text.count(b"->")
    logic = _create_logic_counts(len(distinct_words), operation_count, branch_count, member_access_count)
    return logic, distinct_words


def _contains_definition(sides: Sequence[SegmentLines]) -> bool:
    """Return whether any of `sides` has the start of a definition, as its first line or after a blank one."""
    return any(
        line and not previous_line and outline.is_definition(line)
        for side in sides
        for previous_line, line in pairwise([b"", *side.code])
    )


def _is_check_removed(deleted_lines: list[bytes], written: list[_CodeLine], keeps_guarded_code: bool) -> bool:
    """Return whether a small edit deletes more conditions than it writes, and so accepts more inputs.

    A condition that is deleted together with the code that it guards counts only if that code was an early exit.
    """
    if len(deleted_lines) > _MAX_CHECK_LINES or not (old_count := _count_conditions(deleted_lines)):
        return False
    new_count = _count_conditions([text for _, text, _ in written])
    return old_count > new_count and (keeps_guarded_code or _has_guarded_exit(deleted_lines))


def _count_conditions(lines: list[bytes]) -> int:
    text = b"\n".join(lines)
    condition_count = len(_GUARD_KEYWORD.findall(text))
    operator_count = len(re.findall(_LOGICAL_OPERATOR, text))
    if operator_count and re.search(_CONDITION_CONTEXT, text, re.MULTILINE):
        condition_count += operator_count
    return condition_count


def _has_guarded_exit(lines: list[bytes]) -> bool:
    """Return whether `lines` contain a `return`, `raise` or similar statement that depends on a condition."""
    guard_indent = None  # The indentation of the condition that encloses the current line.
    for line in lines:
        if guard_indent is not None and outline.measure_indent(line) <= guard_indent and line.strip() != b"{":
            guard_indent = None
        if guard_indent is None and _count_conditions([line]):
            guard_indent = outline.measure_indent(line)
        if guard_indent is not None and _EXIT_KEYWORD.search(line):
            return True
    return False


def _build_detail(units: Sequence[_UnitMeasurement], *, is_new_file: bool) -> ChunkDetail:
    """Return the detail of the chunk that consists of `units`."""
    line_numbers = [
        number
        for unit in units
        for number, _, normalized in unit.written or unit.new_lines
        if normalized.strip(PUNCTUATION)  # This is `has_alphanumeric`, without a call for each line.
    ]
    is_contiguous = line_numbers and line_numbers[-1] - line_numbers[0] == len(line_numbers) - 1
    written_lines = [normalized for unit in units for _, _, normalized in unit.written]
    written_text = b"\n%s\n" % b"\n".join(written_lines).lower()
    return ChunkDetail(
        range(line_numbers[0], line_numbers[-1] + 1) if is_contiguous else array("I", line_numbers),
        () if is_new_file else array("q", map(hash, written_lines)),
        deletes_definition=any(unit.deletes_definition for unit in units),
        may_suppress=max(map(written_text.find, _SUPPRESSION_KEYWORDS)) >= 0,
    )
