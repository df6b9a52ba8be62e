"""`jitrisk backtest --review`: measures a reviewer on a sample of the repository's past changes."""

import sys
from contextlib import closing

from jitrisk.cli.progress import display_progress
from jitrisk.cli.review_options import report_request_progress
from jitrisk.diagnostics import MissingHistory
from jitrisk.errors import JitriskError
from jitrisk.evaluation.backtest import BacktestOptions, label_history
from jitrisk.evaluation.review_backtest import collect_outcomes, prepare_cases
from jitrisk.evaluation.review_sample import sample_changes
from jitrisk.evaluation.review_summary import print_review_report, summarize_review_backtest
from jitrisk.git.repo import Repo
from jitrisk.ranking.messages import format_diagnostic
from jitrisk.ranking.review import open_answer_cache
from jitrisk.reporters.text_tables import print_warning
from jitrisk.reviewer.selection import Reviewer
from jitrisk.reviewer.session import ReviewSession
from jitrisk.settings import Settings
from jitrisk.text import format_count, format_json


def run_review_backtest(
    repo: Repo,
    settings: Settings,
    options: BacktestOptions,
    reviewer: Reviewer,
    pair_count: int,
    output_format: str,
) -> None:
    """Print the report. Raise `JitriskError` if the reviewer's failures leave nothing to measure."""
    nodes, history = label_history(repo, settings, options)
    cases = prepare_cases(repo, settings, sample_changes(repo, settings, history, pair_count))
    with closing(open_answer_cache(repo, settings)) as cache:
        session = ReviewSession(reviewer, cache, [case.review_input for case in cases])
        resume_hint = " If it is interrupted, run it again to resume." if settings.cache else ""
        print(
            f"jitrisk: reviewing {format_count(len(cases), 'change')} takes "
            f"{format_count(session.request_count, 'request')} with {format_count(session.line_count, 'line')} "
            f"of code.{resume_hint if session.request_count else ''}",
            file=sys.stderr,
            flush=True,
        )
        with display_progress("waiting for the reviewer"):
            results = session.run(report_request_progress)

    pairs = collect_outcomes(cases, results)
    warnings = [*map(format_diagnostic, settings.diagnostics), *history.warnings]
    if repo.shallow_commits:
        warnings.append(format_diagnostic(MissingHistory.SHALLOW))
    if errors := [result for result in results if isinstance(result, str)]:
        message = (
            f"the reviewer failed on {len(errors)} of {format_count(len(cases), 'change')}: {errors[0]}."
        )
        if not pairs:
            raise JitriskError(f"{message} Correct that, and run the backtest again.")
        warnings.append(f"{message} They and their matches are left out. Run it again to retry them.")
    summary = summarize_review_backtest(pairs)
    if output_format == "json":
        print(format_json({"schema": 1, "head": nodes[0].id, **summary, "warnings": warnings}, indent=2))
    else:
        print_review_report(summary)
    for warning in warnings:
        print_warning(f"warning: {warning}")
