"""Times `jitrisk hotspots` with a cold and a warm cache, on real repositories or on a generated one.

usage: python benchmarks/hotspots.py REPO...
       python benchmarks/hotspots.py --generate 100000
"""

import os
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from common import create_argument_parser, print_markdown_table, run_git
from timing import (
    JITRISK_EXECUTABLE,
    format_wall_and_cpu_time,
    measure_peak_megabytes,
    measure_resource_usage,
)

EDIT_COMMIT_COUNT = 3000
FIX_PROBABILITY = 0.2
AUTHOR_COUNT = 40


def format_file_command(file_index, edit_count):
    """Return the fast-import command that writes one file: 10 to 190 lines, plus a function for each edit."""
    function_count = random.Random(file_index).randint(2, 38) + edit_count
    source = "".join(
        f"def f{file_index}_{index}(x):\n    if x > {index}:\n        x = g(x)\n    return x\n\n"
        for index in range(function_count)
    )
    path = f"p{file_index // 2500}/q{file_index // 50}/m{file_index}.py"
    return f"M 644 inline {path}\ndata {len(source)}\n{source}\n"


def format_commit_command(commit_index, message):
    """Return the fast-import command that starts a commit on `main`."""
    author = f"dev{commit_index % AUTHOR_COUNT}"
    timestamp = 1_700_000_000 + 20_000 * commit_index
    committer = f"{author} <{author}@example.com> {timestamp} +0000"
    return f"commit refs/heads/main\ncommitter {committer}\ndata {len(message)}\n{message}\n"


def generate_repository(directory, file_count):
    """Create a bare repository whose root commit adds `file_count` files. Each later commit edits up to three."""
    rng, edit_counts = random.Random(0), Counter()
    run_git(".", "init", "-q", "--bare", "-b", "main", directory)
    import_command = ["git", "-C", directory, "fast-import", "--quiet"]
    with subprocess.Popen(import_command, stdin=subprocess.PIPE, text=True) as importer:
        for commit_index in range(1 + EDIT_COMMIT_COUNT):
            if commit_index == 0:
                file_indexes = range(file_count)
            else:
                # The fourth power concentrates the edits in the files with low indexes.
                file_indexes = {int(file_count * rng.random() ** 4) for _ in range(3)}
                edit_counts.update(file_indexes)
            message = "Fix a crash" if rng.random() < FIX_PROBABILITY else "Add a step"
            importer.stdin.write(format_commit_command(commit_index, message))
            importer.stdin.writelines(
                format_file_command(index, edit_counts[index]) for index in file_indexes
            )


def measure_hotspots(repository, output_format, cache_directory):
    """Return a table row with the times and peak memory for `output_format`. `cache_directory` must be empty."""
    command = [JITRISK_EXECUTABLE, "-C", repository, "hotspots", "--format", output_format]
    env = os.environ | {"JITRISK_CACHE_DIR": cache_directory}
    cold_usage = measure_resource_usage(command, env=env)
    warm_usage = measure_resource_usage(command, env=env)
    return [
        repository.name,
        output_format,
        format_wall_and_cpu_time(cold_usage, decimals=2),
        format_wall_and_cpu_time(warm_usage, decimals=2),
        round(measure_peak_megabytes([*command, "--no-cache"])),
    ]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, metavar="REPO")
    parser.add_argument(
        "--generate", type=int, metavar="FILES", help="also generate a repository of that size"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        repositories = list(args.repositories)
        if args.generate:
            generated_repository = Path(temp_directory, "generated")
            generate_repository(generated_repository, args.generate)
            repositories.append(generated_repository)
        rows = [
            measure_hotspots(repository, output_format, tempfile.mkdtemp(dir=temp_directory))
            for repository in repositories
            for output_format in ("terminal", "json", "html")
        ]
    print_markdown_table(["Repository", "Format", "Cold s (CPU)", "Warm s (CPU)", "MB"], rows)


if __name__ == "__main__":
    main()
