"""How each kind of reviewer is chosen, called and retried."""

import os
import shlex
import signal
import subprocess
import time

import pytest

from jitrisk.errors import JitriskError
from jitrisk.reviewer.excerpts import CodeLine, Excerpt
from jitrisk.reviewer.selection import Reviewer, select_reviewer
from jitrisk.reviewer.session import ReviewInput, ReviewSession
from jitrisk.storage.cache import Cache
from reviewer.reviewers import ScriptedCommand, build_completion

REVIEW_INPUT = ReviewInput([], [Excerpt("a.py", 5, 1, (CodeLine(5, True, 0, "+", "defect(0.9)"),))])
SUCCESS = build_completion({"probability": 0.3, "findings": []})
KEY = "test-key-0123456789"
URL = "http://127.0.0.1:1/v1"


def run_review(reviewer):
    [result] = ReviewSession(reviewer, Cache(None), [REVIEW_INPUT]).run()
    return result


def build_error(status, message="no", headers=frozendict({"Retry-After": "0"})):
    return status, headers, {"error": {"message": message}}


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        ({}, {}, "--review needs a reviewer"),
        ({"model": "m"}, {"OPENAI_BASE_URL": URL}, "--review needs a reviewer"),
        ({"url": URL}, {}, "needs a model"),
        ({"url": "127.0.0.1:1", "model": "m"}, {}, "invalid reviewer URL"),
        ({"url": "http://127.0.0.1:x", "model": "m"}, {}, "invalid reviewer URL"),
        ({"url": f"http://ann:{KEY}@127.0.0.1:1", "model": "m"}, {}, "contains credentials"),
        ({"url": URL, "model": "m"}, {"JITRISK_REVIEWER_KEY": f"{KEY}\nx"}, "line break"),
        ({"command": "cat", "url": URL}, {}, "both a reviewer command and an endpoint"),
        ({}, {"JITRISK_REVIEWER_COMMAND": "cat", "JITRISK_REVIEWER_URL": URL}, "both a reviewer command"),
        ({"command": "no-such-reviewer --json"}, {}, "'no-such-reviewer' is not an executable program"),
        ({"command": "cat 'open"}, {}, "no closing quotation"),
        ({"command": "cat"}, {"JITRISK_REVIEWER_TIMEOUT": "5m"}, "invalid JITRISK_REVIEWER_TIMEOUT"),
    ],
)
def test_invalid_choice_of_reviewer_names_its_cause(monkeypatch, arguments, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(JitriskError, match=message) as raised:
        select_reviewer(**arguments)
    assert KEY not in str(raised.value)


def test_arguments_override_the_environment(monkeypatch):
    for name, value in {"COMMAND": "cat", "URL": URL, "MODEL": "small", "KEY": KEY}.items():
        monkeypatch.setenv(f"JITRISK_REVIEWER_{name}", value)
    assert select_reviewer(command="sort -u").command[1:] == ("-u",)
    assert select_reviewer(url=URL + "2") == Reviewer(url=URL + "2", model="small", key=KEY)
    assert select_reviewer(model="large") == Reviewer(url=URL, model="large", key=KEY)
    assert KEY not in repr(select_reviewer(model="large"))


def test_command_runs_without_a_shell_in_an_empty_directory(command, monkeypatch):
    for name in ("GITHUB_TOKEN", "GITLAB_TOKEN", "CI_JOB_TOKEN", "GIT_DIR", "CLIENT_SETTING"):
        monkeypatch.setenv(name, "marked")
    assert run_review(select_reviewer(f"{command.command} '$HOME; a' * >out")).probability == 0.8
    [call] = command.pop_calls()
    assert call["arguments"] == ["$HOME; a", "*", ">out"]
    assert call["files"] == [] and not os.path.exists(call["directory"])
    assert [name for name, value in call["env"].items() if value == "marked"] == ["CLIENT_SETTING"]


def test_relative_program_is_found_from_the_working_directory(command, tmp_path, monkeypatch):
    (tmp_path / "review.sh").write_text(f"#!/bin/sh\nexec {command.command}\n")
    (tmp_path / "review.sh").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    assert run_review(select_reviewer("./review.sh")).probability == 0.8


@pytest.mark.parametrize(
    ("script", "message", "attempt_count"),
    [
        ("print('Looks good to me.')", "its answer is not JSON", 3),
        ("sys.exit('first\\nbad key ' + os.environ['JITRISK_REVIEWER_KEY'])", "status 1 (bad key ***)", 3),
        ("print('x' * 2_000_000)", "output is too large", 1),
    ],
)
def test_failing_command_is_retried_within_bounds(tmp_path, monkeypatch, script, message, attempt_count):
    monkeypatch.setenv("JITRISK_REVIEWER_KEY", KEY)
    monkeypatch.setattr("jitrisk.reviewer.command._RETRY_WAIT_SECONDS", 0)
    command = ScriptedCommand(tmp_path, script)
    assert message in run_review(select_reviewer(command.command))
    assert len(command.pop_calls()) == attempt_count


def test_timeout_kills_the_command_and_its_children(tmp_path):
    """The children hold a pipe open, so reading it ends only when all of them have exited."""
    os.mkfifo(tmp_path / "pipe")
    read_descriptor = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    script = f"exec 3>{shlex.quote(str(tmp_path / 'pipe'))}; sleep 1000 & wait"
    assert "no answer within 0.3 s" in run_review(Reviewer(("sh", "-c", script), timeout_seconds=0.3))
    os.set_blocking(read_descriptor, True)
    with open(read_descriptor) as pipe:
        assert pipe.read() == ""


def test_interrupt_stops_the_command(repo, tmp_path):
    repo.commit("Add", {"a.py": "a = 1\n"})
    command = ScriptedCommand(tmp_path, f"os.symlink(str(os.getpid()), '{tmp_path}/pid'); time.sleep(1000)")
    with subprocess.Popen(["jitrisk", *command.options], cwd=repo.path) as process:
        while not (tmp_path / "pid").is_symlink():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(tmp_path / "pid")), 0)


def test_unavailable_reviewer_does_not_get_every_request(endpoint):
    endpoint.responses = [build_error(401)]
    results = ReviewSession(Reviewer(url=endpoint.url, model="m"), Cache(None), [REVIEW_INPUT] * 50).run()
    assert set(results) == {"the endpoint answered HTTP 401 (check JITRISK_REVIEWER_KEY)"}
    assert len(endpoint.requests) < 8


def test_endpoint_gets_the_key_and_a_strict_schema(endpoint):
    finding = {"path": "a.py", "line": 5, "probability": 0.9, "text": f"the key is {KEY}"}
    endpoint.responses = [build_completion({"probability": 0.3, "findings": [finding]})]
    output = run_review(Reviewer(url=endpoint.url, model="tiny", key=KEY))
    assert output == (0.3, [("a.py", 5, 0.9, "the key is ***")], 0)
    [request] = endpoint.requests
    assert (request["path"], request["body"]["model"]) == ("/v1/chat/completions", "tiny")
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"
    assert request["body"]["response_format"]["json_schema"]["strict"] is True


@pytest.mark.parametrize(
    "failure",
    [build_error(429), build_error(503), build_completion(None), build_completion(None, refusal="No.")],
)
def test_endpoint_is_retried_after_a_transient_failure(endpoint, failure):
    endpoint.responses = [failure, SUCCESS]
    assert run_review(Reviewer(url=endpoint.url, model="m")).probability == 0.3


@pytest.mark.parametrize(
    ("failure", "message", "attempt_count"),
    [
        (build_error(429), "HTTP 429 (no)", 3),
        (build_error(429, headers={"Retry-After": "3600"}), "HTTP 429", 1),
        (build_error(400, f"bad\n{KEY}"), "HTTP 400 (bad ***)", 1),
        (build_error(307, headers={"Location": "/elsewhere"}), "HTTP 307", 1),
        (build_completion(None, refusal="No."), "refused", 2),
        (build_completion({"findings": []}, "length"), "cut off", 2),
        ((200, {}, ["a list"]), "not a chat completion", 3),
        ((200, {}, "x" * 2_000_000), "too large", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failing_endpoint_is_retried_within_bounds(endpoint, failure, message, attempt_count):
    endpoint.responses = [failure]
    assert message in run_review(Reviewer(url=endpoint.url, model="m", key=KEY))
    assert len(endpoint.requests) == attempt_count


def test_silent_endpoint_times_out(endpoint):
    endpoint.responses = [None]
    assert "no answer within 0.2 s" in run_review(Reviewer(url=endpoint.url, model="m", timeout_seconds=0.2))


def test_variables_of_the_sdk_have_no_effect(repo, endpoint):
    repo.commit("Add", {"a.py": "a = 1\n"})
    variables = {f"OPENAI_{name}": "foreign" for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID")}
    variables |= {
        "OPENAI_BASE_URL": f"{endpoint.url}/foreign",
        "OPENAI_CUSTOM_HEADERS": "X-Extra: foreign",
        "OPENAI_LOG": "debug",
    }
    result = repo.run_jitrisk(*endpoint.options, env=variables)
    [request] = endpoint.requests
    assert "foreign" not in request["path"] + str(request["headers"])
    assert "Authorization" not in request["headers"]
    assert all(line.startswith("jitrisk: ") for line in result.stderr.splitlines())
