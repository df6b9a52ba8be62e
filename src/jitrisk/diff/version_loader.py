"""Loads the old and new text of changed files, for the reports that show code."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing

from jitrisk.diff.chunking import HunkRange, to_hunk_ranges
from jitrisk.diff.excerpts import FileVersions
from jitrisk.diff.reader import FileChange
from jitrisk.diff.text_diffs import convert_to_utf8, convert_versions_to_utf8, iter_text_diffs
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import objects
from jitrisk.git.repo import Repo

_SUBMODULE_MODE = "160000"
_BINARY_PROBE_BYTES = 8000
"""git calls a file binary if this many leading bytes contain a NUL."""

type _FileKey = tuple[str, str | None, str | None]


def load_file_versions(
    repo: Repo, files: Sequence[FileChange]
) -> list[FileVersions | ExclusionReason | None]:
    """Return the versions of each of `files`, the reason why it is unreadable, or None if its content is unchanged.

    A ranked file keeps the hunks that it was scored on. git computes only those of the other files.
    """
    changed_files = {_get_key(file): file for file in files if file.old_blob != file.blob}.values()
    sizes = objects.get_blob_sizes(repo, {blob for file in changed_files for blob in _list_blobs(file)})
    readable_blobs = [blob for blob, size in sizes.items() if size <= objects.MAX_FILE_BYTES]
    contents = {None: b""} | dict(zip(readable_blobs, objects.read_blobs(repo, readable_blobs), strict=True))

    results: dict[_FileKey, FileVersions | ExclusionReason] = {}
    files_to_diff = []
    for file in changed_files:
        if reason := _find_unreadable_reason(file, sizes, contents):
            results[_get_key(file)] = reason
        elif _SUBMODULE_MODE in file.modes:
            results[_get_key(file)] = _build_submodule_versions(file, contents)
        elif file.diff.hunk_ranges:
            results[_get_key(file)] = FileVersions(
                *convert_versions_to_utf8(contents[file.old_blob], contents[file.blob]), file.diff.hunk_ranges
            )
        else:
            files_to_diff.append(file)
    with closing(iter_text_diffs(repo, [file.blobs for file in files_to_diff])) as text_diffs:
        for file, (_, hunks) in zip(files_to_diff, text_diffs, strict=True):
            hunk_ranges = to_hunk_ranges(hunks)
            results[_get_key(file)] = FileVersions(
                *convert_versions_to_utf8(contents[file.old_blob], contents[file.blob]), hunk_ranges
            )
    return [results.get(_get_key(file)) for file in files]


def _get_key(file: FileChange) -> _FileKey:
    """The path alone is not unique: a file and the old version that it replaced can share one."""
    return file.path, file.old_blob, file.blob


def _list_blobs(file: FileChange) -> list[str]:
    """Return the blob ids of `file`. The id of a submodule names a commit of another repository."""
    return [
        blob for blob, mode in zip(file.blobs, file.modes, strict=True) if blob and mode != _SUBMODULE_MODE
    ]


def _find_unreadable_reason(
    file: FileChange, existing_blobs: Collection[str], contents: Mapping[str | None, bytes]
) -> ExclusionReason | None:
    blobs = _list_blobs(file)
    if any(blob not in existing_blobs for blob in blobs):
        return ExclusionReason.CONTENT_MISSING
    if any(blob not in contents for blob in blobs):
        return ExclusionReason.TOO_LARGE
    # A ranked file is shown even if it contains a NUL, since its content was judged to be source code.
    may_be_binary = file.exclusion_reason and _SUBMODULE_MODE not in file.modes
    if may_be_binary and any(
        b"\0" in convert_to_utf8(contents[blob])[:_BINARY_PROBE_BYTES] for blob in blobs
    ):
        return ExclusionReason.BINARY
    return None


def _build_submodule_versions(file: FileChange, contents: Mapping[str | None, bytes]) -> FileVersions:
    """Return the versions as git shows them: a submodule is one line that names its commit."""
    old_text, new_text = (
        f"Subproject commit {blob}\n".encode() if mode == _SUBMODULE_MODE else contents[blob]
        for blob, mode in zip(file.blobs, file.modes, strict=True)
    )
    return FileVersions(old_text, new_text, [HunkRange(1, _count_lines(old_text), 1, _count_lines(new_text))])


def _count_lines(text: bytes) -> int:
    return text.removesuffix(b"\n").count(b"\n") + 1 if text else 0
