"""Rank open branches, each against its own base: which needs care, and which hardly any?

With no BRANCH it ranks the remote's unmerged branches of the last 30 days. It uses no network,
so fetch first. Exit status: 0 done, 2 could not rank.

examples:
  jitrisk queue
  jitrisk queue --days 7
  jitrisk queue fix-login 'feature/*'
  jitrisk queue 'refs/pull/*/head' --days 30
"""

import sys
import time
from argparse import ArgumentParser, Namespace

from jitrisk.cli.progress import display_progress
from jitrisk.cli.research_options import parse_days
from jitrisk.errors import JitriskError
lazy from jitrisk.api import load_settings
lazy from jitrisk.git.branches import list_branches
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.history.clock import SECONDS_PER_DAY
lazy from jitrisk.ranking.queue import rank_branches
lazy from jitrisk.reporters import queue as reporter
lazy from jitrisk.reporters.console import Console, print_warnings

_DEFAULT_MAX_AGE_DAYS = 30


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk queue [BRANCH...] [OPTIONS]"
    add = parser.add_argument
    add("branches", nargs="*", metavar="BRANCH", help="a branch, or a pattern of refs with * and ?")
    add("--days", type=parse_days, metavar="N", help="leave out older branches (default: 30, without BRANCH)")
    add("--base", metavar="REF", help="the branch that all of them will merge into")
    add("--format", choices=("terminal", "markdown", "json"), default="terminal")
    add("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")


def run_command(args: Namespace) -> int:
    now = int(time.time())
    max_age_days = _DEFAULT_MAX_AGE_DAYS if args.days is None and not args.branches else args.days
    with display_progress("ranking branches"), Repo() as repo:
        settings = load_settings(repo, cache=args.cache)
        if args.base and not repo.resolve_commit(args.base):
            raise JitriskError(f"--base: '{args.base}' is not a commit. Check its spelling, or fetch it.")
        branches = list_branches(repo, args.branches)
        recent_branches = [
            branch
            for branch in branches
            if max_age_days is None or (now - branch.timestamp) // SECONDS_PER_DAY <= max_age_days
        ]
        queue = rank_branches(repo, recent_branches, settings, args.base)

    if args.format == "json":
        sys.stdout.write(reporter.render_json(queue, now))
    elif args.format == "markdown":
        sys.stdout.write(reporter.render_markdown(queue, now))
    else:
        console = Console(sys.stdout)
        sys.stdout.write(reporter.render_terminal(queue, console, now))
        if old_count := len(branches) - len(recent_branches):
            hint = (
                f"Left out: {old_count:,} with no commit in {max_age_days} days. --days changes that limit."
            )
            print(console.apply_style(hint, "dim"))
    print_warnings(reporter.list_warnings(queue))
    return 2 if queue.failures and not queue.entries else 0
