"""Times `jitrisk queue` as a whole process.

usage: python benchmarks/branch_queue.py [--branches N] REPOSITORY...

Each repository is cloned, and gets remote branches that each revert one of its latest mainline commits,
on top of that commit. So the changes have realistic sizes, and every branch has another base.
"""

import os
import tempfile
from pathlib import Path

from common import (
    create_argument_parser,
    get_repository_name,
    list_mainline_commits,
    print_markdown_table,
    run_git,
)
from timing import JITRISK_EXECUTABLE, format_wall_and_cpu_time, measure_resource_usage

WARM_RUN_COUNT = 3


def create_branches(clone, branch_count):
    """Make `origin/main` the mainline, and give `origin` `branch_count` other branches and no more."""
    run_git(clone, "remote", "remove", "origin")
    run_git(clone, "update-ref", "refs/remotes/origin/main", "HEAD")
    for index, commit in enumerate(list_mainline_commits(clone, branch_count)):
        tip = run_git(clone, "commit-tree", "-m", "Undo", "-p", commit, f"{commit}^^{{tree}}")
        run_git(clone, "update-ref", f"refs/remotes/origin/topic-{index}", tip)


def measure_queue(repository, branch_count):
    """Return the cells of one row: the first run, and the median of the later ones."""
    with tempfile.TemporaryDirectory() as directory:
        clone = Path(directory, "clone")
        run_git(directory, "clone", "--quiet", "--shared", Path(repository).resolve(), clone)
        create_branches(clone, branch_count)
        environment = os.environ | {"JITRISK_CACHE_DIR": str(Path(directory, "cache"))}
        cold_usage, *warm_usages = (
            measure_resource_usage([JITRISK_EXECUTABLE, "queue"], cwd=clone, env=environment)
            for _ in range(1 + WARM_RUN_COUNT)
        )
    median_usage = sorted(warm_usages)[WARM_RUN_COUNT // 2]
    return [get_repository_name(repository), *map(format_wall_and_cpu_time, (cold_usage, median_usage))]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", metavar="REPOSITORY")
    parser.add_argument("--branches", type=int, default=50, metavar="N", help="default: %(default)s")
    args = parser.parse_args()
    rows = (measure_queue(repository, args.branches) for repository in args.repositories)
    print_markdown_table(["Repository", "Cold, seconds (CPU)", "Warm"], rows)


if __name__ == "__main__":
    main()
