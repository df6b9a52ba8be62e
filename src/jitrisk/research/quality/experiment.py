"""The within-project and cross-project experiments, on loaded projects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from jitrisk.concurrency import processes
from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import print_warning, track_progress
from jitrisk.research.dataset import layout
from jitrisk.research.quality.cfs import BoolArray
from jitrisk.research.quality.metric_sets import select_metric_sets
from jitrisk.research.quality.models import LabeledSample, ModelEvaluation, evaluate_models, is_trainable
from jitrisk.research.quality.projects import ProjectData

GROUP_COLUMNS = ["setting", "metrics", "label"]
_MAX_WORKERS = 4
_BLOCK_MONTHS = 4
"""A within-project trial tests on the last month of such a block, and trains on the other months."""


class Trial(NamedTuple):
    """One training set, and the test sets on which its models are evaluated."""

    setting: str
    """Either "within" or "cross"."""
    label: str
    train: ProjectData
    tests: list[ProjectData]
    train_rows: BoolArray | None = None
    """A row mask, or None for all rows. The same applies to `test_rows`."""
    test_rows: BoolArray | None = None


class _TrialSamples(NamedTuple):
    train: LabeledSample
    tests: list[LabeledSample]
    columns: list[str]


def plan_trials(projects: Sequence[ProjectData]) -> list[Trial]:
    """Return the trials in which every model can be trained, so that all result columns are comparable."""
    trials: list[Trial] = []
    for label in layout.LABEL_SOURCES:
        labeled_projects = [project for project in projects if label in project.labels]
        trainable_projects = [
            project for project in labeled_projects if is_trainable(project.labels[label].cleaned_buggy)
        ]
        for project in trainable_projects:
            others = [other for other in trainable_projects if other is not project]
            trials += _plan_cross_project_trials(project, others, label)
        for project in labeled_projects:
            if not (block_trials := list(_plan_within_project_trials(project, label))):
                print_warning(
                    f"{project.name} has no four-month block with enough {label} defects to train and test on."
                )
            trials += block_trials
    if not trials:
        raise JitriskError("after cleaning, too few defects are left to train on. Use a longer history.")
    return trials


def _plan_cross_project_trials(
    project: ProjectData, test_projects: Sequence[ProjectData], label: str
) -> Iterator[Trial]:
    """Return the trials that train on `project`, with `test_projects` grouped by their common metric sets.

    The grouping keeps a project that lacks a metric set from removing that set from the other pairs.
    """
    projects_by_metric_sets = defaultdict(list)
    for test_project in test_projects:
        if metric_sets := select_metric_sets(_find_common_columns(project, [test_project])):
            projects_by_metric_sets[tuple(metric_sets)].append(test_project)
        else:
            print_warning(
                f"{project.name} shares no metric with {test_project.name}, so its models are not tested there."
            )
    return (Trial("cross", label, project, tests) for tests in projects_by_metric_sets.values())


def _find_common_columns(project: ProjectData, others: Sequence[ProjectData]) -> list[str]:
    """Return the columns of `project` that all of `others` have too, in their original order."""
    common_columns = set(project.columns).intersection(*(other.columns for other in others))
    return [name for name in project.columns if name in common_columns]


def _plan_within_project_trials(project: ProjectData, label: str) -> Iterator[Trial]:
    """Yield a trial for each block of months that can be trained on and has both classes in its test month."""
    buggy, kept = project.labels[label]
    blocks, month_offsets = np.divmod(project.months, _BLOCK_MONTHS)
    is_test_month = month_offsets == _BLOCK_MONTHS - 1
    for block in np.unique(blocks):
        train_rows, test_rows = (blocks == block) & ~is_test_month, (blocks == block) & is_test_month
        if is_trainable(buggy[train_rows & kept]) and len(set(buggy[test_rows & kept])) == 2:
            yield Trial("within", label, project, [project], train_rows, test_rows)


def run_trials(trials: Sequence[Trial], classifier: str) -> pd.DataFrame:
    """Return a row of measures for each combination of trial, test set and metric set."""
    worker_count = processes.choose_worker_count(len(trials), _MAX_WORKERS)
    evaluate, samples = partial(_evaluate_trial, classifier), map(_select_samples, trials)
    records = []
    with processes.map_in_processes(evaluate, samples, worker_count, buffer_size=2 * worker_count) as results:
        for evaluations, trial in zip(track_progress(results, "Training", len(trials)), trials, strict=True):
            records += [
                {
                    "setting": trial.setting,
                    "metrics": evaluation.metric_set,
                    "label": trial.label,
                    "train": trial.train.name,
                    "test": trial.tests[evaluation.test_index].name,
                    **evaluation.measures,
                }
                for evaluation in evaluations
            ]
    if not records:
        raise JitriskError("no metric column is common to all tables. Use tables with the same layout.")
    return pd.DataFrame(records)


def _select_samples(trial: Trial) -> _TrialSamples:
    columns = _find_common_columns(trial.train, trial.tests)
    train = trial.train.select_sample(trial.label, columns, trial.train_rows)
    tests = [project.select_sample(trial.label, columns, trial.test_rows) for project in trial.tests]
    return _TrialSamples(train, tests, columns)


def _evaluate_trial(classifier: str, samples: _TrialSamples) -> list[ModelEvaluation]:
    train, tests, columns = samples
    return list(evaluate_models(train, tests, columns, select_metric_sets(columns), classifier))


def aggregate_by_project_pair(records: pd.DataFrame) -> pd.DataFrame:
    """Average `records` for each pair of a training and a test project, and count the pair's `trials`.

    A within-project pair has one record per block. A cross-project pair has only one record.
    """
    groups = records.groupby([*GROUP_COLUMNS, "train", "test"])
    return groups.mean().assign(trials=groups.size()).reset_index()


def compute_medians(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the medians of `pairs` by `GROUP_COLUMNS`, with the numbers of `trials` and of pairs (`cases`)."""
    groups = pairs.drop(columns=["train", "test"]).groupby(GROUP_COLUMNS)
    return groups.median().assign(trials=groups["trials"].sum(), cases=groups.size()).reset_index()
