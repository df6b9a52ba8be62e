"""Write a labelled, cleaned table of file changes as CSV, for training or studying defect models.

One row for each commit and file: change metrics, code metrics, and whether a later fix blamed it.
The cleaning is that of Fidandan and Buzluca; a summary says what each rule removed.

examples:
  jitrisk dataset -o changes.csv
  jitrisk dataset --bug-ids bugs.txt --until 2017-12-31 -o changes.csv -- '*.java'
  jitrisk dataset --raw -o all.csv                    every row, with the rules that match it
  jitrisk dataset --from knox.csv.gz -o clean.csv     clean a table that others mined
"""

import argparse
import os
import sys
from contextlib import redirect_stdout
from datetime import date
from pathlib import Path

from jitrisk.cli.research_options import add_rule_options
from jitrisk.errors import JitriskError
lazy from jitrisk.reporters.text_tables import print_warning
lazy from jitrisk.research.dataset import layout, rules, summary
lazy from jitrisk.research.dataset.build import build_dataset
lazy from jitrisk.research.dataset.load import load_dataset
lazy from jitrisk.research.dataset.write import write_dataset
lazy from jitrisk.tables.write import open_output


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.usage = "jitrisk dataset [REVISION | --from TABLE] [OPTIONS] [-- PATH...]"
    parser.set_defaults(paths=[])
    add = parser.add_argument
    add("revision", nargs="?", metavar="REVISION", help="the end of the history to mine (default: HEAD)")
    add("-o", "--output", metavar="FILE", help="write the table here (default: stdout)")
    add("--bug-ids", metavar="FILE", help="the tracker's bug ids, one a line, for ITS labels")
    add(
        "--until",
        type=parse_date,
        metavar="DATE",
        help="no rows after this day; later fixes still label them",
    )
    add("--from", dest="table", metavar="TABLE", help="clean this table instead of mining the repository")
    add("--label", choices=("adhoc", "its"), help="the labels to clean by (default: its, if there are any)")
    add("--raw", action="store_true", help="keep every row, and name the rules that match it")
    add_rule_options(parser)


def parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a date such as 2017-12-31") from None


def run_command(args: argparse.Namespace) -> int:
    skipped_rules = rules.parse_rule_names(args.skip)
    _validate_arguments(args)
    if args.table:
        _, table, warnings = load_dataset(args.table)
    else:
        table, warnings = build_dataset(args.revision or "HEAD", args.until, args.bug_ids, args.paths)
    label_sources = layout.list_label_sources(table)
    label_source = args.label or label_sources[-1]
    if label_source not in label_sources:
        raise JitriskError(f"the table has no {label_source} labels. Use --label {label_sources[0]}.")
    matches = rules.match_rules(table, label_source, args.gap, skipped_rules)
    with open_output(args.output) as stream:
        write_dataset(stream, table, matches, raw=args.raw)
    for warning in warnings + matches.format_warnings():
        print_warning(warning)
    # If the CSV went to stdout, the summary must not be mixed into it.
    with redirect_stdout(sys.stderr if args.output in (None, "-") else sys.stdout):
        summary.print_summary(table, label_source, matches)
    return 0


def _validate_arguments(args: argparse.Namespace) -> None:
    """Reject conflicting options and an unusable output path, before the slow mining starts."""
    if args.table and (args.revision or args.until or args.bug_ids or args.paths):
        raise JitriskError("a revision, paths, --until and --bug-ids are for mining. Drop them, or --from.")
    if args.label == "its" and not (args.table or args.bug_ids):
        raise JitriskError("ITS labels come from the tracker's bug ids. Give them with --bug-ids FILE.")
    if args.output in (None, "-"):
        return
    output_path = Path(args.output).resolve()
    input_paths = [Path(path).resolve() for path in (args.table, args.bug_ids) if path]
    if output_path in input_paths:
        raise JitriskError(f"{args.output} is also the input, and would be overwritten. Name another file.")
    is_writable = Path(args.output).exists() or os.access(output_path.parent, os.W_OK)
    if output_path.is_dir() or not is_writable:
        raise JitriskError(f"cannot write {args.output}. Name a file in a writable directory.")
