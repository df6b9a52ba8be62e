"""Repeat the papers' experiments on their public data, and print our figures beside theirs.

examples:
  jitrisk study changes kamei/ --plot changes.png
  jitrisk study classes dambros/ --format csv
  jitrisk study quality smartshark/
"""

import argparse
from contextlib import nullcontext
from pathlib import Path

from jitrisk.cli import study_quality
from jitrisk.cli.main import build_parser_options
from jitrisk.cli.research_options import get_image_format, parse_image_path
from jitrisk.errors import JitriskError
lazy from jitrisk.reporters.text_tables import print_warning
lazy from jitrisk.research.studies import changes, classes, output
lazy from jitrisk.research.studies.plot import plot_study
lazy from jitrisk.tables import write

_CHANGES_HELP = """Rank code changes: Tables 3 to 6 and Figure 1 of Ulan et al. (2021).

DIR holds the tables of Kamei et al.: bugzilla.csv, columba.csv, jdt.csv, mozilla.csv,
platform.csv and postgres.csv. Any may be absent. github.com/WeiFoo/RevisitUnsupervised has them.

examples:
  jitrisk study changes kamei/ --plot changes.png
"""
_CLASSES_HELP = """Rank classes: Tables 9 and 10 and Figure 2 of Ulan et al. (2021).

DIR holds the data of D'Ambros et al., from bug.inf.usi.ch: the directories eclipse, equinox, lucene,
mylyn and pde, each with single-version-ck-oo.csv, weighted-churn.csv and lin-ent.csv. Any directory
may be absent, or be one joined table such as eclipse.csv.

examples:
  jitrisk study classes dambros/ --plot classes.png
"""


def configure_parser(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(dest="study", metavar="STUDY", required=True)

    def add_study_parser(name: str, help_text: str) -> argparse.ArgumentParser:
        summary = help_text.partition("\n")[0]
        return subparsers.add_parser(name, help=summary, **build_parser_options(help_text))

    changes_parser = add_study_parser("changes", _CHANGES_HELP)
    classes_parser = add_study_parser("classes", _CLASSES_HELP)
    for study_parser in (changes_parser, classes_parser):
        study_parser.add_argument("data_directory", metavar="DIR", type=Path, help="the data")
        study_parser.add_argument(
            "--plot", metavar="FILE", type=parse_image_path, help="write the box plots: .png, .svg or .pdf"
        )
        study_parser.add_argument(
            "--format",
            choices=["terminal", "markdown", "json", "csv"],
            default="terminal",
            help="json and csv add quartiles, p-values and effect sizes",
        )
    classes_parser.add_argument("--seed", metavar="N", type=int, default=0, help="for the folds (default: 0)")
    study_quality.configure_parser(add_study_parser("quality", study_quality.__doc__ or ""))


def run_command(args: argparse.Namespace) -> int:
    if args.study == "quality":
        return study_quality.run_command(args)
    if not args.data_directory.is_dir():
        raise JitriskError(
            f"{args.data_directory} is not a directory. See `jitrisk study {args.study} --help`."
        )

    # Open the plot file first, so that a missing directory fails before the slow study.
    with write.open_output(args.plot) if args.plot else nullcontext() as plot_stream:
        study = (
            changes.run_study(args.data_directory)
            if args.study == "changes"
            else classes.run_study(args.data_directory, args.seed)
        )
        for warning in study.warnings:
            print_warning(warning)
        if args.format in ("json", "csv"):
            output.write_records(study, args.format)
        else:
            output.print_tables(study, args.format == "markdown")
        if plot_stream:
            plot_study(plot_stream, get_image_format(args.plot), study)
    return 0
