"""Selects the notices of a change that its earlier versions did not have."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from jitrisk.checks.records import Notice, NoticeType
from jitrisk.checks.runner import run_checks
from jitrisk.diff.incremental import build_incremental_changes
from jitrisk.diff.interdiff import Interdiff
from jitrisk.diff.reader import Change, read_changes
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.repo import Repo
from jitrisk.ranking.results import Ranking
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

# A change has one such notice for each package or in total, in whichever file comes first.
_CHANGE_WIDE_TYPES = (NoticeType.DEPENDENCY_ADDED, NoticeType.DEPENDENCY_REGISTRY, NoticeType.TESTS_REMOVED)
# These say that something differs from the base, but not how. So they are new whenever it changes again.
_REPEATABLE_TYPES = (
    NoticeType.MIGRATION_EDITED,
    NoticeType.SETTINGS_KEY,
    NoticeType.SETTINGS_ATTRIBUTES,
    NoticeType.SETTINGS_STEP,
    NoticeType.TESTS_REMOVED,
)


def list_version_notices(
    repo: Repo, cache: Cache, change: Change, versions: Sequence[PatchVersion], settings: Settings
) -> list[Notice]:
    """Return the notices of `versions`, which are earlier versions of `change`."""
    commit_ranges = [change.commit_range._replace(base=base, head=head) for base, head in versions]
    changes = read_changes(repo, commit_ranges, settings, cache=cache)
    return [notice for earlier in changes for notice in run_checks(repo, cache, earlier, settings).notices]


def select_new_notices(
    repo: Repo, ranking: Ranking, earlier_notices: Sequence[Notice], interdiff: Interdiff, settings: Settings
) -> tuple[Notice, ...]:
    """Return the notices of `ranking` that `earlier_notices` lack, whatever their lines and despite renames."""
    later_paths = {earlier_path: path for path, earlier_path in interdiff.renames.items()}
    earlier_counts = Counter(_compute_identity(notice, later_paths) for notice in earlier_notices)
    repeated_notices = {}
    if any(
        notice.type in _REPEATABLE_TYPES and earlier_counts[_compute_identity(notice)]
        for notice in ranking.notices
    ):
        repeated_notices = {
            _compute_identity(notice): notice
            for notice in _check_incremental_change(repo, ranking.change, interdiff, settings)
            if notice.type in _REPEATABLE_TYPES
        }
    new_lines = {
        (path, line)
        for path, file in interdiff.changed_files.items()
        for hunk in file.hunks
        for line in hunk.lines
    }

    new_versions = {}
    # Among equal notices, those on unchanged lines are the earlier ones.
    for notice in sorted(ranking.notices, key=lambda notice: (notice.path, notice.line) in new_lines):
        identity = _compute_identity(notice)
        earlier_counts[identity] -= 1
        if earlier_counts[identity] < 0:
            new_versions[notice] = notice
        elif identity in repeated_notices:
            new_versions[notice] = repeated_notices[identity]
        elif notice.type is NoticeType.TESTS_REMOVED:
            added_count = int(notice.name) - _count_removed_tests(earlier_notices)
            if added_count > 0:
                new_versions[notice] = notice._replace(name=str(added_count))
    return tuple(new_versions[notice] for notice in ranking.notices if notice in new_versions)


def _compute_identity(notice: Notice, renames: Mapping[str, str] = frozendict()) -> Notice:
    """Return `notice` without the fields that can differ between two reports of the same finding."""
    path = "" if notice.type in _CHANGE_WIDE_TYPES else renames.get(notice.path, notice.path)
    name = "" if notice.type is NoticeType.TESTS_REMOVED else notice.name
    return notice._replace(path=path, line=0, name=name)


def _count_removed_tests(notices: Iterable[Notice]) -> int:
    return sum(int(notice.name) for notice in notices if notice.type is NoticeType.TESTS_REMOVED)


def _check_incremental_change(
    repo: Repo, change: Change, interdiff: Interdiff, settings: Settings
) -> Sequence[Notice]:
    """Return the notices that `change` would have if the earlier version were its base."""
    changed_files = [file for file in change.files if file.path in interdiff.changed_files]
    # The cache key of notices covers commits and paths, which do not identify these files.
    cache = Cache(None)
    incremental_changes = build_incremental_changes(repo, cache, changed_files, interdiff.changed_files)
    files = [incremental_changes.get(file.path, file) for file in changed_files]
    return run_checks(repo, cache, change._replace(files=files), settings).notices
