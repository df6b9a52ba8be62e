"""The hotspot pipeline: read a commit's files and history, score them, and find the fixed functions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import replace
from itertools import chain

from jitrisk.concurrency.threads import run_in_background
from jitrisk.diagnostics import Diagnostic, MissingHistory, Uncalibrated
from jitrisk.errors import JitriskError, UnknownRevisionError
from jitrisk.features.context import AnalysisContext
from jitrisk.features.window import MIN_WINDOW_SIZE
from jitrisk.git import log
from jitrisk.git.target import UNSHALLOW_HINT
from jitrisk.history.clock import SECONDS_PER_YEAR
from jitrisk.history.timeline import Commit
from jitrisk.hotspots import files, history, model
from jitrisk.hotspots.fixed_functions import FileWithHistory, find_fixed_functions
from jitrisk.hotspots.model import HistoryCounts, Hotspot, HotspotRanking
from jitrisk.ranking.messages import REFETCH_HINT
from jitrisk.text import format_count
lazy from jitrisk.hotspots import classes

type ProgressCallback = Callable[[str], AbstractContextManager[object]]
"""Takes the description of a slow step, and returns a context manager that shows progress during it."""

_MAX_FUNCTIONS_PER_HOTSPOT = 3
_MAX_TRACED_FILES_PER_DIRECTORY = 5


class HotspotAnalyzer:
    """Ranks the hotspots of `revision`. The constructor reads its source files and history once."""

    def __init__(
        self, context: AnalysisContext, revision: str, show_progress: ProgressCallback = nullcontext
    ) -> None:
        self._context = context
        self._show_progress = show_progress
        self._head_name = revision
        self._head = head = resolve_commit(context, revision)
        repo, settings = context.repo, context.settings
        blobs = files.list_source_blobs(repo, head, settings.paths)
        with (
            show_progress(f"reading {format_count(len(blobs), 'file')} and their history"),
            run_in_background(lambda: files.read_source_files(repo, head, blobs, settings)) as wait_for_files,
        ):
            self._history = history.read_history(context.timeline, head)
            self._files = wait_for_files()
        self._timestamp = context.timeline.load_mainline_commit(head).timestamp
        self._history_index = history.build_history_index(self._files.code_counts, self._history.commits)
        self._commit_indexes = range(len(self._history.commits))

    def rank_hotspots(
        self, *, unit: str = "file", order: str = "risk", since: str | None = None
    ) -> HotspotRanking:
        """Return the ranking of each `unit` (`file`, `folder` or `class`) by `order` (`risk` or `priority`).

        With `since`, list only the files that differ from that revision. They are still scored among all files.
        """
        settings = self._context.settings
        code_counts = self._files.code_counts
        selected_paths = self._files.blobs.keys() if since is None else self._list_changed_paths(since)
        with self._show_progress(f"ranking {format_count(len(code_counts), 'file')}"):
            commits_by_path = {
                path: self._history_index.list_file_commits(path, self._commit_indexes)
                for path in code_counts
            }
            counts_by_path = {
                path: (code_counts[path], history.summarize_commits(commits, self._timestamp))
                for path, commits in commits_by_path.items()
            }
            scored_files, weights = model.score_files(counts_by_path)

        missing_history = self._history.missing_history
        if self._files.has_missing_objects:
            missing_history |= MissingHistory.PARTIAL
        diagnostics: list[Diagnostic] = [*settings.diagnostics, *missing_history]
        # Skip each file's first commit, because its creation is no evidence of how often it changes.
        change_count = sum(max(len(commits) - 1, 0) for commits in commits_by_path.values())
        is_calibrated = change_count >= MIN_WINDOW_SIZE or unit == "class"
        if scored_files and not is_calibrated:
            diagnostics.append(Uncalibrated(change_count, MIN_WINDOW_SIZE))

        def rank_rows(rows: list[Hotspot], *, filter_paths: bool = True) -> list[Hotspot]:
            if is_calibrated:
                model.assign_levels(rows, settings)
            if filter_paths:
                rows = [row for row in rows if row.path in selected_paths]
            return model.sort_and_rank(rows, order)

        ranked_files = rank_rows(scored_files)
        one_year_ago = int(self._timestamp - SECONDS_PER_YEAR)
        history_start_timestamp = self._history.estimate_start_time(self._timestamp)
        ranking = HotspotRanking(
            head=self._head,
            head_name=self._head_name,
            timestamp=self._timestamp,
            history_start_timestamp=history_start_timestamp,
            year_start_timestamp=max(one_year_ago, history_start_timestamp),
            commit_count=len(self._history.commits),
            since=since,
            unit=unit,
            order=order,
            weights=weights,
            files=ranked_files,
            rows=ranked_files,
            excluded_files={
                path: reason for path, reason in self._files.excluded_files.items() if path in selected_paths
            },
            diagnostics=diagnostics,
            root=self._context.repo.root,
        )
        if unit == "folder":
            history_by_directory = self._summarize_directories(ranked_files, commits_by_path)
            directories = model.aggregate_directories(ranked_files, history_by_directory)
            return replace(ranking, rows=rank_rows(directories, filter_paths=False))
        if unit == "class":
            blobs = {file.path: self._files.blobs[file.path] for file in scored_files}
            with self._show_progress(f"parsing {format_count(len(blobs), 'file')}"):
                snapshot_classes = classes.find_classes(self._context.repo, blobs)
            scored_classes, class_weights = model.score_classes(snapshot_classes.classes)
            return replace(
                ranking,
                rows=rank_rows(scored_classes),
                weights=class_weights,
                missing_metrics=snapshot_classes.missing_metrics,
                unparsed_paths=snapshot_classes.unparsed_paths,
            )
        return ranking

    def add_fixed_functions(self, hotspots: Sequence[Hotspot]) -> None:
        """Set `functions` on each of `hotspots`. This is the slowest step, so pass only those to be shown."""
        paths_by_hotspot = [
            [file.path for file in hotspot.files[:_MAX_TRACED_FILES_PER_DIRECTORY] or [hotspot]]
            for hotspot in hotspots
        ]
        traced_files = {
            path: FileWithHistory(
                self._files.blobs[path], self._history_index.list_file_revisions(path, self._commit_indexes)
            )
            for path in chain.from_iterable(paths_by_hotspot)
        }
        with self._show_progress(f"finding the fixed functions of {format_count(len(traced_files), 'file')}"):
            functions_by_path = find_fixed_functions(self._context.repo, self._context.cache, traced_files)
        for hotspot, paths in zip(hotspots, paths_by_hotspot, strict=True):
            functions = [function for path in paths for function in functions_by_path[path]]
            if hotspot.measured_class:
                line_ranges = hotspot.measured_class.line_ranges
                functions = [
                    function
                    for function in functions
                    if any(first <= function.line <= last for first, last in line_ranges)
                ]
            functions.sort(key=lambda function: -function.fix_count)
            hotspot.functions = functions[:_MAX_FUNCTIONS_PER_HOTSPOT]

    def _summarize_directories(
        self, ranked_files: Sequence[Hotspot], commits_by_path: Mapping[str, Sequence[Commit]]
    ) -> dict[str, HistoryCounts]:
        """Return each directory's commit statistics. A commit to several of its files is counted once."""
        commits_by_directory: dict[str, dict[str, Commit]] = defaultdict(dict)
        for file in ranked_files:
            commits_by_id = commits_by_directory[model.get_directory(file.path)]
            commits_by_id.update((commit.id, commit) for commit in commits_by_path[file.path])
        return {
            directory: history.summarize_commits(commits_by_id.values(), self._timestamp)
            for directory, commits_by_id in commits_by_directory.items()
        }

    def _list_changed_paths(self, revision: str) -> set[str]:
        """Return the paths in the head whose content differs from `revision`."""
        (diff,) = log.iter_diffs(self._context.repo, [(resolve_commit(self._context, revision), self._head)])
        if diff is None:
            raise JitriskError(f"this clone lacks the files of {revision}. {REFETCH_HINT}")
        return {entry.path for entry in diff.entries if entry.path and entry.blob != entry.old_blob}


def resolve_commit(context: AnalysisContext, revision: str) -> str:
    """Return the commit id of `revision`, or raise a JitriskError that names the likely cause."""
    if commit := context.repo.resolve_commit(revision):
        return commit
    if revision == "HEAD":
        raise JitriskError("this branch has no commits yet. Commit the code first.")
    if context.repo.shallow_commits:
        raise UnknownRevisionError(revision, UNSHALLOW_HINT)
    raise UnknownRevisionError(revision, "Name one commit, tag or branch, and put paths after `--`.")
