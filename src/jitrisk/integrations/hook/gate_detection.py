"""Decides whether a gate applies to a push that the worker has failed to rank, or has not ranked yet.

The worker knows each ref's base, but may have crashed before it found one. So this module reads the settings
of every commit that is likely to be a base.
"""

import threading
from contextlib import suppress

from jitrisk.config.versions import ConfigFile, read_available_config_files, select_config_file
from jitrisk.git import outgoing
from jitrisk.git.repo import Repo, read_file_or_empty
from jitrisk.integrations.hook.push import Push
from jitrisk.settings import CONFIG_FILE_NAMES
lazy from jitrisk.git.base import COMMON_MAINLINE_NAMES

GIT_TIMEOUT_SECONDS = 5
"""If git hangs for this long, only the work tree's settings count."""


def read_work_tree_config() -> ConfigFile:
    """Return the config file without running git. Git starts a hook at the root of the work tree."""
    return select_config_file(ConfigFile(name, read_file_or_empty(name)) for name in CONFIG_FILE_NAMES)


def is_gate_set(push: Push) -> bool:
    """Return whether the work tree, a pushed commit, a commit that they start from or a mainline sets a gate."""
    with suppress(OSError):
        if read_work_tree_config().sets_gate(is_push=True):
            return True
    has_committed_gate = threading.Event()

    def search_commits() -> None:
        with suppress(Exception), Repo() as repo:
            files = read_available_config_files(repo, _list_revisions(repo, push))
            if any(file.sets_gate(is_push=True) for file in set(files.values())):
                has_committed_gate.set()

    thread = threading.Thread(target=search_commits, daemon=True)
    thread.start()
    thread.join(GIT_TIMEOUT_SECONDS)
    return has_committed_gate.is_set()


def _list_revisions(repo: Repo, push: Push) -> list[str]:
    remote = outgoing.find_remote_name(repo, push.destination)
    tips = [update.new_id for update in push.updates]
    new_commits = outgoing.list_unpushed_commits(repo, remote, tips, push.remote_object_ids)
    boundary_ids = {parent for commit in new_commits for parent in commit.parents}
    boundary_ids -= {commit.id for commit in new_commits}
    mainline_refs = [
        f"refs/remotes/{remote_name}/{branch}"
        for remote_name in {remote or "origin", "origin", "upstream"}
        for branch in ("HEAD", *COMMON_MAINLINE_NAMES)
    ]
    return list({*tips, *boundary_ids, *mainline_refs})
