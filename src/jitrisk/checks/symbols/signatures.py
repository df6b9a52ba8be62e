"""Describes a change of parameters, and finds the unchanged calls and overrides that it can affect."""

import re
from collections.abc import Iterator, Mapping, Sequence

from jitrisk.checks.symbols.changed_lines import ChangedLines
from jitrisk.checks.symbols.definitions import Symbol, get_class_header
from jitrisk.checks.symbols.head_tree import SourceFile, get_search_word
from jitrisk.checks.symbols.records import Location, SignatureChange
from jitrisk.checks.symbols.scopes import MAX_PARSED_FILES, Use
from jitrisk.languages.nodes import get_line_range
from jitrisk.languages.occurrences import Role
from jitrisk.languages.parameters import Arguments, Parameter, list_parameters, read_arguments
from jitrisk.languages.structure import list_definitions

_CONSTRUCTOR_NAMES = ("__init__", "constructor", "__construct")
_RECEIVER_PARAMETERS = ("self", "cls")
_KEYWORD_ARGUMENT_EXTENSIONS = (".py", ".rb", ".kt", ".scala", ".cs", ".php")


def describe_signature_change(path: str, symbol: Symbol) -> SignatureChange | None:
    """Return what changed in the parameters of `symbol`, or None if it is nothing that a caller can notice."""
    old, new = _get_parameter_lists(symbol)
    old_names, names = [item.name for item in old], [item.name for item in new]
    added = [name for name in names if name not in old_names]
    removed = [name for name in old_names if name not in names]
    renames = _find_renames(old, new)
    optional_names = {renames.get(item.name, item.name) for item in old if item.is_optional}
    positional_names = {item.name for item in new if not item.is_keyword_only}.intersection(old_names)
    change = SignatureChange(
        path,
        *(symbol.header_range or (1, 1)),
        name=symbol.owner if is_constructor(symbol) else symbol.name,
        added=tuple(name for name in added if name not in renames.values()),
        removed=tuple(name for name in removed if name not in renames),
        # A leading underscore only marks a parameter as unused.
        renamed=tuple(
            pair for pair in renames.items() if pair[0].strip("_") != pair[1].strip("_") and "_" not in pair
        ),
        now_required=tuple(item.name for item in new if not item.is_optional and item.name in optional_names),
        now_keyword_only=tuple(
            item.name for item in new if item.is_keyword_only and item._replace(is_keyword_only=False) in old
        ),
        is_reordered=[name for name in old_names if name in positional_names]
        != [name for name in names if name in positional_names],
    )
    return change if any(change[4:]) else None


def is_constructor(symbol: Symbol) -> bool:
    return bool(symbol.owner) and symbol.name in (*_CONSTRUCTOR_NAMES, "initialize", symbol.owner)


def get_called_symbol(symbol: Symbol) -> Symbol:
    """Return `symbol` under the name by which it is called, which differs for a constructor."""
    if not is_constructor(symbol):
        return symbol
    return (
        symbol._replace(name="new")
        if symbol.name == "initialize"
        else symbol._replace(name=symbol.owner, owner="", is_private=False)
    )


def may_affect_other_code(symbol: Symbol, change: SignatureChange) -> bool:
    """Return whether any call or override can depend on `change`. If not, there is nothing to search for."""
    old, new = _get_parameter_lists(symbol)
    if change.removed or change.now_required or change.now_keyword_only or change.is_reordered:
        return True
    if change.renamed and change.path.endswith(_KEYWORD_ARGUMENT_EXTENSIONS):
        return True
    only_appends_optional = new[: len(old)] == old and all(item.is_optional for item in new[len(old) :])
    return bool(change.added) and (not only_appends_optional or bool(get_called_symbol(symbol).owner))


def iter_affected_calls(
    symbol: Symbol, uses: Sequence[Use], changed_lines: ChangedLines
) -> Iterator[Location]:
    """Yield those `uses` that are unchanged calls, and whose arguments match the parameters differently now."""
    for file, occurrence in uses:
        call = file.calls_by_offset.get(occurrence.node.start_byte)
        if call is None:
            continue
        first_line, last_line = get_line_range(call.arguments or call.name_node)
        arguments = read_arguments(call.arguments)
        if arguments is None or changed_lines.is_changed(file.path, first_line, last_line):
            continue
        old, new = _get_parameter_lists(symbol)
        passes_self = occurrence.receiver in (symbol.owner, "Self") and not is_constructor(symbol)
        if passes_self and old and old[0].name == "self":
            arguments = arguments._replace(positional_count=arguments.positional_count - 1)
        old, new = (
            items[1:] if symbol.owner and items and items[0].name in _RECEIVER_PARAMETERS else items
            for items in (old, new)
        )
        if _is_call_affected(old, new, arguments):
            yield file.path, occurrence.line


def iter_stale_overrides(
    symbol: Symbol, files: Sequence[SourceFile], changed_lines: ChangedLines
) -> Iterator[Location]:
    """Yield the unchanged methods with the old parameters of `symbol`, in the direct subclasses of its class."""
    if not symbol.owner or is_constructor(symbol):
        return
    old, new = _get_parameter_lists(symbol)
    for file in [file for file in files if symbol.owner in file.text][:MAX_PARSED_FILES]:
        if all(
            changed_lines.is_changed(file.path, line)
            for line, _ in file.positions[get_search_word(symbol.name)]
        ):
            continue
        lines = [item.line for item in file.list_occurrences(symbol.name) if item.role is Role.BINDING]
        for method in list_definitions(file.parsed, lines) if file.parsed and lines else ():
            parent = method.parent
            if (
                method.name != symbol.name
                or not parent
                or parent.name == symbol.owner
                or not method.name_node
            ):
                continue
            line, _ = get_line_range(method.name_node)
            parameters = list_parameters(method.parameters)
            has_old_parameters = parameters == old or len(parameters) == len(old) != len(new)
            if (
                not has_old_parameters
                or any(item.is_variadic for item in parameters)
                or changed_lines.is_changed(file.path, line)
            ):
                continue
            if symbol.owner in re.findall(r"\w+", get_class_header(parent)):
                yield file.path, line


def _get_parameter_lists(symbol: Symbol) -> tuple[list[Parameter], list[Parameter]]:
    return list(map(Parameter._make, symbol.old_parameters)), list(map(Parameter._make, symbol.parameters))


def _find_renames(old: Sequence[Parameter], new: Sequence[Parameter]) -> dict[str, str]:
    """Return the new name of each parameter that another replaces at its position, if no position shifts."""
    if len(new) < len(old) or not all(item.is_optional for item in new[len(old) :]):
        return {}
    old_names, names = {item.name for item in old}, {item.name for item in new}
    return {
        old_item.name: item.name
        for old_item, item in zip(old, new, strict=False)
        if old_item.name not in names
        and item.name not in old_names
        and old_item.is_variadic == item.is_variadic
    }


def _is_call_affected(old: Sequence[Parameter], new: Sequence[Parameter], arguments: Arguments) -> bool:
    renames = _find_renames(old, new)
    old_targets, old_problems = _bind_arguments(old, arguments, renames)
    targets, problems = _bind_arguments(new, arguments, {})
    return targets[: len(old_targets)] != old_targets[: len(targets)] or not problems <= old_problems


def _bind_arguments(
    parameters: Sequence[Parameter], arguments: Arguments, renames: Mapping[str, str]
) -> tuple[list[str], set[tuple[str, str]]]:
    """Return the parameters that get the positional `arguments`, and the mismatches. Both use the new names."""
    named = [item for item in parameters if not item.is_variadic]
    variadic_kinds = {item.is_keyword_only for item in parameters if item.is_variadic}
    targets = [item.name for item in named if not item.is_keyword_only][: max(arguments.positional_count, 0)]
    problems = {
        ("missing", renames.get(item.name, item.name))
        for item in named
        if not item.is_optional and item.name not in targets and item.name not in arguments.keywords
    }
    if len(targets) < arguments.positional_count and False not in variadic_kinds:
        problems.add(("too many", ""))
    if True not in variadic_kinds:
        problems |= {("unknown", name) for name in arguments.keywords.difference(item.name for item in named)}
    return [renames.get(name, name) for name in targets], problems
