"""The results of the analysis of definitions. Names and paths in them are untrusted text."""

from jitrisk.named_tuple import NamedTuple

type Location = tuple[str, int]
"""A path and a line at the head."""


class BrokenReference(NamedTuple):
    """Unchanged code at `path` and `line` uses `name`, which the change removes from `definition_path`."""

    path: str
    line: int
    name: str
    definition_path: str


class SignatureChange(NamedTuple):
    """The parameters of the function `name` changed. Its header is at `first_line..last_line` of `path`."""

    path: str
    first_line: int
    last_line: int
    name: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    now_required: tuple[str, ...] = ()
    """The parameters that lost their default."""
    now_keyword_only: tuple[str, ...] = ()
    is_reordered: bool = False
    callers: tuple[Location, ...] = ()
    """The unchanged calls that the change can affect. Dynamic calls are not found."""
    overrides: tuple[Location, ...] = ()
    """The unchanged overrides that still have the old parameters."""

    @property
    def affected_count(self) -> int:
        return len(self.callers) + len(self.overrides)


class SymbolAnalysis(NamedTuple):
    broken_references: tuple[BrokenReference, ...] = ()
    signature_changes: tuple[SignatureChange, ...] = ()
