"""Ranks the individual commits of a range, each against the whole mainline commits of the window."""

from collections.abc import Iterable, Sequence

from jitrisk.diagnostics import CommitListTruncated
from jitrisk.diff.classification import is_in_scope
from jitrisk.features.context import AnalysisContext
from jitrisk.features.measure import MeasuredChange
from jitrisk.git.graph import CommitNode, iter_commit_nodes
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import MAX_RANGE_COMMITS, Commit, CommitRange
from jitrisk.models.assessment import FILE_OVERHEAD_LINES, build_assessment, compute_sort_key
from jitrisk.models.scorer import Scorer, ScoringInput, ScoringUnit
from jitrisk.models.scoring import build_change_input
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.collection import CollectedChange
from jitrisk.ranking.reasons import CommitSummary
from jitrisk.ranking.results import RankedCommit, Ranking


class _MeasuredCommit(NamedTuple):
    """A subset of a commit's `MeasuredChange`, so that a long range does not hold all its files in memory."""

    commit: Commit
    features: ScoringInput
    is_critical: bool
    summary: CommitSummary


def add_ranked_commits(
    ranking: Ranking, context: AnalysisContext, collected: CollectedChange, scorer: Scorer
) -> Ranking:
    """Return `ranking` with its `commits`."""
    diagnostics = ranking.diagnostics
    if len(collected.commits) == MAX_RANGE_COMMITS:
        diagnostics += (CommitListTruncated(MAX_RANGE_COMMITS),)
    commits = rank_commits(context, collected, scorer, select_commits(context, collected))
    return ranking._replace(commits=commits, diagnostics=diagnostics)


def select_commits(context: AnalysisContext, collected: CollectedChange) -> list[Commit]:
    """Return the commits of `collected` that are new and that touch `settings.paths`, oldest first."""
    path_filters = context.settings.paths
    return [
        commit
        for commit in reversed(_select_new_commits(context.repo, collected))
        if not path_filters or any(is_in_scope(path, path_filters) for path in commit.files)
    ]


def rank_commits(
    context: AnalysisContext, collected: CollectedChange, scorer: Scorer, commits: Sequence[Commit]
) -> tuple[RankedCommit, ...]:
    """Return `commits`, which belong to `collected`, in review order."""
    settings = context.settings
    measured_commits = [
        _summarize_commit(commit, measured, scorer)
        for commit, measured in zip(
            commits, _measure_commits(context, commits, collected.measured), strict=True
        )
    ]
    inputs = [measured.features for measured in measured_commits]
    _, scores = scorer.score(collected.window, inputs, ScoringUnit.COMMIT)

    assessed_commits = []
    for measured, score in zip(measured_commits, scores, strict=True):
        metrics = measured.features.metrics
        effort = metrics["la"] + metrics["ld"] + FILE_OVERHEAD_LINES * max(metrics["nf"], 1)
        assessed_commits.append(
            (build_assessment(score, effort, settings, is_critical=measured.is_critical), measured)
        )
    assessed_commits.sort(key=lambda pair: compute_sort_key(pair[0], scorer, settings))

    return tuple(
        RankedCommit(
            rank=rank,
            assessment=assessment,
            added=int(measured.features.metrics["la"]),
            deleted=int(measured.features.metrics["ld"]),
            metrics=measured.features.metrics,
            reason_records=(measured.summary,),
            id=measured.commit.id,
            subject=measured.commit.subject,
        )
        for rank, (assessment, measured) in enumerate(assessed_commits, 1)
    )


def _select_new_commits(repo: Repo, collected: CollectedChange) -> list[Commit]:
    """Return the commits that are in no reviewed version and that touch a file of the interdiff, if any."""
    if collected.interdiff is None:
        return collected.commits
    target = collected.target
    known_commits = filter(None, (target.base, *(version.head for version in target.reviewed_versions)))
    revisions = [target.head, *(f"^{commit_id}" for commit_id in known_commits)]
    new_ids = {node.id for node in iter_commit_nodes(repo, revisions=revisions)}
    new_paths = collected.interdiff.paths
    return [
        commit
        for commit in collected.commits
        if commit.id in new_ids and not new_paths.isdisjoint(commit.files)
    ]


def _measure_commits(
    context: AnalysisContext, commits: Sequence[Commit], whole_change: MeasuredChange
) -> Iterable[MeasuredChange]:
    commit_ranges = [CommitRange(commit.parent, commit.id, commit.timestamp, [commit]) for commit in commits]
    if commit_ranges == [whole_change.change.commit_range]:
        return [whole_change]
    context.timeline.preload(
        CommitNode(commit.id, commit.timestamp, [commit.parent] if commit.parent else [])
        for commit in commits
    )
    return context.measure_ranges(commit_ranges)


def _summarize_commit(commit: Commit, measured: MeasuredChange, scorer: Scorer) -> _MeasuredCommit:
    ranked_files = [file for file in measured.files if not file.file.exclusion_reason]
    features = build_change_input(measured, ranked_files, scorer)
    largest_file = max(measured.files, key=lambda file: file.metrics["exposure"], default=None)
    summary = CommitSummary(len(ranked_files), largest_file.file.path if largest_file else None)
    return _MeasuredCommit(commit, features, any(file.file.is_critical for file in measured.files), summary)
