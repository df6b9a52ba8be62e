"""Finds what changed in a definition while it moved: its lines with other tokens, nesting or order."""

from collections.abc import Iterator, Sequence

from jitrisk.diff.chunking import HunkRange, MoveKind
from jitrisk.diff.line_alignment import iter_unmatched_ranges, match_items
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.git.hunks import Hunk
from jitrisk.languages.comment_stripping import StrippedHunk
from jitrisk.languages.movable_definitions import DefinitionIndex
from jitrisk.languages.nesting import Nesting
from jitrisk.languages.verified_stripping import strip_hunks_verified
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache

_MAX_JOINED_GAP_LINES = 1
_MAX_CROSSED_LINES = 10
"""If a line changes places with at most this many, a diff could mark either, so all of them are edited."""


class DefinitionPair(NamedTuple):
    """The lines of a definition before and after its move."""

    old_file: DefinitionIndex
    old_lines: range
    new_file: DefinitionIndex
    new_lines: range

    def get_removed(self, edit: HunkRange) -> list[bytes]:
        return self.old_file.lines[edit.old_start - 1 : edit.removed_lines.stop - 1]

    def get_added(self, edit: HunkRange) -> list[bytes]:
        return self.new_file.lines[edit.new_start - 1 : edit.added_lines.stop - 1]


class _Difference(NamedTuple):
    pair_index: int
    lines: HunkRange
    old_nesting: list[Nesting]
    new_nesting: list[Nesting]


def find_edits(
    origin: SourceDiff, pairs: Sequence[DefinitionPair], cache: Cache
) -> list[list[tuple[HunkRange, MoveKind]]]:
    """Return the edits of each of `pairs`, which all moved out of `origin`. Formatting changes are omitted."""
    differences = [
        difference for index, pair in enumerate(pairs) for difference in _iter_differences(index, pair)
    ]
    differences.sort(key=lambda difference: difference.lines.old_start)
    stripped_hunks = _strip_in_place(origin, pairs, differences, cache)
    edit_lists: list[list[HunkRange]] = [[] for _ in pairs]
    for difference, stripped in zip(differences, stripped_hunks, strict=True):
        old_statements = _list_statement_nesting(stripped.removed, difference.old_nesting)
        new_statements = _list_statement_nesting(stripped.added, difference.new_nesting)
        if not stripped.is_formatting_only or old_statements != new_statements:
            edit_lists[difference.pair_index].append(difference.lines)
    return [_finish_edits(pair, edits) for pair, edits in zip(pairs, edit_lists, strict=True)]


def _iter_differences(pair_index: int, pair: DefinitionPair) -> Iterator[_Difference]:
    """Yield the ranges of `pair` between the lines that have the same bytes and the same nesting."""
    old_lines, new_lines = pair.old_lines, pair.new_lines
    whole = HunkRange(old_lines.start, len(old_lines), new_lines.start, len(new_lines))
    old_texts, new_texts = pair.get_removed(whole), pair.get_added(whole)
    if old_texts == new_texts:
        return
    old_nesting = pair.old_file.compute_nesting(old_lines)
    new_nesting = pair.new_file.compute_nesting(new_lines)
    matches = match_items(
        [(text, old_nesting[line].ancestors) for line, text in zip(old_lines, old_texts, strict=True)],
        [(text, new_nesting[line].ancestors) for line, text in zip(new_lines, new_texts, strict=True)],
    )
    line_pairs = [(old_lines[old_index], new_lines[new_index]) for old_index, new_index in matches]
    for edit in iter_unmatched_ranges(line_pairs, old_lines, new_lines):
        removed_nesting = [old_nesting[line] for line in edit.removed_lines]
        yield _Difference(pair_index, edit, removed_nesting, [new_nesting[line] for line in edit.added_lines])


def _list_statement_nesting(code: Sequence[bytes], nesting: Sequence[Nesting]) -> list[str]:
    """Return the nesting of the first non-empty line of `code`, and of each later one that starts a statement."""
    values = [value for text, value in zip(code, nesting, strict=True) if text]
    return [value.ancestors for index, value in enumerate(values) if value.starts_statement or not index]


def _strip_in_place(
    origin: SourceDiff, pairs: Sequence[DefinitionPair], differences: Sequence[_Difference], cache: Cache
) -> list[StrippedHunk]:
    """Return `differences` as the stripped hunks of a change that edits the definitions without moving them."""
    hunks = []
    offset = 0
    for pair_index, edit, *_ in differences:
        pair = pairs[pair_index]
        hunks.append(
            Hunk(edit.old_start, pair.get_removed(edit), edit.old_start + offset, pair.get_added(edit))
        )
        offset += edit.added_count - edit.removed_count
    return strip_hunks_verified(cache, origin.path, origin.old_source, hunks)


def _finish_edits(pair: DefinitionPair, edits: list[HunkRange]) -> list[tuple[HunkRange, MoveKind]]:
    """Return `edits` as a reviewer needs to see them, with neighbors and reordered lines joined."""
    if not edits:
        return []
    last_partners = _find_reordered_edits(pair, edits)
    joined: list[HunkRange] = []
    join_until = -1
    for index, edit in enumerate(edits):
        if joined and (
            index <= join_until or edit.new_start - joined[-1].added_lines.stop <= _MAX_JOINED_GAP_LINES
        ):
            edit = joined.pop().extend_to(edit)
        joined.append(edit)
        join_until = max(join_until, last_partners[index])

    result = []
    for index, edit in enumerate(joined):
        if edit.added_count:
            result.append((edit, MoveKind.REPLACED))
            continue
        # The origin may be a deleted file, which is not ranked. So a line next to the deletion is shown too.
        next_start = joined[index + 1].new_start if joined[index + 1 :] else pair.new_lines.stop
        marked_lines = range(edit.new_start, next_start)
        last_line = next((line for line in marked_lines if pair.new_file.lines[line - 1].strip()), None)
        if last_line is None:
            edit = edit._replace(new_start=edit.new_start - 1, added_count=1)
        else:
            edit = edit._replace(added_count=last_line + 1 - edit.new_start)
        result.append((edit, MoveKind.DELETED))
    return result


def _find_reordered_edits(pair: DefinitionPair, edits: Sequence[HunkRange]) -> list[int]:
    """Return, for each of `edits`, the index of the last nearby edit that adds a line it removes, or the reverse."""
    removers: dict[bytes, int] = {}  # The index of the last edit that removes each line.
    adders: dict[bytes, int] = {}
    last_partners = list(range(len(edits)))
    for index, edit in enumerate(edits):
        removed = set(map(bytes.strip, pair.get_removed(edit))) - {b""}
        added = set(map(bytes.strip, pair.get_added(edit))) - {b""}
        partners = [removers[text] for text in added if text in removers]
        partners += [adders[text] for text in removed if text in adders]
        for partner in partners:
            if edit.new_start - edits[partner].added_lines.stop <= _MAX_CROSSED_LINES:
                last_partners[partner] = index
        removers |= dict.fromkeys(removed, index)
        adders |= dict.fromkeys(added, index)
    return last_partners
