"""Selects a table's id, metric and effort columns, and records the directions given for the metrics."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
from jitrisk.research.scoring.roles import ColumnRole, detect_column_role
from jitrisk.tables.numbers import is_number
from jitrisk.tables.table import InputTable

#: One or more column names, or an array's column indexes. A string may hold several, separated by commas.
type ColumnNames = str | int | Sequence[str | int]
MAX_METRICS = 500
# The directions as `wqs.fit` takes them.
HIGHER_IS_WORSE, LOWER_IS_WORSE = -1, 1
_MAX_SAMPLED_CELLS = 1000


class ColumnSelection(NamedTuple):
    #: The columns that identify a row in the output.
    id_columns: list[str]
    metrics: list[str]
    effort: str | None
    #: `HIGHER_IS_WORSE` or `LOWER_IS_WORSE`, for each metric whose direction the user gave.
    directions: dict[str, int]
    #: The columns that the default selection of metrics excluded, with the role detected for each.
    unused_roles: dict[str, ColumnRole]


def select_columns(
    table: InputTable,
    row_mask: NDArray[np.bool],
    id_names: ColumnNames,
    metric_names: ColumnNames,
    higher_is_worse: ColumnNames,
    lower_is_worse: ColumnNames,
    effort_name: str | int | None,
) -> ColumnSelection:
    """Resolve the user's column names for scoring the rows in `row_mask`.

    If `id_names` or `metric_names` is empty, those columns are chosen by their detected roles.
    """
    id_columns = _resolve_names(table, id_names)
    metrics = _resolve_names(table, metric_names)
    effort = None if effort_name is None else table.find_column(str(effort_name))
    directions = _resolve_directions(table, higher_is_worse, lower_is_worse)
    roles = {}
    if not (metrics and id_columns):
        named_columns = (*id_columns, *metrics, *directions, effort)
        for name in table.columns:
            if name not in named_columns and (role := detect_column_role(table, name, row_mask)):
                roles[name] = role
    id_columns = id_columns or _choose_id_columns(table, roles)
    unused_roles = {}
    if not metrics:
        non_metrics = (*id_columns, *roles, effort)
        metrics = [name for name in table.columns if name in directions or name not in non_metrics]
        # An id column that contains numbers may have been meant as a metric, so it is reported too.
        unused_roles = {
            name: role
            for name, role in roles.items()
            if name not in id_columns or any(map(is_number, table.get_strings(name)[:_MAX_SAMPLED_CELLS]))
        }
    _validate_metrics(table, metrics, directions)
    return ColumnSelection(id_columns, metrics, effort, directions, unused_roles)


def _resolve_names(table: InputTable, names: ColumnNames) -> list[str]:
    """Return `names` as `table` spells them, without duplicates."""
    resolved_names = []
    for name in map(str, [names] if isinstance(names, str | int | np.integer) else names):
        # A column's name may itself contain a comma.
        resolved_names += [table.find_column(part) for part in ([name] if name in table else name.split(","))]
    return list(dict.fromkeys(resolved_names))


def _resolve_directions(
    table: InputTable, higher_is_worse: ColumnNames, lower_is_worse: ColumnNames
) -> dict[str, int]:
    directions = dict.fromkeys(_resolve_names(table, higher_is_worse), HIGHER_IS_WORSE)
    for name in _resolve_names(table, lower_is_worse):
        if name in directions:
            raise JitriskError(f"'{name}' is given as both higher and lower is worse. Keep one direction.")
        directions[name] = LOWER_IS_WORSE
    return directions


def _choose_id_columns(table: InputTable, roles: dict[str, ColumnRole]) -> list[str]:
    """Return at most one column: the text column with the most distinct values, else an id, else a date."""
    for preferred_role in (ColumnRole.TEXT, ColumnRole.ID, ColumnRole.DATE_OR_POSITION):
        names = [name for name, role in roles.items() if role == preferred_role]
        if len(names) == 1:
            return names
        if names:
            return [max(names, key=lambda name: len(set(table.get_strings(name))))]
    return []


def _validate_metrics(table: InputTable, metrics: list[str], directions: dict[str, int]) -> None:
    for name in directions:
        if name not in metrics:
            raise JitriskError(f"'{name}' has a direction but is not among the metrics. Add it to --metrics.")
    if not metrics:
        raise JitriskError(
            f"{table.name} has no numeric column that is usable as a metric. "
            "Check its header and separator, or name the columns with --metrics."
        )
    if len(metrics) > MAX_METRICS:
        raise JitriskError(
            f"{len(metrics):,} metrics exceed the limit of {MAX_METRICS}. Name fewer with --metrics."
        )
