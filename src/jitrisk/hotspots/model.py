"""The hotspot model: scores and ranks the files, directories or classes of a snapshot without labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from jitrisk import wqs
from jitrisk.diagnostics import Diagnostic
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import AUTO, HIGHER, Level, Settings

FILE_METRICS = ("recent_changes", "recent_fixes", "recent_authors", "branches")
CLASS_METRICS = ("LLOC", "WMC", "RFC", "NLM", "NLA", "NOA", "CBOI", "NII")
"""LLOC must be first: as in the paper, each other metric's direction is the sign of its correlation with it."""
LINES_PER_BRANCH = 10
"""The number of code lines that have the same weight as one branch."""
CHANGES_PER_FIX = 2
"""The number of changes that a fix adds to a file's activity."""
# An unchanged file can still have defects, so this fraction of the mean activity is added to every file's.
_BASELINE_ACTIVITY_FRACTION = 0.3
# Higher than the cap of the chunk model, because these metrics are strongly correlated in real repositories.
_MAX_DEPENDENCY = 0.95


class CodeCounts(NamedTuple):
    """The size and complexity of a file's text."""

    lines: int
    code_lines: int
    branches: int

    def to_metrics(self) -> dict[str, int]:
        """Return the counts under their public names, which are JSON keys and CSV columns."""
        return {"lines": self.lines, "code_lines": self.code_lines, "branches": self.branches}


class HistoryCounts(NamedTuple):
    """Statistics of the commits to a file or directory.

    The `year_` fields cover the year before the snapshot. The `recent_` fields cover all loaded history, and
    weight each commit by its recency.
    """

    commits: int
    year_commits: int
    year_fixes: int
    year_authors: int
    recent_changes: float
    recent_fixes: float
    recent_authors: float

    def to_metrics(self) -> dict[str, float]:
        """Return the counts under their public names, which are JSON keys and CSV columns."""
        return {
            "commits": self.commits,
            "year_commits": self.year_commits,
            "year_fixes": self.year_fixes,
            "year_authors": self.year_authors,
            "recent_changes": self.recent_changes,
            "recent_fixes": self.recent_fixes,
            "recent_authors": self.recent_authors,
        }


class FixedFunction(NamedTuple):
    path: str
    name: str
    line: int
    fix_count: int
    """The number of fixes that wrote a line that the function still contains."""


class MeasuredClass(NamedTuple):
    path: str
    name: str
    line: int
    line_ranges: Sequence[tuple[int, int]]
    """Inclusive (first, last) ranges. In Go, Rust and C++, methods may be defined outside the type."""
    metrics: dict[str, int]


@dataclass(slots=True, kw_only=True)
class Hotspot:
    """A scored file, directory (without its subdirectories) or class."""

    path: str
    lines: int
    risk: float
    metrics: Mapping[str, float]
    metric_percentiles: Mapping[str, float] = field(default_factory=dict)
    """Each scored metric's percentile, oriented so that higher is riskier."""
    score: float | None = None
    """The WQS score, or None for a directory."""
    level: Level = Level.UNKNOWN
    percentile: float | None = None
    rank: int = 0
    measured_class: MeasuredClass | None = None
    files: Sequence[Hotspot] = ()
    """For a directory, its files in descending order of risk."""
    functions: Sequence[FixedFunction] = ()

    @property
    def priority(self) -> float:
        """The risk per line."""
        return round(self.risk / self.lines, 12)


@dataclass(kw_only=True)
class HotspotRanking:
    head: str
    head_name: str
    timestamp: int
    history_start_timestamp: int
    """The start of the loaded history, which the fix counts of functions cover."""
    year_start_timestamp: int
    """The start of the period of the `year_` counts: one year ago, or later if less history was loaded."""
    commit_count: int
    """The number of commits loaded."""
    since: str | None
    unit: str
    """The value of `--by`: `file`, `folder` or `class`."""
    order: str
    weights: Mapping[str, float]
    files: list[Hotspot]
    rows: list[Hotspot]
    """The ranked files, directories or classes, according to `unit`."""
    excluded_files: Mapping[str, str]
    missing_metrics: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """For classes: each language's unavailable `CLASS_METRICS`, or None if its classes cannot be parsed."""
    unparsed_paths: Sequence[str] = ()
    diagnostics: Sequence[Diagnostic] = ()
    root: str | None = None


def get_directory(path: str) -> str:
    return path.rpartition("/")[0] or "."


def score_files(
    files: Mapping[str, tuple[CodeCounts, HistoryCounts]],
) -> tuple[list[Hotspot], dict[str, float]]:
    """Return a hotspot for each path in `files`, and the WQS weight of each of `FILE_METRICS`.

    Risk is `sqrt(bulk * activity) * WQS(FILE_METRICS)`. WQS uses only percentiles, so the first factor is what
    distinguishes a value twice as large from one ten times as large.
    """
    if not files:
        return [], {}
    file_metrics = [code.to_metrics() | history.to_metrics() for code, history in files.values()]

    def get_column(name: str) -> np.ndarray:
        return np.array([metrics[name] for metrics in file_metrics], float)

    bulks = get_column("branches") + get_column("code_lines") / LINES_PER_BRANCH
    activities = get_column("recent_changes") + CHANGES_PER_FIX * get_column("recent_fixes")
    activities += _BASELINE_ACTIVITY_FRACTION * activities.mean() or 1
    values = [[metrics[name] for name in FILE_METRICS] for metrics in file_metrics]
    model = wqs.fit(values, [HIGHER] * len(FILE_METRICS), max_dependency=_MAX_DEPENDENCY)
    scores = model.score()
    risks = np.sqrt(bulks * activities) * scores
    # The last bit of a floating-point sum varies between CPUs. Rounding makes results and ties reproducible.
    columns = (array.round(9).tolist() for array in (risks, scores, bulks, activities, model.normalize()))
    rows = zip(files, file_metrics, *columns, strict=True)
    hotspots = [
        Hotspot(
            path=path,
            lines=int(metrics["lines"]),
            risk=risk,
            score=score,
            metrics=metrics | {"bulk": bulk, "activity": activity},
            metric_percentiles=dict(zip(FILE_METRICS, percentiles, strict=True)),
        )
        for path, metrics, risk, score, bulk, activity, percentiles in rows
    ]
    return hotspots, dict(zip(FILE_METRICS, model.weights.tolist(), strict=True))


def score_classes(classes: Sequence[MeasuredClass]) -> tuple[list[Hotspot], dict[str, float]]:
    """Return a hotspot for each of `classes`, and the WQS weight of each of `CLASS_METRICS`.

    As in the paper's study of classes, risk is the WQS of code metrics only, and higher is more defect-prone.
    """
    if not classes:
        return [], {}
    values = [[measured.metrics.get(name, np.nan) for name in CLASS_METRICS] for measured in classes]
    model = wqs.fit(values, [HIGHER] + [AUTO] * (len(CLASS_METRICS) - 1), max_dependency=_MAX_DEPENDENCY)
    rows = zip(classes, model.score().tolist(), model.normalize().tolist(), strict=True)
    hotspots = [
        Hotspot(
            path=measured.path,
            lines=sum(last - first + 1 for first, last in measured.line_ranges),
            risk=score,
            score=score,
            metrics=measured.metrics,
            metric_percentiles={
                name: percentile
                for name, percentile in zip(CLASS_METRICS, percentiles, strict=True)
                if not isnan(percentile)
            },
            measured_class=measured,
        )
        for measured, score, percentiles in rows
    ]
    return hotspots, dict(zip(CLASS_METRICS, model.weights.tolist(), strict=True))


def aggregate_directories(
    files: Sequence[Hotspot], history_by_directory: Mapping[str, HistoryCounts]
) -> list[Hotspot]:
    """Return a hotspot for each directory of `files`, whose risk is the sum of its files' risks.

    Files in subdirectories are not included, so that no file is counted twice.
    """
    files_by_directory = defaultdict(list)
    for file in sorted(files, key=lambda file: -file.risk):
        files_by_directory[get_directory(file.path)].append(file)

    hotspots = []
    for directory, directory_files in files_by_directory.items():
        metrics: dict[str, float] = {"files": len(directory_files)}
        for name in ("lines", "code_lines", "branches"):
            metrics[name] = sum(file.metrics[name] for file in directory_files)
        hotspot = Hotspot(
            path=directory,
            lines=sum(file.lines for file in directory_files),
            risk=round(sum(file.risk for file in directory_files), 9),
            metrics=metrics | history_by_directory[directory].to_metrics(),
            files=directory_files,
        )
        hotspots.append(hotspot)
    return hotspots


def assign_levels(hotspots: Sequence[Hotspot], settings: Settings) -> None:
    """Set the `percentile` and `level` of each of `hotspots`, relative to the others.

    Ties get their middle percentile, so that many equal files are not all `high`.
    """
    risks = np.array([hotspot.risk for hotspot in hotspots])
    sorted_risks = np.sort(risks)
    rank_sums = sorted_risks.searchsorted(risks, "left") + sorted_risks.searchsorted(risks, "right")
    percentiles = rank_sums / (2 * len(hotspots) or 1)
    for hotspot, percentile in zip(hotspots, percentiles.tolist(), strict=True):
        hotspot.percentile = percentile
        if percentile >= settings.high:
            hotspot.level = Level.HIGH
        elif percentile >= settings.medium:
            hotspot.level = Level.MEDIUM
        else:
            hotspot.level = Level.LOW


def sort_and_rank(hotspots: Sequence[Hotspot], order: str) -> list[Hotspot]:
    """Return `hotspots` in descending `order`, which is `risk` or `priority`, and set each one's `rank`."""

    def get_sort_key(hotspot: Hotspot) -> tuple[float, str]:
        return -(hotspot.priority if order == "priority" else hotspot.risk), hotspot.path

    sorted_hotspots = sorted(hotspots, key=get_sort_key)
    for rank, hotspot in enumerate(sorted_hotspots, 1):
        hotspot.rank = rank
    return sorted_hotspots


class RankerPerformance(NamedTuple):
    auc: float
    """The probability that a fixed file ranks above a file that was not fixed."""
    recall_at_effort: float
    """The fraction of the fixes in the first 20% of the lines."""


class HotspotBacktest(NamedTuple):
    ranking: HotspotRanking
    """The ranking of the snapshot one year before `head`."""
    head: str
    fix_count: int
    """Each fix counts once for each ranked file that it changed."""
    fixed_file_count: int
    results: dict[str, RankerPerformance]
    """The performance of jitrisk and of each baseline, by ranker name."""
