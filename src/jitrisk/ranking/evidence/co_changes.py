"""Finds files that nearly always change together with a changed file, but are not in this change."""

from collections import Counter
from collections.abc import Sequence

from jitrisk.diff.reader import Change
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.measure import MeasuredFile
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import FileRevision
from jitrisk.languages.path_rules import classify_path
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT, CoChange

RECENT_COMMIT_COUNT = 20
MIN_SHARED_COMMITS = 5
MIN_SHARE = 0.8
_MAX_CO_CHANGES_PER_FILE = 2
_MAX_CHECKED_PATHS = 200


def find_missing_co_changes(
    repo: Repo, change: Change, files: Sequence[MeasuredFile]
) -> dict[str, tuple[CoChange, ...]]:
    """Return the missing co-changes of `files` by path, most frequent first.

    A missing file is reported only for the first of `files` that usually changes with it.
    """
    changed_paths = {path for file in change.files for path in (file.path, file.old_path)}
    candidates_by_path = {
        measured.file.path: [
            co_change
            for co_change in _find_co_changes(measured.revisions)
            if co_change.path not in changed_paths
        ]
        for measured in files
        if measured.metrics["exposure"] and measured.file.old_path
    }
    candidate_paths = [
        co_change.path for candidates in candidates_by_path.values() for co_change in candidates
    ]
    unreported_paths = _select_unchanged_paths(repo, change, list(dict.fromkeys(candidate_paths)))

    missing_by_path = {}
    for path, candidates in candidates_by_path.items():
        missing = [co_change for co_change in candidates if co_change.path in unreported_paths]
        missing_by_path[path] = tuple(missing[:_MAX_CO_CHANGES_PER_FILE])
        unreported_paths -= {co_change.path for co_change in missing_by_path[path]}
    return missing_by_path


def _select_unchanged_paths(repo: Repo, change: Change, paths: list[str]) -> set[str]:
    """Return those of `paths` that exist and have the same content at the base and the head.

    A co-changed file may have been deleted since, or may have changed outside the path filter.
    """
    base, head = change.commit_range.base, change.commit_range.head
    if not (paths and base):
        return set()
    old_blobs = objects.get_object_ids(repo, base, paths[:_MAX_CHECKED_PATHS])
    new_blobs = objects.get_object_ids(repo, head, paths[:_MAX_CHECKED_PATHS])
    return {path for path, _ in old_blobs.items() & new_blobs.items()}


def _find_co_changes(revisions: Sequence[FileRevision]) -> list[CoChange]:
    """Return the files that changed in most of the latest `revisions`, most frequent first."""
    recent_revisions = revisions[:RECENT_COMMIT_COUNT]
    if len(recent_revisions) < MIN_SHARED_COMMITS:
        return []
    # Bot commits and bulk commits are no evidence that files belong together, so they select no candidate.
    # They do count in the reported figures, which must agree with `git log`.
    focused_revisions = [
        revision
        for revision in recent_revisions
        if len(revision.commit.files) <= BULK_COMMIT_FILE_COUNT and not revision.commit.is_bot
    ]
    focused_counts = Counter(
        path for revision in focused_revisions for path in revision.commit.files if path != revision.path
    )
    min_focused_count = max(MIN_SHARED_COMMITS, MIN_SHARE * len(focused_revisions))

    co_changes = []
    for path, focused_count in focused_counts.items():
        if focused_count < min_focused_count:
            continue
        category = classify_path(path)
        shared_count = sum(path in revision.commit.files for revision in recent_revisions)
        # Only some edits of a manifest require a new lock file, and the build reports a stale one.
        if category != ExclusionReason.LOCK_FILE and shared_count >= MIN_SHARE * len(recent_revisions):
            is_test = category == ExclusionReason.TEST
            co_changes.append(CoChange(path, shared_count, len(recent_revisions), is_test))
    return sorted(co_changes, key=lambda co_change: (-co_change.shared_commit_count, co_change.path))
