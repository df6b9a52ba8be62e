"""File-level backtest measures, computed on a table with one row per commit and file.

    evaluate_ranker(table, RankerScores(risk, priority, reading)) -> {"auc": ..., "recall_20": ..., ...}

The table needs the columns `commit`, `buggy` and `effort`. Tied rows get the expected value over all their
permutations, so neither the table's row order nor a large number of ties can favour a ranker.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jitrisk.evaluation.effort_measures import (
    EFFORT_BUDGET,
    FloatArray,
    compute_effort_curve,
    compute_popt_from_optimal,
)
from jitrisk.named_tuple import NamedTuple

MIN_MIXED_COMMIT_FILES = 3
MEASURES = ("auc", "first_file", "effort_before", "recall_20", "precision_20", "f1_20", "popt")
_BASELINES = ("path_order", "most_lines", "fewest_lines", "recent_fixes")
_PAPER_MODELS = ("paper", "qs")


class RankerScores(NamedTuple):
    """A ranker's scores for each row of a table. Higher scores come first."""

    risk: ArrayLike
    """The score for AUC."""
    priority: ArrayLike
    """The score for the effort curve, which pools all commits."""
    reading: ArrayLike
    """The score for the review order within one commit."""


def combine_sort_keys(primary_key: ArrayLike, *tie_breakers: ArrayLike) -> FloatArray:
    """Return a single score that sorts rows by `primary_key`, then by each of `tie_breakers`."""
    keys = np.column_stack([np.asarray(key, float) for key in (primary_key, *tie_breakers)])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel().astype(float)


def build_rankers(table: pd.DataFrame) -> dict[str, RankerScores]:
    """Return the scores of jitrisk, of the baselines, and of those paper models that `table` has scores for."""
    rankers = {"jitrisk": RankerScores(table["risk"], table["priority"], -table["reading"])}
    for name in _BASELINES:
        rankers[name] = RankerScores(table[name], table[name], table[name])
    for name in _PAPER_MODELS:
        if table[name].notna().all():
            order_scores = combine_sort_keys(table[name], -table["churn"])
            rankers[name] = RankerScores(table[name], order_scores, order_scores)
    return rankers


def evaluate_ranker(
    table: pd.DataFrame, scores: RankerScores, effort_column: str = "effort"
) -> dict[str, float]:
    """Return each of `MEASURES` for `scores`. A measure that the labels leave undefined is NaN."""
    return RankerEvaluator(table, scores, effort_column).measure()


def find_mixed_commits(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Return a mask over the commits of `table`, in order of first appearance.

    A commit is mixed if it has at least `MIN_MIXED_COMMIT_FILES` files, both defective and clean.
    """
    commit_indexes = pd.factorize(table["commit"])[0]
    file_counts = np.bincount(commit_indexes)
    defect_counts = np.bincount(commit_indexes, table["buggy"].to_numpy(float))
    return (file_counts >= MIN_MIXED_COMMIT_FILES) & (defect_counts > 0) & (defect_counts < file_counts)


def generate_resamples(commit_count: int, resample_count: int) -> Iterator[FloatArray]:
    """Yield bootstrap resamples, each as the number of times that every commit is drawn.

    The seed is fixed, so that rankers can be compared pairwise on the same resamples.
    """
    rng = np.random.RandomState(0)  # Unlike `Generator`, it gives the same sequence in every numpy release.
    for _ in range(resample_count):
        yield np.bincount(rng.randint(commit_count, size=commit_count), minlength=commit_count).astype(float)


class RankerEvaluator:
    """Measures one ranker on one table. The rows are sorted once, and reused for each bootstrap resample."""

    def __init__(self, table: pd.DataFrame, scores: RankerScores, effort_column: str = "effort") -> None:
        self._commit_indexes = pd.factorize(table["commit"])[0]
        self._buggy, self._effort = table["buggy"].to_numpy(float), table[effort_column].to_numpy(float)
        self._risk_ranks = _compute_dense_ranks(scores.risk)
        self._priority_ranks = _compute_dense_ranks(scores.priority)
        self._density_ranks = _compute_dense_ranks(self._buggy / np.maximum(self._effort, 1e-9))
        self._is_mixed = find_mixed_commits(table)
        reading_scores = np.asarray(scores.reading, float)
        self._first_file_rates = self._compute_first_file_rates(reading_scores)
        self._effort_before_defect = self._compute_effort_before_defect(reading_scores)

    def measure(self, commit_weights: FloatArray | None = None) -> dict[str, float]:
        """Return each of `MEASURES`. `commit_weights` is a resample; by default, each commit counts once."""
        if commit_weights is None:
            commit_weights = np.ones(len(self._is_mixed))
        row_weights = commit_weights[self._commit_indexes]
        defects, effort = row_weights * self._buggy, row_weights * self._effort
        defect_count = defects.sum()
        if not 0 < defect_count < row_weights.sum():
            return dict.fromkeys(MEASURES, math.nan)

        defective_by_risk = np.bincount(self._risk_ranks, defects)
        clean_by_risk = np.bincount(self._risk_ranks, row_weights) - defective_by_risk
        # For each clean file, count the defective files that rank higher. A tie counts as half.
        concordant_pairs = (clean_by_risk * (defective_by_risk.cumsum() - defective_by_risk / 2)).sum()

        by_priority = _sum_by_rank(self._priority_ranks, effort, defects)
        effort_fractions, defect_fractions = compute_effort_curve(*by_priority)
        recall = float(np.interp(EFFORT_BUDGET, effort_fractions, defect_fractions))
        cumulative_files = np.append(0, np.bincount(self._priority_ranks, row_weights).cumsum())
        reviewed_count = np.interp(EFFORT_BUDGET, effort_fractions, cumulative_files)

        mixed_weights = commit_weights[self._is_mixed]
        mixed_count = mixed_weights.sum() or math.nan
        values = {
            "auc": concordant_pairs / (defect_count * clean_by_risk.sum()),
            "first_file": (mixed_weights * self._first_file_rates).sum() / mixed_count,
            "effort_before": (mixed_weights * self._effort_before_defect).sum() / mixed_count,
            "recall_20": recall,
            "precision_20": recall * defect_count / reviewed_count,
            "f1_20": 2 * recall * defect_count / (reviewed_count + defect_count),
            "popt": compute_popt_from_optimal(
                by_priority, _sum_by_rank(self._density_ranks, effort, defects)
            ),
        }
        return {name: float(value) for name, value in values.items()}

    def compute_curve(self) -> tuple[FloatArray, FloatArray]:
        """Return the cumulative fractions of effort and of defective files, in priority order."""
        return compute_effort_curve(*_sum_by_rank(self._priority_ranks, self._effort, self._buggy))

    def _compute_first_file_rates(self, scores: FloatArray) -> FloatArray:
        """Return, for each mixed commit, the probability that its highest-scoring file is defective."""
        is_first = scores == self._broadcast_commit_max(scores)
        defective_counts = self._sum_by_commit(is_first * self._buggy)
        return defective_counts[self._is_mixed] / self._sum_by_commit(is_first)[self._is_mixed]

    def _compute_effort_before_defect(self, scores: FloatArray) -> FloatArray:
        """Return, for each mixed commit, the expected fraction of its effort before its first defective file."""
        first_defect_scores = self._broadcast_commit_max(np.where(self._buggy > 0, scores, -np.inf))
        is_tied = scores == first_defect_scores
        tied_defect_counts = self._sum_by_commit(self._buggy * is_tied)[self._commit_indexes]
        # A clean file that ties with d defective files precedes all of them with probability 1 / (d + 1).
        precedence_probabilities = (scores > first_defect_scores) + is_tied / (tied_defect_counts + 1)
        effort_before = self._sum_by_commit(self._effort * (1 - self._buggy) * precedence_probabilities)
        return effort_before[self._is_mixed] / self._sum_by_commit(self._effort)[self._is_mixed]

    def _sum_by_commit(self, values: ArrayLike) -> FloatArray:
        return np.bincount(self._commit_indexes, np.asarray(values, float)).astype(float)

    def _broadcast_commit_max(self, values: FloatArray) -> FloatArray:
        """Return, for each row, the maximum of `values` over the rows of its commit."""
        maxima = np.full(len(self._is_mixed), -np.inf)
        np.maximum.at(maxima, self._commit_indexes, values)
        return maxima[self._commit_indexes]


def _compute_dense_ranks(scores: ArrayLike) -> NDArray[np.intp]:
    """Return 0 for the rows with the highest score, 1 for those with the next score, and so on."""
    return np.unique(-np.asarray(scores, float), return_inverse=True)[1]


def _sum_by_rank(
    ranks: NDArray[np.intp], effort: FloatArray, defects: FloatArray
) -> tuple[FloatArray, FloatArray]:
    return np.asarray(np.bincount(ranks, effort), float), np.asarray(np.bincount(ranks, defects), float)
