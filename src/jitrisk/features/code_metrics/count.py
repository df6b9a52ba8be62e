"""Computes the code metrics that depend only on one file's source.

A language's `metrics.scm` captures `@function`, `@statement`, `@branch`, `@comment` and these:

- `@not_statement`: a node to exclude from the statements.
- `@attribute`: an attribute, counted once per match. `@field`: an attribute, counted once per name.
- `@call`: the name of a called function.
- `@scope.class`, `@scope.module`, and `@scope.method` for a method outside its class: see `classes`.

Java's query has further captures for `java.collect_symbols`.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

import tree_sitter
from tree_sitter import Node

from jitrisk.features.code_metrics import java
from jitrisk.languages.parser import ParsedSource, parse_source
from jitrisk.languages.queries import compile_query, read_query
from jitrisk.languages.spec import Language
from jitrisk.named_tuple import NamedTuple

#: The nodes that a language's `metrics.scm` captures, by capture name.
type Captures = dict[str, list[Node]]


class FileCodeMetrics(NamedTuple):
    values: dict[str, int]  # omits the metrics that the language does not have
    java_symbols: java.JavaSymbols | None  # the input for the metrics that depend on other files


class SyntaxCounts(NamedTuple):
    """The metrics of a file or of a part of it, except RFC, which needs the names from all parts."""

    values: dict[str, int]
    called_names: set[bytes | None]
    defined_names: set[bytes | None]
    java_symbols: java.JavaSymbols | None = None


def has_metrics(language: Language) -> bool:
    return bool(language.grammar and read_query(language.grammar, "metrics"))


def measure_file(path: str, source: bytes) -> FileCodeMetrics | None:
    """Return the metrics of `source`, or None if it cannot be parsed. `path` determines the language."""
    parsed = parse_source(path, source)
    if parsed is None or not has_metrics(parsed.language):
        return None
    counts = count_syntax(parsed)
    if counts.java_symbols:  # Java's RFC depends on other files: see `JavaProject.measure_coupling`.
        return FileCodeMetrics(counts.values, counts.java_symbols)
    return FileCodeMetrics(add_rfc(counts.values, counts.called_names, counts.defined_names), None)


def add_rfc(
    values: dict[str, int], called_names: set[bytes | None], defined_names: set[bytes | None]
) -> dict[str, int]:
    """Return `values` with RFC, which is NLM plus the count of `called_names` that are not in `defined_names`."""
    return values | {"RFC": values["NLM"] + len(called_names - defined_names)}


def query_captures(parsed: ParsedSource) -> Captures:
    """Run the language's patterns on `parsed`. A capture name without matches maps to an empty list."""
    query = compile_query(parsed.grammar, read_query(parsed.grammar, "metrics"))
    return defaultdict(list, tree_sitter.QueryCursor(query).captures(parsed.root))


def count_syntax(
    parsed: ParsedSource, captures: Captures | None = None, within: Sequence[Node] = ()
) -> SyntaxCounts:
    """Return the counts for all of `parsed`, or for the nodes `within`, whose `captures` must then be given."""
    if captures is None:
        captures = query_captures(parsed)
    byte_ranges = [node.byte_range for node in within] or [(0, len(parsed.source))]
    functions, branches = captures["function"], captures["branch"]
    statement_ids = {node.id for node in captures["statement"]}
    values = {
        "NOS": len(statement_ids - {node.id for node in captures["not_statement"]}),
        "NLA": len(captures["attribute"]) + len({node.text for node in captures["field"]}),
        "NLM": len(functions),
        "LLOC": sum(
            _count_code_lines(parsed.source, captures["comment"], start, end) for start, end in byte_ranges
        ),
        "WMC": len(functions) + _count_contained_nodes(branches, functions),
        "McCC": 1 + len(branches),
        "NUMPAR": sum(map(_count_parameters, functions)),
    }
    if parsed.language.name == "java":
        values |= java.count_accessors(functions)
        return SyntaxCounts(values, set(), set(), java.collect_symbols(captures))
    called_names = {node.text for node in captures["call"]}
    defined_names = {name.text for function in functions if (name := _find_name_node(function))}
    return SyntaxCounts(values, called_names, defined_names)


def _count_code_lines(source: bytes, comments: list[Node], start_byte: int, end_byte: int) -> int:
    """Count the lines of `source[start_byte:end_byte]` that are not blank after `comments` are removed."""
    comment_ranges = sorted(node.byte_range for node in comments if start_byte <= node.start_byte < end_byte)
    segments = []
    offset = start_byte
    for comment_start, comment_end in comment_ranges:
        segments.append(source[offset:comment_start])
        if b"\n" in source[comment_start:comment_end]:
            segments.append(b"\n")
        offset = max(offset, comment_end)
    segments.append(source[offset:end_byte])
    return sum(1 for line in b"".join(segments).splitlines() if line.strip())


def _count_contained_nodes(nodes: list[Node], containers: list[Node]) -> int:
    """Count the `nodes` that start inside any of `containers`."""
    boundaries: list[int] = []  # the alternating start and end offsets of the outermost containers
    for start, end in sorted(container.byte_range for container in containers):
        if not boundaries or start >= boundaries[-1]:
            boundaries += [start, end]
    return sum(bisect_right(boundaries, node.start_byte) % 2 for node in nodes)


def _find_signature(function: Node) -> Node | None:
    """Return the node that has the parameter list: `function` itself, or in C and C++ one of its declarators."""
    node: Node | None = function
    while node and not node.child_by_field_name("parameters"):
        node = node.child_by_field_name("declarator") or _get_referenced_declarator(node)
    return node


def _get_referenced_declarator(node: Node) -> Node | None:
    return node.named_child(0) if node.type == "reference_declarator" else None


def _find_name_node(function: Node) -> Node | None:
    signature = _find_signature(function) or function
    return signature.child_by_field_name("name") or signature.child_by_field_name("declarator")


def _count_parameters(function: Node) -> int:
    signature = _find_signature(function)
    parameter_list = signature and signature.child_by_field_name("parameters")
    if not parameter_list:  # An arrow function such as `x => x` has one parameter and no list.
        return int(function.child_by_field_name("parameter") is not None)
    return sum(
        len(node.children_by_field_name("name")) or 1  # In Go, `a, b int` is one node with two names.
        for node in parameter_list.named_children
        if not node.is_extra and not node.type.endswith("_separator") and node.text != b"void"
    )
