"""After an error or a timeout, a push continues unless a gate is set."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from integrations.hook.pushes import wait_until, write_executable
from jitrisk.integrations.hook import script
from support import BIN_DIRECTORY


@pytest.fixture
def gated_clone(clone):
    """A clone with an unpushed commit that fails the gate."""
    clone.write_config("fail_on: high\ntime_limit: 60\n")
    clone.commit_risky_change()
    return clone


@pytest.fixture
def ungated_clone(clone):
    """A clone without a gate, and with an unpushed commit."""
    clone.commit_risky_change()
    return clone


def assert_only_gate_stops_push(clone, expected_cause, **env):
    """Assert that a push of `main` reports `expected_cause`, and is stopped only if a version sets a gate."""
    clone.write_config("fail_on: critical\ntime_limit: 60\n")
    stopped_outputs = [clone.push("origin", "main", env=env, expect_success=False)]

    # Now only the remote's `main` has the gate, and the pushed commit deletes it.
    clone.run_git("add", "-f", ".jitrisk.yml")
    clone.commit("Add a gate")
    clone.push_without_hook("origin", "main")
    clone.commit("Remove the gate", {".jitrisk.yml": None, "src/new.py": "x = 1\n"})
    clone.write_config("time_limit: 60\n")
    stopped_outputs.append(clone.push("origin", "main", env=env, expect_success=False))
    for output in stopped_outputs:
        assert expected_cause in output and "cannot be evaluated" in output and "JITRISK_SKIP=1" in output

    clone.push_without_hook("origin", "main")
    clone.commit_risky_change()
    assert expected_cause in assert_push_succeeds(clone, **env)


def assert_push_succeeds(clone, **env):
    """Assert that a push with the variables `env` succeeds and prints one line. Return that line."""
    (line,) = clone.push("origin", "main", env=env).splitlines()
    assert clone.get_remote_tip("main") == clone.run_git("rev-parse", "HEAD")
    return line


def set_hook_program(clone, program):
    clone.hook_path.write_text(script.set_program_path(clone.hook_path.read_text(), str(program)))


def create_git_only_path(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    return str(tmp_path / "bin")


def inject_module(tmp_path, module, source):
    """Return environment variables under which importing `module` executes `source`."""
    write_executable(tmp_path / "site" / f"{module}.py", source)
    return {"PYTHONPATH": str(tmp_path / "site")}


def mark_worker_exit(tmp_path, marker_path):
    """Return environment variables under which the worker creates `marker_path` when it exits."""
    # Only the worker leads a session.
    create_marker = f"os.getsid(0) == os.getpid() and open({str(marker_path)!r}, 'w')"
    source = f"import atexit, os\natexit.register(lambda: {create_marker})\n"
    return inject_module(tmp_path, "sitecustomize", source)


def test_gate_blocks_push_and_explains_how_to_skip_it(gated_clone):
    output = gated_clone.push("origin", "main", expect_success=False)
    assert "src/m0.py" in output and "JITRISK_SKIP=1 git push" in output


def test_gate_is_skipped_only_if_jitrisk_skip_is_nonzero(gated_clone):
    gated_clone.push("origin", "main", env={"JITRISK_SKIP": "0"}, expect_success=False)
    line = f"HEAD {gated_clone.run_git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    gated_clone.run_jitrisk("hook", "run", input=line, status=1)
    assert gated_clone.run_jitrisk("hook", "run", input=line, env={"JITRISK_SKIP": "1"}).stdout == ""
    assert gated_clone.push("origin", "main", env={"JITRISK_SKIP": "1"}) == ""


def test_gate_ignores_files_already_pushed(gated_clone):
    gated_clone.push_without_hook("origin", "main:topic")
    gated_clone.create_branch("topic")
    gated_clone.append("src/m3.py", "x = 1\n")
    assert "not high-risk for this repository" in gated_clone.push("origin", "topic")


def test_medium_gate_lists_blocking_files(clone):
    clone.write_config("fail_on: medium\nlevels: {medium: 0, high: 100}\n")
    clone.append("src/m3.py", "x = 1\n")
    assert "medium  +1 -0  src/m3.py" in clone.push("origin", "main", expect_success=False)


def test_hook_runs_when_jitrisk_is_not_on_path(clone, tmp_path):
    clone.write_config("time_limit: 60\n")
    clone.append("src/m3.py", "x = 1\n")
    assert "not high-risk for this repository" in assert_push_succeeds(
        clone, PATH=create_git_only_path(tmp_path)
    )


def test_missing_jitrisk_stops_only_a_gated_push(gated_clone, tmp_path):
    set_hook_program(gated_clone, tmp_path / "missing/jitrisk")
    gated_clone.push("origin", "main", expect_success=False)  # The script falls back to jitrisk on PATH.
    assert_only_gate_stops_push(gated_clone, "not found", PATH=create_git_only_path(tmp_path))


def test_missing_jitrisk_stops_a_push_whose_gate_starts_with_untested(ungated_clone, tmp_path):
    set_hook_program(ungated_clone, tmp_path / "missing/jitrisk")
    env = {"PATH": create_git_only_path(tmp_path)}
    ungated_clone.write_config("fail_on: [untested, high]\n")
    assert "a gate is set" in ungated_clone.push("origin", "main", env=env, expect_success=False)
    ungated_clone.write_config("fail_on: untested\n")
    assert "not found" in ungated_clone.push("origin", "main", env=env)


@pytest.mark.parametrize(
    ("program", "expected_message"),
    [
        (f"#!{sys.executable}\nimport no_such_module\n", "No module named 'no_such_module'"),
        ("#!/no/such/python\n", "failed with status 12"),
        ("#!/bin/sh\nkill -KILL $$\n", "status 137"),
    ],
)
def test_broken_installation_stops_only_a_gated_push(gated_clone, tmp_path, program, expected_message):
    set_hook_program(gated_clone, write_executable(tmp_path / "it's broken/jitrisk", program))
    assert_only_gate_stops_push(gated_clone, expected_message)


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("raise ImportError('wrong glibc')", "wrong glibc"),
        ("import os; os.kill(os.getpid(), 9)", "exited with status -9"),
    ],
)
def test_worker_crash_stops_only_a_gated_push(gated_clone, tmp_path, source, expected_message):
    assert_only_gate_stops_push(gated_clone, expected_message, **inject_module(tmp_path, "sqlite3", source))


def test_gate_blocks_push_on_a_platform_that_does_not_fork(gated_clone, tmp_path):
    source = "from jitrisk.integrations.hook import worker_process; worker_process.CAN_FORK = False"
    env = inject_module(tmp_path, "sitecustomize", source)
    assert "src/m0.py" in gated_clone.push("origin", "main", env=env, expect_success=False)


def test_invalid_config_stops_push_only_if_it_mentions_a_gate(ungated_clone):
    for config in "fail_on: high\ntime_limit: soon\n", "\nfail_on: hihg\n":
        ungated_clone.write_config(config)
        output = ungated_clone.push("origin", "main", expect_success=False)
        assert ".jitrisk.yml, line 2" in output and "JITRISK_SKIP=1" in output
    ungated_clone.write_config("fail_on: never\ntime_limit: soon\n# fail_on: high\n")
    assert ".jitrisk.yml, line 2" in assert_push_succeeds(ungated_clone)


def test_malformed_input_fails_only_with_a_gate(clone):
    assert "is not a line from `git push`" in clone.run_jitrisk("hook", "run", input="a b c d\n").stderr
    clone.write_config("fail_on: high\n")
    clone.run_jitrisk("hook", "run", "--gate-status=10", input="a b c d\n", status=10)


def test_gated_push_waits_past_time_limit_and_shows_progress(clone):
    clone.write_config("critical: [app/]\nfail_on: critical\n")
    clone.run_git("add", "-f", ".jitrisk.yml")
    clone.commit("Add a gate")
    clone.push_without_hook("origin", "main")
    clone.commit("Replace the gate", {".jitrisk.yml": "time_limit: 0.01\n", "src/new.py": "x = 1\n"})
    output = clone.push("origin", "main:topic")
    assert "waiting for the gate: still " in output and "against origin/main" in output
    clone.commit_critical_file("rules")
    assert "app/rules.py is critical" in clone.push("origin", "main:topic", expect_success=False)


def test_push_succeeds_when_import_times_out(ungated_clone, tmp_path):
    ungated_clone.write_config("time_limit: 0.3\n")
    resume_marker = tmp_path / "resume"
    blocking_source = f"import os, time\nwhile not os.path.exists({str(resume_marker)!r}): time.sleep(0.05)\n"
    try:
        assert "time limit of 0.3 s: it was still" in assert_push_succeeds(
            ungated_clone, **inject_module(tmp_path, "sqlite3", blocking_source)
        )
    finally:
        resume_marker.touch()


def test_worker_warms_cache_and_cleans_up_after_git_times_out(ungated_clone, tmp_path):
    cache_directory, temp_directory, resume_marker = (
        ungated_clone.path / ".git/jitrisk",
        tmp_path / "temp",
        tmp_path / "resume",
    )
    shutil.rmtree(cache_directory)
    temp_directory.mkdir()
    ungated_clone.write_config("time_limit: 0.3\n")
    blocking_script = (
        f'#!/bin/sh\nuntil [ -e "{resume_marker}" ]; do sleep 0.05; done\nexec {shutil.which("git")} "$@"\n'
    )
    slow_git_directory = write_executable(tmp_path / "slow/git", blocking_script).parent
    launcher = f'#!/bin/sh\nPATH="{slow_git_directory}:$PATH" exec "{BIN_DIRECTORY}/jitrisk" "$@"\n'
    set_hook_program(ungated_clone, write_executable(tmp_path / "jitrisk", launcher))
    exit_marker = tmp_path / "exited"
    env = mark_worker_exit(tmp_path, exit_marker)
    try:
        assert "time limit" in assert_push_succeeds(ungated_clone, TMPDIR=str(temp_directory), **env)
    finally:
        resume_marker.touch()
    wait_until(exit_marker.exists)
    assert os.listdir(temp_directory) == []
    with closing(sqlite3.connect(cache_directory / "cache.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM records").fetchone()[0] >= 150


def test_hung_worker_terminates_and_removes_temp_directories(ungated_clone, tmp_path):
    temp_directory = tmp_path / "temp"
    temp_directory.mkdir()
    ungated_clone.write_config("time_limit: 0.1\n")
    env = inject_module(tmp_path, "tree_sitter", "import time; time.sleep(90)")
    inject_module(
        tmp_path,
        "sitecustomize",
        "from jitrisk.integrations.hook import watchdog; watchdog.GRACE_PERIOD_SECONDS = 4",
    )
    assert "time limit" in assert_push_succeeds(ungated_clone, TMPDIR=str(temp_directory), **env)
    wait_until(lambda: os.listdir(temp_directory))
    wait_until(lambda: not os.listdir(temp_directory))


def test_backtracking_fix_pattern_stops_worker_with_error(ungated_clone, tmp_path):
    ungated_clone.commit("a" * 60 + "!")
    ungated_clone.write_config("fix_pattern: (a+)+$\ntime_limit: 60\n")
    exit_marker = tmp_path / "exited"
    env = mark_worker_exit(tmp_path, exit_marker)
    assert "fix_pattern takes seconds" in assert_push_succeeds(ungated_clone, **env)
    wait_until(exit_marker.exists)


def test_second_worker_waits_for_lock_and_timeout_names_stage(ungated_clone, tmp_path):
    resume_marker, log_path = tmp_path / "resume", tmp_path / "log"
    blocking_script = f"""import os, sys, time
if 'hook' in sys.orig_argv:
    from jitrisk.features import window
    def block_until_resumed(*_):
        open({str(log_path)!r}, 'a').write('x')
        while not os.path.exists({str(resume_marker)!r}): time.sleep(0.05)
        os._exit(0)
    window.WindowBuilder.build = block_until_resumed
"""
    env = inject_module(tmp_path, "sitecustomize", blocking_script)
    ungated_clone.write_config("time_limit: 8\n")
    try:
        assert "still reading history" in assert_push_succeeds(ungated_clone, **env)
        ungated_clone.commit_risky_change()
        assert "waiting for the ranking of an earlier push" in assert_push_succeeds(ungated_clone, **env)
        assert log_path.read_text() == "x"
    finally:
        resume_marker.touch()


def test_missing_history_stops_a_gated_push(clone, tmp_path):
    shallow_clone = clone.clone_origin(tmp_path / "shallow", "--depth=5")
    shallow_clone.write_config("fail_on: high\ntime_limit: 60\n")
    shallow_clone.run_jitrisk("hook", "install")
    shallow_clone.commit_risky_change()
    output = shallow_clone.push("origin", "main", expect_success=False)
    assert "JITRISK_SKIP=1" in output
    assert "the gate cannot be evaluated" in output and output.count("--unshallow") == 1


def test_locked_cache_delays_ranking_only_until_time_limit(gated_clone):
    with closing(
        sqlite3.connect(gated_clone.path / ".git/jitrisk/cache.sqlite", isolation_level=None)
    ) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert "src/m0.py" in gated_clone.push("origin", "main", expect_success=False)
        gated_clone.write_config("time_limit: 0.2\n")
        assert "time limit" in assert_push_succeeds(gated_clone)
