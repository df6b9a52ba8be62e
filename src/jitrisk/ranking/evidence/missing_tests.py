"""Finds risky files that usually change together with a test, in a change that edits no test."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from jitrisk.diff.reader import Change
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import FileRevision
from jitrisk.languages.path_rules import INLINE_TEST_EXTENSIONS, classify_path
from jitrisk.models.scoring import ScoredFile
from jitrisk.ranking.evidence.co_changes import MIN_SHARED_COMMITS, RECENT_COMMIT_COUNT
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT, MissingTestChange
from jitrisk.settings import Level

_MIN_FLAGGED_SHARE = 0.6
_MIN_MEDIUM_SHARE = 0.8
_MAX_CHECKED_FILES = 30
_INLINE_TEST_MARKERS = (b"test]", b"test)]", b"test(", b"\ntest ")


def find_missing_test_changes(
    repo: Repo, change: Change, files: Sequence[ScoredFile]
) -> dict[str, MissingTestChange]:
    """Return a reason, by path, for the high or critical `files` that lack their usual test change.

    If none does, return it for the first medium file that nearly always changes with a test.
    """
    candidates = [
        file
        for file in files
        if (_is_flagged(file) or file.assessment.level is Level.MEDIUM)
        and any(not chunk.collapse_reason for chunk in file.chunks)
    ]
    if not candidates or _has_test_file(change):
        return {}
    reasons: dict[str, MissingTestChange] = {}
    for file in candidates[:_MAX_CHECKED_FILES]:
        if _is_flagged(file) or not reasons:
            min_share = _MIN_FLAGGED_SHARE if _is_flagged(file) else _MIN_MEDIUM_SHARE
            if reason := _count_commits_with_tests(file.measured.revisions, min_share):
                reasons[file.file.path] = reason
    return {} if reasons and _may_change_inline_tests(repo, change) else reasons


def _is_flagged(file: ScoredFile) -> bool:
    return file.file.is_critical or file.assessment.level is Level.HIGH


def _has_test_file(change: Change) -> bool:
    # Unlike `change.files`, the commits also have the files outside a path filter.
    return _has_test_path(file.path for file in change.files) or any(
        _has_test_path(commit.files) for commit in change.commit_range.commits
    )


def _has_test_path(paths: Iterable[str]) -> bool:
    return any(classify_path(path) == ExclusionReason.TEST for path in paths)


def _count_commits_with_tests(
    revisions: Sequence[FileRevision], min_share: float
) -> MissingTestChange | None:
    """Return the counts for the latest `revisions`, if at least `min_share` of them changed a test."""
    commits = [revision.commit for revision in revisions[:RECENT_COMMIT_COUNT]]
    commits_with_tests = [commit for commit in commits if _has_test_path(commit.files)]
    # A bulk commit touches some test by chance. It counts only in the figures, which must agree with `git log`.
    focused_count = sum(len(commit.files) <= BULK_COMMIT_FILE_COUNT for commit in commits_with_tests)
    bulk_count = len(commits_with_tests) - focused_count
    if focused_count < max(MIN_SHARED_COMMITS, min_share * (len(commits) - bulk_count)):
        return None
    return MissingTestChange(len(commits_with_tests), len(commits))


def _may_change_inline_tests(repo: Repo, change: Change) -> bool:
    """Return whether a changed source file appears to contain tests, as Rust and Zig files can."""
    blobs = [
        file.blob
        for file in change.files
        if file.diff.hunk_ranges and file.path.endswith(INLINE_TEST_EXTENSIONS)
    ]
    with closing(objects.read_blobs(repo, blobs)) as contents:
        return any(marker in content for content in contents for marker in _INLINE_TEST_MARKERS)
