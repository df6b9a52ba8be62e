"""Finds the changed files in which a parser shows that only comments or formatting changed."""

from collections.abc import Sequence
from os.path import splitext

from jitrisk.diff.parse_cache import analyze_with_cache
from jitrisk.diff.reader import FileChange
from jitrisk.git.repo import Repo
from jitrisk.languages.registry import detect_language
from jitrisk.storage.cache import Cache
lazy from jitrisk.languages.formatting import is_formatting_only

MAX_CHECKED_FILES = 2000
MAX_CHECKED_LINES = 300_000


def check_formatting_only(repo: Repo, cache: Cache, files: Sequence[FileChange]) -> dict[str, bool]:
    """Return, by path, whether a file changed only in comments or formatting.

    A file has an entry only if its normalized text is unchanged and a parser checked it.
    """
    candidates: list[FileChange] = []
    line_count = 0
    for file in files:
        if len(candidates) == MAX_CHECKED_FILES or line_count >= MAX_CHECKED_LINES:
            break
        if (
            file.diff.has_same_normalized_text
            and not file.exclusion_reason
            and detect_language(file.path).formatting
        ):
            candidates.append(file)
            line_count += file.diff.old_line_count + file.diff.added_count
    results = analyze_with_cache(repo, cache, candidates, _is_formatting_only_change)
    return {file.path: result for file, result in zip(candidates, results, strict=True)}


def _is_formatting_only_change(file: FileChange, old_content: bytes, new_content: bytes) -> bool:
    # A new file or a new extension changes what is imported and built, regardless of the content.
    has_same_extension = file.old_path is not None and splitext(file.old_path)[1] == splitext(file.path)[1]
    return has_same_extension and is_formatting_only(file.path, old_content, new_content)
