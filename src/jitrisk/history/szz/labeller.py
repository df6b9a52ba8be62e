"""The SZZ algorithm: trace the lines that each fix removed back to the commits that added them.

One traversal from the newest commit to the oldest tracks the lines of all fixes together, so each diff is
computed once. Running `git blame` on each fixed file would recompute the same diffs for every fix.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import batched, chain, groupby, product

from jitrisk.git import graph, objects
from jitrisk.git.graph import CommitNode
from jitrisk.git.log import CommitDiff, DiffEntry
from jitrisk.git.repo import GitError, Repo
from jitrisk.history import renames
from jitrisk.history.szz.diffs import DiffBatch
from jitrisk.history.szz.fixes import KEYWORDS, TRAILERS, FixRules
from jitrisk.history.szz.moves import RemovedLineIndex
from jitrisk.history.szz.origins import TrackedLine, find_removed_code_lines, trace_lines
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_COMMITS_PER_BATCH = 500
_BINARY_CHECK_BYTES = 8000
"""Like git, treat a file as binary if it has a NUL byte in this many leading bytes."""
_REGULAR_FILE_MODE_PREFIX = "100"


class Blame(NamedTuple):
    """One fix's attribution of a defect to one file of one commit."""

    fix: str
    fix_timestamp: int
    """The fix's commit timestamp."""
    source: str
    lines: tuple[int, ...]
    """1-based line numbers in the blamed commit's version. Can be empty if `source` is `TRAILERS`."""


class Defect(NamedTuple):
    """A fix, a commit that it blames, and the lines of that commit that it removed."""

    fix: str
    commit: str
    fix_timestamp: int
    """The fix's commit timestamp."""
    lines: tuple[tuple[str, int], ...]
    """Pairs of a path and a 1-based line number, in the blamed commit's version."""


class SzzLabels(NamedTuple):
    blames_by_file: dict[tuple[str, str], list[Blame]]
    """By defect-inducing (commit id, path in that commit), its blames, oldest fix first."""
    sources_by_fix: dict[str, list[str]]
    """By fix commit id, the sources that identified it as a fix."""
    has_missing_objects: bool = False
    """Whether some lines could not be traced because the clone lacks objects."""

    def list_defects(self) -> list[Defect]:
        """Return a `Defect` for each pair of a fix and a blamed commit that has at least one blamed line."""
        lines_by_defect: dict[tuple[str, str, int], set[tuple[str, int]]] = defaultdict(set)
        for (commit_id, path), blames in self.blames_by_file.items():
            for blame in blames:
                lines_by_defect[blame.fix, commit_id, blame.fix_timestamp].update(
                    (path, line) for line in blame.lines
                )
        return [Defect(*key, tuple(sorted(lines))) for key, lines in lines_by_defect.items() if lines]


class _FixCommit(NamedTuple):
    timestamp: int
    sources: list[str]
    referenced_commits: set[str]
    """The commits that its message says it fixes or reverts."""
    paths: set[str]
    """The paths that it changed, plus their earlier paths in the commits traversed so far."""


class _BlameCandidate(NamedTuple):
    """Tracked lines that a commit added to a file. They may be new code or moved code."""

    node: CommitNode
    entry: DiffEntry
    lines: list[TrackedLine]


def list_commits(repo: Repo, head: str) -> list[CommitNode]:
    """Return all commits reachable from `head`, newest first, with each child before its parents."""
    return list(graph.iter_commit_nodes(repo, "--date-order", revisions=[head]))


def label_commits(
    repo: Repo,
    nodes: Sequence[CommitNode],
    fix_rules: FixRules,
    *,
    path_filter: Callable[[str], bool] = lambda path: True,
    track_progress: Callable[[Sequence[CommitNode]], Iterable[CommitNode]] = iter,
) -> SzzLabels:
    """Label the commits in `nodes`, which must be the result of `list_commits` or a prefix of it.

    Only the files of a fix that pass `path_filter` are traced. `track_progress` can add a progress bar.
    """
    labeller = _SzzLabeller(repo, nodes, fix_rules, path_filter)
    for batch in batched(track_progress(nodes), _COMMITS_PER_BATCH, strict=False):
        labeller.process_batch(batch)
    return labeller.build_labels()


def read_ignored_revisions(repo: Repo, head: str) -> frozenset[str]:
    """Return the commit ids listed in `.git-blame-ignore-revs` at `head`."""
    try:
        text = decode(repo.read_committed_file(head, ".git-blame-ignore-revs"))
    except GitError:
        return frozenset()
    return frozenset(re.findall(r"(?m)^[ \t]*([0-9a-f]{40,64})\b", text.lower()))


class _SzzLabeller:
    """Tracks the lines that fixes removed, passing them from child to parent until a commit adds them."""

    def __init__(
        self, repo: Repo, nodes: Sequence[CommitNode], fix_rules: FixRules, path_filter: Callable[[str], bool]
    ) -> None:
        self._repo, self._fix_rules, self._path_filter = repo, fix_rules, path_filter
        self._ignored_commits = read_ignored_revisions(repo, nodes[0].id) if nodes else frozenset()
        self._sorted_commit_ids = sorted(node.id for node in nodes)
        self._has_missing_objects = False
        self._fixes: dict[str, _FixCommit] = {}
        """By commit id, newest first."""
        self._blamed_lines: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        """By (commit id, path) and fix id, the blamed line numbers."""
        self._pending_lines: dict[str, dict[str, list[TrackedLine]]] = {}
        """By unvisited commit and path, the lines that are tracked in that version of the file."""
        self._removed_lines: dict[str, dict[str, list[TrackedLine]]] = defaultdict(dict)
        """By unvisited fix and old path, the lines to start tracking in the fix's parent."""
        self._referencing_fixes: dict[str, list[str]] = defaultdict(list)
        """By unvisited commit, the fixes whose messages reference it."""

    def process_batch(self, nodes: Sequence[CommitNode]) -> None:
        """Trace all tracked lines through `nodes`, which must directly follow the previous batch."""
        diffs = DiffBatch(self._repo, nodes)
        entries_by_fix = {}
        for node in nodes:
            if diff := diffs.by_commit.get(node.id):
                self._blame_referenced_commit(diff)
                entries_by_fix[node.id] = self._register_fix(diff) if len(node.parents) == 1 else []
        # Move detection needs the diffs of a commit's other files, so it runs after each pass, and only on the
        # few commits that added tracked lines. Lines that turn out to be moved need another pass.
        while (tracked_paths := self._get_tracked_paths(nodes)) or entries_by_fix:
            diffs.preload_hunks(tracked_paths, entries_by_fix)
            self._record_removed_lines(entries_by_fix, diffs)
            candidates = [*self._visit_commit(node, diffs) for node in nodes]
            self._resolve_candidates(candidates, diffs)
            entries_by_fix = {}
        self._has_missing_objects |= diffs.has_missing_objects

    def build_labels(self) -> SzzLabels:
        fix_indexes = {fix_id: index for index, fix_id in enumerate(self._fixes)}
        blamed = defaultdict(list)
        for (commit_id, path), lines_by_fix in self._blamed_lines.items():
            for fix_id in sorted(lines_by_fix, key=fix_indexes.__getitem__, reverse=True):
                fix, lines = self._fixes[fix_id], tuple(sorted(lines_by_fix[fix_id]))
                for source in fix.sources:
                    if source != TRAILERS or commit_id in fix.referenced_commits:
                        blamed[commit_id, path].append(Blame(fix_id, fix.timestamp, source, lines))
        sources_by_fix = {fix_id: fix.sources for fix_id, fix in self._fixes.items()}
        return SzzLabels(dict(blamed), sources_by_fix, self._has_missing_objects)

    def _get_tracked_paths(self, nodes: Sequence[CommitNode]) -> set[str]:
        return {path for node in nodes for path in self._pending_lines.get(node.id, ())}

    def _blame_referenced_commit(self, diff: CommitDiff) -> None:
        """If a fix references the commit of `diff`, label the files that both commits changed as defective.

        Also apply the renames in `diff` to the paths of the fixes whose referenced commit is still unvisited.
        """
        for entry, fix_id in product(diff.entries, self._referencing_fixes.pop(diff.id, ())):
            if entry.path in self._fixes[fix_id].paths and entry.blob != entry.old_blob:
                self._blamed_lines[diff.id, entry.path].setdefault(fix_id, set())
        renamed = [entry for entry in diff.entries if entry.path and entry.old_path not in (None, entry.path)]
        if renamed:
            for fix_id in chain.from_iterable(self._referencing_fixes.values()):
                renames.add_renamed_paths(self._fixes[fix_id].paths, renamed, backward=True)

    def _register_fix(self, diff: CommitDiff) -> list[DiffEntry]:
        """If the commit of `diff` is a fix, record it and return the entries whose removed lines to trace."""
        references = self._fix_rules.find_referenced_commits(diff)
        referenced_commits = {*self._expand_commit_id(reference) for reference in references}
        sources = self._fix_rules.find_sources(diff)
        # A reference can also resolve to a commit that is older than every commit being labelled.
        if referenced_commits or any(map(self._repo.resolve_commit, references)):
            sources = [TRAILERS, *(source for source in sources if source != KEYWORDS)]
        if not sources or diff.id in self._ignored_commits:
            return []
        entries = [
            entry
            for entry in diff.entries
            if entry.old_path and entry.blob != entry.old_blob and self._path_filter(entry.old_path)
        ]
        paths = {entry.old_path or "" for entry in entries}
        self._fixes[diff.id] = _FixCommit(diff.timestamp, sources, referenced_commits, paths)
        for commit_id in referenced_commits:
            self._referencing_fixes[commit_id].append(diff.id)
        return [entry for entry in entries if entry.old_mode.startswith(_REGULAR_FILE_MODE_PREFIX)]

    def _expand_commit_id(self, prefix: str) -> list[str]:
        """Return the ids of the commits being labelled that start with `prefix`."""
        commit_ids = self._sorted_commit_ids
        # "g" sorts after every hex digit, so `prefix + "g"` is the upper bound of the matching ids.
        return commit_ids[bisect_left(commit_ids, prefix) : bisect_left(commit_ids, prefix + "g")]

    def _record_removed_lines(self, entries_by_fix: dict[str, list[DiffEntry]], diffs: DiffBatch) -> None:
        """Record the code lines that each fix removed from text files."""
        changes = [
            (fix_id, entry, hunks)
            for fix_id, entries in entries_by_fix.items()
            for entry in entries
            if (hunks := diffs.get_hunks(entry.old_blob, entry.blob))
        ]
        old_contents = objects.read_blobs(self._repo, [entry.old_blob for _, entry, _ in changes])
        for (fix_id, entry, hunks), old_content in zip(changes, old_contents, strict=True):
            if entry.old_path and b"\0" not in old_content[:_BINARY_CHECK_BYTES]:
                line_numbers = find_removed_code_lines(entry.old_path, old_content, hunks)
                self._removed_lines[fix_id][entry.old_path] = [(line, fix_id) for line in line_numbers]

    def _visit_commit(self, node: CommitNode, diffs: DiffBatch) -> list[_BlameCandidate]:
        """Pass the tracked lines of `node` to its parents, and return those that `node` itself added."""
        lines_by_path = self._pending_lines.pop(node.id, {})
        if not (diff := diffs.by_commit.get(node.id)):
            return []
        changed_files = [
            (entry, lines_by_path.pop(entry.path))
            for entry in diff.entries
            if entry.path and entry.path in lines_by_path
        ]
        if node.parents and lines_by_path:
            # Lines of unchanged files pass to the first parent. Merging the smaller mapping into the larger
            # avoids copying every tracked path at every commit.
            first_parent = node.parents[0]
            smaller, larger = sorted((lines_by_path, self._pending_lines.get(first_parent, {})), key=len)
            self._pending_lines[first_parent] = larger
            for path, lines in smaller.items():
                self._add_pending_lines(first_parent, path, lines)
        for path, lines in self._removed_lines.pop(node.id, {}).items():
            self._add_pending_lines(node.parents[0], path, lines)
        return [
            _BlameCandidate(node, entry, added_lines)
            for entry, lines in changed_files
            if (added_lines := self._trace_to_parents(node, entry, lines, diffs))
        ]

    def _trace_to_parents(
        self, node: CommitNode, entry: DiffEntry, lines: list[TrackedLine], diffs: DiffBatch
    ) -> list[TrackedLine]:
        """Pass each of `lines` to the first parent that has it, and return the lines that no parent has."""
        is_ignored = node.id in self._ignored_commits
        for version in diffs.get_parent_versions(node, entry):
            hunks = diffs.get_hunks(version.blob, entry.blob)
            if hunks is None:  # A blob is missing or too large, so these lines cannot be attributed.
                return []
            inherited_lines, lines = trace_lines(entry.path or "", lines, hunks, is_ignored_commit=is_ignored)
            self._add_pending_lines(version.parent, version.path, inherited_lines)
        return lines

    def _resolve_candidates(self, candidates: list[_BlameCandidate], diffs: DiffBatch) -> None:
        """Run move detection on each candidate's commit, then blame or keep tracking its lines."""
        move_sources = {
            node.id: [
                entry
                for entry in diffs.by_commit[node.id].entries
                if entry.old_mode.startswith(_REGULAR_FILE_MODE_PREFIX)
                and self._path_filter(entry.old_path or "")
            ]
            for node, _, _ in candidates
            if len(node.parents) == 1
        }
        move_destinations = [entry for node, entry, _ in candidates if move_sources.get(node.id)]
        diffs.load_hunks([*chain.from_iterable(move_sources.values()), *move_destinations])
        for node, commit_candidates in groupby(candidates, key=lambda candidate: candidate.node):
            hunks_by_old_path = {
                entry.old_path or "": diffs.get_hunks(entry.old_blob, entry.blob) or []
                for entry in move_sources.get(node.id, ())
            }
            removed_line_index = RemovedLineIndex(hunks_by_old_path)
            for candidate in commit_candidates:
                self._blame_unless_moved(candidate, removed_line_index, diffs)

    def _blame_unless_moved(
        self, candidate: _BlameCandidate, removed_line_index: RemovedLineIndex, diffs: DiffBatch
    ) -> None:
        """Blame the commit of `candidate` for new lines, and track moved lines at their origin in its parent."""
        node, entry, lines = candidate
        path, hunks = entry.path or "", diffs.get_hunks(entry.old_blob, entry.blob) or []
        origins = removed_line_index.find_origins(path, hunks, {line for line, _ in lines})
        moved_lines = defaultdict(set)
        for line, fix_id in lines:
            # An explicit reference to this commit overrides move detection, since the move may be the defect.
            if line in origins and node.id not in self._fixes[fix_id].referenced_commits:
                old_path, old_line = origins[line]
                moved_lines[old_path].add((old_line, fix_id))
            elif node.id not in self._ignored_commits:
                self._blamed_lines[node.id, path][fix_id].add(line)
        for old_path, old_lines in moved_lines.items():
            self._add_pending_lines(node.parents[0], old_path, sorted(old_lines))

    def _add_pending_lines(self, commit_id: str, path: str, lines: list[TrackedLine]) -> None:
        """Merge the sorted `lines` into those that are tracked in `path` at `commit_id`."""
        if lines:
            lines_by_path = self._pending_lines.setdefault(commit_id, {})
            lines_by_path[path] = sorted({*lines_by_path[path], *lines}) if path in lines_by_path else lines
