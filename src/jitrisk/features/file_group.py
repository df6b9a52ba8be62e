"""The input of a metric's formula: some files of a change, with their history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import log

from jitrisk.diff.chunks import FeatureUnit
from jitrisk.diff.reader import Change, FileChange
from jitrisk.history.clock import SECONDS_PER_YEAR
from jitrisk.history.file_history import HistoryIndex
from jitrisk.history.timeline import Commit, get_subsystem
from jitrisk.named_tuple import NamedTuple


class Experience(NamedTuple):
    """Counts of an author's earlier commits."""

    total: float = 0
    recent: float = 0
    """Each commit is weighted by its age, as in Kamei et al."""
    in_subsystems: float = 0
    """The commits to the top directories of the measured files."""


class ChangeContext:
    """A change with its history, and the values that all of its files share.

    `authors` maps a path to a commit by that file's author. `history_range` selects the commits of
    `history_index` that precede the change.
    """

    def __init__(
        self, change: Change, authors: Mapping[str, Commit], history_index: HistoryIndex, history_range: range
    ) -> None:
        self.files_by_path = {file.path: file for file in change.files}
        self.authors = authors
        self.history_index = history_index
        self.history_range = history_range
        self.timestamp = change.commit_range.timestamp
        commits = change.commit_range.commits
        self.first_commit = commits[-1] if commits else None
        self.is_fix = bool(self.first_commit and self.first_commit.is_fix)

        ranked_files = [file for file in change.files if not file.exclusion_reason]
        line_counts = list(map(_count_changed_lines, ranked_files))
        self.changed_line_count = sum(line_counts) * change.sample_weight
        self.subsystem_count = len({get_subsystem(file.path) for file in ranked_files})
        self.directory_count = len({file.path.rpartition("/")[0] for file in ranked_files})
        self.file_count = round(len(ranked_files) * change.sample_weight)
        self.entropy = _compute_normalized_entropy(line_counts)

        self._history_sources: dict[str, FileChange] = {}
        self._experiences: dict[tuple[str, frozenset[str]], Experience] = {}

    def find_history_source(self, file: FileChange) -> FileChange:
        """Return the file whose history applies to `file`.

        That is `file` itself, unless it is new and most of its lines were moved out of one other file.
        """
        if file.old_path:
            return file
        if file.path not in self._history_sources:
            moved_line_counts: Counter[str] = Counter()
            for chunk in file.diff.chunks:
                if chunk.move_endpoint:
                    moved_line_counts[chunk.move_endpoint.path] += chunk.added_count
            sources = (
                self.files_by_path[path]
                for path, line_count in moved_line_counts.items()
                if 2 * line_count > file.diff.added_count
            )
            self._history_sources[file.path] = next(sources, file)
        return self._history_sources[file.path]

    def get_experience(self, author: str, subsystems: frozenset[str]) -> Experience:
        key = author, subsystems
        if key not in self._experiences:
            self._experiences[key] = self.compute_experience(author, subsystems)
        return self._experiences[key]

    def compute_experience(self, author: str, subsystems: frozenset[str]) -> Experience:
        commits = self.history_index.list_author_commits(author, self.history_range)
        now, year = self.timestamp, SECONDS_PER_YEAR
        weights = [
            year / (year + now - commit.timestamp) if commit.timestamp < now else 1 for commit in commits
        ]
        subsystem_count = sum([not subsystems.isdisjoint(commit.subsystems) for commit in commits])
        return Experience(len(commits), sum(weights), subsystem_count)


class FileGroup:
    """The files that one row of metrics describes: a single file, or all ranked files of a commit."""

    def __init__(self, change: ChangeContext, files: Sequence[FileChange]) -> None:
        self.change = change
        self.files = files
        self.diffs = [file.diff for file in files]
        self.history_sources = [
            source for source in map(change.find_history_source, files) if source.old_path
        ]
        """The files that existed before the change, and whose history applies to `files`."""
        self.file_histories = [
            change.history_index.list_file_commits(source.old_path or "", change.history_range)
            for source in self.history_sources
        ]
        """The earlier commits of each of `history_sources`, newest first."""

    @cached_property
    def earlier_commits(self) -> list[Commit]:
        """The commits of all `file_histories`, without duplicates."""
        if len(self.files) == len(self.file_histories) == 1:
            return self.file_histories[0]
        return list({commit.id: commit for commits in self.file_histories for commit in commits}.values())

    @cached_property
    def units(self) -> list[FeatureUnit]:
        return [unit for diff in self.diffs for chunk in diff.chunks for unit in chunk.units]

    @cached_property
    def experience(self) -> Experience:
        """The experience of the author of the largest file. Bots have none."""
        commit = self.change.first_commit
        if largest_file := max(self.files, key=_count_changed_lines, default=None):
            commit = self.change.authors.get(largest_file.path, commit)
        if commit is None or commit.is_bot:
            return Experience()
        subsystems = frozenset(get_subsystem(file.path) for file in self.files)
        return self.change.get_experience(commit.author, subsystems)

    def get_oldest_timestamp(self) -> int:
        """Return the time of the oldest commit within the history depth."""
        return self.change.history_index.get_oldest_timestamp(
            self.change.history_range, self.change.timestamp
        )


def _count_changed_lines(file: FileChange) -> int:
    return file.diff.added_count + file.diff.removed_count


def _compute_normalized_entropy(line_counts: Sequence[int]) -> float:
    """Return 1 if `line_counts` are all equal, and a value near 0 if one of them dominates."""
    if len(line_counts) < 2:
        return 0
    total = sum(line_counts)
    return sum(count / total * log(total / count) for count in line_counts) / log(len(line_counts))
