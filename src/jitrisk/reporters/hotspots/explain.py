"""Explains the hotspot rank of a file that is not part of the change.

In each function, `file` is None if `path` is excluded from the ranking.
"""

from typing import Any

from jitrisk.hotspots.model import CHANGES_PER_FIX, LINES_PER_BRANCH, Hotspot, HotspotRanking
from jitrisk.reporters.console import Console
from jitrisk.reporters.hotspots import messages, serializers
from jitrisk.reporters.markdown_escaping import escape_prose, format_code_span
from jitrisk.text import escape_invalid_bytes, sanitize_line

_COLUMN_TITLES = ("Metric", "Value", "Percentile", "Weight")


def serialize_explanation(ranking: HotspotRanking, path: str, file: Hotspot | None) -> dict[str, Any]:
    document = serializers.serialize_metadata(ranking) | {
        "changed": False,
        "path": escape_invalid_bytes(path),
        "set_aside": ranking.excluded_files.get(path),
    }
    if not file:
        return document
    factors = [
        {
            "metric": metric,
            "value": file.metrics[metric],
            "percentile": percentile,
            "weight": ranking.weights[metric],
        }
        for metric, percentile in file.metric_percentiles.items()
    ]
    return document | serializers.serialize_hotspot(ranking, file) | {"factors": factors}


def render_markdown(ranking: HotspotRanking, path: str, file: Hotspot | None) -> str:
    blocks = [
        f"### {format_code_span(path)}",
        "<br>".join(map(escape_prose, _format_summary(ranking, path, file))),
    ]
    if file:
        rows = [_COLUMN_TITLES, (":--", "--:", "--:", "--:"), *_format_factor_rows(ranking, file)]
        blocks += ["\n".join(f"| {' | '.join(row)} |" for row in rows), escape_prose(_format_formula(file))]
        if file.functions:
            items = [
                f"- {format_code_span(messages.format_fixed_function(function))}, line {function.line}"
                for function in file.functions
            ]
            blocks += [f"**{messages.format_functions_title(ranking, 'Most fixed')}**", "\n".join(items)]
    return "\n\n".join(blocks) + "\n"


def render_terminal(ranking: HotspotRanking, path: str, file: Hotspot | None, console: Console) -> str:
    lines = [console.apply_style(sanitize_line(path), "bold")]
    for sentence in _format_summary(ranking, path, file):
        lines += console.wrap_text(sanitize_line(sentence))
    if file:
        rows = [_COLUMN_TITLES, *_format_factor_rows(ranking, file)]
        header, *factor_lines = ("{:<14} {:>8} {:>11} {:>7}".format(*row) for row in rows)
        lines += ["", console.apply_style(header, "dim"), *factor_lines]
        lines += ["", *console.wrap_text(_format_formula(file))]
        if file.functions:
            lines += ["", console.apply_style(messages.format_functions_title(ranking, "Most fixed"), "bold")]
        for function in file.functions:
            link = console.format_link(
                sanitize_line(f"{path}:{function.line}"), ranking.root, path, function.line
            )
            lines.append(f"  {link}  {sanitize_line(messages.format_fixed_function(function))}")
    return "\n".join(lines) + "\n"


def _format_summary(ranking: HotspotRanking, path: str, file: Hotspot | None) -> list[str]:
    scope = f"Ranked: {messages.format_scope(ranking)}."
    if not file:
        return [
            f"It did not change, and is excluded from the hotspots: {ranking.excluded_files[path]}.",
            scope,
        ]
    level = "too little history for a risk level" if file.percentile is None else file.level
    rank = f"It did not change. Among the hotspots it is number {file.rank:,} of {len(ranking.files):,}: {level}."
    return [rank, f"Why: {'; '.join(messages.format_reasons(ranking, file))}.", scope]


def _format_factor_rows(ranking: HotspotRanking, file: Hotspot) -> list[tuple[str, ...]]:
    return [
        (
            metric.replace("_", " "),
            f"{file.metrics[metric]:,.1f}".removesuffix(".0"),
            f"{percentile:.0%}",
            f"{ranking.weights[metric]:.0%}",
        )
        for metric, percentile in file.metric_percentiles.items()
    ]


def _format_formula(file: Hotspot) -> str:
    bulk, activity = file.metrics["bulk"], file.metrics["activity"]
    return (
        f"Risk {file.risk:.3g} = root of (bulk {bulk:,.1f} x activity {activity:,.1f}) "
        f"x context {file.score:.3f}. Bulk is the branches, and 1 for each {LINES_PER_BRANCH} lines of code. "
        f"Activity is the recent changes, {CHANGES_PER_FIX} for each recent fix, and a little for every file. "
        "Context is the weighted product of the percentiles. A commit counts for less the older and wider it is."
    )
