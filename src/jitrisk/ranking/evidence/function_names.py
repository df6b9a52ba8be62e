"""Finds the function that each chunk changes."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

from jitrisk.diff.chunking import CollapseReason, HunkRange
from jitrisk.diff.chunks import Chunk, ChunkId
from jitrisk.diff.layouts import FunctionSpan, list_affected_lines
from jitrisk.diff.parse_cache import analyze_with_cache
from jitrisk.diff.reader import FileChange
from jitrisk.git.repo import Repo
from jitrisk.languages.registry import detect_language
from jitrisk.storage.cache import Cache
lazy from jitrisk.languages.functions import find_enclosing_functions

# A file may have thousands of functions, and an enclosing one is almost always among the nearest few.
_MAX_SEARCHED_FUNCTIONS = 50


def find_chunk_functions(
    repo: Repo, cache: Cache, files: Sequence[FileChange]
) -> dict[str, dict[ChunkId, FunctionSpan]]:
    """Return, by path and chunk id, the function that contains most of the lines that the chunk adds."""
    parsed_files = [file for file in files if file.blob and detect_language(file.path).grammar]
    results = analyze_with_cache(repo, cache, parsed_files, _list_changed_functions)
    functions_by_path = {}
    for file, (function_tuples, indexes_by_removed_line) in zip(parsed_files, results, strict=True):
        functions = list(map(FunctionSpan._make, function_tuples))
        functions_by_path[file.path] = {
            chunk.id: function
            for chunk in file.diff.chunks
            if (function := _find_chunk_function(chunk, functions, indexes_by_removed_line))
        }
    return functions_by_path


def _list_changed_functions(
    file: FileChange, old_content: bytes, content: bytes
) -> tuple[list[tuple[str, int, int]], dict[int, int]]:
    """Return the functions at the hunks of `file`, and the result of `_match_truncated_functions`."""
    # This uses hunks rather than chunks: the result is cached by blob, and chunks also depend on other files.
    content_lines = content.split(b"\n")
    lines_by_hunk = {hunk: list_affected_lines(hunk, content_lines) for hunk in file.diff.hunk_ranges}
    neighbors = {hunk: (lines[0], lines[1]) for hunk, lines in lines_by_hunk.items() if not hunk.added_count}
    functions = file.diff.functions
    if functions is None:
        lines = chain.from_iterable(lines_by_hunk.values())
        functions = list(map(FunctionSpan._make, find_enclosing_functions(file.path, content, lines)))
    indexes_by_removed_line = _match_truncated_functions(file.path, old_content, functions, neighbors)
    return [(name, first, last) for name, first, last in functions], indexes_by_removed_line


def _match_truncated_functions(
    path: str,
    old_content: bytes,
    functions: Sequence[FunctionSpan],
    neighbors: Mapping[HunkRange, tuple[int, int]],
) -> dict[int, int]:
    """Return the index in `functions` for each old line that was deleted from the start or the end of a function.

    `neighbors` has the new lines before and after each deletion. Only the old version shows whether the deleted
    lines belonged to a function that now ends or starts there, so it is parsed only if there is such a function.
    """
    indexes_by_last_line = defaultdict(list)
    indexes_by_first_line = defaultdict(list)
    for index, function in enumerate(functions):
        indexes_by_last_line[function.last_line].append(index)
        indexes_by_first_line[function.first_line].append(index)
    candidates = {
        hunk: {functions[index].name: index for index in indexes}
        for hunk, (line_before, line_after) in neighbors.items()
        if (indexes := indexes_by_last_line[line_before] + indexes_by_first_line[line_after])
    }
    if not candidates:
        return {}
    # A function that the deletion truncated contains an adjacent old line. One that it removed does not.
    adjacent_lines = [line for hunk in candidates for line in (hunk.old_start - 1, hunk.removed_lines.stop)]
    old_functions = list(map(FunctionSpan._make, find_enclosing_functions(path, old_content, adjacent_lines)))
    return {
        line: indexes_by_name[old_function.name]
        for hunk, indexes_by_name in candidates.items()
        for line in hunk.removed_lines
        if (old_function := _find_innermost_function(old_functions, line, line))
        and old_function.name in indexes_by_name
    }


def _find_chunk_function(
    chunk: Chunk, functions: Sequence[FunctionSpan], indexes_by_removed_line: Mapping[int, int]
) -> FunctionSpan | None:
    """`functions` must be sorted by first line, so that a nested function follows its parent."""
    if chunk.collapse_reason is CollapseReason.FORMATTING_ONLY:
        return None
    if lines := chunk.detail.significant_lines:
        line_counts = Counter(_find_innermost_function(functions, line, line) for line in lines)
        return max(filter(None, line_counts), key=line_counts.__getitem__, default=None)
    indexes = [indexes_by_removed_line.get(line) for line in chunk.code_ranges[0].removed_lines]
    # If a deleted function starts or ends with the same lines as its neighbor, the diff may put the deletion
    # inside that neighbor, which did not change.
    if chunk.detail.deletes_definition and not (indexes and None not in indexes):
        return None
    if (index := next((index for index in indexes if index is not None), None)) is not None:
        return functions[index]
    line_after_deletion = chunk.code_ranges[0].new_start
    return _find_innermost_function(functions, line_after_deletion - 1, line_after_deletion)


def _find_innermost_function(
    functions: Sequence[FunctionSpan], first_line: int, last_line: int
) -> FunctionSpan | None:
    end_index = bisect_right(functions, first_line, key=lambda function: function.first_line)
    candidates = reversed(functions[max(0, end_index - _MAX_SEARCHED_FUNCTIONS) : end_index])
    return next((function for function in candidates if last_line <= function.last_line), None)
