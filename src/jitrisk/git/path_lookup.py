"""Resolves many `commit:path` names from one listing of the commit.

For each such name, git reads every tree on the path again. That is quadratic in the size of a large directory.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from jitrisk.git.repo import GitError, Repo, split_stream
from jitrisk.text import decode


def resolve_path_names(repo: Repo, names: Iterable[str], max_separate_lookups: int) -> dict[str, str]:
    """Map each of `names` to the name to request from `git cat-file`, in order.

    A commit with more than `max_separate_lookups` paths is listed. Its names map to blob ids, or are omitted
    if they have no blob. Any other name maps to itself.
    """
    requests = {name: name for name in names}
    paths_by_commit: defaultdict[str, set[str]] = defaultdict(set)
    for name in requests:
        commit, _, path = name.partition(":")
        if commit and path:
            paths_by_commit[commit].add(path)
    for commit, paths in paths_by_commit.items():
        if len(paths) > max_separate_lookups:
            with suppress(GitError):  # A partial clone may lack a tree that none of `paths` needs.
                blobs = _find_blobs(repo, commit, paths)
                requests |= {f"{commit}:{path}": blobs.get(path, "") for path in paths}
    return {name: request for name, request in requests.items() if request}


def _find_blobs(repo: Repo, commit: str, paths: set[str]) -> dict[str, str]:
    """Return the blob id of each of `paths` that is a file or a symlink in `commit`."""
    blobs = {}
    with repo.stream("ls-tree", "-r", "-z", "--full-tree", commit) as output:
        for entry in split_stream(output, b"\0"):
            metadata, _, path = decode(entry).partition("\t")
            if path in paths and " blob " in metadata:
                blobs[path] = metadata.rpartition(" ")[2]
    return blobs
