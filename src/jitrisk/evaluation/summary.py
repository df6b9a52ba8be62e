"""Summarize a backtest as the JSON report: its measures, with bootstrap confidence intervals."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jitrisk.evaluation.backtest import BacktestOptions, BacktestResult
from jitrisk.evaluation.backtest_measures import (
    MEASURES,
    RankerEvaluator,
    build_rankers,
    evaluate_ranker,
    find_mixed_commits,
    generate_resamples,
)
from jitrisk.evaluation.conclusion import MIN_CHANGES, build_conclusion
from jitrisk.evaluation.effort_measures import FloatArray
from jitrisk.evaluation.recall import (
    MIN_LARGE_CHANGE_LINES,
    REVIEW_ORDERS,
    DefectCoverage,
    LineRecallEvaluator,
)
from jitrisk.evaluation.replay import COMMIT, MERGE, ReplayedChange
from jitrisk.evaluation.thresholds import ThresholdEvaluator, list_low_risk_thresholds
from jitrisk.history.clock import format_date
from jitrisk.models.assessment import FILE_OVERHEAD_LINES
from jitrisk.settings import GATE_LEVELS, Level
from jitrisk.text import escape_invalid_bytes

RESAMPLE_COUNT = 400
_MAX_EXAMPLE_DEFECTS = 3
_EFFORT_AWARE_MEASURES = ("effort_before", "recall_20", "precision_20", "f1_20", "popt")


def summarize_backtest(result: BacktestResult, options: BacktestOptions) -> dict[str, Any]:
    """Return the JSON report of `result`, which the terminal report also renders."""
    table, history = result.table, result.history
    timestamps = [node.timestamp for node in history.commits]
    merge_rows = table[table["unit"] == MERGE]
    return {
        "schema": 1,
        "head": result.head,
        "labels": {
            "labeller": None if options.labels_path else options.labeller,
            "file": options.labels_path and escape_invalid_bytes(options.labels_path),
            "fixes": history.fix_counts,
            "gap_days": None if options.labels_path else options.gap_days,
            "too_recent": history.too_recent_count,
        },
        "commits": len(history.commits),
        "since": format_date(min(timestamps)) if timestamps else None,
        "until": format_date(max(timestamps)) if timestamps else None,
        "defective_not_ranked": result.unranked_defect_count,
        "opening_cost": FILE_OVERHEAD_LINES,
        **summarize_rows(table[table["unit"] == COMMIT]),
        **_summarize_line_recall(result),
        "gates": _summarize_gates(result),
        "triage": _summarize_triage(result, result.replayed),
        "pull_requests": {
            **summarize_rows(merge_rows),
            "triage": _summarize_triage(result, result.replayed_merges),
        }
        if len(merge_rows)
        else None,
        "warnings": result.warnings,
    }


def _summarize_line_recall(result: BacktestResult) -> dict[str, Any]:
    """Return the keys `reach_20`, the line recall of each review order, and `bugs`, some example defects."""
    reviews = [change.review for change in result.replayed if change.review]
    defective_reviews = [review for review in reviews if review.defects]
    if not defective_reviews:
        return {"reach_20": None, "bugs": {"held": [], "missed": []}}
    evaluators = {order: LineRecallEvaluator(reviews, order) for order in REVIEW_ORDERS}
    resamples = list(generate_resamples(len(reviews), RESAMPLE_COUNT))
    # For each order, an array with a row for each scope and a column for each resample.
    samples = {
        order: np.array([evaluator.measure(resample) for resample in resamples]).T
        for order, evaluator in evaluators.items()
    }
    scopes: dict[str, dict[str, Any]] = {"within": {}, "over_many": {}}
    for order, evaluator in evaluators.items():
        for index, (scope, value) in enumerate(zip(scopes.values(), evaluator.measure(), strict=True)):
            sample = samples[order][index]
            scope[order] = {"value": to_json_number(value), "interval": compute_interval(sample)}
            if order != "jitrisk":
                scope[order]["lead"] = compute_interval(samples["jitrisk"][index] - sample)

    large_change_count = sum(review.line_count >= MIN_LARGE_CHANGE_LINES for review in defective_reviews)
    jump_counts = [review.jump_count for review in reviews if review.line_count >= MIN_LARGE_CHANGE_LINES]
    coverages = evaluators["jitrisk"].list_defect_coverage()
    covered = [coverage for coverage in coverages if coverage.covered_share >= 0.5]
    missed = [coverage for coverage in coverages if not coverage.covered_share]
    return {
        "reach_20": {"large_defective_changes": large_change_count, **scopes},
        "reach_50": to_json_number(LineRecallEvaluator(reviews, "jitrisk", 0.5).measure()[0]),
        "jumps": float(np.median(jump_counts)) if jump_counts else None,
        "bugs": {"held": _serialize_examples(covered, result), "missed": _serialize_examples(missed, result)},
    }


def _serialize_examples(coverages: list[DefectCoverage], result: BacktestResult) -> list[dict[str, Any]]:
    """Serialize the first `_MAX_EXAMPLE_DEFECTS` of `coverages` that have distinct fixes."""
    first_by_fix: dict[str, DefectCoverage] = {}
    for coverage in coverages:
        first_by_fix.setdefault(coverage.defect.fix, coverage)
    return [
        {
            "commit": example.defect.commit,
            "subject": escape_invalid_bytes(example.review.subject),
            "path": escape_invalid_bytes(example.path),
            "line": example.line,
            "fix": example.defect.fix,
            "fix_subject": escape_invalid_bytes(result.fix_subjects.get(example.defect.fix, "")),
            "fixed": format_date(example.defect.fix_timestamp),
        }
        for example in list(first_by_fix.values())[:_MAX_EXAMPLE_DEFECTS]
    ]


def _summarize_gates(result: BacktestResult) -> dict[str, dict[str, int | None]]:
    """Return, for each gate, how many changes trip it and how many of those are defective."""
    table = result.table
    defective_commits = set(table["commit"][table["buggy"] > 0])
    gates: dict[str, dict[str, int | None]] = {}
    for gate in (*GATE_LEVELS, "critical"):
        tripping_commits = [change.id for change in result.replayed if gate in change.gates]
        gates[gate] = {
            "tripped": len(tripping_commits),
            "of": len(result.replayed),
            "defective": len(defective_commits.intersection(tripping_commits)),
        }
    notice_counts = result.notice_counts
    gates["notice"] = {"tripped": notice_counts.with_notices, "of": notice_counts.checked, "defective": None}
    return gates


def _summarize_triage(result: BacktestResult, changes: list[ReplayedChange]) -> dict[str, Any] | None:
    """Return what each threshold on a whole change selects, or None if none of `changes` has a percentile."""
    table, settings = result.table, result.settings
    defective_commits = set(table["commit"][table["buggy"] > 0])
    triages = {
        change.id: change.triage
        for change in changes
        if change.triage and change.triage.percentile is not None
    }
    if not triages:
        return None
    evaluator = ThresholdEvaluator(
        list(triages.values()), [commit in defective_commits for commit in triages]
    )
    resamples = list(generate_resamples(len(triages), RESAMPLE_COUNT))

    def estimate(
        measure: Callable[[float, FloatArray], dict[str, float]], threshold: float
    ) -> dict[str, Any]:
        values = measure(threshold, np.ones(len(triages)))
        samples = pd.DataFrame([measure(threshold, resample) for resample in resamples])
        return {
            **{name: to_json_number(value) for name, value in values.items()},
            "intervals": {name: compute_interval(samples[name].to_numpy()) for name in values},
        }

    return {
        "changes": len(triages),
        "defective_changes": len(defective_commits & triages.keys()),
        "low_risk": [
            {
                "percentile": threshold,
                "configured": threshold == settings.low_risk,
                **estimate(evaluator.measure_low_risk, threshold),
            }
            for threshold in list_low_risk_thresholds(settings)
        ],
        "levels": {
            level: {"percentile": threshold, **estimate(evaluator.measure_level, threshold)}
            for level, threshold in ((Level.MEDIUM, settings.medium), (Level.HIGH, settings.high))
        },
        "riskiest_10": estimate(evaluator.measure_riskiest, 0.1),
    }


def summarize_rows(table: pd.DataFrame) -> dict[str, Any]:
    """Return the counts, measures and conclusion for `table`, whose rows are all commits or all merges."""
    change_count = table["commit"].nunique()
    resamples = list(generate_resamples(change_count, RESAMPLE_COUNT)) if len(table) else []
    rankers = _measure_rankers(table, resamples, "effort", MEASURES)
    for name, values in _measure_rankers(table, resamples, "churn", _EFFORT_AWARE_MEASURES).items():
        rankers[name]["churn"] = values
    non_cosmetic_rows = table[table["cosmetic"] == 0]
    for name, scores in build_rankers(non_cosmetic_rows).items():
        rankers[name]["without_cosmetic"] = {
            measure: to_json_number(value)
            for measure, value in evaluate_ranker(non_cosmetic_rows, scores).items()
        }
    counts = {
        "changes": change_count,
        "files": len(table),
        "defective": int(table["buggy"].sum()),
        "defective_changes": table["commit"][table["buggy"] > 0].nunique(),
        "mixed_changes": int(find_mixed_commits(table).sum()),
    }
    levels = {
        "existing": _compute_defect_rates(table, resamples, table["created"] == 0),
        "new": _compute_defect_rates(table, resamples, table["created"] == 1),
    }
    return {**counts, "verdict": build_conclusion(counts, rankers), "rankers": rankers, "levels": levels}


def _measure_rankers(
    table: pd.DataFrame, resamples: list[FloatArray], effort_column: str, measures: tuple[str, ...]
) -> dict[str, dict[str, Any]]:
    """Return each ranker's `measures` and their `intervals`.

    A baseline also gets `lead`: the intervals of jitrisk's value minus its own, paired by resample.
    """

    def compute_intervals(samples: FloatArray) -> dict[str, list[float | None] | None]:
        return dict(zip(measures, map(compute_interval, samples), strict=True))

    summaries: dict[str, dict[str, Any]] = {}
    samples: dict[str, FloatArray] = {}
    for ranker, scores in build_rankers(table).items():
        evaluator = RankerEvaluator(table, scores, effort_column)
        estimates = evaluator.measure()
        resampled = [[values[name] for name in measures] for values in map(evaluator.measure, resamples)]
        samples[ranker] = np.array(resampled).reshape(-1, len(measures)).T
        summaries[ranker] = {name: to_json_number(estimates[name]) for name in measures}
        summaries[ranker]["intervals"] = compute_intervals(samples[ranker])
        if ranker != "jitrisk":
            summaries[ranker]["lead"] = compute_intervals(samples["jitrisk"] - samples[ranker])
    return summaries


def _compute_defect_rates(
    table: pd.DataFrame, resamples: list[FloatArray], row_mask: pd.Series[bool]
) -> dict[str, dict[str, Any]]:
    """Return the defect rate of each level, among the rows of `table` that `row_mask` selects."""
    commit_indexes = pd.factorize(table["commit"])[0]
    rates_by_level = {}
    for level in Level:
        level_mask = (row_mask & (table["level"] == level)).to_numpy(float)
        if not level_mask.any():
            continue
        file_counts = np.bincount(commit_indexes, level_mask)
        defect_counts = np.bincount(commit_indexes, level_mask * table["buggy"].to_numpy())
        resampled_rates = [
            (weights * defect_counts).sum() / ((weights * file_counts).sum() or math.nan)
            for weights in resamples
        ]
        has_enough_changes = np.count_nonzero(file_counts) >= MIN_CHANGES
        rates_by_level[level.value] = {
            "files": int(file_counts.sum()),
            "defective": int(defect_counts.sum()),
            "rate": to_json_number(defect_counts.sum() / file_counts.sum()),
            "interval": compute_interval(np.array(resampled_rates)) if has_enough_changes else None,
        }
    return rates_by_level


def compute_interval(sample: FloatArray) -> list[float | None] | None:
    """Return the 95% percentile interval of the non-NaN values of `sample`, or None if there are none."""
    values = sample[~np.isnan(sample)]
    return [to_json_number(bound) for bound in np.percentile(values, [2.5, 97.5])] if len(values) else None


def to_json_number(value: float) -> float | None:
    """Round `value` to six decimals, or return None for NaN. Adding 0.0 converts -0.0 to 0.0."""
    return None if math.isnan(value) else round(float(value), 6) + 0.0
