"""Pairs removed lines with the added lines that replace them, and finds the words that differ."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, groupby

from jitrisk.diff.excerpts import ExcerptBlock, ExcerptLine
from jitrisk.reporters.html.highlighting import decode_line

_TOKEN = re.compile(r"\w+|\s+|.")
_MAX_TOKENS_PER_LINE = 200
_MAX_CANDIDATE_LINES = 4
_MIN_SIMILARITY = 0.5

type OffsetRange = tuple[int, int]
"""A half-open range of character offsets in a decoded line."""


def find_changed_words(block: ExcerptBlock) -> dict[ExcerptLine, list[OffsetRange]]:
    """Return the changed ranges of each line in `block` that has a similar line on the other side."""
    changed_ranges: dict[ExcerptLine, list[OffsetRange]] = {}
    for _, group in groupby(block, key=lambda line: line.sign == " "):
        lines = list(group)
        if lines[0].sign == "-" and lines[-1].sign == "+":
            removed_lines = [line for line in lines if line.sign == "-"]
            added_lines = [line for line in lines if line.sign == "+"]
            changed_ranges.update(_compare_lines(removed_lines, added_lines))
    return changed_ranges


def _compare_lines(
    removed_lines: list[ExcerptLine], added_lines: list[ExcerptLine]
) -> Iterator[tuple[ExcerptLine, list[OffsetRange]]]:
    """Greedily pair each removed line with the most similar of the next few added lines."""
    added_tokens = [_TOKEN.findall(decode_line(line.text)) for line in added_lines]
    next_index = 0
    for removed_line in removed_lines:
        old_tokens = _TOKEN.findall(decode_line(removed_line.text))
        candidates = added_tokens[next_index : next_index + _MAX_CANDIDATE_LINES]
        similarities = [_compute_similarity(old_tokens, candidate) for candidate in candidates]
        max_similarity = max(similarities, default=0)
        if max_similarity >= _MIN_SIMILARITY:
            match_index = next_index + similarities.index(max_similarity)
            new_tokens = added_tokens[match_index]
            opcodes = SequenceMatcher(None, old_tokens, new_tokens).get_opcodes()
            edits = [opcode for opcode in opcodes if opcode[0] != "equal"]
            old_ranges = [(start, end) for _, start, end, _, _ in edits]
            new_ranges = [(start, end) for _, _, _, start, end in edits]
            yield removed_line, _convert_to_offsets(old_tokens, old_ranges)
            yield added_lines[match_index], _convert_to_offsets(new_tokens, new_ranges)
            next_index = match_index + 1
        elif len(removed_lines) == len(added_lines):
            # Equal line counts suggest a one-to-one replacement, so skip the corresponding added line.
            next_index += 1


def _compute_similarity(old_tokens: list[str], new_tokens: list[str]) -> float:
    """Return the Dice coefficient of the two sets of non-whitespace tokens, or 0 if a line is too long."""
    if max(len(old_tokens), len(new_tokens)) > _MAX_TOKENS_PER_LINE:
        return 0
    old_set = {token for token in old_tokens if not token.isspace()}
    new_set = {token for token in new_tokens if not token.isspace()}
    return 2 * len(old_set & new_set) / max(1, len(old_set) + len(new_set))


def _convert_to_offsets(tokens: list[str], token_ranges: Iterable[tuple[int, int]]) -> list[OffsetRange]:
    """Convert ranges of indexes in `tokens` to offsets, merging ranges separated only by whitespace."""
    token_offsets = [0, *accumulate(map(len, tokens))]
    offset_ranges: list[OffsetRange] = []
    previous_end = 0
    for start, end in token_ranges:
        start_offset = token_offsets[start]
        if offset_ranges and start == previous_end + 1 and tokens[previous_end].isspace():
            start_offset, _ = offset_ranges.pop()
        offset_ranges.append((start_offset, token_offsets[end]))
        previous_end = end
    return offset_ranges
