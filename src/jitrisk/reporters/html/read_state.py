"""Computes the fingerprints by which diff_read_state.js recognizes a section in another version of the change.

They approximate the interdiff of `--since` without the earlier version: a section is the same if it has the same
changed lines at the same position of the base, wherever a rebase or a merge has shifted that position.
"""

from hashlib import blake2b

from jitrisk.diff.excerpts import ExcerptLine
from jitrisk.diff.reader import FileChange
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.sections import DiffSection

_ANCHOR_LINE_COUNT = 3


class SectionFingerprint(NamedTuple):
    """Each field is a digest. diff_read_state.js reads them by position."""

    content: str
    position: str
    """The line numbers in the base, which identify the position while the file's base is the same."""
    lines_above: str
    lines_below: str
    """The adjacent lines of the base. Either side identifies the position after the base has changed."""


def compute_file_key(file: FileChange) -> str:
    """Return the identity of `file` across versions of the change. A rename within the change keeps it."""
    return compute_digest((file.old_path or file.path, bool(file.old_blob), bool(file.blob)))


def compute_fingerprint(section: DiffSection) -> SectionFingerprint:
    file = section.file
    edits = _list_edits(section)
    changed_lines = [[(line.sign, line.text) for line in edit] for edit in edits]
    old_mode, new_mode = file.modes
    content = (changed_lines or (file.path, file.blobs), new_mode if new_mode != old_mode else None)

    old_lines = section.versions.old_lines if section.versions else []
    index_ranges = [(edit[0].old_number - 1, edit[-1].old_number - (edit[-1].sign == "+")) for edit in edits]
    lines_above = [old_lines[max(0, start - _ANCHOR_LINE_COUNT) : start] for start, _ in index_ranges]
    lines_below = [old_lines[end : end + _ANCHOR_LINE_COUNT] for _, end in index_ranges]
    return SectionFingerprint(
        content=compute_digest(content),
        position=compute_digest(index_ranges),
        lines_above=compute_digest((section.function, lines_above)),
        lines_below=compute_digest((section.function, lines_below)),
    )


def compute_digest(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()


def _list_edits(section: DiffSection) -> list[list[ExcerptLine]]:
    """Return the runs of consecutive changed lines, which do not depend on the amount of context."""
    edits: list[list[ExcerptLine]] = []
    next_numbers = None
    for block in section.blocks:
        for line in block:
            if line.sign == " " or line.borrowed_side:
                continue
            if (line.old_number, line.new_number) != next_numbers:
                edits.append([])
            edits[-1].append(line)
            next_numbers = line.old_number + (line.sign == "-"), line.new_number + (line.sign == "+")
    return edits
