"""Computes the metrics of `count.py` for each class of a file."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from jitrisk.features.code_metrics import java
from jitrisk.features.code_metrics.count import Captures, add_rfc, count_syntax, has_metrics, query_captures
from jitrisk.languages.parser import ParsedSource, parse_source
from jitrisk.languages.queries import read_query
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple


class MeasuredClass(NamedTuple):
    name: str
    line_ranges: list[tuple[int, int]]
    """The first and last line of the declaration, and of each method or block defined outside it."""
    values: dict[str, int]


class FileClasses(NamedTuple):
    classes: list[MeasuredClass]
    java_symbols: java.JavaSymbols | None


class _ClassExtent(NamedTuple):
    start_byte: int
    end_byte: int
    class_name: str


def has_classes(path: str) -> bool:
    """Return whether classes can be measured in the language of `path`."""
    grammar = detect_language(path).grammar
    return bool(grammar and "@scope.class" in read_query(grammar, "metrics"))


def measure_classes(path: str, source: bytes) -> FileClasses | None:
    """Return the metrics of each type that has methods in `source`, or None if `source` cannot be parsed.

    The members of a nested class count only for the inner class, but its lines count for both.
    """
    if detect_language(path, source).name == "c":
        return FileClasses([], None)
    if not (parsed := parse_source(path, source)):
        return None
    if not has_metrics(parsed.language):
        return FileClasses([], None)
    file_captures = query_captures(parsed)
    definitions_by_class: dict[str, list[Node]] = defaultdict(list)
    for class_name, node in _iter_class_definitions(parsed, file_captures):
        definitions_by_class[class_name].append(node)
    classes = []
    for class_name, captures in _group_captures_by_class(file_captures, definitions_by_class).items():
        if captures["function"]:
            # A nested class's lines count for the outer class, so LLOC needs the comments in both.
            captures["comment"] = file_captures["comment"]
            classes.append(_measure_class(parsed, class_name, definitions_by_class[class_name], captures))
    return FileClasses(
        classes, java.collect_symbols(file_captures) if parsed.language.name == "java" else None
    )


def _measure_class(
    parsed: ParsedSource, name: str, definitions: list[Node], captures: Captures
) -> MeasuredClass:
    counts = count_syntax(parsed, captures, definitions)
    called_names, defined_names = counts.called_names, counts.defined_names
    if captures["invocation"]:  # Java's patterns capture whole invocations instead of called names.
        called_names = {_get_called_name(node) for node in captures["invocation"]}
        defined_names = {
            parsed.grammar.read_signature(function).name.encode() for function in captures["function"]
        }
    line_ranges = [(node.start_point[0] + 1, node.end_point[0] + 1) for node in definitions]
    return MeasuredClass(name, line_ranges, add_rfc(counts.values, called_names, defined_names))


def _get_called_name(invocation: Node) -> bytes | None:
    """Return the name of the method in a Java `invocation`, or the name of the type for a constructor."""
    return (
        invocation.child_by_field_name("name") or invocation.child_by_field_name("type") or invocation
    ).text


def _iter_class_definitions(parsed: ParsedSource, captures: Captures) -> Iterator[tuple[str, Node]]:
    """Yield a qualified class name and a node for each declaration, external method and `impl` block."""
    grammar = parsed.grammar
    class_ids, module_ids, method_ids = (
        {node.id for node in captures[f"scope.{kind}"]} for kind in ("class", "module", "method")
    )
    stack: list[tuple[Node, tuple[str, ...]]] = [(parsed.root, ())]
    while stack:
        node, scope_names = stack.pop()
        if (node.id in class_ids or node.id in module_ids) and (name := grammar.read_signature(node).name):
            scope_names = (*scope_names, name)
            if node.id in class_ids:
                yield grammar.separator.join(scope_names), node
        elif node.id in method_ids:
            if not scope_names and (class_name := grammar.read_signature(node).receiver_type):
                yield class_name, node
            continue
        stack += [(child, scope_names) for child in reversed(node.named_children) if child.child_count]


def _group_captures_by_class(
    captures: Captures, definitions_by_class: dict[str, list[Node]]
) -> dict[str, Captures]:
    """Assign each node of `captures` to the innermost class that contains it, if any."""
    extents = [
        _ClassExtent(node.start_byte, node.end_byte, class_name)
        for class_name, definitions in definitions_by_class.items()
        for node in definitions
    ]
    extents.sort(key=lambda extent: (extent.start_byte, -extent.end_byte, extent.class_name))
    captures_by_class: dict[str, Captures] = {name: defaultdict(list) for name in definitions_by_class}
    for capture_name, nodes in captures.items():
        unopened_extents = extents[::-1]
        open_extents = []  # a stack, with the innermost class last
        for node in sorted(nodes, key=lambda node: node.start_byte):
            while unopened_extents and unopened_extents[-1].start_byte <= node.start_byte:
                open_extents.append(unopened_extents.pop())
            while open_extents and open_extents[-1].end_byte <= node.start_byte:
                open_extents.pop()
            if open_extents:
                captures_by_class[open_extents[-1].class_name][capture_name].append(node)
    return captures_by_class
