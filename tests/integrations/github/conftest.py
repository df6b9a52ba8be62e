import pytest

from integrations.github.fake import FakeGitHub
from integrations.github.runs import GitHubScenario


@pytest.fixture
def github(monkeypatch):
    """A fake GitHub whose API has a path prefix, as on GitHub Enterprise Server."""
    with FakeGitHub("/api/v3") as server:
        monkeypatch.setenv("GITHUB_API_URL", server.api_url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.fixture
def scenario(repo_with_history, github, tmp_path):
    return GitHubScenario(repo_with_history, github, tmp_path)
