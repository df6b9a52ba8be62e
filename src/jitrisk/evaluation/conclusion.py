"""Derive the backtest's conclusion, which the JSON report calls `verdict`, from its measures."""

from collections.abc import Mapping, Sequence
from typing import Any

from jitrisk.text import format_count

MIN_CHANGES = 20
"""With fewer changes, bootstrap confidence intervals are unreliable."""

HEADLINE_MEASURES = {
    "auc": "AUC",
    "recall_20": "recall",
    "first_file": "first file",
    "effort_before": "effort before",
}
_POOLED_MEASURES = ("auc", "recall_20")
"""The headline measures that pool all changes, and so need no mixed changes."""


def build_conclusion(counts: Mapping[str, int], rankers: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return the `outcome`, its `text`, and jitrisk's result `against` each baseline on each headline measure."""
    defective_count = counts["defective_changes"]
    if defective_count < MIN_CHANGES:
        return _build_too_few_conclusion(
            f"Too few fixes to tell: {defective_count} of {format_count(counts['changes'], 'change')} "
            f"turned out defective, and it takes {MIN_CHANGES}."
        )
    if counts["defective"] == counts["files"]:
        return _build_too_few_conclusion(
            "Too few labels to tell: every file is defective, and it takes clean ones too."
        )

    has_enough_mixed_changes = counts["mixed_changes"] >= MIN_CHANGES
    measures = HEADLINE_MEASURES if has_enough_mixed_changes else _POOLED_MEASURES
    comparisons = {
        baseline: {measure: _classify_difference(measure, values["lead"][measure]) for measure in measures}
        for baseline, values in rankers.items()
        if baseline != "jitrisk"
    }
    unbeaten_baselines = [name for name, results in comparisons.items() if "better" not in results.values()]
    baselines_by_description: dict[str, list[str]] = {}
    for baseline, results in comparisons.items():
        if set(results.values()) != {"better"}:
            baselines_by_description.setdefault(_describe_results(results), []).append(baseline)

    if unbeaten_baselines:
        outcome = "no_better"
        lines = [f"jitrisk does no better here than {_format_baselines(unbeaten_baselines)}."]
    elif baselines_by_description:
        outcome, lines = "mixed", ["jitrisk beats each baseline here on some measures, but not on all."]
    else:
        outcome, lines = "better", ["jitrisk beats every baseline here, on every measure."]
    for description, baselines in baselines_by_description.items():
        lines.append(f"Against {_format_baselines(baselines)}: {description}.")
    if not has_enough_mixed_changes:
        lines.append("Too few changes mix defective and clean files to judge the order within one.")
    return {"outcome": outcome, "text": lines, "against": comparisons}


def _build_too_few_conclusion(text: str) -> dict[str, Any]:
    return {"outcome": "too_few", "text": [text], "against": {}}


def _classify_difference(measure: str, interval: Sequence[float]) -> str:
    """Return "better" or "worse" if `interval`, of jitrisk's value minus a baseline's, excludes zero."""
    lower_is_better = measure == "effort_before"
    lower, upper = sorted(-bound if lower_is_better else bound for bound in interval)
    return "better" if lower > 0 else "worse" if upper < 0 else "no better"


def _describe_results(results: Mapping[str, str]) -> str:
    """List the measures on which jitrisk is worse or no better. Those on which it is better are omitted."""
    clauses = []
    for result in ("worse", "no better"):
        if titles := [HEADLINE_MEASURES[measure] for measure in results if results[measure] == result]:
            clauses.append(f"{result} on {_join_with_and(titles)}")
    return "; ".join(clauses)


def _format_baselines(names: Sequence[str]) -> str:
    return _join_with_and([f'"{name.replace("_", " ")}"' for name in names])


def _join_with_and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
