"""Decides whether a change passes the gate. The command, the hook, the code hosts and the backtest all use it."""

from collections.abc import Collection, Iterable, Sequence

from jitrisk.checks.records import Notice
from jitrisk.diagnostics import (
    AmbiguousReportPath,
    ChecksSkipped,
    CleanFilterSkipped,
    CoverageUnavailable,
    Diagnostic,
    FilesTooLarge,
    FilesUnparsable,
    MissingHistory,
    SingleBranchClone,
    Uncalibrated,
)
from jitrisk.exclusion import ExclusionReason
from jitrisk.languages.registry import detect_language
from jitrisk.models.assessment import Assessment, get_level_index
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking import messages
from jitrisk.ranking.results import RankedFile, Ranking
from jitrisk.settings import GATE_LEVELS, Level, needs_coverage


class GateResult(NamedTuple):
    blocking_files: tuple[RankedFile, ...] = ()
    """The files that fail the gate, in review order."""
    obstacle: Diagnostic | None = None
    """Why the gate cannot be evaluated. Unless the change fails it anyway, the exit status is then 2."""
    has_insufficient_history: bool = False
    """The whole history is too short for levels. Only then does a change pass without evaluation."""
    notices: tuple[Notice, ...] = ()
    """The notices that fail the gate."""
    cause: str = ""
    """Why the change fails the gate, if it does, as in "a.py is high". It contains untrusted text."""
    untested_files: tuple[RankedFile, ...] = ()
    """Those of `blocking_files` that fail only the condition `untested`."""
    unmeasured_files: tuple[RankedFile, ...] = ()
    """The flagged source files that `untested` cannot fail, because no coverage report lists them."""

    @property
    def exit_status(self) -> int:
        if self.cause:
            return 1
        return 0 if self.obstacle is None else 2

    @property
    def message(self) -> str | None:
        """The warning to show if the gate was not evaluated."""
        if self.exit_status == 2 and self.obstacle is not None:
            return messages.format_gate_obstacle(self.obstacle)
        if self.unmeasured_files:
            return messages.format_unmeasured_files([file.path for file in self.unmeasured_files])
        return messages.INSUFFICIENT_HISTORY_MESSAGE if self.has_insufficient_history else None

    def filter_unreported(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Return the `diagnostics` that `message` does not already report."""
        reported = self.obstacle if self.exit_status == 2 else None
        return [diagnostic for diagnostic in diagnostics if diagnostic is not reported]


def evaluate_gate(ranking: Ranking, gate: str | None) -> GateResult:
    """Evaluate `gate`, a result of `settings.parse_gate`. None and `never` pass every change."""
    if gate is None or gate == "never":
        return GateResult()
    conditions = gate.split(",")
    gated_levels = _get_gated_levels(conditions)
    checks_notices = "notice" in conditions
    checks_levels = bool(gated_levels) or needs_coverage(gate)
    obstacles = [
        diagnostic
        for diagnostic in ranking.diagnostics
        if _is_obstacle(diagnostic, ranking, checks_levels=checks_levels, checks_notices=checks_notices)
    ]
    blocking_files = tuple(file for file in ranking.files if fails_gate(file.assessment, gate))
    notices = ranking.notices if checks_notices else ()
    is_uncalibrated = any(isinstance(diagnostic, Uncalibrated) for diagnostic in ranking.diagnostics)
    result = GateResult(
        blocking_files=blocking_files,
        obstacle=obstacles[0] if obstacles else None,
        has_insufficient_history=checks_levels and is_uncalibrated and not obstacles,
        notices=notices,
        cause=_describe_cause(blocking_files, gated_levels, notices) or _describe_revert(ranking, conditions),
    )
    return _add_coverage_result(result, ranking) if needs_coverage(gate) else result


def _add_coverage_result(result: GateResult, ranking: Ranking) -> GateResult:
    """Return `result` after the condition `untested`, which fails a flagged file that has uncovered lines."""
    flagged_files = [file for file in ranking.files if file.flagged]
    blocking_paths = {file.path for file in result.blocking_files}
    untested_files = [
        file for file in flagged_files if file.uncovered_lines and file.path not in blocking_paths
    ]
    unmeasured_files = [
        file
        for file in flagged_files
        if file.uncovered_lines is None and file.added and detect_language(file.path).is_program
    ]
    unmeasured_paths = {file.path for file in unmeasured_files}
    obstacles = [
        diagnostic
        for diagnostic in ranking.diagnostics
        if isinstance(diagnostic, CoverageUnavailable)
        or (
            isinstance(diagnostic, AmbiguousReportPath)
            and diagnostic.is_coverage
            and not unmeasured_paths.isdisjoint(diagnostic.tracked_paths)
        )
    ]
    if flagged_files and not ranking.has_coverage:
        obstacles.append(CoverageUnavailable())
    obstacle = next(iter(obstacles), None) if result.obstacle is None else result.obstacle
    return result._replace(
        blocking_files=tuple(sorted([*result.blocking_files, *untested_files], key=lambda file: file.rank)),
        obstacle=obstacle,
        has_insufficient_history=result.has_insufficient_history and obstacle is None,
        cause=result.cause or _describe_untested(untested_files),
        untested_files=tuple(untested_files),
        unmeasured_files=tuple(unmeasured_files),
    )


def _describe_untested(files: Sequence[RankedFile]) -> str:
    if not files:
        return ""
    lines = messages.format_line_numbers(files[0].uncovered_lines or ())
    return f"{lines} of the {'critical' if files[0].critical else 'high-risk'} file {files[0].path} ran in no test"


def fails_gate(assessment: Assessment, gate: str) -> bool:
    """Return whether a file with `assessment` fails `gate` by its level or by being critical."""
    conditions = gate.split(",")
    return assessment.level in _get_gated_levels(conditions) or (
        assessment.is_critical and "critical" in conditions
    )


def _get_gated_levels(conditions: Iterable[str]) -> set[Level]:
    """Return the levels that `conditions` reject: each named level and the more severe ones."""
    indexes = [get_level_index(Level(condition)) for condition in conditions if condition in GATE_LEVELS]
    return {level for level in Level if get_level_index(level) <= max(indexes, default=-1)}


def _is_obstacle(
    diagnostic: Diagnostic, ranking: Ranking, *, checks_levels: bool, checks_notices: bool
) -> bool:
    """Return whether `diagnostic` prevents the evaluation of the gate.

    Levels need the history and the changed code, notices need only the code, and `critical` only the paths.
    """
    match diagnostic:
        case MissingHistory.PARTIAL if checks_notices:
            # Excluded files, such as tests, can have notices too.
            return bool(ranking.files or ranking.excluded_files)
        case MissingHistory():
            # Levels computed from part of the history can be too low, however large that part is.
            has_missing_file = any(
                file.reason == ExclusionReason.CONTENT_MISSING for file in ranking.excluded_files
            )
            return checks_levels and (bool(ranking.files) or has_missing_file)
        case FilesTooLarge():
            return checks_levels or checks_notices
        case ChecksSkipped() | FilesUnparsable():
            return checks_notices
        case CleanFilterSkipped(paths):
            return any(detect_language(path).name for path in paths)
        case _:
            return isinstance(diagnostic, SingleBranchClone)


def _describe_revert(ranking: Ranking, conditions: Collection[str]) -> str:
    since = ranking.since
    if since and since.is_filtered and since.reverted_critical_paths and "critical" in conditions:
        return f"an earlier edit to the critical file {since.reverted_critical_paths[0]} is reverted"
    return ""


def _describe_cause(
    blocking_files: Sequence[RankedFile], gated_levels: Collection[Level], notices: Sequence[Notice]
) -> str:
    if files_at_level := [file for file in blocking_files if file.level in gated_levels]:
        worst_file = min(files_at_level, key=lambda file: get_level_index(file.level))
        return f"{worst_file.path} is {worst_file.level} risk"
    if blocking_files:
        return f"{blocking_files[0].path} is critical"
    return f"{notices[0].path} has a notice" if notices else ""
