"""Finds code that swallows an exception, or that switches off a linter or a type checker.

A language's `handlers` query captures each handler of a broad exception as `@handler`, and its statements as `@body`.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator

lazy from tree_sitter import Node

from jitrisk.languages.lexer import find_comments_and_literals
from jitrisk.languages.nodes import get_line_range
from jitrisk.languages.parser import is_comment_node, parse_source
from jitrisk.languages.queries import read_query, run_query
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_RULE = r"[\w@$][\w@/.:*-]*+"
_RULES = rf"(?P<rules>{_RULE}(?:, *{_RULE})*+)"
_BRACKETED_RULES = r"(?:\[(?P<rules>[^\]\n]*)\])?"
_ARGUMENTS = r"\((?P<rules>[^()]{0,300})"
# Each regex has the directive's name in the group `name`, and may have its rules in `rules`.
_COMMENT_DIRECTIVES = (
    r"(?i:(?P<name>noqa))\b(?:: ?(?P<rules>[A-Z]+\d+(?:[, ]+[A-Z]+\d+)*+))?",
    rf"(?P<name>(?:type|pyright|ty|pyrefly|ruff): ?ignore)\b ?{_BRACKETED_RULES}",
    rf"(?P<name>mypy: ignore-errors|pyre-(?:ignore|fixme)){_BRACKETED_RULES}",
    rf"(?P<name>(?:pylint|pytype): ?disable|shellcheck disable)(?:-next)? ?= ?{_RULES}",
    r"(?P<name>nosec)\b(?:[: ]+(?P<rules>[BG]\d+(?:[, ]+[BG]\d+)*+))?",
    rf"(?P<name>(?:es|ox|style)lint-disable)(?:-next-line|-line)?(?: +{_RULES})?",
    rf"(?P<name>biome-ignore|deno-lint-ignore|tslint:disable)[\w-]*+(?:[ :]{_RULES})?",
    r"(?P<name>@ts-(?:ignore|nocheck|expect-error)|\$FlowFixMe|NOSONAR|NOPMD)\b",
    rf"(?P<name>nolint)\b(?::{_RULES})?",
    rf"(?P<name>NOLINT)(?:NEXTLINE|BEGIN)?\b(?:{_ARGUMENTS})?",
    rf"(?P<name>(?:rubocop|standard|swiftlint|phpcs|credo|revive|lint): ?(?:disable|ignore|todo))"
    rf"[\w:-]*+(?: +{_RULES})?",
    rf"(?P<name>@phpstan-ignore|@psalm-suppress|cppcheck-suppress|noinspection|nosemgrep)[\w-]*+(?::? +{_RULES})?",
    rf"(?P<name>@diagnostic disable|luacheck: ignore|ignore_for_file)[\w-]*+(?::? +{_RULES})?",
)
_CODE_DIRECTIVES = (
    rf"(?P<name>@(?:SuppressWarnings|SuppressFBWarnings|SuppressLint|Suppress|file:Suppress|nowarn))\b(?:{_ARGUMENTS})?",
    rf"#!?\[(?P<name>allow|expect){_ARGUMENTS}",
    r"\[(?:[\w.]+\.)?(?P<name>SuppressMessage)\(\s*\"[^\"]*\",\s*\"(?P<rules>\w+)",
    rf"(?P<name>#pragma warning disable)\b(?: +{_RULES})?",
    r"(?P<name>#pragma warning) ?\( ?(?:disable|suppress) ?:(?P<rules>[\d ]+)",
    r"(?P<name>#pragma (?:GCC|clang) diagnostic ignored) +(?P<rules>\"[^\"\n]*\")",
)
# The name of each directive contains one of these, in lower case. Testing for them saves compiling the regexes.
_DIRECTIVE_KEYWORDS = (
    b"noqa ignore fixme disable nosec @ts- nosonar nopmd nolint todo suppress noinspection nosemgrep nowarn"
    b" allow expect #pragma"
).split()
# Matches a comment marker and an optional tool name. A directive that follows any other text is ignored.
_COMMENT_PREFIX = r"(?:#|//|/\*|\*|--)[ \t]*+(?:(?:ruff|flake8): ?)?"
_EMPTY_STATEMENTS = (b"pass", b"...", b"nil", b"null", b"undefined", b";", b"()", b"Unit", b":ok")
_BLOCK_NODE_TYPES = ("block", "statement_block", "compound_statement", "then", "body", "statements")


class Suppression(NamedTuple):
    first_line: int
    last_line: int
    directive: str = ""
    """Such as `noqa`. Empty for a handler that swallows an exception."""
    rule: str = ""
    """Empty if the directive names none."""


def find_suppressions(path: str, source: bytes, lines: Collection[int]) -> list[Suppression]:
    """Return the suppressions of `source` that include one of `lines`, with one for each rule of a directive."""
    if not lines:
        return []
    return sorted(
        suppression
        for suppression in {
            *_iter_empty_handlers(path, source, lines),
            *_iter_directives(path, source, lines),
        }
        if any(line in lines for line in range(suppression.first_line, suppression.last_line + 1))
    )


def _iter_empty_handlers(path: str, source: bytes, lines: Collection[int]) -> Iterator[Suppression]:
    grammar = detect_language(path, source).grammar
    parsed = parse_source(path, source) if grammar and read_query(grammar, "handlers") else None
    for match in run_query(parsed, "handlers", lines) if parsed else ():
        handler, bodies = match.captures["handler"][0], match.captures.get("body", ())
        if all(map(_is_empty, bodies)):
            first_line, last_line = get_line_range(handler)
            yield Suppression(first_line, max([last_line, *(get_line_range(body)[1] for body in bodies)]))


def _is_empty(body: Node) -> bool:
    """Return whether `body`, which is a block or one statement, does nothing."""
    statements = body.named_children if body.type in _BLOCK_NODE_TYPES else [body]
    return all(is_comment_node(node.type) or node.text in _EMPTY_STATEMENTS for node in statements)


def _iter_directives(path: str, source: bytes, lines: Collection[int]) -> Iterator[Suppression]:
    """Yield the directives of `source`, if one of `lines` may have one."""
    source_lines = source.lower().split(b"\n")
    changed_text = b"\n".join(source_lines[line - 1] for line in lines if line <= len(source_lines))
    if not any(keyword in changed_text for keyword in _DIRECTIVE_KEYWORDS):
        return
    text = source.decode("latin-1")  # Offsets in `text` are then offsets in `source`.
    matches = [
        (match, is_comment)
        for is_comment, patterns in ((True, _COMMENT_DIRECTIVES), (False, _CODE_DIRECTIVES))
        for pattern in patterns
        for match in re.finditer(_COMMENT_PREFIX + pattern if is_comment else pattern, text)
    ]
    if not matches:
        return
    spans = find_comments_and_literals(path, source, sorted(match.span() for match, _ in matches))
    if spans is None:
        return
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    for match, is_comment in matches:
        offset = match.start("name")
        index = bisect_right(spans, offset, key=lambda span: span.start) - 1
        span_kind = spans[index].kind if index >= 0 and offset < spans[index].end else None
        is_quoted = text[match.start() - 1 : match.start()] in ("`", '"', "'")
        if span_kind == ("comment" if is_comment else None) and not is_quoted:
            line = bisect_right(line_starts, offset)
            for rule in _split_rules(match.groupdict().get("rules") or ""):
                yield Suppression(line, line, _format_directive(match), rule)


def _format_directive(match: re.Match[str]) -> str:
    return f"#[{match['name']}]" if match[0].startswith(("#[", "#![")) else match["name"]


def _split_rules(text: str) -> list[str]:
    """Return the rule names in `text`, or one empty name if there is none."""
    text = re.sub(r'(?:reason|justification)\s*=\s*".*|\bvalue\s*=', "", text, flags=re.DOTALL)
    return [decode(rule.encode("latin-1")).rstrip(":") for rule in re.findall(r"[^\s,\"'{}\[\]]+", text)] or [
        ""
    ]
