"""Finds the line on which a manifest declares a package, since the parsers of most formats give no positions."""

import re
from collections.abc import Iterator
from functools import cached_property

from jitrisk.checks.records import ChangedText
from jitrisk.checks.sources import find_first_changed_line

_MAX_CANDIDATE_LINES = 200
_MAX_SEARCHED_CHARACTERS = 2000


def list_words(text: str) -> list[str]:
    """Return the lowercase alphanumeric runs of `text`, which are equal however a name's separators are spelled."""
    return re.findall(r"[^\W_]+", text.lower())


def _normalize_separators(text: str) -> str:
    return text.replace("_", "-").replace(".", "-")


class DeclarationIndex:
    """The lines of a manifest's new version, indexed by their words."""

    def __init__(self, text: ChangedText) -> None:
        self._text = text

    @cached_property
    def _lines_by_word(self) -> dict[str, list[tuple[int, str]]]:
        # If a name occurs on several lines, an added line is the more likely declaration, so sort those first.
        old_lines = set(self._text.old.split("\n"))
        numbered_lines = sorted(
            enumerate(self._text.new.split("\n"), 1), key=lambda item: item[1] in old_lines
        )
        lines_by_word: dict[str, list[tuple[int, str]]] = {}
        for number, line in numbered_lines:
            code = line.strip().lower()[:_MAX_SEARCHED_CHARACTERS]
            if not code.startswith(("#", "//", "<!--")):
                for word in set(list_words(code)):
                    lines_by_word.setdefault(word, []).append((number, code))
        return lines_by_word

    @cached_property
    def _first_changed_line(self) -> int:
        return find_first_changed_line(self._text)

    def find_line(self, name: str) -> int:
        """Return the number of the line that most likely declares `name`, or else of the first changed line."""
        mentions = list(self._iter_mentions(name.lower()))
        # A feature list or a table header may mention the name too, but the declaration starts with it.
        declarations = [number for number, prefix in mentions if prefix in ("", '"', "'", "<artifactid>")]
        return (declarations or [number for number, _ in mentions] or [self._first_changed_line])[0]

    def _iter_mentions(self, name: str) -> Iterator[tuple[int, str]]:
        """Yield the number of each line that has `name` as a whole, with the text before it."""
        candidate_lists = (self._lines_by_word.get(word, []) for word in list_words(name))
        normalized_name = _normalize_separators(name)
        for number, line in min(candidate_lists, key=len, default=[])[:_MAX_CANDIDATE_LINES]:
            normalized_line, start = _normalize_separators(line), -1
            while (start := normalized_line.find(normalized_name, start + 1)) >= 0:
                end = start + len(name)
                if not re.search(r"[\w-]", line[max(start - 1, 0) : start] + line[end : end + 1]):
                    # `zope.interface` mentions `zope`, but does not declare it.
                    yield number, line[:end] if line[end : end + 1] == "." else line[:start]
                    break
