"""Verifies, without tree-sitter, that no change classified as formatting only alters code.

usage: python benchmarks/formatting_only.py [--commits N] REPOSITORY...

`is_formatting_only` runs on every file that the latest commits modify, which is a superset of the files that
`rank` passes to it. If it returns true, an independent tool compares the two versions: Python's parser, javac's
parser, gcc's preprocessor for C, or a Pygments lexer for other languages. Exits 1 if that finds a difference.
"""

import ast
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Literal

import git
from common import create_argument_parser, get_repository_name, print_markdown_table, run_git
from jitrisk.languages.formatting import is_formatting_only
from jitrisk.languages.registry import detect_language

C_TOKEN_PATTERN = re.compile(
    rb"""
      "(?:\\.|[^"\\])*"                            # string literal
    | '(?:\\.|[^'\\])*'                            # character literal
    | \w+                                          # identifier, keyword or number
    | [-+&|<>]{2}=? | [-+*/%&|^<>=!]= | ->         # operator of several characters
    | \S
    """,
    re.VERBOSE,
)


@dataclass
class FileCounts:
    checked: int = 0
    formatting_only: int = 0
    misclassified: int = 0


@cache
def start_java_parser():
    """Return the process that runs JavaTree.java, which documents its protocol. It is started once."""
    program = Path(__file__).with_name("JavaTree.java")
    return subprocess.Popen(["java", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def parse_java(source):
    """Return javac's syntax tree of `source`, as bytes."""
    process = start_java_parser()
    process.stdin.write(len(source).to_bytes(4) + source)
    process.stdin.flush()
    tree_length = int(process.stdout.readline())
    return process.stdout.read(tree_length)


def tokenize_c(source):
    """Return the tokens of `source` after gcc has removed its comments."""
    # With -fpreprocessed, gcc expands no macros, but it does not join continued lines either.
    # Replacing `#` with HASH makes it pass directives through as ordinary text.
    command = ["gcc", "-fpreprocessed", "-dD", "-E", "-P", "-w", "-x", "c", "-"]
    gcc_input = re.sub(rb"(?m)^\s*#", b"HASH ", source.replace(b"\\\n", b""))
    text = subprocess.run(command, input=gcc_input, capture_output=True, check=True).stdout
    # Whitespace is significant in two positions, so marker tokens record it: before the parameter list of a
    # macro, and at the end of a directive's line.
    text = re.sub(rb"(?m)^HASH\s+define\s+\w+\(|^HASH ", rb"\g<0> MARK ", text)
    text = re.sub(rb"(?m)^HASH .*", rb"\g<0> END", text)
    return C_TOKEN_PATTERN.findall(text)


def tokenize_with_pygments(path, source):
    """Return the tokens of `source` without comments and docstrings. Only strings keep their whitespace."""
    tokens = []
    for token_type, text in get_lexer_for_filename(path).get_tokens(source.decode()):
        is_comment = token_type in Comment and token_type not in (Comment.Preproc, Comment.Hashbang)
        if is_comment or token_type in Literal.String.Doc:
            continue
        tokens += [text] if token_type in Literal.String else re.findall(r"\w+|\S", text)
    return tokens


def normalize_code(path, source):
    """Return a representation of `source` that does not depend on its comments or formatting."""
    if path.endswith((".py", ".pyi")):
        return ast.dump(ast.parse(source))
    if path.endswith(".java"):
        return parse_java(source)
    if path.endswith((".c", ".h")):
        return tokenize_c(source)
    return tokenize_with_pygments(path, source)


def iter_modified_files(repository, commit_count):
    """Yield (commit, path, old source, new source) for each modified file that has formatting rules."""
    log_options = ["--no-merges", "--raw", "--no-renames", "--no-abbrev", "--format=%h"]
    log = run_git(repository, "log", f"-{commit_count}", *log_options)
    with git.Repo(repository) as repo:
        for line in filter(None, log.splitlines()):
            if not line.startswith(":"):
                commit = line
                continue
            _, _, old_blob, new_blob, status, path = line.split(maxsplit=5)
            if status == "M" and old_blob != new_blob and detect_language(path).formatting:
                *_, old_source = repo.git.get_object_data(old_blob)
                *_, new_source = repo.git.get_object_data(new_blob)
                yield commit, path, old_source, new_source


def verify_repository(repository, commit_count):
    """Return the `FileCounts` of the last `commit_count` commits. Print each misclassified file to stderr."""
    counts = FileCounts()
    for commit, path, old_source, new_source in iter_modified_files(repository, commit_count):
        counts.checked += 1
        if not is_formatting_only(path, old_source, new_source):
            continue
        counts.formatting_only += 1
        if normalize_code(path, old_source) != normalize_code(path, new_source):
            counts.misclassified += 1
            print(f"code changed: {commit} {path}", file=sys.stderr)
    return counts


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--commits", type=int, default=1000)
    args = parser.parse_args()
    rows, misclassified_count = [], 0
    for repository in args.repositories:
        counts = verify_repository(repository, args.commits)
        misclassified_count += counts.misclassified
        name = get_repository_name(repository)
        rows.append([name, f"{counts.checked:,}", f"{counts.formatting_only:,}", counts.misclassified])
    print_markdown_table(["Repository", "File changes", "Formatting only", "With a code change"], rows)
    return int(misclassified_count > 0)


if __name__ == "__main__":
    sys.exit(main())
