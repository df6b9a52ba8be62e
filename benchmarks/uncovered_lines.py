"""Compares jitrisk's uncovered lines with diff-cover's, on coverage.py's reports for real commits.

usage: python benchmarks/uncovered_lines.py [--commits N] REPOSITORY PYTHON

REPOSITORY is a Python project with its code in src/. PYTHON is an interpreter that has the project's test
dependencies, pytest, coverage and diff-cover. The script runs the project's tests, in a temporary clone, on the
last N mainline commits that add at least five lines to src/, and on their parents for a stale report.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import jitrisk
from common import create_argument_parser, print_markdown_table, run_git

MIN_ADDED_LINES = 5
REPORT_FORMATS = ("xml", "lcov")


def run_program(clone, *command, check=True):
    env = {**os.environ, "PYTHONPATH": str(clone / "src")}
    subprocess.run(command, cwd=clone, env=env, check=check, capture_output=True)


def iter_commits(clone):
    for commit in run_git(clone, "rev-list", "--first-parent", "HEAD").split():
        rows = run_git(clone, "diff", "--numstat", f"{commit}^", commit, "--", "src/*.py")
        if sum(int(row.split()[0]) for row in rows.splitlines()) >= MIN_ADDED_LINES:
            yield commit


def generate_reports(clone, python, revision):
    """Run the tests at `revision` unless that was done before, and return the path of a report in each format."""
    commit = run_git(clone, "rev-parse", revision)
    run_git(clone, "checkout", "-q", "--detach", commit)
    reports = [clone.parent / f"{commit}.{name}" for name in REPORT_FORMATS]
    if not reports[0].exists():
        run_program(clone, python, "-m", "coverage", "run", "--source=src", "-m", "pytest", "-q", check=False)
        for name, report in zip(REPORT_FORMATS, reports, strict=True):
            run_program(clone, python, "-m", "coverage", name, "-o", report)
    return reports


def run_diff_cover(clone, python, commit, report):
    output = clone.parent / "diff-cover.json"
    options = (f"--compare-branch={commit}^", f"--format=json:{output}")
    run_program(clone, python, "-m", "diff_cover.diff_cover_tool", report, *options)
    files = json.loads(output.read_text())["src_stats"]
    return {(path, line) for path, file in files.items() for line in file["violation_lines"]}


def run_jitrisk(clone, commit, report):
    plan = jitrisk.rank(clone, commit, coverage=report, commits=False).plan
    return {(chunk.path, line) for chunk in plan for line in chunk.uncovered_lines or ()}


def compare_commit(clone, python, commit, counts):
    stale_report, _ = generate_reports(clone, python, f"{commit}^")
    reports = generate_reports(clone, python, commit)
    expected_lines = run_diff_cover(clone, python, commit, reports[0])
    counts["commits with uncovered lines"] += bool(expected_lines)
    counts["uncovered lines in diff-cover"] += len(expected_lines)
    for name, report in zip(REPORT_FORMATS, reports, strict=True):
        lines = run_jitrisk(clone, commit, report)
        counts[f"commits with equal lines, from {name}"] += lines == expected_lines
        if lines != expected_lines:
            print(commit, name, "differs at", sorted(lines ^ expected_lines), file=sys.stderr)
    try:
        is_equal = run_jitrisk(clone, commit, stale_report) == expected_lines
    except jitrisk.JitriskError:
        counts["parent's report is rejected"] += 1
    else:
        counts[f"parent's report is accepted, with {'the same' if is_equal else 'other'} lines"] += 1
        print(commit, "accepts its parent's report", file=sys.stderr)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repository")
    parser.add_argument("python")
    parser.add_argument("--commits", type=int, default=20)
    args = parser.parse_args()
    counts = Counter()
    with tempfile.TemporaryDirectory() as directory:
        clone = Path(directory, "clone")
        subprocess.run(["git", "clone", "-q", "--shared", args.repository, clone], check=True)
        for _, commit in zip(range(args.commits), iter_commits(clone), strict=False):
            counts["commits"] += 1
            compare_commit(clone, args.python, commit, counts)
    print_markdown_table(["Count of", "Value"], counts.items())


if __name__ == "__main__":
    main()
