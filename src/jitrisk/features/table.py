"""A compact table of metric values."""

from collections.abc import Iterable

from jitrisk.named_tuple import NamedTuple


class FeatureTable(NamedTuple):
    """One column per metric and one row per chunk, file or commit."""

    columns: tuple[str, ...]
    data: bytes
    """Row-major doubles, which both the cache and numpy accept without conversion."""

    def get_row(self, index: int, names: Iterable[str]) -> list[float]:
        """Return the columns `names` of the row at `index`."""
        values, offset = memoryview(self.data).cast("d"), index * len(self.columns)
        return [values[offset + self.columns.index(name)] for name in names]


def join_tables(columns: tuple[str, ...], tables: Iterable[FeatureTable]) -> FeatureTable:
    """Return the rows of `tables`, which all have `columns`, as one table."""
    return FeatureTable(columns, b"".join([table.data for table in tables]))
