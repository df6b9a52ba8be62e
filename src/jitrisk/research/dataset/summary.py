"""Prints what cleaning removed: the counts of the paper's Tables 3 and 4, and the counts for each rule."""

import pandas as pd

from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import print_table
from jitrisk.research.dataset.layout import get_buggy_mask
from jitrisk.research.dataset.rules import RULE_NAMES, RuleMatches


class DatasetCounts(NamedTuple):
    row_count: int
    commit_count: int
    file_count: int
    defect_count: int

    @property
    def defect_ratio(self) -> float:
        return self.defect_count / self.row_count if self.row_count else 0.0


def compute_counts(
    table: pd.DataFrame, label_source: str, row_mask: pd.Series[bool] | None = None
) -> DatasetCounts:
    """Return the counts for the rows of `table` that `row_mask` selects, or for all rows."""
    ids = table[["commit", "file_id"]] if row_mask is None else table.loc[row_mask, ["commit", "file_id"]]
    defect_count = int(get_buggy_mask(table, label_source)[ids.index].sum())
    return DatasetCounts(len(ids), ids["commit"].nunique(), ids["file_id"].nunique(), defect_count)


def print_summary(table: pd.DataFrame, label_source: str, matches: RuleMatches) -> None:
    _print_totals(table, label_source, matches)
    _print_rule_counts(get_buggy_mask(table, label_source), matches)


def _print_totals(table: pd.DataFrame, label_source: str, matches: RuleMatches) -> None:
    before = compute_counts(table, label_source)
    after = compute_counts(table, label_source, matches.kept_mask)
    relative_changes = [
        f"{new / old - 1:+.1%}" if old else ""
        for old, new in zip((*before, before.defect_ratio), (*after, after.defect_ratio), strict=True)
    ]
    print_table(
        f"Before and after cleaning, with {label_source} labels",
        ["", "Rows", "Commits", "Files", "Defect-inducing", "Defect ratio"],
        [
            ["Before", *_format_counts(before)],
            ["After", *_format_counts(after)],
            ["Change", *relative_changes],
        ],
    )


def _print_rule_counts(is_buggy: pd.Series[bool], matches: RuleMatches) -> None:
    is_remaining = pd.Series(True, index=is_buggy.index)
    rows = []
    for name in RULE_NAMES:
        if name not in matches.masks:
            rows.append([name, "cannot run" if name in matches.missing_columns else "off", "", "", ""])
            continue
        is_matched = matches.masks[name]
        is_removed = is_matched & is_remaining
        masks = (is_removed, is_removed & is_buggy, is_matched, is_matched & is_buggy)
        rows.append([name, *(f"{mask.sum():,}" for mask in masks)])
        is_remaining &= ~is_matched
    header = ["Rule", "Removes", "Defect-inducing", "Matches", "Defect-inducing"]
    print_table("A row is removed by the first rule that matches it", header, rows)


def _format_counts(counts: DatasetCounts) -> list[str]:
    return [*(f"{count:,}" for count in counts), f"{counts.defect_ratio:.3f}"]
