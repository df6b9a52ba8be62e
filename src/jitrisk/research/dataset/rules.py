"""The paper's phase 2: rules that match rows with no information about defects.

An empty metric is NaN, so it satisfies no comparison.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

import pandas as pd

from jitrisk.errors import JitriskError, format_suggestion
from jitrisk.history.clock import SECONDS_PER_DAY
from jitrisk.history.szz.fixes import GAP_DAYS
from jitrisk.named_tuple import NamedTuple
from jitrisk.research.dataset.layout import (
    SOURCE_CATEGORY,
    MissingColumnError,
    get_buggy_mask,
    get_change_types,
    get_metric_column,
    sort_index_by_date,
)


class _SortedRows:
    """The columns of `table` that the rules use, each sorted by date. `rows[name]` returns a metric."""

    def __init__(self, table: pd.DataFrame, label_source: str, gap_days: float) -> None:
        self._table = table
        self._date_order = order = sort_index_by_date(table)
        self.gap_seconds = gap_days * SECONDS_PER_DAY
        self.commit = table["commit"][order]
        self.path = table["path"][order]
        self.file_id = table["file_id"][order]
        self.category = table["kind"][order]
        dates = table["committer_date"][order]
        self.elapsed_seconds: pd.Series[float] = (dates - dates.min()).dt.total_seconds()
        self.change_type = get_change_types(table)[order]
        self.is_buggy = get_buggy_mask(table, label_source)[order]
        self.is_deletion = self.change_type == "DELETE"
        self.is_java = self.path.str.endswith(".java")

    def __getitem__(self, name: str) -> pd.Series[float]:
        return get_metric_column(self._table, name)[self._date_order].astype(float)

    @cached_property
    def is_split_rename(self) -> pd.Series[bool]:
        """True for both rows of a rename that was recorded as a deletion and an addition."""
        flags = pd.DataFrame({"is_deletion": self.is_deletion, "is_addition": self.change_type == "ADD"})
        return flags.groupby([self.commit, self.file_id]).transform("any").all(axis=1).astype(bool)


def _match_deleted_soon(rows: _SortedRows) -> pd.Series[bool]:
    deletion_seconds = rows.elapsed_seconds.where(rows.is_deletion & ~rows.is_split_rename)
    next_deletion_seconds = deletion_seconds.groupby(rows.file_id).shift(-1)
    return next_deletion_seconds - rows.elapsed_seconds < rows.gap_seconds


def _match_too_recent(rows: _SortedRows) -> pd.Series[bool]:
    is_last_change = ~rows.file_id.duplicated(keep="last")
    age_seconds = rows.elapsed_seconds.max() - rows.elapsed_seconds
    return is_last_change & ~rows.is_buggy & (age_seconds < rows.gap_seconds)


def _match_no_members(rows: _SortedRows) -> pd.Series[bool]:
    return (rows["current_NOS"] > 0) & (rows["current_NLA"] == 0) & (rows["current_NLM"] == 0)


def _match_only_accessors(rows: _SortedRows) -> pd.Series[bool]:
    return rows["current_NLM"] == rows["current_NLG"] + rows["current_NLS"]


def _match_same_metrics(rows: _SortedRows) -> pd.Series[bool]:
    mask = (rows["delta_LLOC"] == 0) & (rows["la"] + rows["ld"] > 0)
    for name in ("WMC", "McCC", "RFC", "NLM", "NLA", "NOA", "NUMPAR"):
        mask &= rows[f"delta_{name}"].fillna(0) == 0  # A metric that the language lacks counts as unchanged.
    return mask


def _match_accessor_change(rows: _SortedRows) -> pd.Series[bool]:
    setter_delta = rows["delta_NLS"]
    accessor_delta = setter_delta + rows["delta_NLG"]
    mask = (rows.change_type != "ADD") & (accessor_delta != 0) & (setter_delta != 0)
    mask &= rows["delta_NUMPAR"] == setter_delta
    for name in ("NLM", "WMC", "RFC"):
        mask &= rows[f"delta_{name}"] == accessor_delta
    return mask


def _match_dead_code(rows: _SortedRows) -> pd.Series[bool]:
    is_unused = (rows["current_NOA"] == 0) & (rows["current_NII"] == 0) & (rows["current_CBOI"] == 0)
    # The reversed cumulative minimum is true only if the condition also holds in all later rows of the file.
    return (is_unused | rows.is_deletion)[::-1].groupby(rows.file_id).cummin()[::-1]


type _RowMatcher = Callable[[_SortedRows], pd.Series[bool]]


class CleaningRule(NamedTuple):
    name: str
    match: _RowMatcher
    java_only: bool = False  # The rule assumes that all code is in classes, or Java's naming conventions.


_FILE_RULES = (
    CleaningRule("split-rename", lambda rows: rows.is_split_rename),
    CleaningRule("test", lambda rows: rows.category == "test"),
    CleaningRule("example", lambda rows: rows.category == "example"),
    CleaningRule("not-source", lambda rows: ~rows.category.isin([SOURCE_CATEGORY, "test", "example"])),
    CleaningRule("deleted", lambda rows: rows.is_deletion),
)
# The paper's Table 1, in its order. These rules evaluate the code after a change, so none matches a deletion.
_TABLE_1_RULES = (
    CleaningRule("deleted-soon", _match_deleted_soon),
    CleaningRule("too-recent", _match_too_recent),
    CleaningRule("no-statements", lambda rows: rows["current_NOS"] == 0),
    CleaningRule("no-members", _match_no_members, java_only=True),
    CleaningRule("only-accessors", _match_only_accessors, java_only=True),
    CleaningRule("nothing-added", lambda rows: rows["la"] == 0),
    CleaningRule("same-metrics", _match_same_metrics),
    CleaningRule("accessor-change", _match_accessor_change, java_only=True),
    CleaningRule("exception-name", lambda rows: rows.path.str.endswith("Exception.java")),
    CleaningRule("type-name", lambda rows: rows.path.str.endswith("Type.java")),
    CleaningRule("dead-code", _match_dead_code, java_only=True),
    CleaningRule("no-branches", lambda rows: rows["current_WMC"] == rows["current_NLM"], java_only=True),
    CleaningRule("pure-rename", lambda rows: (rows["la"] == 0) & (rows["ld"] == 0)),
)
RULES = _FILE_RULES + _TABLE_1_RULES
RULE_NAMES = tuple(rule.name for rule in RULES)


class RuleMatches(NamedTuple):
    masks: pd.DataFrame  # a boolean column for each rule that ran, with the index of the table
    missing_columns: dict[str, str]  # for each rule that could not run, a column that it needs

    @property
    def kept_mask(self) -> pd.Series[bool]:
        """True for the rows that no rule matches."""
        return ~self.masks.any(axis=1)

    def format_rule_names(self) -> list[str]:
        """Return, for each row, the space-separated names of the rules that match it."""
        rule_names = self.masks.columns.to_numpy()
        return [" ".join(rule_names[row_mask]) for row_mask in self.masks.to_numpy(bool)]

    def format_warnings(self) -> list[str]:
        return [
            f"rule {rule} cannot run: the table has no {column}."
            for rule, column in self.missing_columns.items()
        ]


def parse_rule_names(arguments: Iterable[str]) -> set[str]:
    """Return the rule names in the comma-separated `arguments`. Raise JitriskError for an unknown name."""
    names = [name.strip().lower() for argument in arguments for name in argument.split(",") if name.strip()]
    for name in names:
        if name not in RULE_NAMES:
            raise JitriskError(f"unknown rule '{name}'. {format_suggestion(name, RULE_NAMES)}")
    return set(names)


def match_rules(
    table: pd.DataFrame, label_source: str, gap_days: float = GAP_DAYS, skip: Collection[str] = ()
) -> RuleMatches:
    """Evaluate every rule whose name is not in `skip`. `gap_days` is the time that a defect takes to appear.

    Each rule runs on the whole `table`, so skipping one does not change what another matches.
    """
    rows = _SortedRows(table, label_source, gap_days)
    masks, missing_columns = {}, {}
    for rule in RULES:
        if rule.name in skip:
            continue
        try:
            mask = rule.match(rows)
        except MissingColumnError as error:
            missing_columns[rule.name] = error.args[0]
            continue
        if rule.java_only:
            mask = mask & rows.is_java
        if rule in _TABLE_1_RULES:
            mask = mask & ~rows.is_deletion
        masks[rule.name] = mask
    return RuleMatches(pd.DataFrame(masks, index=table.index, dtype=bool), missing_columns)
