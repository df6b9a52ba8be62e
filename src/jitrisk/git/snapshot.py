"""Stores uncommitted changes as a temporary commit that can be ranked, without modifying the repository."""

import os
import shutil
from contextlib import suppress

from jitrisk.errors import JitriskError
from jitrisk.git.repo import GitError, Repo, build_config_environment
from jitrisk.text import decode


def create_snapshot_commit(repo: Repo, head: str | None, *, worktree: bool) -> tuple[str, list[str]]:
    """Commit the index on top of `head`, or the work tree including untracked files if `worktree` is true.

    Return the commit id, and the modified paths that keep their staged content because they need a clean filter.
    """
    if not repo.root:
        raise JitriskError(
            "this repository has no work tree, so it has no uncommitted changes. Pass a commit or a range."
        )
    env = {"GIT_INDEX_FILE": os.path.join(repo.ensure_temp_directory(), "index")}
    with suppress(FileNotFoundError):
        # `copy2` preserves the index's mtime, which git compares with the files' mtimes.
        shutil.copy2(repo.index_file, env["GIT_INDEX_FILE"])
    skipped_paths = _add_work_tree_to_index(repo, env) if worktree else []
    try:
        tree = repo.run("write-tree", "--missing-ok", env=env).decode().strip()
    except GitError:
        if repo.run("ls-files", "--unmerged", env=env):
            raise JitriskError(
                "the index has unresolved conflicts. Resolve them, or use --worktree."
            ) from None
        raise
    env |= _build_identity_environment(repo, head)
    parent_options = ("-p", head) if head else ()
    commit = repo.run("commit-tree", "--no-gpg-sign", *parent_options, tree, env=env).decode().strip()
    return commit, skipped_paths


def _build_identity_environment(repo: Repo, head: str | None) -> dict[str, str]:
    """Return the author and committer variables for a snapshot commit, which takes the commit date of `head`."""
    env = {}
    if not repo.try_run("var", "GIT_AUTHOR_IDENT"):
        env = {"GIT_AUTHOR_NAME": "unknown", "GIT_AUTHOR_EMAIL": "unknown"}
    head_line = repo.try_run("rev-list", "--timestamp", "-1", head) if head else None
    timestamp = head_line.split()[0] if head_line else "0"
    return env | {
        "GIT_COMMITTER_NAME": "jitrisk",
        "GIT_COMMITTER_EMAIL": "jitrisk",
        "GIT_COMMITTER_DATE": f"@{timestamp} +0000",
    }


def _add_work_tree_to_index(repo: Repo, env: dict[str, str]) -> list[str]:
    """Stage the work tree in the index that `env` selects. Return the paths skipped for having a clean filter."""
    env = env | _build_filterless_environment(repo)
    # Without its clean filter, every line of such a file could appear changed, so it keeps its staged content.
    has_filter_pathspec = ":(exclude,attr:!filter)"
    list_modified = ("diff-files", "--name-only", "-z", "--ignore-submodules=dirty", "--diff-filter=M")
    filtered_paths = repo.run(*list_modified, "--", has_filter_pathspec, env=env)
    # `git add` would run `git status` in each submodule, and with it the filters in that submodule's config.
    # `update-index` reads only the submodule's HEAD.
    submodule_paths = _list_checked_out_submodules(repo, env)
    if submodule_paths:
        repo.run("update-index", "-z", "--stdin", input=submodule_paths, env=env)
    repo.run(
        "update-index", "--assume-unchanged", "-z", "--stdin", input=filtered_paths + submodule_paths, env=env
    )
    try:
        repo.run("add", "--all", env=env)
    except GitError as error:
        hint = "Fix or ignore that file, or use --staged."
        raise JitriskError(f"git cannot read the work tree ({error.cause}). {hint}") from None
    return decode(filtered_paths).split("\0")[:-1]


def _list_checked_out_submodules(repo: Repo, env: dict[str, str]) -> bytes:
    """Return the NUL-terminated paths of the submodules that are in the index and checked out."""
    index_entries = repo.run("ls-files", "--stage", "-z", env=env).split(b"\0")
    paths = [entry.partition(b"\t")[2] for entry in index_entries if entry.startswith(b"160000 ")]
    root = repo.root or ""
    return b"".join(
        path + b"\0" for path in paths if os.path.lexists(os.path.join(root, decode(path), ".git"))
    )


def _build_filterless_environment(repo: Repo) -> dict[str, str]:
    """Return variables that disable clean filters and the line-ending and sparse-checkout checks of `git add`."""
    keys = (repo.try_run("config", "--name-only", "--get-regexp", r"^filter\.") or "").splitlines()
    disabled_filters = {key: "false" if key.endswith(".required") else "" for key in keys}
    return build_config_environment(
        disabled_filters | {"core.safecrlf": "false", "core.sparseCheckout": "false"}
    )
