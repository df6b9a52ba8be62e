import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from jitrisk.research.quality import cfs, experiment, models, projects
from jitrisk.research.quality.metric_sets import select_metric_sets
from support import run_jitrisk


def write_project(path, seed, months=8, labels=("its",)):
    """Write a table in which large changes are buggy, except in test files (60% of rows). `current_NOS` is noise."""
    rng = np.random.default_rng(seed)
    row_count = 60 * months
    added = rng.integers(1, 100, row_count)
    is_test_file = rng.random(row_count) < 0.6
    table = pd.DataFrame(
        {
            "commit": [f"c{row}" for row in range(row_count)],
            "file": np.where(is_test_file, "tests/a.py", "src/a.py"),
            "committer_date": [f"{2020 + row // 720}-{row // 60 % 12 + 1:02}-15" for row in range(row_count)],
            "change_type": "MODIFY",
            "la": added,
            "ld": 1,
            "current_NOS": rng.integers(1, 100, row_count),
        }
    )
    table.assign(**{f"buggy_{label}": (added > 70) & ~is_test_file for label in labels}).to_csv(
        path, index=False
    )
    return path


def test_study_detects_the_effect_of_cleaning_in_synthetic_data(tmp_path):
    write_project(tmp_path / "one.csv", 1, labels=("its", "adhoc"))
    write_project(tmp_path / "two.csv.gz", 2)
    result = json.loads(
        run_jitrisk("study", "quality", tmp_path, "--classifier=logistic", "--format=json").stdout
    )
    medians = {(row["setting"], row["metrics"], row["label"]): row for row in result["medians"]}
    assert {(setting, label) for setting, _, label in medians} == {
        ("within", "adhoc"),
        ("within", "its"),
        ("cross", "its"),
    }
    assert {metrics for _, metrics, _ in medians} == {"jit", "static", "jit_static"}
    for setting, trials in (("within", 4), ("cross", 2)):
        row = medians[setting, "jit", "its"]
        assert row["trials"] == trials
        assert min(row["cleaned"], row["cfs"], row["wqs"]) > 0.75 > 0.65 > row["baseline"]
        assert row["raw_on_kept"] > row["baseline"] + 0.2  # Cleaning only the test set raises F1.
        assert medians[setting, "static", "its"]["auc_cleaned"] < 0.7
    assert medians["cross", "jit", "its"]["paper"] == {"baseline": 0.05, "cleaned": 0.09, "cfs": 0.13}
    assert {row["train"] for row in result["projects"]} == {"one", "two"}


def test_default_report_is_deterministic(tmp_path):
    table = write_project(tmp_path / "one.csv", 1, months=4)
    first, second = (run_jitrisk("study", "quality", table).stdout for _ in range(2))
    assert first == second
    assert "Table 5" in first and "(0.06)" in first and "same test rows" in first
    assert "Table 6" not in first


def test_blocks_train_on_three_months_and_test_on_the_fourth(tmp_path):
    (project,) = projects.load_projects([write_project(tmp_path / "one.csv", 1, months=14)], 90, ())
    months = [
        (set(project.months[trial.train_rows]), set(project.months[trial.test_rows]))
        for trial in experiment.plan_trials([project])
    ]
    assert months == [({0, 1, 2}, {3}), ({4, 5, 6}, {7}), ({8, 9, 10}, {11})]


def test_study_rejects_a_directory_without_tables(tmp_path):
    assert "contains no .csv" in run_jitrisk("study", "quality", tmp_path, status=2).stderr


def test_study_rejects_a_history_that_is_too_short(tmp_path):
    short_table = write_project(tmp_path / "short.csv", 1, months=3)
    assert "too few defects" in run_jitrisk("study", "quality", short_table, status=2).stderr


def test_study_rejects_a_cleaned_table(tmp_path):
    raw_table = write_project(tmp_path / "raw.csv", 1, months=3)
    run_jitrisk("dataset", "--from", raw_table, "-o", tmp_path / "clean.csv")
    assert "already cleaned" in run_jitrisk("study", "quality", tmp_path / "clean.csv", status=2).stderr


def test_metric_sets_exclude_labels_and_identifiers():
    columns = "file_id la kamei_nf buggy_its induces__X delta_NOS parent_PMD_AIO sm_delta_WD fix_date_its"
    metric_sets = select_metric_sets(columns.split())
    assert metric_sets.pop("jit_static_pmd") == [name for members in metric_sets.values() for name in members]
    assert metric_sets == {
        "jit": ["la", "kamei_nf"],
        "static": ["delta_NOS"],
        "pmd": ["parent_PMD_AIO", "sm_delta_WD"],
    }


@pytest.mark.parametrize("seed", range(5))
def test_cfs_drops_redundant_and_irrelevant_metrics(seed):
    first, second, *noise = np.random.default_rng(seed).random((8, 600))
    buggy = (first > 0.8) | (second < 0.2)
    values = np.array([*noise, first, 2 * first, second]).T
    assert cfs.select_features(cfs.discretize_metrics(values, buggy), buggy) in ([6, 8], [7, 8])
    assert cfs.select_features(cfs.discretize_metrics(values[:, :6], buggy), buggy) == []


def test_discretization_cuts_where_the_label_changes():
    values = np.arange(90.0)[::-1]
    bins = cfs.discretize_metrics(values[:, None], (values >= 30) & (values < 60))
    assert bins[0].tolist() == [2] * 30 + [1] * 30 + [0] * 30


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=30))
def test_f1_agrees_with_scikit_learn(pairs):
    labels, predictions = np.array([(True, False), *pairs]).T
    assert models.compute_f1(labels, predictions) == pytest.approx(f1_score(labels, predictions))


def test_missing_metrics_of_one_project_do_not_affect_other_pairs(tmp_path):
    dropped_columns = {"one": [], "two": [], "jit": ["current_NOS"], "static": ["la", "ld"]}
    for seed, (name, columns) in enumerate(dropped_columns.items()):
        path = write_project(tmp_path / f"{name}.csv", seed, months=4)
        pd.read_csv(path).drop(columns=columns).to_csv(path, index=False)
    all_trials = experiment.plan_trials(projects.load_projects([tmp_path], 90, ()))
    trials = [
        trial for trial in all_trials if trial.setting == "cross" and trial.train.name in ("one", "jit")
    ]
    metric_sets = (
        experiment.run_trials(trials, "logistic").groupby(["train", "test"])["metrics"].agg(set).to_dict()
    )
    assert metric_sets["one", "two"] == {"jit", "static", "jit_static"}
    assert metric_sets["one", "static"] == {"static"}
    assert ("jit", "static") not in metric_sets


@pytest.mark.parametrize("minority_label", [True, False])
def test_smote_balances_classes_by_interpolating_minority_rows(minority_label):
    values = np.array([[0, 0], [1, 2], [2, 4], *([50 + row, 0] for row in range(9))], float)
    rows, labels = models.resample_with_smote(values, (np.arange(12) < 3) == minority_label)
    assert rows[:12].tolist() == values.tolist() and labels[12:].tolist() == [minority_label] * 6
    assert rows[12:, 1] == pytest.approx(2 * rows[12:, 0])
    assert len({x for x in rows[12:, 0] if 0 < x < 2}) == 6
