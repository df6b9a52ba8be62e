"""Sorts the chunks of a change by priority, which is risk for effort. `models.tiers` makes the review order."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from jitrisk.diff.chunking import CollapseReason, LineReference
from jitrisk.diff.chunks import Chunk, ChunkId
from jitrisk.diff.reader import FileChange
from jitrisk.diff.removals import Removal, RemovalKind
from jitrisk.named_tuple import NamedTuple

HUNK_OVERHEAD_LINES = 5
"""The effort of reading the context of a hunk."""
BUDGET_SHARE = 0.2
MIN_BUDGET_LINES = 40
"""A change that takes only a few minutes is read whole."""
MAX_BUDGET_LINES = 400
"""About what a careful reviewer reads in an hour."""
EFFORT_POWER = 0.85
"""Priority is risk over effort to this power. With a power of 1, one-line edits would fill the first tier."""
_REPEAT_RISK_FACTOR = 0.1
# Two short edits can be equal by chance. A pair counts as a repeat only if it has this many lines.
_MIN_PAIR_REPEAT_LINES = 5
_MAX_PROMOTED_CHECKS = 2


class ScoredChunk(NamedTuple):
    file: FileChange
    chunk: Chunk
    risk: float
    effort: int
    collapse_reason: CollapseReason | None
    same_edit_as: LineReference | None = None
    """The start of the chunk whose edit this one repeats."""
    repeat_count: int = 0
    """The number of collapsed chunks that repeat this one."""
    removals: tuple[Removal, ...] = ()

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def id(self) -> ChunkId:
        return self.chunk.id

    @property
    def dependencies(self) -> tuple[ChunkId, ...]:
        return self.chunk.dependencies


class ReviewItem(Protocol):
    """The attributes of a chunk that the review budget depends on."""

    @property
    def effort(self) -> int: ...

    @property
    def collapse_reason(self) -> CollapseReason | None: ...


def create_scored_chunk(file: FileChange, chunk: Chunk, risk: float) -> ScoredChunk:
    effort = chunk.added_count + chunk.removed_count + HUNK_OVERHEAD_LINES * len(chunk.hunk_ranges)
    return ScoredChunk(file, chunk, risk, effort, chunk.collapse_reason)


def order_chunks(chunks: Sequence[ScoredChunk], *, by_effort: bool = True) -> list[ScoredChunk]:
    """Return `chunks` by priority: those of critical files, then the others, then the collapsed ones.

    Each group is sorted by risk, which is divided by effort if `by_effort`. Ties keep their order.
    """

    def compute_sort_key(scored: ScoredChunk) -> tuple[bool, bool, float]:
        priority = scored.risk / scored.effort**EFFORT_POWER if by_effort else scored.risk
        return bool(scored.collapse_reason), not scored.file.is_critical, -priority

    replacements = _collapse_repeats(sorted(chunks, key=compute_sort_key))
    updated_chunks = [replacements.get((scored.file.path, scored.chunk.id), scored) for scored in chunks]
    ordered_chunks = sorted(updated_chunks, key=compute_sort_key)
    if by_effort:
        ordered_chunks = sorted(_promote_removed_checks(ordered_chunks), key=compute_sort_key)
    return ordered_chunks


def _collapse_repeats(ordered_chunks: Sequence[ScoredChunk]) -> dict[tuple[str, ChunkId], ScoredChunk]:
    """Return updated records, by path and chunk id, for each group of chunks that make the same edit.

    The first chunk of a group stays expanded, and the others are collapsed.
    """
    groups = defaultdict(list)
    for scored in ordered_chunks:
        if not scored.collapse_reason:
            groups[scored.chunk.detail.edit_hash].append(scored)

    updated_chunks = []
    for first, *others in groups.values():
        # Every line of a critical file must be read, even if it repeats another edit.
        repeats = [scored for scored in others if not scored.file.is_critical]
        line_count = first.chunk.added_count + first.chunk.removed_count
        if len(repeats) < (1 if line_count >= _MIN_PAIR_REPEAT_LINES else 2):
            continue
        updated_chunks.append(first._replace(repeat_count=len(repeats)))
        updated_chunks += [
            scored._replace(
                risk=round(scored.risk * _REPEAT_RISK_FACTOR, 9),
                collapse_reason=CollapseReason.REPEATED,
                same_edit_as=LineReference(first.file.path, first.file.diff.get_line_range(first.chunk)[0]),
            )
            for scored in repeats
        ]
    return {(scored.file.path, scored.chunk.id): scored for scored in updated_chunks}


def _promote_removed_checks(ordered_chunks: Sequence[ScoredChunk]) -> list[ScoredChunk]:
    """Raise the risk of the first chunks that remove a check, so that they sort into the review budget.

    Such a chunk has only a line or two, and would otherwise rank below any dense new code.
    """
    result = list(ordered_chunks)
    check_indexes = [
        index
        for index, scored in enumerate(result)
        if not scored.collapse_reason
        and any(removal.kind is RemovalKind.CHECK for removal in scored.removals)
    ]
    if not check_indexes:
        return result
    median_chunk = result[count_chunks_within_budget(result) // 2]
    for index in check_indexes[:_MAX_PROMOTED_CHECKS]:
        scored = result[index]
        min_risk = round(1.001 * median_chunk.risk * (scored.effort / median_chunk.effort) ** EFFORT_POWER, 9)
        result[index] = scored._replace(risk=max(scored.risk, min_risk))
    return result


def count_chunks_within_budget(ordered_chunks: Sequence[ReviewItem]) -> int:
    """Return how many leading chunks fit in 20% of the total effort, clamped to 40..400 lines."""
    budget = max(BUDGET_SHARE * sum([chunk.effort for chunk in ordered_chunks]), MIN_BUDGET_LINES)
    spent_effort = 0
    for chunk_count, chunk in enumerate(ordered_chunks):
        exceeds_budget = (
            spent_effort + chunk.effort / 2 > budget or spent_effort + chunk.effort > MAX_BUDGET_LINES
        )
        if chunk_count and (chunk.collapse_reason or exceeds_budget):
            return chunk_count
        spent_effort += chunk.effort
    return len(ordered_chunks)
