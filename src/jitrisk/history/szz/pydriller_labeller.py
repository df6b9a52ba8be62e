"""Run PyDriller's SZZ on the fixes that `FixRules` selects, as an independent source of labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from git.exc import GitError
from pydriller import Git

from jitrisk.git import log
from jitrisk.git.clone import create_temporary_clone
from jitrisk.git.graph import CommitNode
from jitrisk.git.log import CommitDiff
from jitrisk.git.repo import Repo
from jitrisk.history import renames
from jitrisk.history.szz.fixes import FixRules
from jitrisk.history.szz.labeller import Blame, SzzLabels, read_ignored_revisions


def label_commits(
    repo: Repo,
    nodes: Sequence[CommitNode],
    fix_rules: FixRules,
    *,
    path_filter: Callable[[str], bool] = lambda path: True,
    track_progress: Callable[[Sequence[CommitDiff]], Iterable[CommitDiff]] = iter,
) -> SzzLabels:
    """Label `nodes` like `labeller.label_commits`, but without trailers and without line numbers."""
    non_merges = [node for node in nodes if len(node.parents) < 2 and node.id not in repo.shallow_commits]
    diffs = [diff for diff in log.iter_diffs(repo, [(None, node.id) for node in non_merges]) if diff]
    ignored_commits = read_ignored_revisions(repo, nodes[0].id) if nodes else frozenset()
    excluded_commits = ignored_commits | {node.id for node in non_merges if not node.parents}
    sources_by_fix = {
        diff.id: sources
        for diff in diffs
        if (sources := fix_rules.find_sources(diff)) and diff.id not in excluded_commits
    }
    path_resolver = _BlamedPathResolver(diffs)
    blamed: dict[tuple[str, str], list[Blame]] = defaultdict(list)
    has_missing_objects = len(diffs) < len(non_merges)
    with create_temporary_clone(repo) as clone_path:
        ignore_file = Path(clone_path, "ignored")
        ignore_file.write_text("".join(f"{commit_id}\n" for commit_id in ignored_commits))
        ignore_file_path = str(ignore_file) if ignored_commits else None
        git = Git(clone_path)
        try:
            for fix in track_progress([diff for diff in reversed(diffs) if diff.id in sources_by_fix]):
                try:
                    blame_results = list(_blame_fix(git, fix.id, path_filter, ignore_file_path))
                except GitError, ValueError, IndexError:  # PyDriller raises these if objects are missing.
                    blame_results, has_missing_objects = [], True
                blamed_files = {
                    (commit_id, blamed_path)
                    for commit_id, path in blame_results
                    for blamed_path in path_resolver.resolve_paths(commit_id, path, fix.id)
                }
                for file in blamed_files:
                    blamed[file] += [
                        Blame(fix.id, fix.timestamp, source, ()) for source in sources_by_fix[fix.id]
                    ]
        finally:
            git.clear()
    return SzzLabels(dict(blamed), sources_by_fix, has_missing_objects)


class _BlamedPathResolver:
    """Converts the paths that PyDriller reports, which are the fix's, to those of the blamed commit."""

    def __init__(self, diffs: Sequence[CommitDiff]) -> None:
        self._commit_indexes = {diff.id: index for index, diff in enumerate(diffs)}
        self._changed_paths = {diff.id: {entry.path for entry in diff.entries} for diff in diffs}
        self._renames = [
            (index, entry)
            for index, diff in enumerate(diffs)
            for entry in diff.entries
            if entry.old_path and entry.old_path != entry.path
        ]

    def resolve_paths(self, commit_id: str, path: str, fix_id: str) -> set[str]:
        """Return the paths under which `commit_id` changed the file that has `path` just before `fix_id`."""
        paths, changed_paths = {path}, self._changed_paths.get(commit_id, set())
        if path not in changed_paths:
            fix_index = self._commit_indexes[fix_id]
            earlier_renames = (entry for index, entry in self._renames if index > fix_index)
            renames.add_renamed_paths(paths, earlier_renames, backward=True)
        return paths & changed_paths


def _blame_fix(
    git: Git, fix_id: str, path_filter: Callable[[str], bool], ignore_file_path: str | None
) -> Iterator[tuple[str, str]]:
    """Yield each commit that PyDriller blames for `fix_id`, with the file's path in the fix's parent."""
    commit = git.get_commit(fix_id)
    for file in commit.modified_files:
        if file.old_path and path_filter(path := Path(file.old_path).as_posix()):
            for commit_ids in git.get_commits_last_modified_lines(commit, file, ignore_file_path).values():
                yield from ((commit_id, path) for commit_id in commit_ids)
