import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.evaluation.effort_measures import compute_effort_curve, compute_popt, measure_at_effort

EFFORT, DEFECTS = [1, 3, 4, 2], [0, 1, 0, 1]


def test_effort_curve_has_cumulative_fractions():
    x, y = compute_effort_curve(EFFORT, DEFECTS)
    assert (x.tolist(), y.tolist()) == ([0, 0.1, 0.4, 0.8, 1], [0, 0, 0.5, 0.5, 1])


def test_popt_matches_hand_computed_areas():
    # The area is 0.425 for this order, 0.775 for the optimal order and 0.225 for the worst.
    assert compute_popt(EFFORT, DEFECTS) == pytest.approx(0.2 / 0.55)
    # Up to 20% of the effort, those areas are 1/120, 0.05 and 0.
    assert compute_popt(EFFORT, DEFECTS, 0.2) == pytest.approx(1 / 6)


def test_measure_at_effort_includes_the_item_that_reaches_the_cutoff():
    assert measure_at_effort(EFFORT, DEFECTS) == (0.5, 0.5, 0.5)
    assert measure_at_effort(EFFORT, DEFECTS, 0.1) == (0, 0, 0)
    assert measure_at_effort(EFFORT, DEFECTS, 1) == pytest.approx((0.5, 1, 2 / 3))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), max_size=2), st.sampled_from([0.2, 1]))
def test_popt_ranges_from_zero_to_one_over_all_orders(items, cutoff):
    values = [compute_popt(*np.transpose(order), cutoff) for order in permutations([*items, (2, 1), (5, 0)])]
    assert (min(values), max(values)) == pytest.approx((0, 1))


@pytest.mark.parametrize("effort", [[], [0, 0], [1, 2]])
def test_measures_are_nan_without_defects(effort):
    assert math.isnan(compute_popt(effort, [0] * len(effort)))
    assert math.isnan(measure_at_effort(effort, [0] * len(effort)).recall)
