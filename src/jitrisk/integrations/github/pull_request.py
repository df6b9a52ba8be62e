"""The API client for a GitHub pull request's comments and labels."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, urlencode

from jitrisk.git.patch_versions import PatchVersion
from jitrisk.integrations.github.api import GitHubApi, JsonObject
from jitrisk.integrations.github.event import parse_pull_request
from jitrisk.integrations.github.reviews import GitHubReviewCommenter
from jitrisk.integrations.hosting.host import PostedComment, PullRequest, validate_commit_id
from jitrisk.integrations.hosting.http import (
    HostError,
    LabelDeniedError,
    PermissionDeniedError,
    create_idempotently,
)

WORKFLOW_LOGIN = "github-actions[bot]"


class GitHubPullRequestClient:
    """Implements `PullRequestClient` for GitHub."""

    max_comment_length = 65_536

    def __init__(self, api: GitHubApi, pull_request: PullRequest, event_payload: JsonObject) -> None:
        self._api = api
        self._pull_request = pull_request
        self._event_payload = event_payload
        self._issue_path = f"/issues/{pull_request.number}"

    @cached_property
    def _pull_request_data(self) -> JsonObject:
        data: JsonObject = self._api.send_request("GET", f"/pulls/{self._pull_request.number}").json()
        return data

    def fetch_pull_request(self) -> PullRequest:
        return parse_pull_request(self._pull_request_data)

    def is_authenticated_user(self, login: str) -> bool:
        return login == WORKFLOW_LOGIN or login == self._login

    @cached_property
    def _login(self) -> str | None:
        with suppress(PermissionDeniedError):  # Workflow and app tokens have no access to `/user`.
            return self._fetch_login()
        return None

    def _fetch_login(self) -> str:
        return str(self._api.send_request("GET", f"{self._api.base_url}/user").json()["login"])

    def iter_comments(self) -> Iterator[PostedComment]:
        return map(self._parse_comment, self._api.iter_items(f"{self._issue_path}/comments"))

    def post_comment(self, body: str) -> PostedComment:
        response = self._api.send_request("POST", f"{self._issue_path}/comments", {"body": body})
        return self._parse_comment(response.json())

    def update_comment(self, comment_id: int, body: str) -> None:
        self._api.send_request("PATCH", f"/issues/comments/{comment_id}", {"body": body})

    def delete_comment(self, comment_id: int) -> None:
        self._delete_if_exists(f"/issues/comments/{comment_id}")

    def _parse_comment(self, data: JsonObject) -> PostedComment:
        user = data.get("user") or {"login": ""}  # `user` is null for a deleted account.
        author_is_app = user.get("type") == "Bot" and user["login"] != WORKFLOW_LOGIN
        return PostedComment(data["id"], data.get("body") or "", user["login"], author_is_app)

    def add_label(self, name: str) -> None:
        try:
            self._post_label(name)
        except PermissionDeniedError as error:
            # Adding a label that does not exist creates it, for which `pull-requests: write` is not enough.
            raise LabelDeniedError(
                f"could not add the label {name!r} (status {error.status_code}). Create it in the repository, "
                "or give the job `issues: write` as well as `pull-requests: write`.",
                error.status_code,
            ) from None

    def remove_label(self, name: str) -> None:
        self._delete_if_exists(f"{self._issue_path}/labels/{quote(name, safe='')}")

    def _post_label(self, name: str) -> list[JsonObject]:
        """Add the label `name`, and return all labels of the pull request."""

        def send_post() -> list[JsonObject]:
            return list(
                self._api.send_request("POST", f"{self._issue_path}/labels", {"labels": [name]}).json()
            )

        # Adding a label twice has no effect, so a retry needs no lookup.
        return create_idempotently(send_post, lambda: None)

    def _delete_if_exists(self, path: str) -> None:
        try:
            self._api.send_request("DELETE", path)
        except HostError as error:
            if error.status_code != 404:
                raise

    @property
    def review_commenter(self) -> GitHubReviewCommenter:
        return GitHubReviewCommenter(
            self._api, self._pull_request, self._is_trusted_review, self._build_line_position
        )

    def _is_trusted_review(self, data: JsonObject) -> bool:
        review = self._parse_comment(data)
        # Any app is accepted: by copying the marker, another app could only suppress review comments.
        return review.author_is_app or self.is_authenticated_user(review.author)

    def _build_line_position(self, line: int) -> JsonObject:
        return {"line": line, "side": "RIGHT"}

    def find_labeled_version(self, name: str) -> PatchVersion | None:
        """Return the version at which the label `name` was added, from the event or from GitHub's timestamps."""
        event_version = PatchVersion(None, self._pull_request.head)
        event_label = self._event_payload.get("label")
        event_may_add_label = (
            self._event_payload.get("action") == "labeled"
            and (not event_label or event_label["name"].lower() == name)
            and self.fetch_pull_request().target_branch == self._pull_request.target_branch
        )
        if event_may_add_label and event_label:
            return event_version
        if labeled_at := self._find_label_timestamp(name):
            return self._find_version_before(labeled_at)
        # The payload may omit the label, and the issue's event list may not include this event yet.
        return event_version if event_may_add_label else None

    def _find_label_timestamp(self, name: str) -> str | None:
        """Return when the label `name` was last added, unless the target branch was changed afterward."""
        labeled_at = None
        for event in self._api.iter_items(f"{self._issue_path}/events"):
            if event["event"] == "labeled" and event["label"]["name"].lower() == name:
                labeled_at = event["created_at"]
            elif event["event"] == "base_ref_changed":
                labeled_at = None  # Against another target, the same head may include unreviewed code.
        return labeled_at

    def _find_version_before(self, timestamp: str) -> PatchVersion | None:
        """Return the last version pushed before `timestamp`, from the head repository's activity log."""
        head_repository = self._pull_request_data["head"]["repo"]
        if not head_repository:
            return None
        query = urlencode({"ref": f"refs/heads/{self._pull_request.source_branch}"})
        activity_url = f"{self._api.base_url}/repos/{head_repository['full_name']}/activity?{query}"
        try:
            for push in self._api.iter_items(activity_url):  # Newest first.
                if push["timestamp"] < timestamp:  # Both are ISO 8601 strings in UTC.
                    return PatchVersion(None, validate_commit_id(push["after"]))
        except HostError as error:
            if error.status_code not in (403, 404):  # The token cannot read a private fork's activity.
                raise
        return None
