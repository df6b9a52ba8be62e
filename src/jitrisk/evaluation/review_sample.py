"""Selects the past changes on which a reviewer is measured: defective ones, and clean ones of equal risk."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched

from jitrisk.diff.reader import read_changes
from jitrisk.diff.source_files import is_source_file
from jitrisk.evaluation.backtest import LabeledHistory
from jitrisk.evaluation.recall import MIN_LARGE_CHANGE_LINES
from jitrisk.evaluation.replay import COLUMNS, has_source_file, replay_changes
from jitrisk.evaluation.review_units import ChangeReview
from jitrisk.features.context import AnalysisContext
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import track_progress
from jitrisk.settings import Settings

MAX_CHANGE_LINES = 600
"""Nearly every larger change is defective, so it would have no clean match."""
_CANDIDATES_PER_DEFECTIVE_CHANGE = 3
_BATCH_COMMITS = 200
_RISK_COLUMN = COLUMNS.index("risk")


class SampledChange(NamedTuple):
    review: ChangeReview
    """Its effort, and its defects. A clean change has none."""
    risk: float
    """The sum of its source files' risks."""


def sample_changes(
    repo: Repo, settings: Settings, history: LabeledHistory, pair_count: int
) -> list[tuple[SampledChange, SampledChange]]:
    """Return the latest `pair_count` defective changes, each with the clean change that is nearest in risk.

    Each has `MIN_LARGE_CHANGE_LINES` to `MAX_CHANGE_LINES` changed lines of source code. Only a few
    candidates, chosen by their added lines, are scored.
    """
    defective_sizes, clean_sizes = _find_eligible_commits(repo, settings, history, pair_count)
    candidate_ids = set(defective_sizes)
    for _ in range(_CANDIDATES_PER_DEFECTIVE_CHANGE):
        unused_sizes = {key: size for key, size in clean_sizes.items() if key not in candidate_ids}
        candidate_ids.update(_match_nearest(defective_sizes, unused_sizes).values())

    nodes = [node for node in history.commits if node.id in candidate_ids]
    replay = replay_changes(repo, settings, nodes, history.labels, papers=False)
    changes = {
        change.id: SampledChange(change.review, sum(float(str(row[_RISK_COLUMN])) for row in change.rows))
        for change in track_progress(replay, "Scoring candidates", len(nodes))
        if change.review
    }
    matches = _match_nearest(
        {key: change.risk for key, change in changes.items() if key in defective_sizes},
        {key: change.risk for key, change in changes.items() if key in clean_sizes},
    )
    return [(changes[defective_id], changes[clean_id]) for defective_id, clean_id in matches.items()]


def _find_eligible_commits(
    repo: Repo, settings: Settings, history: LabeledHistory, pair_count: int
) -> tuple[dict[str, float], dict[str, float]]:
    """Return the added lines of the latest defective commits, and those of the clean commits of that period."""
    blamed_ids = {commit_id for commit_id, _ in history.labels.fixes_by_file}
    defective_sizes: dict[str, float] = {}
    clean_sizes: dict[str, float] = {}
    for commit_id, added_count in _iter_commits_within_size(repo, settings, history.commits):
        if commit_id not in blamed_ids:
            clean_sizes[commit_id] = added_count
        elif commit_id in history.labels.defects_by_commit and len(defective_sizes) < pair_count:
            defective_sizes[commit_id] = added_count
        has_enough_candidates = len(clean_sizes) >= _CANDIDATES_PER_DEFECTIVE_CHANGE * pair_count
        if len(defective_sizes) == pair_count and has_enough_candidates:
            break
    return defective_sizes, clean_sizes


def _iter_commits_within_size(
    repo: Repo, settings: Settings, nodes: Sequence[CommitNode]
) -> Iterator[tuple[str, int]]:
    """Yield the id and the added source lines of each of `nodes` whose size is within the sample's bounds."""
    with AnalysisContext(repo, settings) as context:
        for batch in batched(nodes, _BATCH_COMMITS, strict=False):
            context.timeline.preload(batch)
            commit_ranges = [
                commit_range
                for commit_range in (context.timeline.load_mainline_commit(node.id) for node in batch)
                if has_source_file(commit_range, settings)
            ]
            for change in read_changes(repo, commit_ranges, settings, cache=context.cache, sizes_only=True):
                diffs = [
                    file.diff
                    for file in change.files
                    if not file.exclusion_reason and is_source_file(file.path, settings)
                ]
                added_count = sum(diff.added_count for diff in diffs)
                line_count = added_count + sum(diff.removed_count for diff in diffs)
                if MIN_LARGE_CHANGE_LINES <= line_count <= MAX_CHANGE_LINES:
                    yield change.commit_range.head, added_count


def _match_nearest(values: Mapping[str, float], candidate_values: Mapping[str, float]) -> dict[str, str]:
    """Map each key of `values` to a distinct candidate with the nearest value by ratio, while any is left."""
    remaining_logs = {key: math.log1p(value) for key, value in candidate_values.items()}
    matches = {}
    for key, value in list(values.items())[: len(remaining_logs)]:
        distances = {candidate: abs(log - math.log1p(value)) for candidate, log in remaining_logs.items()}
        matches[key] = min(distances, key=distances.__getitem__)
        del remaining_logs[matches[key]]
    return matches
