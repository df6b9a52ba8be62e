"""Reads the SQL that a migration in another format contains."""

import re
from collections.abc import Iterable, Iterator

from jitrisk.checks.migration.operations import Operation
lazy from jitrisk.checks.migration.sql import iter_sql_operations

DESTRUCTIVE_WORD = r"(?i)drop|rename|alter|truncate"
"""Every SQL statement that gives a notice contains a match, so text without one is not tokenized."""


def iter_embedded_operations(scripts: Iterable[str], first_line: int, last_line: int) -> Iterator[Operation]:
    """Yield the operations of `scripts`, which are the values of an expression from `first_line` to `last_line`."""
    for script in scripts:
        if re.search(rf"{DESTRUCTIVE_WORD}|create|insert", script):
            for operation in iter_sql_operations(script, first_line):
                # An escape sequence or a variable can give a script more lines than its expression has.
                yield operation._replace(line=min(operation.line, last_line))
