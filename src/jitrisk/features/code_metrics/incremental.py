"""Measures successive versions of a C file, parsing only the functions that changed.

A file is split into segments at the ends of its top-level definitions, and each segment's counts are cached.
C files are long and have many similar versions: curl's history contains 2 GB of them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from jitrisk.features.code_metrics.count import FileCodeMetrics, SyntaxCounts, add_rfc, count_syntax
from jitrisk.languages.parser import MAX_SOURCE_BYTES, parse_source
from jitrisk.languages.registry import build_comment_pattern
from jitrisk.named_tuple import NamedTuple

# A brace in column 0 that ends a function or a type, followed by a blank line.
_SEGMENT_END = re.compile(rb"\n\}(?: ?\w*;)?\r?\n\r?\n")
# Comments and literals are matched so that the braces and directives inside them are skipped.
_TOKEN = re.compile(
    build_comment_pattern("/*", "//").encode() + rb"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    rb'|extern "C" \{'  # This brace is skipped too: it wraps a whole header, and only when compiled as C++.
    rb"|\#[ \t]*(?P<directive>if|el|endif)|(?P<brace>[{}])",
    re.DOTALL,
)


class _SegmentResult(NamedTuple):
    is_complete: bool  # False if the segment ends inside a block or a comment, unless it is the last
    counts: SyntaxCounts | None  # None if the segment is incomplete or cannot be parsed


def measure_c_file(source: bytes) -> FileCodeMetrics | None:
    """Return what `count.measure_file` does, except that a syntax error affects only its own segment."""
    if len(source) > MAX_SOURCE_BYTES:
        return None
    segments = []
    for counts in _iter_segment_counts(source):
        if counts is None:
            return None
        segments.append(counts)
    values = {name: sum([counts.values[name] for counts in segments]) for name in segments[0].values}
    values["McCC"] -= len(segments) - 1  # McCC is 1 plus the branches, and the 1 counts once for the file.
    called_names = {*counts.called_names for counts in segments}
    defined_names = {*counts.defined_names for counts in segments}
    return FileCodeMetrics(add_rfc(values, called_names, defined_names), None)


def _iter_segment_counts(source: bytes) -> Iterator[SyntaxCounts | None]:
    start = 0
    for boundary in _SEGMENT_END.finditer(source):
        is_complete, counts = _measure_segment(source[start : boundary.end()], is_last=False)
        if not is_complete:
            # This boundary is inside unindented code or a comment. Later ones may be too, so stop splitting.
            break
        yield counts
        start = boundary.end()
    yield _measure_segment(source[start:], is_last=True).counts


@lru_cache(maxsize=1024)
def _measure_segment(segment: bytes, is_last: bool) -> _SegmentResult:
    brace_depth = 0
    ends_in_comment = False
    inherited_if_count = 0  # `#if` directives that were opened in an earlier segment
    open_if_depths: list[int] = []  # `brace_depth` at the start of each `#if` that is still open
    for token in _TOKEN.finditer(segment):
        if token["brace"]:
            brace_depth += 1 if token["brace"] == b"{" else -1
        elif token["directive"] == b"if":
            open_if_depths.append(brace_depth)
        elif token["directive"]:
            inherited_if_count += not open_if_depths
            depth_at_if = open_if_depths.pop() if open_if_depths else 0
            if token["directive"] == b"el":
                # The branches of an `#if` often open the same block, so each starts at the same depth.
                brace_depth = depth_at_if
                open_if_depths.append(depth_at_if)
        # Each segment but the last ends with a blank line, which only an unclosed comment can include.
        ends_in_comment = token.end() == len(segment)
    if not is_last and (brace_depth or ends_in_comment):
        return _SegmentResult(is_complete=False, counts=None)
    # Balance any `#if` that spans several segments, so that this segment parses on its own.
    balanced_segment = b"#if 1\n" * inherited_if_count + segment + b"\n#endif\n" * len(open_if_depths)
    parsed = parse_source("segment.c", balanced_segment)
    counts = count_syntax(parsed) if parsed else None
    if counts:
        counts.values["LLOC"] -= inherited_if_count + len(open_if_depths)
    return _SegmentResult(is_complete=True, counts=counts)
