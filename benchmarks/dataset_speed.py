"""Times `jitrisk dataset` on a whole history, against PyDriller with its method metrics.

usage: python benchmarks/dataset_speed.py REPOSITORY [--alone]
"""

import sys
import tempfile
from pathlib import Path

from common import create_argument_parser, run_git
from timing import measure_resource_usage

# This does less than `jitrisk dataset`: it computes no labels, history metrics or coupling, and does no cleaning.
PYDRILLER_SCRIPT = """
import sys
from pydriller import Repository

for commit in Repository(sys.argv[1], only_no_merge=True).traverse_commits():
    for file in commit.modified_files:
        file.added_lines, file.deleted_lines, file.nloc, file.complexity, file.methods, file.methods_before
"""


def time_python(label: str, *arguments: str | Path) -> float:
    """Run Python with `arguments`, print its resource usage after `label`, and return its wall seconds."""
    usage = measure_resource_usage([sys.executable, *arguments])
    megabytes = usage.max_rss_bytes / 2**20
    print(
        f"{label}: {usage.wall_seconds:.1f} s, {usage.cpu_seconds:.1f} s of CPU, {megabytes:.0f} MB",
        flush=True,
    )
    return usage.wall_seconds


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("repository")
    parser.add_argument(
        "--alone", action="store_true", help="skip PyDriller, which is too slow for a long history"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        # Use a clone, because PyDriller writes to the repository's config.
        clone, output_path = Path(temp_directory, "clone"), Path(temp_directory, "rows.csv")
        run_git(".", "clone", "-q", "--shared", args.repository, clone)
        jitrisk_seconds = time_python(
            "jitrisk", "-m", "jitrisk", "-C", clone, "dataset", "--raw", "-o", output_path
        )
        if not args.alone:
            pydriller_seconds = time_python("PyDriller", "-c", PYDRILLER_SCRIPT, clone)
            print(f"{pydriller_seconds / jitrisk_seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
