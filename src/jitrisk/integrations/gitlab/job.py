"""A GitLab CI job: its environment variables, log and code quality report."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.git.repo import Repo
from jitrisk.integrations.gitlab.links import GitLabLinkBuilder
from jitrisk.integrations.gitlab.merge_request import GitLabMergeRequestClient
from jitrisk.integrations.hosting.host import (
    JobReport,
    LogLevel,
    NothingToRank,
    PullRequest,
    PushedCommits,
    validate_commit_id,
)
from jitrisk.integrations.hosting.http import read_token
from jitrisk.integrations.hosting.tls import get_server_ca_file
from jitrisk.ranking import diff_sections
from jitrisk.ranking.results import RankedFile, Ranking
from jitrisk.reporters import codequality, terminal
from jitrisk.reporters.annotations import build_annotations
from jitrisk.reporters.console import Console
from jitrisk.text import sanitize_line

_FETCH_FAILURE_HINT = 'Give the job `variables: {GIT_DEPTH: "0"}`.'


class GitLabJob:
    """Implements `CIJob` for GitLab CI."""

    pull_request_term = "merge request"
    report_location = "the job's log"

    def __init__(self, code_quality_path: str | None) -> None:
        self._code_quality_path = code_quality_path
        self._server_url = _require_variable("CI_SERVER_URL").rstrip("/")
        self.is_pull_request_check = bool(_get_merge_request_variable("IID"))
        self.event_commit = os.environ.get("CI_COMMIT_SHA")
        self.checkout_directory = Path(os.environ.get("CI_PROJECT_DIR") or ".")

    def get_change(self) -> PullRequest | NothingToRank:
        if not self.is_pull_request_check:
            return NothingToRank(
                "this is not a merge request pipeline. Give the job `rules: [{if: $CI_MERGE_REQUEST_IID}]`"
            )
        project_id = _require_variable("CI_MERGE_REQUEST_PROJECT_ID")
        # In a merged results or merge train pipeline, CI_COMMIT_SHA is a merge that includes other changes.
        head = _get_merge_request_variable("SOURCE_BRANCH_SHA") or _require_variable("CI_COMMIT_SHA")
        return PullRequest(
            number=int(_get_merge_request_variable("IID")),
            head=validate_commit_id(head),
            base=validate_commit_id(_require_variable("CI_MERGE_REQUEST_DIFF_BASE_SHA")),
            target_branch=_require_variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
            source_branch=_get_merge_request_variable("SOURCE_BRANCH_NAME"),
            is_open=True,
            is_draft=_get_merge_request_variable("DRAFT") == "true",
            author="",  # Available only from the API.
            author_is_bot=False,
            is_from_fork=_get_merge_request_variable("SOURCE_PROJECT_ID") not in ("", project_id),
            labels=frozenset(_get_merge_request_variable("LABELS").lower().split(",")),
        )

    def open_checkout(self) -> FetchingCheckout:
        if not (self.checkout_directory / ".git").exists():
            raise JitriskError(
                f"{self.checkout_directory} is not a git repository. Set the job's GIT_STRATEGY to `fetch`."
            )
        return FetchingCheckout(
            self.checkout_directory,
            self._server_url,
            read_token("CI_JOB_TOKEN"),
            user="gitlab-ci-token",
            failure_hint=_FETCH_FAILURE_HINT,
            ca_file=get_server_ca_file(),
        )

    def find_target_tip(self, checkout: FetchingCheckout, pull_request: PullRequest) -> str:
        if merged_target_commit := _get_merge_request_variable("TARGET_BRANCH_SHA"):
            return validate_commit_id(merged_target_commit)
        target_project_id = _get_merge_request_variable("PROJECT_ID")
        if os.environ.get("CI_PROJECT_ID", target_project_id) != target_project_id:
            # In a fork's pipeline `origin` is the fork, whose copy of the target branch may be stale.
            return pull_request.base
        return checkout.query_remote_tip(pull_request.target_branch) or pull_request.base

    def create_client(self, pull_request: PullRequest) -> GitLabMergeRequestClient:
        api_url = (os.environ.get("CI_API_V4_URL") or f"{self._server_url}/api/v4").rstrip("/")
        project_id = _get_merge_request_variable("PROJECT_ID")
        return GitLabMergeRequestClient(api_url, project_id, read_token("GITLAB_TOKEN"), pull_request)

    def create_link_builder(
        self, repo: Repo, change: PullRequest | PushedCommits, ranking: Ranking
    ) -> GitLabLinkBuilder:
        project_url = _get_merge_request_variable("PROJECT_URL") or _require_variable("CI_PROJECT_URL")
        return GitLabLinkBuilder(project_url, int(_get_merge_request_variable("IID")), repo, ranking)

    def log_message(self, message: str, level: LogLevel = "info") -> None:
        level_prefix = f"{level}: " if level in ("warning", "error") else ""
        print(f"jitrisk: {level_prefix}{sanitize_line(message)}", file=sys.stderr, flush=True)

    def publish_report(self, report: JobReport) -> None:
        print(terminal.render_ranking(report.ranking, Console(sys.stdout)), end="", flush=True)
        for warning in report.ranking.warnings:
            self.log_message(warning, "warning")
        self._write_code_quality_report(report)

    def publish_failure(self, message: str) -> None:
        self._write_code_quality_report(None)

    def publish_empty_result(self) -> None:
        self._write_code_quality_report(None)

    def _write_code_quality_report(self, report: JobReport | None) -> None:
        """Write the `--code-quality` file if one was requested. It is an empty list if `report` is None."""
        if not self._code_quality_path:
            return
        annotations = []
        if report:
            sections = diff_sections.build_flagged_sections(report.repo, report.ranking)
            annotations = build_annotations(report.ranking, sections)
        try:
            path = Path(self._code_quality_path)
            path.unlink(missing_ok=True)  # The merge request may have added a symlink at this path.
            path.write_text(codequality.render_code_quality_report(annotations), "utf-8")
        except OSError as error:
            self.log_message(f"could not write the code quality report: {error}", "warning")

    def annotate_files(self, files: Sequence[RankedFile]) -> None:
        """Do nothing: GitLab has no annotations, and the code quality report lists the same chunks."""


def _get_merge_request_variable(suffix: str) -> str:
    return os.environ.get(f"CI_MERGE_REQUEST_{suffix}", "")


def _require_variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise JitriskError(
        f"{name} is not set. This command runs in GitLab CI; anywhere else, use `jitrisk rank --format markdown`."
    )
