"""Rust."""

from collections.abc import Iterator

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_line_range, has_line_between
from jitrisk.languages.spec import (
    CommentRules,
    FormattingRules,
    Grammar,
    Language,
    NameBinding,
    Signature,
    read_signature_fields,
)
from jitrisk.languages.specs.common import USE_LINE, get_base_type_name

_ITEM_CONTAINERS = ("declaration_list", "mod_item", "impl_item", "trait_item", "foreign_mod_item")


def _read_signature(node: Node) -> Signature:
    signature = read_signature_fields(node)
    if node.type == "impl_item":
        type_node = node.child_by_field_name("type")
        return signature._replace(name=get_base_type_name(type_node), name_node=type_node)
    return signature


def _iter_macro_bodies(root: Node, line_numbers: list[int]) -> Iterator[Node]:
    """A macro at item level usually wraps more items, which the grammar leaves as a flat list of tokens."""
    stack = [root]
    while stack:
        for node in stack.pop().named_children:
            if not has_line_between(line_numbers, *get_line_range(node)):
                continue
            if node.type == "macro_invocation":
                yield node.children[-1]
            elif node.type in _ITEM_CONTAINERS:
                stack.append(node)


LANGUAGE = Language(
    "rust",
    "// /*",
    Grammar("rust", "rust", "::", read_signature=_read_signature, iter_macro_bodies=_iter_macro_bodies),
    USE_LINE,
    CommentRules(
        directive_pattern=r"//[@~]",
        # These crates turn documentation comments into help text or schemas.
        consumer_pattern=rb"\b(?:clap|structopt|argh|displaydoc|schemars|utoipa)\b"
        rb"|derive\([^)]{0,500}\b(?:Parser|Args|Subcommand|ValueEnum|Display|JsonSchema)\b",
        has_doctests=True,
    ),
    FormattingRules(verbatim_pattern=rb"\bstringify!.*"),
    name_binding=NameBinding.STATIC,
)
