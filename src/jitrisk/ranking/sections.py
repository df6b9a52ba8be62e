"""The record from which `jitrisk diff`, the HTML page and the MCP server show code."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from jitrisk.diff.excerpts import ExcerptBlock, FileVersions
from jitrisk.diff.reader import FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.ranking.messages import format_finding, format_line_range, format_reason
from jitrisk.ranking.reasons import OmittedFindings, Reason
from jitrisk.ranking.results import RankedChunk, RankedFile

UNCOVERED_LINE_NOTE = "ran in no test"
_MAX_LINE_NOTES = 3


@dataclass
class DiffSection:
    """A chunk of a ranked file, or a whole file that is excluded or has no chunks."""

    file: FileChange
    reason_records: tuple[Reason, ...]
    collapsed: bool
    flagged_file: RankedFile | None = None
    """The section's file, if reports highlight this section as part of a flagged file."""
    chunk: RankedChunk | None = None
    unreadable_reason: ExclusionReason | None = None
    """Why its lines cannot be shown: the file is binary, too large or missing."""
    versions: FileVersions | None = None
    """None if the file was not read."""
    blocks: list[ExcerptBlock] = field(default_factory=list)
    new_lines: Sequence[range] = ()
    """With `--since`, the lines that are new, if the reviewer has seen the chunk's other lines."""

    def count_lines(self, sign: str) -> int:
        """Return the number of its own lines that have the diff prefix `sign`."""
        return sum(line.sign == sign and not line.borrowed_side for block in self.blocks for line in block)

    @cached_property
    def line_notes(self) -> dict[int, list[str]]:
        """What coverage reports and findings say about each of the head's lines. It is untrusted text."""
        if not self.chunk:
            return {}
        notes = {line: [UNCOVERED_LINE_NOTE] for line in self.chunk.uncovered_lines or ()}
        for finding in self.chunk.findings:
            if finding.text:
                notes.setdefault(finding.line, []).append(format_finding(finding.source, finding.text))
        for line_notes in notes.values():
            if omitted_count := len(line_notes[_MAX_LINE_NOTES:]):
                line_notes[_MAX_LINE_NOTES:] = [format_reason(OmittedFindings(omitted_count))]
        return notes

    @property
    def location_text(self) -> str:
        return f"{self.file.path}:{self.chunk.location.start}" if self.chunk else self.file.path

    @property
    def label(self) -> str | None:
        return self.flagged_file.label if self.flagged_file else None

    @property
    def function(self) -> str | None:
        return self.chunk.function if self.chunk else None

    @property
    def notes(self) -> list[str]:
        """The facts that its lines do not show, such as a rename or a mode change."""
        file = self.file
        notes = []
        if file.renamed_from:
            notes.append(f"renamed from {file.renamed_from}")
        if self.unreadable_reason and self.unreadable_reason != file.exclusion_reason:
            notes.append(self.unreadable_reason)
        if self.new_lines:
            notes.append(f"new at {', '.join(map(format_line_range, self.new_lines))}")
        old_mode, new_mode = file.modes
        if file.old_blob and file.blob and old_mode != new_mode:
            notes.append(f"mode {old_mode} to {new_mode}")
        return notes
