"""Effort-aware measures of a ranking.

Each function takes the items' `effort` and `defects` (0 or 1, or counts) in review order.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jitrisk.named_tuple import NamedTuple

FloatArray = NDArray[np.float64]
EFFORT_BUDGET = 0.2
"""The fraction of the total effort at which precision and recall are measured."""


class EffortCutoffMeasures(NamedTuple):
    precision: float
    recall: float
    f1: float


def compute_effort_curve(effort: ArrayLike, defects: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Return the cumulative fractions of `effort` and of `defects` after each item, starting at (0, 0)."""
    return _compute_cumulative_fractions(effort), _compute_cumulative_fractions(defects)


def compute_popt(effort: ArrayLike, defects: ArrayLike, cutoff: float = 1.0) -> float:
    """Return the area under the effort curve up to `cutoff`, scaled from 0 (worst order) to 1 (optimal order).

    Return NaN if all orders have the same area, as when there are no defects.
    """
    effort, defects = np.asarray(effort, float), np.asarray(defects, float)
    density = np.divide(defects, effort, out=np.where(defects > 0, np.inf, 0), where=effort > 0)
    optimal_order = density.argsort()[::-1]
    return compute_popt_from_optimal(
        (effort, defects), (effort[optimal_order], defects[optimal_order]), cutoff
    )


def compute_popt_from_optimal(
    actual: tuple[FloatArray, FloatArray], optimal: tuple[FloatArray, FloatArray], cutoff: float = 1.0
) -> float:
    """Return Popt like `compute_popt`, from (effort, defects) in the `actual` and in the `optimal` order."""
    optimal_effort, optimal_defects = optimal
    min_area = _compute_area(optimal_effort[::-1], optimal_defects[::-1], cutoff)
    max_area = _compute_area(optimal_effort, optimal_defects, cutoff)
    if max_area - min_area < 1e-12:
        return math.nan
    return (_compute_area(*actual, cutoff) - min_area) / (max_area - min_area)


def measure_at_effort(
    effort: ArrayLike, defects: ArrayLike, cutoff: float = EFFORT_BUDGET
) -> EffortCutoffMeasures:
    """Measure the items up to and including the one that reaches the fraction `cutoff` of the effort.

    Recall and F1 are NaN if there are no defects.
    """
    is_defective = np.asarray(defects) > 0
    reviewed_count = min(int(_compute_cumulative_fractions(effort).searchsorted(cutoff)), len(is_defective))
    true_positives, defective_count = int(is_defective[:reviewed_count].sum()), int(is_defective.sum())
    precision = true_positives / reviewed_count if reviewed_count else math.nan
    if not defective_count:
        return EffortCutoffMeasures(precision, math.nan, math.nan)
    recall = true_positives / defective_count
    return EffortCutoffMeasures(precision, recall, 2 * true_positives / (reviewed_count + defective_count))


def _compute_cumulative_fractions(values: ArrayLike) -> FloatArray:
    cumulative_sums = np.append(0.0, np.cumsum(values, dtype=float))
    fractions: FloatArray = cumulative_sums / (cumulative_sums[-1] or 1)
    return fractions


def _compute_area(effort: FloatArray, defects: FloatArray, cutoff: float) -> float:
    """Return the area under the effort curve from 0 to `cutoff`."""
    x, y = compute_effort_curve(effort, defects)
    end = int(x.searchsorted(cutoff))
    if end < len(x):
        y_at_cutoff = np.interp(cutoff, x[: end + 1], y[: end + 1])
        x, y = np.append(x[:end], cutoff), np.append(y[:end], y_at_cutoff)
    return float(np.trapezoid(y, x))
