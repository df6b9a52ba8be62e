"""HCL, the language of Terraform. Each top-level block counts as a function, named by its type and labels."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import find_child, get_text
from jitrisk.languages.spec import CommentRules, Grammar, Language, NameBinding, SafePositions, Signature
from jitrisk.languages.specs.common import STRICT_FORMATTING


def _read_signature(block: Node) -> Signature:
    labels = [child for child in block.named_children if child.type in ("identifier", "string_lit")]
    name = ".".join(get_text(label).strip('"') for label in labels)
    return Signature(name, labels[-1] if labels else None, None, find_child(block, "body"))


# A block with braces on one line may not contain a line break.
_SAFE_LINE_BREAKS = SafePositions(after=frozenset("([,"), before=frozenset(")]"))

LANGUAGE = Language(
    "terraform",
    "// /* #",
    Grammar("hcl", "hcl", read_signature=_read_signature, has_nested_functions=False),
    comments=CommentRules(lexer="pygments", has_heredocs=True),
    formatting=STRICT_FORMATTING._replace(
        safe_line_breaks=_SAFE_LINE_BREAKS,
        verbatim_pattern=rb"<<.*",  # Nothing may follow the opener of a here-document.
        followed_by_data=frozenset({"heredoc_template"}),
    ),
    name_binding=NameBinding.STATIC,
)
