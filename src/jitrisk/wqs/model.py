"""The WQS model: directions (Algorithm 2), weights (section 4.3) and the two aggregations (Eq. 2 and 3)."""

lazy from collections.abc import Sequence

import numpy as np
lazy from numpy.typing import ArrayLike

from jitrisk.wqs.joint import count_dominated_rows
from jitrisk.wqs.marginal import FloatArray, IntArray, Marginal, compute_spearman

#: With more rows, the dependency weights are estimated from the joint scores of `SAMPLE_ROWS` seeded random rows.
MAX_EXACT_ROWS = 100_000
SAMPLE_ROWS = 20_000
# The last bit of a logarithm differs between processors. Rounding keeps that from changing scores and ties.
_ROUNDING_DIGITS = 12


def fit(values: ArrayLike, directions: Sequence[int], *, max_dependency: float = 1.0) -> Model:
    """Fit a model to `values`, an array of n rows and k metrics.

    Each of the k `directions` is +1 (high values score high), -1 (low values score high), or 0 to infer it from
    the metric's correlation with the first metric that has a direction. If all are 0, the first is +1.

    A metric's weight is proportional to 1 minus its dependency, which is capped at `max_dependency`. With the
    paper's value of 1, a metric that determines the joint scores by itself gets weight 0.
    """
    columns = _to_columns(values, len(directions))
    if not columns.size:
        raise ValueError("`values` is empty: expected at least one row and one metric")
    for direction in directions:
        if direction not in (-1, 0, 1):
            raise ValueError(f"invalid direction {direction!r} in `directions`: expected +1, -1 or 0")
    if not 0 <= max_dependency <= 1:
        raise ValueError(f"invalid `max_dependency` {max_dependency!r}: expected a number from 0 to 1")
    signs = [int(direction) for direction in directions]
    anchor_index = next((index for index, sign in enumerate(signs) if sign), 0)
    anchor_sign = signs[anchor_index] = signs[anchor_index] or 1
    marginals = [Marginal(column * (sign or 1)) for column, sign in zip(columns, signs, strict=True)]
    for index, sign in enumerate(signs):
        if not sign:
            rho = compute_spearman(marginals[anchor_index].counts, marginals[index].counts) * anchor_sign
            signs[index] = anchor_sign if rho >= 0 else -anchor_sign
            if signs[index] < 0:
                marginals[index] = Marginal(-columns[index])
    return Model(marginals, tuple(signs), max_dependency)


class Model:
    """A fitted WQS model. Each method applies to the fitted rows if `rows` is omitted.

    A constant metric has weight 0, unless all metrics are constant. A metric that is NaN in every fitted row is
    ignored in all rows. A row that has no metric values scores NaN.
    """

    def __init__(
        self, marginals: list[Marginal], directions: tuple[int, ...], max_dependency: float = 1.0
    ) -> None:
        self.directions = directions
        self._marginals = marginals
        self._sizes = np.array([[marginal.size] for marginal in marginals])
        counts = np.array([marginal.counts for marginal in marginals])
        # `Marginal.counts` marks a missing value with 0, but `_compute_counts` must return -1 for it.
        self._fitted_counts: IntArray = counts - (counts == 0)
        self._fitted_joint_scores: FloatArray | None = None

        entropies = np.array([marginal.compute_entropy() for marginal in marginals])
        self.entropy_weights = _normalize_weights(entropies, fallback=self._sizes[:, 0] > 0)
        dependencies = np.minimum(self._compute_dependencies(counts), max_dependency)
        independence = (1 - dependencies) * (entropies > 0)
        self.dependency_weights = _normalize_weights(independence, fallback=self.entropy_weights > 0)
        self.weights = _normalize_weights(
            self.entropy_weights * self.dependency_weights, fallback=self.entropy_weights
        )

    def normalize(self, rows: ArrayLike | None = None) -> FloatArray:
        """Return the m x k ECDF scores of `rows` (Eq. 1). A value below all n fitted values scores 1/(n + 1)."""
        counts = self._compute_counts(rows)
        scores: FloatArray = np.maximum(counts / np.maximum(self._sizes, 1), 1 / (self._sizes + 1))
        scores[counts < 0] = np.nan
        return scores.T

    def score(self, rows: ArrayLike | None = None) -> FloatArray:
        """Return the WQS of each row (Eq. 3): the weighted product of its non-missing ECDF scores."""
        log_scores = np.log(self.normalize(rows).T)
        is_present = log_scores == log_scores
        log_scores[~is_present] = 0
        weights = self.weights[:, None] * is_present
        has_zero_weight = ~weights.any(axis=0)
        weights[:, has_zero_weight] = is_present[:, has_zero_weight]
        # The built-in `sum` adds one metric at a time. With `ndarray.sum`, the summation order, and so a row's
        # score, would depend on the number of rows.
        with np.errstate(invalid="ignore"):
            scores: FloatArray = np.asarray(np.exp(sum(weights * log_scores) / sum(weights)))
        return scores.round(_ROUNDING_DIGITS)

    def score_joint(self, rows: ArrayLike | None = None) -> FloatArray:
        """Return the QS of each row (Eq. 2): the fraction of fitted rows that score no higher in any of its metrics.

        The denominator counts the fitted rows that have all of the row's metrics. If there are none, QS is 0.
        """
        if rows is not None:
            return self._compute_joint_scores(self._compute_counts(rows))
        if self._fitted_joint_scores is None:
            self._fitted_joint_scores = self._compute_joint_scores(self._fitted_counts)
        return self._fitted_joint_scores.copy()

    def _compute_counts(self, rows: ArrayLike | None) -> IntArray:
        """Return a k x m array: the number of fitted values that score at most each value, or -1 if missing."""
        if rows is None:
            return self._fitted_counts
        columns = _to_columns(rows, len(self.directions)) * np.array(self.directions)[:, None]
        counts = np.array(
            [
                marginal.count_at_most(column)
                for marginal, column in zip(self._marginals, columns, strict=True)
            ]
        )
        counts[np.isnan(columns) | (self._sizes == 0)] = -1
        return counts

    def _compute_joint_scores(self, counts: IntArray) -> FloatArray:
        fitted_count = self._fitted_counts.shape[1]
        is_present = counts >= 0
        comparable_counts = np.full(counts.shape[1], fitted_count)
        incomplete = [index for index, marginal in enumerate(self._marginals) if marginal.size < fitted_count]
        if incomplete:
            limits = np.where(is_present[incomplete], self._sizes[incomplete], -1)
            comparable_counts = count_dominated_rows([self._marginals[index] for index in incomplete], limits)
        scores = count_dominated_rows(self._marginals, counts) / np.maximum(comparable_counts, 1)
        return np.where(is_present.any(axis=0), scores, np.nan)

    def _compute_dependencies(self, counts: IntArray) -> FloatArray:
        """Return the absolute rank correlation of each metric with the joint scores."""
        fitted_count = counts.shape[1]
        if fitted_count <= MAX_EXACT_ROWS:
            joint_scores = self.score_joint()
        else:
            # Unlike `Generator`, `RandomState` guarantees the same sequence in every numpy release.
            sample = np.random.RandomState(0).permutation(fitted_count)[:SAMPLE_ROWS]
            joint_scores = self._compute_joint_scores(self._fitted_counts[:, sample])
            counts = counts[:, sample]
        joint_counts = Marginal(joint_scores).counts
        return np.array([min(abs(compute_spearman(column, joint_counts)), 1) for column in counts], float)


def _to_columns(rows: ArrayLike, metric_count: int) -> FloatArray:
    """Validate the shape of `rows`, and return its transpose as floats."""
    values = np.asarray(rows, float)
    if values.shape == (0,):
        values = values.reshape(0, metric_count)
    if values.ndim != 2 or values.shape[1] != metric_count:
        raise ValueError(f"expected rows of {metric_count} metrics, not an array of shape {values.shape}")
    return values.T


def _normalize_weights(raw_weights: FloatArray, fallback: ArrayLike) -> FloatArray:
    """Scale `raw_weights` to sum to 1. If all are 0, use `fallback`; if that is all 0 too, use equal weights."""
    for candidate in (raw_weights, np.asarray(fallback, float), np.ones(len(raw_weights))):
        if total := candidate.sum():
            break
    weights: FloatArray = candidate / total
    return weights.round(_ROUNDING_DIGITS)
