"""Builds the annotations that a code host or an editor shows: flagged chunks, notices and a model's findings."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from jitrisk.checks.records import Notice
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.records import REVIEWER_SOURCE, Finding
from jitrisk.ranking.messages import format_finding, format_reason
from jitrisk.ranking.reasons import FindingGroup
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.sections import DiffSection
from jitrisk.reporters import notices
from jitrisk.text import encode, sanitize_line


class AnnotationRule(NamedTuple):
    """A category of annotation. Code hosts store alerts by `id`, so an `id` must never change."""

    id: str
    title: str
    description: str


CRITICAL_PATH_RULE = AnnotationRule(
    "critical-path",
    "A change to a critical path",
    "The team lists this path as critical in .jitrisk.yml. Read every line that changed.",
)
HIGH_RISK_RULE = AnnotationRule(
    "high-risk",
    "High-risk code",
    "This file's change is among the riskiest in the repository's recent history, and this is where to start "
    "reading it. That is an estimate, and no fault has been found. `jitrisk explain PATH` gives the evidence.",
)
_REVIEWER_RULE = AnnotationRule(
    "reviewer-finding",
    "A language model's finding",
    "The model that `--review` called suspects a defect at this line. It can be wrong.",
)
_NOTICE_DESCRIPTION = (
    "A small change of this kind can matter more than its size suggests. Check that it is meant."
)


class Annotation(NamedTuple):
    rule: AnnotationRule
    path: str
    line: int
    """A single line, an added one if possible: GitHub shows an alert only if the diff adds all of its lines."""
    message: str
    fingerprint: str
    """Derived from the changed text, without line numbers, commits or scores, so that a rebase preserves it."""


def build_annotations(ranking: Ranking, flagged_sections: Sequence[DiffSection]) -> list[Annotation]:
    """Return an annotation for each of `flagged_sections` in order, each notice and each finding of a model."""
    annotations = [
        *map(_annotate_section, flagged_sections),
        *map(_annotate_notice, ranking.notices),
        *(_annotate_finding(finding) for finding in ranking.findings if finding.source == REVIEWER_SOURCE),
    ]
    # Code hosts merge alerts with equal fingerprints, so number identical edits in a file by line order.
    occurrence_counts = Counter[str]()
    for index, annotation in sorted(enumerate(annotations), key=lambda pair: pair[1].line):
        key = f"{annotation.rule.id}\0{annotation.path}\0{annotation.fingerprint}"
        occurrence_counts[key] += 1
        fingerprint = sha256(encode(f"{key}\0{occurrence_counts[key]}")).hexdigest()[:32]
        annotations[index] = annotation._replace(fingerprint=fingerprint)
    return annotations


def _annotate_section(section: DiffSection) -> Annotation:
    is_critical = section.file.is_critical
    title = "A critical path" if is_critical else "High-risk code"
    if section.function:
        title += f", in {section.function}"
    reasons = "; ".join(
        format_reason(reason)
        for reason in section.reason_records
        if not (isinstance(reason, FindingGroup) and reason.source == REVIEWER_SOURCE)
    )
    return Annotation(
        rule=CRITICAL_PATH_RULE if is_critical else HIGH_RISK_RULE,
        path=section.file.path,
        line=section.chunk.location.start if section.chunk else 1,
        message=sanitize_line(f"{title}: {reasons}." if reasons else f"{title}."),
        fingerprint=_hash_changed_lines(section),
    )


def _hash_changed_lines(section: DiffSection) -> str:
    """Hash the section's added lines, or its removed lines if it adds none, ignoring whitespace."""
    lines = [line for block in section.blocks for line in block]
    # Prefer the added lines, because a rebase can alter the lines that an unchanged edit replaces.
    sign = "+" if any(line.sign == "+" for line in lines) else "-"
    content = b"".join(b"".join(line.text.split()) for line in lines if line.sign == sign)
    return sign + sha256(content).hexdigest()


def _annotate_finding(finding: Finding) -> Annotation:
    message = sanitize_line(format_finding(finding.source, finding.text or ""))
    return Annotation(_REVIEWER_RULE, finding.path, finding.line, message, fingerprint=message)


def _annotate_notice(notice: Notice) -> Annotation:
    return Annotation(
        rule=AnnotationRule(f"notice-{notice.kind}", f"Notice: {notice.kind}", _NOTICE_DESCRIPTION),
        path=notice.path,
        line=notice.line,
        message=sanitize_line(f"{notice.kind.capitalize()}: {notices.format_notices(notice)}."),
        fingerprint=f"{notice.type}\0{notice.name}\0{notice.detail}",
    )
