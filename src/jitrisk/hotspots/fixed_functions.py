"""Finds the most frequently fixed functions of each file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, chain

from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import FileRevision
from jitrisk.history.fix_traces import TraceRequest, trace_fixes
from jitrisk.hotspots.model import FixedFunction
from jitrisk.languages.functions import FunctionDefinition, find_enclosing_functions
from jitrisk.languages.parser import get_parser_fingerprint
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT
from jitrisk.storage.cache import Cache

MAX_TRACED_FIXES = 20
"""Only this many of a file's latest fixes are traced to functions."""
_FILES_PER_BATCH = 25


class FileWithHistory(NamedTuple):
    blob: str
    revisions: Sequence[FileRevision]
    """The file's history, newest first."""


def find_fixed_functions(
    repo: Repo, cache: Cache, files: Mapping[str, FileWithHistory]
) -> dict[str, list[FixedFunction]]:
    """Return each path's fixed functions in descending order of fix count. An unparsable file has none."""
    fixes_by_path = {
        path: fixes for path, file in files.items() if (fixes := _select_fixes(path, file.revisions))
    }
    cache_keys = {
        path: cache.build_key_prefix(
            "fixed functions",
            path,
            files[path].blob,
            get_parser_fingerprint(detect_language(path).grammar),
            [fix.commit.id for fix in fixes],
        )
        for path, fixes in fixes_by_path.items()
    }
    counts_by_path = {path: cache.get(key) for path, key in cache_keys.items()}

    def trace_batch(paths: Sequence[str]) -> None:
        jobs = {
            (path, fix.commit.id): TraceRequest(fix.commit, fix.path, files[path].blob)
            for path in paths
            for fix in fixes_by_path[path]
        }
        traces = trace_fixes(repo, jobs)
        sources = objects.read_blobs(repo, [files[path].blob for path in paths])
        for path, source in zip(paths, sources, strict=True):
            job_keys = [(path, fix.commit.id) for fix in fixes_by_path[path]]
            lines_by_fix = [traces[key].surviving_lines for key in job_keys if key in traces]
            counts_by_path[path] = _count_fixes_by_function(path, source, lines_by_fix)
            # Do not cache an incomplete result: a partial clone may fetch the missing objects later.
            if len(lines_by_fix) == len(job_keys):
                cache.put(cache_keys[path], counts_by_path[path])

    uncached_paths = [path for path, counts in counts_by_path.items() if counts is None]
    # With two threads, git computes the diffs of one batch while Python parses the other.
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(trace_batch, batched(uncached_paths, _FILES_PER_BATCH, strict=False)))
    return {path: [FixedFunction(path, *fields) for fields in counts_by_path.get(path, ())] for path in files}


def _select_fixes(path: str, revisions: Sequence[FileRevision]) -> list[FileRevision]:
    """Return the latest fixes among `revisions`, except bulk commits and the commit that created the file."""
    fixes = [
        revision
        for revision in revisions
        if revision.commit.is_fix
        and revision.commit.files[revision.path]
        and len(revision.commit.files) <= BULK_COMMIT_FILE_COUNT
    ]
    return fixes[:MAX_TRACED_FIXES] if fixes and detect_language(path).grammar else []


def _count_fixes_by_function(
    path: str, source: bytes, lines_by_fix: list[list[int]]
) -> list[tuple[str, int, int]]:
    """Return (name, first line, fix count) for each function that contains a line of a fix.

    These are plain tuples because the cache stores them with `marshal`.
    """
    if not any(lines_by_fix):
        return []
    # A nested function follows its parent, so each line maps to its innermost function.
    functions_by_line: dict[int, FunctionDefinition] = {}
    for function in find_enclosing_functions(path, source, set(chain.from_iterable(lines_by_fix))):
        functions_by_line |= dict.fromkeys(range(function.first_line, function.last_line + 1), function)
    fix_counts = Counter[FunctionDefinition]()
    for lines in lines_by_fix:
        fix_counts.update({functions_by_line[line] for line in lines if line in functions_by_line})
    functions = sorted(fix_counts, key=lambda function: (-fix_counts[function], function.first_line))
    return [(function.name, function.first_line, fix_counts[function]) for function in functions]
