"""Rank the changed files: which to read first, and why.

With no RANGE it ranks this branch against its base, or the last commit if the branch has
nothing of its own. Exit status: 0 done, 1 the gate tripped, 2 could not rank or evaluate the gate.

examples:
  jitrisk                         this branch against its base
  jitrisk HEAD~2                  one commit against its parent
  jitrisk main..topic             from their merge base
  jitrisk --staged                what you are about to commit
  jitrisk --since origin/topic    what is new since the last push, even after a rebase
  jitrisk v1..v2                  a release, summarized by directory
  jitrisk v1..v2 --by commit      the commits of a release
  jitrisk -- services/billing     one part of a monorepo
  jitrisk --coverage lcov.info    with the changed lines that no test ran
  jitrisk --format json --fail-on high
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from jitrisk import __version__
from jitrisk.cli.gate import GATE_HELP, parse_gate_option
from jitrisk.cli.progress import display_progress
from jitrisk.cli.report_options import add_report_options
from jitrisk.cli.review_options import add_review, add_review_options, get_reviewer
from jitrisk.errors import JitriskError
from jitrisk.settings import MODELS, ORDERS, REPORTED_TEST_COUNT, Settings, needs_coverage
from jitrisk.text import sanitize_line
lazy from jitrisk.api import load_settings
lazy from jitrisk.git import web
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.git.target import Target, resolve_target
lazy from jitrisk.ranking import diff_sections, messages
lazy from jitrisk.ranking.gate_policy import GateDecision, GatePolicy
lazy from jitrisk.ranking.pipeline import rank_target
lazy from jitrisk.ranking.results import Ranking
lazy from jitrisk.reporters import codequality, json, markdown, sarif, terminal
lazy from jitrisk.reporters.annotations import build_annotations
lazy from jitrisk.reporters.console import Console, print_warnings
lazy from jitrisk.reporters.html.diff import render_change_page

_TEXT_FORMATS = ("terminal", "markdown", "json")
_ANNOTATION_FORMATS = ("sarif", "codequality")


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk [rank] [RANGE] [OPTIONS] [-- PATH...]"
    add_target_options(parser, formats=(*_TEXT_FORMATS, "html", *_ANNOTATION_FORMATS))
    add = parser.add_argument
    add("--by", choices=("file", "commit"), default="file", help="what to rank (default: file)")
    add("--order", choices=ORDERS, help="priority: by risk for each line read, with no groups")
    add("--all", action="store_true", help="list every file, including the excluded ones")
    add_report_options(parser)
    add("--fail-on", type=parse_gate_option, metavar="GATE", help=GATE_HELP)
    add_review_options(parser)


def add_target_options(
    parser: ArgumentParser, formats: tuple[str, ...] = _TEXT_FORMATS, *, allow_since: bool = True
) -> None:
    """Add the options that select the change and the model. Several commands share them."""
    add = parser.add_argument
    add("range", nargs="?", metavar="RANGE", help="a commit, A..B or A...B")
    add("--base", metavar="REF", help="the branch that this one will merge into")
    add("--staged", "--cached", action="store_true", help="rank the staged changes")
    add("--worktree", action="store_true", help="rank all uncommitted changes, with untracked files")
    if allow_since:
        add("--since", metavar="REV", help="only what is new since this earlier version of the branch")
    add("--model", choices=MODELS, default="wqs", help="paper and qs are the WQS paper's own (default: wqs)")
    add("--format", choices=formats, default="terminal")
    add("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")
    parser.set_defaults(paths=[], order="reading", since=None, coverage=[], findings=[])


@contextmanager
def open_target(args: Namespace) -> Iterator[tuple[Repo, Target, Settings]]:
    """Open the repository, and yield it with the target and settings that `add_target_options` selected."""
    with display_progress("reading history"), Repo() as repo:
        settings = load_settings(
            repo,
            paths=args.paths,
            model=args.model,
            order=args.order,
            cache=args.cache,
            coverage=args.coverage,
            findings=args.findings,
        )
        target = resolve_target(
            repo, args.range, base=args.base, staged=args.staged, worktree=args.worktree, since=args.since
        )
        yield repo, target, settings


def run_command(args: Namespace) -> int:
    by_commit = args.by == "commit"
    if by_commit and args.format == "html":
        raise JitriskError("--format html shows the whole change, not its commits. Leave out --by commit.")
    if by_commit and args.format in _ANNOTATION_FORMATS:
        raise JitriskError(f"--format {args.format} annotates lines, not commits. Leave out --by commit.")
    if needs_coverage(args.fail_on) and not args.coverage:
        raise JitriskError("--fail-on untested needs a coverage report. Pass one with --coverage FILE.")
    if by_commit and args.review:
        raise JitriskError("--review reads the whole change, not its commits. Leave out --by commit.")
    reviewer = get_reviewer(args)

    with open_target(args) as (repo, target, settings):
        ranking = rank_target(
            repo,
            target,
            settings,
            include_commits=by_commit or args.format == "json",
            test_count=REPORTED_TEST_COUNT if args.format in ("json", "markdown") else 0,
            include_release=bool(args.range or args.base) and args.format in _TEXT_FORMATS,
        )
        gate_decision = GatePolicy(repo, target, args.fail_on).evaluate(ranking, settings)
        ranking = add_review(repo, ranking, settings, reviewer)
        # These formats read file contents, so they need the repository to be open.
        if args.format == "html":
            commit_url_prefix = web.get_commit_url_prefix(repo)
            page = render_change_page(repo, ranking, commit_url_prefix, expand_all=args.all)
        elif args.format in _ANNOTATION_FORMATS:
            annotations = build_annotations(ranking, diff_sections.build_flagged_sections(repo, ranking))

    match args.format:
        case "html":
            sys.stdout.buffer.write(page)
        case "json":
            sys.stdout.write(json.render_ranking(ranking))
        case "sarif":
            sys.stdout.write(sarif.render_sarif(ranking, annotations, __version__))
        case "codequality":
            sys.stdout.write(codequality.render_code_quality_report(annotations))
        case "markdown":
            sys.stdout.write(markdown.render_ranking(ranking, by_commit=by_commit, show_all=args.all))
        case _:
            console = Console(sys.stdout)
            sys.stdout.write(
                terminal.render_ranking(ranking, console, by_commit=by_commit, show_all=args.all)
            )
            is_default_target = not (args.range or args.base or args.since or target.is_uncommitted)
            if is_default_target and not ranking.files:
                print(console.apply_style("For changes that are not yet committed, add --worktree.", "dim"))
    return report_gate_result(ranking, gate_decision)


def report_gate_result(ranking: Ranking, decision: GateDecision) -> int:
    """Print the warnings of `ranking` and the message of `decision`. Return the exit status."""
    result = decision.result
    print_warnings(map(messages.format_diagnostic, result.filter_unreported(ranking.diagnostics)))
    if decision.message:
        print(f"jitrisk: {sanitize_line(decision.message)}", file=sys.stderr)
    return result.exit_status
