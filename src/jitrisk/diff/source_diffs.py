"""Both versions of a changed file, as the ranked change is analyzed."""

from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b

from jitrisk.diff.chunking import HunkRange
from jitrisk.git.hunks import Hunk, apply_hunks


class SourceDiff:
    """The old source of the file at `path`, and git's hunks.

    `is_ranked` is false for a deleted file that is read only because code may have moved out of it.
    `new_size` is the size of the new blob, which shows whether its last line has a newline.
    """

    def __init__(
        self,
        path: str,
        old_source: bytes,
        hunks: list[Hunk],
        *,
        is_ranked: bool = True,
        is_new_file: bool = False,
        new_size: int | None = None,
    ) -> None:
        self.path = path
        self.old_source = old_source
        self.hunks = hunks
        self.is_ranked = is_ranked
        self.is_new_file = is_new_file
        self._new_size = new_size

    @property
    def changed_line_count(self) -> int:
        return sum([len(hunk.removed) + len(hunk.added) for hunk in self.hunks])

    @cached_property
    def new_source(self) -> bytes:
        source = apply_hunks(self.old_source, self.hunks)
        return source[:-1] if len(source) - 1 == self._new_size else source

    @cached_property
    def old_lines(self) -> list[bytes]:
        return _split_lines(self.old_source)

    @cached_property
    def new_lines(self) -> list[bytes]:
        return _split_lines(self.new_source)

    @cached_property
    def digest(self) -> str:
        """Identifies the path and the content of both versions, for cache keys."""
        digest = blake2b(b"%a %d " % (self.path, len(self.old_source)), digest_size=16)
        digest.update(self.old_source)
        digest.update(self.new_source)
        return digest.hexdigest()

    def build_hunks(self, hunk_ranges: Iterable[HunkRange]) -> list[Hunk]:
        """Return a hunk with the lines of each of `hunk_ranges`."""
        return [
            Hunk(
                old_start,
                self.old_lines[old_start - 1 : old_start - 1 + removed_count],
                new_start,
                self.new_lines[new_start - 1 : new_start - 1 + added_count],
            )
            for old_start, removed_count, new_start, added_count in hunk_ranges
        ]


def _split_lines(source: bytes) -> list[bytes]:
    return source.removesuffix(b"\n").split(b"\n") if source else []
