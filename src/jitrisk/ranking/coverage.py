"""Marks the changed lines of a finished ranking that no test ran."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from copy import replace

from jitrisk.ranking.reasons import Reason, UncoveredLines
from jitrisk.ranking.reordering import reorder_plan
from jitrisk.ranking.results import RankedChunk, RankedFile, Ranking
from jitrisk.ranking.triage.records import Blocker, BlockerType


def apply_coverage(ranking: Ranking, uncovered_lines: Mapping[str, Container[int]]) -> Ranking:
    """Return `ranking` with the added lines that are in `uncovered_lines`, by path, marked on chunks and files.

    The coverage of any other path stays unknown. Chunks with such lines come first in their tier.
    """
    chunks = [
        _mark_chunk(chunk, uncovered_lines[chunk.path]) if chunk.path in uncovered_lines else chunk
        for chunk in ranking.plan
    ]
    lines_by_path: dict[str, list[int]] = defaultdict(list)
    for chunk in chunks:
        lines_by_path[chunk.path] += chunk.uncovered_lines or ()
    files = tuple(
        _mark_file(file, lines_by_path[file.path]) if file.path in uncovered_lines else file
        for file in ranking.files
    )
    triage = ranking.triage.revoke_low_risk(
        Blocker(BlockerType.UNCOVERED_LINE, file.path) for file in files if file.uncovered_lines
    )
    return reorder_plan(ranking._replace(files=files, triage=triage, has_coverage=True), chunks)


def _mark_chunk(chunk: RankedChunk, uncovered_lines: Container[int]) -> RankedChunk:
    lines = tuple(line for line in chunk.added_lines if line in uncovered_lines)
    return chunk._replace(uncovered_lines=lines, reason_records=_add_reason(chunk.reason_records, lines))


def _mark_file(file: RankedFile, uncovered_lines: Sequence[int]) -> RankedFile:
    lines = tuple(sorted(uncovered_lines))
    return replace(file, uncovered_lines=lines, reason_records=_add_reason(file.reason_records, lines))


def _add_reason(reasons: tuple[Reason, ...], lines: tuple[int, ...]) -> tuple[Reason, ...]:
    return (UncoveredLines(lines), *reasons) if lines else reasons
