"""Groups the segments of a ranked file into chunks that a person can read: one function's edits, or one move."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from jitrisk.diff import chunking
from jitrisk.diff.chunking import CollapseReason, Proximity, Segment, SegmentLines
from jitrisk.diff.layouts import FileLayouts, FunctionSpan, Layout
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.languages import outline
from jitrisk.languages.outline import has_alphanumeric, measure_indent
from jitrisk.languages.registry import compile_declaration_pattern
from jitrisk.named_tuple import NamedTuple

MAX_CHUNK_LINES = 60
"""A chunk with more changed lines is split between statements."""
MAX_NEW_FILE_LINES = 80
"""A new file up to this length is one chunk."""
_MAX_UNSPLIT_STATEMENT_LINES = 70
_MAX_OUTER_FUNCTION_LINES = 80
"""In a longer function, each nested function gets its own chunk."""
_MAX_PREFIX_LINES = 6
"""Up to this many lines directly above a function, such as the header of its class, join its chunk."""
_IMPORTS = "imports"

# Penalties for a split point, in the unit of `outline.bisect_range`.
_DEPTH_PENALTY = 4
_NO_BLANK_LINE_PENALTY = 3


class SegmentGroup(NamedTuple):
    """The segments of one chunk, in line order."""

    segments: list[Segment]
    is_import: bool = False


def group_into_chunks(
    source: SourceDiff, segments: Sequence[Segment], layouts: FileLayouts
) -> list[SegmentGroup]:
    """Return the chunks of `segments` in line order. Every changed line is in exactly one."""
    if not needs_layout(source, segments):
        return [SegmentGroup(list(segments))] if segments else []
    groups: list[SegmentGroup] = []
    grouper = _SyntaxGrouper(source, segments, layouts) if layouts.new else None
    for _, run in groupby(segments, _get_move_key):
        run_segments = list(run)
        if run_segments[0].collapse_reason is CollapseReason.MOVED:
            groups += map(SegmentGroup, _split_at_gaps(run_segments))
        elif grouper:
            groups += grouper.group_segments(run_segments)
        else:
            groups += map(SegmentGroup, chunking.group_into_units(run_segments))
    return [group._replace(segments=chunking.join_adjacent_segments(group.segments)) for group in groups]


def needs_layout(source: SourceDiff, segments: Sequence[Segment]) -> bool:
    """Return whether `segments` may be several chunks. If not, the file need not be parsed."""
    if len(segments) != 1:
        return bool(segments)
    hunk_range = segments[0].hunk_range
    if not source.old_source and not segments[0].move:
        return hunk_range.added_count > MAX_NEW_FILE_LINES
    return max(hunk_range.added_count, hunk_range.removed_count) >= outline.MIN_UNIT_LINES


def _get_move_key(segment: Segment) -> Hashable:
    """Return a key that is equal for neighboring segments that may share a chunk."""
    if segment.move and segment.collapse_reason is CollapseReason.MOVED:
        return segment.move.endpoint.path, bool(segment.hunk_range.added_count)
    return segment.move


def _split_at_gaps(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    start = 0
    for index, (upper, lower) in enumerate(pairwise(segments), 1):
        if _measure_gap(upper, lower) > chunking.MAX_GAP_LINES:
            yield list(segments[start:index])
            start = index
    yield list(segments[start:])


def _measure_gap(upper: Segment, lower: Segment) -> int:
    return lower.hunk_range.new_start - upper.hunk_range.added_lines.stop


def _count_lines(segments: Sequence[Segment]) -> int:
    return sum([segment.hunk_range.added_count + segment.hunk_range.removed_count for segment in segments])


class _Version:
    """Assigns each line of one version an owner: its function, `_IMPORTS` or None."""

    def __init__(self, path: str, layout: Layout | None) -> None:
        self.layout = layout
        self._is_declaration = compile_declaration_pattern(path).match
        self._starts: list[int] = []
        self._owners: list[FunctionSpan | None] = []
        open_functions: list[FunctionSpan] = []
        for function in layout.functions if layout else ():
            self._close_functions(open_functions, function.first_line)
            parent = open_functions[-1] if open_functions else None
            if parent is None or parent.last_line - parent.first_line >= _MAX_OUTER_FUNCTION_LINES:
                open_functions.append(function)
                self._starts.append(function.first_line)
                self._owners.append(function)
        self._close_functions(open_functions, 1 << 62)

    def _close_functions(self, open_functions: list[FunctionSpan], line: int) -> None:
        while open_functions and open_functions[-1].last_line < line:
            self._starts.append(open_functions.pop().last_line + 1)
            self._owners.append(open_functions[-1] if open_functions else None)

    def get_function(self, line: int) -> FunctionSpan | None:
        index = bisect_right(self._starts, line)
        return self._owners[index - 1] if index else None

    def get_owner(self, line: int, code: bytes) -> FunctionSpan | str | None:
        if function := self.get_function(line):
            return function
        if self.layout and line in self.layout.import_lines:
            return _IMPORTS
        is_decorator = code.lstrip().startswith((b"@", b"#["))
        is_import = self._is_declaration(code) and not is_decorator and not code.lstrip().startswith(b'"')
        return _IMPORTS if is_import else None

    def list_owners(self, first_line: int, lines: SegmentLines) -> list[FunctionSpan | str | None]:
        """Return the owners of those `lines` that have more than punctuation."""
        numbered_lines = enumerate(lines.code, first_line)
        return [self.get_owner(line, code) for line, code in numbered_lines if has_alphanumeric(code)]

    def get_split_penalty(self, line: int) -> int:
        """Return the cost of starting a chunk at `line`."""
        _, depth, starts_statement = (
            self.layout.nesting.get(line, ("", 0, True)) if self.layout else ("", 0, True)
        )
        return _DEPTH_PENALTY * depth + (0 if starts_statement else outline.MID_STATEMENT_PENALTY)

    def find_split_points(self, first_line: int, lines: SegmentLines) -> list[int]:
        """Return the indexes at which to split `lines`: where the owner changes, and within long parts."""
        code = lines.code
        if self.layout is None:
            return outline.find_split_points(code, 0, len(code))
        code_indexes = [index for index, text in enumerate(code) if text]
        split_points = []
        candidates = []
        owners = []
        for upper_index, index in pairwise([-1, *code_indexes]):
            if has_alphanumeric(code[index]):
                owners.append(self.get_owner(first_line + index, code[index]))
                if len(owners) > 1 and owners[-1] != owners[-2]:
                    split_points.append(upper_index + 1)
            penalty = self.get_split_penalty(first_line + index)
            if penalty >= outline.MID_STATEMENT_PENALTY:  # Prefer the start of an outer row or argument.
                penalty += measure_indent(code[index]) + 2 * _DEPTH_PENALTY * (
                    not has_alphanumeric(code[index])
                )
            candidates.append(
                (upper_index + 1, penalty + _NO_BLANK_LINE_PENALTY * (index == upper_index + 1))
            )
        positions = [position for position, _ in candidates]
        for start, end in pairwise([0, *split_points, len(code)]):
            part_candidates = candidates[bisect_right(positions, start) : bisect_right(positions, end)]
            split_points += outline.bisect_range(
                start, end, part_candidates, outline.MAX_UNIT_LINES, MAX_CHUNK_LINES
            )
        return sorted(split_points)


class _SyntaxGrouper:
    def __init__(self, source: SourceDiff, segments: Sequence[Segment], layouts: FileLayouts) -> None:
        self._source = source
        self._new = _Version(source.path, layouts.new)
        self._old = _Version(source.path, layouts.old if any(map(_may_split_old_side, segments)) else None)

    def group_segments(self, segments: Sequence[Segment]) -> Iterator[SegmentGroup]:
        parts = [part for segment in segments for part in self._split_segment(segment)]
        for owner, owned_parts in self._group_by_owner(parts):
            for group in chunking.split_off_formatting(owned_parts):
                is_import = owner == _IMPORTS and not group[0].collapse_reason
                yield from (SegmentGroup(chunk, is_import) for chunk in self._split_long_group(group))

    def _split_segment(self, segment: Segment) -> Iterator[Segment]:
        if segment.collapse_reason:
            return iter([segment])
        old_points = self._old.find_split_points(segment.hunk_range.old_start, segment.removed)
        new_points = self._new.find_split_points(segment.hunk_range.new_start, segment.added)
        return chunking.split_segment(segment, old_points, new_points)

    def _group_by_owner(self, parts: Sequence[Segment]) -> list[tuple[Hashable, list[Segment]]]:
        groups: list[tuple[Hashable, list[Segment]]] = []
        for part in parts:
            owner = self._find_owner(part)
            if groups:
                previous_owner, previous_parts = groups[-1]
                is_adjacent = not _measure_gap(previous_parts[-1], part)
                if owner is None:
                    joins = previous_owner is None and (
                        is_adjacent or part.proximity is not Proximity.SEPARATE
                    )
                elif previous_owner is None:
                    is_prefix = is_adjacent and _count_lines(previous_parts[:9]) <= _MAX_PREFIX_LINES
                    joins = is_prefix and isinstance(owner, FunctionSpan)
                else:
                    joins = owner == previous_owner and (owner != _IMPORTS or is_adjacent)
                if joins:
                    previous_parts.append(part)
                    groups[-1] = owner, previous_parts
                    continue
            groups.append((owner, [part]))
        return groups

    def _find_owner(self, part: Segment) -> Hashable:
        old_start, _, new_start, added_count = part.hunk_range
        old_owners = self._old.list_owners(old_start, part.removed)
        if new_owners := self._new.list_owners(new_start, part.added):
            owner = new_owners[0]
            replaces_code = any(map(self._is_code, old_owners)) and not self._is_within_import(part)
            return None if owner == _IMPORTS and replaces_code else owner
        if old_owners and (self._is_within_import(part) or not any(map(self._is_code, old_owners))):
            return _IMPORTS
        if old_owners and isinstance(owner := old_owners[0], FunctionSpan):
            function = self._new.get_function(new_start - 1) or self._new.get_function(new_start)
            return function if function and function.name == owner.name else ("removed", owner)
        if added_count:
            return self._new.get_function(new_start)
        # A deletion after the last line of a function belongs to it only if it is indented like its body.
        function = self._new.get_function(new_start - 1)
        if function is None or new_start <= function.last_line:
            return function
        header_indent = measure_indent(self._source.new_lines[function.first_line - 1])
        return (
            function if measure_indent(next(filter(None, part.removed.code), b"")) > header_indent else None
        )

    @staticmethod
    def _is_code(owner: FunctionSpan | str | None) -> bool:
        return owner != _IMPORTS

    def _is_within_import(self, part: Segment) -> bool:
        """Return whether `part` is between two lines of imports, as in a list of imported names."""
        layout, lines = self._new.layout, part.hunk_range.added_lines
        neighbors = {lines.start - 1, lines.stop}
        return bool(layout and neighbors <= layout.import_lines) and not self._new.get_function(lines.start)

    def _split_long_group(self, parts: list[Segment]) -> Iterator[list[Segment]]:
        offsets = list(accumulate([_count_lines([part]) for part in parts], initial=0))
        if offsets[-1] <= MAX_CHUNK_LINES or all(part.collapse_reason for part in parts):
            yield parts
            return
        candidates = [
            (offset, self._get_split_penalty(upper, lower))
            for offset, (upper, lower) in zip(offsets[1:], pairwise(parts), strict=False)
        ]
        split_offsets = outline.bisect_range(
            0, offsets[-1], candidates, MAX_CHUNK_LINES, _MAX_UNSPLIT_STATEMENT_LINES
        )
        indexes = [bisect_right(offsets, offset) - 1 for offset in sorted(split_offsets)]
        for start, end in pairwise([0, *indexes, len(parts)]):
            yield parts[start:end]

    def _get_split_penalty(self, upper: Segment, lower: Segment) -> int:
        if _measure_gap(upper, lower) > chunking.MAX_GAP_LINES:
            return 0
        version, first_line, lines = (
            (self._new, lower.hunk_range.new_start, lower.added)
            if lower.hunk_range.added_count
            else (self._old, lower.hunk_range.old_start, lower.removed)
        )
        code_index = next((index for index, code in enumerate(lines.code) if code), 0)
        return _DEPTH_PENALTY + version.get_split_penalty(first_line + code_index)


def _may_split_old_side(segment: Segment) -> bool:
    """Return whether `segment` removes enough for the old version to be worth parsing."""
    code = segment.removed.code
    if segment.collapse_reason or len(code) < outline.MIN_UNIT_LINES:
        return False
    return len(code) > outline.MAX_UNIT_LINES or bool(outline.find_split_points(code, 0, len(code)))
