"""The `Scorer` protocol, and what its implementations share."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import Enum, auto
from math import isnan
from typing import Protocol

from jitrisk.features.metrics import MetricValues, RequiredMetrics
from jitrisk.features.table import FeatureTable
from jitrisk.features.window import MIN_WINDOW_COMMITS, MIN_WINDOW_SIZE, Window
from jitrisk.named_tuple import NamedTuple


class ScoringUnit(Enum):
    """What is scored, and therefore which rows of the window it is compared with."""

    FILE = auto()
    COMMIT = auto()


class ScoringInput(NamedTuple):
    """The features of one file or commit."""

    metrics: MetricValues
    chunk_features: FeatureTable
    unit_count: int


class Score(NamedTuple):
    """A model's result for one file or commit."""

    risk: float
    percentile: float | None
    """Of `risk` within the window, from 0 to 1. None if the window is too small."""
    unit_risks: Sequence[float]
    """One value for each feature unit of the input."""
    aggregate: float
    """WQS or QS itself: that of the riskiest chunk, or the paper's quality score."""
    metric_values: MetricValues
    """The inputs of `aggregate`, without the history metrics that a new file lacks."""
    metric_scores: MetricValues
    """The normalized score of each of `metric_values`."""


class ModelSummary(NamedTuple):
    """A fitted model, as reports describe it."""

    name: str
    scores_chunks: bool
    """See `Scorer.scores_chunks`."""
    window_size: int
    weights: dict[str, float]
    directions: dict[str, int]
    """+1 where higher values are riskier, and -1 where lower values are."""


class Scorer(Protocol):
    """A model that is fitted on a window without labels."""

    @property
    def required_metrics(self) -> RequiredMetrics: ...

    @property
    def scores_chunks(self) -> bool:
        """Whether each chunk has a risk of its own, which can be weighed against its effort.

        Otherwise the model scores the quality of whole files, and each chunk has its file's risk.
        """

    def score(
        self, window: Window, inputs: Sequence[ScoringInput], unit: ScoringUnit
    ) -> tuple[ModelSummary, list[Score]]:
        """Fit the model and score each of `inputs`. If `window` is too small, fit on `inputs` as well."""


def compute_percentiles(
    risks: Sequence[float], window_risks: Sequence[float], window: Window, unit: ScoringUnit
) -> Sequence[float | None]:
    """Return the percentile of each of `risks` among `window_risks`, or None if `window` is too small."""
    if window.size < MIN_WINDOW_SIZE or (
        unit is ScoringUnit.COMMIT and len(window_risks) < MIN_WINDOW_COMMITS
    ):
        return [None] * len(risks)
    sorted_risks = sorted(window_risks)
    # Ties get their middle rank, so that the hundredth identical change is ordinary and not the riskiest.
    return [
        (bisect_left(sorted_risks, risk) + bisect_right(sorted_risks, risk)) / (2 * len(sorted_risks))
        for risk in risks
    ]


def label_values[T: float](names: Sequence[str], values: Sequence[T]) -> dict[str, T]:
    """Return `values` by name, omitting NaN."""
    return {name: value for name, value in zip(names, values, strict=True) if not isnan(value)}
