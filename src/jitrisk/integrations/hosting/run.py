"""Runs one CI job on any code host: ranks the change, publishes the report and enforces the gate."""

import os
from collections.abc import Callable
from contextlib import closing, suppress

from jitrisk.config.gate_precheck import is_gate_configured
from jitrisk.diagnostics import CoverageUnavailable, ReviewFailed
from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.target import Target
from jitrisk.integrations.hosting.approval import REVIEWED_LABEL, LabelApproval
from jitrisk.integrations.hosting.checkout import (
    fetch_and_rank,
    find_push_base,
    has_committed_gate,
    load_committed_settings,
)
from jitrisk.integrations.hosting.host import (
    CIJob,
    JobOptions,
    JobReport,
    NothingToRank,
    PullRequest,
    PushedCommits,
)
from jitrisk.integrations.hosting.latest_push import LatestPush
from jitrisk.integrations.hosting.publisher import Publisher
from jitrisk.ranking.gate import evaluate_gate
from jitrisk.ranking.results import Ranking
from jitrisk.settings import Settings, needs_coverage
from jitrisk.text import format_count
lazy from jitrisk.integrations.hosting.tool_reports import add_job_reports
lazy from jitrisk.ranking.review import review_change
lazy from jitrisk.reviewer.selection import select_reviewer


class JobRunner:
    def __init__(self, job: CIJob, options: JobOptions) -> None:
        self._job = job
        self._options = options
        self._gate_override = options.fail_on if job.is_pull_request_check else "never"
        self._settings = Settings()
        self._pull_request: PullRequest | None = None
        self._has_loaded_settings = False
        self._has_gate_in_invalid_settings = False

    def run_job(self, describe_error: Callable[[Exception], str]) -> int:
        """Run the job and return its exit status. Unless a gate is set, an error is only a warning."""
        try:
            return self._process_event()
        except Exception as error:
            if os.environ.get("JITRISK_DEBUG"):
                raise
            should_fail = self._should_fail_on_error()
            message = describe_error(error)
            self._job.log_message(f"Could not rank: {message}", "error" if should_fail else "warning")
            self._job.publish_failure(message)
            self._remove_low_risk_label()
            return 2 if should_fail else 0

    def _remove_low_risk_label(self) -> None:
        """Remove the label of an earlier push, since a change that was not ranked is not low risk."""
        label, pull_request = self._options.low_risk_label, self._pull_request
        if label and pull_request:
            with suppress(JitriskError):  # The job has already reported its failure.
                client = self._job.create_client(pull_request)
                current = client.fetch_pull_request()
                if current.head == pull_request.head and label.lower() in current.labels:
                    client.remove_label(label)

    @property
    def _gate(self) -> str | None:
        """The effective `fail_on` value, or None if the gate is disabled."""
        gate = self._gate_override or self._settings.fail_on
        return None if gate == "never" else gate

    def _should_fail_on_error(self) -> bool:
        if self._gate_override or self._has_loaded_settings:
            return bool(self._gate)
        # A gate in the settings file still applies if a failed fetch or an invalid value prevented loading it.
        return self._has_gate_in_invalid_settings or is_gate_configured(
            self._job.checkout_directory, self._options.config_path
        )

    def _process_event(self) -> int:
        change = self._job.get_change()
        if isinstance(change, NothingToRank):
            self._job.log_message(f"nothing to rank: {change.reason}.")
            self._job.publish_empty_result()
            return 0
        if isinstance(change, PullRequest):
            self._pull_request = change
        with closing(self._job.open_checkout()) as checkout:
            if isinstance(change, PullRequest):
                return self._process_pull_request(checkout, change)
            ranking = self._rank_change(checkout, change, find_push_base(checkout, change))
            self._publish_job_report(checkout, change, ranking)
            return 0

    def _process_pull_request(self, checkout: FetchingCheckout, pull_request: PullRequest) -> int:
        target_tip = self._job.find_target_tip(checkout, pull_request)
        ranking = self._rank_change(checkout, pull_request, target_tip)
        publisher = Publisher(self._job, pull_request, self._options, has_gate=bool(self._gate))
        current = publisher.pull_request
        if current.target_branch != pull_request.target_branch:
            # The target branch was changed during the ranking, or before this rerun. That triggers no
            # new run unless the workflow subscribes to `edited`, so rank against the new target now.
            target_tip = checkout.query_remote_tip(current.target_branch) or current.base
            ranking = self._rank_change(checkout, current, target_tip)
        report = self._publish_job_report(checkout, current, ranking)

        approval = LabelApproval(checkout, publisher, target_tip, self._settings)
        approved_version = approval.fetch_approved_version() if self._gate else None
        latest_push = LatestPush(checkout, pull_request, target_tip, self._settings)
        publisher.publish_report(report, self._settings, approved_version, latest_push)
        return self._enforce_gate(ranking, publisher, approval, approved_version)

    def _rank_change(
        self, checkout: FetchingCheckout, change: PullRequest | PushedCommits, target_tip: str | None
    ) -> Ranking:
        """Rank `change` with the settings of `target_tip`, so that a change cannot configure its own gate."""
        checkout.fetch_commits(change.head, *filter(None, [target_tip]))
        settings_commit, config_path = target_tip or change.head, self._options.config_path
        try:
            self._settings = load_committed_settings(checkout, settings_commit, config_path)
        except JitriskError:
            # The checkout's copy of the file is no substitute, because the change may have removed the gate.
            self._has_gate_in_invalid_settings = has_committed_gate(checkout, settings_commit, config_path)
            raise
        self._has_loaded_settings = True
        head_name = f"the {self._job.pull_request_term}" if isinstance(change, PullRequest) else "the push"
        target = Target(target_tip, change.head, change.target_branch, head_name)
        ranking = fetch_and_rank(checkout, target, self._settings)
        if needs_coverage(self._gate) and isinstance(change, PullRequest) and not self._options.coverage:
            ranking = ranking.add_diagnostics([CoverageUnavailable()])
        if self._options.coverage or self._options.findings:
            ranking = add_job_reports(self._job, checkout, ranking, self._options)
        return self._add_review(checkout, ranking)

    def _add_review(self, checkout: FetchingCheckout, ranking: Ranking) -> Ranking:
        """An invalid choice of reviewer is only a warning, since a fork's job lacks the secrets that hold it."""
        if self._options.reviewer_choices is None:
            return ranking
        try:
            reviewer = select_reviewer(*self._options.reviewer_choices)
            return review_change(checkout.repo, ranking, self._settings, reviewer, self._log_review_progress)
        except JitriskError as error:
            return ranking.add_diagnostics([ReviewFailed(str(error))])

    def _log_review_progress(self, finished_count: int, request_count: int) -> None:
        if not finished_count:
            self._job.log_message(f"waiting for the reviewer: {format_count(request_count, 'request')}.")

    def _publish_job_report(
        self, checkout: FetchingCheckout, change: PullRequest | PushedCommits, ranking: Ranking
    ) -> JobReport:
        links = self._job.create_link_builder(checkout.repo, change, ranking)
        report = JobReport(ranking, links, self._options, checkout.repo)
        self._job.publish_report(report)
        return report

    def _enforce_gate(
        self,
        ranking: Ranking,
        publisher: Publisher,
        approval: LabelApproval,
        approved_version: PatchVersion | None,
    ) -> int:
        """Log the gate's result and return the exit status. Remove the reviewed label if it is stale."""
        job = self._job
        gate_result = evaluate_gate(ranking, self._gate)
        if not gate_result.exit_status:
            if gate_result.message:
                job.log_message(gate_result.message, "notice")
            return 0

        unapproved_paths: list[str] = []
        label_was_removed = False
        if approved_version:
            unapproved_paths = approval.list_unapproved_paths(approved_version, ranking, self._gate)
            if not unapproved_paths:
                job.log_message(f"the label {REVIEWED_LABEL} passes the gate.")
                return 0
            label_was_removed = publisher.try_remove_label(REVIEWED_LABEL)

        instructions = approval.format_instructions(
            unapproved_paths, job.report_location, label_was_removed=label_was_removed
        )
        if gate_result.cause:
            cause = f"{gate_result.cause}, and the gate is set to {self._gate}."
            advice = "The author has nothing to fix."
            if gate_result.untested_files:
                advice = "To pass, add tests for the uncovered lines, or get a review."
            job.log_message(f"{cause} {advice} {instructions}", "error")
        else:
            job.log_message(f"{gate_result.message} Otherwise: {instructions}", "error")
        return gate_result.exit_status
