"""The result of the pipeline, from which every report is rendered."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile

from jitrisk.checks.records import Notice
from jitrisk.diagnostics import Diagnostic
from jitrisk.diff.chunking import CollapseReason, HunkRange
from jitrisk.diff.chunks import ChunkId
from jitrisk.diff.interdiff_records import FileInterdiff
from jitrisk.diff.reader import Change, FileChange
from jitrisk.diff.removals import Removal
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.metrics import MetricValues
from jitrisk.models.assessment import Assessment, get_level_index
from jitrisk.models.scorer import ModelSummary
from jitrisk.models.tiers import Tier
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking import messages
from jitrisk.ranking.evidence.records import ChunkLocation, Evidence, Finding
from jitrisk.ranking.evidence.test_files import ChangedTestFile
from jitrisk.ranking.reasons import Reason
from jitrisk.ranking.triage.records import Triage, iter_diagnostic_blockers
from jitrisk.settings import Level
lazy from jitrisk.ranking.suggested_tests.records import SuggestedTest

# A NamedTuple evaluates its annotations. The alias defers that, so that the module loads on demand.
type _SuggestedTests = tuple[SuggestedTest, ...]


@dataclass
class RankedItem:
    """The fields that a ranked file and a ranked commit share."""

    rank: int
    """The position in review order, from 1."""
    assessment: Assessment
    added: int
    deleted: int
    metrics: MetricValues
    reason_records: tuple[Reason, ...]

    @property
    def level(self) -> Level:
        return self.assessment.level

    @property
    def critical(self) -> bool:
        return self.assessment.is_critical

    @property
    def flagged(self) -> bool:
        return self.critical or self.level is Level.HIGH

    @property
    def label(self) -> str:
        """`critical` for a critical path, and otherwise the level."""
        return "critical" if self.critical else self.level

    @property
    def risk(self) -> float:
        return self.assessment.score.risk

    @property
    def percentile(self) -> float | None:
        return self.assessment.score.percentile

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(map(messages.format_reason, self.reason_records))


@dataclass
class RankedFile(RankedItem):
    path: str
    old_path: str | None
    """The path at the base, if the file was renamed."""
    line: int
    """The start of the file's chunk with the highest priority, or 1 if it has none."""
    evidence: Evidence
    uncovered_lines: tuple[int, ...] | None = None
    """Those of all its chunks."""


@dataclass
class RankedCommit(RankedItem):
    id: str
    subject: str


class RankedChunk(NamedTuple):
    """Line numbers are those of the head. A chunk that only deletes has the line next to the deletion."""

    rank: int
    """The position in review order, from 1."""
    tier: Tier
    priority_rank: int
    """The position by priority alone, which decides the tier."""
    path: str
    line: int
    end_line: int
    location: ChunkLocation
    function_lines: range | None
    """The lines of the function that `location` names."""
    added: int
    deleted: int
    risk: float
    effort: int
    ranges: tuple[HunkRange, ...]
    id: ChunkId
    dependencies: tuple[ChunkId, ...]
    collapse_reason: CollapseReason | None
    moved_from: str | None
    flagged: bool
    """Whether it is one of the highlighted chunks of a flagged file."""
    reason_records: tuple[Reason, ...]
    removals: tuple[Removal, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The most probable first. Ties keep the order in which they were added."""
    uncovered_lines: tuple[int, ...] | None = None
    """The added lines of code that no test ran. None if no coverage report lists the file."""

    @property
    def added_lines(self) -> list[int]:
        return [line for hunk_range in self.ranges for line in hunk_range.added_lines]

    @property
    def function(self) -> str | None:
        return self.location.function

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(map(messages.format_reason, self.reason_records))


class ExcludedFile(NamedTuple):
    path: str
    reason: ExclusionReason
    old_path: str | None = None


class DroppedEdit(NamedTuple):
    """An edit that only the earlier version made: to a whole file, or at `line` of the head."""

    path: str
    line: int | None = None


class SinceComparison(NamedTuple):
    """How the change differs from its earlier version, whose head is `commit`."""

    commit: str
    name: str
    """What reports call the earlier version."""
    chunks: tuple[RankedChunk, ...]
    """The chunks that are new or changed."""
    files: Mapping[str, FileInterdiff]
    """The files that have such a chunk or a dropped edit, and the excluded files that differ."""
    dropped: tuple[DroppedEdit, ...]
    file_reasons: Mapping[str, tuple[Reason, ...]]
    """The reasons for only the new edits, of each ranked file that the earlier version also changed."""
    reverts: tuple[FileChange, ...]
    """The edits that were dropped from ranked files, as diffs from the earlier version."""
    reverted_critical_paths: tuple[str, ...]
    """The critical files that have left the change because all their edits were reverted."""
    is_filtered: bool = False
    """Whether everything else was removed from the ranking."""


class Review(NamedTuple):
    """What a language model read, and its estimate. The attribute names are released."""

    probability: float
    """That the lines it read will need a bug fix."""
    reviewed_lines: int
    total_lines: int
    """The added and removed lines of the ranked files, including collapsed ones, which are not sent."""
    dropped_findings: int
    """The findings that were malformed, or that named no changed line that was sent."""


class DirectorySummary(NamedTuple):
    """The ranked files of a release that are in one top directory or package."""

    path: str
    """With a trailing slash. `./` stands for the files at the top of the repository."""
    files: tuple[RankedFile, ...]
    """In review order."""
    risk_share: float


class ReleaseSummary(NamedTuple):
    directories: tuple[DirectorySummary, ...]
    """The riskiest first."""
    untested_commits: tuple[RankedCommit, ...]
    """The commits that change logic but no test file, the riskiest first."""


class Ranking(NamedTuple):
    base: str | None
    """None for a root commit."""
    head: str | None
    """For uncommitted work, the commit that it is based on, if any."""
    base_name: str
    head_name: str
    triage: Triage
    """Of the whole change, even if `since` filters the rest."""
    model: ModelSummary
    history_start_date: str | None
    """The first day within the history depth, as YYYY-MM-DD."""
    files: tuple[RankedFile, ...]
    """All ranked files, in review order."""
    plan: tuple[RankedChunk, ...]
    """The chunks of `files`, in review order. Each changed line is in exactly one."""
    excluded_files: tuple[ExcludedFile, ...]
    notices: tuple[Notice, ...]
    test_files: tuple[ChangedTestFile, ...]
    """The changed test files, if there is no file to rank."""
    diagnostics: tuple[Diagnostic, ...]
    change: Change
    """The blobs and hunks of every file, for the reports that show code.

    For uncommitted work, its head commit and blobs exist only while the repository is open.
    """
    commit_ids: tuple[str, ...]
    """The commits of the change that are not merges, oldest first."""
    root: str | None
    """The top directory of the work tree, if there is one."""
    commits: tuple[RankedCommit, ...] = ()
    """In review order. Empty unless they were requested."""
    since: SinceComparison | None = None
    has_coverage: bool = False
    """Whether coverage reports were applied."""
    tests: _SuggestedTests = ()
    """The test files to run first, most likely to matter first. Empty unless they were requested."""
    review: Review | None = None
    """None unless a reviewer was asked and answered."""
    release: ReleaseSummary | None = None
    """Set on request, if the change is a range of several commits that starts at a tag."""

    @property
    def start(self) -> tuple[RankedChunk, ...]:
        """The leading chunks of `plan` that are in the first tier."""
        return tuple(takewhile(lambda chunk: chunk.tier is Tier.FIRST, self.plan))

    @property
    def has_nothing_new(self) -> bool:
        """Whether a comparison with an earlier version left no file and no notice."""
        return self.since is not None and not (self.since.files or self.notices)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings that have a text, in review order."""
        return tuple(finding for chunk in self.plan for finding in chunk.findings if finding.text)

    def add_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> Ranking:
        """Return a copy that also has `diagnostics`, and is not low risk if they show that something was unread."""
        diagnostics = (*self.diagnostics, *diagnostics)
        triage = self.triage.revoke_low_risk(iter_diagnostic_blockers(diagnostics))
        return self._replace(diagnostics=diagnostics, triage=triage)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(messages.format_diagnostic, self.diagnostics))

    @property
    def level(self) -> Level | None:
        """The most severe level of any file."""
        return min((file.level for file in self.files), key=get_level_index, default=None)
