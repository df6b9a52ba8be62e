"""Measures the time that the hook adds to `git push`, also as a multiple of the time to import numpy.

usage: python benchmarks/hook.py REPOSITORY...

Each repository is cloned, and pushed to a local bare copy. There are three cases:

- A warm push: a new branch with the latest commit that has three or more ranked files.
- A follow-up: the same change, pushed to a remote branch that has a draft of one of its files.
- Nothing to rank: a tag on a commit that the remote already has.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import jitrisk
from common import (
    create_argument_parser,
    list_mainline_commits,
    print_markdown_table,
    run_git,
    run_git_process,
)
from timing import JITRISK_EXECUTABLE, NUMPY_IMPORT_COMMAND, measure_median_times, time_command

NEW_BRANCH = "topic"
DRAFT_BRANCH = "draft"
FOLLOW_UP_BRANCH = "follow-up"
TAG_NAME = "pushed"
TIMED_REFS = (NEW_BRANCH, FOLLOW_UP_BRANCH, TAG_NAME)
MIN_RANKED_FILE_COUNT = 3


def copy_commit_to_branch(clone, commit, branch):
    """Switch to a new `branch`, whose tip is a child of HEAD with the tree and message of `commit`."""
    message = run_git(clone, "log", "-1", "--format=%B", commit)
    new_commit = run_git(clone, "commit-tree", "-p", "HEAD", "-m", message, f"{commit}^{{tree}}")
    run_git(clone, "switch", "-c", branch, new_commit)


def prepare_clone(source, directory):
    """Return a clone of `source` in `directory`, with the hook, the refs to push, and a bare remote."""
    remote, clone = directory / "remote.git", directory / "clone"
    run_git(directory, "clone", "--bare", "--shared", "--single-branch", "--no-tags", source, remote)
    commit = next(
        candidate
        for candidate in list_mainline_commits(remote, 1000)
        if len(jitrisk.rank(remote, candidate, commits=False).files) >= MIN_RANKED_FILE_COUNT
    )
    run_git(remote, "update-ref", "HEAD", f"{commit}^")
    run_git(directory, "clone", "--shared", remote, clone)
    run_git(clone, "tag", TAG_NAME)
    copy_commit_to_branch(clone, commit, NEW_BRANCH)

    draft_path = jitrisk.rank(clone, "HEAD", commits=False).files[0].path
    run_git(clone, "switch", "-c", DRAFT_BRANCH, "HEAD^")
    run_git(clone, "checkout", NEW_BRANCH, "--", draft_path)
    with open(clone / draft_path, "ab") as draft_file:
        draft_file.write(b"draft\n")
    run_git(clone, "commit", "-am", "Begin")
    copy_commit_to_branch(clone, commit, FOLLOW_UP_BRANCH)

    time_command([JITRISK_EXECUTABLE, "hook", "install"], cwd=clone)
    return clone


def verify_hook_output(clone):
    """Assert that the hook ranks the branch and is silent for the tag. A failed or timed-out hook could seem fast."""
    branch_output = run_git_process(clone, "push", "-q", "--dry-run", "origin", NEW_BRANCH).stderr
    assert b"against" in branch_output and b"not ranked" not in branch_output, branch_output
    tag_output = run_git_process(clone, "push", "-q", "--dry-run", "origin", TAG_NAME).stderr
    assert not tag_output, tag_output


def time_push(clone, ref, *push_options):
    """Return the seconds that pushing `ref` takes. The ref is then deleted from the remote."""
    if ref == FOLLOW_UP_BRANCH:
        run_git(clone, "push", "--no-verify", "origin", f"{DRAFT_BRANCH}:{FOLLOW_UP_BRANCH}")
    elapsed_seconds = time_command(["git", "push", "-q", *push_options, "origin", ref], cwd=clone)
    run_git(clone, "push", "--no-verify", "--delete", "origin", ref)
    return elapsed_seconds


def measure_hook_overhead(clone, run_count):
    """Return table cells: the time to import numpy, and the time that the hook adds for each of TIMED_REFS."""
    verify_hook_output(clone)
    timers = {"numpy": partial(time_command, NUMPY_IMPORT_COMMAND)}
    for ref in TIMED_REFS:
        timers[ref, "with hook"] = partial(time_push, clone, ref)
        timers[ref, "without hook"] = partial(time_push, clone, ref, "--no-verify")
    seconds = measure_median_times(timers, run_count)

    cells = [f"{1000 * seconds['numpy']:.0f} ms"]
    for ref in TIMED_REFS:
        overhead_seconds = seconds[ref, "with hook"] - seconds[ref, "without hook"]
        cells.append(f"{1000 * overhead_seconds:.0f} ms, {overhead_seconds / seconds['numpy']:.2f}x")
    return cells


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=21)
    args = parser.parse_args()
    # An installed jitrisk has cached bytecode, as numpy does.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    rows = []
    for source in map(Path.resolve, args.repositories):
        with tempfile.TemporaryDirectory() as temp_directory:
            clone = prepare_clone(source, Path(temp_directory))
            rows.append([source.name, *measure_hook_overhead(clone, args.runs)])
    case_columns = ["Added to a warm push", "To a follow-up", "With nothing to rank"]
    print_markdown_table(["Repository", "numpy import", *case_columns], rows)


if __name__ == "__main__":
    main()
