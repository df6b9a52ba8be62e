"""Test `jitrisk.wqs` against section 4 of the paper, including the properties in its Definition 2."""

import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from jitrisk import wqs
from jitrisk.wqs import joint, model

NAN = math.nan


def build_approx(expected):
    return pytest.approx(np.array(expected), abs=1e-9, nan_ok=True)


def generate_values(seed, rows, metrics=5, missing_rate=0.0):
    """Return positively and negatively correlated metrics with ties. A fraction `missing_rate` of values is NaN."""
    rng = np.random.default_rng(seed)
    size = rng.normal(size=(rows, 1)) * rng.choice([-1, 1], metrics)
    values = ((size + rng.normal(size=(rows, metrics))) * rng.choice([1, 3, 50], metrics)).round()
    values[rng.random(values.shape) < missing_rate] = NAN
    return values


def compute_reference(values, first_direction):
    """Compute the model from the paper's formulas directly, in plain Python."""
    rows, n = values.tolist(), len(values)
    columns = values.T.tolist()
    directions = [
        first_direction if spearmanr(columns[0], column)[0] >= 0 else -first_direction for column in columns
    ]
    scores = [
        [sum(other <= m if direction > 0 else other >= m for other in column) / n for m in column]
        for column, direction in zip(columns, directions, strict=True)
    ]
    qs = [sum(all(s[i] <= s[j] for s in scores) for i in range(n)) / n for j in range(n)]
    entropies = [-sum(c / n * math.log(c / n) for c in Counter(s).values()) for s in scores]
    entropy_weights = [h / sum(entropies) for h in entropies]
    rhos = [abs(spearmanr(s, qs)[0]) for s in scores]
    dependency_weights = [(1 - rho) / (len(columns) - sum(rhos)) for rho in rhos]
    products = [d * e for d, e in zip(dependency_weights, entropy_weights, strict=True)]
    weights = [product / sum(products) for product in products]
    wqs_scores = [
        math.prod(s[j] ** w for s, w in zip(scores, weights, strict=True)) for j in range(len(rows))
    ]
    return directions, np.transpose(scores), qs, entropy_weights, dependency_weights, weights, wqs_scores


@pytest.mark.parametrize(("seed", "rows"), list(enumerate([20, 63, 64, 65, 128, 200])))
@pytest.mark.parametrize("first_direction", [1, -1])
def test_model_matches_the_reference_implementation(seed, rows, first_direction):
    values = generate_values(seed, rows)
    directions, scores, qs, entropy_weights, dependency_weights, weights, wqs_scores = compute_reference(
        values, first_direction
    )
    fitted = wqs.fit(values, [first_direction, 0, 0, 0, 0])
    assert list(fitted.directions) == directions
    assert fitted.entropy_weights == build_approx(entropy_weights)
    assert fitted.dependency_weights == build_approx(dependency_weights)
    assert fitted.weights == build_approx(weights)
    for query_rows in (None, values):
        assert fitted.normalize(query_rows) == build_approx(scores)
        assert fitted.score_joint(query_rows) == build_approx(qs)
        assert fitted.score(query_rows) == build_approx(wqs_scores)


@pytest.mark.parametrize("missing_rate", [0, 0.2])
@pytest.mark.parametrize("block_rows", [70, 2048])
def test_joint_scores_are_exact_across_blocks(monkeypatch, block_rows, missing_rate):
    monkeypatch.setattr(joint, "_FITTED_BLOCK_ROWS", block_rows)
    monkeypatch.setattr(joint, "_QUERY_BLOCK_ROWS", 50)
    values, query_rows = (
        generate_values(1, 300, 3, missing_rate),
        generate_values(2, 120, 3, missing_rate) * 1.5,
    )

    def compute_expected_qs(row):
        is_present = ~np.isnan(row)
        comparable_rows = values[~np.isnan(values[:, is_present]).any(axis=1)]
        return (
            (comparable_rows[:, is_present] <= row[is_present]).all(axis=1).mean()
            if is_present.any()
            else NAN
        )

    fitted = wqs.fit(values, [1, 1, 1])
    assert fitted.score_joint() == build_approx([compute_expected_qs(row) for row in values])
    assert fitted.score_joint(query_rows) == build_approx([compute_expected_qs(row) for row in query_rows])


@st.composite
def generate_tables(draw, cells=(0, 1, 2, 3, 7, 50)):
    metrics = draw(st.integers(1, 4))
    row = st.lists(st.sampled_from(cells), min_size=metrics, max_size=metrics)
    directions = draw(st.lists(st.sampled_from([1, -1]), min_size=metrics, max_size=metrics))
    return np.array(draw(st.lists(row, min_size=1, max_size=12)), float), np.array(directions)


@given(generate_tables())
def test_score_satisfies_the_boundary_condition(table):
    values, directions = table
    fitted = wqs.fit(values, directions)
    assert fitted.score([99 * directions, -99 * directions]) == build_approx([1, 1 / (len(values) + 1)])


@given(generate_tables())
def test_score_is_between_the_lowest_and_highest_metric_score(table):
    fitted = wqs.fit(*table)
    scores, wqs_scores = fitted.normalize(), fitted.score()
    assert (scores.min(axis=1) - 1e-12 <= wqs_scores).all() and (
        wqs_scores <= scores.max(axis=1) + 1e-12
    ).all()


@given(generate_tables())
def test_score_is_monotonic_in_every_metric(table):
    fitted = wqs.fit(*table)
    scores, wqs_scores = fitted.normalize(), fitted.score()
    dominates = (scores[:, None] >= scores[None]).all(axis=2)
    assert (wqs_scores[:, None] >= wqs_scores[None])[dominates].all()


@given(generate_tables(), st.randoms())
def test_score_does_not_depend_on_metric_order(table, rng):
    values, directions = table
    order = rng.sample(range(len(directions)), len(directions))
    assert wqs.fit(values[:, order], directions[order]).score() == build_approx(
        wqs.fit(values, directions).score()
    )


@given(generate_tables(cells=(0, 1, 2, math.inf, NAN, NAN)))
def test_scores_are_defined_for_any_pattern_of_missing_values(table):
    values, directions = table
    fitted = wqs.fit(values, [directions[0]] + [0] * (len(directions) - 1))
    for weights in (fitted.weights, fitted.entropy_weights, fitted.dependency_weights):
        assert (weights >= 0).all() and weights.sum() == build_approx(1)
    assert (np.isnan(fitted.normalize()) == np.isnan(values)).all()
    has_values = ~np.isnan(values).all(axis=1)
    for wqs_scores in (fitted.score(), fitted.score_joint()):
        assert ((wqs_scores > 0) & (wqs_scores <= 1)).tolist() == has_values.tolist()
    np.testing.assert_array_equal([fitted.score([row])[0] for row in values], fitted.score())


def test_row_is_scored_on_its_non_missing_metrics():
    fitted = wqs.fit([[1, 10, 5], [2, NAN, 3], [3, 30, 4], [4, 20, NAN]], [1, 1, -1])
    assert fitted.normalize([[2, 20, NAN], [0, 0, 9]]) == build_approx(
        [[2 / 4, 2 / 3, NAN], [1 / 5, 1 / 4, 1 / 4]]
    )
    a, b, _ = fitted.weights
    assert fitted.score([[2, 20, NAN]]) == build_approx([((2 / 4) ** a * (2 / 3) ** b) ** (1 / (a + b))])


@pytest.mark.parametrize("filler", [7, NAN])
def test_constant_or_all_nan_metric_does_not_affect_scores(filler):
    values = generate_values(3, 50, 3)
    unpadded, padded = wqs.fit(values, [1, 0, 0]), wqs.fit(np.c_[values, np.full(50, filler)], [1, 0, 0, 0])
    assert padded.weights == build_approx([*unpadded.weights, 0])
    assert padded.score(np.c_[values, np.zeros(50)]) == build_approx(unpadded.score())
    assert padded.score_joint() == build_approx(unpadded.score_joint())


@pytest.mark.parametrize(
    ("values", "weights", "scores"),
    [
        ([[3], [1], [2]], [1], [1, 1 / 3, 2 / 3]),
        ([[3, 3], [1, 1], [2, 2]], [0.5, 0.5], [1, 1 / 3, 2 / 3]),
        ([[3, 3, 0], [1, 1, 0]], [0.5, 0.5, 0], [1, 0.5]),
        ([[1, 2], [2, 1]], [0.5, 0.5], [0.5**0.5] * 2),
        ([[4, 5]], [0.5, 0.5], [1]),
        ([[4, 5], [4, 5]], [0.5, 0.5], [1, 1]),
    ],
)
def test_degenerate_tables_have_defined_weights_and_scores(values, weights, scores):
    fitted = wqs.fit(values, [1] * len(weights))
    assert fitted.weights == build_approx(weights)
    assert fitted.score() == build_approx(scores)
    assert fitted.score([]).shape == fitted.score_joint([]).shape == (0,)


@pytest.mark.parametrize(
    ("given_directions", "expected_directions"),
    [([0, 0, 0], (1, -1, 1)), ([0, 1, 0], (-1, 1, -1)), ([0, -1, -1], (1, -1, -1))],
)
def test_directions_follow_the_first_metric_that_has_one(given_directions, expected_directions):
    assert wqs.fit([[1, 9, 1], [2, 8, 3], [3, 7, 2]], given_directions).directions == expected_directions


@pytest.mark.parametrize(("values", "directions"), [([], [1]), ([[1, 2]], [1]), ([[1]], [2]), ([1, 2], [1])])
def test_fit_rejects_invalid_arguments(values, directions):
    with pytest.raises(ValueError):
        wqs.fit(values, directions)


def test_large_tables_get_nearly_the_same_weights_from_a_sample(monkeypatch):
    values = generate_values(4, 6000)
    exact = wqs.fit(values, [1, 0, 0, 0, 0])
    monkeypatch.setattr(model, "MAX_EXACT_ROWS", 5000)
    monkeypatch.setattr(model, "SAMPLE_ROWS", 3000)
    first, second = (wqs.fit(values, [1, 0, 0, 0, 0]) for _ in range(2))
    assert 0 < np.abs(first.weights - exact.weights).max() < 0.01
    assert first.weights.tolist() == second.weights.tolist()
    assert first.score_joint().tolist() == exact.score_joint().tolist()


def test_ties_within_the_tolerance_are_not_transitive():
    assert wqs.rank_scores([0.9, 0.1, 0.16, 0.22, NAN, 0.9, 0.5]).tolist() == [5, 1, 1, 3, 7, 5, 4]
    assert wqs.rank_scores(np.arange(1, 1001) / 1000).tolist() == list(range(1, 1001))
    assert wqs.rank_scores(np.arange(2000) / 2000)[:5].tolist() == [1, 1, 3, 3, 5]
    assert wqs.rank_scores([]).tolist() == []


def test_wqs_imports_only_numpy():
    script = (
        "import sys, numpy, __future__; before = set(sys.modules); from jitrisk import wqs;"
        "m = wqs.fit([[1, 2], [2, numpy.nan], [3, 1]], [1, 0]); wqs.rank_scores(m.score([[1, 1]]));"
        "print([name for name in set(sys.modules) - before if not name.startswith('jitrisk')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_fit_works_after_a_plain_import_of_the_package():
    program = "import jitrisk; print(jitrisk.wqs.fit([[1], [2], [3], [4]], [1]).score([[2]])[0])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0.5\n"


def test_weights_for_the_example_in_section_3_2_match_the_docs():
    """The paper expects about .25, .25 and .50. docs/research/studies.md quotes the actual weights."""
    correlations = [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]
    values = np.random.RandomState(0).multivariate_normal([0, 0, 0], correlations, 20_000)
    assert wqs.fit(values, [1, 1, 1]).weights == pytest.approx([0.31, 0.31, 0.38], abs=0.01)


def generate_values_with_dominant_metric():
    """Return two metrics. The first has distinct values, and the second differs only in the highest row."""
    return [[index, index == 99] for index in range(100)]


def test_metric_that_determines_the_joint_scores_has_no_weight_by_default():
    assert wqs.fit(generate_values_with_dominant_metric(), [1, 1]).weights.tolist() == [0, 1]


def test_dependency_cap_keeps_the_weight_of_a_metric_that_determines_the_joint_scores():
    fitted = wqs.fit(generate_values_with_dominant_metric(), [1, 1], max_dependency=0.9)
    assert fitted.weights[0] > 0.8


@pytest.mark.parametrize("seed", range(10))
def test_dependency_cap_keeps_a_tenth_of_each_entropy_weight(seed):
    fitted = wqs.fit(generate_values(seed, 40, metrics=3), [1, 0, 0], max_dependency=0.9)
    assert (fitted.weights >= fitted.entropy_weights / 10).all()


def test_dependency_cap_does_not_change_the_weights_of_independent_metrics():
    values = np.random.default_rng(0).random((200, 4))
    capped = wqs.fit(values, [1] * 4, max_dependency=0.9)
    assert capped.weights.tolist() == wqs.fit(values, [1] * 4).weights.tolist()


def test_fit_rejects_max_dependency_above_one():
    with pytest.raises(ValueError, match="invalid `max_dependency` 2"):
        wqs.fit([[1]], [1], max_dependency=2)
