"""Splits the hunks of one file into feature units, from their lines alone.

Each hunk becomes a `Segment`. Long segments are split at definitions and statements, and neighboring ones are then
grouped into units, which `chunks.py` measures. `syntax_chunking.py` decides which units a reviewer reads together.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, StrEnum, auto
from itertools import chain, pairwise

from jitrisk.git.hunks import Hunk
from jitrisk.languages import outline
from jitrisk.languages.comment_stripping import INLINE_WHITESPACE, StrippedHunk
from jitrisk.named_tuple import NamedTuple

MAX_GAP_LINES = 5
"""Hunks with more unchanged lines between them are in separate units."""


class CollapseReason(StrEnum):
    """Why a reviewer can skip a chunk. The values are released as the JSON key `fold`."""

    MOVED = "moved"
    REPEATED = "repeated"
    FORMATTING_ONLY = "inert"
    IMPORTS = "imports"
    """The imports that moved code needs at its destination, or no longer needs at its origin."""


class LineReference(NamedTuple):
    """A line in one of the files of a change. `path` is that of its `FileChange`, even for an old line."""

    path: str
    line: int


class MoveKind(Enum):
    """What happened to some lines of a definition while it moved."""

    UNCHANGED = auto()
    REPLACED = auto()
    DELETED = auto()
    """At the destination, this marks the line next to the deletion."""


class Move(NamedTuple):
    endpoint: LineReference
    """The origin of added lines, or the destination of removed ones."""
    kind: MoveKind


class Proximity(Enum):
    """How a segment relates to the previous one, which determines whether they can share a unit."""

    SEPARATE = auto()
    NEARBY = auto()
    SAME_STATEMENT = auto()


class HunkRange(NamedTuple):
    """The line ranges of a hunk or of a part of one. An empty side starts at the line after the gap."""

    old_start: int
    removed_count: int
    new_start: int
    added_count: int

    @property
    def removed_lines(self) -> range:
        """The line numbers in the old version."""
        return range(self.old_start, self.old_start + self.removed_count)

    @property
    def added_lines(self) -> range:
        """The line numbers in the new version."""
        return range(self.new_start, self.new_start + self.added_count)

    def precedes(self, other: HunkRange) -> bool:
        """Return whether `other` starts where this range ends, on both sides."""
        old_start, removed_count, new_start, added_count = self
        return old_start + removed_count == other.old_start and new_start + added_count == other.new_start

    def extend_to(self, last: HunkRange) -> HunkRange:
        """Return the range from the start of this one to the end of `last`."""
        removed_count = last.removed_lines.stop - self.old_start
        return HunkRange(
            self.old_start, removed_count, self.new_start, last.added_lines.stop - self.new_start
        )


class SegmentLines(NamedTuple):
    """One side of a segment. Each list has one entry for each line."""

    raw: list[bytes]
    code: list[bytes]
    """`raw` without comments."""
    normalized: list[bytes]
    """`code` without whitespace."""

    def get_slice(self, start: int, end: int) -> SegmentLines:
        if not self.raw:
            return self
        return SegmentLines(self.raw[start:end], self.code[start:end], self.normalized[start:end])


class Segment(NamedTuple):
    """A hunk or a part of one, with its text."""

    hunk_range: HunkRange
    removed: SegmentLines
    added: SegmentLines
    collapse_reason: CollapseReason | None
    proximity: Proximity
    move: Move | None = None

    def with_move(self, move: Move | None) -> Segment:
        if move is None:
            return self
        collapse_reason = CollapseReason.MOVED if move.kind is MoveKind.UNCHANGED else None
        return self._replace(collapse_reason=collapse_reason, move=move)


def to_hunk_ranges(hunks: Iterable[Hunk]) -> tuple[HunkRange, ...]:
    """Return the line ranges of `hunks`, without their text."""
    return tuple(
        [HunkRange(hunk.old_start, len(hunk.removed), hunk.start, len(hunk.added)) for hunk in hunks]
    )


def build_segments(
    old_source: bytes, hunks: Sequence[Hunk], stripped_hunks: Sequence[StrippedHunk]
) -> list[Segment]:
    """Return one segment for each of `hunks`."""
    segments: list[Segment] = []
    old_lines: list[bytes] = []
    previous_end = -MAX_GAP_LINES - 1
    for (old_start, removed, new_start, added), stripped in zip(hunks, stripped_hunks, strict=True):
        proximity = Proximity.SEPARATE
        if old_start - previous_end <= MAX_GAP_LINES:
            old_lines = old_lines or old_source.split(b"\n", hunks[-1].old_start)
            code_above = segments[-1].added.code or segments[-1].removed.code
            gap_lines = old_lines[previous_end - 1 : old_start - 1]
            proximity = _classify_gap(code_above, gap_lines, stripped.added or stripped.removed)
        segments.append(
            Segment(
                HunkRange(old_start, len(removed), new_start, len(added)),
                _build_segment_lines(removed, stripped.removed),
                _build_segment_lines(added, stripped.added),
                CollapseReason.FORMATTING_ONLY if stripped.is_formatting_only else None,
                proximity,
            )
        )
        previous_end = old_start + len(removed)
    return segments


def _build_segment_lines(raw: list[bytes], code: list[bytes]) -> SegmentLines:
    normalized = b"\n".join(code).translate(None, INLINE_WHITESPACE).split(b"\n") if code else []
    return SegmentLines(raw, code, normalized)


def _classify_gap(code_above: list[bytes], gap_lines: list[bytes], code_below: list[bytes]) -> Proximity:
    """Return the proximity of two hunks, given their code and the unchanged `gap_lines` between them."""
    lines = [code_above[-1], *map(bytes.rstrip, gap_lines), *code_below[:2]]
    for upper_line, lower_line in pairwise(lines):
        # `gap_lines` still have their comments, so the last line of a block comment also counts as blank.
        is_blank = not upper_line.lstrip(b" \t*/")
        if upper_line == b"}" or (is_blank and outline.is_definition(lower_line)):
            return Proximity.SEPARATE
    non_empty_lines = list(filter(None, lines[: len(gap_lines) + 2]))
    if len(gap_lines) > 2 or any(outline.is_statement_boundary(*pair) for pair in pairwise(non_empty_lines)):
        return Proximity.NEARBY
    return Proximity.SAME_STATEMENT


def group_into_units(hunk_segments: Sequence[Segment]) -> list[list[Segment]]:
    """Return the segments of each feature unit, in line order. Every changed line is in exactly one unit."""
    units: list[list[Segment]] = []
    unit_size = 0
    for hunk_segment in hunk_segments:
        for segment in _split_by_outline(hunk_segment):
            size = max(segment.hunk_range.added_count, segment.hunk_range.removed_count)
            max_size = outline.MAX_UNIT_LINES * (2 if segment.proximity is Proximity.SAME_STATEMENT else 1)
            if units and segment.proximity is not Proximity.SEPARATE and unit_size + size <= max_size:
                units[-1].append(segment)
                unit_size += size
            else:
                units.append([segment])
                unit_size = size
    return [group for unit in units for group in split_off_formatting(unit)]


def split_off_formatting(chunk: list[Segment]) -> list[list[Segment]]:
    """Split the leading and trailing formatting-only segments of `chunk` into chunks that can be collapsed.

    Such a segment between two code changes stays, because otherwise the chunks would overlap.
    """
    if len(chunk) == 1:
        return [chunk]
    code_indexes = [
        index
        for index, segment in enumerate(chunk)
        if segment.collapse_reason != CollapseReason.FORMATTING_ONLY
    ]
    if not code_indexes:
        return [chunk]
    start, end = code_indexes[0], code_indexes[-1] + 1
    return list(filter(None, (chunk[:start], chunk[start:end], chunk[end:])))


def _split_by_outline(segment: Segment) -> Iterable[Segment]:
    _, removed_count, _, added_count = segment.hunk_range
    if segment.collapse_reason or max(removed_count, added_count) < outline.MIN_UNIT_LINES:
        return [segment]
    old_points = outline.find_split_points(segment.removed.code, 0, removed_count)
    return split_segment(segment, old_points, outline.find_split_points(segment.added.code, 0, added_count))


def split_segment(segment: Segment, old_points: list[int], new_points: list[int]) -> Iterator[Segment]:
    """Split `segment` at the sorted indexes `new_points` of its added lines, and at some of `old_points`."""
    if not (old_points or new_points):
        yield segment
        return
    old_start, removed_count, new_start, added_count = segment.hunk_range
    old_ends = [*old_points, removed_count] if removed_count else []
    new_ends = [*new_points, added_count] if added_count else []
    proximity = segment.proximity
    old_index = new_index = 0
    for old_end, new_end in _align_blocks(old_ends, new_ends):
        # Blank lines belong to the preceding segment, so that no chunk starts with one.
        while new_index < new_end < added_count and not segment.added.raw[new_end].strip():
            new_end += 1
        new_end = max(new_index, new_end)
        if (old_end, new_end) == (old_index, new_index):
            continue
        yield Segment(
            HunkRange(old_start + old_index, old_end - old_index, new_start + new_index, new_end - new_index),
            segment.removed.get_slice(old_index, old_end),
            segment.added.get_slice(new_index, new_end),
            segment.collapse_reason,
            proximity,
            segment.move,
        )
        proximity = Proximity.SEPARATE
        old_index, new_index = old_end, new_end


def _align_blocks(old_ends: list[int], new_ends: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the end of each segment on both sides, given the ends of the blocks on each.

    Removed blocks are distributed over the added ones in proportion to their line counts.
    """
    pending = deque(old_ends)
    old_end = new_end = 0
    for new_end in new_ends:
        old_start = old_end
        while pending:
            has_reached_share = old_end * new_ends[-1] >= new_end * old_ends[-1]
            if old_end > old_start and (has_reached_share or pending[0] - old_start > outline.MAX_UNIT_LINES):
                break
            old_end = pending.popleft()
        yield old_end, new_end
    for old_end in pending:
        yield old_end, new_end


def join_adjacent_segments(segments: Sequence[Segment]) -> list[Segment]:
    """Return `segments` with each run that has no line between its parts as one segment."""
    runs: list[list[Segment]] = []
    for segment in segments:
        previous = runs[-1][-1] if runs else None
        if (
            previous
            and previous.collapse_reason is segment.collapse_reason
            and previous.hunk_range.precedes(segment.hunk_range)
        ):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    return [_concatenate_segments(run) if run[1:] else run[0] for run in runs]


def _concatenate_segments(segments: Sequence[Segment]) -> Segment:
    def concatenate_sides(sides: Iterable[SegmentLines]) -> SegmentLines:
        return SegmentLines._make(list(chain.from_iterable(lists)) for lists in zip(*sides, strict=True))

    return segments[0]._replace(
        hunk_range=segments[0].hunk_range.extend_to(segments[-1].hunk_range),
        removed=concatenate_sides(segment.removed for segment in segments),
        added=concatenate_sides(segment.added for segment in segments),
    )
