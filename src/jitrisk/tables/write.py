"""Writes output files atomically, and writes CSV that is safe from formula injection in spreadsheets."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from jitrisk.errors import JitriskError
from jitrisk.text import encode, sanitize_line

# This also matches after leading apostrophes, so that `unescape_formula` is the exact inverse of the escaping.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@＝＋－＠])")
_SIGNED_NUMBER = re.compile(r"[-+](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_SPECIAL_VALUES = {"None": "", "nan": "", "<NA>": "", "NaT": "", "True": "1", "False": "0"}
# Most lines need no escaping or quoting. One search of the whole line is faster than a check of each cell.
_LINE_MAY_NEED_ESCAPING = re.compile(r"""[";\t\r\n]|,(?:['\s=+@＝＋－＠]|-(?![0-9]+(?:\.[0-9]+)?,))""")


@contextmanager
def open_output(path: str | Path | None) -> Iterator[BinaryIO]:
    """Yield a binary stream to `path`, or to stdout if `path` is None or "-".

    A regular file is replaced only if the block succeeds.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    if Path(path).exists() and not Path(path).is_file():
        with open(path, "wb") as stream:  # A pipe or a device cannot be replaced.
            yield stream
        return
    target_path = Path(path).resolve()
    temp_path = target_path.with_name(f".jitrisk-{os.urandom(6).hex()}.tmp")
    try:
        temp_path.touch(exist_ok=False)
    except OSError as error:
        raise JitriskError(f"cannot write {path}: {error.strerror}. Check its directory.") from error
    try:
        if target_path.exists():
            shutil.copymode(target_path, temp_path)
        with temp_path.open("wb") as stream:
            yield stream
        temp_path.replace(target_path)
    finally:
        temp_path.unlink(missing_ok=True)


def write_csv(stream: BinaryIO, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Write `header` and `rows` as UTF-8 CSV with full precision. None and NaN become empty, and True becomes 1.

    For a DataFrame: `write_csv(stream, frame.columns, frame.itertuples(index=False, name=None))`.
    """
    is_terminal = stream.isatty()
    for row in chain([header], rows):
        cells = [cell if isinstance(cell, str) else _format_value(cell) for cell in row]
        line = ",".join(cells)
        has_comma_in_cell = line.count(",") >= len(cells)
        if has_comma_in_cell or _LINE_MAY_NEED_ESCAPING.search(f",{line},"):
            line = ",".join(map(_escape_cell, cells))
        # A single empty cell is quoted, because readers skip a blank line.
        stream.write(encode(sanitize_line(line) if is_terminal else line or '""') + b"\n")


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophe that `write_csv` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _format_value(value: object) -> str:
    text = str(value)
    return _SPECIAL_VALUES.get(text, text.removesuffix(".0") if isinstance(value, float) else text)


def _escape_cell(cell: str) -> str:
    if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        cell = "'" + cell
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
