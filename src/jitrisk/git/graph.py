"""The commit graph: parent links, ancestry, and the commits that each mainline commit merged."""

from collections.abc import Generator, Iterable, Sequence

from jitrisk.git.repo import Repo, encode_lines
from jitrisk.named_tuple import NamedTuple

_MAX_TIMESTAMP = 253_402_000_000  # In December 9999, the last month that `datetime` supports.


class CommitNode(NamedTuple):
    id: str
    timestamp: int
    parents: list[str]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def first_parent(self) -> str | None:
        return self.parents[0] if self.parents else None


def iter_commit_nodes(repo: Repo, *options: str, revisions: Iterable[str]) -> Generator[CommitNode]:
    """Yield the commits that `git rev-list <options> <revisions>` lists, while git is still running."""
    command = ("rev-list", "--timestamp", "--parents", *options, "--stdin")
    with repo.stream(*command, input=encode_lines(revisions)) as output:
        for line in output:
            timestamp, commit, *parents = line.decode().split()
            yield CommitNode(commit, parse_timestamp(timestamp), parents)


def is_ancestor(repo: Repo, ancestor: str, descendant: str) -> bool:
    """Return whether `ancestor` is reachable from `descendant`. A commit is its own ancestor."""
    if ancestor == descendant:
        return True
    return repo.try_run("merge-base", "--is-ancestor", ancestor, descendant) is not None


def parse_timestamp(text: str) -> int:
    """Return the Unix timestamp in `text`, clamped to the range of `datetime`, or 0 if it is malformed."""
    return min(int(text), _MAX_TIMESTAMP) if text.isdecimal() else 0


def group_by_mainline_commit(mainline: Sequence[str], graph: dict[str, CommitNode]) -> list[list[CommitNode]]:
    """For each commit in `mainline` (oldest first), return the nodes of `graph` that it is the first to reach.

    Each group is in topological order, children before parents. Only parent links determine the order,
    so incorrect commit dates do not affect it.
    """
    visited: set[str] = set()
    groups = []
    for mainline_commit in mainline:
        postorder: list[CommitNode] = []
        stack = [(mainline_commit, False)]
        while stack:
            commit, is_expanded = stack.pop()
            if is_expanded:
                postorder.append(graph[commit])
            elif commit in graph and commit not in visited:
                visited.add(commit)
                stack.append((commit, True))
                stack.extend((parent, False) for parent in reversed(graph[commit].parents))
        groups.append(postorder[::-1])
    return groups
