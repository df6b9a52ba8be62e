"""The record types of the evidence. Names, paths and subjects in them are untrusted text."""

from jitrisk.history.clock import format_date
from jitrisk.named_tuple import NamedTuple

BULK_COMMIT_FILE_COUNT = 30
"""A commit that changes more files than this is weak evidence about any one of them."""
REVIEWER_SOURCE = "reviewer"
"""The `Finding.source` of a language model's findings."""


class ChunkLocation(NamedTuple):
    """The position of a chunk in the head. Line numbers start at 1."""

    function: str | None
    start: int
    """The first line of new code or, if the chunk only deletes, the line next to the deletion."""
    end: int
    """The last changed line. Unchanged lines may lie between `start` and `end`."""


class EarlierFix(NamedTuple):
    """A commit that fixed the file before this change."""

    id: str
    timestamp: int
    subject: str
    rewrites_lines: bool = False
    """Whether this change rewrites or deletes a line that the fix added."""
    function: str | None = None
    """A changed function that contains a line that the fix added."""
    undone: bool = False
    """Whether this change restores lines that the fix removed."""

    @property
    def date(self) -> str:
        return format_date(self.timestamp)


class CoChange(NamedTuple):
    """An unchanged file that was part of `shared_commit_count` of a changed file's last `commit_count` commits."""

    path: str
    shared_commit_count: int
    commit_count: int
    is_test: bool


class MissingTestChange(NamedTuple):
    """A test changed in `shared_commit_count` of the file's last `commit_count` commits, but none changes here."""

    shared_commit_count: int
    commit_count: int


class SwallowedException(NamedTuple):
    """New code has a handler at `line` that catches a broad exception and does nothing."""

    line: int


class SuppressedCheck(NamedTuple):
    """New code has a `directive` at `line`, such as `noqa`, that switches off a linter or a type checker."""

    line: int
    directive: str
    rules: tuple[str, ...]
    """Empty if the directive names none."""


class FileExpert(NamedTuple):
    name: str
    commit_count: int
    """Their commits to the file within the history depth."""


class Finding(NamedTuple):
    """What another tool or reviewer, named `source`, says about `line` of the head."""

    path: str
    line: int
    source: str
    text: str | None = None
    """None for a finding that only raises its chunk."""
    probability: float | None = None
    """The source's estimate, from 0 to 1, that the finding is a defect. None ranks as 1."""


class Evidence(NamedTuple):
    """The evidence about one changed file."""

    locations: tuple[ChunkLocation, ...] = ()
    """Those of the file's chunks with the highest priority, at most three."""
    fixes: tuple[EarlierFix, ...] = ()
    """At most three: undone fixes, then fixes to the same lines, functions and file. Ties are newest first."""
    missing_co_changes: tuple[CoChange, ...] = ()
    authors: tuple[FileExpert, ...] = ()
    """At most three people who know the file and have no commit in this change."""
