"""Ranks the hotspots of the snapshot one year ago, and evaluates that ranking against the later fixes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from copy import replace

import numpy as np

from jitrisk.diagnostics import MissingHistory
from jitrisk.errors import JitriskError
from jitrisk.evaluation.effort_measures import EFFORT_BUDGET, FloatArray, compute_effort_curve
from jitrisk.features.context import AnalysisContext
from jitrisk.git.target import UNSHALLOW_HINT
from jitrisk.history.clock import SECONDS_PER_YEAR
from jitrisk.history.timeline import DELETED, Commit
from jitrisk.hotspots.model import Hotspot, HotspotBacktest, RankerPerformance
from jitrisk.hotspots.pipeline import HotspotAnalyzer, ProgressCallback, resolve_commit
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT

_EXPECTED_COMMIT_COUNT = 1000
"""The number of commits that the timeline loads in advance. The walk continues past it if necessary."""


def run_backtest(
    context: AnalysisContext, revision: str, show_progress: ProgressCallback = nullcontext
) -> HotspotBacktest:
    """Evaluate the ranking of one year before `revision` against the fixes up to `revision`."""
    head = resolve_commit(context, revision)
    later_commits: list[Commit] = []
    missing_history = MissingHistory.NONE
    with show_progress("reading the last year's history"):
        cutoff_timestamp = context.timeline.load_mainline_commit(head).timestamp - SECONDS_PER_YEAR
        for mainline_commit in context.timeline.walk(head, _EXPECTED_COMMIT_COUNT):
            if mainline_commit.timestamp <= cutoff_timestamp:
                break
            later_commits += mainline_commit.commits
            missing_history |= mainline_commit.missing_history
        else:
            hint = (
                UNSHALLOW_HINT
                if context.repo.shallow_commits
                else "Run `jitrisk hotspots` without --backtest."
            )
            raise JitriskError(f"a backtest needs more than a year of history. {hint}")

    ranking = HotspotAnalyzer(context, mainline_commit.head, show_progress).rank_hotspots()
    ranking = replace(ranking, diagnostics=list(dict.fromkeys([*ranking.diagnostics, *missing_history])))
    fix_counts = _count_fixes((file.path for file in ranking.files), reversed(later_commits))
    if not 0 < len(fix_counts) < len(ranking.files):
        raise JitriskError(
            f"{len(fix_counts):,} of the {len(ranking.files):,} source files of a year ago were fixed since, but a "
            "backtest needs both fixed and unfixed files. Rank more paths, or set `fix_pattern` to match this "
            "repository's fix commits."
        )
    return HotspotBacktest(
        ranking=ranking,
        head=head,
        fix_count=fix_counts.total(),
        fixed_file_count=len(fix_counts),
        results=_evaluate_rankers(ranking.files, fix_counts),
    )


def _count_fixes(paths: Iterable[str], commits: Iterable[Commit]) -> Counter[str]:
    """Return how many of `commits` (oldest first) fixed each of `paths`, following later renames."""
    # An old path is never removed, because a branch that started before the rename may be merged after it.
    original_paths: dict[str, str | None] = {path: path for path in paths}
    fix_counts = Counter[str]()
    for commit in commits:
        # A new file has no old path, so it maps to None even if it reuses the path of a ranked file.
        changed_paths = {
            path: original_paths.get(old_path or "")
            for path, old_path in commit.files.items()
            if old_path != DELETED
        }
        original_paths |= changed_paths
        if commit.is_fix and len(commit.files) <= BULK_COMMIT_FILE_COUNT:
            fix_counts.update(set(filter(None, changed_paths.values())))
    return fix_counts


def _evaluate_rankers(files: Sequence[Hotspot], fix_counts: Counter[str]) -> dict[str, RankerPerformance]:
    fixes = np.array([fix_counts[file.path] for file in files], float)
    risks = np.array([file.risk for file in files], float)
    lines = np.array([file.lines for file in files], float)
    commits = np.array([file.metrics["commits"] for file in files], float)
    recent_fixes = np.array([file.metrics["recent_fixes"] for file in files], float)
    # Each ranker has scores, for AUC, and priorities, for recall. A priority is the score per line, as in
    # `Hotspot.priority`, except for `size`, where that would be constant.
    rankers = {
        "jitrisk": (risks, risks / lines),
        "size": (lines, lines),
        "recent_fixes": (recent_fixes, recent_fixes / lines),
        "commits_x_size": (commits * lines, commits),
    }
    return {
        name: RankerPerformance(
            _compute_auc(scores, fixes > 0), _compute_recall_at_effort(priorities, lines, fixes)
        )
        for name, (scores, priorities) in rankers.items()
    }


def _compute_auc(scores: FloatArray, is_fixed: np.ndarray) -> float:
    """Return the probability that a fixed file has a higher score than an unfixed one. Ties count as half."""
    fixed_scores, unfixed_scores = scores[is_fixed], np.sort(scores[~is_fixed])
    lower_counts = unfixed_scores.searchsorted(fixed_scores, "left")
    lower_or_equal_counts = unfixed_scores.searchsorted(fixed_scores, "right")
    return float((lower_counts + lower_or_equal_counts).mean() / (2 * len(unfixed_scores)))


def _compute_recall_at_effort(priorities: FloatArray, lines: FloatArray, fixes: FloatArray) -> float:
    """Return the fraction of `fixes` within `EFFORT_BUDGET` of the `lines`, in descending order of priority.

    Files with equal priorities form one group, so that the order of their paths cannot affect the result.
    """
    _, group_indexes = np.unique(-priorities, return_inverse=True)
    curve = compute_effort_curve(np.bincount(group_indexes, lines), np.bincount(group_indexes, fixes))
    return float(np.interp(EFFORT_BUDGET, *curve))
