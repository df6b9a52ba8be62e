"""Decides which files the backtest, hotspots and data sets count as source code."""

import re

from jitrisk.diff.classification import classify_by_path, is_in_scope
from jitrisk.languages.registry import detect_language
from jitrisk.settings import Settings

_BUILD_SCRIPTS = frozenset(("setup.py", "noxfile.py", "build.rs", "gulpfile.js", "gruntfile.js"))
_CONFIG_FILE_NAME = r"\..*|.*\.config\.[cm]?[jt]s"


def is_source_file(path: str, settings: Settings) -> bool:
    """Return whether `path` is a program file that is within `settings.paths` and is not excluded."""
    return (
        is_program_file(path) and is_in_scope(path, settings.paths) and not classify_by_path(path, settings)
    )


def is_program_file(path: str) -> bool:
    """Return whether `path` is in a programming language, and is neither configuration nor a build script."""
    name = path.rpartition("/")[2].lower()
    return detect_language(path).is_program and not (
        name in _BUILD_SCRIPTS or re.fullmatch(_CONFIG_FILE_NAME, name)
    )
