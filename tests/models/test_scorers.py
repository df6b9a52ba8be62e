"""The three models, the window that they are fitted on, levels and the order of files."""

import pytest

from support import generate_source, index_files_by_path

LEVELS_DESCENDING = ["high", "medium", "low"]


@pytest.fixture
def mixed_size_repo(repo_with_history):
    """`repo_with_history` with a last commit that appends 1 to 150 lines to each of seven files."""
    files = {}
    for index, line_count in enumerate([150, 1, 40, 9, 3, 14, 6]):
        path = f"src/m{index}.py"
        files[path] = repo_with_history.read(path) + generate_source(line_count, "x")
    repo_with_history.commit("Add", files)
    return repo_with_history


def get_window_size(repo):
    """Return the number of file changes in the window that ends at HEAD."""
    return repo.rank("--staged")["model"]["window"]


def test_reading_order_sorts_by_level_then_by_priority_times_risk(mixed_size_repo):
    files = mixed_size_repo.rank()["files"]
    assert {file["level"] for file in files} >= {"high", "low"}
    assert files == sorted(
        files, key=lambda file: (LEVELS_DESCENDING.index(file["level"]), -file["priority"] * file["risk"])
    )


def test_priority_order_sorts_by_descending_priority(mixed_size_repo):
    priorities = [file["priority"] for file in mixed_size_repo.rank("--order", "priority")["files"]]
    assert priorities == sorted(priorities, reverse=True)


def test_priority_is_risk_divided_by_padded_churn(mixed_size_repo):
    for file in mixed_size_repo.rank()["files"]:
        assert file["priority"] == pytest.approx(file["risk"] / (file["added"] + file["deleted"] + 20))


def test_levels_start_at_the_70th_and_90th_percentiles(mixed_size_repo):
    for file in mixed_size_repo.rank()["files"]:
        percentile = file["percentile"]
        assert file["level"] == ("high" if percentile >= 0.9 else "medium" if percentile >= 0.7 else "low")


def test_new_code_gets_no_reason_that_only_restates_it(mixed_size_repo):
    mixed_size_repo.commit("Add", {"src/new.py": generate_source(60, branchy=True)})
    report = mixed_size_repo.rank()
    new_paths = {file["path"] for file in report["files"] if file["metrics"]["new"]}
    assert {
        reason
        for item in report["files"] + report["plan"]
        if item["path"] in new_paths
        for reason in item["reasons"]
    } == set()
    assert new_paths


def test_equal_edit_has_higher_risk_in_the_file_with_more_fixes(repo_with_history):
    repo = repo_with_history
    repo.commit(
        "Add",
        {
            "src/m0.py": repo.read("src/m0.py") + generate_source(10, "m0"),
            "src/m4.py": repo.read("src/m4.py") + generate_source(10, "m4"),
        },
    )
    files = index_files_by_path(repo.rank())
    assert files["src/m0.py"]["risk"] > files["src/m4.py"]["risk"]


def test_new_file_can_be_high_without_any_history(repo_with_history):
    repo_with_history.commit("Add", {"src/new.py": generate_source(60, branchy=True)})
    (file,) = repo_with_history.rank()["files"]
    assert (file["level"], file["metrics"]["nuc"], file["metrics"]["lt"]) == ("high", 0, 0)


def test_deleting_a_line_has_positive_risk(repo_with_history):
    _, _, remaining_source = repo_with_history.read("src/m1.py").partition("\n")
    repo_with_history.commit("Drop a check", {"src/m1.py": remaining_source})
    assert repo_with_history.rank()["files"][0]["risk"] > 0


def test_unverified_comment_only_edit_is_ranked_last(repo_with_history):
    repo_with_history.commit("Add", {"run.sh": "echo 1\n"})
    repo_with_history.commit(
        "Explain",
        {"run.sh": "# why\n" * 90 + "echo 1\n", "src/m1.py": repo_with_history.read("src/m1.py") + "a = 1\n"},
    )
    files = repo_with_history.rank()["files"]
    assert [(file["path"], file["risk"] > 0) for file in files] == [("src/m1.py", True), ("run.sh", False)]


@pytest.mark.parametrize("model", ["paper", "qs"])
def test_paper_models_use_the_twelve_kamei_metrics_other_than_churn(mixed_size_repo, model):
    model_record = mixed_size_repo.rank("--model", model)["model"]
    assert len(model_record["weights"]) == 12
    assert not {"la", "ld"} & set(model_record["weights"])
    assert model_record["directions"]["lt"] == -1


@pytest.mark.parametrize("model", ["paper", "qs"])
def test_paper_models_sort_by_risk_then_by_churn(mixed_size_repo, model):
    files = mixed_size_repo.rank("--model", model)["files"]
    sort_keys = [(-file["risk"], file["added"] + file["deleted"]) for file in files]
    assert sort_keys == sorted(sort_keys)
    assert all(0 <= file["risk"] <= 1 for file in files)


def test_one_mainline_commit_is_capped_at_5_percent_of_the_window(repo_with_history):
    initial_size = get_window_size(repo_with_history)
    imported_files = {f"lib/f{index}.py": generate_source(3, f"f{index}") for index in range(300)}
    repo_with_history.commit("Import", imported_files)
    assert get_window_size(repo_with_history) == initial_size + 25


def test_merged_branch_counts_as_one_change_in_the_window(repo_with_history):
    initial_size = get_window_size(repo_with_history)
    repo_with_history.run_git("checkout", "-qb", "topic")
    for index in range(4):
        repo_with_history.append("src/m1.py", f"step = {index}\n")
    repo_with_history.run_git("checkout", "-q", "main")
    repo_with_history.merge("topic")
    assert get_window_size(repo_with_history) == initial_size + 1


def test_window_omits_bot_commits_reformatting_and_excluded_files(repo_with_history):
    repo = repo_with_history
    repo.commit("Add", {f"lib/f{index}.py": f"a = 'f{index}'\n" for index in range(12)})
    initial_size = get_window_size(repo)
    repo.append("src/m1.py", "bumped = 2\n", author="dependabot[bot]")
    repo.commit("Reformat with black", {f"lib/f{index}.py": f'a = "f{index}"\n' for index in range(12)})
    repo.append("src/m2.py", "# a comment\n")
    repo.commit("Add tests", {"tests/test_a.py": generate_source(9), "docs/a.md": "text\n"})
    assert get_window_size(repo) == initial_size


def test_change_tied_with_the_whole_window_gets_the_middle_percentile(repo):
    for batch in range(7):
        repo.commit(
            "Add", {f"d{batch}/f{index}.py": generate_source(5, f"v{batch}_{index}") for index in range(20)}
        )
    assert {(file["level"], file["percentile"]) for file in repo.rank()["files"]} == {("low", 0.5)}


def test_metric_that_varies_most_keeps_its_weight_when_the_others_barely_vary(repo):
    for index in range(40):
        path = f"module{index % 3}.py"
        old_source = repo.read(path) if index >= 3 else ""
        source = old_source + f"if value{index} > 1: run{index}()\n"
        repo.commit("Update" if index % 4 else "Fix crash", {path: source + "a.b.c()\n" * (index == 20)})
    assert repo.rank()["model"]["weights"]["fix_density"] > 0.3


def test_bases_after_a_checkpoint_share_its_model(repo_with_history):
    repo = repo_with_history
    repo.write({".jitrisk.yml": "window: 100\n"})
    commit_ids = repo.run_git("rev-list", "--first-parent", "--max-count=40", "HEAD").split()
    # The checkpoint must be the base of two consecutive commits that have no later checkpoint.
    index = next(
        index
        for index in range(2, len(commit_ids))
        if commit_ids[index].endswith("0") and not commit_ids[index - 1].endswith("0")
    )
    weights = [repo.rank(commit_id)["model"]["weights"] for commit_id in commit_ids[index - 2 : index + 1]]
    assert weights[0] == weights[1] != weights[2]
    assert repo.rank(commit_ids[index - 2]) == repo.rank(commit_ids[index - 2], "--no-cache")
