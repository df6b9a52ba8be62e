"""Counts the changed lines of test files, so that a change with only tests is not reported as empty."""

from collections.abc import Sequence
from contextlib import closing

from jitrisk.diff.reader import FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import objects, patches
from jitrisk.git.hunks import Hunk
from jitrisk.git.repo import Repo
from jitrisk.languages.path_rules import classify_path
from jitrisk.named_tuple import NamedTuple


class ChangedTestFile(NamedTuple):
    path: str
    added: int
    deleted: int


def measure_test_files(repo: Repo, files: Sequence[FileChange]) -> tuple[ChangedTestFile, ...]:
    """Return the test files among `files`. One that is missing, too large or binary has zero lines."""
    test_files = list(filter(_is_test_file, files))
    sizes = objects.get_blob_sizes(repo, {blob for file in test_files for blob in file.blobs if blob})
    readable_blobs = {None} | {blob for blob, size in sizes.items() if size < objects.MAX_FILE_BYTES}
    blob_pairs = [
        file.blobs if readable_blobs.issuperset(file.blobs) else (None, None) for file in test_files
    ]
    with closing(patches.diff_blobs(repo, blob_pairs)) as hunk_lists:
        return tuple(map(_count_changed_lines, test_files, hunk_lists, strict=True))


def _is_test_file(file: FileChange) -> bool:
    if file.exclusion_reason == ExclusionReason.DELETED:
        return classify_path(file.path) == ExclusionReason.TEST
    return file.exclusion_reason == ExclusionReason.TEST


def _count_changed_lines(file: FileChange, hunks: Sequence[Hunk]) -> ChangedTestFile:
    is_binary = any(b"\0" in line for hunk in hunks[:1] for line in hunk.added + hunk.removed)
    if is_binary:
        return ChangedTestFile(file.path, 0, 0)
    added_count = sum(len(hunk.added) for hunk in hunks)
    return ChangedTestFile(file.path, added_count, sum(len(hunk.removed) for hunk in hunks))
