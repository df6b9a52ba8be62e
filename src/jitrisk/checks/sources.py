"""Support for checks that read unchanged files or need line numbers in a text."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from jitrisk.checks.records import ChangedText, decode_source
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.languages.parser import MAX_SOURCE_BYTES

MAX_UNCHANGED_FILES = 5000


def iter_committed_sources(repo: Repo, commit: str, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the path and text of the first `MAX_UNCHANGED_FILES` of `paths` in `commit`, skipping oversized files."""
    blobs = objects.lookup_blobs(repo, [f"{commit}:{path}" for path in paths[:MAX_UNCHANGED_FILES]])
    blobs_by_path = {
        name.partition(":")[2]: blob for name, (blob, size) in blobs.items() if size < MAX_SOURCE_BYTES
    }
    with closing(objects.read_blobs(repo, blobs_by_path.values())) as contents:
        for path, content in zip(blobs_by_path, contents, strict=True):
            yield path, decode_source(content)


class LineCounter:
    """Converts offsets in a text to line numbers. With ascending offsets, it scans the text only once."""

    def __init__(self, text: str) -> None:
        self._text, self._offset, self._line = text, 0, 1

    def get_line(self, offset: int) -> int:
        if offset < self._offset:
            self._offset, self._line = 0, 1
        self._line += self._text.count("\n", self._offset, offset)
        self._offset = offset
        return self._line


def find_first_changed_line(text: ChangedText) -> int:
    """Return the number of the first line that differs between the versions, at most the last line of `text.new`."""
    old_lines, new_lines = text.old.split("\n"), text.new.split("\n")
    line_pairs = enumerate(zip(old_lines, new_lines, strict=False), 1)
    changed_lines = (number for number, (old_line, new_line) in line_pairs if old_line != new_line)
    first_changed_line = next(changed_lines, min(len(old_lines), len(new_lines)))
    return min(first_changed_line, get_last_line(text.new))


def get_last_line(source: str) -> int:
    """Return the number of the last newline-terminated line of `source`, or 1 if it has none."""
    return max(1, source.count("\n"))
