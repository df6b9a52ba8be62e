"""The results of a study: each model's values over the folds, and their comparison with WQS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import stats

from jitrisk.evaluation.effort_measures import FloatArray
from jitrisk.research.studies.statistics import compute_cliffs_delta, compute_wilcoxon_p_value

SIGNIFICANCE_LEVEL = 0.05
#: An absolute Cliff's delta up to this value is a negligible effect.
MAX_NEGLIGIBLE_DELTA = 0.147


@dataclass
class ModelResult:
    measure: str
    project: str
    model: str
    #: One value per fold. NaN if the measure is undefined, as in a fold with no defects.
    fold_values: FloatArray
    #: NaN if the paper reports no value.
    paper_value: float
    #: Whether the input has all the data that `paper_value` was computed from.
    comparable: bool = True
    #: The name of an alternative interpretation of the paper. Empty for the one in the main tables.
    variant: str = ""
    #: The effect size against WQS: Cliff's delta, or Steiger's z if the measure is a correlation.
    effect: float = math.nan
    p_value: float = math.nan
    versus_wqs: Literal["better", "worse", "same", ""] = ""

    def record_comparison(self, effect: float, p_value: float, max_negligible_effect: float = 0) -> None:
        """Store a test against WQS. A difference must be significant and exceed `max_negligible_effect`."""
        self.effect, self.p_value = effect, p_value
        if p_value < SIGNIFICANCE_LEVEL and abs(effect) > max_negligible_effect:
            self.versus_wqs = "better" if effect > 0 else "worse"
        else:
            self.versus_wqs = "same"


@dataclass
class Study:
    #: By measure, the name of its table in the paper.
    table_names: dict[str, str]
    #: The measures in the paper's box plots.
    plotted_measures: list[str]
    #: The measures for which the report also has a table of variants.
    variant_measures: list[str]
    #: Report lines that describe how the values were computed.
    method_notes: list[str]
    results: list[ModelResult] = field(default_factory=list)
    #: Report lines that compare the results with a claim in the paper's text.
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def compare_with_wqs(results: Sequence[ModelResult]) -> None:
    """Compare each of `results` with the one for WQS, by Wilcoxon's test and Cliff's delta.

    The p-values are adjusted together by the Benjamini-Hochberg procedure.
    """
    [wqs_result] = [result for result in results if result.model == "WQS"]
    other_results = [result for result in results if result is not wqs_result]
    p_values = [
        compute_wilcoxon_p_value(result.fold_values, wqs_result.fold_values) for result in other_results
    ]
    adjusted_p_values = stats.false_discovery_control(np.array(p_values))
    for result, p_value in zip(other_results, adjusted_p_values, strict=True):
        delta = compute_cliffs_delta(result.fold_values, wqs_result.fold_values)
        result.record_comparison(delta, float(p_value), MAX_NEGLIGIBLE_DELTA)
