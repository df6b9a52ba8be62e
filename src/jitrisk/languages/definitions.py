"""Lists the functions, types and modules in a syntax tree, by the rules in `definitions.scm`."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache

lazy import tree_sitter

from jitrisk.languages.definition_rules import DefinitionRules, load_definition_rules
from jitrisk.languages.nodes import get_line_range, get_text, has_line_between
from jitrisk.languages.parser import ParsedSource, is_comment_node
from jitrisk.languages.queries import find_matches
from jitrisk.languages.spec import Signature
from jitrisk.named_tuple import NamedTuple

_MAX_MEMOIZED_SOURCE_BYTES = 128_000
"""A memoized list keeps its whole syntax tree in memory."""

type _Node = tree_sitter.Node
type _Parent = Definition | None


class DefinitionKind(StrEnum):
    FUNCTION = "function"
    METHOD = "method"
    """A function that is a member of a class."""
    CLASS = "class"
    """A type that can contain methods, or a block that adds methods to one, such as Rust's `impl`."""
    TYPE = "type"
    MODULE = "module"
    NAMESPACE = "namespace"
    """A module that is omitted from qualified names, because it usually encloses the whole file."""


class Definition(NamedTuple):
    """A named function, type or module. Lines are numbered from 1, and `last_line` is inclusive."""

    name: str
    qualified_name: str
    """Such as `Parser.feed` or `Sender::send`."""
    kind: DefinitionKind
    node: _Node
    """The whole declaration, including decorators, annotations, `export`, and the binding of a lambda."""
    first_line: int
    last_line: int
    start_byte: int
    """Like `first_line`, it includes the attributes that precede `node` as siblings, as they do in Rust."""
    name_node: _Node | None
    body: _Node | None
    parameters: _Node | None
    parent: _Parent
    """The innermost enclosing definition."""

    @property
    def is_function(self) -> bool:
        return self.kind in (DefinitionKind.FUNCTION, DefinitionKind.METHOD)


def list_definitions(
    parsed: ParsedSource, lines: Iterable[int] | None = None, *, include_local: bool = True
) -> list[Definition]:
    """Return the named definitions in `parsed`, in source order, outer before inner.

    If `lines` is given, only those that contain one of these lines are returned, and only their nodes are visited.
    Without `include_local`, the bodies of functions, which are most of a tree, are not searched.
    """
    if lines is None and len(parsed.source) <= _MAX_MEMOIZED_SOURCE_BYTES:
        return list(_list_all_definitions(parsed, include_local))
    return _find_definitions(parsed, None if lines is None else sorted(lines), include_local)


@lru_cache(maxsize=16)  # Several analyses of one change read the same files.
def _list_all_definitions(parsed: ParsedSource, include_local: bool) -> list[Definition]:
    return _find_definitions(parsed, None, include_local)


def _find_definitions(
    parsed: ParsedSource, line_numbers: list[int] | None, include_local: bool
) -> list[Definition]:
    rules = load_definition_rules(parsed.grammar)
    nested_matches = _match_nested_patterns(parsed, rules, line_numbers)
    definitions = []
    stack: list[tuple[_Node, _Parent]] = [(parsed.root, None)]
    while stack:
        node, parent = stack.pop()
        match = nested_matches.get(node.id) if nested_matches else None
        if match is None and node.type in rules.definitions:
            match = _match_node(parsed, rules, node)
        if match and (definition := _build_definition(parsed, rules, node, *match, parent)):
            if line_numbers is None or has_line_between(
                line_numbers, definition.first_line, definition.last_line
            ):
                definitions.append(definition)
            parent = definition
            if definition.is_function and not (include_local and parsed.grammar.has_nested_functions):
                continue
        children = [child for child in node.named_children if child.child_count]
        if line_numbers is not None:
            children = _select_children(rules, node, children, line_numbers)
        stack += [(child, parent) for child in reversed(children)]
    return definitions


def _select_children(
    rules: DefinitionRules, node: _Node, children: list[_Node], line_numbers: list[int]
) -> list[_Node]:
    """Return those `children` of `node` that may have a definition that contains one of `line_numbers`."""
    if rules.get_capture(node.type) in ("declaration", "binding", "wrapper", "wrapper.call"):
        return children  # The lines of `node` may belong to a definition in any child.
    selected = []
    follows_selected_attribute = False
    for child in children:
        if follows_selected_attribute or has_line_between(line_numbers, *get_line_range(child)):
            selected.append(child)
            follows_selected_attribute = rules.get_capture(child.type) == "attribute" or (
                follows_selected_attribute and is_comment_node(child.type)
            )
    return selected


def _match_nested_patterns(
    parsed: ParsedSource, rules: DefinitionRules, line_numbers: list[int] | None
) -> dict[int, tuple[str, Signature]]:
    """Return the kind and signature of each node that `rules.nested_patterns` captures, by node id."""
    matches: dict[int, tuple[str, Signature]] = {}
    for match in find_matches(parsed, rules.nested_patterns, line_numbers):
        capture = next(name for name in match.captures if name.startswith("definition."))
        name_node = match.captures["name"][0]
        signature = Signature(
            get_text(name_node), name_node, match.get_node("parameters"), match.get_node("body")
        )
        matches.setdefault(match.captures[capture][0].id, (capture.removeprefix("definition."), signature))
    return matches


def _match_node(parsed: ParsedSource, rules: DefinitionRules, node: _Node) -> tuple[str, Signature] | None:
    """Return the kind and signature of `node`, or None if it lacks the child that its rules require."""
    rule = next((rule for rule in rules.definitions[node.type] if rule.find_operand(node)), None)
    if rule is None:
        return None
    kind = rule.capture
    signature = parsed.grammar.read_signature(node)
    return ("function", signature._replace(name="")) if kind == "lambda" else (kind, signature)


def _build_definition(
    parsed: ParsedSource,
    rules: DefinitionRules,
    node: _Node,
    kind: str,
    signature: Signature,
    parent: _Parent,
) -> Definition | None:
    """Return the definition of `node`, or None if it is anonymous and is not bound to a name."""
    name, name_node = signature.name, signature.name_node
    if not name:
        binding = _find_binding(rules, node, _is_in_function(parent))
        if binding is None:
            return None
        node, name_node = binding
        name = get_text(name_node).partition(": ")[0]  # Kotlin's node includes the type.
    while (ancestor := node.parent) and _is_declaration_of(rules, ancestor, node):
        node = ancestor
    first_node = _find_first_attribute(rules, node)
    if kind == "function" and parent and parent.kind == DefinitionKind.CLASS:
        kind = "method"
    scope = parent
    while scope and scope.kind == DefinitionKind.NAMESPACE:
        scope = scope.parent
    components = (scope.qualified_name if scope else "", signature.receiver_type, name)
    return Definition(
        name=name,
        qualified_name=parsed.grammar.separator.join(filter(None, components)),
        kind=DefinitionKind(kind),
        node=node,
        first_line=get_line_range(first_node)[0],
        last_line=_get_last_line(parsed.source, node),
        start_byte=first_node.start_byte,
        name_node=name_node,
        body=signature.body,
        parameters=signature.parameters,
        parent=parent,
    )


def _get_last_line(source: bytes, node: _Node) -> int:
    """Return the last non-blank line of `node`. An indented Scala block extends to the token that follows it."""
    end = node.end_byte
    while end > node.start_byte and source[end - 1 : end].isspace():
        end -= 1
    return node.end_point.row + 1 - source.count(b"\n", end, node.end_byte)


def _is_in_function(parent: _Parent) -> bool:
    while parent and not parent.is_function:
        parent = parent.parent
    return parent is not None


def _is_declaration_of(rules: DefinitionRules, ancestor: _Node, node: _Node) -> bool:
    """Return whether `ancestor` declares its child `node` and no other, unlike `const a = 1, f = () => 2`."""
    if rules.get_capture(ancestor.type) != "declaration":
        return False
    same_type_children = (child for child in ancestor.named_children if child.type == node.type)
    return all(child == node for child in same_type_children)


def _find_first_attribute(rules: DefinitionRules, node: _Node) -> _Node:
    """Return the first of the attributes that precede `node` as siblings, or `node` if there is none."""
    first_node = sibling = node
    while rules.has_attributes and (previous := sibling.prev_named_sibling):
        sibling = previous
        if rules.get_capture(sibling.type) == "attribute":
            first_node = sibling
        elif not is_comment_node(sibling.type):
            break
    return first_node


def _find_binding(rules: DefinitionRules, node: _Node, is_in_function: bool) -> tuple[_Node, _Node] | None:
    """Return the node that binds `node` to a name, and that name: `Price` in `const Price = memo(() => …)`."""
    ancestor = node.parent
    while ancestor and (capture := rules.get_capture(ancestor.type)).startswith("wrapper"):
        # Inside a function, `sizes = files.map(…)` assigns the result of a call, not a wrapped function.
        if is_in_function and capture == "wrapper.call" and not _is_wrapper_call(ancestor):
            return None
        ancestor = ancestor.parent
    if not ancestor or rules.get_capture(ancestor.type) != "binding":
        return None
    name_node = rules.context[ancestor.type].find_operand(ancestor)
    name = get_text(name_node)
    is_destructuring = name.startswith(("[", "{", "(")) or "," in name.partition(": ")[0]
    return (ancestor, name_node) if name_node and name and not is_destructuring else None


def _is_wrapper_call(call: _Node) -> bool:
    """Return whether `call` invokes a plain function or a member of a module, such as `React.useCallback`."""
    return bool(re.match(rb"(?:[A-Z_]\w*+(?:\.|::))?\w++\s*+(?:[(<{]|do\b)", call.text or b""))
