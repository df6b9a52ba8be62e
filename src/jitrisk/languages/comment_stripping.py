"""Strips comments with a regex heuristic, without a parser.

It reads only the requested lines and any comment or docstring that is open above them, so a here-document or
a regex literal can cause a wrong result. That is acceptable for the window. For the ranked change,
`verified_stripping.py` has a lexer check everything that is stripped here.
"""

import re
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from itertools import islice

from jitrisk.git.hunks import Hunk
from jitrisk.languages.registry import (
    COMMENT_SYNTAX,
    DOCSTRING_MARKER,
    build_comment_pattern,
    detect_language,
)
from jitrisk.languages.spec import Language
from jitrisk.named_tuple import NamedTuple

INLINE_WHITESPACE = b" \t\r\f"
_MAX_LOOKBACK_BYTES = 1 << 14
"""How far above a line the opener of a block comment is searched for."""
_MAX_CONTEXT_BYTES = 300
"""How much of a long line is read on each side of an offset."""
# An escaped quote cannot open a string. Without that rule, a line of escaped JSON would take quadratic time.
_STRING_LITERAL = "|".join(r"Q(?<!\\Q)(?:\\.|[^Q\\\n])*+Q".replace("Q", quote) for quote in "\"'`")
_TRIPLE_QUOTE = DOCSTRING_MARKER.encode()


class StrippedHunk(NamedTuple):
    """A hunk without its comments, with one entry for each original line.

    A line with no code is empty. Other lines keep their indentation.
    """

    removed: list[bytes]
    added: list[bytes]
    is_formatting_only: bool
    """Whether the hunk changes only comments and insignificant whitespace."""


def strip_hunks(path: str, old_source: bytes, hunks: Sequence[Hunk]) -> list[StrippedHunk]:
    """Return each of `hunks` without its comments. `old_source` is the file before the change."""
    stripper = HeuristicStripper(path, old_source)
    stripped_hunks = []
    for hunk in hunks:
        # A sentinel line represents the text after the hunk. If it is stripped on one side only,
        # the hunk has commented out or uncommented lines that it does not contain.
        removed = stripper.strip_lines([*hunk.removed, b"x"], hunk.old_start)
        added = stripper.strip_lines([*hunk.added, b"x"], hunk.old_start)
        sentinels_match = removed.pop() == added.pop()
        is_formatting_only = sentinels_match and _is_same_code(stripper.language, removed, added)
        stripped_hunks.append(StrippedHunk(removed, added, is_formatting_only))
    return stripped_hunks


def has_stripped_text(lines: Sequence[bytes], stripped_lines: Sequence[bytes]) -> bool:
    """Return whether `stripped_lines` lack more of `lines` than trailing whitespace."""
    return sum(map(len, stripped_lines)) != sum(map(len, map(bytes.rstrip, lines)))


def has_same_normalized_text(old_lines: Sequence[bytes], new_lines: Sequence[bytes]) -> bool:
    """Return whether `old_lines` and `new_lines` are equal without whitespace and line breaks."""
    old_text = b"".join(old_lines).translate(None, INLINE_WHITESPACE)
    return old_text == b"".join(new_lines).translate(None, INLINE_WHITESPACE)


def _is_same_code(language: Language, old_lines: list[bytes], new_lines: list[bytes]) -> bool:
    """Return whether two lists of stripped lines differ only in whitespace that `language` ignores."""
    if not has_same_normalized_text(old_lines, new_lines):
        return False
    old_lines, new_lines = list(filter(None, old_lines)), list(filter(None, new_lines))
    if len(old_lines) != len(new_lines):
        # A statement was rewrapped, so only the indentation of its first line is comparable.
        if language.has_significant_spaces:
            return False
        old_lines, new_lines = old_lines[:1], new_lines[:1]
    return all(
        get_significant_whitespace(language, old_line) == get_significant_whitespace(language, new_line)
        for old_line, new_line in zip(old_lines, new_lines, strict=True)
    )


def get_significant_whitespace(language: Language, line: bytes) -> tuple[bytes, ...]:
    """Return a value that differs for two lines with equal tokens if their whitespace changes their meaning."""
    indent = line.removesuffix(line.lstrip()) if language.has_significant_indentation else b""
    return (indent, *line.split()) if language.has_significant_spaces else (indent,)


@cache
def _compile_token_pattern(comment_markers: str) -> re.Pattern[bytes]:
    """Return a regex for a string literal, or a comment that opens with one of `comment_markers`."""
    alternatives = [build_comment_pattern(marker, guarded=True) for marker in comment_markers.split()]
    # Strings come last, so that the opener of a docstring is not matched as an empty string.
    return re.compile("|".join([*alternatives, _STRING_LITERAL]).encode())


class HeuristicStripper:
    """Strips the comments from lines that are in `source`, or that a hunk inserts into it."""

    def __init__(self, path: str, source: bytes) -> None:
        self.language = detect_language(path)
        markers = self.language.comment_markers.split()
        syntaxes = [COMMENT_SYNTAX[marker] for marker in markers]
        self._block_delimiters = next(
            (
                (syntax.opener.encode(), syntax.terminator.encode())
                for syntax in syntaxes
                if syntax.terminator
            ),
            None,
        )
        self._has_docstrings = DOCSTRING_MARKER in markers
        self._token_pattern = _compile_token_pattern(self.language.comment_markers)
        self._source = source
        # A cursor in `source`, so that consecutive hunks do not rescan the file from its start.
        self._reader = BytesIO(source)
        self._line_number = 1
        self._triple_quote_count = 0
        self._preceding_context = b""

    def strip_lines(self, lines: Sequence[bytes], first_line: int) -> list[bytes]:
        """Return `lines` without comments and trailing whitespace, as if they started at line `first_line`.

        Spaces in string literals become `_`, so that a changed string still differs after a caller
        removes whitespace.
        """
        if not lines:
            return []
        if first_line != self._line_number and self._block_delimiters:
            self._preceding_context = self._read_preceding_context(first_line, *self._block_delimiters)
        stripped = self._token_pattern.sub(self._replace_token, self._preceding_context + b"\n".join(lines))
        return list(map(bytes.rstrip, stripped.split(b"\n")[-len(lines) :]))

    def _replace_token(self, match: re.Match[bytes]) -> bytes:
        token = match[0]
        if token[0] in b"\"'`":
            is_docstring = self._has_docstrings and token.startswith(_TRIPLE_QUOTE) and _is_docstring(match)
            if not is_docstring:
                return token.replace(b" ", b"_")
        return b"\n" * token.count(b"\n")

    def _read_preceding_context(self, line_number: int, opener: bytes, terminator: bytes) -> bytes:
        """Return the lines above `line_number` that determine whether it is in a block comment or docstring."""
        source = self._source
        line_start = self._seek_to_line(line_number)
        search_start = max(0, line_start - _MAX_LOOKBACK_BYTES)
        opener_offset = source.rfind(opener, search_start, line_start)
        if not self._has_docstrings:
            is_open = (
                opener_offset >= 0 and source.find(terminator, opener_offset + len(opener), line_start) < 0
            )
            return _get_line_at(source, opener_offset) if is_open and line_start < len(source) else b""
        is_open = opener_offset >= 0 and self._triple_quote_count % 2 == 1
        opener_line = b""
        if is_open:
            opener_line = _get_line_at(source, opener_offset)
            line_start = source.rfind(b"\n", search_start, opener_offset) + 1
        if not line_start:
            return opener_line
        # `_is_docstring` needs the previous line too. A triple quote in that line must not open a string.
        previous_line = _get_line_at(source, line_start - 1).replace(_TRIPLE_QUOTE, b'""')
        return previous_line + opener_line

    def _seek_to_line(self, line_number: int) -> int:
        """Move the cursor to the start of `line_number`, and return its byte offset."""
        if line_number < self._line_number:
            self._reader.seek(0)
            self._line_number, self._triple_quote_count = 1, 0
        previous_offset = self._reader.tell()
        skip_count = line_number - self._line_number
        next(islice(self._reader, skip_count, skip_count), None)
        self._line_number = line_number
        if self._has_docstrings:
            self._triple_quote_count += self._source.count(
                _TRIPLE_QUOTE, previous_offset, self._reader.tell()
            )
        return self._reader.tell()


def _get_line_at(source: bytes, offset: int) -> bytes:
    """Return the line that contains `offset`, with its newline, cut to `_MAX_CONTEXT_BYTES` on each side."""
    before = source[max(0, offset - _MAX_CONTEXT_BYTES) : offset]
    after = source[offset : offset + _MAX_CONTEXT_BYTES]
    return before.rpartition(b"\n")[2] + after.partition(b"\n")[0] + b"\n"


def _is_docstring(match: re.Match[bytes]) -> bool:
    """Return whether the triple-quoted string `match` is the docstring of a module, class or function."""
    preceding_text = match.string[max(0, match.start() - _MAX_CONTEXT_BYTES) : match.start()]
    lines_above, _, indent = preceding_text.removesuffix(b"r").rpartition(b"\n")
    previous_line = lines_above.rpartition(b"\n")[2].strip()
    if not indent:  # A module docstring follows nothing, a blank line or a comment.
        return not previous_line or previous_line.startswith(b"#")
    follows_header = previous_line[-1:] == b":" and (
        b")" in previous_line or previous_line.startswith(b"class ")
    )
    return indent.isspace() and follows_header
