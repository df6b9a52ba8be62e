"""The options that have a language model read the change."""

from argparse import ArgumentParser, Namespace

from jitrisk.errors import UsageError
lazy from jitrisk.cli.progress import set_progress_message
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.ranking.results import Ranking
lazy from jitrisk.ranking.review import review_change
lazy from jitrisk.reviewer.selection import Reviewer, select_reviewer
lazy from jitrisk.settings import Settings


def add_review_options(parser: ArgumentParser, help: str = "have a language model read the change") -> None:
    parser.add_argument("--review", action="store_true", help=help)
    add_reviewer_options(parser)


def add_reviewer_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--reviewer-command",
        metavar="CMD",
        help="for --review: a program that reads a prompt and prints JSON",
    )
    add("--reviewer-url", metavar="URL", help="for --review: an OpenAI-compatible API, in place of a command")
    add("--reviewer-model", metavar="NAME", help="the model at that URL")


def get_reviewer(args: Namespace) -> Reviewer | None:
    """Return the reviewer that `args` or the environment names, or None without `--review`."""
    choices = args.reviewer_command, args.reviewer_url, args.reviewer_model
    if args.review:
        return select_reviewer(*choices)
    if any(choices):
        raise UsageError("a reviewer is named, but nothing is sent unless you ask. Add --review.")
    return None


def add_review(repo: Repo, ranking: Ranking, settings: Settings, reviewer: Reviewer | None) -> Ranking:
    """Return `ranking` with the findings of `reviewer`, if there is one."""
    return review_change(repo, ranking, settings, reviewer, report_request_progress) if reviewer else ranking


def report_request_progress(finished_count: int, request_count: int) -> None:
    set_progress_message(f"waiting for the reviewer, {finished_count} of {request_count} answered")
