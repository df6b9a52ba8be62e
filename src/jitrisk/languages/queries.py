"""Loads and runs the tree-sitter queries of a language: the files `specs/LANGUAGE/NAME.scm`.

A query is read from the first of `Grammar.query_directories` that has the file. A file extends the query
of another language with the first line `; inherits: LANGUAGE`.

Compiling a query takes 1 to 30 ms for the grammar, and more for each nested pattern. So each purpose has its own
file, which is compiled on first use.
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache

lazy import tree_sitter

from jitrisk.languages.parser import ParsedSource, load_grammar
from jitrisk.languages.registry import SPECS_DIRECTORY
from jitrisk.languages.spec import Grammar
from jitrisk.named_tuple import NamedTuple

type _Node = tree_sitter.Node  # A NamedTuple evaluates its annotations, which would import tree-sitter.


class QueryMatch(NamedTuple):
    """One match of one pattern of a query."""

    captures: Mapping[str, list[_Node]]
    """The nodes of each capture name that matched, without the `@`."""
    settings: Mapping[str, str | None]
    """The keys and values of the pattern's `#set!` directives."""

    def get_node(self, capture_name: str) -> _Node | None:
        """Return the first node of `capture_name`, or None if it did not match."""
        nodes = self.captures.get(capture_name)
        return nodes[0] if nodes else None


def run_query(parsed: ParsedSource, query_name: str, lines: Iterable[int] | None = None) -> list[QueryMatch]:
    """Return the matches of the query `query_name` in `parsed`. Empty if its language has no such query.

    If `lines` is given, the search is limited to the matches that intersect `min(lines)..max(lines)`.
    """
    return find_matches(parsed, read_query(parsed.grammar, query_name), lines)


def find_matches(
    parsed: ParsedSource, query_source: str, lines: Iterable[int] | None = None
) -> list[QueryMatch]:
    """Return the matches of the patterns in `query_source`. See `run_query` for `lines`."""
    line_numbers = None if lines is None else sorted(lines)
    if not query_source or line_numbers == []:
        return []
    query = compile_query(parsed.grammar, query_source)
    cursor = tree_sitter.QueryCursor(query)
    if line_numbers:
        cursor.set_point_range((max(line_numbers[0] - 1, 0), 0), (line_numbers[-1], 0))
    settings = [query.pattern_settings(index) for index in range(query.pattern_count)]
    return [QueryMatch(captures, settings[index]) for index, captures in cursor.matches(parsed.root)]


def read_query(grammar: Grammar, query_name: str) -> str:
    """Return the source of the query `query_name` for `grammar`, or an empty string if it has none."""
    sources = (_read_query_file(directory, query_name) for directory in grammar.query_directories.split())
    return next(filter(None, sources), "")


@cache
def _read_query_file(directory: str, query_name: str) -> str:
    try:
        with open(os.path.join(SPECS_DIRECTORY, directory, f"{query_name}.scm"), encoding="utf-8") as file:
            source = file.read()
    except FileNotFoundError:
        return ""
    inherited = re.match(r"; inherits: (\w+)", source)
    return _read_query_file(inherited[1], query_name) + source if inherited else source


@cache
def compile_query(grammar: Grammar, query_source: str) -> tree_sitter.Query:
    return tree_sitter.Query(load_grammar(grammar), query_source)
