"""The `rank` command's arguments, formats and exit statuses."""

import json
import os
import subprocess
import sys

import pytest
from rich.cells import cell_len

import jitrisk
from jitrisk.reporters.json import serialize_ranking
from support import generate_source, get_exclusion_reasons, index_files_by_path, run_jitrisk


@pytest.fixture
def topic_repo(repo_with_history):
    """A `topic` branch with a large change to the most often fixed file, and small changes to two others."""
    repo_with_history.run_git("checkout", "-qb", "topic")
    repo_with_history.append("src/m0.py", generate_source(80, "big", branchy=True), "Add retries")
    repo_with_history.commit(
        "Tidy",
        {"src/m3.py": repo_with_history.read("src/m3.py") + "a = 1\n", "README.md": "Hi\n"},
        author="bob",
    )
    return repo_with_history


def test_branch_is_ranked_against_its_base(topic_repo):
    report = topic_repo.rank()
    assert (report["schema"], report["base_name"]) == (1, "main")
    assert (report["base"], report["head"]) == (
        topic_repo.run_git("rev-parse", "main"),
        topic_repo.run_git("rev-parse", "HEAD"),
    )
    assert [(file["rank"], file["path"], file["level"]) for file in report["files"]] == [
        (1, "src/m0.py", "high"),
        (2, "src/m3.py", "low"),
    ]
    assert get_exclusion_reasons(report) == {"README.md": "docs"}
    assert sum(report["model"]["weights"].values()) == pytest.approx(1)
    assert report["warnings"] == []


def test_terminal_report_has_summary_and_reasons(topic_repo):
    result = topic_repo.run_jitrisk()
    fix_count = topic_repo.run_git("rev-list", "--count", "--grep=Fix", "main", "--", "src/m0.py")
    level_line, first_line, second_line = result.stdout.splitlines()[:3]
    assert level_line == "Change level: high, riskier than 99% of recent changes"
    assert first_line == "Start with 1 chunk in 1 file: 40 of 81 lines"
    assert second_line.startswith("2 files: 1 high-risk; topic against main (")
    assert f"{fix_count} fixes since January 2024" in result.stdout
    assert "+80 -0" in result.stdout
    assert "1 docs" in result.stdout
    assert (result.stderr, "\x1b" in result.stdout) == ("", False)


def test_report_is_truncated_without_all_option(repo_with_history):
    repo_with_history.commit(
        "Add",
        {f"src/n{index}.py": generate_source(5 + index, f"n{index}") for index in range(60)} | {"a.md": "x"},
    )
    short_report, full_report = (
        repo_with_history.run_jitrisk().stdout,
        repo_with_history.run_jitrisk("--all").stdout,
    )
    assert len(short_report.splitlines()) <= 24
    shown_count = sum(" high " in line for line in short_report.splitlines()[2:-1])
    assert f"{60 - shown_count} more" in short_report
    assert all(f"src/n{index}.py" in full_report for index in range(60))
    assert "a.md (docs)" in full_report


def test_range_starts_at_merge_base(topic_repo):
    fork_point = topic_repo.run_git("rev-parse", "main")
    topic_repo.run_git("checkout", "-q", "main")
    topic_repo.append("src/m5.py", "later = 1\n")
    for arguments in (["main..topic"], ["main...topic"], ["..topic"], ["topic", "--base", "main"]):
        report = topic_repo.rank(*arguments)
        assert (report["base"], set(index_files_by_path(report))) == (fork_point, {"src/m0.py", "src/m3.py"})


def test_single_commit_is_ranked_against_first_parent(topic_repo):
    assert set(index_files_by_path(topic_repo.rank("HEAD~1"))) == {"src/m0.py"}
    topic_repo.run_git("checkout", "-q", "main")
    topic_repo.merge("topic")
    report = topic_repo.rank()
    assert set(index_files_by_path(report)) == {"src/m0.py", "src/m3.py"}
    assert len(report["commits"]) == 2


def test_uncommitted_changes_are_ranked_without_modifying_repository(repo_with_history):
    repo_with_history.write({"src/m1.py": repo_with_history.read("src/m1.py") + generate_source(3, "staged")})
    repo_with_history.run_git("add", "-A")
    repo_with_history.write(
        {
            "src/m1.py": repo_with_history.read("src/m1.py") + generate_source(2, "later"),
            "src/new.py": generate_source(4),
        }
    )
    repo_with_history.run_git("config", "user.name", "ann")
    repo_with_history.run_git("config", "user.email", "ann@example.com")
    before = snapshot_files(repo_with_history)
    staged, worktree = (
        repo_with_history.rank("--staged", "--no-cache"),
        repo_with_history.rank("--worktree", "--no-cache"),
    )
    assert {path: file["added"] for path, file in index_files_by_path(staged).items()} == {"src/m1.py": 3}
    assert {path: file["added"] for path, file in index_files_by_path(worktree).items()} == {
        "src/m1.py": 5,
        "src/new.py": 4,
    }
    metrics = index_files_by_path(staged)["src/m1.py"]["metrics"]
    last_commit_time = int(repo_with_history.run_git("log", "-1", "--format=%ct", "--", "src/m1.py"))
    assert (metrics["fix"], metrics["age"]) == (0, (repo_with_history.now - last_commit_time) / 86400)
    assert metrics["exp"] == int(repo_with_history.run_git("rev-list", "--count", "--author=ann", "HEAD"))
    assert (staged["head"], staged["commits"]) == (repo_with_history.run_git("rev-parse", "HEAD"), [])
    assert snapshot_files(repo_with_history) == before


def snapshot_files(repo):
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


def test_unreadable_work_tree_file_is_an_error(repo_with_history):
    repo_with_history.write(
        {
            ".gitattributes": "*.ps1 working-tree-encoding=UTF-16\n",
            "a.ps1": "echo\n",
            "b.py": generate_source(9),
        }
    )
    assert "a.ps1" in repo_with_history.run_jitrisk("--worktree", status=2).stderr


def test_worktree_ranking_skips_file_with_clean_filter(repo_with_history):
    repo_with_history.run_git("config", "filter.secret.clean", "tr a-z n-za-m")
    repo_with_history.commit(
        "Add", {".gitattributes": "keys.py filter=secret\n", "keys.py": generate_source(9)}
    )
    os.utime(repo_with_history.path / "keys.py", (0, 0))
    repo_with_history.write({"b.py": generate_source(9, "b")})
    report = repo_with_history.rank("--worktree")
    assert (list(index_files_by_path(report)), "keys.py" in report["warnings"][0]) == (["b.py"], True)


def test_single_branch_clone_warns_of_missing_base(topic_repo, tmp_path):
    topic_repo.run_git("checkout", "-q", "main")
    clone = topic_repo.clone(tmp_path / "clone", "--single-branch", "--branch=topic")
    assert "only the last commit is ranked" in clone.run_jitrisk().stderr


def test_staged_ranking_fails_on_unresolved_conflicts(topic_repo):
    topic_repo.run_git("checkout", "-q", "main")
    topic_repo.append("src/m0.py", "other = 1\n")
    subprocess.run(
        ["git", "merge", "topic"],
        cwd=topic_repo.path,
        env=os.environ | topic_repo.build_identity_environment(),
        capture_output=True,
    )
    assert "unresolved conflicts" in topic_repo.run_jitrisk("--staged", status=2).stderr


def test_by_commit_ranks_each_commit(topic_repo):
    commits = topic_repo.rank("--by", "commit")["commits"]
    assert [(commit["subject"], commit["level"], commit["metrics"]["la"]) for commit in commits] == [
        ("Add retries", "high", 80),
        ("Tidy", "low", 1),
    ]
    text = topic_repo.run_jitrisk("--by", "commit").stdout
    assert "2 commits: 1 high-risk" in text
    assert text.index("Add retries") < text.index("Tidy")


def test_paths_limit_ranking_and_window(topic_repo):
    report = topic_repo.rank("--", "src/m3.py")
    assert (set(index_files_by_path(report)), report["set_aside"]) == ({"src/m3.py"}, [])
    # The history of one file is too short, so the window of the whole repository is used.
    assert report["model"]["window"] == topic_repo.rank()["model"]["window"]
    other_paths = [f"src/m{number}.py" for number in (0, 1, 2, 4, 5, 6, 7)]
    excluded_commit_count = int(topic_repo.run_git("rev-list", "--count", "main", "--", "src/m3.py"))
    assert (
        topic_repo.rank("--", *other_paths)["model"]["window"]
        == topic_repo.rank()["model"]["window"] - excluded_commit_count
    )
    subdirectory_result = run_jitrisk("rank", "--format=json", "--", "m3.py", cwd=topic_repo.path / "src")
    assert json.loads(subdirectory_result.stdout) == report
    assert set(index_files_by_path(topic_repo.rank("--", "src/m*.py"))) == {"src/m0.py", "src/m3.py"}


def test_fail_on_option_sets_exit_status(topic_repo):
    assert "gate" in topic_repo.run_jitrisk("--fail-on", "high", status=1).stderr
    topic_repo.run_jitrisk("--fail-on", "medium", status=1)
    topic_repo.run_jitrisk("HEAD", "--fail-on", "medium", status=0)


def test_fail_on_option_overrides_config(topic_repo):
    topic_repo.write({".jitrisk.yml": "fail_on: high\n"})
    topic_repo.run_jitrisk(status=1)
    topic_repo.run_jitrisk("--fail-on", "never", status=0)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["nonsense"], "'nonsense' is not a commit"),
        (["backtset"], "Did you mean 'backtest'?"),
        (["backtset", "HEAD"], "Did you mean 'backtest'?"),
        (["dif", "--staged"], "Did you mean 'diff'?"),
        (["instal"], "Did you mean 'hook install'?"),
        (["--format", "json", "diff"], "Put 'diff' first"),
        (["--stagd"], "Did you mean '--staged'? See"),
        (["--fail-on", "hihg"], "Did you mean 'high'? See"),
        (["diff", "main", "topic"], "Write a range as A..B"),
        (["diff", "src"], "Put `--` before it"),
        (["--since", "yesterday"], "not a date"),
        (["^HEAD"], "is not a commit"),
        (["main..nope"], "'nope' is not a commit"),
        (["--staged", "HEAD"], "mutually exclusive"),
        (["main..topic", "--base", "main"], "Leave out --base"),
        (["--", "scr"], "no path 'scr'"),
        (["--", "scr/*.py"], "no path 'scr/*.py'"),
        (["--", "../x"], "outside the repository"),
        (["--format", "xml"], "jitrisk rank --help"),
        (["-C", "nowhere"], "nowhere"),
    ],
)
def test_invalid_arguments_print_one_error_line(topic_repo, arguments, expected_message):
    result = topic_repo.run_jitrisk(*arguments, status=2)
    assert expected_message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_error_outside_repository_suggests_directory_option(tmp_path):
    assert "-C DIR" in run_jitrisk(cwd=tmp_path, status=2).stderr


def test_help_is_printed_for_program_and_subcommands():
    assert "examples:" in run_jitrisk("--help").stdout
    assert "--staged" in run_jitrisk("rank", "--help").stdout
    assert run_jitrisk("help", "diff").stdout == run_jitrisk("diff", "--help").stdout


def test_version_option_prints_package_version():
    assert run_jitrisk("--version").stdout == f"jitrisk {jitrisk.__version__}\n"


def test_git_risk_prints_same_report_as_jitrisk(topic_repo, tmp_path):
    assert topic_repo.run_git("risk") == run_jitrisk("-C", topic_repo.path, cwd=tmp_path).stdout.strip()


def test_markdown_lists_files_in_rank_order(topic_repo):
    text = topic_repo.run_jitrisk("--format", "markdown").stdout
    assert text.index("src/m0.py") < text.index("src/m3.py")


def test_rank_function_matches_cli_output(topic_repo):
    ranking = jitrisk.rank(topic_repo.path, "main..topic")
    assert json.loads(json.dumps(serialize_ranking(ranking))) == topic_repo.rank("main..topic")
    assert ranking.files[0].metrics["la"] == 80


def test_rank_function_suggests_correct_model_name(topic_repo):
    with pytest.raises(jitrisk.JitriskError, match="Did you mean 'paper'"):
        jitrisk.rank(topic_repo.path, model="papr")


def test_rank_imports_no_heavy_library(topic_repo):
    command = [sys.executable, "-X", "importtime", "-m", "jitrisk"]
    imports = subprocess.run(command, cwd=topic_repo.path, capture_output=True, text=True, check=True).stderr
    loaded_modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "jitrisk.features.context" in loaded_modules
    assert not loaded_modules & {"pandas", "rich", "requests", "git", "yaml", "scipy"}


def test_wide_characters_fit_terminal_width(repo_with_history):
    repo_with_history.commit("设置: 修改了很长很长的一段说明" * 8, {"模块/设置.py": generate_source(60)})
    output = repo_with_history.run_jitrisk("HEAD", "--by", "commit", env={"COLUMNS": "60"}).stdout
    assert "设置" in output and max(map(cell_len, output.splitlines())) <= 60


def test_help_lists_the_research_commands_separately(repo):
    commands, _, research_commands = repo.run_jitrisk("--help").stdout.partition("research commands:")
    assert "\n  diff " in commands and "\n  study " not in commands
    assert "\n  study " in research_commands
