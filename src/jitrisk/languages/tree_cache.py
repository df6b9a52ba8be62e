"""Keeps recent syntax trees, since several analyses of a change parse the same files."""

import threading

lazy from tree_sitter import Node

from jitrisk.languages.spec import Grammar

MAX_CACHED_SOURCE_BYTES = 1 << 20
"""The limit on the total size of the sources. Their trees take about 30 times as much memory."""
_MAX_TREE_COUNT = 64


class TreeCache:
    """Maps a grammar and a source to the root node, and evicts the least recently used trees."""

    def __init__(self) -> None:
        self._trees: dict[tuple[Grammar, bytes], Node] = {}
        self._lock = threading.Lock()

    def get(self, grammar: Grammar, source: bytes) -> Node | None:
        with self._lock:
            if root := self._trees.pop((grammar, source), None):
                self._trees[grammar, source] = root
            return root

    def put(self, grammar: Grammar, source: bytes, root: Node) -> None:
        if len(source) > MAX_CACHED_SOURCE_BYTES:
            return
        with self._lock:
            self._trees[grammar, source] = root
            byte_count = sum(len(cached_source) for _, cached_source in self._trees)
            while byte_count > MAX_CACHED_SOURCE_BYTES or len(self._trees) > _MAX_TREE_COUNT:
                oldest_key = next(iter(self._trees))
                byte_count -= len(oldest_key[1])
                del self._trees[oldest_key]
