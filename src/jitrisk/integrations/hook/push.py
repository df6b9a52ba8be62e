"""Parses the description of a push from git or a hook manager. Every push imports this, so keep it small."""

import os
import re

from jitrisk.errors import JitriskError
from jitrisk.git import outgoing
from jitrisk.git.graph import is_ancestor
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple

_UPDATE_LINE_PATTERN = re.compile("(.+) ([0-9a-f]{40,64}) ([^ ]+) ([0-9a-f]{40,64})")


class RefUpdate(NamedTuple):
    local_ref: str
    """The source side of the refspec: a ref, `HEAD` or any revision expression."""
    new_id: str
    remote_ref: str
    old_id: str | None
    """The current value of `remote_ref`, or None for a new ref. The object may be missing locally."""


class Push(NamedTuple):
    destination: str
    """The name or URL of the remote."""
    updates: list[RefUpdate]
    """Excludes deletions and `refs/notes/`."""
    remote_object_ids: list[str]
    """Objects that the remote is known to have."""


def parse_push(destination: str, text: str) -> Push:
    """Parse `text`, the lines that git writes to a pre-push hook's stdin."""
    updates = []
    remote_object_ids = []
    for line in filter(None, text.replace("\r", "").split("\n")):
        match = _UPDATE_LINE_PATTERN.fullmatch(line)
        if not match:
            raise JitriskError(f"'{line[:80]}' is not a line from `git push`. Forward the hook's stdin.")
        local_ref, new_id, remote_ref, old_id = match.groups()
        # Git writes an all-zero id for a ref that does not exist.
        is_creation = not old_id.strip("0")
        is_deletion = not new_id.strip("0")
        if not is_creation:
            remote_object_ids.append(old_id)
        if not is_deletion and not remote_ref.startswith("refs/notes/"):
            updates.append(RefUpdate(local_ref, new_id, remote_ref, None if is_creation else old_id))
    return Push(destination, updates, remote_object_ids)


def read_pre_commit_push() -> Push | None:
    """Return the push that the `PRE_COMMIT_*` variables describe, or None if they are not set.

    The pre-commit framework consumes the hook's stdin, and describes only the first ref in those variables.
    """
    local_ref = os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
    remote_ref = os.environ.get("PRE_COMMIT_REMOTE_BRANCH")
    if not (local_ref and remote_ref):
        return None
    new_id = os.environ.get("PRE_COMMIT_TO_REF") or local_ref
    old_id = os.environ.get("PRE_COMMIT_FROM_REF") or None
    destination = os.environ.get("PRE_COMMIT_REMOTE_NAME", "")
    return Push(destination, [RefUpdate(local_ref, new_id, remote_ref, old_id)], [old_id] if old_id else [])


def build_head_push(destination: str) -> Push:
    """Return a simulated push of the current branch to `destination`."""
    return Push(destination, [RefUpdate("HEAD", "HEAD", "HEAD", None)], [])


def is_rewind(repo: Repo, update: RefUpdate) -> bool:
    """Return whether `update` only removes commits from a ref, which reverts their edits."""
    old_id = update.old_id
    return old_id is not None and old_id != update.new_id and is_ancestor(repo, update.new_id, old_id)


def has_changes(repo: Repo, push: Push) -> bool:
    """Return False only if the remote certainly has every commit of `push`, and no ref is rewound."""
    remote = outgoing.find_remote_name(repo, push.destination)
    heads = [update.new_id for update in push.updates]
    new_commits = outgoing.list_unpushed_commits(repo, remote, heads, push.remote_object_ids, "--max-count=1")
    return bool(new_commits) or any(is_rewind(repo, update) for update in push.updates)
