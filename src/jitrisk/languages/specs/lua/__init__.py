"""Lua."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_text
from jitrisk.languages.spec import CommentRules, Grammar, Language, Signature, read_signature_fields
from jitrisk.languages.specs.common import STRICT_FORMATTING


def _read_signature(node: Node) -> Signature:
    """In `function Queue:push()`, the table is the receiver type."""
    signature = read_signature_fields(node)
    if signature.name_node and (table := signature.name_node.child_by_field_name("table")):
        name_node = signature.name_node.named_children[-1]
        return signature._replace(
            name=get_text(name_node), name_node=name_node, receiver_type=get_text(table)
        )
    return signature


LANGUAGE = Language(
    "lua",
    "--",
    Grammar("lua", "lua", read_signature=_read_signature),
    comments=CommentRules(directive_pattern=r"---\s*@ | \b(?:luacheck|stylua|selene)\s*:"),
    formatting=STRICT_FORMATTING,
)
