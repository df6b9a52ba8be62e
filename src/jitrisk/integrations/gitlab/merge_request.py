"""The API client for a GitLab merge request's notes (comments) and labels."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

lazy from gitlab import Gitlab
lazy from gitlab.v4.objects import ProjectMergeRequest

from jitrisk.git.patch_versions import PatchVersion
from jitrisk.integrations.hosting.host import PostedComment, PullRequest, validate_commit_id
from jitrisk.integrations.hosting.http import HostError, HostSession, PermissionDeniedError

_PERMISSION_HINT = "GITLAB_TOKEN needs the scope `api` and the role Reporter, or Developer for labels."
_INVALID_TOKEN_HINT = "Check that GITLAB_TOKEN has not expired, and belongs to this project."
_MISSING_TOKEN_MESSAGE = (
    "there is no token. To get a note, store an access token with the scope `api` in the CI/CD variable "
    "GITLAB_TOKEN: masked, and not protected. Use a project access token, or the token of a separate account "
    "that is a member of this project only."
)


class GitLabMergeRequestClient:
    """Implements `PullRequestClient` for GitLab."""

    max_comment_length = 65_536  # GitLab's limit is higher, but a longer note is impractical to read.
    review_commenter = None

    def __init__(self, api_url: str, project_id: str, token: str, pull_request: PullRequest) -> None:
        self._api_url = api_url
        self._project_id = project_id
        self._token = token
        self._pull_request = pull_request

    @cached_property
    def _gitlab(self) -> Gitlab:
        if not self._token:
            raise PermissionDeniedError(_MISSING_TOKEN_MESSAGE)
        hints_by_status = {401: _INVALID_TOKEN_HINT, 403: _PERMISSION_HINT, 404: _INVALID_TOKEN_HINT}
        session = HostSession(self._api_url, self._token, hints_by_status)
        server_url = self._api_url.removesuffix("/api/v4")
        try:
            # `keep_base_url`: behind a proxy, pagination links may use a hostname that the runner cannot reach.
            return Gitlab(server_url, self._token, session=session, per_page=100, keep_base_url=True)
        except ImportError:
            raise HostError("python-gitlab is missing. Install jitrisk with its `gitlab` extra.") from None

    @cached_property
    def _merge_request(self) -> ProjectMergeRequest:
        project = self._gitlab.projects.get(self._project_id, lazy=True)
        return project.mergerequests.get(self._pull_request.number, lazy=True)

    def fetch_pull_request(self) -> PullRequest:
        data = self._merge_request.manager.get(self._pull_request.number).attributes  # type: ignore[attr-defined]
        author = _get_author(data)
        return self._pull_request._replace(
            head=validate_commit_id(data["sha"]),
            base=validate_commit_id(
                (data.get("diff_refs") or {}).get("start_sha") or self._pull_request.base
            ),
            target_branch=data["target_branch"],
            is_open=data["state"] in ("opened", "locked"),
            is_draft=bool(data.get("draft")),
            author=author,
            author_is_bot=_is_bot_username(author),
            labels=frozenset(name.lower() for name in data.get("labels") or ()),
        )

    def is_authenticated_user(self, login: str) -> bool:
        if not self._gitlab.user:
            self._gitlab.auth()
        return bool(self._gitlab.user and self._gitlab.user.username == login)

    def iter_comments(self) -> Iterator[PostedComment]:
        notes = self._merge_request.notes.list(iterator=True, sort="asc")
        return (_parse_note(note.attributes) for note in notes if not note.attributes.get("system"))

    def post_comment(self, body: str) -> PostedComment:
        return _parse_note(self._merge_request.notes.create({"body": body}).attributes)

    def update_comment(self, comment_id: int, body: str) -> None:
        self._merge_request.notes.update(comment_id, {"body": body})

    def delete_comment(self, comment_id: int) -> None:
        self._merge_request.notes.delete(comment_id)

    def add_label(self, name: str) -> None:
        self._update_merge_request({"add_labels": name})

    def remove_label(self, name: str) -> None:
        self._update_merge_request({"remove_labels": name})

    def _update_merge_request(self, fields: dict[str, str]) -> None:
        self._merge_request.manager.update(self._pull_request.number, fields)  # type: ignore[attr-defined]

    def find_labeled_version(self, name: str) -> PatchVersion | None:
        """Return the last diff version created before the label `name` was last added.

        GitLab creates a diff version for each push and each change of the target branch.
        """
        label_timestamps = [
            datetime.fromisoformat(event.created_at)
            for event in self._merge_request.resourcelabelevents.list(iterator=True)
            if event.action == "add" and (event.label or {}).get("name", "").lower() == name
        ]
        if not label_timestamps:
            return None
        labeled_at = max(label_timestamps)
        for version in self._merge_request.diffs.list(iterator=True):  # Newest first.
            if datetime.fromisoformat(version.created_at) <= labeled_at:
                return PatchVersion(
                    validate_commit_id(version.base_commit_sha), validate_commit_id(version.head_commit_sha)
                )
        return None


def _is_bot_username(username: str) -> bool:
    """Return whether `username` has the form that GitLab generates for service accounts and access tokens."""
    is_access_token_user = username.startswith(("project_", "group_")) and "_bot" in username
    return is_access_token_user or username.startswith("service_account_")


def _get_author(data: dict[str, Any]) -> str:
    return str((data.get("author") or {}).get("username", ""))


def _parse_note(note: dict[str, Any]) -> PostedComment:
    return PostedComment(note["id"], note.get("body") or "", _get_author(note))
