"""Compares `jitrisk dataset` with SmartSHARK's Java metrics, and its counts with the dataset-quality paper's.

usage: python benchmarks/dataset_agreement.py SMARTSHARK_DIRECTORY PAPER_STATISTICS_CSV CLONE...

Each clone's directory must have the name of its project. Bug ids are taken from SmartSHARK's column names.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from jitrisk.features.code_metrics import CODE_METRIC_NAMES
from jitrisk.reporters.text_tables import print_table
from jitrisk.research.dataset import layout, rules, summary
from jitrisk.research.dataset.load import load_dataset

ROW_KEY_COLUMNS = ["commit", "path"]


def mine_dataset(clone: Path, reference: pd.DataFrame) -> pd.DataFrame:
    """Return the raw data set of the Java files in `clone`, labeled with the bug ids of `reference`."""
    bug_ids = {column.split("__")[1] for column in reference.columns if column.startswith("induces__")}
    with tempfile.TemporaryDirectory() as temp_directory:
        bug_ids_path, output_path = Path(temp_directory, "bugs.txt"), Path(temp_directory, "rows.csv")
        bug_ids_path.write_text("\n".join(sorted(bug_ids)))
        options = ["--raw", "--until", "2017-12-31", "--bug-ids", bug_ids_path, "-o", output_path]
        command = [sys.executable, "-m", "jitrisk", "-C", clone, "dataset", *options, "--", "*.java"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return load_dataset(str(output_path)).raw


def print_agreement(mined: pd.DataFrame, reference: pd.DataFrame) -> None:
    """Print how metrics, cleaning and labels agree, on the file versions that are in both tables."""
    reference_keys = reference.loc[layout.get_change_types(reference) != "DELETE", ROW_KEY_COLUMNS]
    index_pairs = pd.merge(
        mined[ROW_KEY_COLUMNS].reset_index(names="mined"),
        reference_keys.reset_index(names="reference"),
        on=ROW_KEY_COLUMNS,
    )
    mined_rows = mined.loc[index_pairs["mined"]].reset_index()
    reference_rows = reference.loc[index_pairs["reference"]].reset_index(drop=True)
    print_table(
        f"{len(index_pairs):,} of SmartSHARK's {len(reference_keys):,} file versions",
        ["Metric", "Equal", "Spearman", "Without annotation types", "With classes alone"],
        compare_metrics(mined_rows, reference_rows),
    )

    # The rules depend on each file's history, so they run on the whole tables.
    mined_kept = rules.match_rules(mined, "its").kept_mask[index_pairs["mined"]].to_numpy()
    reference_kept = rules.match_rules(reference, "its").kept_mask[index_pairs["reference"]].to_numpy()
    print(f"The rules keep or remove {(mined_kept == reference_kept).mean():.1%} of them alike.")

    mined_buggy = layout.get_buggy_mask(mined_rows, "its")
    reference_buggy = layout.get_buggy_mask(reference_rows, "its")
    print(
        f"ITS labels: jitrisk marks {mined_buggy.sum()}, SmartSHARK {reference_buggy.sum()}, "
        f"and both {(mined_buggy & reference_buggy).sum()}.\n"
    )


def compare_metrics(mined_rows: pd.DataFrame, reference_rows: pd.DataFrame) -> list[list[str]]:
    """Return one table row for each code metric. The rows of the two arguments must be aligned."""
    # A file that declares only an annotation type has no lines in any class, interface or enum.
    type_line_counts = sum(
        reference_rows[f"current_LLOC_{kind}_sum"] for kind in ("class", "interface", "enum")
    )
    table_rows = []
    for metric in CODE_METRIC_NAMES:
        mined_values = mined_rows[f"current_{metric}"]
        reference_values = layout.get_metric_column(reference_rows, f"current_{metric}")
        reference_variants = (
            reference_values,
            reference_values[type_line_counts > 0],
            reference_rows.get(f"current_{metric}_class_sum", reference_values),
        )
        correlations = [f"{mined_values.corr(variant, 'spearman'):.3f}" for variant in reference_variants]
        table_rows.append([metric, f"{(mined_values == reference_values).mean():.0%}", *correlations])
    return table_rows


def format_counts(
    table: pd.DataFrame, label_source: str, row_mask: pd.Series[bool] | None = None
) -> list[str]:
    """Return the row, commit and file counts and the defect ratio of `table`, as table cells."""
    counts = summary.compute_counts(table, label_source, row_mask)
    return [
        f"{counts.row_count:,}",
        f"{counts.commit_count:,}",
        f"{counts.file_count:,}",
        f"{counts.defect_ratio:.2f}",
    ]


def format_cleaned_counts(table: pd.DataFrame, label_source: str) -> list[str]:
    """Return the cells of `format_counts` for the rows that the cleaning rules keep."""
    return format_counts(table, label_source, rules.match_rules(table, label_source).kept_mask)


def format_published_counts(published: pd.Series, label_source: str, *, is_cleaned: bool) -> list[str]:
    """Return the cells of `format_counts`, from one project's row of the paper's statistics."""
    stage = "clean" if is_cleaned else "baseline"
    count_prefix = f"clean_{label_source}" if is_cleaned else "baseline"
    counts = [published[f"{count_prefix}_{unit}_count"] for unit in ("row", "commit", "file")]
    defect_ratio = published[f"{stage}_{label_source}_buggy_ratio"]
    return [*(f"{count:,.0f}" for count in counts), f"{defect_ratio:.2f}"]


def print_counts(mined: pd.DataFrame, reference: pd.DataFrame, published: pd.Series) -> None:
    """Print the size of each data set before and after cleaning."""
    table_rows = []
    for source in layout.LABEL_SOURCES:
        table_rows += [
            [f"{source}, before: jitrisk", *format_counts(mined, source)],
            [f"{source}, before: paper", *format_published_counts(published, source, is_cleaned=False)],
            [f"{source}, after: jitrisk", *format_cleaned_counts(mined, source)],
            [f"{source}, after: paper", *format_published_counts(published, source, is_cleaned=True)],
        ]
    is_rename = mined["change_type"] == "RENAME"
    lenient_matches = rules.match_rules(mined, "its")
    lenient_matches.masks["same-metrics"] &= ~is_rename
    table_rows += [
        [
            "its, after: jitrisk, keeping edited renames",
            *format_counts(mined, "its", lenient_matches.kept_mask),
        ],
        ["its, before: SmartSHARK's table", *format_counts(reference, "its")],
        ["its, after: SmartSHARK's table", *format_cleaned_counts(reference, "its")],
    ]
    print_table("", ["", "Rows", "Commits", "Files", "Defect ratio"], table_rows)

    rename_counts = mined["commit"][is_rename].value_counts()
    print(f"Commit {rename_counts.index[0][:10]} renames the most files: {rename_counts.iloc[0]}.")
    is_production_defect = layout.get_buggy_mask(mined, "its") & ~mined["kind"].isin(["test", "example"])
    print(
        f"ITS ratio before cleaning, with tests and examples taken as clean: {is_production_defect.mean():.2f}."
    )


def main(smartshark_directory: str, statistics_path: str, *clone_paths: str) -> None:
    published_statistics = pd.read_csv(statistics_path, index_col="project_name")
    for clone in map(Path, clone_paths):
        print(f"\n== {clone.name}", flush=True)
        reference = load_dataset(str(Path(smartshark_directory, f"{clone.name}.csv.gz"))).repaired
        mined = mine_dataset(clone, reference)
        print_agreement(mined, reference)
        print_counts(mined, reference, published_statistics.loc[clone.name])


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
