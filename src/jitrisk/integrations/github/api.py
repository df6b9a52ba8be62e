"""A client for GitHub's REST API, scoped to one repository."""

import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from requests import Response

from jitrisk.integrations.hosting.http import HostError, HostSession, PermissionDeniedError

type JsonObject = dict[str, Any]

MAX_PAGES = 100
_WRITE_INTERVAL_SECONDS = 1  # GitHub's documentation asks for this pause between writes.
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_INVALID_TOKEN_HINT = "Check the `token` input."


class TooManyPagesError(HostError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} exceeds the pagination limit of {MAX_PAGES} pages.")


class GitHubApi:
    permission_hint = "Give the job `contents: read` and `pull-requests: write`."

    def __init__(self, base_url: str, repository: str, token: str) -> None:
        self.base_url = base_url.rstrip("/")
        self._repository_url = f"{self.base_url}/repos/{repository}"
        self._token = token
        self._has_written = False
        hints_by_status = {401: _INVALID_TOKEN_HINT, 403: self.permission_hint, 404: _INVALID_TOKEN_HINT}
        self._session = HostSession(base_url, token, hints_by_status)
        self._session.headers.update(_HEADERS)

    def send_request(self, method: str, path: str, body: JsonObject | None = None) -> Response:
        """Send a request to `path`, which is relative to the repository's URL or is an absolute URL."""
        if not self._token:
            raise PermissionDeniedError("there is no token. Set GITHUB_TOKEN.")
        if method != "GET":
            if self._has_written:
                time.sleep(_WRITE_INTERVAL_SECONDS)
            self._has_written = True
        url = self._repository_url + path if path.startswith("/") else path
        return self._session.request(method, url, json=body)

    def iter_items(self, path: str) -> Iterator[JsonObject]:
        """Yield every item of the paginated list at `path`, fetching pages lazily."""
        url = append_query(path, "per_page=100")
        for _ in range(MAX_PAGES):
            response = self.send_request("GET", url)
            yield from response.json()
            if "next" not in response.links:
                return
            url = urljoin(response.url, response.links["next"]["url"])
        raise TooManyPagesError(path)


def append_query(path: str, query: str) -> str:
    separator = "&" if "?" in path else "?"
    return f"{path}{separator}{query}"
