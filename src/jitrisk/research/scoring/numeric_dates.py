"""Detects dates that are stored as numbers: spreadsheet serial numbers, Unix times and YYYYMMDD."""

import re

import numpy as np

from jitrisk.wqs.marginal import FloatArray

# Each range covers the years 1995 to 2039.
_SERIAL_RANGE = (34_700, 51_136)
_COMPACT_DATE_RANGE = (19_950_101, 20_400_101)
_UNIX_TIME_RANGES = [(788_918_400 * scale, 2_208_988_800 * scale) for scale in (1, 10**3, 10**6, 10**9)]
_DATE_WORD = re.compile(
    r"last|first|latest|since|until|when|due|at|on|day|dat(e|um)\w*|[acm]?time|epoch|ts|\w{3,}ed"
)
_QUANTITY_WORD = re.compile(
    r"[nsl]?loc|lines|bytes|chars|tokens|size|count|num|number|total|sum|volume|effort|cost"
    r"|duration|elapsed|[mnu]s|seconds"
)
_MIN_DISTINCT_VALUES = 5


def is_numeric_date(name: str, values: FloatArray) -> bool:
    """Return whether the column `name`, which is in snake case, has dates as its `values`.

    Metrics rarely stay in the narrow range of serial numbers or of YYYYMMDD, so several distinct values there
    suffice. Fewer values, and Unix times, also need a `name` that suggests a date.
    """
    words = name.split("_")
    dates = np.unique(values[np.isfinite(values) & (values != 0)])  # Zero is a common value for "never".
    if not len(dates) or any(map(_QUANTITY_WORD.fullmatch, words)):
        return False
    if any(map(_DATE_WORD.fullmatch, words)):
        ranges = [_SERIAL_RANGE, _COMPACT_DATE_RANGE, *_UNIX_TIME_RANGES]
    else:
        ranges = [_SERIAL_RANGE, _COMPACT_DATE_RANGE] if len(dates) >= _MIN_DISTINCT_VALUES else []
    return any(start <= dates[0] and dates[-1] < end for start, end in ranges)
