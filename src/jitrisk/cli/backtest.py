"""Would it have found our bugs? Rank past commits again, and compare with what was fixed later.

Each commit is ranked from what was known before it. A file change counts as defective if a later fix
removed lines that it wrote (SZZ), or named it: in a revert, or after `Fixes:`, `Regression in`,
`introduced by` or `broken by`.

examples:
  jitrisk backtest
  jitrisk backtest --commits 1000 --plot curve.png
  jitrisk backtest --since 2024-01-01 --until 2024-12-31
  jitrisk backtest --bug-ids bugs.txt        fixes are the commits that mention these ids
  jitrisk backtest --labels labels.csv       your own commit,path,buggy
  jitrisk backtest --labeller pydriller      labels that jitrisk did not make
  jitrisk backtest --review --sample 30      does your language model help?
  jitrisk backtest --format csv > rows.csv
"""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import ExitStack
from datetime import UTC, date, datetime, time

from jitrisk.cli.research_options import get_image_format, parse_days, parse_image_path
from jitrisk.cli.review_options import add_review_options, get_reviewer
from jitrisk.concurrency.forks import allow_forking
from jitrisk.errors import JitriskError
from jitrisk.text import format_json
lazy from jitrisk.api import load_settings
lazy from jitrisk.cli.backtest_review import run_review_backtest
lazy from jitrisk.evaluation.backtest import BacktestOptions, run_backtest
lazy from jitrisk.evaluation.plot import plot_effort_curves
lazy from jitrisk.evaluation.replay import COMMIT
lazy from jitrisk.evaluation.summary import summarize_backtest
lazy from jitrisk.evaluation.terminal import print_backtest_report
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.history.szz import GAP_DAYS, FixRules
lazy from jitrisk.reporters.text_tables import print_warning
lazy from jitrisk.settings import Settings
lazy from jitrisk.tables.bug_ids import read_bug_ids
lazy from jitrisk.tables.write import open_output, write_csv

_DEFAULT_PAIR_COUNT = 40


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk backtest [OPTIONS] [-- PATH...]"
    add = parser.add_argument
    add(
        "--commits",
        type=_parse_positive_integer,
        default=5000,
        metavar="N",
        help="how many to replay (default: 5000)",
    )
    add("--since", type=_parse_date, metavar="DATE", help="the first day to replay, as YYYY-MM-DD")
    add("--until", type=_parse_date, metavar="DATE", help="the last day to replay; later fixes still count")
    add("--gap", type=parse_days, metavar="DAYS", help="leave out commits younger than this (default: 90)")
    add("--fixes", choices=("keywords", "trailers"), help="use this source of fixes alone (default: both)")
    add("--bug-ids", metavar="FILE", help="fixes are the commits that mention one of these tracker ids")
    add("--labels", metavar="FILE", help="a table of commit,path,buggy, in place of fixes")
    add("--labeller", choices=("jitrisk", "pydriller"), help="whose SZZ blames the fixes (default: jitrisk)")
    add("--format", choices=("terminal", "json", "csv"), default="terminal", help="csv: a row for each file")
    add("--all", action="store_true", help="show every measure, and the paper's models")
    add(
        "--plot",
        type=parse_image_path,
        metavar="FILE",
        help="draw effort against defects, as .png, .svg or .pdf",
    )
    add("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")
    add_review_options(parser, help="measure a language model on a sample of past changes")
    add(
        "--sample",
        type=_parse_positive_integer,
        metavar="N",
        help=f"for --review: N defective changes and N clean ones (default: {_DEFAULT_PAIR_COUNT})",
    )
    parser.set_defaults(paths=[])


def _parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"invalid date '{text}': expected YYYY-MM-DD") from None


def run_command(args: Namespace) -> int:
    _validate_arguments(args)
    reviewer = get_reviewer(args)

    with ExitStack() as stack:
        if args.plot:  # Open the file first, so that a missing directory fails before the slow replay.
            plot_stream = stack.enter_context(open_output(args.plot))
        repo = stack.enter_context(Repo())
        settings = load_settings(repo, paths=args.paths, cache=args.cache)
        options = _build_backtest_options(args, settings)
        if reviewer:
            run_review_backtest(
                repo, settings, options, reviewer, args.sample or _DEFAULT_PAIR_COUNT, args.format
            )
            return 0
        allow_forking()
        result = run_backtest(repo, settings, options)
        table = result.table
        if args.format == "csv":
            with open_output(None) as stream:
                write_csv(stream, table.columns, table.itertuples(index=False, name=None))
        elif args.format == "json":
            print(format_json(summarize_backtest(result, options), indent=2))
        else:
            print_backtest_report(summarize_backtest(result, options), show_all=args.all)
        for warning in result.warnings:
            print_warning(f"warning: {warning}")
        if args.plot:
            commits = table[table["unit"] == COMMIT]
            if commits["buggy"].nunique() < 2:
                raise JitriskError("a plot needs defective and clean changes. Replay more with --commits.")
            plot_effort_curves(plot_stream, get_image_format(args.plot), commits)
    return 0


def _build_backtest_options(args: Namespace, settings: Settings) -> BacktestOptions:
    use_default_sources = not (args.fixes or args.bug_ids)
    fix_rules = FixRules(
        keywords=use_default_sources or args.fixes == "keywords",
        trailers=(use_default_sources and args.labeller != "pydriller") or args.fixes == "trailers",
        ids=read_bug_ids(args.bug_ids) if args.bug_ids else frozenset(),
        pattern=settings.fix_pattern,
    )
    gap_days = GAP_DAYS if args.gap is None else args.gap
    labeller = args.labeller or "jitrisk"
    include_paper_models = args.all or args.format != "terminal"
    return BacktestOptions(
        args.commits,
        gap_days,
        fix_rules,
        labeller,
        args.labels,
        include_paper_models,
        min_timestamp=datetime.combine(args.since, time.min, UTC).timestamp() if args.since else -math.inf,
        max_timestamp=datetime.combine(args.until, time.max, UTC).timestamp() if args.until else math.inf,
    )


def _validate_arguments(args: Namespace) -> None:
    """Raise `JitriskError` if `args` has conflicting options."""
    if args.since and args.until and args.since > args.until:
        raise JitriskError(f"--since {args.since} is after --until {args.until}. Swap them.")
    labeling_options = {
        "--gap": args.gap,
        "--fixes": args.fixes,
        "--bug-ids": args.bug_ids,
        "--labeller": args.labeller,
    }
    given_flags = [flag for flag, value in labeling_options.items() if value is not None]
    if args.labels and given_flags:
        raise JitriskError(f"--labels already says which changes are defective. Leave out {given_flags[0]}.")
    # A labels file has no line numbers, which reach needs.
    unsupported = {
        "--labels": args.labels,
        "--plot": args.plot,
        "--all": args.all,
        "--format csv": args.format == "csv",
    }
    if args.review and (flag := next(filter(unsupported.get, unsupported), None)):
        raise JitriskError(f"--review has its own labels and report. Leave out {flag}.")
    if args.sample and not args.review:
        raise JitriskError("--sample applies only to a reviewer. Add --review, or use --commits.")
    if args.labeller == "pydriller" and args.fixes == "trailers":
        raise JitriskError(
            "a trailer names its commit, so PyDriller has nothing to blame. Leave out one option."
        )
