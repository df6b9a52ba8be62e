"""Parses the payload of a GitHub Actions event into the change to rank."""

from urllib.parse import urlencode

from jitrisk.errors import JitriskError
from jitrisk.integrations.github.api import GitHubApi, JsonObject
from jitrisk.integrations.hosting.host import NothingToRank, PullRequest, PushedCommits, validate_commit_id


def parse_pull_request(data: JsonObject) -> PullRequest:
    """Parse GitHub's pull request object, from an event payload or an API response."""
    head, base = data["head"], data["base"]
    user = data.get("user") or {}
    return PullRequest(
        number=int(data["number"]),
        head=validate_commit_id(head["sha"]),
        base=validate_commit_id(base["sha"]),
        target_branch=base["ref"],
        source_branch=head.get("ref", ""),
        is_open=data.get("state") != "closed",
        is_draft=bool(data.get("draft")),
        author=user.get("login", ""),
        author_is_bot=user.get("type") == "Bot",
        is_from_fork=(head.get("repo") or {}).get("id") != base["repo"]["id"],
        labels=frozenset(label["name"].lower() for label in data.get("labels") or ()),
    )


def parse_event(
    event_name: str, payload: JsonObject, api: GitHubApi
) -> PullRequest | PushedCommits | NothingToRank:
    """Return the change that `payload` describes. Only a `workflow_run` event needs `api`."""
    try:
        if "pull_request" in payload:
            return _parse_pull_request_event(payload)
        if event_name == "workflow_run":
            return _find_triggering_pull_request(payload["workflow_run"], api)
        if event_name == "merge_group":
            return _parse_merge_group(payload["merge_group"])
        if event_name == "push":
            return _parse_push_event(payload)
    except (KeyError, TypeError) as error:
        raise JitriskError(
            f"invalid payload for a {event_name} event ({error!r}). Check GITHUB_EVENT_PATH."
        ) from None
    return NothingToRank(f"a {event_name} event names no change")


def _parse_pull_request_event(payload: JsonObject) -> PullRequest | NothingToRank:
    pull_request = parse_pull_request(payload["pull_request"])
    if previous_head := payload.get("before"):
        pull_request = pull_request._replace(previous_head=validate_commit_id(previous_head))
    return pull_request if pull_request.is_open else NothingToRank("the pull request is closed")


def _parse_merge_group(group: JsonObject) -> PushedCommits:
    target_branch = group["base_ref"].removeprefix("refs/heads/")
    return PushedCommits(
        validate_commit_id(group["head_sha"]), validate_commit_id(group["base_sha"]), target_branch
    )


def _parse_push_event(payload: JsonObject) -> PushedCommits | NothingToRank:
    old_head, new_head = validate_commit_id(payload["before"]), validate_commit_id(payload["after"])
    branch = payload["ref"].removeprefix("refs/heads/")
    is_branch = branch != payload["ref"]
    if not is_branch or _is_null_id(new_head):
        return NothingToRank("the push adds no commits to a branch")
    if _is_null_id(old_head) or payload.get("forced"):
        return PushedCommits(new_head, None, payload["repository"]["default_branch"])
    return PushedCommits(new_head, old_head, branch)


def _is_null_id(commit_id: str) -> bool:
    """Return whether `commit_id` is all zeros, which means that the ref was created or deleted."""
    return not commit_id.strip("0")


def _find_triggering_pull_request(workflow_run: JsonObject, api: GitHubApi) -> PullRequest | NothingToRank:
    """Look up the pull request by its head, because `workflow_run.pull_requests` is empty for forks."""
    if workflow_run["event"] != "pull_request":
        return NothingToRank("the finished run was not for a pull request")
    filters = {"state": "open"}
    if head_repository := workflow_run.get("head_repository"):  # Gitea omits it.
        filters["head"] = f"{head_repository['owner']['login']}:{workflow_run['head_branch']}"
    for data in api.iter_items(f"/pulls?{urlencode(filters)}"):
        if data["head"]["sha"] == workflow_run["head_sha"]:
            return parse_pull_request(data)
    return NothingToRank("no open pull request has the head that the finished run saw")
