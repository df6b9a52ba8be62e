"""Print the commit messages, and then the change in review order: read first, read next, the rest.

It takes the ranges of `jitrisk rank`, and uses git's pager, colors and diff.context. The chunks to read
first are shown inside their whole function. Moved and repeated code, comments and generated files are
collapsed to one line each. Tests and docs come last.

examples:
  jitrisk diff                    this branch against its base
  jitrisk diff --staged           what you are about to commit
  jitrisk diff --order path       in git's order, with the chunks to read first marked
  jitrisk diff main..topic --all  every changed line, with nothing collapsed
  jitrisk diff --format html > change.html
"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from math import inf

from jitrisk.cli.rank import add_target_options, open_target
from jitrisk.cli.report_options import add_report_options
from jitrisk.cli.review_options import add_review, add_review_options, get_reviewer
lazy from jitrisk.git import pager, web
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.models.tiers import Tier
lazy from jitrisk.ranking import commit_details, diff_sections
lazy from jitrisk.ranking.diff_sections import ContextOptions
lazy from jitrisk.ranking.pipeline import rank_target
lazy from jitrisk.reporters import diff
lazy from jitrisk.reporters.html.diff import render_change_page


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk diff [RANGE] [OPTIONS] [-- PATH...]"
    add_target_options(parser, formats=("terminal", "html"))
    add_report_options(parser)
    add = parser.add_argument
    add("--all", action="store_true", help="expand everything that is collapsed")
    add(
        "--order",
        dest="section_order",
        choices=("reading", "path"),
        default="reading",
        help="path: git's order",
    )
    add(
        "-U",
        "--unified",
        type=_parse_line_count,
        metavar="N",
        help="show N lines of context around every chunk",
    )
    add("-W", "--function-context", action="store_true", help="show every chunk inside its whole function")
    add("--color", choices=("always", "never", "auto"), help="the default is git's color.diff")
    add("--no-pager", dest="use_pager", action="store_false", help="write straight to the terminal")
    add_review_options(parser)


def _parse_line_count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"invalid line count '{text}': expected a whole number")
    return int(text)


def run_command(args: Namespace) -> int:
    reviewer = get_reviewer(args)
    with open_target(args) as (repo, target, settings):
        ranking = rank_target(repo, target, settings)
        ranking = add_review(repo, ranking, settings, reviewer)
        context = _select_context(repo, args)
        if args.format == "html":
            page = render_change_page(
                repo,
                ranking,
                web.get_commit_url_prefix(repo),
                expand_all=args.all,
                context=context,
                is_path_order=args.section_order == "path",
            )
            sys.stdout.buffer.write(page)
            return 0
        sections = diff_sections.build_sections(repo, ranking, expand_all=args.all, context=context)
        commentary = diff.DiffCommentary(
            commit_details.read_commit_messages(repo, ranking),
            commit_details.read_fix_details(repo, commit_details.list_undone_fixes(ranking)),
        )
        display = pager.read_display_settings(repo, color=args.color, use_pager=args.use_pager)
    if args.section_order == "path":
        sections = diff_sections.sort_sections_by_path(ranking, sections)
    pager.write_output(diff.render_diff(ranking, sections, display.colors, commentary), display.pager)
    return 0


def _select_context(repo: Repo, args: Namespace) -> ContextOptions:
    context = ContextOptions()
    if args.unified is not None:
        context = ContextOptions(args.unified, function_tiers=())
    elif (line_count := pager.read_context_line_count(repo)) is not None:
        context = ContextOptions(line_count)
    return ContextOptions(context.line_count, tuple(Tier), inf) if args.function_context else context
