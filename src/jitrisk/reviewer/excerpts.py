"""The code that is sent for a chunk, and its division into requests."""

from collections.abc import Collection, Iterable, Sequence

from jitrisk.diff.chunking import HunkRange
from jitrisk.diff.excerpts import FileVersions
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import escape_control_characters

MAX_REVIEW_LINES = 6000
"""The budget of one change, in lines of code with their context."""
MAX_REQUEST_LINES = 2000
_MAX_FUNCTION_LINES = 200
_CONTEXT_LINES = 4
_LONG_FUNCTION_CONTEXT_LINES = 25
_CHARACTERS_PER_LINE = 160
"""A longer line counts as several, so that the budget also bounds the size of a prompt."""


class CodeLine(NamedTuple):
    """Within one file, the tuples sort in the order of a diff."""

    number: int
    """The line number at the head. A removed line has that of the line that now follows or replaces it."""
    is_at_head: bool
    old_number: int
    """For a removed line, its number at the base. Otherwise 0."""
    sign: str
    text: str


class Excerpt(NamedTuple):
    """One chunk inside its function. The excerpts of adjacent chunks overlap."""

    path: str
    line: int
    """The first line of the chunk."""
    changed_line_count: int
    """The lines that the chunk itself adds and removes."""
    lines: tuple[CodeLine, ...]
    notes: tuple[str, ...] = ()
    """What jitrisk knows about the chunk, such as an earlier fix."""


class FileExcerpter:
    """Extracts the lines to send from one file. `added_lines` are those of all its chunks."""

    def __init__(self, versions: FileVersions, added_lines: Collection[int]) -> None:
        self._versions, self._added_lines = versions, added_lines

    def extract_lines(
        self, ranges: Sequence[HunkRange], function_lines: range | None
    ) -> tuple[CodeLine, ...]:
        """Return the lines of a chunk's `ranges` with their context, which is the whole of a short function."""
        numbers: set[int] = set()
        context_count = _CONTEXT_LINES
        if function_lines and len(function_lines) <= _MAX_FUNCTION_LINES:
            numbers.update(function_lines)
        elif function_lines:
            numbers.update(function_lines[:_CONTEXT_LINES])
            context_count = _LONG_FUNCTION_CONTEXT_LINES

        old_lines, new_lines = self._versions.old_lines, self._versions.new_lines
        lines = []
        for hunk in ranges:
            numbers.update(range(hunk.new_start - context_count, hunk.added_lines.stop + context_count))
            lines += [
                CodeLine(hunk.new_start, False, number, "-", _decode_line(old_lines[number - 1]))
                for number in hunk.removed_lines
            ]
        lines += [
            CodeLine(
                number,
                True,
                0,
                "+" if number in self._added_lines else " ",
                _decode_line(new_lines[number - 1]),
            )
            for number in numbers
            if 1 <= number <= len(new_lines)
        ]
        return tuple(sorted(lines))


def _decode_line(line: bytes) -> str:
    text = line.removesuffix(b"\n").removesuffix(b"\r").decode(errors="replace")
    return "\t".join(map(escape_control_characters, text.split("\t")))


class _LineBudget:
    """Counts the distinct lines of the excerpts that were added to it."""

    def __init__(self, max_line_count: int) -> None:
        self._remaining_count = max_line_count
        self._lines: set[tuple[str, CodeLine]] = set()

    def try_add(self, excerpt: Excerpt) -> bool:
        """Add `excerpt` if it fits, and return whether it did."""
        new_lines = {(excerpt.path, line) for line in excerpt.lines} - self._lines
        cost = sum(1 + len(line.text) // _CHARACTERS_PER_LINE for _, line in new_lines)
        if cost > self._remaining_count:
            return False
        self._remaining_count -= cost
        self._lines |= new_lines
        return True


def select_within_budget(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    """Return the leading `excerpts` that fit in `MAX_REVIEW_LINES`, without any that fits in no request."""
    budget = _LineBudget(MAX_REVIEW_LINES)
    selected = []
    for excerpt in excerpts:
        if _LineBudget(MAX_REQUEST_LINES).try_add(excerpt):
            if not budget.try_add(excerpt):
                break
            selected.append(excerpt)
    return selected


def split_into_requests(excerpts: Iterable[Excerpt]) -> list[list[Excerpt]]:
    """Group `excerpts` by path and line into lists of at most `MAX_REQUEST_LINES`."""
    requests: list[list[Excerpt]] = []
    budget = _LineBudget(0)
    for excerpt in sorted(excerpts):
        if not budget.try_add(excerpt):
            requests.append([])
            budget = _LineBudget(MAX_REQUEST_LINES)
            budget.try_add(excerpt)
        requests[-1].append(excerpt)
    return requests


def count_distinct_lines(excerpts: Iterable[Excerpt]) -> int:
    return len({(excerpt.path, line) for excerpt in excerpts for line in excerpt.lines})
