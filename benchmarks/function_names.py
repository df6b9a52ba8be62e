"""Measures how many of the chunks inside a function get that function's name.

usage: python benchmarks/function_names.py [--commits N] EXTENSION=REPOSITORY...

Reads the last N non-merge commits that change a file with the extension. The reference uses no grammar: a line is
inside a function if a less indented line above it matches a regex for a function header. A chunk counts if all its
significant added lines are inside functions. Each chunk that does not get one of their names is printed to stderr.
"""

import re
import sys
from collections import Counter
from itertools import batched

from common import create_argument_parser, get_repository_name, print_markdown_table, run_git
from jitrisk.diff.reader import read_changes
from jitrisk.git.objects import read_blobs
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import CommitRange
from jitrisk.languages.parser import parse_source
from jitrisk.ranking.evidence.function_names import find_chunk_functions
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

SCRIPT_HEADER = (
    r"(?:export )?(?:async )?function\*? (\w+)"
    r"|(?:export )?(?:const|let) (\w+) = (?:async )?(?:function\b|(?:\(.*\)|\w+)(?::[^=]+)? =>)"
    r"|(?:async )?(?!(?:if|for|while|switch|catch)\b)(\w+)\([^()]*\) \{$"
)
# The group that matches is the name.
HEADER_PATTERNS = {
    "kt": r"(?:[@\w]+ )*fun (?:<.*?> )?(?:[\w<>?*, ]+\.)*(\w+|`.*`)\(",
    "swift": r"(?:[@\w]+ )*(?:func (\w+)|(init|deinit|subscript)\b)",
    "scala": r"(?:[@\w\[\]]+ )*def (`.*`|[^\s\[(:]+)",
    "sh": r"function ([\w:.-]+)|([\w:.-]+) ?\(\)",
    "m": r"[-+] *\(.*?\) *(\w+)\s*[:{]|(?:static|void|BOOL)\b[^=;(]*?(\w+)\([^;]*$",
    "ex": r"def(?:macro|guard)?p? ([\w?!]+)",
    "lua": r"(?:local )?function (?:[\w.]+[.:])?(\w+)|(?:local )?(?:[\w.]+\.)?(\w+) *= *function\b",
    "tf": r'(?:resource|data|module|variable|output|provider) .*"(.+)" \{|(locals) \{',
    "zig": r"(?:\w+ )*fn (\w+)",
    "vue": SCRIPT_HEADER,
    "svelte": SCRIPT_HEADER,
}
# Lines whose indentation says nothing about nesting: comments, preprocessor lines, and the ends of long headers.
IGNORED_LINE = r"$|#|//|--|[)\]]|\{$|where\b"


def list_enclosing_names(lines, line_number, header_pattern):
    """Return the names of the functions around `line_number`, innermost first, judged by indentation."""
    names = []
    max_indent = sys.maxsize
    for line in reversed(lines[:line_number]):
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if indent >= max_indent or (max_indent < sys.maxsize and re.match(IGNORED_LINE, text)):
            continue
        if max_indent < sys.maxsize and (header := re.match(header_pattern, text)):
            names.append(header[header.lastindex])
        max_indent = indent
        if not indent:
            break
    return names


def iter_changed_files(repo, path, extension, commit_count):
    options = ["--no-merges", "--min-parents=1", f"-{commit_count}", "--format=%P %H"]
    commit_ids = run_git(path, "log", *options, "--", f"*.{extension}").split()
    commit_ranges = [CommitRange(base, head, 0, []) for base, head in batched(commit_ids, 2, strict=True)]
    for change in read_changes(repo, commit_ranges, Settings()):
        for file in change.files:
            if file.path.endswith(f".{extension}") and file.blob and not file.exclusion_reason:
                yield change.commit_range.head, file


def count_named_chunks(path, extension, commit_count):
    counts = Counter()
    with Repo(path) as repo:
        heads, files = zip(*iter_changed_files(repo, path, extension, commit_count), strict=True)
        for head, file, source in zip(
            heads, files, list(read_blobs(repo, [file.blob for file in files])), strict=True
        ):
            functions = find_chunk_functions(repo, Cache(None), [file])[file.path]
            parsed = parse_source(file.path, source)
            counts.update(files=1, invalid_files=not parsed or parsed.root.has_error)
            lines = source.decode(errors="replace").split("\n")
            for chunk in file.diff.chunks:
                line_numbers = chunk.detail.significant_lines
                name_lists = [
                    list_enclosing_names(lines, line, HEADER_PATTERNS[extension]) for line in line_numbers
                ]
                if chunk.collapse_reason or not name_lists or not all(name_lists):
                    continue
                expected = {names[0] for names in name_lists}
                actual = functions[chunk.id].name if chunk.id in functions else ""
                is_correct = any(f".{name}." in f".{actual}." for name in expected)
                counts.update(chunks=1, named=is_correct, unnamed=not actual)
                if not is_correct:
                    print(
                        f"{head[:10]}:{file.path}:{line_numbers[0]} {actual!r}, expected {expected}",
                        file=sys.stderr,
                    )
    return counts


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("targets", nargs="+", metavar="EXTENSION=REPOSITORY")
    arguments = parser.parse_args()
    rows = []
    for target in arguments.targets:
        extension, _, path = target.partition("=")
        counts = count_named_chunks(path, extension, arguments.commits)
        rows.append(
            [
                f"`.{extension}` ({get_repository_name(path)})",
                f"{counts['chunks']:,}",
                f"{counts['named'] / counts['chunks']:.1%}",
                f"{counts['unnamed'] / counts['chunks']:.1%}",
                f"{counts['invalid_files'] / counts['files']:.0%}",
            ]
        )
    print_markdown_table(["Files", "Chunks", "Right name", "No name", "Files with a parse error"], rows)


if __name__ == "__main__":
    main()
