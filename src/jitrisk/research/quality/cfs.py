"""Correlation-based feature selection (Hall, 1999) for a binary label.

Each metric is discretized by Fayyad and Irani's minimum description length (MDL) criterion. Correlation is
symmetrical uncertainty, and the search is best-first from the empty set.
"""

import heapq
from functools import cache
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

type FloatArray = NDArray[np.floating]
type BoolArray = NDArray[np.bool_]
type IntArray = NDArray[np.intp]

_MAX_STALE_EXPANSIONS = 5
"""The search stops after this many consecutive expansions without an improvement."""
_MIN_MERIT_IMPROVEMENT = 1e-5


def discretize_metrics(values: FloatArray, buggy: BoolArray) -> IntArray:
    """Return the bin index of each of `values`, transposed to one row per metric.

    A metric that carries no information about `buggy` has only bin 0.
    """
    bins = np.zeros(values.T.shape, np.intp)
    possible_counts = np.arange(len(buggy) + 1)
    nlogn = xlogy(possible_counts, possible_counts)
    for index, column in enumerate(np.ascontiguousarray(values.T)):
        order = column.argsort()
        sorted_values = column[order]
        value_boundaries = np.flatnonzero(sorted_values[1:] != sorted_values[:-1]) + 1
        row_counts = np.concatenate([[0], value_boundaries, [len(order)]])
        buggy_counts = np.concatenate([[0], buggy[order].cumsum()])[row_counts]
        if cut_points := _find_cut_points(row_counts, buggy_counts, nlogn):
            bins[index] = sorted_values[cut_points].searchsorted(column, "right")
    return bins


def _find_cut_points(row_counts: IntArray, buggy_counts: IntArray, nlogn: FloatArray) -> list[int]:
    """Return the indexes at which the MDL criterion recursively splits the sorted values.

    `row_counts` and `buggy_counts` are cumulative counts at each candidate cut point. `nlogn[n]` is n log n.
    """
    if len(row_counts) < 3:
        return []

    def compute_information(size: IntArray, buggy_size: IntArray) -> FloatArray:
        """Return the label entropy of a partition, multiplied by its `size`."""
        return np.asarray(nlogn[size] - nlogn[buggy_size] - nlogn[size - buggy_size])

    left_sizes, right_sizes = row_counts - row_counts[0], row_counts[-1] - row_counts
    left = compute_information(left_sizes, buggy_counts - buggy_counts[0])
    right = compute_information(right_sizes, buggy_counts[-1] - buggy_counts)
    total_size, total_information = left_sizes[-1], left[-1]
    if not total_information:
        return []
    best = int((left + right)[1:-1].argmin()) + 1
    # A cut's information gain must exceed its description length. That length depends on the number of classes
    # in each partition, but a partition with one class has zero entropy, so assuming two classes is exact.
    partition_entropies = left[best] / left_sizes[best] + right[best] / right_sizes[best]
    description_length = (
        log(total_size - 1) + log(7) - 2 * (total_information / total_size - partition_entropies)
    )
    if total_information - left[best] - right[best] <= description_length:
        return []
    left_cut_points = _find_cut_points(row_counts[: best + 1], buggy_counts[: best + 1], nlogn)
    right_cut_points = _find_cut_points(row_counts[best:], buggy_counts[best:], nlogn)
    return [*left_cut_points, int(row_counts[best]), *right_cut_points]


def select_features(bins: IntArray, buggy: BoolArray) -> list[int]:
    """Return the indexes of the subset of metrics with the highest merit, which can be empty.

    Merit rises with correlation to `buggy` and falls with redundancy. `bins` is from `discretize_metrics`.
    """
    informative_metrics = np.flatnonzero(bins.any(axis=1))
    if not len(informative_metrics):
        return []
    bins = bins[informative_metrics]
    entropies = _compute_entropies(bins)

    def compute_symmetrical_uncertainty(variable: IntArray) -> FloatArray:
        """Return the symmetrical uncertainty between each metric and `variable`."""
        entropy_sums = entropies + _compute_entropies(variable[None])
        joint_entropies = _compute_entropies(bins * (variable.max() + 1) + variable)
        uncertainties: FloatArray = 2 * (1 - joint_entropies / entropy_sums)
        return uncertainties

    relevance = compute_symmetrical_uncertainty(buggy.astype(np.intp))
    get_redundancy = cache(lambda index: compute_symmetrical_uncertainty(bins[index]))
    best_subset: tuple[int, ...] = ()
    best_merit, stale_expansions = 0.0, 0
    queue, visited = [(0.0, best_subset)], {best_subset}
    while queue and stale_expansions < _MAX_STALE_EXPANSIONS:
        selected = list(heapq.heappop(queue)[1])
        redundancy = sum(map(get_redundancy, selected), np.zeros(len(bins)))
        # `merits[i]` is the merit of `selected` with metric i added.
        total_relevance = relevance[selected].sum() + relevance
        merits = total_relevance / np.sqrt(redundancy[selected].sum() + 2 * redundancy + 1)
        merits[selected] = 0
        stale_expansions += 1
        candidate_count = min(_MAX_STALE_EXPANSIONS, len(bins) - len(selected))
        for index in np.argsort(-merits, kind="stable")[:candidate_count]:
            subset = tuple(sorted([*selected, int(index)]))
            if subset not in visited:
                visited.add(subset)
                heapq.heappush(queue, (-merits[index], subset))
                if merits[index] > best_merit + _MIN_MERIT_IMPROVEMENT:
                    best_subset, best_merit, stale_expansions = subset, merits[index], 0
    return [int(informative_metrics[index]) for index in best_subset]


def _compute_entropies(bins: IntArray) -> FloatArray:
    """Return the Shannon entropy of each row of `bins`."""
    bin_count = int(bins.max()) + 1
    # Offsetting each row's bins lets one `bincount` call count all rows.
    offset_bins = bins + bin_count * np.arange(len(bins))[:, None]
    frequencies = np.bincount(offset_bins.ravel(), minlength=bin_count * len(bins)).reshape(-1, bin_count)
    probabilities = frequencies / bins.shape[1]
    entropies: FloatArray = -xlogy(probabilities, probabilities).sum(axis=1)
    return entropies
