"""Combines the signals into an order of test files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from math import sqrt

from jitrisk.diff.reader import FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import objects, tree
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import Commit
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.runnable_tests import get_test_language
from jitrisk.ranking.results import ExcludedFile, Ranking
from jitrisk.ranking.suggested_tests.content_signals import ContentMatcher, is_readable, select_test_paths
from jitrisk.ranking.suggested_tests.history_signals import HistoryMatcher
from jitrisk.ranking.suggested_tests.path_signals import PathMatcher
from jitrisk.ranking.suggested_tests.records import Relation, SuggestedTest, SuggestionReason
from jitrisk.ranking.suggested_tests.signals import ChangedSource, Signal, SignalType

# The coefficients of a conditional logit model of the test files that a commit edits, fitted on pytest, curl and caddy.
_COEFFICIENTS = frozendict(
    {
        SignalType.CO_CHANGE: 4.1,
        SignalType.RECENT_ACTIVITY: 0.9,
        SignalType.FILE_NAME: 1.7,
        SignalType.PATH: 1.0,
        SignalType.DIRECTORY: 2.1,
        SignalType.FUNCTION_IN_NAME: 2.6,
        SignalType.FUNCTION_IN_CONTENT: 2.6,
        SignalType.IDENTIFIER_IN_CONTENT: 5.9,
    }
)
_MAX_SOURCE_COUNT = 50
# Apart from the edited ones, only the test files that score highest by history and path are read and suggested.
_MAX_READ_FILES = 200
_MAX_READ_BYTES = 6 << 20
_MIN_RISK = 0.5
# Tests can depend on a file that is excluded for one of these reasons.
_TESTED_EXCLUSION_REASONS = frozenset(
    (ExclusionReason.TEST, ExclusionReason.DELETED, ExclusionReason.RENAMED, ExclusionReason.GENERATED)
)


class _Scores:
    """Accumulates the signals of each test file."""

    def __init__(self) -> None:
        self._strengths: defaultdict[str, dict[SignalType, float]] = defaultdict(dict)
        self._reasons: defaultdict[str, dict[SignalType, tuple[float, SuggestionReason]]] = defaultdict(dict)

    def add_signals(self, signals: Iterable[Signal], weight: float = 1) -> None:
        for signal_type, test_path, strength, reason in signals:
            strengths = self._strengths[test_path]
            strengths[signal_type] = strengths.get(signal_type, 0) + weight * strength
            if reason:
                reasons = self._reasons[test_path]
                candidate = (_COEFFICIENTS[signal_type] * sqrt(weight * strength), reason)
                reasons[signal_type] = max(candidate, reasons.get(signal_type, candidate))

    def compute_score(self, test_path: str) -> float:
        strengths = self._strengths[test_path].items()
        return sum(_COEFFICIENTS[signal_type] * sqrt(strength) for signal_type, strength in strengths)

    def select_reason(self, test_path: str) -> SuggestionReason | None:
        reasons = self._reasons[test_path].values()
        return max(reasons)[1] if reasons else None


def suggest_tests_for_ranking(repo: Repo, ranking: Ranking, history: Sequence[Commit]) -> list[SuggestedTest]:
    """Return the suggestions for the files of `ranking`. `history` has the commits up to its base, newest first."""
    function_names = defaultdict(set)
    for chunk in ranking.plan:
        if chunk.function:
            function_names[chunk.path].add(chunk.function)
    risks = {file.path: file.risk for file in ranking.files}
    risks |= {file.path: 0.0 for file in ranking.excluded_files if _may_affect_tests(file)}
    if not risks:
        return []
    test_blobs = list_test_files(repo, ranking.change.commit_range.head)
    edited_paths = select_test_paths(repo, {path: test_blobs[path] for path in risks if path in test_blobs})
    sources = [
        ChangedSource(file, risks[file.path], function_names[file.path])
        for file in ranking.change.files
        if file.path in risks and file.path not in edited_paths and not _is_deleted_test(file)
    ]
    return suggest_tests(repo, sources, history, test_blobs, edited_paths)


def _may_affect_tests(file: ExcludedFile) -> bool:
    if file.reason == ExclusionReason.IGNORED:
        return bool(get_test_language(file.path))
    return file.reason in _TESTED_EXCLUSION_REASONS and classify_path(file.path) in (
        None,
        *_TESTED_EXCLUSION_REASONS,
    )


def _is_deleted_test(file: FileChange) -> bool:
    return not file.blob and bool(get_test_language(file.path))


def list_test_files(repo: Repo, commit: str) -> dict[str, str]:
    """Return the blob id, by path, of each file in `commit` that a test runner would collect."""
    files = tree.list_regular_files(repo, commit)
    return {path: blob for path, blob in files.items() if get_test_language(path)}


def suggest_tests(
    repo: Repo,
    sources: Sequence[ChangedSource],
    history: Sequence[Commit],
    test_blobs: Mapping[str, str],
    edited_paths: Set[str] = frozenset(),
) -> list[SuggestedTest]:
    """Return those of `test_blobs` that have a reason: `edited_paths`, and then the others, most likely first."""
    if not test_blobs:
        return []
    sources = sorted(sources, key=lambda source: -source.risk)[:_MAX_SOURCE_COUNT]
    weights = [sqrt(max(source.risk, _MIN_RISK)) for source in sources]
    scores = _Scores()

    def add_signals(matcher: HistoryMatcher | PathMatcher | ContentMatcher) -> None:
        for source, weight in zip(sources, weights, strict=True):
            scores.add_signals(matcher.iter_signals(source), weight / sum(weights))

    def sort_paths(paths: Iterable[str]) -> list[str]:
        return sorted(paths, key=lambda path: (path not in edited_paths, -scores.compute_score(path), path))

    history_matcher = HistoryMatcher(test_blobs, sources, history)
    scores.add_signals(history_matcher.iter_activity_signals())
    add_signals(history_matcher)
    add_signals(PathMatcher(test_blobs))

    candidates = sort_paths(test_blobs)[: len(edited_paths) + _MAX_READ_FILES]
    sizes = objects.get_blob_sizes(repo, {test_blobs[path] for path in candidates})
    sizes_by_path = {path: sizes.get(test_blobs[path]) for path in candidates}
    candidates = list(_limit_total_size(sizes_by_path, edited_paths))
    readable_blobs = {path: test_blobs[path] for path in candidates if is_readable(sizes_by_path[path])}
    content_matcher = ContentMatcher(repo, readable_blobs, sources)
    add_signals(content_matcher)

    suggestions = []
    for path in sort_paths(set(candidates) - content_matcher.paths_without_tests):
        if (
            reason := SuggestionReason(Relation.EDITED)
            if path in edited_paths
            else scores.select_reason(path)
        ):
            suggestions.append(SuggestedTest(path, reason))
    return suggestions


def _limit_total_size(sizes_by_path: Mapping[str, int | None], edited_paths: Set[str]) -> Iterator[str]:
    """Yield the leading paths, until those that are not in `edited_paths` have `_MAX_READ_BYTES` to read."""
    total_size = 0
    for path, size in sizes_by_path.items():
        if size and is_readable(size) and path not in edited_paths:
            total_size += size
        if total_size > _MAX_READ_BYTES:
            return
        yield path
