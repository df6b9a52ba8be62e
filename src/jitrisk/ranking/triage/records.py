"""The result types of triage."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from jitrisk.diagnostics import (
    AmbiguousReportPath,
    ChecksSkipped,
    CleanFilterSkipped,
    CoverageUnavailable,
    Diagnostic,
    FilesUnparsable,
    MissingHistory,
    ReportUnmatched,
    ReviewFailed,
    SingleBranchClone,
)
from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import Level


class BlockerType(Enum):
    """Why a change is not low risk. Reports list blockers in this order."""

    PERCENTILE = auto()
    INSUFFICIENT_HISTORY = auto()
    CRITICAL = auto()
    NOTICE = auto()
    REMOVED_CHECK = auto()
    UNDONE_FIX = auto()
    FILE_PERCENTILE = auto()
    FINDING = auto()
    UNCOVERED_LINE = auto()
    SETTINGS_FILE = auto()
    UNREAD_FILE = auto()
    UNPARSED_REMOVAL = auto()
    TOO_MANY_FILES = auto()
    INCOMPLETE_ANALYSIS = auto()
    UNUSABLE_REPORT = auto()
    INVALID_SETTINGS = auto()
    EMPTY = auto()


class Blocker(NamedTuple):
    """One reason why a change is not low risk. `path` and `detail` are untrusted text."""

    type: BlockerType
    path: str = ""
    detail: str = ""
    scope: str = ""
    """Set if the reason holds only for another ranking of the change, as in "under the settings of main"."""


class Triage(NamedTuple):
    """The assessment of a whole change against the mainline commits of its window."""

    level: Level
    percentile: float | None
    risk: float
    blockers: tuple[Blocker, ...]

    @property
    def low_risk(self) -> bool:
        return not self.blockers

    def revoke_low_risk(self, blockers: Iterable[Blocker]) -> Triage:
        """Return a copy with `blockers` if the change is low risk so far. Otherwise they are not needed."""
        return self.add_blockers(*blockers) if self.low_risk else self

    def add_blockers(self, *blockers: Blocker) -> Triage:
        """Return a copy with `blockers` too. Nothing removes a blocker, so no input can make a change low risk."""
        unique_blockers = dict.fromkeys(self.blockers + blockers)
        return self._replace(blockers=tuple(sorted(unique_blockers, key=lambda blocker: blocker.type.value)))


def iter_diagnostic_blockers(diagnostics: Iterable[Diagnostic]) -> Iterator[Blocker]:
    """Yield a blocker for each of `diagnostics` that means that a part of the input was not analyzed."""
    for diagnostic in diagnostics:
        match diagnostic:
            case ChecksSkipped(paths) | FilesUnparsable(paths):
                yield from (Blocker(BlockerType.UNREAD_FILE, path, "not checked") for path in paths)
            case CleanFilterSkipped(paths):
                yield from (Blocker(BlockerType.UNREAD_FILE, path, "clean filter") for path in paths)
            case AmbiguousReportPath() | CoverageUnavailable() | ReportUnmatched() | ReviewFailed():
                yield Blocker(BlockerType.UNUSABLE_REPORT)
            case MissingHistory() | SingleBranchClone() | JitriskError():
                yield Blocker(BlockerType.INCOMPLETE_ANALYSIS)
