"""Show the evidence for one file: earlier fixes, its riskiest chunks, missing files, who knows it,
and its score. RANGE and the options choose the change as they do for `jitrisk rank`.
A source file that did not change is explained as `jitrisk hotspots` ranks it.

examples:
  jitrisk explain src/parser.c              in this branch
  jitrisk explain src/parser.c HEAD~2       in one commit
  jitrisk explain src/parser.c --staged
  jitrisk explain src/parser.c main..topic --format json
"""

import sys
from argparse import ArgumentParser, Namespace

from jitrisk.cli.rank import add_target_options, open_target
from jitrisk.cli.report_options import add_report_options
lazy from jitrisk.api import to_repository_path
lazy from jitrisk.cli import hotspots
lazy from jitrisk.ranking.commit_details import read_fix_details
lazy from jitrisk.ranking.pipeline import rank_target
lazy from jitrisk.ranking.results import RankedFile
lazy from jitrisk.reporters import explain
lazy from jitrisk.reporters.console import Console, print_warnings


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk explain PATH [RANGE] [OPTIONS] [-- PATH...]"
    parser.add_argument("path", metavar="PATH", help="a changed file, or any source file")
    add_target_options(parser, allow_since=False)
    add_report_options(parser)


def run_command(args: Namespace) -> int:
    with open_target(args) as (repo, target, settings):
        # Reports print paths relative to the repository root. Accept those too, from any working directory.
        candidate_paths = (to_repository_path(repo, args.path), args.path)
        ranking = rank_target(repo, target, settings, focus_paths=candidate_paths)
        hotspot_match = None
        is_unchanged = explain.index_files_by_path(ranking).keys().isdisjoint(candidate_paths)
        if ranking.head and is_unchanged:
            hotspot_match = hotspots.find_hotspot(repo, settings, ranking.head, candidate_paths)
        if not hotspot_match:
            file = explain.find_changed_file(ranking, candidate_paths)
            fix_details = read_fix_details(repo, file.evidence.fixes if isinstance(file, RankedFile) else ())

    if hotspot_match:
        hotspots.print_hotspot(hotspot_match, args.format)
        return 0
    if args.format == "json":
        sys.stdout.write(explain.render_json(ranking, file))
    elif args.format == "markdown":
        sys.stdout.write(explain.render_markdown(ranking, file, fix_details))
    else:
        sys.stdout.write(explain.render_terminal(ranking, file, fix_details, Console(sys.stdout)))
    print_warnings(ranking.warnings)
    return 0
