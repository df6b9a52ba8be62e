"""Extracts the code from Jupyter notebooks. Only cell sources are hand-written; running one rewrites the rest."""

import json

from jitrisk.git.hunks import Hunk, apply_hunks
from jitrisk.named_tuple import NamedTuple

_PARSE_ERRORS = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


class _Cell(NamedTuple):
    cell_type: str
    source: str


def extract_code_cells(old_text: bytes, hunks: list[Hunk]) -> tuple[bytes, list[Hunk]] | None:
    """Return `old_text` and `hunks` with every line outside code cells blanked, which preserves line numbers.

    Return None if no cell changed its type or source. Return the arguments unchanged if the file does not
    have Jupyter's layout.
    """
    new_text = apply_hunks(old_text, hunks)
    try:
        old_cells, new_cells = _parse_cells(old_text), _parse_cells(new_text)
    except _PARSE_ERRORS:
        return old_text, hunks
    if old_cells == new_cells:
        return None
    old_lines, new_lines = _extract_code_lines(old_text, old_cells), _extract_code_lines(new_text, new_cells)
    if old_lines is None or new_lines is None:
        return old_text, hunks

    old_code = b"\n".join(old_lines)
    code_hunks = [
        Hunk(
            old_start,
            old_lines[old_start - 1 : old_start - 1 + len(removed)],
            new_start,
            new_lines[new_start - 1 : new_start - 1 + len(added)],
        )
        for old_start, removed, new_start, added in hunks
    ]
    # If a cell changes its type, lines outside every hunk become code or stop being code. Use the raw diff then.
    if apply_hunks(old_code, code_hunks).rstrip() != b"\n".join(new_lines).rstrip():
        return old_text, hunks
    return old_code, code_hunks


def _parse_cells(text: bytes) -> list[_Cell]:
    cells = json.loads(text)["cells"] if text else []
    return [_Cell(cell["cell_type"], "".join(cell["source"])) for cell in cells]


def _extract_code_lines(text: bytes, cells: list[_Cell]) -> list[bytes] | None:
    """Return the lines of `text`, with the source lines of code cells decoded and all others blank.

    Return None unless each source line has its own line in `text`, as when a tool saved it without indentation.
    """
    lines = text.split(b"\n")
    code_lines = [b""] * len(lines)
    start = 0
    for cell in cells:
        if not cell.source:
            continue
        key_indexes = (index for index in range(start, len(lines)) if lines[index].strip() == b'"source": [')
        if (key_index := next(key_indexes, None)) is None:
            return None
        start = key_index + 1
        source_lines = _decode_string_lines(lines, start)
        if source_lines is None or "".join(source_lines) != cell.source:
            return None
        if cell.cell_type == "code":
            code_lines[start : start + len(source_lines)] = [
                line.rstrip().replace("\n", " ").encode(errors="replace") for line in source_lines
            ]
    return code_lines


def _decode_string_lines(lines: list[bytes], start: int) -> list[str] | None:
    """Decode the consecutive JSON strings, one on each line, from index `start`. Return None if one is invalid."""
    strings: list[str] = []
    for index in range(start, len(lines)):
        line = lines[index].strip()
        if not line.startswith(b'"'):
            break
        try:
            strings.append(json.loads(line.removesuffix(b",")))
        except ValueError:
            return None
    return strings
