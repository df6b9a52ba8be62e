"""The registry of checks, and the function that runs them on a change.

A check's module is loaded only if the check applies to a changed file. If none does, git is not run.
"""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Protocol

from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType, decode_source, is_manifest
from jitrisk.checks.symbols.analysis import may_change_definitions, start_symbol_analysis
from jitrisk.checks.symbols.records import SymbolAnalysis
from jitrisk.concurrency.forks import run_in_parallel
from jitrisk.diagnostics import ChecksSkipped, Diagnostic, FilesUnparsable, MissingHistory
from jitrisk.diff.classification import classify_by_path
from jitrisk.diff.content_rules import LFS_POINTER_PREFIX
from jitrisk.diff.reader import Change, FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import objects
from jitrisk.git.repo import GitError, Repo
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.languages.path_rules import INLINE_TEST_EXTENSIONS, classify_path, is_migration, is_workflow
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import CONFIG_FILE_NAMES, Settings
from jitrisk.storage.cache import Cache
lazy from jitrisk.checks import deletion, dependency, migration, reference, tests, workflow
lazy from jitrisk.checks import settings as settings_check

MAX_FILES_PER_CHECK = 5000
_MAX_NUL_SHARE = 0.001
"""Source code may have a NUL in a string. Compressed data has four times this share."""
# Outside the usual directories, a migration has a version in its name or is a changelog. Its content then decides.
_POSSIBLE_MIGRATION_PATH = (
    r"(?<![^/])(?:\d{3,}[_-]|[0-9a-f]{12}_|V\d[\d_]*__|Version\d)[^/]*\.(?:py|rb|[cm]?[jt]s|php|go|cs|java)$"
    r"|(?i:migrat)[\w-]*/(?:[^/]+/)?v?\d[^/]*\.(?:py|rb|[cm]?[jt]s|php|go|cs|java)$"
    r"|(?i:liquibase|db[./]changelog|(?:changelogs?|changesets|migrations?)/).*\.(?:xml|ya?ml|json)$"
)


class CheckModule(Protocol):
    def find_notices(self, texts: Sequence[ChangedText], context: CheckContext, /) -> Iterable[Notice]:
        """Return the notices for `texts`, which are all the changed files that the check applies to."""


class Check(NamedTuple):
    applies_to: Callable[[FileChange, ExclusionReason | None], bool]
    """Selects files, given each with the exclusion reason of its path. It runs for every ranking, so keep it cheap."""
    load_module: Callable[[], CheckModule]
    """A lambda, since any other reference to a lazily imported module would load it."""
    needs_text: bool = True
    """If false, the files are not read, and the check gets empty texts."""
    includes_replaced_files: bool = False
    """Whether the check gets, as a deletion, the old version of a renamed file that is ranked as new."""
    uses_symbols: bool = False
    """Whether it reads the symbol analysis, for which only the process that started it can wait."""


def _may_change_schema(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    path = file.path
    is_in_migration_directory = is_migration(path) or "/versions/" in path
    return not path_reason and bool(
        path.endswith(".sql")
        or (is_in_migration_directory and detect_language(path).is_program)
        or re.search(_POSSIBLE_MIGRATION_PATH, path)
    )


def _is_ranked_workflow(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    return not path_reason and is_workflow(file.path)


def _may_contain_tests(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    if not path_reason and file.path.endswith(INLINE_TEST_EXTENSIONS):
        return True
    old_path = file.renamed_from
    if (
        old_path
        and path_reason != ExclusionReason.IGNORED
        and classify_path(old_path) == ExclusionReason.TEST
    ):
        return detect_language(old_path).is_program
    return detect_language(file.path).is_program and path_reason == ExclusionReason.TEST


def _is_deleted_or_moved_source(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    old_path = file.old_path
    if not old_path or (file.blob and old_path == file.path) or path_reason == ExclusionReason.IGNORED:
        return False
    is_importable = detect_language(old_path).is_program or old_path.endswith(
        (".css", ".scss", ".less", ".proto")
    )
    return is_importable and not classify_path(old_path)


def _may_configure_jitrisk(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    # `path_reason` is not used, so that a change cannot hide this notice by ignoring the file.
    is_config_file = file.path in CONFIG_FILE_NAMES or file.old_path in CONFIG_FILE_NAMES
    return is_config_file or file.path.rpartition("/")[2] == ".gitattributes" or is_workflow(file.path)


def _is_manifest_file(file: FileChange, path_reason: ExclusionReason | None) -> bool:
    return is_manifest(file.path, path_reason)


CHECKS = {
    "migration": Check(_may_change_schema, lambda: migration),
    "workflow": Check(_is_ranked_workflow, lambda: workflow),
    "tests": Check(_may_contain_tests, lambda: tests, includes_replaced_files=True),
    "deletion": Check(_is_deleted_or_moved_source, lambda: deletion, needs_text=False),
    "reference": Check(may_change_definitions, lambda: reference, needs_text=False, uses_symbols=True),
    "settings": Check(_may_configure_jitrisk, lambda: settings_check),
    "dependency": Check(_is_manifest_file, lambda: dependency),
}
"""Every check by its name, in the order in which reports list notices. The package's docstring says how to add one."""


class CheckResults(NamedTuple):
    notices: tuple[Notice, ...] = ()
    """Sorted by check, path and line."""
    diagnostics: tuple[Diagnostic, ...] = ()
    missing_history: MissingHistory = MissingHistory.NONE


class _LoadedTexts(NamedTuple):
    by_path: dict[str, ChangedText]
    oversized_paths: list[str]
    non_text_paths: list[str]
    has_missing_blobs: bool


def run_checks(repo: Repo, cache: Cache, change: Change, settings: Settings) -> CheckResults:
    """Run the checks that `settings.notices` enables on `change`."""
    get_symbols = start_symbol_analysis(repo, cache, change, settings)
    return start_checks(repo, cache, change, settings, get_symbols)()


def start_checks(
    repo: Repo,
    cache: Cache,
    change: Change,
    settings: Settings,
    get_symbols: Callable[[], SymbolAnalysis],
    tasks: ExitStack | None = None,
) -> Callable[[], CheckResults]:
    """Return a function that gives the result of `run_checks`. Only complete results are cached.

    With `tasks`, the checks start now, in parallel with the caller. Closing `tasks` ends them.
    """
    files_by_check = _select_files(change, settings)
    if not files_by_check:
        return CheckResults
    base, head = change.commit_range.base, change.commit_range.head
    paths_by_check = [(name, [file.path for file in files]) for name, files in files_by_check.items()]
    cache_key = cache.build_key_prefix(
        "notices", base, head, paths_by_check, settings.ignore, settings.always_rank
    )
    if (cached := cache.get(cache_key)) is not None:
        notices = tuple(Notice(NoticeType(type_value), *fields) for type_value, *fields in cached)
        return lambda: CheckResults(notices)

    subjects = [commit.subject for commit in change.commit_range.commits]

    def run_selected(selection: Mapping[str, list[FileChange]]) -> CheckResults:
        context = CheckContext(repo, head, base, get_symbols, subjects)
        return _run_selected_checks(context, selection)

    parallel_checks = {name: files for name, files in files_by_check.items() if not CHECKS[name].uses_symbols}
    wait_for_parallel_checks: Callable[[], CheckResults] = CheckResults
    if tasks and parallel_checks:
        wait_for_parallel_checks = tasks.enter_context(run_in_parallel(lambda: run_selected(parallel_checks)))
        files_by_check = {
            name: files for name, files in files_by_check.items() if name not in parallel_checks
        }

    @functools.cache
    def wait_for_results() -> CheckResults:
        results = _merge_results(run_selected(files_by_check), wait_for_parallel_checks())
        if not (results.diagnostics or results.missing_history):
            cache.put(cache_key, [(notice.type.value, *notice[1:]) for notice in results.notices])
        return results

    return wait_for_results


def _merge_results(first: CheckResults, second: CheckResults) -> CheckResults:
    check_names = list(CHECKS)
    return CheckResults(
        tuple(sorted(first.notices + second.notices, key=lambda notice: check_names.index(notice.kind))),
        first.diagnostics + second.diagnostics,
        first.missing_history | second.missing_history,
    )


def _select_files(change: Change, settings: Settings) -> dict[str, list[FileChange]]:
    """Map the name of each enabled check to the changed files that it applies to, omitting checks with none."""
    classified_files = [(file, classify_by_path(file.path, settings)) for file in change.files]
    paths = {file.path for file in change.files}
    replaced_files = [
        (file, classify_by_path(file.path, settings))
        for file, _ in change.replaced_files
        if file.path not in paths
    ]
    files_by_check = {}
    for name, check in CHECKS.items():
        if name not in settings.notices:
            continue
        candidates = classified_files + replaced_files if check.includes_replaced_files else classified_files
        if selected := [file for file, reason in candidates if check.applies_to(file, reason)]:
            files_by_check[name] = selected
    return files_by_check


def _run_selected_checks(
    context: CheckContext, files_by_check: Mapping[str, list[FileChange]]
) -> CheckResults:
    files_to_read = [
        file
        for name, files in files_by_check.items()
        if CHECKS[name].needs_text
        for file in files[:MAX_FILES_PER_CHECK]
    ]
    loaded = _load_texts(context.repo, files_to_read)
    skipped_paths = set(loaded.oversized_paths)
    is_partial = loaded.has_missing_blobs
    notices: list[Notice] = []
    for name, files in files_by_check.items():
        check, checked_files = CHECKS[name], files[:MAX_FILES_PER_CHECK]
        skipped_paths.update(file.path for file in files[MAX_FILES_PER_CHECK:])
        if check.needs_text:
            texts = [loaded.by_path[file.path] for file in checked_files if file.path in loaded.by_path]
        else:
            texts = [ChangedText(file, "", "") for file in checked_files]
        try:
            new_notices = check.load_module().find_notices(texts, context)
            notices += sorted(new_notices, key=lambda notice: (notice.path, notice.line))
        except GitError:  # A partial clone may lack the unchanged files that a check reads.
            is_partial = True
    diagnostics: list[Diagnostic] = [ChecksSkipped(sorted(skipped_paths))] if skipped_paths else []
    if unparsed_paths := context.unparsed_paths.union(loaded.non_text_paths):
        diagnostics.append(FilesUnparsable(sorted(unparsed_paths)))
    missing_history = MissingHistory.PARTIAL if is_partial else MissingHistory.NONE
    return CheckResults(tuple(notices), tuple(diagnostics), missing_history)


def _load_texts(repo: Repo, files: Sequence[FileChange]) -> _LoadedTexts:
    """Read both versions of each of `files` that is a text file, is in the clone and is small enough to parse."""
    files_by_path = {file.path: file for file in files if file.exclusion_reason != ExclusionReason.SUBMODULE}
    required_blobs = {blob for file in files_by_path.values() for blob in file.blobs if blob}
    blob_sizes = objects.get_blob_sizes(repo, required_blobs)

    readable_files, oversized_paths = [], []
    for file in files_by_path.values():
        blobs = [blob for blob in file.blobs if blob]
        if any(blob not in blob_sizes for blob in blobs):
            continue
        if all(blob_sizes[blob] < MAX_SOURCE_BYTES for blob in blobs):
            readable_files.append(file)
        else:
            oversized_paths.append(file.path)

    texts_by_path, non_text_paths = {}, []
    with closing(
        objects.read_blobs(repo, [blob for file in readable_files for blob in file.blobs])
    ) as contents:
        for file in readable_files:
            text = ChangedText(file, decode_source(next(contents)), decode_source(next(contents)))
            # A version that is not text would have no facts, so those of the other would look new.
            if file.exclusion_reason == ExclusionReason.SYMLINK or not (
                _is_text(text.old) and _is_text(text.new)
            ):
                non_text_paths.append(file.path)
            else:
                texts_by_path[file.path] = text
    return _LoadedTexts(
        texts_by_path,
        oversized_paths,
        non_text_paths,
        has_missing_blobs=len(blob_sizes) != len(required_blobs),
    )


def _is_text(source: str) -> bool:
    is_binary = source.count("\0") > _MAX_NUL_SHARE * len(source)
    return not is_binary and not source.startswith(LFS_POINTER_PREFIX.decode())
