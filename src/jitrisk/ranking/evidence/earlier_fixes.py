"""Relates the chunks of a change to the earlier fixes of their file."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from jitrisk.concurrency.threads import run_in_background
from jitrisk.diff.chunks import Chunk, ChunkId
from jitrisk.diff.layouts import FunctionSpan
from jitrisk.features.measure import MeasuredFile
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import FileRevision
from jitrisk.history.fix_traces import FixTrace, TraceRequest, trace_fixes
from jitrisk.history.line_mapping import map_lines
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT, EarlierFix
from jitrisk.storage.cache import Cache

MAX_TRACED_FIXES = 10
"""The number of a file's latest fixes that are traced to their lines."""
_MAX_REPORTED_FIXES = 3
_MAX_UNDO_DISTANCE_LINES = 3

type FixTraces = Mapping[str, FixTrace]
"""The traces of one file's fixes, by commit id."""


class FixMatches(NamedTuple):
    file_fixes: tuple[EarlierFix, ...]
    """The file's most relevant fixes."""
    chunk_fixes: Mapping[ChunkId, EarlierFix]
    """The most relevant fix of each chunk that is related to one."""


_NO_MATCHES = FixMatches((), frozendict())


@contextmanager
def trace_fixes_in_background(
    repo: Repo, cache: Cache, files: Sequence[MeasuredFile]
) -> Iterator[Callable[[], dict[str, FixTraces]]]:
    """Start tracing the latest fixes of `files` into the base. Yield a function that returns them by path."""
    keys_by_path: dict[str, dict[str, str]] = defaultdict(dict)
    uncached_requests = {}
    for measured in files:
        path, old_blob = measured.file.path, measured.file.old_blob
        for fix, fix_path in _select_latest_fixes(measured.revisions):
            if old_blob and len(fix.files) <= BULK_COMMIT_FILE_COUNT:
                key = cache.build_key_prefix("fix trace", fix.id, fix_path, old_blob)
                keys_by_path[path][fix.id] = key
                if cache.get(key) is None:
                    uncached_requests[key] = TraceRequest(fix, fix_path, old_blob)

    with run_in_background(lambda: trace_fixes(repo, uncached_requests)) as wait_for_new_traces:

        def wait_for_traces() -> dict[str, FixTraces]:
            for key, trace in wait_for_new_traces().items():
                cache.put(key, tuple(trace))
            return {path: _load_traces(cache, keys) for path, keys in keys_by_path.items()}

        yield wait_for_traces


def find_undone_fixes(repo: Repo, cache: Cache, files: Sequence[MeasuredFile]) -> dict[str, EarlierFix]:
    """Return, by path, a fix that the change undoes in each of `files` that has one."""
    with trace_fixes_in_background(repo, cache, files) as wait_for_traces:
        traces = wait_for_traces()
    return {
        measured.file.path: fix
        for measured in files
        for fix in match_earlier_fixes(measured, {}, traces.get(measured.file.path, {})).file_fixes
        if fix.undone
    }


def _load_traces(cache: Cache, keys_by_fix_id: Mapping[str, str]) -> FixTraces:
    cached_values = {fix_id: cache.get(key) for fix_id, key in keys_by_fix_id.items()}
    return {fix_id: FixTrace._make(value) for fix_id, value in cached_values.items() if value}


def _select_latest_fixes(revisions: Sequence[FileRevision]) -> list[FileRevision]:
    """Return the latest fixes among `revisions`. The commit that created a file did not fix it."""
    fixes = [
        revision for revision in revisions if revision.commit.is_fix and revision.commit.files[revision.path]
    ]
    return sorted(fixes, key=lambda revision: -revision.commit.timestamp)[:MAX_TRACED_FIXES]


def match_earlier_fixes(
    measured: MeasuredFile, functions: Mapping[ChunkId, FunctionSpan], traces: FixTraces
) -> FixMatches:
    """Return the fixes of `measured`, each marked with how the change relates to it."""
    if not measured.revisions:
        return _NO_MATCHES
    file_fixes = []
    fixes_by_chunk = defaultdict(list)
    for commit, _ in _select_latest_fixes(measured.revisions):
        fix = EarlierFix(commit.id, commit.timestamp, commit.subject)
        trace = traces.get(commit.id)
        matches = _match_chunks(fix, trace, measured.file.diff.chunks, functions) if trace else {}
        for chunk_id, matched_fix in matches.items():
            fixes_by_chunk[chunk_id].append(matched_fix)
        file_fixes.append(min(matches.values(), key=_get_relevance_key, default=fix))
    return FixMatches(
        tuple(sorted(file_fixes, key=_get_relevance_key)[:_MAX_REPORTED_FIXES]),
        {chunk_id: min(fixes, key=_get_relevance_key) for chunk_id, fixes in fixes_by_chunk.items()},
    )


def _match_chunks(
    fix: EarlierFix, trace: FixTrace, chunks: Sequence[Chunk], functions: Mapping[ChunkId, FunctionSpan]
) -> dict[ChunkId, EarlierFix]:
    """Return `fix`, marked with the relation, for each of `chunks` that is related to its `trace`."""
    if not (trace.surviving_lines or trace.removed_code):
        return {}
    hunks = [(chunk.id, hunk_range) for chunk in chunks for hunk_range in chunk.hunk_ranges]
    hunks.sort(key=lambda hunk: hunk[1])  # A chunk may have imports from above other chunks.
    hunk_sizes = [(hunk.old_start, hunk.removed_count, hunk.added_count) for _, hunk in hunks]
    unchanged_lines, replacing_indexes = map_lines(
        [(line, None) for line in trace.surviving_lines], hunk_sizes
    )
    replacing_hunks = [hunks[index] for index in replacing_indexes]
    rewriting_chunk_ids = {chunk_id for chunk_id, _ in replacing_hunks}
    # The fix's lines in the head. A replaced line is represented by the start of its replacement.
    head_lines = sorted(
        [line for line, _ in unchanged_lines] + [hunk.new_start for _, hunk in replacing_hunks]
    )

    matches = {}
    for chunk in chunks:
        if chunk.collapse_reason:
            continue
        function = functions.get(chunk.id)
        matched_fix = fix._replace(
            rewrites_lines=chunk.id in rewriting_chunk_ids,
            function=function.name if function and _contains_any_line(function, head_lines) else None,
            undone=any(_restores_code(chunk, line, code) for line, code in trace.removed_code),
        )
        if matched_fix != fix:
            matches[chunk.id] = matched_fix
    return matches


def _contains_any_line(function: FunctionSpan, sorted_lines: Sequence[int]) -> bool:
    return bisect_left(sorted_lines, function.first_line) < bisect_right(sorted_lines, function.last_line)


def _restores_code(chunk: Chunk, line: int, removed_lines: Sequence[bytes]) -> bool:
    """Return whether `chunk` adds all of `removed_lines` near `line`, where a fix removed them."""
    first_range, last_range = chunk.code_ranges[0], chunk.code_ranges[-1]
    min_line = first_range.old_start - _MAX_UNDO_DISTANCE_LINES
    max_line = last_range.old_start + last_range.removed_count + _MAX_UNDO_DISTANCE_LINES
    return min_line <= line <= max_line and set(map(hash, removed_lines)).issubset(chunk.detail.line_hashes)


def _get_relevance_key(fix: EarlierFix) -> tuple[bool, ...]:
    """Return a sort key: undone fixes first, then those to the same lines, then to the same function."""
    return not fix.undone, not fix.rewrites_lines, not fix.function
