"""Replaces the reasons of a file that an earlier version also changed, so that they describe only what is new."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from jitrisk.checks.symbols.records import SignatureChange
from jitrisk.diff.chunks import Chunk
from jitrisk.diff.interdiff_records import InterdiffHunk
from jitrisk.diff.reader import FileChange
from jitrisk.diff.removals import Removal, select_chunk_removals
from jitrisk.ranking.evidence.records import EarlierFix, SuppressedCheck, SwallowedException
from jitrisk.ranking.reason_selection import MAX_REASONS, describe_removals
from jitrisk.ranking.reasons import (
    Exclusion,
    FormattingOnly,
    FrequentFixes,
    Reason,
    RemovedCheck,
    RemovedEntry,
    RevertedEdit,
)
from jitrisk.ranking.results import RankedChunk, RankedFile


class NewEdits:
    """The edits to one file since its earlier version.

    `incremental_change` is its diff from that version, and `removals` is what that diff removes.
    `ranks_by_hunk` has the ranked chunks of each new hunk.
    """

    def __init__(
        self,
        incremental_change: FileChange,
        removals: Sequence[Removal],
        ranks_by_hunk: Mapping[InterdiffHunk, Collection[int]],
    ) -> None:
        self._removals = removals
        self._added_lines = {line for hunk in ranks_by_hunk for line in hunk.lines}
        self._removed_lines = {line for hunk in ranks_by_hunk for line in hunk.removed_base_lines}
        self._has_revert = not all(ranks_by_hunk.values())

        hunks_by_line = {
            line: hunk for hunk in ranks_by_hunk for line in range(hunk.lines.start, hunk.lines.stop + 1)
        }
        self._edits: list[Chunk] = []
        self._edits_by_added_line: dict[int, Chunk] = {}
        self._deletions_by_rank: defaultdict[int, list[Chunk]] = defaultdict(list)
        for edit in incremental_change.diff.chunks:
            # The other ranges came from a merged branch that the reader has seen.
            ranges = [hunk_range for hunk_range in edit.hunk_ranges if hunk_range.new_start in hunks_by_line]
            if ranges:
                self._edits.append(edit)
            for _, _, start, added_count in ranges:
                self._edits_by_added_line |= dict.fromkeys(range(start, start + added_count), edit)
                for rank in () if added_count else ranks_by_hunk[hunks_by_line[start]]:
                    self._deletions_by_rank[rank].append(edit)

    def update_chunk(self, chunk: RankedChunk) -> RankedChunk:
        """Return `chunk` with reasons for only its new lines."""
        added_lines = [line for _, _, start, count in chunk.ranges for line in range(start, start + count)]
        removed_lines = [line for start, count, _, _ in chunk.ranges for line in range(start, start + count)]
        deletions = self._deletions_by_rank[chunk.rank]
        edits = [self._edits_by_added_line[line] for line in added_lines if line in self._edits_by_added_line]
        edits = list({edit.id: edit for edit in edits + deletions}.values()) or self._edits
        removals = self._select_removals(edits)
        is_entirely_new = self._added_lines.issuperset(added_lines) and self._removed_lines.issuperset(
            removed_lines
        )
        if is_entirely_new and len(removals) <= len(chunk.removals):
            return chunk

        reasons = [
            reason
            for reason in chunk.reason_records
            if _is_function_fix(reason) or self._is_new_signature(reason)
        ]
        reasons += describe_removals(removals)
        reasons += [
            reason
            for reason in chunk.reason_records
            if isinstance(reason, SwallowedException | SuppressedCheck) and reason.line in self._added_lines
        ]
        return chunk._replace(reason_records=tuple(reasons[:MAX_REASONS]) or _describe_formatting(edits))

    def _is_new_signature(self, reason: Reason) -> bool:
        return isinstance(reason, SignatureChange) and any(
            line in self._added_lines for line in range(reason.first_line, reason.last_line + 1)
        )

    def select_file_reasons(self, file: RankedFile, new_chunks: Sequence[RankedChunk]) -> tuple[Reason, ...]:
        """Return the reasons for the new edits to `file`. `new_chunks` are results of `update_chunk`."""
        if any(isinstance(reason, Exclusion) for reason in file.reason_records):
            return file.reason_records
        reasons = describe_removals(self._select_removals(self._edits))
        reasons += [RevertedEdit()] if self._has_revert else []
        reasons += [
            reason
            for chunk in new_chunks
            for reason in chunk.reason_records
            if not isinstance(reason, FormattingOnly | RemovedCheck | RemovedEntry)
        ][:1]
        reasons += [reason for reason in file.reason_records if isinstance(reason, FrequentFixes)]
        return tuple(reasons[:MAX_REASONS]) or _describe_formatting(self._edits)

    def _select_removals(self, edits: Sequence[Chunk]) -> list[Removal]:
        return [removal for edit in edits for removal in select_chunk_removals(self._removals, edit)]


def _is_function_fix(reason: Reason) -> bool:
    """Return whether `reason` names a fix to the whole function, which concerns any edit in it."""
    return isinstance(reason, EarlierFix) and not (reason.undone or reason.rewrites_lines)


def _describe_formatting(edits: Sequence[Chunk]) -> tuple[Reason, ...]:
    """Return a reason if none of `edits` changes code."""
    return () if any(edit.exposure for edit in edits) else (FormattingOnly(is_verified=False),)
