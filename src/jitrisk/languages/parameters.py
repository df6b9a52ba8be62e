"""Reads the parameters of a definition and the arguments of a call, in any grammar."""

import re
from collections.abc import Iterator

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_text
from jitrisk.languages.parser import is_comment_node
from jitrisk.named_tuple import NamedTuple

_SKIPPED_TYPES = (
    r"modifiers$|^attribute|^positional_separator$|^block_(?:parameter|argument)$|^receiver_parameter$"
)
_VARIADIC_TYPE = r"splat|variadic|spread|rest_pattern|^forward_"
_KEYWORD_TYPE = r"keyword|dictionary|hash"


class Parameter(NamedTuple):
    name: str
    """The whole text of an unnamed parameter, and `{…}` for a destructured one."""
    is_optional: bool = False
    is_variadic: bool = False
    is_keyword_only: bool = False


class Arguments(NamedTuple):
    positional_count: int
    keywords: frozenset[str]


def list_parameters(parameter_list: Node | None) -> list[Parameter]:
    if parameter_list is None:
        return []
    if not parameter_list.child_count:  # `x => …`
        return [Parameter(get_text(parameter_list))]
    parameters = []
    follows_star = False
    for node in _iter_items(parameter_list):
        if node.type == "keyword_separator":
            follows_star = True
        elif (
            not _has_type(node.prev_sibling, "=") and get_text(node) != "void"
        ):  # Kotlin's default is a sibling.
            kinds = " ".join(item.type for item in (node, *node.named_children[:1]))
            is_variadic = bool(re.search(_VARIADIC_TYPE, kinds)) or get_text(node).startswith("params ")
            is_variadic = is_variadic or get_text(node.prev_sibling) == "vararg"
            has_default = any(_has_type(item, "=") for item in (*node.children, node.next_sibling))
            has_default = (
                has_default or node.type.startswith("optional") or bool(node.child_by_field_name("value"))
            )
            is_keyword_only = follows_star or bool(re.search(_KEYWORD_TYPE, kinds))
            parameters += [
                Parameter(name, has_default or is_variadic, is_variadic, is_keyword_only)
                for name in _list_names(node)
            ]
            follows_star = follows_star or "list_splat_pattern" in kinds
    return parameters


def read_arguments(argument_list: Node | None) -> Arguments | None:
    """Return the arguments of a call, or None if it unpacks a sequence or a mapping, or has a syntax error."""
    if argument_list and argument_list.has_error:
        return None
    if argument_list and argument_list.type == "generator_expression":
        return Arguments(1, frozenset())
    positional_count, keywords = 0, set()
    for node in _iter_items(argument_list) if argument_list else ():
        if re.search(_VARIADIC_TYPE, node.type) or get_text(node).startswith("..."):
            return None
        is_argument_node = node.type in ("keyword_argument", "pair", "argument", "value_argument")
        if is_argument_node and node.child_count > 1 and _has_type(node.child(1), "=", ":", "=>"):
            keywords.add(get_text(node.child(0)).strip(":"))
        else:
            positional_count += 1
    return Arguments(positional_count, frozenset(keywords))


def _iter_items(list_node: Node) -> Iterator[Node]:
    for node in list_node.named_children:
        if not (is_comment_node(node.type) or re.search(_SKIPPED_TYPES, node.type)):
            yield node


def _has_type(node: Node | None, *node_types: str) -> bool:
    return node is not None and node.type in node_types


def _list_names(node: Node) -> list[str]:
    """Return the names that the parameter `node` declares. Go's `a, b int` declares several."""
    if node.type in ("object_pattern", "array_pattern"):
        return ["{…}"]
    if node.type == "self_parameter":
        return ["self"]
    for field_name in ("name", "pattern", "declarator", "left"):
        if children := node.children_by_field_name(field_name):
            return [name for child in children if child.is_named for name in _list_names(child)][
                : len(children)
            ]
    type_node = node.child_by_field_name("type")
    for child in node.named_children:
        if child != type_node and re.search(
            r"^identifier$|^simple_identifier$|pattern$|declarator$", child.type
        ):
            return _list_names(child)
    return [get_text(node)]
