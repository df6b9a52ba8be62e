"""The window: the latest mainline changes before a base. The model is fitted on it, and levels compare with it."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from math import ceil

from jitrisk.concurrency.forks import run_in_parallel
from jitrisk.diagnostics import MissingHistory
from jitrisk.diff import classification
from jitrisk.diff.reader import Change, FileChange, read_changes
from jitrisk.exclusion import ExclusionReason
from jitrisk.features.authors import find_file_authors
from jitrisk.features.file_group import ChangeContext
from jitrisk.features.measure import measure_chunks, measure_files
from jitrisk.features.metrics import METRICS, MetricSource, RequiredMetrics
from jitrisk.features.table import FeatureTable
from jitrisk.git.repo import Repo
from jitrisk.history import commit_messages
from jitrisk.history.file_history import HistoryIndex
from jitrisk.history.recent_history import SlidingHistory
from jitrisk.history.timeline import DELETED, CommitRange, Timeline
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

MIN_WINDOW_SIZE = 100
"""With fewer rows than this to compare with, a percentile is too uncertain to give a level."""
MIN_WINDOW_COMMITS = 50
"""The same limit for whole changes. Few windows have fewer commits, so that more must seldom be read."""
MAX_MAINLINE_COMMITS = 5000
# A checkpoint is a mainline commit whose id ends in this digit: one in 16, and the same ones in every clone.
_CHECKPOINT_SUFFIX = "0"
_MAX_CHECKPOINT_DISTANCE = 64
# One bulk commit must not fill the window, so each commit contributes a sample of at most this share.
_MAX_COMMIT_SHARE = 0.05
_MIN_REFORMATTING_FILES = 10
_MAX_BATCH_FILES = 1200
# Files are selected by path, and some then prove to be generated or formatting only. To avoid a second round
# of git processes, request 10% more than needed, and accept a window that has 80% of the requested size.
_REQUEST_FACTOR = 1.1
_MIN_FILL_RATIO = 0.8


class CommitWindow(NamedTuple):
    """The window's commits that change code, and enough earlier ones to make `MIN_WINDOW_COMMITS`."""

    chunks: FeatureTable
    """The chunks of one commit are consecutive rows."""
    chunk_counts: Sequence[int]
    sample_weights: Sequence[float]
    """For each commit, how many changed files each file that was read represents."""
    rows: FeatureTable

    @property
    def size(self) -> int:
        return len(self.sample_weights)


class Window(NamedTuple):
    chunks: FeatureTable
    """The chunks of one file are consecutive rows."""
    chunk_counts_by_file: Sequence[int]
    files: FeatureTable
    commits: CommitWindow
    size: int
    """The number of file changes that were read."""
    missing_history: MissingHistory


class _CommitSample(NamedTuple):
    """What one mainline commit contributes to a window, as plain values for the cache.

    It is measured against the history before that commit, so it is the same in every window.
    """

    parent: str | None
    missing_history: int
    candidate_count: int = 0
    """The files that could be rows, judged by path alone."""
    file_count: int = 0
    missing_file_count: int = 0
    """The files whose content a partial clone lacks."""
    chunk_counts: tuple[int, ...] = ()
    chunk_rows: bytes = b""
    file_rows: bytes = b""
    commit_row: bytes = b""
    sample_weight: float = 1.0


class _PendingCommit(NamedTuple):
    commit_range: CommitRange
    candidate_count: int


type Batch = Sequence[_PendingCommit]
"""Consecutive mainline commits, newest first."""


class WindowBuilder:
    """Builds windows with the columns `required_metrics`, and measures each mainline commit at most once."""

    def __init__(
        self,
        repo: Repo,
        cache: Cache,
        timeline: Timeline,
        settings: Settings,
        required_metrics: RequiredMetrics,
    ) -> None:
        self._repo = repo
        self._cache = cache
        self._timeline = timeline
        self._settings = settings
        self._required_metrics = required_metrics
        self._sample_size = max(1, int(settings.window * _MAX_COMMIT_SHARE))
        path_filters = (settings.ignore, settings.always_rank, settings.paths)
        self._key_prefix = cache.build_key_prefix(
            timeline.cache_key_prefix, *path_filters, self._sample_size, required_metrics
        )
        self._samples: dict[str, _CommitSample] = {}
        self._last_window: tuple[str | None, Window] | None = None
        self._prefetched_batch: tuple[Batch, Callable[[], list[Change]]] | None = None

    def select_first_batch(self, base: str | None) -> Batch:
        """Return the commits that `build(base)` will measure first. Empty if the window's latest one is cached."""
        checkpoint = self._find_checkpoint(base)
        if not checkpoint or self._load_sample(checkpoint):
            return []
        return self._select_batch(checkpoint, self._settings.window * _REQUEST_FACTOR, MAX_MAINLINE_COMMITS)

    @contextmanager
    def prefetch(self, batch: Batch) -> Iterator[None]:
        """Read `batch` in parallel with the block, in which `build` uses the result."""
        if not batch:
            yield
            return
        self._repo.ensure_temp_directory()  # One that a child process created would not be removed.
        with run_in_parallel(lambda: self._read_batch(batch)) as wait_for_changes:
            self._prefetched_batch = batch, wait_for_changes
            try:
                yield
            finally:
                self._prefetched_batch = None

    def build(self, base: str | None) -> Window:
        """Return the window for a change on top of `base`.

        It ends at the latest checkpoint, so that consecutive bases share one window and one fitted model.
        If the history before the checkpoint cannot fill it, it ends at `base`.
        """
        checkpoint = self._find_checkpoint(base)
        if self._last_window and self._last_window[0] == checkpoint:
            return self._last_window[1]
        samples = self._collect_samples(checkpoint)
        if checkpoint != base and not samples[-1].parent:
            window = self._assemble_window(self._collect_samples(base))
            return window._replace(
                missing_history=window.missing_history | MissingHistory(samples[-1].missing_history)
            )
        window = self._assemble_window(samples)
        if samples and samples[-1].parent:
            self._last_window = checkpoint, window
        return window

    def _find_checkpoint(self, base: str | None) -> str | None:
        """Return the latest checkpoint among `base` and its first parents, or `base` if none is near."""
        mainline = self._timeline.walk(base, ceil(self._settings.window * _REQUEST_FACTOR))
        commit_ids = (commit_range.head for commit_range in islice(mainline, _MAX_CHECKPOINT_DISTANCE))
        return next((commit_id for commit_id in commit_ids if commit_id.endswith(_CHECKPOINT_SUFFIX)), base)

    def _assemble_window(self, samples: list[_CommitSample]) -> Window:
        extended_samples = self._extend_samples(samples)
        code_samples = [sample for sample in extended_samples if sample.file_count]
        chunk_metrics, file_metrics = self._required_metrics
        missing_history = 0
        for sample in extended_samples:
            missing_history |= sample.missing_history
        return Window(
            chunks=FeatureTable(chunk_metrics, b"".join([sample.chunk_rows for sample in samples])),
            chunk_counts_by_file=[count for sample in samples for count in sample.chunk_counts],
            files=FeatureTable(file_metrics, b"".join([sample.file_rows for sample in samples])),
            commits=CommitWindow(
                chunks=FeatureTable(chunk_metrics, b"".join([sample.chunk_rows for sample in code_samples])),
                chunk_counts=[sum(sample.chunk_counts) for sample in code_samples],
                sample_weights=[sample.sample_weight for sample in code_samples],
                rows=FeatureTable(file_metrics, b"".join([sample.commit_row for sample in code_samples])),
            ),
            size=sum([sample.file_count for sample in samples]),
            missing_history=MissingHistory(missing_history),
        )

    def _collect_samples(self, commit_id: str | None) -> list[_CommitSample]:
        """Return the samples of `commit_id` and its first parents, until they hold enough file changes."""
        target_size = self._settings.window
        max_candidate_count = target_size * _REQUEST_FACTOR
        min_size = max(MIN_WINDOW_SIZE, target_size * _MIN_FILL_RATIO)
        samples: list[_CommitSample] = []
        size = candidate_count = 0
        while commit_id and len(samples) < MAX_MAINLINE_COMMITS:
            has_all_candidates = candidate_count >= max_candidate_count
            if size >= target_size or (has_all_candidates and size >= min_size):
                break
            sample = self._load_sample(commit_id)
            if sample is None:
                needed_count = (
                    2 * (min_size - size) if has_all_candidates else max_candidate_count - candidate_count
                )
                self._measure_batch(
                    self._select_batch(commit_id, needed_count, MAX_MAINLINE_COMMITS - len(samples))
                )
                sample = self._samples[commit_id]
            samples.append(sample)
            size += sample.file_count + sample.missing_file_count
            candidate_count += sample.candidate_count
            commit_id = sample.parent
        return samples

    def _extend_samples(self, samples: list[_CommitSample]) -> list[_CommitSample]:
        """Return `samples`, followed by earlier ones until `MIN_WINDOW_COMMITS` of them change code."""
        extended = samples.copy()
        commit_count = sum([bool(sample.file_count or sample.missing_file_count) for sample in samples])
        while extended and commit_count < MIN_WINDOW_COMMITS and len(extended) < MAX_MAINLINE_COMMITS:
            if not (commit_id := extended[-1].parent):
                break
            if not self._load_sample(commit_id):
                mean_file_count = sum([sample.candidate_count for sample in extended]) / max(commit_count, 1)
                file_count = _REQUEST_FACTOR * mean_file_count * (MIN_WINDOW_COMMITS - commit_count)
                self._measure_batch(
                    self._select_batch(commit_id, file_count, MAX_MAINLINE_COMMITS - len(extended))
                )
            extended.append(sample := self._samples[commit_id])
            commit_count += bool(sample.file_count or sample.missing_file_count)
        return extended

    def _load_sample(self, commit_id: str) -> _CommitSample | None:
        if commit_id not in self._samples and (cached := self._cache.get(self._key_prefix + commit_id)):
            self._samples[commit_id] = _CommitSample._make(cached)
        return self._samples.get(commit_id)

    def _select_batch(self, tip: str, file_count: float, max_commit_count: int) -> list[_PendingCommit]:
        """Return mainline commits from `tip` backwards, up to `file_count` candidates or a measured commit."""
        batch = []
        remaining_count = min(ceil(file_count), _MAX_BATCH_FILES)
        for commit_range in islice(self._timeline.walk(tip, remaining_count), max_commit_count):
            candidate_count = self._count_candidates(commit_range)
            batch.append(_PendingCommit(commit_range, candidate_count))
            remaining_count -= candidate_count
            if remaining_count <= 0 or self._load_sample(commit_range.base or ""):
                break
        return batch

    def _count_candidates(self, commit_range: CommitRange) -> int:
        """Estimate from paths alone how many rows a mainline commit will contribute."""
        commits = commit_range.commits
        # The oldest commit of a shallow clone appears to add every file.
        if commit_range.head in self._repo.shallow_commits or all(commit.is_bot for commit in commits):
            return 0
        settings = self._settings
        paths = {path for commit in commits for path, old_path in commit.files.items() if old_path != DELETED}
        candidates = (
            path
            for path in paths
            if classification.is_in_scope(path, settings.paths)
            and not classification.classify_by_path(path, settings)
        )
        return len(list(islice(candidates, self._sample_size)))

    def _read_batch(self, batch: Batch) -> list[Change]:
        commit_ranges = [pending.commit_range for pending in batch if pending.candidate_count]
        return read_changes(self._repo, commit_ranges, self._settings, sample_size=self._sample_size)

    def _measure_batch(self, batch: Batch) -> None:
        """Measure and cache the samples of `batch`."""
        intermediate_count = sum(len(pending.commit_range.commits) for pending in batch[1:])
        history = SlidingHistory(self._timeline, batch[0].commit_range.base, len(batch), intermediate_count)
        if self._prefetched_batch and self._prefetched_batch[0] == batch:
            changes = self._prefetched_batch[1]()
        else:
            changes = self._read_batch(batch)
        authors = find_file_authors(self._repo, changes) if self._needs_authors() else [{} for _ in changes]
        changes_with_authors = zip(changes, authors, strict=True)
        old_paths = {file.old_path for change in changes for file in change.files if file.old_path}
        history_index = HistoryIndex(old_paths, history.commits)

        for pending, (history_range, missing_history) in zip(batch, history, strict=True):
            commit_range = pending.commit_range
            if pending.candidate_count:
                change, file_authors = next(changes_with_authors)
                context = ChangeContext(change, file_authors, history_index, history_range)
                sample = self._measure_commit(change, context, pending.candidate_count, missing_history)
            else:
                sample = _CommitSample(commit_range.base, int(commit_range.missing_history))
            self._store_sample(commit_range.head, sample)
        self._cache.save()

    def _needs_authors(self) -> bool:
        names = chain(*self._required_metrics)
        return any(METRICS[name].source is MetricSource.AUTHOR_HISTORY for name in names)

    def _measure_commit(
        self, change: Change, context: ChangeContext, candidate_count: int, missing_history: MissingHistory
    ) -> _CommitSample:
        files = _select_window_files(change)
        chunk_metrics, file_metrics = self._required_metrics
        chunk_counts = []
        chunk_rows, file_rows, commit_row = array("d"), array("d"), array("d")
        if chunk_metrics:
            for file in files:
                chunks = [chunk for chunk in file.diff.chunks if chunk.exposure]
                chunk_counts.append(len(chunks))
                chunk_rows += measure_chunks(context, file, chunks, chunk_metrics)
        if file_metrics and files:
            for file in files:
                file_rows.extend(measure_files(context, [file], file_metrics).values())
            commit_row.extend(
                measure_files(context, files, file_metrics).values() if files[1:] else file_rows
            )
        exclusion_reasons = [file.exclusion_reason for file in change.files]
        return _CommitSample(
            parent=change.commit_range.base,
            missing_history=int(missing_history | change.missing_history),
            candidate_count=candidate_count,
            file_count=len(files),
            missing_file_count=exclusion_reasons.count(ExclusionReason.CONTENT_MISSING),
            chunk_counts=tuple(chunk_counts),
            chunk_rows=bytes(chunk_rows),
            file_rows=bytes(file_rows),
            commit_row=bytes(commit_row),
            sample_weight=change.sample_weight,
        )

    def _store_sample(self, commit_id: str, sample: _CommitSample) -> None:
        self._samples[commit_id] = sample
        # An incomplete sample is not cached, because the missing objects may be fetched later.
        if not sample.missing_history & MissingHistory.PARTIAL:
            next_key = self._key_prefix + (sample.parent or "")
            self._cache.put(self._key_prefix + commit_id, tuple(sample), next_key=next_key)


def _select_window_files(change: Change) -> list[FileChange]:
    """Return the files of a mainline commit that change code, or none if it is a bulk reformatting."""
    ranked_files = [file for file in change.files if not file.exclusion_reason]
    code_files = [file for file in ranked_files if not file.diff.is_cosmetic]
    if len(ranked_files) < _MIN_REFORMATTING_FILES:
        return code_files
    is_mostly_formatting = 2 * len(code_files) < len(ranked_files)
    subjects = (commit.subject for commit in change.commit_range.commits)
    return [] if is_mostly_formatting or all(map(commit_messages.is_reformatting, subjects)) else code_files
