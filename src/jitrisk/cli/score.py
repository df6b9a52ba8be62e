"""Rank the rows of any table of metrics (classes, files, changes), worst first.

The score is the quality score of Ulan et al. (2021): from 0 to 1, and low is bad.
Give the direction of at least one metric; the others follow their correlation with it.

examples:
  jitrisk score classes.csv --id class --higher-is-worse loc --lower-is-worse coverage
  lizard --csv -V src | jitrisk score - --metrics NLOC,CCN,PARAM --higher-is-worse CCN
  jitrisk score changes.tsv.gz --effort churn --format csv > ranked.csv
"""

import argparse
import sys

from jitrisk.errors import JitriskError
lazy from jitrisk.cli import score_output
lazy from jitrisk.reporters.text_tables import print_warning
lazy from jitrisk.research.scoring import score
lazy from jitrisk.tables.read import read_table


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", nargs="?", help="CSV, TSV, ARFF or a workbook; - is stdin")
    for flag, help_text in {
        "--id": "what labels a row (default: the text column that tells the most rows apart)",
        "--metrics": "the columns to score, with commas between them (default: numbers, but not ids or labels)",
        "--higher-is-worse": "metrics in which a high value is bad",
        "--lower-is-worse": "metrics in which a low value is bad",
    }.items():
        parser.add_argument(flag, metavar="COLUMNS", action="append", default=[], help=help_text)
    parser.add_argument("--effort", metavar="COLUMN", help="rank by (1 - score) / effort")
    parser.add_argument(
        "--kind",
        help="in a table of mixed rows: class, function, file, package or all (default: the commonest)",
    )
    parser.add_argument("--model", choices=["wqs", "qs"], default="wqs", help="weighted (default) or not")
    parser.add_argument("--top", metavar="N", type=int, default=20, help="rows to show (default: 20)")
    parser.add_argument(
        "--format",
        choices=["terminal", "markdown", "json", "csv"],
        default="terminal",
        help="json and csv give every row; csv is the input with score and rank added",
    )


def run_command(args: argparse.Namespace) -> int:
    if args.table is None and sys.stdin.isatty():
        raise JitriskError("name a table, or pipe one in. See `jitrisk score --help`.")
    if args.top < 1:
        raise JitriskError("--top needs a number from 1 up.")

    table = read_table(args.table or "-")
    scores = score(
        table,
        id=args.id,
        metrics=args.metrics,
        higher_is_worse=args.higher_is_worse,
        lower_is_worse=args.lower_is_worse,
        model=args.model,
        effort=args.effort,
        kind=args.kind,
    )
    for warning in scores.warnings:
        print_warning(warning)
    if args.format == "csv":
        score_output.write_scored_csv(table, scores)
    elif args.format == "json":
        score_output.write_json(table, scores)
    else:
        score_output.print_report(table, scores, args.top, markdown=args.format == "markdown")
    return 0
