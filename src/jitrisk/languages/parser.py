"""Parses source code with tree-sitter. The library and each grammar are imported on first use."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from math import inf

lazy import tree_sitter

from jitrisk.languages.registry import detect_language
from jitrisk.languages.spec import Grammar, Language
from jitrisk.languages.tree_cache import TreeCache
from jitrisk.named_tuple import NamedTuple

MAX_SOURCE_BYTES = 2_000_000
LITERAL_NODE_TYPES = (
    r"(?<!concatenated_)(?<!chained_)string|heredoc$|heredoc_body|nowdoc|regex|char|rune|symbol|shell"
    r"|template_literal|sigil|quoted_(?:atom|keyword|template$)|heredoc_template|^xml_"
)
"""A regex for the node types, in any grammar, in which whitespace is part of a value."""

_MAX_SMALL_SOURCE_BYTES = 128_000
"""A source up to this size is parsed without a progress callback."""
# Limits on calls of the progress callback. A valid C file of 22,000 lines makes 4,400, none in error recovery.
_MAX_PROGRESS_CALLS = 15_000
_MAX_ERROR_RECOVERY_CALLS = 100
_MAX_READ_PASSES = 50
"""How many times the size of the source the parser may read."""
_READ_BUFFER_BYTES = 4096
_TEXT_BUFFER_BYTES = 256
"""After parsing, `Node.text` reads through the same callback, and takes time for each byte of the buffer."""
_tree_cache = TreeCache()

type _Node = tree_sitter.Node  # A NamedTuple evaluates its annotations, which would import tree-sitter.


class ParsedSource(NamedTuple):
    language: Language
    grammar: Grammar
    source: bytes
    root: _Node
    """`root.has_error` is true if the parser had to skip or insert a token."""


def parse_source(path: str, source: bytes) -> ParsedSource | None:
    """Return the syntax tree of `source`, or None if it has no grammar, is binary or exceeds a resource limit.

    For a Vue or Svelte file, the tree has only the script blocks, at their own lines and offsets in `source`.
    """
    return parse_as(detect_language(path, source), source)


def parse_as(language: Language, source: bytes) -> ParsedSource | None:
    """Return the same as `parse_source`, for a known `language`."""
    if language.grammar is None or len(source) > MAX_SOURCE_BYTES or b"\0" in source:
        return None
    extract_script = language.grammar.extract_script
    grammar, code = extract_script(source) if extract_script else (language.grammar, source)
    root = _tree_cache.get(grammar, code)
    if root is None and (root := _parse_within_limits(grammar, code)):
        _tree_cache.put(grammar, code, root)
    return ParsedSource(language, grammar, source, root) if root else None


def is_comment_node(node_type: str) -> bool:
    """Return whether `node_type` is a comment in any of the grammars.

    JavaScript's legacy `<!--` comment is excluded: in a module, the same characters are operators.
    """
    return node_type.endswith("comment") and node_type != "html_comment"


def _parse_within_limits(grammar: Grammar, source: bytes) -> _Node | None:
    """Return the root node of `source`, or None if parsing exceeds the progress limits or the read limit.

    Without limits, a huge array literal takes hundreds of megabytes, and a megabyte of invalid syntax takes
    30 seconds. Unclosed comments take quadratic time, because the lexer reads from each to the end of the file.
    """
    progress_count = error_count = 0
    buffer_size = _READ_BUFFER_BYTES
    remaining_bytes: float = _MAX_READ_PASSES * (len(source) + _READ_BUFFER_BYTES)

    def read_buffer(offset: int, _point: object) -> bytes:
        nonlocal remaining_bytes
        buffer = source[offset : offset + buffer_size] if remaining_bytes >= 0 else b""
        remaining_bytes -= len(buffer)
        return buffer

    def should_cancel(_offset: int, has_error: bool) -> bool:
        nonlocal progress_count, error_count
        progress_count += 1
        error_count += has_error
        return progress_count > _MAX_PROGRESS_CALLS or error_count > _MAX_ERROR_RECOVERY_CALLS

    parser = tree_sitter.Parser(load_grammar(grammar))
    try:
        # Each callback must wait for the GIL while other threads run, so small sources omit `should_cancel`.
        if len(source) <= _MAX_SMALL_SOURCE_BYTES:
            tree = parser.parse(read_buffer)
        else:
            tree = parser.parse(read_buffer, progress_callback=should_cancel)
    except ValueError:
        return None
    if remaining_bytes < 0:
        return None
    remaining_bytes, buffer_size = inf, _TEXT_BUFFER_BYTES
    return tree.root_node


@cache
def load_grammar(grammar: Grammar) -> tree_sitter.Language:
    package = import_module(f"tree_sitter_{grammar.package}")
    return tree_sitter.Language(getattr(package, grammar.entry_point)())


@cache
def get_parser_fingerprint(grammar: Grammar | None) -> tuple[float, ...]:
    """Return a value for cache keys that changes when Pygments or `grammar` is upgraded. Neither is imported."""
    specs = [find_spec("pygments"), grammar and find_spec(f"tree_sitter_{grammar.package}")]
    return tuple(os.path.getmtime(spec.origin) for spec in specs if spec and spec.origin)
