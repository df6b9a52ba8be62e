"""Finds the checks and the collection entries that a change removes. Only a syntax tree can show either."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from operator import attrgetter
from typing import Any

from jitrisk.diff.chunks import Chunk
from jitrisk.diff.parse_cache import analyze_with_cache
from jitrisk.diff.reader import FileChange
from jitrisk.git.repo import Repo
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache
from jitrisk.text import decode
lazy from jitrisk.diff import removed_checks
lazy from jitrisk.diff.parsed_diff import ParsedDiff
lazy from jitrisk.diff.removed_entries import find_removed_entries
lazy from jitrisk.languages.inline_tests import strip_inline_tests

MAX_ANALYZED_FILES = 500
MAX_ANALYZED_LINES = 300_000
"""A change with more files or lines than these in parsed languages gets no claims."""
MAX_MISSING_CHECKS = 500
"""If a change loses more checks, none is reported, since each is compared with every changed function."""

_CONDITION_HINT = (
    rb"\b(?:if|elif|elsif|elseif|unless|guard|and|or|require|check|(?:pre)?condition)\b|(?i:assert)|&&|\|\|"
)


class RemovalKind(StrEnum):
    CHECK = "check"
    ENTRY = "entry"


class Removal(NamedTuple):
    kind: RemovalKind
    old_line: int
    text: str
    """The source code of the condition or of the entry, on one line."""


type Removals = Mapping[str, Sequence[Removal]]
"""By path, in line order."""
type _FileRemovals = tuple[list[tuple[Any, ...]], list[tuple[int, str]]]
"""The missing checks and the removed entries of one file, as plain tuples that the cache accepts."""
_get_old_line = attrgetter("old_line")


def find_removals(
    repo: Repo, cache: Cache, files: Sequence[FileChange], *, checks_only: bool = False
) -> Removals:
    """Return what each of `files` removes. A check that moves to another of `files` is not removed."""
    parsed_files = [
        file
        for file in files
        if file.diff.hunk_ranges and not file.exclusion_reason and detect_language(file.path).grammar
    ]
    line_count = sum(file.diff.old_line_count + file.diff.added_count for file in parsed_files)
    if len(parsed_files) > MAX_ANALYZED_FILES or line_count > MAX_ANALYZED_LINES:
        return {}
    edited_files = [file for file in parsed_files if file.diff.removed_count]
    results = analyze_with_cache(
        repo, cache, edited_files, _find_file_checks if checks_only else _find_file_removals
    )

    if sum(len(checks) for checks, _ in results) > MAX_MISSING_CHECKS:
        results = [([], entries) for _, entries in results]
    additions_by_path = {}
    if any(checks for checks, _ in results):
        extended_files = [file for file in parsed_files if file.diff.added_count]
        additions = analyze_with_cache(repo, cache, extended_files, _find_added_code)
        for file, rows in zip(extended_files, additions, strict=True):
            additions_by_path[file.path] = [removed_checks.AddedCode(*row) for row in rows]

    removals_by_path = {}
    for file, (check_rows, entries) in zip(edited_files, results, strict=True):
        removals = []
        for check in [removed_checks.MissingCheck(*row) for row in check_rows]:
            if not any(
                removed_checks.is_check_moved(check, additions, is_same_file=path == file.path)
                for path, additions in additions_by_path.items()
            ):
                removals.append(Removal(RemovalKind.CHECK, check.line, check.condition))
        removals += [Removal(RemovalKind.ENTRY, line, text) for line, text in entries]
        removals_by_path[file.path] = sorted(removals, key=_get_old_line)
    return removals_by_path


def select_chunk_removals(removals: Sequence[Removal], chunk: Chunk) -> tuple[Removal, ...]:
    """Return those of a file's `removals` that are on the removed lines of `chunk`."""
    selected: list[Removal] = []
    for hunk_range in chunk.hunk_ranges:
        lines = hunk_range.removed_lines
        start, stop = (bisect_left(removals, line, key=_get_old_line) for line in (lines.start, lines.stop))
        selected += removals[start:stop]
    return tuple(selected)


def _find_file_checks(file: FileChange, old_content: bytes, new_content: bytes) -> _FileRemovals:
    return _find_file_removals(file, old_content, new_content, checks_only=True)


def _find_file_removals(
    file: FileChange, old_content: bytes, new_content: bytes, *, checks_only: bool = False
) -> _FileRemovals:
    may_lose_check = may_lose_entry = False
    for old_text, new_text in _iter_hunk_texts(file, old_content, new_content):
        may_lose_check |= len(re.findall(_CONDITION_HINT, old_text)) > len(
            re.findall(_CONDITION_HINT, new_text)
        )
        may_lose_entry |= not checks_only and (old_text.count(b",") > new_text.count(b",") or not new_text)
    if not (may_lose_check or may_lose_entry):
        return [], []
    if not (diff := ParsedDiff.parse(file.path, old_content, new_content, file.diff.hunk_ranges)):
        return [], []
    checks = removed_checks.find_missing_checks(diff) if may_lose_check else []
    if checks:  # The `tests` notice covers the assertions of inline tests.
        production_lines = strip_inline_tests(file.path, decode(old_content)).split("\n")
        checks = [check for check in checks if production_lines[check.line - 1]]
    return [tuple(check) for check in checks], find_removed_entries(diff) if may_lose_entry else []


def _find_added_code(file: FileChange, old_content: bytes, new_content: bytes) -> list[tuple[Any, ...]]:
    diff = ParsedDiff.parse(file.path, old_content, new_content, file.diff.hunk_ranges)
    return [tuple(addition) for addition in removed_checks.find_added_code(diff)] if diff else []


def _iter_hunk_texts(
    file: FileChange, old_content: bytes, new_content: bytes
) -> Iterator[tuple[bytes, bytes]]:
    """Yield the removed and the added text of each hunk that removes a line."""
    old_lines, new_lines = old_content.split(b"\n"), new_content.split(b"\n")
    for old_start, removed_count, new_start, added_count in file.diff.hunk_ranges:
        if removed_count:
            yield (
                b"\n".join(old_lines[old_start - 1 : old_start - 1 + removed_count]),
                b"\n".join(new_lines[new_start - 1 : new_start - 1 + added_count]),
            )
