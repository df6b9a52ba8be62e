"""Describes changed files relative to their earlier version instead of the base."""

from collections.abc import Iterable, Mapping
from contextlib import closing

from jitrisk.diff.file_diffs import build_file_diffs
from jitrisk.diff.interdiff_records import FileInterdiff
from jitrisk.diff.reader import MAX_PARSED_FILES, FileChange
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.storage.cache import Cache
lazy from jitrisk.diff import notebooks


def build_incremental_changes(
    repo: Repo, cache: Cache, files: Iterable[FileChange], interdiffs: Mapping[str, FileInterdiff]
) -> dict[str, FileChange]:
    """Return, by path, the change of each of `files` since its earlier version. Omit files that are entirely new."""
    revised_files = [file for file in files if interdiffs[file.path].replayed_blob]
    sources = []
    with closing(
        objects.read_blobs(repo, [interdiffs[file.path].replayed_blob for file in revised_files])
    ) as texts:
        for file, old_text in zip(revised_files, texts, strict=True):
            hunks = list(interdiffs[file.path].replayed_hunks)
            if file.blob and file.path.endswith(".ipynb"):
                old_text, hunks = notebooks.extract_code_cells(old_text, hunks) or (old_text, [])
            sources.append(SourceDiff(file.path, old_text, hunks))
    diffs = build_file_diffs(sources, cache, use_parser=len(sources) <= MAX_PARSED_FILES)
    return {
        file.path: file._replace(
            old_path=file.path,
            old_blob=interdiffs[file.path].replayed_blob,
            diff=diffs[file.path],
            modes=(file.modes[1] or file.modes[0], file.modes[1]),
        )
        for file in revised_files
    }
