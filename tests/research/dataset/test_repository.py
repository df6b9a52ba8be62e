"""Tests of `jitrisk dataset` on real repositories."""

import csv
import io
import math
import random
from pathlib import Path
from typing import NamedTuple

import pytest

from jitrisk.features.code_metrics.count import measure_file
from jitrisk.features.code_metrics.project import JavaProject
from jitrisk.git.repo import Repo as ProductRepo
from jitrisk.history import szz
from jitrisk.research.dataset import parsing
from jitrisk.research.dataset.layout import KAMEI_METRICS
from jitrisk.research.dataset.mine import start_mining
from jitrisk.settings import Settings
from support import SECONDS_PER_DAY, Repo, generate_source, index_files_by_path, run_jitrisk


def generate_java_class(name, method_count=6, dependencies=(), limit=0):
    """Return the source of a class that calls each of `dependencies`. `limit` changes one line of it."""
    methods = "".join(
        f"    int step{index}(int {name}_) {{\n        return {name}_ > {index or limit} ? 1 : 0;\n    }}\n"
        for index in range(method_count)
    )
    callers = "".join(f"    void call{other}({other} it) {{ it.step0(1); }}\n" for other in dependencies)
    return f"package app;\nclass {name} {{\n{methods}{callers}}}\n"


def parse_rows(csv_text):
    """Return the rows of `csv_text`, keyed by (commit, path)."""
    return {(row["commit"], row["path"]): row for row in csv.DictReader(io.StringIO(csv_text))}


def mine_raw_rows(repo, *arguments, **options):
    return parse_rows(repo.run_jitrisk("dataset", "--raw", *arguments, **options).stdout)


def join_cells(row, column_names):
    """Return the cells of `row` in the space-separated `column_names`, with "-" for an empty cell."""
    return " ".join(row[name] or "-" for name in column_names.split())


class MinedRepo(NamedTuple):
    repo: Repo
    commits: dict[str, str]  # commit ids, by the names that the fixture gives them
    raw_csv: str
    bug_ids_path: Path

    def get_row(self, commit_name, path):
        return parse_rows(self.raw_csv)[self.commits[commit_name], path]


@pytest.fixture(scope="module")
def mined(tmp_path_factory, isolated_environment):
    """A history with renames, a reused path and both types of fix, and its raw data set."""
    repo = Repo.create(tmp_path_factory.mktemp("mined") / "repo")
    initial_files = {
        "src/Cart.java": generate_java_class("Cart"),
        "src/Shop.java": generate_java_class("Shop", dependencies=["Cart"]),
        "README.md": "Hi\n",
        "tests/test_a.py": generate_source(3),
        "tool.py": generate_source(9, branchy=True),
        "logo.bin": b"\0\1",
        "a.kt": "x\n",
    }
    commits = {"initial": repo.commit("Start", initial_files)}
    commits["edited_rename"] = repo.commit(
        "Move the cart",
        {"src/Cart.java": None, "lib/Cart.java": generate_java_class("Cart", 7, limit=9)},
        author="bob",
    )
    commits["pure_rename"] = repo.commit(
        "Move the tool", {"tool.py": None, "=café tool.py": repo.read("tool.py")}
    )
    commits["path_reuse"] = repo.commit(
        "Add a basket", {"src/Cart.java": generate_java_class("Basket"), "tests/test_a.py": None}
    )
    commits["adhoc_fix"] = repo.commit(
        "Fix the limit", {"lib/Cart.java": generate_java_class("Cart", 7, limit=8)}
    )
    commits["its_fix"] = repo.commit(
        "SHOP-7: lower the limit",
        {"src/Shop.java": generate_java_class("Shop", dependencies=["Cart"], limit=2)},
    )
    repo.now += 100 * SECONDS_PER_DAY
    repo.commit("Say more", {"README.md": "Hello\n"})
    bug_ids_path = repo.path.parent / "bugs.txt"
    bug_ids_path.write_text("SHOP-7\n")
    raw_csv = repo.run_jitrisk("dataset", "--raw", "--bug-ids", bug_ids_path).stdout
    return MinedRepo(repo, commits, raw_csv, bug_ids_path)


def test_csv_starts_with_commit_and_path_columns(mined):
    assert mined.raw_csv.startswith("commit,path,")


def test_renamed_and_edited_file_has_one_row(mined):
    assert mined.raw_csv.count(mined.commits["edited_rename"]) == 1


def test_metrics_follow_file_through_rename(mined):
    renamed = mined.get_row("edited_rename", "lib/Cart.java")
    assert join_cells(renamed, "change_type la ld lt nuc ndev age") == "RENAME 4 1 21 1 1 1"
    code_columns = "parent_NLM current_NLM delta_NLM delta_WMC current_NII parent_CBOI"
    assert join_cells(renamed, code_columns) == "6 7 1 2 1 1"
    assert join_cells(mined.get_row("adhoc_fix", "lib/Cart.java"), "nuc ndev fix exp") == "2 2 1 3"


def test_file_id_follows_file_and_not_path(mined):
    file_id = mined.get_row("edited_rename", "lib/Cart.java")["file_id"]
    assert mined.get_row("initial", "src/Cart.java")["file_id"] == file_id
    assert mined.get_row("adhoc_fix", "lib/Cart.java")["file_id"] == file_id
    assert mined.get_row("path_reuse", "src/Cart.java")["file_id"] != file_id


def test_change_metrics_equal_those_of_rank(mined):
    expected = index_files_by_path(mined.repo.rank(mined.commits["adhoc_fix"]))["lib/Cart.java"]["metrics"]
    row = mined.get_row("adhoc_fix", "lib/Cart.java")
    for name in KAMEI_METRICS:
        assert float(row[name]) == pytest.approx(expected[name], abs=0.01), name


@pytest.mark.parametrize(
    ("commit_name", "path", "expected"),
    [
        ("edited_rename", "lib/Cart.java", "1 2024-01-06 12:00:00+00:00 0 -"),
        ("initial", "src/Shop.java", "0 - 1 2024-01-07 12:00:00+00:00"),
        ("initial", "src/Cart.java", "0 - 0 -"),
    ],
)
def test_each_label_source_has_its_own_fix_date(mined, commit_name, path, expected):
    row = mined.get_row(commit_name, path)
    assert join_cells(row, "buggy_adhoc fix_date_adhoc buggy_its fix_date_its") == expected


@pytest.mark.parametrize(
    ("commit_name", "path", "expected"),
    [
        ("initial", "tool.py", "source 9 0 0 9 - -"),
        ("pure_rename", "'=café tool.py", "source 0 9 9 9 - nothing-added pure-rename"),
        ("path_reuse", "tests/test_a.py", "test 0 3 3 0 - test deleted"),
        ("initial", "README.md", "docs 1 0 - - - not-source"),
        ("initial", "logo.bin", "binary - - - - - not-source"),
        ("initial", "a.kt", "source 1 0 - - - -"),
    ],
)
def test_raw_table_has_row_for_every_file_category(mined, commit_name, path, expected):
    row = mined.get_row(commit_name, path)
    assert join_cells(row, "kind la lt parent_LLOC current_LLOC current_NLG rules") == expected


def test_unreferenced_class_matches_dead_code_rule(mined):
    assert mined.get_row("path_reuse", "src/Cart.java")["rules"] == "dead-code"


def test_cleaning_while_mining_equals_cleaning_raw_table(mined):
    cleaned_csv = mined.repo.run_jitrisk("dataset", "--bug-ids", mined.bug_ids_path).stdout
    expected_keys = [key for key, row in parse_rows(mined.raw_csv).items() if not row["rules"]]
    assert list(parse_rows(cleaned_csv)) == expected_keys
    assert run_jitrisk("dataset", "--from", "-", input=mined.raw_csv).stdout == cleaned_csv


def test_fixes_and_callers_outside_date_and_path_limits_still_count(mined):
    rows = mine_raw_rows(mined.repo, "--until", "2024-01-03", "--", "lib")
    expected_key = (mined.commits["edited_rename"], "lib/Cart.java")
    assert list(rows) == [expected_key]
    assert join_cells(rows[expected_key], "buggy_adhoc buggy_its current_CBOI") == "1 - 1"


def test_repository_without_commits_is_rejected(repo):
    assert "invalid revision 'HEAD'" in repo.run_jitrisk("dataset", status=2).stderr


def test_invalid_options_are_rejected_with_cause(mined, tmp_path):
    unrelated_ids_path = tmp_path / "other.txt"
    unrelated_ids_path.write_text("OTHER-1\n")
    for options, expected_message in [
        (["--label", "its"], "--bug-ids"),
        (["--bug-ids", unrelated_ids_path], "no commit message contains a bug id"),
        (["-o", tmp_path / "absent/rows.csv"], "cannot write"),
        (["--bug-ids", unrelated_ids_path, "-o", unrelated_ids_path], "also the input"),
        (["--until", "2001-01-01"], "no commit changes a file"),
    ]:
        assert expected_message in mined.repo.run_jitrisk("dataset", *options, status=2).stderr


def test_boundary_commit_of_shallow_clone_has_no_rows(mined, tmp_path):
    result = mined.repo.clone(tmp_path / "shallow", "--depth=3").run_jitrisk("dataset", "--raw")
    rows = parse_rows(result.stdout)
    assert [path for _, path in rows] == ["src/Shop.java", "README.md"]
    assert rows[mined.commits["its_fix"], "src/Shop.java"]["current_RFC"] == "8"
    assert "shallow" in result.stderr


def test_missing_blob_affects_only_its_own_rows(mined, tmp_path):
    repo = mined.repo.copy(tmp_path / "incomplete")
    commit = mined.commits["path_reuse"]
    blob = repo.run_git("rev-parse", f"{commit}:src/Cart.java")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = repo.run_jitrisk("dataset", "--raw")
    rows = parse_rows(result.stdout)
    assert list(rows) == list(parse_rows(mined.raw_csv))
    assert join_cells(rows[commit, "src/Cart.java"], "kind la current_NOS") == "content missing - -"
    assert "1 row could not be measured" in result.stderr


def test_unusual_paths_and_extreme_dates_round_trip(repo, tmp_path):
    files = {"caf\udce9.py": generate_source(3), 'a,"b".py': generate_source(4)}
    repo.commit("Start", files, date="@1 +0000")
    repo.append('a,"b".py', generate_source(2, "more"), date="@99999999999 +0000")
    repo.append('a,"b".py', generate_source(2, "again"))
    mined_path, reloaded_path = tmp_path / "mined.csv", tmp_path / "reloaded.csv"
    repo.run_jitrisk("dataset", "--raw", "-o", mined_path)
    run_jitrisk("dataset", "--raw", "--from", mined_path, "-o", reloaded_path)
    assert b",caf\xe9.py," in mined_path.read_bytes()
    assert mined_path.read_bytes() == reloaded_path.read_bytes()


def commit_random_java_history(repo, class_names, seed):
    """Commit random edits to the classes in `class_names` on two branches, with occasional merges."""
    rng = random.Random(seed)
    repo.commit("Start", {f"{name}.java": generate_java_class(name) for name in class_names})
    repo.run_git("branch", "side")
    for step in range(14):
        branch, other_branch = rng.sample(["main", "side"], 2)
        repo.run_git("switch", "-q", branch)
        name = rng.choice(class_names)
        dependencies = rng.sample(class_names, rng.randint(0, 3))
        repo.commit("Edit", {f"{name}.java": generate_java_class(name, 1 + step % 3, dependencies)})
        if rng.random() < 0.25:
            repo.merge(other_branch, "-Xours")


def load_java_project(repo, revision, class_names):
    project = JavaProject()
    for name in class_names:
        path = f"{name}.java"
        source = repo.run_git("show", f"{revision}:{path}").encode()
        project.update_file(path, measure_file(path, source).java_symbols)
    return project


@pytest.mark.parametrize("seed", range(3))
def test_coupling_is_measured_in_tree_of_each_commit(repo, seed, monkeypatch):
    class_names = ["Ant", "Bee", "Cow", "Doe"]
    commit_random_java_history(repo, class_names, seed)
    parsed_sources = []

    def record_and_measure(path, source):
        parsed_sources.append(source)
        return measure_file(path, source)

    monkeypatch.setattr(parsing, "measure_file", record_and_measure)
    with ProductRepo(repo.path) as product_repo:
        nodes = szz.list_commits(product_repo, product_repo.resolve_commit("HEAD"))[::-1]
        with start_mining(product_repo, nodes, math.inf, Settings()) as finish_mining:
            table = finish_mining()
    assert len(parsed_sources) == len(set(parsed_sources)) > 0
    assert table["file_id"].nunique() == len(class_names)
    for row in table[table["change_type"] == "MODIFY"].to_dict("records"):
        for version, revision in (("current", row["commit"]), ("parent", row["commit"] + "^")):
            expected = load_java_project(repo, revision, class_names).measure_coupling(row["path"])
            assert (row[f"{version}_NII"], row[f"{version}_CBOI"]) == (expected["NII"], expected["CBOI"])


def test_metrics_from_worker_processes_match_their_rows(repo):
    repo.commit("Start", {f"m{line_count}.py": generate_source(line_count) for line_count in range(1, 250)})
    rows = mine_raw_rows(repo)
    assert len(rows) == 249
    assert all(row["path"] == f"m{row['current_NOS']}.py" for row in rows.values())


def test_metrics_of_reordered_c_files_match_their_rows(repo):
    c_function, python_function = "int f(void)\n{\n  g();\n}\n\n", "def f():\n    g()\n"
    for version in (1, 2):
        c_files = {f"m{count}.c": c_function * count * version for count in range(1, 80)}
        python_files = {f"m{count}.py": python_function * count * version for count in range(1, 40)}
        repo.commit("Grow", c_files | python_files)
    rows = list(csv.DictReader(io.StringIO(repo.run_jitrisk("dataset", "--raw").stdout)))
    assert len(rows) == 2 * (79 + 39)
    assert all(row["path"].startswith(f"m{row['delta_NLM']}.") for row in rows)


def test_symlink_has_no_code_metrics(repo):
    (repo.path / "link.py").symlink_to("a.py")
    commit = repo.commit("Start", {"a.py": generate_source(3)})
    rows = mine_raw_rows(repo)
    assert [rows[commit, path]["current_NOS"] for path in ("a.py", "link.py")] == ["3", ""]


def test_worker_processes_respect_git_dir(repo, tmp_path):
    repo.commit("Start", {f"m{number}.py": generate_source(2, f"m{number}") for number in range(201)})
    git_directory = (repo.path / ".git").rename(tmp_path / "separate.git")
    rows = mine_raw_rows(repo, env={"GIT_DIR": str(git_directory), "GIT_WORK_TREE": str(repo.path)})
    assert [row["current_NOS"] for row in rows.values()] == ["2"] * 201
