"""Accessors for the nodes of a syntax tree in any grammar."""

from bisect import bisect_left

lazy from tree_sitter import Node

from jitrisk.text import decode


def get_line_range(node: Node) -> tuple[int, int]:
    """Return the first and last line of `node`, numbered from 1."""
    (start_row, _), (end_row, end_column) = node.start_point, node.end_point
    return start_row + 1, end_row + 1 if end_column else max(end_row, start_row + 1)


def has_line_between(line_numbers: list[int], first_line: int, last_line: int) -> bool:
    """Return whether any of the sorted `line_numbers` is in `first_line..last_line`, inclusive."""
    index = bisect_left(line_numbers, first_line)
    return index < len(line_numbers) and line_numbers[index] <= last_line


def get_text(node: Node | None) -> str:
    """Return the text of `node` with its whitespace collapsed. Empty if `node` is None."""
    return " ".join(decode(node.text or b"").split()) if node else ""


def find_child(node: Node, *node_types: str) -> Node | None:
    """Return the first named child of `node` that has one of `node_types`."""
    return next((child for child in node.named_children if child.type in node_types), None)
