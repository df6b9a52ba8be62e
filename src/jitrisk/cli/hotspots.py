"""Rank every source file of a snapshot: where the code base is most likely to break.

It reads the committed code and its history, and needs no labels.

examples:
  jitrisk hotspots                          the files of HEAD
  jitrisk hotspots v2.0 -- src/net          one part of a release
  jitrisk hotspots --since v2.0             what to test before the next one
  jitrisk hotspots --by folder
  jitrisk hotspots --format html > hotspots.html
  jitrisk hotspots --backtest               would it have foreseen last year's fixes?
"""

import sys
from argparse import ArgumentParser, Namespace

from jitrisk.cli.progress import display_progress
from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.api import load_settings
lazy from jitrisk.evaluation.hotspots_backtest import run_backtest
lazy from jitrisk.features.context import AnalysisContext
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.hotspots import files
lazy from jitrisk.hotspots.model import HotspotRanking
lazy from jitrisk.hotspots.pipeline import HotspotAnalyzer
lazy from jitrisk.reporters.console import Console, print_warnings
lazy from jitrisk.reporters.hotspots import explain, messages, serializers, terminal
lazy from jitrisk.reporters.html import hotspots as hotspots_page
lazy from jitrisk.reporters.json import format_document
lazy from jitrisk.settings import Settings
lazy from jitrisk.tables.write import write_csv


class HotspotMatch(NamedTuple):
    """A hotspot ranking, and the path in it that `jitrisk explain` was asked about."""

    ranking: HotspotRanking
    path: str


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk hotspots [REV] [OPTIONS] [-- PATH...]"
    add = parser.add_argument
    add("revision", nargs="?", default="HEAD", metavar="REV", help="the commit to rank (default: HEAD)")
    add("--by", choices=("file", "folder", "class"), default="file", help="what to rank (default: file)")
    add("--since", metavar="REV", help="keep the files that changed since this commit")
    add("--order", choices=("risk", "priority"), default="risk", help="priority: by risk for each line")
    add("--all", action="store_true", help="list every row, and the excluded files")
    add("--format", choices=("terminal", "json", "csv", "html"), default="terminal")
    add("--backtest", action="store_true", help="score the ranking of a year before REV on the fixes since")
    add("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")
    parser.set_defaults(paths=[])


def run_command(args: Namespace) -> int:
    if args.backtest and (args.by != "file" or args.since or args.format == "html"):
        raise JitriskError("--backtest scores all the files. Leave out --by, --since and --format html.")
    with Repo() as repo:
        settings = load_settings(repo, paths=args.paths, cache=args.cache)
        with AnalysisContext(repo, settings) as context:
            if args.backtest:
                _print_backtest(context, args)
            else:
                _print_ranking(context, args)
    return 0


def _print_ranking(context: AnalysisContext, args: Namespace) -> None:
    analyzer = HotspotAnalyzer(context, args.revision, display_progress)
    ranking = analyzer.rank_hotspots(unit=args.by, order=args.order, since=args.since)
    if args.format == "terminal":
        analyzer.add_fixed_functions(ranking.rows if args.all else ranking.rows[: terminal.MAX_ROWS])
        sys.stdout.write(terminal.render_hotspots(ranking, Console(sys.stdout), show_all=args.all))
    else:
        analyzer.add_fixed_functions(ranking.rows if args.by == "file" else [*ranking.files, *ranking.rows])
        with display_progress("writing the report"):
            if args.format == "csv":
                write_csv(sys.stdout.buffer, *serializers.build_csv_table(ranking))
            elif args.format == "html":
                sys.stdout.buffer.write(hotspots_page.render_hotspots_page(ranking).encode())
            else:
                sys.stdout.buffer.write(format_document(serializers.serialize_hotspots(ranking)).encode())
    print_warnings(messages.format_warnings(ranking))


def _print_backtest(context: AnalysisContext, args: Namespace) -> None:
    result = run_backtest(context, args.revision, display_progress)
    if args.format == "csv":
        write_csv(sys.stdout.buffer, *serializers.build_backtest_csv_table(result))
    elif args.format == "json":
        sys.stdout.write(format_document(serializers.serialize_backtest(result)))
    else:
        sys.stdout.write(terminal.render_backtest(result, Console(sys.stdout)))
    print_warnings(messages.format_warnings(result.ranking))


def find_hotspot(
    repo: Repo, settings: Settings, revision: str, candidate_paths: tuple[str, ...]
) -> HotspotMatch | None:
    """Rank `revision` for the first of `candidate_paths` that is a source file in it. Return None if none is."""
    # Check the path before ranking the whole snapshot, so that a typo fails quickly.
    source_blobs = files.list_source_blobs(repo, revision, settings.paths)
    path = next((candidate for candidate in candidate_paths if candidate in source_blobs), None)
    if not path:
        return None
    with AnalysisContext(repo, settings) as context:
        analyzer = HotspotAnalyzer(context, revision)
        ranking = analyzer.rank_hotspots()
        analyzer.add_fixed_functions([file for file in ranking.files if file.path == path])
    return HotspotMatch(ranking, path)


def print_hotspot(match: HotspotMatch, output_format: str) -> None:
    """Print the explanation of one file's hotspot rank."""
    ranking, path = match
    file = next((file for file in ranking.files if file.path == path), None)
    if output_format == "json":
        sys.stdout.write(format_document(explain.serialize_explanation(ranking, path, file)))
    elif output_format == "markdown":
        sys.stdout.write(explain.render_markdown(ranking, path, file))
    else:
        sys.stdout.write(explain.render_terminal(ranking, path, file, Console(sys.stdout)))
    print_warnings(messages.format_warnings(ranking))
