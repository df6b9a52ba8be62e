"""The entry point of the package. Nothing is parsed or searched unless a changed line looks like a header."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from posixpath import dirname

from jitrisk.checks.symbols.headers import list_header_lines
from jitrisk.checks.symbols.records import BrokenReference, SignatureChange, SymbolAnalysis
from jitrisk.concurrency.forks import run_in_parallel
from jitrisk.diff.chunking import HunkRange
from jitrisk.diff.classification import classify_by_path
from jitrisk.diff.file_diffs import FileDiff
from jitrisk.diff.parse_cache import analyze_with_cache
from jitrisk.diff.reader import Change, FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.git.repo import Repo
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache
lazy from jitrisk.checks.symbols.definitions import Symbol, compare_definitions
lazy from jitrisk.checks.symbols.search import search_uses

_MODULE_EXTENSIONS = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".rs")
_OTHER_EXTENSIONS = (
    *(".go", ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".rb"),
    *(".java", ".kt", ".scala", ".cs", ".php", ".swift"),
)
_ANALYZED_REASONS = (None, ExclusionReason.DELETED, ExclusionReason.RENAMED, ExclusionReason.EMPTY)


def may_change_definitions(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    """Return whether `file` is production code in a supported language that can have lost or altered a definition."""
    if path_reason or not file.old_blob or file.exclusion_reason not in _ANALYZED_REASONS:
        return False
    if _is_removed_from_scope(file):
        # Any use of a deleted module's names needs an import of it, which the `deletion` check reports.
        return file.path.endswith(_OTHER_EXTENSIONS)
    return (file.old_blob != file.blob or bool(file.renamed_from)) and file.path.endswith(
        _MODULE_EXTENSIONS + _OTHER_EXTENSIONS
    )


def start_symbol_analysis(
    repo: Repo, cache: Cache, change: Change, settings: Settings, tasks: ExitStack | None = None
) -> Callable[[], SymbolAnalysis]:
    """Return a function that gives the broken references and signature changes of `change`.

    That function raises `GitError` if the clone lacks a file.
    With `tasks`, the analysis starts now, in parallel with the caller. Closing `tasks` ends it.
    """
    files = [
        file for file in change.files if may_change_definitions(file, classify_by_path(file.path, settings))
    ]
    if not files:
        return SymbolAnalysis
    commit_range = change.commit_range
    paths = [file.path for file in change.files]
    key = cache.build_key_prefix(
        "symbols",
        commit_range.base,
        commit_range.head,
        paths,
        settings.ignore,
        settings.always_rank,
        [file.path for file in files],
    )

    def load_analysis() -> SymbolAnalysis:
        if cache.get(key) is None:
            analysis = _analyze_files(repo, cache, change, settings, files)
            cache.put(key, [list(map(tuple, records)) for records in analysis])
        references, signature_changes = cache.get(key)
        return SymbolAnalysis(
            tuple(map(BrokenReference._make, references)),
            tuple(map(SignatureChange._make, signature_changes)),
        )

    def load_and_save_analysis() -> SymbolAnalysis:
        analysis = load_analysis()
        cache.save()  # A forked process does not close the cache.
        return analysis

    if tasks is None or cache.get(key) is not None:
        return load_analysis
    return tasks.enter_context(run_in_parallel(load_and_save_analysis))


def _analyze_files(
    repo: Repo, cache: Cache, change: Change, settings: Settings, files: Sequence[FileChange]
) -> SymbolAnalysis:
    blobs_by_path = {file.path: file.blob for file in change.files}
    selected_files = (_select_versions(file, blobs_by_path) for file in files)
    versions = [file for file in selected_files if file.old_blob != file.blob]
    symbol_lists = analyze_with_cache(repo, cache, versions, _list_changed_symbols)
    symbols = [
        (file.path, Symbol._make(fields))
        for file, symbol_list in zip(versions, symbol_lists, strict=True)
        for fields in symbol_list
    ]
    return search_uses(repo, change, settings, symbols) if symbols else SymbolAnalysis()


def _select_versions(file: FileChange, blobs_by_path: Mapping[str, str | None]) -> FileChange:
    """Return `file` with the version at the head in which users of its old version look for their definitions."""
    old_path = file.old_path or file.path
    if _is_removed_from_scope(file) or (file.renamed_from and blobs_by_path.get(old_path)):
        return file._replace(path=old_path, blob=blobs_by_path.get(old_path), diff=FileDiff())
    return file


def _is_removed_from_scope(file: FileChange) -> bool:
    """Return whether `file` is deleted, or is a Go file that moves to another package."""
    return not file.blob or (file.path.endswith(".go") and dirname(file.path) != dirname(file.old_path or ""))


def _list_changed_symbols(file: FileChange, old_content: bytes, content: bytes) -> list[tuple[object, ...]]:
    hunks = file.diff.hunk_ranges or [HunkRange(1, old_content.count(b"\n") + 1, 1, 0)]
    header_lines = list_header_lines(old_content, hunks)
    if not header_lines:
        return []
    symbols = compare_definitions(file.old_path or file.path, old_content, file.path, content, header_lines)
    return list(map(tuple, symbols))
