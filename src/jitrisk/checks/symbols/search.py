"""Searches the head, with one `git grep`, for the uses of the definitions that a change removes or alters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import dirname

from jitrisk.checks.imports import LanguageFamily, get_family
from jitrisk.checks.symbols import signatures
from jitrisk.checks.symbols.changed_lines import ChangedLines
from jitrisk.checks.symbols.definitions import Symbol
from jitrisk.checks.symbols.head_tree import HeadTree, SourceFile, get_search_word
from jitrisk.checks.symbols.records import BrokenReference, SignatureChange, SymbolAnalysis
from jitrisk.checks.symbols.scopes import MAX_PARSED_FILES, Use, UseFinder
from jitrisk.diff.classification import classify_by_path
from jitrisk.diff.reader import Change
from jitrisk.exclusion import ExclusionReason
from jitrisk.git.repo import Repo
from jitrisk.settings import Settings

MAX_FILES_PER_NAME = 20
_MAX_PAIRS_PER_NAME = 40_000
"""If a name's changed definitions times its files exceed this, each definition is searched in its own directory."""


def search_uses(
    repo: Repo, change: Change, settings: Settings, symbols: Sequence[tuple[str, Symbol]]
) -> SymbolAnalysis:
    """Analyze `symbols`, which are pairs of a path and a changed definition in that file."""
    removed_names = {(path, symbol.name) for path, symbol in symbols if not symbol.header_range}
    # The notice for a removed class covers its members.
    removals = [
        (path, symbol)
        for path, symbol in symbols
        if not symbol.header_range
        and (path, symbol.owner) not in removed_names
        and not signatures.is_constructor(symbol)
    ]
    changes = [
        (symbol, signature_change)
        for path, symbol in symbols
        if symbol.header_range and (signature_change := signatures.describe_signature_change(path, symbol))
    ]
    searched_symbols = removals + [
        (item.path, signatures.get_called_symbol(symbol))
        for symbol, item in changes
        if signatures.may_affect_other_code(symbol, item)
    ]
    search = _Search(repo, searched_symbols, change, settings)
    return SymbolAnalysis(
        tuple(
            reference
            for path, symbol in removals
            for reference in search.iter_broken_references(path, symbol)
        ),
        tuple(search.add_affected_code(symbol, item) for symbol, item in changes),
    )


def _get_search_key(path: str, symbol: Symbol) -> tuple[LanguageFamily | None, str]:
    return get_family(path), get_search_word(symbol.name)


def _group_by_directory(files: Sequence[SourceFile]) -> dict[str, list[SourceFile]]:
    groups: dict[str, list[SourceFile]] = {}
    for file in files:
        groups.setdefault(dirname(file.path), []).append(file)
    return groups


class _Search:
    def __init__(
        self, repo: Repo, symbols: Sequence[tuple[str, Symbol]], change: Change, settings: Settings
    ) -> None:
        self._tree, self._settings = HeadTree(repo, change.commit_range.head), settings
        words = {get_search_word(symbol.name) for _, symbol in symbols} - {""}
        families = filter(None, {get_family(path) for path, _ in symbols})
        self._files: dict[tuple[LanguageFamily | None, str], list[SourceFile]] = {}
        files = self._tree.search(
            words, [extension for family in families for extension in family.extensions]
        )
        paths = {file.path for file in files}
        self._changed_lines = ChangedLines(repo, [file for file in change.files if file.path in paths])
        for file in files:
            for word in file.positions:
                self._files.setdefault((get_family(file.path), word), []).append(file)
        symbol_counts = Counter(_get_search_key(path, symbol) for path, symbol in symbols)
        self._files_by_directory = {
            key: _group_by_directory(key_files)
            for key, key_files in self._files.items()
            if len(key_files) > MAX_PARSED_FILES and symbol_counts[key] * len(key_files) > _MAX_PAIRS_PER_NAME
        }

    def iter_broken_references(self, path: str, symbol: Symbol) -> Iterator[BrokenReference]:
        """Yield the first remaining use of the removed `symbol` in each file."""
        lines_by_path: dict[str, int] = {}
        for file, occurrence in self._find_uses(path, symbol):
            lines_by_path.setdefault(file.path, occurrence.line)
        for use_path, line in list(lines_by_path.items())[:MAX_FILES_PER_NAME]:
            yield BrokenReference(use_path, line, symbol.name, path)

    def add_affected_code(self, symbol: Symbol, change: SignatureChange) -> SignatureChange:
        if not signatures.may_affect_other_code(symbol, change):
            return change
        uses = self._find_uses(change.path, signatures.get_called_symbol(symbol))
        files = [file for file in self._list_files(change.path, symbol) if self._is_own_code(file.path)]
        return change._replace(
            callers=tuple(dict.fromkeys(signatures.iter_affected_calls(symbol, uses, self._changed_lines))),
            overrides=tuple(signatures.iter_stale_overrides(symbol, files, self._changed_lines)),
        )

    def _list_files(self, path: str, symbol: Symbol) -> list[SourceFile]:
        key = _get_search_key(path, symbol)
        if key not in self._files_by_directory:
            return self._files.get(key, [])
        files = self._files_by_directory[key].get(dirname(path), [])
        return files if len(files) <= MAX_PARSED_FILES else []

    def _find_uses(self, path: str, symbol: Symbol) -> list[Use]:
        """Return the uses in production code, followed by those in tests."""
        files = self._list_files(path, symbol)
        is_partial = _get_search_key(path, symbol) in self._files_by_directory
        uses = UseFinder(
            self._tree, path, symbol, files, self._changed_lines, is_partial=is_partial
        ).find_uses()
        own_uses = [use for use in uses if self._is_own_code(use.file.path)]
        return sorted(own_uses, key=lambda use: classify_by_path(use.file.path, self._settings) is not None)

    def _is_own_code(self, path: str) -> bool:
        return classify_by_path(path, self._settings) in (None, ExclusionReason.TEST)
