"""Reads the mainline commits of a branch, newest first, from git once and afterward from the cache.

A mainline commit is a commit on the first-parent chain. It is represented as the `CommitRange` from its first
parent, which for a merge contains all the commits that it merged.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import accumulate, islice

from jitrisk.concurrency.forks import is_forking_safe, run_in_parallel
from jitrisk.diagnostics import MissingHistory
from jitrisk.git import graph
from jitrisk.git.graph import CommitNode
from jitrisk.git.log import CommitDiff
from jitrisk.git.repo import Repo
from jitrisk.history import commit_messages, renames
from jitrisk.named_tuple import NamedTuple
from jitrisk.progress import ProgressCallback, Stage, ignore_progress
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache

MAX_RANGE_COMMITS = 5000
_MIN_BATCH_COMMITS = 300
_MAX_BATCH_COMMITS = 3000
# Up to this many commits are read directly, since waiting for the prefetch would delay the reading of the window.
_MAX_UNPREFETCHED_COMMITS = 1000
# The mean number of commits per merge is estimated only from a sample of at least this many merges.
_MIN_MERGE_SAMPLE_SIZE = 32
# Git uses commit dates to decide when a traversal can stop, so incorrect dates can make it list too much.
# Excluding this many older mainline commits, instead of one, prevents that.
_EXCLUDED_ANCESTOR_COUNT = 300

DELETED = ""
"""The value in `Commit.files` for a path that the commit deletes."""


class Commit(NamedTuple):
    """A non-merge commit."""

    id: str
    parent: str | None
    timestamp: int
    author: str
    """The author's email address after `.mailmap` is applied, in lower case."""
    author_name: str
    subject: str
    is_fix: bool
    is_bot: bool
    files: dict[str, str | None]
    """Maps each changed path to the file's previous path: None for an added file, `DELETED` for a deleted one."""
    subsystems: tuple[str, ...]


class CommitRange(NamedTuple):
    """The non-merge commits of `base..head`, newest first. `timestamp` is that of `head`."""

    base: str | None
    head: str
    timestamp: int
    commits: list[Commit]
    missing_history: MissingHistory = MissingHistory.NONE


class _RangeNodes(NamedTuple):
    """The graph nodes of `base..head`, from which a `CommitRange` is built."""

    base: str | None
    head: CommitNode
    nodes: list[CommitNode]


def get_subsystem(path: str) -> str:
    """Return the top-level directory of `path`, or `""` for a file in the repository's root."""
    return path[: max(path.find("/"), 0)]


class Timeline:
    """Loads commit ranges from `repo` in batches, and stores the mainline commits in `cache`."""

    def __init__(
        self, repo: Repo, cache: Cache, settings: Settings, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        self._repo = repo
        self._cache = cache
        self._settings = settings
        self._on_progress = on_progress
        self.history_depth = settings.history_depth
        self.cache_key_prefix = cache.build_key_prefix(
            repo.cache_key_inputs, settings.fix_pattern, settings.bots, settings.history_depth
        )
        self._mainline_commits: dict[str, CommitRange] = {}
        self._commits: dict[str, Commit] = {}
        self._incomplete_commit_ids: set[str] = set()
        self._is_bot_by_identity: dict[tuple[str, str], bool] = {}
        self._mean_commits_per_merge = 0.0  # Zero until a batch has had `_MIN_MERGE_SAMPLE_SIZE` merges.
        self._wait_for_older_commits: Callable[[], dict[str, Commit]] | None = None

    @contextmanager
    def prefetch(self, tip: str | None) -> Iterator[None]:
        """On a first run, read the older part of the history of `tip` in parallel with the block."""
        # The hook can time the user's `fix_pattern` only in its own process.
        if not (tip and self._cache.started_empty and is_forking_safe()) or self._settings.fix_pattern:
            yield
            return
        self._repo.ensure_temp_directory()  # One that a forked process created would not be removed.
        # A separate instance shares no state with this one, in case the task has to run on a thread.
        reader = Timeline(self._repo, self._cache, self._settings)
        with run_in_parallel(lambda: reader._read_older_commits(tip)) as self._wait_for_older_commits:
            try:
                yield
            finally:
                self._wait_for_older_commits = None

    def _read_older_commits(self, tip: str) -> dict[str, Commit]:
        """Return, by id, the commits that a ranking on top of `tip` is likely to need after its first batch."""
        options = "--no-merges", f"--skip={_MIN_BATCH_COMMITS}", f"--max-count={self.history_depth}"
        nodes = graph.iter_commit_nodes(self._repo, *options, revisions=[tip])
        self._load_commits([node for node in nodes if node.id not in self._repo.shallow_commits])
        return {
            key: commit for key, commit in self._commits.items() if key not in self._incomplete_commit_ids
        }

    def walk(self, tip: str | None, expected_commit_count: int) -> Iterator[CommitRange]:
        """Yield the mainline commits from `tip` backward.

        `expected_commit_count` estimates how many commits the caller will read. It affects only the batch size.
        The boundary commit of a shallow clone has no known diff, so it is yielded last, as an empty range.
        """
        remaining_count = expected_commit_count
        while tip:
            mainline_commit = self._mainline_commits.get(tip) or self._get_cached(tip)
            if mainline_commit is None:
                self._mine_batch(tip, min(max(remaining_count, _MIN_BATCH_COMMITS), _MAX_BATCH_COMMITS))
                mainline_commit = self._mainline_commits[tip]
            yield mainline_commit
            remaining_count -= len(mainline_commit.commits)
            tip = mainline_commit.base

    def load_mainline_commit(self, commit: str) -> CommitRange:
        """Return the range from the first parent of `commit` to `commit`."""
        if not self._get_cached(commit):
            self._mine_batch(commit, 1)
        return self._mainline_commits[commit]

    def load_range(self, base: str | None, head: str, *, is_temporary: bool = False) -> CommitRange:
        """Return the range `base..head`, limited to its newest `MAX_RANGE_COMMITS` commits.

        A single commit is cached as a mainline commit, since it is often the next base, unless `is_temporary`.
        """
        nodes_by_id = self._read_graph(head, [base] if base else [])
        if head not in nodes_by_id:
            return CommitRange(base, head, self.load_mainline_commit(head).timestamp, [])
        if not is_temporary and nodes_by_id[head].parents == [base]:
            self.preload([nodes_by_id[head]])
            return self._mainline_commits[head]
        (nodes,) = graph.group_by_mainline_commit([head], nodes_by_id)
        return self._build_ranges([_RangeNodes(base, nodes_by_id[head], nodes)], MAX_RANGE_COMMITS)[0]

    def preload(self, nodes: Iterable[CommitNode]) -> None:
        """Load the non-merge `nodes` as mainline commits in one batch, for a caller that will walk from each."""
        uncached_nodes = [node for node in nodes if not node.is_merge and not self._get_cached(node.id)]
        self._store_mainline_commits(
            [_RangeNodes(node.first_parent, node, [node]) for node in uncached_nodes]
        )

    def _get_cached(self, commit: str) -> CommitRange | None:
        """Return the mainline commit `commit` from memory or from the cache, or None if it is in neither."""
        if commit not in self._mainline_commits:
            record = self._cache.get(self.cache_key_prefix + commit)
            if record is None:
                return None
            base, timestamp, commit_tuples, is_shallow = record
            commits = list(map(Commit._make, commit_tuples))
            missing_history = MissingHistory.SHALLOW if is_shallow else MissingHistory.NONE
            self._mainline_commits[commit] = CommitRange(base, commit, timestamp, commits, missing_history)
        return self._mainline_commits[commit]

    def _mine_batch(self, tip: str, batch_size: int) -> None:
        """Read mainline commits from `tip` backward, until they contain about `batch_size` commits or one is cached."""
        with closing(graph.iter_commit_nodes(self._repo, "--first-parent", revisions=[tip])) as mainline:
            heads = self._select_batch_heads(mainline, batch_size)
            merge_count = sum(head.is_merge for head in heads)
            excluded_commits = [
                node.id for node in islice(mainline, _EXCLUDED_ANCESTOR_COUNT if merge_count else 0)
            ]
        if not merge_count:
            self._store_mainline_commits([_RangeNodes(head.first_parent, head, [head]) for head in heads])
            return

        nodes_by_id = self._read_graph(tip, excluded_commits)
        if merge_count >= _MIN_MERGE_SAMPLE_SIZE:
            direct_commit_count = len(heads) - merge_count
            merged_commit_count = (
                sum(not node.is_merge for node in nodes_by_id.values()) - direct_commit_count
            )
            self._mean_commits_per_merge = max(0.1, merged_commit_count) / merge_count
        nodes_by_id |= {head.id: head for head in heads}
        groups = graph.group_by_mainline_commit([head.id for head in reversed(heads)], nodes_by_id)
        groups.reverse()
        ranges = [
            _RangeNodes(head.first_parent, head, group) for head, group in zip(heads, groups, strict=True)
        ]
        # `heads` is an overestimate, and reading diffs is the expensive step, so stop at `batch_size` commits.
        cumulative_counts = list(accumulate(sum(not node.is_merge for node in group) for group in groups))
        self._store_mainline_commits(ranges[: bisect_left(cumulative_counts, batch_size) + 1])

    def _select_batch_heads(self, mainline: Iterator[CommitNode], batch_size: int) -> list[CommitNode]:
        """Consume and return the leading nodes of `mainline` that are estimated to contain `batch_size` commits."""
        heads = []
        merge_count = 0
        estimated_count = 0.0
        for node in mainline:
            heads.append(node)
            if node.is_merge:
                merge_count += 1
                # Underestimate a merge's size: extra heads cost less than a second batch.
                estimated_count += 0.8 * self._mean_commits_per_merge
            else:
                estimated_count += 1
            has_first_sample = merge_count >= _MIN_MERGE_SAMPLE_SIZE and not self._mean_commits_per_merge
            if estimated_count >= batch_size or has_first_sample:
                break
            if not node.parents or self._get_cached(node.parents[0]):
                break
        return heads

    def _read_graph(self, tip: str, excluded_commits: list[str]) -> dict[str, CommitNode]:
        """Return the nodes, by id, that are reachable from `tip` but not from `excluded_commits`."""
        revisions = [tip, *(f"^{commit}" for commit in excluded_commits)]
        return {node.id: node for node in graph.iter_commit_nodes(self._repo, revisions=revisions)}

    def _store_mainline_commits(self, ranges: list[_RangeNodes]) -> None:
        """Build a `CommitRange` for each of `ranges`, and store it in memory and in the cache."""
        for commit_range in self._build_ranges(ranges, self.history_depth):
            base, head, timestamp, commits, missing_history = commit_range
            self._mainline_commits[head] = commit_range
            # The objects that a partial clone lacks may be fetched later, which would make the record stale.
            if MissingHistory.PARTIAL not in missing_history:
                record = (
                    base,
                    timestamp,
                    list(map(tuple, commits)),
                    MissingHistory.SHALLOW in missing_history,
                )
                self._cache.put(
                    self.cache_key_prefix + head, record, next_key=self.cache_key_prefix + (base or "")
                )
        self._cache.save()

    def _build_ranges(self, ranges: list[_RangeNodes], max_commit_count: int) -> list[CommitRange]:
        """Return a `CommitRange` of at most `max_commit_count` commits for each of `ranges`."""
        shallow_commits = self._repo.shallow_commits
        selections = [
            [node for node in nodes if not node.is_merge and node.id not in shallow_commits][
                :max_commit_count
            ]
            for _, _, nodes in ranges
        ]
        self._load_commits([node for selected_nodes in selections for node in selected_nodes])
        commit_ranges = []
        for (base, head, nodes), selected_nodes in zip(ranges, selections, strict=True):
            missing_history = MissingHistory.NONE
            if any(node.id in shallow_commits for node in nodes):
                missing_history |= MissingHistory.SHALLOW
            if any(node.id in self._incomplete_commit_ids for node in selected_nodes):
                missing_history |= MissingHistory.PARTIAL
            commits = [self._commits[node.id] for node in selected_nodes if node.id in self._commits]
            commit_ranges.append(CommitRange(base, head.id, head.timestamp, commits, missing_history))
        return commit_ranges

    def _load_commits(self, nodes: list[CommitNode]) -> None:
        """Read the diffs of those `nodes` that are not in `_commits`, in one batch, and add them to it."""
        if self._wait_for_older_commits and len(self._commits) + len(nodes) > _MAX_UNPREFETCHED_COMMITS:
            wait_for_older_commits, self._wait_for_older_commits = self._wait_for_older_commits, None
            self._commits |= wait_for_older_commits()
        new_nodes = {node.id: node for node in nodes if node.id not in self._commits}
        diffs = renames.list_diffs_with_renames(self._repo, [(None, commit) for commit in new_nodes])
        for node, diff in zip(new_nodes.values(), diffs, strict=True):
            if not (diff and diff.is_complete):
                self._incomplete_commit_ids.add(node.id)
            if diff:
                self._commits[node.id] = self._build_commit(node, diff)

    def _build_commit(self, node: CommitNode, diff: CommitDiff) -> Commit:
        files: dict[str, str | None] = {
            entry.old_path: DELETED for entry in diff.entries if entry.old_path and not entry.path
        }
        files.update((entry.path, entry.old_path) for entry in diff.entries if entry.path)
        identity = diff.author_name, diff.author_email
        if identity not in self._is_bot_by_identity:
            self._is_bot_by_identity[identity] = commit_messages.is_bot(*identity, self._settings.bots)
        is_bot = self._is_bot_by_identity[identity]
        return Commit(
            id=node.id,
            parent=node.first_parent,
            timestamp=diff.timestamp,
            author=(diff.author_email or diff.author_name).lower(),
            author_name=diff.author_name,
            subject=commit_messages.get_subject(diff.message),
            is_fix=self._is_fix(diff.message, files, is_bot),
            is_bot=is_bot,
            files=files,
            subsystems=tuple(sorted(set(map(get_subsystem, files)))),
        )

    def _is_fix(self, message: str, paths: Collection[str], is_bot: bool) -> bool:
        pattern = self._settings.fix_pattern
        if pattern is None:
            return commit_messages.is_fix(message, paths=paths, is_bot_commit=is_bot)
        # The user's pattern may backtrack catastrophically. The hook detects that by timing this stage.
        self._on_progress(Stage.MATCHING_FIX_PATTERN)
        is_fix = commit_messages.is_fix(message, pattern)
        self._on_progress(Stage.READING_HISTORY)
        return is_fix
