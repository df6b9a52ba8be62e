"""Runs `rank` and `diff` on many commits of each repository, and reports internal errors and the slowest commits.

usage: python benchmarks/whole_histories.py [--commits N] REPOSITORY...

It takes the last N mainline commits, and one commit from each year of the history. Each is ranked once, in this
process, and rendered in every format. The exit status is 1 if any commit raises an internal error.
"""

import io
import os
import sys
import time
import traceback
from typing import NamedTuple

from common import (
    create_argument_parser,
    get_repository_name,
    list_mainline_commits,
    print_markdown_table,
    run_git,
)
from jitrisk import __version__
from jitrisk.api import load_settings
from jitrisk.errors import JitriskError
from jitrisk.git import pager, web
from jitrisk.git.repo import GitError, Repo
from jitrisk.git.target import resolve_target
from jitrisk.ranking import commit_details, diff_sections, messages
from jitrisk.ranking.pipeline import rank_target
from jitrisk.reporters import codequality, diff, json, markdown, sarif, terminal
from jitrisk.reporters.annotations import build_annotations
from jitrisk.reporters.console import Console
from jitrisk.reporters.html.diff import render_change_page
from jitrisk.settings import REPORTED_TEST_COUNT

SLOWEST_COMMIT_COUNT = 10


class CommitResult(NamedTuple):
    repository: str
    commit: str
    cpu_seconds: float
    """Of this process and of git."""
    has_internal_error: bool


def list_yearly_commits(directory):
    """Return the middle commit of each year of HEAD's history, newest first."""
    commits_by_year = {}
    for line in run_git(directory, "log", "--format=%cd %H", "--date=format:%Y", "HEAD").splitlines():
        year, _, commit = line.rpartition(" ")
        commits_by_year.setdefault(year, []).append(commit)
    return [commits[len(commits) // 2] for commits in commits_by_year.values()]


def render_rank_formats(repo, ranking):
    for by_commit in (False, True):
        for show_all in (False, True):
            terminal.render_ranking(ranking, Console(io.StringIO()), by_commit=by_commit, show_all=show_all)
            markdown.render_ranking(ranking, by_commit=by_commit, show_all=show_all)
    json.render_ranking(ranking)
    render_change_page(repo, ranking, web.get_commit_url_prefix(repo), expand_all=False)
    annotations = build_annotations(ranking, diff_sections.build_flagged_sections(repo, ranking))
    sarif.render_sarif(ranking, annotations, __version__)
    codequality.render_code_quality_report(annotations)
    for diagnostic in ranking.diagnostics:
        messages.format_diagnostic(diagnostic)


def render_diff_orders(repo, ranking):
    commentary = diff.DiffCommentary(
        commit_details.read_commit_messages(repo, ranking),
        commit_details.read_fix_details(repo, commit_details.list_undone_fixes(ranking)),
    )
    colors = pager.read_display_settings(repo, color="always", use_pager=False).colors
    context = diff_sections.ContextOptions()
    sections = diff_sections.build_sections(repo, ranking, expand_all=False, context=context)
    for ordered_sections in (sections, diff_sections.sort_sections_by_path(ranking, sections)):
        b"".join(diff.render_diff(ranking, ordered_sections, colors, commentary))


def rank_and_render(directory, commit):
    with Repo(directory) as repo:
        ranking = rank_target(
            repo,
            resolve_target(repo, commit),
            load_settings(repo),
            include_commits=True,
            test_count=REPORTED_TEST_COUNT,
        )
        render_rank_formats(repo, ranking)
        render_diff_orders(repo, ranking)


def get_cpu_seconds():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def check_commit(directory, commit):
    """Rank and render `commit`, and print any error. A refusal, such as for a size limit, is not internal."""
    name = get_repository_name(directory)
    start_seconds = get_cpu_seconds()
    has_internal_error = False
    try:
        rank_and_render(directory, commit)
    except Exception as error:
        has_internal_error = isinstance(error, GitError) or not isinstance(error, JitriskError)
        detail = f"internal error\n{traceback.format_exc()}" if has_internal_error else f"refused: {error}"
        print(f"{name} {commit}: {detail}", file=sys.stderr, flush=True)
    return CommitResult(name, commit, get_cpu_seconds() - start_seconds, has_internal_error)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", metavar="REPOSITORY")
    parser.add_argument("--commits", type=int, default=2000, metavar="N", help="default: 2000")
    args = parser.parse_args()
    all_results = []

    def check_repository(directory):
        commits = list_mainline_commits(directory, args.commits) + list_yearly_commits(directory)
        # Oldest first, which is the order in which a user's cache fills.
        results = [check_commit(directory, commit) for commit in reversed(dict.fromkeys(commits))]
        all_results.extend(results)
        error_count = sum(result.has_internal_error for result in results)
        cpu_seconds = sum(result.cpu_seconds for result in results)
        return [get_repository_name(directory), len(results), error_count, f"{cpu_seconds:.0f}"]

    header = ["Repository", "Commits", "Internal errors", "CPU seconds"]
    print_markdown_table(header, map(check_repository, args.repositories))
    print()
    slowest = sorted(all_results, key=lambda result: -result.cpu_seconds)[:SLOWEST_COMMIT_COUNT]
    rows = ([result.repository, result.commit[:10], f"{result.cpu_seconds:.1f}"] for result in slowest)
    print_markdown_table(["Repository", "Slowest commits", "CPU seconds"], rows)
    return int(any(result.has_internal_error for result in all_results))


if __name__ == "__main__":
    sys.exit(main())
