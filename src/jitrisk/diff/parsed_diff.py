"""The syntax trees of a file's two versions, with the tokens of the lines that differ."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from jitrisk.diff.chunking import HunkRange
from jitrisk.languages.conditions import group_tokens_by_line
from jitrisk.languages.parser import ParsedSource, parse_source


class ParsedDiff:
    """`hunk_ranges` must be in line order."""

    def __init__(self, old: ParsedSource, new: ParsedSource, hunk_ranges: Sequence[HunkRange]) -> None:
        self.old = old
        self.new = new
        self._hunk_ranges = hunk_ranges
        self.hunk_by_removed_line = {line: hunk for hunk in hunk_ranges for line in hunk.removed_lines}
        self.added_lines = {line for hunk in hunk_ranges for line in hunk.added_lines}

    @classmethod
    def parse(
        cls, path: str, old_source: bytes, new_source: bytes, hunk_ranges: Sequence[HunkRange]
    ) -> Self | None:
        """Return None unless both versions can be parsed."""
        old, new = parse_source(path, old_source), parse_source(path, new_source)
        return cls(old, new, hunk_ranges) if old and new else None

    @cached_property
    def removed_tokens(self) -> dict[int, list[str]]:
        """The tokens of each removed line of code, by its number in the old version."""
        return group_tokens_by_line(self.old, self.hunk_by_removed_line)

    @cached_property
    def added_tokens(self) -> dict[int, list[str]]:
        """The tokens of each added line of code, by its number in the new version."""
        return group_tokens_by_line(self.new, self.added_lines)

    def map_line(self, old_line: int) -> range:
        """Return the new number of `old_line` or, if it is removed, the lines that its hunk adds."""
        if hunk := self.hunk_by_removed_line.get(old_line):
            return hunk.added_lines
        offset = 0
        if index := bisect_right(self._hunk_ranges, old_line, key=lambda hunk: hunk.old_start):
            previous_hunk = self._hunk_ranges[index - 1]
            offset = previous_hunk.added_lines.stop - previous_hunk.removed_lines.stop
        return range(old_line + offset, old_line + offset + 1)


def select_lines(tokens_by_line: dict[int, list[str]], lines: range) -> dict[int, list[str]]:
    """Return the entries of `tokens_by_line` for `lines`."""
    return {line: tokens_by_line[line] for line in lines if line in tokens_by_line}
