"""The records and protocols that `integrations.github` and `integrations.gitlab` implement."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Protocol

from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.results import RankedFile, Ranking
from jitrisk.reporters import markdown

type LogLevel = Literal["info", "notice", "warning", "error"]


class JobOptions(NamedTuple):
    """The command-line options of `jitrisk github` and `jitrisk gitlab`."""

    config_path: str | None
    row_count: int
    comment_mode: str
    show_readers: bool
    label: str | None
    fail_on: str | None
    annotation_mode: str = "false"
    max_review_comments: int = 0
    coverage: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    reviewer_choices: tuple[str | None, str | None, str | None] | None = None
    """The reviewer's command, URL and model, which the environment may complete. None without `--review`."""
    low_risk_label: str | None = None


class PullRequest(NamedTuple):
    """A pull request, or a GitLab merge request."""

    number: int
    head: str
    base: str  # May be older than the tip of `target_branch`.
    target_branch: str
    source_branch: str
    is_open: bool
    is_draft: bool
    author: str
    author_is_bot: bool
    is_from_fork: bool
    labels: frozenset[str]  # Lowercased, because GitHub compares labels case-insensitively.
    previous_head: str | None = None  # The head before the latest push, if the event includes it.


class PushedCommits(NamedTuple):
    """Commits without a pull request to comment on: a push, or a merge queue group."""

    head: str
    base: str | None  # None for a new or force-pushed branch, which is compared with `target_branch`.
    target_branch: str


class NothingToRank(NamedTuple):
    """An event that has no change to rank, such as a closed pull request."""

    reason: str


class PostedComment(NamedTuple):
    id: int
    body: str
    author: str
    author_is_app: bool = False  # A GitHub App's token cannot query its own login.


class JobReport(NamedTuple):
    """A ranking, with what is needed to render it on a code host."""

    ranking: Ranking
    links: markdown.LinkBuilder
    options: JobOptions
    repo: Repo
    """Used by the formats that show diff lines. It is closed when the run ends."""

    @property
    def flagged_files(self) -> list[RankedFile]:
        return [file for file in self.ranking.files if file.flagged]

    def render_markdown(self, max_bytes: int) -> str:
        return markdown.render_ranking(
            self.ranking,
            row_count=self.options.row_count,
            links=self.links,
            show_authors=self.options.show_readers,
            max_bytes=max_bytes,
        )


class ReviewCommenter(Protocol):
    def post_comments(self, files: Sequence[RankedFile], links: markdown.LinkBuilder) -> None:
        """Post an inline comment on each of `files` that has not received one before."""


class PullRequestClient(Protocol):
    """The host's API for one pull request. Every method may raise `HostError`."""

    max_comment_length: int
    """In characters."""

    @property
    def review_commenter(self) -> ReviewCommenter | None:
        """None if inline comments are not supported on this host."""

    def fetch_pull_request(self) -> PullRequest:
        """Return the pull request's current state, which may be newer than the event's."""

    def is_authenticated_user(self, login: str) -> bool:
        """Return whether `login` is the account that jitrisk posts as."""

    def iter_comments(self) -> Iterator[PostedComment]: ...
    def post_comment(self, body: str) -> PostedComment: ...
    def update_comment(self, comment_id: int, body: str) -> None: ...
    def delete_comment(self, comment_id: int) -> None: ...
    def add_label(self, name: str) -> None: ...
    def remove_label(self, name: str) -> None: ...
    def find_labeled_version(self, name: str) -> PatchVersion | None:
        """Return the version at which the label `name` was last added, or None if the host has no record.

        Implementations must not use commit dates, which the author can forge. The version's base may be
        None if the target branch has not been changed since.
        """


class CIJob(Protocol):
    """The CI job that jitrisk runs in."""

    is_pull_request_check: bool
    """Whether the job's status shows on a pull request. If not, the gate and annotations are disabled."""
    checkout_directory: Path
    event_commit: str | None
    """The commit that the workflow's jobs check out by default, which may be a test merge."""
    pull_request_term: str
    """For messages: "pull request" or "merge request"."""
    report_location: str
    """For messages: where users find the output of `publish_report`, such as "the job summary"."""

    def get_change(self) -> PullRequest | PushedCommits | NothingToRank:
        """Return the change that triggered the job."""

    def open_checkout(self) -> FetchingCheckout: ...
    def find_target_tip(self, checkout: FetchingCheckout, pull_request: PullRequest) -> str:
        """Return the commit that `pull_request` would be merged into."""

    def create_client(self, pull_request: PullRequest) -> PullRequestClient: ...
    def create_link_builder(
        self, repo: Repo, change: PullRequest | PushedCommits, ranking: Ranking
    ) -> markdown.LinkBuilder: ...
    def log_message(self, message: str, level: LogLevel = "info") -> None:
        """Write `message` to the job log. The host may also show levels above `info` on the run's page."""

    def publish_report(self, report: JobReport) -> None:
        """Write `report` to the job's own outputs, which need no token."""

    def publish_failure(self, message: str) -> None:
        """Record in the job's outputs that ranking failed with `message`."""

    def publish_empty_result(self) -> None:
        """Record in the job's outputs that there was nothing to rank."""

    def annotate_files(self, files: Sequence[RankedFile]) -> None: ...


def validate_commit_id(value: str) -> str:
    """Return `value` if it is a full commit id. Values from the host end up on git's command line."""
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise JitriskError(
            f"invalid commit id {value!r} from the host: expected 40 or 64 hexadecimal digits. "
            "Check the job's environment variables and event payload."
        )
    return value
