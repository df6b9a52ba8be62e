"""Compares a file's entries in a coverage report with a version of its source.

No format names the commit that was tested. But a report from another commit soon lists a line that has no code.
"""

import re

from jitrisk.inputs.coverage_records import FileRecord, GoBlock
from jitrisk.languages.registry import DOCSTRING_MARKER, build_comment_pattern, detect_language
from jitrisk.named_tuple import NamedTuple

# A source map can misplace a few lines, so only this many blank ones prove anything by themselves.
_MIN_BLANK_LINE_COUNT = 3
_MIN_BLANK_LINE_SHARE = 0.03
# These hide code from a compiler or from a coverage tool.
_EXCLUSION_MARKER = re.compile(
    r"""(?ix) no[ _-]?cov | (?:istanbul|c8|v8|coverage)[ :_-]?(?:ignore|off) | _EXCL_ | ExcludeFrom | Generated
    | ^\s*\#\s*if(?!ndef) | \bcfg\( | \btemplate\s*< | \binline\b | \bstatic\b.*\(.*\)\s*$
    | TYPE_CHECKING | __main__ | __repr__ | __str__ | NotImplemented | abstract | overload"""
)
_STATEMENT = re.compile(r"\s*(?:return|if|for|while|raise|throw)\b")


class Mismatch(NamedTuple):
    """The evidence that entries were measured on another version of a file."""

    line_count: int = 0
    is_conclusive: bool = False
    """Whether no quirk of a tool explains it."""
    description: str = ""


class SourceLines:
    """The lines of the file `path`, whose content is `content`."""

    def __init__(self, path: str, content: bytes) -> None:
        text = content.decode("latin-1")  # One character for each byte, as Go counts columns.
        self._lines = _split_lines(text)
        markers = set(detect_language(path).comment_markers.split()) - {DOCSTRING_MARKER}
        if markers:
            comment_pattern = rf"(?m)^[ \t]*+(?:{build_comment_pattern(*sorted(markers), guarded=True)})"
            text = re.sub(comment_pattern, lambda match: "\n" * match[0].count("\n"), text)
        self._code_lines = {number for number, line in enumerate(text.split("\n"), 1) if line.strip()}

    def select_lines(self, record: FileRecord) -> tuple[set[int], set[int]]:
        """Return the covered lines of code in `record`, and all the lines of code that it lists."""
        covered_lines = self._code_lines.intersection(record.covered_lines)
        listed_lines = covered_lines | self._code_lines.intersection(record.uncovered_lines)
        for block in record.iter_blocks():
            block_lines = self._list_block_lines(block)
            listed_lines.update(block_lines)
            if block.is_covered:
                covered_lines.update(block_lines)
        return covered_lines, listed_lines

    def _list_block_lines(self, block: GoBlock) -> list[int]:
        """Return the lines on which `block` has more than a brace."""
        lines = []
        for number in range(block.start_line, block.end_line + 1):
            if number in self._code_lines:
                start = block.start_column - 1 if number == block.start_line else 0
                end = block.end_column - 1 if number == block.end_line else None
                if re.search(r"\w", self._lines[number - 1][start:end].partition("//")[0]):
                    lines.append(number)
        return lines

    def find_mismatch(self, record: FileRecord) -> Mismatch:
        blocks = list(record.iter_blocks())
        last_line = max(
            max(record.covered_lines, default=0),
            max(record.uncovered_lines, default=0),
            *(max(block.start_line, block.end_line) for block in blocks),
        )
        # Some tools list line 1 of an empty file.
        if last_line > max(len(self._lines), 1):
            description = f"it lists line {last_line:,}, but the file ends at line {len(self._lines):,}"
            return Mismatch(last_line, True, description)
        return self._compare_blocks(blocks) if blocks else self._compare_lines(record, last_line)

    def _compare_blocks(self, blocks: list[GoBlock]) -> Mismatch:
        positions = {position for block in blocks for position in (block[:2], block[2:4])}
        lines = sorted(
            line for line, column in positions if column - 1 > len("".join(self._lines[line - 1 : line]))
        )
        if not lines:
            return Mismatch()
        description = f"it lists a column past the end of line {lines[0]:,}"
        return Mismatch(len(lines), _is_conclusive(len(lines), len(positions)), description)

    def _compare_lines(self, record: FileRecord, last_line: int) -> Mismatch:
        listed_lines = {*record.covered_lines, *record.uncovered_lines} - {0}
        if len(listed_lines) == last_line and not listed_lines <= self._code_lines:
            # c8 lists every line of a file.
            if last_line < max(self._code_lines, default=0):
                return Mismatch(1, False, f"it ends at line {last_line:,}, but the file goes on")
            return Mismatch()
        # Some tools list all the lines of a statement or block, but even those start and end on code.
        boundary_lines = [line for line in listed_lines if not {line - 1, line + 1} <= listed_lines]
        lines = sorted(set(boundary_lines) - self._code_lines)
        if not lines:
            return Mismatch()
        blank_line_count = sum(not self._lines[line - 1].strip() for line in lines)
        description = f"it lists line {lines[0]:,}, which has no code"
        return Mismatch(len(lines), _is_conclusive(blank_line_count, len(boundary_lines)), description)

    def requires_entry(self, function_lines: range) -> bool:
        """Return whether any report on this version would list a line of the function at `function_lines`."""
        lines = self._lines[function_lines.start - 1 : function_lines.stop - 1]
        return any(map(_STATEMENT.match, lines)) and not any(map(_EXCLUSION_MARKER.search, self._lines))


def _split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _is_conclusive(mismatch_count: int, total_count: int) -> bool:
    return mismatch_count >= max(_MIN_BLANK_LINE_COUNT, _MIN_BLANK_LINE_SHARE * total_count)
