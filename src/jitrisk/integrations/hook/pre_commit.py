"""Keeps the gate effective when jitrisk is an entry in the config of the pre-commit framework.

The framework describes only the first ref of a push to its entries. It passes every ref to `pre-push.legacy`,
so `jitrisk hook install` puts the script there.
"""

import os
import shlex
import sys

from jitrisk.git import outgoing
from jitrisk.git.hooks import find_hooks_directory
from jitrisk.git.repo import Repo
from jitrisk.integrations.hook import install, managers
from jitrisk.integrations.hook.gate_detection import is_gate_set
from jitrisk.integrations.hook.push import Push
from jitrisk.integrations.hook.run import check_push
from jitrisk.integrations.hook.worker_process import EntryPoint
from jitrisk.text import sanitize_line


def check_entry(push: Push, run_worker: EntryPoint) -> bool:
    """Like `check_push`, for a `push` of which only the first ref is known."""
    if _is_script_installed():
        return False  # The script has already ranked every ref, and its exit status counts.
    return check_push(push, run_worker) or _check_hidden_refs(push)


def _is_script_installed() -> bool:
    with Repo() as repo:
        hook = managers.find_installed_hook(find_hooks_directory(repo).path)
    return bool(hook and os.access(hook, os.X_OK))


def _check_hidden_refs(push: Push) -> bool:
    """Return whether the gate blocks `push` because it may include unranked commits, and print why if so."""
    with Repo() as repo:
        if not (is_gate_set(push) and _has_other_unpushed_commits(repo, push)):
            return False
    program = sanitize_line(shlex.quote(install.find_program_path() or "jitrisk"))
    print(
        "jitrisk: push stopped, because fail_on is set and pre-commit passes on only the first ref of a push.",
        f"To rank every ref, run once: {program} hook install",
        "To go ahead anyway: JITRISK_SKIP=1 git push",
        sep="\n",
        file=sys.stderr,
    )
    return True


def _has_other_unpushed_commits(repo: Repo, push: Push) -> bool:
    """Return whether any ref has a commit that is neither on the remote nor in the known part of `push`."""
    remote = outgoing.find_remote_name(repo, push.destination)
    known_commits = [*push.remote_object_ids, *(update.new_id for update in push.updates)]
    ref_options = ("--exclude=refs/stash", "--exclude=refs/notes/*", "--all")
    return bool(
        outgoing.list_unpushed_commits(repo, remote, [], known_commits, "--max-count=1", *ref_options)
    )
