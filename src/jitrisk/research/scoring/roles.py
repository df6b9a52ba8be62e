"""Detects the columns that are not metrics, by their values and by the names that common tools use."""

import re
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from jitrisk.research.scoring.numeric_dates import is_numeric_date
from jitrisk.tables.table import InputTable
from jitrisk.wqs.marginal import FloatArray


class ColumnRole(StrEnum):
    """What a column that is not a metric contains. The "Not scored" warning shows the values."""

    ID = "id"
    DATE_OR_POSITION = "date or position"
    LABEL = "label"
    BIT_MASK = "bit mask"
    CATEGORY = "category"
    TEXT = "text"
    EMPTY = "empty"


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+|#")
# The name patterns are matched against the result of `to_snake_case`.
_NAME_PATTERNS = frozendict(
    {
        ColumnRole.ID: re.compile(
            r"(.+_)?(id|uuid|hash|sha)|key|index|idx|row|nr|#|column_1|unnamed_0|commit"
        ),
        ColumnRole.DATE_OR_POSITION: re.compile(
            r"(.+_|commit|author)?(date|timestamp)|year|month(_index)?|version|release|(start|end)?_?line|start|end"
            r"|created|updated|(created|updated|modified|changed|closed|merged|committed)_(at|on)|(commit|author)_?time"
        ),
        # Prediction targets. `fix_bug` and `numberOfBugsFoundUntil` are known at prediction time: they are metrics.
        ColumnRole.LABEL: re.compile(
            r"((is|has|contains|real|heu|n|num|number_of|post|post_release|non_trivial|major|critical|high_priority)_?)?"
            r"(bugs?|buggy|defects?|defective|faults?|faulty)(_?(count|cnt|num|density|prone|inducing|its|adhoc))?"
            r"|(.+_)?label|(label|induces|adhoc|pascarella|fix_date)_.+|class|target|post|error_(count|density)"
        ),
        ColumnRole.BIT_MASK: re.compile(r"(.+_)?(modifiers|flags|mask|bitmask)"),
    }
)
_SIZE_METRIC_NAME = re.compile(
    r"(.+_)?([nsl]?loc|lines_of_code|line_code)(_total)?|lines|la|wmc|ccn|(cyclomatic_)?complexity"
)
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T][-+:.\d APMZ]+)?")
_MIN_ROW_COUNTER_LENGTH = 10
_MIN_DISTINCT_ID_RATIO = 0.9


def to_snake_case(name: str) -> str:
    """Return `name` as lowercase words joined by `_`, such as `non_trivial_bugs` for `nonTrivialBugs`."""
    return "_".join(_WORD.findall(name)).lower()


def is_size_metric(name: str) -> bool:
    """Return whether `name` is a size or complexity metric, for which every study takes higher as worse."""
    return bool(_SIZE_METRIC_NAME.fullmatch(to_snake_case(name)))


def detect_column_role(table: InputTable, name: str, row_mask: NDArray[np.bool]) -> ColumnRole | None:
    """Return why the column `name` is not scored by default for the rows in `row_mask`, or None for a metric."""
    column_index = table.column_indexes[name]
    header = to_snake_case(table.header[column_index] or name)
    role = next((role for role, pattern in _NAME_PATTERNS.items() if pattern.fullmatch(header)), None)
    if role == ColumnRole.LABEL and not table.is_numeric(name) and len(set(table.get_strings(name))) > 2:
        # A column named `class` or `label` with many distinct strings holds the names of the rows.
        return ColumnRole.TEXT
    if role:
        return role
    if name in table.nominal_columns:
        return ColumnRole.CATEGORY
    values, invalid_rows = table.parse_column(name)
    if invalid_rows and not table.is_numeric(name):
        first_invalid_cell = str(table.frame[column_index].iloc[invalid_rows[0]]).strip()
        return ColumnRole.DATE_OR_POSITION if _DATE.fullmatch(first_invalid_cell) else ColumnRole.TEXT
    if not invalid_rows and np.isnan(values[row_mask]).all():
        return ColumnRole.EMPTY
    # The suffix "id" is not sufficient: `transactionid` is an id, but `invalid` is a count.
    if _is_row_counter(values) or (header.endswith("id") and _has_mostly_distinct_integers(values)):
        return ColumnRole.ID
    if is_numeric_date(header, values):
        return ColumnRole.DATE_OR_POSITION
    return None


def _is_row_counter(values: FloatArray) -> bool:
    return (
        len(values) >= _MIN_ROW_COUNTER_LENGTH and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    )


def _has_mostly_distinct_integers(values: FloatArray) -> bool:
    are_integers = bool((values == values.round()).all())
    return are_integers and len(np.unique(values)) > _MIN_DISTINCT_ID_RATIO * len(values)
