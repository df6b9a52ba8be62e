"""Collects all the evidence for the scored files of one change."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Never

from jitrisk.checks.symbols.records import SignatureChange, SymbolAnalysis
from jitrisk.diff.chunks import Chunk, ChunkId
from jitrisk.diff.layouts import FunctionSpan
from jitrisk.diff.reader import FileChange
from jitrisk.features.context import AnalysisContext
from jitrisk.features.measure import MeasuredChange
from jitrisk.models.review_order import ScoredChunk, count_chunks_within_budget
from jitrisk.models.scoring import ScoredChange, ScoredFile
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.co_changes import find_missing_co_changes
from jitrisk.ranking.evidence.earlier_fixes import match_earlier_fixes, trace_fixes_in_background
from jitrisk.ranking.evidence.experts import find_experts
from jitrisk.ranking.evidence.function_names import find_chunk_functions
from jitrisk.ranking.evidence.missing_tests import find_missing_test_changes
from jitrisk.ranking.evidence.records import ChunkLocation, EarlierFix, Evidence, MissingTestChange
from jitrisk.ranking.evidence.signatures import find_signature_changes
from jitrisk.ranking.evidence.suppressions import SuppressionEvidence, find_new_suppressions
from jitrisk.settings import Level

MAX_TRACED_FILES = 30
"""The number of files whose earlier fixes are traced to their lines."""
MAX_PARSED_FILES = 200
"""The number of files whose chunks get function names."""
MAX_HIGHLIGHTED_CHUNKS = 3
_LEADING_FILE_COUNT = 3
# A chunk with less than this share of the risk of its file's first chunk is not highlighted.
_MIN_HIGHLIGHT_RISK_SHARE = 0.05
_EMPTY: Mapping[ChunkId, Never] = frozendict()


class FileEvidence(NamedTuple):
    summary: Evidence
    locations: dict[ChunkId, ChunkLocation]
    fixes: Mapping[ChunkId, EarlierFix]
    """The most relevant fix of each chunk that is related to one."""
    highlighted_chunks: list[ChunkId]
    """The chunks whose locations are in `summary`."""
    suppressions: Mapping[ChunkId, list[SuppressionEvidence]]
    signatures: Mapping[ChunkId, SignatureChange]
    functions: Mapping[ChunkId, FunctionSpan]
    missing_test_change: MissingTestChange | None


def collect_evidence(
    context: AnalysisContext,
    measured: MeasuredChange,
    scored: ScoredChange,
    get_symbols: Callable[[], SymbolAnalysis],
    *,
    focus_paths: Collection[str] = (),
    priority_paths: Collection[str] = (),
) -> dict[str, FileEvidence]:
    """Return the evidence for each of `scored.files`, by path.

    Tracing fixes and parsing are limited to the files that matter most, and to `focus_paths` whatever their
    level. If that is too many files, `focus_paths` come first and `priority_paths` next.
    """
    repo, cache, change = context.repo, context.cache, measured.change
    files = {scored_file.file.path: scored_file for scored_file in scored.files}
    focused_paths = [
        path
        for path, scored_file in files.items()
        if path in focus_paths or scored_file.file.old_path in focus_paths
    ]

    def select_files(paths: Iterable[str], limit: int) -> list[ScoredFile]:
        prioritized_paths = sorted(paths, key=lambda path: path not in priority_paths)
        return [files[path] for path in list(dict.fromkeys(focused_paths + prioritized_paths))[:limit]]

    traced_files = select_files(_list_paths_to_trace(scored), MAX_TRACED_FILES)
    parsed_files = select_files(_list_paths_to_parse(scored), MAX_PARSED_FILES)
    existing_files = [scored_file.measured for scored_file in traced_files if scored_file.file.blob]
    with trace_fixes_in_background(repo, cache, existing_files) as wait_for_traces:
        functions = find_chunk_functions(repo, cache, [scored_file.file for scored_file in parsed_files])
        suppressions = find_new_suppressions(repo, cache, [scored_file.file for scored_file in parsed_files])
        files_in_path_order = [file for file in measured.files if file.file.path in files]
        co_changes = find_missing_co_changes(repo, change, files_in_path_order)
        missing_test_changes = find_missing_test_changes(repo, change, scored.files)
        traces = wait_for_traces()
    signatures = find_signature_changes(change, get_symbols)

    commits = change.commit_range.commits
    change_authors = {identity for commit in commits for identity in (commit.author, commit.author_name)}
    evidence_by_path = {}
    for path, scored_file in files.items():
        file, file_functions = scored_file.file, functions.get(path, _EMPTY)
        locations = {
            chunk.id: _locate_chunk(file, chunk, file_functions.get(chunk.id)) for chunk in file.diff.chunks
        }
        highlighted_chunks = _select_highlighted_chunks(scored_file.chunks, locations) if file.blob else []
        fixes = match_earlier_fixes(scored_file.measured, file_functions, traces.get(path, {}))
        summary = Evidence(
            locations=tuple(locations[chunk_id] for chunk_id in highlighted_chunks),
            fixes=fixes.file_fixes,
            missing_co_changes=co_changes.get(path, ()),
            authors=find_experts(
                scored_file.measured.revisions, change_authors, change.commit_range.timestamp
            ),
        )
        evidence_by_path[path] = FileEvidence(
            summary,
            locations,
            fixes.chunk_fixes,
            highlighted_chunks,
            suppressions.get(path, _EMPTY),
            signatures.get(path, _EMPTY),
            file_functions,
            missing_test_changes.get(path),
        )
    return evidence_by_path


def _list_notable_paths(scored: ScoredChange) -> list[str]:
    """Return the paths of the files that are critical or whose level is not low, in review order."""
    return [
        file.file.path for file in scored.files if file.assessment.level != Level.LOW or file.file.is_critical
    ]


def _list_paths_to_trace(scored: ScoredChange) -> list[str]:
    # Undoing a fix takes only a line or two, so the files with the highest priority are traced even if low.
    first_chunks = scored.chunks[: count_chunks_within_budget(scored.chunks)]
    leading_paths = list(dict.fromkeys(chunk.file.path for chunk in first_chunks))
    return leading_paths[:_LEADING_FILE_COUNT] + _list_notable_paths(scored)


def _list_paths_to_parse(scored: ScoredChange) -> list[str]:
    # The first chunk is always shown, even if it is collapsed.
    shown_chunks = scored.chunks[:1] + [chunk for chunk in scored.chunks if not chunk.collapse_reason]
    return _list_notable_paths(scored)[:MAX_TRACED_FILES] + [chunk.file.path for chunk in shown_chunks]


def _locate_chunk(file: FileChange, chunk: Chunk, function: FunctionSpan | None) -> ChunkLocation:
    first_line, last_line = file.diff.get_line_range(chunk)
    first_code_line = next(iter(chunk.detail.significant_lines), first_line)
    return ChunkLocation(function.name if function else None, first_code_line, last_line)


def _select_highlighted_chunks(
    chunks: Sequence[ScoredChunk], locations: Mapping[ChunkId, ChunkLocation]
) -> list[ChunkId]:
    """Return the ids of the first of a file's `chunks`, including a collapsed one only if all are collapsed."""
    if len(chunks) < 2:
        return [scored.chunk.id for scored in chunks]
    min_risk = _MIN_HIGHLIGHT_RISK_SHARE * chunks[0].risk
    candidates = [
        chunks[0],
        *(scored for scored in chunks[1:] if not scored.collapse_reason and scored.risk >= min_risk),
    ]
    # The chunks of one long deletion all have the same line in the head, so only the first is kept.
    ids_by_line: dict[int, ChunkId] = {}
    for scored in candidates:
        ids_by_line.setdefault(locations[scored.chunk.id].start, scored.chunk.id)
    return list(ids_by_line.values())[:MAX_HIGHLIGHTED_CHUNKS]
