"""Overrides for the differences between GitHub and Gitea (including its fork Forgejo)."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from hashlib import sha1
from typing import override
from urllib.parse import quote

from jitrisk.git.patch_versions import PatchVersion
from jitrisk.integrations.github.api import MAX_PAGES, GitHubApi, JsonObject, TooManyPagesError, append_query
from jitrisk.integrations.github.pull_request import WORKFLOW_LOGIN, GitHubPullRequestClient
from jitrisk.integrations.hosting.host import PostedComment
from jitrisk.integrations.hosting.http import HostError
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import encode

_ACTIONS_USER_ID = -2  # The account of a job's automatic token. Its login varies.
_MIN_MAJOR_VERSION_WITH_DIFF_LINE_LINKS = 29
_NEW_LABEL_COLOR = "#d93f0b"


class GiteaApi(GitHubApi):
    permission_hint = "Give the token the scopes `write:issue`, `write:repository` and `read:user`."

    @override
    def iter_items(self, path: str) -> Iterator[JsonObject]:
        """Yield items until a page has no new ids. Most endpoints send no `Link`, and some ignore `page`."""
        seen_ids: set[int] = set()
        for page_number in range(1, MAX_PAGES + 1):
            response = self.send_request("GET", append_query(path, f"limit=50&page={page_number}"))
            new_items = [item for item in response.json() or [] if item["id"] not in seen_ids]
            if not new_items:
                return
            seen_ids.update(item["id"] for item in new_items)
            yield from new_items
        raise TooManyPagesError(path)

    def supports_diff_line_links(self) -> bool:
        """Return whether the server's diff page scrolls to a line. If its version is unknown, return False."""
        try:
            version = self.send_request("GET", f"{self.base_url}/version").json().get("version", "")
        except HostError:
            return False
        # Forgejo appends the Gitea version that it is compatible with to its own: `14.0.1+gitea-1.22.0`.
        major_version = re.match(r"\d+", version.rpartition("+gitea-")[2])
        return bool(major_version and int(major_version[0]) >= _MIN_MAJOR_VERSION_WITH_DIFF_LINE_LINKS)


class GiteaLinkBuilder(NamedTuple):
    repository_url: str
    diff_page_path: str
    head: str
    supports_diff_line_links: bool

    def get_file_url(self, path: str, line: int = 0) -> str:
        """Link a `line` to the source view if the diff page scrolls only to files."""
        if line and not self.supports_diff_line_links:
            return (
                f"{self.repository_url}/src/commit/{self.head}/{quote(encode(path))}?display=source#L{line}"
            )
        path_hash = sha1(encode(path), usedforsecurity=False).hexdigest()
        file_url = f"{self.repository_url}/{self.diff_page_path}#diff-{path_hash}"
        return f"{file_url}R{line}" if line else file_url

    def get_commit_url(self, commit: str) -> str:
        return f"{self.repository_url}/commit/{commit}"


class GiteaPullRequestClient(GitHubPullRequestClient):
    @cached_property
    @override
    def _login(self) -> str | None:
        """Propagates a permission error: without the login, every run would post a duplicate comment."""
        return self._fetch_login()

    @override
    def _parse_comment(self, data: JsonObject) -> PostedComment:
        # Gitea has no apps. Its users of type `Bot` are identified by their login, like any other.
        comment = super()._parse_comment(data)._replace(author_is_app=False)
        is_from_actions_user = (data.get("user") or {}).get("id") == _ACTIONS_USER_ID
        return comment._replace(author=WORKFLOW_LOGIN) if is_from_actions_user else comment

    @override
    def _build_line_position(self, line: int) -> JsonObject:
        return {"new_position": line}

    @override
    def add_label(self, name: str) -> None:
        """Add the label `name`, creating it if necessary: Gitea silently ignores an unknown label."""
        if not any(label["name"] == name for label in self._post_label(name)):
            self._api.send_request("POST", "/labels", {"name": name, "color": _NEW_LABEL_COLOR})
            self._post_label(name)

    @override
    def remove_label(self, name: str) -> None:
        """Remove the label `name`. Gitea's endpoint takes the label's id."""
        labels_path = f"{self._issue_path}/labels"
        for label in self._api.iter_items(labels_path):
            if label["name"].lower() == name.lower():
                self._delete_if_exists(f"{labels_path}/{label['id']}")

    @override
    def find_labeled_version(self, name: str) -> PatchVersion | None:
        """Return the current version if the label `name` was added after the last push, or else None.

        Earlier versions cannot be determined, because a force push deletes earlier pushes from the timeline.
        """
        last_pushed_head = labeled_head = None
        for event in self._api.iter_items(f"{self._issue_path}/timeline"):
            # The body of a `label` event is empty if the label was removed.
            if event["type"] == "label" and event["body"]:
                if (event["label"] or {}).get("name", "").lower() == name:
                    labeled_head = last_pushed_head
            elif event["type"] == "pull_push":
                commit_ids = json.loads(event["body"])["commit_ids"]
                last_pushed_head = commit_ids[-1] if commit_ids else None
                labeled_head = None
            elif event["type"] == "change_target_branch":
                labeled_head = None
        head = self._pull_request.head
        return PatchVersion(None, head) if labeled_head == head else None
