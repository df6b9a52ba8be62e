"""Measures how often the first three suggested test files catch a mutation of a changed line.

usage: python benchmarks/suggested_tests_mutations.py [--mutations N] --python PYTHON REPOSITORY

REPOSITORY is a Python project with its code in src/, such as flask. PYTHON has pytest and the project's dependencies.
The script checks out mainline commits in a temporary clone, newest first, and mutates lines that they changed.
Only the mutations that the whole suite catches are counted. Tests that fail without a mutation are deselected.
"""

import ast
import os
import random
import re
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jitrisk
from common import create_argument_parser, list_mainline_commits, print_markdown_table, run_git

MAX_SEARCHED_COMMITS = 1000
MAX_MUTATIONS_PER_COMMIT = 3
TIMEOUT_SECONDS = 300
SEED = 0


class Outcome(NamedTuple):
    commit: str
    has_test_edit: bool
    is_caught: bool
    """Whether one of the suggested files fails."""


def iter_replacements(tree):
    """Yield (node, template) for each possible mutation in a function. `{}` stands for the node's source."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for node in dict.fromkeys(node for function in functions for node in ast.walk(function)):
        match node:
            case ast.If() | ast.IfExp():
                yield node.test, "(not ({}))"
            case ast.Return(value=value) | ast.Assign(value=value) if value and ast.unparse(value) != "None":
                yield value, "None"
            case ast.Expr(value=ast.Call()):
                yield node.value, "None"


def list_mutants(clone, ranking):
    """Return (path, mutated source) for each mutation of an added line in `ranking`."""
    mutants = []
    for file in ranking.change.files:
        if not (file.blob and re.fullmatch(r"src/.*\.py", file.path)):
            continue
        source = (clone / file.path).read_bytes()
        lines = source.splitlines(keepends=True)
        added_lines = {line for hunk in file.diff.hunk_ranges for line in hunk.added_lines}
        for node, template in iter_replacements(ast.parse(source)):
            if node.lineno in added_lines:
                start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
                end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
                replacement = template.format(source[start:end].decode()).encode()
                mutants.append((clone / file.path, source[:start] + replacement + source[end:]))
    return mutants


def run_pytest(python, clone, *arguments):
    environment = os.environ | {"PYTHONPATH": str(clone / "src")}
    command = [
        python,
        "-m",
        "pytest",
        "-q",
        "--tb=no",
        "-rfE",
        "-p",
        "no:cacheprovider",
        "-W",
        "ignore",
        *arguments,
    ]
    return subprocess.run(
        command, cwd=clone, env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )


def write_source(path, source):
    path.write_bytes(source)
    # Python would reuse the bytecode of a version that has the same size and was written in the same second.
    for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*"):
        bytecode.unlink()


def iter_outcomes(python, clone):
    rng = random.Random(SEED)
    for commit in list_mainline_commits(clone, MAX_SEARCHED_COMMITS):
        if not run_git(clone, "diff", "--name-only", f"{commit}~", commit, "--", "src"):
            continue
        run_git(clone, "checkout", "-q", "--force", commit)
        ranking = jitrisk.rank(clone, f"{commit}~..{commit}", commits=False)
        mutants = list_mutants(clone, ranking)
        if not mutants:
            continue
        baseline = run_pytest(python, clone)
        if baseline.returncode not in (0, 1):  # The suite does not run with the installed dependencies.
            continue
        failures = re.findall(r"(?m)^(?:FAILED|ERROR) ([^\s\[]+)", baseline.stdout)
        options = ["-x", *(f"--deselect={test}" for test in failures)]
        paths = [test.path for test in ranking.tests]
        if paths and run_pytest(python, clone, *options, *paths).returncode:
            continue  # These files fail on their own, so a failure would say nothing about the mutation.
        has_test_edit = not {file.path for file in ranking.excluded_files}.isdisjoint(paths)
        for path, mutated_source in rng.sample(mutants, min(len(mutants), MAX_MUTATIONS_PER_COMMIT)):
            source = path.read_bytes()
            write_source(path, mutated_source)
            is_caught = bool(paths and run_pytest(python, clone, *options, *paths).returncode)
            if is_caught or run_pytest(python, clone, *options).returncode:
                yield Outcome(commit, has_test_edit, is_caught)
            write_source(path, source)


def build_row(title, outcomes):
    commit_count = len({outcome.commit for outcome in outcomes})
    return [title, commit_count, len(outcomes), sum(outcome.is_caught for outcome in outcomes)]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repository")
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--mutations", dest="mutation_count", type=int, default=50, metavar="N")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        run_git(args.repository, "clone", "-q", "--shared", ".", directory)
        outcomes = list(islice(iter_outcomes(args.python, Path(directory)), args.mutation_count))
    print_markdown_table(
        ["Commits", "Count", "Mutations that the suite catches", "Caught by the first three files"],
        [
            build_row("All", outcomes),
            build_row("With a test edit", [outcome for outcome in outcomes if outcome.has_test_edit]),
            build_row("Without one", [outcome for outcome in outcomes if not outcome.has_test_edit]),
        ],
    )


if __name__ == "__main__":
    main()
