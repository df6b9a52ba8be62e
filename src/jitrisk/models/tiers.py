"""Arranges chunks in three tiers by priority, and each tier in an order that a reviewer can follow."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Protocol

from jitrisk.diff.chunks import ChunkId
from jitrisk.models.review_order import ReviewItem, count_chunks_within_budget

_NEXT_TIER_SHARE = 0.5
"""The first two tiers together have about this share of the change's effort."""


class Tier(StrEnum):
    """The values are released as the JSON key `tier`."""

    FIRST = "first"
    NEXT = "next"
    REST = "rest"


class TieredItem(ReviewItem, Protocol):
    """The attributes of a chunk that its position in the review order depends on."""

    @property
    def path(self) -> str: ...

    @property
    def id(self) -> ChunkId: ...

    @property
    def dependencies(self) -> Collection[ChunkId]:
        """The chunks of the same file that add a definition which this chunk uses."""


def arrange_in_tiers[T: TieredItem](
    chunks_by_priority: Sequence[T], file_ranks: Mapping[str, int]
) -> Iterator[tuple[Tier, T]]:
    """Yield each chunk with its tier, in review order. Collapsed chunks must be last, and stay last.

    In the first tier, which reports list beneath the files, files follow `file_ranks`. In the others, they
    follow the priority of their first chunk. Within a file, a definition precedes its uses, and other chunks
    are in line order.
    """
    first_end = count_chunks_within_budget(chunks_by_priority)
    expanded_end = max(first_end, sum([not chunk.collapse_reason for chunk in chunks_by_priority]))
    next_end = min(expanded_end, max(first_end, _count_chunks_within_share(chunks_by_priority)))
    groups = (
        (Tier.FIRST, chunks_by_priority[:first_end]),
        (Tier.NEXT, chunks_by_priority[first_end:next_end]),
        (Tier.REST, chunks_by_priority[next_end:expanded_end]),
        (Tier.REST, chunks_by_priority[expanded_end:]),
    )
    for tier, chunks in groups:
        chunks_by_path = defaultdict(list)
        for chunk in chunks:
            chunks_by_path[chunk.path].append(chunk)
        paths = sorted(chunks_by_path, key=file_ranks.__getitem__) if tier is Tier.FIRST else chunks_by_path
        for path in paths:
            for chunk in _order_within_file(chunks_by_path[path]):
                yield tier, chunk


def _count_chunks_within_share(chunks: Sequence[ReviewItem]) -> int:
    """Return how many leading `chunks` lie at least half within `_NEXT_TIER_SHARE` of the total effort."""
    remaining_effort = _NEXT_TIER_SHARE * sum([chunk.effort for chunk in chunks])
    for chunk_count, chunk in enumerate(chunks):
        if chunk.effort / 2 > remaining_effort:
            return chunk_count
        remaining_effort -= chunk.effort
    return len(chunks)


def _order_within_file[T: TieredItem](chunks: Sequence[T]) -> Iterator[T]:
    """Yield `chunks` in line order, with each one's dependencies moved ahead of it."""
    chunks_by_id = {chunk.id: chunk for chunk in chunks}
    visited_ids: set[ChunkId] = set()
    yielded_ids: set[ChunkId] = set()
    # An iterative depth-first search, since a generated chain of calls could exceed the recursion limit.
    stack = sorted(chunks_by_id, key=_get_position, reverse=True)
    while stack:
        chunk_id = stack.pop()
        if chunk_id not in visited_ids:
            visited_ids.add(chunk_id)
            dependencies = chunks_by_id[chunk_id].dependencies
            pending_ids = [
                other for other in dependencies if other in chunks_by_id and other not in visited_ids
            ]
            stack += [chunk_id, *sorted(pending_ids, key=_get_position, reverse=True)]
        elif chunk_id not in yielded_ids:
            yielded_ids.add(chunk_id)
            yield chunks_by_id[chunk_id]


def _get_position(chunk_id: ChunkId) -> tuple[int, int]:
    return chunk_id.new_start, chunk_id.old_start
