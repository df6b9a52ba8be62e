"""The default model: a chunk's risk is its exposure times the WQS of its metrics."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import islice, repeat
from math import nan

from jitrisk.features.metrics import RequiredMetrics
from jitrisk.features.table import FeatureTable
from jitrisk.features.window import MIN_WINDOW_SIZE, Window
from jitrisk.models.fitted_model import FittedModel, Row, fit_model
from jitrisk.models.scorer import (
    ModelSummary,
    Score,
    ScoringInput,
    ScoringUnit,
    compute_percentiles,
    label_values,
)
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache

EXPOSURE_POWER = 0.8
SUM_POWER = 0.75
"""The risk of a file or commit is the sum of its chunks' risks, to this power."""


class _Calibration(NamedTuple):
    """A model, with the risks that it gives the files and the commits of its window."""

    model: FittedModel
    file_risks: list[float]
    commit_risks: list[float]


class ChunkScorer:
    """`metrics` holds the name and direction of each input of WQS. Fitted models are stored in `cache`."""

    scores_chunks = True

    def __init__(self, name: str, metrics: Sequence[tuple[str, int]], cache: Cache | None = None) -> None:
        self._name = name
        self._metric_names = tuple(metric_name for metric_name, _ in metrics)
        self._directions = tuple(direction for _, direction in metrics)
        self._columns = (*self._metric_names, "exposure")
        self._cache = cache
        self._last_calibration: tuple[Window, _Calibration] | None = None
        self.required_metrics = RequiredMetrics(chunk_metrics=self._columns)

    def score(
        self, window: Window, inputs: Sequence[ScoringInput], unit: ScoringUnit
    ) -> tuple[ModelSummary, list[Score]]:
        tables = [item.chunk_features for item in inputs]
        if window.size < MIN_WINDOW_SIZE:
            extra_rows = [row for table in tables for row in self._iter_rows(table) if row[-1] > 0]
            model, file_risks, commit_risks = self._calibrate(window, extra_rows)
        else:
            model, file_risks, commit_risks = self._load_calibration(window)
        window_risks = file_risks if unit is ScoringUnit.FILE else commit_risks

        unit_risk_lists = [_compute_unit_risks(model, self._iter_rows(table)) for table in tables]
        risks = [_combine_risks(unit_risks) for unit_risks in unit_risk_lists]
        percentiles = compute_percentiles(risks, window_risks, window, unit)
        names = self._metric_names
        scores = []
        for table, unit_risks, risk, percentile in zip(
            tables, unit_risk_lists, risks, percentiles, strict=True
        ):
            # An input is explained by its riskiest unit. A critical binary file has none.
            row = (
                table.get_row(unit_risks.index(max(unit_risks)), names) if unit_risks else [nan] * len(names)
            )
            metric_values, metric_scores = label_values(names, row), label_values(names, model.normalize(row))
            scores.append(
                Score(risk, percentile, unit_risks, model.predict(row), metric_values, metric_scores)
            )
        summary = ModelSummary(
            self._name,
            self.scores_chunks,
            window_size=len(window_risks),
            weights=label_values(names, model.weights),
            directions=label_values(names, model.directions),
        )
        return summary, scores

    def _load_calibration(self, window: Window) -> _Calibration:
        """Return the calibration for `window`, and fit it only if it is neither the last one nor in the cache."""
        if self._last_calibration and self._last_calibration[0] == window:
            return self._last_calibration[1]
        key = self._build_cache_key(self._cache, window) if self._cache else ""
        if self._cache and (record := self._cache.get(key)):
            model_fields, file_risks, commit_risks = record
            calibration = _Calibration(FittedModel._make(model_fields), file_risks, commit_risks)
        else:
            calibration = self._calibrate(window)
            if self._cache:
                self._cache.put(key, (tuple(calibration.model), *calibration[1:]))
        self._last_calibration = window, calibration
        return calibration

    def _build_cache_key(self, cache: Cache, window: Window) -> str:
        commits = window.commits
        return cache.build_key_prefix(
            "model",
            self._columns,
            self._directions,
            [(table.columns, blake2b(table.data).digest()) for table in (window.chunks, commits.chunks)],
            window.chunk_counts_by_file,
            commits.chunk_counts,
            commits.sample_weights,
        )

    def _calibrate(self, window: Window, extra_rows: Sequence[Row] = ()) -> _Calibration:
        """Fit a model on `window` and `extra_rows`, and score the window with it."""
        rows, commits = list(self._iter_rows(window.chunks)), window.commits
        model = fit_model([*rows, *extra_rows], self._directions)
        unit_risks = _compute_unit_risks(model, rows)
        file_risks = _combine_groups(unit_risks, window.chunk_counts_by_file, repeat(1))
        if commits.chunks != window.chunks:
            unit_risks = _compute_unit_risks(model, self._iter_rows(commits.chunks))
        commit_risks = _combine_groups(unit_risks, commits.chunk_counts, commits.sample_weights)
        return _Calibration(model, file_risks, commit_risks)

    def _iter_rows(self, table: FeatureTable) -> Iterator[Row]:
        """Yield the rows of `table` with the metrics of this model, and the exposure as the last column."""
        values, width = memoryview(table.data).cast("d"), len(table.columns)
        return zip(*(values[table.columns.index(name) :: width] for name in self._columns), strict=True)


def _compute_unit_risks(model: FittedModel, rows: Iterable[Row]) -> array[float]:
    """An array takes a quarter of the memory of a list, which matters for a huge change."""
    # Rounded, because processors differ in the last bit of a power.
    return array("d", (round(row[-1] ** EXPOSURE_POWER * model.predict(row), 9) for row in rows))


def _combine_risks(unit_risks: Iterable[float], sample_weight: float = 1) -> float:
    """Return the risk of a file or commit. `sample_weight` scales a sample of its files up to all of them."""
    risk: float = round((sum(unit_risks) * sample_weight) ** SUM_POWER, 9)
    return risk


def _combine_groups(
    unit_risks: Sequence[float], group_sizes: Sequence[int], sample_weights: Iterable[float]
) -> list[float]:
    """Return the risk of each group of consecutive `unit_risks`."""
    remaining_risks = iter(unit_risks)
    return [
        _combine_risks(islice(remaining_risks, size), weight)
        for size, weight in zip(group_sizes, sample_weights, strict=False)
    ]
