"""Counts how many seeded removals of a real assertion get a `tests` notice.

usage: python benchmarks/assertions.py SEED REPOSITORY...

Each removal deletes one single-line assertion from a real test file, and is ranked as a commit of its own. The
repositories take turns. A regular expression selects the lines, so the sample does not depend on jitrisk's queries.
"""

import random
import re
import tempfile
from itertools import cycle, islice
from pathlib import Path

import jitrisk
from common import create_argument_parser, get_repository_name, run_git

REMOVAL_COUNT = 50
TEST_PATH = r"(?:(?:^|/)test_\w+\.py|_test\.go|_spec\.rb|\.(?:spec|test)\.[jt]s|Test\.(?:java|kt)|(?:^|/)tests/.*\.rs)$"
ASSERTION_LINE = (
    r"\s+(?:assert |(?:await )?(?:self\.assert|assert|expect|require\.|\w\.Assert)[\w.!]*\(.*\);?$)"
)


def is_complete_assertion(line, next_line):
    is_balanced = all(line.count(opener) == line.count(closer) for opener, closer in ("()", "[]", "{}"))
    is_continued = line.endswith("\\") or '"""' in line or next_line.lstrip().startswith(".")
    return bool(re.match(ASSERTION_LINE, line)) and is_balanced and not is_continued


def iter_assertions(repository, rng):
    """Yield a path, its lines and the index of a random assertion, for each test file in random order."""
    paths = [
        path
        for path in run_git(repository, "ls-tree", "-r", "--name-only", "HEAD").split("\n")
        if re.search(TEST_PATH, path)
    ]
    for path in rng.sample(paths, len(paths)):
        lines = run_git(repository, "show", f"HEAD:{path}").split("\n")
        if indexes := [
            index for index in range(len(lines) - 1) if is_complete_assertion(*lines[index : index + 2])
        ]:
            yield path, lines, rng.choice(indexes)


def remove_line(lines, index):
    """Return `lines` without the one at `index`. The first statement of a Python block becomes `pass`."""
    replacement = [re.sub(r"\S.*", "pass", lines[index])] if lines[index - 1].endswith(":") else []
    return lines[:index] + replacement + lines[index + 1 :]


def has_tests_notice(path, old_lines, new_lines):
    with tempfile.TemporaryDirectory() as directory:
        run_git(directory, "init", "--initial-branch=main")
        file = Path(directory, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        for lines in (old_lines, new_lines):
            file.write_text("\n".join(lines) + "\n")
            run_git(directory, "add", "--all")
            run_git(directory, "commit", "--message=Change")
        return any(notice.kind == "tests" for notice in jitrisk.rank(directory).notices)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("repositories", nargs="+")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    sources = [(get_repository_name(path), iter_assertions(path, rng)) for path in args.repositories]
    notice_count = 0
    for name, assertions in islice(cycle(sources), REMOVAL_COUNT):
        path, lines, index = next(assertions)
        if has_tests_notice(path, lines, remove_line(lines, index)):
            notice_count += 1
        else:
            print(f"no notice: {name} {path}:{index + 1} {lines[index].strip()}", flush=True)
    print(f"{notice_count} of {REMOVAL_COUNT} removals get a notice")


if __name__ == "__main__":
    main()
