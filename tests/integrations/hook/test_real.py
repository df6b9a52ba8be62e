"""Tests with real hook managers, and of installation from a wheel or a git URL. They download dependencies.

Put `pre-commit`, `husky`, `lefthook` and `uv` on PATH, and run this file with `REAL_MANAGERS=1`.
"""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from integrations.hook.pushes import extract_reported_files
from support import PROJECT_ROOT, Repo

pytestmark = pytest.mark.skipif("REAL_MANAGERS" not in os.environ, reason="opt-in: set REAL_MANAGERS=1")

MIGRATION_PATH = "migrations/0001_orders.sql"


def run_program(directory, *command):
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def get_setup_snippet(clone, manager):
    result = clone.run_jitrisk("hook", "install", status=2)
    assert f"{manager} manages" in result.stderr
    return result.stdout


def assert_hook_reports_and_blocks(clone):
    clone.commit("Set up hooks")
    clone.push_without_hook("origin", "main")
    clone.create_branch("topic")
    for name in "ab":
        clone.commit_critical_file(name)
        assert extract_reported_files(clone.push("origin", "topic")) == {name}
    clone.write_config("fail_on: high\ntime_limit: 60\n")
    clone.commit_risky_change()
    assert "src/m0.py" in clone.push("origin", "topic", expect_success=False)


@pytest.fixture(scope="module")
def project_repo(tmp_path_factory):
    """A git repository with a copy of this project's working files."""
    copy = Repo.create(tmp_path_factory.mktemp("project") / "jitrisk")
    for name in "src", "hooks":
        shutil.copytree(PROJECT_ROOT / name, copy.path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml":
        shutil.copy(PROJECT_ROOT / name, copy.path)
    copy.commit()
    return copy


def set_up_husky(clone):
    run_program(clone.path, "husky")
    clone.write({".husky/pre-push": get_setup_snippet(clone, "husky")})


def set_up_lefthook(clone):
    clone.write({"lefthook.yml": "pre-commit:\n  commands:\n    lint:\n      run: 'true'\n"})
    run_program(clone.path, "lefthook", "install")
    _, config_path, config, script_path, script = re.split(
        r"(?m)^# (\S+)\n", get_setup_snippet(clone, "lefthook")
    )
    clone.write({config_path: clone.read(config_path) + config, script_path: script})
    run_program(clone.path, "lefthook", "install")


def set_up_pre_commit(clone):
    clone.write({".pre-commit-config.yaml": "repos: []\n"})
    run_program(clone.path, "pre-commit", "install", "--hook-type", "pre-push")
    clone.run_jitrisk("hook", "install")


@pytest.fixture(
    params=[set_up_husky, set_up_lefthook, set_up_pre_commit], ids=["husky", "lefthook", "pre-commit"]
)
def managed_clone(request, clone_without_hook):
    request.param(clone_without_hook)
    return clone_without_hook


def publish_gate(clone):
    """Push `main` with the manager's files, a gate, and a migration whose deletion gives a notice."""
    clone.write({".git/info/exclude": ""})
    clone.write_config("fail_on: [high, notice]\ntime_limit: 60\n")
    clone.commit("Set up hooks", {MIGRATION_PATH: "CREATE TABLE orders (id int);\n"})
    clone.push_without_hook("--set-upstream", "origin", "main")


def create_harmless_and_risky_branches(clone):
    clone.create_branch("harmless", "main")
    clone.commit("Add docs", {"docs/a.md": "text\n"})
    clone.create_branch("risky", "main")
    clone.commit_risky_change()
    clone.switch_branch("main")


def test_hook_reports_and_blocks_under_manager(managed_clone):
    assert_hook_reports_and_blocks(managed_clone)


def test_gate_covers_branches_that_are_not_checked_out(managed_clone):
    publish_gate(managed_clone)
    create_harmless_and_risky_branches(managed_clone)
    for branches in ["risky"], ["harmless", "risky"]:
        assert "src/m0.py" in managed_clone.push("origin", *branches, expect_success=False)
    assert managed_clone.get_remote_tip("risky") == ""
    managed_clone.push("origin", "harmless")
    managed_clone.push("origin", "risky", env={"JITRISK_SKIP": "1"})


def test_gate_covers_push_that_only_deletes_files(managed_clone):
    publish_gate(managed_clone)
    managed_clone.run_git("rm", "-q", MIGRATION_PATH)
    managed_clone.commit("Delete a migration")
    assert MIGRATION_PATH in managed_clone.push("origin", "main", expect_success=False)


def test_ref_deletion_passes_gate_and_hides_no_other_ref(managed_clone):
    publish_gate(managed_clone)
    managed_clone.push_without_hook("origin", "main:obsolete")
    managed_clone.commit_risky_change()
    assert "src/m0.py" in managed_clone.push("origin", ":obsolete", "main:next", expect_success=False)
    assert "src/m0.py" not in managed_clone.push("origin", ":obsolete")
    assert managed_clone.get_remote_tip("obsolete") == ""


@pytest.mark.parametrize("set_up_manager", [set_up_husky, set_up_lefthook], ids=["husky", "lefthook"])
def test_missing_jitrisk_stops_push_only_with_gate(clone_without_hook, set_up_manager):
    clone = clone_without_hook
    set_up_manager(clone)
    directories = [path for path in os.get_exec_path() if not shutil.which("jitrisk", path=path)]
    env = {"PATH": os.pathsep.join(directories)}
    clone.commit("Set up hooks")
    assert "not found" in clone.push("origin", "main", env=env)
    publish_gate(clone)
    clone.commit_risky_change()
    assert "JITRISK_SKIP=1" in clone.push("origin", "main", env=env, expect_success=False)
    clone.push("origin", "main", env=env | {"JITRISK_SKIP": "1"})


def test_pre_commit_entry_installs_jitrisk_and_lets_no_second_ref_through(clone_without_hook, project_repo):
    clone = clone_without_hook
    revision = project_repo.run_git("rev-parse", "HEAD")
    entry = f"- repo: {project_repo.path}\n  rev: {revision}\n  hooks:\n  - id: jitrisk\n"
    clone.write({".pre-commit-config.yaml": f"repos:\n{entry}"})
    run_program(clone.path, "pre-commit", "install", "--hook-type", "pre-push")
    assert_hook_reports_and_blocks(clone)

    clone.switch_branch("main")
    publish_gate(clone)
    create_harmless_and_risky_branches(clone)
    assert "src/m0.py" in clone.push("origin", "risky", expect_success=False)
    output = clone.push("origin", "harmless", "risky", expect_success=False)
    run_program(clone.path, *shlex.split(re.search("run once: (.*)", output)[1]))
    assert clone.push("origin", "harmless", "risky", expect_success=False).count("push stopped") == 1
    clone.push("origin", "harmless")


def test_hook_runs_after_pre_commit_renames_it(clone):
    clone.write({".pre-commit-config.yaml": "repos: []\n"})
    run_program(clone.path, "pre-commit", "install", "--hook-type", "pre-push")
    assert "already installed" in clone.run_jitrisk("hook", "install").stdout
    assert_hook_reports_and_blocks(clone)
    clone.run_jitrisk("hook", "uninstall")
    assert "jitrisk" not in clone.push("origin", "topic")


@pytest.mark.parametrize("scenario", ["wheel", "git", "editable"])
def test_each_installation_method_includes_hook_script(clone_without_hook, project_repo, tmp_path, scenario):
    venv = tmp_path / "a venv"
    run_program(tmp_path, "uv", "venv", venv)
    if scenario == "wheel":
        run_program(
            project_repo.path, "uv", "build", "--out-dir", tmp_path / "dist"
        )  # Builds the wheel from the sdist.
    source = {
        "wheel": list(tmp_path.glob("dist/*.whl")),
        "git": [f"git+{project_repo.path.as_uri()}"],
        "editable": ["--editable", project_repo.path],
    }
    run_program(tmp_path, "uv", "pip", "install", "--python", venv, *source[scenario])
    run_program(tmp_path, "a venv/bin/jitrisk", "-C", clone_without_hook.path, "hook", "install")
    assert f"jitrisk='{venv}/bin/jitrisk'\n" in clone_without_hook.hook_path.read_text()
    assert_hook_reports_and_blocks(clone_without_hook)
