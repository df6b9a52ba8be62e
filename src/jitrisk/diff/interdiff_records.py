"""The result types of `interdiff.compare_versions`: how one file differs between two versions of a patch."""

from jitrisk.git.hunks import Hunk
from jitrisk.named_tuple import NamedTuple


class InterdiffHunk(NamedTuple):
    """Consecutive lines in which the later head differs from the earlier patch rebased onto the later base."""

    lines: range
    """Line numbers in the later head. For a pure deletion it is empty, and starts at the following line."""
    removed_base_lines: frozenset[int]
    """Line numbers in the later base that the later patch removes and the earlier patch did not."""
    is_revert: bool
    """Whether the hunk only undoes an edit of the earlier patch."""

    def measure_distance(self, first_line: int, last_line: int) -> int:
        """Return the number of lines between this hunk and `first_line`..`last_line`, or -1 if they overlap."""
        return max(self.lines.start - last_line - 1, first_line - self.lines.stop, -1)


class FileInterdiff(NamedTuple):
    hunks: tuple[InterdiffHunk, ...] = ()
    """If empty, the file's whole change counts as new. That change may be only its mode."""
    is_opaque: bool = False
    """Whether the lines cannot be compared, as in a submodule or a huge file, so that all of them count as new."""
    replayed_blob: str | None = None
    """A temporary blob with the earlier patch applied to the later base. None if `hunks` is empty."""
    replayed_hunks: tuple[Hunk, ...] = ()
    """The complete diff from `replayed_blob` to the later head."""
