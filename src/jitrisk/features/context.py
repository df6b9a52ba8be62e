"""The state that the analysis of one repository shares: its cache, timeline and windows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import Any, Self

from jitrisk.concurrency.threads import run_in_background
from jitrisk.diff.reader import Change, read_changes
from jitrisk.features.authors import find_file_authors
from jitrisk.features.measure import MeasuredChange, measure_change
from jitrisk.features.metrics import RequiredMetrics
from jitrisk.features.window import MIN_WINDOW_COMMITS, MIN_WINDOW_SIZE, Window, WindowBuilder
from jitrisk.git.repo import Repo
from jitrisk.history.recent_history import RecentHistory, load_history_with_snapshot, load_recent_history
from jitrisk.history.timeline import CommitRange, Timeline
from jitrisk.progress import ProgressCallback, Stage, ignore_progress
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache, get_cache_directory

_NO_METRICS = RequiredMetrics()


class AnalysisContext:
    """Measures changes and builds their windows. Use it as a context manager, which closes the cache."""

    def __init__(
        self,
        repo: Repo,
        settings: Settings,
        required_metrics: RequiredMetrics = _NO_METRICS,
        on_progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.repo = repo
        self.settings = settings
        self.on_progress = on_progress
        self.cache = Cache(get_cache_directory(repo.common_dir) if settings.cache else None)
        self.timeline = Timeline(repo, self.cache, settings, on_progress)
        self.tasks = ExitStack()
        """The parallel tasks, which end when the context does."""
        self._required_metrics = required_metrics
        self._first_history: tuple[str | None, RecentHistory] | None = None
        self._window_builder = self._create_window_builder(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> None:
        with closing(self.cache):
            self.tasks.__exit__(*exception_info)

    def read_changes(self, commit_ranges: Sequence[CommitRange]) -> list[Change]:
        """Read and chunk each of `commit_ranges`. The number of git processes does not depend on their count."""
        return read_changes(self.repo, commit_ranges, self.settings, cache=self.cache)

    def measure_changes(self, changes: Sequence[Change]) -> Iterator[MeasuredChange]:
        """Measure each of `changes` against the history before it."""
        for change, authors in zip(changes, find_file_authors(self.repo, changes), strict=True):
            history = self._load_history(change.commit_range.base)
            yield measure_change(change, authors, history, self._required_metrics.chunk_metrics)

    def measure_ranges(self, commit_ranges: Sequence[CommitRange]) -> Iterator[MeasuredChange]:
        return self.measure_changes(self.read_changes(commit_ranges))

    @contextmanager
    def read_with_window(self, commit_range: CommitRange) -> Iterator[Change]:
        """Yield the change of `commit_range`. The block overlaps with reading uncached history."""
        with self.timeline.prefetch(commit_range.base):
            with run_in_background(lambda: self.read_changes([commit_range])) as wait_for_changes:
                batch = self._window_builder.select_first_batch(commit_range.base)
                if not batch:  # The history is cached, and loading it now overlaps with the waits for git.
                    self._load_history(commit_range.base)
                self.on_progress(Stage.READING_CHANGE)
                [change] = wait_for_changes()
            with self._window_builder.prefetch(batch):
                yield change

    def select_branch_window(self, base: str | None, base_branch_tip: str | None) -> Window:
        """Return the window for a branch that starts at `base`, and would be merged into `base_branch_tip`."""
        window = self.select_window(base)
        is_history_short = window.size < MIN_WINDOW_SIZE and not window.missing_history
        if is_history_short and base_branch_tip not in (None, base):
            # Insufficient history passes the gate. A branch must not get that exemption in a mature
            # repository by starting from one of its first commits.
            return self.select_window(base_branch_tip)
        return window

    def select_window(self, base: str | None) -> Window:
        """Return the window at `base`.

        If `settings.paths` has too few file changes for levels, return the whole repository's window.
        If it only has too few commits, take those from the whole repository.
        """
        window = self._window_builder.build(base)
        if self.settings.paths and window.size < MIN_WINDOW_SIZE:
            return self._unfiltered_window_builder.build(base)
        if self.settings.paths and window.commits.size < MIN_WINDOW_COMMITS:
            return window._replace(commits=self._unfiltered_window_builder.build(base).commits)
        return window

    def _load_history(self, base: str | None) -> RecentHistory:
        if self._first_history is None and self.settings.cache:
            self._first_history = base, load_history_with_snapshot(self.timeline, self.cache, base)
        if self._first_history and self._first_history[0] == base:
            return self._first_history[1]
        # A run that needs many histories is faster with the timeline's commits, which they share.
        return load_recent_history(self.timeline, base)

    @cached_property
    def _unfiltered_window_builder(self) -> WindowBuilder:
        return self._create_window_builder(self.settings._replace(paths=()))

    def _create_window_builder(self, settings: Settings) -> WindowBuilder:
        return WindowBuilder(self.repo, self.cache, self.timeline, settings, self._required_metrics)
