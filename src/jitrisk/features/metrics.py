"""The registry of metrics. An entry of `METRICS` is all that defines one.

Sums of powers are rounded to nine digits, because processors differ in the last bit.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from math import sqrt, sumprod

from jitrisk.history.clock import SECONDS_PER_DAY, compute_recency_weight
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.diff.chunks import FeatureUnit
lazy from jitrisk.features.file_group import FileGroup

type MetricValues = dict[str, float]
type GroupFormula = Callable[[FileGroup], float]
type UnitFormula = Callable[[FeatureUnit], float]

# Without this padding, a file of a few lines would have the highest fix density.
_FILE_LENGTH_PADDING_LINES = 20


class MetricSource(Enum):
    """The data that a metric is computed from."""

    CHANGE = auto()
    FILE_HISTORY = auto()
    """A new file has no history, so its chunks are scored without such a metric."""
    AUTHOR_HISTORY = auto()
    """The author of each file must be looked up, which costs extra git processes."""


class Metric(NamedTuple):
    description: str
    """The label that `jitrisk explain` shows."""
    compute: GroupFormula
    """Return the value for one file, or for several files together."""
    compute_for_unit: UnitFormula | None = None
    """Return the value for one feature unit. If this is None, a unit has the value of its file."""
    source: MetricSource = MetricSource.CHANGE
    is_selectable: bool = True
    """Whether the config key `metrics` can make it an input of WQS."""


class RequiredMetrics(NamedTuple):
    """The names of the metrics that a model reads. Some are costly, so a window holds no others."""

    chunk_metrics: tuple[str, ...] = ()
    file_metrics: tuple[str, ...] = ()
    """These are also computed for each whole mainline commit."""


def _define_per_line_metric(description: str, count_in_unit: UnitFormula) -> Metric:
    """Return a metric that is `count_in_unit` divided by the number of lines written."""

    def compute(group: FileGroup) -> float:
        written_count = sum([unit.written_count for unit in group.units])
        return sum(map(count_in_unit, group.units)) / max(written_count, 1)

    return Metric(description, compute, lambda unit: count_in_unit(unit) / max(unit.written_count, 1))


def _define_unit_mean_metric(description: str, compute_for_unit: UnitFormula) -> Metric:
    """Return a metric of feature units whose value for a file is their mean, weighted by exposure."""

    def compute(group: FileGroup) -> float:
        return _compute_weighted_mean(group.units, compute_for_unit)

    return Metric(description, compute, compute_for_unit)


def _compute_weighted_mean(units: Sequence[FeatureUnit], compute_for_unit: UnitFormula) -> float:
    if len(units) == 1:
        return compute_for_unit(units[0])
    exposures = [unit.exposure for unit in units]
    return round(sumprod(map(compute_for_unit, units), exposures) / (sum(exposures) or 1), 9)


def _compute_age_days(group: FileGroup) -> float:
    """Return the mean number of days since each file last changed.

    A file with no commit within the history depth is at least as old as the oldest commit there.
    """
    if not group.file_histories:
        return 0
    oldest_timestamp = group.get_oldest_timestamp()
    ages = []
    for commits in group.file_histories:
        last_change_timestamp = max([commit.timestamp for commit in commits], default=oldest_timestamp)
        ages.append(max(0, group.change.timestamp - last_change_timestamp) / SECONDS_PER_DAY)
    return sum(ages) / len(ages)


def _compute_recent_fixes(group: FileGroup) -> float:
    """Return the number of fixes, weighted by recency. A fix to n files counts 1/√n for each."""
    now = group.change.timestamp
    weights = [
        compute_recency_weight(commit.timestamp, now) / len(commit.files) ** 0.5
        for commit in group.earlier_commits
        if commit.is_fix
    ]
    return round(sum(weights), 9)


def _compute_recent_changes(group: FileGroup) -> float:
    now = group.change.timestamp
    return round(sum([compute_recency_weight(commit.timestamp, now) for commit in group.earlier_commits]), 9)


def _compute_fix_density(group: FileGroup) -> float:
    """Return recent fixes over the square root of the length, since fixes grow more slowly than length."""
    line_count = sum([file.diff.old_line_count for file in group.history_sources])
    return round(_compute_recent_fixes(group) / sqrt(line_count + _FILE_LENGTH_PADDING_LINES), 9)


def _compute_line_share(group: FileGroup) -> float:
    line_count = sum([diff.added_count + diff.removed_count for diff in group.diffs])
    return line_count / max(group.change.changed_line_count, line_count, 1)


_FILE_HISTORY, _AUTHOR_HISTORY = MetricSource.FILE_HISTORY, MetricSource.AUTHOR_HISTORY

METRICS: dict[str, Metric] = {
    # The fourteen metrics of Kamei et al. (2013).
    "ns": Metric("top-level directories in the change", lambda group: group.change.subsystem_count),
    "nd": Metric("directories in the change", lambda group: group.change.directory_count),
    "nf": Metric("files in the change", lambda group: group.change.file_count),
    "ent": Metric("spread of the change over its files", lambda group: group.change.entropy),
    "la": Metric("lines added", lambda group: sum([diff.added_count for diff in group.diffs])),
    "ld": Metric("lines deleted", lambda group: sum([diff.removed_count for diff in group.diffs])),
    "lt": Metric(
        "lines before the change",
        lambda group: sum([diff.old_line_count for diff in group.diffs]),
        source=_FILE_HISTORY,
    ),
    "fix": Metric("the change is a fix", lambda group: int(group.change.is_fix)),
    "ndev": Metric(
        "earlier authors",
        lambda group: len({commit.author for commit in group.earlier_commits if not commit.is_bot}),
        source=_FILE_HISTORY,
    ),
    "age": Metric("days since its last change", _compute_age_days, source=_FILE_HISTORY),
    "nuc": Metric("earlier commits", lambda group: len(group.earlier_commits), source=_FILE_HISTORY),
    "exp": Metric("author's commits", lambda group: group.experience.total, source=_AUTHOR_HISTORY),
    "rexp": Metric("author's recent commits", lambda group: group.experience.recent, source=_AUTHOR_HISTORY),
    "sexp": Metric(
        "author's commits in this top-level directory",
        lambda group: group.experience.in_subsystems,
        source=_AUTHOR_HISTORY,
    ),
    # jitrisk's own metrics.
    "fixes": Metric("recent fixes", _compute_recent_fixes, source=_FILE_HISTORY),
    "changes": Metric("recent commits", _compute_recent_changes, source=_FILE_HISTORY),
    "branching": _define_per_line_metric("branches per added line", lambda unit: unit.logic.branch_count),
    "hunks": Metric("hunks", lambda group: sum([len(diff.hunk_ranges) for diff in group.diffs])),
    "share": Metric("share of the change's lines", _compute_line_share),
    "depth": _define_unit_mean_metric("indentation in columns", lambda unit: unit.mean_indent),
    "members": _define_per_line_metric(
        "member accesses per added line", lambda unit: unit.logic.member_access_count
    ),
    "distinct": _define_unit_mean_metric(
        "identifiers unique to the chunk", lambda unit: unit.distinctiveness
    ),
    "fix_density": Metric("recent fixes for the file's size", _compute_fix_density, source=_FILE_HISTORY),
    # These are in the JSON, but are not inputs of WQS.
    "exposure": Metric(
        "amount of logic written",
        lambda group: round(sum([unit.exposure for unit in group.units]), 9),
        lambda unit: unit.exposure,
        is_selectable=False,
    ),
    "new": Metric(
        "the file is new",
        lambda group: int(not any(file.old_path for file in group.files)),
        is_selectable=False,
    ),
}

SELECTABLE_METRICS = tuple(name for name, metric in METRICS.items() if metric.is_selectable)
