"""Measures how well `jitrisk hotspots` and its baselines predict the next year's fixes.

usage: python benchmarks/hotspots_quality.py REPO...

Each repository is ranked as of one year and two years before its HEAD. Recall is the share of the fixes that
are in the first 20% of the lines. Confidence intervals are from a bootstrap of whole repositories.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from common import create_argument_parser
from timing import JITRISK_EXECUTABLE

MIN_FIXED_FILE_COUNT = 10
"""A snapshot with fewer fixed files is printed, but is too noisy to be included in the means."""
SNAPSHOT_COUNT = 2
RESAMPLE_COUNT = 2000
RANKERS = ("jitrisk", "commits_x_size", "size", "recent_fixes")

# The last two axes of a score array are the ranker and the measure.
JITRISK_INDEX, BASELINE_INDEX = RANKERS.index("jitrisk"), RANKERS.index("commits_x_size")
AUC_INDEX, RECALL_INDEX = 0, 1


def iter_backtests(repository):
    """Yield the JSON backtest of each yearly snapshot of `repository`, newest first, until one fails."""
    revision = "HEAD"
    for _ in range(SNAPSHOT_COUNT):
        command = [
            JITRISK_EXECUTABLE,
            "-C",
            repository,
            "hotspots",
            revision,
            "--backtest",
            "--format",
            "json",
        ]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            print(f"Skipped {repository.name} at {revision[:10]}. {process.stderr}", end="")
            return
        backtest = json.loads(process.stdout)
        yield backtest
        # `head` is the snapshot that was ranked, which is one year before `revision`.
        revision = backtest["head"]


def evaluate_repository(repository):
    """Print each snapshot's scores. Return the score arrays of those that have enough fixed files."""
    snapshot_scores = []
    for backtest in iter_backtests(repository):
        scores = [(backtest["rankers"][name]["auc"], backtest["rankers"][name]["fifth"]) for name in RANKERS]
        score_cells = "  ".join(f"{auc:.3f}/{recall:.2f}" for auc, recall in scores)
        file_counts = f"{backtest['fixed_files']:>4} of {backtest['ranked_files']:>4} files fixed"
        print(f"{repository.name:<13} {backtest['date']}  {file_counts}  {score_cells}", flush=True)
        if backtest["fixed_files"] >= MIN_FIXED_FILE_COUNT:
            snapshot_scores.append(scores)
    return snapshot_scores


def compute_auc_gain(scores):
    return scores[..., JITRISK_INDEX, AUC_INDEX] - scores[..., BASELINE_INDEX, AUC_INDEX]


def compute_recall_ratio(scores):
    return scores[..., JITRISK_INDEX, RECALL_INDEX] / scores[..., BASELINE_INDEX, RECALL_INDEX]


def print_summary(repository_scores):
    """Print the means of `repository_scores`, whose first axis is the repository, and jitrisk's advantage."""
    mean_scores = repository_scores.mean(axis=0)
    for name, (auc, recall) in zip(RANKERS, mean_scores, strict=True):
        print(f"{name:<15} AUC {auc:.3f}, recall {recall:.3f}")

    repository_count = len(repository_scores)
    resampled_indexes = np.random.RandomState(0).randint(
        repository_count, size=(RESAMPLE_COUNT, repository_count)
    )
    resampled_means = repository_scores[resampled_indexes].mean(axis=1)
    for label, compute_statistic in [
        ("AUC minus that of commits x size", compute_auc_gain),
        ("Recall divided by that of commits x size", compute_recall_ratio),
    ]:
        lower_bound, upper_bound = np.percentile(compute_statistic(resampled_means), [2.5, 97.5])
        print(f"{label}: {compute_statistic(mean_scores):.3f} (95%: {lower_bound:.3f} to {upper_bound:.3f})")


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPO")
    args = parser.parse_args()
    print(f"AUC/recall at 20% of the lines, for {', '.join(RANKERS)}")
    repository_scores = []
    for repository in args.repositories:
        if snapshot_scores := evaluate_repository(repository):
            repository_scores.append(np.mean(snapshot_scores, axis=0))
    if not repository_scores:
        sys.exit(f"cannot compute means: no snapshot has {MIN_FIXED_FILE_COUNT} or more fixed files")
    print_summary(np.array(repository_scores))


if __name__ == "__main__":
    main()
