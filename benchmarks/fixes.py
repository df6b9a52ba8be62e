"""Prints a random sample of the commits that jitrisk classifies as fixes, for manual labeling.

usage: python benchmarks/fixes.py SEED REPOSITORY...

The sample is 20 fixes from the last 4,000 commits of each repository.
"""

import random
from itertools import islice

from common import create_argument_parser
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import Timeline
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

COMMIT_COUNT = 4000
SAMPLE_SIZE = 20


def list_recent_fixes(repository):
    """Return the fixes among the last COMMIT_COUNT non-merge commits of `repository`."""
    with Repo(repository) as repo:
        mainline = Timeline(repo, Cache(None), Settings()).walk(repo.resolve_commit("HEAD"), COMMIT_COUNT)
        commits = (commit for commit_range in mainline for commit in commit_range.commits)
        return [commit for commit in islice(commits, COMMIT_COUNT) if commit.is_fix]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("repositories", nargs="+")
    args = parser.parse_args()
    for repository in args.repositories:
        fixes = list_recent_fixes(repository)
        print(f"{repository}: {len(fixes)} fixes")
        for commit in random.Random(args.seed).sample(fixes, min(SAMPLE_SIZE, len(fixes))):
            print(f"  {commit.id[:8]} {commit.subject[:90]} | {' '.join(commit.files)[:70]}")


if __name__ == "__main__":
    main()
