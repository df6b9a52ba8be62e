"""Ranking in new, shallow, partial and bare repositories, and with unusual git config."""

import json
import os

import pytest

from support import (
    Repo,
    generate_source,
    get_exclusion_reasons,
    index_files_by_path,
    require_git_version,
    run_jitrisk,
)


def test_rank_fails_without_commits(repo):
    assert "no commits yet" in repo.run_jitrisk(status=2).stderr


def test_staged_files_are_ranked_without_commits(repo):
    repo.write({"a.py": generate_source(3)})
    repo.run_git("add", "a.py")
    report = repo.rank("--staged")
    assert (report["base"], report["head"], list(index_files_by_path(report))) == (None, None, ["a.py"])


def test_root_commit_is_ranked_without_levels(repo):
    files = {
        "a.py": generate_source(2),
        "b.py": generate_source(200, branchy=True),
        "c.py": generate_source(30),
    }
    repo.commit("Start", files)
    report = repo.rank()
    assert report["base"] is None
    assert [(file["path"], file["level"], file["percentile"]) for file in report["files"]] == [
        (path, "unknown", None) for path in ("b.py", "c.py", "a.py")
    ]
    assert "too little history" in report["warnings"][0]
    repo.run_jitrisk("--fail-on", "medium", status=0)


def test_shallow_clone_uses_available_history(repo_with_history, tmp_path):
    origin = repo_with_history
    origin.append("src/m0.py", generate_source(5, "x"))
    clone = origin.clone(tmp_path / "clone", "--depth=12")
    report = clone.rank()
    assert report["model"]["window"] == 10
    earlier_commit_count = int(origin.run_git("rev-list", "--count", "HEAD~11..HEAD~1", "--", "src/m0.py"))
    assert report["files"][0]["metrics"]["nuc"] == earlier_commit_count
    assert any("git fetch --unshallow" in warning for warning in report["warnings"])
    clone.run_git("fetch", "-q", "--unshallow")
    assert clone.rank() == origin.rank()


def test_shallow_clone_without_base_fails_with_fetch_hint(repo_with_history, tmp_path):
    clone = repo_with_history.clone(tmp_path / "clone", "--depth=1")
    for arguments in ([], ["HEAD~3..HEAD"]):
        result = clone.run_jitrisk(*arguments, status=2)
        assert result.stdout == ""
        assert "fetch-depth: 0" in result.stderr


@pytest.mark.parametrize("object_filter", ["blob:none", "tree:0"])
def test_partial_clone_is_ranked_without_fetching(repo_with_history, tmp_path, object_filter):
    origin = repo_with_history
    origin.run_git("mv", "src/m7.py", "src/moved.py")
    origin.append("src/moved.py", "edited = 1\n")
    origin.append("src/moved.py", "again = 1\n")
    origin.run_git("config", "uploadpack.allowFilter", "true")
    clone = origin.clone(tmp_path / "clone", f"--filter={object_filter}")
    clone.append("src/m0.py", generate_source(5, "x"))
    object_counts = clone.run_git("count-objects", "-v")
    report = clone.rank()
    assert list(index_files_by_path(report)) == ["src/m0.py"]
    assert any("lacks some objects" in warning for warning in report["warnings"])
    assert "never fetches" in clone.run_jitrisk("HEAD~20", status=2).stderr
    assert clone.run_git("count-objects", "-v") == object_counts

    # After the user fetches the missing objects, no incomplete result may come from the cache.
    require_git_version((2, 36), "--refetch")
    clone.run_git("config", "--unset", "remote.origin.partialclonefilter")
    clone.run_git("fetch", "-q", "--refetch")
    complete_report = clone.rank()
    assert complete_report == clone.rank("--no-cache")
    assert complete_report["warnings"] == []


def test_file_with_missing_blob_is_excluded(repo_with_history):
    repo = repo_with_history
    repo.commit("Add", {"a.py": generate_source(3, "a"), "b.py": generate_source(3, "b")})
    blob = repo.run_git("rev-parse", "HEAD:b.py")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    report = repo.rank()
    assert list(index_files_by_path(report)) == ["a.py"]
    assert get_exclusion_reasons(report) == {"b.py": "content missing"}
    assert report["warnings"]


def apply_intrusive_git_settings(repo, program):
    """Set options in `repo` that change git's output, and point every configurable command at `program`."""
    repo.run_git("replace", "HEAD~3", "HEAD~9")
    repo.write(
        {
            ".git/info/attributes": "* diff=spy\nm2.py -diff\nm3.py filter=spy\n",
            ".git/info/grafts": repo.run_git("rev-parse", "HEAD~1") + "\n",
            ".git/map": "X <x> <ann@example.com>\n",
            ".git/order": "*m7*\n",
        }
    )
    (repo.path / ".git/hooks/post-index-change").symlink_to(program)
    config = {
        **dict.fromkeys(
            ["diff.external", "diff.spy.textconv", "diff.spy.command", "core.fsmonitor"], program
        ),
        **dict.fromkeys(["core.pager", "gpg.program", "filter.spy.clean", "filter.spy.smudge"], program),
        **dict.fromkeys(
            ["diff.noprefix", "diff.mnemonicPrefix", "diff.relative", "log.showSignature"], "true"
        ),
        **dict.fromkeys(["commit.gpgSign", "filter.spy.required", "diff.suppressBlankEmpty"], "true"),
        "color.ui": "always",
        "diff.renames": "false",
        "diff.renameLimit": "1",
        "diff.context": "9",
        "diff.algorithm": "patience",
        "diff.interHunkContext": "50",
        "diff.orderFile": ".git/order",
        "i18n.logOutputEncoding": "UTF-16",
        "core.abbrev": "5",
        "core.bigFileThreshold": "10",
        "mailmap.file": ".git/map",
        "log.showRoot": "false",
        "format.pretty": "oneline",
    }
    for key, value in config.items():
        repo.run_git("config", key, value)


def test_user_git_settings_have_no_effect(repo_with_history, tmp_path):
    repo = repo_with_history
    repo.run_git("mv", "src/m1.py", "src/é.py")
    repo.append("src/é.py", "\n" + generate_source(5, "x"), "Fix café")
    repo.write({"src/m2.py": repo.read("src/m2.py") + generate_source(2, "y")})
    expected_commit_report = repo.rank("--no-cache")
    expected_worktree_report = repo.rank("--no-cache", "--worktree")

    spy_program, marker_file = tmp_path / "spy", tmp_path / "spy-ran"
    spy_program.write_text(f"#!/bin/sh\ntouch '{marker_file}'\ncat\n")
    spy_program.chmod(0o755)
    apply_intrusive_git_settings(repo, spy_program)
    env = {"GIT_DIFF_OPTS": "-u7", "GIT_EXTERNAL_DIFF": str(spy_program)}
    assert repo.rank("--no-cache", env=env) == expected_commit_report
    assert repo.rank("--no-cache", "--worktree", env=env) | {"warnings": []} == expected_worktree_report
    assert not marker_file.exists()


def test_ranking_is_independent_of_repository_layout(repo_with_history, tmp_path):
    repo = repo_with_history
    repo.append("src/m0.py", generate_source(20, "x"))
    expected = repo.rank()["files"]
    assert expected
    assert Repo(repo.path / "src").rank()["files"] == expected
    bare_repo = repo.clone(tmp_path / "bare.git", "--bare")
    assert (
        bare_repo.rank(env={"GIT_DIR": str(bare_repo.path)})["files"] == expected
    )  # Git 3.0 requires GIT_DIR.
    linked_work_tree = tmp_path / 'linked: "é"'
    repo.run_git("worktree", "add", "-q", "--detach", linked_work_tree)
    assert Repo(linked_work_tree).rank()["files"] == expected
    assert repo.copy(tmp_path / 'odd: "é" \\').rank("--no-cache")["files"] == expected
    git_dir_result = run_jitrisk("--format=json", cwd=tmp_path, env={"GIT_DIR": str(repo.path / ".git")})
    assert json.loads(git_dir_result.stdout)["files"] == expected
    repo.run_git("branch", "-m", "stable")
    assert repo.rank()["files"] == expected


def test_sha256_repository_ranks_like_sha1_repository(tmp_path, repo_with_history):
    sha256_repo = Repo.create(tmp_path / "sha256", "--object-format=sha256").generate_history(150)
    for repo in (repo_with_history, sha256_repo):
        repo.append("src/m0.py", generate_source(20, "x"))
    sha1_report, sha256_report = repo_with_history.rank(), sha256_repo.rank()
    assert len(sha256_report["head"]) == 64
    assert [(file["risk"], file["metrics"]) for file in sha1_report["files"]] == [
        (file["risk"], file["metrics"]) for file in sha256_report["files"]
    ]


@pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid(), reason="only root can change a directory's owner"
)
def test_repository_owned_by_another_user_is_rejected(repo_with_history):
    require_git_version((2, 36), "ownership checks")
    os.chown(repo_with_history.path, 4321, 4321)
    assert "safe.directory" in repo_with_history.run_jitrisk(status=2).stderr


def test_rank_leaves_no_temporary_files(repo_with_history, tmp_path):
    temp_directory = tmp_path / "temp"
    temp_directory.mkdir()
    assert repo_with_history.rank("--no-cache", env={"TMPDIR": str(temp_directory)})["files"]
    assert list(temp_directory.iterdir()) == []
