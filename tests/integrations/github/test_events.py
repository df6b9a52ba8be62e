"""Tests of event parsing, and of events other than an open pull request."""

import json

import pytest

from integrations.github.runs import RISKY_CODE
from jitrisk.errors import JitriskError
from jitrisk.integrations.github.event import parse_event
from jitrisk.integrations.hosting.host import NothingToRank, PullRequest, PushedCommits
from support import index_files_by_path, require_shared_path

NULL_COMMIT_ID = "0" * 40


def build_push_event(branch, before, after, **fields):
    repository = {"default_branch": "main"}
    return {
        "ref": f"refs/heads/{branch}",
        "before": before,
        "after": after,
        "repository": repository,
        **fields,
    }


@pytest.mark.parametrize(
    ("push_type", "expected_paths"),
    [
        ("update", {"src/m1.py"}),
        ("new", {"src/m0.py", "src/m1.py"}),
        ("forced", {"src/m0.py", "src/m1.py"}),
        ("queue", {"src/m0.py", "src/m1.py"}),
    ],
)
def test_push_and_merge_queue_events_write_only_summary(scenario, github, push_type, expected_paths):
    scenario.push({"src/m0.py": RISKY_CODE}).push({"src/m1.py": RISKY_CODE})
    main, before, head = scenario.origin.run_git("rev-parse", "main", "topic^", "topic").split()
    event = {
        "update": build_push_event("topic", before, head),
        "new": build_push_event("topic", NULL_COMMIT_ID, head),
        "forced": build_push_event("topic", "1" * 40, head, forced=True),
        "queue": {"merge_group": {"base_sha": main, "head_sha": head, "base_ref": "refs/heads/main"}},
    }[push_type]
    event_name = "merge_group" if push_type == "queue" else "push"
    result = scenario.run(
        "--fail-on=high",
        "--annotations=true",
        checkout=scenario.create_checkout("topic"),
        event_name=event_name,
        event=event,
    )
    assert index_files_by_path(result.report).keys() == expected_paths
    assert "/compare/" in result.summary and (github.calls, result.list_workflow_commands()) == ([], [])


def test_root_commit_push_is_ranked_without_base(scenario):
    root = scenario.origin.run_git("rev-list", "--max-parents=0", "main")
    scenario.origin.run_git("reset", "-q", "--hard", root)
    result = scenario.run(
        checkout=scenario.create_checkout("main"),
        event_name="push",
        event=build_push_event("main", NULL_COMMIT_ID, root),
    )
    assert result.report["base"] is None and len(result.report["files"]) == 8


def test_closed_pull_request_is_not_ranked(scenario, github):
    result = scenario.push({"src/m0.py": RISKY_CODE}, state="closed").run("--fail-on=high")
    assert (github.calls, result.summary, result.outputs["level"]) == ([], "", "none")


def test_workflow_run_event_comments_on_fork_pull_request(scenario, github):
    """The `workflow_run` job checks out the default branch, and knows only the fork's head commit id."""
    scenario.push({"src/m0.py": RISKY_CODE}, fork=True)
    scenario.origin.run_git("branch", "-D", "topic")
    workflow_run = {
        "event": "pull_request",
        "head_sha": github.pull_request["head"]["sha"],
        "head_branch": "topic",
        "head_repository": {"owner": {"login": "ann"}},
        "pull_requests": [],
    }
    checkout = scenario.create_checkout("main")
    scenario.run(
        checkout=checkout,
        event_name="workflow_run",
        event={"workflow_run": workflow_run | {"head_sha": "1" * 40}},
    )
    assert github.comments == []
    result = scenario.run(
        "--fail-on=high", checkout=checkout, event_name="workflow_run", event={"workflow_run": workflow_run}
    )
    assert "src/m0.py" in github.comments[0]["body"]
    assert len(github.calls) == 4 and result.list_workflow_commands() == []
    assert "risky" not in checkout.read("src/m0.py")


def test_pull_request_target_event_gates_conflicting_pull_request(scenario, github):
    """GitHub starts no `pull_request` run while there is a conflict, because there is no merge commit."""
    scenario.push({"src/m0.py": RISKY_CODE})
    scenario.origin.append("src/m0.py", "conflicting = 1\n")
    scenario.origin.run_git("update-ref", "-d", "refs/pull/7/merge")
    checkout = scenario.create_checkout("main")
    scenario.run("--fail-on=high", checkout=checkout, event_name="pull_request_target", status=1)
    assert "src/m0.py" in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("example", "expected_type"),
    [
        ("pull_request.opened", PullRequest),
        ("derived.pull_request.fork", PullRequest),
        ("pull_request.closed", NothingToRank),
        ("push.new-branch", PushedCommits),
        ("derived.push.forced", PushedCommits),
        ("derived.push.update", PushedCommits),
        ("push.tag-created", NothingToRank),
        ("push.tag-deleted", NothingToRank),
        ("merge_group.checks_requested", PushedCommits),
        ("workflow_run.completed", NothingToRank),
    ],
)
def test_example_payloads_from_github_are_parsed(example, expected_type):
    payload = json.loads(require_shared_path(f"specs/events/{example}.json").read_bytes())
    change = parse_event(example.removeprefix("derived.").split(".")[0], payload, None)
    assert isinstance(change, expected_type)
    assert getattr(change, "is_from_fork", False) == example.endswith("fork")
    if expected_type is PushedCommits:
        assert (change.base is None) == example.endswith(("new-branch", "forced"))


OLD_COMMIT, NEW_COMMIT = "a" * 40, "b" * 40
PULL_REQUEST_DATA = {
    "number": 7,
    "user": {"login": "ann", "type": "User"},
    "labels": [{"name": "Needs Care"}],
    "head": {"sha": NEW_COMMIT, "ref": "topic", "repo": {"id": 1}},
    "base": {"sha": OLD_COMMIT, "ref": "main", "repo": {"id": 1}},
}


@pytest.mark.parametrize(
    ("event_name", "payload", "expected"),
    [
        (
            "push",
            build_push_event("topic", OLD_COMMIT, NEW_COMMIT),
            PushedCommits(NEW_COMMIT, OLD_COMMIT, "topic"),
        ),
        (
            "push",
            build_push_event("topic", NULL_COMMIT_ID, NEW_COMMIT),
            PushedCommits(NEW_COMMIT, None, "main"),
        ),
        (
            "push",
            build_push_event("topic", OLD_COMMIT, NEW_COMMIT, forced=True),
            PushedCommits(NEW_COMMIT, None, "main"),
        ),
        (
            "push",
            build_push_event("topic", OLD_COMMIT, NULL_COMMIT_ID),
            NothingToRank("the push adds no commits to a branch"),
        ),
        (
            "push",
            build_push_event("", NULL_COMMIT_ID, NEW_COMMIT, ref="refs/tags/v1"),
            NothingToRank("the push adds no commits to a branch"),
        ),
        (
            "pull_request",
            {"pull_request": PULL_REQUEST_DATA | {"state": "closed"}},
            NothingToRank("the pull request is closed"),
        ),
        (
            "workflow_run",
            {"workflow_run": {"event": "push"}},
            NothingToRank("the finished run was not for a pull request"),
        ),
        ("schedule", {}, NothingToRank("a schedule event names no change")),
    ],
)
def test_parse_event_returns_expected_change(event_name, payload, expected):
    assert parse_event(event_name, payload, None) == expected


@pytest.mark.parametrize(("repo", "fork"), [({"id": 1}, False), ({"id": 2}, True), (None, True)])
def test_parse_event_detects_forks_including_deleted_ones(repo, fork):
    pull_request = parse_event(
        "pull_request",
        {"pull_request": PULL_REQUEST_DATA | {"head": PULL_REQUEST_DATA["head"] | {"repo": repo}}},
        None,
    )
    assert (pull_request.head, pull_request.base, pull_request.target_branch, pull_request.is_from_fork) == (
        NEW_COMMIT,
        OLD_COMMIT,
        "main",
        fork,
    )
    assert pull_request.labels == {"needs care"}


@pytest.mark.parametrize("payload", [{}, build_push_event("topic", OLD_COMMIT, "--upload-pack=x")])
def test_invalid_payload_raises_error(payload):
    with pytest.raises(JitriskError, match=r"GITHUB_EVENT_PATH|invalid commit id"):
        parse_event("push", payload, None)
