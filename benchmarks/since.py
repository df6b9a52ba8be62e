"""Compares `--since` with `git range-diff` on real branches, and times it against `rank` without that option.

usage: python benchmarks/since.py REPOSITORY... [--branches 10]

A branch is the second parent of a real merge. It must have at most 15 commits, and the mainline must have
changed one of its source files. It is rebased onto the merge's first parent, with conflicts resolved in favor
of the branch. It is compared once as rebased, and again after one line of its last commit is amended.

The result of range-diff is the set of files in which a commit's added or removed lines differ between versions.
"""

import json
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common import create_argument_parser, print_markdown_table, run_git, try_run_git
from jitrisk.diff.interdiff import compare_versions
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.repo import Repo
from timing import JITRISK_EXECUTABLE, measure_median_times, time_command

MAX_BRANCH_COMMITS = 15
TIMED_BRANCHES_PER_REPOSITORY = 3
SOURCE_EXTENSIONS = (".c", ".py", ".go", ".rs")
# Maps the name of each count to its column heading.
COUNT_COLUMNS = {
    "branches": "Branches",
    "conflicts": "With conflicts",
    "rebased": "Same files, rebased",
    "amended": "Same files, amended",
    "exact_chunk": "Exactly its chunk, of those with no conflict",
}


class MergedBranch(NamedTuple):
    merge_base: str
    tip: str
    mainline_tip: str
    """The first parent of the branch's merge commit."""


class AmendedLine(NamedTuple):
    path: str
    number: int


def format_range(version):
    return f"{version.base}..{version.head}"


def list_changed_paths(clone, base, head):
    return run_git(clone, "diff", "--name-only", base, head).split()


def iter_merged_branches(clone):
    """Yield each eligible `MergedBranch` of the last 3,000 mainline merges, newest first."""
    merges = run_git(clone, "rev-list", "--first-parent", "--merges", "--parents", "-3000", "HEAD")
    for line in merges.splitlines():
        _, mainline_tip, tip, *_ = line.split()
        merge_base = try_run_git(clone, "merge-base", mainline_tip, tip)
        # Each line has a commit and its parents.
        commit_lines = run_git(clone, "rev-list", "--parents", f"{mainline_tip}..{tip}").split("\n")
        is_linear = all(len(commit_line.split()) == 2 for commit_line in commit_lines)
        if not merge_base or not is_linear or len(commit_lines) > MAX_BRANCH_COMMITS:
            continue
        branch_paths = set(list_changed_paths(clone, merge_base, tip))
        common_paths = branch_paths.intersection(list_changed_paths(clone, merge_base, mainline_tip))
        if any(path.endswith(SOURCE_EXTENSIONS) for path in common_paths):
            yield MergedBranch(merge_base, tip, mainline_tip)


def try_rebase(clone, upstream, *options):
    """Rebase HEAD onto `upstream`, and return whether that succeeded. A failed rebase is aborted."""
    if try_run_git(clone, "rebase", "-q", *options, upstream) is not None:
        return True
    run_git(clone, "rebase", "--abort")
    return False


def find_range_diff_paths(clone, old_version, new_version):
    """Return the paths in which `git range-diff` shows a different added or removed line."""
    ranges = format_range(old_version), format_range(new_version)
    output = run_git(clone, "range-diff", "--no-color", "--creation-factor=999", *ranges)
    paths, section_name = set(), None
    for line in output.split("\n"):
        if header := re.match(r"    (?:@@ |. ## )([^\s:]+)", line):
            section_name = header[1]
        elif re.match(r"    [+-][+-]", line) and section_name not in ("Metadata", "Commit", "Notes"):
            paths.add(section_name)
    return paths


def find_interdiff_paths(clone, old_version, new_version):
    """Return the paths in which jitrisk finds a new or dropped edit."""
    with Repo(clone) as repo:
        difference = compare_versions(repo, old_version, new_version)
    return {*difference.changed_files, *difference.dropped_paths}


def compare_with_range_diff(clone, label, old_version, new_version):
    """Return whether jitrisk and range-diff find the same paths. If not, print the differences after `label`."""
    expected_paths = find_range_diff_paths(clone, old_version, new_version)
    actual_paths = find_interdiff_paths(clone, old_version, new_version)
    if actual_paths != expected_paths:
        print(
            f"{label} {format_range(old_version)} {format_range(new_version)}: "
            f"only range-diff {expected_paths - actual_paths}, only jitrisk {actual_paths - expected_paths}"
        )
    return actual_paths == expected_paths


def rank_as_json(clone, *arguments):
    return json.loads(subprocess.check_output([JITRISK_EXECUTABLE, *arguments, "--format=json"], cwd=clone))


def amend_random_line(clone, base, rng):
    """Amend HEAD to edit a line that it adds to a ranked file. Return that line, or None if it adds none."""
    candidates = []
    for file in rank_as_json(clone, f"{base}..HEAD")["files"]:
        patch = run_git(clone, "show", "-U0", "--", file["path"])
        addition_starts = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,[1-9]\d*)? ", patch)
        candidates += [AmendedLine(file["path"], int(start)) for start in addition_starts]
    if not candidates:
        return None
    amended_line = rng.choice(candidates)
    file_path = clone / amended_line.path
    lines = file_path.read_bytes().split(b"\n")
    lines[amended_line.number - 1] += b" amended"
    file_path.write_bytes(b"\n".join(lines))
    run_git(clone, "commit", "-qa", "--amend", "--no-edit")
    return amended_line


def verify_reported_chunk(clone, old_version, new_version, amended_line):
    """Return whether `--since` reports exactly one chunk, which contains `amended_line`. If not, print its chunks."""
    chunks = rank_as_json(clone, format_range(new_version), "--since", old_version.head)["plan"]
    match chunks:
        case [chunk] if (
            chunk["path"] == amended_line.path and chunk["line"] <= amended_line.number <= chunk["end_line"]
        ):
            return True
    locations = [f"{chunk['path']}:{chunk['line']}-{chunk['end_line']}" for chunk in chunks]
    print(
        f"{format_range(old_version)} {format_range(new_version)}: "
        f"edited {amended_line.path}:{amended_line.number}, reported {locations}"
    )
    return False


def measure_time_ratio(clone, old_version, new_version, run_count):
    """Return the median time to rank `new_version` with `--since`, divided by that without it."""
    rank_command = [JITRISK_EXECUTABLE, format_range(new_version)]
    timers = {
        "rank": partial(time_command, rank_command, cwd=clone),
        "since": partial(time_command, [*rank_command, "--since", old_version.head], cwd=clone),
    }
    seconds = measure_median_times(timers, run_count)
    return seconds["since"] / seconds["rank"]


def evaluate_branches(clone, max_branch_count, run_count):
    """Return the table cells for up to `max_branch_count` branches: the COUNT_COLUMNS, then the time ratio."""
    counts, time_ratios, rng = Counter(), [], random.Random(0)
    for branch in iter_merged_branches(clone):
        run_git(clone, "checkout", "-qf", "--detach", branch.tip)
        has_conflicts = not try_rebase(clone, branch.mainline_tip)
        if has_conflicts and not try_rebase(clone, branch.mainline_tip, "-Xtheirs"):
            continue
        original = PatchVersion(branch.merge_base, branch.tip)
        rebased = PatchVersion(branch.mainline_tip, run_git(clone, "rev-parse", "HEAD"))
        amended_line = amend_random_line(clone, branch.mainline_tip, rng)
        if amended_line is None:
            continue
        amended = PatchVersion(branch.mainline_tip, run_git(clone, "rev-parse", "HEAD"))

        counts["branches"] += 1
        counts["conflicts"] += has_conflicts
        counts["rebased"] += compare_with_range_diff(clone, "rebased", original, rebased)
        counts["amended"] += compare_with_range_diff(clone, "amended", original, amended)
        if not has_conflicts:
            counts["exact_chunk"] += verify_reported_chunk(clone, original, amended, amended_line)
        if counts["branches"] <= TIMED_BRANCHES_PER_REPOSITORY:
            time_ratios.append(measure_time_ratio(clone, original, amended, run_count))
        if counts["branches"] == max_branch_count:
            break
    ratio_cell = f"{statistics.median(time_ratios):.2f}x, at most {max(time_ratios):.2f}x"
    return [*(counts[name] for name in COUNT_COLUMNS), ratio_cell]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--branches", type=int, default=10, help="number of branches in each repository")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    # An installed jitrisk has cached bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    rows = []
    for source in map(Path.resolve, args.repositories):
        with tempfile.TemporaryDirectory() as temp_directory:
            clone = Path(temp_directory, "clone")
            run_git(".", "clone", "-q", "--shared", source, clone)
            rows.append([source.name, *evaluate_branches(clone, args.branches, args.runs)])
    print_markdown_table(["Repository", *COUNT_COLUMNS.values(), "Time over rank's"], rows)


if __name__ == "__main__":
    main()
