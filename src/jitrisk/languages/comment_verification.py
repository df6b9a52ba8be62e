"""Checks the result of the comment heuristic with a lexer or parser. Text that is not confirmed counts as code."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from itertools import accumulate, pairwise
from typing import Literal

from jitrisk.git.hunks import Hunk, apply_hunks
from jitrisk.languages.comment_stripping import StrippedHunk, has_same_normalized_text, has_stripped_text
from jitrisk.languages.directives import ByteRange, DirectiveFinder
from jitrisk.languages.lexer import LexicalSpan, find_comments_and_literals
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.languages.formatting import is_formatting_only

_ESCAPED_LINE_END = b"\3"


def _erase_text(text: bytes) -> bytes:
    """Return only the newlines of `text`, or a space if it has none, so that adjacent tokens stay separate."""
    return b"\n" * text.count(b"\n") or b" "


def _escape_whitespace(text: bytes) -> bytes:
    """Replace the whitespace in `text` with control bytes, which `strip` and `split` preserve."""
    escaped = text.translate(bytes.maketrans(b" \t", b"\1\2"))
    return escaped.replace(b"\r\n", b"\n").replace(b"\n", _ESCAPED_LINE_END + b"\n")


def _make_word_joiner(separator_pattern: bytes) -> Callable[[bytes], bytes]:
    """Return a function that replaces `separator_pattern` with `_`, except in indentation and line endings."""
    pattern = rb"(?m)(^[ \t]++|\r$)|" + separator_pattern
    return lambda text: re.sub(pattern, lambda match: match[1] or b"_", text)


type _Category = Literal["prose", "literal", "directive"]
type _Transforms = Mapping[_Category, Callable[[bytes], bytes]]
"""How to rewrite the text of each category of region."""

_FOR_COMPARISON: _Transforms = {
    "prose": _erase_text,
    "literal": _escape_whitespace,
    "directive": _escape_whitespace,
}
# A directive counts as one word per line: it has some risk, but doctests should not score as much as logic.
_WITHOUT_PROSE: _Transforms = {
    "prose": _erase_text,
    "literal": _make_word_joiner(b" "),
    "directive": _make_word_joiner(rb"[^\w\n]"),
}
_WITHOUT_COMMENTS: _Transforms = {**_WITHOUT_PROSE, "directive": _erase_text}


class _Region(NamedTuple):
    """A byte range of a file that is not ordinary code."""

    start: int
    end: int
    category: _Category


def verify_stripped_hunks(
    path: str, old_source: bytes, hunks: Sequence[Hunk], unverified: Mapping[int, StrippedHunk]
) -> dict[int, StrippedHunk]:
    """Return a corrected version of each heuristic result in `unverified`. Keys are indexes into `hunks`."""
    old_ranges = {index: _to_line_range(hunks[index].old_start, hunks[index].removed) for index in unverified}
    new_ranges = {index: _to_line_range(hunks[index].start, hunks[index].added) for index in unverified}
    old_file = _LexedFile(path, old_source, list(old_ranges.values()))
    new_file = _LexedFile(path, apply_hunks(old_source, hunks), list(new_ranges.values()))
    language = detect_language(path)
    verified: dict[int, StrippedHunk] = {}
    undecided_indexes = []
    for index, heuristic in unverified.items():
        hunk, old_range, new_range = hunks[index], old_ranges[index], new_ranges[index]
        removed, added = heuristic.removed, heuristic.added
        # A side from which nothing was stripped needs no verification, so its file may never be lexed.
        if heuristic.is_formatting_only or has_stripped_text(hunk.removed, removed):
            removed = old_file.strip_prose(old_range)
        if heuristic.is_formatting_only or has_stripped_text(hunk.added, added):
            added = new_file.strip_prose(new_range)

        is_equivalent = heuristic.is_formatting_only and old_file.is_lexable and new_file.is_lexable
        if is_equivalent and (
            (language.formatting and language.formatting.has_significant_blank_lines)
            or old_file.build_comparison_key(old_range) != new_file.build_comparison_key(new_range)
        ):
            is_equivalent = False
            if has_same_normalized_text(removed, added):
                undecided_indexes.append(index)

        differs_from_heuristic = (removed, added) != (heuristic.removed, heuristic.added)
        if not is_equivalent and removed and added and differs_from_heuristic:
            old_code, new_code = old_file.strip_comments(old_range), new_file.strip_comments(new_range)
            removed, added = _isolate_directive_changes(removed, old_code, added, new_code)
        verified[index] = StrippedHunk(removed, added, is_equivalent)

    # Only a parser can decide whether rewrapping or respacing is safe. One comparison covers all such hunks.
    if undecided_indexes and language.formatting:
        reformatted_source = apply_hunks(old_source, [hunks[index] for index in undecided_indexes])
        if is_formatting_only(path, old_source, reformatted_source):
            for index in undecided_indexes:
                verified[index] = verified[index]._replace(is_formatting_only=True)
    return verified


def _to_line_range(first_line: int, lines: Sequence[bytes]) -> range:
    return range(first_line, first_line + len(lines))


def _isolate_directive_changes(
    removed: list[bytes], old_code: list[bytes], added: list[bytes], new_code: list[bytes]
) -> tuple[list[bytes], list[bytes]]:
    """Return `removed` and `added` without the code of lines on which only a trailing directive changed.

    That code must not count as new. `old_code` and `new_code` are the same lines without their directives.
    """
    changed_pairs = {*zip(old_code, removed, strict=True)} ^ {*zip(new_code, added, strict=True)}
    code_with_directive = {code for code, line in changed_pairs if code and code != line}
    old_counts, new_counts = Counter(old_code), Counter(new_code)
    unchanged_code = {code for code in code_with_directive if old_counts[code] == new_counts[code]}

    def remove_unchanged_code(lines: list[bytes], code_lines: list[bytes]) -> list[bytes]:
        return [
            line.removeprefix(code) if code in unchanged_code else line
            for line, code in zip(lines, code_lines, strict=True)
        ]

    return remove_unchanged_code(removed, old_code), remove_unchanged_code(added, new_code)


class _LexedFile:
    """One version of a file, lexed on first use and only around `line_ranges`. Lines are numbered from 1."""

    def __init__(self, path: str, source: bytes, line_ranges: list[range]) -> None:
        self._path = path
        self._language = detect_language(path)
        self._line_ranges = line_ranges
        self._source = source if source.endswith(b"\n") or not source else source + b"\n"

    @property
    def is_lexable(self) -> bool:
        return self._spans is not None

    def strip_prose(self, lines: range) -> list[bytes]:
        """Return `lines` with directives but without prose comments, in the format of `StrippedHunk`."""
        return list(map(bytes.rstrip, self._transform_lines(lines.start, len(lines), _WITHOUT_PROSE)))

    def strip_comments(self, lines: range) -> list[bytes]:
        """Return `lines` without prose comments and without directives."""
        return list(map(bytes.rstrip, self._transform_lines(lines.start, len(lines), _WITHOUT_COMMENTS)))

    def build_comparison_key(self, lines: range) -> list[object]:
        """Return everything in `lines` that may affect the program. Equal keys imply equivalent code."""
        line_above = self._transform_lines(lines.start - 1, 1, _FOR_COMPARISON) if lines.start > 1 else [b""]
        texts = self._transform_lines(lines.start, len(lines), _FOR_COMPARISON)
        key: list[object] = [
            self._normalize_line(text)
            for previous_text, text in pairwise(line_above + texts)
            if text.strip() or self._is_bound_to_next_line(previous_text)
        ]
        # A shebang or an encoding declaration works only at the top, so the line count above it matters.
        if lines.start <= 2:
            line_below = self._transform_lines(lines.stop, 1, _FOR_COMPARISON)
            if any(map(self._is_directive, line_below)):
                key.append(len(lines))
        # A comment or string that is left open changes the meaning of the following lines.
        key.append(self._get_span_kind_at(self._get_line_offset(lines.stop) - 1))
        return key

    def _normalize_line(self, line: bytes) -> object:
        """Return `line` without the whitespace that the language ignores."""
        language = self._language
        # A space after a backslash is significant, because it cancels the line continuation.
        line = line.removesuffix(b"\r").replace(b"\\ ", b"\\\1")
        if language.has_unquoted_values:
            return line
        indent = line[: -len(line.lstrip())] if language.has_significant_indentation else b""
        return indent, line.strip() if language.has_significant_spaces else line.split()

    def _is_bound_to_next_line(self, line: bytes) -> bool:
        """Return whether inserting a blank line or a comment after `line` can change its effect."""
        has_continuation = line.rstrip().endswith(self._language.comments.continuation_marker)
        return has_continuation or (self._is_directive(line) and not line.startswith(b"#!"))

    def _is_directive(self, line: bytes) -> bool:
        """Return whether `line`, transformed with `_FOR_COMPARISON`, starts with a directive that ends on it."""
        markers = tuple(self._language.comment_markers.encode().split())
        return line.lstrip().startswith(markers) and _ESCAPED_LINE_END not in line

    def _get_span_kind_at(self, offset: int) -> str | None:
        spans = self._spans or []
        index = bisect_right(spans, offset, key=lambda span: span.end)
        return spans[index].kind if index < len(spans) and spans[index].start <= offset else None

    def _transform_lines(self, first_line: int, line_count: int, transforms: _Transforms) -> list[bytes]:
        """Return `line_count` lines from `first_line`, with `transforms` applied to the regions in them."""
        if not line_count:
            return []
        source, regions = self._source, self._regions
        position = self._get_line_offset(first_line)
        end_offset = self._get_line_offset(first_line + line_count)
        parts = []
        for index in range(bisect_right(regions, position, key=lambda region: region.end), len(regions)):
            start, end, category = regions[index]
            if start >= end_offset:
                break
            start, end = max(start, position), min(end, end_offset)
            parts += [source[position:start], transforms[category](source[start:end])]
            position = end
        return (b"".join(parts) + source[position:end_offset]).split(b"\n")[:line_count]

    def _get_line_offset(self, line_number: int) -> int:
        """Return the byte offset of the start of `line_number`, clamped to the file."""
        return self._line_offsets[max(0, min(line_number, len(self._line_offsets)) - 1)]

    @cached_property
    def _line_offsets(self) -> list[int]:
        return [0, *accumulate(map(len, BytesIO(self._source)))]

    @cached_property
    def _byte_ranges(self) -> list[ByteRange]:
        """The bytes of each line range, extended by one line above and one below."""
        return [
            (self._get_line_offset(lines.start - 1), self._get_line_offset(lines.stop + 1))
            for lines in self._line_ranges
        ]

    @cached_property
    def _spans(self) -> list[LexicalSpan] | None:
        return find_comments_and_literals(self._path, self._source, self._byte_ranges)

    @cached_property
    def _regions(self) -> list[_Region]:
        """The spans that overlap `_byte_ranges`, with each comment split into prose and directives."""
        finder = DirectiveFinder(self._language.comments, self._source)
        regions = []
        for start, end, kind in self._merge_consecutive_comments():
            index = bisect_right(self._byte_ranges, start, key=lambda byte_range: byte_range[1])
            if index == len(self._byte_ranges) or self._byte_ranges[index][0] > end:
                continue
            if kind == "literal":
                regions.append(_Region(start, end, "literal"))
                continue
            find_directives = finder.find_in_comments if kind == "comment" else finder.find_in_docstring
            prose_start = start
            for directive_start, directive_end in find_directives(start, end):
                regions.append(_Region(prose_start, directive_start, "prose"))
                regions.append(_Region(directive_start, directive_end, "directive"))
                prose_start = directive_end
            regions.append(_Region(prose_start, end, "prose"))
        return [region for region in regions if region.start < region.end]

    def _merge_consecutive_comments(self) -> Iterator[LexicalSpan]:
        """Yield the spans, merging comments on consecutive lines, because a directive may span several lines."""
        pending: LexicalSpan | None = None
        is_standalone_comment = False
        for span in self._spans or ():
            if (
                pending
                and is_standalone_comment
                and span.kind == "comment"
                and re.fullmatch(rb"[ \t\r]*+\n[ \t]*+", self._source[pending.end : span.start])
            ):
                pending = pending._replace(end=span.end)
                continue
            if pending:
                yield pending
            pending = span
            # A trailing comment refers to the code on its line, so the comment on the next line is separate.
            line_prefix = self._source[max(0, span.start - 200) : span.start].rpartition(b"\n")[2]
            is_standalone_comment = span.kind == "comment" and not line_prefix.strip()
        if pending:
            yield pending
