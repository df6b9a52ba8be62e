"""Load the change data of Kamei et al. (2013), preprocessed as in Fu and Menzies (2017)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jitrisk.errors import JitriskError
from jitrisk.evaluation.effort_measures import FloatArray
from jitrisk.named_tuple import NamedTuple
from jitrisk.tables.read import read_table

#: The metrics of the paper's Table 2 except LA and LD, by their column names. LT is first, because Algorithm 2
#: infers the other directions from it.
METRICS = ("lt", "ns", "nm", "nf", "entropy", "fix", "ndev", "pd", "npt", "exp", "rexp", "sexp")
_OPTIONAL_METRICS = ("nm", "fix", "rexp")
_MIN_MONTHS, _MAX_MONTHS = 6, 1200


class ChangeDataset(NamedTuple):
    #: Each change's 1-based index among the calendar months that have commits.
    month: FloatArray
    effort: FloatArray
    buggy: FloatArray
    #: The published tables divide LT and NUC by NF. Here `lt` is LT itself, and `nuc` is `npt` times NF.
    metrics: dict[str, FloatArray]

    @property
    def missing_metrics(self) -> list[str]:
        return [name for name in METRICS if name not in self.metrics]

    def iter_folds(self) -> Iterator[tuple[ChangeDataset, ChangeDataset]]:
        """Yield (train, test) pairs of two months each, with a two-month gap, advancing one month at a time."""
        for first_month in range(1, int(self.month.max()) - 4):
            test = self._select_two_months(first_month + 4)
            if len(test.month):
                yield self._select_two_months(first_month), test

    def _select_two_months(self, first_month: int) -> ChangeDataset:
        rows = np.flatnonzero((self.month == first_month) | (self.month == first_month + 1))
        metrics = {name: values[rows] for name, values in self.metrics.items()}
        return ChangeDataset(self.month[rows], self.effort[rows], self.buggy[rows], metrics)


def find_dataset(data_directory: Path, project: str) -> Path | None:
    """Return the table of `project` in `data_directory` or in the published archive's subdirectories."""
    paths = (
        data_directory / subdirectory / f"{stem}{suffix}"
        for stem in (project, f"{project}_by_month")
        for suffix in (".csv", ".csv.gz")
        for subdirectory in ("", "input", "jit/input")
    )
    return next((path for path in paths if path.is_file()), None)


def load_dataset(path: Path) -> ChangeDataset:
    """Load a table that has either the published `commitdate`, `la` and `ld`, or `month_index` and `churn`."""
    table = read_table(path)

    def read_column(name: str) -> FloatArray:
        return table.get_numbers(name, required=True)

    metrics = {name: read_column(name) for name in METRICS if name in table or name not in _OPTIONAL_METRICS}
    metrics["lt"] *= metrics["nf"]
    metrics["nuc"] = metrics["npt"] * metrics["nf"]
    if "month_index" in table:
        month, effort = read_column("month_index"), read_column("churn")
    else:
        dates = table.get_dates("commitdate")
        month = np.unique(dates.year * 12 + dates.month, return_inverse=True)[1].astype(float) + 1
        # The published `la` and `ld` are divided by LT.
        effort = (read_column("la") + read_column("ld")) * np.where(metrics["lt"] > 0, metrics["lt"], 1) / 2
    if not _MIN_MONTHS <= month.max() <= _MAX_MONTHS:
        raise JitriskError(f"{path} spans {month.max():g} months: expected {_MIN_MONTHS} to {_MAX_MONTHS:,}.")
    return ChangeDataset(month, effort, read_column("bug"), metrics)
