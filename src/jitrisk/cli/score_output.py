"""Writes the result of `jitrisk score` as a text table, CSV or JSON."""

import math
import sys

from jitrisk.reporters.text_tables import print_line, print_table
from jitrisk.research.scoring.scores import MetricSummary, Scores
from jitrisk.tables.table import InputTable
from jitrisk.tables.write import open_output, write_csv
from jitrisk.text import escape_invalid_bytes, format_count, format_json

_MAX_WORST_METRICS = 3


def print_report(table: InputTable, scores: Scores, max_rows: int, *, markdown: bool) -> None:
    """Print the `max_rows` worst rows of `table`, then each metric's direction and weight."""
    _print_worst_rows(table, scores, max_rows, markdown)
    _print_model(scores, markdown)
    if max_rows < len(scores.order) and not markdown:
        print_line("--top N shows more rows, and --format csv all of them.", "dim")


def _print_worst_rows(table: InputTable, scores: Scores, max_rows: int, markdown: bool) -> None:
    columns = scores.columns
    labels = _build_row_labels(table, columns.id_columns)
    effort_columns = [] if columns.effort is None else [columns.effort]
    row_indexes = scores.order[:max_rows].tolist()
    values_by_column = {
        name: table.get_numbers(name)[row_indexes].tolist() for name in [*columns.metrics, *effort_columns]
    }
    rows = []
    for position, row_index in enumerate(row_indexes):
        cells = {name: f"{values[position]:.10g}" for name, values in values_by_column.items()}
        score = scores.score[row_index]
        score_text = "none" if math.isnan(score) else f"{score:#.3g}"
        efforts = [cells[name] for name in effort_columns]
        worst_metrics = ", ".join(f"{name} {cells[name]}" for name in _list_worst_metrics(scores, row_index))
        rows.append([str(scores.rank[row_index]), score_text, *efforts, labels[row_index], worst_metrics])

    row_count = len(scores.order)
    count_text = (
        format_count(row_count, "row") if len(rows) == row_count else f"{len(rows):,} of {row_count:,} rows"
    )
    order_text = f"most risk per {effort_columns[0]} first" if effort_columns else "worst first"
    title = f"{count_text} by {scores.model.upper()}, {order_text}. A low score is bad."
    numeric_header = ["rank", "score", *effort_columns]
    header = [*numeric_header, " ".join(columns.id_columns) or "line", "worst in"]
    text_columns = range(len(numeric_header), len(header))
    print_table(title, header, rows, left_aligned_columns=text_columns, markdown=markdown)


def _print_model(scores: Scores, markdown: bool) -> None:
    has_weights = scores.model == "wqs"  # QS is unweighted.
    header = ["metric", "worse if", "direction"]
    if has_weights:
        header += ["weight", "entropy", "dependency"]
    rows = []
    for metric in scores.metrics:
        weights = (metric.weight, metric.entropy_weight, metric.dependency_weight) if has_weights else ()
        rows.append([metric.name, metric.worse, metric.source, *(f"{weight:.3f}" for weight in weights)])
    print_table("", header, rows, left_aligned_columns=(0, 1, 2), markdown=markdown)


def write_scored_csv(table: InputTable, scores: Scores) -> None:
    """Write the rows of `table` to stdout in their input order, with `score` and `rank` columns appended.

    An input column with either name is kept, with the prefix `input_`.
    """
    header = []
    for column, column_index in table.column_indexes.items():
        name = table.header[column_index] or column
        if name.lower() in ("score", "rank"):
            while name in table:
                name = f"input_{name}"
        header.append(name)
    columns = [table.get_normalized_strings(name) for name in table.columns]
    with open_output(None) as stream:
        rows = zip(*columns, scores.score.tolist(), map(str, scores.rank.tolist()), strict=True)
        write_csv(stream, [*header, "score", "rank"], rows)


def write_json(table: InputTable, scores: Scores) -> None:
    labels = _build_row_labels(table, scores.columns.id_columns)
    score_values = scores.score.tolist()
    ranks = scores.rank.tolist()
    report = {
        "schema": 1,
        "model": scores.model,
        "metrics": [_serialize_metric(metric) for metric in scores.metrics],
        "rows": [
            {
                "rank": ranks[row_index],
                "id": escape_invalid_bytes(labels[row_index]),
                "line": table.line_numbers[row_index],
                "score": None if math.isnan(score_values[row_index]) else score_values[row_index],
            }
            for row_index in scores.order.tolist()
        ],
        "warnings": scores.warnings,
    }
    sys.stdout.write(format_json(report) + "\n")


def _serialize_metric(metric: MetricSummary) -> dict[str, object]:
    return {
        "name": metric.name,
        "worse": metric.worse,
        "source": metric.source,
        "weight": metric.weight,
        "entropy_weight": metric.entropy_weight,
        "dependency_weight": metric.dependency_weight,
    }


def _build_row_labels(table: InputTable, id_columns: list[str]) -> list[str]:
    """Return each row's values in `id_columns`, joined by spaces, or its line number if there are none."""
    if not id_columns:
        return list(map(str, table.line_numbers))
    return [" ".join(cells) for cells in zip(*map(table.get_strings, id_columns), strict=True)]


def _list_worst_metrics(scores: Scores, row_index: int) -> list[str]:
    """Return the names of the metrics that lower the row's score most, worst first."""
    metric_scores = scores.metric_scores[row_index].tolist()
    log_contributions = {
        metric.name: math.log(metric_score) * (metric.weight if scores.model == "wqs" else 1)
        for metric, metric_score in zip(scores.metrics, metric_scores, strict=True)
        if metric_score < 1
    }
    return sorted(log_contributions, key=log_contributions.__getitem__)[:_MAX_WORST_METRICS]
