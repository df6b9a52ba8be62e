"""Mines a repository's history into a table with one row for each file of each non-merge commit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from math import nan

import pandas as pd

from jitrisk.diff.file_diffs import FileDiff
from jitrisk.diff.reader import Change, FileChange, read_changes
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.code_metrics import CODE_METRIC_NAMES
from jitrisk.features.file_group import ChangeContext
from jitrisk.features.measure import measure_files
from jitrisk.git import objects
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import HistoryIndex
from jitrisk.history.timeline import DELETED, Commit, Timeline
from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import track_progress
from jitrisk.research.dataset.code import FileVersionKey, MetricValues, start_measuring_code
from jitrisk.research.dataset.file_categories import get_file_category
from jitrisk.research.dataset.file_ids import FileIdTracker, get_change_type
from jitrisk.research.dataset.history_metrics import FullHistory, FullHistoryContext
from jitrisk.research.dataset.layout import KAMEI_METRICS
from jitrisk.settings import PathPatterns, Settings
from jitrisk.storage.cache import Cache

_COMMITS_PER_BATCH = 400
# Kamei's metrics up to `fix` depend on the commit alone. Those from `ndev` on depend on earlier commits.
_CHANGE_METRICS = KAMEI_METRICS[: KAMEI_METRICS.index("ndev")]
_HISTORY_METRICS = KAMEI_METRICS[KAMEI_METRICS.index("ndev") :]
_ALL_PATHS = PathPatterns((("", True),))


class _MinedCommit(NamedTuple):
    """What the rows of one commit need from its diff."""

    change: Change
    change_metrics: list[list[float]]  # the values of `_CHANGE_METRICS` for each of `change.files`

    @property
    def commit(self) -> Commit:
        return self.change.commit_range.commits[0]


class _DatasetRow(NamedTuple):
    commit: Commit
    file: FileChange
    file_id: int
    category: str
    kamei_metrics: tuple[float, ...]  # in the order of `KAMEI_METRICS`


@contextmanager
def start_mining(
    repo: Repo, nodes: Sequence[CommitNode], until: float, settings: Settings
) -> Iterator[Callable[[], pd.DataFrame]]:
    """Start parsing source files in the background, and yield a function that builds the table.

    `nodes` is the whole history, parents first. Commits after the timestamp `until` get no rows.
    """
    last_index = max((index for index, node in enumerate(nodes) if node.timestamp <= until), default=-1)
    nodes = nodes[: last_index + 1]
    # A commit at the boundary of a shallow clone has no parent, so its diff would add every file.
    diffable_nodes = [node for node in nodes if len(node.parents) < 2 and node.id not in repo.shallow_commits]
    row_commit_ids = {node.id for node in diffable_nodes if node.timestamp <= until}
    with start_measuring_code(repo, nodes, row_commit_ids, settings.paths) as code_metrics:

        def finish_mining() -> pd.DataFrame:
            rows = _mine_rows(repo, diffable_nodes, row_commit_ids, settings)
            return _build_table(repo, rows, dict(code_metrics))

        yield finish_mining


def _mine_rows(
    repo: Repo, nodes: Sequence[CommitNode], row_commit_ids: set[str], settings: Settings
) -> list[_DatasetRow]:
    """Return the rows of the commits in `row_commit_ids`. The rest of `nodes` counts only as history."""
    changes = track_progress(_iter_changes(repo, nodes, settings), "Reading commits", len(nodes))
    mined_commits = [_mine_commit(change) for change in changes]
    history = FullHistory([_record_old_paths(mined.commit, mined.change.files) for mined in mined_commits])
    id_tracker = FileIdTracker()
    rows = []
    for commit_index, mined in enumerate(track_progress(mined_commits, "Counting history")):
        files = mined.change.files
        file_ids = id_tracker.assign_ids(files)
        if mined.commit.id not in row_commit_ids:
            continue
        context = FullHistoryContext(mined.change, history, commit_index)
        for file, file_id, change_metrics in zip(files, file_ids, mined.change_metrics, strict=True):
            category = get_file_category(file.path, settings, file.exclusion_reason)
            kamei_metrics = (*change_metrics, *measure_files(context, [file], _HISTORY_METRICS).values())
            rows.append(_DatasetRow(mined.commit, file, file_id, category, kamei_metrics))
    return rows


def _iter_changes(repo: Repo, nodes: Sequence[CommitNode], settings: Settings) -> Iterator[Change]:
    # Every row needs line counts. The reader counts the lines of an excluded file only if its path is critical.
    settings = settings._replace(critical=_ALL_PATHS)
    for batch in batched(nodes, _COMMITS_PER_BATCH, strict=False):
        timeline = Timeline(repo, Cache(None), settings)
        timeline.preload(batch)
        commit_ranges = [timeline.load_mainline_commit(node.id) for node in batch]
        nonempty_ranges = [commit_range for commit_range in commit_ranges if commit_range.commits]
        yield from read_changes(repo, nonempty_ranges, settings, sizes_only=True)


def _mine_commit(change: Change) -> _MinedCommit:
    empty_history = HistoryIndex([file.old_path or "" for file in change.files], [])
    context = ChangeContext(change, {}, empty_history, range(0))
    change_metrics = [_compute_change_metrics(context, file) for file in change.files]
    # The diffs are no longer needed, and those of a whole history would exhaust the memory.
    files_without_diffs = [file._replace(diff=FileDiff()) for file in change.files]
    return _MinedCommit(change._replace(files=files_without_diffs), change_metrics)


def _compute_change_metrics(context: ChangeContext, file: FileChange) -> list[float]:
    """Return the values of `_CHANGE_METRICS` for `file`, with NaN for line counts that are unknown."""
    unknown_metrics: tuple[str, ...] = ()
    if file.blob == file.old_blob:
        unknown_metrics = ("lt",)
    elif not file.diff.hunk_ranges and file.exclusion_reason != ExclusionReason.EMPTY:
        # The reader did not diff this file, for example because it is binary.
        unknown_metrics = ("la", "ld", "lt")
    values = measure_files(context, [file], _CHANGE_METRICS)
    return [nan if name in unknown_metrics else value for name, value in values.items()]


def _record_old_paths(commit: Commit, files: Sequence[FileChange]) -> Commit:
    """Return `commit` with the renames and deletions that the diff reader detected in `files`."""
    old_paths = {file.path: file.old_path if file.blob else DELETED for file in files}
    return commit._replace(files=commit.files | old_paths)


def _build_table(
    repo: Repo, rows: Sequence[_DatasetRow], code_metrics: dict[FileVersionKey, MetricValues]
) -> pd.DataFrame:
    columns = ["commit", "path", "file_id", "committer_date", "change_type", "kind", *KAMEI_METRICS]
    records = [
        (commit.id, file.path, file_id, commit.timestamp, get_change_type(file), category, *kamei_metrics)
        for commit, file, file_id, category, kamei_metrics in rows
    ]
    table = pd.DataFrame(records, columns=columns, dtype=object)
    table = table.astype(dict.fromkeys(KAMEI_METRICS, float) | {"file_id": int, "committer_date": "int64"})
    table["committer_date"] = pd.to_datetime(table["committer_date"], unit="s", utc=True)
    table["lt"] = table["lt"].fillna(_count_lines_of_unchanged_files(repo, [row.file for row in rows]))
    return pd.concat([table, _build_code_metric_columns(rows, code_metrics)], axis=1)


def _count_lines_of_unchanged_files(repo: Repo, files: Sequence[FileChange]) -> pd.Series[float]:
    """Return the line counts of those `files` that only moved or changed mode, by index in `files`.

    The reader does not diff such files, so it gives no `lt` for them.
    """
    blobs = {index: file.blob for index, file in enumerate(files) if file.blob and file.blob == file.old_blob}
    sizes = objects.get_blob_sizes(repo, set(blobs.values()))
    readable_blobs = [blob for blob, size in sizes.items() if size <= objects.MAX_FILE_BYTES]
    line_counts = {}
    for blob, content in zip(readable_blobs, objects.read_blobs(repo, readable_blobs), strict=True):
        if b"\0" not in content:
            has_unterminated_line = content[-1:] not in (b"", b"\n")
            line_counts[blob] = content.count(b"\n") + has_unterminated_line
    return pd.Series({index: line_counts.get(blob, nan) for index, blob in blobs.items()}, dtype=float)


def _build_code_metric_columns(
    rows: Sequence[_DatasetRow], code_metrics: dict[FileVersionKey, MetricValues]
) -> pd.DataFrame:
    """Return the `current_*`, `parent_*` and `delta_*` columns for `rows`.

    The absent version of an added or deleted file gets 0 for each metric that the other version has.
    """
    current_records, parent_records = [], []
    for row in rows:
        file = row.file
        current_values = code_metrics.get(FileVersionKey(row.commit.id, file.path, "current_"), {})
        parent_values = code_metrics.get(FileVersionKey(row.commit.id, file.old_path or "", "parent_"), {})
        current_records.append(current_values if file.blob else dict.fromkeys(parent_values, 0))
        parent_records.append(parent_values if file.old_path else dict.fromkeys(current_values, 0))
    current = pd.DataFrame(current_records, columns=list(CODE_METRIC_NAMES), dtype=float)
    parent = pd.DataFrame(parent_records, columns=list(CODE_METRIC_NAMES), dtype=float)
    delta = current - parent
    return pd.concat(
        [current.add_prefix("current_"), parent.add_prefix("parent_"), delta.add_prefix("delta_")], axis=1
    )
