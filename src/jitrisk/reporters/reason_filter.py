"""Keeps a report from repeating a reason within one file's entry."""

from collections.abc import Callable

from jitrisk.ranking.evidence.records import EarlierFix
from jitrisk.ranking.reasons import Reason, UncoveredLines
from jitrisk.ranking.results import RankedChunk, RankedFile


class ReasonFilter:
    """Selects the reasons of one file's listed chunks, and then those of the file itself."""

    def __init__(self, is_shown: Callable[[Reason], bool] = lambda _reason: True) -> None:
        self._is_shown = is_shown
        self._cited_fix_ids: set[str] = set()
        self._chunk_reason_types: set[type] = set()
        self._cited_lines: set[int] = set()

    def select_chunk_reasons(self, chunk: RankedChunk) -> list[Reason]:
        """Return the reasons of `chunk`. A fix that an earlier chunk cited is repeated only if it is undone."""
        reasons = []
        for reason in filter(self._is_shown, chunk.reason_records):
            if isinstance(reason, EarlierFix):
                if self.is_cited(reason) and not reason.undone:
                    continue
                self._cited_fix_ids.add(reason.id)
            if isinstance(reason, UncoveredLines):
                self._cited_lines.update(reason.lines)
            self._chunk_reason_types.add(type(reason))
            reasons.append(reason)
        return reasons

    def select_file_reasons(self, file: RankedFile) -> list[Reason]:
        """Return the reasons of `file` that its listed chunks have not given more precisely."""
        reasons: list[Reason] = []
        for reason in filter(self._is_shown, file.reason_records):
            if isinstance(reason, UncoveredLines):
                if lines := tuple(line for line in reason.lines if line not in self._cited_lines):
                    reasons.append(UncoveredLines(lines))
            elif not self._is_redundant(reason):
                reasons.append(reason)
        return reasons

    def is_cited(self, fix: EarlierFix) -> bool:
        return fix.id in self._cited_fix_ids

    def _is_redundant(self, reason: Reason) -> bool:
        if isinstance(reason, EarlierFix) and reason.undone:
            return self.is_cited(reason)
        return type(reason) in self._chunk_reason_types
