"""Prints tables and progress bars for the research commands. Untrusted text is never parsed as markup."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from jitrisk.reporters import markdown_escaping
from jitrisk.text import sanitize_line

_MARKUP_FREE_TEXT = re.compile(r"(?:[^\W_]|[ ,'%()+-]|[.:](?![^\d ]))*")


def print_line(line: str = "", style: str = "") -> None:
    """Print `line` on stdout, sanitized, in the rich `style`."""
    Console().print(Text(sanitize_line(line), style), soft_wrap=True)


def print_warning(line: str) -> None:
    Console(stderr=True).print(Text(f"jitrisk: {sanitize_line(line)}", "yellow"), soft_wrap=True)


def print_table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    left_aligned_columns: Sequence[int] = (0,),
    markdown: bool = False,
) -> None:
    """Print a table. Columns are right-aligned unless their index is in `left_aligned_columns`.

    A long cell wraps in a terminal, and is never truncated.
    """
    if markdown:
        _print_markdown_table(title, header, rows, left_aligned_columns)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(
            Text(sanitize_line(name)),
            justify="left" if index in left_aligned_columns else "right",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(sanitize_line(cell)) for cell in row))
    if title:
        print_line(title, "bold")
    console = Console()
    if console.is_terminal:
        console.print(table)
        console.print()
    else:
        for line in console.render_lines(table, console.options.update(width=10_000), pad=False):
            print("".join(segment.text for segment in line).rstrip())
        print()


def _print_markdown_table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    left_aligned_columns: Sequence[int],
) -> None:
    if title:
        print(_escape_markdown(title), end="\n\n")
    delimiter_row = [":--" if index in left_aligned_columns else "--:" for index in range(len(header))]
    for cells in (
        map(_escape_markdown, header),
        delimiter_row,
        *(map(_escape_markdown, row) for row in rows),
    ):
        # In a Markdown table, a pipe must be escaped even inside a code span.
        print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|")
    print()


def _escape_markdown(cell: str | Text) -> str:
    """Return `cell` in a code span, which disables Markdown and HTML, unless it has only words and numbers."""
    text = sanitize_line(str(cell))
    return text if _MARKUP_FREE_TEXT.fullmatch(text) else markdown_escaping.format_code_span(text)


def track_progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a progress bar if stderr is a terminal. `label` is not escaped and must be trusted."""
    console = Console(stderr=True)
    yield from track(items, label, total, console=console, transient=True) if console.is_terminal else items
