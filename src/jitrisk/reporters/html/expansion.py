"""Finds the lines around a section's blocks that the reader can expand."""

from jitrisk.diff.excerpts import ExcerptBlock
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.sections import DiffSection

EXPANDED_LINE_COUNT = 20
"""Outside a function, this many lines on each side of a block can be expanded."""


class Gap(NamedTuple):
    """Consecutive lines of the new version that a section does not show."""

    lines: range
    expandable_ranges: list[range]


def list_gaps(section: DiffSection) -> list[Gap]:
    """Return the gap above each block, and then the gap below the last block."""
    assert section.versions
    function_lines = section.chunk.function_lines if section.chunk else None
    block_ranges = list(map(_get_new_lines, section.blocks))
    gap_starts = [1, *(lines.stop for lines in block_ranges)]
    gap_stops = [*(lines.start for lines in block_ranges), len(section.versions.new_lines) + 1]

    gaps = []
    for index, (start, stop) in enumerate(zip(gap_starts, gap_stops, strict=True)):
        if section.collapsed and not section.chunk:
            ranges = []
        elif function_lines:
            ranges = [range(max(start, function_lines.start), min(stop, function_lines.stop))]
        else:
            upper_stop = start + EXPANDED_LINE_COUNT if index > 0 else start
            lower_start = stop - EXPANDED_LINE_COUNT if index < len(block_ranges) else stop
            is_fully_covered = upper_stop >= lower_start
            ranges = (
                [range(start, stop)]
                if is_fully_covered
                else [range(start, upper_stop), range(lower_start, stop)]
            )
        gaps.append(Gap(range(start, stop), list(filter(None, ranges))))
    return gaps


def _get_new_lines(block: ExcerptBlock) -> range:
    """Return the lines of the new version that `block` shows. For a pure deletion the range is empty."""
    lines = [line for line in block if line.borrowed_side != "-"]
    return range(lines[0].new_number, lines[-1].new_number + (lines[-1].sign != "-"))
