"""Samples "removes a check" reasons, and prints each with its diff so that a reader can label it true or false.

usage: python benchmarks/removed_checks.py [--count N] REPOSITORY...

Takes the first N reasons of each repository, newest commit first, and at most two from one commit. To save time,
it reads only the commits that have a hunk with fewer condition keywords than before.

A reason is true if the code that remains was subject to a condition, and nothing in the commit takes the place of
that condition. It is false if the condition was nested, inverted, moved or rewritten, or was deleted together with
the code that it guarded.
"""

import argparse
import random
import re
import subprocess
from itertools import batched, islice

from jitrisk.diff.reader import read_changes
from jitrisk.diff.removals import RemovalKind, find_removals
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import CommitRange
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.registry import detect_language
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

MAX_REASONS_PER_COMMIT = 2
MAX_COMMIT_LINES = 1000
CONTEXT_LINES = 8
COMMENT_START = r"//|/\*|\* |# "
CONDITION_KEYWORD = r"\b(?:if|elif|elsif|unless|guard|and|or)\b|(?i:assert)|&&|\|\|"


def run_git(repository, *args):
    return subprocess.check_output(["git", "-C", repository, *args], text=True, errors="replace")


def count_conditions(hunk, sign):
    """Return the number of condition keywords in the lines of `hunk` that start with `sign`, outside comments."""
    lines = re.findall(rf"(?m)^[{sign}](?![ \t]*(?:{COMMENT_START})).*", hunk)
    return len(re.findall(CONDITION_KEYWORD, "\n".join(lines)))


def has_fewer_conditions(hunk):
    return count_conditions(hunk, "-") > count_conditions(hunk, "+")


def list_candidate_paths(patch):
    """Return the ranked, parsed files in `patch` that have a hunk with fewer condition keywords than before."""
    paths = []
    for file_patch in patch.split("\ndiff --git a/")[1:]:
        path = file_patch.partition("\n")[0].rpartition(" b/")[2]
        is_analyzed = detect_language(path).grammar and not classify_path(path)
        if is_analyzed and any(map(has_fewer_conditions, file_patch.split("\n@@")[1:])):
            paths.append(path)
    return paths


def iter_candidates(repo, repository):
    """Yield the range of each candidate commit, newest first, and its candidate files."""
    commits = run_git(repository, "rev-list", "--no-merges", "--min-parents=1", "HEAD").split()
    for batch in batched(commits, 100, strict=False):
        log = run_git(repository, "show", "-U0", "--format=%x00%H %P", *batch)
        candidates = [
            (CommitRange(parent, commit, 0, []), paths)
            for commit, parent, patch in re.findall(r"(?m)^\0(\w+) (\w+)$([^\0]*)", log)
            if patch.count("\n") <= MAX_COMMIT_LINES and (paths := list_candidate_paths(patch))
        ]
        settings = Settings(paths=tuple({path for _, paths in candidates for path in paths}))
        changes = read_changes(
            repo, [commit_range for commit_range, _ in candidates], settings, sizes_only=True
        )
        for (commit_range, paths), change in zip(candidates, changes, strict=True):
            yield commit_range, [file for file in change.files if file.path in paths]


def list_checks(repo, cache, files):
    return [
        (path, removal)
        for path, removals in find_removals(repo, cache, files).items()
        for removal in removals
        if removal.kind is RemovalKind.CHECK
    ]


def iter_removed_checks(repository):
    cache = Cache(None)
    with Repo(repository) as repo:
        for commit_range, files in iter_candidates(repo, repository):
            if list_checks(repo, cache, files):  # The commit's other files may show that a check only moved.
                (change,) = read_changes(repo, [commit_range], Settings(), sizes_only=True)
                checks = list_checks(repo, cache, change.files)
                sample_size = min(len(checks), MAX_REASONS_PER_COMMIT)
                for path, removal in random.Random(commit_range.head).sample(checks, sample_size):
                    yield commit_range.head, path, removal


def format_excerpt(repository, commit, path, old_line):
    """Return the lines of the commit's diff that are near `old_line` of `path`."""
    patch = run_git(repository, "show", "--format=", f"-U{CONTEXT_LINES}", commit, "--", path)
    lines, current_line = [], None
    for line in patch.splitlines():
        if header := re.match(r"@@ -(\d+)", line):
            current_line = int(header[1])
        elif current_line is not None:
            if abs(current_line - old_line) <= CONTEXT_LINES:
                lines.append(line)
            current_line += not line.startswith("+")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("repositories", nargs="+")
    args = parser.parse_args()
    for repository in args.repositories:
        for commit, path, removal in islice(iter_removed_checks(repository), args.count):
            subject = run_git(repository, "show", "-s", "--format=%h %s", commit).strip()
            print(f"### {subject}\n{path}:{removal.old_line} removes a check: {removal.text}")
            print(format_excerpt(repository, commit, path, removal.old_line), flush=True)


if __name__ == "__main__":
    main()
