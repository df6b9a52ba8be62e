"""Reads the tests, markers and assertions of a file with its language's `tests` query.

| Capture | Node |
|---|---|
| `@test`, `@group`, `@function` | A test, a class or group of tests, or a helper function, each with `@name` |
| `@skip`, `@skip.conditional`, `@focus` | A marker on the innermost test or group that contains its start |
| `@skip.statement` | A statement that skips its test or group, unless it is in a branch or a helper function |
| `@condition.file` | A condition for all tests in the file |
| `@assertion` | An assertion, or the first call of its chain. `@condition` is the condition under which it fails |
| `@disabled`, `@exit` | Code whose assertions cannot fail, and a statement after which its block does not run |

`(#set! target "next")` applies an attribute to the definition after it. `(#set! body "next")` extends a
definition over its next sibling. A definition without `@name` is named by its `name` field.

Compiling one pattern takes up to 40 ms. So the patterns after a line `; requires: REGEX` are compiled only for a
file in which REGEX occurs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Literal

from tree_sitter import Node

from jitrisk.checks.records import NoticeType, ParseError
from jitrisk.languages.nodes import get_text
from jitrisk.languages.parser import ParsedSource, is_comment_node, parse_source
from jitrisk.languages.queries import QueryMatch, find_matches, read_query
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_CHAIN_NODE_TYPES = (
    r"^call$|(?:call|member|navigation|invocation|selector|access|field)_expression$|^attribute$|_invocation$"
)
_BRANCH_NODE_TYPES = (
    r"(?:^|_)(?:if|unless|switch|case|when|match|catch|except|rescue|try|conditional|ternary|guard|for|while)"
    r"(?:_|$)|^boolean_operator$|^binary$"
)
_MARKER_CAPTURES = ("skip", "skip.statement", "skip.conditional", "focus")

type ScopeKind = Literal["test", "group", "function", "file"]
# If several patterns capture one node, the first of these kinds applies.
_CAPTURED_KINDS: tuple[ScopeKind, ...] = ("test", "group", "function")


class Assertion(NamedTuple):
    text: str
    """With its whitespace collapsed."""
    line: int
    is_disabled: bool

    @property
    def key(self) -> str:
        """Equal for assertions that differ only in layout and quotes."""
        return re.sub(r"[\s;]|,(?=\s*[)\]}])", "", self.text).replace("'", '"')


@dataclass(eq=False)
class Scope:
    """A test, a group, a helper function or the whole file."""

    kind: ScopeKind
    name: str
    start_byte: int
    end_byte: int
    line: int
    source: bytes
    """The whole file."""
    parent: Scope | None = None
    assertions: list[Assertion] = field(default_factory=list)
    """Without those of nested scopes."""
    has_skip_marker: bool = False

    @property
    def is_skipped(self) -> bool:
        """Whether the scope or an ancestor is skipped unconditionally."""
        scope: Scope | None = self
        while scope and not scope.has_skip_marker:
            scope = scope.parent
        return scope is not None

    @property
    def text(self) -> str:
        return decode(self.source[self.start_byte : self.end_byte])

    @property
    def qualified_name(self) -> tuple[str, ...]:
        """The names of the scope and its ancestors, innermost first."""
        names = []
        scope: Scope | None = self
        while scope:
            names.append(scope.name)
            scope = scope.parent
        return tuple(names)


class Marker(NamedTuple):
    """A skip or focus marker."""

    notice_type: NoticeType
    test_name: str
    """Empty if the marker applies to a class, a group or a whole file."""
    line: int
    is_conditional: bool
    condition_words: frozenset[str]


class Suite(NamedTuple):
    """One version of a test file."""

    scopes: Sequence[Scope] = ()
    """In source order."""
    markers: Sequence[Marker] = ()
    file_condition_words: frozenset[str] = frozenset()
    has_syntax_error: bool = False

    @property
    def tests(self) -> list[Scope]:
        return [scope for scope in self.scopes if scope.kind == "test"]


class SuiteChange(NamedTuple):
    """Both versions of a test file."""

    path: str
    old_text: str
    new_text: str
    old: Suite
    new: Suite


def parse_suite(path: str, text: str) -> Suite:
    """Return the suite in `text`, which is empty without a grammar. Raise `ParseError` past the parser's limits."""
    # Groovy has no grammar, and its JUnit tests have Java's syntax.
    path = path + ".java" if path.endswith(".groovy") else path
    source = text.replace("\0", " ").encode(errors="replace")
    if not (source and detect_language(path, source).grammar):
        return Suite()
    parsed = parse_source(path, source)
    if parsed is None:
        raise ParseError
    matches = _run_tests_query(parsed, text)
    disabled_ranges = _list_disabled_ranges(matches)
    scopes = _build_scopes(matches, source)

    assertions = _list_assertion_nodes(matches)
    offsets = [node.start_byte for node, _ in assertions]
    for (node, condition), scope, is_disabled in zip(
        assertions, _find_scopes(scopes, offsets), _test_offsets(disabled_ranges, offsets), strict=True
    ):
        assertion_text = (
            f"if {get_text(condition)} {{ {get_text(node)} }}" if condition else _join_lines(node)
        )
        line = (condition or node).start_point.row + 1
        scope.assertions.append(Assertion(assertion_text, line, is_disabled))

    file_conditions = " ".join(get_text(match.get_node("condition.file")) for match in matches)
    condition_words = frozenset(re.findall(r"\w+", file_conditions))
    return Suite(scopes, _list_markers(matches, scopes), condition_words, parsed.root.has_error)


def _run_tests_query(parsed: ParsedSource, text: str) -> list[QueryMatch]:
    first_section, *optional_parts = re.split(r"(?m)^; requires: (.*)$", read_query(parsed.grammar, "tests"))
    sections = [
        section for pattern, section in batched(optional_parts, 2, strict=True) if re.search(pattern, text)
    ]
    return [match for section in (first_section, *sections) for match in find_matches(parsed, section)]


def _get_target(node: Node, match: QueryMatch) -> Node:
    """Return the node that `node` applies to: itself, or the definition after it if it is an attribute."""
    if match.settings.get("target") != "next":
        return node
    target = node
    while target.next_named_sibling and (
        target.type in (node.type, "attribute_item") or is_comment_node(target.type)
    ):
        target = target.next_named_sibling
    return target


def _build_scopes(matches: Sequence[QueryMatch], source: bytes) -> list[Scope]:
    """Return the file's scope and all others in source order. A function within a test is part of the test."""
    scopes_by_range: dict[tuple[int, int], Scope] = {}
    for kind in _CAPTURED_KINDS:
        for match in matches:
            if captured := match.get_node(kind):
                node = _get_target(captured, match)
                name = _format_name(match.get_node("name") or node.child_by_field_name("name"))
                last_node = (node.next_named_sibling if match.settings.get("body") else None) or node
                first_node = _find_first_attribute(node)
                line = first_node.start_point.row + 1
                scope = Scope(kind, name, first_node.start_byte, last_node.end_byte, line, source)
                scopes_by_range.setdefault((scope.start_byte, -scope.end_byte), scope)

    scopes = [Scope("file", "", 0, len(source) + 1, 1, source)]
    for _, scope in sorted(scopes_by_range.items()):
        parent = scopes[-1]
        while parent.parent and parent.end_byte <= scope.start_byte:
            parent = parent.parent
        is_nested_definition = parent.kind in ("test", "function") and scope.name.isidentifier()
        if not (is_nested_definition and scope.kind != "test"):
            scope.parent = parent
            scopes.append(scope)
    return scopes


def _find_first_attribute(definition: Node) -> Node:
    """Return the first decorator or attribute that precedes `definition` as a sibling, or else `definition`."""
    node = definition
    while (previous := node.prev_named_sibling) and previous.type in ("decorator", "attribute_item"):
        node = previous
    return node


def _join_lines(node: Node) -> str:
    """Return the text of `node` on one line, without a space where a chain of calls was wrapped."""
    lines = decode(node.text or b"").split("\n")
    return " ".join("\n".join(map(str.strip, lines)).replace("\n.", ".").split())


def _format_name(node: Node | None) -> str:
    """Return the text of `node` without the quotes or parentheses around it."""
    text = get_text(node)
    return text[1:-1] if text[:1] + text[-1:] in ('""', "''", "``", "()") else text


def _find_scopes(scopes: Sequence[Scope], offsets: Sequence[int]) -> Iterator[Scope]:
    """Yield the innermost of `scopes` at each of the ascending `offsets`."""
    index = 0
    for offset in offsets:
        while index + 1 < len(scopes) and scopes[index + 1].start_byte <= offset:
            index += 1
        scope = scopes[index]
        while scope.parent and scope.end_byte <= offset:
            scope = scope.parent
        yield scope


def _list_disabled_ranges(matches: Sequence[QueryMatch]) -> list[tuple[int, int]]:
    ranges = []
    for match in matches:
        if node := match.get_node("disabled"):
            ranges.append((node.start_byte, node.end_byte))
        elif (node := match.get_node("exit")) and node.parent:
            ranges.append((node.end_byte, node.parent.end_byte))
    return sorted(ranges)


def _test_offsets(ranges: Sequence[tuple[int, int]], offsets: Sequence[int]) -> Iterator[bool]:
    """Yield whether each of the ascending `offsets` is in one of the sorted `ranges`."""
    index = max_end = 0
    for offset in offsets:
        while index < len(ranges) and ranges[index][0] <= offset:
            max_end = max(max_end, ranges[index][1])
            index += 1
        yield offset < max_end


def _list_assertion_nodes(matches: Sequence[QueryMatch]) -> list[tuple[Node, Node | None]]:
    """Return each assertion with its `@condition`, in source order. A chain of calls is one assertion."""
    nodes_by_offset: dict[int, tuple[Node, Node | None]] = {}
    for match in matches:
        node, condition = match.get_node("assertion"), match.get_node("condition")
        if node and (condition or node.start_byte not in nodes_by_offset):
            while (
                (parent := node.parent)
                and parent.start_byte == node.start_byte
                and re.search(_CHAIN_NODE_TYPES, parent.type)
            ):
                node = parent
            nodes_by_offset[node.start_byte] = node, condition
    return [nodes_by_offset[offset] for offset in sorted(nodes_by_offset)]


def _list_markers(matches: Sequence[QueryMatch], scopes: Sequence[Scope]) -> list[Marker]:
    captures = sorted(
        (
            (_get_target(node, match).start_byte, capture_name, node)
            for match in matches
            for capture_name in _MARKER_CAPTURES
            if (node := match.get_node(capture_name))
        ),
        key=lambda capture: capture[:2],
    )
    markers: dict[tuple[NoticeType, int], Marker] = {}
    offsets = [offset for offset, _, _ in captures]
    for (_, capture_name, node), scope in zip(captures, _find_scopes(scopes, offsets), strict=True):
        if scope.kind == "function" or (capture_name == "skip.statement" and _is_in_branch(node, scope)):
            continue
        notice_type = NoticeType.TESTS_FOCUSED if capture_name == "focus" else NoticeType.TESTS_SKIPPED
        test_name = scope.name if scope.kind == "test" else ""
        line = node.start_point.row + 1
        is_conditional = capture_name == "skip.conditional"
        scope.has_skip_marker |= capture_name in ("skip", "skip.statement")
        condition_words = _list_condition_words(node) if is_conditional else frozenset()
        marker = Marker(notice_type, test_name, line, is_conditional, condition_words)
        markers.setdefault((notice_type, line), marker)
    return sorted(markers.values(), key=lambda marker: marker.line)


def _list_condition_words(marker: Node) -> frozenset[str]:
    """Return the words in the first argument of `marker`, which is a call, its callee or an option."""
    text = get_text(marker)
    if not text.endswith(")") and (arguments := marker.next_named_sibling) and arguments.type == "arguments":
        text = get_text(arguments)
    return frozenset(re.findall(r"\w+", re.sub(r"^[^(:]*[(:]|,.*", "", text)))


def _is_in_branch(statement: Node, scope: Scope) -> bool:
    """Return whether `statement` runs only on a condition within `scope`."""
    node = statement.parent
    while node and node.start_byte >= scope.start_byte:
        is_short_circuit = node.type == "binary_expression" and node.start_byte < statement.start_byte
        if is_short_circuit or (re.search(_BRANCH_NODE_TYPES, node.type) and node.type != "try_expression"):
            return True
        node = node.parent
    return False
