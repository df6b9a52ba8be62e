"""Lists the checks and the collection literals in a syntax tree, by the rules in `conditions.scm`.

That query has these captures:

- `@check`: a conditional statement, with its `@condition`. `@body` is needed only if an `else` precedes the body.
- `@assertion`: a statement or call that fails unless its `@condition` holds. By default that is the whole call.
- `@collection`: a literal whose named children are its entries.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

lazy import tree_sitter

from jitrisk.languages.nodes import get_line_range, get_text, has_line_between
from jitrisk.languages.parser import ParsedSource, is_comment_node
from jitrisk.languages.queries import run_query
from jitrisk.named_tuple import NamedTuple

type _Node = tree_sitter.Node

_LOGICAL_OPERATORS = (b"&&", b"||", b"and", b"or")
_BLOCK_TYPE = r"(?:^|_)block(?:_expression)?$|^(?:compound_statement|statements|statement_list|then)$"
_STRING_TYPE = r"^(?:\w+_)?string(?:_literal)?$"


class Check(NamedTuple):
    """A conditional statement or an assertion."""

    node: _Node
    conditions: list[_Node]
    """More than one only where commas join conditions, as in Swift."""
    body: list[_Node]
    """The statements that depend on the condition, without those after `else`. Empty for an assertion."""
    is_assertion: bool

    def list_operands(self) -> list[_Node]:
        """Return the parts of the condition that logical operators join."""
        operands = []
        stack = self.conditions[::-1]
        while stack:
            node = _strip_parentheses(stack.pop())
            children = [child for child in node.children if not is_comment_node(child.type)]
            if len(children) >= 3 and len(children) % 2 and _is_logical_operator(children[1]):
                stack += children[::-2]
            else:
                operands.append(node)
        return operands


def list_checks(parsed: ParsedSource, lines: Iterable[int]) -> list[Check]:
    """Return the checks in `parsed`, in source order. See `run_query` for `lines`."""
    checks: dict[int, Check] = {}
    for match in run_query(parsed, "conditions", lines):
        conditions = match.captures.get("condition")
        if node := match.get_node("assertion"):
            checks[node.id] = Check(node, conditions or [node], [], is_assertion=True)
        elif (node := match.get_node("check")) and conditions:
            if node.id in checks:
                conditions = checks[node.id].conditions + conditions
            body = match.captures.get("body") or _list_consequence_nodes(node, conditions)
            checks[node.id] = Check(node, conditions, _flatten_blocks(body), is_assertion=False)
    return sorted(checks.values(), key=lambda check: check.node.start_byte)


def list_collections(parsed: ParsedSource, lines: Iterable[int]) -> list[_Node]:
    """Return the list, tuple, set, map and array literals in `parsed`. See `run_query` for `lines`."""
    matches = run_query(parsed, "conditions", lines)
    return [node for match in matches if (node := match.get_node("collection"))]


def list_code_children(node: _Node) -> list[_Node]:
    """Return the named children of `node` that are not comments."""
    return [child for child in node.named_children if not is_comment_node(child.type)]


def list_tokens(node: _Node) -> list[str]:
    """Return the tokens of `node`, without comments. A string literal is one token."""
    return [get_text(leaf) for leaf in _iter_leaves(node, None)]


def group_tokens_by_line(parsed: ParsedSource, lines: Iterable[int]) -> dict[int, list[str]]:
    """Return the tokens that start on each of `lines`. A line without code has no entry."""
    line_set = set(lines)
    tokens_by_line = defaultdict(list)
    for leaf in _iter_leaves(parsed.root, sorted(line_set)):
        if (line := get_line_range(leaf)[0]) in line_set and (text := get_text(leaf)):
            tokens_by_line[line].append(text)
    return dict(tokens_by_line)


def _iter_leaves(root: _Node, line_numbers: list[int] | None) -> Iterator[_Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if is_comment_node(node.type):
            continue
        if line_numbers is not None and not has_line_between(line_numbers, *get_line_range(node)):
            continue
        if not node.child_count or re.match(_STRING_TYPE, node.type):
            yield node
        else:
            stack += reversed(node.children)


def _is_logical_operator(node: _Node) -> bool:
    return not node.child_count and node.text in _LOGICAL_OPERATORS


def _strip_parentheses(node: _Node) -> _Node:
    while node.child_count and node.children[0].type == "(" and len(list_code_children(node)) == 1:
        if node.children[-1].type != ")":  # A cast.
            break
        (node,) = list_code_children(node)
    return node


def _list_consequence_nodes(node: _Node, conditions: list[_Node]) -> list[_Node]:
    """Return the named children of the check `node` that precede its `else`, other than its header."""
    nodes = []
    for index, child in enumerate(node.children):
        if child.type.startswith(("else", "elif", "elsif")):
            break
        is_header = child in conditions or node.field_name_for_child(index) == "initializer"
        if child.is_named and not is_header and not is_comment_node(child.type):
            nodes.append(child)
    return nodes


def _flatten_blocks(nodes: list[_Node]) -> list[_Node]:
    while len(nodes) == 1 and re.search(_BLOCK_TYPE, nodes[0].type):
        nodes = list_code_children(nodes[0])
    return nodes
