import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.evaluation.thresholds import ReplayedTriage, ThresholdEvaluator


def test_low_risk_measures_count_only_eligible_changes_below_the_threshold():
    triages = [
        ReplayedTriage(percentile=0.1, risk=1, added_count=9, is_low_risk=True),
        ReplayedTriage(percentile=0.2, risk=2, added_count=1, is_low_risk=False),
        ReplayedTriage(percentile=0.2, risk=2, added_count=8, is_low_risk=True),
        ReplayedTriage(percentile=0.3, risk=3, added_count=2, is_low_risk=True),
    ]
    evaluator = ThresholdEvaluator(triages, [True, True, False, True])
    assert evaluator.measure_low_risk(0.3, np.ones(4)) == pytest.approx(
        {"share": 0.5, "defect_rate": 0.5, "defective_share": 1 / 3, "lines_added_defective_share": 2 / 3}
    )


@given(st.lists(st.booleans(), min_size=1).filter(any))
def test_tied_changes_hold_their_proportion_of_the_defects(is_defective):
    triages = [ReplayedTriage(0.5, 1, 1, is_low_risk=False)] * len(is_defective)
    measures = ThresholdEvaluator(triages, is_defective).measure_riskiest(0.1, np.ones(len(triages)))
    assert measures["defective_share"] == measures["lines_added_defective_share"] == pytest.approx(0.1)


def test_limit_for_files_follows_the_threshold():
    triages = [
        ReplayedTriage(0.05, 1, 1, is_low_risk=True, max_file_percentile=value) for value in (0.3, 0.5)
    ]
    evaluator = ThresholdEvaluator(triages, [True, False])
    assert [evaluator.measure_low_risk(threshold, np.ones(2))["share"] for threshold in (0.1, 0.3)] == [
        0.5,
        1,
    ]
