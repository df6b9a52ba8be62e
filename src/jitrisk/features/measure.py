"""Applies the metrics of the registry to the files and chunks of a change."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from math import nan

from jitrisk.diff.chunks import Chunk
from jitrisk.diff.reader import Change, FileChange
from jitrisk.features.file_group import ChangeContext, FileGroup
from jitrisk.features.metrics import METRICS, MetricSource, MetricValues
from jitrisk.features.table import FeatureTable
from jitrisk.history.file_history import FileRevision, HistoryIndex
from jitrisk.history.recent_history import RecentHistory
from jitrisk.history.timeline import Commit
from jitrisk.named_tuple import NamedTuple


class _KeySharingRecord:
    """The dicts of its instances share their keys (PEP 412), and so take a third of the memory of other dicts."""


class MeasuredFile(NamedTuple):
    file: FileChange
    metrics: MetricValues
    revisions: list[FileRevision]
    """The earlier commits to the file, or to the file that most of it was moved from, newest first."""
    chunk_features: FeatureTable
    """One row for each feature unit of `file.diff`."""


class MeasuredChange(NamedTuple):
    change: Change
    files: list[MeasuredFile]
    """The files that are not excluded, and the critical ones even if they are."""
    metrics: MetricValues
    """Of the files that are not excluded, taken together."""
    history: RecentHistory


def measure_change(
    change: Change, authors: Mapping[str, Commit], history: RecentHistory, chunk_metrics: tuple[str, ...]
) -> MeasuredChange:
    """Compute every metric for the files of `change`, and `chunk_metrics` for their chunks."""
    files = [file for file in change.files if not file.exclusion_reason or file.is_critical]
    history_index = HistoryIndex(_list_history_paths(change, files), history.commits)
    context = ChangeContext(change, authors, history_index, range(len(history.commits)))

    measured_files = []
    for file in files:
        old_path = context.find_history_source(file).old_path
        revisions = history_index.list_file_revisions(old_path, context.history_range) if old_path else []
        chunk_rows = measure_chunks(context, file, file.diff.chunks, chunk_metrics)
        chunk_features = FeatureTable(chunk_metrics, bytes(chunk_rows))
        measured_files.append(MeasuredFile(file, measure_files(context, [file]), revisions, chunk_features))

    ranked_files = [file for file in files if not file.exclusion_reason]
    return MeasuredChange(change, measured_files, measure_files(context, ranked_files), history)


def _list_history_paths(change: Change, files: Sequence[FileChange]) -> list[str]:
    """Return the old paths of `files`, and of the files that they exchanged moved code with."""
    paths = {file.path for file in files}
    paths |= {chunk.move_endpoint.path for file in files for chunk in file.diff.chunks if chunk.move_endpoint}
    return [file.old_path for file in change.files if file.old_path and file.path in paths]


def measure_files(
    context: ChangeContext, files: Sequence[FileChange], metric_names: Iterable[str] = METRICS
) -> MetricValues:
    """Return `metric_names` for `files` taken together."""
    group = FileGroup(context, files)
    values = vars(_KeySharingRecord())
    for name in metric_names:
        values[name] = METRICS[name].compute(group)
    return values


def measure_chunks(
    context: ChangeContext, file: FileChange, chunks: Sequence[Chunk], metric_names: Sequence[str]
) -> array[float]:
    """Return one row of `metric_names` for each feature unit of `chunks`, which belong to `file`."""
    formulas = [METRICS[name].compute_for_unit for name in metric_names]
    unit_columns = [(column, formula) for column, formula in enumerate(formulas) if formula]
    file_rows: dict[str, list[float]] = {}
    rows = array("d")
    for chunk in chunks:
        if chunk.move_endpoint and chunk.added_count:  # Moved code keeps the history of its old file.
            history_source = context.files_by_path[chunk.move_endpoint.path]
        else:
            history_source = context.find_history_source(file)
        if history_source.path not in file_rows:
            file_rows[history_source.path] = _build_file_row(context, file, history_source, metric_names)
        for unit in chunk.units:
            row = file_rows[history_source.path].copy()
            for column, compute_for_unit in unit_columns:
                row[column] = compute_for_unit(unit)
            rows.extend(row)
    return rows


def _build_file_row(
    context: ChangeContext, file: FileChange, history_source: FileChange, metric_names: Sequence[str]
) -> list[float]:
    """Return the values that the chunks of `file` share, with NaN in the columns that vary by unit.

    The history metrics of a new file are NaN too: an unknown history must not score as a clean one.
    """
    file_group = FileGroup(context, [file])
    history_group = file_group if history_source is file else FileGroup(context, [history_source])
    row = []
    for name in metric_names:
        metric = METRICS[name]
        if metric.compute_for_unit:
            row.append(nan)
        elif metric.source is MetricSource.FILE_HISTORY:
            row.append(metric.compute(history_group) if history_group.file_histories else nan)
        else:
            row.append(metric.compute(file_group))
    return row
