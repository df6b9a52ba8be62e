"""Loads `.jitrisk.yml`. The YAML parser is imported only if that file exists."""

from jitrisk.config.versions import ConfigFile, read_config_files, select_config_file
from jitrisk.git.repo import Repo
from jitrisk.settings import CONFIG_FILE_NAMES, Settings


def load_settings(repo: Repo, *, commit: str | None = None, path: str | None = None) -> Settings:
    """Return the settings in `commit`, or in the work tree if `commit` is None.

    `path`, relative to the repository root, replaces the default file names.
    """
    if commit:
        return read_config_files(repo, [commit], path)[0].parse()
    names = [path] if path else CONFIG_FILE_NAMES
    return select_config_file(ConfigFile(name, repo.read_root_file(name)) for name in names).parse()
