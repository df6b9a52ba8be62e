"""A user's table, whose columns are converted to strings, numbers or dates on demand."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jitrisk.errors import JitriskError, format_suggestion
from jitrisk.named_tuple import NamedTuple
from jitrisk.tables.numbers import detect_decimal_mark, is_number, normalize_number, parse_numbers
from jitrisk.tables.write import unescape_formula
from jitrisk.text import format_count
from jitrisk.wqs.marginal import FloatArray

_YEAR_LAST_DATE = re.compile(r"(?P<first>\d\d?)(?P<separator>[./-])(?P<second>\d\d?)(?P=separator)\d\d")
_MAX_COLUMNS_FOR_SUGGESTION = 100
_MAX_QUOTED_CELL_LENGTH = 60


class ParsedColumn(NamedTuple):
    values: FloatArray  # NaN for a missing or invalid cell
    invalid_rows: list[int]  # the indexes of the cells that are neither numbers nor missing values


@dataclass(eq=False)
class InputTable:
    """Methods accept a column's `name` in any letter case. Errors are JitriskErrors that give the line number."""

    #: The table's name in messages, such as its path.
    name: str
    header: list[str]
    #: The cells with the types that pandas inferred. The columns are numbered from 0.
    frame: pd.DataFrame
    #: Returns the column at an index without type inference, so that "007" is not converted to 7.
    get_raw_column: Callable[[int], pd.Series[Any]]
    #: Each row's 1-based line number in the file. For in-memory data, the 0-based row indexes.
    line_numbers: Sequence[int]
    separator: str = ","
    warnings: list[str] = field(default_factory=list)
    #: The columns that the file declares as categorical.
    nominal_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        """Give each column a unique name. Columns with neither a header nor values are omitted."""
        self.column_indexes: dict[str, int] = {}
        self._parsed_columns: dict[str, ParsedColumn] = {}
        for index, name in enumerate(self.header):
            if name and self.header.count(name) > 1:
                occurrence = self.header[: index + 1].count(name)
                self.column_indexes[f"{name} ({occurrence})"] = index
            elif name or self.frame[index].notna().any():
                self.column_indexes[name or f"column {index + 1}"] = index
        self.columns = list(self.column_indexes)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __contains__(self, name: str) -> bool:
        return bool(self._list_matching_columns(name))

    def find_column(self, name: str) -> str:
        """Return the item of `columns` that matches `name`. Raise JitriskError unless exactly one does."""
        matches = self._list_matching_columns(name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise JitriskError(
                f"'{name}' could be {' or '.join(matches)} in {self.name}. "
                "Give the exact name, or keep only one of these columns."
            )
        if len(self.columns) > _MAX_COLUMNS_FOR_SUGGESTION:
            advice = "Check the header."
        else:
            advice = format_suggestion(name, map(str.lower, self.columns))
        raise JitriskError(f"{self.name} has no column '{name}'. {advice}")

    def describe_row(self, row: int) -> str:
        """Return the location of `row` for a message: "data.csv, line 12", or "row 10" for in-memory data."""
        is_from_file = self.line_numbers[0] > 0
        return f"{self.name}, line {self.line_numbers[row]}" if is_from_file else f"row {row}"

    def describe_rows(self, row_mask: ArrayLike) -> str:
        """Return a phrase such as "2 rows (first: data.csv, line 12)" for the rows in `row_mask`."""
        rows = np.flatnonzero(row_mask)
        return f"{format_count(len(rows), 'row')} (first: {self.describe_row(int(rows[0]))})"

    def get_strings(self, name: str) -> list[str]:
        """Return the cells of the column `name`, without surrounding whitespace or formula escaping."""
        index = self.column_indexes[self.find_column(name)]
        column = self.frame[index]
        if not isinstance(column.dtype, pd.StringDtype):
            column = self.get_raw_column(index)[: len(self)]  # The raw column includes any footer rows.
        return [unescape_formula(cell.strip()) for cell in column.to_numpy(object, na_value="").tolist()]

    def is_numeric(self, name: str) -> bool:
        """Return whether at least half of the non-missing cells in the column `name` are numbers."""
        values, invalid_rows = self.parse_column(name)
        return int(np.count_nonzero(~np.isnan(values))) >= max(len(invalid_rows), 1)

    def get_numbers(self, name: str, required: bool = False) -> FloatArray:
        """Return the column `name` as floats, with 1 for `true` or `yes` and NaN for a missing value.

        Raise JitriskError for any other text and, if `required`, for a value that is not finite.
        """
        values, invalid_rows = self.parse_column(name)
        if invalid_rows:
            problem = "is not a number. Correct the cell, or remove the row"
            raise self._create_cell_error(name, invalid_rows[0], problem)
        if required and not (is_finite := np.isfinite(values)).all():
            problem = "is not a finite number. Fill the cell, or remove the row"
            raise self._create_cell_error(name, int(is_finite.argmin()), problem)
        return values.copy()

    def parse_column(self, name: str) -> ParsedColumn:
        """Parse the column `name` as numbers. Cells that are not numbers are listed in the result."""
        name = self.find_column(name)
        column = self.frame[self.column_indexes[name]]
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.nan)
            # If the separator is not a comma, "1.200" may mean 1200, unless some value has a fourth decimal.
            if self.separator == "," or column.dtype.kind != "f" or (abs(values - values.round(3)) > 0).any():
                return ParsedColumn(values, [])
        if name not in self._parsed_columns:
            cells = self.get_strings(name)
            numbers = parse_numbers(cells, self._choose_decimal_mark(name, cells))
            invalid_rows = [row for row, number in enumerate(numbers) if number is None]
            self._parsed_columns[name] = ParsedColumn(np.array(numbers, float), invalid_rows)
        return self._parsed_columns[name]

    def get_normalized_strings(self, name: str) -> list[str]:
        """Return `get_strings(name)`, with decimal points and no thousands separators if the column is numeric."""
        cells = self.get_strings(name)
        if not self.is_numeric(name):
            return cells
        decimal_mark = self._choose_decimal_mark(name, cells)
        is_normalized = decimal_mark == "." and re.fullmatch("[-0-9.e]*", "".join(cells))
        return cells if is_normalized else [normalize_number(cell, decimal_mark) or cell for cell in cells]

    def get_dates(self, name: str) -> pd.DatetimeIndex:
        """Return the column `name` as dates in UTC. A date without a time zone is assumed to be in UTC."""
        cells = self.get_strings(name)
        matches = {row: match for row, cell in enumerate(cells) if (match := _YEAR_LAST_DATE.match(cell))}
        is_day_first = any(
            int(match["first"]) > 12 or match["separator"] == "." for match in matches.values()
        )
        is_month_first = any(int(match["second"]) > 12 for match in matches.values())
        if matches and is_day_first == is_month_first:
            problem = "could be day or month first. Write dates as 2024-01-31"
            raise self._create_cell_error(name, min(matches), problem)
        dates = pd.to_datetime(cells, utc=True, errors="coerce", format="ISO8601")
        if dates.hasnans:
            dates = pd.to_datetime(cells, utc=True, errors="coerce", format="mixed", dayfirst=is_day_first)
        if dates.hasnans:
            problem = "is not a date. Write dates as 2024-01-31"
            raise self._create_cell_error(name, int(dates.isna().argmax()), problem)
        return dates

    def _list_matching_columns(self, name: str) -> list[str]:
        if name in self.column_indexes:
            return [name]
        key = name.strip().casefold()
        return [
            column
            for column, index in self.column_indexes.items()
            if key in (column.casefold(), self.header[index].casefold())
        ]

    def _create_cell_error(self, name: str, row: int, problem: str) -> JitriskError:
        cell = self.get_strings(name)[row][:_MAX_QUOTED_CELL_LENGTH]
        return JitriskError(f"{self.describe_row(row)}: '{cell}' in column '{name}' {problem}.")

    def _choose_decimal_mark(self, name: str, cells: list[str]) -> str:
        """Return the decimal mark of the column `name`, from its `cells` or else from the other columns."""
        if self.separator == "," and "," not in "".join(cells):
            return "."
        if decimal_mark := detect_decimal_mark(cells):
            return decimal_mark
        ambiguous_rows = [
            row for row, cell in enumerate(cells) if ("." in cell or "," in cell) and is_number(cell)
        ]
        if not ambiguous_rows:
            return "."
        if len(self._unambiguous_decimal_marks) == 1:
            return next(iter(self._unambiguous_decimal_marks))
        # Three decimals in every cell is typical of program output, and either mark gives the same ranking.
        if self.separator == "," or all("." in cell for cell in cells if cell):
            return "."
        is_mostly_text = parse_numbers(cells).count(None) > len(cells) / 2
        if is_mostly_text:
            return "."
        raise self._create_cell_error(
            name,
            ambiguous_rows[0],
            "could have a decimal mark or a thousands separator. "
            "Save the table with commas between cells, decimal points and no thousands separators",
        )

    @cached_property
    def _unambiguous_decimal_marks(self) -> set[str]:
        """The decimal marks detected in the columns that are entirely numeric."""
        marks = set()
        for cells in map(self.get_strings, self.columns):
            mark = detect_decimal_mark(cells)
            if mark and None not in parse_numbers(cells, mark):
                marks.add(mark)
        return marks
