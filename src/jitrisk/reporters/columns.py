"""Aligns short rows in columns, for the terminal and for Markdown, without importing rich."""

from collections.abc import Container, Sequence
from itertools import starmap

from jitrisk.reporters.console import get_display_width
from jitrisk.text import sanitize_line


def align_columns(rows: Sequence[Sequence[str]], right_aligned: Container[int]) -> list[str]:
    """Return a sanitized line for each of `rows`. The columns with an index in `right_aligned` hold numbers."""
    cell_rows = [list(map(sanitize_line, row)) for row in rows]
    widths = [max(map(get_display_width, column)) for column in zip(*cell_rows, strict=True)]

    def pad_cell(index: int, cell: str) -> str:
        padding = " " * (widths[index] - get_display_width(cell))
        return padding + cell if index in right_aligned else cell + padding

    return ["  ".join(starmap(pad_cell, enumerate(row))).rstrip() for row in cell_rows]


def format_markdown_table(rows: Sequence[Sequence[str]], right_aligned: Container[int]) -> str:
    """Return a table whose header is the first of `rows`. The caller escapes the cells, except for pipes."""
    header, *body = rows
    delimiters = ["--:" if index in right_aligned else ":--" for index in range(len(header))]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (header, delimiters, *body)
    )
