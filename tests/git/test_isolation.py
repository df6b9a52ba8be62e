"""jitrisk runs no program from git's config, leaves no temporary files, and prints no CI runner command."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from integrations.hook.pushes import wait_until, write_executable
from jitrisk.git.clone import create_temporary_clone
from jitrisk.git.repo import Repo as ProductionRepo
from support import (
    BIN_DIRECTORY,
    Repo,
    generate_source,
    get_exclusion_reasons,
    require_git_version,
    run_jitrisk,
)


def test_hooks_defined_in_git_config_do_not_run(repo_with_history, tmp_path, monkeypatch):
    require_git_version((2, 54), "hooks defined in config")
    repo = repo_with_history
    repo.commit("Add attributes", {".gitattributes": "generated.py linguist-generated\n"})
    repo.write({"new.py": generate_source(3)})
    monkeypatch.setenv("HOME", str(tmp_path))
    marker_file = tmp_path / "hook-ran"
    for event in "post-index-change", "reference-transaction", "post-checkout":
        repo.run_git("config", "--global", "--add", "hook.my spy.event", event)
    repo.run_git("config", "--global", "hook.my spy.command", f"touch {marker_file} #")
    assert [file["path"] for file in repo.rank("--worktree")["files"]] == ["new.py"]
    repo.run_jitrisk("backtest", "--labeller", "pydriller", status=None)
    assert not marker_file.exists()
    # Control: an ordinary git command does run the hook.
    repo.run_git("add", "new.py")
    assert marker_file.exists()


@pytest.mark.parametrize("has_new_commit", [False, True])
def test_clean_filter_of_submodule_does_not_run(repo, tmp_path, has_new_commit):
    submodule = Repo.create(repo.path / "inner")
    submodule.commit("Start", {"f": "a\n"})
    repo.commit("Start", {"a.py": generate_source(3)})
    if has_new_commit:
        submodule.commit("More")
    marker_file = tmp_path / "filter-ran"
    submodule.run_git("config", "filter.spy.clean", f"touch {marker_file}; cat")
    submodule.write({".git/info/attributes": "* filter=spy\n", "f": "b\n"})
    assert get_exclusion_reasons(repo.rank("--worktree")) == (
        {"inner": "submodule"} if has_new_commit else {}
    )
    assert not marker_file.exists()


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP", "SIGINT"])
@pytest.mark.parametrize("caller", ["command", "library"])
def test_signal_removes_temporary_copies_of_uncommitted_files(repo, tmp_path, signal_name, caller):
    signal_number = getattr(signal, signal_name)
    repo.commit("Start", {"a.py": generate_source(3)})
    repo.write({"secret.py": generate_source(3)})
    temp_directory, marker_file, fifo = tmp_path / "temp", tmp_path / "blocked", tmp_path / "fifo"
    temp_directory.mkdir()
    os.mkfifo(fifo)
    # The wrapper blocks on `fifo` at `git write-tree`, when the uncommitted files have already been copied.
    block_command = f'case "$*" in *write-tree*) touch {marker_file}; exec cat >/dev/null <{fifo} ;; esac'
    wrapper_script = f'#!/bin/sh\n{block_command}\nexec {shutil.which("git")} "$@"\n'
    git_wrapper = write_executable(tmp_path / "bin/git", wrapper_script)
    commands = {
        "command": [BIN_DIRECTORY / "jitrisk", "--worktree"],
        "library": [sys.executable, "-c", "import jitrisk; jitrisk.rank(worktree=True)"],
    }
    process = subprocess.Popen(
        commands[caller],
        cwd=repo.path,
        env={
            **os.environ,
            "TMPDIR": str(temp_directory),
            "PATH": f"{git_wrapper.parent}:{os.environ['PATH']}",
        },
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    )
    wait_until(marker_file.exists)
    with open(fifo, "w"):
        assert os.listdir(temp_directory)
        process.send_signal(signal_number)
        assert process.wait() in (-signal_number, 130)
    assert os.listdir(temp_directory) == []


@pytest.mark.parametrize(
    "options", [("--all",), ("--by", "commit"), ("--format=json",), ("--format=markdown",)]
)
def test_workflow_commands_in_paths_and_subjects_are_escaped(repo, options):
    repo.commit("Start", {"a.py": generate_source(3)})
    files = {
        "::error::a/tests/b.py": "x\n",
        "##[group]c.py": generate_source(3),
        "a " * 60 + "::error::d.py": generate_source(3),
    }
    repo.commit("##[error]boom ##vso[task.complete]", files)
    result = repo.run_jitrisk("HEAD", *options)
    assert "error" in result.stdout
    assert not re.search(r"(?m)^\s*::|##\w*\[", result.stdout + result.stderr)


def test_safe_bare_repository_setting_requires_git_dir(repo_with_history, tmp_path):
    require_git_version((2, 38), "safe.bareRepository")
    bare_path = tmp_path / "bare.git"
    repo_with_history.run_git("clone", "-q", "--bare", repo_with_history.path, bare_path)
    env = {"GIT_CONFIG_PARAMETERS": "'safe.bareRepository=explicit'"}
    assert f"GIT_DIR={bare_path}" in run_jitrisk("-C", bare_path, env=env, status=2).stderr
    assert "src/m" in run_jitrisk("-C", bare_path, env=env | {"GIT_DIR": str(bare_path)}).stdout


def create_repo_with_fix(path, init_option):
    """Return a repository whose last commit fixes a bug, and the id of the commit that introduced the bug."""
    repo = Repo.create(path, init_option)
    repo.commit("Start", {"a.py": generate_source(9)})
    buggy_commit = repo.append("a.py", "wrong = 1\n")
    repo.commit("Fix crash", {"a.py": generate_source(9) + "right = 1\n"})
    return repo, buggy_commit


def test_pydriller_labeller_rejects_sha256_repository(tmp_path):
    pytest.importorskip("pydriller")
    repo, _ = create_repo_with_fix(tmp_path / "repo", "--object-format=sha256")
    assert "cannot read a SHA-256" in repo.run_jitrisk("backtest", "--labeller", "pydriller", status=2).stderr


def test_pydriller_reads_temporary_clone_of_reftable_repository(tmp_path, monkeypatch):
    pydriller = pytest.importorskip("pydriller")
    require_git_version((2, 45), "reftable")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    repo, buggy_commit = create_repo_with_fix(tmp_path / "repo", "--ref-format=reftable")
    with ProductionRepo(repo.path) as source, create_temporary_clone(source) as clone_directory:
        git = pydriller.Git(clone_directory)
        fix_commit = git.get_commit(source.resolve_commit("HEAD"))
        assert git.get_commits_last_modified_lines(fix_commit) == {"a.py": {buggy_commit}}
