"""Locates the comments and literals of a file with tree-sitter, the C lexer or Pygments."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from time import thread_time
from typing import Literal

lazy from pygments.lexers import get_lexer_by_name
lazy from tree_sitter import Node

from jitrisk.languages.parser import LITERAL_NODE_TYPES, MAX_SOURCE_BYTES, is_comment_node, parse_as
from jitrisk.languages.registry import detect_language
from jitrisk.languages.spec import Language
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.languages.c_tokens import iter_c_comments_and_literals

_LITERAL_OR_TEXT_NODE_TYPES = f"{LITERAL_NODE_TYPES}|^(?:jsx_text|text|uninterpreted|html_comment)$"
# Pygments lexers are regexes. Some take quadratic time on a long line, long whitespace or invalid syntax.
_MAX_PYGMENTS_BYTES = 500_000
_PYGMENTS_TIMEOUT_SECONDS = 2.0
SLOW_LEXER_INPUT = rb"(?m)^.{2000}|(?<!\s)\s{500}"
# The opener of a here-document or of make's `define`. Most Pygments lexers do not track their bodies.
_HEREDOC_OPENER = (
    rb"""(?<![<\d)])<<(?!<)([-~]?)[ \t]?["'\\]?([A-Za-z_!][\w.-]*+)["']?|^(?:export |override )?define """
)


class LexicalSpan(NamedTuple):
    """The byte range of a comment or a literal. Text that may or may not be a comment counts as a literal."""

    start: int
    end: int
    kind: Literal["comment", "docstring", "literal"]


class _HeredocTerminator(NamedTuple):
    word: bytes
    may_be_indented: bool


def find_comments_and_literals(
    path: str, source: bytes, byte_ranges: Sequence[tuple[int, int]]
) -> list[LexicalSpan] | None:
    """Return the sorted spans of `source`, or None if no lexer can process it.

    Spans that overlap none of the sorted `byte_ranges` may be omitted.
    """
    language = detect_language(path, source)
    if not language.name or len(source) > MAX_SOURCE_BYTES or b"\0" in source:
        return None
    max_offset = byte_ranges[-1][1]
    if language.comments.lexer == "c":
        return [
            LexicalSpan(start, end, "comment" if is_comment else "literal")
            for is_comment, start, end in iter_c_comments_and_literals(source, max_offset)
        ]
    parsed = parse_as(language, source) if language.comments.lexer == "grammar" else None
    if parsed is None:
        return _find_spans_with_pygments(language, source, max_offset)
    spans = sorted(_iter_tree_spans(parsed.root, source, byte_ranges))
    if not parsed.root.has_error:
        return spans
    # The tree may be wrong, or the grammar may only lack newer syntax. Keep the comments that Pygments confirms,
    # and the literals that either reports.
    pygments_spans = _find_spans_with_pygments(language, source, max_offset) or ()
    confirmed_starts = {span.start for span in pygments_spans if span.kind == "comment"}
    spans = [
        span if span.kind == "comment" and span.start in confirmed_starts else span._replace(kind="literal")
        for span in spans
    ]
    return _merge_spans([*spans, *(span for span in pygments_spans if span.kind == "literal")], source)


def _iter_tree_spans(
    root: Node, source: bytes, byte_ranges: Sequence[tuple[int, int]]
) -> Iterator[LexicalSpan]:
    """Yield the spans below `root`, unordered, without descending into nodes outside `byte_ranges`."""
    range_ends = [end for _, end in byte_ranges]
    stack = [(root, False)]
    while stack:
        parent, is_in_block = stack.pop()
        # In Python, a string that forms a whole statement has no effect, unless it is an f-string.
        is_whole_statement = is_in_block and parent.type == "expression_statement" and parent.child_count == 1
        for node in parent.named_children:
            node_type, (start, end) = node.type, node.byte_range
            range_index = bisect_right(range_ends, start)
            if is_comment_node(node_type):
                # Include comments outside the ranges, because a directive on an earlier line may extend into them.
                yield _make_comment_span(source, start, end)
            elif range_index == len(byte_ranges) or byte_ranges[range_index][0] > end:
                continue
            elif re.search(_LITERAL_OR_TEXT_NODE_TYPES, node_type):
                is_docstring = is_whole_statement and source.startswith((b'"""', b'r"""', b"'''"), start)
                yield LexicalSpan(start, end, "docstring" if is_docstring else "literal")
            else:
                stack.append((node, parent.type in ("module", "block")))


def _make_comment_span(source: bytes, start: int, end: int) -> LexicalSpan:
    """Return a comment span for `source[start:end]` without the surrounding whitespace that some lexers include."""
    text = source[start:end]
    return LexicalSpan(end - len(text.lstrip()), start + len(text.rstrip()), "comment")


def _find_spans_with_pygments(language: Language, source: bytes, max_offset: int) -> list[LexicalSpan] | None:
    """Return the sorted spans up to `max_offset`, corrected for Pygments' known errors, or None on failure."""
    if len(source) > _MAX_PYGMENTS_BYTES or re.search(SLOW_LEXER_INPUT, source):
        return None
    heredocs, masked_source = _mask_heredocs(source) if language.comments.has_heredocs else ([], source)
    spans = _run_pygments_lexer(language, masked_source, max_offset)
    if spans is None:
        return None
    spans = [_validate_comment(language, source, span) if span.kind == "comment" else span for span in spans]
    if pattern := language.comments.unrecognized_literal_pattern:
        spans += [LexicalSpan(*match.span(), "literal") for match in re.finditer(pattern, source, re.DOTALL)]
    return _merge_spans([*spans, *heredocs], source)


def _run_pygments_lexer(language: Language, source: bytes, max_offset: int) -> list[LexicalSpan] | None:
    """Return the spans that Pygments reports up to `max_offset`, or None if it fails or times out."""
    # Latin-1 maps each byte to one character, so offsets stay valid. The lexers do not expect CRLF.
    text = source.replace(b"\r\n", b" \n").decode("latin-1")
    markers = tuple(language.comment_markers.split())
    deadline = thread_time() + _PYGMENTS_TIMEOUT_SECONDS
    spans: list[LexicalSpan] = []
    end, is_in_comment = 0, False
    for _, token, value in get_lexer_by_name(language.name).get_tokens_unprocessed(text):
        token_type = ".".join(token)
        start, end = end, end + len(value)
        if start > max_offset and not is_in_comment:
            break
        # After an unmatched quote, the lexer can no longer distinguish strings from code.
        is_unmatched_quote = token_type == "Error" and value in ('"', "'", "`")
        if is_unmatched_quote or not text.startswith(value, start) or thread_time() > deadline:
            return None
        is_comment_token = token_type.startswith("Comment") or (
            token_type == "Literal.String.Doc" and language.comments.has_doctests
        )
        has_marker = is_comment_token and value.lstrip().startswith(markers)
        # Pygments splits some comments into several tokens. Only a marker at a line start begins a new one.
        if is_comment_token and is_in_comment and not (has_marker and text[start - 1] == "\n"):
            spans[-1] = spans[-1]._replace(end=end)
            continue
        is_in_comment = has_marker
        if is_in_comment:
            spans.append(LexicalSpan(start, end, "comment"))
        elif value and (is_comment_token or token_type.startswith(("Literal", "Name.Constant"))):
            # A comment token without a marker is something else. A YAML block scalar is a `Name.Constant`.
            spans.append(LexicalSpan(start, end, "literal"))
    return spans


def _validate_comment(language: Language, source: bytes, span: LexicalSpan) -> LexicalSpan:
    """Return the comment `span`, as a literal if its marker may be part of a value: a URL, or `color = #fff`."""
    span = _make_comment_span(source, span.start, span.end)
    line_start = source.rfind(b"\n", 0, span.start) + 1
    line_prefix = source[line_start : span.start]
    if language.has_unquoted_values:
        is_continuation = (
            source.endswith((b"\\\n", b"\\\r\n"), 0, line_start)
            and not language.comments.allows_comments_in_continuation
        )
        is_comment = not (line_prefix.strip() or is_continuation or source[span.end - 1] == ord("\\"))
    elif line_prefix.endswith(b"\\ "):
        is_comment = False
    else:
        follows_terminator = line_prefix.endswith((b";", b">")) and source[span.start] != ord("#")
        is_comment = not line_prefix or line_prefix[-1:].isspace() or follows_terminator
    return span if is_comment else span._replace(kind="literal")


def _mask_heredocs(source: bytes) -> tuple[list[LexicalSpan], bytes]:
    """Return the spans of the here-document lines in `source`, and a masked copy of equal length.

    In the copy, each body line is a comment and each opener is a plain word, so that neither affects the lexer.
    """
    spans, masked_lines = [], []
    terminators: list[_HeredocTerminator] = []
    offset = 0
    for line in source.split(b"\n"):
        if terminators:
            spans.append(LexicalSpan(offset - 1, offset + len(line), "literal"))
            word, may_be_indented = terminators[0]
            if word == (line.strip() if may_be_indented else line.removesuffix(b"\r")):
                del terminators[0]
            line = b"#" * len(line)
        elif not line.lstrip().startswith(b"#"):
            # `word` is empty for make's `define`.
            terminators = [
                _HeredocTerminator(word or b"endef", may_be_indented=bool(dash) or not word)
                for dash, word in re.findall(_HEREDOC_OPENER, line)
            ]
            line = re.sub(_HEREDOC_OPENER, lambda opener: b"_" * len(opener[0]), line)
        masked_lines.append(line)
        offset += len(line) + 1
    return spans, b"\n".join(masked_lines)


def _merge_spans(spans: list[LexicalSpan], source: bytes) -> list[LexicalSpan]:
    """Sort `spans`, and merge into one literal those that overlap and literals separated only by whitespace.

    Pygments reports a YAML block scalar line by line, but the blank lines in it are part of the value.
    """
    merged: list[LexicalSpan] = []
    for span in sorted(spans):
        if merged:
            previous = merged[-1]
            are_literals = previous.kind == span.kind == "literal"
            if span.start < previous.end or (are_literals and not source[previous.end : span.start].strip()):
                merged[-1] = LexicalSpan(previous.start, max(previous.end, span.end), "literal")
                continue
        merged.append(span)
    return merged
