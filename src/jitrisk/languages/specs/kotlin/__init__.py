"""Kotlin."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import find_child, get_text
from jitrisk.languages.spec import CommentRules, Grammar, Language, NameBinding, Signature
from jitrisk.languages.specs.common import IMPORT_LINE, STRICT_FORMATTING

_KEYWORD_NAMES = frozendict(secondary_constructor="constructor", anonymous_initializer="init")


def _read_signature(node: Node) -> Signature:
    name_node = node.child_by_field_name("name") or find_child(node, "identifier")
    if variable := find_child(node, "variable_declaration"):
        name_node = find_child(variable, "identifier")
    return Signature(
        _KEYWORD_NAMES.get(node.type) or get_text(name_node),
        name_node,
        find_child(node, "function_value_parameters"),
        find_child(node, "function_body", "block", "class_body", "enum_class_body"),
    )


LANGUAGE = Language(
    "kotlin",
    "// /*",
    Grammar("kotlin", "kotlin", read_signature=_read_signature),
    IMPORT_LINE,
    CommentRules(directive_pattern=r"\bktlint\b | //\s*(?:DEPS|KOTLIN|SOURCES)\b | ///usr/"),
    STRICT_FORMATTING,
    name_binding=NameBinding.STATIC,
)
