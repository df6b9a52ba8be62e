"""Verifies the claims in jitrisk's reasons against `git blame` and `git log`.

usage: python benchmarks/reasons.py [--commits N] REPOSITORY...

Ranks each of the last N mainline (first-parent) commits, and counts the claims that git confirms.
Unconfirmed claims are printed to stderr.
"""

import re
import sys
from collections import Counter
from enum import StrEnum

import jitrisk
from common import (
    create_argument_parser,
    get_repository_name,
    list_mainline_commits,
    print_markdown_table,
    run_git,
)
from jitrisk.history.commit_messages import is_fix
from jitrisk.languages.functions import find_enclosing_functions


class ClaimType(StrEnum):
    """The values are the column headings."""

    FIXED_LINES = "Lines of a fix"
    FIXED_FUNCTION = "Function of a fix"
    CO_CHANGE = "Changed together"
    FIX_COUNT = "Counts since a date"


class ClaimVerifier:
    """Verifies the claims about one ranked file, using only git's output."""

    def __init__(self, repository, ranking, file):
        self._repository = repository
        self._base, self._head = ranking.base, ranking.head
        self._file = file
        self._base_path = file.old_path or file.path

    def verify_claims(self):
        """Yield the `ClaimType` of each claim, and whether git confirms it."""
        for fix in self._file.evidence.fixes:
            if fix.rewrites_lines:
                yield ClaimType.FIXED_LINES, self._verify_fixed_lines(fix)
            elif fix.function:
                yield ClaimType.FIXED_FUNCTION, self._verify_fixed_function(fix)
        for co_change in self._file.evidence.missing_co_changes:
            yield ClaimType.CO_CHANGE, self._verify_co_change(co_change)
        for reason in self._file.reasons:
            if match := re.match(r"(\d+) fixes since (.*)", reason):
                yield ClaimType.FIX_COUNT, int(match[1]) == self._count_fixes_since(match[2])

    def _verify_fixed_lines(self, fix):
        """Return whether the change removes a line that git blames on `fix`."""
        fixed_lines = self._find_blamed_lines(fix.id, self._base, self._base_path)
        patch = self._run_git(
            "diff", "-U0", f"{self._base}:{self._base_path}", f"{self._head}:{self._file.path}"
        )
        removed_ranges = [
            range(int(start), int(start) + int(count or 1))
            for start, count in re.findall(r"(?m)^@@ -(\d+),?(\d*)", patch)
        ]
        return any(line in removed_range for removed_range in removed_ranges for line in fixed_lines)

    def _verify_fixed_function(self, fix):
        """Return whether `fix.function` contains, at the head, a line that git blames on `fix`."""
        path = self._file.path
        fixed_lines = self._find_blamed_lines(fix.id, self._head, path)
        source = self._run_git("show", f"{self._head}:{path}").encode()
        return any(
            function.name == fix.function for function in find_enclosing_functions(path, source, fixed_lines)
        )

    def _verify_co_change(self, co_change):
        """Return whether `co_change.path` is in the claimed number of the file's last commits."""
        options = ["--no-merges", "--full-history", "--full-diff", "--name-only", "--format="]
        log = self._run_git("log", *options, f"-{co_change.commit_count}", self._base, "--", self._base_path)
        return log.split("\n").count(co_change.path) == co_change.shared_commit_count

    def _count_fixes_since(self, date_text):
        """Return the number of fixes to the file since `date_text`, such as "3 June 2024" or "June 2024"."""
        start_date = date_text if date_text[0].isdigit() else f"1 {date_text}"
        options = ["--no-merges", "--follow", "--format=%B%x00", f"--since={start_date} 00:00 +0000"]
        *messages, _ = self._run_git("log", *options, self._base, "--", self._base_path).split("\0")
        return sum(is_fix(message) for message in messages)

    def _find_blamed_lines(self, commit, revision, path):
        """Return the numbers of the lines of `path` at `revision` that git blames on `commit`."""
        blame_lines = self._run_git("blame", "-l", "-s", "--root", revision, "--", path).split("\n")
        return [number for number, line in enumerate(blame_lines, 1) if line.startswith(commit)]

    def _run_git(self, *arguments):
        return run_git(self._repository, *arguments)


def verify_repository(repository, commit_count):
    """Return a table row with the confirmed and total claims of each type."""
    confirmed_counts, total_counts = Counter(), Counter()
    for commit in list_mainline_commits(repository, commit_count):
        ranking = jitrisk.rank(repository, commit, commits=False)
        for file in ranking.files:
            for claim_type, is_confirmed in ClaimVerifier(repository, ranking, file).verify_claims():
                total_counts[claim_type] += 1
                confirmed_counts[claim_type] += is_confirmed
                if not is_confirmed:
                    print(f"{claim_type}: {commit} {file.path}", file=sys.stderr)
    cells = [f"{confirmed_counts[claim_type]} of {total_counts[claim_type]}" for claim_type in ClaimType]
    return [get_repository_name(repository), *cells]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument(
        "--commits",
        dest="commit_count",
        type=int,
        default=100,
        metavar="N",
        help="number of mainline commits",
    )
    args = parser.parse_args()
    rows = (verify_repository(repository, args.commit_count) for repository in args.repositories)
    print_markdown_table(["Repository", *ClaimType], rows)


if __name__ == "__main__":
    main()
