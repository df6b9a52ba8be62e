"""Selects up to two reasons for each chunk and file: facts that a reviewer would not see in the diff."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from jitrisk.diff.chunking import CollapseReason
from jitrisk.diff.chunks import Chunk
from jitrisk.diff.reader import FileChange
from jitrisk.diff.removals import Removal, RemovalKind
from jitrisk.features.measure import MeasuredChange, MeasuredFile
from jitrisk.history.clock import SECONDS_PER_DAY, SECONDS_PER_YEAR, to_datetime
from jitrisk.history.recent_history import RecentHistory
from jitrisk.models.review_order import ScoredChunk
from jitrisk.models.scoring import ScoredFile
from jitrisk.ranking.evidence.collect import FileEvidence
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT, EarlierFix
from jitrisk.ranking.reasons import (
    Exclusion,
    FormattingOnly,
    FrequentFixes,
    MovedCode,
    MovedImports,
    Reason,
    RemovedCheck,
    RemovedEntry,
    RepeatedEdit,
    SameEdit,
)

MAX_REASONS = 2
_FIX_COUNT_PERIOD_SECONDS = 183 * SECONDS_PER_DAY
_MIN_MONTH_PRECISION_SECONDS = 90 * SECONDS_PER_DAY
# A fix count is a reason only if it is at least this high, and at most this share of active files reach it.
_MIN_FREQUENT_FIXES = 3
_MAX_FREQUENT_FILE_SHARE = 0.1
_MIN_FILE_MOVE_LINES = 10


class ReasonSelector:
    """Selects the reasons for one change. `formatting_only` is the result of `check_formatting_only`."""

    def __init__(self, measured: MeasuredChange, formatting_only: Mapping[str, bool]) -> None:
        self._old_paths = {file.path: file.old_path for file in measured.change.files}
        self._history = measured.history
        self._formatting_only = formatting_only
        self._timestamp = measured.change.commit_range.timestamp
        self._period_start, self._has_day_precision = _compute_fix_count_period(
            measured.history, self._timestamp
        )

    def select_chunk_reasons(self, scored: ScoredChunk, evidence: FileEvidence) -> tuple[Reason, ...]:
        chunk = scored.chunk
        signature = evidence.signatures.get(chunk.id)
        urgent_reasons = [signature] if signature and signature.affected_count else []
        if scored.same_edit_as:
            return (*urgent_reasons, SameEdit(*scored.same_edit_as))
        if chunk.collapse_reason is CollapseReason.FORMATTING_ONLY:
            return (FormattingOnly(is_verified=True),)
        if chunk.collapse_reason is CollapseReason.IMPORTS:
            return (MovedImports(),)
        reasons: list[Reason] = [*urgent_reasons]
        if (fix := evidence.fixes.get(chunk.id)) and self._is_related_fix(fix):
            reasons.append(fix)
        reasons += describe_removals(scored.removals)
        reasons += evidence.suppressions.get(chunk.id, ())
        if scored.repeat_count:
            reasons.append(RepeatedEdit(scored.repeat_count))
        if move := self._describe_chunk_move(scored.file, chunk):
            reasons.append(move)
        if signature and not signature.affected_count:
            reasons.append(signature)
        return tuple(reasons[:MAX_REASONS])

    def select_file_reasons(self, scored: ScoredFile, evidence: FileEvidence) -> tuple[Reason, ...]:
        file = scored.file
        if file.exclusion_reason:
            return (Exclusion(file.exclusion_reason),)
        is_formatting_only = self._formatting_only.get(file.path)
        if is_formatting_only or (is_formatting_only is None and file.diff.is_cosmetic):
            return (FormattingOnly(is_verified=bool(is_formatting_only)),)
        if scored.chunks and scored.chunks[0].same_edit_as:
            return self.select_chunk_reasons(scored.chunks[0], evidence)

        reasons = self._list_file_reasons(scored, evidence)
        fix = next(iter(evidence.summary.fixes), None)
        if fix and self._is_related_fix(fix):
            reasons = [*reasons[: MAX_REASONS - 1], fix]
        return tuple(reasons[:MAX_REASONS])

    def _list_file_reasons(self, scored: ScoredFile, evidence: FileEvidence) -> list[Reason]:
        """Return the file's reasons other than an earlier fix, most important first."""
        signatures = [signature for signature in evidence.signatures.values() if signature.affected_count]
        reasons: list[Reason] = [*signatures[:1], *evidence.summary.missing_co_changes[:1]]
        names_missing_test = any(co_change.is_test for co_change in evidence.summary.missing_co_changes[:1])
        if evidence.missing_test_change and not names_missing_test:
            reasons.append(evidence.missing_test_change)
        if move := self._describe_largest_move(scored.file):
            reasons.append(move)
        reasons += describe_removals([removal for chunk in scored.chunks for removal in chunk.removals])
        reasons += next(iter(evidence.suppressions.values()), ())
        if scored.chunks and scored.chunks[0].repeat_count:
            reasons.append(RepeatedEdit(scored.chunks[0].repeat_count))
        if frequent_fixes := self._describe_frequent_fixes(scored.measured):
            reasons.append(frequent_fixes)
        return reasons

    def _is_related_fix(self, fix: EarlierFix) -> bool:
        # Any long function has been fixed at some time, so a fix to the same function counts only for a year.
        is_recent_function_fix = bool(fix.function) and self._timestamp - fix.timestamp <= SECONDS_PER_YEAR
        return fix.undone or fix.rewrites_lines or is_recent_function_fix

    def _describe_chunk_move(self, file: FileChange, chunk: Chunk) -> MovedCode | None:
        if not chunk.move_endpoint:
            return None
        is_outgoing = not chunk.added_count
        return MovedCode(
            line_count=chunk.added_count or chunk.removed_count,
            path=self._get_move_path(file, chunk.move_endpoint.path, is_outgoing=is_outgoing),
            line=chunk.move_endpoint.line,
            is_outgoing=is_outgoing,
            is_edited=chunk.collapse_reason is not CollapseReason.MOVED,
        )

    def _describe_largest_move(self, file: FileChange) -> MovedCode | None:
        """Return the largest move of `file`, if it has at least a third of the lines on its side of the diff."""
        line_counts: Counter[tuple[str, bool]] = Counter()
        for chunk in file.diff.chunks:
            if chunk.collapse_reason is CollapseReason.MOVED and chunk.move_endpoint:
                key = chunk.move_endpoint.path, not chunk.added_count
                line_counts[key] += chunk.added_count or chunk.removed_count
        if not line_counts:
            return None
        [((other_path, is_outgoing), line_count)] = line_counts.most_common(1)
        side_line_count = file.diff.removed_count if is_outgoing else file.diff.added_count
        if line_count < max(_MIN_FILE_MOVE_LINES, side_line_count / 3):
            return None
        path = self._get_move_path(file, other_path, is_outgoing=is_outgoing)
        return MovedCode(line_count, path, None, is_outgoing)

    def _get_move_path(self, file: FileChange, other_path: str, *, is_outgoing: bool) -> str | None:
        """Return the path at the other end of a move, or None if that is `file` itself."""
        if other_path == file.path:
            return None
        return other_path if is_outgoing else self._old_paths[other_path]

    def _describe_frequent_fixes(self, measured: MeasuredFile) -> FrequentFixes | None:
        start_timestamp = self._period_start.timestamp()
        commits = [revision.commit for revision in measured.revisions]
        fix_count = sum(commit.is_fix and commit.timestamp >= start_timestamp for commit in commits)
        if fix_count < _MIN_FREQUENT_FIXES:
            return None
        other_file_count = sum(count >= fix_count for count in self._fix_counts.values()) - 1
        if other_file_count > _MAX_FREQUENT_FILE_SHARE * len(self._fix_counts):
            return None
        return FrequentFixes(fix_count, self._period_start, self._has_day_precision)

    @cached_property
    def _fix_counts(self) -> Counter[str]:
        """The fixes of each file that changed in the period. Bulk commits would add inactive files."""
        start_timestamp = self._period_start.timestamp()
        counts: Counter[str] = Counter()
        for commit in self._history.commits:
            if commit.timestamp >= start_timestamp and len(commit.files) <= BULK_COMMIT_FILE_COUNT:
                counts.update(dict.fromkeys(commit.files, int(commit.is_fix)))
        return counts


def _compute_fix_count_period(history: RecentHistory, timestamp: int) -> tuple[datetime, bool]:
    """Return the date from which fixes are counted, and whether it is a day rather than a month.

    The period starts with the first month that `history` covers completely. If it is short, it starts with
    the first such day. A user can then verify the count with `git log --since`.
    """
    min_timestamp = timestamp - _FIX_COUNT_PERIOD_SECONDS
    oldest_timestamp = max(history.estimate_start_time(timestamp), min_timestamp)
    includes_first_commit = history.is_complete and oldest_timestamp > min_timestamp
    first_day = to_datetime(oldest_timestamp).replace(hour=0, minute=0, second=0)
    if timestamp - oldest_timestamp < _MIN_MONTH_PRECISION_SECONDS:
        return (first_day if includes_first_commit else first_day + timedelta(days=1)), True
    first_month = first_day.replace(day=1)
    next_month = (first_month + timedelta(days=31)).replace(day=1)
    return (first_month if includes_first_commit else next_month), False


def describe_removals(removals: Sequence[Removal]) -> list[Reason]:
    """Return a reason for the checks among `removals`, and one for the entries."""
    reasons: list[Reason] = []
    if conditions := [removal.text for removal in removals if removal.kind is RemovalKind.CHECK]:
        reasons.append(RemovedCheck(conditions[0], len(conditions)))
    if entries := [removal.text for removal in removals if removal.kind is RemovalKind.ENTRY]:
        reasons.append(RemovedEntry(entries[0], len(entries)))
    return reasons
