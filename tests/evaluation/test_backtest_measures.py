import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest

from jitrisk.evaluation import effort_measures
from jitrisk.evaluation.backtest_measures import (
    RankerEvaluator,
    RankerScores,
    combine_sort_keys,
    evaluate_ranker,
)
from jitrisk.evaluation.conclusion import HEADLINE_MEASURES, build_conclusion


def build_table(*rows):
    return pd.DataFrame(rows, columns=["commit", "buggy", "effort", "score"])


def measure_table(rows):
    return evaluate_ranker(rows, RankerScores(rows["score"], rows["score"], rows["score"]))


def generate_table(seed, row_count=60, distinct_score_count=4):
    rng = random.Random(seed)
    return build_table(
        *(
            (
                f"c{index // 5}",
                int(rng.random() < 0.3),
                rng.randint(21, 99),
                rng.randrange(distinct_score_count),
            )
            for index in range(row_count)
        )
    )


def test_measures_match_a_hand_computed_example():
    rows = build_table(
        *(("a", 0, 10, 9), ("a", 1, 10, 8), ("a", 0, 20, 3)),
        *(("b", 1, 10, 7), ("b", 0, 10, 6), ("b", 0, 10, 5)),
        *(("two files", 0, 15, 2), ("two files", 1, 15, 1)),
    )
    measures = measure_table(rows)
    assert measures.pop("popt") == pytest.approx(
        effort_measures.compute_popt([10] * 5 + [20, 15, 15], [0, 1, 1, 0, 0, 0, 0, 1])
    )
    assert measures == pytest.approx(
        {
            "auc": 8 / 15,
            "first_file": 1 / 2,
            "effort_before": (10 / 40 + 0) / 2,
            "recall_20": 1 / 3,
            "precision_20": 1 / 2,
            "f1_20": 0.4,
        }
    )


def test_each_measure_uses_its_own_score():
    rows = build_table(("a", 1, 10, 0), ("a", 0, 20, 0), ("a", 0, 20, 0))
    correct_order, reversed_order = [1, 0, 0], [0, 1, 1]
    for index, name in enumerate(("auc", "recall_20", "first_file")):
        measures = evaluate_ranker(
            rows,
            RankerScores(
                *(correct_order if field_index == index else reversed_order for field_index in range(3))
            ),
        )
        assert {measure for measure in ("auc", "recall_20", "first_file") if measures[measure]} == {name}


def test_constant_scores_measure_the_same_as_random_order():
    measures = measure_table(generate_table(0, distinct_score_count=1))
    assert (measures["auc"], measures["recall_20"], measures["popt"]) == pytest.approx((0.5, 0.2, 0.5))


@pytest.mark.parametrize("seed", range(5))
def test_tied_rows_get_the_mean_over_their_permutations(seed):
    rows = generate_table(seed, row_count=5, distinct_score_count=2).assign(buggy=[0, 1, 0, 1, 0])
    permutation_measures = [
        measure_table(rows.assign(score=combine_sort_keys(rows["score"], permutation)))
        for permutation in itertools.permutations(range(5))
    ]
    for name in ("auc", "first_file", "effort_before", "popt"):
        assert measure_table(rows)[name] == pytest.approx(
            np.mean([measures[name] for measures in permutation_measures])
        )


@pytest.mark.parametrize("seed", range(5))
def test_resample_weights_are_equivalent_to_repeated_commits(seed):
    rows = generate_table(seed)
    commit_weights = np.random.RandomState(seed).randint(3, size=12)
    copies = [
        rows[rows["commit"] == f"c{index}"].assign(commit=f"c{index}.{copy}")
        for index, copy_count in enumerate(commit_weights)
        for copy in range(copy_count)
    ]
    evaluator = RankerEvaluator(rows, RankerScores(rows["score"], rows["score"], rows["score"]))
    assert evaluator.measure(commit_weights.astype(float)) == pytest.approx(
        measure_table(pd.concat(copies).sample(frac=1, random_state=0))
    )


def test_measures_are_nan_without_defects():
    assert all(map(math.isnan, measure_table(generate_table(0).assign(buggy=0)).values()))


COUNTS = {"changes": 500, "files": 900, "defective": 80, "defective_changes": 50, "mixed_changes": 30}
BETTER_INTERVALS = dict.fromkeys(HEADLINE_MEASURES, (0.01, 0.2)) | {"effort_before": (-0.2, -0.01)}
INCONCLUSIVE_INTERVALS = dict.fromkeys(HEADLINE_MEASURES, (-0.01, 0.2))


@pytest.mark.parametrize(
    ("counts", "intervals", "expected_outcome", "expected_text"),
    [
        ({}, BETTER_INTERVALS, "better", "beats every baseline"),
        ({}, INCONCLUSIVE_INTERVALS, "no_better", 'no better here than "most lines"'),
        (
            {},
            BETTER_INTERVALS | {"effort_before": (0.01, 0.1)},
            "mixed",
            '"most lines": worse on effort before',
        ),
        ({}, BETTER_INTERVALS | {"auc": (0, 0.1)}, "mixed", '"most lines": no better on AUC'),
        (
            {"mixed_changes": 5},
            INCONCLUSIVE_INTERVALS | {"first_file": (0.1, 0.2)},
            "no_better",
            "Too few changes mix",
        ),
        ({"defective_changes": 19}, BETTER_INTERVALS, "too_few", "Too few fixes"),
        ({"defective": 900}, BETTER_INTERVALS, "too_few", "every file is defective"),
    ],
)
def test_conclusion_follows_from_counts_and_intervals(counts, intervals, expected_outcome, expected_text):
    conclusion = build_conclusion(
        COUNTS | counts,
        {"jitrisk": {}, "paper": {"lead": BETTER_INTERVALS}, "most_lines": {"lead": intervals}},
    )
    assert conclusion["outcome"] == expected_outcome
    assert expected_text in " ".join(conclusion["text"])
