"""Times `jitrisk rank` against a numpy import, another release and similar tools, as whole processes.

usage: python benchmarks/rank.py [--beside JITRISK] [--peers BIN] REPOSITORY...

Each repository is cloned. The ranked change is its latest mainline commit with 3 to 29 ranked files.
"Typical" is instead the median over its last 20 mainline commits, each ranked once in order with one cache.
BIN is a directory that contains `repowise` and `bca`. They run under `unshare -rn`, without network access.
"""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import jitrisk
from common import (
    create_argument_parser,
    get_repository_name,
    list_mainline_commits,
    print_markdown_table,
    run_git,
)
from timing import (
    JITRISK_EXECUTABLE,
    NUMPY_IMPORT_COMMAND,
    measure_median_times,
    measure_peak_megabytes,
    time_command,
)

CACHE_STATES = ("warm", "next", "cold")
PEER_ARGUMENTS = {"repowise": ["risk"], "bca": ["vcs", "commit"]}
TYPICAL_COMMIT_COUNT = 20
RANKED_FILE_COUNT_RANGE = range(3, 30)


def create_rank_timers(executable, clone, commit):
    """Return, for each of CACHE_STATES, a function that ranks `commit` with `executable` and returns the seconds."""
    cache_root = Path(tempfile.mkdtemp(dir=clone.parent))

    def time_rank(revision, cache_name):
        env = os.environ | {"JITRISK_CACHE_DIR": str(cache_root / cache_name)}
        return time_command([executable, "rank", revision], cwd=clone, env=env)

    def time_cold_rank():
        shutil.rmtree(cache_root / "cold", ignore_errors=True)
        return time_rank(commit, "cold")

    def time_next_commit_rank():
        """Start from the cache of ranking the parent, which has neither this change nor the window at its base."""
        shutil.rmtree(cache_root / "next", ignore_errors=True)
        shutil.copytree(cache_root / "parent", cache_root / "next")
        return time_rank(commit, "next")

    time_rank(f"{commit}~1", "parent")
    return {"warm": partial(time_rank, commit, "warm"), "next": time_next_commit_rank, "cold": time_cold_rank}


def create_sequence_timer(executable, clone, commits):
    """Return a function that ranks the next of `commits` with `executable`, and returns the seconds."""
    env = os.environ | {"JITRISK_CACHE_DIR": tempfile.mkdtemp(dir=clone.parent)}
    remaining_commits = iter(commits)
    return lambda: time_command([executable, "rank", next(remaining_commits)], cwd=clone, env=env)


def measure_typical_commit(clone, beside):
    """Return the median seconds of a new commit and of the numpy import, by name. The warm-up run fills the cache."""
    commits = list_mainline_commits(clone, TYPICAL_COMMIT_COUNT + 1)[::-1]
    timers = {"numpy": partial(time_command, NUMPY_IMPORT_COMMAND)}
    timers["typical"] = create_sequence_timer(JITRISK_EXECUTABLE, clone, commits)
    if beside:
        timers["baseline typical"] = create_sequence_timer(beside, clone, commits)
    return measure_median_times(timers, len(commits) - 1)


def measure_repository(source, clone, args):
    """Clone `source` to `clone`, and return its table row. Times are in milliseconds."""
    run_git(".", "clone", "-q", source, clone)
    commit = next(
        candidate
        for candidate in list_mainline_commits(clone, 1000)
        if len(jitrisk.rank(clone, candidate, commits=False).files) in RANKED_FILE_COUNT_RANGE
    )
    typical_seconds = measure_typical_commit(clone, args.beside)
    run_git(clone, "checkout", "-q", "--detach", commit)

    timers = create_rank_timers(JITRISK_EXECUTABLE, clone, commit)
    if args.beside:
        for state, timer in create_rank_timers(args.beside, clone, commit).items():
            timers[f"baseline {state}"] = timer
    if args.peers:
        for name, arguments in PEER_ARGUMENTS.items():
            peer_command = ["unshare", "-rn", args.peers / name, *arguments, commit]
            timers[name] = partial(time_command, peer_command, cwd=clone)
    seconds_by_name = measure_median_times(timers, args.runs) | typical_seconds
    milliseconds = {name: f"{1000 * seconds:.0f}" for name, seconds in seconds_by_name.items()}

    commit_count = int(run_git(clone, "rev-list", "--count", "HEAD"))
    row = [f"{get_repository_name(source)} ({commit_count:,})", milliseconds["numpy"]]
    for state in ("typical", *CACHE_STATES):
        baseline_suffix = f" ({milliseconds[f'baseline {state}']})" if args.beside else ""
        row.append(milliseconds[state] + baseline_suffix)
    row += [milliseconds.get(name, "") for name in PEER_ARGUMENTS]
    peak_megabytes = measure_peak_megabytes([JITRISK_EXECUTABLE, commit, "--no-cache"], cwd=clone)
    return [*row, f"{peak_megabytes:.0f}"]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument(
        "--beside", metavar="JITRISK", help="another release's executable, shown in parentheses"
    )
    parser.add_argument("--peers", type=Path, metavar="BIN")
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    # An installed jitrisk has cached bytecode, as numpy does.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as temp_directory:
        rows = [
            measure_repository(source, Path(temp_directory, str(index)), args)
            for index, source in enumerate(args.repositories)
        ]
    print_markdown_table(
        ["Repository (commits)", "numpy", "Typical", "Warm", "Next commit", "Cold", *PEER_ARGUMENTS, "MB"],
        rows,
    )


if __name__ == "__main__":
    main()
