"""Repeat Fidandan and Buzluca's experiment: do models do better on cleaned data?

Trains on raw and on cleaned file changes, within each project and across projects, and prints
the paper's Tables 5 and 6 beside ours. Each table is one project, in SmartSHARK's layout or
from `jitrisk dataset --raw`.

examples:
  jitrisk study quality smartshark/
  jitrisk study quality knox.csv eagle.csv --classifier logistic --format json
"""

import argparse

from jitrisk.cli.research_options import add_rule_options
from jitrisk.text import format_json
lazy from jitrisk.research.dataset import rules
lazy from jitrisk.research.quality import experiment, projects, report


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables", nargs="+", metavar="TABLE", help="a project's table, or a directory of them"
    )
    parser.add_argument(
        "--classifier", choices=("forest", "logistic"), default="forest", help="default: a random forest"
    )
    parser.add_argument(
        "--format", choices=("terminal", "json"), default="terminal", help="json adds each project's figures"
    )
    add_rule_options(parser)


def run_command(args: argparse.Namespace) -> int:
    loaded_projects = projects.load_projects(args.tables, args.gap, rules.parse_rule_names(args.skip))
    trials = experiment.plan_trials(loaded_projects)
    pair_scores = experiment.aggregate_by_project_pair(experiment.run_trials(trials, args.classifier))
    medians = report.add_paper_scores(experiment.compute_medians(pair_scores))
    if args.format == "json":
        result = {
            "classifier": args.classifier,
            "medians": medians,
            "projects": pair_scores.to_dict("records"),
        }
        print(format_json(result, indent=2))
    else:
        report.print_results(medians)
    return 0
