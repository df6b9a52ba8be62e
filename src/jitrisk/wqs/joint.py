"""The joint distribution (Eq. 2), counted exactly with bitsets that hold 64 fitted rows per word."""

lazy from collections.abc import Sequence

import numpy as np
lazy from numpy.typing import NDArray

lazy from jitrisk.wqs.marginal import IntArray, Marginal

# Fitted rows and query rows are processed in blocks of these sizes, so that the bitsets fit in the CPU cache.
_FITTED_BLOCK_ROWS = 2048
_QUERY_BLOCK_ROWS = 1024


def count_dominated_rows(marginals: Sequence[Marginal], limits: IntArray) -> IntArray:
    """Return, for each query (a column of `limits`), the number of fitted rows within all of its limits.

    `limits[i, j]` selects that many of metric i's lowest values. -1 selects every row, even one with no value.
    """
    fitted_count, query_count = len(marginals[0].counts), limits.shape[1]
    if fitted_count <= _FITTED_BLOCK_ROWS:
        bitset_tables = [_build_prefix_bitsets(marginal.order, fitted_count) for marginal in marginals]
        return _count_intersections(bitset_tables, limits)
    totals = np.zeros(query_count, np.intp)
    # Sorting each metric's limits once lets a single pass convert them to the limits within a block.
    sorted_limits = np.sort(limits, axis=1)
    sorted_indexes = [
        ascending.searchsorted(unsorted) for ascending, unsorted in zip(sorted_limits, limits, strict=True)
    ]
    for start in range(0, fitted_count, _FITTED_BLOCK_ROWS):
        bitset_tables, block_limits = [], np.empty_like(limits)
        for index, marginal in enumerate(marginals):
            counts = marginal.counts[start : start + _FITTED_BLOCK_ROWS]
            order = counts.argsort()[np.count_nonzero(counts == 0) :]
            bitset_tables.append(_build_prefix_bitsets(order, len(counts)))
            run_starts = sorted_limits[index].searchsorted(np.append(0, counts[order]))
            run_lengths = np.diff(run_starts, prepend=0, append=query_count)
            block_limits[index] = np.arange(-1, len(order) + 1).repeat(run_lengths)[sorted_indexes[index]]
        totals += _count_intersections(bitset_tables, block_limits)
    return totals


def _build_prefix_bitsets(order: IntArray, row_count: int) -> NDArray[np.uint64]:
    """Return a table whose entry c is the bitset of `order[:c]`. The last entry has all `row_count` bits set."""
    table = np.zeros((len(order) + 2, (row_count + 63) // 64), np.uint64)
    table[np.arange(1, len(order) + 1), order >> 6] = np.uint64(1) << (order & 63).astype(np.uint64)
    np.bitwise_or.accumulate(table, out=table)
    table[-1] = 2**64 - 1
    table[-1, -1] >>= np.uint64(-row_count % 64)
    return table


def _count_intersections(bitset_tables: Sequence[NDArray[np.uint64]], limits: IntArray) -> IntArray:
    """Return, for each query j, the size of the intersection of `bitset_tables[i][limits[i, j]]` over all i."""
    totals = np.empty(limits.shape[1], np.intp)
    for start in range(0, len(totals), _QUERY_BLOCK_ROWS):
        block = slice(start, start + _QUERY_BLOCK_ROWS)
        intersections = bitset_tables[0].take(limits[0, block], axis=0)
        for table, metric_limits in zip(bitset_tables[1:], limits[1:, block], strict=True):
            intersections &= table.take(metric_limits, axis=0)
        totals[block] = np.bitwise_count(intersections).sum(axis=1, dtype=np.uint16)
    return totals
