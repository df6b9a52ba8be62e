"""Column names and accessors for a data set, in jitrisk's layout or in SmartSHARK's."""

import pandas as pd

LABEL_SOURCES = ("adhoc", "its")  # Fixes are identified by keywords, or by ids from the issue tracker.
CHANGE_TYPES = ("ADD", "MODIFY", "RENAME", "DELETE")
SOURCE_CATEGORY = "source"  # the `kind` of production code
VERSION_PREFIXES = ("current_", "parent_", "delta_")
KAMEI_METRICS = tuple("ns nd nf ent la ld lt fix ndev age nuc exp rexp sexp".split())  # noqa: SIM905
_SMARTSHARK_METRICS = (
    "comm adev ddev add del own minor sctr entropy cexp oexp nsctr ncomm nadev nddev fix_bug"
)
JIT_METRICS = (*KAMEI_METRICS, *_SMARTSHARK_METRICS.split())
# SmartSHARK splits most code metrics into columns for classes, interfaces and enums. Three have other suffixes.
_DEFAULT_SUFFIXES = ["class_sum", "interface_sum", "enum_sum"]
_SUFFIXES_BY_METRIC = frozendict(LLOC=["file"], McCC=["file"], NUMPAR=["method_sum"])


class MissingColumnError(KeyError):
    """The table lacks a required column, whose name is `args[0]`."""


def get_metric_column(table: pd.DataFrame, name: str) -> pd.Series[float]:
    """Return the column `name`, such as `la` or `current_NOS`, or else the sum of its SmartSHARK columns."""
    if name in table:
        return table[name]
    metric = name.partition("_")[2]
    split_columns = [f"{name}_{suffix}" for suffix in _SUFFIXES_BY_METRIC.get(metric, _DEFAULT_SUFFIXES)]
    if split_columns[0] not in table:
        raise MissingColumnError(name)
    return table[[column for column in split_columns if column in table]].sum(axis=1, min_count=1)


def get_change_types(table: pd.DataFrame) -> pd.Series[str]:
    """Return `change_type` in the spelling of `CHANGE_TYPES`. SmartSHARK writes `ModificationType.ADD`."""
    change_types = table["change_type"].astype(str).str.upper().str.strip()
    return change_types.str.removeprefix("MODIFICATIONTYPE.").replace("COPY", "ADD")


def list_label_sources(table: pd.DataFrame) -> list[str]:
    """Return those of `LABEL_SOURCES` for which `table` has at least one label."""
    return [
        source
        for source in LABEL_SOURCES
        if f"buggy_{source}" in table and table[f"buggy_{source}"].notna().any()
    ]


def get_buggy_mask(table: pd.DataFrame, label_source: str) -> pd.Series[bool]:
    """Return whether each row is defect-inducing according to `label_source`. An empty label counts as clean."""
    return table[f"buggy_{label_source}"].fillna(0) > 0


def sort_index_by_date(table: pd.DataFrame) -> pd.Index:
    """Return the index of `table`, stably sorted by ascending `committer_date`."""
    return table["committer_date"].sort_values(kind="stable").index
