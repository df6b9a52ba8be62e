"""The first stage of the pipeline: reads a change and its window from the repository."""

from collections.abc import Callable, Collection, Mapping
from itertools import chain

from jitrisk.checks.runner import CheckResults, start_checks
from jitrisk.checks.symbols.analysis import start_symbol_analysis
from jitrisk.checks.symbols.records import SymbolAnalysis
from jitrisk.concurrency.threads import run_in_background
from jitrisk.diagnostics import MissingHistory
from jitrisk.diff.classification import is_in_scope
from jitrisk.diff.formatting_check import check_formatting_only
from jitrisk.diff.reader import Change, FileChange
from jitrisk.diff.removals import Removals, find_removals
from jitrisk.errors import JitriskError
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.context import AnalysisContext
from jitrisk.features.measure import MeasuredChange, MeasuredFile
from jitrisk.features.window import Window
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target
from jitrisk.history.timeline import Commit
from jitrisk.named_tuple import NamedTuple
from jitrisk.progress import Stage
from jitrisk.ranking.messages import REFETCH_HINT
from jitrisk.ranking.results import ExcludedFile
lazy from jitrisk.diff.interdiff import Interdiff, compute_interdiff
lazy from jitrisk.git.patch_versions import PatchVersion

# A NamedTuple evaluates its annotations. The alias defers that, so that the interdiff module loads on demand.
type _OptionalInterdiff = Interdiff | None


class CollectedChange(NamedTuple):
    target: Target
    measured: MeasuredChange
    window: Window
    excluded_files: list[ExcludedFile]
    formatting_only: Mapping[str, bool]
    """The result of `check_formatting_only`."""
    removals: Removals
    get_check_results: Callable[[], CheckResults]
    """The checks may still be running, in which case this waits for them."""
    commits: list[Commit]
    """The target's commits, newest first, without the snapshot of uncommitted work."""
    interdiff: _OptionalInterdiff
    """The difference from `target.reviewed_versions`, if there are any."""
    get_symbols: Callable[[], SymbolAnalysis] = SymbolAnalysis
    """Waits for the analysis of changed definitions."""

    @property
    def ranked_files(self) -> list[MeasuredFile]:
        excluded_paths = {file.path for file in self.excluded_files}
        return [file for file in self.measured.files if file.file.path not in excluded_paths]

    @property
    def missing_history(self) -> MissingHistory:
        measured = self.measured
        return (
            measured.change.missing_history | measured.history.missing_history | self.window.missing_history
        )


def collect_change(context: AnalysisContext, target: Target) -> CollectedChange:
    """Read and measure `target`. Raise `JitriskError` if its content is missing or a path filter is invalid."""
    repo = context.repo
    context.on_progress(Stage.READING_HISTORY)
    commit_range = context.timeline.load_range(target.base, target.head, is_temporary=target.is_uncommitted)
    commits = commit_range.commits[1:] if target.is_uncommitted else commit_range.commits
    if target.is_uncommitted and commits:  # Uncommitted work is not a fix, even on top of a commit that is.
        commit_range = commit_range._replace(
            commits=[commit._replace(is_fix=False) for commit in commit_range.commits]
        )

    cache, settings = context.cache, context.settings
    with context.read_with_window(commit_range) as change:
        _require_content(change)
        _validate_path_filters(repo, change, settings.paths)
        # A process can fork only while it has no other thread, so these tasks start before the interdiff.
        get_symbols = start_symbol_analysis(repo, cache, change, settings, context.tasks)
        get_check_results = start_checks(repo, cache, change, settings, get_symbols, context.tasks)
        with run_in_background(lambda: _compute_target_interdiff(repo, target)) as wait_for_interdiff:
            inspection = inspect_change(context, change, target.already_merged_paths)
            context.on_progress(Stage.READING_HISTORY)
            window = context.select_branch_window(commit_range.base, target.base_branch_tip)
            [measured] = context.measure_changes([change])
            context.on_progress(Stage.COMPUTING_INTERDIFF)
            interdiff = wait_for_interdiff()
    return CollectedChange(
        target, measured, window, *inspection, get_check_results, commits, interdiff, get_symbols
    )


def inspect_change(
    context: AnalysisContext,
    change: Change,
    already_merged_paths: Collection[str] = (),
    *,
    checks_only: bool = False,
) -> tuple[list[ExcludedFile], Mapping[str, bool], Removals]:
    """Parse `change`, and return `excluded_files`, `formatting_only` and `removals` for a `CollectedChange`.

    With `checks_only`, removed entries are not searched for. They affect no score and no triage.
    """
    formatting_only = check_formatting_only(context.repo, context.cache, change.files)
    excluded_files, ranked_files = [], []
    for file in change.files:
        if reason := get_exclusion_reason(file, formatting_only, already_merged_paths):
            excluded_files.append(ExcludedFile(file.path, reason, file.renamed_from))
        else:
            ranked_files.append(file)
    removals = find_removals(context.repo, context.cache, ranked_files, checks_only=checks_only)
    return excluded_files, formatting_only, removals


def get_exclusion_reason(
    file: FileChange, formatting_only: Mapping[str, bool], already_merged_paths: Collection[str] = ()
) -> ExclusionReason | None:
    """Return why `file` is not ranked, or None if it is."""
    if file.path in already_merged_paths:
        return ExclusionReason.ALREADY_MERGED
    if file.is_critical:
        return None
    if file.exclusion_reason:
        return file.exclusion_reason
    return ExclusionReason.FORMATTING_ONLY if formatting_only.get(file.path) else None


def _compute_target_interdiff(repo: Repo, target: Target) -> Interdiff | None:
    if not target.reviewed_versions:
        return None
    return compute_interdiff(repo, target.reviewed_versions, PatchVersion(target.base, target.head))


def _require_content(change: Change) -> None:
    """Raise an error if a partial clone lacks all of the change, which would otherwise look empty."""
    reasons = {file.exclusion_reason for file in change.files}
    has_readable_file = None in reasons
    if change.has_missing_trees or (ExclusionReason.CONTENT_MISSING in reasons and not has_readable_file):
        raise JitriskError(
            f"this clone lacks the content of the change, and jitrisk never fetches. {REFETCH_HINT}"
        )


def _validate_path_filters(repo: Repo, change: Change, path_filters: tuple[str, ...]) -> None:
    """Raise an error if one of `path_filters` matches no file, since the change would otherwise look empty."""
    for path_filter in path_filters:
        changed_paths = (file.path for file in change.files)
        paths = chain(changed_paths, objects.iter_paths(repo, change.commit_range.head))
        if not any(is_in_scope(path, (path_filter,)) for path in paths):
            raise JitriskError(f"there is no path '{path_filter}' in this repository. Check its spelling.")
