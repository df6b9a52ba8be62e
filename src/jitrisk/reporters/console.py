"""Terminal capabilities (width, color, hyperlinks, encoding) and width-aware text helpers."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TextIO
lazy from urllib.parse import quote

lazy from rich.cells import cell_len, chop_cells

from jitrisk.text import encode, sanitize_line

_SGR_CODES = {"bold": "1", "dim": "2", "high": "1;31", "medium": "33", "critical": "1;35"}
_MIN_COLUMNS = 30
_FALLBACK_SIZE = (100, 24)
_ELLIPSIS = "..."


class Console:
    """Formats text for `stream`. It keeps no reference to the stream, so the hook can pickle it."""

    def __init__(self, stream: TextIO) -> None:
        self.is_interactive = stream.isatty() and os.environ.get("TERM") != "dumb"
        self.use_color = not os.environ.get("NO_COLOR") and (
            self.is_interactive or bool(os.environ.get("FORCE_COLOR"))
        )
        # Git redirects a hook's stdout to stderr, so query `stream` itself before the process's default.
        stream_columns = os.get_terminal_size(stream.fileno()).columns if self.is_interactive else 0
        self.width = max(_MIN_COLUMNS, stream_columns or shutil.get_terminal_size(_FALLBACK_SIZE).columns)
        self.bar_character = "█" if "█".encode(stream.encoding or "ascii", "ignore") else "#"

    def apply_style(self, text: str, style: str) -> str:
        """Return `text` in the ANSI codes for `style`, or unchanged if color is off or `style` has none."""
        if self.use_color and style in _SGR_CODES:
            return f"\x1b[{_SGR_CODES[style]}m{text}\x1b[0m"
        return text

    def format_link(self, text: str, root: str | None, path: str, line: int) -> str:
        """Return `text` as an OSC 8 hyperlink to `line` of `path` in the work tree `root`, if supported."""
        if not (root and self.is_interactive and self.use_color):
            return text
        url_path = quote(encode(f"{root.replace(os.sep, '/').lstrip('/')}/{path}"), safe="/:")
        return f"\x1b]8;;file:///{url_path}#{line}\x1b\\{text}\x1b]8;;\x1b\\"

    def wrap_text(self, text: str, indent: int = 0, style: str = "") -> list[str]:
        """Return `text` wrapped to the console's width, with each line indented and styled.

        Lines break only at spaces, so that a path can be copied, or within text that has wide characters.
        """
        available_width = self.width - indent
        # textwrap counts characters, not columns. Pad each wide character with NUL, which sanitized text lacks.
        padded = text if text.isascii() else "".join(char.ljust(cell_len(char), "\0") for char in text)
        lines = textwrap.wrap(padded, available_width, break_long_words=False, break_on_hyphens=False)
        if "\0" in padded:
            lines = [part for line in lines for part in chop_cells(line.replace("\0", ""), available_width)]
        return [" " * indent + self.apply_style(line, style) for line in lines]


def print_warnings(warnings: Iterable[str]) -> None:
    # Flush first, so that the warnings follow the report when stdout and stderr share a destination.
    sys.stdout.flush()
    for warning in warnings:
        print(f"jitrisk: warning: {sanitize_line(warning)}", file=sys.stderr)


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies. Only non-ASCII text imports rich."""
    return len(text) if text.isascii() else cell_len(text)


def truncate_to_width(text: str, max_width: int) -> str:
    """Return `text`, truncated with an ellipsis if it is wider than `max_width` columns."""
    if get_display_width(text) <= max_width:
        return text
    prefix_width = max_width - len(_ELLIPSIS)
    prefix = text[:prefix_width] if text.isascii() else chop_cells(text, prefix_width)[0]
    return prefix.rstrip() + _ELLIPSIS
