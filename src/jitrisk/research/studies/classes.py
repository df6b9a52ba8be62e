"""The study in section 5.3: ranking classes by bug count, and by bug density."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jitrisk import wqs
from jitrisk.errors import JitriskError
from jitrisk.evaluation.effort_measures import EFFORT_BUDGET, FloatArray, compute_popt
from jitrisk.reporters.text_tables import track_progress
from jitrisk.research.studies import dambros, paper
from jitrisk.research.studies.dambros import ClassDataset
from jitrisk.research.studies.results import ModelResult, Study, compare_with_wqs
from jitrisk.research.studies.statistics import compute_median, compute_steiger_z, compute_weighted_spearman

REPEAT_COUNT = 50
FOLD_COUNT = 10
_METHOD_NOTES = [
    f"Medians over {REPEAT_COUNT} x {FOLD_COUNT} folds. The linear models use three principal components.",
    "wCorr weights a class by its bugs plus one. Popt is cut at 20% of the lines.",
    "+ and -: better and worse than WQS. wCorr: Steiger's z past 1.96.",
    "Popt: Wilcoxon with Benjamini-Hochberg p < 0.05, and Cliff's delta past 0.147.",
]
_VARIANCE_VARIANT = "95% of variance"
# An internal measure, not reported: Steiger's test of a model against WQS needs the correlation of the two.
_CORRELATION_WITH_WQS = "wCorr with WQS"


def run_study(data_directory: Path, seed: int) -> Study:
    """Run the study on each of D'Ambros's systems in `data_directory`. `seed` determines the folds."""
    table_names = {"wCorr": "Table 9", "Popt": "Table 10"}
    study = Study(
        table_names, plotted_measures=["Popt"], variant_measures=list(table_names), method_notes=_METHOD_NOTES
    )
    paths = {system: dambros.find_dataset(data_directory, system) for system in paper.CLASSES["Popt"]}
    if not any(paths.values()):
        raise JitriskError(
            f"{data_directory} has none of D'Ambros's systems, such as eclipse/. "
            "See `jitrisk study classes --help`."
        )
    for system, path in paths.items():
        if path is None:
            study.warnings.append(
                f"{data_directory} has no {system}/ or {system}.csv, so that system is left out."
            )
        else:
            study.results += _evaluate_system(system, dambros.load_dataset(path), seed)
    return study


def _evaluate_system(system: str, dataset: ClassDataset, seed: int) -> list[ModelResult]:
    """Return a result for each measure, model and variant, from repeated cross-validation on `dataset`."""
    class_count = len(dataset.bugs)
    # Unlike `Generator`, `RandomState` guarantees the same sequence in every numpy release.
    rng = np.random.RandomState(seed % 2**32)
    test_folds = [*np.array_split(rng.permutation(class_count), FOLD_COUNT) for _ in range(REPEAT_COUNT)]
    fold_values = defaultdict(list)
    for test_rows in track_progress(test_folds, system):
        for key, value in _evaluate_fold(dataset, test_rows).items():
            fold_values[key].append(value)

    results = {}
    for (measure, model, variant), values in fold_values.items():
        if measure != _CORRELATION_WITH_WQS:
            paper_value = paper.CLASSES[measure][system][paper.CLASS_MODELS.index(model)]
            results[measure, model, variant] = ModelResult(
                measure, system, model, np.array(values), paper_value, variant=variant
            )
    compare_with_wqs([results["Popt", model, ""] for model in paper.CLASS_MODELS])
    wqs_correlation = compute_median(results["wCorr", "WQS", ""].fold_values)
    for model in paper.CLASS_MODELS:
        if model != "WQS":
            result = results["wCorr", model, ""]
            correlation_with_wqs = compute_median(np.array(fold_values[_CORRELATION_WITH_WQS, model, ""]))
            z = compute_steiger_z(
                compute_median(result.fold_values), wqs_correlation, correlation_with_wqs, class_count
            )
            result.record_comparison(z, p_value=math.erfc(abs(z) / math.sqrt(2)))
    return list(results.values())


def _evaluate_fold(dataset: ClassDataset, test_rows: NDArray[np.intp]) -> dict[tuple[str, str, str], float]:
    """Return the values on `test_rows`, by (measure, model, variant). The main variant's name is empty."""
    predictions = _predict_bugs(dataset, test_rows)
    bugs, line_counts = dataset.bugs[test_rows], dataset.line_counts[test_rows]

    def sort_descending(scores: FloatArray) -> NDArray[np.intp]:
        """Return the order of `scores`, highest first. The smaller class wins a tie."""
        return np.lexsort((line_counts, -scores))

    # The ranks are negated, so that they correlate positively with the bug counts.
    ranks = {
        key: -sort_descending(columns[:, 0]).argsort().astype(float) for key, columns in predictions.items()
    }
    values = {}
    for (model, variant), columns in predictions.items():
        model_ranks, density_order = ranks[model, variant], sort_descending(columns[:, 1])
        sorted_effort, sorted_bugs = line_counts[density_order], bugs[density_order]
        values["wCorr", model, variant] = compute_weighted_spearman(model_ranks, bugs, bugs + 1)
        values["Popt", model, variant] = compute_popt(sorted_effort, sorted_bugs, EFFORT_BUDGET)
        if not variant:
            values["wCorr", model, "equal weights"] = compute_weighted_spearman(
                model_ranks, bugs, np.ones(len(bugs))
            )
            values["Popt", model, "whole curve"] = compute_popt(sorted_effort, sorted_bugs)
            values[_CORRELATION_WITH_WQS, model, ""] = compute_weighted_spearman(
                model_ranks, ranks["WQS", ""], bugs + 1
            )
    return values


def _predict_bugs(dataset: ClassDataset, test_rows: NDArray[np.intp]) -> dict[tuple[str, str], FloatArray]:
    """Return, by (model, variant), two columns of scores for `test_rows`: for bug count and for bug density."""
    targets = np.column_stack([dataset.bugs, dataset.bugs / np.maximum(dataset.line_counts, 1)])
    predictions = {}
    for model, rows in dataset.metrics.items():
        predictions[model, ""], predictions[model, _VARIANCE_VARIANT] = predict_with_pca_regression(
            np.delete(rows, test_rows, axis=0), np.delete(targets, test_rows, axis=0), rows[test_rows]
        )
    wqs_model = wqs.fit(dataset.metrics["CKOO"][test_rows], [1] + [0] * (len(dambros.METRICS) - 1))
    for model, scores in (("WQS", wqs_model.score()), ("QS", wqs_model.score_joint())):
        predictions[model, ""] = np.column_stack([scores, -scores])
    return predictions


def predict_with_pca_regression(
    train: FloatArray, targets: FloatArray, test: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Regress `targets` on the principal components of the standardized `train`, and predict for `test`.

    Return the predictions from three components, and from the components that explain 95% of the variance.
    """
    mean, standard_deviation = train.mean(axis=0), train.std(axis=0)
    standard_deviation[standard_deviation < 1e-12] = np.inf  # Constant columns become 0.
    train, test = (train - mean) / standard_deviation, (test - mean) / standard_deviation
    variances, components = np.linalg.eigh(train.T @ train)
    nonzero_descending = np.flatnonzero(variances > 1e-9)[::-1]
    variances, components = variances[nonzero_descending], components[:, nonzero_descending]
    # The components are uncorrelated, so their coefficients do not depend on how many of them are used.
    coefficients = components.T @ (train.T @ targets) / variances[:, None]

    def predict_targets(component_count: int) -> FloatArray:
        deviations = test @ components[:, :component_count] @ coefficients[:component_count]
        predictions: FloatArray = targets.mean(axis=0) + deviations
        return predictions.round(12)

    count_for_95_percent = int(variances.cumsum().searchsorted(0.95 * variances.sum())) + 1
    return predict_targets(3), predict_targets(count_for_95_percent)
