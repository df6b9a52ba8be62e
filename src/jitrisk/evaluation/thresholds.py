"""Measures what a threshold on whole changes selects: how many changes, and how many that were fixed later."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jitrisk.evaluation.backtest_measures import combine_sort_keys
from jitrisk.evaluation.effort_measures import FloatArray, compute_effort_curve
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.triage.assessment import get_file_threshold
from jitrisk.settings import Settings

_LOW_RISK_THRESHOLDS = (0.1, 0.2, 0.3, 0.4)


class ReplayedTriage(NamedTuple):
    percentile: float | None
    risk: float
    added_count: int
    is_low_risk: bool
    """At the highest of `list_low_risk_thresholds`."""
    max_file_percentile: float = 0


def list_low_risk_thresholds(settings: Settings) -> list[float]:
    return sorted({*_LOW_RISK_THRESHOLDS, settings.low_risk})


class ThresholdEvaluator:
    """Measures selections of `triages`, which all have a percentile. `weights` is a bootstrap resample of them.

    Each result has the selection's `share` of the changes, its `defect_rate`, and its `defective_share` of all
    defective changes. `lines_added_defective_share` is the last for as many changes, selected by lines added.
    """

    def __init__(self, triages: Sequence[ReplayedTriage], is_defective: Sequence[bool]) -> None:
        self._percentiles, risks, added_counts, self._is_low_risk, self._file_percentiles = np.array(
            triages, float
        ).T
        self._is_defective = np.array(is_defective, float)
        self._risk_ranks = combine_sort_keys(-self._percentiles, -risks).astype(int)
        self._most_lines_ranks = combine_sort_keys(-added_counts).astype(int)
        self._fewest_lines_ranks = combine_sort_keys(added_counts).astype(int)

    def measure_low_risk(self, threshold: float, weights: FloatArray) -> dict[str, float]:
        """Measure the changes that are low risk with `low_risk` set to `threshold`."""
        has_no_risky_file = self._file_percentiles <= get_file_threshold(threshold)
        is_selected = self._is_low_risk * (self._percentiles < threshold) * has_no_risky_file
        return self._measure_selection(is_selected, weights, self._fewest_lines_ranks)

    def measure_level(self, threshold: float, weights: FloatArray) -> dict[str, float]:
        """Measure the changes whose percentile is at least `threshold`."""
        return self._measure_selection(self._percentiles >= threshold, weights, self._most_lines_ranks)

    def measure_riskiest(self, share: float, weights: FloatArray) -> dict[str, float]:
        """Measure the riskiest `share` of the changes."""
        defective_share = self._compute_defective_share(self._risk_ranks, share, weights)
        return self._build_measures(share, defective_share, weights, self._most_lines_ranks)

    def _measure_selection(
        self, is_selected: ArrayLike, weights: FloatArray, baseline_ranks: NDArray[np.int_]
    ) -> dict[str, float]:
        defects = weights * self._is_defective
        share = np.dot(weights, is_selected) / weights.sum()
        defective_share = np.dot(defects, is_selected) / (defects.sum() or math.nan)
        return self._build_measures(share, defective_share, weights, baseline_ranks)

    def _build_measures(
        self, share: float, defective_share: float, weights: FloatArray, baseline_ranks: NDArray[np.int_]
    ) -> dict[str, float]:
        overall_defect_rate = np.dot(weights, self._is_defective) / weights.sum()
        return {
            "share": share,
            "defect_rate": overall_defect_rate * defective_share / (share or math.nan),
            "defective_share": defective_share,
            "lines_added_defective_share": self._compute_defective_share(baseline_ranks, share, weights),
        }

    def _compute_defective_share(self, ranks: NDArray[np.int_], share: float, weights: FloatArray) -> float:
        """Return the share of the defective changes in the first `share` by `ranks`. A tie counts in proportion."""
        defects = weights * self._is_defective
        if not defects.any():
            return math.nan
        curve = compute_effort_curve(np.bincount(ranks, weights), np.bincount(ranks, defects))
        return float(np.interp(share, *curve))
