import csv
import io
import json
import os
import random

import pytest

from jitrisk.evaluation import workers
from jitrisk.evaluation.backtest import BacktestOptions, run_backtest
from jitrisk.features.metrics import METRICS
from jitrisk.git.repo import Repo as GitRepo
from jitrisk.history.szz import FixRules
from jitrisk.settings import Settings
from support import generate_source

NO_GAP = ("--gap", "0")


def read_backtest_rows(repo, *args, unit="commit"):
    rows = csv.DictReader(io.StringIO(repo.run_jitrisk("backtest", "--format", "csv", *args).stdout))
    return {(row["commit"], row["path"]): row for row in rows if row["unit"] == unit}


def get_defective_files(rows):
    return {file for file, row in rows.items() if row["buggy"] == "1"}


def read_backtest_report(repo, *args):
    return json.loads(repo.run_jitrisk("backtest", "--format", "json", *args).stdout)


def commit_fix(repo, path, name, message="Fix it"):
    return repo.commit(message, {path: repo.read(path).replace(f"{name}_0 ", "fixed ")})


def append_to_modules(repo, name, sizes):
    """Commit `sizes[i]` new lines, with variables named after `name`, to each file src/m{i}.py."""
    paths = [f"src/m{index}.py" for index in range(len(sizes))]
    return repo.commit(
        "Add",
        {
            path: repo.read(path) + generate_source(size, name)
            for path, size in zip(paths, sizes, strict=True)
        },
    )


@pytest.fixture(scope="module")
def repo_with_defects(history_template, tmp_path_factory):
    """25 commits that each change three files, each followed by a fix of its largest change."""
    repo = history_template.copy(tmp_path_factory.mktemp("defects") / "repo")
    for step in range(25):
        sizes = random.Random(step).sample([1, 2, 30], 3)
        append_to_modules(repo, f"wide{step}", sizes)
        commit_fix(repo, f"src/m{sizes.index(30)}.py", f"wide{step}", f"Fix BUG-{step}")
    return repo


@pytest.fixture
def merged_branch(repo_with_history):
    """The ids of a branch's two commits and of its merge commit, in `repo_with_history`."""
    repo_with_history.run_git("checkout", "-q", "-b", "topic")
    first = append_to_modules(repo_with_history, "one", [3, 40, 9])
    second = repo_with_history.commit(
        "Fix more",
        {
            "src/new.py": generate_source(7),
            "src/m0.py": repo_with_history.read("src/m0.py") + generate_source(2),
        },
    )
    repo_with_history.run_git("checkout", "-q", "main")
    repo_with_history.append("src/m7.py", generate_source(4))
    return first, second, repo_with_history.merge("topic")


def read_rows_by_unit(repo, *args):
    return {unit: read_backtest_rows(repo, *args, *NO_GAP, unit=unit) for unit in ("commit", "merge")}


def test_backtest_rows_equal_the_output_of_rank(repo_with_history, merged_branch):
    first, second, merge = merged_branch
    rows_by_unit = read_rows_by_unit(repo_with_history, "--commits", 3)
    for commit, unit in ((first, "commit"), (second, "commit"), (merge, "merge")):
        replayed = {path: row for (commit_id, path), row in rows_by_unit[unit].items() if commit_id == commit}
        files = repo_with_history.rank(commit, "--no-cache")["files"]
        assert sorted(replayed, key=lambda path: float(replayed[path]["reading"])) == [
            file["path"] for file in files
        ]
        for file in files:
            row = replayed[file["path"]]
            assert row["level"] == file["level"] != "unknown"
            for name, value in (
                {name: file[name] for name in ("risk", "priority", "percentile")} | file["metrics"]
            ).items():
                assert float(row[name]) == pytest.approx(value, abs=1e-4), name
    for model in ("paper", "qs"):
        for file in repo_with_history.rank(first, "--model", model)["files"]:
            assert float(rows_by_unit["commit"][first, file["path"]][model]) == pytest.approx(
                file["risk"], abs=1e-4
            )


def test_later_commits_change_only_the_labels_of_earlier_rows(repo_with_history, merged_branch):
    first, _, merge = merged_branch
    before = read_rows_by_unit(repo_with_history, "--commits", 3)
    commit_fix(repo_with_history, "src/m1.py", "one")
    repo_with_history.commit(
        "Move", {"src/m0.py": None, "src/zero.py": repo_with_history.read("src/m0.py")}, author="dee"
    )
    latest_commit = repo_with_history.commit("Add", {"src/z.py": generate_source(500)})
    ignored_columns = {"buggy": "", "path_order": ""}  # `path_order` is a rank among all paths in the table.
    for unit, earlier_rows in before.items():
        after = read_backtest_rows(repo_with_history, "--commits", 6, "--no-cache", *NO_GAP, unit=unit)
        assert get_defective_files(earlier_rows) == set()
        assert get_defective_files(after) == {(first if unit == "commit" else merge, "src/m1.py")}
        for file, row in earlier_rows.items():
            assert row | ignored_columns == after[file] | ignored_columns
    assert set(METRICS) < set(
        read_backtest_rows(repo_with_history, "--commits", 1, *NO_GAP)[latest_commit, "src/z.py"]
    )


def test_path_with_little_history_gets_the_same_level_and_gates_as_rank(repo_with_history):
    repo_with_history.commit("Configure", {".jitrisk.yml": "critical: [billing/tax.py]\n"})
    invoices = generate_source(300, "invoice")
    commits = [
        repo_with_history.commit("Add invoices", {"billing/invoice.py": invoices}),
        repo_with_history.commit("Add tax", {"billing/tax.py": "RATE = 1\n"}),
        repo_with_history.commit("Reformat", {"billing/invoice.py": invoices.replace("(", "(\n")}),
    ]
    options = ("--commits", len(commits), *NO_GAP, "--", "billing")

    replayed = read_backtest_rows(repo_with_history, *options)
    (ranked,) = repo_with_history.rank(commits[0], "--", "billing")["files"]
    assert replayed[commits[0], "billing/invoice.py"]["level"] == ranked["level"] == "high"

    gates = read_backtest_report(repo_with_history, *options)["gates"]
    for gate, expected_statuses in {"high": [1, 0, 0], "medium": [1, 0, 0], "critical": [0, 1, 0]}.items():
        for commit, status in zip(commits, expected_statuses, strict=True):
            repo_with_history.run_jitrisk("rank", commit, "--fail-on", gate, "--", "billing", status=status)
        assert (gates[gate]["tripped"], gates[gate]["of"]) == (sum(expected_statuses), len(commits))


def test_parallel_replay_equals_sequential_replay(repo_with_defects, monkeypatch):
    options = BacktestOptions(50, 0, FixRules(keywords=True))
    with GitRepo(repo_with_defects.path) as git_repo:
        expected_table = run_backtest(git_repo, Settings(), options).table
        monkeypatch.setattr(os, "process_cpu_count", lambda: 3)
        monkeypatch.setattr(workers, "_MIN_CHANGES_PER_WORKER", 10)
        monkeypatch.setattr(workers, "replay_changes", None)
        assert run_backtest(git_repo, Settings(cache=False), options).table.equals(expected_table)
    assert len(expected_table) == 100


def test_backtest_has_rows_only_for_source_files(repo):
    repo.commit("Start", {"a.py": generate_source(3)})
    non_source_paths = ("Makefile", "ci.yml", "setup.py", "vite.config.ts", "README.md", "tests/test_a.py")
    commit = repo.commit(
        "Add",
        {
            "a.py": generate_source(3) + "# why\n",
            "=b.go": generate_source(2),
            **dict.fromkeys(non_source_paths, generate_source(2)),
        },
    )
    rows = read_backtest_rows(repo, *NO_GAP)
    assert [(*file, row["cosmetic"]) for file, row in rows.items()] == [
        (commit, "'=b.go", "0"),
        (commit, "a.py", "1"),
    ]
    assert rows[commit, "a.py"]["risk"] == "0"


def test_commits_within_the_gap_count_only_as_fixes(repo):
    repo.commit("Start", {"a.py": generate_source(3)})
    old_commit = repo.append("a.py", generate_source(2, "bug"))
    repo.now += 100 * 86_400
    commit_fix(repo, "a.py", "bug")
    rows = read_backtest_rows(repo)
    assert set(rows) == get_defective_files(rows) == {(old_commit, "a.py")}


def test_defect_fixed_on_its_branch_does_not_label_the_merge(repo):
    repo.commit("Start", {"a.py": generate_source(3), "b.py": generate_source(3, "b")})
    repo.run_git("checkout", "-q", "-b", "topic")
    repo.append("a.py", generate_source(2, "early"))
    repo.append("b.py", generate_source(2, "late"))
    repo.commit("Move", {"b.py": None, "c.py": repo.read("b.py")})
    commit_fix(repo, "a.py", "early")
    repo.run_git("checkout", "-q", "main")
    merge = repo.merge("topic")
    commit_fix(repo, "c.py", "late")
    rows = read_backtest_rows(repo, *NO_GAP, unit="merge")
    assert {path: row["buggy"] for (_, path), row in rows.items()} == {"a.py": "0", "c.py": "1"}
    assert get_defective_files(rows) == {(merge, "c.py")}


def test_report_does_not_claim_to_beat_a_perfect_baseline(repo_with_defects, tmp_path):
    report = read_backtest_report(repo_with_defects, "--commits", 50, *NO_GAP)
    assert (report["commits"], report["defective"], report["mixed_changes"]) == (50, 25, 25)
    most_lines, fewest_lines = report["rankers"]["most_lines"], report["rankers"]["fewest_lines"]
    assert [most_lines[name] for name in ("auc", "first_file", "effort_before")] == [1, 1, 0]
    assert [fewest_lines[name] for name in ("auc", "first_file", "recall_20")] == [0, 0, 0]
    assert most_lines["without_cosmetic"]["recall_20"] == most_lines["recall_20"]
    assert most_lines["churn"]["recall_20"] < most_lines["recall_20"]
    lower_bound, upper_bound = report["rankers"]["path_order"]["intervals"]["first_file"]
    assert lower_bound < report["rankers"]["path_order"]["first_file"] < upper_bound
    assert report["verdict"]["against"]["most_lines"]["auc"] != "better"
    assert report["verdict"]["against"]["fewest_lines"]["auc"] == "better"
    assert sum(level["defective"] for level in report["levels"]["existing"].values()) == 25

    output = repo_with_defects.run_jitrisk(
        "backtest", "--commits", 50, *NO_GAP, "--all", "--plot", tmp_path / "curve.svg"
    ).stdout
    assert output.startswith("\n".join(report["verdict"]["text"]))
    assert "Popt" in output
    assert f"most lines: {most_lines['recall_20']:.0%}" in (tmp_path / "curve.svg").read_text()


def test_bug_ids_select_the_same_fixes_for_both_labellers(repo_with_defects, tmp_path):
    (tmp_path / "ids.txt").write_text("BUG-23\nBUG-99\n")
    options = ("--commits", 6, *NO_GAP, "--bug-ids", tmp_path / "ids.txt")
    defective_files = get_defective_files(read_backtest_rows(repo_with_defects, *options))
    assert [commit for commit, _ in defective_files] == [repo_with_defects.run_git("rev-parse", "HEAD~3")]
    assert (
        get_defective_files(read_backtest_rows(repo_with_defects, *options, "--labeller", "pydriller"))
        == defective_files
    )


def test_labels_file_limits_rows_to_its_labeled_files(repo_with_defects, tmp_path):
    oldest, old, new = (
        repo_with_defects.run_git("rev-parse", f"HEAD~{distance}") for distance in (41, 31, 21)
    )
    (tmp_path / "labels.csv").write_text(
        f"Path;Commit;Buggy\nsrc/m0.py;{oldest};1\nsrc/m0.py;{old[:9].upper()};TRUE\nsrc/m1.py;{old};\n"
        f".\\src\\m2.py;{new};0\nsrc/m2.py;{'f' * 40};0\n"
    )
    rows = read_backtest_rows(repo_with_defects, "--labels", tmp_path / "labels.csv", "--commits", 2)
    assert {file: row["buggy"] for file, row in rows.items()} == {
        (old, "src/m0.py"): "1",
        (new, "src/m2.py"): "0",
    }
    empty_cell_warning, unknown_commit_warning = read_backtest_report(
        repo_with_defects, "--labels", tmp_path / "labels.csv"
    )["warnings"][:2]
    assert (
        "buggy is empty in 1 row" in empty_cell_warning
        and "1 commit that this branch" in unknown_commit_warning
    )


def test_backtest_rejects_a_branch_without_commits(repo):
    assert "no commits yet" in repo.run_jitrisk("backtest", status=2).stderr


def test_backtest_reports_too_few_fixes_for_a_short_history(repo):
    repo.commit("Start", {"a.py": generate_source(3)})
    repo.append("a.py", generate_source(2, "more"))
    assert repo.run_jitrisk("backtest").stdout.startswith("Too few fixes to tell")
    assert read_backtest_report(repo, *NO_GAP)["rankers"]["jitrisk"]["auc"] is None


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        (("--commits", "0"), "", "not a whole number above 0"),
        (("--plot", "curve.txt"), "", ".png, .svg or .pdf"),
        (("--labels", "l.csv", "--gap", "0"), "", "Leave out --gap"),
        (("--labels", "l.csv"), "1234567,a.py,1", "labels no commit of this branch"),
        (("--labels", "l.csv"), "1.2E+07,a.py,1", "line 2: invalid `commit` '1.2e+07'"),
        (("--labels", "l.csv"), "{0},a.py,2", "line 2: invalid `buggy` 2"),
        (("--labels", "l.csv"), "{0},a.py,1\n{0},a.py,0", "line 3: an earlier row"),
        (("--labels", "l.csv"), "{0},A.py,1", "did not change, such as A.py"),
    ],
)
def test_backtest_rejects_invalid_input(repo, options, labels, message):
    repo.commit("Start", {"a.py": generate_source(3)})
    commit = repo.append("a.py", generate_source(2, "more"))
    repo.write({"l.csv": "commit,path,buggy\n" + labels.format(commit)})
    assert message in repo.run_jitrisk("backtest", *options, status=2).stderr


def test_date_range_selects_commits_and_later_fixes_still_label_them(repo):
    repo.commit("Start", {"a.py": generate_source(3)})
    repo.append("a.py", generate_source(3, "early"))
    commit = repo.append("a.py", generate_source(3, "late"))
    commit_fix(repo, "a.py", "late")
    rows = read_backtest_rows(repo, *NO_GAP, "--since=2024-01-04", "--until=2024-01-04")
    assert set(rows) == get_defective_files(rows) == {(commit, "a.py")}
    assert "expected YYYY-MM-DD" in repo.run_jitrisk("backtest", "--since=May", status=2).stderr


def test_terminal_report_shows_thresholds_and_the_comparison_with_path_order(repo_with_history):
    for step in range(20):
        append_to_modules(repo_with_history, f"wide{step}", [100, 2])
        commit_fix(repo_with_history, "src/m0.py", f"wide{step}")
    output = repo_with_history.run_jitrisk("backtest", *NO_GAP, "--commits=40").stdout
    assert "in path order (20 defective changes of 100+ lines)." in output
    assert "Whole changes: 40, of which 20 were fixed later" in output
    assert "low risk below 30 (set)" in output
