"""Decides from a diff's lines, without a parser, whether the header of a definition can have changed."""

import re
from collections.abc import Sequence

from jitrisk.diff.chunking import HunkRange

_MAX_PARAMETER_LINES = 40
_HEADER = (
    rb"(?x)(?!\s*+(?:if|else|for|while|switch|catch|return|with|elif|case|new|await|throw|import|from|use)\b)(?:"
    # An unindented statement.
    rb"[A-Za-z_$]"
    # A keyword or modifier that starts a definition.
    rb"|\s++(?:def|defp|class|module|fn|fun|func|function|struct|enum|trait|interface|object|record|type|pub|export"
    rb"|public|protected|private|internal|static|override|abstract|async|suspend|unsafe|inline|open|data)[ (]"
    # A constant.
    rb"|\s++(?:const\ (?:val\ )?)?[A-Z]\w*+\s*+(?::[^=]*+)?=(?!=)"
    # A method without a keyword: `name(a) {`, `Type name(a` or `constructor(`.
    rb"|\s++[\w$\#]++(?:<[^(]*+)?\([^()]*+\)(?::[^;]*)?\s*+\{\s*+$"
    rb"|\s++[\w<>\[\].]++\ \w++\(|\s++constructor\()"
)


def list_header_lines(old_source: bytes, hunks: Sequence[HunkRange]) -> list[int]:
    """Return the lines of `old_source` that may be the header of a definition, and that `hunks` remove or extend."""
    lines = old_source.split(b"\n")
    header = re.compile(_HEADER)
    numbers: set[int] = set()
    for hunk in hunks:
        removed_lines = enumerate(
            lines[hunk.old_start - 1 : hunk.old_start - 1 + hunk.removed_count], hunk.old_start
        )
        numbers.update(number for number, line in removed_lines if header.match(line))
        number = _find_open_parenthesis(lines, hunk.old_start)
        if number and header.match(lines[number - 1]):
            numbers.add(number)
            if re.match(
                rb"(?:const|var|type) \(", lines[number - 1]
            ):  # Each line of Go's group is a definition.
                numbers.update(range(hunk.old_start, hunk.old_start + hunk.removed_count))
    return sorted(numbers)


def _find_open_parenthesis(lines: list[bytes], line_number: int) -> int | None:
    """Return the nearest line before `line_number` with a parenthesis that is still open there."""
    depth = 0
    for number in range(min(line_number - 1, len(lines)), max(0, line_number - _MAX_PARAMETER_LINES), -1):
        depth += lines[number - 1].count(b"(") - lines[number - 1].count(b")")
        if depth > 0:
            return number
    return None
