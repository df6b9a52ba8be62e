"""Reads YAML as nodes. Unlike loaded values, nodes have line numbers, and the key `on` does not become True."""

from collections.abc import Iterator

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from jitrisk.checks.records import ParseError
from jitrisk.named_tuple import NamedTuple

_MAX_LIBYAML_DEPTH = 5000


class YamlEntry(NamedTuple):
    line: int
    """The line number of the key."""
    value: Node | None


def parse_yaml(text: str) -> Node | None:
    """Return the root node of `text`, or None if it is empty. Raise `ParseError` if it is invalid."""
    # libyaml is many times faster, but it has no recursion limit, so very deep nesting would crash the process.
    max_possible_depth = text.count("[") + text.count("{") + max(map(len, text.split("\n")))
    can_use_libyaml = yaml.__with_libyaml__ and max_possible_depth < _MAX_LIBYAML_DEPTH
    try:
        root: Node | None = yaml.compose(text, yaml.CSafeLoader if can_use_libyaml else yaml.SafeLoader)
    except yaml.YAMLError, RecursionError:
        raise ParseError from None
    return root


def get_entries(node: Node | None) -> dict[str, YamlEntry]:
    """Return the entries of a mapping by key. A scalar or a sequence of scalars gives keys without values."""
    if isinstance(node, MappingNode):
        return {get_text(key): YamlEntry(get_line(key), value) for key, value in node.value}
    return {get_text(item): YamlEntry(get_line(item), None) for item in list_items(node) if get_text(item)}


def get_value(node: Node | None, key: str) -> Node | None:
    entry = get_entries(node).get(key)
    return entry.value if entry else None


def list_items(node: Node | None) -> list[Node]:
    """Return the items of a sequence. Any other node is treated as a sequence of one item."""
    if isinstance(node, SequenceNode):
        return list(node.value)
    return [node] if node else []


def get_text(node: Node | None) -> str:
    """Return the text of a scalar, or "" for any other node."""
    return str(node.value) if isinstance(node, ScalarNode) else ""


def get_line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def iter_scalars(root: Node | None) -> Iterator[ScalarNode]:
    """Yield each scalar key and value in document order.

    An aliased node is visited once, since nested aliases could otherwise expand exponentially.
    """
    stack, visited_ids = [root], set()
    while stack:
        node = stack.pop()
        if node is None or id(node) in visited_ids:
            continue
        visited_ids.add(id(node))
        if isinstance(node, ScalarNode):
            yield node
        elif isinstance(node, MappingNode):
            stack += reversed([child for pair in node.value for child in pair])
        else:
            stack += reversed(node.value)
