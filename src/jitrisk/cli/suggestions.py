"""Adds "Did you mean" suggestions to command-line errors.

An unknown subcommand is passed to `rank` as a revision, so without these its error would be misleading.
"""

import os
import re
from collections.abc import Collection

from jitrisk.errors import JitriskError, UnknownRevisionError, find_closest_match

_CORRECTIONS = {
    "install": "hook install",
    "uninstall": "hook uninstall",
    "version": "--version",
    "help": "--help",
}
"""Words that users type as subcommands, and the correct arguments for each."""
_MIN_SIMILARITY = 0.75


def add_suggestion(error: JitriskError, first_argument: str, command_names: Collection[str]) -> JitriskError:
    """Return an error that suggests a correction to the command line, or `error` if there is none."""
    is_unknown_revision = isinstance(error, UnknownRevisionError)
    argument = error.revision if isinstance(error, UnknownRevisionError) else first_argument
    if argument == first_argument and argument not in command_names:
        match = find_closest_match(argument, [*command_names, *_CORRECTIONS], _MIN_SIMILARITY)
        if match:
            suggestion = _CORRECTIONS.get(match, match)
            return JitriskError(f"'{argument}' is not a command. Did you mean '{suggestion}'?")
    if is_unknown_revision and argument in command_names and first_argument.startswith("-"):
        return JitriskError(f"a command must precede its options. Put '{argument}' first.")
    if is_unknown_revision and os.path.exists(argument):
        return JitriskError(f"'{argument}' is a path, not a commit. Put `--` before it.")
    return error


def describe_unrecognized_arguments(arguments: list[str], help_text: str) -> str:
    """Return the error message for `arguments`, with a suggestion based on the command's `help_text`."""
    message = f"unrecognized arguments: {' '.join(arguments)}."
    first_argument = arguments[0]
    if first_argument.startswith("--"):
        known_options = sorted(set(re.findall(r"--[a-z][a-z-]+", help_text)))
        if match := find_closest_match(first_argument, known_options, _MIN_SIMILARITY):
            return f"{message} Did you mean '{match}'?"
    accepts_range = "A..B" in help_text
    if accepts_range and not first_argument.startswith("-"):
        return f"{message} Write a range as A..B, and paths after `--`."
    return message
