"""Measures false positives of the missing co-change hint: how often a complete change gets it.

usage: python benchmarks/co_changes.py [--commits N] REPOSITORY...

A change is a mainline (first-parent) commit with up to 30 files, at least one of which is ranked.
It is complete if no fix modified any of its files in the next 30 days. More recent changes are skipped.
"""

from itertools import islice
from typing import NamedTuple

from common import create_argument_parser, get_repository_name, print_markdown_table
from jitrisk.features.context import AnalysisContext
from jitrisk.git.repo import Repo
from jitrisk.history.clock import SECONDS_PER_DAY
from jitrisk.ranking.evidence.co_changes import find_missing_co_changes
from jitrisk.settings import Settings

MAX_FILE_COUNT = 30
FIX_PERIOD_SECONDS = 30 * SECONDS_PER_DAY


class HintOutcome(NamedTuple):
    has_hint: bool
    is_complete: bool


def has_follow_up_fix(change, later_ranges):
    """Return whether a fix in `later_ranges` modified a file of `change` within FIX_PERIOD_SECONDS."""
    paths = {file.path for file in change.files}
    deadline = change.commit_range.timestamp + FIX_PERIOD_SECONDS
    return any(
        commit.is_fix and not paths.isdisjoint(commit.files)
        for commit_range in later_ranges
        if commit_range.timestamp <= deadline
        for commit in commit_range.commits
    )


def evaluate_hints(repository, commit_count):
    """Return a `HintOutcome` for each eligible change among the last `commit_count` mainline commits."""
    outcomes = []
    with Repo(repository) as repo, AnalysisContext(repo, Settings()) as context:
        # Newest first, so the ranges before an index are the later ones.
        mainline = list(
            islice(context.timeline.walk(repo.resolve_commit("HEAD"), commit_count), commit_count)
        )
        indexes_by_head = {commit_range.head: index for index, commit_range in enumerate(mainline)}
        max_timestamp = mainline[0].timestamp - FIX_PERIOD_SECONDS
        eligible_ranges = [
            commit_range
            for commit_range in mainline
            if commit_range.base and commit_range.timestamp <= max_timestamp
        ]
        for measured in context.measure_ranges(eligible_ranges):
            change = measured.change
            if not measured.files or len(change.files) > MAX_FILE_COUNT:
                continue
            has_hint = any(find_missing_co_changes(repo, change, measured.files).values())
            later_ranges = mainline[: indexes_by_head[change.commit_range.head]]
            outcomes.append(HintOutcome(has_hint, is_complete=not has_follow_up_fix(change, later_ranges)))
    return outcomes


def format_hint_rate(outcomes):
    """Return two table cells: the number of `outcomes`, and the percentage that have a hint."""
    hint_count = sum(outcome.has_hint for outcome in outcomes)
    return [f"{len(outcomes):,}", f"{hint_count / len(outcomes):.1%}" if outcomes else ""]


def build_row(repository, commit_count):
    outcomes = evaluate_hints(repository, commit_count)
    complete_outcomes = [outcome for outcome in outcomes if outcome.is_complete]
    return [
        get_repository_name(repository),
        *format_hint_rate(outcomes),
        *format_hint_rate(complete_outcomes),
    ]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument(
        "--commits",
        dest="commit_count",
        type=int,
        default=1000,
        metavar="N",
        help="number of mainline commits",
    )
    args = parser.parse_args()
    print_markdown_table(
        ["Repository", "Changes", "With a hint", "Complete changes", "With a hint"],
        (build_row(repository, args.commit_count) for repository in args.repositories),
    )


if __name__ == "__main__":
    main()
