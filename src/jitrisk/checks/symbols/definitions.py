"""Compares the definitions in the two versions of one file."""

import re
from collections.abc import Collection, Iterator, Sequence

from jitrisk.languages.nodes import get_line_range, get_text
from jitrisk.languages.occurrences import Role, classify_occurrence, iter_ancestor_nodes
from jitrisk.languages.parameters import list_parameters
from jitrisk.languages.parser import ParsedSource, parse_source
from jitrisk.languages.structure import Definition, DefinitionKind, list_definitions
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

type ParameterTuple = tuple[str, bool, bool, bool]
"""The fields of a `Parameter`. The cache stores only plain tuples."""

_VARIABLE_PARENT_TYPES = frozenset(
    (
        *("assignment", "variable_declarator", "const_spec", "var_spec", "const_item", "static_item"),
        *("init_declarator", "array_declarator", "pointer_declarator", "declaration", "variable_declaration"),
        *("const_element", "val_definition", "type_definition"),
    )
)
_MAX_HEADER_BYTES = 2000
_DECLARATION_PREFIX = rb"(?m)^[^=\n(]*"
_GENERATED_MEMBERS = (
    rb"lombok|def __getattr|method_missing|define_method|function __call|setattr\((?:self|cls)"
)


class Symbol(NamedTuple):
    """A definition that is removed or, if it has a `header_range`, whose parameters changed."""

    name: str
    owner: str
    """The name of the enclosing class or module. Empty at the top level."""
    is_function: bool
    is_private: bool
    """Whether only its own file or class can use it."""
    may_be_external: bool
    """Whether a base class or a library may also provide the name."""
    namespace: str
    old_parameters: tuple[ParameterTuple, ...] = ()
    parameters: tuple[ParameterTuple, ...] = ()
    header_range: tuple[int, int] | None = None
    """The lines at the head from the name to the end of the parameters."""


def compare_definitions(
    old_path: str, old_source: bytes, path: str, source: bytes, header_lines: Sequence[int]
) -> list[Symbol]:
    """Return the changed definitions among those that have their header in `header_lines` of `old_source`."""
    old, new = parse_source(old_path, old_source), parse_source(path, source)
    if old is None or new is None:
        return []
    old_definitions, new_definitions = _group_definitions(old), _group_definitions(new)
    namespace = read_namespace(decode(old_source))
    line_set = set(header_lines)
    # Members that are generated or inherited at the head can replace those that are removed.
    generates_members = bool(re.search(_GENERATED_MEMBERS, source))
    open_classes = _list_open_classes(old, old_definitions) | _list_open_classes(new, new_definitions)
    symbols = []
    for qualified_name, group in old_definitions.items():
        header_ranges = (range(item.first_line, _get_header_range(item)[1] + 1) for item in group)
        if all(map(line_set.isdisjoint, header_ranges)):
            continue
        symbol = _describe_definition(old, group[0], namespace, open_classes)
        successors = new_definitions.get(qualified_name, [])
        if not successors:
            is_generated = generates_members and symbol.is_function and bool(symbol.owner)
            symbols.append(symbol._replace(may_be_external=symbol.may_be_external or is_generated))
        elif symbol.is_function and len(group) == len(successors) == 1:
            symbols += _compare_parameters(symbol, group[0], successors[0])
    variables = list(_iter_variables(old, header_lines, old_definitions, namespace))
    if (
        variables and old_path == path
    ):  # A variable that only gets another value needs no search for its uses.
        new_lines = _find_same_declarations(old_source, header_lines, source)
        remaining = set(_iter_variables(new, new_lines, new_definitions, read_namespace(decode(source))))
        variables = [symbol for symbol in variables if symbol not in remaining]
    for symbol in variables:
        is_inherited = old.grammar.package == "python" and symbol.owner in open_classes
        symbols.append(symbol._replace(may_be_external=is_inherited))
    unique_symbols: dict[tuple[str, str], Symbol] = {}
    for symbol in symbols:
        unique_symbols.setdefault((symbol.name, symbol.owner), symbol)
    return list(unique_symbols.values())


def read_namespace(text: str) -> str:
    """Return the first package or namespace that `text` declares."""
    match = re.search(r"(?m)^(?:<\?php )?(?:package|namespace) ([\w.\\]+)", text)
    return match[1] if match else ""


def get_class_header(definition: Definition) -> str:
    """Return the text of the class `definition` before its body, which names its base classes."""
    node = definition.node
    body = definition.body or (node.named_children or [node])[-1]
    return decode((node.text or b"")[: min(body.start_byte - node.start_byte, _MAX_HEADER_BYTES)])


def get_owner(parsed: ParsedSource, definition: Definition) -> str:
    *scopes, _ = definition.qualified_name.removesuffix(definition.name).split(parsed.grammar.separator)
    return scopes[-1].rpartition("::")[2] if scopes else ""


def _group_definitions(parsed: ParsedSource) -> dict[str, list[Definition]]:
    """Return the definitions that other code can refer to, by qualified name."""
    groups: dict[str, list[Definition]] = {}
    for definition in list_definitions(parsed, include_local=False):
        is_named = definition.name_node is not None and re.fullmatch(r"[\w$#:]+[?!]?", definition.name)
        if is_named and _introduces_name(definition):
            groups.setdefault(definition.qualified_name, []).append(definition)
    return groups


def _get_header_range(definition: Definition) -> tuple[int, int]:
    first_line, _ = get_line_range(definition.name_node or definition.node)
    return first_line, max(
        first_line, get_line_range(definition.parameters)[1] if definition.parameters else 0
    )


def _compare_parameters(symbol: Symbol, old: Definition, new: Definition) -> list[Symbol]:
    if not new.is_function or any(item.parameters and item.parameters.has_error for item in (old, new)):
        return []
    old_parameters, parameters = (
        tuple(
            (name, is_optional, is_variadic, is_keyword)
            for name, is_optional, is_variadic, is_keyword in list_parameters(item.parameters)
        )
        for item in (old, new)
    )
    # Without a parameter list, the definition is a wrapped function or a property, except in Ruby.
    is_comparable = (old.parameters and new.parameters) or old.node.type in ("method", "singleton_method")
    if old_parameters == parameters or not is_comparable:
        return []
    return [
        symbol._replace(
            old_parameters=old_parameters, parameters=parameters, header_range=_get_header_range(new)
        )
    ]


def _introduces_name(definition: Definition) -> bool:
    """False for a member of an object literal, and for a block that extends a type or namespace of any origin."""
    node = definition.node
    if definition.kind == DefinitionKind.NAMESPACE or node.type in ("impl_item", "pair", "keyed_element"):
        return False
    is_extension = get_text(node.child_by_field_name("declaration_kind")) == "extension"
    return not is_extension and not (node.parent and node.parent.type == "object")


def _describe_definition(
    parsed: ParsedSource, definition: Definition, namespace: str, open_classes: Collection[str]
) -> Symbol:
    scope, _, name = definition.name.rpartition("::")
    owner = scope.rpartition("::")[2] or get_owner(parsed, definition)
    modifiers = parsed.source[definition.start_byte : (definition.name_node or definition.node).start_byte]
    is_static = bool(re.search(rb"\bstatic\b", modifiers))
    is_private = (
        is_static if parsed.grammar.package in ("c", "cpp") else _is_private(parsed, definition, modifiers)
    )
    if definition.kind == DefinitionKind.METHOD and definition.parent:
        source = parsed.source[definition.start_byte : definition.node.end_byte]
        is_in_trait = parsed.grammar.package == "rust" and " for " in get_class_header(definition.parent)
        overrides = is_in_trait or bool(re.search(rb"\b(?:super|[Oo]verride)\b", source))
        may_be_external = overrides or (owner in open_classes and not (is_private or is_static))
    elif parsed.grammar.package == "ruby" and not definition.is_function:
        # Without a superclass, it may reopen a library's class.
        may_be_external = definition.node.child_by_field_name("superclass") is None
    else:
        # A C function under such a condition is a substitute for a missing system function.
        conditions = (
            get_text(node.child_by_field_name("name") or node.child_by_field_name("condition"))
            for node in iter_ancestor_nodes(definition.node)
            if node.type.startswith("preproc_if")
        )
        may_be_external = any("HAVE_" in condition for condition in conditions)
    return Symbol(name, owner, definition.is_function, is_private, may_be_external, namespace)


def _is_private(parsed: ParsedSource, definition: Definition, modifiers: bytes) -> bool:
    if re.search(rb"\bprivate\b", modifiers):
        return True
    if definition.parent is None:
        return False
    if parsed.grammar.package == "ruby":
        return parsed.source.find(b" private\n", definition.parent.start_byte, definition.start_byte) >= 0
    return bool(re.match(r"#|_(?!_.*__$)", definition.name))


def _list_open_classes(parsed: ParsedSource, definitions: dict[str, list[Definition]]) -> set[str]:
    """Return the names of the classes that can have members that they do not define themselves."""
    classes = (item for group in definitions.values() for item in group if item.kind == DefinitionKind.CLASS)
    return {item.name.rpartition("::")[2] for item in classes if _has_base_class(parsed, item)}


def _has_base_class(parsed: ParsedSource, definition: Definition) -> bool:
    header = get_class_header(definition)
    after_name = header.rpartition(definition.name)[2].strip().removesuffix(":")
    match parsed.grammar.package:
        case "rust":
            return definition.node.type == "trait_item"
        case "python":
            return after_name not in ("", "()", "(object)")
        case "ruby" | "php":
            has_mixin = re.search(
                rb"(?m)^\s*(?:include|extend|prepend|use) [A-Z\\]", definition.node.text or b""
            )
            return bool(after_name or has_mixin)
    return bool(
        re.search(r"\b(?:extends|implements|with|partial|enum|record)\b|:", re.sub(r"\([^()]*\)", "", header))
    )


def _find_same_declarations(old_source: bytes, old_lines: Sequence[int], source: bytes) -> list[int]:
    """Return the lines of `source` that equal one of `old_lines` of `old_source` up to the assigned value."""
    old_prefixes = re.findall(_DECLARATION_PREFIX, old_source)
    prefixes = {old_prefixes[line - 1] for line in old_lines if line <= len(old_prefixes)}
    return [line for line, text in enumerate(re.findall(_DECLARATION_PREFIX, source), 1) if text in prefixes]


def _iter_variables(
    parsed: ParsedSource, lines: Sequence[int], definitions: dict[str, list[Definition]], namespace: str
) -> Iterator[Symbol]:
    """Yield the module variables and class constants that `lines` define. The head may still define them."""
    name_offsets = {
        item.name_node.start_byte for group in definitions.values() for item in group if item.name_node
    }
    line_matches = list(re.finditer(_DECLARATION_PREFIX, parsed.source))
    for line in lines:
        line_match = line_matches[min(line, len(line_matches)) - 1]
        for word in re.finditer(rb"[A-Za-z_]\w*", line_match[0]):
            offset, name = line_match.start() + word.start(), word[0].decode()
            occurrence = None if offset in name_offsets else classify_occurrence(parsed.root, offset, name)
            if (
                not occurrence
                or occurrence.role is not Role.BINDING
                or occurrence.is_local
                or occurrence.is_member
            ):
                continue
            ancestors = list(iter_ancestor_nodes(occurrence.node))
            is_ruby_local = parsed.grammar.package == "ruby" and occurrence.node.type != "constant"
            if ancestors[0].type not in _VARIABLE_PARENT_TYPES or is_ruby_local:
                continue
            scopes = (
                node
                for node in ancestors[1:-1]
                if re.search(r"class|module|interface|enum|^(?:impl|mod|trait)_item|^object_", node.type)
            )
            scope_names = [
                node.child_by_field_name("name") or node.child_by_field_name("type") for node in scopes
            ]
            owner = get_text(next(filter(None, scope_names), None)).rpartition("::")[2]
            if not scope_names or (owner and name.isupper()):
                is_private = line_match[0].startswith(b"static ")
                yield Symbol(name, owner, False, is_private, False, namespace)
