"""The study in section 5.1: effort-aware ranking of code changes."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from jitrisk import wqs
from jitrisk.errors import JitriskError
from jitrisk.evaluation.effort_measures import FloatArray, compute_popt, measure_at_effort
from jitrisk.reporters.text_tables import track_progress
from jitrisk.research.studies import kamei, paper
from jitrisk.research.studies.kamei import ChangeDataset
from jitrisk.research.studies.results import ModelResult, Study, compare_with_wqs
from jitrisk.research.studies.statistics import compute_median
from jitrisk.text import format_count

#: Popt, precision, recall and F1, in the order of `paper.CHANGES`.
type FoldMeasures = tuple[float, ...]
RANDOM = "Random"
_METHOD_NOTES = [
    "Medians over time-wise folds. Precision, recall and F1 are at 20% of effort.",
    "+ and -: better and worse than WQS, by Wilcoxon's test (Benjamini-Hochberg",
    "p < 0.05) and Cliff's delta (past 0.147). --format csv gives both.",
]
# These models use only LT or churn, so they are comparable with the paper even if other metrics are missing.
_SINGLE_METRIC_MODELS = ("LT", "CCUM")


def run_study(data_directory: Path) -> Study:
    """Run the study on each of Kamei's projects that has a table in `data_directory`."""
    table_names = {measure: f"Table {number}" for number, measure in enumerate(paper.CHANGES, 3)}
    study = Study(
        table_names, plotted_measures=list(table_names), variant_measures=["Popt"], method_notes=_METHOD_NOTES
    )
    paths = {project: kamei.find_dataset(data_directory, project) for project in paper.CHANGES["Popt"]}
    if not any(paths.values()):
        raise JitriskError(
            f"{data_directory} has none of Kamei's tables, such as bugzilla.csv. "
            "See `jitrisk study changes --help`."
        )
    for project, path in paths.items():
        if path is None:
            study.warnings.append(f"{data_directory} has no {project}.csv, so that project is left out.")
            continue
        dataset = kamei.load_dataset(path)
        if dataset.missing_metrics:
            study.warnings.append(
                f"{path.name} lacks {', '.join(dataset.missing_metrics)}: "
                "its OneWay, WQS and QS are not comparable with the paper's."
            )
        study.results += _evaluate_project(project, dataset)
    study.findings = _describe_gain_over_random(study.results)
    return study


def _describe_gain_over_random(results: list[ModelResult]) -> list[str]:
    """Return report lines that check section 5.2.2's claim of an 80% precision gain over a random predictor.

    The paper does not say whether that is the mean of the gains or the gain of the means, so both are given.
    """
    precision_results = [result for result in results if result.measure == "Precision" and not result.variant]
    wqs_results = [result for result in precision_results if result.model == "WQS" and result.comparable]
    random_results = {result.project: result for result in precision_results if result.model == RANDOM}
    random_precision = np.array(
        [compute_median(random_results[result.project].fold_values) for result in wqs_results]
    )
    if not wqs_results or not random_precision.all():
        return []
    precision_by_source = {
        "Our figures": np.array([compute_median(result.fold_values) for result in wqs_results]),
        "The paper's own Table 4": np.array([result.paper_value for result in wqs_results]),
    }
    lines = [
        f"Section 5.2.2 says that WQS's precision is {paper.GAIN_OVER_RANDOM:.0%} above a random predictor's."
    ]
    for source, precision in precision_by_source.items():
        mean_of_gains = (precision / random_precision).mean() - 1
        gain_of_means = precision.mean() / random_precision.mean() - 1
        lines.append(
            f"{source}, on {format_count(len(wqs_results), 'comparable project')}: {mean_of_gains:+.0%} "
            f"as a mean of gains, {gain_of_means:+.0%} between the means."
        )
    return lines


def _evaluate_project(project: str, dataset: ChangeDataset) -> list[ModelResult]:
    """Return a result for each measure, model and variant, over the time-wise folds of `dataset`."""
    folds = list(dataset.iter_folds())
    fold_measures = [_evaluate_fold(train, test) for train, test in track_progress(folds, project)]
    results = []
    for index, measure in enumerate(paper.CHANGES):
        paper_values = dict(zip(paper.CHANGE_MODELS, paper.CHANGES[measure][project], strict=True))
        measure_results = [
            ModelResult(
                measure,
                project,
                model,
                np.array([measures[model, variant][index] for measures in fold_measures]),
                paper_values[model],
                comparable=model in _SINGLE_METRIC_MODELS or not dataset.missing_metrics,
                variant=variant,
            )
            for model, variant in fold_measures[0]
        ]
        main_results = {result.model: result for result in measure_results if not result.variant}
        compare_with_wqs(list(main_results.values()))
        results += measure_results
        if measure == "Precision":
            # A random predictor's expected precision is the defect rate, however many changes it flags.
            defect_rates = np.array([(test.buggy > 0).mean() for _, test in folds])
            random_result = ModelResult(measure, project, RANDOM, defect_rates, paper_value=math.nan)
            compare_with_wqs([random_result, main_results["WQS"]])
            results.append(random_result)
    return results


def _evaluate_fold(train: ChangeDataset, test: ChangeDataset) -> dict[tuple[str, str], FoldMeasures]:
    """Return the measures on `test`, by (model, variant). The main variant's name is empty."""
    # The published tables have `npt`, which is NUC / NF. The main variant uses NUC itself.
    published_metrics = [name for name in kamei.METRICS if name in test.metrics]
    model = _fit_wqs(test, ["nuc" if name == "npt" else name for name in published_metrics])
    npt_model = _fit_wqs(test, published_metrics)
    variants = _build_variant_sort_keys(model, test.effort) | {
        "NUC/NF for NUC": [npt_model.score(), test.effort],
        "NUC/NF, 1 - ECDF": [_score_with_ecdf_complement(npt_model), test.effort],
        "the same, ties in file order": [_score_with_ecdf_complement(npt_model)],
    }
    return {
        ("LT", ""): evaluate_single_metric(test, test.metrics["lt"]),
        ("CCUM", ""): evaluate_single_metric(test, test.effort),
        ("OneWay", ""): _evaluate_one_way(train, test),
        ("WQS", ""): _evaluate_order(test, [model.score(), test.effort]),
        ("QS", ""): _evaluate_order(test, [model.score_joint(), test.effort]),
        **{("WQS", variant): _evaluate_order(test, sort_keys) for variant, sort_keys in variants.items()},
    }


def _fit_wqs(dataset: ChangeDataset, metric_names: list[str]) -> wqs.Model:
    """Fit WQS with direction +1 for the first metric, LT. Algorithm 2 infers the other directions."""
    values = np.column_stack([dataset.metrics[name] for name in metric_names])
    return wqs.fit(values, [1] + [0] * (len(metric_names) - 1))


def evaluate_single_metric(dataset: ChangeDataset, metric: FloatArray) -> FoldMeasures:
    """Measure the ascending order of `metric`, with worst-case ties as in Yang et al. and Fu and Menzies."""
    defect_density = dataset.buggy / (dataset.effort + 1)
    return _evaluate_order(dataset, [metric, defect_density, -dataset.effort])


def _evaluate_one_way(train: ChangeDataset, test: ChangeDataset) -> FoldMeasures:
    """Measure, on `test`, the single-metric ranker that has the highest sum of measures on `train`."""
    if not train.buggy.any():
        return (math.nan,) * len(paper.CHANGES)
    best_metric = max(
        train.metrics, key=lambda name: np.nansum(evaluate_single_metric(train, train.metrics[name]))
    )
    return evaluate_single_metric(test, test.metrics[best_metric])


def _build_variant_sort_keys(model: wqs.Model, effort: FloatArray) -> dict[str, list[FloatArray]]:
    """Return the sort keys of other interpretations of section 4, and of variants in how ties are broken."""
    ecdf = model.normalize()
    strict_ecdf = _compute_strict_ecdf(ecdf)
    frequencies = ecdf - strict_ecdf
    row_entropy_weights = -(frequencies * np.log(frequencies)).sum(axis=0) * model.dependency_weights
    row_entropy_weights = row_entropy_weights / (row_entropy_weights.sum() or 1)
    row_entropy_scores = _compute_weighted_product(ecdf, row_entropy_weights)
    strict_scores = _compute_weighted_product(strict_ecdf, model.weights)
    return {
        "1 - ECDF if negative": [_score_with_ecdf_complement(model), effort],
        "entropy summed over rows": [row_entropy_scores, effort],
        "strict count": [strict_scores, effort],
        "strict, ties in file order": [strict_scores],
        "ties within 1/n": [wqs.rank_scores(model.score()).astype(float), effort],
        "over rows, ties within 0.1": [row_entropy_scores.round(1), effort],
    }


def _compute_strict_ecdf(ecdf: FloatArray) -> FloatArray:
    """Return the fraction of rows that score strictly less than each row, as Algorithm 1 counts them."""
    lower_counts: FloatArray = rankdata(ecdf, "min", axis=0) - 1
    return lower_counts / len(ecdf)


def _score_with_ecdf_complement(model: wqs.Model) -> FloatArray:
    """Return WQS with 1 - ECDF for metrics of direction -1, which equals their strict ECDF."""
    ecdf = model.normalize()
    scores = np.where(np.array(model.directions) < 0, _compute_strict_ecdf(ecdf), ecdf)
    return _compute_weighted_product(scores, model.weights)


def _compute_weighted_product(scores: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each row's weighted product, rounded so that floating-point errors do not break ties."""
    products: FloatArray = np.prod(scores**weights, axis=1)
    return products.round(12)


def _evaluate_order(dataset: ChangeDataset, sort_keys: Sequence[FloatArray]) -> FoldMeasures:
    """Measure the changes in ascending order of `sort_keys`, of which the first is the primary key."""
    order = np.lexsort(sort_keys[::-1])
    effort, buggy = dataset.effort[order], dataset.buggy[order]
    return compute_popt(effort, buggy), *measure_at_effort(effort, buggy)
