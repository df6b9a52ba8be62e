"""Load the study's input: each project's metrics and labels, before and after cleaning."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import print_warning, track_progress
from jitrisk.research.dataset import layout, rules
from jitrisk.research.dataset.load import load_dataset
from jitrisk.research.quality.cfs import BoolArray, FloatArray
from jitrisk.research.quality.metric_sets import select_metric_sets
from jitrisk.research.quality.models import LabeledSample

_TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".arff", ".xlsx")


class LabelMasks(NamedTuple):
    """For one label source, the rows that are buggy and the rows that cleaning keeps."""

    buggy: BoolArray
    kept: BoolArray

    @property
    def cleaned_buggy(self) -> BoolArray:
        return self.buggy[self.kept]


class ProjectData(NamedTuple):
    name: str
    columns: list[str]
    raw: FloatArray
    repaired: FloatArray
    months: NDArray[np.int64]
    """For each row, the number of calendar months since the project's first commit."""
    labels: dict[str, LabelMasks]
    """By label source."""

    def select_sample(
        self, label: str, columns: list[str], row_mask: BoolArray | None = None
    ) -> LabeledSample:
        """Return `columns` of the rows in `row_mask` (by default, all), labelled by the source `label`."""
        buggy, kept = self.labels[label]
        if row_mask is None:
            row_mask = np.ones_like(kept)
        column_indexes = pd.Index(self.columns).get_indexer(pd.Index(columns))
        return LabeledSample(
            raw=self.raw[row_mask][:, column_indexes],
            cleaned=self.repaired[row_mask & kept][:, column_indexes],
            dropped=self.repaired[row_mask & ~kept][:, column_indexes],
            buggy=buggy[row_mask],
            kept=kept[row_mask],
        )


def load_projects(sources: Sequence[str], gap_days: int, skipped_rules: Collection[str]) -> list[ProjectData]:
    """Load one project per table. Each of `sources` is the path of a table or of a directory of tables.

    Projects are named by file stem, or by path if the stems are not unique.
    """
    unique_paths: dict[Path, Path] = {}
    for source in map(Path, sources):
        table_paths = [source]
        if source.is_dir():
            table_paths = sorted(
                path for path in source.iterdir() if path.name.lower().endswith(_TABLE_SUFFIXES)
            )
        if not table_paths:
            raise JitriskError(
                f"{source} contains no .csv or .csv.gz file. Pass the tables, or the directory that contains them."
            )
        unique_paths |= {path.resolve(): path for path in table_paths}
    paths = list(unique_paths.values())
    names = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    named_paths = list(zip(names, paths, strict=True))
    return [
        _load_project(name, path, gap_days, skipped_rules)
        for name, path in track_progress(named_paths, "Reading")
    ]


def _load_project(name: str, path: Path, gap_days: int, skipped_rules: Collection[str]) -> ProjectData:
    raw, repaired, load_warnings = load_dataset(str(path))
    if "file_id" in raw and "rules" not in raw:
        raise JitriskError(f"{path} is already cleaned. Regenerate it with `jitrisk dataset --raw`.")
    columns = list(dict.fromkeys([*members for members in select_metric_sets(raw.columns).values()]))
    if not columns:
        raise JitriskError(f"{path} has no metric columns, such as `la` or `current_LLOC`. Check its header.")
    labels = {}
    for label in layout.list_label_sources(raw):
        matches = rules.match_rules(repaired, label, gap_days, skipped_rules)
        labels[label] = LabelMasks(layout.get_buggy_mask(raw, label).to_numpy(), matches.kept_mask.to_numpy())
    for warning in load_warnings + matches.format_warnings():
        print_warning(warning)
    raw_values, repaired_values = (
        np.nan_to_num(table[columns].to_numpy(np.float32), posinf=0, neginf=0) for table in (raw, repaired)
    )
    dates = raw["committer_date"].dt
    months = (dates.year * 12 + dates.month).to_numpy()
    return ProjectData(name, columns, raw_values, repaired_values, months - months.min(), labels)
