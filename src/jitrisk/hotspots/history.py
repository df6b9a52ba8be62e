"""Loads the history of a snapshot, and computes each file's commit statistics."""

from collections.abc import Collection, Iterable

from jitrisk.diagnostics import MissingHistory
from jitrisk.history.clock import SECONDS_PER_YEAR, compute_recency_weight
from jitrisk.history.file_history import HistoryIndex
from jitrisk.history.recent_history import RecentHistory
from jitrisk.history.timeline import Commit, Timeline
from jitrisk.hotspots.model import HistoryCounts
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT

HISTORY_DEPTH_MULTIPLIER = 3
"""Hotspots load this many times the history depth of a ranking, because most files change rarely."""


def read_history(timeline: Timeline, head: str) -> RecentHistory:
    """Return the latest commits up to `head`, limited to `HISTORY_DEPTH_MULTIPLIER` times the history depth."""
    max_commits = HISTORY_DEPTH_MULTIPLIER * timeline.history_depth
    commits: list[Commit] = []
    missing_history = MissingHistory.NONE
    for mainline_commit in timeline.walk(head, max_commits):
        commits += mainline_commit.commits
        missing_history |= mainline_commit.missing_history
        if len(commits) >= max_commits:
            break
    is_complete = len(commits) < max_commits and MissingHistory.SHALLOW not in missing_history
    return RecentHistory(commits[:max_commits], is_complete, missing_history)


def build_history_index(paths: Collection[str], commits: list[Commit]) -> HistoryIndex:
    # Indexing the old paths of renames up front saves one search of `commits` for each rename.
    old_paths = {
        old_path
        for commit in commits
        for path, old_path in commit.files.items()
        if old_path and old_path != path
    }
    return HistoryIndex({*paths, *old_paths}, commits)


def summarize_commits(commits: Iterable[Commit], now: int) -> HistoryCounts:
    """Return the statistics of `commits` at the timestamp `now`.

    A commit to n files has weight 1/sqrt(n). The weight of a change has a half-life of one year. Fixes and
    authors are rarer, so their half-life is two years.
    """
    commit_count = year_commit_count = year_fix_count = 0
    weighted_changes = weighted_fixes = 0.0
    author_weights: dict[str, float] = {}
    year_authors = set()
    for commit in commits:
        recency = compute_recency_weight(commit.timestamp, now)
        file_count = len(commit.files)
        commit_count += 1
        weighted_changes += recency / file_count**0.5
        if commit.is_fix:
            weighted_fixes += (recency / file_count) ** 0.5
        if not commit.is_bot and file_count <= BULK_COMMIT_FILE_COUNT:
            author_weights[commit.author] = max(recency**0.5, author_weights.get(commit.author, 0))
        if commit.timestamp > now - SECONDS_PER_YEAR:
            year_commit_count += 1
            year_fix_count += commit.is_fix
            if not commit.is_bot:
                year_authors.add(commit.author)
    return HistoryCounts(
        commits=commit_count,
        year_commits=year_commit_count,
        year_fixes=year_fix_count,
        year_authors=len(year_authors),
        recent_changes=round(weighted_changes, 6),
        recent_fixes=round(weighted_fixes, 6),
        recent_authors=round(sum(author_weights.values()), 6),
    )
