"""Line-level recall at 20% of the review effort, which the JSON report calls `reach_20`.

A change costs its added and removed lines, plus an overhead for each hunk. A review order pays for each line
once, and pays the overhead for each hunk or partial hunk, so smaller chunks cost more in total. A defect is a
pair of a fix and a commit that it blames. It has weight 1, divided equally among its lines.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jitrisk.evaluation.effort_measures import EFFORT_BUDGET, FloatArray
from jitrisk.evaluation.review_units import ChangeReview
from jitrisk.history.szz import Defect
from jitrisk.named_tuple import NamedTuple

MIN_LARGE_CHANGE_LINES = 100
"""A smaller change is reviewed in full, so the order within it is not measured."""
_CHUNK_ORDERS = ("jitrisk", "exposure", "random")
_FILE_ORDERS = ("files", "most_lines", "path_order")
REVIEW_ORDERS = (*_CHUNK_ORDERS, *_FILE_ORDERS)


class DefectCoverage(NamedTuple):
    """How much of a defect lies within the effort budget of its change."""

    review: ChangeReview
    defect: Defect
    covered_share: float
    """The fraction of the defect's lines that are within the budget."""
    path: str
    line: int
    """An example line of the defect, which is within the budget if any of its lines is."""


class _DefectLine(NamedTuple):
    unit_index: int
    change_index: int
    cost_offset: int
    """The review.effort from the start of the unit through this line."""
    defect_index: int
    path: str
    line: int


class LineRecallEvaluator:
    """Measures one of `REVIEW_ORDERS`. The units are sorted once, and reused for each bootstrap resample."""

    def __init__(
        self, reviews: Sequence[ChangeReview], order: str, budget_share: float = EFFORT_BUDGET
    ) -> None:
        self._reviews, self._order, self._budget_share = reviews, order, budget_share
        self._change_costs = np.array([review.effort for review in reviews], float)
        self._defect_counts = np.array([len(review.defects) for review in reviews], float)
        self._is_large = np.array([review.line_count >= MIN_LARGE_CHANGE_LINES for review in reviews], bool)

        units = [
            (change_index, unit)
            for change_index, review in enumerate(reviews)
            for unit in (review.chunk_units if order in _CHUNK_ORDERS else review.file_units)
        ]
        self._unit_changes = np.array([change_index for change_index, _ in units], np.intp)
        self._unit_costs = np.array([unit.effort for _, unit in units], float)

        self._lines = [
            _DefectLine(unit_index, change_index, *defect_line)
            for unit_index, (change_index, unit) in enumerate(units)
            for defect_line in unit.defect_lines
        ]
        self._line_units = np.array([line.unit_index for line in self._lines], np.intp)
        self._line_changes = self._unit_changes[self._line_units]
        self._line_offsets = np.array([line.cost_offset for line in self._lines], float)
        self._line_weights = np.array([1 / len(self._get_defect(line).lines) for line in self._lines])

        # Seeded random numbers break ties. Otherwise an order with many ties would benefit from path order.
        tie_breakers = np.random.RandomState(0).random_sample(len(units))
        scores = np.array([unit.sort_keys.get(order, (0, 0)) for _, unit in units], float).reshape(-1, 2)
        within_change_scores, pooled_scores = scores.T
        self._pooled_order = np.lexsort((tie_breakers, -pooled_scores))
        within_change_order = np.lexsort((tie_breakers, -within_change_scores, self._unit_changes))
        self._is_line_covered = self._find_covered_lines(within_change_order)
        covered_weights = self._line_weights * self._is_line_covered
        self._covered_defects = np.bincount(self._line_changes, covered_weights, len(reviews))

    def measure(self, change_weights: FloatArray | None = None) -> tuple[float, float]:
        """Return the recall within large changes, and the recall with all changes pooled into one review.

        `change_weights` is a bootstrap resample; by default, each change counts once.
        """
        if change_weights is None:
            change_weights = np.ones(len(self._reviews))
        large_weights = change_weights * self._is_large
        large_defect_count = (large_weights * self._defect_counts).sum()
        within_recall = (large_weights * self._covered_defects).sum() / (large_defect_count or math.nan)
        if self._order == "path_order":  # Paths do not define an order across changes.
            return float(within_recall), math.nan

        unit_costs = self._unit_costs * change_weights[self._unit_changes]
        line_costs = (
            _sum_preceding_costs(unit_costs, self._pooled_order)[self._line_units] + self._line_offsets
        )
        budget = self._budget_share * (change_weights * self._change_costs).sum()
        covered_weights = self._line_weights * change_weights[self._line_changes] * (line_costs <= budget)
        defect_count = (change_weights * self._defect_counts).sum()
        return float(within_recall), float(covered_weights.sum() / (defect_count or math.nan))

    def list_defect_coverage(self) -> list[DefectCoverage]:
        """Return the coverage of each defect in a large change, most recently fixed first."""
        coverages: dict[tuple[int, int], DefectCoverage] = {}
        rows = zip(self._lines, self._is_line_covered.tolist(), self._line_weights.tolist(), strict=True)
        # Covered lines sort first, because a defect's first line becomes its example line.
        for line, is_covered, weight in sorted(rows, key=lambda row: not row[1]):
            if self._is_large[line.change_index]:
                key = line.change_index, line.defect_index
                coverage = coverages.get(key) or DefectCoverage(
                    self._reviews[line.change_index], self._get_defect(line), 0, line.path, line.line
                )
                coverages[key] = coverage._replace(covered_share=coverage.covered_share + is_covered * weight)
        return sorted(
            coverages.values(),
            key=lambda coverage: (
                -coverage.defect.fix_timestamp,
                coverage.defect.fix,
                coverage.defect.commit,
            ),
        )

    def _get_defect(self, line: _DefectLine) -> Defect:
        return self._reviews[line.change_index].defects[line.defect_index]

    def _find_covered_lines(self, unit_order: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Return a mask of the defect lines within their change's budget. `unit_order` is grouped by change."""
        unit_start_costs = _sum_preceding_costs(self._unit_costs, unit_order)
        change_end_costs = np.bincount(self._unit_changes, self._unit_costs, len(self._reviews)).cumsum()
        change_start_costs = np.append(0, change_end_costs)
        line_costs = (
            unit_start_costs[self._line_units] - change_start_costs[self._line_changes] + self._line_offsets
        )
        return np.asarray(line_costs <= self._budget_share * self._change_costs[self._line_changes])


def _sum_preceding_costs(costs: FloatArray, order: NDArray[np.intp]) -> FloatArray:
    """Return, for each unit, the total cost of the units that precede it in `order`."""
    totals = np.empty(len(costs))
    totals[order] = costs[order].cumsum() - costs[order]
    return totals
