"""Objective-C. A method is named by the first part of its selector."""

import re

lazy from tree_sitter import Node

from jitrisk.languages.nodes import find_child, get_text
from jitrisk.languages.spec import Signature
from jitrisk.languages.specs import c

_OBJECTIVE_C_LINE = (
    rb"(?m)^[ \t]*+(?:#[ \t]*+(?:import|include)[ \t]*+[<\"]|@(?:interface|implementation|import)\b)"
)
# Macros on a line of their own, and enumerations declared by a macro. The grammar fails on the code after them.
_STANDALONE_MACRO = rb"(?m)^[A-Z][A-Z\d]*+_[A-Z\d_]++(?=\r?$)"
_ENUM_MACRO = rb"\btypedef[ \t]++(?:NS|CF)_\w++[ \t]*+\([^()\n]*+\)"


def _read_signature(node: Node) -> Signature:
    if node.type == "function_definition" or node.child_by_field_name("body"):
        return c.read_signature(node)
    name_node = find_child(node, "identifier")
    return Signature(get_text(name_node), name_node, None, find_child(node, "compound_statement"))


def _simplify_source(source: bytes, _line_numbers: list[int]) -> bytes:
    return re.sub(_ENUM_MACRO, b"enum", re.sub(_STANDALONE_MACRO, b"", c.remove_conditionals(source)))


def _find_dialect(extension: str, source: bytes) -> str:
    """MATLAB, Mathematica and Mercury also use `.m`."""
    return ".matlab" if extension == ".m" and not re.search(_OBJECTIVE_C_LINE, source) else ""


_GRAMMAR = c.GRAMMAR._replace(
    package="objc",
    query_directories="objc c",
    read_signature=_read_signature,
    simplify_source=_simplify_source,
)
LANGUAGE = c.LANGUAGE._replace(name="objective-c", grammar=_GRAMMAR, find_dialect=_find_dialect)
