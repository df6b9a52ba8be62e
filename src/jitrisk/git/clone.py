"""A temporary clone for third-party tools, such as PyDriller, that write to the repository they read."""

from collections.abc import Iterator
from contextlib import contextmanager

from jitrisk.errors import JitriskError
from jitrisk.git.repo import PINNED_CONFIG, Repo
from jitrisk.git.temp_repo import init_temp_repo
from jitrisk.storage import temp_directories

# The tool runs git itself, and the user's global config must not change the output that it parses.
_CLONE_CONFIG = PINNED_CONFIG | {
    "blame.blankBoundary": "false",
    "blame.ignoreRevsFile": "",
    "color.ui": "false",
    "diff.noprefix": "false",
}


@contextmanager
def create_temporary_clone(repo: Repo) -> Iterator[str]:
    """Yield the directory of a repository that shares the objects of `repo`, and remove it on exit."""
    if repo.object_format != "sha1":
        raise JitriskError("PyDriller cannot read a SHA-256 repository. Omit `--labeller pydriller`.")
    directory = temp_directories.create_directory()
    try:
        init_temp_repo(repo, directory, _CLONE_CONFIG)
        yield directory
    finally:
        temp_directories.remove_directory(directory)
