"""Ranking with the paper's tolerance for ties (section 4.5)."""

import math

import numpy as np
lazy from numpy.typing import ArrayLike

lazy from jitrisk.wqs.marginal import IntArray


def rank_scores(scores: ArrayLike) -> IntArray:
    """Return the competition ranks (1, 2, 2, 4) of `scores`, lowest score first and NaN last.

    The tolerance is 1/n, with n rounded to the nearest power of ten (at least 10). A tie contains the scores
    within the tolerance of its lowest score, so ties are not transitive.
    """
    values = np.asarray(scores, float)
    order = values.argsort()
    sorted_values = values[order]
    tolerance = 10.0 ** -round(math.log10(max(len(values), 10)))
    # QS scores are multiples of 1/n, so they can differ by exactly `tolerance`. The factor keeps rounding errors
    # from making those a tie.
    tie_ends = sorted_values.searchsorted(sorted_values + tolerance * (1 - 1e-6), "right").tolist()
    ranks = np.zeros(len(values), np.intp)
    start = 0
    while start < len(values):
        ranks[order[start : tie_ends[start]]] = start + 1
        start = tie_ends[start]
    return ranks
