"""Installing and uninstalling the hook, alongside existing hooks and hook managers."""

import os
import re
import shutil

import pytest

from integrations.hook.pushes import HookClone, extract_reported_files, write_executable
from jitrisk.integrations.hook import managers, script
from support import BIN_DIRECTORY, PROJECT_ROOT, run_jitrisk

RECORDING_HOOK = '#!/bin/sh\nprintf "%s\\n" "$@" >.git/recorded; cat >>.git/recorded; exit "${STATUS:-0}"\n'


def snapshot_directory(directory):
    return {file.name: (file.read_bytes(), file.stat().st_mode) for file in directory.glob("*")}


def is_new_commit_reported(clone, name="a"):
    """Commit and push a critical file, and return whether the hook reports exactly that file."""
    clone.commit_critical_file(name)
    return extract_reported_files(clone.push("origin", "HEAD")) == {name}


def test_script_header_has_correct_checksum():
    text = (PROJECT_ROOT / "hooks/pre-push").read_bytes().decode()
    assert f"format 2, checksum {script.compute_checksum(text)}\n" in text
    assert "\r" not in text


def test_install_writes_script_and_warms_cache_with_first_report(clone_without_hook):
    shutil.rmtree(clone_without_hook.path / ".git/jitrisk")
    clone_without_hook.commit("Explain", {"README.md": "Words"})
    clone_without_hook.push_without_hook("origin", "main")
    config = clone_without_hook.read(".git/config")
    output = clone_without_hook.run_jitrisk("hook", "install").stdout
    assert "Installed the hook" in output and "src/m" in output
    assert (clone_without_hook.path / ".git/jitrisk/cache.sqlite").exists()
    source = (PROJECT_ROOT / "hooks/pre-push").read_text()
    assert clone_without_hook.hook_path.read_text() == source.replace(
        "jitrisk=''", f"jitrisk={BIN_DIRECTORY}/jitrisk"
    )
    assert clone_without_hook.read(".git/config") == config


def test_second_install_changes_nothing(clone):
    config = clone.read(".git/config")
    before = snapshot_directory(clone.hook_path.parent), clone.hook_path.stat().st_mtime_ns
    assert "already installed" in clone.run_jitrisk("hook", "install").stdout
    assert (snapshot_directory(clone.hook_path.parent), clone.hook_path.stat().st_mtime_ns) == before
    assert clone.read(".git/config") == config


def test_uninstall_is_idempotent(clone):
    clone.run_jitrisk("hook", "uninstall")
    assert snapshot_directory(clone.hook_path.parent) == {}
    assert "No jitrisk hook" in clone.run_jitrisk("hook", "uninstall").stdout


def test_install_updates_manually_copied_script(clone_without_hook):
    shutil.copy(PROJECT_ROOT / "hooks/pre-push", clone_without_hook.hook_path)
    assert is_new_commit_reported(clone_without_hook)
    assert "Updated" in clone_without_hook.run_jitrisk("hook", "install").stdout
    assert list(snapshot_directory(clone_without_hook.hook_path.parent)) == ["pre-push"]


def test_install_leaves_tracked_script_unchanged(clone_without_hook):
    shared_hook = write_executable(
        clone_without_hook.path / ".githooks/pre-push", (PROJECT_ROOT / "hooks/pre-push").read_text()
    )
    clone_without_hook.run_git("config", "core.hooksPath", shared_hook.parent)
    assert is_new_commit_reported(clone_without_hook)
    assert "already installed" in clone_without_hook.run_jitrisk("hook", "install").stdout
    assert clone_without_hook.run_git("status", "--porcelain") == ""


def test_install_fails_outside_repository(tmp_path):
    assert "inside a git repository" in run_jitrisk("hook", "install", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("is_symlink", [False, True])
def test_previous_hook_keeps_its_arguments_stdin_and_exit_status(clone_without_hook, tmp_path, is_symlink):
    write_executable(
        clone_without_hook.path / ".git/mine" if is_symlink else clone_without_hook.hook_path, RECORDING_HOOK
    )
    if is_symlink:
        clone_without_hook.hook_path.symlink_to("../mine")
    before = snapshot_directory(clone_without_hook.hook_path.parent)
    clone_without_hook.commit_critical_file("a")
    refs = ("origin", "main", "main:refs/heads/copy")
    clone_without_hook.push(*refs, env={"STATUS": "3"}, expect_success=False)
    expected = clone_without_hook.read(".git/recorded")
    clone_without_hook.run_jitrisk("hook", "install")
    clone_without_hook.run_jitrisk("hook", "install")
    clone_without_hook.push(*refs, env={"STATUS": "3"}, expect_success=False)
    clone_without_hook.push(*refs, env={"STATUS": "3", "JITRISK_SKIP": "1"}, expect_success=False)
    clone_without_hook.write({".git/recorded": None})
    assert extract_reported_files(clone_without_hook.push(*refs)) == {"a"}
    assert clone_without_hook.read(".git/recorded") == expected
    clone_without_hook.push(*refs)
    assert clone_without_hook.read(".git/recorded") == f"origin\n{tmp_path / 'origin.git'}\n"
    clone_without_hook.run_jitrisk("hook", "uninstall")
    assert (
        snapshot_directory(clone_without_hook.hook_path.parent) == before
        and clone_without_hook.hook_path.is_symlink() == is_symlink
    )


@pytest.mark.parametrize(
    "text",
    [
        '#!/bin/sh\nfor hook in "$0".d/*; do "$hook" "$@" || exit; done\n',
        "#!/bin/sh\nme=${0}\ncase $me in *push) scan ;; esac\n",
        '#!/bin/bash\nscan "${BASH_SOURCE[0]}"\n',
        '#!/bin/sh\n. "$(dirname "$0")/common.sh"\n',
        "#!/bin/bash\ntest -f lib && source lib\n",
        '#!/bin/sh\neval "$(hooks-of-the-team)"\n',
        "#!/usr/bin/env python3\nimport dispatcher\n",
        "\x7fELF\0",
    ],
)
def test_install_refuses_to_rename_hook_that_may_read_its_name(clone_without_hook, text):
    write_executable(clone_without_hook.hook_path, text)
    before = snapshot_directory(clone_without_hook.hook_path.parent)
    assert clone_without_hook.run_jitrisk("hook", "install", status=2).stdout == managers.SHELL_SNIPPET + "\n"
    assert snapshot_directory(clone_without_hook.hook_path.parent) == before


def test_install_renames_hook_that_reads_only_its_directory(clone_without_hook):
    write_executable(
        clone_without_hook.hook_path,
        '#!/usr/bin/env bash\n# Usage: $0\ncd "$(dirname "$0")" && ./scan . "$@"\n',
    )
    write_executable(
        clone_without_hook.hook_path.with_name("scan"), "#!/bin/sh\necho secret found >&2; exit 1\n"
    )
    clone_without_hook.run_jitrisk("hook", "install")
    clone_without_hook.commit_critical_file("a")
    assert "secret found" in clone_without_hook.push("origin", "main", expect_success=False)


def test_reinstall_restores_hook_that_renaming_disabled(clone):
    dispatcher = '#!/bin/sh\nexec "$0".d/scan\n'
    write_executable(clone.hook_path.with_name(script.PREVIOUS_HOOK_NAME), dispatcher)
    assert "is back" in clone.run_jitrisk("hook", "install", status=2).stderr
    assert (
        list(snapshot_directory(clone.hook_path.parent)) == ["pre-push"]
        and clone.hook_path.read_text() == dispatcher
    )


def test_non_executable_hook_stays_disabled(clone_without_hook):
    clone_without_hook.hook_path.write_text("#!/bin/sh\nexit 1\n")
    clone_without_hook.run_jitrisk("hook", "install")
    assert is_new_commit_reported(clone_without_hook)


def test_install_refuses_to_overwrite_renamed_hook(clone_without_hook):
    write_executable(clone_without_hook.hook_path, RECORDING_HOOK)
    clone_without_hook.run_jitrisk("hook", "install")
    write_executable(clone_without_hook.hook_path, "#!/bin/sh\n# Replaces the jitrisk script.\n")
    before = snapshot_directory(clone_without_hook.hook_path.parent)
    assert (
        "left from an earlier install" in clone_without_hook.run_jitrisk("hook", "install", status=2).stderr
    )
    clone_without_hook.run_jitrisk("hook", "uninstall")
    assert snapshot_directory(clone_without_hook.hook_path.parent) == before


def test_edits_to_script_survive_install_and_uninstall(clone):
    clone.hook_path.write_text(clone.hook_path.read_text().replace("\n\n", "\nmake lint\n", 1))
    clone.run_jitrisk("hook", "install")
    assert "make lint" in clone.hook_path.read_text()
    clone.run_jitrisk("hook", "uninstall")
    (backup,) = clone.hook_path.parent.iterdir()
    assert backup != clone.hook_path and "make lint" in backup.read_text()


@pytest.mark.parametrize(("format_version", "is_replaced"), [(1, True), (3, False)])
def test_install_replaces_script_unless_its_format_is_newer(clone, format_version, is_replaced):
    header = f"# jitrisk pre-push hook, format {format_version}, checksum 00000000"
    other_script = f"#!/bin/sh\n{header}\njitrisk=''\n# Other.\n"
    clone.hook_path.write_text(other_script.replace("00000000", script.compute_checksum(other_script)))
    clone.run_jitrisk("hook", "install")
    assert ("# Other." not in clone.hook_path.read_text()) == is_replaced
    clone.run_jitrisk("hook", "uninstall")
    assert snapshot_directory(clone.hook_path.parent) == {}


@pytest.mark.parametrize("directory", [".git/other", "ignored", "../private hooks"])
def test_install_uses_private_hooks_path(clone_without_hook, directory):
    clone_without_hook.run_git("config", "core.hooksPath", directory)
    clone_without_hook.write({".git/info/exclude": ".jitrisk.yml\nignored/\n"})
    run_jitrisk("hook", "install", cwd=clone_without_hook.path / "src")
    assert clone_without_hook.run_git("status", "--porcelain") == "" and is_new_commit_reported(
        clone_without_hook
    )
    clone_without_hook.run_jitrisk("hook", "uninstall")
    assert snapshot_directory(clone_without_hook.path / directory) == {}


def test_install_from_linked_worktree_applies_to_main_worktree(clone_without_hook, tmp_path):
    clone_without_hook.run_git("worktree", "add", "-q", tmp_path / "linked")
    HookClone(tmp_path / "linked").run_jitrisk("hook", "install")
    assert is_new_commit_reported(clone_without_hook)


@pytest.mark.parametrize("scenario", ["global", "link", "in use", "tracked", "own name"])
def test_install_prints_working_snippet_for_directory_it_must_not_modify(
    clone_without_hook, tmp_path, monkeypatch, scenario
):
    directory = {
        "tracked": clone_without_hook.path / ".githooks",
        "own name": clone_without_hook.hook_path.parent,
    }.get(scenario, tmp_path / "shared")
    directory.mkdir(exist_ok=True)
    if scenario == "global":
        monkeypatch.setenv("HOME", str(tmp_path))
        clone_without_hook.run_git("config", "--global", "core.hooksPath", directory)
    elif scenario == "link":
        clone_without_hook.hook_path.parent.rmdir()
        clone_without_hook.hook_path.parent.symlink_to(directory)
    elif scenario == "own name":
        write_executable(clone_without_hook.hook_path, '#!/bin/sh\nrun-hooks "$(basename "$0")"\n')
    else:
        write_executable(directory / "commit-msg", "#!/bin/sh\n")
        clone_without_hook.run_git("config", "core.hooksPath", directory)
    before = snapshot_directory(directory)
    result = clone_without_hook.run_jitrisk("hook", "install", status=2)
    assert snapshot_directory(directory) == before and str(directory / "pre-push") in result.stderr
    write_executable(directory / "pre-push", f"#!/bin/sh\n{result.stdout}true\n")
    assert is_new_commit_reported(clone_without_hook)
    clone_without_hook.write_config("fail_on: high\n")
    clone_without_hook.commit_risky_change()
    clone_without_hook.push("origin", "main", expect_success=False)


@pytest.mark.parametrize(
    ("file", "text", "manager", "snippet"),
    [
        (".husky/_/h", "", "husky", managers.SHELL_SNIPPET),
        (".git/hooks/pre-commit", 'call_lefthook run "pre-commit"', "lefthook", managers.LEFTHOOK_SNIPPET),
    ],
    ids=["husky", "lefthook"],
)
def test_install_prints_documented_snippet_for_hook_manager(clone_without_hook, file, text, manager, snippet):
    directory = write_executable(clone_without_hook.path / file, text).parent
    clone_without_hook.run_git("config", "core.hooksPath", directory)
    before = snapshot_directory(directory)
    result = clone_without_hook.run_jitrisk("hook", "install", status=2)
    assert f"{manager} manages" in result.stderr and result.stdout == snippet + "\n"
    assert snapshot_directory(directory) == before
    for part in re.split(r"(?m)^# \S+\n", snippet):  # A comment with a path starts each file's part.
        assert part.strip() in (PROJECT_ROOT / "docs/hook.md").read_text()


def test_install_fails_when_hooks_are_disabled(clone_without_hook):
    clone_without_hook.run_git("config", "core.hooksPath", os.devnull)
    assert "hooks are disabled" in clone_without_hook.run_jitrisk("hook", "install", status=2).stderr


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")
@pytest.mark.parametrize("install_lfs_first", [True, False])
def test_git_lfs_uploads_with_hook_installed(clone_without_hook, tmp_path, install_lfs_first):
    if not install_lfs_first:
        clone_without_hook.run_jitrisk("hook", "install")
    clone_without_hook.run_git("lfs", "install", "--local", *(() if install_lfs_first else ("--skip-repo",)))
    clone_without_hook.run_git("lfs", "track", "*.bin")
    before = snapshot_directory(clone_without_hook.hook_path.parent)
    clone_without_hook.run_jitrisk("hook", "install")
    clone_without_hook.write({"big.bin": b"\0large"})
    assert is_new_commit_reported(clone_without_hook)
    stored_files = (tmp_path / "origin.git/lfs/objects").rglob("*")
    assert [file.read_bytes() for file in stored_files if file.is_file()] == [b"\0large"]
    clone_without_hook.run_jitrisk("hook", "uninstall")
    assert (
        snapshot_directory(clone_without_hook.hook_path.parent) == before
        if install_lfs_first
        else not clone_without_hook.hook_path.exists()
    )
