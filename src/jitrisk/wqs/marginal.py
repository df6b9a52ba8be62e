"""The marginal distribution of one metric: its ECDF (Eq. 1), entropy and rank correlation with another."""

import math

import numpy as np
lazy from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.intp]


class Marginal:
    """The empirical distribution of the non-NaN values of one column."""

    def __init__(self, column: FloatArray) -> None:
        present_rows = (column == column).nonzero()[0]
        self.size = len(present_rows)
        #: The indexes of the rows that have a value, in ascending order of value.
        self.order = present_rows[column[present_rows].argsort()]
        self._sorted_values = column[self.order]
        #: For each row, the number of values less than or equal to its value, or 0 if it has no value.
        self.counts = np.zeros(len(column), np.intp)
        self.counts[self.order] = self.count_at_most(self._sorted_values)

    def count_at_most(self, values: FloatArray) -> IntArray:
        """Return the number of fitted values less than or equal to each of `values`. NaN gives `size`."""
        return np.asarray(self._sorted_values.searchsorted(values, "right"))

    def compute_entropy(self) -> float:
        """Return the Shannon entropy, summed over the distinct scores."""
        frequencies = np.bincount(self.counts)[1:]
        probabilities = frequencies[frequencies > 0] / max(self.size, 1)
        return abs(float((probabilities * np.log(probabilities)).sum()))


def compute_spearman(x_counts: IntArray, y_counts: IntArray) -> float:
    """Return Spearman's rho of two `Marginal.counts` over the rows that have both values, or 0 if undefined."""
    if not (x_counts.all() and y_counts.all()):
        has_both = (x_counts > 0) & (y_counts > 0)
        x_counts, y_counts = x_counts[has_both], y_counts[has_both]
    x, y = _compute_centered_ranks(x_counts), _compute_centered_ranks(y_counts)
    # Avoid `x @ y`: the summation order of BLAS depends on the processor, which would make rankings differ.
    denominator = math.sqrt((x * x).sum() * (y * y).sum())
    return float((x * y).sum()) / denominator if denominator else 0.0


def _compute_centered_ranks(counts: IntArray) -> FloatArray:
    """Return the average ranks minus their mean, doubled so that they are integers."""
    frequencies = np.bincount(counts)
    ranks: FloatArray = 2.0 * frequencies.cumsum() - frequencies - len(counts)
    return ranks[counts]
