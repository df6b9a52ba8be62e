"""The operations that a migration performs. Every format is parsed into these records."""

from collections.abc import Mapping
from enum import Enum, auto
from itertools import islice, product

from jitrisk.named_tuple import NamedTuple

UNKNOWN = "?"
"""Stands for a name, or a part of a name or of SQL text, that is computed at run time."""
MAX_VALUES = 1000
"""How many strings one expression can stand for."""
MAX_VALUE_LENGTH = 200_000
"""How many characters a variable can hold. Without a limit, repeated concatenation would grow exponentially."""


class Action(Enum):
    """What an operation does to its column or, if it has none, to its table."""

    CREATE = auto()
    CREATE_IF_ABSENT = auto()
    DROP = auto()
    RENAME = auto()
    RETYPE = auto()
    """Sets the column's type. This is reported unless the old type is known to be the same."""
    REDEFINE = auto()
    """Restates the column's definition. This is reported only if the old type is known to differ."""
    COPY = auto()
    """Fills the table from the table `other_name`."""
    TRUNCATE = auto()
    UNPARSED = auto()
    """A statement that may be destructive and cannot be parsed."""


class Operation(NamedTuple):
    action: Action
    line: int
    table: str = ""
    column: str = ""
    other_name: str = ""
    """The new name for `RENAME`, and the source table for `COPY`."""
    column_type: str = ""
    """The column's new type in a normalized form, or empty if it is unknown."""
    columns: Mapping[str, str] | None = None
    """The type of each column of a created table, or the words of a `COPY`'s select list. None if unknown or all."""
    category: str = ""
    """The word for the target in a notice, if it is not "table" or "column"."""
    is_state_only: bool = False
    """Whether it changes only Django's record of the schema, and not the database."""


def get_name_key(name: str) -> str:
    """Return the form of `name` in which two spellings of one table or column are equal."""
    schema, _, unqualified_name = name.lower().partition(".")
    return unqualified_name if unqualified_name and schema in ("public", "dbo", "main") else name.lower()


def combine_parts(parts: list[list[str]]) -> list[str]:
    """Return the concatenations of one value from each of `parts`."""
    count = min(
        MAX_VALUES, MAX_VALUE_LENGTH // (1 + sum(max(map(len, part), default=0) for part in parts)) + 1
    )
    return ["".join(values) for values in islice(product(*parts), count)]


def limit_variable_values(values: list[str]) -> list[str]:
    """Return `values`, or `UNKNOWN` if they exceed the limits for a variable."""
    return values if len(values) <= MAX_VALUES and sum(map(len, values)) <= MAX_VALUE_LENGTH else [UNKNOWN]
