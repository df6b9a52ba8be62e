"""Creates temporary repositories that share another repository's objects."""

import os
from collections.abc import Mapping

from jitrisk.git.repo import Repo, encode_lines


def init_temp_repo(source: Repo, directory: str, config: Mapping[str, str] = frozendict()) -> dict[str, str]:
    """Initialize a repository in the empty `directory`, and return the variables that select it for `Repo.run`.

    It shares the objects and the shallow boundary of `source`, and has no refs, hooks or files.
    The entries of `config` are written to its config file in order. The caller removes `directory`.
    """
    git_dir = os.path.join(directory, ".git")
    objects_dir = os.path.join(git_dir, "objects")
    location_env = {"GIT_DIR": git_dir, "GIT_COMMON_DIR": git_dir, "GIT_WORK_TREE": directory}
    init_env = location_env | {
        "GIT_OBJECT_DIRECTORY": objects_dir,  # `source` may have redirected it to its temporary directory.
        "GIT_DEFAULT_REF_FORMAT": "files",  # The user's default may be reftable, which GitPython cannot read.
    }
    source.run("init", "--quiet", "--template=", f"--object-format={source.object_format}", env=init_env)
    with open(os.path.join(objects_dir, "info", "alternates"), "wb") as file:
        file.write(encode_lines([source.objects_dir]))
    if source.shallow_commits:
        with open(os.path.join(git_dir, "shallow"), "wb") as file:
            file.write(encode_lines(source.shallow_commits))
    for key, value in config.items():
        source.run("config", "--file", os.path.join(git_dir, "config"), key, value)
    return location_env
