"""Serializes a ranking to JSON.

The keys are public, so they are written explicitly here. Within one `SCHEMA_VERSION`, keys are only added.
"""

from typing import Any

from jitrisk.checks.records import Notice
from jitrisk.checks.symbols.records import SignatureChange
from jitrisk.ranking.evidence.records import Evidence, Finding
from jitrisk.ranking.results import (
    ExcludedFile,
    RankedChunk,
    RankedCommit,
    RankedFile,
    RankedItem,
    Ranking,
    ReleaseSummary,
    Review,
    SinceComparison,
)
from jitrisk.ranking.triage.messages import format_blockers
from jitrisk.ranking.triage.records import Triage
from jitrisk.reporters import notices
from jitrisk.text import escape_invalid_bytes, format_json

SCHEMA_VERSION = 1


def render_ranking(ranking: Ranking) -> str:
    return format_document(serialize_ranking(ranking))


def format_document(document: dict[str, Any]) -> str:
    """Return `document` as JSON with one line for each key and each top-level list item, for readability."""
    members = []
    for key, value in document.items():
        if isinstance(value, list) and value:
            text = "[\n  " + ",\n  ".join(map(format_strict_json, value)) + "]"
        else:
            text = format_strict_json(value)
        members.append(f'"{key}": {text}')
    return "{" + ",\n ".join(members) + "}\n"


def serialize_ranking(ranking: Ranking) -> dict[str, Any]:
    return {
        "schema": SCHEMA_VERSION,
        "base": ranking.base,
        "head": ranking.head,
        "base_name": escape_invalid_bytes(ranking.base_name),
        "head_name": escape_invalid_bytes(ranking.head_name),
        "change": serialize_triage(ranking.triage),
        "model": _serialize_model(ranking),
        "files": [serialize_file(file) for file in ranking.files],
        "plan": [serialize_chunk(chunk) for chunk in ranking.plan],
        "start": len(ranking.start),
        "commits": [_serialize_commit(commit) for commit in ranking.commits],
        "set_aside": [_serialize_excluded_file(file) for file in ranking.excluded_files],
        "notices": [_serialize_notice(notice) for notice in ranking.notices],
        "findings": [_serialize_finding(finding) for finding in ranking.findings],
        "tests": _serialize_tests(ranking),
        "review": ranking.review and _serialize_review(ranking.review),
        "since": ranking.since and _serialize_since(ranking.since),
        "release": ranking.release and _serialize_release(ranking.release),
        "warnings": list(map(escape_invalid_bytes, ranking.warnings)),
    }


def serialize_test_report(ranking: Ranking) -> dict[str, Any]:
    """Return the document of `jitrisk tests`."""
    return {
        "schema": SCHEMA_VERSION,
        "base": ranking.base,
        "head": ranking.head,
        "tests": _serialize_tests(ranking),
    }


def _serialize_tests(ranking: Ranking) -> list[dict[str, str]]:
    return [
        {"path": escape_invalid_bytes(test.path), "reason": escape_invalid_bytes(test.reason)}
        for test in ranking.tests
    ]


def serialize_triage(triage: Triage) -> dict[str, Any]:
    return {
        "level": triage.level,
        "percentile": triage.percentile,
        "risk": triage.risk,
        "low_risk": triage.low_risk,
        "not_low_risk_because": list(map(escape_invalid_bytes, format_blockers(triage))),
    }


def _serialize_release(release: ReleaseSummary) -> dict[str, Any]:
    return {
        "directories": [
            {
                "path": escape_invalid_bytes(directory.path),
                "risk_share": round(directory.risk_share, 6),
                "files": len(directory.files),
                "flagged": sum(file.flagged for file in directory.files),
                "added": sum(file.added for file in directory.files),
                "deleted": sum(file.deleted for file in directory.files),
                "first_file": escape_invalid_bytes(directory.files[0].path),
            }
            for directory in release.directories
        ],
        "untested_commits": [_serialize_commit(commit) for commit in release.untested_commits],
    }


def _serialize_model(ranking: Ranking) -> dict[str, Any]:
    model = ranking.model
    return {
        "name": model.name,
        "window": model.window_size,
        "since": ranking.history_start_date,
        "weights": model.weights,
        "directions": model.directions,
    }


def _serialize_commit(commit: RankedCommit) -> dict[str, Any]:
    return {
        "rank": commit.rank,
        "id": commit.id,
        "subject": escape_invalid_bytes(commit.subject),
        **_serialize_scores(commit),
    }


def _serialize_excluded_file(file: ExcludedFile) -> dict[str, Any]:
    record = {"path": escape_invalid_bytes(file.path), "reason": file.reason}
    if file.old_path:
        record["old_path"] = escape_invalid_bytes(file.old_path)
    return record


def _serialize_notice(notice: Notice) -> dict[str, Any]:
    return {
        "kind": notice.kind,
        "path": escape_invalid_bytes(notice.path),
        "line": notice.line,
        "text": escape_invalid_bytes(notices.format_notices(notice)),
    }


def _serialize_finding(finding: Finding) -> dict[str, Any]:
    return {
        "path": escape_invalid_bytes(finding.path),
        "line": finding.line,
        "source": escape_invalid_bytes(finding.source),
        "text": finding.text and escape_invalid_bytes(finding.text),
        "probability": finding.probability,
    }


def _serialize_review(review: Review) -> dict[str, Any]:
    return {
        "probability": review.probability,
        "reviewed_lines": review.reviewed_lines,
        "total_lines": review.total_lines,
        "dropped_findings": review.dropped_findings,
    }


def _serialize_since(since: SinceComparison) -> dict[str, Any]:
    return {
        "commit": since.commit,
        "name": escape_invalid_bytes(since.name),
        "places": [chunk.rank for chunk in since.chunks],
        "dropped": [{"path": escape_invalid_bytes(path), "line": line} for path, line in since.dropped],
    }


def serialize_file(file: RankedFile) -> dict[str, Any]:
    return {
        "rank": file.rank,
        "path": escape_invalid_bytes(file.path),
        "old_path": file.old_path and escape_invalid_bytes(file.old_path),
        **_serialize_scores(file),
        **_serialize_evidence(file.evidence),
    }


def serialize_chunk(chunk: RankedChunk) -> dict[str, Any]:
    return {
        "rank": chunk.rank,
        "tier": chunk.tier,
        "path": escape_invalid_bytes(chunk.path),
        "line": chunk.line,
        "end_line": chunk.end_line,
        "function": chunk.function and escape_invalid_bytes(chunk.function),
        "added": chunk.added,
        "deleted": chunk.deleted,
        "risk": chunk.risk,
        "fold": chunk.collapse_reason,
        "moved_from": chunk.moved_from and escape_invalid_bytes(chunk.moved_from),
        "reasons": list(map(escape_invalid_bytes, chunk.reasons)),
        "uncovered_lines": None if chunk.uncovered_lines is None else list(chunk.uncovered_lines),
        "removed": [
            {"kind": removal.kind, "old_line": removal.old_line, "text": escape_invalid_bytes(removal.text)}
            for removal in chunk.removals
        ],
        "unchanged_uses": _serialize_unchanged_uses(chunk),
    }


def _serialize_unchanged_uses(chunk: RankedChunk) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "path": escape_invalid_bytes(path), "line": line}
        for reason in chunk.reason_records
        if isinstance(reason, SignatureChange)
        for kind, locations in (("caller", reason.callers), ("override", reason.overrides))
        for path, line in locations
    ]


def _serialize_evidence(evidence: Evidence) -> dict[str, Any]:
    return {
        "places": [
            {"function": function and escape_invalid_bytes(function), "line": start, "end_line": end}
            for function, start, end in evidence.locations
        ],
        "earlier_fixes": [
            {
                "id": fix.id,
                "date": fix.date,
                "subject": escape_invalid_bytes(fix.subject),
                "same_lines": fix.rewrites_lines,
                "undone": fix.undone,
                "function": fix.function and escape_invalid_bytes(fix.function),
            }
            for fix in evidence.fixes
        ],
        "missing": [
            {
                "path": escape_invalid_bytes(co_change.path),
                "together": co_change.shared_commit_count,
                "commits": co_change.commit_count,
                "test": co_change.is_test,
            }
            for co_change in evidence.missing_co_changes
        ],
        "authors": [
            {"name": escape_invalid_bytes(author.name), "commits": author.commit_count}
            for author in evidence.authors
        ],
    }


def _serialize_scores(item: RankedItem) -> dict[str, Any]:
    return {
        "level": item.level,
        "percentile": item.percentile,
        "critical": item.critical,
        "risk": item.risk,
        "priority": item.assessment.priority,
        "added": item.added,
        "deleted": item.deleted,
        "metrics": {name: round(value, 6) for name, value in item.metrics.items()},
        "reasons": list(map(escape_invalid_bytes, item.reasons)),
    }


def format_strict_json(value: object) -> str:
    """Return `value` as one line of JSON. Raise ValueError for NaN or infinity, which JSON cannot represent."""
    return format_json(value, allow_nan=False)
