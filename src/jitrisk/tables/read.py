"""Reads the rows between a sheet's header and its footer into an `InputTable`."""

import io
import math
import re
import warnings
from collections import deque
from copy import replace
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from jitrisk.errors import JitriskError
from jitrisk.tables.header import find_header
from jitrisk.tables.sheet import Sheet
from jitrisk.tables.table import InputTable
from jitrisk.text import format_count

_TOTAL_LABEL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_AVERAGE_LABEL = re.compile(r"\s*(averages?|avg\.?|mean|mittelwert|durchschnitt):?\s*", re.IGNORECASE)
_MAX_FOOTER_ROWS = 2  # a total and an average
_MIN_ROWS_ABOVE_FOOTER = 2


def read_table(source: str | Path | Sheet) -> InputTable:
    """Read the table in `source`, without title rows or footer rows. Raise JitriskError if it is malformed."""
    sheet = source if isinstance(source, Sheet) else Sheet(source)
    header_line_number, header = find_header(sheet)
    column_count = len(header)
    min_cell_count = max(index for index, name in enumerate(header) if name) + 1
    line_numbers = []
    body = io.BytesIO()
    last_rows: deque[list[str]] = deque(maxlen=_MAX_FOOTER_ROWS)
    for line_number, cells, raw_text in sheet.iter_rows():
        if line_number <= header_line_number:
            continue
        if len(cells) < min_cell_count or "".join(cells[column_count:]).strip():
            raise JitriskError(
                f"{sheet.name}, line {line_number}: {format_count(len(cells), 'cell')}, "
                f"but the header on line {header_line_number} has {column_count}. "
                f"Correct or remove the line; a cell that contains {sheet.separator!r} needs quotes."
            )
        line_numbers.append(line_number)
        last_rows.append(cells)
        padding = sheet.separator.encode() * (column_count - len(cells))
        body.write(raw_text + padding + b"\n")
    if not line_numbers:
        raise JitriskError(f"{sheet.name} has a header but no rows. Check the program that wrote it.")

    # The second parse, in which every cell stays a string, runs only if a column needs it.
    get_raw_frame = cache(lambda: _parse_body(body, sheet, column_count, dtype=object))
    table = InputTable(
        name=sheet.name,
        header=header,
        frame=_parse_body(body, sheet, column_count, dtype=None),
        get_raw_column=lambda index: get_raw_frame()[index],
        line_numbers=line_numbers,
        separator=sheet.separator,
        warnings=sheet.warnings,
        nominal_columns=sheet.nominal_columns,
    )
    return _remove_footer(table, list(last_rows))


def _parse_body(body: io.BytesIO, sheet: Sheet, column_count: int, dtype: type | None) -> pd.DataFrame:
    body.seek(0)
    # pandas stores strings with pyarrow if that is installed, and pyarrow rejects invalid UTF-8.
    with warnings.catch_warnings(action="ignore"), pd.option_context("mode.string_storage", "python"):
        return pd.read_csv(  # type: ignore[no-any-return]
            body,
            sep=sheet.separator,
            header=None,
            usecols=range(column_count),
            dtype=dtype,
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
            encoding_errors="surrogateescape",
            **sheet.csv_options,
        )


def _remove_footer(table: InputTable, last_rows: list[list[str]]) -> InputTable:
    """Return `table` without trailing totals and averages. `last_rows` has the cells of its last rows."""
    row_count = len(table)
    for footer_start in range(max(row_count - len(last_rows), _MIN_ROWS_ABOVE_FOOTER), row_count):
        footer_rows = enumerate(last_rows[footer_start - row_count :], footer_start)
        if all(_is_aggregate_row(table, row, cells, footer_start) for row, cells in footer_rows):
            table.warnings += [
                f"{table.name}, line {line_number} sums up those above, so is left out."
                for line_number in table.line_numbers[footer_start:]
            ]
            return replace(
                table, frame=table.frame[:footer_start], line_numbers=table.line_numbers[:footer_start]
            )
    return table


def _is_aggregate_row(table: InputTable, row: int, cells: list[str], data_row_count: int) -> bool:
    """Return whether `row`, which has `cells`, is the total or the average of the first `data_row_count` rows.

    The values are verified as well as the label, because a table of functions may end in one named `sum`.
    """
    is_total = any(map(_TOTAL_LABEL.fullmatch, cells))
    if not is_total and not any(map(_AVERAGE_LABEL.fullmatch, cells)):
        return False
    column_matches = []
    for name in table.columns:
        column = table.parse_column(name).values
        data_values = column[:data_row_count]
        data_values = data_values[np.isfinite(data_values)]
        footer_value = column[row]
        if not len(data_values) or not math.isfinite(footer_value) or (is_total and footer_value == 0):
            continue
        expected = data_values.sum() if is_total else data_values.mean()
        tolerance = 0 if is_total else _get_rounding_tolerance(footer_value)
        column_matches.append(math.isclose(expected, footer_value, rel_tol=1e-6, abs_tol=tolerance))
    # A rounded average can match in one column by chance, so it must match in all of them.
    return any(column_matches) and (is_total or all(column_matches))


def _get_rounding_tolerance(value: float) -> float:
    """Return slightly more than half a unit in the last decimal digit of `value`."""
    exponent = int(Decimal(f"{value:.9g}").as_tuple().exponent)
    return 0.501 * 10.0**exponent
