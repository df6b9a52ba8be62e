"""Updates the review order of a finished ranking after its chunks have gained findings or coverage."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import replace

from jitrisk.models.review_order import EFFORT_POWER
from jitrisk.models.tiers import Tier
from jitrisk.ranking.evidence.collect import MAX_HIGHLIGHTED_CHUNKS
from jitrisk.ranking.evidence.records import Finding
from jitrisk.ranking.results import RankedChunk, RankedFile, Ranking

_TIER_INDEXES = {tier: index for index, tier in enumerate(Tier)}


def get_probability(finding: Finding) -> float:
    return 1 if finding.probability is None else finding.probability


def compute_finding_priority(chunk: RankedChunk) -> float:
    """Return the defects that the findings of `chunk` predict, for its effort, or -1 if it has no finding.

    A finding without a probability is a fact rather than an estimate, and outranks all estimates.
    """
    if not chunk.findings:
        return -1
    if any(finding.probability is None for finding in chunk.findings):
        return math.inf
    return sum(map(get_probability, chunk.findings)) / math.pow(chunk.effort, EFFORT_POWER)


def get_earliest_tier(*tiers: Tier) -> Tier:
    return min(tiers, key=_TIER_INDEXES.__getitem__)


def reorder_plan(ranking: Ranking, chunks: Iterable[RankedChunk]) -> Ranking:
    """Return `ranking` with `chunks`, the updated records of its whole plan, sorted within their tiers.

    Critical files stay first and collapsed chunks last. Between them come the chunks with findings, by their
    priority, then those with uncovered lines, and then the others. The last two groups keep their order.
    """
    files = {file.path: file for file in ranking.files}

    def compute_sort_key(chunk: RankedChunk) -> tuple[float, ...]:
        file = files[chunk.path]
        group = _TIER_INDEXES[chunk.tier], bool(chunk.collapse_reason), not file.critical
        if chunk.findings:
            return *group, 0, -compute_finding_priority(chunk), file.rank, chunk.line
        return *group, 1, not chunk.uncovered_lines, chunk.rank

    ordered_chunks = sorted(chunks, key=compute_sort_key)
    plan = tuple(chunk._replace(rank=rank) for rank, chunk in enumerate(ordered_chunks, 1))
    chunks_by_path = defaultdict(list)
    for chunk in plan:
        chunks_by_path[chunk.path].append(chunk)

    since = ranking.since
    if since:
        new_keys = {(chunk.path, chunk.id) for chunk in since.chunks}
        since = since._replace(chunks=tuple(chunk for chunk in plan if (chunk.path, chunk.id) in new_keys))
    updated_files = tuple(_update_locations(file, chunks_by_path[file.path]) for file in ranking.files)
    return ranking._replace(plan=plan, files=updated_files, since=since)


def _update_locations(file: RankedFile, chunks: Sequence[RankedChunk]) -> RankedFile:
    """Return `file` with its highlighted locations and those of its findings, in the order of `chunks`."""
    locations = tuple(
        chunk.location for chunk in chunks if chunk.findings or chunk.location in file.evidence.locations
    )[:MAX_HIGHLIGHTED_CHUNKS]
    if not locations:
        return file
    return replace(file, line=locations[0].start, evidence=file.evidence._replace(locations=locations))
