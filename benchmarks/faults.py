"""Injects faults into runs of jitrisk, and verifies that later results are unchanged and that pushes succeed.

usage: unshare -m python benchmarks/faults.py REPOSITORY [ROUNDS]

The faults are signals, killed git processes, concurrent runs and a full disk. Each round tests one command.
The script works on a clone. It mounts a small tmpfs, so it requires root, Linux and a private mount namespace.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

from common import create_argument_parser, print_markdown_table, run_git
from timing import JITRISK_EXECUTABLE, iter_child_pids, time_command

COMMIT_RANGE = "HEAD~5..HEAD"
COVERAGE_PATH, FINDINGS_PATH, ANSWER_PATH = ".git/lcov.info", ".git/findings.sarif", ".git/answer.json"
COMMANDS = {
    "rank": [JITRISK_EXECUTABLE, "rank", COMMIT_RANGE, "--format=json"],
    "diff": [JITRISK_EXECUTABLE, "diff", COMMIT_RANGE, "--all"],
    "page": [JITRISK_EXECUTABLE, "diff", COMMIT_RANGE, "--format=html"],
    "--since": [JITRISK_EXECUTABLE, "rank", COMMIT_RANGE, "--since=earlier", "--format=json"],
    "hotspots": [JITRISK_EXECUTABLE, "hotspots", "--format=json"],
    "tests": [JITRISK_EXECUTABLE, "tests", COMMIT_RANGE],
    "queue": [JITRISK_EXECUTABLE, "queue", "trial", "earlier", "--format=json"],
    "reports": [
        *(JITRISK_EXECUTABLE, "rank", COMMIT_RANGE, "--format=json"),
        *(f"--coverage={COVERAGE_PATH}", f"--findings={FINDINGS_PATH}"),
    ],
    "--review": [
        *(JITRISK_EXECUTABLE, "rank", COMMIT_RANGE, "--format=json"),
        *("--review", f"--reviewer-command=cat {ANSWER_PATH}"),
    ],
}
CACHE_DIRECTORY = Path(".git/jitrisk")
MAX_DATA_SEGMENT_BYTES = 1 << 30
COMMAND_TIMEOUT_SECONDS = 120
MIN_FAULT_DELAY_SECONDS = 0.05
KILLS_PER_ROUND = 3
BLOCK_SIZE_BYTES = 4096

# These two checks only count the faults that were delivered, so they cannot fail the benchmark.
# A run can end before its signal, or have no git process at that moment.
RUN_KILLED_CHECK = "runs killed"
GIT_KILLED_CHECK = "git processes killed"


class Workload(NamedTuple):
    command: list[str]
    expected_stdout: bytes
    cold_seconds: float
    """The duration of a run without a cache. Faults are injected within this time."""


def run_command(command, **extra_env):
    return subprocess.run(
        command, capture_output=True, timeout=COMMAND_TIMEOUT_SECONDS, env=os.environ | extra_env
    )


def create_workload(command):
    """Return the `Workload` of `command`, with the output and duration of fault-free runs."""
    cold_command = [*command, "--no-cache"]
    return Workload(command, run_command(cold_command).stdout, time_command(cold_command))


def verify_output(workload, **extra_env):
    """Run `workload` with the variables `extra_env`, and return whether it prints its expected output."""
    return run_command(workload.command, **extra_env).stdout == workload.expected_stdout


def verify_push(**extra_env):
    """Push the last five commits again through the hook, and return whether the push succeeds."""
    run_git(".", "push", "--no-verify", "--force", "origin", "HEAD~5:refs/heads/trial")
    return run_command(["git", "push", "origin", "HEAD:refs/heads/trial"], **extra_env).returncode == 0


def create_commits(commit_count):
    """Commit changes that have both code and notices, so that a fault can interrupt the analysis of either."""
    for index in range(commit_count):
        Path("trial.py").write_text("".join(f"if a{line}: b({line})\n" for line in range(40 * index + 9)))
        Path("trial.sql").write_text(f"drop table t{index};\n")
        Path("requirements-trial.txt").write_text(f"trial{index}\n")
        run_git(".", "add", "--force", "trial.py", "trial.sql", "requirements-trial.txt")
        run_git(".", "commit", "-m", "Try")


def write_input_files():
    """Write a coverage report, a SARIF report and a reviewer's answer for `trial.py`."""
    line_count = len(Path("trial.py").read_text().splitlines())
    coverage_lines = "".join(f"DA:{line},{line % 2}\n" for line in range(1, line_count + 1))
    Path(COVERAGE_PATH).write_text(f"SF:trial.py\n{coverage_lines}end_of_record\n")
    location = {"physicalLocation": {"artifactLocation": {"uri": "trial.py"}, "region": {"startLine": 3}}}
    result = {"message": {"text": "undefined name"}, "locations": [location]}
    run = {"tool": {"driver": {"name": "linter"}}, "results": [result]}
    Path(FINDINGS_PATH).write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    finding = {"path": "trial.py", "line": 3, "probability": 0.9, "text": "a2 is undefined"}
    Path(ANSWER_PATH).write_text(json.dumps({"probability": 0.9, "findings": [finding]}))


def prepare_clone(source, directory):
    """Clone `source` into `directory` with a bare remote and the hook, and make it the working directory."""
    run_git(".", "clone", "--bare", source, directory / "remote")
    run_git(".", "clone", directory / "remote", directory / "clone")
    os.chdir(directory / "clone")
    # `earlier` represents the branch before a rebase, so that `--since` has a patch to replay.
    run_git(".", "checkout", "-b", "earlier", "HEAD~3")
    create_commits(3)
    run_git(".", "checkout", "-b", "trial", "origin/HEAD")
    create_commits(5)
    write_input_files()
    run_command([JITRISK_EXECUTABLE, "hook", "install"]).check_returncode()


def kill_child_processes(pid):
    """Send SIGKILL to the children of the process `pid`, and return whether it had any."""
    has_killed = False
    with suppress(OSError):
        for child_pid in iter_child_pids(pid):
            os.kill(child_pid, signal.SIGKILL)
            has_killed = True
    return has_killed


# Each `simulate_*` function injects one kind of fault, and yields pairs of a check's name and whether it passed.


def simulate_signals(workload, rng):
    """Kill several runs that share a cache, so that each also starts from the state that a killed run left."""
    shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
    for _ in range(KILLS_PER_ROUND):
        with subprocess.Popen(
            workload.command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            time.sleep(rng.uniform(MIN_FAULT_DELAY_SECONDS, workload.cold_seconds))
            os.killpg(process.pid, rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        yield RUN_KILLED_CHECK, process.returncode != 0
    yield "same result after kills", verify_output(workload)


def simulate_killed_git(workload, rng):
    """Kill the git processes of a run. It may fail or warn, but must not print or cache a wrong result silently."""
    shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
    for _ in range(KILLS_PER_ROUND):
        with subprocess.Popen(workload.command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            time.sleep(rng.uniform(MIN_FAULT_DELAY_SECONDS, workload.cold_seconds))
            yield GIT_KILLED_CHECK, kill_child_processes(process.pid)
            stdout, stderr = process.communicate()
        # `diff` and the HTML page print their warnings to stdout.
        has_new_warning = stdout.count(b"Warning") > workload.expected_stdout.count(b"Warning")
        is_reported = b"jitrisk: " in stderr or has_new_warning
        yield (
            "same result or a diagnostic, after git was killed",
            stdout == workload.expected_stdout or is_reported,
        )
        yield "no traceback after git was killed", b"Traceback" not in stderr
    yield "same result from the cache of those runs", verify_output(workload)


def simulate_concurrent_runs(workload, all_workloads, rng):
    """Start four runs of `workload` and four sampled from `all_workloads` on one cache, and push during them."""
    shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
    started_workloads = [workload] * 4 + rng.sample(all_workloads, 4)
    processes = [
        subprocess.Popen(started.command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for started in started_workloads
    ]
    yield "push succeeded during eight runs", verify_push()
    for started, process in zip(started_workloads, processes, strict=True):
        stdout, _ = process.communicate()
        yield "same result, eight concurrent runs", stdout == started.expected_stdout


def simulate_full_disk(workload, mount_point, rng):
    """Put the cache, and then also the temporary directory, on a tmpfs of random size at `mount_point`."""
    disk_bytes = rng.randint(1, 300) * BLOCK_SIZE_BYTES
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={disk_bytes}", "none", mount_point], check=True)
    cache_env = {"JITRISK_CACHE_DIR": str(mount_point / "cache")}
    yield "same result, cache's disk filling", verify_output(workload, **cache_env)

    # Fill the remaining space, except for up to six blocks.
    filler_bytes = shutil.disk_usage(mount_point).free - rng.randint(0, 6) * BLOCK_SIZE_BYTES
    (mount_point / "filler").write_bytes(bytes(max(0, filler_bytes)))
    full_disk_env = cache_env | {"TMPDIR": str(mount_point)}
    result = run_command(workload.command, **full_disk_env)
    is_acceptable = result.stdout == workload.expected_stdout or result.returncode == 2
    yield "same result or exit 2, temporary directory also full", is_acceptable
    yield "push succeeded, disk full", verify_push(**full_disk_env)

    subprocess.run(["mount", "-o", "remount,size=100m", mount_point], check=True)
    yield "same result after the disk was enlarged", verify_output(workload, **cache_env)
    subprocess.run(["umount", "--lazy", mount_point], check=True)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repository")
    parser.add_argument("rounds", nargs="?", type=int, default=20)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_DATA_SEGMENT_BYTES, MAX_DATA_SEGMENT_BYTES))
    rng = random.Random(0)
    # Both are indexed by the check's name, and then by the command's name.
    attempt_counts, pass_counts = defaultdict(Counter), defaultdict(Counter)

    with tempfile.TemporaryDirectory() as directory:
        mount_point, child_temp_directory = Path(directory, "disk"), Path(directory, "temp")
        mount_point.mkdir()
        child_temp_directory.mkdir()
        os.environ["TMPDIR"] = str(child_temp_directory)
        prepare_clone(args.repository, Path(directory))
        workloads = {name: create_workload(command) for name, command in COMMANDS.items()}
        for name, workload in islice(cycle(workloads.items()), args.rounds):
            for check, has_passed in chain(
                simulate_signals(workload, rng),
                simulate_killed_git(workload, rng),
                simulate_concurrent_runs(workload, list(workloads.values()), rng),
                simulate_full_disk(workload, mount_point, rng),
            ):
                attempt_counts[check][name] += 1
                pass_counts[check][name] += has_passed

    rows = [
        [check, *(f"{pass_counts[check][name]} of {attempt_counts[check][name]}" for name in COMMANDS)]
        for check in attempt_counts
    ]
    print_markdown_table(["Check", *COMMANDS], rows)
    required_checks = attempt_counts.keys() - {RUN_KILLED_CHECK, GIT_KILLED_CHECK}
    return int(any(pass_counts[check] != attempt_counts[check] for check in required_checks))


if __name__ == "__main__":
    sys.exit(main())
