"""A partial clone that has commits, and fetches trees and blobs in batches just before they are read.

A ranking reads a small fraction of the blobs in its history, and packing the rest would be most of the server's
work. Git's lazy fetch makes one request per object, so readers declare what they need with the `prefetch_*`
methods. An object that was not prefetched is still read correctly, but more slowly.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import override

from jitrisk.errors import JitriskError
from jitrisk.git import log
from jitrisk.git.graph import iter_commit_nodes
from jitrisk.git.repo import Repo, encode_lines, to_literal_pathspec
from jitrisk.text import decode

_OFFLINE_VARIABLES = ("GIT_ALLOW_PROTOCOL", "GIT_NO_LAZY_FETCH")
_SUBMODULE_MODE = "160000"
# With `-l1000`, git skips the detection of edited renames if there are more (deleted, added) pairs than this.
_MAX_RENAME_CANDIDATE_PAIRS = 1000 * 1000


class OnDemandRepo(Repo):
    """The repository at `path`, with network access.

    `fetch_objects` fetches a batch of objects by id. `env` holds the variables that git's lazy fetch needs.
    """

    def __init__(
        self, path: str, env: Mapping[str, str], fetch_objects: Callable[[Collection[str]], None]
    ) -> None:
        super().__init__(path, trust=True)
        self._offline_env = {name: self._env.pop(name) for name in _OFFLINE_VARIABLES}
        if "GIT_ALLOW_PROTOCOL" in os.environ:
            self._env["GIT_ALLOW_PROTOCOL"] = os.environ["GIT_ALLOW_PROTOCOL"]
        self._env |= env
        self._fetch_objects = fetch_objects
        self.fetch_error: JitriskError | None = None
        """The first fetch error. After it nothing is fetched, and objects are missing as in any partial clone."""

    @override
    def prefetch_blobs(self, names: Collection[str]) -> None:
        if blob_ids := {name for name in names if ":" not in name}:
            # This is the only query that, in every git version, finds local objects without fetching the others.
            local_ids = self._list_objects(blob_ids, "--ignore-missing", "--missing=allow-any")
            self._try_fetch(blob_ids.difference(local_ids))
        if files := [name.split(":", 1) for name in names if ":" in name]:
            commits = {commit for commit, _ in files}
            pathspecs = {to_literal_pathspec(path) for _, path in files}
            self._prefetch_trees(commits)
            # Pass trees: given commits and pathspecs, git would diff each commit against its parent.
            trees = [commit + "^{tree}" for commit in commits]
            self._try_fetch(self._list_missing_objects([*trees, "--", *pathspecs]))

    @override
    def prefetch_diffs(self, pairs: Sequence[tuple[str | None, str]]) -> None:
        if not pairs:
            return
        commits_without_base = [commit for base, commit in pairs if not base]
        nodes = iter_commit_nodes(self, "--no-walk", revisions=commits_without_base)
        parents = [parent for node in nodes for parent in node.parents]
        self._prefetch_trees({*parents, *(commit for pair in pairs for commit in pair if commit)})
        # To detect edited renames, git compares the content of a diff's deleted files with that of its added files.
        required_blobs: set[str] = set()
        for diff in log.iter_diffs_with_exact_renames(self, pairs):
            deleted_blobs = [
                entry.old_blob
                for entry in diff.entries
                if not entry.path and entry.old_mode != _SUBMODULE_MODE
            ]
            added_blobs = [
                entry.blob for entry in diff.entries if not entry.old_path and entry.mode != _SUBMODULE_MODE
            ]
            if 0 < len(deleted_blobs) * len(added_blobs) <= _MAX_RENAME_CANDIDATE_PAIRS:
                required_blobs.update(filter(None, deleted_blobs + added_blobs))
        self.prefetch_blobs(required_blobs)

    def prefetch_all_files(self, *commits: str) -> None:
        """Fetch every missing tree and blob of `commits`."""
        self._prefetch_trees(commits)
        self._try_fetch(self._list_missing_objects(commits))

    def _prefetch_trees(self, commits: Collection[str]) -> None:
        """Fetch the missing root trees of `commits`. The server sends their subtrees with them."""
        self._try_fetch(self._list_missing_objects(commits, "--filter=tree:1"))

    def _list_missing_objects(self, revisions: Iterable[str], *options: str) -> list[str]:
        lines = self._list_objects(revisions, "--missing=print", *options)
        return [line.removeprefix("?") for line in lines if line.startswith("?")]

    def _list_objects(self, revisions: Iterable[str], *options: str) -> list[str]:
        command = ("rev-list", "--objects", "--no-walk", "--no-object-names", *options, "--stdin")
        return decode(self.run(*command, input=encode_lines(revisions))).split()

    def _try_fetch(self, object_ids: Collection[str]) -> None:
        """Fetch `object_ids`. If that fails, record `fetch_error` and disable network access."""
        if not object_ids or self.fetch_error:
            return
        try:
            self._fetch_objects(object_ids)
        except JitriskError as error:
            self.fetch_error = error
            self._env = self._env | self._offline_env
