"""Print the study's results next to the paper's."""

from typing import Any

import pandas as pd

from jitrisk.reporters.text_tables import print_line, print_table
from jitrisk.text import format_count

# Tables 5 and 6 of Fidandan and Buzluca: the baseline, cleaned data, and cleaned data with CFS.
PAPER_F1_SCORES = {
    ("within", "jit", "adhoc"): (0.30, 0.36, 0.33),
    ("within", "jit", "its"): (0.06, 0.15, 0.18),
    ("within", "jit_static_pmd", "adhoc"): (0.32, 0.35, 0.32),
    ("within", "jit_static_pmd", "its"): (0.13, 0.19, 0.17),
    ("within", "pmd", "adhoc"): (0.24, 0.32, 0.31),
    ("within", "pmd", "its"): (0.10, 0.18, 0.18),
    ("within", "static", "adhoc"): (0.35, 0.35, 0.33),
    ("within", "static", "its"): (0.13, 0.22, 0.17),
    ("cross", "jit", "adhoc"): (0.29, 0.37, 0.35),
    ("cross", "jit", "its"): (0.05, 0.09, 0.13),
    ("cross", "jit_static_pmd", "adhoc"): (0.26, 0.35, 0.37),
    ("cross", "jit_static_pmd", "its"): (0.00, 0.02, 0.13),
    ("cross", "pmd", "adhoc"): (0.20, 0.32, 0.25),
    ("cross", "pmd", "its"): (0.04, 0.09, 0.13),
    ("cross", "static", "adhoc"): (0.21, 0.32, 0.37),
    ("cross", "static", "its"): (0.01, 0.03, 0.12),
}
_PAPER_MEASURES = ("baseline", "cleaned", "cfs")
_SETTING_TITLES = {"within": "Table 5, within a project", "cross": "Table 6, across projects"}
# By column title, the measures of the raw-data model and the cleaned-data model on identical test rows.
_PAIRED_MEASURES = {
    "F1, kept rows": ("raw_on_kept", "cleaned"),
    "AUC, kept rows": ("auc_raw_on_kept", "auc_cleaned"),
    "F1, all rows": ("baseline", "cleaned_on_all"),
}


def add_paper_scores(medians: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return `medians` as records, each with the paper's F1 scores, or None, under the key `paper`."""
    rows = medians.to_dict("records")
    for row in rows:
        scores = PAPER_F1_SCORES.get((row["setting"], row["metrics"], row["label"]))
        row["paper"] = dict(zip(_PAPER_MEASURES, scores, strict=True)) if scores else None
    return rows


def print_results(rows: list[dict[Any, Any]]) -> None:
    """Print the tables of each setting. `rows` is the result of `add_paper_scores`."""
    for setting, title in _SETTING_TITLES.items():
        if not (setting_rows := [row for row in rows if row["setting"] == setting]):
            continue
        print_table(
            f"{title}: median F1 (the paper's in brackets)",
            ["Metrics", "Label", "Baseline", "Cleaned", "With CFS", "WQS", "Median of"],
            (
                [row["metrics"], row["label"], *_format_f1_scores(row), _format_sample_size(row)]
                for row in setting_rows
            ),
            left_aligned_columns=(0, 1, 6),
        )
        print_table(
            "On the same test rows: trained on raw data / on cleaned data",
            ["Metrics", "Label", *_PAIRED_MEASURES],
            ([row["metrics"], row["label"], *_format_paired_measures(row)] for row in setting_rows),
            left_aligned_columns=(0, 1),
        )
        for label, row in {row["label"]: row for row in setting_rows}.items():
            print_line(
                f"With no model, flagging every row ({label}) scores F1 {row['flag_all']:.2f} before cleaning"
                f" and {row['flag_all_kept']:.2f} after."
            )
        print_line()


def _format_f1_scores(row: dict[Any, Any]) -> list[str]:
    paper = row["paper"]
    cells = [f"{row[name]:.2f}" + (f" ({paper[name]:.2f})" if paper else "") for name in _PAPER_MEASURES]
    return [*cells, f"{row['wqs']:.2f}"]


def _format_paired_measures(row: dict[Any, Any]) -> list[str]:
    return [f"{row[raw]:.2f} / {row[cleaned]:.2f}" for raw, cleaned in _PAIRED_MEASURES.values()]


def _format_sample_size(row: dict[Any, Any]) -> str:
    if row["setting"] == "cross":
        return format_count(row["cases"], "pair")
    return f"{format_count(row['cases'], 'project')}, {format_count(row['trials'], 'block')}"
