"""The stages of a ranking, and the type of the callback that is notified when one begins."""

from collections.abc import Callable
from enum import StrEnum


class Stage(StrEnum):
    """Each value completes the hook's timeout message, "it was still ..."."""

    STARTING = "starting up"
    WAITING_FOR_GIT = "waiting for git"
    WAITING_FOR_LOCK = "waiting for the ranking of an earlier push"
    FINDING_BASE = "finding the base"
    OPENING_CACHE = "waiting for the cache"
    READING_HISTORY = "reading history"
    MATCHING_FIX_PATTERN = "matching fix_pattern against commit messages"
    """Begins once per commit, and only if `fix_pattern` is set, so a callback must handle it cheaply."""
    READING_CHANGE = "reading the change"
    COMPUTING_INTERDIFF = "comparing with what the remote has"
    SCORING = "scoring the change"
    COLLECTING_EVIDENCE = "gathering the reasons"


type ProgressCallback = Callable[[Stage], None]


def ignore_progress(_stage: Stage) -> None:
    """The default `ProgressCallback`."""
