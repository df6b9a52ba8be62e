"""Traces the lines of a fix into a later version of its file.

This gives what `git blame` would, from two diffs per fix instead of a walk through history per file.
"""

import re
from collections.abc import Mapping, Sequence

from jitrisk.concurrency.threads import run_in_background
from jitrisk.git import objects, patches
from jitrisk.git.hunks import Hunk
from jitrisk.git.repo import GitError, Repo
from jitrisk.history.line_mapping import map_lines
from jitrisk.history.timeline import Commit
from jitrisk.languages.comment_stripping import INLINE_WHITESPACE
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.named_tuple import NamedTuple

_MAX_REMOVED_HUNK_LINES = 30
# A line that has two words and is not a comment. A line such as `}` or `break;` is too common to identify.
_SIGNIFICANT_LINE = rb"\s*+(?!//|/?\*[\s*]|#\s).*?\w\W+\w"
_MAX_MATCHED_BYTES = 200


class TraceRequest(NamedTuple):
    fix: Commit
    path: str
    """The file's path in `fix`."""
    later_blob: str


class FixTrace(NamedTuple):
    """A fix, in the line numbers of a later version of its file."""

    surviving_lines: list[int]
    """The lines that the fix added and that have not changed since."""
    removed_code: list[tuple[int, list[bytes]]]
    """For each hunk of the fix, its position and the lines that it removed, without whitespace."""


def trace_fixes[K](repo: Repo, requests: Mapping[K, TraceRequest]) -> dict[K, FixTrace]:
    """Return the trace of each of `requests`. Omit those whose blobs are missing or too large."""
    blob_names = {
        key: (f"{fix.parent}:{fix.files[path]}", f"{fix.id}:{path}")
        for key, (fix, path, _) in requests.items()
    }
    try:
        names = {name for pair in blob_names.values() for name in pair if name.isprintable()}
        blobs = objects.lookup_blobs(repo, names)
    except GitError:  # A partial clone lacks an object. Its fixes are then known by file, but not by line.
        return {}
    blob_ids = {name: blob_id for name, (blob_id, size) in blobs.items() if size <= MAX_SOURCE_BYTES}
    fix_pairs = {
        key: (blob_ids[old_name], blob_ids[new_name])
        for key, (old_name, new_name) in blob_names.items()
        if old_name in blob_ids and new_name in blob_ids
    }
    later_pairs = [(fixed_blob, requests[key].later_blob) for key, (_, fixed_blob) in fix_pairs.items()]
    # These diffs are the longest wait in a warm run, so two git processes compute them concurrently.
    with run_in_background(
        lambda: list(patches.diff_blobs(repo, list(fix_pairs.values())))
    ) as wait_for_fixes:
        later_diffs = list(patches.diff_blobs(repo, later_pairs))
        fix_diffs = wait_for_fixes()
    return dict(zip(fix_pairs, map(_trace_fix, fix_diffs, later_diffs, strict=True), strict=True))


def _trace_fix(fix_hunks: Sequence[Hunk], later_hunks: Sequence[Hunk]) -> FixTrace:
    """Map `fix_hunks` through `later_hunks`, ignoring the lines that the fix only moved or re-indented."""
    removed_texts = {line.strip() for hunk in fix_hunks for line in hunk.removed}
    added_texts = {line.strip() for hunk in fix_hunks for line in hunk.added}
    added_lines = []
    removed_code = []
    for hunk in fix_hunks:
        for line_number, line in enumerate(hunk.added, hunk.start):
            if line.strip() not in removed_texts and _is_significant(line):
                added_lines.append((line_number, None))
        if len(hunk.removed) <= _MAX_REMOVED_HUNK_LINES:
            lines = [
                line for line in hunk.removed if line.strip() not in added_texts and _is_significant(line)
            ]
            if lines:
                removed_code.append((hunk.start, [line.translate(None, INLINE_WHITESPACE) for line in lines]))

    later_ranges = [(hunk.old_start, len(hunk.removed), len(hunk.added)) for hunk in later_hunks]
    surviving_lines, _ = map_lines(added_lines, later_ranges)
    mapped_removed_code, _ = map_lines(removed_code, later_ranges)
    return FixTrace([line_number for line_number, _ in surviving_lines], mapped_removed_code)


def _is_significant(line: bytes) -> bool:
    return re.match(_SIGNIFICANT_LINE, line[:_MAX_MATCHED_BYTES]) is not None
