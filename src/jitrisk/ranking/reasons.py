"""The record types of the reasons that reports give. `ranking.messages` formats them as text."""

from datetime import datetime

from jitrisk.checks.symbols.records import SignatureChange
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.records import (
    CoChange,
    EarlierFix,
    MissingTestChange,
    SuppressedCheck,
    SwallowedException,
)


class Exclusion(NamedTuple):
    """The file is excluded, or would be if it were not critical."""

    description: str


class FormattingOnly(NamedTuple):
    is_verified: bool
    """Whether a parser confirmed that only comments or formatting changed."""


class FrequentFixes(NamedTuple):
    """The file had more recent fixes than nearly all other files."""

    fix_count: int
    since: datetime
    has_day_precision: bool


class MovedCode(NamedTuple):
    """Lines were moved from `path` and `line` or, if `is_outgoing`, to there."""

    line_count: int
    path: str | None
    """None for a move within one file."""
    line: int | None
    """None if the move consists of several chunks."""
    is_outgoing: bool = False
    is_edited: bool = False
    """Whether the chunk is not the moved code itself, but an edit made during the move."""


class MovedImports(NamedTuple):
    """The chunk only adds or removes the imports of code that moved."""


class SameEdit(NamedTuple):
    """The chunk repeats the edit at `path` and `line`."""

    path: str
    line: int


class RepeatedEdit(NamedTuple):
    """Other chunks, which are collapsed, make the same edit as this one."""

    chunk_count: int


class RemovedCheck(NamedTuple):
    """`removal_count` checks are gone, and `condition` is the source code of the first."""

    condition: str
    removal_count: int


class RemovedEntry(NamedTuple):
    """`removal_count` entries of lists or maps are gone, and `entry` is the source code of the first."""

    entry: str
    removal_count: int


class RevertedEdit(NamedTuple):
    """The change no longer makes an edit that its earlier version made."""


class CommitSummary(NamedTuple):
    """A commit's number of ranked files, and the one with the most new code."""

    file_count: int
    largest_path: str | None


class UncoveredLines(NamedTuple):
    """A coverage report lists these added lines as code that no test ran."""

    lines: tuple[int, ...]


class FindingGroup(NamedTuple):
    """The tool `source` reports the same `text` on each of `lines`."""

    source: str
    text: str
    lines: tuple[int, ...]


class OmittedFindings(NamedTuple):
    """The chunk has more findings than its other reasons show."""

    finding_count: int


type Reason = (
    FindingGroup
    | OmittedFindings
    | UncoveredLines
    | Exclusion
    | FormattingOnly
    | FrequentFixes
    | MovedCode
    | MovedImports
    | SameEdit
    | RepeatedEdit
    | RemovedCheck
    | RemovedEntry
    | RevertedEdit
    | SignatureChange
    | CommitSummary
    | CoChange
    | MissingTestChange
    | EarlierFix
    | SwallowedException
    | SuppressedCheck
)
