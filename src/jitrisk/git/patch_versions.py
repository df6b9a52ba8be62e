"""Finds the base of an earlier version of a branch, so that its patch can be compared with the current one."""

from collections.abc import Iterable

from jitrisk.git.graph import is_ancestor
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.git.already_merged import find_already_merged


class PatchVersion(NamedTuple):
    """One version of a branch's patch: the diff from `base` to `head`."""

    base: str | None
    """None if the patch starts at a root commit."""
    head: str


def find_earlier_version(
    repo: Repo, head: str, current: PatchVersion, base_candidates: Iterable[str | None] = ()
) -> PatchVersion:
    """Return the version of the patch `current` that ended at the commit `head`.

    Its base defaults to the merge base of `head` and `current.base`. That is wrong if the branch has since been
    rebased off a rewritten parent or off another branch. So if the branch was rewritten, the first valid commit
    in `base_candidates` takes precedence.
    """
    if head == current.head:
        return current
    if not current.base:
        return PatchVersion(None, head)
    common_ancestor = repo.try_run("merge-base", head, current.head)
    was_rewritten = common_ancestor != head
    if was_rewritten:
        for candidate in base_candidates:
            if (
                candidate
                and candidate != head
                and not _is_in_patch(repo, candidate, current.base, current.head)
            ):
                return PatchVersion(candidate, head)
    merge_base = repo.try_run("merge-base", head, current.base)
    if merge_base is None:
        return PatchVersion(current.base if common_ancestor else head, head)
    if merge_base == current.base:
        return PatchVersion(merge_base, head)
    return PatchVersion(find_already_merged(repo, merge_base, head, current.base).base, head)


def _is_in_patch(repo: Repo, commit: str, base: str, head: str) -> bool:
    """Return whether `commit` is in `base..head`. Such a commit belongs to the branch, so it was not its base."""
    return not is_ancestor(repo, commit, base) and is_ancestor(repo, commit, head)
