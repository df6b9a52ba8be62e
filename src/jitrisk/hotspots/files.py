"""Lists and classifies the source files of a commit, and counts their lines and branches."""

import re
from collections.abc import Mapping

from jitrisk.diff import classification, content_rules
from jitrisk.diff.source_files import is_program_file
from jitrisk.errors import JitriskError
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import attributes, objects, tree
from jitrisk.git.repo import GitError, Repo
from jitrisk.hotspots.model import CodeCounts
from jitrisk.languages.path_rules import is_ambiguous_test_path
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.messages import REFETCH_HINT
from jitrisk.settings import Settings

MAX_FILES = 300_000
# The model needs only approximate relative counts, so regular expressions avoid parsing the whole repository.
# A code line contains a word character and does not start with a comment marker.
_CODE_LINE = re.compile(rb"\n[ \t]*+(?!/[/*]|[#*][\s#*/!]|--)[^\w\n]*+(?=\w)")
_BRANCH = re.compile(
    rb"\n[ \t}]*+(?:if|elif|elsif|else|for|foreach|while|case|when|match|catch|except|rescue|unless)\b"
)


class SnapshotFiles(NamedTuple):
    blobs: dict[str, str]
    code_counts: dict[str, CodeCounts]
    """The files to rank, by path."""
    excluded_files: dict[str, str]
    """The exclusion reason of each other source file, by path."""
    has_missing_objects: bool


def list_source_blobs(repo: Repo, commit: str, path_filters: tuple[str, ...]) -> dict[str, str]:
    """Return the blob id of each source file in `commit` that matches `path_filters`, by path."""
    try:
        all_blobs = tree.list_regular_files(repo, commit)
    except GitError:
        raise JitriskError(f"this clone lacks the files of {commit[:10]}. {REFETCH_HINT}") from None
    for path_filter in path_filters:
        if not any(classification.is_in_scope(path, (path_filter,)) for path in all_blobs):
            raise JitriskError(f"there is no path '{path_filter}' in {commit[:10]}. Check its spelling.")
    blobs = {
        path: blob
        for path, blob in all_blobs.items()
        if is_program_file(path) and classification.is_in_scope(path, path_filters)
    }
    if len(blobs) > MAX_FILES:
        raise JitriskError(
            f"there are {len(blobs):,} source files, and the limit is {MAX_FILES:,}. "
            "Select a subset with `-- PATH`."
        )
    return blobs


def read_source_files(repo: Repo, commit: str, blobs: dict[str, str], settings: Settings) -> SnapshotFiles:
    """Read and measure the files in `blobs`, applying the same exclusion rules as `jitrisk rank`."""
    has_missing_attributes = False
    try:
        linguist_attributes = attributes.read_linguist_attributes(repo, [(commit, path) for path in blobs])
    except GitError:  # A partial clone may lack the `.gitattributes` blobs.
        linguist_attributes, has_missing_attributes = {}, True
    attributes_by_path = {
        path: classification.FileAttributes(value, value, value)
        for (_, path), value in linguist_attributes.items()
    }
    excluded_files: dict[str, str] = {
        path: reason
        for path in blobs
        if (reason := classification.classify_by_path(path, settings, attributes_by_path.get(path)))
    }
    # A file with an ambiguous test name is also read, because its content decides whether it is a test.
    paths = [
        path
        for path in blobs
        if path not in excluded_files
        or (excluded_files[path] == ExclusionReason.TEST and is_ambiguous_test_path(path))
    ]
    unreadable_files = _find_unreadable_files(repo, {path: blobs[path] for path in paths})
    paths = [path for path in paths if path not in unreadable_files]

    code_counts = {}
    for path, content in zip(paths, objects.read_blobs(repo, [blobs[path] for path in paths]), strict=True):
        if path in excluded_files and not content_rules.is_production_code(content):
            continue
        excluded_files.pop(path, None)
        file_attributes = attributes_by_path.get(path, classification.FileAttributes())
        disabled_reasons = classification.get_disabled_reasons(path, file_attributes, settings)
        if content_reason := content_rules.classify_content(path, content, disabled_reasons):
            excluded_files[path] = content_reason
        elif not content.strip():
            excluded_files[path] = ExclusionReason.EMPTY
        else:
            code_counts[path] = _measure_code(content)
    has_missing_objects = (
        has_missing_attributes or ExclusionReason.CONTENT_MISSING in unreadable_files.values()
    )
    return SnapshotFiles(blobs, code_counts, unreadable_files | excluded_files, has_missing_objects)


def _find_unreadable_files(repo: Repo, blobs: Mapping[str, str]) -> dict[str, str]:
    """Return the exclusion reason of each path whose blob is missing or too large. Raise if all are missing."""
    sizes = objects.get_blob_sizes(repo, set(blobs.values()))
    if blobs and not sizes:
        raise JitriskError(
            f"this clone lacks the content of the files, and jitrisk never fetches. {REFETCH_HINT}"
        )
    reasons: dict[str, str] = {}
    for path, blob in blobs.items():
        size = sizes.get(blob)
        if size is None:
            reasons[path] = ExclusionReason.CONTENT_MISSING
        elif size > objects.MAX_FILE_BYTES:
            reasons[path] = ExclusionReason.TOO_LARGE
    return reasons


def _measure_code(content: bytes) -> CodeCounts:
    line_count = content.count(b"\n") + (not content.endswith(b"\n"))
    content = b"\n" + content  # The patterns match the newline that precedes a line.
    return CodeCounts(
        lines=line_count,
        code_lines=max(1, len(_CODE_LINE.findall(content))),
        branches=len(_BRANCH.findall(content)),
    )
