"""Line tracking through one diff: the lines that a fix removes, and a line's number in the old version."""

from bisect import bisect_left
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import accumulate

from jitrisk.git.hunks import Hunk
from jitrisk.history.line_mapping import map_lines
from jitrisk.languages.comment_stripping import HeuristicStripper

TrackedLine = tuple[int, str]
"""A line number and the id of the fix that later removed the line."""

_MAX_SIMILARITY_CANDIDATES = 200


def find_removed_code_lines(path: str, old_content: bytes, hunks: Sequence[Hunk]) -> list[int]:
    """Return the numbers of the code lines that `hunks` remove, ignoring comment and formatting changes."""
    stripper = HeuristicStripper(path, old_content)
    line_numbers = []
    for hunk in hunks:
        old_lines = _normalize_lines(stripper, hunk.removed, hunk.old_start)
        new_lines = _normalize_lines(stripper, hunk.added, hunk.old_start)
        if b"".join(old_lines) != b"".join(new_lines):
            blank_or_retained = {b"", *new_lines}
            line_numbers += [
                number
                for number, line in enumerate(old_lines, hunk.old_start)
                if line not in blank_or_retained
            ]
    return line_numbers


def trace_lines(
    path: str, tracked_lines: Sequence[TrackedLine], hunks: Sequence[Hunk], *, is_ignored_commit: bool
) -> tuple[list[TrackedLine], list[TrackedLine]]:
    """Split the sorted `tracked_lines` into those that the old version has, and those that `hunks` add.

    The first list has the old version's line numbers. With `is_ignored_commit`, an added line maps to the most
    similar line that its hunk removes.
    """
    hunk_sizes = ((hunk.start, len(hunk.added), len(hunk.removed)) for hunk in hunks)
    inherited_lines, lines_by_hunk = map_lines(tracked_lines, hunk_sizes)
    added_lines: list[TrackedLine] = []
    for hunk_index, hunk_lines in lines_by_hunk.items():
        hunk = hunks[hunk_index]
        added_offsets = {line - hunk.start for line, _ in hunk_lines}
        removed_offsets = _match_removed_lines(path, hunk, added_offsets, is_ignored_commit)
        for line, fix_id in hunk_lines:
            if line - hunk.start in removed_offsets:
                inherited_lines.append((hunk.old_start + removed_offsets[line - hunk.start], fix_id))
            else:
                added_lines.append((line, fix_id))
    return sorted(inherited_lines), added_lines


def _match_removed_lines(
    path: str, hunk: Hunk, added_offsets: set[int], match_similar: bool
) -> dict[int, int]:
    """Map `added_offsets` to offsets in `hunk.removed`, for lines that differ only in comments or line breaks.

    With `match_similar`, each remaining line maps to the most similar removed line nearby.
    """
    if not hunk.removed:
        return {}
    stripper = HeuristicStripper(path, b"")
    old_lines = _normalize_lines(stripper, hunk.removed, 1)
    new_lines = _normalize_lines(stripper, hunk.added, 1)
    if b"".join(old_lines) == b"".join(new_lines):
        # Only line breaks changed, so a new line maps to the old line that contains its first byte.
        old_ends = list(accumulate(map(len, old_lines)))
        new_starts = [0, *accumulate(map(len, new_lines))]
        last_offset = len(old_lines) - 1
        return {
            offset: min(bisect_left(old_ends, new_starts[offset] + 1), last_offset)
            for offset in added_offsets
        }
    old_offsets = {line: offset for offset, line in enumerate(old_lines) if line}
    matches = {
        offset: old_offsets[new_lines[offset]] for offset in added_offsets if new_lines[offset] in old_offsets
    }
    if match_similar:
        radius = _MAX_SIMILARITY_CANDIDATES // 2
        for offset in added_offsets - matches.keys():
            center = offset * len(old_lines) // len(new_lines)
            candidates = [line for line in old_lines[max(0, center - radius) : center + radius] if line]
            for line in get_close_matches(new_lines[offset], candidates, n=1, cutoff=0):
                matches[offset] = old_offsets[bytes(line)]
    return matches


def _normalize_lines(stripper: HeuristicStripper, lines: Sequence[bytes], start_line: int) -> list[bytes]:
    """Return `lines` without comments and whitespace."""
    return [line.translate(None, b" \t\r\f") for line in stripper.strip_lines(lines, start_line)]
