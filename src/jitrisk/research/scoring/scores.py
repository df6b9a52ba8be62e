"""Scores and ranks the rows of a table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jitrisk import wqs
from jitrisk.errors import JitriskError, format_suggestion
from jitrisk.named_tuple import NamedTuple
from jitrisk.research.scoring.columns import HIGHER_IS_WORSE, ColumnNames, ColumnSelection, select_columns
from jitrisk.research.scoring.roles import is_size_metric
from jitrisk.research.scoring.row_kinds import select_rows_of_kind
from jitrisk.tables.table import InputTable
from jitrisk.wqs.marginal import FloatArray, IntArray
from jitrisk.wqs.model import SAMPLE_ROWS

#: QS compares every pair of rows, so its running time is quadratic in the row count.
MAX_QS_ROWS = 500_000
_MODELS = ("wqs", "qs")
_MAX_COLUMNS_IN_WARNING = 20


class MetricSummary(NamedTuple):
    """The direction and the weights with which one column was scored."""

    name: str
    worse: Literal["higher", "lower"]
    #: The origin of the direction: the caller, the default when none is given, or the paper's Algorithm 2.
    source: Literal["given", "assumed", "found"]
    weight: float
    entropy_weight: float
    dependency_weight: float


@dataclass(frozen=True, eq=False)
class Scores:
    """The result of `score`. Except for `order`, arrays have one entry for each input row, in input order."""

    model: str
    #: The paper's quality score in (0, 1], where low is bad. NaN for a row with no metric or of another kind.
    score: FloatArray
    #: 1 for the first row to inspect. Tied rows share a rank.
    rank: IntArray
    #: Row indexes, from the first row to inspect to the last. Rows of other kinds are omitted.
    order: IntArray
    metrics: list[MetricSummary]
    #: Each row's score in each metric (Eq. 1).
    metric_scores: FloatArray
    columns: ColumnSelection
    #: Messages about assumed directions, estimated weights, unused columns and missing values.
    warnings: list[str]


class _InitialDirections(NamedTuple):
    """The directions from which Algorithm 2 infers the others."""

    signs: list[int]  # one for each metric, with 0 for a direction to infer
    assumed_metric: str | None
    warnings: list[str]


def score(
    data: pd.DataFrame | ArrayLike | InputTable,
    *,
    id: ColumnNames = (),
    metrics: ColumnNames = (),
    higher_is_worse: ColumnNames = (),
    lower_is_worse: ColumnNames = (),
    model: Literal["wqs", "qs"] = "wqs",
    effort: str | int | None = None,
    kind: str | None = None,
) -> Scores:
    """Score the rows of a DataFrame or an array, as `jitrisk score` does. An array's columns are 0, 1, 2…

    `metrics` defaults to the numeric columns other than ids, labels and `effort`. With `effort`, rows are
    ranked by (1 - score) / effort. If `data` mixes classes, functions and files, only the rows of `kind` are
    scored: by default the most common kind, or every row for "all". Raises JitriskError for invalid input.
    """
    if model not in _MODELS:
        raise JitriskError(f"invalid `model` '{model}'. {format_suggestion(model, _MODELS)}")
    table = data if isinstance(data, InputTable) else _convert_to_table(data)
    if model == "qs" and len(table) > MAX_QS_ROWS:
        raise JitriskError(f"QS takes at most {MAX_QS_ROWS:,} rows, not {len(table):,}. Use the WQS model.")
    row_mask, kind_warnings = select_rows_of_kind(table, kind)
    columns = select_columns(table, row_mask, id, metrics, higher_is_worse, lower_is_worse, effort)
    values = np.array([table.get_numbers(name) for name in columns.metrics])  # shape: (metrics, rows)
    efforts = None if columns.effort is None else _read_efforts(table, columns.effort, row_mask)
    warnings = [
        *table.warnings,
        *kind_warnings,
        *_check_missing_values(table, columns.metrics, np.isnan(values), row_mask),
        *_format_unused_column_warnings(columns),
    ]
    if not row_mask.all():
        values = values[:, row_mask]
    initial_directions = _choose_initial_directions(columns, values)
    warnings += initial_directions.warnings
    if model == "wqs" and values.shape[1] > wqs.MAX_EXACT_ROWS:
        warnings.append(
            f"Past {wqs.MAX_EXACT_ROWS:,} rows, the dependency weights are estimated "
            f"from a seeded sample of {SAMPLE_ROWS:,}."
        )

    fitted = wqs.fit(values.T, initial_directions.signs)
    quality = fitted.score() if model == "wqs" else fitted.score_joint()
    if efforts is None:
        order, ranks = quality.argsort(kind="stable"), wqs.rank_scores(quality)
    else:
        order, ranks = _rank_by_risk_per_effort(quality, efforts)
    return Scores(
        model=model,
        score=_expand_to_all_rows(quality, row_mask, np.nan),
        rank=_expand_to_all_rows(ranks, row_mask, len(ranks) + 1),
        order=np.flatnonzero(row_mask)[order],
        metrics=_describe_metrics(fitted, columns, initial_directions.assumed_metric),
        metric_scores=_expand_to_all_rows(fitted.normalize(), row_mask, np.nan),
        columns=columns,
        warnings=warnings,
    )


def _convert_to_table(data: pd.DataFrame | ArrayLike) -> InputTable:
    """Wrap `data` in an `InputTable`, so that it is parsed by the same rules as a file."""
    try:
        frame = pd.DataFrame(data)  # type: ignore[arg-type]
    except ValueError as error:
        raise JitriskError(f"`data` is not a table ({error}). Pass rows of metrics.") from error
    if frame.empty:
        raise JitriskError("`data` is empty. Pass at least one row and one metric.")
    header = [str(label).strip() for label in frame.columns]
    frame = frame.set_axis(range(len(header)), axis=1)
    return InputTable("the table", header, frame, lambda index: frame[index].astype(str), range(len(frame)))


def _read_efforts(table: InputTable, name: str, row_mask: NDArray[np.bool]) -> FloatArray:
    efforts = table.get_numbers(name)
    is_invalid = row_mask & ~(efforts >= 0)
    if is_invalid.any():
        location = table.describe_row(int(is_invalid.argmax()))
        raise JitriskError(
            f"{location}: the effort in '{name}' is missing or negative. Give every row an effort of 0 or more."
        )
    return efforts[row_mask]


def _check_missing_values(
    table: InputTable, metrics: list[str], is_missing: NDArray[np.bool], row_mask: NDArray[np.bool]
) -> list[str]:
    """Return warnings about missing values in the rows of `row_mask`. Raise JitriskError if all are missing.

    `is_missing` has the shape (metrics, rows).
    """
    is_empty_row = is_missing.all(axis=0) & row_mask
    if is_empty_row[row_mask].all():
        raise JitriskError(f"{table.name} has no value in any metric. Check the program that wrote it.")
    warnings = [
        f"'{name}' has no value in {table.describe_rows(mask)}. Such a row is scored on its other metrics."
        for name, mask in zip(metrics, is_missing & row_mask & ~is_empty_row, strict=True)
        if mask.any()
    ]
    if is_empty_row.any():
        rows = table.describe_rows(is_empty_row)
        warnings.append(f"Every metric is empty in {rows}. Such a row has no score, and comes last.")
    return warnings


def _format_unused_column_warnings(columns: ColumnSelection) -> list[str]:
    groups = []
    for role in dict.fromkeys(columns.unused_roles.values()):
        names = [name for name, column_role in columns.unused_roles.items() if column_role == role]
        omitted_count = len(names) - _MAX_COLUMNS_IN_WARNING
        suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
        groups.append(f"{', '.join(names[:_MAX_COLUMNS_IN_WARNING])}{suffix} ({role})")
    return [f"Not scored: {'; '.join(groups)}. --metrics chooses."] if groups else []


def _choose_initial_directions(columns: ColumnSelection, values: FloatArray) -> _InitialDirections:
    """Return the user's directions. Without any, assume that higher is worse for a size or the first metric."""
    # A constant correlates with nothing, so Algorithm 2 cannot infer other directions from it.
    is_varying = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    varying_metrics = [name for index, name in enumerate(columns.metrics) if is_varying[index]]
    signs = [columns.directions.get(name, 0) if name in varying_metrics else 0 for name in columns.metrics]
    if not varying_metrics:
        return _InitialDirections(
            signs, None, ["No metric varies, so the scores cannot tell the rows apart."]
        )
    if any(signs):
        return _InitialDirections(signs, None, [])
    assumed_metric = next(filter(is_size_metric, varying_metrics), varying_metrics[0])
    signs[columns.metrics.index(assumed_metric)] = HIGHER_IS_WORSE
    warning = (
        f"Assumed that higher '{assumed_metric}' is worse, and found the other directions from it. "
        "Set one with --higher-is-worse or --lower-is-worse."
    )
    return _InitialDirections(signs, assumed_metric, [warning])


def _rank_by_risk_per_effort(quality: FloatArray, efforts: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the row order and the ranks by descending (1 - quality) / effort.

    Equal priorities, such as the infinite ones of rows with no effort, are ordered by ascending `quality`.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        priority = np.where(quality == 1, 0, (1 - quality) / efforts)
    order = np.lexsort((quality, -priority))
    sorted_priority, sorted_quality = priority[order], quality[order]
    differs_from_previous = (sorted_priority[1:] != sorted_priority[:-1]) | (
        sorted_quality[1:] != sorted_quality[:-1]
    )
    starts_tie_group = np.append(True, differs_from_previous)
    ranks = np.empty_like(order)
    ranks[order] = np.maximum.accumulate(np.arange(1, len(order) + 1) * starts_tie_group)
    return order, ranks


def _describe_metrics(
    fitted: wqs.Model, columns: ColumnSelection, assumed_metric: str | None
) -> list[MetricSummary]:
    return [
        MetricSummary(
            name=name,
            worse="higher" if columns.directions.get(name, fitted_sign) < 0 else "lower",
            source="given"
            if name in columns.directions
            else "assumed"
            if name == assumed_metric
            else "found",
            weight=float(fitted.weights[index]),
            entropy_weight=float(fitted.entropy_weights[index]),
            dependency_weight=float(fitted.dependency_weights[index]),
        )
        for index, (name, fitted_sign) in enumerate(zip(columns.metrics, fitted.directions, strict=True))
    ]


def _expand_to_all_rows[T: np.generic](
    values: NDArray[T], row_mask: NDArray[np.bool], fill_value: float
) -> NDArray[T]:
    """Return an array with `values` in the rows of `row_mask`, and `fill_value` in the others."""
    if row_mask.all():
        return values
    expanded = np.full((len(row_mask), *values.shape[1:]), fill_value, values.dtype)
    expanded[row_mask] = values
    return expanded
