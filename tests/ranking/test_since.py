"""`--since`, which ranks only the interdiff between a branch's patch and an earlier version of it."""

import os
import random
import shutil
import sys

import pytest

import jitrisk
from support import generate_source, get_exclusion_reasons, index_files_by_path

PATHS = [f"lib/f{index}.py" for index in range(3)]
FUNCTIONS_PER_FILE = 12
STEPS_PER_FUNCTION = 12


def generate_function(number):
    """Return the source of the function `f<number>`, whose lines call `step<number>_<index>`."""
    steps = "".join(f"    x = step{number}_{index}(x)\n" for index in range(STEPS_PER_FUNCTION))
    return f"def f{number}(x):\n{steps}    return x\n\n\n"


def commit_replacement(repo, path, old_text, new_text):
    """Replace the first occurrence of `old_text` in `path` with `new_text`, and return the new commit's id."""
    source = repo.read(path)
    assert old_text in source
    return repo.commit("Edit", {path: source.replace(old_text, new_text, 1)})


def commit_random_edit(repo, rng, identifier, path, function_number):
    """Delete, replace or extend a random line of one function. Any new code calls `identifier`."""
    source = repo.read(path)
    remaining_steps = [
        index for index in range(STEPS_PER_FUNCTION) if f"step{function_number}_{index}(" in source
    ]
    old_line = f"    x = step{function_number}_{rng.choice(remaining_steps)}(x)\n"
    new_text = rng.choice(
        ["", f"    x = {identifier}(x)\n", f"{old_line}    if x:\n        {identifier}(x)\n"]
    )
    return commit_replacement(repo, path, old_line, new_text)


def create_topic_branch(repo):
    """Commit the files of PATHS to `main`, and switch to a new branch named `topic`."""
    functions = "".join(map(generate_function, range(FUNCTIONS_PER_FILE)))
    repo.commit("Start", {path: f"# {path}\n{functions}" for path in PATHS})
    repo.run_git("switch", "-qc", "topic")


def rewrite_topic_branch(repo, rng, operation):
    """Apply `operation` to `topic` without changing its patch. Edits to `main` are in odd-numbered functions."""
    if operation in ("rebase", "merge"):
        repo.run_git("switch", "-q", "main")
        for index in range(3):
            path, function_number = rng.choice(PATHS), rng.randrange(1, FUNCTIONS_PER_FILE, 2)
            commit_random_edit(repo, rng, f"{operation}{index}", path, function_number)
        repo.run_git("switch", "-q", "topic")
        repo.run_git(operation, "-q", "main", env={"GIT_EDITOR": "true"})
    elif operation == "squash":
        repo.run_git("reset", "-q", "--soft", repo.run_git("merge-base", "main", "topic"))
        repo.commit("Squashed")
    else:
        repo.run_git("commit", "-q", "--amend", "-m", "Reworded")


def list_chunk_functions(report):
    """Return the path and function name of each chunk of `report`, in review order."""
    return [(chunk["path"], chunk["function"]) for chunk in report["plan"]]


@pytest.fixture
def topic_repo(repo):
    """The branch `topic` edits f1 and f5 in PATHS[0], and adds lib/new.py. Its tip has the tag `reviewed`."""
    create_topic_branch(repo)
    commit_replacement(repo, PATHS[0], "step1_3(x)", "first(x)")
    commit_replacement(repo, PATHS[0], "step5_3(x)", "second(x)")
    repo.commit("Add", {"lib/new.py": generate_function(50)})
    repo.run_git("tag", "reviewed")
    return repo


@pytest.mark.parametrize("seed", range(10))
def test_since_reports_only_the_chunk_edited_after_random_history_rewrites(repo, seed):
    rng = random.Random(seed)
    create_topic_branch(repo)
    # `topic` edits even-numbered functions and `main` odd-numbered ones, so they never conflict.
    for index in range(4):
        path, function_number = rng.choice(PATHS), rng.randrange(0, FUNCTIONS_PER_FILE, 2)
        reviewed_commit = commit_random_edit(repo, rng, f"ours{index}", path, function_number)
    for operation in rng.sample(["rebase", "merge", "squash", "reword"], rng.randint(1, 3)):
        rewrite_topic_branch(repo, rng, operation)

    report = repo.rank("--since", reviewed_commit)
    assert [report[key] for key in ("files", "plan", "commits", "set_aside")] == [[], [], [], []]
    assert report["since"] == {
        "commit": reviewed_commit,
        "name": reviewed_commit,
        "places": [],
        "dropped": [],
    }

    path, function_number = rng.choice(PATHS), rng.randrange(FUNCTIONS_PER_FILE)
    commit_random_edit(repo, rng, "fresh", path, function_number)
    report, full_report = repo.rank("--since", reviewed_commit), repo.rank()
    [new_chunk] = report["plan"]
    assert (new_chunk["path"], new_chunk["function"]) == (path, f"f{function_number}")
    masked_keys = {"rank": 0, "reasons": []}  # The reasons of a partly new chunk describe only its new lines.
    assert new_chunk | masked_keys in [chunk | masked_keys for chunk in full_report["plan"]]
    assert [file["path"] for file in report["files"]] == [path]
    assert len(report["commits"]) >= 1


def test_since_gates_only_newly_edited_files_at_their_level_in_the_full_change(repo_with_history):
    repo = repo_with_history
    repo.run_git("switch", "-qc", "topic")
    reviewed_commit = repo.append("src/m0.py", generate_source(120, "risky", branchy=True), "Fix crash")
    repo.run_git("commit", "-q", "--amend", "-m", "Fix the crash")
    report = repo.run_jitrisk("--since", reviewed_commit, "--fail-on", "high").stdout
    assert report.splitlines()[1] == "Nothing new"

    repo.append("src/m0.py", "x = 1\n")
    file = index_files_by_path(repo.rank("--since", reviewed_commit))["src/m0.py"]
    expected_percentile = index_files_by_path(repo.rank())["src/m0.py"]["percentile"]
    assert (file["level"], file["percentile"]) == ("high", expected_percentile)
    repo.run_jitrisk("--since", reviewed_commit, "--fail-on", "high", status=1)


def test_since_reports_dropped_edits_in_every_format(topic_repo):
    topic_repo.commit("Less", {"lib/new.py": None})
    commit_replacement(topic_repo, PATHS[0], "second(x)", "step5_3(x)")
    reverted_line = topic_repo.read(PATHS[0]).splitlines().index("    x = step5_3(x)") + 1

    report = topic_repo.rank("--since", "reviewed")
    assert [(file["path"], file["reasons"]) for file in report["files"]] == [
        (PATHS[0], ["reverts an earlier edit"])
    ]
    assert report["since"]["dropped"] == [
        {"path": "lib/new.py", "line": None},
        {"path": PATHS[0], "line": reverted_line},
    ]
    for arguments in ("rank",), ("diff",), ("--format=markdown",), ("diff", "--format=html"):
        output = topic_repo.run_jitrisk(*arguments, "--since", "reviewed").stdout
        assert "Dropped from the change" in output
        assert f"{PATHS[0]}:{reverted_line}" in output


def test_since_reports_a_conflict_resolution_as_new(topic_repo):
    topic_repo.run_git("switch", "-q", "main")
    commit_replacement(topic_repo, PATHS[0], "step5_3(x)", "theirs(x)")
    topic_repo.run_git("switch", "-q", "topic")
    topic_repo.merge("main", "-Xours")
    commit_replacement(topic_repo, PATHS[0], "second(x)", "second(theirs(x))")
    assert list_chunk_functions(topic_repo.rank("--since", "reviewed")) == [(PATHS[0], "f5")]


def test_since_ignores_a_rename_unless_a_test_file_becomes_production_code(topic_repo):
    reviewed_commit = topic_repo.commit("Test", {"tests/helper.py": generate_function(60)})
    topic_repo.run_git("mv", "lib/new.py", "lib/newer.py")
    topic_repo.run_git("mv", "tests/helper.py", "lib/helper.py")
    topic_repo.commit("Move")
    assert list_chunk_functions(topic_repo.rank("--since", reviewed_commit)) == [("lib/helper.py", "f60")]


@pytest.mark.parametrize("target", [(), ("--base", "parent"), ("parent..topic",)])
def test_since_ignores_a_rewrite_of_the_parent_of_a_stacked_branch(repo, target):
    create_topic_branch(repo)
    repo.run_git("switch", "-qc", "parent")
    old_parent_tip = commit_replacement(repo, PATHS[0], "step1_3(x)", "lower(x)")
    repo.run_git("branch", "-qD", "topic")
    repo.run_git("switch", "-qc", "topic")
    reviewed_commit = commit_replacement(repo, PATHS[0], "step5_3(x)", "upper(x)")

    repo.run_git("switch", "-q", "parent")
    repo.write({PATHS[0]: repo.read(PATHS[0]).replace("lower(x)", "better(x)")})
    repo.run_git("commit", "-qa", "--amend", "--no-edit")
    repo.run_git("rebase", "-q", "--onto", "parent", old_parent_tip, "topic")

    report = repo.rank(*target, "--since", reviewed_commit)
    assert (report["plan"], report["since"]["dropped"]) == ([], [])


def write_uncommitted_edits(repo):
    """Edit the function f7 in PATHS[1], and add an untracked README.md."""
    repo.write({PATHS[1]: repo.read(PATHS[1]).replace("step7_3", "draft"), "README.md": "Words\n"})


@pytest.fixture
def amended_repo(topic_repo):
    """`topic_repo` after its last commit was amended to edit the function f7 in PATHS[1]."""
    write_uncommitted_edits(topic_repo)
    topic_repo.run_git("commit", "-qa", "--amend", "--no-edit")
    return topic_repo


def test_since_reports_uncommitted_edits_with_worktree(topic_repo):
    write_uncommitted_edits(topic_repo)
    report = topic_repo.rank("--worktree", "--since", "reviewed")
    assert list_chunk_functions(report) == [(PATHS[1], "f7")]
    assert get_exclusion_reasons(report) == {"README.md": "docs"}


def test_since_accepts_a_single_commit_as_the_target(amended_repo):
    assert list_chunk_functions(amended_repo.rank("HEAD", "--since", "reviewed")) == [(PATHS[1], "f7")]


def test_since_omits_edits_outside_the_pathspec(amended_repo):
    assert list_chunk_functions(amended_repo.rank("--since", "reviewed", "--", PATHS[0])) == []


def test_python_api_accepts_since(amended_repo):
    assert [chunk.function for chunk in jitrisk.rank(amended_repo.path, since="reviewed").plan] == ["f7"]


def test_since_on_the_main_branch_reports_all_later_commits(amended_repo):
    amended_repo.run_git("switch", "-qC", "main")
    chunk_functions = list_chunk_functions(amended_repo.rank("--since", "HEAD~2"))
    assert {function for _, function in chunk_functions} == {"f5", "f7", "f50"}


def test_diff_with_since_prints_only_new_edits(topic_repo):
    topic_repo.run_git("switch", "-q", "main")
    topic_repo.commit("Test", {"tests/test_a.py": generate_function(60) + generate_function(61)})
    topic_repo.run_git("rebase", "-q", "main", "topic")
    reviewed_commit = commit_replacement(topic_repo, "tests/test_a.py", "step60_1(x)", "old_check(x)")
    commit_replacement(topic_repo, "tests/test_a.py", "step61_9(x)", "new_check(x)")
    commit_replacement(topic_repo, PATHS[0], "second(x)", "third(x)")

    output = topic_repo.run_jitrisk("diff", "--since", reviewed_commit).stdout
    added_lines = [line for line in output.splitlines() if line.startswith("+ ")]
    assert added_lines == ["+    x = third(x)", "+    x = new_check(x)"]


def test_since_with_a_missing_commit_suggests_a_force_push(topic_repo):
    assert "force push" in topic_repo.run_jitrisk("--since", "1" * 40, status=2).stderr


def test_python_api_rejects_an_unknown_since_revision(topic_repo):
    with pytest.raises(jitrisk.JitriskError, match="is not a commit in this repository"):
        jitrisk.rank(topic_repo.path, since="nowhere")


def test_since_keeps_the_notice_of_an_import_broken_by_a_new_rename(repo):
    repo.commit(
        "Start",
        {"app.py": "import helper\n", "helper.py": generate_source(20, "help"), "other.py": "a = 1\n"},
    )
    repo.run_git("switch", "-qc", "topic")
    reviewed_commit = repo.commit("Edit", {"other.py": "a = 2\n"})
    repo.run_git("mv", "helper.py", "aid.py")
    repo.append("aid.py", "b = f(1)\n")
    assert [notice["path"] for notice in repo.rank("--since", reviewed_commit)["notices"]] == ["app.py"]


def test_diff_with_since_lists_new_line_numbers_only_for_a_partly_new_chunk(topic_repo):
    reviewed_commit = topic_repo.commit("Add", {"src/fresh.py": generate_function(70)})
    commit_replacement(topic_repo, "src/fresh.py", "step70_2(x)", "better(x)")
    edited_line = topic_repo.read("src/fresh.py").splitlines().index("    x = better(x)") + 1
    assert f"new at {edited_line}\n" in topic_repo.run_jitrisk("diff", "--since", reviewed_commit).stdout
    assert "new at" not in topic_repo.run_jitrisk("diff", "--since", "HEAD~2").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="replaces git with a shell script")
def test_killed_git_process_never_changes_the_result_silently(topic_repo, tmp_path):
    topic_repo.run_git("switch", "-q", "main")
    topic_repo.commit("Add", {"src/other.py": generate_function(80)})
    topic_repo.run_git("rebase", "-q", "main", "topic")
    commit_replacement(topic_repo, PATHS[0], "second(x)", "third(x)")

    # The wrapper appends one newline to `call_log` for each call, and kills itself on call number $KILL_CALL.
    call_log, git_wrapper = tmp_path / "calls", tmp_path / "bin/git"
    git_wrapper.parent.mkdir()
    git_wrapper.write_text(
        "#!/bin/sh\n"
        f'echo >> "{call_log}"\n'
        f'[ "$(wc -l < "{call_log}")" -eq "$KILL_CALL" ] && kill -9 $$\n'
        f'exec "{shutil.which("git")}" "$@"\n'
    )
    git_wrapper.chmod(0o755)

    def rank_with_killed_git(call_number):
        call_log.write_text("")
        env = {"PATH": f"{git_wrapper.parent}{os.pathsep}{os.environ['PATH']}", "KILL_CALL": str(call_number)}
        return topic_repo.run_jitrisk("--since=reviewed", "--format=json", "--no-cache", env=env, status=None)

    # Calls are numbered from 1, so 0 kills none.
    expected_stdout = rank_with_killed_git(0).stdout
    call_count = len(call_log.read_text())
    results = [rank_with_killed_git(call_number) for call_number in range(1, call_count + 1)]
    assert all(result.stdout == expected_stdout or "was killed" in result.stderr for result in results)
    assert sum(result.returncode == 2 for result in results) > len(results) / 2
