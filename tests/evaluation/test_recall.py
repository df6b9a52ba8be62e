"""Line-level recall (`reach_20`), on hand-computed examples and through the command."""

import json

import pytest

from jitrisk.evaluation.recall import LineRecallEvaluator
from jitrisk.evaluation.review_units import ChangeReview, ReviewUnit
from jitrisk.history.szz import Defect
from support import generate_source


def build_review(name, chunks, lines=100):
    """Build a `ChangeReview` from (cost, score, cost offsets of defect lines). All those lines form one defect."""
    defect_lines = tuple((name, offset) for _, _, offsets in chunks for offset in offsets)
    units = [
        ReviewUnit(cost, {"jitrisk": (score, score)}, [(offset, 0, name, offset) for offset in offsets])
        for cost, score, offsets in chunks
    ]
    defects = [Defect("fix", name, 0, defect_lines)] if defect_lines else []
    return ChangeReview(name, "", lines, sum(unit.effort for unit in units), defects, units, [])


def test_recall_counts_only_the_defect_lines_within_the_budget():
    reviews = [
        build_review("large", [(70, 1, [6]), (30, 2, [6, 20, 21])]),
        build_review("clean", [(90, 3, [])]),
        build_review("small", [(10, 4, [8])], lines=5),
    ]
    within, over_many = LineRecallEvaluator(reviews, "jitrisk").measure()
    assert within == 2 / 4  # The large change's budget is 20, and the small change is excluded.
    assert over_many == 1 / 2  # The pooled budget of 40 covers the small change and part of the clean one.


@pytest.fixture(scope="module")
def repo_with_defects(history_template, tmp_path_factory):
    """24 commits that each add a long list of names and a short file of logic, each followed by its fix.

    Three of four fixes change the logic.
    """
    repo = history_template.copy(tmp_path_factory.mktemp("defects") / "repo")
    for step in range(24):
        logic = generate_source(10, f"logic{step}", branchy=True)
        names = "".join(f"n{step}_{number},\n" for number in range(100))
        repo.commit("Add", {f"src/a{step}.py": names, f"src/z{step}.py": logic})
        path, old_text = (f"src/z{step}.py", "_3 > 3") if step % 4 else (f"src/a{step}.py", "_70,")
        repo.commit(f"Fix crash {step}", {path: repo.read(path).replace(old_text, "_fixed")})
    return repo


@pytest.fixture(scope="module")
def report(repo_with_defects):
    return json.loads(repo_with_defects.run_jitrisk("backtest", "--gap", "0", "--format", "json").stdout)


def test_report_has_the_recall_of_each_order(report):
    recall = {order: values["value"] for order, values in report["reach_20"]["within"].items()}
    assert (recall["jitrisk"], recall["path_order"], recall["most_lines"]) == (pytest.approx(0.75), 0, 0)


def test_report_lists_the_latest_covered_defects(repo_with_defects, report):
    expected = [
        (
            repo_with_defects.run_git("log", "--diff-filter=A", "--format=%H", f"src/z{step}.py"),
            4,
            f"Fix crash {step}",
        )
        for step in (23, 22, 21)
    ]
    assert [
        (defect["commit"], defect["line"], defect["fix_subject"]) for defect in report["bugs"]["held"]
    ] == expected


def test_report_lists_the_latest_missed_defects(report):
    assert [defect["path"] for defect in report["bugs"]["missed"]] == [
        f"src/a{step}.py" for step in (20, 16, 12)
    ]


def test_medium_gate_trips_more_often_than_high_gate(report):
    gates = report["gates"]
    assert 0 == gates["critical"]["tripped"] < gates["high"]["tripped"] < gates["medium"]["tripped"]


@pytest.fixture(scope="module")
def default_output(repo_with_defects):
    return repo_with_defects.run_jitrisk("backtest", "--gap", "0").stdout


def test_terminal_report_shows_line_recall_with_example_defects(default_output):
    assert "src/z23.py:4" in default_output and "jitrisk's plan" in default_output


def test_terminal_report_shows_paper_models_only_with_all(repo_with_defects, default_output):
    assert "\npaper " in repo_with_defects.run_jitrisk("backtest", "--gap", "0", "--all").stdout
    assert "\npaper " not in default_output
