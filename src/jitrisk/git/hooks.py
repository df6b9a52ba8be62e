"""Locates git's hooks directory. It uses GitPython, because `Repo` overrides the user's `core.hooksPath`."""

from pathlib import Path

from git import Git
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple


class HooksDirectory(NamedTuple):
    path: Path
    """The absolute path, with symlinks resolved."""
    is_configured_locally: bool
    """Whether `core.hooksPath` is set in this repository's config, rather than globally or not at all."""


def find_hooks_directory(repo: Repo) -> HooksDirectory:
    """Return the directory from which git runs the hooks of `repo`."""
    working_directory = repo.root or repo.git_dir
    git = Git(working_directory)
    git.update_environment(GIT_DIR=repo.git_dir, GIT_WORK_TREE=repo.root)
    scope_and_value = git.config("--show-scope", "--get", "core.hooksPath", with_exceptions=False)
    path = Path(working_directory, git.rev_parse("--git-path", "hooks"))
    return HooksDirectory(path.resolve(), scope_and_value.startswith(("local", "worktree")))


def is_ignored(repo: Repo, path: Path) -> bool:
    """Return whether a gitignore rule of `repo` matches `path`."""
    return repo.try_run("check-ignore", "--quiet", str(path)) is not None
