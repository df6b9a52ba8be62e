"""Zig."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import find_child
from jitrisk.languages.spec import (
    CommentRules,
    Grammar,
    Language,
    NameBinding,
    Signature,
    read_signature_fields,
)
from jitrisk.languages.specs.common import STRICT_FORMATTING


def _read_signature(node: Node) -> Signature:
    return read_signature_fields(node)._replace(parameters=find_child(node, "parameters"))


LANGUAGE = Language(
    "zig",
    "//",
    Grammar("zig", "zig", read_signature=_read_signature),
    comments=CommentRules(directive_pattern=r"\bzig[ ]fmt:"),
    formatting=STRICT_FORMATTING,
    name_binding=NameBinding.STATIC,
)
