"""Summarizes a release, a range of commits that starts at a tag, by directory and by its untested commits."""

from collections import defaultdict
from collections.abc import Sequence
from copy import replace

from jitrisk.diff.classification import classify_by_path, is_in_scope
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.context import AnalysisContext
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import DELETED, Commit
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.registry import detect_language
from jitrisk.models.scorer import Scorer
from jitrisk.ranking.collection import CollectedChange
from jitrisk.ranking.commits import rank_commits, select_commits
from jitrisk.ranking.results import DirectorySummary, RankedFile, Ranking, ReleaseSummary
from jitrisk.settings import Settings

_TOP_DIRECTORY = "./"
# Each directory below one of these is a package of its own.
_PACKAGE_PARENTS = frozenset(("apps", "crates", "libs", "modules", "packages", "plugins", "services"))
_MAX_DIRECTORY_SHARE = 2 / 3
"""A directory with more of the risk than this says little, so it is split into its subdirectories."""


def add_release_summary(
    ranking: Ranking, context: AnalysisContext, collected: CollectedChange, scorer: Scorer
) -> Ranking:
    """Return `ranking` with its `release`, or unchanged if `collected` is not a whole release."""
    has_several_commits = len(collected.commits) > 1
    if not (has_several_commits and ranking.files and collected.interdiff is None):
        return ranking
    if not _is_tag(context.repo, collected.target.base_name):
        return ranking

    commits = [
        commit for commit in select_commits(context, collected) if _is_untested(commit, context.settings)
    ]
    commit_ids = {commit.id for commit in commits}
    ranked_commits = ranking.commits or rank_commits(context, collected, scorer, commits)
    untested_commits = sorted(
        (commit for commit in ranked_commits if commit.id in commit_ids and commit.risk),
        key=lambda commit: (-commit.risk, commit.id),
    )
    summary = ReleaseSummary(
        summarize_directories(ranking.files),
        tuple(replace(commit, rank=rank) for rank, commit in enumerate(untested_commits, 1)),
    )
    return ranking._replace(release=summary)


def _is_tag(repo: Repo, revision: str) -> bool:
    return (
        repo.resolve_commit(f"refs/tags/{revision.removeprefix('refs/').removeprefix('tags/')}") is not None
    )


def _is_untested(commit: Commit, settings: Settings) -> bool:
    """Return whether `commit` changes production code, and neither adds nor edits a test file."""
    paths = [path for path, old_path in commit.files.items() if old_path != DELETED]
    return all(classify_path(path) != ExclusionReason.TEST for path in paths) and any(
        detect_language(path).is_program
        and is_in_scope(path, settings.paths)
        and not classify_by_path(path, settings)
        for path in paths
    )


def summarize_directories(files: Sequence[RankedFile]) -> tuple[DirectorySummary, ...]:
    """Group `files` by top directory or package, the riskiest group first."""
    total_risk = sum(file.risk for file in files) or 1
    summaries = [
        DirectorySummary(path or _TOP_DIRECTORY, tuple(group), sum(file.risk for file in group) / total_risk)
        for path, group in _group_files(files, "", total_risk).items()
    ]
    return tuple(sorted(summaries, key=lambda summary: (-summary.risk_share, summary.path)))


def _group_files(files: Sequence[RankedFile], prefix: str, total_risk: float) -> dict[str, list[RankedFile]]:
    """Group `files`, which are all below `prefix`, by subdirectory. Those directly in it keep `prefix`."""
    groups = defaultdict(list)
    for file in files:
        groups[file.path[: file.path.find("/", len(prefix)) + 1] or prefix].append(file)
    result: dict[str, list[RankedFile]] = {}
    for path, group in groups.items():
        is_package_parent = path[len(prefix) : -1] in _PACKAGE_PARENTS
        is_dominant = sum(file.risk for file in group) > _MAX_DIRECTORY_SHARE * total_risk
        if path != prefix and (is_package_parent or is_dominant):
            result |= _group_files(group, path, total_risk)
        else:
            result[path] = group
    return result
