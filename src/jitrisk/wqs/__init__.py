"""Weighted Quality Scoring on arrays, from section 4 of Ulan, Löwe, Ericsson and Wingkvist (2021).

    model = wqs.fit(values, directions=[-1, 0, 0])
    wqs.rank_scores(model.score())

NaN in a row means that the row has no value for that metric.
"""

from jitrisk.wqs.model import MAX_EXACT_ROWS, Model, fit
from jitrisk.wqs.ties import rank_scores

__all__ = ["MAX_EXACT_ROWS", "Model", "fit", "rank_scores"]
