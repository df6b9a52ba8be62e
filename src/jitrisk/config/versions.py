"""Reads `.jitrisk.yml` from several commits at once, so that a change can be held to each version's gate."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product

from jitrisk.errors import JitriskError
from jitrisk.git.repo import GitError, Repo
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import CONFIG_FILE_NAMES, Settings, remove_coverage_condition
lazy from jitrisk.config.parser import parse_settings

# For a file that does not parse. Any value but "off" counts, so that a misspelled gate is still a gate.
_GATE_SETTING = rb"""(?im)^[^#\n]*?\bfail[-_ ]on["' \t]*:(?![\s"'\[]*(?:never|off|false|no|none)\b)"""


class ConfigFile(NamedTuple):
    """One version of the config file. The default instance stands for a version without one."""

    name: str = CONFIG_FILE_NAMES[0]
    content: bytes = b""

    def parse(self) -> Settings:
        return parse_settings(self.content, self.name) if self.content else Settings()

    def sets_gate(self, *, is_push: bool = False) -> bool:
        """Return whether the file sets `fail_on`, even if it is invalid. With `is_push`, `untested` does not count."""
        # Removing NUL bytes makes ASCII text match even if it was saved as UTF-16.
        text = self.content.replace(b"\0", b"")
        if b"fail" not in text.lower():  # This avoids importing the YAML parser.
            return False
        try:
            gate = self.parse().fail_on
        except JitriskError:
            return bool(re.search(_GATE_SETTING, text))
        return (remove_coverage_condition(gate) if is_push else gate) is not None


def select_config_file(files: Iterable[ConfigFile]) -> ConfigFile:
    """Return the file that applies among one version's `files`, which are in the order of `CONFIG_FILE_NAMES`."""
    return next((file for file in files if file.content), ConfigFile())


def read_config_files(repo: Repo, revisions: Sequence[str], path: str | None = None) -> list[ConfigFile]:
    """Return the config file of each of `revisions`, which need not exist. `path` replaces the default names."""
    names = [path] if path else CONFIG_FILE_NAMES
    contents = iter(_read_files(repo, [f"{revision}:{name}" for revision, name in product(revisions, names)]))
    return [select_config_file([ConfigFile(name, next(contents)) for name in names]) for _ in revisions]


def _read_files(repo: Repo, object_names: Sequence[str]) -> list[bytes]:
    """Return the content of each `revision:path`, following symlinks as a work tree would. Empty if it is no file."""
    responses = repo.query_objects(object_names, "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
    # The header is `<name> missing`, or a type and a size. A broken symlink has a type such as `dangling`.
    return [content if header.startswith(b"blob ") else b"" for header, content in responses]


def read_available_config_files(repo: Repo, revisions: Sequence[str]) -> dict[str, ConfigFile]:
    """Map each of `revisions` to its config file, omitting those whose file a partial clone lacks."""
    try:
        return dict(zip(revisions, read_config_files(repo, revisions), strict=True))
    except GitError:  # Before 2.45, git exits at the first blob that it would have to fetch.
        files = {}
        for revision in revisions:
            with suppress(GitError):
                [files[revision]] = read_config_files(repo, [revision])
        return files
