"""Scores past changes with the product's own code, from only the history before each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, pairwise

from jitrisk.checks.runner import run_checks
from jitrisk.diagnostics import MissingHistory
from jitrisk.diff.reader import MAX_FILES
from jitrisk.diff.source_files import is_source_file
from jitrisk.evaluation.labels import DefectLabels
from jitrisk.evaluation.review_units import ChangeReview, build_change_review
from jitrisk.evaluation.thresholds import ReplayedTriage, list_low_risk_thresholds
from jitrisk.features.context import AnalysisContext
from jitrisk.features.measure import MeasuredChange, MeasuredFile
from jitrisk.features.metrics import METRICS
from jitrisk.features.window import MIN_WINDOW_COMMITS
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target
from jitrisk.history.clock import compute_recency_weight
from jitrisk.history.file_history import trace_file_histories
from jitrisk.history.timeline import CommitRange
from jitrisk.models.registry import create_scorer, merge_required_metrics
from jitrisk.models.scorer import Scorer
from jitrisk.models.scoring import ScoredFile, score_files
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.collection import CollectedChange, inspect_change
from jitrisk.ranking.gate import fails_gate
from jitrisk.ranking.triage.assessment import assess_change
from jitrisk.settings import GATE_LEVELS, MODELS, Settings

COMMIT, MERGE = "commit", "merge"
_DEFAULT_MODEL, *_PAPER_MODELS = MODELS
COLUMNS = (
    *("commit", "path", "buggy", "unit", "time", "created", "cosmetic", "churn", "effort"),
    *("level", "percentile", "risk", "priority", "reading", *_PAPER_MODELS, "most_lines", "recent_fixes"),
    *METRICS,
)
_FILE_GATES = (*GATE_LEVELS, "critical")
_BATCH_SIZE = 250


class ReplayedChange(NamedTuple):
    id: str
    missing_history: MissingHistory = MissingHistory.NONE
    rows: Sequence[tuple[object, ...]] = ()
    """One row of `COLUMNS` for each labelled source file. A formatting-only file has a row, with risk 0."""
    review: ChangeReview | None = None
    """None for a merge, since fixes never blame a merge's lines."""
    gates: tuple[str, ...] = ()
    """The gates that the change fails."""
    triage: ReplayedTriage | None = None


def replay_changes(
    repo: Repo, settings: Settings, nodes: Sequence[CommitNode], labels: DefectLabels, papers: bool = True
) -> Iterator[ReplayedChange]:
    """Yield the result for each of `nodes`, which are newest first. `papers` adds the paper's models."""
    models = MODELS if papers else (_DEFAULT_MODEL,)
    scorers = {model: create_scorer(settings._replace(model=model)) for model in models}
    with AnalysisContext(repo, settings, merge_required_metrics(scorers.values())) as context:
        for node, measured in zip(nodes, measure_commits(context, nodes), strict=True):
            if measured is None:
                yield ReplayedChange(node.id)
            else:
                yield _replay_change(
                    context, measured, MERGE if node.parents[1:] else COMMIT, labels, scorers
                )


def measure_commits(context: AnalysisContext, nodes: Sequence[CommitNode]) -> Iterator[MeasuredChange | None]:
    """Yield each of `nodes` measured against its first parent, or None if it changes no source file."""
    context.timeline.preload(nodes)
    for batch in batched(nodes, _BATCH_SIZE, strict=False):
        commit_ranges = [context.timeline.load_mainline_commit(node.id) for node in batch]
        # These windows cover those between, which would otherwise be built one commit at a time.
        for commit_range in (*commit_ranges[::MIN_WINDOW_COMMITS], commit_ranges[-1]):
            context.select_window(commit_range.base)
        selected_ranges = {
            commit_range.head: commit_range
            for commit_range in commit_ranges
            if has_source_file(commit_range, context.settings)
        }
        measured_changes = context.measure_ranges(list(selected_ranges.values()))
        for node in batch:
            yield next(measured_changes) if node.id in selected_ranges else None


def has_source_file(commit_range: CommitRange, settings: Settings) -> bool:
    paths = {path for commit in commit_range.commits for path in commit.files}
    return len(paths) <= MAX_FILES and any(is_source_file(path, settings) for path in paths)


def _replay_change(
    context: AnalysisContext,
    measured: MeasuredChange,
    unit: str,
    labels: DefectLabels,
    scorers: Mapping[str, Scorer],
) -> ReplayedChange:
    commit_range, missing_history = measured.change.commit_range, measured.change.missing_history
    file_labels = _label_source_files(measured, labels, context.settings)
    if not file_labels:
        return ReplayedChange(commit_range.head, missing_history)

    window = context.select_window(commit_range.base)
    collected = CollectedChange(
        Target(commit_range.base, commit_range.head, "", ""),
        measured,
        window,
        *inspect_change(context, measured.change, checks_only=True),
        get_check_results=lambda: run_checks(context.repo, context.cache, measured.change, context.settings),
        commits=commit_range.commits,
        interdiff=None,
    )
    results = {
        model: score_files(measured.files, window, scorer, context.settings, collected.removals)
        for model, scorer in scorers.items()
    }
    scored = results.pop(_DEFAULT_MODEL)
    paper_risks = {
        (model, scored_file.file.path): scored_file.assessment.score.risk
        for model, result in results.items()
        for scored_file in result.files
    }
    rows = []
    for scored_file, rank in zip(scored.files, _rank_with_ties(scored.files), strict=True):
        path = scored_file.file.path
        if path in file_labels:
            values = _describe_file(scored_file, commit_range)
            values |= {"buggy": int(file_labels[path]), "unit": unit, "reading": rank}
            values |= {model: paper_risks.get((model, path)) for model in _PAPER_MODELS}
            rows.append(tuple(values[column] for column in COLUMNS))

    review = None
    if unit == COMMIT and commit_range.commits:
        defects = labels.defects_by_commit.get(commit_range.head, ())
        review = build_change_review(commit_range.commits[0], scored, file_labels, defects)
    # The backtest keeps formatting-only files as rows, but `rank` excludes them.
    excluded_paths = {file.path for file in collected.excluded_files}
    assessments = [file.assessment for file in scored.files if file.file.path not in excluded_paths]
    failed_gates = tuple(gate for gate in _FILE_GATES if any(fails_gate(item, gate) for item in assessments))
    triage = _replay_triage(context, collected, scorers[_DEFAULT_MODEL])._replace(
        max_file_percentile=max([item.score.percentile or 0 for item in assessments], default=0)
    )
    return ReplayedChange(commit_range.head, missing_history, rows, review, failed_gates, triage)


def _replay_triage(context: AnalysisContext, collected: CollectedChange, scorer: Scorer) -> ReplayedTriage:
    """Assess `collected` once, at the highest threshold. Its percentiles then decide each lower one."""
    measured, settings = collected.measured, context.settings
    triage = assess_change(
        context,
        collected,
        scorer,
        threshold=max(list_low_risk_thresholds(settings)),
        stop_early=True,
    )
    return ReplayedTriage(triage.percentile, triage.risk, int(measured.metrics["la"]), triage.low_risk)


def _label_source_files(
    measured: MeasuredChange, labels: DefectLabels, settings: Settings
) -> dict[str, bool]:
    """Return, by path, whether each source file is defective. Omit those that `labels` does not cover."""
    commit_range = measured.change.commit_range
    files = [measured_file.file for measured_file in measured.files]
    revisions = trace_file_histories([file.path for file in files], commit_range.commits)
    return {
        file.path: label
        for file in files
        if not file.exclusion_reason and is_source_file(file.path, settings)
        if (label := labels.get_label(commit_range, file.path, revisions[file.path])) is not None
    }


def _describe_file(scored_file: ScoredFile, commit_range: CommitRange) -> dict[str, object]:
    """Return the values of the `COLUMNS` that depend only on the file and its assessment."""
    file, assessment = scored_file.file, scored_file.assessment
    return {
        "commit": commit_range.head,
        "path": file.path,
        "time": commit_range.timestamp,
        "created": int(not file.old_path),
        "cosmetic": int(file.diff.is_cosmetic),
        "churn": file.diff.added_count + file.diff.removed_count,
        "effort": assessment.effort,
        "level": assessment.level.value,
        "percentile": assessment.score.percentile,
        "risk": assessment.score.risk,
        "priority": assessment.priority,
        "most_lines": file.diff.added_count,
        "recent_fixes": _count_recent_fixes(scored_file.measured, commit_range.timestamp),
        **scored_file.measured.metrics,
    }


def _rank_with_ties(files: Sequence[ScoredFile]) -> list[int]:
    """Return the rank of each of `files`, from 1. Files that are ordered only by path share a rank."""
    keys = [(file.assessment.score.risk, file.assessment.priority) for file in files]
    ranks = [1]
    for previous_key, key in pairwise(keys):
        ranks.append(ranks[-1] if key == previous_key else len(ranks) + 1)
    return ranks


def _count_recent_fixes(measured: MeasuredFile, timestamp: int) -> float:
    """Compute the baseline here, so that it does not change with the model's metrics."""
    fixes = [revision.commit for revision in measured.revisions if revision.commit.is_fix]
    return round(sum(compute_recency_weight(fix.timestamp, timestamp) for fix in fixes), 9)
