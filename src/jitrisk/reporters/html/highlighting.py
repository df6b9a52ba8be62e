"""Syntax highlighting of file excerpts with Pygments, within a CPU time budget."""

import re
from functools import cache
from time import thread_time

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename

from jitrisk.languages.lexer import SLOW_LEXER_INPUT
from jitrisk.languages.registry import detect_language
from jitrisk.text import decode, escape_control_characters

# Pygments lexes about 10,000 lines per second. Sections are highlighted in review order until this is spent.
MAX_HIGHLIGHT_SECONDS = 1.5
_MAX_LOOKBEHIND_LINES = 120
_LOOKAHEAD_LINES = 40
# In these languages few tokens other than block comments span lines, so lexing can start at almost any line.
_LINE_ORIENTED_LANGUAGES = ("c", "cpp", "csharp", "java", "rust")
_DEFINITION_START = re.compile(rb"\S|\s*+(?:(?:async )?def |@|/[/*])")
# The first matching prefix of a token type applies. diff.css defines the classes, which are short to save bytes.
_CSS_CLASSES_BY_TOKEN_PREFIX = {
    "Comment.Preproc": "k",
    "Comment": "c",
    "Literal.String.Doc": "c",
    "Keyword": "k",
    "Operator.Word": "k",
    "Literal.String": "s",
    "Literal.Number": "n",
    "Name.Tag": "k",
    "Generic.Heading": "f",
    "Name.Function": "f",
    "Name.Class": "f",
    "Name.Decorator": "f",
    "Name.Attribute": "f",
}

type StyledLine = list[tuple[str, str]]
"""The tokens of a line, as (CSS class or "", text)."""


class Highlighter:
    """Highlights the excerpts of one page, which share `MAX_HIGHLIGHT_SECONDS`."""

    def __init__(self) -> None:
        self._remaining_seconds = MAX_HIGHLIGHT_SECONDS
        self._lines_by_version: dict[tuple[str, bool], dict[int, StyledLine]] = {}

    def highlight_lines(
        self, path: str, lines: list[bytes], line_numbers: list[int], *, is_old: bool
    ) -> dict[int, StyledLine]:
        """Highlight the ascending `line_numbers` of `lines`, which are the old or new version of `path`.

        Return all of that version's highlighted lines by number. Lines that cannot be highlighted are absent.
        """
        styled_lines = self._lines_by_version.setdefault((path, is_old), {})
        if self._remaining_seconds <= 0 or all(number in styled_lines for number in line_numbers):
            return styled_lines
        lexer = _get_lexer(path)
        if not lexer:
            return styled_lines
        line_number = _find_lexer_start_line(detect_language(path).name, lines, line_numbers[0])
        # Include the following lines, because the lexer would not recognize an unterminated string or comment.
        excerpt = lines[line_number - 1 : line_numbers[-1] + _LOOKAHEAD_LINES]
        if re.search(SLOW_LEXER_INPUT, b"".join(excerpt)):
            return styled_lines

        start_time = thread_time()
        tokens: StyledLine = []
        source = "".join(decode_line(line) + "\n" for line in excerpt)
        for _, token_type, token_text in lexer.get_tokens_unprocessed(source):
            css_class = _get_css_class(token_type)
            *line_ends, remainder = token_text.split("\n")
            for line_end in line_ends:
                tokens.append((css_class, line_end))
                # Some lexers drop or repeat text that they cannot tokenize. Such a line is not highlighted.
                lexed_text = "".join(text for _, text in tokens)
                if line_number <= len(lines) and lexed_text == decode_line(lines[line_number - 1]):
                    styled_lines[line_number] = tokens
                line_number += 1
                tokens = []
            tokens.append((css_class, remainder))
            if line_ends and (
                line_number > line_numbers[-1] or thread_time() - start_time > self._remaining_seconds
            ):
                break
        self._remaining_seconds -= thread_time() - start_time
        return styled_lines


def decode_line(line: bytes) -> str:
    """Return `line` for display: without its line ending, and with control characters other than tab escaped."""
    text = decode(line.removesuffix(b"\n").removesuffix(b"\r"))
    return text if text.isprintable() else "\t".join(map(escape_control_characters, text.split("\t")))


def _find_lexer_start_line(language: str, lines: list[bytes], target_line: int) -> int:
    """Return a line number at or before `target_line` that is probably outside any comment or string."""
    if language in _LINE_ORIENTED_LANGUAGES:
        preceding_text = b"".join(lines[max(0, target_line - 1 - _MAX_LOOKBEHIND_LINES) : target_line - 1])
        comment_offset = preceding_text.rfind(b"/*")
        is_in_comment = comment_offset > preceding_text.rfind(b"*/")
        return target_line - preceding_text.count(b"\n", comment_offset) if is_in_comment else target_line
    for line_number in range(target_line, max(1, target_line - _MAX_LOOKBEHIND_LINES), -1):
        follows_blank_line = not lines[line_number - 2].strip()
        if follows_blank_line and _DEFINITION_START.match(lines[line_number - 1]):
            return line_number
    return 1 if target_line <= _MAX_LOOKBEHIND_LINES + 1 else target_line


def _get_lexer(path: str) -> Lexer | None:
    file_name = path.rpartition("/")[2]
    return _load_lexer(detect_language(path).name, file_name[max(0, file_name.rfind(".")) :])


@cache
def _load_lexer(language: str, suffix: str) -> Lexer | None:
    """Return the lexer for `language`, or else for `suffix`: an extension, or a file name that has none."""
    if language:
        # `startinline` tells the PHP lexer that an excerpt starts inside `<?php`.
        return find_lexer_class_by_name("jsx" if suffix == ".jsx" else language)(startinline=True)
    lexer_class = find_lexer_class_for_filename("a" + suffix if suffix.startswith(".") else suffix)
    return lexer_class() if lexer_class else None


@cache
def _get_css_class(token_type: tuple[str, ...]) -> str:
    type_name = ".".join(token_type)
    for prefix, css_class in _CSS_CLASSES_BY_TOKEN_PREFIX.items():
        if type_name.startswith(prefix):
            return css_class
    return ""
