"""Finds the chunks whose new code swallows an exception, or switches off a linter or a type checker."""

from collections import Counter
from collections.abc import Iterator, Sequence

from jitrisk.diff.chunks import Chunk, ChunkId
from jitrisk.diff.parse_cache import analyze_with_cache
from jitrisk.diff.reader import FileChange
from jitrisk.git.repo import Repo
from jitrisk.ranking.evidence.records import SuppressedCheck, SwallowedException
from jitrisk.storage.cache import Cache
lazy from jitrisk.languages.suppressions import Suppression, find_suppressions

type SuppressionEvidence = SwallowedException | SuppressedCheck


def find_new_suppressions(
    repo: Repo, cache: Cache, files: Sequence[FileChange]
) -> dict[str, dict[ChunkId, list[SuppressionEvidence]]]:
    """Return the new suppressions by path and chunk id. Only files with a candidate in a written line are read."""
    candidate_files = [
        file for file in files if file.blob and any(chunk.detail.may_suppress for chunk in file.diff.chunks)
    ]
    if not candidate_files:
        return {}
    results = analyze_with_cache(repo, cache, candidate_files, _list_changed_suppressions)
    return {
        file.path: dict(_match_chunks(file, *([*map(Suppression._make, side)] for side in sides)))
        for file, sides in zip(candidate_files, results, strict=True)
    }


def _list_changed_suppressions(
    file: FileChange, old_content: bytes, content: bytes
) -> list[list[tuple[int, int, str, str]]]:
    """Return the suppressions in the removed lines of `file`, and those in its added lines."""
    hunks = file.diff.hunk_ranges
    new = find_suppressions(file.path, content, {line for hunk in hunks for line in hunk.added_lines})
    removed_lines = {line for hunk in hunks for line in hunk.removed_lines} if new else set()
    old = find_suppressions(file.old_path or file.path, old_content, removed_lines)
    return [[(*suppression,) for suppression in side] for side in (old, new)]


def _match_chunks(
    file: FileChange, old: Sequence[Suppression], new: Sequence[Suppression]
) -> Iterator[tuple[ChunkId, list[SuppressionEvidence]]]:
    """Yield the evidence of each chunk that writes one of `new`, unless an equal one of `old` accounts for it."""
    chunks = file.diff.chunks
    hunks = [(chunk.id, hunk) for chunk in chunks for hunk in chunk.hunk_ranges]
    old_groups = _group_by_chunk(
        old, {line: chunk_id for chunk_id, hunk in hunks for line in hunk.removed_lines}
    )
    new_groups = _group_by_chunk(
        new, {line: chunk_id for chunk_id, hunk in hunks for line in hunk.added_lines}
    )

    # An old suppression accounts for one in its own chunk first, and otherwise for one that moved within the file.
    unpaired_new: list[tuple[Chunk, list[Suppression]]] = []
    unpaired_old: Counter[tuple[str, str]] = Counter()
    for chunk in chunks:
        old_counts = Counter((item.directive, item.rule) for item in old_groups.get(chunk.id, ()))
        if suppressions := new_groups.get(chunk.id):
            written_lines = set(chunk.detail.significant_lines if chunk.written_count else ())
            kept = [item for item in suppressions if written_lines.isdisjoint(_get_lines(item))]
            written = [item for item in suppressions if not written_lines.isdisjoint(_get_lines(item))]
            _remove_paired(kept, old_counts)
            unpaired_new.append((chunk, _remove_paired(written, old_counts)))
        unpaired_old += old_counts
    for chunk, suppressions in unpaired_new:
        if remaining := _remove_paired(suppressions, unpaired_old):
            yield chunk.id, _build_evidence(remaining)


def _get_lines(suppression: Suppression) -> range:
    return range(suppression.first_line, suppression.last_line + 1)


def _group_by_chunk(
    suppressions: Sequence[Suppression], chunk_ids_by_line: dict[int, ChunkId]
) -> dict[ChunkId, list[Suppression]]:
    groups: dict[ChunkId, list[Suppression]] = {}
    for suppression in suppressions:
        if chunk_id := next(filter(None, map(chunk_ids_by_line.get, _get_lines(suppression))), None):
            groups.setdefault(chunk_id, []).append(suppression)
    return groups


def _remove_paired(
    suppressions: Sequence[Suppression], old_counts: Counter[tuple[str, str]]
) -> list[Suppression]:
    """Return the `suppressions` that `old_counts` has no equal for, and decrement it for the others."""
    remaining = []
    for suppression in suppressions:
        key = suppression.directive, suppression.rule
        if old_counts[key]:
            old_counts[key] -= 1
        else:
            remaining.append(suppression)
    return remaining


def _build_evidence(suppressions: Sequence[Suppression]) -> list[SuppressionEvidence]:
    """Return a record for the first handler in `suppressions`, and one for the rules of the first directive."""
    evidence: list[SuppressionEvidence] = []
    if handler := next((item for item in suppressions if not item.directive), None):
        evidence.append(SwallowedException(handler.first_line))
    if first := next((item for item in suppressions if item.directive), None):
        rules = dict.fromkeys(
            item.rule for item in suppressions if item.directive == first.directive and item.rule
        )
        evidence.append(SuppressedCheck(first.first_line, first.directive, tuple(rules)))
    return evidence
