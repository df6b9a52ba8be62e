"""Tests of Gitea's differences from GitHub, including those of versions that `tests/real` cannot install."""

from hashlib import sha1
from types import SimpleNamespace

import pytest

from integrations.github.fake import REPOSITORY, TOKEN, FakeGitHub, Fault
from integrations.github.runs import RISKY_CODE, RenderedMarkdown
from jitrisk.integrations.github.gitea import GiteaApi, GiteaPullRequestClient
from jitrisk.integrations.hosting.comment import StoredVersions, SummaryComment, format_marker

ACTIONS_USER = {"id": -2, "login": "gitea-actions", "type": "Bot"}
PUBLIC_URL = f"https://code.example.com/{REPOSITORY}"


class FakeGitea(FakeGitHub):
    validates_openapi = False
    version = "1.25.5"

    def _route_request(self, method, path, query, body):
        if path == "/version":
            return 200, {"version": self.version}
        if path == "/user":
            return 200, self.user
        if path == "/pulls":
            assert "head" not in query
            return 200, [self.pull_request | {"id": 1}]
        return super()._route_request(method, path, query, body)


@pytest.fixture
def github(monkeypatch):
    with FakeGitea("/api/v1") as server:
        server.user = ACTIONS_USER
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


def write_comment(server, text):
    client = GiteaPullRequestClient(
        GiteaApi(server.api_url, REPOSITORY, TOKEN), SimpleNamespace(number=7), {}
    )
    SummaryComment(client).write_text(text, StoredVersions())


@pytest.mark.parametrize(
    "user", [ACTIONS_USER, {"id": 5, "login": "ci", "type": "Bot"}], ids=["job", "account"]
)
def test_comment_of_bot_user_is_posted_once_and_reused(github, user):
    github.user = user
    write_comment(github, "first")
    assert github.writes == ["POST"]
    # The marker is the one that a server without user types has stored.
    assert github.comments[0]["body"] == format_marker("comment") + "first"
    write_comment(github, "second")
    assert [comment["body"] for comment in github.comments] == [format_marker("comment") + "second"]


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1.25.5", False),
        ("28.1.0", False),
        ("29.0.0", True),
        ("30.0.0+dev-12-gabcdef", True),
        ("30.0.1+gitea-1.22.0", False),
        ("development", False),
    ],
)
def test_diff_line_links_depend_on_server_version(github, version, expected):
    github.version = version
    assert GiteaApi(github.api_url, REPOSITORY, TOKEN).supports_diff_line_links() == expected


def test_diff_line_links_are_disabled_if_version_request_fails(github):
    github.version, github.faults = "29.0.0", [Fault("GET", 403)]
    assert not GiteaApi(github.api_url, REPOSITORY, TOKEN).supports_diff_line_links()


@pytest.mark.parametrize(
    ("version", "line_link_prefix"),
    [("28.0.0", "src/commit/"), ("29.0.0", f"pulls/7/files#diff-{sha1(b'src/m0.py').hexdigest()}R")],
)
def test_links_use_public_url_of_repository(scenario, github, version, line_link_prefix):
    github.version = version
    scenario.push({"src/m0.py": RISKY_CODE})
    scenario.run(event=scenario.build_event(repository={"html_url": PUBLIC_URL}))
    links = RenderedMarkdown(github.comments[0]["body"]).links
    assert all(link.startswith(f"{PUBLIC_URL}/") for link in links)
    assert any(link.startswith(f"{PUBLIC_URL}/{line_link_prefix}") for link in links)


def test_workflow_run_without_head_repository_finds_pull_request_by_head(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE}, fork=True)
    workflow_run = {"event": "pull_request", "head_sha": github.pull_request["head"]["sha"]}
    result = scenario.run(
        checkout=scenario.create_checkout("main"),
        event_name="workflow_run",
        event={"workflow_run": workflow_run},
    )
    assert "src/m0.py" in github.comments[0]["body"] and result.list_workflow_commands() == []
