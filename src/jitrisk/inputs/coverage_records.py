"""What the coverage parsers produce, before paths are matched with the repository's."""

from array import array
from collections.abc import Container, Iterator
from itertools import batched

from jitrisk.inputs.path_matching import get_file_name_key
from jitrisk.named_tuple import NamedTuple


class GoBlock(NamedTuple):
    """Statements that run together. Columns count bytes from 1, and the end is exclusive."""

    start_line: int
    start_column: int
    end_line: int
    end_column: int
    is_covered: int


class FileRecord:
    """The entries of one source file. A line or block may be listed more than once, as for several test runs.

    Arrays take an eighth of the memory of lists.
    """

    def __init__(self) -> None:
        self.covered_lines = array("I")
        self.uncovered_lines = array("I")
        self.block_fields = array("I")
        """The fields of each `GoBlock`, concatenated."""

    def __bool__(self) -> bool:
        return bool(self.covered_lines or self.uncovered_lines or self.block_fields)

    def iter_blocks(self) -> Iterator[GoBlock]:
        return map(GoBlock._make, set(batched(self.block_fields, len(GoBlock._fields), strict=True)))


class CoverageReport:
    """Collects a report's paths that have one of `tracked_names`, and the entries of those with `changed_names`.

    Both hold results of `get_file_name_key`.
    """

    def __init__(self, tracked_names: Container[str], changed_names: Container[str]) -> None:
        self._tracked_names = tracked_names
        self._changed_names = changed_names
        self.records: dict[str, FileRecord | None] = {}
        """By path as the report writes it. None if the entries are not needed."""
        self.first_path: str | None = None
        self.source_roots: list[str] = []
        """The directories that relative paths start from, if the report names any."""
        self.has_import_paths = False
        """Whether paths start with the name of a Go module."""

    def add_file(self, path: str) -> FileRecord | None:
        """Register `path`, and return the record for its entries, or None if the parser can skip them."""
        if path not in self.records:
            self.first_path = self.first_path or path
            name = get_file_name_key(path)
            if name in self._tracked_names:
                self.records[path] = FileRecord() if name in self._changed_names else None
        return self.records.get(path)
