"""Maps line numbers from one side of a diff to the other."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence


def map_lines[T](
    lines: Sequence[tuple[int, T]], hunks: Iterable[tuple[int, int, int]]
) -> tuple[list[tuple[int, T]], dict[int, Sequence[tuple[int, T]]]]:
    """Map `lines`, sorted pairs of (line number, tag), from the source side of a diff to the target side.

    Either side can be the source. Each of `hunks` is (source start, source line count, target line count).
    Return the lines outside all hunks with their target line numbers, and a dict from a hunk's index to the
    lines inside that hunk, which keep their source line numbers.
    """
    unchanged_lines: list[tuple[int, T]] = []
    lines_by_hunk: dict[int, Sequence[tuple[int, T]]] = {}
    next_index = offset = 0
    for hunk_index, (source_start, source_count, target_count) in enumerate(hunks):
        start_index = bisect_left(lines, (source_start,), next_index)
        end_index = bisect_left(lines, (source_start + source_count,), start_index)
        unchanged_lines += [(number + offset, tag) for number, tag in lines[next_index:start_index]]
        if start_index < end_index:
            lines_by_hunk[hunk_index] = lines[start_index:end_index]
        next_index = end_index
        offset += target_count - source_count
    unchanged_lines += [(number + offset, tag) for number, tag in lines[next_index:]]
    return unchanged_lines, lines_by_hunk
