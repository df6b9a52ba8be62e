"""Run the studies on synthetic data with known results."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from jitrisk.errors import JitriskError
from jitrisk.research.studies import changes, classes, dambros, kamei, output, plot
from jitrisk.research.studies.statistics import compute_median
from support import run_jitrisk


@pytest.fixture
def kamei_directory(tmp_path):
    """A directory with two tables of ten months each, in which the changes with low churn are defective."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 30, (400, 12)), columns=kamei.METRICS)
    churn = rng.uniform(1, 100, 400)
    frame = frame.assign(la=churn / frame["lt"] / frame["nf"], ld=0, bug=(churn < 30) * 1)
    frame["commitdate"] = [f"{2001 + row % 10 // 5}/{row % 5 + 1}/7 9:06" for row in range(400)]
    (tmp_path / "jit/input").mkdir(parents=True)
    frame.to_csv(tmp_path / "jit/input/bugzilla.csv", index=False)
    frame.drop(columns="rexp").to_csv(tmp_path / "jdt.csv.gz", index=False)
    return tmp_path


@pytest.fixture
def dambros_directory(tmp_path, monkeypatch):
    """A directory with one system in the joined and the published layout. Bug counts grow with class size."""
    monkeypatch.setattr(classes, "REPEAT_COUNT", 2)
    rng = np.random.default_rng(0)
    size = rng.uniform(1, 9, 200)
    names = pd.DataFrame({"classname": [f"a::C{row}" for row in range(200)], "bugs": size.astype(int)})
    files = ["single-version-ck-oo.csv", "churn/weighted-churn.csv", "entropy/lin-ent.csv"]
    parts = [names]
    for seed, (prefix, file) in enumerate(zip(["ck_oo_", "WCHU_", "LDHH_"], files, strict=True)):
        part = pd.DataFrame(size[:, None] + rng.random((200, 17)), columns=dambros.METRICS).round(4)
        parts.append(part.add_prefix(prefix))
        text = names.join(part).sample(frac=1, random_state=seed).to_csv(index=False)
        path = tmp_path / "published/lucene" / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(",", " ; ").replace("\n", " ; \n"))
    pd.concat(parts, axis=1).to_csv(tmp_path / "lucene.csv", index=False)
    return tmp_path


def test_folds_skip_empty_months_and_leave_a_gap(kamei_directory):
    folds = kamei.load_dataset(kamei.find_dataset(kamei_directory, "bugzilla")).iter_folds()
    months = [(set(train.month), set(test.month)) for train, test in folds]
    assert months == [({first, first + 1}, {first + 4, first + 5}) for first in range(1, 6)]


def test_changes_study_outputs_tables_and_plot(kamei_directory):
    process = run_jitrisk("study", "changes", kamei_directory, "--plot", kamei_directory / "figure.svg")
    assert all(f"Table {number}" in process.stdout for number in (3, 4, 5, 6))
    bugzilla, jdt = process.stdout.splitlines()[3:5]
    assert "1.000 (.909)" in bugzilla and "(.734)" in bugzilla and "[.737]" in jdt
    assert "jdt.csv.gz lacks rexp" in process.stderr and "no postgres.csv" in process.stderr
    assert "bugzilla: Recall" in (kamei_directory / "figure.svg").read_text()


def test_random_predictor_precision_equals_the_defect_rate(kamei_directory):
    study = changes.run_study(kamei_directory)
    results = {
        result.model: result
        for result in study.results
        if (result.measure, result.project) == ("Precision", "bugzilla")
    }
    folds = kamei.load_dataset(kamei.find_dataset(kamei_directory, "bugzilla")).iter_folds()
    assert results["Random"].fold_values.tolist() == [test.buggy.mean() for _, test in folds]
    gain = 0.395 / compute_median(results["Random"].fold_values) - 1
    assert f"Table 4, on 1 comparable project: {gain:+.0%}" in study.findings[-1]


def test_classes_study_depends_on_the_seed_but_not_on_the_file_layout(dambros_directory, capsys):
    def read_records(directory, seed):
        output.write_records(classes.run_study(directory, seed), "csv")
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    assert (
        read_records(dambros_directory, 0)
        == read_records(dambros_directory / "published", 0)
        != read_records(dambros_directory, 1)
    )


def test_classes_study_recovers_the_order_of_synthetic_data(dambros_directory):
    study = classes.run_study(dambros_directory, 0)
    results = {
        result.model: result for result in study.results if result.measure == "wCorr" and not result.variant
    }
    assert len(results) == 5
    assert all(
        len(result.fold_values) == 20 and compute_median(result.fold_values) > 0.85
        for result in results.values()
    )


def test_classes_study_outputs_tables_and_plot(dambros_directory, capsys):
    study = classes.run_study(dambros_directory, 0)
    output.print_tables(study, markdown=False)
    assert "(.434)" in capsys.readouterr().out
    with (dambros_directory / "figure.png").open("wb") as stream:
        plot.plot_study(stream, "png", study)
    assert (dambros_directory / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_classes_study_error_names_the_missing_file(dambros_directory):
    (dambros_directory / "published/lucene/entropy/lin-ent.csv").unlink()
    with pytest.raises(JitriskError, match=r"has no lin-ent\.csv"):
        classes.run_study(dambros_directory / "published", 0)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "required: STUDY"),
        (["changes", "."], "none of Kamei's tables"),
        (["classes", "absent"], "absent is not a directory"),
        (["classes", ".", "--plot", "figure"], "must end in .png"),
    ],
)
def test_study_rejects_invalid_arguments(tmp_path, args, message):
    assert message in run_jitrisk("study", *args, cwd=tmp_path, status=2).stderr
