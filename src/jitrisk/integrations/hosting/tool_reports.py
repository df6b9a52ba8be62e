"""Applies the coverage and SARIF reports that earlier steps of a CI job wrote."""

from contextlib import suppress

from jitrisk.diagnostics import CoverageUnavailable
from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.inputs.source_versions import is_merge_of
from jitrisk.integrations.hosting.host import CIJob, JobOptions, validate_commit_id
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.tool_reports import ToolReports


def add_job_reports(job: CIJob, checkout: FetchingCheckout, ranking: Ranking, options: JobOptions) -> Ranking:
    """Return `ranking` with the reports in `options`. An unusable one becomes a diagnostic.

    Tests that fail often write no report, and reviewers need the ranking then too.
    """
    commits = _list_tested_commits(job, checkout, str(ranking.head))
    reports = ToolReports(checkout.repo, ranking, commits, str(job.checkout_directory.resolve()))
    try:
        ranking = reports.add_coverage(ranking, options.coverage)
    except JitriskError as error:
        ranking = ranking.add_diagnostics([CoverageUnavailable(error)])
    try:
        return reports.add_findings(ranking, options.findings)
    except JitriskError as error:
        return ranking.add_diagnostics([error])


def _list_tested_commits(job: CIJob, checkout: FetchingCheckout, head: str) -> list[str]:
    """Return `head` and its test merge, the checked-out one first. Another job may have tested the other."""
    if job.event_commit:
        with suppress(JitriskError):
            checkout.fetch_commits(validate_commit_id(job.event_commit))
    commits = dict.fromkeys(filter(None, [checkout.resolve_checked_out_commit(), job.event_commit, head]))
    return [commit for commit in commits if commit == head or is_merge_of(checkout.repo, commit, head)]
