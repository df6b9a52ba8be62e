"""Finds the origin of lines that a commit moved, so that SZZ blames the commit that wrote them.

Each line is matched independently, so several may share one origin.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from jitrisk.git.hunks import Hunk
from jitrisk.languages.comment_stripping import INLINE_WHITESPACE
from jitrisk.languages.outline import PUNCTUATION, has_alphanumeric

_MIN_RUN_ALPHANUMERICS = 20
"""A run of equal lines with fewer letters and digits may be a coincidence. `git blame -M` has the same default."""
_MAX_DISTANCE_LINES = 10
"""How far a run is compared in each direction."""
_MAX_CANDIDATES = 50
"""How many removed occurrences of a line are tried as its origin."""
_TWO_WORDS = re.compile(rb"\w\W+\w")


class _ChangedLines:
    """The removed or the added lines of a file, without whitespace, concatenated across its hunks."""

    def __init__(self, hunk_sides: Iterable[tuple[int, list[bytes]]]) -> None:
        self.text_by_line = {
            line_number: line.translate(None, INLINE_WHITESPACE)
            for first_line, lines in hunk_sides
            for line_number, line in enumerate(lines, first_line)
        }
        # A diff often splits a moved function by matching its braces and blank lines with those of its neighbors.
        self.line_numbers = [number for number, text in self.text_by_line.items() if has_alphanumeric(text)]
        """The lines that have more than punctuation."""
        self.texts = [self.text_by_line[number] for number in self.line_numbers]


class RemovedLineIndex:
    """The lines that one commit removed. `files` maps each path before the commit to its hunks."""

    def __init__(self, files: Mapping[str, Sequence[Hunk]]) -> None:
        self._removed_files = {
            path: _ChangedLines((hunk.old_start, hunk.removed) for hunk in hunks)
            for path, hunks in files.items()
        }
        self._occurrences: dict[bytes, list[tuple[str, int]]] = defaultdict(list)
        for path, removed in self._removed_files.items():
            for index, text in enumerate(removed.texts):
                self._occurrences[text].append((path, index))

    def find_origins(
        self, path: str, hunks: Sequence[Hunk], line_numbers: set[int]
    ) -> dict[int, tuple[str, int]]:
        """Return the old path and line of each of `line_numbers` that `hunks` add to `path` by a move."""
        added = _ChangedLines((hunk.start, hunk.added) for hunk in hunks)
        if not added.texts:
            return {}
        origins = {}
        for line_number in line_numbers:
            # A line with only punctuation, such as `}`, has the origin of the nearest statement above it.
            index = max(bisect_right(added.line_numbers, line_number) - 1, 0)
            distance = line_number - added.line_numbers[index]
            if abs(distance) <= _MAX_DISTANCE_LINES and (
                origin := self._find_statement_origin(path, added, index)
            ):
                old_path, old_line = origin
                old_text = self._removed_files[old_path].text_by_line.get(old_line + distance)
                if old_text == added.text_by_line[line_number]:
                    old_line += distance
                origins[line_number] = old_path, old_line
        return origins

    def _find_statement_origin(self, path: str, added: _ChangedLines, index: int) -> tuple[str, int] | None:
        """Return the path and number of the removed line that equals `added.texts[index]` in the longest run."""
        text = added.texts[index]
        occurrences = self._occurrences.get(text, [])
        if not occurrences:
            return None
        runs = [
            (
                _measure_run(added.texts, index, self._removed_files[old_path].texts, old_index),
                old_path,
                old_index,
            )
            for old_path, old_index in occurrences[:_MAX_CANDIDATES]
        ]
        # On a tie, a move within the same file is preferred.
        alphanumeric_count, old_path, old_index = max(runs, key=lambda run: (run[0], run[1] == path))
        # A short line also counts as moved if it has two words and occurs once on each side.
        is_unique = len(occurrences) == 1 and _TWO_WORDS.search(text) and added.texts.count(text) == 1
        if alphanumeric_count < _MIN_RUN_ALPHANUMERICS and not is_unique:
            return None
        return old_path, self._removed_files[old_path].line_numbers[old_index]


def _measure_run(added: list[bytes], added_index: int, removed: list[bytes], removed_index: int) -> int:
    """Return the number of letters and digits in the run of equal lines around `added_index` and `removed_index`."""
    count_below = _count_equal_lines(
        added,
        range(added_index, len(added))[:_MAX_DISTANCE_LINES],
        removed,
        range(removed_index, len(removed)),
    )
    count_above = _count_equal_lines(
        added, range(added_index - 1, -1, -1)[:_MAX_DISTANCE_LINES], removed, range(removed_index - 1, -1, -1)
    )
    run = added[added_index - count_above : added_index + count_below]
    return len(b"".join(run).translate(None, PUNCTUATION))


def _count_equal_lines(
    added: list[bytes], added_indexes: range, removed: list[bytes], removed_indexes: range
) -> int:
    """Return how many leading `added_indexes` and `removed_indexes` refer to equal lines."""
    count = 0
    for added_index, removed_index in zip(added_indexes, removed_indexes, strict=False):
        if added[added_index] != removed[removed_index]:
            break
        count += 1
    return count
