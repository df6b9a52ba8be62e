"""Backtests several repositories, and prints the tables on review order, files, gates and triage for docs/quality.md.

usage: python benchmarks/quality.py OUTPUT_DIRECTORY REPOSITORY[=trailers]... [--commits N]

With `=trailers`, only the fixes that name the commit that they fix are used as labels.
Each backtest's summary is saved in OUTPUT_DIRECTORY, and is reused by a later run with the same arguments.
Use a new directory after changing jitrisk. Confidence intervals are from a bootstrap of whole repositories.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from common import create_argument_parser, get_repository_name, print_markdown_table
from jitrisk.evaluation.backtest import BacktestOptions, run_backtest
from jitrisk.evaluation.recall import REVIEW_ORDERS
from jitrisk.evaluation.summary import summarize_backtest
from jitrisk.git.repo import Repo
from jitrisk.history.szz import GAP_DAYS, FixRules
from jitrisk.settings import Level, Settings

FILE_MEASURES = ["auc", "first_file", "effort_before", "recall_20"]
# Line recall at 20% of the effort is measured within each large change, and over all changes together.
RECALL_SCOPES = ("within", "over_many")
RESAMPLE_COUNT = 2000


class RepositorySpec(NamedTuple):
    path: str
    trailers_only: bool


def parse_repository_spec(argument):
    path, _, label_source = argument.partition("=")
    if label_source not in ("", "trailers"):
        raise argparse.ArgumentTypeError(f"invalid label source '{label_source}': expected 'trailers'")
    return RepositorySpec(path, trailers_only=bool(label_source))


def load_or_run_backtest(spec, commit_count, output_directory):
    """Return the JSON summary of a backtest of `spec`. Run it unless `output_directory` has that summary."""
    suffix = "-trailers" if spec.trailers_only else ""
    summary_path = output_directory / f"{get_repository_name(spec.path)}-{commit_count}{suffix}.json"
    if not summary_path.exists():
        fix_rules = FixRules(keywords=not spec.trailers_only, trailers=True)
        options = BacktestOptions(commit_count, GAP_DAYS, fix_rules, include_paper_models=False)
        with Repo(spec.path) as repo:
            result = run_backtest(repo, Settings(cache=False), options)
        summary_path.write_text(json.dumps(summarize_backtest(result, options)))
    return json.loads(summary_path.read_text())


def list_level_counts(summary, level):
    """Return the records that count the files with `level` in `summary`: one for existing files, one for new."""
    return [group[level] for group in summary["levels"].values() if level in group]


def extract_repository_scores(summary):
    """Return the figures of one repository by column name. A recall column is named "<scope> <order>"."""
    recall = summary["reach_20"]
    high_file_count = sum(counts["files"] for counts in list_level_counts(summary, Level.HIGH))
    return {
        "large": recall["large_defective_changes"],
        **{
            f"{scope} {order}": recall[scope][order]["value"]
            for scope in RECALL_SCOPES
            for order in REVIEW_ORDERS
        },
        "auc": summary["rankers"]["jitrisk"]["auc"],
        "high": high_file_count / summary["files"],
    }


def format_estimate(scores, compute_statistic):
    """Return `compute_statistic(scores)` with its 95% interval. `scores` has one row for each repository."""
    resampled_indexes = np.random.RandomState(0).randint(len(scores), size=(RESAMPLE_COUNT, len(scores)))
    resampled_values = [compute_statistic(scores.iloc[indexes]) for indexes in resampled_indexes]
    lower_bound, upper_bound = np.percentile(resampled_values, [2.5, 97.5])
    return f"{compute_statistic(scores):.3f} ({lower_bound:.3f} to {upper_bound:.3f})"


def compute_ratio_to_path_order(scores):
    return scores["within jitrisk"].mean() / scores["within path_order"].mean()


def compute_wqs_gain(scores):
    """Return how much WQS adds to the recall of ordering by exposure alone."""
    return (scores["over_many jitrisk"] - scores["over_many exposure"]).mean()


def print_review_order_tables(summaries_by_name):
    """Print each repository's figures, and the mean recall of each review order."""
    scores = pd.DataFrame(map(extract_repository_scores, summaries_by_name.values())).astype(float)
    columns = ["large", "within jitrisk", "within path_order", "over_many jitrisk", "auc", "high"]
    labels = [f"{name} `{summary['head'][:8]}`" for name, summary in summaries_by_name.items()]
    column_values = [scores[column].round(3) for column in columns]
    print_markdown_table(["Repository", *columns], zip(labels, *column_values, strict=True))

    order_rows = [
        [order, *(format_estimate(scores[f"{scope} {order}"], pd.Series.mean) for scope in RECALL_SCOPES)]
        for order in REVIEW_ORDERS
    ]
    print_markdown_table(["Order", "Within", "Over many"], order_rows)
    print(f"Within, over path order's: {format_estimate(scores, compute_ratio_to_path_order)}")
    print(f"Gained by WQS over many: {format_estimate(scores, compute_wqs_gain)}")


def print_ranker_table(summaries):
    """Print the mean of each of FILE_MEASURES for each ranker. Undefined values are skipped."""
    rows = []
    for ranker in summaries[0]["rankers"]:
        measures = pd.DataFrame([summary["rankers"][ranker] for summary in summaries])[FILE_MEASURES]
        rows.append([ranker, *(f"{mean:.2f}" for mean in measures.astype(float).mean())])
    print_markdown_table(["Ranker", *FILE_MEASURES], rows)


def print_level_counts(summaries):
    for level in (Level.HIGH, Level.MEDIUM, Level.LOW):
        level_counts = [counts for summary in summaries for counts in list_level_counts(summary, level)]
        file_count = sum(counts["files"] for counts in level_counts)
        defective_count = sum(counts["defective"] for counts in level_counts)
        print(f"{level} files {file_count} defective {defective_count}")


def print_gate_failure_rates(summaries):
    for level in (Level.HIGH, Level.MEDIUM):
        rates = [summary["gates"][level]["tripped"] / summary["gates"][level]["of"] for summary in summaries]
        print(
            f"fail_on: {level} fails {np.mean(rates):.0%} of changes ({min(rates):.0%} to {max(rates):.0%})"
        )


def extract_triage_scores(triage):
    """Return the counts of one repository, and the shares of the low-risk lane and of the riskiest 10%."""
    lane = next(lane for lane in triage["low_risk"] if lane["configured"])
    return {
        "changes": triage["changes"],
        "defective": triage["defective_changes"],
        "lane": lane["share"],
        "defective in lane": lane["defective_share"],
        "lane by lines added": lane["lines_added_defective_share"],
        "defective in riskiest 10%": triage["riskiest_10"]["defective_share"],
        "riskiest by lines added": triage["riskiest_10"]["lines_added_defective_share"],
    }


def print_triage_tables(summaries_by_name):
    """Print each repository's figures for whole changes, their means, and the means at each threshold."""
    triages = {name: summary["triage"] for name, summary in summaries_by_name.items() if summary["triage"]}
    scores = pd.DataFrame(map(extract_triage_scores, triages.values()), index=list(triages))
    share_columns = scores.columns[2:]
    rows = [
        [name, change_count, defective_count, *(f"{share:.1%}" for share in shares)]
        for name, change_count, defective_count, *shares in scores.itertuples()
    ]
    rows.append(["Mean", "", "", *(format_estimate(scores[name], pd.Series.mean) for name in share_columns)])
    print_markdown_table(["Repository", *scores.columns], rows)

    measures = ["share", "defective_share", "lines_added_defective_share"]
    lanes = pd.DataFrame([*triage["low_risk"] for triage in triages.values()])
    print_markdown_table(
        ["low_risk", *measures], lanes.groupby("percentile")[measures].mean().round(3).itertuples()
    )


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("output_directory", type=Path, metavar="OUTPUT_DIRECTORY")
    parser.add_argument(
        "repositories", nargs="+", type=parse_repository_spec, metavar="REPOSITORY[=trailers]"
    )
    parser.add_argument(
        "--commits",
        type=int,
        default=5000,
        metavar="N",
        help="commits to replay in each (default: %(default)s)",
    )
    args = parser.parse_args()
    args.output_directory.mkdir(parents=True, exist_ok=True)

    summaries_by_name = {}
    for spec in args.repositories:
        summary = load_or_run_backtest(spec, args.commits, args.output_directory)
        if summary["reach_20"] is None:
            sys.exit(
                f"{spec.path} has no defective line in its last {args.commits} commits: increase --commits"
            )
        summaries_by_name[get_repository_name(spec.path)] = summary

    print_review_order_tables(summaries_by_name)
    summaries = list(summaries_by_name.values())
    print_ranker_table(summaries)
    print_level_counts(summaries)
    print_gate_failure_rates(summaries)
    print_triage_tables(summaries_by_name)


if __name__ == "__main__":
    main()
