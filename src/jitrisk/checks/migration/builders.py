"""Finds the operations in migrations that call a schema builder.

Rails, Sequel, Knex, Sequelize, TypeORM, Kysely, node-pg-migrate, Laravel, Phinx, Doctrine, Entity Framework and
XORM use nearly the same method names, so one table serves them all.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product

from jitrisk.checks.migration.calls import Argument, Call, list_calls
from jitrisk.checks.migration.embedded_sql import iter_embedded_operations
from jitrisk.checks.migration.operations import MAX_VALUES, UNKNOWN, Action, Operation
from jitrisk.checks.migration.rollback import is_rollback_function


def _index_actions(**methods_by_action: str) -> frozendict[str, Action]:
    """Map method names to actions. Each keyword is a member of `Action`, and its value is space-separated names."""
    return frozendict(
        (method, Action[action.upper()])
        for action, methods in methods_by_action.items()
        for method in methods.split()
    )


_TABLE_ACTIONS = _index_actions(
    create="createtable createjointable",
    drop="droptable droptables droptableifexists dropjointable",
    rename="renametable",
    truncate="truncatetable",
)
# These have a meaning only on Laravel's `Schema`.
_SCHEMA_FACADE_ACTIONS = _index_actions(create="create", drop="drop dropifexists", rename="rename")
_COLUMN_ACTIONS = _index_actions(
    create="addcolumn addreference addbelongsto addtimestamps",
    drop="dropcolumn dropcolumns droptablecolumns removecolumn removecolumns removereference removereferences"
    " removebelongsto removetimestamps droptimestamps dropsoftdeletes dropconstrainedforeignid",
    rename="renamecolumn renamecolumnconcurrently",
    retype="changecolumn changecolumntypeconcurrently setcolumntype altercolumn",
)
# These have a meaning only in a Rails `change_table` block.
_CHANGE_TABLE_ACTIONS = _index_actions(
    create="column references belongsto timestamps string text integer bigint float decimal boolean date datetime"
    " time timestamp binary json jsonb uuid",
    drop="remove removereferences",
    rename="rename",
    retype="change",
)
_IMPLIED_COLUMNS = frozendict(timestamps=["created_at", "updated_at"], softdeletes=["deleted_at"])
_SQL_METHOD = r"exec|query|sql|^raw|^run$|^statement$|^unprepared$"


def iter_builder_operations(
    path: str, source: str, find_reverted_source: Callable[[str], str] | None = None
) -> Iterator[Operation]:
    """Yield the operations of an upgrade by `source`.

    `find_reverted_source` returns the source of the Rails migration that `revert ClassName` names.
    """
    lines, reverted_classes = source.split("\n"), set[str]()
    for call, is_inverted in _iter_executed_calls(list_calls(path, source), is_reverted=False):
        yield from _iter_call_operations(call, is_inverted)
        if call.method == "revert" and call.arguments and find_reverted_source:
            # A constant has no string value, so its name is taken from the line.
            class_names = set(re.findall(r"\b[A-Z]\w+", lines[call.line - 1])) - reverted_classes
            reverted_classes |= class_names
            for reverted_source in map(find_reverted_source, sorted(class_names)):
                for reverted_call in _iter_executed_calls(
                    list_calls(path, reverted_source), is_reverted=True
                ):
                    yield from (
                        item._replace(line=call.line) for item in _iter_call_operations(*reverted_call)
                    )


def _iter_executed_calls(calls: list[Call], *, is_reverted: bool) -> Iterator[tuple[Call, bool]]:
    """Yield the `calls` that run, each with whether Rails replaces it by its inverse."""
    directions = [_get_direction(call, is_reverted) for call in calls]
    used_methods = {call.method for call, (runs, _) in zip(calls, directions, strict=True) if runs}
    rollback_helpers = {call.method for call in calls} - used_methods - {"up", "down", "change"}
    for call, (runs, is_inverted) in zip(calls, directions, strict=True):
        functions = {scope.name.replace("_", "").lower() for scope in call.scopes if scope.is_function}
        if runs and functions.isdisjoint(rollback_helpers):
            yield call, is_inverted


def _get_direction(call: Call, is_reverted: bool) -> tuple[bool, bool]:
    """Return whether `call` runs, and whether it is inverted, if its migration `is_reverted` or not."""
    for name, is_function in call.scopes:
        is_rollback = is_rollback_function(name) if is_function else name == "down"
        if name == "revert" and not is_function:
            is_reverted = not is_reverted
        elif is_rollback or name in ("up", "uponly"):
            if is_rollback != is_reverted:
                return False, False
            is_reverted = False
    return True, is_reverted


def _iter_call_operations(call: Call, is_inverted: bool) -> Iterator[Operation]:
    if re.search(_SQL_METHOD, call.method):
        # A context or a connection may precede the SQL.
        if sql := next((argument for argument in call.arguments[:3] if argument.values != [UNKNOWN]), None):
            yield from iter_embedded_operations(*sql)
        return
    is_schema_facade = (
        call.receiver.lstrip("\\").startswith("Schema") and call.method in _SCHEMA_FACADE_ACTIONS
    )
    if action := (_SCHEMA_FACADE_ACTIONS if is_schema_facade else _TABLE_ACTIONS).get(call.method):
        operations = _iter_table_operations(call, action)
    elif action := _COLUMN_ACTIONS.get(call.method):
        operations = _iter_column_operations(call, action)
    elif call.tables and any(scope.name == "changetable" for scope in call.scopes):
        action = _CHANGE_TABLE_ACTIONS.get(call.method)
        operations = _iter_column_operations(call, action) if action else iter(())
    elif call.tables and call.method in ("drop", "rename"):  # Phinx's `$this->table("orders")->drop()`.
        action = Action[call.method.upper()]
        operations = (Operation(action, call.line, table, other_name=UNKNOWN) for table in call.tables)
    else:
        return
    for operation in operations:
        if is_inverted:
            yield _invert_operation(operation)
        elif operation.action == Action.CREATE and "if_not_exists" in call.options:
            yield operation._replace(action=Action.CREATE_IF_ABSENT)
        else:
            yield operation


def _invert_operation(operation: Operation) -> Operation:
    if operation.action == Action.RENAME:
        if operation.column:
            return operation._replace(column=operation.other_name, other_name=operation.column)
        return operation._replace(table=operation.other_name, other_name=operation.table)
    inverse_actions = {Action.CREATE: Action.DROP, Action.DROP: Action.CREATE}
    return operation._replace(action=inverse_actions.get(operation.action, operation.action))


def _get_values(call: Call, arguments: list[Argument], index: int, *option_names: str) -> list[str]:
    """Return the values of the first of `option_names` that `call` has, or else of `arguments[index]`."""
    options = (call.options[name] for name in option_names if name in call.options)
    argument = next(options, arguments[index] if index < len(arguments) else None)
    return argument.values if argument and argument.values else [UNKNOWN]


def _iter_table_operations(call: Call, action: Action) -> Iterator[Operation]:
    tables = _get_values(call, call.arguments, 0, "name", "table_name", "tableName")
    if call.method.endswith("jointable") and "table_name" not in call.options:
        tables = ["_".join(sorted([tables[0], _get_values(call, call.arguments, 1)[0]]))]
    elif action == Action.DROP:
        other_names = [name for argument in call.arguments[1:] for name in argument.values if name != UNKNOWN]
        tables = tables + other_names
    new_name = _get_values(call, call.arguments, 1, "newName")[0]
    return (Operation(action, call.line, table, other_name=new_name) for table in tables)


def _iter_column_operations(call: Call, action: Action) -> Iterator[Operation]:
    # Gitea's helper takes a session first.
    arguments = call.arguments[1:] if call.method == "droptablecolumns" else call.arguments
    tables = call.tables
    # Rails has both forms in a `change_table` block, and only the one with a receiver omits the table.
    if not tables or (not call.receiver and any(scope.name == "changetable" for scope in call.scopes)):
        tables = _get_values(call, arguments, 0, "table")
        arguments = arguments[1:]
    if (
        call.method == "altercolumn"
    ):  # It changes any attribute, and Entity Framework repeats an unchanged type.
        new_type, old_type = call.options.get("type"), call.options.get("oldType")
        if new_type is None or (old_type and old_type.values == new_type.values):
            return
    columns = _get_values(call, arguments, 0, "name")
    if action == Action.DROP and (call.method.endswith("columns") or call.method == "remove" or call.tables):
        columns = columns + [
            name for argument in arguments[1:] for name in argument.values if name != UNKNOWN
        ]
    elif action == Action.CREATE and call.tables and call.method not in ("column", "addcolumn"):
        columns = [name for argument in arguments for name in argument.values]
    if re.search("references?$|belongsto$", call.method):
        suffixes = ("_id", "_type") if "polymorphic" in call.options else ("_id",)
        columns = [column + suffix for column in columns for suffix in suffixes]
    columns = next(
        (names for suffix, names in _IMPLIED_COLUMNS.items() if call.method.endswith(suffix)), columns
    )
    new_name = _get_values(call, arguments, 1, "newName")[0]
    for table, column in islice(product(tables, columns), MAX_VALUES):
        yield Operation(action, call.line, table, column or UNKNOWN, new_name)
