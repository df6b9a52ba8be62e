"""Computes treemap layouts: nested rectangles whose areas are proportional to line counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import squarify

from jitrisk.named_tuple import NamedTuple

WIDTH, HEIGHT = 1200, 560
"""The size of the layout's coordinate system, which the page scales to its viewport."""
_HEADING_HEIGHT = 20
_PADDING = 2
_MIN_TILE_AREA = 150
_MAX_TILES_PER_DIRECTORY = 250


@dataclass(slots=True)
class TreemapNode:
    """A file or a directory. `index` and `parent_index` refer to the list that `build_tree` returns."""

    index: int
    name: str
    parent_index: int
    line_count: int = 0
    risk: float = 0
    """For a directory, the maximum risk of the files below it."""
    file_index: int | None = None
    """The index in the `files` argument of `build_tree`, or None for a directory."""
    children: dict[str, TreemapNode] = field(default_factory=dict)


class Tile(NamedTuple):
    """A rectangle of the layout. hotspots.js reads the fields by position."""

    node_index: int
    x: float
    y: float
    width: float
    height: float
    merged_count: int = 0
    """If nonzero, the tile represents this many of the smallest children of the directory `node_index`."""


def build_tree(files: Sequence[tuple[str, int, float]]) -> list[TreemapNode]:
    """Return all nodes, starting with the root, for `files` given as (path, line count, risk)."""
    nodes = [TreemapNode(0, "", -1)]
    for file_index, (path, line_count, risk) in enumerate(files):
        path_nodes = [nodes[0]]
        for name in path.split("/"):
            parent = path_nodes[-1]
            if name not in parent.children:
                parent.children[name] = TreemapNode(len(nodes), name, parent.index)
                nodes.append(parent.children[name])
            path_nodes.append(parent.children[name])
        path_nodes[-1].file_index = file_index
        for node in path_nodes:
            node.line_count += line_count
            node.risk = max(node.risk, risk)
    return nodes


def compute_tiles(directory: TreemapNode) -> list[Tile]:
    """Return the layout of `directory` in drawing order: each subdirectory's tile precedes its children's."""
    return list(_iter_tiles(directory, 0, 0, WIDTH, HEIGHT, is_top_level=True))


def _iter_tiles(
    directory: TreemapNode, x: float, y: float, width: float, height: float, *, is_top_level: bool
) -> Iterator[Tile]:
    """Yield the tiles that fill the given rectangle with the descendants of `directory`."""
    children = sorted(directory.children.values(), key=lambda child: -child.line_count)
    area_per_line = width * height / directory.line_count
    visible_children = [
        child
        for child in children[:_MAX_TILES_PER_DIRECTORY]
        if child.line_count * area_per_line >= _MIN_TILE_AREA
    ]
    line_counts = [child.line_count for child in visible_children]
    # The remaining children are merged into one final tile.
    if merged_line_count := directory.line_count - sum(line_counts):
        line_counts.append(merged_line_count)
    areas = [line_count * area_per_line for line_count in line_counts]

    for index, rectangle in enumerate(squarify.squarify(areas, x, y, width, height)):
        x, y, width, height = (rectangle[key] for key in ("x", "y", "dx", "dy"))
        bounds = round(x, 1), round(y, 1), round(width, 1), round(height, 1)
        if index == len(visible_children):
            yield Tile(directory.index, *bounds, len(children) - len(visible_children))
            continue
        node = skip_single_child_directories(visible_children[index])
        yield Tile(node.index, *bounds)

        has_heading = is_top_level and min(width, height) > 2 * _HEADING_HEIGHT
        top_padding = _HEADING_HEIGHT if has_heading else _PADDING
        inner_width, inner_height = width - 2 * _PADDING, height - top_padding - _PADDING
        if node.children and min(inner_width, inner_height) > _HEADING_HEIGHT:
            yield from _iter_tiles(
                node, x + _PADDING, y + top_padding, inner_width, inner_height, is_top_level=False
            )


def skip_single_child_directories(node: TreemapNode) -> TreemapNode:
    """Descend from `node` while its only child is a directory, as in `src/main/java/org`."""
    while len(node.children) == 1 and (child := next(iter(node.children.values()))).children:
        node = child
    return node
