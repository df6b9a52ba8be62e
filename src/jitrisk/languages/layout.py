"""Reads the functions, imports and nesting around some lines of a file from one syntax tree."""

import re

from jitrisk.languages.functions import list_functions, parse_simplified
from jitrisk.languages.nesting import compute_nesting
from jitrisk.languages.registry import detect_language
lazy from jitrisk.languages.imports import list_imports

_IMPORT_HINT = rb"(?:\b|_)(?:import|include|use|using|require|alias|crate)"


def compute_layout(path: str, source: bytes, lines: list[int]) -> tuple[object, ...]:
    """Return the fields of `diff.layouts.Layout` for the sorted `lines` as plain values, or () without a tree."""
    parsed = parse_simplified(detect_language(path, source), source, lines)
    if parsed is None:
        return ()
    functions = list_functions(parsed, lines)
    nesting = compute_nesting(parsed.root, lines)

    # Compiling the query for imports takes longer than the parse, so it runs only if a line may be part of one.
    source_lines = source.split(b"\n")
    outer_lines = set(lines).difference(*(range(first, last + 1) for _, first, last in functions))
    hints = [source_lines[line - 1] for line in outer_lines if 0 < line <= len(source_lines)]
    hints += {nesting[line].ancestors.encode() for line in outer_lines}
    import_lines = frozenset(
        line
        for entry in (list_imports(parsed) if re.search(_IMPORT_HINT, b"\n".join(hints)) else ())
        # `app.use(require("a"))` is not only an import.
        if entry.names or source_lines[entry.first_line - 1].lstrip().startswith((entry.node.text or b"")[:6])
        for line in range(entry.first_line, entry.last_line + 1)
    )
    return list(map(tuple, functions)), import_lines, {line: tuple(value) for line, value in nesting.items()}
