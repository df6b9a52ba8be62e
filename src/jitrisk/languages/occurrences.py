"""Tells whether an identifier binds its name or refers to it, from node types that the grammars have in common.

In doubt an identifier is a binding, since a binding makes a name ambiguous and so prevents a claim.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

lazy import tree_sitter

from jitrisk.languages.nodes import get_text
from jitrisk.named_tuple import NamedTuple

type _Node = tree_sitter.Node

_IDENTIFIER_TYPE = r"identifier|^constant$|^name$"
_ACCESS_OPERATORS = frozenset((".", "::", "->", "?.", "&.", "?->", "\\", "optional_chain"))
_IMPORT_TYPE = r"^import|_import_statement$|use_declaration$|^using_d|^package_"
_BINDING_FIELDS = frozenset(
    ("name", "declarator", "pattern", "left", "alias", "parameter", "bound_identifier")
)
_VALUE_FIELDS = frozenset(("type", "value", "right", "default_value"))
_BINDING_PARENT_TYPE = (
    r"pattern|parameter|declarator$|^(?:global|nonlocal)_statement$|^variable_declaration$|^left_assignment_list$"
    r"|^exception_variable$|^enum_(?:entry|body)$|^type_alias$|^const_element$|^alias$|^ERROR$"
)
# In these nodes, the field `name` or `left` is a reference.
_REFERRING_PARENT_TYPE = (
    r"^jsx_|binary|^boolean_operator$|^(?:method_invocation|generic_type|generic_name|struct_expression"
    r"|template_function|template_type|scope_resolution|annotation|marker_annotation|attribute"
    r"|instanceof_expression|export_specifier|user_type)$"
)
_LABEL_PARENT_TYPES = frozenset(("keyword_argument", "jsx_attribute", "element_value_pair", "variable_name"))
_LOCAL_SCOPE_TYPE = (
    r"parameters$|^parameter_list$|^lambda|_comprehension$|^(?:compound_statement|statement_block|function_body"
    r"|constructor_body|arrow_function|closure_expression|generator_expression)$"
)
_FUNCTION_TYPE = r"^(?:func|method|singleton_method|constructor)"


class Role(Enum):
    BINDING = auto()
    """It defines, declares or assigns the name."""
    PROTOTYPE = auto()
    """It repeats the name of a definition, as a C prototype or a Java constructor does."""
    IMPORT = auto()
    REFERENCE = auto()


class Occurrence(NamedTuple):
    node: _Node
    role: Role
    receiver: str | None
    """The text before `.`, `::` or `->`. None if the name is unqualified."""
    is_local: bool
    """Whether it is in the body or parameters of a function."""

    @property
    def line(self) -> int:
        return self.node.start_point.row + 1

    @property
    def is_member(self) -> bool:
        """Whether the syntax shows that it names a member of an object."""
        return self.receiver is not None or self.node.type in ("field_identifier", "property_identifier")


def classify_occurrence(root: _Node, offset: int, name: str) -> Occurrence | None:
    """Return the identifier `name` at the byte `offset`. None for a comment, a string, a label or another name."""
    node = root.descendant_for_byte_range(offset, offset + 1)
    if node is None or node.child_count or get_text(node).lstrip(":") != name or not (parent := node.parent):
        return None
    if node.type == "simple_symbol":  # Ruby's `attr_reader :name` and similar macros define methods.
        return Occurrence(node, Role.BINDING, None, is_local=False)
    if not re.search(_IDENTIFIER_TYPE, node.type) or _is_label(node, parent):
        return None
    ancestors = list(iter_ancestor_nodes(node))
    is_local = any(map(_is_local_scope, ancestors)) and parent.type != "global_statement"
    receiver = _get_receiver(node)
    if (
        any(re.search(_IMPORT_TYPE, ancestor.type) for ancestor in ancestors)
        or _is_reexport(ancestors)
        or _is_required(ancestors)
    ):
        role = Role.IMPORT
    elif parent.type == "token_tree" and not is_local:  # A Rust macro at item level may define any name.
        role = Role.BINDING
    elif _is_prototype(node, ancestors) or _is_constructor_name(node, parent):
        role = Role.PROTOTYPE
    else:
        role = Role.BINDING if _is_bound(node if receiver is None else parent) else Role.REFERENCE
    return Occurrence(node, role, receiver, is_local)


def iter_ancestor_nodes(node: _Node) -> Iterator[_Node]:
    while parent := node.parent:
        yield parent
        node = parent


def is_optional_import(node: _Node) -> bool:
    """Return whether the import `node` is in a `try` statement, which is how code tests whether a name exists."""
    statement = next((item for item in iter_ancestor_nodes(node) if item.type == "try_statement"), None)
    return statement is not None and any(
        child.type in ("except_clause", "catch_clause") for child in statement.children
    )


def _is_in_field(node: _Node, parent: _Node, field_names: frozenset[str] | tuple[str, ...]) -> bool:
    return any(node in parent.children_by_field_name(name) for name in field_names)


def _is_label(node: _Node, parent: _Node) -> bool:
    """Return whether `node` is the key of a literal or of a named argument, or a tag as in `struct tag *`."""
    if parent.type in _LABEL_PARENT_TYPES:
        return node == parent.named_child(0)
    if parent.type.endswith("_specifier") and node.type == "type_identifier":
        return parent.child_by_field_name("body") is None
    key = parent if parent.type == "literal_element" else node
    following, container = key.next_sibling, key.parent
    if following is None or container is None:
        return False
    return (container.type, following.type) in (
        *(("keyed_element", ":"), ("argument", ":"), ("arguments", ":")),
        *(("value_argument", "="), ("token_tree", ":"), ("token_tree", "=")),
    )


def _is_local_scope(node: _Node) -> bool:
    if node.type in ("block", "body_statement"):
        return bool(node.parent and re.match(_FUNCTION_TYPE, node.parent.type))
    return bool(re.search(_LOCAL_SCOPE_TYPE, node.type))


def _get_receiver(node: _Node) -> str | None:
    operator = node.prev_sibling
    if operator is None or operator.type not in _ACCESS_OPERATORS:
        return None
    if operator.type == "->" and node.parent and not re.search("field|member", node.parent.type):
        return None  # The arrow of a lambda or of a return type.
    if node.parent and node.parent.type == "function_declaration":
        return None  # A Kotlin extension is a name of its package, and not a member of the type before it.
    return get_text(operator.prev_sibling)


def _is_reexport(ancestors: list[_Node]) -> bool:
    return any(
        node.type == "export_statement" and node.child_by_field_name("source") for node in ancestors[:3]
    )


def _is_required(ancestors: list[_Node]) -> bool:
    """Return whether `ancestors` are those of `a` in `const { a } = require("b")`."""
    declarator = next((node for node in ancestors[1:3] if node.type == "variable_declarator"), None)
    if declarator is None or not ancestors[0].type.endswith("_pattern"):
        return False
    return get_text(declarator.child_by_field_name("value")).startswith("require(")


def _is_prototype(node: _Node, ancestors: list[_Node]) -> bool:
    declaration = next((item for item in ancestors if not item.type.endswith("declarator")), None)
    if declaration is None or declaration.type != "declaration" or node.type != "identifier":
        return False
    return ancestors[0].type == "function_declarator" or (declaration.text or b"").startswith(b"extern ")


def _is_constructor_name(node: _Node, parent: _Node) -> bool:
    return parent.type == "constructor_declaration" and _is_in_field(node, parent, ("name",))


def _is_bound(node: _Node) -> bool:
    parent = node.parent
    if parent and parent.type == "expression_list":  # Go's `a, b := …`
        node, parent = parent, parent.parent
    if parent is None:
        return False
    if node.type.endswith("_pattern") or _is_in_field(node, parent, ("alias", "key")):
        return parent.type != "pair" or node.type == "property_identifier"
    if re.search(_REFERRING_PARENT_TYPE, parent.type):
        return False
    if _is_in_field(node, parent, _BINDING_FIELDS):
        return True
    is_type = node.type == "type_identifier" and parent.type not in ("ERROR", "type_parameter", "type_alias")
    is_value = is_type or (parent.type != "type_alias" and _is_in_field(node, parent, _VALUE_FIELDS))
    return not is_value and bool(re.search(_BINDING_PARENT_TYPE, parent.type))
