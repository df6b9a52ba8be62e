"""The statistical tests and effect sizes that the paper uses."""

import math

import numpy as np
from scipy import stats

from jitrisk.evaluation.effort_measures import FloatArray


def compute_wilcoxon_p_value(x: FloatArray, y: FloatArray) -> float:
    """Return the two-sided p-value of the signed-rank test, over the pairs in which neither value is NaN."""
    differences = x - y
    differences = differences[np.abs(differences) > 1e-12]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) else 1.0


def compute_cliffs_delta(x: FloatArray, y: FloatArray) -> float:
    """Return P(x > y) - P(x < y) over all pairs of non-NaN values, from -1 to 1."""
    signs = np.sign(np.subtract.outer(x, y).round(12))
    signs = signs[~np.isnan(signs)]
    return float(signs.mean()) if len(signs) else math.nan


def compute_weighted_spearman(x: FloatArray, y: FloatArray, weights: FloatArray) -> float:
    """Return Spearman's rho with each pair counted `weights` times, or NaN if `x` or `y` is constant."""
    x_ranks, y_ranks = _compute_centered_ranks(x, weights), _compute_centered_ranks(y, weights)
    denominator = math.sqrt((weights * x_ranks * x_ranks).sum() * (weights * y_ranks * y_ranks).sum())
    return float((weights * x_ranks * y_ranks).sum()) / denominator if denominator else math.nan


def compute_steiger_z(r_xy: float, r_xz: float, r_yz: float, sample_size: int) -> float:
    """Return Steiger's (1980) z for the difference between the dependent correlations `r_xy` and `r_xz`."""
    if r_xy == r_xz:
        return 0.0
    mean_r_squared = ((r_xy + r_xz) / 2) ** 2
    numerator = r_yz * (1 - 2 * mean_r_squared) - mean_r_squared * (1 - 2 * mean_r_squared - r_yz**2) / 2
    covariance = numerator / (1 - mean_r_squared) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        fisher_z_difference = np.arctanh(r_xy) - np.arctanh(r_xz)
        return float(fisher_z_difference * np.sqrt(np.divide(sample_size - 3, 2 - 2 * covariance)))


def compute_median(values: FloatArray) -> float:
    return compute_quartiles(values)[1]


def compute_quartiles(values: FloatArray) -> list[float]:
    """Return the three quartiles of the non-NaN `values`. All are NaN if there is no such value."""
    defined_values = values[~np.isnan(values)]
    return np.quantile(defined_values, [0.25, 0.5, 0.75]).tolist() if len(defined_values) else [math.nan] * 3


def _compute_centered_ranks(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted average ranks of `values` minus their mean."""
    _, value_indexes = np.unique(values, return_inverse=True)
    value_weights = np.bincount(value_indexes, weights)
    ranks: FloatArray = value_weights.cumsum() - (value_weights + value_weights.sum()) / 2
    return ranks[value_indexes]
