"""Times `jitrisk score` on large generated tables, and measures the error of sampled weights. Requires POSIX.

usage: python benchmarks/score.py [--error]

Exits 1 if a case exceeds its time or memory limit.
"""

import math
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import create_argument_parser
from jitrisk import wqs
from jitrisk.wqs import model as wqs_model
from timing import measure_resource_usage

METRIC_COUNT = 12


class ScoreCase(NamedTuple):
    row_count: int
    model: str
    output_format: str
    max_seconds: float
    max_megabytes: float = math.inf


CASES = [
    ScoreCase(100_000, "wqs", "terminal", max_seconds=5, max_megabytes=500),
    ScoreCase(100_000, "wqs", "csv", max_seconds=5, max_megabytes=500),
    ScoreCase(100_000, "qs", "csv", max_seconds=5, max_megabytes=500),
    ScoreCase(1_000_000, "wqs", "terminal", max_seconds=30),
    ScoreCase(1_000_000, "wqs", "csv", max_seconds=30),
]


def generate_metrics(row_count):
    """Return log-normal metrics that correlate to different degrees with one latent size."""
    rng = np.random.default_rng(0)
    latent_sizes = rng.normal(size=(row_count, 1))
    noise = rng.normal(size=(row_count, METRIC_COUNT))
    values = np.exp(latent_sizes * np.linspace(-0.5, 1.5, METRIC_COUNT) + noise + 1)
    # Every second metric is a count, so it has ties.
    values[:, ::2] = values[:, ::2].round()
    return values


def write_table(path, row_count):
    header = ",".join(["name", *(f"m{index}" for index in range(METRIC_COUNT))])
    row_format = ",".join(["Class%d", *["%.15g"] * METRIC_COUNT])
    rows = np.column_stack([np.arange(row_count), generate_metrics(row_count)])
    np.savetxt(path, rows, fmt=row_format, header=header, comments="")


def run_case(case, table_path):
    """Score `table_path`, print the resource usage, and return whether it is within the limits of `case`."""
    options = [
        "--higher-is-worse",
        f"m{METRIC_COUNT - 1}",
        "--model",
        case.model,
        "--format",
        case.output_format,
    ]
    usage = measure_resource_usage([sys.executable, "-m", "jitrisk", "score", table_path, *options])
    megabytes = usage.max_rss_bytes / 1e6
    is_within_limits = usage.wall_seconds <= case.max_seconds and megabytes <= case.max_megabytes
    print(
        f"{case.row_count:>9,} rows  {case.model:<3}  {case.output_format:<8}  "
        f"{usage.wall_seconds:5.1f} s ({usage.cpu_seconds:.1f} s of CPU) {megabytes:5.0f} MB  "
        f"{'ok' if is_within_limits else 'MISSED'}",
        flush=True,
    )
    return is_within_limits


def print_sampling_error(row_count=1_000_000):
    """Print how a model with sampled weights differs from one that is fitted on all `row_count` rows."""
    values = generate_metrics(row_count)
    directions = [0] * (METRIC_COUNT - 1) + [-1]
    sampled_model = wqs.fit(values, directions)
    wqs_model.MAX_EXACT_ROWS = row_count
    exact_model = wqs.fit(values, directions)

    sampled_scores, exact_scores = sampled_model.score(), exact_model.score()
    worst_count = row_count // 100
    common_worst_rows = np.intersect1d(
        sampled_scores.argsort()[:worst_count], exact_scores.argsort()[:worst_count]
    )
    print(f"largest error of a weight: {np.abs(sampled_model.weights - exact_model.weights).max():.4f}")
    print(f"largest error of a score:  {np.abs(sampled_scores - exact_scores).max():.4f}")
    print(f"worst 1% of rows shared:   {len(common_worst_rows) / worst_count:.1%}")


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument(
        "--error", action="store_true", help="also fit 1,000,000 rows exactly, which takes minutes"
    )
    args = parser.parse_args()
    all_within_limits = True
    with tempfile.TemporaryDirectory() as temp_directory:
        for case in CASES:
            table_path = Path(temp_directory, f"{case.row_count}.csv")
            if not table_path.exists():
                # Generate it in a worker process, because a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write_table, table_path, case.row_count).result()
            all_within_limits &= run_case(case, table_path)
    if args.error:
        print_sampling_error()
    return 0 if all_within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
