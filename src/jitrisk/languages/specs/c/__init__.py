"""C, and the rules that C++ and Objective-C share with it."""

import re
from itertools import pairwise

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_text, has_line_between
from jitrisk.languages.spec import (
    CommentRules,
    FormattingRules,
    Grammar,
    Language,
    NameBinding,
    Signature,
    read_signature_fields,
)
from jitrisk.languages.specs.common import INCLUDE_LINE

# A macro on the line above a function's name. The grammar would parse it as the name and fail on the rest.
_ATTRIBUTE_MACRO = rb"(?m)^((?:\w[\w *]{0,80}[ *])?)[A-Z_]{4,}\([^()\n]*\)(?=\r?\n\s*\w)"
_PREPROCESSOR_CONDITIONAL = rb"(?m)^[ \t]*#[ \t]*(if|el|endif)(?:.*\\\r?\n)*.*"
_CPP_HEADER = rb"\n(?:class +\w[^;\n]*\n?\{|namespace\b[\w: ]*\n?\{|template *<|[ \t]*(?:public|private):)"
_OBJECTIVE_C_HEADER = rb"\n@(?:interface|protocol|implementation) +\w"


def read_signature(node: Node) -> Signature:
    """Return the signature in the declarator of `node`, such as `*(*f(int))(void)`, or else in its fields."""
    signature = read_signature_fields(node)
    declarator = node.child_by_field_name("declarator")
    if declarator is None:
        return signature
    parameters = None
    while declarator.type.endswith("declarator") and declarator.named_children:
        if declarator.type.endswith("function_declarator"):
            parameters = declarator.child_by_field_name("parameters")
        declarator = declarator.child_by_field_name("declarator") or declarator.named_children[-1]
    scopes = []
    while declarator.type == "qualified_identifier" and (name_node := declarator.child_by_field_name("name")):
        scopes.append(get_text(declarator.child_by_field_name("scope")))
        declarator = name_node
    name = get_text(declarator) if parameters else ""
    return Signature(name, declarator, parameters, signature.body, "::".join(scopes))


def simplify_source(source: bytes, line_numbers: list[int]) -> bytes:
    source = remove_conditionals(_remove_unrelated_definitions(source, line_numbers))
    return re.sub(_ATTRIBUTE_MACRO, rb"\1", source)


def _remove_unrelated_definitions(source: bytes, line_numbers: list[int]) -> bytes:
    """Replace the definitions that contain none of `line_numbers` with blank lines, to speed up parsing.

    A definition ends at a brace in the first column that is followed by a blank line and an unindented line.
    """
    definition_ends = [match.end() for match in re.finditer(rb"\n\}\r?\n(?=\r?\n\S)", source)]
    parts = []
    first_line = 1
    for start, end in pairwise([0, *definition_ends, len(source)]):
        text = source[start:end]
        line_count = text.count(b"\n")
        is_related = has_line_between(line_numbers, first_line, first_line + line_count)
        parts.append(text if is_related else b"\n" * line_count)
        first_line += line_count
    return b"".join(parts)


def remove_conditionals(source: bytes) -> bytes:
    """Blank out the conditional directives of C `source`, and `#else` branches that are not whole definitions.

    The grammar accepts conditionals only between statements, and two branches often open the same brace.
    Line numbers are preserved.
    """
    parts: list[bytes] = []
    # For each open conditional, the index in `parts` at which its first `#else` or `#elif` branch starts.
    else_indexes: list[int | None] = []
    position = 0
    for match in re.finditer(_PREPROCESSOR_CONDITIONAL, source):
        parts += [source[position : match.start()], b"\n" * match[0].count(b"\n")]
        position = match.end()
        keyword = match[1]
        if keyword == b"if":
            else_indexes.append(None)
        elif keyword == b"el" and else_indexes and else_indexes[-1] is None:
            else_indexes[-1] = len(parts)
        elif keyword == b"endif" and else_indexes and (else_index := else_indexes.pop()):
            else_text = b"".join(parts[else_index:])
            is_balanced = else_text.count(b"{") == else_text.count(b"}")
            if not (is_balanced and re.search(rb"\n\}|\}\s*$", else_text)):
                parts[else_index:] = [b"\n" * else_text.count(b"\n")]
    return b"".join(parts) + source[position:]


def _find_dialect(extension: str, source: bytes) -> str:
    if extension != ".h":
        return ""
    if re.search(_OBJECTIVE_C_HEADER, b"\n" + source):
        return ".m"
    return ".hpp" if re.search(_CPP_HEADER, b"\n" + source) else ""


GRAMMAR = Grammar(
    "c", "c", read_signature=read_signature, has_nested_functions=False, simplify_source=simplify_source
)
LANGUAGE = Language(
    "c",
    "// /*",
    GRAMMAR,
    INCLUDE_LINE,
    CommentRules(
        lexer="c",
        directive_pattern=r"""
            !checksrc! | \bcoverity\[ | \bIWYU\b | \*INDENT- | /[/*](?:lint\b|@) | \b(?:NOTREACHED|ARGSUSED|LINTED)\b
          | /\*!\w+2c | \[clinic[ ]
        """,
    ),
    FormattingRules(),
    _find_dialect,
    name_binding=NameBinding.STATIC,
)
