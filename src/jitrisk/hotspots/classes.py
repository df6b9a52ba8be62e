"""Finds the classes of a snapshot, and measures those of the paper's metrics that each language supports."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import batched, chain

from jitrisk.concurrency import processes
from jitrisk.features.code_metrics.classes import FileClasses, has_classes, measure_classes
from jitrisk.features.code_metrics.count import has_metrics
from jitrisk.features.code_metrics.project import JavaProject
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.hotspots.model import CLASS_METRICS, MeasuredClass
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple

_FILES_PER_BATCH = 300
_MAX_WORKERS = 8
_COUPLING_METRICS = ("NOA", "CBOI", "NII")
"""These require resolving names across files, which is implemented only for Java."""


class SnapshotClasses(NamedTuple):
    classes: list[MeasuredClass]
    missing_metrics: dict[str, Sequence[str] | None]
    """Each language's unavailable metrics, or None if its classes cannot be parsed."""
    unparsed_paths: list[str]


def find_classes(repo: Repo, blobs: Mapping[str, str]) -> SnapshotClasses:
    """Return the measured classes of the files in `blobs`, which maps paths to blob ids."""
    # Include `.h` files, because they may contain C++.
    files = [(path, blob) for path, blob in blobs.items() if has_classes(path) or path.endswith(".h")]
    parsed_files = dict(zip((path for path, _ in files), _parse_files(repo, files), strict=True))
    project = JavaProject()
    for path, parsed in parsed_files.items():
        project.update_file(path, parsed.java_symbols if parsed else None)

    classes = []
    for path, parsed in parsed_files.items():
        for name, line_ranges, values in parsed.classes if parsed else ():
            coupling = project.measure_coupling(path, name.rpartition(".")[2]) if path in project else {}
            metrics = {
                metric: value for metric, value in (values | coupling).items() if metric in CLASS_METRICS
            }
            classes.append(MeasuredClass(path, name, line_ranges[0][0], line_ranges, metrics))
    unparsed_paths = [path for path, parsed in parsed_files.items() if not parsed]
    return SnapshotClasses(classes, _list_missing_metrics(blobs), unparsed_paths)


def _list_missing_metrics(paths: Iterable[str]) -> dict[str, Sequence[str] | None]:
    """Return `SnapshotClasses.missing_metrics`. A language without code metrics is keyed by its extension."""
    missing_metrics: dict[str, Sequence[str] | None] = {}
    for path in paths:
        language = detect_language(path)
        if has_classes(path):
            missing_metrics[language.name] = () if language.name == "java" else _COUPLING_METRICS
        else:
            name = language.name if has_metrics(language) else "." + path.rpartition(".")[2]
            missing_metrics[name] = None
    return missing_metrics


def _parse_files(repo: Repo, files: Sequence[tuple[str, str]]) -> list[FileClasses | None]:
    """Parse each (path, blob id) of `files`, in worker processes if there are enough batches."""
    batches = list(batched(files, _FILES_PER_BATCH, strict=False))
    parse_batch = partial(_parse_batch, repo.worker_path)
    worker_count = processes.choose_worker_count(len(batches), _MAX_WORKERS)
    if worker_count <= 1:
        return list(chain.from_iterable(map(parse_batch, batches)))
    with processes.map_in_processes(parse_batch, batches, worker_count) as results:
        return list(chain.from_iterable(results))


def _parse_batch(repo_path: str | None, files: Sequence[tuple[str, str]]) -> list[FileClasses | None]:
    with Repo(repo_path) as repo:
        sources = objects.read_blobs(repo, [blob for _, blob in files])
        return [measure_classes(path, source) for (path, _), source in zip(files, sources, strict=True)]
