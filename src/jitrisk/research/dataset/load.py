"""Loads a data set in one of SmartSHARK's two layouts, or in that of `jitrisk dataset --raw`."""

import re
from itertools import product
from typing import Any

import pandas as pd

from jitrisk.errors import JitriskError
from jitrisk.features.code_metrics import CODE_METRIC_NAMES
from jitrisk.named_tuple import NamedTuple
from jitrisk.research.dataset import layout
from jitrisk.research.dataset.file_categories import get_file_category
from jitrisk.research.dataset.repair import repair_dataset
from jitrisk.settings import Settings
from jitrisk.tables.read import read_table
from jitrisk.tables.table import InputTable
from jitrisk.text import format_count
from jitrisk.wqs.marginal import FloatArray

_REQUIRED_COLUMNS = ("commit", "path", "committer_date")
_OPTIONAL_NONEMPTY_COLUMNS = ("change_type", "file_id", "kind")
_TEXT_COLUMNS = (*_REQUIRED_COLUMNS, "change_type", "oldest_name", "kind", "rules")
_CODE_METRIC_SUFFIXES = ("", "_file", "_class_sum", "_interface_sum", "_enum_sum", "_method_sum")
_KNOWN_COLUMNS = frozenset(
    (
        *_TEXT_COLUMNS,
        *layout.JIT_METRICS,
        "file_id",
        *map("".join, product(("buggy_", "fix_date_"), layout.LABEL_SOURCES)),
        *map("".join, product(layout.VERSION_PREFIXES, (*CODE_METRIC_NAMES, "LOC"), _CODE_METRIC_SUFFIXES)),
    )
)
_ALIASES = {"label_adhoc": "buggy_adhoc", "label_bug": "buggy_its"}
_CANONICAL_NAMES = {name.lower(): name for name in _KNOWN_COLUMNS} | _ALIASES
_NUMERIC_PREFIX = re.compile(r"(?:sm_)?(?:current|parent|delta)_|kamei_|induces__", re.IGNORECASE)
# Trautsch's tables have a column for each fix: `<source>__<fix commit>__<fix date>`.
# The source is `adhoc` or an issue id, and an issue id may have the prefix `induces__`.
_FIX_COLUMN = re.compile(r"induces__.+|.+__.+__\d{4}-.+")


class LoadedDataset(NamedTuple):
    raw: pd.DataFrame  # the file's values, plus the derived columns that the cleaning rules need
    repaired: pd.DataFrame  # `raw` after `repair_dataset`, or `raw` itself if it already has `file_id`
    warnings: list[str]


def load_dataset(source: str) -> LoadedDataset:
    """Load and validate the data set at the path `source`, or on stdin for "-"."""
    table = read_table(source)
    raw = _convert_to_frame(table)
    label_sources = layout.list_label_sources(raw)
    if not label_sources:
        raise JitriskError(
            f"{table.name} has no labels: expected a column named `buggy_its`, `buggy_adhoc`, `label_bug`, "
            "`label_adhoc` or `induces__*`."
        )
    warnings = list(table.warnings)
    if "change_type" not in raw:
        raw = pd.concat([raw, _infer_change_types(raw)], axis=1)
        warnings.append(
            f"{table.name} has no change_type, so additions and deletions are told by their lines."
        )
    for label_source in label_sources:
        is_empty = raw[f"buggy_{label_source}"].isna()
        if is_empty.any():
            warnings.append(
                f"buggy_{label_source} is empty in {table.describe_rows(is_empty)}. Such a row counts as clean."
            )
    # Comparing all columns is slow, so it is limited to rows that share a commit and a path.
    is_duplicate = raw[raw.duplicated(["commit", "path"], keep=False)].duplicated()
    if is_duplicate.any():
        raw = raw.drop(index=is_duplicate.index[is_duplicate]).reset_index(drop=True)
        copies = format_count(is_duplicate.sum(), "exact copy", "exact copies")
        warnings.append(f"{table.name}: left out {copies} of earlier rows.")
    if "file_id" in raw:
        return LoadedDataset(raw, raw, warnings)
    repaired, restored_row_count = repair_dataset(raw)
    if restored_row_count:
        files = format_count(restored_row_count, "renamed file")
        warnings.append(f"{table.name}: restored the parent values of {files}.")
    return LoadedDataset(raw, repaired, warnings)


def _convert_to_frame(table: InputTable) -> pd.DataFrame:
    """Return `table` with canonical column names, parsed values, labels and the `kind` column."""
    input_names = _map_column_names(table)
    _reject_duplicate_headers(table)
    _reject_empty_cells(table, input_names)
    frame = pd.DataFrame(
        {name: _read_column(table, input_name, name) for name, input_name in input_names.items()}
    )
    if "change_type" in frame:
        _validate_change_types(table, frame)
    derived_columns = _derive_label_columns(frame)
    derived_columns["committer_date"] = pd.Series(table.get_dates(input_names["committer_date"]))
    if "kind" in frame:
        derived_columns["kind"] = frame["kind"].str.lower()
    else:
        # PyDriller writes paths with backslashes when it runs on Windows.
        derived_columns["kind"] = frame["path"].map(
            lambda path: get_file_category(path.replace("\\", "/"), Settings())
        )
    other_columns = frame.drop(columns=list(derived_columns), errors="ignore")
    return pd.concat([other_columns, pd.DataFrame(derived_columns)], axis=1)


def _map_column_names(table: InputTable) -> dict[str, str]:
    """Return the name of each column of `table`, keyed by its canonical name."""
    canonical_names = {name: _get_canonical_name(name) for name in table.columns}
    if "path" not in table:
        canonical_names[table.find_column("file")] = "path"
    input_names = {canonical_name: name for name, canonical_name in canonical_names.items()}
    for name, canonical_name in canonical_names.items():
        if input_names[canonical_name] != name:
            raise JitriskError(f"{table.name} has two columns named '{canonical_name}'. Rename one.")
    return input_names


def _get_canonical_name(name: str) -> str:
    """Return jitrisk's spelling of the column `name`. Of an unknown name, only a known prefix is normalized."""
    if canonical_name := _CANONICAL_NAMES.get(name.lower().replace(" ", "_")):
        return canonical_name
    prefix = _NUMERIC_PREFIX.match(name)
    return prefix[0].lower() + name[prefix.end() :] if prefix else name


def _reject_duplicate_headers(table: InputTable) -> None:
    """Raise JitriskError if two columns have the same header and jitrisk interprets that header."""
    for index in table.column_indexes.values():
        header = table.header[index]
        canonical_name = _get_canonical_name(header)
        if _is_numeric_column(canonical_name) or canonical_name in _KNOWN_COLUMNS:
            table.find_column(header)  # raises if `header` is ambiguous


def _reject_empty_cells(table: InputTable, input_names: dict[str, str]) -> None:
    optional_columns = [name for name in _OPTIONAL_NONEMPTY_COLUMNS if name in input_names]
    for name in (*_REQUIRED_COLUMNS, *optional_columns):
        cells = table.get_strings(input_names.get(name, name))
        if "" in cells:
            raise JitriskError(
                f"{table.describe_row(cells.index(''))} has no {name}. Fill the cell, or remove the row."
            )


def _validate_change_types(table: InputTable, frame: pd.DataFrame) -> None:
    is_valid = layout.get_change_types(frame).isin(layout.CHANGE_TYPES)
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise JitriskError(
            f"{table.describe_row(row)}: invalid change_type '{frame['change_type'][row]}': "
            f"expected one of {', '.join(layout.CHANGE_TYPES)}."
        )


def _read_column(table: InputTable, input_name: str, canonical_name: str) -> FloatArray | pd.Series[Any]:
    if _is_numeric_column(canonical_name):
        return table.get_numbers(input_name)
    if canonical_name in _TEXT_COLUMNS:
        return pd.Series(table.get_strings(input_name), dtype=object)
    # An unknown column passes through as text, because conversion to float would corrupt a long id.
    return pd.Series(table.get_normalized_strings(input_name), dtype=object)


def _is_numeric_column(name: str) -> bool:
    return (
        name in layout.JIT_METRICS
        or name.startswith(("buggy_", "sm_"))
        or name.endswith("_WD")
        or bool(_NUMERIC_PREFIX.match(name) or _FIX_COLUMN.fullmatch(name))
    )


def _derive_label_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the `buggy_*` and `fix_date_*` columns that `frame` lacks, derived from its per-fix columns."""
    all_fix_columns = [name for name in frame.columns if _FIX_COLUMN.fullmatch(name)]
    label_columns: dict[str, pd.Series] = {}
    for label_source in layout.LABEL_SOURCES:
        is_adhoc = label_source == "adhoc"
        fix_columns = [name for name in all_fix_columns if name.startswith("adhoc") == is_adhoc]
        if not fix_columns:
            continue
        induces_fix = frame[fix_columns].fillna(0) > 0
        is_buggy = induces_fix.any(axis=1)
        fix_dates = pd.to_datetime(
            [name.split("__")[-1] for name in fix_columns], utc=True, errors="coerce", format="ISO8601"
        )
        date_order = fix_dates.argsort()
        first_fix_indexes = date_order[induces_fix.to_numpy()[:, date_order].argmax(axis=1)]
        label_columns[f"buggy_{label_source}"] = is_buggy.astype(int)
        label_columns[f"fix_date_{label_source}"] = pd.Series(fix_dates[first_fix_indexes]).where(is_buggy)
    return {name: column for name, column in label_columns.items() if name not in frame}


def _infer_change_types(frame: pd.DataFrame) -> pd.Series[str]:
    """Infer `change_type` from line counts: a deletion ends with 0 lines, and an addition starts from 0.

    Line counts cannot identify a rename, so none is reported.
    """
    rows = frame.reindex(columns=["path", "la", "ld", "lt", "current_LOC", "parent_LOC"])
    rows = rows.loc[layout.sort_index_by_date(frame)]
    ends_empty = rows["current_LOC"] == 0 if "current_LOC" in frame else rows["ld"] == rows["lt"]
    is_deletion = ends_empty & (rows["la"] == 0) & (rows["ld"] > 0)
    # A path is absent before its first row and after a deletion.
    was_absent = is_deletion.groupby(rows["path"]).shift(fill_value=True)
    is_addition = was_absent & (rows["la"] > 0) & (rows["ld"] == 0) & ~(rows["parent_LOC"] > 0)
    change_types = pd.Series("MODIFY", frame.index, name="change_type")
    return change_types.mask(is_addition, "ADD").mask(is_deletion, "DELETE")
