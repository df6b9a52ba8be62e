"""Finds the boundaries of definitions and statements from indentation and punctuation, without a parser.

A parser is too slow for the thousand files of the window, whose feature units must be split like those of the
ranked change. A wrong result only moves a boundary: it never hides a line.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

MAX_UNIT_LINES = 30
"""A feature unit with more lines on one side is split, if it contains a statement boundary."""
MIN_UNIT_LINES = 5
"""A split within a definition leaves at least this many lines above and below it."""

_MODIFIERS = (
    rb"(?:(?:pub(?:\(\w+\))?|export|default|async|static|unsafe|const|final|abstract|override|inline) )*"
)
_DEFINITION_FORMS = (
    rb"[\w@#]"  # Any unindented line.
    rb"|(?:\t{1,2}| {2,8})(?:@\w|#\[|%s(?:def|fn|func|function|fun|class|impl) |(?:public|private|protected) )"
    # A method with no keyword, as in JavaScript and C++.
    rb"|(?:\t| {2}| {4})(?!(?:if|for|while|switch|else|do|try|return|await|match)\b)[\w <>*:&]+\(.*\).*\{\s*$"
) % _MODIFIERS
# Preprocessor conditionals and labels are unindented too, but they are not definitions.
_DEFINITION_START = re.compile(rb"(?!#\s*(?:if|el|endif)|\w+:\s*$)(?:%s)" % _DEFINITION_FORMS)
_CONTINUATION_START = re.compile(
    rb"\s*(?:[-+*/%&|?:.,<>={}()\[\]\"']|(?:else|elif|elsif|except|catch|finally|end|and|or)\b)"
)
_CONTINUATION_END_BYTES = frozenset(b",([=+-*/%&|^.\\<?")
_TABLE_ROW_ENDS = (b"},", b"),", b"],", b">")
PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_BLOCK_ENDS = (b"}", b"};", b"end")

# Penalties for a split point, in columns of indentation.
_NO_BLANK_LINE_PENALTY = 3
_BLOCK_START_PENALTY = 8
_OFF_CENTER_PENALTY = 8
MID_STATEMENT_PENALTY = 100


def has_alphanumeric(line: bytes) -> bool:
    """Return whether `line` contains a letter, a digit or a non-ASCII byte."""
    return bool(line.strip(PUNCTUATION))


def is_definition(line: bytes) -> bool:
    """Return whether `line` looks like the start of a function or a type, assuming that it follows a blank line."""
    return bool(_DEFINITION_START.match(line, 0, 200))


def is_statement_boundary(upper_line: bytes, lower_line: bytes) -> bool:
    """Return whether a statement ends with the non-empty `upper_line` and another starts with `lower_line`."""
    is_decorator = upper_line.lstrip().startswith((b"@", b"#["))
    is_continued = upper_line[-1] in _CONTINUATION_END_BYTES or upper_line.endswith((b" :", b" and", b" or"))
    return not is_continued and not is_decorator and not _CONTINUATION_START.match(lower_line)


def measure_indent(line: bytes) -> int:
    """Return the indentation of `line` in columns, counting a tab as four."""
    whitespace_length = len(line) - len(line.lstrip())
    return whitespace_length + 3 * line.count(b"\t", 0, whitespace_length)


def find_split_points(code: Sequence[bytes], start: int, end: int) -> list[int]:
    """Return sorted indexes at which to split `code[start:end]`: before each definition, and within long parts.

    `code` has its comments stripped. A split follows a line of code, so comments stay with the statement below.
    """
    split_points: list[int] = []
    if end - start < MIN_UNIT_LINES:
        return split_points
    part_start = start
    for upper_index, lower_index in pairwise([index for index in range(start, end) if code[index]]):
        upper_line, lower_line = code[upper_index], code[lower_index]
        has_gap = lower_index - upper_index > 1
        # Fast path: nearly every line is indented and directly follows the previous line of code.
        if not has_gap and upper_line[-1:] != b"}" and lower_line[:1].isspace():
            continue
        if (
            is_definition(lower_line)
            and is_statement_boundary(upper_line, lower_line)
            and end - lower_index > 1
        ):
            is_dedent = measure_indent(upper_line) > measure_indent(lower_line)
            ends_block = is_dedent or upper_line.strip() in _BLOCK_ENDS
            # One-line declarations are grouped, because each alone would be too small a chunk.
            min_line_count = 2 if ends_block else MIN_UNIT_LINES
            if upper_index + 1 - part_start >= min_line_count and (ends_block or has_gap):
                part_start = upper_index + 1
                split_points.append(part_start)
    for part_start, part_end in pairwise([start, *split_points, end]):
        if part_end - part_start > MAX_UNIT_LINES:
            candidates = _score_split_points(code, part_start, part_end)
            split_points += bisect_range(part_start, part_end, candidates, MAX_UNIT_LINES, 2 * MAX_UNIT_LINES)
    return sorted(split_points)


def _score_split_points(code: Sequence[bytes], start: int, end: int) -> list[tuple[int, int]]:
    """Return `(index, penalty)` for each possible split of `code[start:end]`. Outer statements score lowest."""
    candidates = []
    for upper_index, lower_index in pairwise([index for index in range(start, end) if code[index]]):
        upper_line, lower_line = code[upper_index], code[lower_index]
        penalty = lower_indent = measure_indent(lower_line)
        if lower_index - upper_index == 1:
            penalty += _NO_BLANK_LINE_PENALTY
        if measure_indent(upper_line) < lower_indent:
            penalty += _BLOCK_START_PENALTY
        # Markup and data tables have no statement boundaries, so fall back to the end of a row, or of any line.
        if not is_statement_boundary(upper_line, lower_line):
            penalty += MID_STATEMENT_PENALTY * (1 if upper_line.endswith(_TABLE_ROW_ENDS) else 2)
        candidates.append((upper_index + 1, penalty))
    return candidates


def bisect_range(
    start: int, end: int, candidates: list[tuple[int, int]], max_size: int, max_statement_size: int
) -> list[int]:
    """Bisect `start..end` recursively until no part exceeds `max_size`, and return the split points.

    `candidates` are pairs of index and penalty. One within a statement splits only a part over `max_statement_size`.
    """
    split_points = []
    stack = [(start, end, candidates)]
    while stack:
        part_start, part_end, candidates = stack.pop()
        size = part_end - part_start
        if size <= max_size:
            continue
        # In a long part, each half gets at least a quarter of the lines, which prevents quadratic time.
        margin = max(MIN_UNIT_LINES, size // 4 if size > 8 * max_size else 0)
        middle = (part_start + part_end) / 2
        eligible = [
            (penalty + _OFF_CENTER_PENALTY * abs(index - middle) / size, index, penalty)
            for index, penalty in candidates
            if part_start + margin <= index <= part_end - margin
        ]
        if not eligible:
            continue
        _, split_point, penalty = min(eligible)
        if penalty < MID_STATEMENT_PENALTY or size > max_statement_size:
            split_points.append(split_point)
            above = [candidate for candidate in candidates if candidate[0] < split_point]
            below = [candidate for candidate in candidates if candidate[0] > split_point]
            stack += [(part_start, split_point, above), (split_point, part_end, below)]
    return split_points
