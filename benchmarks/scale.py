"""Times `jitrisk rank` on generated repositories with many commits, many files or very large files.

usage: python benchmarks/scale.py OUTPUT_DIRECTORY

The repositories are generated in OUTPUT_DIRECTORY, and are reused by later runs.
"""

import random
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common import create_argument_parser, print_markdown_table, run_git
from timing import JITRISK_EXECUTABLE, measure_median_times, measure_peak_megabytes, time_command

INITIAL_LINE_COUNT = 40
LINES_PER_FUNCTION = 4
AUTHOR_COUNT = 37


class ScaleCase(NamedTuple):
    description: str
    repository: str
    """A key of HISTORY_GENERATORS."""
    arguments: tuple[str, ...] = ()
    config: str | None = None
    """The contents of `.jitrisk.yml`."""


def generate_source(seed, line_count):
    rng = random.Random(seed)
    return "".join(
        f"def f{index}(a):\n    if a > {rng.getrandbits(20)}:\n        return g(a, {index})\n    return a\n"
        for index in range(line_count // LINES_PER_FUNCTION)
    )


def build_file_path(file_index):
    return f"p{file_index % 20}/m{file_index // 20 % 50}/f{file_index}.py"


def generate_files(file_count, extra_line_count=0):
    """Return the initial contents of `file_count` files by path, each with `extra_line_count` lines appended."""
    return {
        build_file_path(index): generate_source(index, INITIAL_LINE_COUNT)
        + generate_source(-index, extra_line_count)
        for index in range(file_count)
    }


def generate_edits(commit_count, file_count, max_files_per_commit=3):
    """Yield commits that each write 4 to 24 lines after the initial contents of a few files."""
    rng = random.Random(1)
    for commit_index in range(commit_count):
        # The cube concentrates the edits in the files with low indexes.
        file_indexes = {
            int(file_count * rng.random() ** 3) for _ in range(rng.randint(1, max_files_per_commit))
        }
        files = {}
        for index in file_indexes:
            appended_source = generate_source(commit_index, rng.choice([4, 4, 8, 24]))
            files[build_file_path(index)] = generate_source(index, INITIAL_LINE_COUNT) + appended_source
        yield files


def generate_short_history():
    yield generate_files(10)
    yield from generate_edits(3, 10)


def generate_long_history(commit_count):
    yield generate_files(200)
    yield from generate_edits(commit_count, 200, max_files_per_commit=1)


def generate_monorepo_history():
    yield generate_files(100_000)
    yield from generate_edits(3000, 100_000)
    # CASES refers to the next three commits as HEAD~3, HEAD~2 and HEAD~1.
    yield generate_files(5000, extra_line_count=12)
    yield {f"new/{path}": source for path, source in generate_files(50_000).items()}
    yield {"dump.sql": "insert into t values (1);\n" * 4_000_000, "app.js": "f();" * 1_000_000}
    yield from generate_edits(1, 9)


# Each generator yields commits, oldest first. A commit maps the paths that it writes to their contents.
HISTORY_GENERATORS = {
    "new": generate_short_history,
    "50k": partial(generate_long_history, 50_000),
    "500k": partial(generate_long_history, 500_000),
    "wide": generate_monorepo_history,
}
CASES = [
    ScaleCase("A new repository", "new"),
    ScaleCase("50,000 commits", "50k"),
    ScaleCase("500,000 commits", "500k"),
    ScaleCase("A window of 10,000", "50k", config="window: 10000\n"),
    ScaleCase("100,000 files, with a 50,000-file import in history", "wide"),
    ScaleCase("The same, one directory", "wide", ("--", "p1")),
    ScaleCase("The same, `--worktree`", "wide", ("--worktree",)),
    ScaleCase("A change of 5,000 files", "wide", ("HEAD~3",)),
    ScaleCase("A change of 50,000 files", "wide", ("HEAD~2",)),
    ScaleCase("A 100 MB file and a minified one", "wide", ("HEAD~1",)),
]


def write_commit(stream, commit_index, files):
    """Write to `stream` the fast-import commands of one commit to `main`. Every fifth commit is a fix."""
    author = f"dev{commit_index % AUTHOR_COUNT}"
    timestamp = 10**9 + commit_index * 999
    message = "Fix it" if commit_index % 5 == 0 else "Add to it"
    stream.write(f"commit refs/heads/main\ncommitter {author} <{author}@example.com> {timestamp} +0000\n")
    stream.write(f"data {len(message)}\n{message}\n")
    for path, contents in files.items():
        stream.write(f"M 644 inline {path}\ndata {len(contents)}\n{contents}\n")


def create_repository(directory, commits):
    """Import `commits` into a new repository. It is renamed to `directory` only when it is complete."""
    staging_directory = directory.with_suffix(".partial")
    shutil.rmtree(staging_directory, ignore_errors=True)
    run_git(".", "init", "-q", "-b", "main", staging_directory)
    import_command = ["git", "fast-import", "--quiet"]
    with subprocess.Popen(
        import_command, cwd=staging_directory, stdin=subprocess.PIPE, text=True
    ) as importer:
        for commit_index, files in enumerate(commits):
            write_commit(importer.stdin, commit_index, files)
    # The packs that fast-import writes are slower to read than those of a clone.
    run_git(staging_directory, "repack", "-adfq", "--window=2")
    run_git(staging_directory, "reset", "-q", "--hard")
    staging_directory.rename(directory)


def measure_case(case, directory):
    """Return the table row of `case`, whose repository is `directory`."""
    config_path = directory / ".jitrisk.yml"
    config_path.unlink(missing_ok=True)
    if case.config:
        config_path.write_text(case.config)
    cold_command = [JITRISK_EXECUTABLE, "rank", "--no-cache", *case.arguments]
    warm_command = [JITRISK_EXECUTABLE, "rank", *case.arguments]
    timers = {
        "cold": partial(time_command, cold_command, cwd=directory),
        "warm": partial(time_command, warm_command, cwd=directory),
    }
    seconds = measure_median_times(timers, run_count=1)
    peak_megabytes = measure_peak_megabytes(cold_command, cwd=directory)
    return [case.description, f"{seconds['warm']:.2f}", f"{seconds['cold']:.2f}", f"{peak_megabytes:.0f}"]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("output_directory", type=Path, metavar="OUTPUT_DIRECTORY")
    output_directory = parser.parse_args().output_directory.absolute()
    for name, generate_history in HISTORY_GENERATORS.items():
        if not (output_directory / name).exists():
            create_repository(output_directory / name, generate_history())
    rows = (measure_case(case, output_directory / case.repository) for case in CASES)
    print_markdown_table(["Case", "Warm", "Cold", "MB"], rows)


if __name__ == "__main__":
    main()
