"""Applies the user's pager and color settings for `git diff` to jitrisk's output."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress

from jitrisk.errors import JitriskError
from jitrisk.git.repo import GitError, Repo, build_config_environment
from jitrisk.named_tuple import NamedTuple

# Git's default escape sequence for each `color.diff.<slot>`.
_DEFAULT_COLORS = frozendict(
    commit="\x1b[33m", meta="\x1b[1m", frag="\x1b[36m", old="\x1b[31m", new="\x1b[32m"
)
_TRUE_VALUES = ("true", "yes", "on", "1")
_FALSE_VALUES = ("false", "no", "off", "0")
_SHELL_EXEC_FAILURE_STATUSES = (126, 127)  # The command is not executable, or was not found.


class DisplaySettings(NamedTuple):
    pager: str | None
    """The pager's shell command, or None to write to stdout directly."""
    colors: Mapping[str, str]
    """The escape sequence for each color slot. Empty if color is disabled."""


def read_display_settings(repo: Repo, *, color: str | None, use_pager: bool) -> DisplaySettings:
    """Return the pager and colors for stdout. `color` is `always`, `never`, `auto`, or None for git's config."""
    config = _read_display_config(repo)
    is_terminal = sys.stdout.isatty()
    pager = _find_pager_command(repo, config.get("pager.diff", "true")) if is_terminal and use_pager else None
    pager_rejects_color = pager is not None and config.get("color.pager", "true").lower() in _FALSE_VALUES
    if not _should_use_color(repo, color, is_terminal=is_terminal and not pager_rejects_color):
        return DisplaySettings(pager, {})
    custom_colors = {
        slot: repo.try_run("config", "--get-color", f"color.diff.{slot}") or ""
        for slot in _DEFAULT_COLORS
        if f"color.diff.{slot}" in config
    }
    return DisplaySettings(pager, _DEFAULT_COLORS | custom_colors)


def read_context_line_count(repo: Repo) -> int | None:
    """Return git's `diff.context`, or None if it is not set to a valid number."""
    value = repo.try_run("config", "--type=int", "--get", "diff.context") or ""
    return int(value) if value.isdecimal() else None


def _read_display_config(repo: Repo) -> dict[str, str]:
    """Return the `pager.diff`, `color.pager` and `color.diff.<slot>` entries. A key without a value is true."""
    output = repo.try_run("config", "-z", "--get-regexp", r"^(color\.(pager|diff\..*)|pager\.diff)$") or ""
    entries = (entry.partition("\n") for entry in output.split("\0"))
    return {key: value or "true" for key, _, value in entries}


def _should_use_color(repo: Repo, color: str | None, *, is_terminal: bool) -> bool:
    """Return whether to use color, according to `color`, else `NO_COLOR` and `FORCE_COLOR`, else git's config."""
    if color == "never" or (color is None and os.environ.get("NO_COLOR")):
        return False
    if color == "always" or (color is None and os.environ.get("FORCE_COLOR")):
        return True
    env = {"GIT_PAGER_IN_USE": "false"}  # An inherited value would enable color regardless of `is_terminal`.
    if color == "auto":
        env |= build_config_environment({"color.diff": "auto"})
    try:
        output = repo.run("config", "--get-colorbool", "color.diff", str(is_terminal).lower(), env=env)
    except GitError:  # `color.diff` or `color.ui` has an invalid value.
        return False
    return output.strip() == b"true"


def _find_pager_command(repo: Repo, diff_pager: str) -> str | None:
    """Return the pager's shell command, or None if paging is disabled.

    `diff_pager` is the value of `pager.diff`: a boolean, or a command that only `GIT_PAGER` overrides.
    """
    if diff_pager.lower() in _FALSE_VALUES:
        return None
    uses_default_pager = diff_pager.lower() in _TRUE_VALUES or "GIT_PAGER" in os.environ
    command = repo.try_run("var", "GIT_PAGER") if uses_default_pager else diff_pager
    return command if command and command != "cat" else None


def write_output(chunks: Iterable[bytes], pager: str | None) -> None:
    """Write `chunks` to the command `pager` and wait for it to exit, or to stdout if `pager` is None."""
    if pager is None:
        sys.stdout.buffer.writelines(chunks)
        return
    # These are git's defaults: less passes colors through, and exits if the output fits on one screen.
    env = {"LESS": "FRX", "LV": "-c", **os.environ, "GIT_PAGER_IN_USE": "true"}
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(pager, shell=True, stdin=subprocess.PIPE, env=env) as process,
    ):
        assert process.stdin
        # In less, Ctrl-C only cancels a search. If it ended this process, the shell and less would both read
        # from the terminal.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        process.stdin.writelines(chunks)
    if process.returncode in _SHELL_EXEC_FAILURE_STATUSES:
        raise JitriskError(f"cannot run the pager '{pager}'. Correct git's core.pager, or use --no-pager.")
