"""Summarizes the backtest of a reviewer as the JSON report, and prints it for a terminal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jitrisk.evaluation.backtest_measures import generate_resamples
from jitrisk.evaluation.conclusion import MIN_CHANGES
from jitrisk.evaluation.effort_measures import FloatArray
from jitrisk.evaluation.recall import MIN_LARGE_CHANGE_LINES, LineRecallEvaluator
from jitrisk.evaluation.review_backtest import ReviewOutcome
from jitrisk.evaluation.review_sample import MAX_CHANGE_LINES
from jitrisk.evaluation.summary import compute_interval, to_json_number
from jitrisk.reporters.text_tables import print_line, print_table
from jitrisk.text import format_count

_RESAMPLE_COUNT = 2000
_CHANCE_AUC = 0.5
_MEMORIZATION_WARNING = (
    "A model may have been trained on a public project's later fixes, which would inflate these figures."
)

type _Pair = tuple[ReviewOutcome, ReviewOutcome]


def summarize_review_backtest(pairs: Sequence[_Pair]) -> dict[str, Any]:
    """Return the report on `pairs` of a defective and a clean change. The bootstrap resamples whole pairs."""
    summary: dict[str, Any] = {
        "pairs": len(pairs),
        "lines_sent": sum(outcome.sent_line_count for pair in pairs for outcome in pair),
        "dropped_findings": sum(outcome.dropped_count for pair in pairs for outcome in pair),
        "measures": _estimate_measures(pairs) if pairs else None,
        "changes": [
            {
                "commit": outcome.plain.commit,
                "defective": bool(outcome.plain.defects),
                "risk": to_json_number(outcome.risk),
                "probability": outcome.probability,
                "findings_shown": outcome.shown_count,
            }
            for pair in pairs
            for outcome in pair
        ],
    }
    return {"verdict": _build_conclusion(len(pairs), summary["measures"]), **summary}


def _estimate_measures(pairs: Sequence[_Pair]) -> dict[str, dict[str, Any]]:
    defective, clean = zip(*pairs, strict=True)
    plain_evaluator = LineRecallEvaluator([outcome.plain for outcome in defective], "jitrisk")
    reviewed_evaluator = LineRecallEvaluator([outcome.reviewed for outcome in defective], "jitrisk")
    risk_wins = _compare_scores([(first.risk, second.risk) for first, second in pairs])
    probability_wins = _compare_scores([(first.probability, second.probability) for first, second in pairs])
    flags = {
        "shown_on_clean": [outcome.shown_count > 0 for outcome in clean],
        "shown_on_defective": [outcome.shown_count > 0 for outcome in defective],
        "shown_at_defect": [outcome.is_shown_at_defect for outcome in defective],
    }

    def compute_measures(weights: FloatArray) -> dict[str, float]:
        plain_recall, reviewed_recall = (
            plain_evaluator.measure(weights)[0],
            reviewed_evaluator.measure(weights)[0],
        )
        shares = weights / weights.sum()
        return {
            "reach_20": reviewed_recall,
            "reach_20_without": plain_recall,
            "reach_20_gain": reviewed_recall - plain_recall,
            "auc": float(shares @ probability_wins @ shares),
            "auc_without": float(shares @ risk_wins @ shares),
            **{name: float(shares @ np.array(values)) for name, values in flags.items()},
        }

    samples = [compute_measures(weights) for weights in generate_resamples(len(pairs), _RESAMPLE_COUNT)]
    return {
        name: {
            "value": to_json_number(value),
            "interval": compute_interval(np.array([sample[name] for sample in samples])),
        }
        for name, value in compute_measures(np.ones(len(pairs))).items()
    }


def _compare_scores(score_pairs: Sequence[tuple[float, float]]) -> FloatArray:
    """Return a matrix with 1 where a defective change (row) outscores a clean one (column), and 0.5 for a tie."""
    defective_scores, clean_scores = np.array(score_pairs, float).T
    return np.asarray((np.sign(np.subtract.outer(defective_scores, clean_scores)) + 1) / 2)


def _build_conclusion(pair_count: int, measures: Mapping[str, Any]) -> dict[str, Any]:
    if pair_count < MIN_CHANGES:
        text = (
            f"Too few changes to tell: {format_count(pair_count, 'defective change')} of {MIN_LARGE_CHANGE_LINES} "
            f"to {MAX_CHANGE_LINES} lines with a clean match, and it takes {MIN_CHANGES}."
        )
        return {"outcome": "too_few", "text": [text]}

    min_gain, max_gain = measures["reach_20_gain"]["interval"] or (math.nan, math.nan)
    improves_order = min_gain > 0
    # The sample's own risks set the bar, if the matching left them better than chance.
    detects_defects = measures["auc"]["interval"][0] > max(_CHANCE_AUC, measures["auc_without"]["value"])
    order_text = "better" if improves_order else "worse" if max_gain < 0 else "not measurably better"
    detection_text = "can" if detects_defects else "does not measurably"
    details = [
        f"The review order is {order_text} with it.",
        f"It {detection_text} tell defective changes from clean ones of equal risk.",
    ]
    if improves_order and detects_defects:
        return {"outcome": "better", "text": ["This reviewer helps here.", *details]}
    if improves_order or detects_defects:
        return {"outcome": "mixed", "text": ["This reviewer helps here on one measure of two.", *details]}
    return {"outcome": "no_better", "text": ["This reviewer does not help here.", *details]}


def print_review_report(summary: Mapping[str, Any]) -> None:
    """Print `summary`, the result of `summarize_review_backtest`."""
    headline, *details = summary["verdict"]["text"]
    print_line(headline, "bold")
    for line in details:
        print_line(line)
    if not (measures := summary["measures"]):
        return

    def format_measure(name: str) -> str:
        value, interval = measures[name]["value"], measures[name]["interval"]
        return "" if value is None else f"{value:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"

    print_line()
    print_line(
        f"{format_count(summary['pairs'], 'defective change')} and as many clean ones of equal risk: "
        f"{format_count(summary['lines_sent'], 'line')} sent, "
        f"{format_count(summary['dropped_findings'], 'invalid finding')} dropped."
    )
    print_line()
    rows = [
        ("Reach", format_measure("reach_20"), format_measure("reach_20_without")),
        ("AUC", format_measure("auc"), format_measure("auc_without")),
        ("Clean changes with a finding shown", format_measure("shown_on_clean"), ""),
        ("Defective changes with a finding shown", format_measure("shown_on_defective"), ""),
        ("  in a chunk that was fixed later", format_measure("shown_at_defect"), ""),
    ]
    print_table("", ("", "With the reviewer", "Without"), rows)
    print_line("Reach: later-fixed lines in the first 20% of the review effort (0.20 is chance).", "dim")
    print_line("AUC: the chance that a defective change outranks a clean one (0.50 is chance).", "dim")
    print_line('In brackets: 95% intervals. Clean means only "not fixed yet".', "dim")
    print_line(_MEMORIZATION_WARNING)
