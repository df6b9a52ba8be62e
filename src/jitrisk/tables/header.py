"""Finds the header row of a sheet, which may follow title rows."""

from collections import Counter
from itertools import islice

from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
from jitrisk.tables.numbers import is_number, parse_numbers
from jitrisk.tables.sheet import SAMPLE_ROW_COUNT, Sheet
from jitrisk.tables.write import unescape_formula


class TableHeader(NamedTuple):
    line_number: int
    names: list[str]  # "" for an unnamed column


def find_header(sheet: Sheet) -> TableHeader:
    """Return the first row of `sheet` that names every column in use.

    The first column may be unnamed, as it is in the output of pandas and R.
    """
    sample = list(islice(sheet.iter_rows(), SAMPLE_ROW_COUNT))
    if not sample:
        raise JitriskError(f"{sheet.name} is empty. Check the program that wrote it.")
    line_numbers = [line_number for line_number, _, _ in sample]
    rows = [cells for _, cells, _ in sample]
    for index, (_, cells, raw_text) in enumerate(sample[:-1]):
        if _is_r_header(cells, raw_text, rows[index + 1 :], sheet.separator):
            cells.insert(0, "")
    filled_columns = [{column for column, cell in enumerate(cells) if cell.strip()} for cells in rows]
    index = _find_first_complete_row(filled_columns)

    next_row = rows[index + 1] if index + 1 < len(rows) else []
    cells_above_numbers = [
        cell.strip() for cell, cell_below in zip(rows[index], next_row, strict=False) if is_number(cell_below)
    ]
    name_count = sum(map(_is_column_name, cells_above_numbers))
    looks_like_data = name_count == 0 or name_count < len(cells_above_numbers) / 2
    # If the header leaves a column unnamed, the first complete row is data and the header precedes it.
    follows_partial_header = (
        index > 0
        and len(filled_columns[index - 1]) > max(1, len(filled_columns[index]) / 2)
        and not any(map(is_number, rows[index - 1]))
    )
    if looks_like_data and cells_above_numbers and follows_partial_header:
        index -= 1
    elif looks_like_data and any(map(is_number, rows[index])):
        raise JitriskError(
            f"{sheet.name}, line {line_numbers[index]} contains numbers, and no line above it names every "
            "column. Add a header (`lizard --csv` writes one with -V)."
        )
    return TableHeader(line_numbers[index], [unescape_formula(cell.strip()) for cell in rows[index]])


def _is_r_header(cells: list[str], raw_text: bytes, later_rows: list[list[str]], separator: str) -> bool:
    """Return whether `cells` is a header from R's write.table, which has no cell above the row names."""
    # In an unquoted, comma-separated file, an extra cell in each row is more likely due to a decimal comma.
    has_r_syntax = raw_text.startswith(b'"') or (separator in "\t " and len(cells) > 1)
    return (
        has_r_syntax
        and {len(row) for row in later_rows if row[-1]} == {len(cells) + 1}
        and any(map(is_number, later_rows[0]))
    )


def _find_first_complete_row(filled_columns: list[set[int]]) -> int:
    """Return the index of the first row that fills every column, except column 0, that half the rows fill.

    `filled_columns` has the indexes of each row's non-blank cells. The default is 0.
    """
    fill_counts = Counter(column for columns in filled_columns for column in columns)
    required_columns = {
        column for column, count in fill_counts.items() if column > 0 and count >= len(filled_columns) / 2
    }
    min_cell_count = 1 if required_columns else min(2, len(fill_counts))
    for index, columns in enumerate(filled_columns):
        if columns >= required_columns and len(columns) >= min_cell_count:
            return index
    return 0


def _is_column_name(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a word with a numeric value, such as `n/a` or `yes`."""
    return not is_number(cell) and parse_numbers([cell]) == [None]
