"""Load the class data of D'Ambros, Lanza and Robbes (2010), as published or as one joined table per system."""

from pathlib import Path

import numpy as np

from jitrisk.errors import JitriskError
from jitrisk.evaluation.effort_measures import FloatArray
from jitrisk.named_tuple import NamedTuple
from jitrisk.tables.read import read_table
from jitrisk.tables.table import InputTable

LOC = "numberOfLinesOfCode"
#: The metrics of the paper's Table 8. LOC is first, because Algorithm 2 infers the other directions from it.
METRICS = (
    *(LOC, "cbo", "dit", "fanIn", "fanOut", "lcom", "noc", "rfc", "wmc"),
    *("numberOfAttributes", "numberOfAttributesInherited", "numberOfPrivateAttributes"),
    *("numberOfPublicAttributes", "numberOfMethods", "numberOfMethodsInherited"),
    *("numberOfPrivateMethods", "numberOfPublicMethods"),
)
_JOINED_COLUMN_PREFIXES = frozendict(CKOO="ck_oo_", WCHU="WCHU_", LDHH="LDHH_")
_PUBLISHED_FILE_NAMES = frozendict(
    CKOO="single-version-ck-oo.csv", WCHU="weighted-churn.csv", LDHH="lin-ent.csv"
)
_NON_METRIC_COLUMNS = {"classname", "bugs", "nontrivialbugs", "majorbugs", "criticalbugs", "highprioritybugs"}
_MIN_CLASS_COUNT = 20


class ClassDataset(NamedTuple):
    bugs: FloatArray
    #: By supervised model, its input metrics, with one row per class.
    metrics: dict[str, FloatArray]

    @property
    def line_counts(self) -> FloatArray:
        return self.metrics["CKOO"][:, METRICS.index(LOC)]


def find_dataset(data_directory: Path, system: str) -> Path | None:
    """Return the path of the joined table or the published directory of `system`, or None."""
    paths = (data_directory / f"{system}{suffix}" for suffix in (".csv", ".csv.gz", ""))
    return next((path for path in paths if path.exists()), None)


def load_dataset(path: Path) -> ClassDataset:
    """Load the classes at `path`, sorted by their values, so that the folds do not depend on the row order."""
    bugs, metrics = _load_published_files(path) if path.is_dir() else _load_joined_table(read_table(path))
    if len(bugs) < _MIN_CLASS_COUNT:
        raise JitriskError(f"{path} has too few classes for ten folds: expected at least {_MIN_CLASS_COUNT}.")
    order = np.lexsort(np.column_stack([*metrics.values(), bugs]).T[::-1])
    return ClassDataset(bugs[order], {model: rows[order] for model, rows in metrics.items()})


def _load_joined_table(table: InputTable) -> ClassDataset:
    metrics = {
        model: _read_columns(table, [prefix + name for name in METRICS])
        for model, prefix in _JOINED_COLUMN_PREFIXES.items()
    }
    return ClassDataset(table.get_numbers("bugs", required=True), metrics)


def _load_published_files(system_directory: Path) -> ClassDataset:
    """Join the three published tables under `system_directory` by class name."""
    tables = {}
    for model, file_name in _PUBLISHED_FILE_NAMES.items():
        if not (paths := sorted(system_directory.rglob(file_name))):
            raise JitriskError(
                f"{system_directory} has no {file_name}. Extract the system's churn and entropy archives there."
            )
        tables[model] = read_table(paths[0])
    class_names = tables["CKOO"].get_strings("classname")
    metrics = {}
    for model, table in tables.items():
        row_indexes = {name: index for index, name in enumerate(table.get_strings("classname"))}
        if len(row_indexes) < len(table) or not row_indexes.keys() >= set(class_names):
            raise JitriskError(
                f"{table.name} does not list each class exactly once. Download the system's files again."
            )
        columns = list(METRICS)
        if model != "CKOO" and not all(column in table for column in columns):
            columns = [column for column in table.columns if column.lower() not in _NON_METRIC_COLUMNS]
        metrics[model] = _read_columns(table, columns)[[row_indexes[name] for name in class_names]]
    return ClassDataset(tables["CKOO"].get_numbers("bugs", required=True), metrics)


def _read_columns(table: InputTable, columns: list[str]) -> FloatArray:
    return np.column_stack([table.get_numbers(column, required=True) for column in columns])
