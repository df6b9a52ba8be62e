"""Parses the migrations, manifests and tests that are written in a programming language."""

import ast
import re
import warnings
from collections.abc import Iterator

lazy from tree_sitter import Node

from jitrisk.checks.records import ParseError
from jitrisk.languages.lexer import find_comments_and_literals
from jitrisk.languages.parser import is_comment_node, parse_source
from jitrisk.named_tuple import NamedTuple


def parse_python(source: str) -> ast.Module:
    try:
        # Invalid escape sequences in the analyzed code would give a SyntaxWarning.
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise ParseError from None


def get_callee_name(call: ast.Call) -> str:
    """Return the last component of the called name, such as "drop_table" for `op.drop_table()`."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def get_argument(call: ast.Call, position: int | None, name: str) -> ast.expr | None:
    """Return the argument at index `position`, or else the keyword argument `name`."""
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def list_string_literals(root: ast.AST | None) -> list[str]:
    nodes = ast.walk(root) if root else ()
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


class RubyCall(NamedTuple):
    method: str
    arguments: list[str]
    """The positional arguments: the value of a symbol or string, and the source text of anything else."""
    options: dict[str, str]
    """The keyword arguments."""
    line: int
    scopes: dict[str, str]
    """The names of the enclosing method definitions and calls. Each call's name maps to its first argument."""


def iter_ruby_calls(source: str) -> Iterator[RubyCall]:
    """Yield the calls of `source` in order. Raise `ParseError` if it has a syntax error."""
    parsed = parse_source("a.rb", source.encode())
    if parsed is None or parsed.root.has_error:
        raise ParseError
    stack: list[tuple[Node, dict[str, str]]] = [(parsed.root, {})]
    while stack:
        node, scopes = stack.pop()
        if node.type in ("method", "singleton_method"):
            scopes = scopes | {_get_field_text(node, "name"): ""}
        elif node.type == "call":
            call = _parse_ruby_call(node, scopes)
            yield call
            scopes = scopes | {call.method: call.arguments[0] if call.arguments else ""}
        stack += [(child, scopes) for child in reversed(node.named_children)]


def _parse_ruby_call(node: Node, scopes: dict[str, str]) -> RubyCall:
    argument_list = node.child_by_field_name("arguments")
    arguments, options = [], {}
    for child in argument_list.named_children if argument_list else ():
        if child.type == "pair":
            options[_get_field_text(child, "key")] = _get_field_text(child, "value")
        elif not is_comment_node(child.type):
            arguments.append(_get_node_text(child))
    return RubyCall(_get_field_text(node, "method"), arguments, options, node.start_point.row + 1, scopes)


def _get_field_text(node: Node, field_name: str) -> str:
    return _get_node_text(node.child_by_field_name(field_name))


def _get_node_text(node: Node | None) -> str:
    """Return the source text of a Ruby `node` without quotes, a symbol's colon or `.freeze`."""
    text = (node.text or b"").decode(errors="replace") if node else ""
    text = text.removesuffix(".freeze").removeprefix(":")
    is_quoted = text[:1] in ("'", '"') and text[-1] == text[0]
    return text[1:-1] if is_quoted else text


def mask_comments_and_strings(path: str, source: str) -> str:
    """Return `source` with its comments and strings replaced by spaces, or unchanged if no lexer can read it."""
    data = source.encode()
    parts, position = [], 0
    for start, end, _ in find_comments_and_literals(path, data, [(0, len(data))]) or ():
        if start >= position:
            parts.append(data[position:start].decode(errors="ignore"))
            # Replace characters, not bytes, so that offsets in `source` stay valid.
            parts.append(re.sub(".", " ", data[start:end].decode(errors="ignore")))
            position = end
    return "".join(parts) + data[position:].decode(errors="ignore")
