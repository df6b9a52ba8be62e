"""Builds a repository's data set by joining its mined rows to their SZZ labels."""

import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, time

import pandas as pd

from jitrisk.api import load_settings
from jitrisk.errors import JitriskError
from jitrisk.exclusion import ExclusionReason
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.history import szz
from jitrisk.ranking import messages
from jitrisk.reporters.text_tables import track_progress
from jitrisk.research.dataset.mine import start_mining
from jitrisk.tables.bug_ids import read_bug_ids
from jitrisk.text import format_count

MAX_COMMITS = 200_000


def build_dataset(
    revision: str, until: date | None, bug_ids_path: str | None, paths: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the uncleaned table for the history of `revision`, and the warnings.

    Commits after `until` get no rows, but the fixes among them still label earlier rows.
    """
    bug_ids = read_bug_ids(bug_ids_path) if bug_ids_path else frozenset()
    until_timestamp = datetime.combine(until, time.max, UTC).timestamp() if until else math.inf
    with Repo() as repo:
        settings = load_settings(repo, paths=paths)
        nodes = _list_history(repo, revision)
        fix_rules = szz.FixRules(keywords=True, ids=bug_ids, pattern=settings.fix_pattern)
        with start_mining(repo, nodes[::-1], until_timestamp, settings) as finish_mining:
            labels = szz.label_commits(
                repo, nodes, fix_rules, track_progress=lambda fixes: track_progress(fixes, "Blaming fixes")
            )
            if bug_ids and not any(szz.IDS in sources for sources in labels.sources_by_fix.values()):
                raise JitriskError(
                    f"no commit message contains a bug id from {bug_ids_path}. "
                    "Check that the file belongs to this project."
                )
            table = finish_mining()
        warnings = list(map(messages.format_diagnostic, settings.diagnostics))
        if repo.shallow_commits:
            warnings.append(
                "this shallow clone lacks older history. Run `git fetch --unshallow` for all of it."
            )
    if table.empty:
        raise JitriskError("no commit changes a file within these limits. Check the paths and --until.")
    unmeasured_count = int((table["kind"] == ExclusionReason.CONTENT_MISSING).sum())
    if unmeasured_count or labels.has_missing_objects:
        warnings.append(_format_missing_objects_warning(unmeasured_count))
    adhoc_columns = _build_label_columns(table, labels, szz.KEYWORDS)
    its_columns = _build_label_columns(table, labels, szz.IDS)
    if not bug_ids:
        its_columns["buggy"] = math.nan
    table = pd.concat([table, adhoc_columns.add_suffix("_adhoc"), its_columns.add_suffix("_its")], axis=1)
    return table, warnings


def _list_history(repo: Repo, revision: str) -> list[CommitNode]:
    """Return the commits reachable from `revision`, newest first."""
    head = repo.resolve_commit(revision)
    if not head:
        raise JitriskError(f"invalid revision '{revision}': expected one existing branch, tag or commit.")
    nodes = szz.list_commits(repo, head)
    if len(nodes) > MAX_COMMITS:
        raise JitriskError(
            f"this history has {len(nodes):,} commits, and the limit is {MAX_COMMITS:,}. "
            "Mine the recent commits in a clone made with `git clone --shallow-since DATE`."
        )
    return nodes


def _format_missing_objects_warning(unmeasured_count: int) -> str:
    rows = f"{format_count(unmeasured_count, 'row')} could not be measured, and " if unmeasured_count else ""
    return f"this clone lacks objects, so {rows}a few renames or labels may be missed. Use a full clone."


def _build_label_columns(table: pd.DataFrame, labels: szz.SzzLabels, source: str) -> pd.DataFrame:
    """Return the columns `buggy` and `fix_date` for `table`, counting only the fixes that `source` identifies."""
    first_fix_timestamps = [
        min(
            (blame.fix_timestamp for blame in labels.blames_by_file.get(key, ()) if blame.source == source),
            default=None,
        )
        for key in zip(table["commit"], table["path"], strict=True)
    ]
    fix_dates = pd.Series(first_fix_timestamps, dtype="datetime64[s, UTC]")
    return pd.DataFrame({"buggy": fix_dates.notna().astype(int), "fix_date": fix_dates})
