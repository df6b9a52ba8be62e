"""The effort of reviewing one past change, and where in that effort its later-fixed lines lie."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from jitrisk.diff.chunking import HunkRange
from jitrisk.history.szz import Defect
from jitrisk.history.timeline import Commit
from jitrisk.models.chunk_scorer import EXPOSURE_POWER
from jitrisk.models.review_order import HUNK_OVERHEAD_LINES
from jitrisk.models.scoring import ScoredChange
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.results import RankedChunk

type _DefectIndex = Mapping[tuple[str, int], list[int]]
"""For a path and line, the indexes of the defects that it is part of."""


class DefectLine(NamedTuple):
    """A line that a later fix changed."""

    effort: int
    """The effort of reading its unit up to and including this line."""
    defect_index: int
    path: str
    line: int


class ReviewUnit(NamedTuple):
    """A chunk or a whole file, which a reviewer reads without interruption."""

    effort: int
    sort_keys: dict[str, tuple[float, float]]
    """For each review order, the unit's priority within its change and among all changes. Higher is earlier."""
    defect_lines: list[DefectLine]


class ChangeReview(NamedTuple):
    commit: str
    subject: str
    line_count: int
    effort: int
    defects: Sequence[Defect]
    chunk_units: list[ReviewUnit]
    file_units: list[ReviewUnit]
    jump_count: int = 0
    """How often the review order moves to another file, or backward in one, among the expanded chunks."""
    source_paths: Collection[str] = ()


def build_change_review(
    commit: Commit, scored: ScoredChange, source_paths: Collection[str], defects: Sequence[Defect]
) -> ChangeReview:
    """Return the review units of the files of `scored` that are in `source_paths`."""
    defect_index = _index_defects(defects)
    chunk_units = []
    for position, (_, chunk) in enumerate(scored.review_order):
        if chunk.file.path in source_paths:
            priority = 0 if chunk.collapse_reason else chunk.risk / chunk.effort
            exposure_priority = (
                0 if chunk.collapse_reason else chunk.chunk.exposure**EXPOSURE_POWER / chunk.effort
            )
            sort_keys = {"jitrisk": (-position, priority), "exposure": (exposure_priority, exposure_priority)}
            chunk_units.append(_build_unit(chunk.file.path, chunk.chunk.hunk_ranges, sort_keys, defect_index))

    path_positions = {path: position for position, path in enumerate(sorted(source_paths))}
    file_units = []
    line_count = 0
    for position, scored_file in enumerate(scored.files):
        path, diff = scored_file.file.path, scored_file.file.diff
        if path in source_paths:
            sort_keys = {
                "files": (-position, scored_file.assessment.priority),
                "path_order": (-path_positions[path], 0),
                "most_lines": (diff.added_count, diff.added_count),
            }
            file_units.append(_build_unit(path, diff.hunk_ranges, sort_keys, defect_index))
            line_count += diff.added_count + diff.removed_count
    effort = sum(unit.effort for unit in file_units)
    return ChangeReview(
        commit.id,
        commit.subject,
        line_count,
        effort,
        defects,
        chunk_units,
        file_units,
        _count_jumps(scored, source_paths),
        frozenset(source_paths),
    )


def _count_jumps(scored: ScoredChange, paths: Collection[str]) -> int:
    chunks = [chunk for _, chunk in scored.review_order if chunk.path in paths and not chunk.collapse_reason]
    return sum(
        chunk.path != previous.path or chunk.id.new_start < previous.id.new_start
        for previous, chunk in pairwise(chunks)
    )


def reorder_chunk_units(review: ChangeReview, plan: Sequence[RankedChunk]) -> ChangeReview:
    """Return `review` with the chunks of `plan`, a review order of the same change, as the order `jitrisk`."""
    defect_index = _index_defects(review.defects)
    chunk_units = [
        _build_unit(chunk.path, chunk.ranges, {"jitrisk": (-chunk.rank, 0)}, defect_index)
        for chunk in plan
        if chunk.path in review.source_paths
    ]
    return review._replace(chunk_units=chunk_units)


def _index_defects(defects: Sequence[Defect]) -> _DefectIndex:
    defect_index = defaultdict(list)
    for index, defect in enumerate(defects):
        for location in defect.lines:
            defect_index[location].append(index)
    return defect_index


def _build_unit(
    path: str,
    hunk_ranges: Iterable[HunkRange],
    sort_keys: Mapping[str, tuple[float, float]],
    defect_index: _DefectIndex,
) -> ReviewUnit:
    """Count the effort in the order of a diff, where a hunk's removed lines precede its added lines."""
    effort = 0
    defect_lines = []
    for _, removed_count, new_start, added_count in hunk_ranges:
        effort += HUNK_OVERHEAD_LINES + removed_count
        if defect_index:
            for offset, line in enumerate(range(new_start, new_start + added_count), 1):
                indexes = defect_index.get((path, line), ())
                defect_lines += [DefectLine(effort + offset, index, path, line) for index in indexes]
        effort += added_count
    return ReviewUnit(effort, dict(sort_keys), defect_lines)
