"""Verifies and times `jitrisk diff` and its HTML page.

usage: python benchmarks/diff.py lines [--commits N] REPOSITORY...   verify that `--all` prints each changed line once
       python benchmarks/diff.py cost REPOSITORY...                  time `diff` against `rank`, with a warm cache
       python benchmarks/diff.py page REPOSITORY RANGE               time writing the page and loading it in Chromium
"""

import re
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

import jitrisk
from common import (
    create_argument_parser,
    get_repository_name,
    list_mainline_commits,
    print_markdown_table,
    run_git,
)
from jitrisk.git.repo import Repo
from jitrisk.ranking.diff_sections import build_sections
from jitrisk.reporters.diff import render_diff
from timing import (
    JITRISK_EXECUTABLE,
    format_wall_and_cpu_time,
    measure_median_times,
    measure_resource_usage,
    time_command,
)

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from diffs import verify_printed_diff

RUN_COUNT = 15
WAIT_FOR_FIRST_FRAME_SCRIPT = "new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))"


def verify_changed_lines(repository, commit_count):
    """Verify the diffs of the last `commit_count` mainline commits, and return a table row. Exit on a mismatch."""
    line_count = 0
    for commit in list_mainline_commits(repository, commit_count):
        ranking = jitrisk.rank(repository, commit)
        with Repo(repository) as repo:
            sections = build_sections(repo, ranking, expand_all=True)
            output = b"".join(render_diff(ranking, sections, {}))
        try:
            line_count += verify_printed_diff(repository, f"{commit}~", commit, output)
        except AssertionError as error:
            sys.exit(f"{commit}: {error!r}")
    return [get_repository_name(repository), commit_count, f"{line_count:,}"]


def compare_diff_with_rank(repository):
    """Time both commands on the latest commit that changes 10 to 15 files, and return a table row."""
    log = run_git(repository, "log", "--no-merges", "-500", "--shortstat", "--format=%h")
    commit = re.search(r"(\w+)\n\n 1[0-5] files", log)[1]
    timers = {
        subcommand: partial(time_command, [JITRISK_EXECUTABLE, subcommand, commit], cwd=repository)
        for subcommand in ("rank", "diff")
    }
    seconds = measure_median_times(timers, RUN_COUNT)
    ratio = seconds["diff"] / seconds["rank"]
    return [
        get_repository_name(repository),
        f"{seconds['rank']:.3f}",
        f"{seconds['diff']:.3f}",
        f"{ratio:.2f}",
    ]


def time_page_load(page_path):
    """Return the wall and main-thread CPU seconds that Chromium takes to render the first frame of `page_path`."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        start = time.perf_counter()
        page.goto(page_path.as_uri())
        page.evaluate(WAIT_FOR_FIRST_FRAME_SCRIPT)
        wall_seconds = time.perf_counter() - start
        metrics = {
            metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]
        }
    return wall_seconds, metrics["TaskDuration"]


def measure_html_page(repository, revisions):
    """Write the page of `revisions` twice and load it once, and return a table row of the times."""
    command = [JITRISK_EXECUTABLE, "diff", revisions, "--format", "html"]
    with tempfile.NamedTemporaryFile(suffix=".html") as page_file:
        first_usage = measure_resource_usage(command, cwd=repository, stdout=page_file)
        second_usage = measure_resource_usage(command, cwd=repository)
        page_path = Path(page_file.name)
        load_wall_seconds, load_cpu_seconds = time_page_load(page_path)
        changed_line_count = len(re.findall(rb'<div class="(?:add|del)', page_path.read_bytes()))
    return [
        f"{changed_line_count:,}",
        format_wall_and_cpu_time(first_usage),
        format_wall_and_cpu_time(second_usage),
        f"{load_wall_seconds:.1f} ({load_cpu_seconds:.1f})",
    ]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("mode", choices=("lines", "cost", "page"))
    parser.add_argument("operands", nargs="+", help="repositories, or for `page` a repository and a range")
    parser.add_argument("--commits", type=int, default=100)
    args = parser.parse_args()
    if args.mode == "lines":
        rows = (verify_changed_lines(repository, args.commits) for repository in args.operands)
        print_markdown_table(["Repository", "Commits", "Changed lines"], rows)
    elif args.mode == "cost":
        print_markdown_table(
            ["Repository", "rank", "diff", "Ratio"], map(compare_diff_with_rank, args.operands)
        )
    else:
        row = measure_html_page(*args.operands)
        print_markdown_table(["Changed lines", "Written", "Written again", "Opened"], [row])


if __name__ == "__main__":
    main()
