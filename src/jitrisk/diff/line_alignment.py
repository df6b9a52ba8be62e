"""A patience diff in this process, for sequences that git cannot compare: lines that are tagged with a definition."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
lazy from difflib import SequenceMatcher

from jitrisk.diff.chunking import HunkRange

_MAX_EXHAUSTIVE_PAIRS = 40_000
"""A range without a unique common item is compared only if the product of its two lengths is at most this."""

type IndexPair = tuple[int, int]


def match_items(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Return the indexes in `old` and `new` of a long common subsequence, in ascending order."""
    pairs: list[IndexPair] = []
    stack = [(0, len(old), 0, len(new))]
    while stack:
        old_start, old_end, new_start, new_end = stack.pop()
        while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
            pairs.append((old_start, new_start))
            old_start, new_start = old_start + 1, new_start + 1
        while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            pairs.append((old_end, new_end))
        if old_start == old_end or new_start == new_end:
            continue
        old_items, new_items = old[old_start:old_end], new[new_start:new_end]
        if anchors := _find_anchors(old_items, new_items):
            old_offset, new_offset = old_start, new_start
            for old_index, new_index in anchors:
                # Each range starts with the previous anchor, which then matches as its common prefix.
                stack.append((old_start, old_offset + old_index, new_start, new_offset + new_index))
                old_start, new_start = old_offset + old_index, new_offset + new_index
            stack.append((old_start, old_end, new_start, new_end))
        elif len(old_items) * len(new_items) <= _MAX_EXHAUSTIVE_PAIRS:
            blocks = SequenceMatcher(None, old_items, new_items, autojunk=False).get_matching_blocks()
            for old_index, new_index, size in blocks:
                pairs += [
                    (old_start + old_index + step, new_start + new_index + step) for step in range(size)
                ]
    return sorted(pairs)


def _find_anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Return the longest ascending sequence of index pairs of the items that occur once on each side."""
    old_counts, new_counts = Counter(old), Counter(new)
    new_indexes = {item: index for index, item in enumerate(new) if new_counts[item] == 1}
    tails: list[IndexPair] = []  # The last pair of the best sequence of each length.
    predecessors: dict[IndexPair, IndexPair] = {}
    for old_index, item in enumerate(old):
        if old_counts[item] == 1 and item in new_indexes:
            pair = old_index, new_indexes[item]
            length = bisect_left(tails, pair[1], key=lambda tail: tail[1])
            tails[length : length + 1] = [pair]
            if length:
                predecessors[pair] = tails[length - 1]
    anchors = tails[-1:]
    while anchors and anchors[-1] in predecessors:
        anchors.append(predecessors[anchors[-1]])
    return anchors[::-1]


def iter_unmatched_ranges(
    line_pairs: Iterable[IndexPair], old_lines: range, new_lines: range
) -> Iterator[HunkRange]:
    """Yield the parts of `old_lines` and `new_lines` between the ascending `line_pairs`."""
    old_start, new_start = old_lines.start, new_lines.start
    for old_line, new_line in [*line_pairs, (old_lines.stop, new_lines.stop)]:
        if old_line > old_start or new_line > new_start:
            yield HunkRange(old_start, old_line - old_start, new_start, new_line - new_start)
        old_start, new_start = old_line + 1, new_line + 1
