"""Ranks a target in stages: collect, score, explain, filter and annotate."""

from collections.abc import Collection

from jitrisk.concurrency.threads import run_in_background
from jitrisk.features.context import AnalysisContext
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target
from jitrisk.models.registry import create_scorer
from jitrisk.models.scorer import Scorer
from jitrisk.models.scoring import score_files
from jitrisk.progress import ProgressCallback, Stage, ignore_progress
from jitrisk.ranking.collection import CollectedChange, collect_change
from jitrisk.ranking.explanation import explain_change
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.settings_warnings import find_ineffective_settings
from jitrisk.ranking.triage.assessment import assess_change
from jitrisk.ranking.triage.confirmation import confirm_low_risk
from jitrisk.ranking.triage.records import Triage
from jitrisk.settings import Settings
lazy from jitrisk.diff.interdiff import Interdiff
lazy from jitrisk.ranking.commits import add_ranked_commits
lazy from jitrisk.ranking.release import add_release_summary
lazy from jitrisk.ranking.since import filter_to_new_chunks, mark_new_chunks
lazy from jitrisk.ranking.since_notices import list_version_notices, select_new_notices
lazy from jitrisk.ranking.suggested_tests.selection import suggest_tests_for_ranking
lazy from jitrisk.ranking.tool_reports import apply_tool_reports


def rank_target(
    repo: Repo,
    target: Target,
    settings: Settings,
    *,
    include_commits: bool = False,
    test_count: int = 0,
    include_release: bool = False,
    trust_head: bool = True,
    focus_paths: Collection[str] = (),
    on_progress: ProgressCallback = ignore_progress,
) -> Ranking:
    """Rank the files of `target` and, if `include_commits`, each of its commits. Suggest up to `test_count` tests.

    `include_release` adds a summary by directory if `target` is a range from a tag.
    Unless `trust_head`, `.mailmap` is read from the base, so that the change cannot influence its own rank,
    and `settings` must be those of the base branch.
    The files in `focus_paths` get complete evidence, whatever their level and however large the change.
    `on_progress` is called on the calling thread when a stage begins.
    """
    if target.base and not trust_head:
        repo.set_mailmap_commit(target.base)
    required_metrics = create_scorer(settings).required_metrics
    on_progress(Stage.OPENING_CACHE)
    settings_revision = "HEAD" if trust_head else target.base_branch_tip or target.head
    with AnalysisContext(repo, settings, required_metrics, on_progress) as context:
        scorer = create_scorer(settings, context.cache)
        collected = collect_change(context, target)
        with run_in_background(
            lambda: find_ineffective_settings(context, settings_revision, collected.measured.change)
        ) as wait_for_warnings:
            ranking = rank_collected_change(
                context, collected, scorer, focus_paths=focus_paths, has_base_settings=not trust_head
            )
            ranking = ranking.add_diagnostics(wait_for_warnings())
        if include_commits:
            ranking = add_ranked_commits(ranking, context, collected, scorer)
        if include_release:
            ranking = add_release_summary(ranking, context, collected, scorer)
        if collected.interdiff is not None:
            on_progress(Stage.COMPUTING_INTERDIFF)
            ranking = _select_new_findings(context, target, ranking, collected.interdiff)
        if test_count:
            tests = suggest_tests_for_ranking(repo, ranking, collected.measured.history.commits)
            ranking = ranking._replace(tests=tuple(tests[:test_count]))
    if settings.coverage or settings.findings:
        ranking = apply_tool_reports(repo, ranking, target.head, settings)
        if ranking.triage.low_risk and (target.reviewed_versions or settings.paths):
            # The reports were applied only to what is shown, but low risk is a claim about the whole change.
            whole_ranking = rank_target(
                repo,
                target._replace(reviewed_versions=()),
                settings._replace(paths=()),
                trust_head=trust_head,
            )
            return ranking._replace(triage=ranking.triage.revoke_low_risk(whole_ranking.triage.blockers))
    return ranking


def rank_collected_change(
    context: AnalysisContext,
    collected: CollectedChange,
    scorer: Scorer,
    *,
    focus_paths: Collection[str] = (),
    has_base_settings: bool = False,
) -> Ranking:
    """Score and explain `collected`. A caller that ranks many targets shares `context` and `scorer` among them."""
    repo, settings, target = context.repo, context.settings, collected.target
    context.on_progress(Stage.SCORING)
    scored = score_files(collected.ranked_files, collected.window, scorer, settings, collected.removals)
    context.on_progress(Stage.COLLECTING_EVIDENCE)
    ranking = explain_change(context, collected, scorer, scored, focus_paths)
    triage = confirm_low_risk(
        repo,
        target,
        settings,
        ranking.triage,
        lambda other_settings: _assess_target(repo, target, other_settings, context.on_progress),
        has_base_settings=has_base_settings,
    )
    return ranking._replace(triage=triage)


def _assess_target(repo: Repo, target: Target, settings: Settings, on_progress: ProgressCallback) -> Triage:
    required_metrics = create_scorer(settings).required_metrics
    with AnalysisContext(repo, settings, required_metrics, on_progress) as context:
        scorer = create_scorer(settings, context.cache)
        collected = collect_change(context, target._replace(reviewed_versions=()))
        return assess_change(context, collected, scorer, threshold=settings.low_risk)


def _select_new_findings(
    context: AnalysisContext, target: Target, ranking: Ranking, interdiff: Interdiff
) -> Ranking:
    repo, settings, versions = context.repo, context.settings, target.reviewed_versions
    new_notices = ranking.notices
    if new_notices:
        earlier_notices = list_version_notices(repo, context.cache, ranking.change, versions, settings)
        new_notices = select_new_notices(repo, ranking, earlier_notices, interdiff, settings)
    ranking = mark_new_chunks(
        repo, ranking, interdiff, versions[0], target.reviewed_name, settings, context.cache
    )
    return filter_to_new_chunks(ranking, new_notices)
