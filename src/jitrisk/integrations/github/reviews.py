"""Inline review comments at the first line to read. Each file gets at most one per pull request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from jitrisk.integrations.github.api import GitHubApi, JsonObject
from jitrisk.integrations.hosting.comment import format_marker, parse_marker
from jitrisk.integrations.hosting.host import PullRequest
from jitrisk.integrations.hosting.http import HostError, create_idempotently
from jitrisk.ranking.results import RankedFile
from jitrisk.reporters import markdown
from jitrisk.text import encode, escape_invalid_bytes, format_count

_MAX_DIFF_LINES = 20_000  # GitHub hides a longer diff of one file, and rejects comments on it.


@dataclass
class GitHubReviewCommenter:
    """Implements `ReviewCommenter` for GitHub and Gitea."""

    api: GitHubApi
    pull_request: PullRequest
    is_trusted_review: Callable[[JsonObject], bool]
    """Returns whether a review's author may be jitrisk, so that its marker counts."""
    build_line_position: Callable[[int], JsonObject]
    """Returns the host-specific request fields that identify a line of the head commit."""

    @property
    def _reviews_path(self) -> str:
        return f"/pulls/{self.pull_request.number}/reviews"

    def post_comments(self, files: Sequence[RankedFile], links: markdown.LinkBuilder) -> None:
        commented_keys = self._fetch_commented_file_keys()
        files = [
            file for file in files if _compute_file_key(file) not in commented_keys and _can_comment_on(file)
        ]
        if not files:
            return
        batch_error = self._submit_review(files, links)
        if not batch_error:
            return
        # One invalid comment makes the host reject the whole review, so retry with one review per file.
        errors = [batch_error] if len(files) == 1 else [self._submit_review([file], links) for file in files]
        for file, error in zip(files, errors, strict=True):
            if error:
                raise HostError(f"could not post a review comment on {file.path}: {error}", error.status_code)

    def _fetch_commented_file_keys(self) -> set[str]:
        """Return the keys of the files that already have a comment.

        They are stored in review markers, because a review, unlike its comments, cannot be deleted.
        """
        file_keys: set[str] = set()
        for review in self.api.iter_items(self._reviews_path):
            fields = parse_marker(review.get("body") or "", "review")
            if fields and self.is_trusted_review(review):
                file_keys.update(fields.get("files", "").split(","))
        return file_keys

    def _submit_review(self, files: Sequence[RankedFile], links: markdown.LinkBuilder) -> HostError | None:
        """Post one review of `files`. Return a validation error (status 422), and raise any other error."""
        body = format_marker("review", files=",".join(map(_compute_file_key, files)))
        body += f"jitrisk marked where to start reading in {format_count(len(files), 'file')}."
        comments = [
            {
                "path": file.path,
                "body": markdown.render_review_comment(file, links),
                **self.build_line_position(file.line),
            }
            for file in files
        ]
        request_body = {
            "commit_id": self.pull_request.head,
            "event": "COMMENT",
            "body": body,
            "comments": comments,
        }

        def find_created_review() -> JsonObject | None:
            reviews = self.api.iter_items(self._reviews_path)
            return next((review for review in reviews if review["body"] == body), None)

        try:
            create_idempotently(
                lambda: self.api.send_request("POST", self._reviews_path, request_body).json(),
                find_created_review,
            )
        except HostError as error:
            if error.status_code != 422:
                raise
            return error
        return None


def _compute_file_key(file: RankedFile) -> str:
    """Hash the path of `file` in the base commit, which does not change if a later push renames the file."""
    return sha256(encode(file.old_path or file.path)).hexdigest()[:12]


def _can_comment_on(file: RankedFile) -> bool:
    """Return whether `file` has a line in the head commit that the host accepts a comment on."""
    is_emptied = not file.added and file.deleted >= file.metrics["lt"]
    is_diff_displayed = file.added + file.deleted <= _MAX_DIFF_LINES
    has_utf8_path = escape_invalid_bytes(file.path) == file.path
    return bool(file.evidence.locations) and is_diff_displayed and not is_emptied and has_utf8_path
