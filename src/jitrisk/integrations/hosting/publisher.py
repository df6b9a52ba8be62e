"""Decides what to publish on a pull request: the comment, the label, review comments and annotations."""

from collections.abc import Iterator
from contextlib import contextmanager

from jitrisk.git.patch_versions import PatchVersion
from jitrisk.integrations.hosting.bots import is_from_maintenance_bot
from jitrisk.integrations.hosting.comment import SummaryComment
from jitrisk.integrations.hosting.host import CIJob, JobOptions, JobReport, PullRequest
from jitrisk.integrations.hosting.http import HostError, LabelDeniedError, PermissionDeniedError
from jitrisk.integrations.hosting.latest_push import LatestPush
from jitrisk.settings import Settings


class Publisher:
    """Writes to one pull request. API errors are logged by `publish_report` and never raised.

    The constructor fetches the pull request's current state, because the event is stale in a rerun.
    """

    def __init__(self, job: CIJob, pull_request: PullRequest, options: JobOptions, *, has_gate: bool) -> None:
        self._job = job
        self._options = options
        self.client = job.create_client(pull_request)
        self.pull_request = pull_request
        self._comment: SummaryComment | None = None
        self._api_error: HostError | None = None  # Once set, no more writes are attempted.
        self._label_error: LabelDeniedError | None = None  # Does not prevent other writes.
        self._is_comment_written = False
        self._is_up_to_date = False  # True if the pull request is open and its head is the one ranked.
        has_label_option = options.label or options.low_risk_label
        if options.comment_mode != "never" or has_label_option or options.max_review_comments or has_gate:
            with self._capture_api_error():
                self._fetch_current_state()

    def _fetch_current_state(self) -> None:
        if self._options.comment_mode != "never":
            self._comment = SummaryComment(self.client)
        # Fetched last, just before the writes, so that a slow run does not overwrite a newer run's comment.
        current = self.client.fetch_pull_request()
        self._is_up_to_date = current.is_open and current.head == self.pull_request.head
        if self._is_up_to_date:
            self.pull_request = current
        else:
            self.pull_request = self.pull_request._replace(labels=current.labels)
            self._job.log_message(
                f"the {self._job.pull_request_term} has moved on since this run began, so it is left as it is."
            )

    def get_stored_approved_version(self) -> PatchVersion | None:
        """Return the approved version that an earlier run stored in the summary comment."""
        return self._comment.stored_versions.approved if self._comment else None

    def publish_report(
        self,
        report: JobReport,
        settings: Settings,
        approved_version: PatchVersion | None,
        latest_push: LatestPush,
    ) -> None:
        """Write everything that the options enable, and log the reason for anything that was not written."""
        job, options = self._job, self._options
        is_from_bot = is_from_maintenance_bot(self.pull_request, settings.bots)
        has_findings = bool(report.flagged_files or report.ranking.notices or report.ranking.findings)
        should_notify = has_findings and not (self.pull_request.is_draft or is_from_bot)
        # `--annotations auto` annotates only if a comment is expected and this run does not write it.
        is_comment_missing = options.comment_mode != "never" and not self.pull_request.is_draft

        if self._is_up_to_date:
            is_low_risk = report.ranking.triage.low_risk
            if not is_low_risk:  # First, so that a failure to write the comment cannot leave the label on.
                with self._capture_api_error():
                    self._update_label(options.low_risk_label, is_expected=False)
            with self._capture_api_error():
                comment = self._comment
                if comment and (comment.exists or should_notify or options.comment_mode == "always"):
                    ranking, versions = latest_push.mark_changed_chunks(
                        report.ranking, comment.stored_versions
                    )
                    text = report._replace(ranking=ranking).render_markdown(comment.max_text_length)
                    comment.write_text(text, versions._replace(approved=approved_version))
                    self._is_comment_written = True
                    is_comment_missing = False
                self._update_label(options.label, is_expected=bool(report.flagged_files))
                if is_low_risk:
                    self._update_label(options.low_risk_label, is_expected=True)
                if should_notify:
                    self._post_review_comments(report)

        if errors := [error for error in (self._label_error, self._api_error) if error]:
            self._log_api_errors(errors, is_from_bot=is_from_bot)
        elif not self._is_up_to_date:
            is_comment_missing = False  # The run for the newer head writes the comment.
        elif has_findings and is_comment_missing:
            message = f"A dependency or release bot gets no comment. The ranking is in {job.report_location}."
            job.log_message(message, "notice")

        mode = options.annotation_mode
        if job.is_pull_request_check and (mode == "true" or (mode == "auto" and is_comment_missing)):
            job.annotate_files(report.flagged_files)

    def try_remove_label(self, name: str) -> bool:
        """Remove the label `name`, and return whether that succeeded."""
        if self._is_up_to_date and not self._api_error:
            with self._capture_api_error():
                self.client.remove_label(name)
                return True
        return False

    def _update_label(self, label: str | None, *, is_expected: bool) -> None:
        """Add or remove `label`, unless it is None, so that it is present exactly if `is_expected`."""
        if not label:
            return
        has_label = label.lower() in self.pull_request.labels
        if is_expected and not has_label:
            try:
                self.client.add_label(label)
            except LabelDeniedError as error:
                self._label_error = error
        elif has_label and not is_expected:
            self.client.remove_label(label)

    def _post_review_comments(self, report: JobReport) -> None:
        files = report.flagged_files[: self._options.max_review_comments]
        if files and (commenter := self.client.review_commenter):
            commenter.post_comments(files, report.links)

    def _log_api_errors(self, errors: list[HostError], *, is_from_bot: bool) -> None:
        job, last_error = self._job, errors[-1]
        summary_only_prefix = f"The ranking is in {job.report_location} only:"
        is_read_only = isinstance(last_error, PermissionDeniedError) and not self._is_comment_written
        # An error without a status code means that no token is set.
        is_expected = last_error.status_code and (self.pull_request.is_from_fork or is_from_bot)
        if is_read_only and is_expected:
            reason = "the token is read-only, as it is for forks and Dependabot."
            job.log_message(f"{summary_only_prefix} {reason}", "notice")
        elif is_read_only and last_error is not self._label_error:
            job.log_message(f"{summary_only_prefix} {last_error}", "notice")
        else:
            for error in errors:
                job.log_message(f"The {job.pull_request_term} may not be up to date: {error}", "warning")

    @contextmanager
    def _capture_api_error(self) -> Iterator[None]:
        try:
            yield
        except HostError as error:
            self._api_error = error
