"""Fixtures and Hypothesis profiles for all tests."""

import os

import pytest
from hypothesis import settings

from support import BIN_DIRECTORY, Repo

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("long", deadline=None, database=None, max_examples=20_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """Isolate all tests from the developer's git config, terminal settings and CI variables."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("GIT_", "GITHUB_", "GITLAB_", "CI_", "JITRISK_", "XDG_", "RUNNER_", "PRE_COMMIT")
            ):
                patch.delenv(name)
        # With PYTHONDONTWRITEBYTECODE, each of the thousands of subprocesses would recompile the package.
        for name in ("CI", "NO_COLOR", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE"):
            patch.delenv(name, raising=False)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("COLUMNS", "100")
        patch.setenv("PATH", f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}")
        yield


@pytest.fixture
def repo(tmp_path):
    """An empty repository whose current branch is `main`."""
    return Repo.create(tmp_path / "repo")


@pytest.fixture(scope="session")
def history_template(tmp_path_factory, isolated_environment):
    """The repository that `repo_with_history` copies. It is generated once per session."""
    return Repo.create(tmp_path_factory.mktemp("repo_with_history") / "repo").generate_history(150)


@pytest.fixture
def repo_with_history(history_template, tmp_path):
    """A repository with enough commits to assign levels. See `Repo.generate_history`."""
    return history_template.copy(tmp_path / "repo_with_history")
