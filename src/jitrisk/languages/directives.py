"""Finds directives: comments that a compiler, bundler, linter or test runner interprets. They count as code.

No list can cover every tool, so each comment line is classified by its form: prose has sentences, and directives
have sigils, keys and flags. Each language's spec adds those that look like prose or span several lines.
"""

import re
from functools import cache, cached_property, lru_cache

from jitrisk.languages.spec import CommentRules

# Line terminators that only some tools honor, and bidirectional controls that reorder the displayed text.
DECEPTIVE_CHARACTERS = rb"\r(?!\n)|[\0\x1a]|\xc2\x85|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]"
# One line of a comment: its marker (ordinary or documentation), the whitespace after it, and its text.
_COMMENT_LINE = rb"""(?mx) ^ [ \t]*+
    (?P<marker> (?: /\*[*!]<? | //[/!]<? | \#[:'] )(?!\S) | /\*++ | //++ | \#++ | <!-- | --++ | \*++ )?
    (?P<gap> [ \t]*+ ) (?P<text> .*+ )"""
# Forms that do not occur in prose.
_CERTAIN_DIRECTIVE = rb"""(?x)
    [+!%:][A-Za-z] | \{"                        # +goose Up, {"$imagepolicy": "shop"}
  | [A-Z]{3,}+[ ]--?[a-z]                       # SBATCH --time 60
  | [A-Z][a-z]++[ ][A-Z][A-Za-z]++:[ \t]++\w    # Template Name: Page with a sidebar
  | [a-z]++(?:-[a-z]++){2,}+\s*+$               # x-release-please-version
"""
# Forms that are directives unless the line also matches `_PROSE_INDICATOR`.
_LIKELY_DIRECTIVE = rb"""(?x)
    \#[A-Za-z] | =[ ]?[a-z]                                             # #ifdef H5, = require jquery
  | (?:\S++[ ]){0,2}[\w.$-]++=\S                                        # syntax=docker/dockerfile:1
  | (?:[\w.-]++|[A-Z][\w-]*+(?:[ ][\w-]++){1,3})[ ]?:[ \t]++[^\s*]      # name: GetUser, Requires PHP: 8.3
  | [\w.-]++::?\w                                                       # rtl:ignore, tag::setup[]
  | [a-z][\w.-]*+[ ](?:--?[a-z]|(?:disable|enable|ignore|skip)\b|o(?:n|ff)\W*+$)   # hadolint ignore DL3008
"""
# A conventional label such as `TODO:`, or an English stop word.
_PROSE_INDICATOR = rb"""(?xi)
    ^(?:todo|fixme|xxx|hack|bug|note|nb|n\.b\.|warning|important|safety|see|refs?|examples?|e\.g\.|i\.e\.|usage
       |returns?|defaults?|copyright|authors?|source|step|case|https?)\b
  | [ ](?:the|an?|is|are|was|be|to|of|we|if|for|it|this|that|not|and|when|with|will|should|must)[ ]
"""
# Documentation tags. Any other `@tag` may be an annotation or a directive.
_PROSE_TAGS = (
    "param|returns?|retval|throws?|exception|see|since|author|version|link|linkplain|code|literal|value"
    "|inheritdoc|example|brief|details|note|remarks?|file|todo|description|summary|warning|copyright"
)
_COMMON_DIRECTIVES = rf"""
    (?<![\w.`])[@](?!(?:{_PROSE_TAGS})\b)[a-z_]
  | (?:\#|//|/\*)[ \t]*[\w.-]+:[\w-]                        # //go:build, # rubocop:disable
  | (?:\#|//|/\*)[ \t]*[\w.-]+:[ \t]*(?:off|on|skip|ignore|disable|enable|no\b)
  | \w-(?:ignore|disable|enable|suppress)\b | \b(?:coverage|istanbul|[cv]8|deepcode)[ ]ignore
  | \bno(?:qa|sec|lint|sonar|pmd|semgrep|inspection|cov) | \bpragma\b | \b[lg]covr?_excl | \b(?:lgtm|codeql)\[
  | \bfall(?:s|ing)?[ -]?thr(?:ough|u)\b | \bclang-format\b | \bTRANSLATORS: | -\*- | \bdo[ ]not[ ]edit\b
"""
_TEMPLATE_SYNTAX = r"\{[{%] | <[%?] | \$\{"

_MAX_CACHED_COMMENT_BYTES = 2000

type ByteRange = tuple[int, int]


class DirectiveFinder:
    """Finds the directives in one file. A comment group is one or more comments with no code between them."""

    def __init__(self, rules: CommentRules, source: bytes) -> None:
        self._rules = rules
        self._source = source
        self._extracted_end = 0
        consumer_pattern = rules.consumer_pattern
        self.all_comments_are_directives = bool(consumer_pattern and re.search(consumer_pattern, source))
        """Whether the file uses a tool that reads every comment, whatever its text."""

    def find_in_comments(self, start: int, end: int) -> list[ByteRange]:
        """Return the sorted ranges of the directives in the comment group `source[start:end]`."""
        if self.all_comments_are_directives:
            return [(start, end)]
        is_cacheable = end - start <= _MAX_CACHED_COMMENT_BYTES
        find_directives = _find_directives_cached if is_cacheable else _find_directives
        ranges = find_directives(self._rules, self._source[start:end], self._source[end : end + 2])
        return [(start + range_start, start + range_end) for range_start, range_end in ranges]

    def find_in_docstring(self, start: int, end: int) -> list[ByteRange]:
        """Return the range of the Python docstring `source[start:end]` that doctest or a library interprets."""
        directive_start = start if self._has_docstring_consumer else self._source.find(b">>>", start, end)
        return [(directive_start, end)] if directive_start >= 0 else []

    @cached_property
    def _has_docstring_consumer(self) -> bool:
        pattern = self._rules.docstring_consumer_pattern
        return bool(pattern and re.search(pattern, self._source))

    def extract_significant_text(self, start: int, end: int) -> list[bytes]:
        """Return the text that must not change for the comment group `source[start:end]` to keep its effect.

        The result is empty for prose. A directive may apply to its own line or to the next, so those lines
        are included with their formatting. Call this for the groups of a file in source order.
        """
        source = self._source
        directives = self.find_in_comments(start, end)
        # An earlier call returned this whole line. Repeating it for each directive would take quadratic memory.
        if end <= self._extracted_end:
            return [source[directive_start:directive_end] for directive_start, directive_end in directives]
        lines = []
        for directive_start, directive_end in directives:
            line_start = source.rfind(b"\n", 0, directive_start) + 1
            line_end = _find_line_end(source, directive_end)
            follows_code = directive_start == start and source[line_start:start].strip()
            if directive_end == end and not follows_code:
                line_end = _find_line_end(source, line_end + 1)
            lines += [line.strip() for line in source[line_start:line_end].splitlines()]
            self._extracted_end = line_end
        return [source[start : start + 3].strip(), *lines] if lines else []


def _find_directives(rules: CommentRules, comments: bytes, lookahead: bytes) -> list[ByteRange]:
    """Return the ranges of the directives in the group `comments`.

    `lookahead` is the next two bytes of the file, which contain the backtick after a tag such as `/* GraphQL */`.
    """
    if re.search(DECEPTIVE_CHARACTERS, comments.removesuffix(b"\r")):
        return [(0, len(comments))]
    known_directive = _compile_known_directives(rules).search(comments + lookahead)
    # A known directive may span several lines, so it extends to the end of the group.
    known_start = comments.rfind(b"\n", 0, known_directive.start()) + 1 if known_directive else len(comments)
    lines = list(re.finditer(_COMMENT_LINE, comments[:known_start]))
    doctest_lines = _find_doctest_lines(comments, lines) if rules.has_doctests else set()
    ranges = [line.span() for line in lines if line in doctest_lines or _is_directive_line(line)]
    if known_directive:
        ranges.append((known_start, len(comments)))
    return ranges


# The old and new versions of a file share nearly all their comments.
_find_directives_cached = lru_cache(maxsize=8192)(_find_directives)


def _find_line_end(source: bytes, offset: int) -> int:
    newline_offset = source.find(b"\n", offset)
    return newline_offset if newline_offset >= 0 else len(source)


def _is_directive_line(line: re.Match[bytes]) -> bool:
    """Return whether `line`, a match of `_COMMENT_LINE`, has the form of a directive."""
    marker, text = line["marker"], line["text"]
    # Directives often have no space after the marker, as in `#SBATCH` and `//= require`.
    # The exceptions are separators such as `#---- Title` and inline labels such as `/*size*/`.
    adjoins_marker = (
        marker and not line["gap"] and re.search(rb"\w", text) and not re.match(rb"(\W)\1\1", text)
    )
    if adjoins_marker and marker.endswith((b"*", b"!--")) and text[:1].isalpha():
        adjoins_marker = False
    is_likely = (adjoins_marker or re.match(_LIKELY_DIRECTIVE, text)) and not re.search(
        _PROSE_INDICATOR, text
    )
    return bool(is_likely or re.match(_CERTAIN_DIRECTIVE, text))


def _find_doctest_lines(comments: bytes, lines: list[re.Match[bytes]]) -> set[re.Match[bytes]]:
    """Return those `lines` of `comments` that are fenced or indented code blocks in Rust documentation."""
    if re.search(rb"/\*[*!]", comments) and re.search(rb"```|~~~|\n[ \t\r]*+\n", comments):
        return set(lines)
    doctest_lines = set()
    open_fence = b""
    for line in lines:
        if not line[0].lstrip().startswith((b"///", b"//!", b"/**", b"/*!", b"*")):
            continue
        fence = re.search(rb"```+|~~~+", line["text"])
        if open_fence or fence or line["gap"].startswith((b"    ", b"\t", b" \t")):
            doctest_lines.add(line)
        if fence and not open_fence:
            open_fence = fence[0]
        elif open_fence and line["text"].startswith(open_fence):
            open_fence = b""
    return doctest_lines


@cache
def _compile_known_directives(rules: CommentRules) -> re.Pattern[bytes]:
    patterns = [_COMMON_DIRECTIVES]
    if rules.directive_pattern:
        patterns.append(rules.directive_pattern)
    if rules.is_templated:
        patterns.append(_TEMPLATE_SYNTAX)
    return re.compile("\n|".join(patterns).encode(), re.VERBOSE | re.IGNORECASE)
