"""Lists the imports in a syntax tree.

Each pattern of `imports.scm` captures the statement as `@import`, and one of these:

- `@module`, optionally with an imported `@name` and a local `@alias`. `(#set! name "default")` gives a fixed
  imported name, and `(#set! alias "basename")` binds the last component of the module if there is no `@alias`.
- `@path`: a qualified name whose last component is imported, with groups and aliases, as in `a::{b, c as d}`.
"""

import re
from collections.abc import Iterator

lazy import tree_sitter

from jitrisk.languages.nodes import get_line_range, get_text
from jitrisk.languages.parser import ParsedSource, is_comment_node
from jitrisk.languages.queries import QueryMatch, run_query
from jitrisk.named_tuple import NamedTuple

_ALIAS_KEYWORDS = ("as", "=>")

type _Node = tree_sitter.Node


class Import(NamedTuple):
    """What one statement imports from one module. A statement that names several modules has several."""

    node: _Node
    """The statement, or the call in `require("a")`."""
    first_line: int
    last_line: int
    module: str
    """The module or path as written, without quotes: `..models`, `./a.js`, `java.util` in `java.util.List`."""
    names: list[tuple[str, str]]
    """Pairs of imported name and local name. The imported name is empty for the module itself, or `*` for all."""
    module_line: int


class _ImportedName(NamedTuple):
    module: str
    module_node: _Node
    name: str
    alias: str


def list_imports(parsed: ParsedSource) -> list[Import]:
    """Return the imports in `parsed`, at any depth, in source order."""
    imports: dict[tuple[int, str], Import] = {}
    for match in run_query(parsed, "imports"):
        node = match.captures["import"][0]
        path_node = match.get_node("path")
        for module, module_node, name, alias in (
            _expand_path(path_node) if path_node else [_read_match(match)]
        ):
            module_line, _ = get_line_range(module_node)
            entry = imports.setdefault(
                (node.start_byte, module), Import(node, *get_line_range(node), module, [], module_line)
            )
            if name or alias:
                entry.names.append((name, alias or name))
    return sorted(imports.values(), key=lambda entry: (entry.node.start_byte, entry.module_line))


def _read_match(match: QueryMatch) -> _ImportedName:
    module_node = match.captures["module"][0]
    module = get_text(module_node).strip("\"'`<>")
    name = get_text(match.get_node("name")) or match.settings.get("name") or ""
    alias = get_text(match.get_node("alias"))
    if not alias and match.settings.get("alias") == "basename":
        alias = re.sub(r"/v\d+$", "", module).rpartition("/")[2]  # A major version is not part of the name.
    return _ImportedName(module, module_node, name, alias)


def _expand_path(path_node: _Node) -> Iterator[_ImportedName]:
    """Yield each name that `path_node` imports: `b` from `a` and `d` from `a::c` for `a::{b, c::d}`."""
    prefixes: list[list[str]] = [[]]  # The components and separators before each open brace.
    tokens: list[str] = []
    alias, is_alias = "", False
    for text in [*_iter_path_tokens(path_node), ";"]:
        if text == "{":
            prefixes.append(prefixes[-1] + tokens)
            tokens = []
        elif text in (",", "}", ";"):
            if tokens:
                *module_tokens, name = prefixes[-1] + tokens
                if name == "self" and len(module_tokens) > 1:
                    *module_tokens, name = module_tokens[:-1]
                module = "".join(module_tokens[:-1]).lstrip("\\")
                name = "*" if name == "_" else name
                if module:
                    yield _ImportedName(module, path_node, name, alias)
                else:
                    yield _ImportedName(name, path_node, "", alias or name)
            tokens, alias, is_alias = [], "", False
            if text == "}" and len(prefixes) > 1:
                prefixes.pop()
        elif text in _ALIAS_KEYWORDS:
            is_alias = True
        elif is_alias:
            alias = text
        else:
            tokens.append(text)


def _iter_path_tokens(path_node: _Node) -> Iterator[str]:
    """Yield the text of the leaves of `path_node`, except comments and keywords such as `import`."""
    stack = [path_node]
    while stack:
        node = stack.pop()
        if is_comment_node(node.type):
            continue
        if node.child_count:
            stack += reversed(node.children)
        elif node.is_named and "." in (text := get_text(node)):  # Elixir's `A.B` is one leaf.
            yield from re.split(r"(\.)", text)
        elif node.is_named or not node.type.isalpha() or node.type in _ALIAS_KEYWORDS:
            yield get_text(node)
