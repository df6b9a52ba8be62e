"""Tests of `jitrisk score` and of `jitrisk.score`."""

import csv
import gzip
import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest

from jitrisk import JitriskError, wqs
from jitrisk.research.scoring import score, scores
from support import BIN_DIRECTORY, PROJECT_ROOT, run_jitrisk

CLASS_TABLE = """\
class,loc,wmc,coverage
Small,80,4,0.9
Huge,1500,60,0.125
Dense,300,70,0.5
Long,900,9,0.75
Tiny,10,1,0.8
"""
FRAME = pd.read_csv(io.StringIO(CLASS_TABLE))
VALUES = FRAME.iloc[:, 1:].to_numpy()
EXPECTED_MODEL = wqs.fit(VALUES, [-1, -1, 1])


def score_to_csv(table, *args):
    """Run `jitrisk score --format csv` on the text `table`. Return the output rows and stderr."""
    result = run_jitrisk("score", "-", "--format", "csv", *args, input=table)
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def test_report_lists_worst_rows_and_metric_weights(tmp_path):
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress(CLASS_TABLE.replace(",", "\t").encode()))
    result = run_jitrisk("score", tmp_path / "t.tsv.gz", "--lower-is-worse", "Coverage", "--top", 2)
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[0][:4] == ["2", "of", "5", "rows"]
    assert [line[2] for line in lines[3:5]] == ["Huge", "Long"]
    assert ["loc", "higher", "found", f"{EXPECTED_MODEL.weights[0]:.3f}"] in [line[:4] for line in lines]
    assert ["coverage", "lower", "given"] in [line[:3] for line in lines]
    assert "Small" not in result.stdout and not result.stderr


def test_csv_output_adds_score_and_rank_to_input():
    rows, stderr = score_to_csv(CLASS_TABLE)
    assert [list(row.values())[:4] for row in rows] == [
        line.split(",") for line in CLASS_TABLE.splitlines()[1:]
    ]
    assert [float(row["score"]) for row in rows] == EXPECTED_MODEL.score().tolist()
    assert [int(row["rank"]) for row in rows] == wqs.rank_scores(EXPECTED_MODEL.score()).tolist()
    assert "Assumed that higher 'loc' is worse" in stderr


def test_localized_csv_gives_same_output():
    localized_table = "\ufeffRelease 3\n\n" + CLASS_TABLE.replace(",", " ;").replace(".", ",").replace(
        "1500", "1.500"
    )
    assert score_to_csv(localized_table)[0] == score_to_csv(CLASS_TABLE)[0]


def test_csv_output_preserves_input_cells_and_escapes_formulas():
    rows, _ = score_to_csv(
        "=id,code,score,loc\n=cmd(),007,-1.5,1\n@b,12345678901234567890,2,2\n", "--metrics", "loc"
    )
    assert rows[0] == {
        "'=id": "'=cmd()",
        "code": "007",
        "input_score": "-1.5",
        "loc": "1",
        "score": "1",
        "rank": "2",
    }
    assert (rows[1]["'=id"], rows[1]["code"]) == ("'@b", "12345678901234567890")


def test_row_ids_are_escaped_in_terminal_and_markdown():
    table = CLASS_TABLE.replace("Huge", "[red]a|`b`<i>\x1b[2J")
    assert "[red]a|`b`<i>\\x1b[2J" in run_jitrisk("score", "-", input=table).stdout
    markdown = run_jitrisk("score", "-", "--format", "markdown", input=table).stdout
    assert "| ``[red]a\\|`b`<i>\\x1b[2J`` |" in markdown


def test_rows_with_missing_values_are_kept_with_warning():
    result = run_jitrisk(
        "score", "-", "--format", "json", input=CLASS_TABLE.replace("60", "n/a") + "Unknown,,,\n"
    )
    report = json.loads(result.stdout)
    assert report["rows"][0]["id"] == "Huge"
    assert report["rows"][-1] == {"rank": 6, "id": "Unknown", "line": 7, "score": None}
    assert "'wmc' has no value in 1 row (first: stdin, line 3)" in result.stderr
    assert "Every metric is empty in 1 row (first: stdin, line 7)" in result.stderr


def test_lizard_output_is_scored_without_options():
    table = subprocess.check_output(
        [BIN_DIRECTORY / "lizard", "--csv", "-V", PROJECT_ROOT / "src/jitrisk/wqs"], text=True
    )
    result = run_jitrisk("score", "--format", "json", input=table)
    report = json.loads(result.stdout)
    assert [metric["name"] for metric in report["metrics"]] == ["NLOC", "CCN", "token", "PARAM", "length"]
    assert all("@" in row["id"] for row in report["rows"])
    assert "file, function, long_name (text); start, end (date or position)" in result.stderr


@pytest.mark.parametrize(
    ("table", "args", "expected_message"),
    [
        (CLASS_TABLE.replace("60", "#REF!"), [], "stdin, line 3: '#REF!' in column 'wmc' is not a number"),
        (CLASS_TABLE, ["--metrics", "loc,wcm"], "no column 'wcm'. Did you mean 'wmc'?"),
        (CLASS_TABLE, ["--top", "0"], "--top needs"),
    ],
)
def test_command_rejects_invalid_input_with_cause(table, args, expected_message):
    result = run_jitrisk("score", "-", *args, input=table, status=2)
    assert expected_message in result.stderr and not result.stdout


def test_dataframe_and_array_give_same_scores():
    from_frame = score(FRAME.astype({"wmc": str}), higher_is_worse="loc")
    from_array = score(VALUES, lower_is_worse=[2])
    assert from_frame.score.tolist() == from_array.score.tolist() == EXPECTED_MODEL.score().tolist()
    assert [metric.worse for metric in from_array.metrics] == ["higher", "higher", "lower"]
    assert FRAME["class"][from_frame.order[0]] == "Huge"


def test_qs_model_uses_joint_distribution():
    assert score(FRAME, model="qs").score.tolist() == EXPECTED_MODEL.score_joint().tolist()


def test_effort_changes_ranks_but_not_scores():
    result = score(FRAME.assign(hours=[1, 5000, 2, 0, 40]), effort="hours")
    assert result.score.tolist() == EXPECTED_MODEL.score().tolist()
    assert FRAME["class"][result.order].tolist() == ["Long", "Dense", "Small", "Tiny", "Huge"]
    assert result.rank.tolist() == [3, 5, 2, 1, 4]


def test_equal_rows_share_rank_with_effort():
    assert score([[1, 2], [1, 2], [0, 0]], effort=1).rank.tolist() == [1, 1, 3]


def test_constant_metric_is_not_used_to_infer_directions():
    result = score(FRAME.assign(same=1)[["same", "loc", "wmc", "coverage"]], lower_is_worse="same")
    assert [metric.source for metric in result.metrics] == ["given", "assumed", "found", "found"]
    assert result.score == pytest.approx(EXPECTED_MODEL.score())


def test_large_table_warns_that_weights_are_estimated():
    result = score(np.random.default_rng(0).random((wqs.MAX_EXACT_ROWS + 1, 2)), higher_is_worse=[0, 1])
    assert "seeded sample" in result.warnings[0]


@pytest.mark.parametrize(
    ("data", "options", "expected_message"),
    [
        (FRAME, {"higher_is_worse": "loc", "lower_is_worse": "LOC"}, "both higher and lower"),
        (FRAME, {"metrics": "loc", "lower_is_worse": "coverage"}, "not among the metrics"),
        (FRAME, {"metrics": "class"}, "row 0: 'Small' in column 'class' is not a number"),
        (FRAME.assign(wmc=[4, 60, "x", 9, None]), {}, "row 2: 'x' in column 'wmc'"),
        (FRAME.assign(e=[1, -1, 1, 1, 1]), {"effort": "e"}, "row 1: the effort"),
        (FRAME[["class"]], {}, "no numeric column"),
        (FRAME, {"model": "wq"}, "Did you mean 'wqs'"),
        ([], {}, "empty"),
        ([[np.nan]], {"metrics": 0}, "no value in any metric"),
        (FRAME, {"kind": "class"}, "No column names the rows' kinds"),
        (np.ones((2, 2, 2)), {}, "not a table"),
        (np.ones((2, 501)), {}, "exceed the limit of 500"),
        (np.ones(scores.MAX_QS_ROWS + 1), {"model": "qs"}, "QS takes at most"),
    ],
)
def test_function_rejects_invalid_input_with_cause(data, options, expected_message):
    with pytest.raises(JitriskError, match=expected_message):
        score(data, **options)


def test_mostly_non_numeric_column_is_reported_as_not_scored():
    _, stderr = score_to_csv("loc,wmc\n1,error\n3,timeout\n5,1\n")
    assert "Not scored: wmc (text)." in stderr


def test_numpy_integer_selects_array_column():
    assert score(VALUES, lower_is_worse=np.int64(2)).metrics[2][1:3] == ("lower", "given")


@pytest.mark.parametrize(
    ("name", "expected_role"),
    [
        *((name, "id") for name in ["transactionid", "ID", "commitId", "file_id", "Unnamed: 0"]),
        *((name, "label") for name in ["bug", "nonTrivialBugs", "Defective", "contains_bug", "defect_num"]),
        *((name, "label") for name in ["label_adhoc", "induces__X-1__abc__2021-05-01", "RealBugCount"]),
        ("modifiers", "bit mask"),
        *((name, "date or position") for name in ["version", "createdAt", "commit_time"]),
        *((name, None) for name in ["fix_bug", "numberOfBugsFoundUntil", "HALSTEAD_ERROR_EST", "lines"]),
    ],
)
def test_non_metric_column_is_scored_only_on_request(name, expected_role):
    frame = FRAME.copy()
    frame.insert(0, name, [7, 3, 8, 1, 9])
    result = score(frame)
    if expected_role is None:
        assert name in result.columns.metrics
        return
    assert result.score.tolist() == EXPECTED_MODEL.score().tolist()
    assert f"Not scored: {name} ({expected_role})." in result.warnings[0]
    assert name in score(frame, higher_is_worse=[name]).columns.metrics


@pytest.mark.parametrize(
    ("name", "values", "is_date"),
    [
        ("lastEdit", [45352, 45352, 45250.5, 0, None], True),
        ("Geändert", [45352, 45306, 45250, 44350, 41384], True),
        ("snapshot", [20240131, 20231201, 20220505, 20240202, 20210909], True),
        ("mtime", [1.70e9, 1.71e9, 1.62e9, 1.5e9, 1.7e9], True),
        ("touched", [1.70e12, 1.71e12, 1.62e12, 1.5e12, 1.7e12], True),
        ("last_changed", [3, 45, 200, 12, 45352], False),
        ("lines_changed", [45352, 45306, 45250, 44350, 41384], False),
        ("cycles", [1.70e9, 1.71e9, 1.62e9, 1.5e9, 1.8e9], False),
        ("requests", [45352, 0, 0, 0, 0], False),
    ],
)
def test_column_of_numeric_dates_is_not_a_metric(name, values, is_date):
    frame = pd.DataFrame({"wmc": [7, 3, 8, 1, 9], name: values})
    assert score(frame).columns.metrics == (["wmc"] if is_date else ["wmc", name])


def test_id_column_is_detected_by_its_values():
    frame = pd.DataFrame({"lfd": range(1, 13), "invalid": [0, 1, 5] * 4})
    assert score(frame).columns.metrics == ["invalid"]


def test_text_column_is_preferred_to_dates_as_row_id():
    frame = pd.DataFrame(
        {"when": ["2024-01-15", "2024-02-03 10:00"], "class name": ["A", "B"], "loc": [1, 2]}
    )
    assert score(frame).columns.id_columns == ["class name"]


def test_assumed_direction_does_not_depend_on_column_order():
    assert score(FRAME.iloc[:, ::-1]).score == pytest.approx(EXPECTED_MODEL.score())


def test_csv_output_keeps_duplicate_headers():
    output = run_jitrisk("score", "-", "--format", "csv", input="name,name,loc\np,A,1\np,B,2\n").stdout
    assert output.splitlines()[::2] == ["name,name,loc,score,rank", "p,B,2,0.5,1"]


ARFF_TABLE = "@relation r\n@attribute loc real\n@attribute problems {no,yes}\n@data\n1,yes\n2,no\n"


def test_nominal_arff_attribute_is_not_scored():
    assert "problems (category)" in score_to_csv(ARFF_TABLE)[1]


def test_arff_with_carriage_returns_gives_same_output():
    assert score_to_csv(ARFF_TABLE.replace("\n", "\r")) == score_to_csv(ARFF_TABLE)


MIXED_KINDS_TABLE = """\
Kind,Name,loc,paths,coupling
Public Class,Big,900,,25
Public Method,Big.run,120,25,
Interface,Small,30,,2
Private Static Method,Big.get,3,1,
Public Constructor,Big.Big,8,2,
File,Big.java,905,,
"""


@pytest.mark.parametrize(
    ("args", "expected_ids"),
    [
        ([], ["Big.run", "Big.Big", "Big.get"]),
        (["--kind", "class", "--effort", "coupling"], ["Big", "Small"]),
        (
            ["--kind", "all", "--metrics", "loc"],
            ["Big.java", "Big", "Big.run", "Small", "Big.Big", "Big.get"],
        ),
    ],
)
def test_rows_of_different_kinds_are_ranked_together_only_on_request(args, expected_ids):
    result = run_jitrisk("score", "-", "--id", "name", "--format", "json", *args, input=MIXED_KINDS_TABLE)
    assert [row["id"] for row in json.loads(result.stdout)["rows"]] == expected_ids
    assert ("and not: class (2), file (1). --kind chooses." in result.stderr) == (not args)
    assert "no value" not in result.stderr


def test_rows_of_other_kinds_stay_in_csv_without_affecting_scores():
    header, *lines = MIXED_KINDS_TABLE.splitlines(keepends=True)
    methods_table = header + "".join(line for line in lines if "Method," in line or "Constructor," in line)
    score_cells = [row["score"] for row in score_to_csv(MIXED_KINDS_TABLE)[0]]
    assert [cell for cell in score_cells if cell] == [row["score"] for row in score_to_csv(methods_table)[0]]
    assert score_cells.count("") == 3
