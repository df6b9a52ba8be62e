"""C#."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_text
from jitrisk.languages.spec import (
    CommentRules,
    FormattingRules,
    Grammar,
    Language,
    NameBinding,
    Signature,
    read_signature_fields,
)
from jitrisk.languages.specs.common import USING_LINE


def _read_signature(node: Node) -> Signature:
    signature = read_signature_fields(node)
    if operator := node.child_by_field_name("operator"):
        return signature._replace(name=f"operator {get_text(operator)}", name_node=operator)
    return (
        signature._replace(name=f"~{signature.name}") if node.type == "destructor_declaration" else signature
    )


LANGUAGE = Language(
    "csharp",
    "// /*",
    Grammar("c_sharp", "csharp", read_signature=_read_signature),
    USING_LINE,
    CommentRules(directive_pattern=r"<auto-?generated | \bReSharper\b"),
    FormattingRules(verbatim_pattern=rb"(?m)^[ \t]*(#[^\r\n]*)"),  # Preprocessor lines.,
    name_binding=NameBinding.STATIC,
)
