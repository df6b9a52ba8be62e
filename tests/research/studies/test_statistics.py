import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jitrisk.research.studies.classes import predict_with_pca_regression
from jitrisk.research.studies.results import ModelResult, compare_with_wqs
from jitrisk.research.studies.statistics import (
    compute_cliffs_delta,
    compute_steiger_z,
    compute_weighted_spearman,
)


@pytest.mark.parametrize("seed", range(5))
def test_spearman_weights_are_equivalent_to_repeated_rows(seed):
    x, y, weights = np.random.default_rng(seed).integers(1, 6, (3, 30))
    expected = stats.spearmanr(x.repeat(weights), y.repeat(weights))[0]
    assert compute_weighted_spearman(x, y, weights) == pytest.approx(expected)


def test_cliffs_delta_agrees_with_mann_whitney():
    x, y = np.random.default_rng(1).integers(0, 9, (2, 40)).astype(float)
    assert compute_cliffs_delta(np.append(x, np.nan), y) == pytest.approx(
        2 * stats.mannwhitneyu(x, y)[0] / 1600 - 1
    )


def test_steigers_z_is_standard_normal_when_the_correlations_are_equal():
    correlations = [[1, 0.5, 0.5], [0.5, 1, 0.8], [0.5, 0.8, 1]]
    samples = np.random.default_rng(0).multivariate_normal([0, 0, 0], correlations, (3000, 100))
    z = [
        compute_steiger_z(r[0, 1], r[0, 2], r[1, 2], 100)
        for r in (np.corrcoef(sample.T) for sample in samples)
    ]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.05)


def test_steigers_z_is_significant_when_the_correlations_differ():
    assert compute_steiger_z(0.7, 0.5, 0.8, 100) > 1.96


def test_difference_from_wqs_requires_significance_and_effect_size():
    base = np.linspace(0, 1, 50)
    shifts = {"WQS": 0, "up": 0.3, "down": -0.3, "slight": 0.01, "equal": 0}
    results = [ModelResult("Popt", "p", model, base + shift, 0) for model, shift in shifts.items()]
    compare_with_wqs(results)
    assert [result.versus_wqs for result in results] == ["", "better", "worse", "same", "same"]
    assert results[3].p_value < 0.05


def test_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(2)
    rows = np.c_[rng.normal(size=(120, 8)) @ rng.normal(size=(8, 8)), np.ones(120)]
    targets = rows[:100, :2] + rng.normal(size=(100, 2))
    for components, predictions in zip(
        (3, 0.95), predict_with_pca_regression(rows[:100], targets, rows[100:]), strict=True
    ):
        model = make_pipeline(StandardScaler(), PCA(components), LinearRegression()).fit(rows[:100], targets)
        assert predictions == pytest.approx(model.predict(rows[100:]))
