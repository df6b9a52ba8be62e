"""The third stage of the pipeline: adds evidence, reasons, notices and diagnostics to the scores."""

from collections.abc import Collection, Iterator, Mapping

from jitrisk.checks.runner import CheckResults
from jitrisk.diagnostics import Diagnostic, FilesTooLarge, Uncalibrated
from jitrisk.diff.reader import Change
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.context import AnalysisContext
from jitrisk.features.window import MIN_WINDOW_SIZE
from jitrisk.git import objects
from jitrisk.history.clock import format_date
from jitrisk.languages.registry import detect_language
from jitrisk.models.scorer import Scorer
from jitrisk.models.scoring import ScoredChange
from jitrisk.ranking.collection import CollectedChange
from jitrisk.ranking.evidence.collect import FileEvidence, collect_evidence
from jitrisk.ranking.evidence.test_files import measure_test_files
from jitrisk.ranking.reason_selection import ReasonSelector
from jitrisk.ranking.results import RankedChunk, RankedFile, Ranking
from jitrisk.ranking.triage.assessment import assess_change


def explain_change(
    context: AnalysisContext,
    collected: CollectedChange,
    scorer: Scorer,
    scored: ScoredChange,
    focus_paths: Collection[str],
) -> Ranking:
    """Return the complete ranking. The files in `focus_paths` get full evidence, whatever their level."""
    repo, target = context.repo, collected.target
    change, history = collected.measured.change, collected.measured.history
    new_paths = collected.interdiff.paths if collected.interdiff else ()
    evidence = collect_evidence(
        context,
        collected.measured,
        scored,
        collected.get_symbols,
        focus_paths=focus_paths,
        priority_paths=new_paths,
    )

    selector = ReasonSelector(collected.measured, collected.formatting_only)
    files = tuple(_build_ranked_files(scored, evidence, selector))
    flagged_paths = {file.path for file in files if file.flagged}
    check_results = collected.get_check_results()
    history_start = history.estimate_start_time(change.commit_range.timestamp)
    return Ranking(
        base=target.base,
        head=repo.resolve_commit("HEAD") if target.is_uncommitted else target.head,
        base_name=target.base_name,
        head_name=target.head_name,
        triage=assess_change(context, collected, scorer, threshold=context.settings.low_risk),
        model=scored.model,
        history_start_date=format_date(history_start) if history.commits else None,
        files=files,
        plan=tuple(_build_ranked_chunks(change, scored, evidence, selector, flagged_paths)),
        excluded_files=tuple(collected.excluded_files),
        notices=check_results.notices,
        test_files=() if files else measure_test_files(repo, change.files),
        diagnostics=(*context.settings.diagnostics, *_list_diagnostics(collected, scored, check_results)),
        change=change,
        commit_ids=tuple(commit.id for commit in reversed(collected.commits)),
        root=repo.root,
    )


def _build_ranked_files(
    scored: ScoredChange, evidence: Mapping[str, FileEvidence], selector: ReasonSelector
) -> Iterator[RankedFile]:
    for rank, scored_file in enumerate(scored.files, 1):
        file = scored_file.file
        file_evidence = evidence[file.path]
        locations = file_evidence.summary.locations
        yield RankedFile(
            rank=rank,
            assessment=scored_file.assessment,
            added=file.diff.added_count,
            deleted=file.diff.removed_count,
            metrics=scored_file.measured.metrics,
            reason_records=selector.select_file_reasons(scored_file, file_evidence),
            path=file.path,
            old_path=file.renamed_from,
            line=locations[0].start if locations else 1,
            evidence=file_evidence.summary,
        )


def _build_ranked_chunks(
    change: Change,
    scored: ScoredChange,
    evidence: Mapping[str, FileEvidence],
    selector: ReasonSelector,
    flagged_paths: Collection[str],
) -> Iterator[RankedChunk]:
    old_paths = {file.path: file.old_path for file in change.files}
    priority_ranks = {(chunk.path, chunk.id): rank for rank, chunk in enumerate(scored.chunks, 1)}
    for rank, (tier, scored_chunk) in enumerate(scored.review_order, 1):
        file, chunk = scored_chunk.file, scored_chunk.chunk
        file_evidence = evidence[file.path]
        first_line, last_line = file.diff.get_line_range(chunk)
        move_source = chunk.move_endpoint if chunk.added_count else None
        function = file_evidence.functions.get(chunk.id)
        yield RankedChunk(
            rank=rank,
            tier=tier,
            priority_rank=priority_ranks[file.path, chunk.id],
            path=file.path,
            line=first_line,
            end_line=last_line,
            location=file_evidence.locations[chunk.id],
            function_lines=range(function.first_line, function.last_line + 1) if function else None,
            added=chunk.added_count,
            deleted=chunk.removed_count,
            risk=scored_chunk.risk,
            effort=scored_chunk.effort,
            ranges=chunk.hunk_ranges,
            id=chunk.id,
            dependencies=chunk.dependencies,
            collapse_reason=scored_chunk.collapse_reason,
            moved_from=old_paths[move_source.path] if move_source else None,
            flagged=file.path in flagged_paths and chunk.id in file_evidence.highlighted_chunks,
            reason_records=selector.select_chunk_reasons(scored_chunk, file_evidence),
            removals=scored_chunk.removals,
        )


def _list_diagnostics(
    collected: CollectedChange, scored: ScoredChange, check_results: CheckResults
) -> list[Diagnostic]:
    change = collected.measured.change
    diagnostics = list(collected.target.diagnostics)
    if scored.files and scored.model.window_size < MIN_WINDOW_SIZE:
        diagnostics.append(Uncalibrated(scored.model.window_size, MIN_WINDOW_SIZE))
    oversized_paths = [
        file.path
        for file in change.files
        if file.exclusion_reason == ExclusionReason.TOO_LARGE and detect_language(file.path).name
    ]
    if oversized_paths:
        diagnostics.append(FilesTooLarge(oversized_paths, objects.MAX_FILE_BYTES))
    diagnostics += check_results.diagnostics
    # Iterating over a flag yields each member that is set.
    diagnostics += collected.missing_history | check_results.missing_history
    return diagnostics
