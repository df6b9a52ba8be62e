"""Tests of API requests and fetches to a server on loopback whose certificate is from a private CA."""

import time

import pytest
import trustme

from integrations.github.fake import REPOSITORY, TOKEN, FakeGitHub
from integrations.github.runs import RISKY_CODE, GitHubScenario
from integrations.gitlab.fake import FakeGitLab, GitLabScenario
from jitrisk.integrations.github.api import GitHubApi
from jitrisk.integrations.github.gitea import GiteaApi
from jitrisk.integrations.hosting.http import HostError


@pytest.fixture
def authority(monkeypatch):
    """A private CA that nothing trusts yet."""
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def list_comments(server, api_class=GitHubApi):
    return api_class(server.api_url, REPOSITORY, TOKEN).send_request("GET", "/issues/7/comments").json()


# SSL_CERT_FILE is how OpenSSL relocates the system's trust store. By itself, requests ignores it.
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "CI_SERVER_TLS_CA_FILE", "REQUESTS_CA_BUNDLE"])
@pytest.mark.parametrize("api_class", [GitHubApi, GiteaApi])
def test_api_trusts_private_ca(authority, ca_file, monkeypatch, variable, api_class):
    monkeypatch.setenv(variable, ca_file)
    with FakeGitHub(certificate=authority.issue_cert("127.0.0.1")) as server:
        assert list_comments(server, api_class) == []


def test_server_ca_file_does_not_replace_system_trust_store(authority, ca_file, monkeypatch, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("CI_SERVER_TLS_CA_FILE", str(tmp_path / "other.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    with FakeGitHub(certificate=authority.issue_cert("127.0.0.1")) as server:
        assert list_comments(server) == []


@pytest.mark.parametrize("defect", ["unknown CA", "other host name"])
def test_invalid_certificate_is_rejected_before_token_is_sent(
    authority, ca_file, monkeypatch, no_backoff, defect
):
    monkeypatch.setenv("CI_SERVER_TLS_CA_FILE", ca_file)
    certificate = (
        trustme.CA().issue_cert("127.0.0.1")
        if defect == "unknown CA"
        else authority.issue_cert("other.invalid")
    )
    with FakeGitHub(certificate=certificate) as server:
        with pytest.raises(HostError, match=r"certificate verify failed.*trust store.*REQUESTS_CA_BUNDLE"):
            list_comments(server)
        assert server.calls == []


@pytest.mark.parametrize("content", [None, "not a certificate"])
def test_invalid_ca_file_is_named_in_error(authority, monkeypatch, tmp_path, content):
    if content:
        (tmp_path / "invalid.pem").write_text(content)
    monkeypatch.setenv("CI_SERVER_TLS_CA_FILE", str(tmp_path / "invalid.pem"))
    with (
        FakeGitHub(certificate=authority.issue_cert("127.0.0.1")) as server,
        pytest.raises(HostError, match=r"invalid CI_SERVER_TLS_CA_FILE .*invalid\.pem"),
    ):
        list_comments(server)


def test_gitlab_job_fetches_comments_and_reads_label_with_runner_ca_file(
    authority, ca_file, repo_with_history, tmp_path
):
    with FakeGitLab(certificate=authority.issue_cert("127.0.0.1")) as server:
        scenario = GitLabScenario(repo_with_history, server, tmp_path)
        scenario.remote_url = f"{server.url}/{REPOSITORY}"
        scenario.push({"src/m0.py": RISKY_CODE})
        server.add_label("jitrisk:reviewed")
        log = scenario.run("--fail-on=high", env={"CI_SERVER_TLS_CA_FILE": ca_file})
    assert "passes the gate" in log and "warning" not in log
    assert server.git_calls and "src/m0.py" in server.comments[0]["body"]


@pytest.mark.parametrize("variables", [["SSL_CERT_FILE", "GIT_SSL_CAINFO"], ["CI_SERVER_TLS_CA_FILE"]])
def test_github_job_fetches_and_comments_with_private_ca(
    variables, authority, ca_file, repo_with_history, tmp_path
):
    with FakeGitHub("/api/v3", certificate=authority.issue_cert("127.0.0.1")) as server:
        scenario = GitHubScenario(repo_with_history, server, tmp_path)
        scenario.remote_url = f"{server.url}/{REPOSITORY}"
        result = scenario.push({"src/m0.py": RISKY_CODE}).run(env=dict.fromkeys(variables, ca_file))
    assert result.report["warnings"] == [] and result.list_workflow_commands() == []
    assert server.git_calls and "src/m0.py" in server.comments[0]["body"]


def test_fetch_from_untrusted_server_fails_gate_and_names_remedy(authority, repo_with_history, tmp_path):
    with FakeGitLab(certificate=authority.issue_cert("127.0.0.1")) as server:
        scenario = GitLabScenario(repo_with_history, server, tmp_path)
        scenario.remote_url = f"{server.url}/{REPOSITORY}"
        log = scenario.push({"src/m0.py": RISKY_CODE}).run(
            "--fail-on=high", env={"GITLAB_TOKEN": ""}, status=2
        )
    assert "GIT_SSL_CAINFO" in log and server.git_calls == []
