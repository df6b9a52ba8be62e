"""Tests of the HTTP client and the summary comment against a fake GitHub on loopback."""

import threading
import time
from types import SimpleNamespace

import pytest

from integrations.github.fake import HUMAN_USER, REPOSITORY, TOKEN, WORKFLOW_USER, FakeGitHub, Fault
from jitrisk.integrations.github.api import GitHubApi
from jitrisk.integrations.github.pull_request import GitHubPullRequestClient
from jitrisk.integrations.hosting import http
from jitrisk.integrations.hosting.comment import StoredVersions, SummaryComment, format_marker
from jitrisk.integrations.hosting.http import HostError, PermissionDeniedError
from support import require_shared_path

APP_USER = {"login": "our-app[bot]", "type": "Bot"}
OTHER_BOT_USER = {"login": "echo[bot]", "type": "Bot"}


@pytest.fixture
def sleep_durations(monkeypatch):
    durations = []
    monkeypatch.setattr(time, "sleep", durations.append)
    return durations


@pytest.fixture
def write_comment(github, sleep_durations):
    """A function that writes the summary comment with a new client, as a separate run would."""

    def write_comment(text, token=TOKEN):
        client = GitHubPullRequestClient(
            GitHubApi(github.api_url, REPOSITORY, token), SimpleNamespace(number=7), {}
        )
        SummaryComment(client).write_text(text, StoredVersions())

    return write_comment


def list_comment_texts(github):
    return [comment["body"].partition("\n")[2] for comment in github.comments]


@pytest.mark.parametrize("user", [WORKFLOW_USER, HUMAN_USER, APP_USER], ids=["workflow", "personal", "app"])
def test_existing_comment_is_reused_with_each_token_type(github, write_comment, user):
    github.user = user
    write_comment("first")
    write_comment("second")
    write_count = len(github.writes)
    write_comment("second")
    assert list_comment_texts(github) == ["second"]
    assert len(github.writes) == write_count


def test_existing_comment_is_found_on_third_page(github, write_comment):
    for number in range(250):
        github.add_comment(f"Remark {number}")
    write_comment("first")
    write_comment("second")
    assert list_comment_texts(github)[250:] == ["second"]


@pytest.mark.parametrize("user", [HUMAN_USER, OTHER_BOT_USER, None], ids=["person", "bot", "deleted"])
def test_marker_pasted_by_another_user_is_ignored(github, write_comment, user):
    github.add_comment(format_marker("comment", by=APP_USER["login"]) + "pasted", user)
    github.add_comment("Quoting:\n" + format_marker("comment"), WORKFLOW_USER)
    write_comment("ours")
    assert list_comment_texts(github) == ["pasted", format_marker("comment"), "ours"]


@pytest.mark.parametrize(
    "stored_marker", ["<!-- jitrisk:comment v1 -->", "<!-- jitrisk:comment v12 new=key -->"]
)
def test_marker_of_any_format_version_is_recognized(github, write_comment, stored_marker):
    github.add_comment(f"{stored_marker}\r\nold", WORKFLOW_USER)
    write_comment("new")
    assert [comment["body"] for comment in github.comments] == ["<!-- jitrisk:comment v1 -->\nnew"]


def test_duplicate_comments_from_concurrent_runs_are_deleted(github, write_comment, sleep_durations):
    for _ in range(2):
        github.add_comment(format_marker("comment") + "old", WORKFLOW_USER)
    write_comment("new")
    assert list_comment_texts(github) == ["new"]
    assert sleep_durations == [1]


@pytest.mark.parametrize("status", [0, 502])
@pytest.mark.parametrize("takes_effect", [False, True])
def test_post_retry_creates_no_duplicate_comment(github, write_comment, status, takes_effect):
    github.faults = [Fault("POST", status, takes_effect=takes_effect)]
    write_comment("once")
    assert list_comment_texts(github) == ["once"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_server_errors_are_retried_only_twice(github, write_comment, method):
    github.faults = [Fault(method, 503)] * 10
    with pytest.raises(HostError, match=r"503.*Run the job again"):
        write_comment("never")
    assert len(github.faults) == 7


@pytest.mark.parametrize(
    ("fault", "expected_wait"),
    [
        (Fault("POST", 429, {"Retry-After": "7"}), 7),
        (Fault("POST", 403, {"Retry-After": "9"}), 9),
        (Fault("GET", 403, message="You have exceeded a secondary rate limit"), 60),
    ],
)
def test_rate_limited_request_is_retried_after_waiting(
    github, write_comment, sleep_durations, fault, expected_wait
):
    github.faults = [fault]
    write_comment("late")
    assert (list_comment_texts(github), sleep_durations) == (["late"], [expected_wait])


def test_rate_limit_reset_is_awaited_only_within_maximum_wait(github, write_comment, sleep_durations):
    def build_rate_limit_faults(seconds):
        headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + seconds}
        return [Fault("GET", 403, headers)]

    github.faults = build_rate_limit_faults(30)
    write_comment("soon")
    github.faults = build_rate_limit_faults(3000)
    with pytest.raises(HostError, match="rate limit resets") as error_info:
        write_comment("never")
    assert not isinstance(error_info.value, PermissionDeniedError)
    assert sleep_durations == [pytest.approx(28, abs=4)]


def test_request_timeout_raises_host_error(github, write_comment, monkeypatch):
    monkeypatch.setattr(http, "REQUEST_TIMEOUT_SECONDS", 0.02)
    monkeypatch.setattr(
        github, "handle_api_request", lambda *request: threading.Event().wait(0.2) or (0, {}, None)
    )
    with pytest.raises(HostError, match=r"no response to GET"):
        write_comment("never")


@pytest.mark.parametrize("status", [301, 302, 307])
def test_redirect_preserves_method_and_body(github, write_comment, status):
    github.faults = [Fault("POST", status, {"Location": "/api/v3/repositories/1/issues/7/comments"})]
    write_comment("moved")
    assert list_comment_texts(github) == ["moved"]


@pytest.mark.parametrize(("status", "header"), [(307, "Location"), (200, "Link")])
def test_token_is_not_sent_to_another_host(github, status, header):
    with FakeGitHub() as other_host:
        url = f"{other_host.url}/repos/{REPOSITORY}/issues/7/comments"
        github.faults = [Fault("GET", status, {header: url if status == 307 else f'<{url}>; rel="next"'})]
        with pytest.raises(HostError, match="another host"):
            list(GitHubApi(github.api_url, REPOSITORY, TOKEN).iter_items("/issues/7/comments"))
        assert other_host.calls == []


def test_token_is_redacted_from_error_message(github, write_comment):
    github.faults = [Fault("GET", 401, message=f"Bad token {TOKEN}")]
    with pytest.raises(HostError, match=r"Bad token \*\*\*\)\. Check the `token` input"):
        write_comment("never")


def test_netrc_does_not_override_token(github, write_comment, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    write_comment("signed")
    assert list_comment_texts(github) == ["signed"]


def test_fake_server_rejects_request_that_violates_openapi_spec():
    require_shared_path("specs/github-openapi-subset.json")
    with FakeGitHub() as github:
        with pytest.raises(HostError):
            GitHubApi(github.api_url, REPOSITORY, TOKEN).send_request(
                "POST", "/issues/7/comments", {"text": "wrong key"}
            )
        assert "'body' is a required property" in github.violations.pop()
