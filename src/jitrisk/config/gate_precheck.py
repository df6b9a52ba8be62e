"""Detects whether a checkout configures a gate, for a run that failed before loading the target branch's settings."""

import re
from contextlib import suppress
from pathlib import Path

from jitrisk.settings import CONFIG_FILE_NAMES, GATE_CONDITIONS

# A regular expression replaces the parser, because a syntax error elsewhere in the file may be why the run failed.
# action/rank.sh has the same pattern, for the case that jitrisk could not be installed.
_GATE_SETTING = rf"""(?im)^fail[-_ ]on *:(?:[\s"'\[-]|#.*\n)*(?:{"|".join(GATE_CONDITIONS)})(?![\w:])"""


def is_gate_configured(directory: Path, config_path: str | None) -> bool:
    """Return whether the config file in `directory` sets `fail_on`. `config_path` replaces the default names."""
    for name in [config_path] if config_path else CONFIG_FILE_NAMES:
        with suppress(OSError):
            if (file := directory / name).is_file():
                return has_gate_setting(file.read_bytes())
    return False


def has_gate_setting(content: bytes) -> bool:
    """Return whether the config file `content` sets `fail_on`, even if it is invalid."""
    # Removing NUL bytes makes ASCII text match even if it was saved as UTF-16.
    return bool(re.search(_GATE_SETTING, content.replace(b"\0", b"").decode("ascii", "ignore")))
