"""Print the backtest's terminal report from its JSON summary: the conclusion, then tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jitrisk.evaluation.conclusion import HEADLINE_MEASURES, MIN_CHANGES
from jitrisk.evaluation.recall import MIN_LARGE_CHANGE_LINES
from jitrisk.reporters.console import truncate_to_width
from jitrisk.reporters.text_tables import print_line, print_table
from jitrisk.settings import Level
from jitrisk.text import format_count

_RANKER_TABLE_HEADER = ("", "AUC", "Recall at 20%", "First file", "Effort before")
_EFFORT_MEASURE_TITLES = {
    "recall_20": "Recall",
    "precision_20": "Precision",
    "f1_20": "F1",
    "popt": "Popt",
    "effort_before": "Effort before",
}
_TRIAGE_TITLES = {
    "share": "Of changes",
    "defect_rate": "Fixed later",
    "defective_share": "Of all fixed later",
    "lines_added_defective_share": "By lines added",
}
_LEGEND = (
    "By lines added: the column before it, for as many changes chosen by their added lines alone.",
    "AUC: the chance that a defective file outranks a clean one (0.50 is chance).",
    "Recall at 20%: defective files found in a fifth of all reading (0.20 is chance).",
    "First file: how often a change's first file is a defective one.",
    "Effort before: the share of a change read before reaching one (lower is better).",
)
_ORDER_TITLES = {
    "jitrisk": "jitrisk's plan",
    "exposure": "chunks by exposure alone",
    "files": "whole files in jitrisk's order",
    "most_lines": "most lines",
    "path_order": "path order",
    "random": "chunks at random",
}
_FIX_SOURCE_TITLES = {"keywords": "by keyword", "ids": "by bug id", "trailers": "that name their cause"}
_MAX_SUBJECT_WIDTH = 60


def print_backtest_report(summary: Mapping[str, Any], *, show_all: bool) -> None:
    """Print `summary`, the result of `summarize_backtest`. `show_all` adds more measures and intervals."""
    has_too_few_defects = summary["verdict"]["outcome"] == "too_few"
    _print_conclusion(summary)
    print_line(_format_commit_counts(summary))
    if not has_too_few_defects:
        recall = summary["rankers"]["jitrisk"]["recall_20"]
        print_line(f"Read by jitrisk's priority, a fifth of the effort reaches {recall:.0%} of those.")
        _print_path_order_comparison(summary["reach_20"])
    if unranked_count := summary["defective_not_ranked"]:
        print_line(f"Not counted: {format_count(unranked_count, 'defective change')} in excluded files.")
    print_line(_format_label_sources(summary["labels"]))
    if has_too_few_defects and not (show_all and summary["defective"]):
        if summary["files"] and not summary["labels"]["file"]:
            print_line(
                "If fixes were missed, name them with --bug-ids, or with `fix_pattern` in .jitrisk.yml."
            )
        return
    print_line()
    _print_line_recall(summary, show_all)
    _print_triage(summary["triage"])
    _print_ranker_tables("Files", summary, summary["opening_cost"], show_all)
    _print_gates(summary)
    _print_merges(summary, show_all)
    for line in _LEGEND:
        print_line(line, "dim")
    print_line("In brackets: 95% intervals." + ("" if show_all else " --all shows more measures."), "dim")


def _print_conclusion(section: Mapping[str, Any]) -> None:
    headline, *details = section["verdict"]["text"]
    print_line(headline, "bold")
    for line in details:
        print_line(line)
    print_line()


def _print_path_order_comparison(recall: Mapping[str, Any] | None) -> None:
    if not recall or recall["within"]["jitrisk"]["value"] is None:
        return
    values = {order: estimate["value"] for order, estimate in recall["within"].items()}
    change_count = recall["large_defective_changes"]
    sample = format_count(change_count, "defective change") + f" of {MIN_LARGE_CHANGE_LINES}+ lines"
    caveat = ", too few to rely on" if change_count < MIN_CHANGES else ""
    print_line(
        f"Within one change, the first 20% of the review order holds {values['jitrisk']:.0%} of the "
        f"later-fixed lines, against {values['path_order']:.0%} in path order ({sample}{caveat})."
    )


def _print_triage(triage: Mapping[str, Any] | None) -> None:
    if not triage or not triage["defective_changes"]:
        return
    selections = {
        f"low risk below {100 * lane['percentile']:g}{' (set)' if lane['configured'] else ''}": lane
        for lane in triage["low_risk"]
    }
    selections["medium or high"] = triage["levels"][Level.MEDIUM]
    selections["high"] = triage["levels"][Level.HIGH]
    selections["the riskiest 10%"] = triage["riskiest_10"]
    rows = [
        [name, *(_format_share(values[measure], values["intervals"][measure]) for measure in _TRIAGE_TITLES)]
        for name, values in selections.items()
    ]
    title = f"Whole changes: {triage['changes']:,}, of which {triage['defective_changes']:,} were fixed later"
    _print_left_aligned_table(title, ["", *_TRIAGE_TITLES.values()], rows)


def _format_share(value: float | None, interval: Sequence[float] | None) -> str:
    return "-" if value is None else f"{value:4.0%}{_format_percent_interval(interval)}"


def _format_commit_counts(summary: Mapping[str, Any]) -> str:
    if not summary["commits"]:
        return "No commit could be replayed."
    return (
        f"{format_count(summary['commits'], 'commit')} from {summary['since']} to {summary['until']}: "
        f"{format_count(summary['files'], 'source file change')}, {summary['defective']:,} defective."
    )


def _format_label_sources(labels: Mapping[str, Any]) -> str:
    if labels["file"]:
        return f"Labels from {labels['file']}."
    fix_counts = ", ".join(
        f"{labels['fixes'][source]:,} {title}"
        for source, title in _FIX_SOURCE_TITLES.items()
        if source in labels["fixes"]
    )
    labeller_note = ", blamed by PyDriller" if labels["labeller"] == "pydriller" else ""
    text = f"Fixes{labeller_note}: {fix_counts or 'none'}."
    if labels["too_recent"]:
        recent_commits = format_count(labels["too_recent"], "commit")
        text += f" Left out: {recent_commits} of the last {labels['gap_days']} days (--gap)."
    return text


def _print_line_recall(summary: Mapping[str, Any], show_all: bool) -> None:
    if not (recall := summary["reach_20"]):
        return
    scopes = {}
    if show_all or recall["large_defective_changes"] >= MIN_CHANGES:
        scopes[f"Within a change of {MIN_LARGE_CHANGE_LINES}+ lines"] = recall["within"]
    scopes["Over all changes"] = recall["over_many"]
    rows = [
        [
            title,
            *(_format_estimate(scope[order]["value"], scope[order]["interval"]) for scope in scopes.values()),
        ]
        for order, title in _ORDER_TITLES.items()
        if show_all or order != "exposure"
    ]
    _print_left_aligned_table("Later-fixed lines reached in a fifth of the reading", ["", *scopes], rows)
    for outcome in ("held", "missed"):
        if defects := summary["bugs"][outcome]:
            print_line(f"The latest bugs that the first 20% of the review order {outcome}", "bold")
            for defect in defects:
                subject = truncate_to_width(defect["fix_subject"], _MAX_SUBJECT_WIDTH)
                print_line(f"  {defect['path']}:{defect['line']} of {defect['commit'][:10]}")
                print_line(f"    fixed in {defect['fix'][:10]} ({defect['fixed']}): {subject}")
            print_line()


def _print_gates(summary: Mapping[str, Any]) -> None:
    rows = []
    for name, gate in summary["gates"].items():
        # The `critical` gate cannot trip unless the config has critical paths, so omit it if it never did.
        if not gate["of"] or (name == "critical" and not gate["tripped"]):
            continue
        if gate["defective"] is None:
            population, defect_recall = "recent commits", "-"
        else:
            population = "changes to source"
            defect_recall = f"{gate['defective'] / max(summary['defective_changes'], 1):.0%}"
        rows.append(
            [name, f"{gate['tripped'] / gate['of']:4.0%} of {gate['of']:,} {population}", defect_recall]
        )
    _print_left_aligned_table("", ("Gate", "Would have tripped on", "Of defective changes"), rows)


def _print_merges(summary: Mapping[str, Any], show_all: bool) -> None:
    merges = summary["pull_requests"]
    # A repository with only a few merge commits does not use them for pull requests, so omit the section.
    if not merges or not (show_all or merges["changes"] >= MIN_CHANGES):
        return
    print_line(f"Merged pull requests ({merges['changes']:,})", "bold")
    _print_conclusion(merges)
    if show_all or merges["verdict"]["outcome"] != "too_few":
        _print_triage(merges["triage"])
        _print_ranker_tables("", merges, summary["opening_cost"], show_all)


def _print_ranker_tables(title: str, section: Mapping[str, Any], file_overhead: int, show_all: bool) -> None:
    """Print the measures of each ranker in `section`, then the defect rate of each level."""
    rankers = {name.replace("_", " "): values for name, values in section["rankers"].items()}
    rows = [
        [name, *_format_measures(values, HEADLINE_MEASURES, show_intervals=show_all or name == "jitrisk")]
        for name, values in rankers.items()
    ]
    _print_left_aligned_table(title, _RANKER_TABLE_HEADER, rows)
    if show_all:
        rankers_by_churn = {name: values["churn"] for name, values in rankers.items()}
        _print_effort_table(f"Effort as lines changed, plus {file_overhead} a file", rankers)
        _print_effort_table("Effort as lines changed", rankers_by_churn)
    existing_rates, new_rates = section["levels"]["existing"], section["levels"]["new"]
    rows = [
        [level, _format_defect_rate(existing_rates.get(level)), _format_defect_rate(new_rates.get(level))]
        for level in Level
        if level in existing_rates or level in new_rates
    ]
    _print_left_aligned_table("", ("Level", "Defective, of existing files", "Of new files"), rows)


def _print_effort_table(title: str, rankers: Mapping[str, Mapping[str, Any]]) -> None:
    rows = [
        [name, *_format_measures(values, _EFFORT_MEASURE_TITLES, show_intervals=True)]
        for name, values in rankers.items()
    ]
    _print_left_aligned_table(title, ["", *_EFFORT_MEASURE_TITLES.values()], rows)


def _print_left_aligned_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print_table(title, header, rows, left_aligned_columns=range(len(header)))


def _format_measures(
    values: Mapping[str, Any], measures: Iterable[str], *, show_intervals: bool
) -> list[str]:
    return [
        _format_estimate(values[measure], values["intervals"][measure] if show_intervals else None)
        for measure in measures
    ]


def _format_estimate(value: float | None, interval: Sequence[float] | None) -> str:
    """Format a value and its confidence interval, as in "0.75 (.70-.80)"."""
    if value is None:
        return "-"
    interval_text = f" ({interval[0]:.2f}-{interval[1]:.2f})".replace("0.", ".") if interval else ""
    return f"{value:.2f}{interval_text}"


def _format_defect_rate(rate: Mapping[str, Any] | None) -> str:
    if not rate:
        return "-"
    return f"{rate['rate']:4.0%} of {rate['files']:,}{_format_percent_interval(rate['interval'])}"


def _format_percent_interval(interval: Sequence[float] | None) -> str:
    return f" ({100 * interval[0]:.0f}-{interval[1]:.0%})" if interval else ""
