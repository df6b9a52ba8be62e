"""Extracts selected changed lines of a file, with context, as the blocks of a unified diff."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import zip_longest

from jitrisk.diff.chunking import HunkRange
from jitrisk.named_tuple import NamedTuple

CONTEXT_LINES = 3
_MAX_SIGNATURE_LINES = 12


class ExcerptContext(NamedTuple):
    """The unchanged lines to show around changed ones."""

    line_count: int = CONTEXT_LINES
    enclosing_lines: range | None = None
    """Lines of the new version, such as those of a function, that are shown however far away they are."""


_DEFAULT_CONTEXT = ExcerptContext()


class ExcerptLine(NamedTuple):
    """A line of a unified diff. For a version that lacks the line, its number is that of the line after the gap."""

    sign: str
    """`-`, `+` or a space."""
    old_number: int
    new_number: int
    text: bytes
    """Includes the line ending, which the last line of a file may lack."""
    borrowed_side: str = ""
    """For context that may be a changed line of another chunk: the sign of the version that it is from.

    Only the line number in that version is exact.
    """

    @property
    def is_old(self) -> bool:
        """Whether `text` is from the old version."""
        return "-" in (self.sign, self.borrowed_side)


type ExcerptBlock = list[ExcerptLine]
"""Consecutive lines that are shown under one `@@` header."""


class FileVersions:
    """The old and new version of a file, and the ranges of all hunks between them. Lines are numbered from 1."""

    def __init__(self, old_source: bytes, new_source: bytes, hunk_ranges: Sequence[HunkRange]) -> None:
        self.old_lines = BytesIO(old_source).readlines()
        self.new_lines = BytesIO(new_source).readlines()
        self._hunk_ranges = hunk_ranges
        self._removed_ranges = [hunk_range.removed_lines for hunk_range in hunk_ranges]
        self._added_ranges = [hunk_range.added_lines for hunk_range in hunk_ranges]

    def extract_all_hunks(self, context: ExcerptContext = _DEFAULT_CONTEXT) -> list[ExcerptBlock]:
        """Return the blocks of the whole diff."""
        return self.extract_ranges(self._hunk_ranges, context)

    def extract_hunks_near(
        self, line_ranges: Iterable[range], context: ExcerptContext = _DEFAULT_CONTEXT
    ) -> list[ExcerptBlock]:
        """Return the blocks of the hunks that overlap or adjoin any of `line_ranges` in the new version."""
        line_numbers = {number for lines in line_ranges for number in range(lines.start, lines.stop + 1)}
        nearby_hunks = [
            hunk_range
            for hunk_range in self._hunk_ranges
            if not line_numbers.isdisjoint(range(hunk_range.new_start, hunk_range.added_lines.stop + 1))
        ]
        return self.extract_ranges(nearby_hunks, context)

    def extract_ranges(
        self, hunk_ranges: Sequence[HunkRange], context: ExcerptContext = _DEFAULT_CONTEXT
    ) -> list[ExcerptBlock]:
        """Return blocks with only the changed lines in `hunk_ranges`. Context stops at any other changed line."""
        old_ranges = _group_by_hunk(
            [hunk_range.removed_lines for hunk_range in hunk_ranges], self._removed_ranges
        )
        new_ranges = _group_by_hunk(
            [hunk_range.added_lines for hunk_range in hunk_ranges], self._added_ranges
        )
        blocks: list[ExcerptBlock] = []
        for hunk_index in sorted(old_ranges.keys() | new_ranges.keys()):
            range_pairs = zip_longest(old_ranges[hunk_index], new_ranges[hunk_index], fillvalue=range(0))
            for old_range, new_range in range_pairs:
                lines = list(self._iter_hunk_lines(hunk_index, old_range, new_range, context))
                continuation = _find_continuation(blocks[-1], lines) if blocks else None
                if continuation is None:
                    blocks.append(lines)
                else:
                    blocks[-1] += continuation
        return blocks

    def extract_new_lines(self, numbers: range) -> ExcerptBlock:
        """Return the lines `numbers` of the new version as context, in which added lines keep their sign."""
        lines = map(self._build_context_line, numbers)
        return [line._replace(sign="+") if line.borrowed_side else line for line in lines]

    def add_adjacent_context(
        self, blocks: Sequence[ExcerptBlock], line_count: int = CONTEXT_LINES
    ) -> list[ExcerptBlock]:
        """Extend each of `blocks` to `line_count` lines of context, using changed lines of adjacent chunks.

        Otherwise an edited line in the middle of moved code would have no context.
        """
        shown_lines = {("-", line.old_number) for block in blocks for line in block if line.sign != "+"}
        shown_lines |= {("+", line.new_number) for block in blocks for line in block if line.sign != "-"}
        extended_blocks = []
        for block in blocks:
            context_above = self._collect_adjacent_lines(block, -1, line_count, shown_lines)
            context_below = self._collect_adjacent_lines(block[::-1], 1, line_count, shown_lines)
            extended_blocks.append([*reversed(context_above), *block, *context_below])
        return extended_blocks

    def add_signature(
        self, blocks: list[ExcerptBlock], function_line: int, *, may_borrow: bool
    ) -> list[ExcerptBlock]:
        """Return `blocks` with the signature of the function at `function_line`, if it is above one of them.

        Unless `may_borrow`, a signature that another chunk changes is omitted.
        """
        signature = self._find_signature(function_line)
        index = bisect_right(blocks, signature.start, key=lambda block: block[0].new_number)
        if index == len(blocks) or (index and blocks[index - 1][-1].new_number >= signature.start):
            return blocks
        first_line = blocks[index][0]
        is_near = first_line.new_number - signature.stop <= CONTEXT_LINES
        numbers = range(signature.start, first_line.new_number if is_near else signature.stop)
        lines = list(map(self._build_context_line, numbers))
        is_borrowed = any(line.borrowed_side for line in lines)
        if is_borrowed and not may_borrow:
            return blocks
        if is_near and (may_borrow or first_line.old_number - lines[0].old_number == len(lines)):
            lines = [
                line._replace(
                    old_number=max(1, first_line.old_number - first_line.new_number + line.new_number)
                )
                for line in lines
            ]
            return [*blocks[:index], lines + blocks[index], *blocks[index + 1 :]]
        return [*blocks[:index], lines, *blocks[index:]]

    def _find_signature(self, function_line: int) -> range:
        """Return the lines from `function_line`, which may be a decorator, to the end of the parameters."""
        lines = self.new_lines[function_line - 1 : function_line - 1 + _MAX_SIGNATURE_LINES]
        depth = 0
        is_decorator = False
        for count, line in enumerate(lines, 1):
            is_decorator = is_decorator if depth else line.lstrip().startswith((b"@", b"#[", b"["))
            depth += line.count(b"(") - line.count(b")")
            # In C, the return type may have a line of its own.
            precedes_name = (
                b"(" not in line
                and count < len(lines)
                and lines[count][:1].isalpha()
                and not line[:1].isspace()
            )
            if depth <= 0 and not is_decorator and not precedes_name:
                return range(function_line, function_line + count)
        return range(function_line, function_line + 1)

    def _build_context_line(self, number: int) -> ExcerptLine:
        """Return line `number` of the new version as context."""
        index = bisect_right(self._added_ranges, number, key=lambda lines: lines.start) - 1
        old_number, borrowed_side = number, ""
        if index >= 0:
            removed, added = self._removed_ranges[index], self._added_ranges[index]
            old_number = removed.stop + max(0, number - added.stop)
            borrowed_side = "+" if number in added else ""
        sign = " " if self.old_lines else "+"  # A new file has no unchanged lines.
        return ExcerptLine(sign, old_number, number, self.new_lines[number - 1], borrowed_side)

    def _collect_adjacent_lines(
        self, block: ExcerptBlock, direction: int, line_count: int, shown_lines: set[tuple[str, int]]
    ) -> list[ExcerptLine]:
        """Return the context lines beyond `block[0]`, nearest first, and add them to `shown_lines`.

        `direction` is -1 for the lines above, or 1 for the lines below, in which case `block` is reversed.
        """
        is_new_side = any(line.sign == "+" for line in block)
        side = "+" if is_new_side else "-"
        file_lines = self.new_lines if is_new_side else self.old_lines
        edge_line = next(line for line in block if line.sign in (" ", side))
        edge_number = edge_line.new_number if is_new_side else edge_line.old_number
        other_edge_number = block[0].old_number if is_new_side else block[0].new_number
        existing_context_count = next(index for index, line in enumerate(block) if line.sign != " ")
        context = []
        for distance in range(1, line_count - existing_context_count + 1):
            number = edge_number + direction * distance
            if (side, number) in shown_lines or not 1 <= number <= len(file_lines):
                break
            shown_lines.add((side, number))
            other_number = max(1, other_edge_number + direction * distance)
            old_number, new_number = (other_number, number) if is_new_side else (number, other_number)
            if self.old_lines:
                context.append(ExcerptLine(" ", old_number, new_number, file_lines[number - 1], side))
            else:  # A new file has no unchanged lines.
                context.append(ExcerptLine("+", 1, number, file_lines[number - 1], side))
        return context

    def _iter_hunk_lines(
        self, hunk_index: int, old_range: range, new_range: range, context: ExcerptContext
    ) -> Iterator[ExcerptLine]:
        """Yield `old_range` and `new_range` of a hunk, with context where they reach the start or end of the hunk."""
        removed, added = self._removed_ranges[hunk_index], self._added_ranges[hunk_index]
        non_empty_sides = [
            (part, whole) for part, whole in ((old_range, removed), (new_range, added)) if part
        ]
        is_at_start = all(part.start == whole.start for part, whole in non_empty_sides)
        is_at_end = all(part.stop == whole.stop for part, whole in non_empty_sides)
        # An empty side still needs a position, for the line numbers.
        if not old_range:
            position = removed.start if is_at_start else removed.stop
            old_range = range(position, position)
        if not new_range:
            position = added.start if is_at_start else added.stop
            new_range = range(position, position)

        enclosing_lines = context.enclosing_lines or added
        if (
            added.stop < enclosing_lines.start or added.start > enclosing_lines.stop
        ):  # An import of the chunk.
            enclosing_lines = added
        if is_at_start:
            previous_hunk_end = self._added_ranges[hunk_index - 1].stop if hunk_index else 1
            first_line = min(added.start - context.line_count, enclosing_lines.start)
            lines_above = range(max(first_line, previous_hunk_end), added.start)
            yield from self._iter_context_lines(lines_above, removed.start - added.start)
        for number in old_range:
            yield ExcerptLine("-", number, new_range.start, self.old_lines[number - 1])
        for number in new_range:
            yield ExcerptLine("+", old_range.stop, number, self.new_lines[number - 1])
        # Unless both sides end here, the block's header would imply wrong numbers for the context below.
        if is_at_end and (old_range.stop, new_range.stop) == (removed.stop, added.stop):
            is_last_hunk = hunk_index + 1 == len(self._added_ranges)
            next_hunk_start = (
                len(self.new_lines) + 1 if is_last_hunk else self._added_ranges[hunk_index + 1].start
            )
            end_line = max(added.stop + context.line_count, enclosing_lines.stop)
            lines_below = range(added.stop, min(end_line, next_hunk_start))
            yield from self._iter_context_lines(lines_below, removed.stop - added.stop)

    def _iter_context_lines(self, new_numbers: range, old_offset: int) -> Iterator[ExcerptLine]:
        """Yield the unchanged lines `new_numbers`, whose old numbers are greater by `old_offset`."""
        for number in new_numbers:
            yield ExcerptLine(" ", number + old_offset, number, self.new_lines[number - 1])


def _group_by_hunk(line_ranges: Iterable[range], hunks: Sequence[range]) -> defaultdict[int, list[range]]:
    """Group the non-empty `line_ranges` by the index of their hunk in `hunks`, merging adjacent ranges."""
    groups: defaultdict[int, list[range]] = defaultdict(list)
    for lines in sorted(filter(None, line_ranges), key=lambda lines: lines.start):
        group = groups[bisect_right(hunks, lines.start, key=lambda hunk: hunk.start) - 1]
        if group and group[-1].stop == lines.start:
            lines = range(group.pop().start, lines.stop)
        group.append(lines)
    return groups


def _find_continuation(block: ExcerptBlock, lines: ExcerptBlock) -> ExcerptBlock | None:
    """Return the `lines` that directly follow `block`, without duplicate context, or None if there is a gap."""
    last_line = block[-1]
    next_old_number = last_line.old_number + (last_line.sign != "+")
    next_new_number = last_line.new_number + (last_line.sign != "-")
    for index, line in enumerate(lines):
        if (line.old_number, line.new_number) == (next_old_number, next_new_number):
            return lines[index:]
        if line.sign != " ":
            break
    return None
