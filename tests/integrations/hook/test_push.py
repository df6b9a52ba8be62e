"""The report that the hook prints on a push."""

import os
import subprocess

import pytest

from integrations.hook.pushes import RISKY_CODE, HookClone, extract_reported_files, write_default_config
from support import Repo, generate_source, index_files_by_path


def test_push_prints_table_only_for_high_files(clone):
    clone.write_config("time_limit: 60\n")
    clone.create_branch("topic")
    clone.append("src/m3.py", "x = 1\n")
    line = len(clone.read("src/m3.py").splitlines())
    assert clone.push("origin", "topic") == (
        "jitrisk: Low-risk change. 1 file, not high-risk for this repository (topic against origin/main). "
        f"Start at src/m3.py:{line}\n"
    )
    clone.append("src/m4.py", "x = 1\n")
    head = clone.commit_risky_change()
    output = clone.push("origin", "topic")
    assert "high  +120 -0  src/m0.py" in output
    assert "m3.py" not in output and "m4.py" not in output
    assert clone.get_remote_tip("topic") == head


def test_pushed_changes_affect_level_but_are_not_listed_again(clone):
    clone.create_branch("topic")
    clone.commit_risky_change()
    clone.push_without_hook("origin", "topic")
    clone.append("src/m3.py", "x = 1\n")
    assert "1 file, not high-risk" in clone.push("origin", "topic")
    clone.append("src/m0.py", "x = 1\n")
    assert "high  +121 -0  src/m0.py" in clone.push("origin", "topic")
    assert index_files_by_path(clone.rank())["src/m0.py"]["level"] == "high"


def push_diverged_branches(clone):
    clone.create_branch("topic")
    clone.commit_critical_file("mine")
    clone.push_without_hook("origin", "topic")
    clone.switch_branch("main")
    clone.commit_critical_file("theirs")
    clone.push_without_hook("origin", "main")
    clone.switch_branch("topic")


def test_force_push_of_unchanged_rebase_prints_nothing(clone):
    push_diverged_branches(clone)
    clone.run_git("rebase", "-q", "main")
    assert clone.push("-f", "origin", "topic") == ""


@pytest.mark.parametrize("edit_topic_file", [True, False])
def test_push_reports_code_added_in_merge_commit(clone, edit_topic_file):
    push_diverged_branches(clone)
    clone.run_git("merge", "-q", "--no-commit", "main")
    path = "app/mine.py" if edit_topic_file else "app/theirs.py"
    clone.append(path, "written = in_the_merge()\n", "Merge main")
    assert extract_reported_files(clone.push("origin", "topic")) == extract_reported_files(path)


def test_gate_blocks_only_code_that_remote_lacks(clone):
    clone.write_config("fail_on: high\ntime_limit: 60\n")
    clone.create_branch("topic")
    clone.commit_critical_file("extra")
    clone.commit_risky_change()
    for _ in range(2):
        clone.push("origin", "topic", expect_success=False)
        clone.run_git(
            "commit", "-q", "--amend", "-m", f"Fix the crash at {clone.run_git('rev-parse', 'HEAD')}"
        )
    clone.push_without_hook("origin", "topic")
    clone.run_git("commit", "-q", "--amend", "-m", "Fix a crash")
    assert clone.push("-f", "origin", "topic") == ""
    clone.commit("Less", {"app/extra.py": None})
    assert (
        clone.push("origin", "topic")
        == "jitrisk: No new code in topic. Dropped from the change: app/extra.py\n"
    )


def test_merge_of_pushed_branch_prints_nothing(clone):
    push_diverged_branches(clone)
    clone.switch_branch("main")
    clone.merge("topic")
    assert clone.push("origin", "main") == ""


def test_push_omits_changes_merged_from_base(clone):
    push_diverged_branches(clone)
    clone.merge("main")
    assert clone.push("origin", "topic") == ""
    clone.run_git("reset", "-q", "--hard", "HEAD~")
    clone.commit_critical_file("more")
    clone.merge("main")
    assert extract_reported_files(clone.push("-f", "origin", "topic")) == {"more"}


def test_push_reports_new_path_of_file_renamed_in_base(clone):
    clone.create_branch("topic")
    clone.append("src/m1.py", "x = 1\n")
    clone.switch_branch("main")
    clone.commit("Move", {"app/moved.py": clone.read("src/m1.py"), "src/m1.py": None})
    clone.push_without_hook("origin", "main")
    clone.switch_branch("topic")
    clone.merge("main")
    assert extract_reported_files(clone.push("origin", "topic")) == {"moved"}


def test_unknown_config_key_warns_once_for_several_refs(clone):
    clone.write_config("future_option: 1\ncritical: [app/]\n")
    for name in "ab":
        clone.create_branch(name, "main")
        clone.commit_critical_file(name)
    output = clone.push("origin", "a", "b")
    assert output.count("unknown key 'future_option'") == 1
    assert extract_reported_files(output) == {"a", "b"}


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_first_push_prints_uncalibrated_summary(tmp_path, object_format):
    origin = Repo.create(tmp_path / "origin.git", "--bare", f"--object-format={object_format}")
    clone = HookClone(Repo.create(tmp_path / "new", f"--object-format={object_format}").path)
    clone.run_git("remote", "add", "origin", origin.path)
    clone.run_jitrisk("hook", "install")
    clone.commit("Start", {"a.py": generate_source(30)})
    clone.commit("More", {"b.py": generate_source(1)})
    output = clone.push("origin", "main")
    assert output.startswith("jitrisk: 2 files, too little history for risk levels (main). Start at ")
    assert "a.py" in output and output.count("\n") == 1


def test_push_of_unrelated_history_reports_only_new_commits(clone):
    clone.run_git("switch", "-q", "--orphan", "site")
    clone.commit_critical_file("a")
    assert extract_reported_files(clone.push("origin", "site")) == {"a"}
    clone.commit_critical_file("b")
    assert extract_reported_files(clone.push("origin", "site")) == {"b"}
    assert extract_reported_files(clone.push("-f", "origin", "site~:main")) == set()


@pytest.mark.parametrize("options", [(), ("--filter=blob:none",), ("--depth=3",)])
def test_unfetched_remote_tip_warns_without_fetching(clone, tmp_path, options):
    Repo(tmp_path / "origin.git").run_git("config", "uploadpack.allowFilter", "true")
    second_clone = clone.clone_origin(tmp_path / "ours", *options)
    second_clone.run_jitrisk("hook", "install")
    remote_tip = clone.commit_critical_file("theirs")
    clone.push_without_hook("origin", "main")
    second_clone.commit_critical_file("mine")
    line = f"refs/heads/main {second_clone.run_git('rev-parse', 'HEAD')} refs/heads/main {remote_tip}\n"
    result = second_clone.run_jitrisk("hook", "run", "origin", input=line)
    assert (
        extract_reported_files(result.stdout) == {"mine"}
        and f"{remote_tip[:10]}, is not here to compare with" in result.stderr
    )
    assert remote_tip not in second_clone.run_git("cat-file", "--batch-all-objects", "--batch-check")
    assert extract_reported_files(second_clone.push("-f", "origin", "main")) == {"mine"}


def test_push_without_new_commits_is_silent_and_imports_no_heavy_module(clone, tmp_path):
    log_path = tmp_path / "loaded"
    print_modules = f"print(*sys.modules, file=open({str(log_path)!r}, 'a'))"
    module_logger = f"import atexit, sys\natexit.register(lambda: {print_modules})\n"
    # On a busy machine the precheck would time out, and leave the decision to the worker.
    timeout_remover = (
        "from threading import Thread\njoin = Thread.join\nThread.join = lambda self, *_: join(self)\n"
    )
    (tmp_path / "sitecustomize.py").write_text(module_logger + timeout_remover)
    clone.run_git("tag", "light")
    clone.run_git("tag", "-a", "-m", "Release", "annotated", "HEAD~")
    clone.run_git("tag", "blob", "HEAD:src/m0.py")
    clone.run_git("notes", "add", "-m", "Note")
    for refspec in "main", "--tags", "main:copy", ":copy", "refs/notes/commits":
        assert clone.push("origin", refspec, env={"PYTHONPATH": str(tmp_path)}) == ""
    loaded_modules = set(log_path.read_text().split())
    assert "jitrisk.integrations.hook.run" in loaded_modules
    assert not loaded_modules & {
        "numpy",
        "yaml",
        "git",
        "pandas",
        "sqlite3",
        "tree_sitter",
        "jitrisk.ranking.pipeline",
    }


def test_push_of_several_refs_reports_each_new_tip_once(clone):
    clone.create_branch("one")
    clone.commit_critical_file("a")
    clone.run_git("tag", "-a", "-m", "Inner", "inner")
    clone.commit_critical_file("b")
    clone.run_git("tag", "tip")
    clone.create_branch("two", "main")
    clone.commit_critical_file("c")
    clone.create_branch("three", "main")
    clone.commit_critical_file("d")
    clone.run_git("tag", "-a", "-m", "Alone", "alone")
    clone.switch_branch("main")
    clone.push_without_hook("origin", "main:old")
    output = clone.push("origin", "one", "two^{/Add c}:refs/heads/two", ":old", "inner", "tip", "alone")
    assert sorted(map(sorted, map(extract_reported_files, output.split("jitrisk: ")[1:]))) == [
        ["a", "b"],
        ["c"],
        ["d"],
    ]


def test_push_to_other_branch_name_or_url_reports_only_new_commits(clone, tmp_path):
    clone.create_branch("topic")
    for name, remote in ("a", "origin"), ("b", "origin"), ("c", tmp_path / "origin.git"):
        clone.commit_critical_file(name)
        output = clone.push(remote, "HEAD:other")
        assert extract_reported_files(output) == {name} and "(other against origin/main)" in output
    clone.switch_branch("main")
    for name in "de":
        clone.commit_critical_file(name)
        assert extract_reported_files(clone.push((tmp_path / "origin.git").as_uri(), "main")) == {name}


def test_hook_runs_in_worktree_subdirectory_and_bare_repository(clone, tmp_path):
    clone.run_git("worktree", "add", "-q", "-b", "topic", tmp_path / "linked")
    linked_worktree = HookClone(tmp_path / "linked", clone.now)
    linked_worktree.commit_risky_change()
    assert "src/m0.py" in HookClone(linked_worktree.path / "src").push("origin", "topic")
    bare_repo = HookClone(tmp_path / "origin.git")
    env = {"GIT_DIR": str(bare_repo.path)}  # Git 3.0 does not discover a bare repository by default.
    bare_repo.run_jitrisk("hook", "install", env=env)
    assert "src/m0.py" in bare_repo.push(clone.path, "topic:copy", env=env)


def test_hook_neither_modifies_nor_imports_repository_files(clone):
    def snapshot_repository():
        files = [*clone.path.glob("*.py"), clone.path / ".git/index", clone.path / ".git/config"]
        return {file: file.read_bytes() for file in files}, sorted(os.listdir(clone.path))

    side_effect_source = "open('ran', 'w')\n"
    clone.commit(
        "Shadow modules",
        {
            "numpy.py": side_effect_source,
            "pickle.py": side_effect_source,
            "jitrisk/__init__.py": side_effect_source,
        },
    )
    clone.commit_risky_change()
    before = snapshot_repository()
    assert "src/m0.py" in clone.push("origin", "main")
    assert snapshot_repository() == before


def test_porcelain_stdout_excludes_report(clone):
    clone.commit_risky_change()
    result = subprocess.run(["git", "push", "--porcelain"], cwd=clone.path, capture_output=True, text=True)
    assert "src/m0.py" in result.stderr and "m0.py" not in result.stdout


def test_report_fits_narrow_ascii_terminal(clone):
    clone.commit(
        "Fix crash", {"src/m0.py": clone.read("src/m0.py") + RISKY_CODE, "app/café\x1b[2J.py": "x = 1\n"}
    )
    ascii_environment = {"COLUMNS": "60", "LC_ALL": "C", "PYTHONIOENCODING": "ascii", "TERM": "dumb"}
    output = clone.push("origin", "main", env=ascii_environment)
    assert output.isascii() and "\x1b" not in output
    assert "src/m0.py" in output and r"app/caf\xe9\x1b[2J.py" in output
    assert max(map(len, output.splitlines())) <= 60


def test_report_uses_color_and_width_of_terminal(clone):
    termios = pytest.importorskip("termios")
    clone.commit_risky_change()
    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 40))
    env = {**os.environ, "TERM": "xterm"}
    for command in ["jitrisk", "hook", "run"], ["git", "push", "-q"]:
        subprocess.run(command, cwd=clone.path, stdin=terminal, stdout=terminal, stderr=terminal, env=env)
        output = os.read(controller, 9999).decode()
        assert "\x1b[1;31mhigh" in output and "against origin/main" not in output.splitlines()[0]


def test_truncated_table_gives_command_for_full_list(clone):
    clone.commit("Many", {f"app/f{number}.py": generate_source(3, f"f{number}") for number in range(30)})
    output = clone.push("origin", "main")
    assert len(output.splitlines()) <= 15
    assert f"{30 - output.count(' critical  +3')} more: " in output
    command = output.split("`")[1].split()
    assert len(extract_reported_files(clone.run_jitrisk(*command[1:]).stdout)) == 30


def test_push_from_shallow_clone_reports_missing_base(clone, tmp_path):
    clone.create_branch("topic")
    clone.commit_critical_file("a")
    clone.push_without_hook("origin", "topic")
    shallow_clone = write_default_config(
        clone.clone_origin(tmp_path / "shallow", "--depth=1", "--branch=topic")
    )
    shallow_clone.run_jitrisk("hook", "install")
    shallow_clone.commit_critical_file("b")
    assert extract_reported_files(shallow_clone.push("origin", "topic")) == {"b"}
    shallow_clone.run_git("remote", "remove", "origin")
    assert "lacks the base of other" in shallow_clone.push(tmp_path / "origin.git", "HEAD:refs/heads/other")


@pytest.mark.parametrize("other_refs", [(), ("main:copy",)])
def test_force_push_that_only_removes_a_critical_edit_is_stopped(clone, other_refs):
    clone.write_config("critical: [app/]\nfail_on: critical\n")
    clone.create_branch("topic")
    clone.commit_critical_file("rules")
    clone.append("app/rules.py", "check_permission()\n")
    clone.push_without_hook("origin", "topic")
    clone.run_git("reset", "-q", "--hard", "HEAD~")
    assert "app/rules.py" in clone.push("-f", "origin", "topic", *other_refs, expect_success=False)


def test_untested_is_left_to_ci_while_other_conditions_stop_the_push(clone):
    clone.create_branch("topic")
    clone.write_config("fail_on: untested\ntime_limit: 60\n")
    clone.commit_risky_change()
    assert "leaves `fail_on: untested` to CI" in clone.push("origin", "topic")
    clone.write_config("fail_on: [untested, high]\n")
    clone.commit_risky_change("src/m1.py")
    assert "push stopped, because fail_on is high." in clone.push("origin", "topic", expect_success=False)
