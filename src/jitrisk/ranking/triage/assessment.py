"""Gives a whole change its level, and decides whether it is low risk, for both `rank` and the backtest.

Low risk is a safety claim. Whatever could not be read or checked therefore counts against it.
"""

from collections.abc import Iterator, Sequence

from jitrisk.diff.classification import classify_by_path
from jitrisk.diff.reader import FileChange
from jitrisk.diff.removals import MAX_ANALYZED_LINES, RemovalKind
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.context import AnalysisContext
from jitrisk.git.objects import get_blob_sizes
from jitrisk.git.repo import Repo
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.languages.registry import detect_language
from jitrisk.models.assessment import classify_percentile
from jitrisk.models.scorer import Scorer, ScoringUnit
from jitrisk.models.scoring import build_change_input, build_file_input
from jitrisk.ranking.collection import CollectedChange
from jitrisk.ranking.evidence.collect import MAX_TRACED_FILES
from jitrisk.ranking.evidence.earlier_fixes import find_undone_fixes
from jitrisk.ranking.triage.records import Blocker, BlockerType, Triage, iter_diagnostic_blockers
from jitrisk.settings import CONFIG_FILE_NAMES, Settings

_NON_PRODUCTION_REASONS = (ExclusionReason.TEST, ExclusionReason.DOCS)
_FILE_THRESHOLD_MARGIN = 0.2
_EXECUTABLE_MODE = "100755"
_CONTENT_FREE_REASONS = (ExclusionReason.DELETED, ExclusionReason.RENAMED, ExclusionReason.MODE_CHANGE)


def assess_change(
    context: AnalysisContext,
    collected: CollectedChange,
    scorer: Scorer,
    *,
    threshold: float,
    stop_early: bool = False,
) -> Triage:
    """Return the triage of `collected`. It can be low risk only below the percentile `threshold`.

    Earlier fixes are traced only if no other blocker is found. With `stop_early`, the same holds for the
    checks, which leaves `low_risk` unchanged.
    """
    features = build_change_input(collected.measured, collected.ranked_files, scorer)
    _, [score] = scorer.score(collected.window, [features], ScoringUnit.COMMIT)
    blockers = list(_iter_file_blockers(collected, context.settings))
    if score.percentile is None:
        blockers.append(Blocker(BlockerType.INSUFFICIENT_HISTORY))
    elif score.percentile >= threshold:
        blockers.append(Blocker(BlockerType.PERCENTILE, detail=f"{100 * threshold:g}"))
    risky_file_blockers = [] if blockers else list(_iter_risky_file_blockers(collected, scorer, threshold))
    if stop_early:
        blockers += risky_file_blockers
    if not (blockers and stop_early):
        check_results = collected.get_check_results()
        blockers += (
            Blocker(BlockerType.NOTICE, notice.path, notice.kind) for notice in check_results.notices
        )
        missing_history = collected.missing_history | check_results.missing_history
        blockers += iter_diagnostic_blockers(
            (*collected.target.diagnostics, *check_results.diagnostics, *missing_history)
        )
    if not blockers:
        blockers += _iter_size_blockers(context.repo, [measured.file for measured in collected.ranked_files])
        undone_fixes = find_undone_fixes(context.repo, context.cache, collected.ranked_files)
        blockers += (Blocker(BlockerType.UNDONE_FIX, path, fix.id[:10]) for path, fix in undone_fixes.items())
    level = classify_percentile(score.percentile, context.settings)
    return Triage(level, score.percentile, score.risk, ()).add_blockers(*(blockers or risky_file_blockers))


def get_file_threshold(threshold: float) -> float:
    """Return the highest percentile that a file can have in a change that is low risk below `threshold`."""
    return round(threshold + _FILE_THRESHOLD_MARGIN, 9)


def _iter_risky_file_blockers(
    collected: CollectedChange, scorer: Scorer, threshold: float
) -> Iterator[Blocker]:
    """Where the mainline has large merges, even a substantial edit has a low percentile as a whole change."""
    files = collected.ranked_files
    _, scores = scorer.score(collected.window, list(map(build_file_input, files)), ScoringUnit.FILE)
    file_threshold = get_file_threshold(threshold)
    for measured, score in zip(files, scores, strict=True):
        if (score.percentile or 0) > file_threshold:
            yield Blocker(BlockerType.FILE_PERCENTILE, measured.file.path, f"{100 * file_threshold:g}")


def _iter_file_blockers(collected: CollectedChange, settings: Settings) -> Iterator[Blocker]:
    change = collected.measured.change
    if not change.files:
        yield Blocker(BlockerType.EMPTY)
    exclusion_reasons = {file.path: file.reason for file in collected.excluded_files}
    for file in change.files:
        reason = exclusion_reasons.get(file.path, file.exclusion_reason)
        if file.is_critical:
            yield Blocker(BlockerType.CRITICAL, file.path)
        elif file.path in CONFIG_FILE_NAMES:
            yield Blocker(BlockerType.SETTINGS_FILE, file.path)
        elif unread_aspect := _find_unread_aspect(file, reason, settings):
            yield Blocker(BlockerType.UNREAD_FILE, file.path, unread_aspect)
    for file, _ in change.replaced_files:
        yield Blocker(BlockerType.UNREAD_FILE, file.path, "replaced")
    for path, removals in collected.removals.items():
        if any(removal.kind is RemovalKind.CHECK for removal in removals):
            yield Blocker(BlockerType.REMOVED_CHECK, path)
    yield from _iter_limit_blockers([measured.file for measured in collected.ranked_files])


def _find_unread_aspect(file: FileChange, reason: ExclusionReason | None, settings: Settings) -> str | None:
    """Return what about `file`, which is excluded for `reason`, could affect production without being scored."""
    path_reasons = {classify_by_path(path, settings) for path in (file.path, file.old_path) if path}
    if reason in _NON_PRODUCTION_REASONS:
        # Renaming production code to a test's name removes it from production.
        is_demoted = file.renamed_from and not path_reasons.issubset(_NON_PRODUCTION_REASONS)
        return ExclusionReason.RENAMED if is_demoted else None
    if reason in _CONTENT_FREE_REASONS and path_reasons == {ExclusionReason.DOCS}:
        return None
    if reason not in (None, ExclusionReason.FORMATTING_ONLY):
        return reason
    if file.renamed_from:
        return ExclusionReason.RENAMED
    old_mode, mode = file.modes
    return ExclusionReason.MODE_CHANGE if file.old_blob and old_mode != mode else None


def _iter_limit_blockers(ranked_files: Sequence[FileChange]) -> Iterator[Blocker]:
    """Yield the reasons why a removed check or an undone fix in `ranked_files` could have been missed."""
    line_count = sum(file.diff.old_line_count + file.diff.added_count for file in ranked_files)
    if len(ranked_files) > MAX_TRACED_FILES or line_count > MAX_ANALYZED_LINES:
        yield Blocker(BlockerType.TOO_MANY_FILES)
    for file in ranked_files:
        language = detect_language(file.path)
        is_program = language.is_program or _EXECUTABLE_MODE in file.modes
        if file.diff.removed_count and is_program and not language.grammar:
            yield Blocker(BlockerType.UNPARSED_REMOVAL, file.path)


def _iter_size_blockers(repo: Repo, ranked_files: Sequence[FileChange]) -> Iterator[Blocker]:
    """Yield a blocker for each of `ranked_files` that is too large to parse or to trace fixes in."""
    paths_by_blob = {blob: file.path for file in ranked_files for blob in file.blobs if blob}
    for blob, size in get_blob_sizes(repo, paths_by_blob).items():
        if size > MAX_SOURCE_BYTES:
            yield Blocker(BlockerType.UNREAD_FILE, paths_by_blob[blob], ExclusionReason.TOO_LARGE)
