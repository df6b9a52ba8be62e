"""Adds the findings of other tools and reviewers to a finished ranking, and raises their chunks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from jitrisk.models.tiers import Tier, arrange_in_tiers
from jitrisk.ranking.evidence.records import Finding
from jitrisk.ranking.reasons import FindingGroup, OmittedFindings, Reason
from jitrisk.ranking.reordering import (
    compute_finding_priority,
    get_earliest_tier,
    get_probability,
    reorder_plan,
)
from jitrisk.ranking.results import RankedChunk, Ranking
from jitrisk.ranking.triage.records import Blocker, BlockerType

__all__ = ["Finding", "apply_findings"]

_MAX_GROUPS_PER_CHUNK = 2


def apply_findings(ranking: Ranking, findings: Iterable[Finding]) -> Ranking:
    """Return `ranking` with each of `findings` on its chunk, in addition to those of earlier calls.

    A finding must be on an added line, or on the line next to a deletion. Any other is dropped.
    Its chunk is expanded and moves to the first tier, where `compute_finding_priority` orders it. A finding that
    has a probability and no text is only an estimate, so such chunks fill each tier only up to its budget.
    No level changes, and no chunk moves to a later tier. A change with a reported finding is not low risk.
    """
    ranks_by_line = _index_chunks_by_line(ranking.plan)
    findings_by_rank = defaultdict(list)
    for finding in findings:
        if rank := ranks_by_line.get((finding.path, finding.line)):
            findings_by_rank[rank].append(finding)
    if not findings_by_rank:
        return ranking

    chunks = [_add_findings(chunk, findings_by_rank.get(chunk.rank, ())) for chunk in ranking.plan]
    ranking = reorder_plan(ranking, _raise_tiers(ranking, chunks))
    blockers = (Blocker(BlockerType.FINDING, finding.path) for finding in ranking.findings)
    return ranking._replace(triage=ranking.triage.revoke_low_risk(blockers))


def _index_chunks_by_line(chunks: Sequence[RankedChunk]) -> dict[tuple[str, int], int]:
    """Map each path and line that a finding can refer to, to the rank of its chunk."""
    ranks_by_line = {
        (chunk.path, line): chunk.rank
        for chunk in chunks
        for line in (chunk.line, *(hunk_range.new_start for hunk_range in chunk.ranges))
    }
    # A line that one chunk adds can also be next to another chunk's deletion.
    return ranks_by_line | {(chunk.path, line): chunk.rank for chunk in chunks for line in chunk.added_lines}


def _add_findings(chunk: RankedChunk, new_findings: Sequence[Finding]) -> RankedChunk:
    if not new_findings:
        return chunk
    findings = sorted(dict.fromkeys([*chunk.findings, *new_findings]), key=get_probability, reverse=True)
    other_reasons = [
        reason for reason in chunk.reason_records if not isinstance(reason, FindingGroup | OmittedFindings)
    ]
    return chunk._replace(
        findings=tuple(findings),
        collapse_reason=None,
        reason_records=(*_group_findings(findings), *other_reasons),
    )


def _group_findings(findings: Sequence[Finding]) -> Iterator[Reason]:
    """Yield a reason for each of the first distinct texts of `findings`, and then one that counts the rest."""
    lines_by_message = defaultdict(list)
    for finding in findings:
        if finding.text:
            lines_by_message[finding.source, finding.text].append(finding.line)
    groups = list(lines_by_message.items())
    for (source, text), lines in groups[:_MAX_GROUPS_PER_CHUNK]:
        yield FindingGroup(source, text, tuple(sorted(set(lines))))
    if omitted_count := sum(len(lines) for _, lines in groups[_MAX_GROUPS_PER_CHUNK:]):
        yield OmittedFindings(omitted_count)


def _raise_tiers(ranking: Ranking, chunks: Sequence[RankedChunk]) -> Iterator[RankedChunk]:
    """Yield `chunks` with the priority ranks and tiers that their findings give them."""

    def compute_sort_key(chunk: RankedChunk) -> tuple[float, ...]:
        return -compute_finding_priority(chunk), chunk.priority_rank

    chunks_by_priority = [
        chunk._replace(priority_rank=rank)
        for rank, chunk in enumerate(sorted(chunks, key=compute_sort_key), 1)
    ]
    for tier, chunk in arrange_in_tiers(chunks_by_priority, {file.path: file.rank for file in ranking.files}):
        if any(finding.text or finding.probability is None for finding in chunk.findings):
            yield chunk._replace(tier=Tier.FIRST)
        else:
            yield chunk._replace(tier=get_earliest_tier(tier, chunk.tier)) if chunk.findings else chunk
