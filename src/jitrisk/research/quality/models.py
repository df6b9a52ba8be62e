"""Train the study's models on one training sample, and evaluate them on test samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from jitrisk import wqs
from jitrisk.named_tuple import NamedTuple
from jitrisk.research.quality import cfs
from jitrisk.research.quality.cfs import BoolArray, FloatArray, IntArray

# WQS infers the directions of a metric set from the first of these size metrics that the set contains.
_SIZE_METRICS = ("la", "current_LLOC", "current_LLOC_file")
_MAX_WQS_FIT_ROWS = 500
# WQS predicts a defect above this quantile, which is the default threshold of the level `medium`.
_WQS_THRESHOLD_QUANTILE = 0.7
_SMOTE_NEIGHBOR_COUNT = 5


class Prediction(NamedTuple):
    scores: FloatArray
    is_buggy: BoolArray


type Predictor = Callable[[FloatArray], Prediction]


class LabeledSample(NamedTuple):
    """Rows of metrics with their labels. Cleaning has two phases: 1 repairs values, and 2 drops rows."""

    raw: FloatArray
    """All rows, with the table's original values."""
    cleaned: FloatArray
    """The rows that phase 2 keeps, with repaired values."""
    dropped: FloatArray
    """The rows that phase 2 drops, with repaired values."""
    buggy: BoolArray
    kept: BoolArray


class ModelEvaluation(NamedTuple):
    metric_set: str
    test_index: int
    measures: dict[str, float]


def is_trainable(buggy: BoolArray) -> bool:
    """Return whether each class has at least two rows, which SMOTE needs for interpolation."""
    return bool(min(buggy.sum(), (~buggy).sum()) >= 2)


def evaluate_models(
    train: LabeledSample,
    tests: Sequence[LabeledSample],
    column_names: list[str],
    metric_sets: Mapping[str, list[str]],
    classifier: str,
) -> Iterator[ModelEvaluation]:
    """Train on `train` with each of `metric_sets`, and yield the measures on each of `tests`."""
    column_indexes = {name: index for index, name in enumerate(column_names)}
    cleaned_buggy = train.buggy[train.kept]
    bins = cfs.discretize_metrics(train.cleaned, cleaned_buggy)
    for set_name, metric_names in metric_sets.items():
        columns = np.array([column_indexes[name] for name in metric_names])
        cfs_columns = columns[cfs.select_features(bins[columns], cleaned_buggy)]
        raw_model = train_classifier(train.raw, train.buggy, columns, classifier)
        cleaned_model = cfs_model = train_classifier(train.cleaned, cleaned_buggy, columns, classifier)
        if len(cfs_columns):
            cfs_model = train_classifier(train.cleaned, cleaned_buggy, cfs_columns, classifier)
        size_column = next((column_indexes[name] for name in _SIZE_METRICS if name in metric_names), None)
        for test_index, test in enumerate(tests):
            wqs_predictions = _predict_with_wqs(test.cleaned, columns, size_column)
            measures = _compute_measures(test, raw_model, cleaned_model, cfs_model, wqs_predictions)
            yield ModelEvaluation(set_name, test_index, measures)


def _compute_measures(
    test: LabeledSample,
    raw_model: Predictor,
    cleaned_model: Predictor,
    cfs_model: Predictor,
    wqs_predictions: BoolArray,
) -> dict[str, float]:
    """Return the study's F1 and AUC values on `test`, by their keys in the JSON report."""
    kept_labels, dropped_labels = test.buggy[test.kept], test.buggy[~test.kept]
    kept_count = len(kept_labels)
    raw = raw_model(test.raw)
    cleaned = cleaned_model(np.vstack([test.cleaned, test.dropped]))
    return {
        "baseline": compute_f1(test.buggy, raw.is_buggy),
        "cleaned": compute_f1(kept_labels, cleaned.is_buggy[:kept_count]),
        "cfs": compute_f1(kept_labels, cfs_model(test.cleaned).is_buggy),
        "wqs": compute_f1(kept_labels, wqs_predictions),
        "raw_on_kept": compute_f1(kept_labels, raw.is_buggy[test.kept]),
        "cleaned_on_all": compute_f1(np.append(kept_labels, dropped_labels), cleaned.is_buggy),
        "flag_all": compute_f1(test.buggy, np.ones_like(test.buggy)),
        "flag_all_kept": compute_f1(kept_labels, np.ones_like(kept_labels)),
        "auc_raw_on_kept": float(roc_auc_score(kept_labels, raw.scores[test.kept])),
        "auc_cleaned": float(roc_auc_score(kept_labels, cleaned.scores[:kept_count])),
    }


def compute_f1(labels: BoolArray, predictions: BoolArray) -> float:
    return float(2 * (labels & predictions).sum() / (labels.sum() + predictions.sum()))


def train_classifier(values: FloatArray, buggy: BoolArray, columns: IntArray, classifier: str) -> Predictor:
    """Train `classifier`, "forest" or "logistic", on `columns` of `values`, with classes balanced by SMOTE."""
    columns = _drop_constant_columns(values, columns)
    if classifier == "forest":
        model = RandomForestClassifier(random_state=0)
    else:
        model = make_pipeline(
            FunctionTransformer(np.arcsinh), StandardScaler(), LogisticRegression(max_iter=1000)
        )
    model.fit(*resample_with_smote(values[:, columns], buggy))

    def predict_defects(rows: FloatArray) -> Prediction:
        probabilities = model.predict_proba(rows[:, columns])[:, 1]
        return Prediction(probabilities, probabilities > 0.5)

    return predict_defects


def resample_with_smote(values: FloatArray, buggy: BoolArray) -> tuple[FloatArray, BoolArray]:
    """Append synthetic minority-class rows to `values` and `buggy` until the classes have equal size.

    Each new row interpolates between a minority row and a nearest neighbor (Chawla et al., 2002).
    imbalanced-learn implements SMOTE too, but requires an older scikit-learn.
    """
    minority_label = buggy.mean() < 0.5
    minority = values[buggy == minority_label]
    # Each row's nearest neighbor is the row itself, so query one more and drop the first.
    search = NearestNeighbors(n_neighbors=min(_SMOTE_NEIGHBOR_COUNT + 1, len(minority))).fit(minority)
    neighbors = search.kneighbors(minority)[1][:, 1:]
    synthetic_count = len(values) - 2 * len(minority)
    rng = np.random.RandomState(0)
    rows, neighbor_indexes = np.unravel_index(
        rng.randint(neighbors.size, size=synthetic_count), neighbors.shape
    )
    differences = minority[neighbors[rows, neighbor_indexes]] - minority[rows]
    synthetic_rows = minority[rows] + rng.uniform(size=(synthetic_count, 1)) * differences
    synthetic_labels = np.full(synthetic_count, minority_label)
    return np.vstack([values, synthetic_rows], dtype=values.dtype), np.append(buggy, synthetic_labels)


def _predict_with_wqs(values: FloatArray, columns: IntArray, size_column: int | None) -> BoolArray:
    """Return a mask of the rows with the highest WQS, which uses no labels.

    Directions are inferred from `size_column`. Without it, higher values of every metric are riskier.
    """
    sample = values[np.random.RandomState(0).permutation(len(values))[:_MAX_WQS_FIT_ROWS]]
    columns = _drop_constant_columns(sample, columns)
    directions = columns == size_column if size_column in columns else np.ones(len(columns))
    scores = wqs.fit(sample[:, columns], directions.astype(int).tolist()).score(values[:, columns])
    return np.asarray(scores > np.quantile(scores, _WQS_THRESHOLD_QUANTILE))


def _drop_constant_columns(values: FloatArray, columns: IntArray) -> IntArray:
    """Return the `columns` that vary in `values`, or only the first if all are constant."""
    varies = (values.min(axis=0) < values.max(axis=0))[columns]
    return columns[varies] if varies.any() else columns[:1]
