"""Removes or renames real definitions that are still used, and counts those that get a `reference` notice.

usage: python benchmarks/references.py SEED REPOSITORY...

The seeds are chosen without jitrisk's parsers. A regex finds the top-level definitions of production files. One is
eligible if no other has its name, and Pygments finds that name as a token in another file of the same language.
Seeds alternate between renaming the definition and removing it.
"""

import random
import re
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from pygments.lexers import get_lexer_for_filename
from pygments.token import Name

from common import create_argument_parser, get_repository_name, run_git
from jitrisk.checks.runner import run_checks
from jitrisk.diff.reader import read_changes
from jitrisk.features.context import AnalysisContext
from jitrisk.git.repo import Repo
from jitrisk.languages.path_rules import classify_path
from jitrisk.settings import Settings

SEED_COUNT = 50
DEFINITION_PATTERNS = {
    (".py",): r"(?:def |class )(\w+)|([A-Z][A-Z_]+) = ",
    (".js", ".jsx", ".ts", ".tsx"): r"export (?:async )?(?:function|class|const|interface|type) (\w+)",
    (".go",): r"(?:func|type|var|const) (\w+)",
    (".c",): r"(?!static|extern|typedef)\w[\w *]*[ *](\w+)\([^;]*$",
    (".rs",): r"pub(?:\(\w+\))? (?:fn|struct|enum|trait|const|type) (\w+)",
    (
        ".java",
        ".kt",
    ): r"(?:public |internal )?(?:final |abstract )?(?:class|interface|enum|object|fun) (\w+)(?![\w.])",
    (".rb",): r"(?:class|module) (?:\w+::)*(\w+)",
}


class Seed(NamedTuple):
    path: str
    line_index: int
    name: str
    extensions: tuple[str, ...]


def read_lines(path):
    return path.read_text(errors="surrogateescape").split("\n")


def list_unique_definitions(directory):
    seeds = []
    for path in run_git(directory, "ls-files", "-z").split("\0"):
        for extensions, pattern in DEFINITION_PATTERNS.items():
            if path.endswith(extensions) and (directory / path).is_file():
                matches = enumerate(re.match(pattern, line) for line in read_lines(directory / path))
                seeds += [
                    Seed(path, index, match[match.lastindex], extensions) for index, match in matches if match
                ]
    name_counts = Counter(seed.name for seed in seeds)
    return [seed for seed in seeds if name_counts[seed.name] == 1 and not classify_path(seed.path)]


def is_used_elsewhere(directory, seed):
    globs = [f"*{extension}" for extension in seed.extensions]
    for path in run_git(directory, "grep", "-lwF", seed.name, "--", *globs).split("\n"):
        if path != seed.path and classify_path(path) in (None, "test"):
            tokens = get_lexer_for_filename(path).get_tokens("\n".join(read_lines(directory / path)))
            if any(token_type in Name and text == seed.name for token_type, text in tokens):
                return True
    return False


def apply_seed(directory, seed, operation):
    lines = read_lines(directory / seed.path)
    if operation == "rename":
        lines[seed.line_index] = re.sub(rf"\b{seed.name}\b", f"{seed.name}2", lines[seed.line_index], count=1)
    else:  # The definition extends to the next unindented line that neither opens nor closes its body.
        end = seed.line_index + 1
        while end < len(lines) and re.match(r"\s|$|[{}()\]>]|end\b", lines[end]):
            end += 1
        del lines[seed.line_index : end]
    (directory / seed.path).write_text("\n".join(lines), errors="surrogateescape")
    run_git(directory, "commit", "--quiet", "--no-verify", "--message=Seed", seed.path)


def has_reference_notice(directory, name):
    settings = Settings(notices=("reference",))
    with Repo(directory) as repo, AnalysisContext(repo, settings, ()) as context:
        commit_ranges = list(islice(context.timeline.walk(repo.resolve_commit("HEAD"), 1), 1))
        (change,) = read_changes(repo, commit_ranges, settings, cache=context.cache)
        return any(
            notice.name == name for notice in run_checks(repo, context.cache, change, settings).notices
        )


def iter_results(repository, seed_count, generator):
    """Rename or remove `seed_count` definitions in a clone of `repository`. Yield whether each gets a notice."""
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        run_git(directory, "clone", "--quiet", "--shared", Path(repository).resolve(), ".")
        candidates = list_unique_definitions(directory)
        generator.shuffle(candidates)
        seeds = list(islice((seed for seed in candidates if is_used_elsewhere(directory, seed)), seed_count))
        for seed, operation in zip(seeds, cycle(("rename", "remove")), strict=False):
            apply_seed(directory, seed, operation)
            has_notice = has_reference_notice(directory, seed.name)
            run_git(directory, "reset", "--quiet", "--hard", "HEAD~")
            result = "notice" if has_notice else "MISSED"
            print(result, get_repository_name(repository), operation, seed.path, seed.name, flush=True)
            yield has_notice


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("repositories", nargs="+")
    args = parser.parse_args()
    generator = random.Random(args.seed)
    seed_counts = Counter(islice(cycle(args.repositories), SEED_COUNT))
    results = [
        result
        for repository, count in seed_counts.items()
        for result in iter_results(repository, count, generator)
    ]
    print(f"{sum(results)} of {len(results)} seeds get a notice")


if __name__ == "__main__":
    main()
