"""Formats a change's triage as text. The caller escapes it for its format."""

from itertools import groupby

from jitrisk.ranking.triage.records import Blocker, BlockerType, Triage
from jitrisk.text import format_count

_TEMPLATES = {
    BlockerType.PERCENTILE: "its risk is not in the lowest {detail}% of recent changes",
    BlockerType.INSUFFICIENT_HISTORY: "there is too little history to compare it with",
    BlockerType.CRITICAL: "{path} is critical",
    BlockerType.NOTICE: "{path} has a {detail} notice",
    BlockerType.REMOVED_CHECK: "{path} removes a check",
    BlockerType.UNDONE_FIX: "{path} undoes the fix {detail}",
    BlockerType.FILE_PERCENTILE: "{path} is riskier than {detail}% of recent file changes",
    BlockerType.FINDING: "{path} has a finding",
    BlockerType.UNCOVERED_LINE: "{path} has a changed line that no test ran",
    BlockerType.SETTINGS_FILE: "it changes the settings in {path}",
    BlockerType.UNREAD_FILE: "{path} is not scored in full ({detail})",
    BlockerType.UNPARSED_REMOVAL: "{path} loses code in a language whose checks jitrisk cannot parse",
    BlockerType.TOO_MANY_FILES: "it is too large to search for removed checks and undone fixes",
    BlockerType.INCOMPLETE_ANALYSIS: "a part of the change, its history or a report could not be read",
    BlockerType.UNUSABLE_REPORT: "a requested report or review could not be applied",
    BlockerType.INVALID_SETTINGS: "the settings of {detail} are invalid or unavailable",
    BlockerType.EMPTY: "it changes no file",
}


def format_blockers(triage: Triage) -> list[str]:
    """Return why the change is not low risk, with one clause for each type of blocker."""
    clauses = []
    for _, group in groupby(triage.blockers, key=lambda blocker: blocker.type):
        first, *others = group
        clause = _format_blocker(first)
        if other_paths := {blocker.path for blocker in others} - {first.path}:
            clause += f", like {format_count(len(other_paths), 'other file')}"
        clauses.append(clause)
    return clauses


def _format_blocker(blocker: Blocker) -> str:
    text = _TEMPLATES[blocker.type].format(path=blocker.path, detail=blocker.detail)
    return f"{blocker.scope}, {text}" if blocker.scope else text


def format_percentile(percentile: float) -> str:
    """Round down, so that the text agrees with the thresholds of the levels."""
    return f"{int(round(100 * percentile, 6))}%"


def format_level(triage: Triage) -> str:
    """Return the shortest description, such as `medium` or `low risk`."""
    return "low risk" if triage.low_risk else triage.level


def format_short_heading(triage: Triage) -> str:
    """Return the level without a period, or "" if it is unknown or if it says nothing about the change."""
    if triage.low_risk:
        return "Low-risk change"
    return f"Change level: {triage.level}" if triage.percentile is not None and triage.risk else ""


def format_heading(triage: Triage) -> str:
    """Return the line that heads a report, without a period, or "" if there is no level to report.

    It says why a change is not low risk only if its percentile suggests otherwise.
    """
    first_type = triage.blockers[0].type if triage.blockers else None
    if triage.percentile is None or first_type is BlockerType.EMPTY:
        return ""
    comparison = f"riskier than {format_percentile(triage.percentile)} of recent changes"
    if triage.percentile == 1:
        comparison = "riskier than all recent changes"
    elif not triage.risk:
        comparison = "no logic to score"
    if triage.low_risk:
        return f"Low-risk change: {comparison}"
    heading = f"Change level: {triage.level}, {comparison}"
    if first_type is BlockerType.PERCENTILE and not triage.blockers[0].scope:
        return heading
    return f"{heading}. Not low risk: {format_blockers(triage)[0]}"
