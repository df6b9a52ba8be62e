"""Hashes the edit that each chunk makes, so that repeated edits can be collapsed.

Two edits are the same if they replace the same names in lines that are otherwise untouched, or if they remove
and add the same bytes at the same nesting.
"""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from jitrisk.diff.chunks import Chunk
from jitrisk.diff.layouts import FileLayouts
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.git.hunks import Hunk

_TOKEN = rb"[\w\x80-\xff]++|\s++|."

type _Replacement = tuple[bytes, bytes]


def add_edit_hashes(
    chunks_by_path: Mapping[str, Sequence[Chunk]],
    sources: Mapping[str, SourceDiff],
    layouts: Mapping[str, FileLayouts],
) -> dict[str, list[Chunk]]:
    """Return the chunks with `detail.edit_hash` set. Only files with a possible repeat are parsed."""
    edits = {
        (path, chunk.id): _describe_edit(sources[path], chunk)
        for path, chunks in chunks_by_path.items()
        for chunk in chunks
        if not chunk.collapse_reason
    }
    edit_counts = Counter(edits.values())

    def add_hash(path: str, chunk: Chunk) -> Chunk:
        if chunk.collapse_reason:
            return chunk
        edit = edits[path, chunk.id]
        if edit_counts[edit] > 1 and not isinstance(edit, frozenset):
            edit = edit, _list_nesting(layouts[path], chunk)
        return chunk._replace(detail=chunk.detail._replace(edit_hash=hash(edit)))

    return {path: [add_hash(path, chunk) for chunk in chunks] for path, chunks in chunks_by_path.items()}


def _describe_edit(source: SourceDiff, chunk: Chunk) -> Hashable:
    hunks = source.build_hunks(chunk.code_ranges)
    imports = tuple(
        (tuple(hunk.removed), tuple(hunk.added)) for hunk in source.build_hunks(chunk.import_ranges)
    )
    if (replacements := _find_replacements(hunks)) is not None:
        import_replacements = _find_replacements(source.build_hunks(chunk.import_ranges))
        return replacements | (frozenset(imports) if import_replacements is None else import_replacements)
    # The unchanged lines between the hunks are included: they are what a new brace encloses or a statement passes.
    first_range, last_range = chunk.code_ranges[0], chunk.code_ranges[-1]
    old_lines = source.old_lines[first_range.old_start - 1 : last_range.removed_lines.stop - 1]
    new_lines = source.new_lines[first_range.new_start - 1 : last_range.added_lines.stop - 1]
    return b"\n".join(old_lines), b"\n".join(new_lines), len(old_lines), len(new_lines), imports


def _find_replacements(hunks: Sequence[Hunk]) -> frozenset[_Replacement] | None:
    """Return the replaced text of all lines of `hunks`, or None unless each line only has names replaced."""
    replacements = set()
    for hunk in hunks:
        if len(hunk.removed) != len(hunk.added):
            return None
        for old_line, new_line in zip(hunk.removed, hunk.added, strict=True):
            replacement = _find_replacement(old_line, new_line)
            has_same_indent = old_line.removesuffix(old_line.lstrip()) == new_line.removesuffix(
                new_line.lstrip()
            )
            if not (has_same_indent and re.search(rb"[A-Za-z]", b"".join(replacement))):
                return None
            replacements.add(replacement)
    return frozenset(replacements)


def _find_replacement(old_line: bytes, new_line: bytes) -> _Replacement:
    """Return `old_line` and `new_line` without the tokens of their common prefix and suffix."""
    old_tokens, new_tokens = re.findall(_TOKEN, old_line), re.findall(_TOKEN, new_line)
    # Each pass removes the common prefix and reverses both lists, so the second pass removes the suffix.
    for _ in range(2):
        prefix_length = 0
        for old_token, new_token in zip(old_tokens, new_tokens, strict=False):
            if old_token != new_token:
                break
            prefix_length += 1
        old_tokens, new_tokens = old_tokens[prefix_length:][::-1], new_tokens[prefix_length:][::-1]
    return b"".join(old_tokens), b"".join(new_tokens)


def _list_nesting(layouts: FileLayouts, chunk: Chunk) -> tuple[str, ...]:
    """Return the ancestors of the added lines of `chunk`, or of its removed lines where it adds none."""
    ancestors = []
    for hunk_range in chunk.code_ranges:
        layout = layouts.new if hunk_range.added_count else layouts.old
        if layout:
            ancestors += [
                layout.nesting[line][0] for line in hunk_range.added_lines or hunk_range.removed_lines
            ]
    return tuple(ancestors)
