"""Writes a data set as CSV."""

from typing import BinaryIO

import pandas as pd

from jitrisk.reporters.text_tables import track_progress
from jitrisk.research.dataset.layout import LABEL_SOURCES
from jitrisk.research.dataset.rules import RuleMatches
from jitrisk.tables.write import write_csv

_LEADING_COLUMNS = ["commit", "path", "file_id", "committer_date", "change_type", "kind", "rules"]
_LEADING_COLUMNS += [f"{column}_{source}" for source in LABEL_SOURCES for column in ("buggy", "fix_date")]
_CELLS_PER_BATCH = 500_000


def write_dataset(stream: BinaryIO, table: pd.DataFrame, matches: RuleMatches, *, raw: bool) -> None:
    """Write the rows of `table` that no rule matches. With `raw`, write all rows and a `rules` column."""
    table = table.drop(columns="rules", errors="ignore")
    if raw:
        table = pd.concat([table, pd.Series(matches.format_rule_names(), table.index, name="rules")], axis=1)
    else:
        table = table[matches.kept_mask]
    leading_columns = [name for name in _LEADING_COLUMNS if name in table]
    other_columns = [name for name in table.columns if name not in _LEADING_COLUMNS]
    table = table[leading_columns + other_columns]
    rows_per_batch = _CELLS_PER_BATCH // len(table.columns) + 1
    batch_starts = range(0, len(table), rows_per_batch)
    # A progress bar would be interleaved with rows that are written to the same terminal.
    tracked_starts = batch_starts if stream.isatty() else track_progress(batch_starts, "Writing")
    rows = (*table[start : start + rows_per_batch].to_numpy(object).tolist() for start in tracked_starts)
    write_csv(stream, table.columns, rows)
