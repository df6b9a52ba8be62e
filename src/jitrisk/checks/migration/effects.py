"""Reduces a migration's operations to their effect on the tables and columns that existed before it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from jitrisk.checks.facts import Fact, FactIterator
from jitrisk.checks.migration.history import Columns
from jitrisk.checks.migration.operations import UNKNOWN, Action, Operation, get_name_key
from jitrisk.checks.records import NoticeType

_NOTICE_TYPES = frozendict(
    {
        Action.DROP: NoticeType.MIGRATION_DROPS,
        Action.TRUNCATE: NoticeType.MIGRATION_DROPS,
        Action.RENAME: NoticeType.MIGRATION_RENAMES,
        Action.RETYPE: NoticeType.MIGRATION_RETYPES,
        Action.REDEFINE: NoticeType.MIGRATION_RETYPES,
    }
)


@dataclass(eq=False)
class _Table:
    """A table, which keeps its identity when it is renamed."""

    original_name: str
    is_new: bool = False
    """Whether this migration creates the table, which then has no data to lose."""
    may_exist: bool = False
    """Whether it is created with `IF NOT EXISTS`."""
    is_dropped: bool = False
    is_renamed: bool = False
    columns: Mapping[str, str] | None = None
    """The types of a created table's columns."""
    new_columns: set[str] = field(default_factory=set)
    changed_columns: set[str] = field(default_factory=set)
    source: _Table | None = None
    """The table that existed before the migration and whose rows this one holds."""
    copied_words: Mapping[str, str] | None = None
    """The words of the select list that read `source`, or None if it read every column."""


def iter_effects(
    operations: Sequence[Operation], get_columns: Callable[[str], Columns], *, is_setup_script: bool = False
) -> FactIterator:
    """Yield what `operations` drop, rename or retype. `get_columns` returns a table's columns before them.

    With `is_setup_script`, dropping a table that is then created, and emptying a table, give no fact.
    """
    operations = [operation for operation in operations if not operation.is_state_only]
    tables: dict[str, _Table] = {}
    candidates = [
        (operation, table) for operation in operations if (table := _apply_operation(operation, tables))
    ]
    created_names = {
        get_name_key(operation.table)
        for operation in operations
        if operation.action in (Action.CREATE, Action.CREATE_IF_ABSENT) and not operation.column
    }
    for operation, table in candidates:
        action, key = operation.action, get_name_key(table.original_name)
        if table.is_new or (is_setup_script and action == Action.TRUNCATE):
            continue
        if action == Action.DROP and not operation.column and UNKNOWN not in key:
            successor = tables.get(key)
            if successor is None and key in created_names and not (table.may_exist or table.is_renamed):
                continue  # The migration clears the name for a temporary table.
            if successor and _is_rebuild(table, successor, get_columns):
                for change in _iter_rebuild_changes(table, successor, get_columns(table.original_name)):
                    yield _build_fact(change), operation.line
                continue
            if is_setup_script and key in created_names:
                continue
            operation = operation._replace(table=table.original_name)
        elif action == Action.RENAME and not operation.column and table.is_dropped:
            continue
        elif operation.column_type and action in (Action.RETYPE, Action.REDEFINE):
            _, old_type = get_columns(table.original_name).get(operation.column.lower(), ("", ""))
            if old_type == operation.column_type or (action == Action.REDEFINE and not old_type):
                continue
        elif action == Action.REDEFINE:
            continue
        yield _build_fact(operation), operation.line


def _apply_operation(operation: Operation, tables: dict[str, _Table]) -> _Table | None:
    """Update `tables`, which has the tables by their current names. Return the table if `operation` may harm it."""
    action, key = operation.action, get_name_key(operation.table)
    if action == Action.UNPARSED:
        return None
    if UNKNOWN in key:  # Two computed names may differ, so nothing is tracked.
        return _Table(operation.table) if action in _NOTICE_TYPES else None
    if not operation.column and (
        action == Action.CREATE or (action == Action.CREATE_IF_ABSENT and key not in tables)
    ):
        is_new = action == Action.CREATE
        tables[key] = _Table(operation.table, is_new, may_exist=not is_new, columns=operation.columns)
        return None
    # SQL Server's temporary tables start with `#`, and so does a Ruby placeholder.
    is_temporary = bool(re.match(r"#(?!\{)|(?:pg_)?temp\.", key))
    table = tables.setdefault(key, _Table(operation.table, is_new=is_temporary))
    if operation.column:
        return table if _apply_column_operation(operation, table) else None
    if action == Action.COPY:
        source = tables.setdefault(get_name_key(operation.other_name), _Table(operation.other_name))
        if (table.is_new or table.may_exist) and table.source is None and table is not source:
            table.is_new, table.source = True, source.source or source
            is_from_copy = source.source and source.copied_words is not None
            table.copied_words = source.copied_words if is_from_copy else operation.columns
    elif action == Action.DROP:
        tables.pop(key).is_dropped = True
    elif action == Action.RENAME and operation.other_name:
        table.is_renamed = True
        schema = key.rpartition(".")[0] if "." not in operation.other_name else ""
        tables[get_name_key(f"{schema}.{operation.other_name}".lstrip("."))] = tables.pop(key)
    return table if action in _NOTICE_TYPES else None


def _apply_column_operation(operation: Operation, table: _Table) -> bool:
    """Update `table`, and return whether `operation` may harm a column that existed before the migration."""
    column = operation.column.lower()
    is_new = column in table.new_columns
    if operation.action == Action.CREATE and UNKNOWN not in column:
        table.new_columns.add(column)
    elif operation.action in (Action.DROP, Action.RENAME):
        table.new_columns.discard(column)
        table.changed_columns.add(column)
        if is_new and operation.action == Action.RENAME:
            table.new_columns.add(operation.other_name.lower())
    return not is_new and operation.action in _NOTICE_TYPES


def _is_rebuild(table: _Table, successor: _Table, get_columns: Callable[[str], Columns]) -> bool:
    """Return whether `successor` takes over the rows of the dropped `table`, which is how SQLite alters a table."""
    if successor.source is table:
        return True
    # The rows may be copied in a way that is not recognized. Without earlier columns, there may also be no rows.
    return successor.is_new and successor.is_renamed and not get_columns(table.original_name)


def _iter_rebuild_changes(table: _Table, successor: _Table, old_columns: Columns) -> Iterator[Operation]:
    """Yield an operation for each of `old_columns` that `successor` loses, renames or retypes."""
    new_types = {name.lower(): column_type for name, column_type in (successor.columns or {}).items()}
    copied_words = successor.copied_words
    for key, (name, old_type) in old_columns.items():
        is_copied = copied_words is None or key in copied_words
        is_declared = successor.columns is None or key in new_types
        if key in table.changed_columns:
            continue
        if not is_copied or (not is_declared and copied_words is None):
            yield Operation(Action.DROP, 0, table.original_name, name)
        elif not is_declared:
            yield Operation(Action.RENAME, 0, table.original_name, name)
        elif old_type and new_types.get(key, "") not in ("", old_type):
            yield Operation(Action.RETYPE, 0, table.original_name, name)


def _build_fact(operation: Operation) -> Fact:
    table, column = operation.table or UNKNOWN, operation.column
    category = operation.category or ("column" if column else "table")
    if operation.action == Action.TRUNCATE:
        category = "rows of the table"
    return Fact(_NOTICE_TYPES[operation.action], f"{table}.{column}" if column else table, category)
