"""Lists the branches for `jitrisk queue`, and finds the base of each. It reads only local refs."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from jitrisk.errors import JitriskError
from jitrisk.git.base import list_open_branch_refs
from jitrisk.git.graph import iter_commit_nodes, parse_timestamp
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target, build_branch_target, resolve_target
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_BRANCH_PREFIXES = ("refs/heads/", "refs/remotes/")


class Branch(NamedTuple):
    ref: str
    """The full name of the ref, or the user's spelling of a revision that is no ref."""
    tip: str
    timestamp: int

    @property
    def name(self) -> str:
        """The name that git shows for a branch. Other refs, such as `refs/pull/7/head`, keep their full name."""
        return self.ref.split("/", 2)[2] if self.ref.startswith(_BRANCH_PREFIXES) else self.ref

    @property
    def name_without_remote(self) -> str:
        return self.name.partition("/")[2] if self.ref.startswith("refs/remotes/") else self.name


def list_branches(repo: Repo, patterns: Sequence[str]) -> list[Branch]:
    """Return the refs that match `patterns`, or the remote's topic branches if there is no pattern.

    Raise `JitriskError` if a pattern matches no ref and is no revision either.
    """
    branches = _read_refs(repo)
    if not patterns:
        open_refs = set(list_open_branch_refs(repo))
        return [branch for branch in branches if branch.ref in open_refs]
    return list(
        dict.fromkeys(branch for pattern in patterns for branch in _match_refs(repo, branches, pattern))
    )


def _read_refs(repo: Repo) -> list[Branch]:
    """Return the refs that point directly at a commit."""
    format_option = "--format=%(refname) %(objectname) %(objecttype) %(symref) %(committerdate:unix)"
    rows = (line.split(" ") for line in decode(repo.run("for-each-ref", format_option)).split("\n") if line)
    return [
        Branch(ref, tip, parse_timestamp(timestamp))
        for ref, tip, object_type, symref_target, timestamp in rows
        if object_type == "commit" and not symref_target
    ]


def _match_refs(repo: Repo, branches: Sequence[Branch], pattern: str) -> list[Branch]:
    """Return the matches of `pattern` among the first kind of name that has any, so that copies count once."""
    for ref_pattern in (
        pattern,
        f"refs/{pattern}",
        f"refs/heads/{pattern}",
        f"refs/remotes/{pattern}",
        f"refs/remotes/*/{pattern}",
    ):
        # `*` alone must not match tags, notes and the stash through their full names.
        if ref_pattern.startswith(("refs/*", "*")) and not pattern.startswith("refs/"):
            continue
        if matches := [branch for branch in branches if fnmatchcase(branch.ref, ref_pattern)]:
            return matches
    if commit := repo.resolve_commit(pattern):
        (node,) = iter_commit_nodes(repo, "--max-count=1", revisions=[commit])
        return [Branch(pattern, commit, node.timestamp)]
    raise JitriskError(
        f"no branch matches '{pattern}'. Check its spelling, or fetch it: jitrisk never fetches."
    )


def find_branch_target(repo: Repo, branch: Branch, base: str | None) -> Target:
    """Return the change of `branch` against `base`, or against its own base if that is None."""
    if base:
        target = resolve_target(repo, branch.tip, base=base)
    elif nearest_target := build_branch_target(repo, branch.tip, [branch.name_without_remote]):
        target = nearest_target
    else:
        raise JitriskError("it shares no history with another branch. Name its base with --base.")
    return target._replace(head_name=branch.name)
