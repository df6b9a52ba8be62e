"""Hunks: the line ranges in which two versions of a file differ."""

from collections.abc import Sequence

from jitrisk.named_tuple import NamedTuple


class Hunk(NamedTuple):
    """The `removed` lines at `old_start`, replaced by the `added` lines at `start`.

    Line numbers are 1-based. If a side has no lines, its start is the number of the line after the hunk.
    """

    old_start: int
    removed: list[bytes]
    start: int
    added: list[bytes]


def apply_hunks(old_content: bytes, hunks: Sequence[Hunk]) -> bytes:
    """Return `old_content` with `hunks` applied. The last line of the result always ends with a newline."""
    old_lines = old_content.removesuffix(b"\n").split(b"\n") if old_content else []
    new_lines: list[bytes] = []
    next_index = 0
    for hunk in hunks:
        hunk_index = hunk.old_start - 1
        new_lines += old_lines[next_index:hunk_index] + hunk.added
        next_index = hunk_index + len(hunk.removed)
    return b"\n".join([*new_lines, *old_lines[next_index:], b""])
