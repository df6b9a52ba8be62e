"""Swift."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import find_child, get_text
from jitrisk.languages.spec import CommentRules, Grammar, Language, NameBinding, Signature
from jitrisk.languages.specs.common import IMPORT_LINE, STRICT_FORMATTING

_KEYWORD_NAMES = frozendict(
    init_declaration="init", deinit_declaration="deinit", subscript_declaration="subscript"
)


def _read_signature(node: Node) -> Signature:
    """The grammar has no node for a parameter list."""
    name_node = None if node.type in _KEYWORD_NAMES else node.child_by_field_name("name")
    body = node.child_by_field_name("body") or find_child(node, "computed_property", "willset_didset_block")
    return Signature(_KEYWORD_NAMES.get(node.type) or get_text(name_node), name_node, None, body)


LANGUAGE = Language(
    "swift",
    "// /*",
    Grammar("swift", "swift", read_signature=_read_signature),
    IMPORT_LINE,
    CommentRules(
        directive_pattern=r"\bswift-tools-version\b | \b(?:sourcery|periphery)\s*:",
        unrecognized_literal_pattern=rb"#/.*?(?:/#|\Z)",
    ),
    STRICT_FORMATTING._replace(verbatim_pattern=rb"(?m)^[ \t]*(#(?:if|else|endif)[^\r\n]*)"),
    name_binding=NameBinding.STATIC,
)
