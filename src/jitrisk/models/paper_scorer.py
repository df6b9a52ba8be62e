"""The models of the WQS paper's change study, which score the quality of whole files or commits."""

from collections.abc import Sequence

lazy import numpy as np
lazy from numpy.typing import NDArray

from jitrisk.features.metrics import RequiredMetrics
from jitrisk.features.table import FeatureTable
from jitrisk.features.window import MIN_WINDOW_SIZE, Window
from jitrisk.models.scorer import (
    ModelSummary,
    Score,
    ScoringInput,
    ScoringUnit,
    compute_percentiles,
    label_values,
)
from jitrisk.settings import AUTO, HIGHER
lazy from jitrisk import wqs

# Kamei's metrics without the churn. The direction of `lt` is fixed, and the others are derived from it.
_METRIC_NAMES = ("lt", "ns", "nd", "nf", "ent", "fix", "ndev", "age", "nuc", "exp", "rexp", "sexp")
_DIRECTIONS = (HIGHER, *[AUTO] * (len(_METRIC_NAMES) - 1))


class PaperScorer:
    """Risk is 1 minus the quality score, which is WQS if `is_weighted` and otherwise QS."""

    scores_chunks = False
    required_metrics = RequiredMetrics(file_metrics=_METRIC_NAMES)

    def __init__(self, name: str, *, is_weighted: bool) -> None:
        self._name = name
        self._is_weighted = is_weighted

    def score(
        self, window: Window, inputs: Sequence[ScoringInput], unit: ScoringUnit
    ) -> tuple[ModelSummary, list[Score]]:
        window_rows = _select_columns(
            window.files if unit is ScoringUnit.FILE else window.commits.rows, _METRIC_NAMES
        )
        input_values = [[item.metrics[name] for name in _METRIC_NAMES] for item in inputs]
        input_rows = np.array(input_values).reshape(-1, len(_METRIC_NAMES))
        training_rows = window_rows
        if window.size < MIN_WINDOW_SIZE:
            training_rows = np.concatenate([window_rows, input_rows])
        if not len(training_rows):
            return ModelSummary(self._name, self.scores_chunks, 0, {}, {}), []

        model = wqs.fit(training_rows, _DIRECTIONS)
        compute_quality = model.score if self._is_weighted else model.score_joint
        qualities = compute_quality(input_rows)
        risks = (1 - qualities).round(9).tolist()
        window_risks = (1 - compute_quality()[: len(window_rows)]).round(9).tolist()
        percentiles = compute_percentiles(risks, window_risks, window, unit)
        metric_scores = model.normalize(input_rows)
        scores = [
            Score(
                risk=risks[index],
                percentile=percentiles[index],
                unit_risks=[risks[index]] * item.unit_count,
                aggregate=float(qualities[index]),
                metric_values=label_values(_METRIC_NAMES, input_rows[index].tolist()),
                metric_scores=label_values(_METRIC_NAMES, metric_scores[index].tolist()),
            )
            for index, item in enumerate(inputs)
        ]
        return self._summarize_model(model, len(window_rows)), scores

    def _summarize_model(self, model: wqs.Model, window_size: int) -> ModelSummary:
        equal_weights = [1 / len(_METRIC_NAMES)] * len(_METRIC_NAMES)
        weights = model.weights.tolist() if self._is_weighted else equal_weights
        # The model's directions point toward quality, and the summary's toward risk.
        risk_directions = [-direction for direction in model.directions]
        return ModelSummary(
            self._name,
            self.scores_chunks,
            window_size,
            label_values(_METRIC_NAMES, weights),
            label_values(_METRIC_NAMES, risk_directions),
        )


def _select_columns(table: FeatureTable, names: Sequence[str]) -> NDArray[np.float64]:
    matrix = np.frombuffer(table.data).reshape(-1, len(table.columns))
    return matrix[:, [table.columns.index(name) for name in names]]
