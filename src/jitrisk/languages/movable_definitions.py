"""Lists the definitions of a file that a change can move as a whole, with their scopes and neighbors."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

lazy from tree_sitter import Node

from jitrisk.languages.definition_order import OrderContext, Statement, StatementSequence
from jitrisk.languages.definitions import Definition, DefinitionKind, list_definitions
from jitrisk.languages.functions import parse_simplified
from jitrisk.languages.nesting import Nesting, compute_nesting
from jitrisk.languages.nodes import find_child, get_line_range
from jitrisk.languages.parser import ParsedSource, is_comment_node
from jitrisk.languages.registry import detect_language
from jitrisk.text import decode, encode

_CONDITIONAL_DIRECTIVE = rb"\s*#\s*(if|el|endif)"
_INCLUDE_GUARD = rb"#\s*ifndef\s+(\w+)\s*\n#\s*define\s+\1\s*$"
_CALL_NODE_TYPES = r"call|invocation|new_expression"
_ALIAS = rb"\s*+(\w++) = (\w++)\s*+"
_LINE_REMAINDER = rb"[\s;]*+(?:$|//|/\*|#|--)"
"""What may follow a definition on its last line."""
# Without a parser: an unindented line that continues the block above it, and the header of a function.
_BLOCK_CONTINUATION = rb"[{})\]]|end\b"
_FUNCTION_HEADER = (
    rb"(?:\w+ )*?(?:sub|def|fun|func|function|fn|proc|class) +([\w.:]+)"
    rb"|(?!(?:if|for|while|switch|return|else|do|with|until|unless|new|await)\b)"
    rb"(?:[\w:<>]+[ *&]+)*+([\w:]+) ?\((?:[\w\s,*&:<>\[\]]*+\)\s*+\{|[\w\s,*&:<>\[\]]*+\)\r?\n\{)"
)


class MovableDefinition:
    """A definition that has its lines to itself, at the top level or in a class or module that is there."""

    def __init__(self, statement: Statement, parent: MovableDefinition | None) -> None:
        self.statement = statement
        self.name = statement.name
        self.parent = parent
        self.lines = range(statement.first_line, statement.last_line + 1)
        """Including the comments directly above it."""
        self.scope: tuple[bytes, ...] = ()
        """The headers of the enclosing definitions, and the enclosing preprocessor conditions."""
        self.is_class_member = False
        self.has_valid_tree = False
        """If false, nothing but byte equality shows that it is unchanged."""


class DefinitionIndex:
    """The movable definitions of one version of a file, outer before inner.

    Unless `use_parser` is true and `path` has a grammar, they are the unindented blocks that look like functions.
    """

    def __init__(self, path: str, source: bytes, *, use_parser: bool) -> None:
        self.language = detect_language(path, source)
        self.lines = source.removesuffix(b"\n").split(b"\n") if source else []
        self.definitions: list[MovableDefinition] = []
        self._siblings: dict[MovableDefinition | None, StatementSequence] = {}
        self._parsed = None
        if use_parser and source:
            all_lines = list(range(1, len(self.lines) + 1))
            self._parsed = parse_simplified(self.language, source, all_lines)
        if self._parsed:
            self._add_parsed_definitions(self._parsed)
        elif self.language.is_program and not (use_parser and self.language.grammar):
            self._add_unindented_blocks()
        for definition in self.definitions:
            first_line, last_line = definition.lines[0], definition.lines[-1]
            definition.scope += (self._get_conditions(first_line - 1), self._get_conditions(last_line))

    def get_order_context(self, definition: MovableDefinition) -> OrderContext | None:
        """Return what the position of `definition` affects, or None if it may register itself somewhere."""
        return self._siblings[definition.parent].get_order_context(definition.statement)

    def compute_nesting(self, lines: Sequence[int]) -> dict[int, Nesting]:
        """Return the nesting of the sorted `lines`, including their preprocessor conditions."""
        nesting = compute_nesting(self._parsed.root, lines) if self._parsed else {}
        return {
            line: value._replace(ancestors=value.ancestors + decode(self._get_conditions(line)))
            for line, value in nesting.items()
        }

    def _add_parsed_definitions(self, parsed: ParsedSource) -> None:
        definitions = list_definitions(parsed)
        members: defaultdict[Node | None, list[Definition]] = defaultdict(list)
        for candidate in definitions:
            members[candidate.node.parent].append(candidate)
        functions = [
            definition
            for definition in definitions
            if definition.is_function and not _is_call_argument(definition)
        ]
        top_level = find_child(parsed.root, "body") or parsed.root  # As in HCL.
        stack: list[tuple[Node, MovableDefinition | None, tuple[bytes, ...], bool]] = [
            (top_level, None, (), False)
        ]
        while stack:
            block, parent, scope, is_class = stack.pop()
            movable = [member for member in members[block] if _is_movable(member, parsed.source)]
            statements = []
            for statement, member in self._iter_statements(block, movable, parsed.source):
                statements.append(statement)
                if not statement.name:
                    continue
                definition = MovableDefinition(statement, parent)
                definition.scope, definition.is_class_member = scope, is_class
                definition.has_valid_tree = bool(member and not member.node.has_error)
                self.definitions.append(definition)
                if member and member.body and not member.is_function:
                    header = b" ".join(parsed.source[member.start_byte : member.body.start_byte].split())
                    has_methods = is_class or member.kind in (DefinitionKind.CLASS, DefinitionKind.TYPE)
                    stack.append((member.body, definition, (*scope, header), has_methods))
            self._siblings[parent] = StatementSequence(self.language, self.lines, statements, functions)

    def _iter_statements(
        self, block: Node, definitions: Sequence[Definition], source: bytes
    ) -> Iterator[tuple[Statement, Definition | None]]:
        """Yield each child of `block` that is not a comment, with the one of `definitions` that it is.

        An alias of one of `definitions`, such as `__radd__ = __add__`, is a statement with a name.
        """
        names = {encode(definition.name) for definition in definitions}
        pending = list(reversed(definitions))
        comment_lines = range(0)
        for node in block.named_children:
            first_line, last_line = get_line_range(node)
            is_attribute = bool(pending) and pending[-1].start_byte <= node.start_byte
            if pending and node == pending[-1].node:
                definition = pending.pop()
                first_line = definition.first_line
                if comment_lines and comment_lines.stop == first_line:
                    first_line = comment_lines.start
                name_line = get_line_range(definition.name_node or node)[0]
                yield Statement(first_line, last_line, definition.qualified_name, name_line), definition
            elif is_attribute:
                continue
            elif not is_comment_node(node.type):
                alias = re.fullmatch(_ALIAS, self.lines[first_line - 1]) if first_line == last_line else None
                name = decode(alias[1]) if alias and alias[2] in names else ""
                yield Statement(first_line, last_line, name, first_line), None
            elif _starts_line(source, node.start_byte):
                is_adjacent = comment_lines and comment_lines.stop == first_line
                comment_lines = range(comment_lines.start if is_adjacent else first_line, last_line + 1)

    def _add_unindented_blocks(self) -> None:
        statements = list(self._iter_unindented_blocks())
        self._siblings[None] = StatementSequence(self.language, self.lines, statements, None)
        self.definitions = [MovableDefinition(block, None) for block in statements if block.name]

    def _iter_unindented_blocks(self) -> Iterator[Statement]:
        starts = [
            index
            for index, line in enumerate(self.lines)
            if line[:1].strip() and not re.match(_BLOCK_CONTINUATION, line)
        ]
        first_index = None  # That of the first of the comments and decorators above a block.
        prefixes = (b"@", *self.language.comment_markers.encode().split())
        for start, end in pairwise([*starts, len(self.lines)]):
            first_index = start if first_index is None else first_index
            if (
                self.lines[start].startswith(prefixes)
                and self.lines[end - 1].strip()
                and end < len(self.lines)
            ):
                continue
            while not self.lines[end - 1].strip():
                end -= 1
            header = re.match(_FUNCTION_HEADER, b"\n".join(self.lines[start : min(end, start + 8)]))
            is_closed = (
                self.lines[end - 1].strip(b" \t\r;") in (b"}", b"end") and self.lines[end - 1][:1].strip()
            )
            is_complete = is_closed or (self.language.has_significant_indentation and end > start + 1)
            name = decode(header[1] or header[2]) if header and is_complete else ""
            yield Statement(first_index + 1, end, name, start + 1)
            first_index = None

    def _get_conditions(self, line: int) -> bytes:
        """Return the preprocessor conditions that apply after `line`."""
        index = bisect_right(self._condition_changes, line, key=lambda change: change[0])
        return self._condition_changes[index - 1][1] if index else b""

    @cached_property
    def _condition_changes(self) -> list[tuple[int, bytes]]:
        changes: list[tuple[int, bytes]] = []
        if "#" in self.language.comment_markers:
            return changes
        conditions: list[bytes] = []
        for index, line in enumerate(self.lines):
            if b"#" not in line or not (directive := re.match(_CONDITIONAL_DIRECTIVE, line)):
                continue
            end = index + 1
            while end < len(self.lines) and self.lines[end - 1].rstrip().endswith(b"\\"):
                end += 1
            text = b" ".join(b" ".join(self.lines[index:end]).split())
            if directive[1] == b"if":
                is_guard = not changes and re.match(_INCLUDE_GUARD, b"\n".join(self.lines[index : index + 2]))
                conditions.append(b"" if is_guard else text)
            elif conditions and directive[1] == b"el":
                conditions[-1] += text
            elif conditions:
                conditions.pop()
            changes.append((index + 1, b"".join(conditions)))
        return changes


def _is_movable(definition: Definition, source: bytes) -> bool:
    """Return whether `definition` has its lines to itself, and evaluating it calls nothing."""
    end = definition.node.end_byte
    line_end = source.find(b"\n", end - 1)
    remainder = source[end : line_end if line_end >= 0 else None]
    return (
        _starts_line(source, definition.start_byte)
        and bool(re.match(_LINE_REMAINDER, remainder))
        and not _is_call_argument(definition)
    )


def _starts_line(source: bytes, offset: int) -> bool:
    return not source[source.rfind(b"\n", 0, offset) + 1 : offset].strip()


def _is_call_argument(definition: Definition) -> bool:
    """Return whether `definition` is a function that a call receives, as in `const a = register(() => {})`."""
    node = definition.body
    while node and node != definition.node:
        if re.search(_CALL_NODE_TYPES, node.type) and node != definition.body:
            return True
        node = node.parent
    return False
