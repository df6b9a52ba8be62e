"""Go."""

lazy from tree_sitter import Node

from jitrisk.languages.spec import (
    CommentRules,
    FormattingRules,
    Grammar,
    Language,
    NameBinding,
    SafePositions,
    Signature,
    read_signature_fields,
)
from jitrisk.languages.specs.common import CONTINUATION_TOKENS, get_base_type_name


def _read_signature(node: Node) -> Signature:
    signature = read_signature_fields(node)
    if (receiver := node.child_by_field_name("receiver")) and receiver.named_children:
        receiver_type = get_base_type_name(receiver.named_children[0].child_by_field_name("type"))
        return signature._replace(receiver_type=receiver_type)
    return signature


LANGUAGE = Language(
    "go",
    "// /*",
    Grammar("go", "go", read_signature=_read_signature),
    rb'(?:import|package) [^;]*+|"[\w./-]++"',  # In an import block, each line is one string.
    CommentRules(
        directive_pattern=r"""
            //\s*\+\w | /[/*](?:line|export|extern|sys|sysnb)\s | \boutput: | \bDeprecated: | //\s*import\s+"
        """,
        consumer_pattern=rb'(?m)^[ \t]*+(?:import[ \t(]*+)?"C"',  # cgo compiles the comment above this import.
    ),
    FormattingRules(SafePositions(after=CONTINUATION_TOKENS | {":=", ".", "+", ":"})),
    name_binding=NameBinding.STATIC,
)
