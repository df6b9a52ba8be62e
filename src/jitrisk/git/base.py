"""Detects a branch's parent branch and the commit at which it forked from that branch.

The commit graph cannot distinguish a parent branch from a child branch, because both share commits with
the branch. The reflogs can. Where they do not, the base is the one that leaves more commits to rank.

A mainline is a branch that changes are merged into, such as `main`. All other branches are topic branches.
"""

import re
from collections.abc import Collection, Mapping
from itertools import chain, pairwise

from jitrisk.git import reflog
from jitrisk.git.graph import is_ancestor, iter_commit_nodes, parse_timestamp
from jitrisk.git.reflog import ReflogEntry
from jitrisk.git.repo import Repo, encode_lines
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.git.already_merged import find_already_merged

COMMON_MAINLINE_NAMES = ("main", "master", "trunk", "develop")
_RELEASE_NAME_PATTERN = (
    r"(?:(?:release|stable|maint|support)s?[-/]v?\d.*|v?\d+\.[\dx.]+(?:-stable)?|stable|maint)"
)
# Users and CI systems fetch pull requests into these refs. Each is a copy of a branch, often the ranked one.
_PULL_REQUEST_REF_PATTERN = (
    r"(?i)refs/\w+/(?:.+/)?(?:pr|mr|pulls?|(?:pull|merge)[-_]requests?)[-/]\d+(?:/\w+)?"
)
_MAX_FORK_POINT_CANDIDATES = 8
_MAX_REFLOG_COUNT = 300
# These four match reflog messages.
_PUSH_MESSAGE = "update by push"
_CREATED_PREFIX = "branch: Created from "
_RENAMED_PREFIX = "Branch: renamed refs/heads/"
_NEW_COMMIT_PATTERN = re.compile(r"commit|cherry-pick|revert|am:|(merge|pull).*: Merge made|.*\(finish\)")


class BranchTip(NamedTuple):
    name: str
    tip: str


class BranchBase(NamedTuple):
    """The commit against which a branch is ranked."""

    id: str
    branch_name: str
    """The parent branch, such as `origin/main`."""
    already_merged_paths: frozenset[str] = frozenset()
    """The files whose change the parent branch already contains."""
    tip: str | None = None
    """The current tip of the parent branch."""
    mainline: BranchTip | None = None
    """The nearest mainline, if the parent is a topic branch."""


class _Branch(NamedTuple):
    ref: str
    tip: str
    remote: str
    """Empty for a local branch."""
    name: str
    timestamp: int

    @property
    def short_ref(self) -> str:
        return f"{self.remote}/{self.name}" if self.remote else self.name

    @property
    def is_release(self) -> bool:
        return bool(re.fullmatch(_RELEASE_NAME_PATTERN, self.name))


class _CommitOwnership(NamedTuple):
    """What the reflogs show about the commits that belong to the ranked branch."""

    owned_commits: Collection[str] = ()
    """Commits that were created on the branch, or that were the tip of one of its remote copies."""
    stack_parents: Collection[tuple[str, str]] = ()
    """Each (ref, commit) where `ref` has an owned commit as a lower branch of a stack, or in `upstream`."""
    start_commits: Collection[str] = ()
    """Commits of other branches at which the branch was created."""


def get_current_branch(repo: Repo) -> str | None:
    """Return the name of the checked-out branch, or None if HEAD is detached."""
    ref = repo.try_run("symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def list_open_branch_refs(repo: Repo) -> list[str]:
    """Return the refs of the topic branches of `origin`, or else of all remotes, or else the local ones."""
    branches_by_ref, default_names = _read_branches(repo)
    branches = list(branches_by_ref.values())
    mainline_names = _find_mainline_names(repo, branches, default_names)
    branches = (
        [branch for branch in branches if branch.remote == "origin"]
        or [branch for branch in branches if branch.remote]
        or branches
    )
    return [branch.ref for branch in branches if branch.name not in mainline_names and not branch.is_release]


def is_single_branch_clone(repo: Repo) -> bool:
    """Return whether `repo` is a `--single-branch` clone, where a topic branch looks like the default branch."""
    refspecs = repo.try_run("config", "--get-regexp", r"^remote\..*\.fetch$")
    return bool(refspecs and "*" not in refspecs)


def find_nearest_base(
    repo: Repo, head: str, names: Collection[str], remote_tips: Mapping[str, str] | None = None
) -> BranchBase | None:
    """Return the merge base of `head` with the nearest other branch, or None if no branch shares its history.

    `names` are the local and remote names of the branch at `head`. `remote_tips` maps remote-tracking refs to
    the tips that a push reports, which override the stored ones.

    Remote branches are candidates, and so are local branches unless a remote has a mainline. For a mainline,
    only its remote copies are candidates. The base is `head` itself if the branch has no commits of its own.
    Commits that the parent branch has merged under other ids count as part of the base.
    """
    stored_branches, default_names = _read_branches(repo)
    pushed_branches = {ref: _parse_branch(ref, tip) for ref, tip in (remote_tips or {}).items()}
    branches = list((stored_branches | pushed_branches).values())

    mainline_names = _find_mainline_names(repo, branches, default_names)
    # A push to a release branch that exists on the remote is treated like a push to `main`.
    mainline_names += [
        branch.name for branch in pushed_branches.values() if branch.name in names and branch.is_release
    ]
    mainlines = [branch for name in mainline_names for branch in branches if branch.name == name]
    if any(branch.remote for branch in mainlines):
        branches = [branch for branch in branches if branch.remote]
        mainlines = [branch for branch in mainlines if branch.remote]

    remote_copies = [branch for branch in mainlines if branch.remote and branch.name in names]
    is_mainline = remote_copies or (mainlines and mainlines[0].name in names)
    other_mainlines = [branch for branch in mainlines if branch.name not in names]
    if is_mainline:
        nearest = _find_parent_branch(repo, head, remote_copies, [], _CommitOwnership())
    else:
        topics = [
            branch
            for branch in branches
            if branch.name not in mainline_names and not re.fullmatch(_PULL_REQUEST_REF_PATTERN, branch.ref)
        ]
        topics, ownership = _select_parent_candidates(
            repo, head, names, topics, stored_branches, pushed_branches
        )
        nearest = _find_parent_branch(repo, head, other_mainlines, topics, ownership)
    if not nearest:
        return None

    fork_point, parent = nearest
    is_stacked = parent not in mainlines and not parent.is_release
    mainline = _find_nearest_mainline(repo, head, other_mainlines) if is_stacked else None
    # In a forked repository, `upstream` merges a change before `origin` has it, so check every remote's copy.
    parent_tips = (
        branch.tip for branch in branches if branch.name == parent.name and branch.tip != fork_point
    )
    for tip in dict.fromkeys(parent_tips):
        merged = find_already_merged(repo, fork_point, head, tip)
        if merged.base != fork_point or merged.paths:
            return BranchBase(merged.base, parent.short_ref, merged.paths, parent.tip, mainline)
    return BranchBase(fork_point, parent.short_ref, tip=parent.tip, mainline=mainline)


def _find_nearest_mainline(repo: Repo, head: str, mainlines: list[_Branch]) -> BranchTip | None:
    if len({branch.tip for branch in mainlines}) > 1:
        nearest = _find_parent_branch(repo, head, mainlines, [], _CommitOwnership())
        mainlines = [nearest[1]] if nearest else mainlines
    return BranchTip(mainlines[0].short_ref, mainlines[0].tip) if mainlines else None


def _select_parent_candidates(
    repo: Repo,
    head: str,
    names: Collection[str],
    topics: list[_Branch],
    stored_branches: Mapping[str, _Branch],
    pushed_refs: Collection[str],
) -> tuple[list[_Branch], _CommitOwnership]:
    """Return the branches in `topics` that could be the parent of the branch `names`, and its commit ownership.

    Each candidate is repeated for its former tips. The ownership distinguishes parents from children and copies.
    """
    # In a forked repository, the branch of the same name in `upstream` is the merge target, not a copy.
    has_origin = any(branch.remote == "origin" for branch in stored_branches.values())
    upstream_refs = {
        branch.ref
        for branch in topics
        if has_origin and branch.remote == "upstream" and branch.ref not in pushed_refs
    }
    candidates = {
        branch.ref: branch for branch in topics if branch.name not in names or branch.ref in upstream_refs
    }
    if not candidates:
        return [], _CommitOwnership()

    copies = {
        ref: branch
        for ref, branch in stored_branches.items()
        if branch.name in names and ref not in candidates
    }
    branch_reflog = reflog.read_entries(repo, copies)
    former_names = {
        entry.message.removeprefix(_RENAMED_PREFIX).split()[0]
        for entry in branch_reflog
        if entry.message.startswith(_RENAMED_PREFIX)
    }
    for ref, branch in list(candidates.items()):
        if branch.remote and branch.name in former_names:
            copies[ref] = candidates.pop(ref)

    # After a parent is rebased, a branch that is stacked on it still descends from one of its former tips.
    stored_refs = [ref for ref in candidates if ref in stored_branches]
    stored_refs.sort(key=lambda ref: -stored_branches[ref].timestamp)
    candidate_reflog = reflog.read_entries(repo, set(stored_refs[:_MAX_REFLOG_COUNT]))
    former_tips = [candidates[entry.ref]._replace(tip=entry.commit) for entry in candidate_reflog]

    ownership = _find_ownership(head, copies, branch_reflog)
    stack_parents = {
        (ref, commit)
        for ref, commit in _find_stack_parents(branch_reflog, candidate_reflog)
        if commit in ownership.owned_commits
    } | {
        (ref, branch.tip) for ref, branch in candidates.items() if ref in pushed_refs or branch.name in names
    }
    return [*candidates.values(), *former_tips], ownership._replace(stack_parents=stack_parents)


def _parse_branch(ref: str, tip: str, timestamp: int = 0) -> _Branch:
    _, namespace, name = ref.split("/", 2)
    remote = ""
    if namespace == "remotes":
        remote, _, name = name.partition("/")
    return _Branch(ref, tip, remote, name, timestamp)


def _read_branches(repo: Repo) -> tuple[dict[str, _Branch], list[str]]:
    """Return all local and remote-tracking branches by ref, and the names of the remotes' default branches."""
    format_option = "--format=%(refname) %(objectname) %(symref) %(committerdate:unix)"
    output = repo.try_run("for-each-ref", format_option, "refs/remotes", "refs/heads") or ""
    branches = {}
    default_refs = []
    for line in filter(None, output.split("\n")):
        ref, tip, symref_target, timestamp = line.split(" ")
        if not symref_target:
            branches[ref] = _parse_branch(ref, tip, parse_timestamp(timestamp))
        elif ref.endswith("/HEAD"):
            default_refs.append(symref_target)
    return branches, [branches[ref].name for ref in default_refs if ref in branches]


def _find_mainline_names(repo: Repo, branches: list[_Branch], default_names: list[str]) -> list[str]:
    """Return the names of the mainlines among `branches`, with the default branch first."""
    existing_names = {branch.name for branch in branches}
    candidate_names = dict.fromkeys([*default_names, *COMMON_MAINLINE_NAMES])
    if mainline_names := [name for name in candidate_names if name in existing_names]:
        return mainline_names
    # Fall back to the local branch that was created by the initial commit or by the clone.
    local_names_by_ref = {branch.ref: branch.name for branch in branches if not branch.remote}
    initial_names = [
        local_names_by_ref[entry.ref]
        for entry in reflog.read_entries(repo, local_names_by_ref)
        if entry.message.startswith(("commit (initial)", "clone"))
    ]
    return initial_names[-1:]


def _find_ownership(
    head: str, copies: Mapping[str, _Branch], branch_reflog: list[ReflogEntry]
) -> _CommitOwnership:
    """Return the `owned_commits` and `start_commits` of the branch at `head`.

    `copies` holds the branch's local and remote-tracking refs, and `branch_reflog` their reflog entries.
    """
    remote_tips = {branch.tip for branch in copies.values() if branch.remote}
    owned_commits = {head, *remote_tips}
    copy_names = {name for branch in copies.values() for name in (branch.ref, branch.short_ref)}
    inherited_commits: set[str] = set()
    for ref, commit, _, message in branch_reflog:
        if message.startswith(_CREATED_PREFIX):
            if message.removeprefix(_CREATED_PREFIX) in copy_names:
                owned_commits.add(commit)
            else:
                inherited_commits.add(commit)
        elif copies[ref].remote or (
            _NEW_COMMIT_PATTERN.match(message) and not message.endswith(f" onto {commit}")
        ):
            owned_commits.add(commit)
    # A branch that is created at the fetched tip of its own remote copy has not started from another branch.
    pushed_commits = {entry.commit for entry in branch_reflog if entry.message == _PUSH_MESSAGE}
    start_commits = inherited_commits - (remote_tips - pushed_commits)
    return _CommitOwnership(owned_commits - start_commits, start_commits=start_commits)


def _find_stack_parents(
    branch_reflog: list[ReflogEntry], candidate_reflog: list[ReflogEntry]
) -> set[tuple[str, str]]:
    """Return each (ref, commit) where a former tip of the branch was pushed to `ref` after the branch moved on.

    Such a push creates a lower branch of a stack, whereas pushing the current tip only creates a copy.
    """
    local_entries = [entry for entry in branch_reflog if entry.ref.startswith("refs/heads/")]
    tip_intervals = {
        older.commit: (older.timestamp, newer.timestamp) for newer, older in pairwise(local_entries)
    }
    stack_parents = set()
    for entry in candidate_reflog:
        if entry.message == _PUSH_MESSAGE and entry.commit in tip_intervals:
            start_time, end_time = tip_intervals[entry.commit]
            # Timestamps are whole seconds. If all three are equal, assume a copy, so that more code is ranked.
            if entry.timestamp > start_time and entry.timestamp >= end_time:
                stack_parents.add((entry.ref, entry.commit))
    return stack_parents


def _find_parent_branch(
    repo: Repo, head: str, mainlines: list[_Branch], topics: list[_Branch], ownership: _CommitOwnership
) -> tuple[str, _Branch] | None:
    """Return the nearest fork point of `head` that is on a parent branch, and that branch.

    Each iteration examines the nearest fork point. If the `topics` that contain it are children or copies of
    the branch at `head`, they are discarded, and the search continues with an older fork point.
    """
    while tips := {branch.tip for branch in mainlines + topics}:
        fork_point = _find_fork_point(repo, head, tips)
        if not fork_point:
            break
        is_owned = fork_point in ownership.owned_commits
        branches_at_fork = [branch for branch in mainlines + topics if branch.tip == fork_point]

        # A long-lived branch is a parent regardless of the reflogs. Prefer one whose tip is the fork point.
        long_lived_parents = chain(
            (
                branch
                for branch in branches_at_fork
                if branch in mainlines or (branch.is_release and not is_owned)
            ),
            (branch for branch in mainlines if is_ancestor(repo, fork_point, branch.tip)),
        )
        if parent := next(long_lived_parents, None):
            return fork_point, parent

        # If only merge commits are unique to `head`, the nearest branch is a copy of this one.
        # CI systems create such merges, and check branches out under other names.
        has_unique_commits = bool(_list_unique_commits(repo, head, tips, "--no-merges", "--max-count=1"))
        # This differs from `fork_point` if the other branch was merged into this one.
        first_parent_fork = _find_first_parent_fork(repo, head, fork_point) if has_unique_commits else None
        is_start = first_parent_fork in ownership.start_commits
        if has_unique_commits and branches_at_fork:
            for branch in branches_at_fork:
                if (branch.ref, fork_point) in ownership.stack_parents:
                    return fork_point, branch
            if is_start or (
                first_parent_fork == fork_point
                and not _extends_owned_commit(repo, fork_point, mainlines, ownership)
            ):
                return fork_point, branches_at_fork[0]

        descendants = _find_descendants(repo, fork_point, {branch.tip for branch in topics}) | {fork_point}
        containing_branch = next((branch for branch in topics if branch.tip in descendants), None)
        if not containing_branch:  # A shallow clone may lack the commits between the fork point and the tip.
            return fork_point, _Branch(ref="", tip=fork_point, remote="", name=fork_point[:10], timestamp=0)
        # Both branches have commits after the fork point, so only the reflog can show which is the parent.
        if is_start:
            return fork_point, containing_branch
        topics = [branch for branch in topics if branch.tip not in descendants]
    return None


def _find_first_parent_fork(repo: Repo, head: str, fork_point: str) -> str | None:
    """Return the newest commit in the first-parent history of `head` that is reachable from `fork_point`."""
    commits = list(iter_commit_nodes(repo, "--first-parent", revisions=[head, f"^{fork_point}"]))
    return commits[-1].first_parent if commits else head


def _extends_owned_commit(
    repo: Repo, commit: str, mainlines: list[_Branch], ownership: _CommitOwnership
) -> bool:
    """Return whether `commit` is an owned commit or was built on one that no mainline has, as a child's are."""
    history = _list_unique_commits(repo, commit, {branch.tip for branch in mainlines}, "--first-parent")
    return any(ancestor in ownership.owned_commits for ancestor in history)


def _find_fork_point(repo: Repo, head: str, tips: Collection[str]) -> str | None:
    """Return the commit that `head` shares with any of `tips` and that minimizes the size of `commit..head`."""
    lines = _list_unique_commits(repo, head, tips, "--boundary", "--timestamp")
    if not lines:
        return head
    boundary = [
        (int(timestamp), commit[1:]) for timestamp, commit in map(str.split, lines) if commit[0] == "-"
    ]
    candidates = [commit for _, commit in sorted(boundary, reverse=True)[:_MAX_FORK_POINT_CANDIDATES]]
    if len(candidates) > 1:
        return min(
            candidates, key=lambda commit: int(repo.run("rev-list", "--count", f"{commit}..{head}", "--"))
        )
    return candidates[0] if candidates else None


def _list_unique_commits(repo: Repo, head: str, tips: Collection[str], *options: str) -> list[str]:
    """Return the lines of `git rev-list <options>` for the commits reachable from `head` but not from `tips`."""
    revisions = encode_lines([head, *(f"^{tip}" for tip in tips)])
    return repo.run("rev-list", *options, "--stdin", input=revisions).decode().splitlines()


def _find_descendants(repo: Repo, commit: str, tips: Collection[str]) -> set[str]:
    """Return the descendants of `commit` that are reachable from `tips`.

    This traverses the graph once, whereas `--contains` would traverse it once per tip.
    """
    revisions = encode_lines([*tips, f"^{commit}"])
    return set(repo.run("rev-list", "--ancestry-path", "--stdin", input=revisions).decode().split())
