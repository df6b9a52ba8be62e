"""Detects the language of a file, and loads its spec on first use. Also has the table of comment syntax."""

import os
import re
from functools import cache
from importlib import import_module

from jitrisk.languages.spec import Language
from jitrisk.languages.specs.lexer_only import LEXER_ONLY_LANGUAGES
from jitrisk.named_tuple import NamedTuple

SPECS_DIRECTORY = os.path.join(os.path.dirname(__file__), "specs")
_LEXER_ONLY_BY_FILE_PATTERN = {
    pattern: language for patterns, language in LEXER_ONLY_LANGUAGES.items() for pattern in patterns.split()
}
_UNKNOWN_LANGUAGE = Language(
    "", has_significant_indentation=True, has_significant_spaces=True, is_program=False
)


class CommentSyntax(NamedTuple):
    """One style of comment."""

    opener: str
    terminator: str = ""
    """Empty if the comment ends with its line."""
    guard: str = ""
    """Regex lookarounds, tested right after `opener`, that reject common false positives."""


DOCSTRING_MARKER = '"""'
# After a word, a colon or a backslash, a marker is usually part of a path, a URL or a regex.
# The guards also reject shebangs, attributes, interpolations, and Go and TypeScript directives.
COMMENT_SYNTAX = frozendict(
    (syntax.opener, syntax)
    for syntax in (
        CommentSyntax("//", guard=r"(?<![:\\]//)(?!go:|\s?\+build|/ <reference)"),
        CommentSyntax("/*", "*/", guard=r"(?<![^\s(,;{)=&|]/\*)"),
        CommentSyntax("#", guard=r"(?<!\S#)(?![!\[{])"),
        CommentSyntax("--"),
        CommentSyntax("<!--", "-->"),
        CommentSyntax(DOCSTRING_MARKER, DOCSTRING_MARKER),
    )
)


class _SpecEntry(NamedTuple):
    directory: str
    is_program: bool


def detect_language(path: str, source: bytes = b"") -> Language:
    """Return the language of `path` by its name or extension. `source` decides if several languages share one."""
    name = path.rpartition("/")[2].lower()
    extension = name[name.rfind(".") :]
    language = _find_language(name) or _find_language(extension) or _UNKNOWN_LANGUAGE
    if language.find_dialect and source and (dialect_extension := language.find_dialect(extension, source)):
        return _find_language(dialect_extension) or language
    return language


def list_file_patterns() -> list[str]:
    """Return the extensions and whole file names of all languages."""
    return [*_index_specs(), *_LEXER_ONLY_BY_FILE_PATTERN]


def _find_language(file_pattern: str) -> Language | None:
    entry = _index_specs().get(file_pattern)
    return _load_spec(entry) if entry else _LEXER_ONLY_BY_FILE_PATTERN.get(file_pattern)


@cache
def _index_specs() -> dict[str, _SpecEntry]:
    """Return the spec of each file pattern, from the `files.txt` of each spec, without importing any.

    That file lists extensions and whole file names in lower case. Those after `other:` are not programs.
    """
    index: dict[str, _SpecEntry] = {}
    for directory in sorted(os.listdir(SPECS_DIRECTORY)):
        try:
            with open(f"{SPECS_DIRECTORY}/{directory}/files.txt", "rb", buffering=0) as file:
                programs, _, other_files = file.read().decode().partition("other:")
        except FileNotFoundError, NotADirectoryError:
            continue
        index |= dict.fromkeys(programs.split(), _SpecEntry(directory, is_program=True))
        index |= dict.fromkeys(other_files.split(), _SpecEntry(directory, is_program=False))
    return index


@cache
def _load_spec(entry: _SpecEntry) -> Language:
    language: Language = import_module(f"jitrisk.languages.specs.{entry.directory}").LANGUAGE
    return language._replace(is_program=entry.is_program)


def compile_declaration_pattern(path: str) -> re.Pattern[bytes]:
    """Return a regex for a line of `path`, with comments stripped, that is only an import, decorator or attribute."""
    return re.compile(rb"\s*+(?:%s)$" % detect_language(path).declaration_pattern)


def build_comment_pattern(*markers: str, guarded: bool = False) -> str:
    """Return a regex for a comment that opens with one of `markers`, which are keys of `COMMENT_SYNTAX`.

    An unclosed block comment extends to the end of the text. `guarded` adds each marker's `guard`.
    The regex does not skip string literals, so the caller must match those in another alternative.
    """
    alternatives = []
    for marker in markers:
        opener, terminator, guard = COMMENT_SYNTAX[marker]
        body = rf"(?s:.*?)(?:{re.escape(terminator)}|\Z)" if terminator else "(?-s:.*)"
        alternatives.append(re.escape(opener) + (guard if guarded else "") + body)
    return "|".join(alternatives)


def build_any_comment_pattern() -> str:
    """Return a regex for a comment in a file of unknown language. It is valid only where a token starts."""
    return "|".join(
        (
            build_comment_pattern("/*", "<!--", "//", "--"),
            "r?" + build_comment_pattern(DOCSTRING_MARKER),
            # Python's other docstring, and the block comments of Haskell and ML.
            r"(?s:'''.*?(?:'''|\Z)|\{-.*?-\}|\(\*.*?\*\))",
            # `#`, unless it starts a preprocessor directive.
            r"#(?!\s*(?:if|define|include|pragma|endif|import|nullable)\b).*",
            # The line comments of Lisp, TeX, m4, roff and Visual Basic.
            r"(?:;|%|dnl |\.\\\"|'(?= )).*",
        )
    )
