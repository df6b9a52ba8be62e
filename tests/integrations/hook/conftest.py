import shutil

import pytest

from integrations.hook.pushes import HookClone, write_default_config


@pytest.fixture(scope="session")
def clone_template(history_template, tmp_path_factory):
    """A clone with the hook installed, next to its `origin.git`. The `clone` fixture copies both."""
    directory = tmp_path_factory.mktemp("installed")
    history_template.run_git("clone", "-q", "--bare", history_template.path, directory / "origin.git")
    history_template.run_git("clone", "-q", directory / "origin.git", directory / "clone")
    template = write_default_config(HookClone(directory / "clone", history_template.now))
    template.run_jitrisk("hook", "install")
    return template


@pytest.fixture
def clone(clone_template, tmp_path):
    """A clone of a bare `origin`, with enough history for levels, the hook installed and a warm cache."""
    sample_hooks = shutil.ignore_patterns("*.sample")
    shutil.copytree(clone_template.path.parent, tmp_path, dirs_exist_ok=True, ignore=sample_hooks)
    clone = HookClone(tmp_path / "clone", clone_template.now)
    clone.run_git("remote", "set-url", "origin", tmp_path / "origin.git")
    return clone


@pytest.fixture
def clone_without_hook(clone):
    clone.hook_path.unlink()
    return clone
