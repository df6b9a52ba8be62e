"""Times the Action's step on a pull request of a repository's last commits, from a depth-1 checkout.

usage: python benchmarks/action_step.py REPO... [--install] [--beside JITRISK] [--gitlab]

The remote is a local directory, and the API is the tests' fake GitHub on loopback.
Exits 1 if the ranking differs from that of the full clone.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from common import create_argument_parser, run_git
from integrations.github.fake import FakeGitHub
from integrations.github.runs import GitHubScenario, RenderedMarkdown, read_job_result, strip_range_names
from integrations.gitlab.fake import FakeGitLab, GitLabScenario
from support import PROJECT_ROOT, Repo
from timing import get_child_cpu_seconds

PULL_REQUEST_COMMIT_COUNT = 5


class TimedRun(NamedTuple):
    process: subprocess.CompletedProcess[str]
    wall_seconds: float
    cpu_seconds: float


def run_timed(command, **options):
    """Run `command`, passing `options` to `subprocess.run`, and return its output and times."""
    wall_start, cpu_start = time.perf_counter(), get_child_cpu_seconds()
    process = subprocess.run(command, check=True, capture_output=True, text=True, **options)
    return TimedRun(process, time.perf_counter() - wall_start, get_child_cpu_seconds() - cpu_start)


def print_median_times(label, runs):
    wall_seconds = statistics.median(run.wall_seconds for run in runs)
    cpu_seconds = statistics.median(run.cpu_seconds for run in runs)
    print(f"{label}: {wall_seconds:.1f} s ({cpu_seconds:.1f} s of CPU), median of {len(runs)}", flush=True)


def install_packages(install_directory):
    """Install the Action's packages into an emptied `install_directory`, without pip's cache. Return the run."""
    shutil.rmtree(install_directory, ignore_errors=True)
    command = [sys.executable, "-I", PROJECT_ROOT / "action/launch.py", "install"]
    return run_timed(
        command, env=os.environ | {"RUNNER_TEMP": str(install_directory), "PIP_NO_CACHE_DIR": "1"}
    )


def measure_installation(install_directory, run_count):
    """Print the time to install with pip, and to unpack an archive, as actions/cache does after its download."""
    print_median_times("installation, cold", [install_packages(install_directory) for _ in range(run_count)])
    archive = shutil.make_archive(str(install_directory), "gztar", install_directory)
    unpack_command = ["tar", "-xf", archive, "-C", install_directory]
    print_median_times("installation, cached", [run_timed(unpack_command) for _ in range(run_count)])


def create_origin(source, directory):
    """Clone `source` into `directory`, with `topic` at its HEAD and `main` a few commits earlier."""
    run_git(directory, "clone", "-q", "--shared", source, "origin")
    origin = Repo(directory / "origin")
    origin.now = int(origin.run_git("log", "-1", "--format=%ct"))
    origin.run_git("switch", "-q", "-C", "topic")
    origin.run_git("branch", "-f", "main", f"topic~{PULL_REQUEST_COMMIT_COUNT}")
    return origin


def run_action_step(scenario, install_directory):
    """Run action/rank.sh in a new checkout, and return the timed run and its JSON report."""
    scenario.github.comments.clear()
    scenario.github.calls.clear()
    checkout = scenario.create_checkout()
    job_variables = scenario.build_environment(checkout) | {
        "RUNNER_TEMP": str(install_directory),
        "INPUT_COMMENT": "always",
    }
    env = os.environ | job_variables | {"JITRISK_READY": "true", "JITRISK_PYTHON": sys.executable}
    run = run_timed(["bash", PROJECT_ROOT / "action/rank.sh"], cwd=checkout.path, env=env)
    return run, read_job_result(run.process, job_variables).report


def run_baseline_step(scenario, executable):
    """Run the `github` command of `executable` in a new checkout, and return the timed run."""
    checkout = scenario.create_checkout()
    env = os.environ | scenario.build_environment(checkout)
    return run_timed([executable, "github", "--comment=always"], cwd=checkout.path, env=env)


def measure_action_step(name, origin, directory, install_directory, args):
    """Print the step's median time for `origin`. Exit if a ranking differs from that of the full clone."""
    runs, baseline_runs = [], []
    with FakeGitHub() as github:
        scenario = GitHubScenario(origin, github, directory).push()
        expected_report = strip_range_names(origin.rank("main...topic"))
        for _ in range(args.runs):
            if args.beside:
                baseline_runs.append(run_baseline_step(scenario, args.beside))
            run, report = run_action_step(scenario, install_directory)
            if strip_range_names(report) != expected_report:
                sys.exit(f"{name}: the ranking differs from the full clone's")
            runs.append(run)
    print_median_times(f"{name} ({len(expected_report['files'])} files, the full clone's ranking)", runs)
    if baseline_runs:
        print_median_times("  the other version", baseline_runs)


def verify_gitlab_note(origin, directory):
    """Exit unless the note that `jitrisk gitlab` posts has the same entries as the full clone's ranking."""
    with FakeGitLab() as gitlab:
        scenario = GitLabScenario(origin, gitlab, directory).push()
        expected_items = RenderedMarkdown(
            origin.run_jitrisk("main...topic", "--format=markdown").stdout
        ).items
        for pipeline_type in ("detached", "merged_result"):
            scenario.run("--comment=always", pipeline_type=pipeline_type)
            if not expected_items or RenderedMarkdown(gitlab.comments.pop()["body"]).items != expected_items:
                sys.exit(f"the note of a {pipeline_type} pipeline differs from the full clone's ranking")
            print(f"  GitLab, {pipeline_type}: the full clone's {len(expected_items)} entries")


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--install", action="store_true", help="also time the installation, cold and cached")
    parser.add_argument("--beside", metavar="JITRISK", help="interleave runs of another version's executable")
    parser.add_argument(
        "--gitlab", action="store_true", help="also verify `jitrisk gitlab` in a depth-20 clone"
    )
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        install_directory = Path(temp_directory, "packages")
        if args.install:
            measure_installation(install_directory, max(args.runs, 2))
        else:
            install_packages(install_directory)
        for source in map(Path.resolve, args.repositories):
            directory = Path(tempfile.mkdtemp(dir=temp_directory))
            origin = create_origin(source, directory)
            measure_action_step(source.name, origin, directory, install_directory, args)
            if args.gitlab:
                verify_gitlab_note(origin, directory)


if __name__ == "__main__":
    main()
