"""The paper's phase 1, for tables from other tools: assigns file ids and restores values lost in renames."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from jitrisk.named_tuple import NamedTuple
from jitrisk.research.dataset.layout import get_change_types, sort_index_by_date

_MIN_LENGTH_RATIO = 0.5  # of the shorter to the longer version of a renamed file


class RepairedDataset(NamedTuple):
    table: pd.DataFrame
    restored_row_count: int  # renames whose parent values were restored


def repair_dataset(table: pd.DataFrame) -> RepairedDataset:
    """Add `file_id` to `table`, and give each renamed file the parent values that it had at its old path."""
    rows = table.reindex(columns=["commit", "path", "oldest_name", "la", "ld"])
    rows["change_type"] = get_change_types(table)
    has_oldest_name = rows["oldest_name"].notna() & (rows["oldest_name"] != "")
    rows["oldest_name"] = rows["oldest_name"].astype(object).where(has_oldest_name, rows["path"])
    rows = rows.loc[sort_index_by_date(table)]
    split_renames = _find_split_renames(rows)
    file_ids = _assign_file_ids(rows, split_renames)
    table = pd.concat([table, file_ids.rename("file_id")], axis=1).loc[table.index]

    non_deletions = rows.index[rows["change_type"] != "DELETE"]
    previous_rows = non_deletions.to_series().groupby(file_ids[non_deletions]).shift().dropna().astype(int)
    is_rename = (rows["change_type"] == "RENAME") | rows.index.isin(split_renames)
    return _restore_parent_values(table, previous_rows[is_rename[previous_rows.index]])


def _find_split_renames(rows: pd.DataFrame) -> dict[int, int]:
    """Find renames recorded as a deletion and an addition. Map each addition's index to its deletion's.

    Both rows are in one commit, and have the same `oldest_name` or else the same base name and a similar length.
    """
    rows = rows.assign(base_name=rows["path"].str.rpartition("/")[2]).reset_index(names="row")
    additions, deletions = rows[rows["change_type"] == "ADD"], rows[rows["change_type"] == "DELETE"]
    pairs_by_oldest_name = additions.merge(deletions, on=["commit", "oldest_name"], suffixes=("", "_old"))
    pairs_by_base_name = additions.merge(deletions, on=["commit", "base_name"], suffixes=("", "_old"))
    lengths = pairs_by_base_name[["la", "ld_old"]] + 1
    pairs_by_base_name["length_ratio"] = lengths.min(axis=1, skipna=False) / lengths.max(axis=1)
    similar_pairs = pairs_by_base_name[pairs_by_base_name["length_ratio"] >= _MIN_LENGTH_RATIO].sort_values(
        ["length_ratio", "path", "path_old"], ascending=[False, True, True]
    )
    split_renames = {}
    paired_rows: set[int] = set()
    for candidates in (pairs_by_oldest_name, similar_pairs):
        for addition, deletion in zip(candidates["row"], candidates["row_old"], strict=True):
            if addition not in paired_rows and deletion not in paired_rows:
                paired_rows.update((addition, deletion))
                split_renames[addition] = deletion
    return split_renames


def _assign_file_ids(rows: pd.DataFrame, split_renames: dict[int, int]) -> pd.Series[int]:
    """Return a file id for each of `rows`, which are sorted by date.

    `oldest_name` cannot serve as the id, because a new file at a reused path has the earlier file's value.
    """
    unused_ids = count(1)
    ids_by_path: dict[str, int] = {}
    paths_by_oldest_name: dict[str, list[str]] = defaultdict(list)
    ids_by_row = {}
    records: Any = rows.itertuples()
    for row in records:
        earlier_paths = paths_by_oldest_name[row.oldest_name]
        if row.Index in split_renames:
            old_path = str(rows.at[split_renames[row.Index], "path"])
        elif row.change_type == "ADD":
            old_path = ""
        elif row.change_type != "RENAME" and row.path in ids_by_path:
            old_path = row.path
        else:
            old_path = _infer_old_path(row.path, earlier_paths)
        ids_by_row[row.Index] = ids_by_path[row.path] = ids_by_path.get(old_path) or next(unused_ids)
        earlier_paths.append(row.path)
    for addition, deletion in split_renames.items():
        ids_by_row[deletion] = ids_by_row[addition]
    return pd.Series(ids_by_row, dtype=int)


def _infer_old_path(path: str, earlier_paths: list[str]) -> str:
    """Return the last of `earlier_paths` with the base name of `path`, else the last of them, else ""."""
    suffix = "/" + path.rpartition("/")[2]
    return max(reversed(earlier_paths), key=lambda candidate: f"/{candidate}".endswith(suffix), default="")


def _restore_parent_values(table: pd.DataFrame, previous_rows: pd.Series[int]) -> RepairedDataset:
    """Where a rename's parent values are all 0, replace them with the current values of the file's previous row.

    `previous_rows` maps the index of each rename to the index of that previous row.
    """
    parent_columns = [
        name
        for name in table.columns
        if name.startswith(("parent_", "sm_parent_")) and name.replace("parent_", "current_", 1) in table
    ]
    current_columns = [name.replace("parent_", "current_", 1) for name in parent_columns]
    delta_columns = [name.replace("parent_", "delta_", 1) for name in parent_columns]
    has_parent_values = table[parent_columns].loc[previous_rows.index].fillna(0).any(axis=1)
    previous_rows = previous_rows[~has_parent_values]
    if previous_rows.empty or not parent_columns:
        return RepairedDataset(table, 0)
    current = table[current_columns]
    parent_values = current.loc[previous_rows].to_numpy(float)
    delta_values = current.loc[previous_rows.index].to_numpy(float) - parent_values
    restored = pd.DataFrame(
        np.hstack([parent_values, delta_values]),
        index=previous_rows.index,
        columns=parent_columns + delta_columns,
    )
    for length_column in {"parent_LOC_file", "parent_LOC"}.intersection(restored):
        restored["lt"] = restored[length_column]
    changed_columns = [name for name in restored.columns if name in table]
    updated = pd.concat([table[changed_columns].drop(index=restored.index), restored[changed_columns]])
    repaired = pd.concat([table.drop(columns=changed_columns), updated], axis=1)[table.columns]
    return RepairedDataset(repaired, len(restored))
