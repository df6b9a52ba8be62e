"""Change metrics, on histories small enough to compute the expected values by hand."""

import math

import pytest

from support import (
    SECONDS_PER_DAY,
    START_TIMESTAMP,
    generate_source,
    get_exclusion_reasons,
    index_files_by_path,
)


def measure_file(repo, path, *arguments):
    """Run `jitrisk rank` with `arguments`, and return the metrics of `path` by name."""
    return index_files_by_path(repo.rank(*arguments))[path]["metrics"]


def assert_metrics(metrics, **expected):
    """Assert that each metric named in `expected` has exactly that value in `metrics`."""
    assert {name: metrics[name] for name in expected} == expected


def test_kamei_metrics_match_hand_computed_values_for_a_file_and_a_commit(repo):
    repo.commit(
        "Start", {"a/x.py": generate_source(10, "x"), "b/c/y.py": generate_source(20, "y")}, author="ann"
    )
    repo.append("a/x.py", generate_source(2, "x2"), "Fix a crash", author="bob")
    repo.append("b/c/y.py", generate_source(1, "y2"), author="bob")
    changed_files = {
        "a/x.py": generate_source(10, "x") + generate_source(4, "x3"),
        "b/c/y.py": repo.read("b/c/y.py") + generate_source(2, "y3"),
        "README.md": "ignored\n",
    }
    repo.commit("Fix the count", changed_files, author="bob")

    # Six of the eight changed lines are in a/x.py, and bob's earlier commits are one and two days old.
    entropy = -(0.75 * math.log2(0.75) + 0.25 * math.log2(0.25))
    recent_experience = 1 / (1 + 1 / 365.25) + 1 / (1 + 2 / 365.25)
    common = {
        "ns": 2,
        "nd": 2,
        "nf": 2,
        "ent": entropy,
        "fix": 1,
        "ndev": 2,
        "exp": 2,
        "rexp": recent_experience,
    }
    expected_for_file = common | {"la": 4, "ld": 2, "lt": 12, "age": 2, "nuc": 2, "sexp": 1}
    expected_for_file |= {"fixes": 0.5 ** (2 / 365.25), "hunks": 1, "share": 0.75}
    expected_for_commit = common | {"la": 6, "ld": 2, "lt": 33, "age": 1.5, "nuc": 3, "sexp": 2}

    report = repo.rank()
    for record, expected in [
        (index_files_by_path(report)["a/x.py"], expected_for_file),
        (report["commits"][0], expected_for_commit),
    ]:
        assert {name: record["metrics"][name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_range_takes_its_author_by_line_count_and_its_fix_flag_from_the_first_commit(repo):
    repo.commit("Start", {"a.py": generate_source(5)}, author="ann")
    base = repo.append("a.py", "second = 1\n", author="ann")
    repo.append("a.py", generate_source(2, "b"), "Add a part", author="bob")
    repo.append("a.py", generate_source(9, "c"), "Fix the new part", author="ann")
    repo.append("a.py", generate_source(2, "d"), "Fix it again", author="bob")
    assert_metrics(measure_file(repo, "a.py", f"{base}..HEAD"), exp=2, fix=0, nuc=2, age=3, la=13)


@pytest.fixture
def renamed_file_repo(repo):
    """A repository where two authors wrote old.py, and the last commit renames it to lib/mid.py."""
    repo.commit("Start", {"old.py": generate_source(40)})
    repo.append("old.py", "a = 1\n", author="bob")
    repo.commit("Move", {"old.py": None, "lib/mid.py": repo.read("old.py")})
    return repo


def test_rename_without_edits_is_excluded(renamed_file_repo):
    report = renamed_file_repo.rank()
    assert report["files"] == []
    assert get_exclusion_reasons(report) == {"lib/mid.py": "renamed"}


def test_renamed_and_edited_file_is_one_change_that_keeps_its_history(renamed_file_repo):
    edited_source = renamed_file_repo.read("lib/mid.py") + "b = 2\n"
    renamed_file_repo.commit("Move and edit", {"lib/mid.py": None, "new.py": edited_source})
    report = renamed_file_repo.rank()
    (file,) = report["files"]
    assert (file["path"], file["old_path"], file["added"]) == ("new.py", "lib/mid.py", 1)
    assert report["set_aside"] == []
    assert_metrics(file["metrics"], lt=41, nuc=3, ndev=2)


@pytest.fixture
def two_file_repo(repo):
    """A repository where active.py has four commits and stable.py has one."""
    repo.commit(
        "Start", {"active.py": generate_source(30, "active"), "stable.py": generate_source(30, "stable")}
    )
    for index in range(3):
        repo.append("active.py", f"step = {index}\n")
    return repo


def commit_appended_line(repo, *paths):
    """Append one line to each of `paths`, in a single commit."""
    repo.commit("Edit", {path: repo.read(path) + "z = 1\n" for path in paths})


def test_swapped_files_keep_their_histories(two_file_repo):
    repo = two_file_repo
    repo.commit("Swap", {"active.py": repo.read("stable.py"), "stable.py": repo.read("active.py")})
    assert get_exclusion_reasons(repo.rank()) == {"active.py": "renamed", "stable.py": "renamed"}
    commit_appended_line(repo, "active.py", "stable.py")
    assert_metrics(measure_file(repo, "stable.py"), nuc=5)
    assert_metrics(measure_file(repo, "active.py"), nuc=2)


def test_swapped_and_edited_files_count_only_the_edited_lines(two_file_repo):
    repo = two_file_repo
    repo.commit(
        "Swap",
        {"active.py": repo.read("stable.py") + "y = 1\n", "stable.py": repo.read("active.py") + "z = 1\n"},
    )
    file = index_files_by_path(repo.rank())["stable.py"]
    assert (file["old_path"], file["added"], file["deleted"]) == ("active.py", 1, 0)
    assert_metrics(file["metrics"], nuc=4)


@pytest.mark.parametrize("renamed_in_same_commit", [True, False])
def test_new_file_at_a_reused_path_has_no_history(two_file_repo, renamed_in_same_commit):
    repo = two_file_repo
    repo.write({"moved.py": repo.read("active.py"), "active.py": None})
    if not renamed_in_same_commit:
        repo.commit("Move")
    repo.commit("Reuse the name", {"active.py": generate_source(20, "other")})
    assert_metrics(measure_file(repo, "active.py"), la=20, ld=0, lt=0, nuc=0)
    commit_appended_line(repo, "active.py", "moved.py")
    assert_metrics(measure_file(repo, "active.py"), nuc=1)
    assert_metrics(measure_file(repo, "moved.py"), nuc=5)


def test_history_stays_with_the_original_of_a_copied_and_edited_file(two_file_repo):
    source = two_file_repo.read("active.py")
    two_file_repo.commit("Copy", {"copy.py": source, "active.py": source + "z = 1\n"})
    assert_metrics(measure_file(two_file_repo, "active.py"), la=1, nuc=4)
    assert_metrics(measure_file(two_file_repo, "copy.py"), nuc=0)


def test_history_includes_a_branch_edit_to_a_file_that_main_renamed(two_file_repo):
    repo = two_file_repo
    repo.run_git("checkout", "-qb", "topic")
    repo.append("active.py", "branch = 1\n", author="cy")
    repo.run_git("checkout", "-q", "main")
    repo.commit("Move", {"moved.py": repo.read("active.py"), "active.py": None})
    repo.merge("topic")
    commit_appended_line(repo, "moved.py")
    assert_metrics(measure_file(repo, "moved.py"), nuc=6, ndev=2)


def test_history_depth_limits_the_commits_counted(two_file_repo):
    commit_appended_line(two_file_repo, "active.py")
    two_file_repo.write({".jitrisk.yml": "horizon: 2\n"})
    report = two_file_repo.rank()
    assert_metrics(report["files"][0]["metrics"], nuc=2)
    assert report["model"]["since"] == "2024-01-04"


def test_author_count_merges_addresses_and_excludes_bots(repo):
    repo.commit("Start", {"a.py": generate_source(3)}, author=("Ann", "ann@example.com"))
    repo.append("a.py", "b = 1\n", author=("Ann", "ANN@example.com"))
    repo.append("a.py", "c = 1\n", author=("A. N.", "ann@example.org"))
    for bot_name in ("renovate[bot]", "release-runner", "renovate[bot]"):
        repo.append("a.py", "d = 1\n", author=bot_name)
    assert_metrics(measure_file(repo, "a.py"), ndev=3, nuc=5, exp=0)

    repo.write({".mailmap": "<ann@example.com> <ann@example.org>\n", ".jitrisk.yml": "bots: release-*\n"})
    assert_metrics(measure_file(repo, "a.py"), ndev=1)


@pytest.mark.parametrize(
    "head_date", [f"@{START_TIMESTAMP - 900 * SECONDS_PER_DAY} +1400", "@0 +0000", "@99999999999999 -9999"]
)
def test_metrics_are_not_negative_with_extreme_commit_dates(repo, head_date):
    repo.commit("Start", {"a.py": generate_source(3)}, date="@0 +0000")
    repo.append("a.py", "b = 1\n", "Fix b", date="@4000000000 +5328")
    repo.append("a.py", "c = 1\n", "Fix c", date="@99999999999999 +0000")
    repo.append("a.py", "d = 1\n", date=head_date)
    assert min(measure_file(repo, "a.py").values()) >= 0

    # With a depth of 1, history starts at the far-future commit, whose date must not crash the report.
    repo.write({".jitrisk.yml": "horizon: 1\n"})
    assert "a.py" in repo.run_jitrisk().stdout
