"""The one function that scores a change's files, for both `rank` and the backtest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from jitrisk.diff.reader import FileChange
from jitrisk.diff.removals import Removals, select_chunk_removals
from jitrisk.features.measure import MeasuredChange, MeasuredFile
from jitrisk.features.table import join_tables
from jitrisk.features.window import Window
from jitrisk.models.assessment import FILE_OVERHEAD_LINES, Assessment, build_assessment, compute_sort_key
from jitrisk.models.review_order import ScoredChunk, create_scored_chunk, order_chunks
from jitrisk.models.scorer import ModelSummary, Scorer, ScoringInput, ScoringUnit
from jitrisk.models.tiers import Tier, arrange_in_tiers
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import Settings


class ScoredFile(NamedTuple):
    measured: MeasuredFile
    assessment: Assessment
    chunks: list[ScoredChunk]
    """By priority."""

    @property
    def file(self) -> FileChange:
        return self.measured.file


class ScoredChange(NamedTuple):
    model: ModelSummary
    files: list[ScoredFile]
    """In review order."""
    chunks: list[ScoredChunk]
    """Those of all files, by priority."""
    review_order: list[tuple[Tier, ScoredChunk]]
    """The same chunks in review order, each with its tier."""


def score_files(
    files: Sequence[MeasuredFile], window: Window, scorer: Scorer, settings: Settings, removals: Removals
) -> ScoredChange:
    """Score `files` against `window`, and order them and their chunks. Ties keep the order of `files`."""
    model, scores = scorer.score(window, list(map(build_file_input, files)), ScoringUnit.FILE)

    chunks = [
        scored_chunk
        for measured, score in zip(files, scores, strict=True)
        for scored_chunk in _score_chunks(measured.file, score.unit_risks, scorer)
    ]
    for index, scored_chunk in enumerate(chunks):
        if file_removals := removals.get(scored_chunk.file.path):
            chunks[index] = scored_chunk._replace(
                removals=select_chunk_removals(file_removals, scored_chunk.chunk)
            )
    chunks = order_chunks(chunks, by_effort=scorer.scores_chunks)
    chunks_by_path = defaultdict(list)
    for scored_chunk in chunks:
        chunks_by_path[scored_chunk.file.path].append(scored_chunk)

    scored_files = []
    for measured, score in zip(files, scores, strict=True):
        file = measured.file
        effort = file.diff.added_count + file.diff.removed_count + FILE_OVERHEAD_LINES
        assessment = build_assessment(score, effort, settings, is_critical=file.is_critical)
        scored_files.append(ScoredFile(measured, assessment, chunks_by_path[file.path]))

    def compute_file_sort_key(scored_file: ScoredFile) -> tuple[float, ...]:
        is_collapsed = all(chunk.collapse_reason for chunk in scored_file.chunks)
        return compute_sort_key(scored_file.assessment, scorer, settings, is_collapsed=is_collapsed)

    scored_files.sort(key=compute_file_sort_key)
    file_ranks = {scored_file.file.path: rank for rank, scored_file in enumerate(scored_files)}
    return ScoredChange(model, scored_files, chunks, list(arrange_in_tiers(chunks, file_ranks)))


def build_file_input(measured: MeasuredFile) -> ScoringInput:
    return ScoringInput(measured.metrics, measured.chunk_features, measured.file.diff.unit_count)


def build_change_input(
    measured: MeasuredChange, files: Sequence[MeasuredFile], scorer: Scorer
) -> ScoringInput:
    """Return the features of a whole commit or change, from those of its `files` that are not excluded."""
    files = [file for file in files if not file.file.exclusion_reason]
    return ScoringInput(
        measured.metrics,
        join_tables(scorer.required_metrics.chunk_metrics, [file.chunk_features for file in files]),
        unit_count=sum(file.file.diff.unit_count for file in files),
    )


def _score_chunks(file: FileChange, unit_risks: Sequence[float], scorer: Scorer) -> Iterator[ScoredChunk]:
    """Yield each chunk of `file` with the sum of its units' risks, or with the file's risk if they all have that."""
    remaining_risks = iter(unit_risks)
    for chunk in file.diff.chunks:
        risks = list(islice(remaining_risks, len(chunk.units)))
        yield create_scored_chunk(file, chunk, round(sum(risks), 9) if scorer.scores_chunks else risks[0])
