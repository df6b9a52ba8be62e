"""Finds the syntax nodes that enclose each line of a file, in any grammar."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_line_range
from jitrisk.named_tuple import NamedTuple

# Nodes whose children are statements or members.
_BLOCK_NODE_TYPES = (
    r"(?:\w+_)?(?:block|body)|(?:statement|declaration)_list|(?:body|compound)_statement|statements|do_group"
    r"|then|else|do|\w+_case|case_statement|switch_\w+"
)
# Nodes that only add a modifier to a definition. Adding one does not change the nesting of its body.
_MODIFIER_NODE_TYPES = ("decorated_definition", "export_statement", "template_declaration")
_MAX_DEPTH = 60
"""Deeper nodes are not visited, because a long chain of operators would take quadratic time."""


class Nesting(NamedTuple):
    """The position of a line's first token in the syntax tree."""

    ancestors: str = ""
    """The types of the enclosing nodes that start on an earlier line, outermost first."""
    depth: int = 0
    """The number of enclosing blocks."""
    starts_statement: bool = True


def compute_nesting(root: Node, lines: Sequence[int]) -> dict[int, Nesting]:
    """Return the nesting of each of the sorted `lines`. Only the nodes that contain one of them are visited."""
    nesting = dict.fromkeys(lines, Nesting())
    stack = [(root, Nesting(), 0)]
    while stack:
        node, inner, level = stack.pop()
        is_block = inner.starts_statement
        previous_last_line = get_line_range(node)[0]
        for index, child in enumerate(node.children):
            first_line, last_line = get_line_range(child)
            if first_line > previous_last_line and first_line in nesting:
                nesting[first_line] = inner if child.is_named else inner._replace(starts_statement=False)
            previous_last_line = max(previous_last_line, last_line)
            if first_line == last_line:
                continue
            if inner_lines := lines[bisect_right(lines, first_line) : bisect_left(lines, last_line + 1)]:
                child_type = child.type
                is_child_block = _is_block_type(child_type)
                label = child_type
                if child_type in _MODIFIER_NODE_TYPES:
                    label = ""
                elif is_child_block and (not is_block or child_type == "body"):
                    # Some grammars distinguish the branches of an `if` only by the name of the field.
                    label = "else" if node.field_name_for_child(index) == "alternative" else ""
                ancestors = f"{inner.ancestors} {label}" if label else inner.ancestors
                child_inner = Nesting(ancestors, inner.depth + is_child_block, is_child_block)
                nesting |= dict.fromkeys(inner_lines, child_inner._replace(starts_statement=False))
                if level < _MAX_DEPTH:
                    stack.append((child, child_inner, level + 1))
    return nesting


@cache
def _is_block_type(node_type: str) -> bool:
    return bool(re.fullmatch(_BLOCK_NODE_TYPES, node_type))
