"""A GitHub Actions step: its environment variables, log, annotations, outputs and summary."""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.git.repo import Repo
from jitrisk.integrations.github.api import GitHubApi
from jitrisk.integrations.github.event import parse_event
from jitrisk.integrations.github.gitea import GiteaApi, GiteaLinkBuilder, GiteaPullRequestClient
from jitrisk.integrations.github.links import GitHubLinkBuilder
from jitrisk.integrations.github.pull_request import GitHubPullRequestClient
from jitrisk.integrations.hosting.host import JobReport, LogLevel, NothingToRank, PullRequest, PushedCommits
from jitrisk.integrations.hosting.http import read_token
from jitrisk.integrations.hosting.tls import get_server_ca_file
from jitrisk.ranking.results import RankedFile, Ranking
from jitrisk.ranking.triage.messages import format_heading
from jitrisk.ranking.triage.records import Triage
from jitrisk.reporters import json as json_reporter
from jitrisk.reporters import markdown, messages
from jitrisk.text import sanitize_line
lazy from jitrisk.reporters.html.diff import render_change_page

_MAX_SUMMARY_BYTES = 1_000_000  # The runner discards a summary larger than 1 MiB.
_MAX_ANNOTATIONS = 10  # GitHub's limit per level and step.
_MAX_COMMAND_MESSAGE_LENGTH = 4096


class GitHubJob:
    """Implements `CIJob` for GitHub, Gitea and Forgejo Actions."""

    pull_request_term = "pull request"

    def __init__(self) -> None:
        self._event_name = _require_variable("GITHUB_EVENT_NAME")
        event_path = _require_variable("GITHUB_EVENT_PATH")
        self._repository = _require_variable("GITHUB_REPOSITORY")
        try:
            self._payload = json.loads(Path(event_path).read_bytes())
        except ValueError as error:
            raise JitriskError(
                f"{event_path} is not valid JSON ({error}). Check GITHUB_EVENT_PATH."
            ) from None
        self._server_url = (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
        self._api_url = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        # Gitea and Forgejo serve their API at /api/v1, and GitHub Enterprise at /api/v3.
        self._is_gitea = self._api_url.endswith("/api/v1")
        self.is_pull_request_check = "pull_request" in self._payload
        self.event_commit = os.environ.get("GITHUB_SHA")
        self.checkout_directory = _find_checkout_directory()
        self.report_location = "the job's log" if self._is_gitea else "the job summary"

    @cached_property
    def _api(self) -> GitHubApi:
        api_class = GiteaApi if self._is_gitea else GitHubApi
        return api_class(self._api_url, self._repository, read_token("GITHUB_TOKEN"))

    def get_change(self) -> PullRequest | PushedCommits | NothingToRank:
        return parse_event(self._event_name, self._payload, self._api)

    def open_checkout(self) -> FetchingCheckout:
        if not (self.checkout_directory / ".git").exists():
            raise JitriskError(
                f"{self.checkout_directory} is not a git repository. "
                "Run actions/checkout before this step, on a runner that has git."
            )
        return FetchingCheckout(
            self.checkout_directory,
            self._server_url,
            read_token("GITHUB_TOKEN"),
            ca_file=get_server_ca_file(),
        )

    def find_target_tip(self, checkout: FetchingCheckout, pull_request: PullRequest) -> str:
        """Return the first parent of GitHub's test merge commit, or else the target branch's remote tip.

        `pull_request.base` is the last fallback: it can be stale, which adds unrelated commits to the diff.
        """
        merge_commit = os.environ.get("GITHUB_SHA")
        # Just after the target branch is changed, the test merge may still be based on the old one.
        if merge_commit and self._payload.get("action") != "edited":
            parents = checkout.read_parents(merge_commit)
            if parents[1:] == [pull_request.head]:
                return parents[0]
        return checkout.query_remote_tip(pull_request.target_branch) or pull_request.base

    def create_client(self, pull_request: PullRequest) -> GitHubPullRequestClient:
        client_class = GiteaPullRequestClient if self._is_gitea else GitHubPullRequestClient
        return client_class(self._api, pull_request, self._payload)

    def create_link_builder(
        self, repo: Repo, change: PullRequest | PushedCommits, ranking: Ranking
    ) -> markdown.LinkBuilder:
        if isinstance(change, PullRequest):
            diff_page_path = f"{'pulls' if self._is_gitea else 'pull'}/{change.number}/files"
        elif ranking.base:
            diff_page_path = f"compare/{ranking.base}...{ranking.head}"
        else:
            diff_page_path = f"commit/{ranking.head}"
        # GITHUB_SERVER_URL is the URL that the runner uses, which may be unreachable from a browser.
        public_url = (self._payload.get("repository") or {}).get("html_url")
        repository_url = public_url or f"{self._server_url}/{self._repository}"
        if isinstance(self._api, GiteaApi):
            return GiteaLinkBuilder(
                repository_url, diff_page_path, change.head, self._api.supports_diff_line_links()
            )
        return GitHubLinkBuilder(repository_url, diff_page_path)

    def log_message(self, message: str, level: LogLevel = "info") -> None:
        if level == "info":
            # The prefix prevents the runner from parsing a leading `::` as a workflow command.
            print(f"jitrisk: {sanitize_line(message)}", file=sys.stderr, flush=True)
        else:
            _print_workflow_command(level, message, title="jitrisk")

    def publish_report(self, report: JobReport) -> None:
        ranking = report.ranking
        self._log_ranking(ranking, report.options.row_count)
        _append_to_runner_file("GITHUB_STEP_SUMMARY", report.render_markdown(_MAX_SUMMARY_BYTES))
        json_path = _write_temp_file(json_reporter.render_ranking(ranking).encode(), ".json")
        _set_outputs(level=ranking.level or "none", flagged=str(len(report.flagged_files)), report=json_path)
        _set_triage_outputs(ranking.triage.level, ranking.triage)
        try:
            html = render_change_page(report.repo, ranking, report.links.get_commit_url(""))
            _set_outputs(page=_write_temp_file(html, ".html"))
        except Exception as error:  # The HTML page is optional, and must not prevent the comment or the gate.
            self.log_message(f"Could not write the page: {error}", "warning")

    def _log_ranking(self, ranking: Ranking, row_count: int) -> None:
        if heading := format_heading(ranking.triage):
            self.log_message(f"{heading}.")
        review_summary = messages.format_review_summary(ranking)
        level_summary = messages.format_level_summary(ranking.files)
        self.log_message(f"{review_summary}. {level_summary}; {messages.format_comparison(ranking)}.")
        for file in ranking.files[:row_count]:
            self.log_message(f"  {file.label:<8} {file.path}: {'; '.join(file.reasons)}")
        for warning in ranking.warnings:
            self.log_message(f"warning: {warning}")

    def publish_failure(self, message: str) -> None:
        _append_to_runner_file("GITHUB_STEP_SUMMARY", markdown.render_failure(message))
        _set_outputs(level="error")
        _set_triage_outputs("error")

    def publish_empty_result(self) -> None:
        _set_outputs(level="none", flagged="0", report="", page="")
        _set_triage_outputs("none")

    def annotate_files(self, files: Sequence[RankedFile]) -> None:
        for file in files[:_MAX_ANNOTATIONS]:
            title = f"jitrisk: {file.label}, number {file.rank} to read"
            message = "; ".join(file.reasons)
            if locations := "; ".join(map(messages.format_chunk_location, file.evidence.locations)):
                message += f"; read {locations}"
            _print_workflow_command(
                "warning", message, file=file.path, line=str(file.line or ""), title=title
            )


def _require_variable(name: str) -> str:
    if name not in os.environ:
        raise JitriskError(
            f"{name} is not set. This command runs in GitHub Actions; "
            "anywhere else, use `jitrisk rank --format markdown`."
        )
    return os.environ[name]


def _find_checkout_directory() -> Path:
    """Return the working directory if it is a repository inside GITHUB_WORKSPACE, or else the workspace."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    cwd = Path.cwd()
    return cwd if cwd.is_relative_to(workspace) and (cwd / ".git").exists() else workspace


def _write_temp_file(content: bytes, suffix: str) -> str:
    """Write `content` to a new file that later steps of the job can read, and return its path."""
    descriptor, path = tempfile.mkstemp(suffix, "jitrisk-", os.environ.get("RUNNER_TEMP") or None)
    with open(descriptor, "wb") as file:
        file.write(content)
    return path


def _print_workflow_command(name: str, message: str, **properties: str) -> None:
    """Print `::name key=value,...::message` for the runner, omitting empty `properties`."""
    formatted_properties = ",".join(
        f"{key}={_escape_property(value)}" for key, value in properties.items() if value
    )
    print(
        f"::{name} {formatted_properties}::{_escape_message(message[:_MAX_COMMAND_MESSAGE_LENGTH])}",
        flush=True,
    )


def _escape_message(message: str) -> str:
    return sanitize_line(message).replace("%", "%25")


def _escape_property(value: str) -> str:
    return _escape_message(value).replace(":", "%3A").replace(",", "%2C")


def _set_outputs(**outputs: str) -> None:
    _append_to_runner_file(
        "GITHUB_OUTPUT", *(f"{name}={sanitize_line(value)}" for name, value in outputs.items())
    )


def _set_triage_outputs(level: str, triage: Triage | None = None) -> None:
    has_percentile = triage and triage.percentile is not None
    outputs = {
        "change-level": level,
        "change-percentile": f"{triage.percentile:.3f}" if triage and has_percentile else "",
        "low-risk": "true" if triage and triage.low_risk else "false",
    }
    _set_outputs(**outputs)


def _append_to_runner_file(variable_name: str, *lines: str) -> None:
    """Append `lines` to the file whose path is in the environment variable `variable_name`, if it is set."""
    if path := os.environ.get(variable_name):
        with open(path, "a", encoding="utf-8", newline="\n") as file:
            print(*lines, sep="\n", file=file)
