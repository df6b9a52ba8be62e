"""Lists the calls in a migration that tree-sitter parses, with the strings that each argument can be."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from jitrisk.checks.migration.operations import MAX_VALUES, UNKNOWN, combine_parts, limit_variable_values
from jitrisk.checks.records import ParseError
from jitrisk.languages.parser import is_comment_node, parse_source
from jitrisk.named_tuple import NamedTuple

_MAX_DEPTH = 100
_CALL_TYPES = r"call|(?:\w+_)?call_expression|invocation_expression|method_invocation"
_FUNCTION_TYPES = r"(?:singleton_)?method|(?:method|function)_(?:definition|declaration)"
_CLOSURE_TYPES = (
    "arrow_function",
    "function_expression",
    "anonymous_function",
    "func_literal",
    "lambda_expression",
)
_LOOP_TYPES = ("for", "for_in_statement", "foreach_statement", "range_clause", "enhanced_for_statement")
_ASSIGNMENT_TYPES = (
    r"assignment(?:_expression|_statement)?|variable_declarator|short_var_declaration|(?:const|var)_spec"
)
_NAME_TYPES = ("identifier", "constant", "variable_name")
_TEXT_TYPES = r"\w*(?:_content|_fragment)|nowdoc_string"
_STRING_TYPES = r"\w*string(?:_literal|_expression)?|(?:delimited|bare)_symbol|(?:here|now)doc_body"
# Node types that evaluate to the values of their child nodes.
_CONTAINER_TYPES = (
    r"\w*array(?:_\w+)?|argument|(?:parenthesized|as|initializer)_expression|expression_list|in|splat_argument"
    r"|spread_element|(?:composite_)?literal(?:_value|_element)?|interpolation|template_substitution|(?:here|now)doc"
)
_IGNORED_TYPES = r"\w*_(?:start|end|brace|type)|type_identifier"
_ITERATION_METHODS = ("each", "reverseeach", "foreach", "map")
_IDENTITY_METHODS = ("freeze", "squish", "strip", "stripheredoc", "chomp", "tos", "tosym", "trim")
_TABLE_METHODS = ("table", "altertable", "changetable", "gettable")


class Argument(NamedTuple):
    values: list[str]
    """Every string that the argument can be or, for a list, contains."""
    first_line: int
    last_line: int


class Scope(NamedTuple):
    """A function or a call that encloses a call."""

    name: str
    is_function: bool


class Call(NamedTuple):
    method: str
    """The name in lowercase and without underscores, so that `drop_table` and `DropTable` are equal."""
    receiver: str
    """The first characters of the receiver's source text."""
    arguments: list[Argument]
    options: dict[str, Argument]
    """The keyword arguments, and the entries of any object literal among the arguments."""
    line: int
    offset: int
    scopes: tuple[Scope, ...]
    """Outermost first."""
    tables: list[str]
    """The table that the receiver or an enclosing block selects, as in `change_table :orders do`."""


def list_calls(path: str, source: str) -> list[Call]:
    """Return the calls of `source` in order. Raise `ParseError` if it has a syntax error."""
    parsed = parse_source(path, source.encode())
    if parsed is None or parsed.root.has_error:
        raise ParseError
    # In a chain of calls, the tree has the last one outermost.
    return sorted(_CallReader(parsed.root).iter_calls(), key=lambda call: call.offset)


def _get_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _get_field(node: Node, *field_names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, field_names)), None)


def _list_children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_comment_node(child.type)] if node else []


def _split_call(call: Node) -> tuple[Node | None, str]:
    """Return the receiver of `call`, and its method's name as in `Call.method`."""
    callee = call.child_by_field_name("function") or call
    receiver = _get_field(callee, "receiver", "object", "scope", "operand", "expression")
    name = _get_field(callee, "method", "name", "property", "field") or (
        None if callee.child_count else callee
    )
    return receiver, _get_text(name).partition("<")[0].replace("_", "").lower()


def _list_argument_nodes(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return [arguments] if arguments and arguments.type == "template_string" else _list_children(arguments)


def _get_function_name(node: Node) -> str | None:
    """Return the name of the function that `node` defines or assigns, or None if it does neither."""
    if re.fullmatch(_FUNCTION_TYPES, node.type):
        return _get_text(node.child_by_field_name("name"))
    value = _get_field(node, "value", "right")
    if value and value.type == "literal_element":
        value = value.named_child(0)
    if value and value.type in _CLOSURE_TYPES:
        return _get_text(_get_field(node, "key", "name", "left")).rpartition(".")[2].strip("\"'")
    return None


class _CallReader:
    """Walks a tree in source order, and tracks the strings that its variables hold."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._variables: dict[str, list[str]] = {}
        self._table_variables: dict[str, list[str]] = {}
        # Ruby's grammar puts a heredoc's body after the statement that contains its beginning.
        heredoc_nodes: dict[str, list[Node]] = {"heredoc_beginning": [], "heredoc_body": []}
        stack = [root]
        while stack:
            node = stack.pop()
            heredoc_nodes.get(node.type, []).append(node)
            stack += reversed(node.named_children)
        self._heredoc_bodies = dict(zip(*heredoc_nodes.values(), strict=False))

    def iter_calls(self) -> Iterator[Call]:
        # Each entry has a node, its scopes, the enclosing block's table, and the values of a block's parameter.
        stack: list[tuple[Node, tuple[Scope, ...], list[str], list[str]]] = [(self._root, (), [], [UNKNOWN])]
        while stack:
            node, scopes, tables, parameter_values = stack.pop()
            self._bind_variables(node, parameter_values)
            receiver, inner_scopes, inner_tables = None, scopes, tables
            if (function_name := _get_function_name(node)) is not None:
                inner_scopes, parameter_values = (*scopes, Scope(function_name, is_function=True)), [UNKNOWN]
            elif re.fullmatch(_CALL_TYPES, node.type):
                receiver, method = _split_call(node)
                call = self._build_call(node, scopes, self._find_tables(receiver) or tables)
                yield call
                inner_scopes = (*scopes, Scope(method, is_function=False))
                if method in _TABLE_METHODS and call.arguments:
                    inner_tables = call.arguments[0].values
                is_iteration = method in _ITERATION_METHODS
                parameter_values = self._evaluate(receiver) if is_iteration else [UNKNOWN]
            for child in reversed(node.named_children):
                if (node.type, child.type) == (
                    "body_statement",
                    "identifier",
                ):  # Ruby's call without arguments.
                    yield self._build_call(child, inner_scopes, inner_tables)
                if receiver and child.start_byte <= receiver.start_byte < child.end_byte:
                    stack.append((child, scopes, tables, [UNKNOWN]))
                else:
                    stack.append((child, inner_scopes[:_MAX_DEPTH], inner_tables, parameter_values))

    def _bind_variables(self, node: Node, parameter_values: list[str]) -> None:
        children = _list_children(node)
        if parameters := _get_field(node, "parameters", "parameter"):
            declarations = _list_children(parameters) or [parameters]
            for declaration in declarations:
                name = _get_text(_get_field(declaration, "name", "pattern") or declaration)
                # With several parameters, the items are pairs, and each parameter gets only a part.
                self._variables[name] = parameter_values if len(declarations) == 1 else [UNKNOWN]
                self._table_variables.pop(name, None)
        elif node.type in ("block", "do_block"):  # Ruby's implicit parameters.
            self._variables |= dict.fromkeys(("it", "_1"), parameter_values)
        elif node.type in _LOOP_TYPES or re.fullmatch(_ASSIGNMENT_TYPES, node.type):
            target, value = _get_field(node, "left", "name", "pattern"), _get_field(node, "right", "value")
            if target is None and len(children) > 1:  # PHP's `foreach ($values as $target)` has no fields.
                value, target = children[:2]
            elif value is None and len(children) > 1:
                value = children[-1]
            if target and target.type == "expression_list":
                target = target.named_children[-1 if node.type == "range_clause" else 0]
            name = _get_text(target)
            self._variables[name] = limit_variable_values(self._evaluate(value))
            self._table_variables[name] = self._find_tables(value)
        elif node.type in ("operator_assignment", "augmented_assignment_expression"):
            self._variables.pop(_get_text(node.child_by_field_name("left")), None)

    def _build_call(self, node: Node, scopes: tuple[Scope, ...], tables: list[str]) -> Call:
        receiver, method = _split_call(node)
        arguments, options = [], {}
        for child in _list_argument_nodes(node):
            if child.type == "argument" and (name := child.child_by_field_name("name")):
                options[_get_text(name)] = self._build_argument(child.named_children[-1])
            elif child.type in ("pair", "object", "hash"):
                for pair in [child] if child.type == "pair" else child.named_children:
                    if value := pair.child_by_field_name("value"):
                        key = _get_text(pair.child_by_field_name("key")).strip(":\"'")
                        options[key] = self._build_argument(value)
            else:
                arguments.append(self._build_argument(child))
        is_short = receiver is not None and receiver.end_byte - receiver.start_byte < 100
        receiver_text = _get_text(receiver) if is_short else ""
        start_node = _get_field(node, "arguments", "method") or node
        line, offset = start_node.start_point.row + 1, start_node.start_byte
        return Call(method, receiver_text, arguments, options, line, offset, scopes, tables)

    def _build_argument(self, node: Node) -> Argument:
        text_node = node.child_by_field_name("receiver") or node
        text_node = self._heredoc_bodies.get(text_node, text_node)
        return Argument(self._evaluate(node), text_node.start_point.row + 1, text_node.end_point.row + 1)

    def _find_tables(self, node: Node | None) -> list[str]:
        """Return the table that a chain of calls such as `schema.alterTable("orders").dropColumn("a")` selects."""
        for _ in range(_MAX_DEPTH):
            if node and node.type in _NAME_TYPES:
                return self._table_variables.get(_get_text(node), [])
            if not (node and re.fullmatch(_CALL_TYPES, node.type)):
                break
            receiver, method = _split_call(node)
            if method in _TABLE_METHODS and (arguments := _list_argument_nodes(node)):
                return self._evaluate(arguments[0])
            node = receiver
        return []

    def _evaluate(self, node: Node | None, depth: int = 0) -> list[str]:
        """Return the strings that `node` can be or contains, with `UNKNOWN` for each part that is not a literal."""
        if node is None or depth > _MAX_DEPTH:
            return [UNKNOWN]
        node = self._heredoc_bodies.get(node, node)
        if node.type in _NAME_TYPES:
            return self._variables.get(_get_text(node), [UNKNOWN])
        if node.type == "simple_symbol" or re.fullmatch(_TEXT_TYPES, node.type):
            return [_get_text(node).removeprefix(":" if node.type == "simple_symbol" else "")]
        if node.type == "escape_sequence":
            character = _get_text(node)[-1]
            return ["\n" if character == "n" else " " if character in "rt" else character]
        if re.fullmatch(_CALL_TYPES, node.type):
            receiver, method = _split_call(node)
            if method in ("sprintf", "format", "sql", "raw"):
                return self._evaluate(next(iter(_list_argument_nodes(node)), None), depth + 1)
            return self._evaluate(receiver, depth + 1) if method in _IDENTITY_METHODS else [UNKNOWN]
        is_concatenation = _get_text(node.child_by_field_name("operator")) in ("+", ".")
        is_container = re.fullmatch(_CONTAINER_TYPES, node.type)
        if not (is_container or is_concatenation or re.fullmatch(_STRING_TYPES, node.type)):
            return [UNKNOWN]
        children = [child for child in _list_children(node) if not re.fullmatch(_IGNORED_TYPES, child.type)]
        parts = [self._evaluate(child, depth + 1) for child in children]
        if is_container:
            return list(islice((value for part in parts for value in part), MAX_VALUES))
        if node.type in (
            "heredoc_body",
            "nowdoc_body",
        ):  # PHP's grammar leaves the line breaks out of the parts.
            for index in range(len(children) - 1, 0, -1):
                parts.insert(
                    index, ["\n" * (children[index].start_point.row - children[index - 1].end_point.row)]
                )
        return combine_parts(parts)
