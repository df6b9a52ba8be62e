"""Counts the changed lines of code that jitrisk misclassifies as comments, according to a reference parser.

usage: python benchmarks/comments.py [--commits N] LANGUAGE=REPOSITORY...

The reference is one that jitrisk does not use for the language: tree-sitter for C, and Pygments for the
languages that jitrisk parses with tree-sitter. A misclassified line is "lost". A ranked change uses verified
stripping, and the window uses only the heuristic. Verified stripping also omits the code of a line on which only
a trailing directive changes. Such a line is not lost, since the other side of its hunk has the same code.
Exits 1 if verified stripping loses more than 1 line in 10,000.
"""

import re
import sys
from dataclasses import dataclass
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from common import create_argument_parser, get_repository_name, print_markdown_table, run_git
from jitrisk.git import objects, patches
from jitrisk.git.repo import Repo
from jitrisk.languages.comment_stripping import strip_hunks
from jitrisk.languages.parser import parse_source
from jitrisk.languages.registry import detect_language
from jitrisk.languages.verified_stripping import strip_hunks_verified
from jitrisk.storage.cache import Cache

MAX_SCANNED_COMMITS = 6000
MIN_CODE_LINES_PER_LOST_LINE = 10_000


class BlobChange(NamedTuple):
    path: str
    old_blob: str | None
    new_blob: str


class ClassifiedLine(NamedTuple):
    """A non-blank changed line, and whether each stripping method leaves any code in it."""

    number: int
    is_heuristic_code: bool
    is_verified_code: bool
    opposite_lines: range
    """The line numbers of the other side of its hunk."""


@dataclass
class LineCounts:
    """Counts of changed lines. The reference parser decides whether a line is code or a comment."""

    code: int = 0
    lost_by_verification: int = 0
    lost_by_heuristic: int = 0
    comments: int = 0
    comments_kept_as_code: int = 0


def strip_comments_with_tree_sitter(source):
    """Return the lines of the C code `source`, with spaces in place of comments."""
    text = bytearray(source)
    pending_nodes = [parse_source("a.c", source).root]
    while pending_nodes:
        node = pending_nodes.pop()
        if node.type == "comment":
            text[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text)
        elif b"/*" in node.text or b"//" in node.text:
            pending_nodes += node.children
    return text.split(b"\n")


def strip_comments_with_pygments(language, source, last_line):
    """Return the lines of `source` without comments and docstrings. Lexing stops after `last_line`."""
    tokens = get_lexer_by_name(language).get_tokens_unprocessed(source.decode(errors="replace"))
    fragments, line_count = [], 0
    for _, token_type, text in tokens:
        is_docstring = token_type in String.Doc
        is_comment = token_type in Comment and token_type not in (Comment.Preproc, Comment.Hashbang)
        if (
            is_docstring and fragments and fragments[-1] == "r"
        ):  # A raw docstring's prefix is a separate token.
            fragments.pop()
        if token_type in Comment.Preproc:  # A Rust attribute is one token, including the comments inside it.
            text = re.sub(r"(?m)^[ \t]*//.*", "", text)
        fragments.append("\n" * text.count("\n") if is_docstring or is_comment else text)
        line_count += text.count("\n")
        if line_count > last_line:
            break
    return "".join(fragments).split("\n")


def strip_comments_with_reference(language, source, last_line):
    if language == "c":
        return strip_comments_with_tree_sitter(source)
    return strip_comments_with_pygments(language, source, last_line)


def has_same_code(language, source, line_numbers, code):
    """Return whether one of the `line_numbers` of `source` is `code`, apart from a trailing comment."""
    if not line_numbers:
        return False
    reference_lines = strip_comments_with_reference(language, source, line_numbers[-1])
    return any(reference_lines[number - 1].rstrip() == code.rstrip() for number in line_numbers)


def list_changes_by_commit(repository, language):
    """Return, for each recent commit that adds or modifies regular files in `language`, its `BlobChange`s."""
    log_options = ["--no-merges", "--raw", "--no-renames", "--no-abbrev", "--format=%x00"]
    log = run_git(repository, "log", *log_options, f"-{MAX_SCANNED_COMMITS}")
    changes_by_commit = []
    for commit_text in log.split("\0"):
        changes = []
        for line in commit_text.splitlines():
            if not line.startswith(":"):
                continue
            _, new_mode, old_blob, new_blob, status, path = line.split(maxsplit=5)
            is_content_change = status in ("A", "M") and new_mode.startswith("100") and old_blob != new_blob
            if is_content_change and detect_language(path).name == language:
                changes.append(BlobChange(path, None if status == "A" else old_blob, new_blob))
        if changes:
            changes_by_commit.append(changes)
    return changes_by_commit


def classify_changed_lines(path, old_source, hunks):
    """Return the `ClassifiedLine`s that `hunks` remove, and those that they add."""
    heuristic_hunks = strip_hunks(path, old_source, hunks)
    verified_hunks = strip_hunks_verified(Cache(None), path, old_source, hunks)
    removed_lines, added_lines = [], []
    for hunk, heuristic, verified in zip(hunks, heuristic_hunks, verified_hunks, strict=True):
        old_range = range(hunk.old_start, hunk.old_start + len(hunk.removed))
        new_range = range(hunk.start, hunk.start + len(hunk.added))
        removed_lines += classify_lines(
            old_range, new_range, hunk.removed, heuristic.removed, verified.removed
        )
        added_lines += classify_lines(new_range, old_range, hunk.added, heuristic.added, verified.added)
    return removed_lines, added_lines


def classify_lines(line_numbers, opposite_lines, original_lines, heuristic_lines, verified_lines):
    """Return a `ClassifiedLine` for each non-blank line of the side of a hunk that has `line_numbers`."""
    versions = zip(line_numbers, original_lines, heuristic_lines, verified_lines, strict=True)
    return [
        ClassifiedLine(number, bool(heuristic), bool(verified), opposite_lines)
        for number, original, heuristic, verified in versions
        if original.strip()
    ]


def update_counts(counts, language, source, opposite_source, lines, label):
    """Add `lines` of `source` to `counts`. Print each line that verified stripping loses, after `label`."""
    # The reference parser is slow, so it runs only if a stripping method classified some line as a comment.
    stripped_lines = [line for line in lines if not (line.is_heuristic_code and line.is_verified_code)]
    counts.code += len(lines) - len(stripped_lines)
    if not stripped_lines:
        return
    reference_lines = strip_comments_with_reference(language, source, stripped_lines[-1].number)
    for line in stripped_lines:
        reference_code = reference_lines[line.number - 1]
        if not reference_code.strip():
            counts.comments += 1
            counts.comments_kept_as_code += line.is_verified_code
            continue
        counts.code += 1
        counts.lost_by_heuristic += not line.is_heuristic_code
        if not (
            line.is_verified_code
            or has_same_code(language, opposite_source, line.opposite_lines, reference_code)
        ):
            counts.lost_by_verification += 1
            print(f"{label}:{line.number}: {reference_code}", file=sys.stderr)


def count_lines(language, repository, changes):
    """Return the `LineCounts` of all lines that `changes` remove or add."""
    counts = LineCounts()
    with Repo(repository) as repo:
        old_sources = objects.read_blobs(repo, [change.old_blob for change in changes])
        new_sources = objects.read_blobs(repo, [change.new_blob for change in changes])
        hunk_lists = patches.diff_blobs(repo, [(change.old_blob, change.new_blob) for change in changes])
        for change, old_source, new_source, hunks in zip(
            changes, old_sources, new_sources, hunk_lists, strict=True
        ):
            removed_lines, added_lines = classify_changed_lines(change.path, old_source, hunks)
            for side, source, opposite_source, lines in (
                ("removed", old_source, new_source, removed_lines),
                ("added", new_source, old_source, added_lines),
            ):
                label = f"{change.path} ({change.new_blob:.10}, {side})"
                update_counts(counts, language, source, opposite_source, lines, label)
    return counts


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+", metavar="LANGUAGE=REPOSITORY")
    parser.add_argument("--commits", type=int, default=1000)
    args = parser.parse_args()

    rows, exceeds_limit = [], False
    for argument in args.repositories:
        language, repository = argument.split("=", 1)
        changes_by_commit = list_changes_by_commit(repository, language)[: args.commits]
        counts = count_lines(
            language, repository, [change for changes in changes_by_commit for change in changes]
        )
        exceeds_limit |= counts.lost_by_verification * MIN_CODE_LINES_PER_LOST_LINE > counts.code
        rows.append(
            [
                language,
                get_repository_name(repository),
                f"{len(changes_by_commit):,}",
                f"{counts.code:,}",
                counts.lost_by_verification,
                counts.lost_by_heuristic,
                f"{counts.comments_kept_as_code / max(counts.comments, 1):.0%}",
            ]
        )
    count_columns = ["Commits", "Lines of code", "Lost", "Lost by the window", "Comments kept as code"]
    print_markdown_table(["Language", "Repository", *count_columns], rows)
    return int(exceeds_limit)


if __name__ == "__main__":
    sys.exit(main())
