import pytest

from integrations.gitlab.fake import FakeGitLab, GitLabScenario


@pytest.fixture
def gitlab(monkeypatch):
    with FakeGitLab() as server:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.fixture
def scenario(repo_with_history, gitlab, tmp_path):
    return GitLabScenario(repo_with_history, gitlab, tmp_path)
