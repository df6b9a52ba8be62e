"""Resolves each ref of a push to a `Target`, including the versions of it that the remote already has."""

from collections.abc import Iterator
from functools import cached_property

from jitrisk.diagnostics import EarlierVersionMissing
from jitrisk.errors import JitriskError
from jitrisk.git import outgoing
from jitrisk.git.base import COMMON_MAINLINE_NAMES, BranchBase, find_nearest_base, get_current_branch
from jitrisk.git.graph import CommitNode
from jitrisk.git.patch_versions import PatchVersion, find_earlier_version
from jitrisk.git.repo import Repo
from jitrisk.git.target import UNSHALLOW_HINT, Target
from jitrisk.integrations.hook.push import Push, RefUpdate, is_rewind

_BRANCH_PREFIX = "refs/heads/"
_TAG_PREFIX = "refs/tags/"
_MAX_BOUNDARY_CANDIDATES = 200
_MAX_BOUNDARY_VERSIONS = 8


class PushTargetResolver:
    def __init__(self, repo: Repo, push: Push) -> None:
        self._repo = repo
        self._remote = outgoing.find_remote_name(repo, push.destination)
        self._remote_object_ids = push.remote_object_ids
        object_ids = {update.new_id for update in push.updates}.union(push.remote_object_ids)
        commit_by_object_id = outgoing.peel_to_commits(repo, object_ids)
        # Replace tag ids by commit ids, and drop updates to other objects, such as a tag of a blob.
        self._updates = [
            update._replace(
                new_id=commit_by_object_id[update.new_id], old_id=commit_by_object_id.get(update.old_id or "")
            )
            for update in push.updates
            if update.new_id in commit_by_object_id
        ]
        self._unfetched_tip_by_ref = {
            update.remote_ref: update.old_id
            for update in push.updates
            if update.old_id and update.old_id not in commit_by_object_id
        }

    def iter_new_updates(self) -> Iterator[RefUpdate]:
        """Yield one update for each new tip or rewind. Skip a tag if another ref of the push contains its commit."""
        # A single update needs no deduplication, which walks all history if few remote refs are known.
        if len(self._updates) == 1:
            yield from self._updates
            return
        parent_ids = {parent for commit in self._new_commits.values() for parent in commit.parents}
        branch_updates = [update for update in self._updates if not update.remote_ref.startswith(_TAG_PREFIX)]
        tag_updates = [
            update
            for update in self._updates
            if update.remote_ref.startswith(_TAG_PREFIX) and update.new_id not in parent_ids
        ]
        remaining_ids = set(self._new_commits)
        for update in branch_updates + tag_updates:
            if update.new_id in remaining_ids:
                remaining_ids.remove(update.new_id)
                yield update
            elif is_rewind(self._repo, update):
                yield update

    @cached_property
    def _new_commits(self) -> dict[str, CommitNode]:
        """The commits of all updates that the remote lacks, by id."""
        tips = (update.new_id for update in self._updates)
        commits = outgoing.list_unpushed_commits(self._repo, self._remote, tips, self._remote_object_ids)
        return {commit.id: commit for commit in commits}

    def resolve_target(self, update: RefUpdate) -> Target | None:
        """Return the change to rank for `update`, or None if it neither adds nor removes commits after the base.

        If the ref shares no history with another ref, the base is an unnamed empty commit.
        """
        names = self._list_ref_names(update)
        base = self._find_base(update, names)
        excluded_ids = [*self._remote_object_ids, base.id] if base else self._remote_object_ids
        new_commits = outgoing.list_unpushed_commits(self._repo, self._remote, [update.new_id], excluded_ids)
        if not base and any(commit.id in self._repo.shallow_commits for commit in new_commits):
            raise JitriskError(f"this shallow clone lacks the base of {names[0]}. {UNSHALLOW_HINT}")
        if not new_commits and not (base and base.id != update.new_id and is_rewind(self._repo, update)):
            return None
        base = base or BranchBase(outgoing.create_empty_root_commit(self._repo), "")
        target = Target(
            base.id,
            update.new_id,
            base.branch_name,
            names[0],
            already_merged_paths=base.already_merged_paths,
            reviewed_name="the last push",
            base_branch_tip=base.tip,
            mainline=base.mainline,
        )
        if unfetched_tip := self._unfetched_tip_by_ref.get(update.remote_ref):
            return target._replace(diagnostics=(EarlierVersionMissing(unfetched_tip),))
        current_version = PatchVersion(base.id, update.new_id)
        pushed_versions = self._iter_pushed_versions(update, names, current_version, new_commits)
        return target._replace(reviewed_versions=tuple(pushed_versions))

    def _iter_pushed_versions(
        self,
        update: RefUpdate,
        names: list[str],
        current_version: PatchVersion,
        new_commits: list[CommitNode],
    ) -> Iterator[PatchVersion]:
        """Yield the remote's version of the ref, then the other pushed commits that `new_commits` descend from."""
        old_tip = update.old_id
        if old_tip and old_tip != current_version.base:
            yield find_earlier_version(
                self._repo, old_tip, current_version, self._iter_base_ids(old_tip, names)
            )

        covered_ids = {commit_id for commit_id in (old_tip, current_version.base) if commit_id}
        parent_ids = {parent for commit in new_commits for parent in commit.parents}
        boundary_ids = parent_ids - {commit.id for commit in new_commits} - covered_ids
        if not boundary_ids:
            return
        # `--independent` drops each commit that is an ancestor of another one.
        candidates = sorted(boundary_ids)[:_MAX_BOUNDARY_CANDIDATES]
        output = self._repo.try_run("merge-base", "--independent", *covered_ids, *candidates) or ""
        independent_ids = [commit_id for commit_id in output.split() if commit_id in boundary_ids]
        for commit_id in independent_ids[:_MAX_BOUNDARY_VERSIONS]:
            yield find_earlier_version(self._repo, commit_id, current_version)

    def _iter_base_ids(self, tip: str, names: list[str]) -> Iterator[str]:
        """Yield the nearest base of `tip`, if any. As a generator, this runs git only if it is consumed."""
        if base := find_nearest_base(self._repo, tip, names):
            yield base.id

    def _list_ref_names(self, update: RefUpdate) -> list[str]:
        """Return the short names of the ref: its remote name, then its local name."""
        refs = (update.remote_ref, update.local_ref)
        names = [ref.removeprefix(_BRANCH_PREFIX) for ref in refs if ref.startswith(_BRANCH_PREFIX)]
        if update.local_ref == "HEAD" and (branch := get_current_branch(self._repo)):
            names.append(branch)
        return names or [update.remote_ref.removeprefix("refs/").removeprefix("tags/")]

    def _list_possible_parents(self, update: RefUpdate) -> list[RefUpdate]:
        """Return the other updates whose new tips may provide the base of `update`.

        Two new branches must not be each other's base, or the commits that they share would never be ranked.
        So a new tip counts only if it is an ancestor, or on a mainline, which is compared with its old tip.
        """
        others = [other for other in self._updates if other.new_id != update.new_id]
        if not others:
            return []
        ancestor_ids = set()
        pending_ids = [update.new_id]
        while pending_ids:
            commit_id = pending_ids.pop()
            if commit_id in self._new_commits and commit_id not in ancestor_ids:
                ancestor_ids.add(commit_id)
                pending_ids += self._new_commits[commit_id].parents
        return [
            other
            for other in others
            if other.new_id in ancestor_ids
            or other.new_id not in self._new_commits
            or (other.old_id and other.remote_ref.removeprefix(_BRANCH_PREFIX) in COMMON_MAINLINE_NAMES)
        ]

    def _find_base(self, update: RefUpdate, names: list[str]) -> BranchBase | None:
        # The push is more recent than the remote-tracking refs, so override them: the other pushed branches
        # with their new tips, and this branch with its old tip.
        tips = {other.remote_ref: other.new_id for other in self._list_possible_parents(update)}
        if update.old_id:
            tips[update.remote_ref] = update.old_id
        tracking_prefix = f"refs/remotes/{self._remote or 'remote'}/"
        tip_overrides = {}
        for ref, tip in tips.items():
            branch = ref.removeprefix(_BRANCH_PREFIX)
            if ref.startswith(_BRANCH_PREFIX) and (ref == update.remote_ref or branch not in names):
                tip_overrides[tracking_prefix + branch] = tip
        if base := find_nearest_base(self._repo, update.new_id, names, tip_overrides):
            return base
        merge_base = update.old_id and self._repo.try_run("merge-base", update.old_id, update.new_id)
        return BranchBase(merge_base, "the remote") if merge_base else None
