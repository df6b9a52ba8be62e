"""Utilities that the benchmark scripts share: running git, parsing arguments and printing tables."""

import argparse
import subprocess
from pathlib import Path

_IDENTITY_OPTIONS = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def run_git_process(directory, *arguments, check=True):
    """Run git in `directory` with a fixed committer, and return the `CompletedProcess`, whose output is bytes."""
    command = ["git", "-C", directory, *_IDENTITY_OPTIONS, *arguments]
    return subprocess.run(command, check=check, capture_output=True)


def run_git(directory, *arguments):
    """Run git in `directory`, and return its stdout without the final newline. Raise an error if it fails."""
    return _decode_stdout(run_git_process(directory, *arguments))


def try_run_git(directory, *arguments):
    """Return the same as `run_git`, or None if git fails."""
    process = run_git_process(directory, *arguments, check=False)
    return None if process.returncode else _decode_stdout(process)


def _decode_stdout(process):
    return process.stdout.decode(errors="replace").removesuffix("\n")


def list_mainline_commits(directory, max_count):
    """Return the ids of the last `max_count` first-parent commits of HEAD, newest first."""
    return run_git(directory, "rev-list", "--first-parent", f"--max-count={max_count}", "HEAD").split()


def get_repository_name(path):
    return Path(path).resolve().name


def create_argument_parser(description):
    """Return a parser whose help keeps the line breaks of `description`."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def print_markdown_table(header, rows):
    """Print each row as soon as the iterable `rows` yields it, so that a long benchmark shows its progress."""
    _print_row(header)
    _print_row(["---"] * len(header))
    for row in rows:
        _print_row(row)


def _print_row(cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
