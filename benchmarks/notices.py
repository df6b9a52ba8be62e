"""Counts the changes that get a notice, and prints a sample of notices for labeling.

usage: python benchmarks/notices.py [--skip N] [--results DIRECTORY] SEED REPOSITORY...

The changes are each repository's last 500 mainline (first-parent) commits, compared with their first parents.
`--skip` omits the newest N commits. `--results` saves each repository's notices, and reuses those that it has.
After the sample come all notices of lost assertions and of the kind `reference`, which are rare.

A notice is correct if it is true, and a tech lead who reviews the change would be glad to be told.
"""

import json
import random
from collections import Counter
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from common import create_argument_parser, get_repository_name, run_git
from jitrisk.checks.records import Notice, NoticeType
from jitrisk.checks.runner import run_checks
from jitrisk.diff.reader import read_changes
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import CommitRange, Timeline
from jitrisk.reporters.notices import DEFAULT_LINE_COUNT, group_notices
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

CHANGE_COUNT = 500
BATCH_SIZE = 100
SAMPLE_SIZE = 100
RARE_TYPE_PREFIXES = ("tests_assertion", "reference")


class CheckedChange(NamedTuple):
    commit: str
    notices: list[Notice]


def list_commit_ranges(repository, skip_count):
    options = ["--first-parent", "--parents", f"--skip={skip_count}", f"--max-count={CHANGE_COUNT}"]
    rows = [line.split() for line in run_git(repository, "rev-list", *options, "HEAD").splitlines()]
    return [CommitRange(parents[0], commit, 0, []) for commit, *parents in rows if parents]


def check_changes(repository, commit_ranges):
    """Yield a `CheckedChange` for each of `commit_ranges`."""
    settings, cache = Settings(), Cache(None)
    with Repo(repository) as repo:
        timeline = Timeline(repo, cache, settings)
        for batch in batched(commit_ranges, BATCH_SIZE, strict=False):
            for change in read_changes(repo, batch, settings, sizes_only=True):
                # Chunks and commits are slow to read, and can only suppress notices.
                if notices := run_checks(repo, cache, change, settings).notices:
                    commit_range = timeline.load_mainline_commit(change.commit_range.head)
                    (complete_change,) = read_changes(repo, [commit_range], settings)
                    # `cache` would return the first result, since the key is the same.
                    notices = run_checks(repo, Cache(None), complete_change, settings).notices
                yield CheckedChange(change.commit_range.head, list(notices))


def load_or_check_changes(repository, skip_count, results_directory):
    """Return the `CheckedChange`s of `repository`, from `results_directory` if it has them."""
    path = results_directory and results_directory / f"{get_repository_name(repository)}-{skip_count}.json"
    if path and path.exists():
        return [
            CheckedChange(commit, [Notice(NoticeType(type_value), *fields) for type_value, *fields in rows])
            for commit, rows in json.loads(path.read_text())
        ]
    changes = list(check_changes(repository, list_commit_ranges(repository, skip_count)))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(changes))
    return changes


def print_counts(name, changes):
    with_notice_count = sum(bool(change.notices) for change in changes)
    change_counts_by_kind = Counter(
        kind for change in changes for kind in {notice.kind for notice in change.notices}
    )
    print(
        f"{name}: {with_notice_count} of {len(changes)} changes get a notice; {dict(change_counts_by_kind)}",
        flush=True,
    )


def format_lines(name, commit, notices, max_lines):
    """Return the report lines of `notices`, each with the repository's `name` and the `commit`."""
    lines, _ = group_notices(notices, max_lines)
    return [f"{name} {commit[:9]} {line.location} {line.text}" for line in lines]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--results", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("repositories", nargs="+")
    args = parser.parse_args()

    shown_lines, rare_lines = [], []
    for repository in args.repositories:
        name = get_repository_name(repository)
        changes = load_or_check_changes(repository, args.skip, args.results)
        print_counts(name, changes)
        for commit, notices in changes:
            shown_lines += format_lines(name, commit, notices, DEFAULT_LINE_COUNT)
            rare_notices = [notice for notice in notices if notice.type.startswith(RARE_TYPE_PREFIXES)]
            rare_lines += format_lines(name, commit, rare_notices, None)

    sample = random.Random(args.seed).sample(shown_lines, min(SAMPLE_SIZE, len(shown_lines)))
    print(f"\n{len(sample)} of the {len(shown_lines)} lines that reports show:", *sorted(sample), sep="\n")
    print(f"\n{len(rare_lines)} lines of lost assertions and references:", *rare_lines, sep="\n")


if __name__ == "__main__":
    main()
