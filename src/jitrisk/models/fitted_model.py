"""A fitted WQS model as plain values, so that the cache can store it and a prediction needs no numpy."""

from bisect import bisect_right
from collections.abc import Sequence
from math import exp, isnan, log, nan

from jitrisk.named_tuple import NamedTuple
lazy from jitrisk import wqs

type Row = Sequence[float]

# Fitting takes quadratic time, and more rows than this barely change the weights.
_MAX_FITTED_ROWS = 2048
# A dependency near 1 also arises when the other metrics barely vary, and then it does not show redundancy.
# The cap is above the dependencies of real histories, and leaves a metric a tenth of its entropy weight.
_MAX_DEPENDENCY = 0.9


class FittedModel(NamedTuple):
    """Each field has one element per metric. Predictions equal those of the `wqs.Model` that it comes from."""

    directions: Sequence[int]
    weights: Sequence[float]
    sorted_values: Sequence[Sequence[float]]
    """The fitted values times the metric's direction, without NaN."""

    def normalize(self, row: Row) -> list[float]:
        """Return the ECDF score of each metric in `row`, or NaN if it is missing. Extra columns are ignored."""
        return [
            (bisect_right(values, value * direction) / len(values) or 1 / (len(values) + 1))
            if values and not isnan(value)
            else nan
            for value, direction, values in zip(row, self.directions, self.sorted_values, strict=False)
        ]

    def predict(self, row: Row) -> float:
        """Return the WQS of `row`: the weighted geometric mean of its scores, or 1 if it has none."""
        weighted_sum = weight_sum = 0.0
        scores = self.normalize(row)
        for score, weight in zip(scores, self.weights, strict=True):
            if not isnan(score):
                weighted_sum += weight * log(score)
                weight_sum += weight
        if not weight_sum:  # Only metrics without a weight are present, so they count equally.
            logarithms = [log(score) for score in scores if not isnan(score)]
            weighted_sum, weight_sum = sum(logarithms), len(logarithms) or 1
        return round(exp(weighted_sum / weight_sum), 12)


def fit_model(rows: Sequence[Row], directions: Sequence[int]) -> FittedModel:
    """Fit a model on the first `len(directions)` columns of `rows`."""
    metric_count = len(directions)
    fitted_rows = [row[:metric_count] for row in rows[:: 1 + len(rows) // _MAX_FITTED_ROWS]]
    fitted_rows = fitted_rows or [[0.0] * metric_count]
    model = wqs.fit(fitted_rows, directions, max_dependency=_MAX_DEPENDENCY)
    sorted_values = [
        sorted([value * direction for value in column if not isnan(value)])
        for column, direction in zip(zip(*fitted_rows, strict=True), model.directions, strict=True)
    ]
    return FittedModel(model.directions, model.weights.tolist(), sorted_values)
