"""Reads `definitions.scm`, the query that says which nodes are definitions and how they get their names.

| Capture | Node |
|---|---|
| `@definition.KIND` | A definition of a `DefinitionKind`, or a `lambda`, which only a binding can name |
| `@binding` | Binds its `@name` to a value, which may be an anonymous function or class |
| `@wrapper`, `@wrapper.call` | May be between a binding and its function: parentheses, a cast, a call |
| `@declaration` | A parent that is part of the definition, such as `export` |
| `@attribute` | A preceding sibling that is part of the definition |

The hook needs definitions on every push, and compiling any query takes up to 30 ms. So a pattern that tests only a
node's type and one child is evaluated by a table lookup. The other patterns, if any, are compiled. They capture a
definition and its `@name`, and optionally its `@body` and `@parameters`.
"""

import re
from functools import cache

lazy from tree_sitter import Node

from jitrisk.languages.nodes import find_child
from jitrisk.languages.queries import read_query
from jitrisk.languages.spec import Grammar
from jitrisk.named_tuple import NamedTuple

_NODE_PATTERN = r"\((\w+)(?: (?:(\w+): \(_\)|\((\w+)\))(?: @name)?)?\)"
_SIMPLE_PATTERN = rf"(?m)^(?:{_NODE_PATTERN}|\[(?:\s*{_NODE_PATTERN})+\s*\]) @(?P<capture>[\w.]+)$"


class NodeRule(NamedTuple):
    capture: str
    field: str
    child_type: str

    def find_operand(self, node: Node) -> Node | None:
        """Return the child of `node` that the pattern requires, or `node` if it requires none."""
        if self.field:
            return node.child_by_field_name(self.field)
        return find_child(node, self.child_type) if self.child_type else node


class DefinitionRules(NamedTuple):
    definitions: dict[str, list[NodeRule]]
    """By node type. `capture` is the kind of definition."""
    context: dict[str, NodeRule]
    """The rules for the other captures, by node type."""
    nested_patterns: str
    """The source of the patterns that need tree-sitter's query engine."""
    has_attributes: bool

    def get_capture(self, node_type: str) -> str:
        """Return the capture name of `node_type` in `context`, or an empty string."""
        rule = self.context.get(node_type)
        return rule.capture if rule else ""


@cache
def load_definition_rules(grammar: Grammar) -> DefinitionRules:
    source = re.sub(r"(?m)^;.*", "", read_query(grammar, "definitions"))
    definitions: dict[str, list[NodeRule]] = {}
    context: dict[str, NodeRule] = {}
    for pattern in re.finditer(_SIMPLE_PATTERN, source):
        kind = pattern["capture"].removeprefix("definition.")
        for node_type, field, child_type in re.findall(_NODE_PATTERN, pattern[0]):
            if kind == pattern["capture"]:
                context[node_type] = NodeRule(kind, field, child_type)
            else:
                definitions.setdefault(node_type, []).append(NodeRule(kind, field, child_type))
    nested_patterns = re.sub(_SIMPLE_PATTERN, "", source).strip()
    return DefinitionRules(definitions, context, nested_patterns, has_attributes="@attribute" in source)
