"""The input and the output of the functions that relate test files to changed files."""

from collections.abc import Collection
from enum import Enum, auto

from jitrisk.diff.reader import FileChange
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.suggested_tests.records import SuggestionReason


class ChangedSource(NamedTuple):
    """A changed file that tests may depend on: production code, or a fixture or helper."""

    file: FileChange
    risk: float
    function_names: Collection[str] = ()


class SignalType(Enum):
    CO_CHANGE = auto()
    RECENT_ACTIVITY = auto()
    FILE_NAME = auto()
    PATH = auto()
    DIRECTORY = auto()
    FUNCTION_IN_NAME = auto()
    FUNCTION_IN_CONTENT = auto()
    IDENTIFIER_IN_CONTENT = auto()


class Signal(NamedTuple):
    """One piece of evidence that `test_path` tests a changed file."""

    type: SignalType
    test_path: str
    strength: float
    """From 0 to 1."""
    reason: SuggestionReason | None = None
    """None if the evidence may order suggestions, but is too weak to justify one."""
