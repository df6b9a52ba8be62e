"""Ranks many branches, each against its own base. They share one history, and the commits of their windows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from jitrisk.diagnostics import Diagnostic, MissingHistory, Uncalibrated
from jitrisk.errors import JitriskError
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.context import AnalysisContext
from jitrisk.git.branches import Branch, find_branch_target
from jitrisk.git.repo import Repo
from jitrisk.models.registry import create_scorer
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.collection import CollectedChange, collect_change
from jitrisk.ranking.pipeline import rank_collected_change
from jitrisk.ranking.results import Ranking
from jitrisk.settings import Settings

MAX_BRANCHES = 1000
_BASE_THREAD_COUNT = 2


class QueueEntry(NamedTuple):
    branch: Branch
    ranking: Ranking

    @property
    def line_count(self) -> int:
        """The changed lines of the chunks that are not collapsed."""
        return sum(chunk.added + chunk.deleted for chunk in self.ranking.plan if not chunk.collapse_reason)


class Queue(NamedTuple):
    entries: list[QueueEntry]
    """The riskiest first, and the low-risk ones last."""
    merged_branches: list[Branch]
    """Those that have nothing that their base lacks."""
    failures: list[tuple[Branch, str]]
    """The branches that could not be ranked, each with the error message."""
    diagnostics: list[Diagnostic]
    """Those that concern the repository rather than one branch."""


def rank_branches(
    repo: Repo, branches: Sequence[Branch], settings: Settings, base: str | None = None
) -> Queue:
    """Rank each of `branches` as `rank` would, against `base` if it is given."""
    if len(branches) > MAX_BRANCHES:
        raise JitriskError(
            f"{len(branches):,} branches match, and the limit is {MAX_BRANCHES:,}. Select the recent ones with --days."
        )
    queue = Queue([], [], [], list(settings.diagnostics))
    required_metrics = create_scorer(settings).required_metrics
    # Finding a base is mostly a wait for git, so it overlaps with the ranking of earlier branches.
    executor = ThreadPoolExecutor(_BASE_THREAD_COUNT)
    try:
        targets = [executor.submit(find_branch_target, repo, branch, base) for branch in branches]
        with AnalysisContext(repo, settings, required_metrics) as context:
            scorer = create_scorer(settings, context.cache)
            for branch, future in zip(branches, targets, strict=True):
                try:
                    target = future.result()
                    collected = collect_change(context, target) if target.base != target.head else None
                    if collected is None or _is_merged(collected):
                        queue.merged_branches.append(branch)
                    else:
                        queue.entries.append(
                            QueueEntry(branch, rank_collected_change(context, collected, scorer))
                        )
                except JitriskError as error:
                    queue.failures.append((branch, str(error)))
    finally:
        executor.shutdown(cancel_futures=True)

    queue.entries.sort(key=_get_sort_key)
    for entry in queue.entries:
        for diagnostic in entry.ranking.diagnostics:
            is_reported = any(type(other) is type(diagnostic) for other in queue.diagnostics)
            if isinstance(diagnostic, MissingHistory | Uncalibrated) and not is_reported:
                queue.diagnostics.append(diagnostic)
    return queue


def _is_merged(collected: CollectedChange) -> bool:
    reasons = [file.reason for file in collected.excluded_files]
    return reasons.count(ExclusionReason.ALREADY_MERGED) == len(collected.measured.change.files)


def _get_sort_key(entry: QueueEntry) -> tuple[bool, float, float, str]:
    """A branch without a percentile comes first, since nothing shows that it is safe."""
    triage = entry.ranking.triage
    percentile = 1 if triage.percentile is None else triage.percentile
    return triage.low_risk, -percentile, -triage.risk, entry.branch.name
