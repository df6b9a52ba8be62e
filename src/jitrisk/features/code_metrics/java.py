"""Collects the symbols that a Java file declares and uses. Nothing is compiled, so types are matched by name."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from tree_sitter import Node

from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

UNKNOWN_RECEIVER = ""  # the receiver type of a call such as `a().b()`
INHERITED_RECEIVER = "super"  # the receiver type of a call on `this`, on `super` or without a receiver
_GETTER_NAME = re.compile(r"get[^a-z]")
_SETTER_NAME = re.compile(r"set[^a-z]")
_IMPORT = re.compile(r"import\s+(?P<static>static\s+)?(?P<name>[\w$.*]+)")


class JavaType(NamedTuple):
    name: str
    supertypes: tuple[str, ...]
    methods: frozenset[str]  # A constructor has the name of its class.


class JavaSymbols(NamedTuple):
    package: str
    declared_types: tuple[JavaType, ...]
    #: For each type name that the file uses, the packages that may declare it.
    referenced_types: dict[str, tuple[str, ...]]
    #: By receiver type and method name, a bit mask with one bit for each method of the file that makes the call.
    calls: dict[str, dict[str, int]]


class _FileImports(NamedTuple):
    packages_by_type: dict[str, tuple[str, ...]]
    types_by_static_member: dict[str, str]
    wildcard_packages: list[str]


class _ImportDeclaration(NamedTuple):
    package: str
    type_names: list[str]  # from the outermost type to the innermost
    member: str  # a static member, "*" or ""


def count_accessors(functions: list[Node]) -> dict[str, int]:
    """Return NLG and NLS: the counts of `functions` that are named like getters and like setters."""
    names = [_get_field_text(function, "name") for function in functions]
    return {
        "NLG": sum(1 for name in names if _GETTER_NAME.match(name)),
        "NLS": sum(1 for name in names if _SETTER_NAME.match(name)),
    }


def collect_symbols(captures: Mapping[str, list[Node]]) -> JavaSymbols:
    """Return the symbols of a file, given the `captures` of Java's `MetricPatterns`."""
    package_children = captures["package"][0].named_children if captures["package"] else []
    package = _get_text(package_children[-1]) if package_children else ""
    declared_types = tuple(map(_parse_type_declaration, captures["class"]))
    imports = _collect_imports(captures["import"])
    function_starts = sorted(function.start_byte for function in captures["function"])
    calls: dict[str, dict[str, int]] = defaultdict(dict)
    for node, receiver_type, method in _iter_calls(captures, imports.types_by_static_member):
        caller_bit = 1 << bisect_right(function_starts, node.start_byte)
        calls[receiver_type][method] = calls[receiver_type].get(method, 0) | caller_bit
    used_names = {*map(_get_text, captures["type"]), *calls, *imports.packages_by_type}
    default_packages = (package, *imports.wildcard_packages)
    referenced_types = {
        name: imports.packages_by_type.get(name, default_packages)
        for name in used_names
        if name[:1].isupper()
    }
    return JavaSymbols(package, declared_types, referenced_types, dict(calls))


def _collect_imports(import_nodes: list[Node]) -> _FileImports:
    imports = _FileImports({}, {}, [])
    for node in import_nodes:
        package, type_names, member = _parse_import(_get_text(node))
        for name in type_names:
            imports.packages_by_type[name] = (package,)
        if member == "*":
            imports.wildcard_packages.append(package)
        elif member and type_names:
            imports.types_by_static_member[member] = type_names[-1]
    return imports


@lru_cache(1 << 14)
def _parse_import(declaration: str) -> _ImportDeclaration:
    match = _IMPORT.match(declaration)
    if not match:
        return _ImportDeclaration("", [], "")
    parts = match["name"].split(".")
    member = parts.pop() if match["static"] or parts[-1] == "*" else ""
    type_names = [part for part in parts if part[:1].isupper()]
    return _ImportDeclaration(".".join(parts[: len(parts) - len(type_names)]), type_names, member)


def _parse_type_declaration(node: Node) -> JavaType:
    supertypes: list[Node] = []
    members: list[Node] = []
    for child in node.named_children:
        if child.type == "superclass":
            supertypes += child.named_children
        elif child.type in ("super_interfaces", "extends_interfaces"):
            supertypes += child.named_children[-1].named_children
        elif child.type.endswith("_body"):
            members = child.named_children
    if members and members[-1].type == "enum_body_declarations":
        members = members[-1].named_children
    methods = [member for member in members if member.type.startswith(("method_", "constructor_"))]
    return JavaType(
        _get_field_text(node, "name"),
        tuple(_get_simple_type_name(supertype) for supertype in supertypes if not supertype.is_extra),
        frozenset(_get_field_text(method, "name") for method in methods),
    )


def _iter_calls(
    captures: Mapping[str, list[Node]], types_by_static_member: dict[str, str]
) -> Iterator[tuple[Node, str, str]]:
    """Yield the node, the receiver type and the method name of each call and method reference."""
    declarations = _index_variable_declarations(captures["variable"])
    for node in captures["invocation"]:
        if node.type == "object_creation_expression":
            created_type = _infer_receiver_type(node, declarations)
            yield node, created_type, created_type
            continue
        method = _get_field_text(node, "name")
        if receiver := node.child_by_field_name("object"):
            yield node, _infer_receiver_type(receiver, declarations), method
        else:
            yield node, types_by_static_member.get(method, INHERITED_RECEIVER), method
    for node in captures["reference"]:
        receiver_type = _infer_receiver_type(node.children[0], declarations)
        method = _get_text(node.children[-1])
        yield node, receiver_type, receiver_type if method == "new" else method


def _index_variable_declarations(nodes: list[Node]) -> dict[str, list[tuple[int, str]]]:
    """Return the sorted (byte offset, type name) pairs of the declarations in `nodes`, by variable name."""
    declarations: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for node in nodes:
        declaration = node.start_byte, _get_simple_type_name(node.child_by_field_name("type"))
        for variable in node.children_by_field_name("declarator") or [node]:
            declarations[_get_field_text(variable, "name")].append(declaration)
    for variable_declarations in declarations.values():
        variable_declarations.sort()
    return declarations


def _infer_receiver_type(receiver: Node, declarations: dict[str, list[tuple[int, str]]]) -> str:
    """Return the type name of the expression `receiver`, or `INHERITED_RECEIVER`, or `UNKNOWN_RECEIVER`."""
    match receiver.type:
        case "identifier":
            name = _get_text(receiver)
        case "field_access":
            name = _get_field_text(receiver, "field")
        case "this" | "super":
            return INHERITED_RECEIVER
        case "object_creation_expression":
            return _get_simple_type_name(receiver.child_by_field_name("type"))
        case _:
            return UNKNOWN_RECEIVER
    if candidates := declarations.get(name):
        # Use the nearest preceding declaration. Without one, the variable is a field that is declared later.
        index = max(bisect_right(candidates, (receiver.start_byte, "")) - 1, 0)
        _, name = candidates[index]
    return name if name[:1].isupper() else UNKNOWN_RECEIVER


def _get_text(node: Node | None) -> str:
    return _decode_cached(node.text) if node else ""


@lru_cache(1 << 16)
def _decode_cached(text: bytes | None) -> str:
    return decode(text or b"")


def _get_field_text(node: Node, field_name: str) -> str:
    return _get_text(node.child_by_field_name(field_name))


def _get_simple_type_name(type_node: Node | None) -> str:
    """Return a type's name without qualifiers or type arguments: "Entry" for `java.util.Map.Entry<K, V>`."""
    return _get_text(type_node).partition("<")[0].rpartition(".")[2]
