"""Computes the code metrics of each changed file before and after its commit, parsing each blob only once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import inf

from jitrisk.diff.classification import is_in_scope
from jitrisk.features.code_metrics.count import FileCodeMetrics, has_metrics
from jitrisk.features.code_metrics.project import JavaProject
from jitrisk.git import log, objects
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import track_progress
from jitrisk.research.dataset.parsing import SourceBlob, start_measuring_blobs

type MetricValues = dict[str, int]
type _ParseKey = tuple[str, str]  # a blob id and the name of a language
_JAVA = "java"
_REGULAR_FILE_MODE_PREFIX = "100"  # Symbolic links and submodules have other modes.


class FileVersionKey(NamedTuple):
    """Identifies the version of a file before or after a commit."""

    commit: str
    path: str
    prefix: str  # "parent_" or "current_"


class _BlobRequest(NamedTuple):
    """A request for the metrics of one version of a file.

    With a `row_key`, the metrics go into that row. Without one, they update the `JavaProject`, where a `blob`
    of None removes the file.
    """

    path: str
    blob: str | None
    row_key: FileVersionKey | None = None

    @property
    def parse_key(self) -> _ParseKey:
        return self.blob or "", _get_parsed_language(self.path)


class _TraversalStep(NamedTuple):
    commit: str
    is_forward: bool  # True applies the commit to its first parent's tree, and False reverts it.


@contextmanager
def start_measuring_code(
    repo: Repo, nodes: Sequence[CommitNode], commit_ids: Collection[str], path_limits: tuple[str, ...]
) -> Iterator[Iterator[tuple[FileVersionKey, MetricValues]]]:
    """Yield an iterator over the metrics of the files within `path_limits` that `commit_ids` change.

    `nodes` lists parents before their children. Parsing starts on entry, so the caller can do other work
    before it consumes the iterator.
    """
    requests = list(_iter_requests(repo, nodes, commit_ids, path_limits))
    has_java_rows = any(
        request.row_key and _get_parsed_language(request.path) == _JAVA for request in requests
    )
    if not has_java_rows:
        requests = [request for request in requests if request.row_key]
    sizes = objects.get_blob_sizes(repo, {request.blob for request in requests if request.blob})
    blobs_to_parse = {
        request.parse_key: SourceBlob(request.path, request.blob)
        for request in requests
        if request.blob and sizes.get(request.blob, inf) <= MAX_SOURCE_BYTES
    }
    with start_measuring_blobs(repo, list(blobs_to_parse.values())) as results:
        yield _iter_metric_values(requests, blobs_to_parse.keys(), results)


def _iter_metric_values(
    requests: Sequence[_BlobRequest],
    parsed_keys: Collection[_ParseKey],
    results: Iterator[FileCodeMetrics | None],
) -> Iterator[tuple[FileVersionKey, MetricValues]]:
    """Yield the metrics for each of `requests` that has a `row_key`.

    `results` has one item for each of `parsed_keys`, in the order of their first requests. A result is cached
    only until its last request, to limit memory.
    """
    remaining_counts = Counter(request.parse_key for request in requests)
    cached_results: dict[_ParseKey, FileCodeMetrics | None] = {}
    project = JavaProject()
    for request in track_progress(requests, "Measuring code"):
        key = request.parse_key
        if key not in cached_results:
            cached_results[key] = next(results) if key in parsed_keys else None
        remaining_counts[key] -= 1
        metrics = cached_results[key] if remaining_counts[key] else cached_results.pop(key)
        if request.row_key is None:
            project.update_file(request.path, metrics.java_symbols if metrics else None)
        elif metrics:
            values = metrics.values
            if metrics.java_symbols and request.path in project:
                values = values | project.measure_coupling(request.path)
                values["RFC"] = values["NLM"] + values.pop("NOI")
            yield request.row_key, values


def _iter_requests(
    repo: Repo, nodes: Sequence[CommitNode], commit_ids: Collection[str], path_limits: tuple[str, ...]
) -> Iterator[_BlobRequest]:
    """Yield requests in an order in which the `JavaProject` holds the tree of each measured file version."""
    commit_pairs = [(_get_first_parent(node), node.id) for node in nodes]
    entries_by_commit = {
        diff.id: [
            entry
            for entry in diff.entries
            if _get_parsed_language(entry.path) or _get_parsed_language(entry.old_path)
        ]
        for diff in filter(None, log.iter_diffs(repo, commit_pairs))
    }
    for commit, is_forward in _plan_traversal(nodes):
        entries = entries_by_commit.get(commit, [])
        row_entries = []
        if is_forward and commit in commit_ids:
            row_entries = [
                entry for entry in entries if is_in_scope(entry.path or entry.old_path or "", path_limits)
            ]
        for entry in row_entries:
            if entry.old_path and entry.old_mode.startswith(_REGULAR_FILE_MODE_PREFIX):
                row_key = FileVersionKey(commit, entry.old_path, "parent_")
                yield _BlobRequest(entry.old_path, entry.old_blob, row_key)
        yield from _list_project_updates(entries, is_forward)
        for entry in row_entries:
            if entry.path and entry.mode.startswith(_REGULAR_FILE_MODE_PREFIX):
                yield _BlobRequest(entry.path, entry.blob, FileVersionKey(commit, entry.path, "current_"))


def _list_project_updates(entries: Sequence[log.DiffEntry], is_forward: bool) -> list[_BlobRequest]:
    """Return the requests that apply `entries` to the `JavaProject`, or revert them unless `is_forward`."""
    old_blobs, new_blobs = {}, {}
    for entry in entries:
        if entry.old_path and _get_parsed_language(entry.old_path) == _JAVA:
            old_blobs[entry.old_path] = entry.old_blob
        if entry.path and _get_parsed_language(entry.path) == _JAVA:
            new_blobs[entry.path] = entry.blob
    target_blobs = new_blobs if is_forward else old_blobs
    return [_BlobRequest(path, target_blobs.get(path)) for path in old_blobs | new_blobs]


def _plan_traversal(nodes: Sequence[CommitNode]) -> list[_TraversalStep]:
    """Return a depth-first traversal of the tree that the first-parent links of `nodes` form.

    Each commit is applied once, and reverted if that is needed to reach another branch.
    """
    subtree_sizes = Counter[str | None]()
    children = defaultdict(list)
    for node in reversed(nodes):
        parent = _get_first_parent(node)
        subtree_sizes[node.id] += 1
        subtree_sizes[parent] += subtree_sizes[node.id]
        children[parent].append(node.id)
    steps = []
    stack = [_TraversalStep(root, is_forward=True) for root in children[None]]
    while stack:
        step = stack.pop()
        steps.append(step)
        if step.is_forward:
            stack.append(_TraversalStep(step.commit, is_forward=False))
            # The largest subtree is visited last, because the last branch need not be reverted.
            largest_first = sorted(children[step.commit], key=subtree_sizes.__getitem__, reverse=True)
            stack += [_TraversalStep(child, is_forward=True) for child in largest_first]
    while steps and not steps[-1].is_forward:
        steps.pop()
    return steps


def _get_first_parent(node: CommitNode) -> str | None:
    return node.parents[0] if node.parents else None


@cache
def _get_parsed_language(path: str | None) -> str:
    """Return the name of the language of `path`, or "" if jitrisk has no code metrics for it."""
    language = detect_language(path or "")
    return language.name if has_metrics(language) else ""
