"""Parses numbers written with a decimal point or comma, with thousands separators, or as words such as `yes`."""

import math
import re
from contextlib import suppress

_DECIMAL_MARKS = ".,"
_THOUSANDS_SEPARATORS = ", '’\u00a0\u202f"
# A number whose decimal mark is a point.
_NUMBER = re.compile(
    rf"[-+−]?(?=\.?\d)(?:[1-9]\d{{0,2}}(?:[{_THOUSANDS_SEPARATORS}]\d{{3}})+|\d*)"
    r"(?:\.\d*)?(?:[eE][-+]?\d+)?(?:\s?%)?"
)
_SWAP_POINT_AND_COMMA = str.maketrans(".,", ",.")
_TO_FLOAT_SYNTAX = str.maketrans("−", "-", _THOUSANDS_SEPARATORS)
_VALUES_BY_WORD = dict.fromkeys(["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null"], math.nan)
_VALUES_BY_WORD |= {"true": 1, "yes": 1, "false": 0, "no": 0}
_VALUES_BY_WORD |= {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}


def normalize_number(cell: str, decimal_mark: str) -> str:
    """Return `cell` with a decimal point, no thousands separators and the same digits, or "" for a non-number."""
    with_point = cell if decimal_mark == "." else cell.translate(_SWAP_POINT_AND_COMMA)
    return with_point.translate(_TO_FLOAT_SYNTAX) if _NUMBER.fullmatch(with_point) else ""


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark. Words such as `yes` do not count."""
    return any(normalize_number(cell.strip(), mark) for mark in _DECIMAL_MARKS)


def parse_numbers(cells: list[str], decimal_mark: str = ".") -> list[float | None]:
    """Return the value of each of `cells`: NaN for a missing value such as `n/a`, and None for other text."""
    # Calling float() directly is ten times as fast. It would wrongly accept "8_0" and the other decimal mark.
    joined_cells = "".join(cells)
    other_mark = "," if decimal_mark == "." else "."
    if "_" not in joined_cells and other_mark not in joined_cells:
        with suppress(ValueError):
            return [float(cell.replace(decimal_mark, ".") or "nan") for cell in cells]
    values_by_cell = {cell: _VALUES_BY_WORD.get(cell.lower()) for cell in set(cells)}
    for cell in values_by_cell:
        if number := normalize_number(cell, decimal_mark):
            values_by_cell[cell] = float(number[:-1]) / 100 if number.endswith("%") else float(number)
    return [values_by_cell[cell] for cell in cells]


def detect_decimal_mark(cells: list[str]) -> str | None:
    """Return the decimal mark of the first unambiguous number in `cells`, if any. "1,234" is ambiguous."""
    for cell in cells:
        if "." in cell or "," in cell:
            valid_marks = [mark for mark in _DECIMAL_MARKS if normalize_number(cell, mark)]
            if len(valid_marks) == 1:
                return valid_marks[0]
    return None
