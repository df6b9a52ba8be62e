"""Print a study as text or Markdown tables, or as CSV or JSON records."""

import math
from statistics import fmean

import numpy as np

from jitrisk.reporters.text_tables import print_line, print_table
from jitrisk.research.studies.results import ModelResult, Study
from jitrisk.research.studies.statistics import compute_median, compute_quartiles
from jitrisk.tables.write import open_output, write_csv
from jitrisk.text import format_json

_COMPARISON_MARKERS = frozendict(better="+", worse="-")


def print_tables(study: Study, markdown: bool) -> None:
    """Print a table for each measure, then the tables of variants, then the findings and method notes."""
    for measure, table_name in study.table_names.items():
        results = [result for result in study.results if result.measure == measure and not result.variant]
        rows = [
            [project, *(_format_result(result) for result in results if result.project == project)]
            for project in dict.fromkeys(result.project for result in results)
        ]
        header = ["project", *dict.fromkeys(result.model for result in results)]
        print_table(f"{table_name}: {measure}, ours (the paper's)", header, rows, markdown=markdown)
    for measure in study.variant_measures:
        _print_variants([result for result in study.results if result.measure == measure], markdown)
    if not all(result.comparable for result in study.results):
        print_line("[ ]: not comparable, because the table lacks metrics that the paper's had.")
    for line in study.findings + study.method_notes:
        print_line(line)


def write_records(study: Study, output_format: str) -> None:
    """Print one record per measure, project, model and variant. `output_format` is "csv" or "json"."""
    records = [_serialize_result(result) for result in study.results]
    if output_format == "json":
        print(format_json({"schema": 1, "results": records, "warnings": study.warnings}, indent=2))
    else:
        with open_output(None) as stream:
            write_csv(stream, records[0], (record.values() for record in records))


def _format_result(result: ModelResult) -> str:
    """Format the median, its comparison with WQS and the paper's value, as in "0.734+(.721)"."""
    text = _format_value(compute_median(result.fold_values)) + _COMPARISON_MARKERS.get(result.versus_wqs, " ")
    if math.isnan(result.paper_value):
        return text
    paper_text = f"{result.paper_value:.3f}".removeprefix("0")
    return f"{text}({paper_text})" if result.comparable else f"{text}[{paper_text}]"


def _format_value(value: float) -> str:
    return "none" if math.isnan(value) else f"{value:.3f}"


def _print_variants(results: list[ModelResult], markdown: bool) -> None:
    """Print a row per variant, with a column per model, or per project if only one model has variants."""
    models_with_variants = {result.model for result in results if result.variant}
    results = [result for result in results if result.model in models_with_variants and result.comparable]
    if not results:
        return
    measure = results[0].measure
    group_by_project = len(models_with_variants) == 1
    if group_by_project:
        title = f"{results[0].model}'s {measure} under other readings of the paper"
    else:
        title = f"{measure} under other readings of the paper, mean over the projects"
    columns: dict[str, list[ModelResult]] = {}
    for result in results:
        columns.setdefault(result.project if group_by_project else result.model, []).append(result)
    paper_means = [fmean(result.paper_value for result in column) for column in columns.values()]
    rows = [["the paper", *map(_format_value, paper_means)]]
    for variant in dict.fromkeys(result.variant for result in results):
        row = [variant or "as above"]
        for column in columns.values():
            medians = [compute_median(result.fold_values) for result in column if result.variant == variant]
            row.append(_format_value(fmean(medians)) if medians else "")
        rows.append(row)
    print_table(title, ["reading", *columns], rows, markdown=markdown)


def _serialize_result(result: ModelResult) -> dict[str, object]:
    """Return the record of `result`, with None for NaN and infinite values."""
    lower_quartile, median, upper_quartile = compute_quartiles(result.fold_values)
    record = {
        "measure": result.measure,
        "project": result.project,
        "model": result.model,
        "reading": result.variant,
        "folds": int(np.count_nonzero(~np.isnan(result.fold_values))),
        "q1": lower_quartile,
        "median": median,
        "q3": upper_quartile,
        "paper": result.paper_value,
        "comparable": result.comparable,
        "versus_wqs": result.versus_wqs,
        "effect": result.effect,
        "p": result.p_value,
    }
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in record.items()
    }
