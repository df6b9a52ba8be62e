"""What chunking needs from the syntax trees of a changed file. A cached layout needs no parser."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from jitrisk.diff.chunking import HunkRange
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.languages.parser import get_parser_fingerprint
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache
lazy from jitrisk.languages.layout import compute_layout

_MAX_SKIPPED_BLANK_LINES = 10


class FunctionSpan(NamedTuple):
    name: str
    first_line: int
    last_line: int


class Layout(NamedTuple):
    """The syntax around the changed lines of one version of a file."""

    functions: Sequence[FunctionSpan]
    """Those that contain a changed line, outer before inner."""
    import_lines: frozenset[int]
    nesting: Mapping[int, tuple[str, int, bool]]
    """The fields of `Nesting` for each changed line."""


def list_affected_lines(hunk_range: HunkRange, new_lines: Sequence[bytes]) -> Sequence[int]:
    """Return the added lines of `hunk_range`. For a deletion, return the non-blank line above it and the next line."""
    if hunk_range.added_count:
        return hunk_range.added_lines
    line = hunk_range.new_start
    candidates = range(min(line - 1, len(new_lines)), max(line - _MAX_SKIPPED_BLANK_LINES, 0), -1)
    return next((candidate for candidate in candidates if new_lines[candidate - 1].strip()), 0), line


class FileLayouts:
    """The layouts of both versions of `source`, each computed on first use. None means that there is no tree."""

    def __init__(
        self, source: SourceDiff, hunk_ranges: Sequence[HunkRange], cache: Cache, *, use_parser: bool
    ) -> None:
        self._source = source
        self._hunk_ranges = hunk_ranges
        self._cache = cache
        self._grammar = detect_language(source.path).grammar if use_parser else None

    @cached_property
    def old(self) -> Layout | None:
        lines = [line for hunk_range in self._hunk_ranges for line in hunk_range.removed_lines]
        return self._load_layout("old", self._source.old_source, lines)

    @cached_property
    def new(self) -> Layout | None:
        lines = {
            line
            for hunk_range in self._hunk_ranges
            for line in list_affected_lines(hunk_range, self._source.new_lines)
        }
        return self._load_layout("new", self._source.new_source, sorted(lines))

    def _load_layout(self, side: str, source: bytes, lines: list[int]) -> Layout | None:
        if self._grammar is None:
            return None
        fingerprint = get_parser_fingerprint(self._grammar)
        key = self._cache.build_key_prefix(
            "layout", side, self._source.digest, self._hunk_ranges, fingerprint
        )
        if (stored := self._cache.get(key)) is None:
            stored = compute_layout(self._source.path, source, lines)
            self._cache.put(key, stored)
        if not stored:
            return None
        functions, import_lines, nesting = stored
        return Layout(list(map(FunctionSpan._make, functions)), import_lines, nesting)
