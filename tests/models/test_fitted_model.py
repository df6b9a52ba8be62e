"""The stored form of a model predicts what the WQS library does."""

import math
import random

import pytest

from jitrisk import wqs
from jitrisk.models.fitted_model import fit_model


def generate_rows(rng, row_count, choices_by_column):
    return [[rng.choice(choices) for choices in choices_by_column] for _ in range(row_count)]


@pytest.mark.parametrize("seed", range(30))
def test_prediction_equals_the_score_of_the_library(seed):
    rng = random.Random(seed)
    column_kinds = [[1.0], [math.nan], [0.0, 1.0, math.nan], [rng.random() for _ in range(50)]]
    choices_by_column = rng.choices(column_kinds, k=4)
    directions = rng.choices([-1, 0, 1], k=4)
    fitted_rows = generate_rows(rng, rng.choice([1, 5, 200]), choices_by_column)
    rows = generate_rows(rng, 40, [[*choices, -1.0, 2.0, math.nan] for choices in choices_by_column])

    model = fit_model(fitted_rows, directions)

    scores = wqs.fit(fitted_rows, directions, max_dependency=0.9).score(rows)
    expected = [1.0 if math.isnan(score) else score for score in scores]
    assert [model.predict(row) for row in rows] == pytest.approx(expected, abs=2e-12)
