"""Finds the definitions that a change moved, and splits the hunks at their edges.

Moved code is collapsed, so a move needs proof: a whole definition, in the same scope, where order has no effect.
`move_proof.py` has that proof. This module selects the files that need it, and applies its result.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from jitrisk.diff.chunking import HunkRange, LineReference, Move, MoveKind
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.languages.outline import has_alphanumeric, is_definition
from jitrisk.languages.parser import get_parser_fingerprint
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache
lazy from jitrisk.diff.move_proof import prove_moves

_MIN_SHARED_LINES = 6
"""A hunk that shares fewer lines with others is searched for moves only if one of them starts a definition."""


class MovedRange(NamedTuple):
    """Consecutive lines at one end of a move."""

    first_line: int
    line_count: int
    move: Move


class FileMoves(NamedTuple):
    """The diff of a file that code moved into, out of or within. If no move is proved, it is only shorter."""

    hunk_ranges: list[HunkRange]
    """They replace git's, which may match the lines of a moved definition with those of others."""
    outgoing: list[MovedRange]
    incoming: list[MovedRange]


def find_moves(sources: Sequence[SourceDiff], cache: Cache, *, use_parser: bool) -> dict[str, FileMoves]:
    """Return the moves of those `sources` that have any, by path."""
    candidates = _select_candidates(sources)
    if not candidates:
        return {}
    inputs = [
        (source.digest, source.is_ranked, get_parser_fingerprint(detect_language(source.path).grammar))
        for source in candidates
    ]
    key = cache.build_key_prefix("moves", use_parser, inputs)
    if (stored := cache.get(key)) is None:
        stored = {
            path: (list(map(tuple, moves.hunk_ranges)), *map(_serialize_ranges, moves[1:]))
            for path, moves in prove_moves(candidates, cache, use_parser=use_parser).items()
        }
        cache.put(key, stored)
    return {
        path: FileMoves(list(map(HunkRange._make, hunk_ranges)), *map(_deserialize_ranges, sides))
        for path, (hunk_ranges, *sides) in stored.items()
    }


type _StoredRange = tuple[int, int, str, int, str]


def _serialize_ranges(ranges: Sequence[MovedRange]) -> list[_StoredRange]:
    return [(first_line, count, *move.endpoint, move.kind.name) for first_line, count, move in ranges]


def _deserialize_ranges(stored: Sequence[_StoredRange]) -> list[MovedRange]:
    return [
        MovedRange(first_line, count, Move(LineReference(path, line), MoveKind[kind]))
        for first_line, count, path, line, kind in stored
    ]


def _select_candidates(sources: Sequence[SourceDiff]) -> list[SourceDiff]:
    """Return the `sources` that remove and add the same lines in different hunks. Few changes have any."""
    removers: defaultdict[bytes, list[tuple[int, int]]] = defaultdict(list)
    for file_index, source in enumerate(sources):
        for hunk_index, hunk in enumerate(source.hunks):
            for text in set(map(bytes.strip, hunk.removed)):
                removers[text].append((file_index, hunk_index))
    if not removers:
        return []
    # The lines that each file removes and adds, of those that are shared.
    removed_counts: Counter[int] = Counter()
    added_counts: Counter[int] = Counter()
    shared_lines: dict[bytes, int] = {}
    for file_index, source in enumerate(sources):
        for hunk_index, hunk in enumerate(source.hunks):
            for line in hunk.added:
                text = line.strip()
                if (
                    text in removers
                    and has_alphanumeric(text)
                    and removers[text] != [(file_index, hunk_index)]
                ):
                    weight = _MIN_SHARED_LINES - 1 if is_definition(line) else 1
                    shared_lines[text] = max(weight, shared_lines.get(text, 0))
                    added_counts[file_index] += weight
    for text, weight in shared_lines.items():
        removed_counts.update(dict.fromkeys([file_index for file_index, _ in removers[text]], weight))
    origins, destinations = (
        {file_index for file_index, count in counts.items() if count >= _MIN_SHARED_LINES}
        for counts in (removed_counts, added_counts)
    )
    return [sources[index] for index in sorted(origins | destinations)] if origins and destinations else []


def split_hunks_at_moves(moves: FileMoves) -> Iterator[tuple[HunkRange, Move | None]]:
    """Yield the parts of `moves.hunk_ranges` in order. A part that belongs to a move has lines on one side only."""
    outgoing, incoming = _index_by_line(moves.outgoing), _index_by_line(moves.incoming)
    for hunk_range in moves.hunk_ranges:
        old_start, new_start = hunk_range.old_start, hunk_range.new_start
        old_runs = _list_runs(hunk_range.removed_lines, outgoing)
        new_runs = _list_runs(hunk_range.added_lines, incoming)
        while old_runs or new_runs:
            removed_count = added_count = 0
            move = None
            if old_runs and old_runs[0][1]:
                removed_count, move = old_runs.popleft()
            elif new_runs and new_runs[0][1]:
                added_count, move = new_runs.popleft()
            else:
                removed_count = old_runs.popleft()[0] if old_runs else 0
                added_count = new_runs.popleft()[0] if new_runs else 0
            yield HunkRange(old_start, removed_count, new_start, added_count), move
            old_start, new_start = old_start + removed_count, new_start + added_count


def _index_by_line(ranges: Sequence[MovedRange]) -> dict[int, Move]:
    return {
        line: move for first_line, count, move in ranges for line in range(first_line, first_line + count)
    }


def _list_runs(lines: range, moves: Mapping[int, Move]) -> deque[tuple[int, Move | None]]:
    return deque((len(list(run)), move) for move, run in groupby(lines, moves.get))
