"""Resolves a range, a branch or uncommitted changes to the base and head commits to rank."""

import re
from collections.abc import Collection, Iterator

from jitrisk.diagnostics import CleanFilterSkipped, Diagnostic, SingleBranchClone
from jitrisk.errors import JitriskError, UnknownRevisionError, UsageError
from jitrisk.git import graph
from jitrisk.git.base import (
    COMMON_MAINLINE_NAMES,
    BranchTip,
    find_nearest_base,
    get_current_branch,
    is_single_branch_clone,
)
from jitrisk.git.patch_versions import PatchVersion, find_earlier_version
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.git.already_merged import find_already_merged
lazy from jitrisk.git.snapshot import create_snapshot_commit

UNSHALLOW_HINT = "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."


class Target(NamedTuple):
    """The change to rank: the diff from `base` to `head`. Reports show `base_name` and `head_name`."""

    base: str | None
    head: str
    base_name: str
    head_name: str
    is_uncommitted: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()
    already_merged_paths: frozenset[str] = frozenset()
    """The files to exclude because the base branch already contains their change."""
    reviewed_versions: tuple[PatchVersion, ...] = ()
    """Patches that the user has already reviewed, this branch's previous version first. Only new code is shown."""
    reviewed_name: str = ""
    base_branch_tip: str | None = None
    """The tip of the branch that the change would be merged into, if it is known."""
    mainline: BranchTip | None = None
    """The branch below a stack, if the change would be merged into another topic branch."""

    def list_base_commits(self) -> dict[str, str]:
        """Map each commit whose settings the change is held to, other than its head, to a name for messages."""
        commits = [(self.base_branch_tip, self.base_name)]
        if self.mainline:
            commits.append((self.mainline.tip, self.mainline.name))
        # A branch's name is misleading for the base commit if the settings have changed on that branch since.
        commits.append((self.base, str(self.base)[:10]))
        names: dict[str, str] = {}
        for commit, name in commits:
            if commit:
                names.setdefault(commit, name)
        return names


def build_commit_target(repo: Repo, head: str, name: str) -> Target:
    """Return a target that compares the commit `head`, displayed as `name`, with its first parent."""
    if head in repo.shallow_commits:
        commit_header = repo.run("cat-file", "commit", head).partition(b"\n\n")[0]
        if b"\nparent " in commit_header:
            raise JitriskError(
                f"this shallow clone lacks the parent of {name}, so there is no base. {UNSHALLOW_HINT}"
            )
    (node,) = graph.iter_commit_nodes(repo, "--max-count=1", revisions=[head])
    return Target(node.first_parent, head, "its parent" if node.parents else "nothing", name)


def build_range_target(repo: Repo, start: str, end: str) -> Target:
    """Return a target that compares the revision `end` with its merge base with the revision `start`."""
    head = _require_commit(repo, end)
    base_branch_tip = _require_commit(repo, start)
    base = repo.try_run("merge-base", base_branch_tip, head)
    if base is None and repo.shallow_commits:
        raise JitriskError(f"this shallow clone lacks the merge base of {start} and {end}. {UNSHALLOW_HINT}")
    if base is None:
        raise JitriskError(f"{start} and {end} share no history. Pass a different base.")
    return Target(base, head, start, end, base_branch_tip=base_branch_tip)


def build_branch_target(repo: Repo, head: str, names: Collection[str]) -> Target | None:
    """Return a target that compares `head` with the nearest other branch, or None if none shares its history.

    `names` are the local and remote names of the branch at `head`.
    """
    base = find_nearest_base(repo, head, names)
    if not base:
        return None
    return Target(
        base.id,
        head,
        base.branch_name,
        next(iter(names), "HEAD"),
        already_merged_paths=base.already_merged_paths,
        base_branch_tip=base.tip,
        mainline=base.mainline,
    )


def resolve_target(
    repo: Repo,
    revisions: str | None = None,
    *,
    base: str | None = None,
    staged: bool = False,
    worktree: bool = False,
    since: str | None = None,
) -> Target:
    """Return the target for the arguments of `jitrisk rank`. `revisions` is a commit or a range."""
    range_match = re.fullmatch(r"(.*?)\.{2,3}(.*)", revisions or "")
    if range_match and base:
        raise JitriskError(f"the range {revisions} already specifies a base. Leave out --base.")
    if (staged or worktree) and (revisions or (staged and worktree)):
        raise UsageError("a range, --staged and --worktree are mutually exclusive. Pass only one of them.")
    since_commit = None if since is None else _resolve_since(repo, since)
    base_revision = (range_match[1] or "HEAD") if range_match else base
    current_branch = None if base_revision or revisions else get_current_branch(repo)
    branch_names = [current_branch] if current_branch else []

    if staged or worktree:
        # The branch's commits are included only if `base` or `since` asks for a comparison that covers them.
        committed_target = None
        if base_revision:
            committed_target = build_range_target(repo, base_revision, "HEAD")
        elif since_commit:
            committed_target = _build_current_branch_target(repo, branch_names, since_commit, since)
        target = _build_uncommitted_target(repo, committed_target, worktree=worktree)
    elif range_match:
        target = build_range_target(repo, range_match[1] or "HEAD", range_match[2] or "HEAD")
    elif base:
        target = build_range_target(repo, base, revisions or "HEAD")
        merged = find_already_merged(repo, str(target.base), target.head, str(target.base_branch_tip))
        target = target._replace(base=merged.base, already_merged_paths=merged.paths)
    elif revisions:
        target = build_commit_target(repo, _require_commit(repo, revisions), revisions)
    else:
        target = _build_current_branch_target(repo, branch_names, since_commit, since)
    if not (since_commit and since):
        return target

    is_single_commit = revisions and not base_revision
    if is_single_commit:
        reviewed_version = PatchVersion(build_commit_target(repo, since_commit, since).base, since_commit)
    else:
        candidates = _iter_earlier_base_candidates(repo, since_commit, base_revision, branch_names)
        reviewed_version = find_earlier_version(
            repo, since_commit, PatchVersion(target.base, target.head), candidates
        )
    return target._replace(reviewed_versions=(reviewed_version,), reviewed_name=since)


def _iter_earlier_base_candidates(
    repo: Repo, earlier_head: str, base_revision: str | None, branch_names: list[str]
) -> Iterator[str | None]:
    """Yield the likely base of `earlier_head`. As a generator, this runs git only if the value is needed."""
    if base_revision:
        # `--fork-point` uses the reflog, so it finds the base even if `base_revision` has been rewritten.
        yield repo.try_run("merge-base", "--fork-point", "--end-of-options", base_revision, earlier_head)
    elif nearest_base := find_nearest_base(repo, earlier_head, branch_names):
        yield nearest_base.id


def _resolve_since(repo: Repo, since: str) -> str:
    """Return the id of the commit that the `--since` value names, or raise `JitriskError`."""
    if commit := repo.resolve_commit(since):
        return commit
    if re.fullmatch(r"\d+-\d+-\d+.*|yesterday|.*ago", since):
        raise JitriskError(f"--since takes a commit, not a date as in git. Try --since '@{{{since}}}'.")
    if repo.shallow_commits:
        hint = UNSHALLOW_HINT
    else:
        hint = "If a force push replaced it, try `git fetch origin FULL_ID`, or omit --since to rank the whole change."
    raise JitriskError(f"--since: '{since}' is not a commit in this repository. {hint}")


def _build_current_branch_target(
    repo: Repo, branch_names: list[str], since_commit: str | None, since_name: str | None
) -> Target:
    """Return the target for the checked-out branch.

    If the branch has no commits of its own, the target is `since_commit..HEAD`, or else the last commit.
    """
    head = _require_commit(repo, "HEAD")
    branch_target = build_branch_target(repo, head, branch_names)
    if branch_target and branch_target.base != head:
        return branch_target
    branch_name = next(iter(branch_names), None)
    may_lack_base_branch = bool(repo.shallow_commits) and not branch_target
    if since_commit and since_name and not may_lack_base_branch:
        range_target = build_range_target(repo, since_commit, "HEAD")
        return range_target._replace(base_name=since_name, head_name=branch_name or "HEAD")
    commit_target = build_commit_target(repo, head, "the last commit")
    if branch_name not in COMMON_MAINLINE_NAMES and (is_single_branch_clone(repo) or may_lack_base_branch):
        return commit_target._replace(diagnostics=(SingleBranchClone(branch_name),))
    return commit_target


def _build_uncommitted_target(repo: Repo, committed_target: Target | None, *, worktree: bool) -> Target:
    """Return a target for the staged changes or the work tree, plus the commits of `committed_target` if given."""
    head = repo.resolve_commit("HEAD")
    if committed_target:
        base, base_name = committed_target.base, committed_target.base_name
    else:
        base, base_name = head, "HEAD" if head else "nothing"
    snapshot_commit, skipped_paths = create_snapshot_commit(repo, head, worktree=worktree)
    return Target(
        base,
        snapshot_commit,
        base_name,
        head_name="the work tree" if worktree else "staged changes",
        is_uncommitted=True,
        diagnostics=(CleanFilterSkipped(skipped_paths),) if skipped_paths else (),
        base_branch_tip=committed_target.base_branch_tip if committed_target else None,
        mainline=committed_target.mainline if committed_target else None,
    )


def _require_commit(repo: Repo, revision: str) -> str:
    """Return the id of the commit that `revision` names, or raise `JitriskError`."""
    if commit := repo.resolve_commit(revision):
        return commit
    if revision == "HEAD":
        raise JitriskError("this branch has no commits yet. Create a commit, or use --staged.")
    hint = UNSHALLOW_HINT if repo.shallow_commits else "Check the spelling, or fetch it; paths go after `--`."
    raise UnknownRevisionError(revision, hint)
