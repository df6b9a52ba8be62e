"""Relates test files to changed files by the commits that changed both."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from math import sqrt

from jitrisk.history.file_history import trace_file_histories
from jitrisk.history.timeline import Commit
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT
from jitrisk.ranking.suggested_tests.records import Relation, SuggestionReason
from jitrisk.ranking.suggested_tests.signals import ChangedSource, Signal, SignalType

# A commit's recency is 1 if it is the newest, and 1/2 if this many commits are newer.
_HALF_RECENCY_COMMIT_COUNT = 200
# A list of all tests changes with each of them. So an excluded file is a reason only from this share of its commits.
_MIN_REASON_SHARE = 0.1


class HistoryMatcher:
    """An index of the `test_paths` that each of `commits` (newest first) changed."""

    def __init__(
        self, test_paths: Container[str], sources: Sequence[ChangedSource], commits: Sequence[Commit]
    ) -> None:
        self._revisions = trace_file_histories(
            filter(None, (source.file.old_path for source in sources)), commits
        )
        self._tests_by_commit: dict[str, list[str]] = {}
        self._recency_by_commit: dict[str, float] = {}
        """Has only the commits that changed a test, and are evidence that files belong together."""
        current_paths: dict[str, str] = {}
        for index, commit in enumerate(commits):
            tests = {
                current_path: old_path
                for path, old_path in commit.files.items()
                if (current_path := current_paths.get(path, path)) in test_paths
            }
            current_paths |= {old_path: path for path, old_path in tests.items() if old_path}
            self._tests_by_commit[commit.id] = list(tests)
            if tests and commit.parent and not commit.is_bot and len(commit.files) <= BULK_COMMIT_FILE_COUNT:
                self._recency_by_commit[commit.id] = 1 / (1 + index / _HALF_RECENCY_COMMIT_COUNT)

    def iter_signals(self, source: ChangedSource) -> Iterator[Signal]:
        """Yield each test's share of the commits that changed both `source` and a test."""
        revisions = self._revisions.get(source.file.old_path or "", [])
        # The reported counts include every commit, so that they agree with `git log`.
        shared_counts: Counter[str] = Counter()
        weights: defaultdict[str, float] = defaultdict(float)
        total_weight = 1.0  # Starting at 1 keeps a single commit from giving the full strength.
        for commit, _ in revisions:
            tests = self._tests_by_commit[commit.id]
            shared_counts.update(tests)
            if recency := self._recency_by_commit.get(commit.id):
                total_weight += sqrt(recency)
                for test_path in tests:
                    weights[test_path] += sqrt(recency / len(tests))
        relation = Relation.CO_CHANGE if len(revisions) > 1 else Relation.ONLY_COMMIT
        for test_path, weight in weights.items():
            reason = None
            if not source.file.exclusion_reason or shared_counts[test_path] >= _MIN_REASON_SHARE * len(
                revisions
            ):
                reason = SuggestionReason(
                    relation, source.file.path, shared_counts[test_path], len(revisions)
                )
            yield Signal(SignalType.CO_CHANGE, test_path, weight / total_weight, reason)

    def iter_activity_signals(self) -> Iterator[Signal]:
        """Yield each test's share of the recent test edits."""
        weights: defaultdict[str, float] = defaultdict(float)
        for commit_id, recency in self._recency_by_commit.items():
            tests = self._tests_by_commit[commit_id]
            for test_path in tests:
                weights[test_path] += recency**2 / len(tests)
        total_weight = sum(weights.values())
        for test_path, weight in weights.items():
            yield Signal(SignalType.RECENT_ACTIVITY, test_path, weight / total_weight)
