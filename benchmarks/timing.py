"""Measures the time and memory of whole processes. Peak memory is read from /proc, so it requires Linux."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

JITRISK_EXECUTABLE = str(Path(sys.executable).with_name("jitrisk"))
NUMPY_IMPORT_COMMAND = [sys.executable, "-c", "import numpy"]
_MEMORY_POLL_INTERVAL_SECONDS = 0.005


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    max_rss_bytes: int
    """The peak resident memory of the largest process."""


def time_command(command, *, cwd=None, env=None, stdout=subprocess.DEVNULL):
    """Run `command`, and return its wall time in seconds. Exit with its stderr if it fails."""
    start = time.perf_counter()
    process = subprocess.run(command, cwd=cwd, env=env, stdout=stdout, stderr=subprocess.PIPE)
    elapsed_seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{process.stderr.decode(errors='replace')}")
    return elapsed_seconds


def measure_resource_usage(command, *, cwd=None, env=None, stdout=subprocess.DEVNULL):
    """Run `command`, and return the resources that it and its child processes used. Exit if it fails."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, env=env, stdout=stdout)
    _, wait_status, usage = os.wait4(process.pid, 0)
    wall_seconds = time.perf_counter() - start
    if exit_status := os.waitstatus_to_exitcode(wait_status):
        sys.exit(f"{' '.join(map(str, command))} failed with exit status {exit_status}")
    # `ru_maxrss` is in bytes on macOS, and in kilobytes elsewhere.
    max_rss_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return ResourceUsage(wall_seconds, usage.ru_utime + usage.ru_stime, max_rss_bytes)


def format_wall_and_cpu_time(usage, decimals=1):
    """Return "wall (CPU)" in seconds. CPU time depends less on the machine's load."""
    return f"{usage.wall_seconds:.{decimals}f} ({usage.cpu_seconds:.{decimals}f})"


def get_child_cpu_seconds():
    """Return the total CPU time of this process's terminated children."""
    times = os.times()
    return times.children_user + times.children_system


def measure_median_times(timers, run_count):
    """Return the median of `run_count` results for each of `timers`, which maps names to functions.

    Each function performs one run and returns its seconds. The runs are interleaved, so that changes in
    load affect all of them equally. An extra warm-up run of each is discarded.
    """
    samples_by_name = {name: [] for name in timers}
    for _ in range(1 + run_count):
        for name, timer in timers.items():
            samples_by_name[name].append(timer())
    return {name: statistics.median(samples[1:]) for name, samples in samples_by_name.items()}


def measure_peak_megabytes(command, *, cwd=None):
    """Return the peak anonymous memory of `command` and its descendants together. Mapped files are excluded."""
    peak_kilobytes = 0
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # Between vfork and exec, a child reports its parent's memory and command line.
            # The set prevents counting that memory twice.
            usages = set(_iter_process_memory(process.pid))
            peak_kilobytes = max(peak_kilobytes, sum(kilobytes for _, kilobytes in usages))
            time.sleep(_MEMORY_POLL_INTERVAL_SECONDS)
    return peak_kilobytes / 1024


def _iter_process_memory(pid):
    """Yield the command line and anonymous kilobytes of the process `pid` and of each of its descendants."""
    # A process can exit at any moment. Pss_Anon divides a page among the forked processes that share it.
    with suppress(OSError, StopIteration):
        process_directory = Path(f"/proc/{pid}")
        command_line = (process_directory / "cmdline").read_bytes()
        lines = (process_directory / "smaps_rollup").read_text().splitlines()
        kilobytes = next(int(line.split()[1]) for line in lines if line.startswith("Pss_Anon"))
        yield command_line, kilobytes
        for child_pid in iter_child_pids(pid):
            yield from _iter_process_memory(child_pid)


def iter_child_pids(pid):
    """Yield the ids of the children of every thread of the process `pid`. Raise OSError if a thread exits."""
    for children_file in Path(f"/proc/{pid}/task").glob("*/children"):
        yield from map(int, children_file.read_text().split())
