"""Finds the entries that a change removes from a list, map or array literal that remains."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container
from itertools import chain

lazy from tree_sitter import Node

from jitrisk.diff.parsed_diff import ParsedDiff
from jitrisk.languages.conditions import list_code_children, list_collections, list_tokens
from jitrisk.languages.nodes import get_line_range, get_text

_MAX_PREFIX_BYTES = 200


def find_removed_entries(diff: ParsedDiff) -> list[tuple[int, str]]:
    """Return the old line and the text of each entry that is deleted, and neither replaced nor moved in the file."""
    old_collections = [node for node in list_collections(diff.old, diff.removed_tokens) if not node.has_error]
    new_line_ranges = [diff.map_line(_get_first_line(node)) for node in old_collections]
    bounds = [line for lines in new_line_ranges for line in (*lines[:1], *lines[-1:])]
    nodes_by_prefix = defaultdict(list)
    added_texts = set(chain.from_iterable(diff.added_tokens.values()))
    for node in sorted(list_collections(diff.new, [*bounds, *diff.added_tokens]), key=_get_first_line):
        nodes_by_prefix[_get_line_prefix(diff.new.source, node)].append(node)
        added_texts.update(map(_join_tokens, _list_entries(node, diff.added_lines)))

    entries = []
    for old_node, new_lines in zip(old_collections, new_line_ranges, strict=True):
        nodes = nodes_by_prefix[_get_line_prefix(diff.old.source, old_node)]
        start, stop = (
            bisect_left(nodes, line, key=_get_first_line) for line in (new_lines.start, new_lines.stop)
        )
        if stop - start == 1 and not nodes[start].has_error:
            entries += [
                (_get_first_line(entry), get_text(entry))
                for entry in _list_missing_entries(diff, old_node, nodes[start])
                if _join_tokens(entry) not in added_texts
            ]
    return sorted(entries)


def _list_missing_entries(diff: ParsedDiff, old_node: Node, new_node: Node) -> list[Node]:
    """Return the entries that only `old_node` has, unless `new_node` gains one, which may replace them."""
    new_entries = list_code_children(new_node)
    if len(new_entries) >= len(list_code_children(old_node)):
        return []
    removed_entries = _list_entries(old_node, diff.removed_tokens)
    old_texts = set(map(_join_tokens, removed_entries))
    if not old_texts.issuperset(map(_join_tokens, _list_entries(new_node, diff.added_lines))):
        return []
    new_texts = set(map(get_text, new_entries))
    return [entry for entry in removed_entries if get_text(entry) not in new_texts]


def _list_entries(collection: Node, lines: Container[int]) -> list[Node]:
    """Return the entries of `collection` that start on one of `lines`."""
    return [entry for entry in list_code_children(collection) if _get_first_line(entry) in lines]


def _get_first_line(node: Node) -> int:
    return get_line_range(node)[0]


def _get_line_prefix(source: bytes, node: Node) -> bytes:
    """Return the code that precedes `node` on its line, which usually has the name of the collection."""
    length = min(node.start_point[1], _MAX_PREFIX_BYTES)
    return source[node.start_byte - length : node.start_byte].strip()


def _join_tokens(node: Node) -> str:
    return " ".join(list_tokens(node))
