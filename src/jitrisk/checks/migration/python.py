"""Finds the operations in a Django or Alembic migration."""

import ast
import re
from collections.abc import Iterator
from itertools import islice, product

from jitrisk.checks.migration.embedded_sql import iter_embedded_operations
from jitrisk.checks.migration.operations import (
    MAX_VALUES,
    UNKNOWN,
    Action,
    Operation,
    combine_parts,
    limit_variable_values,
)
from jitrisk.checks.migration.rollback import is_rollback_function
from jitrisk.checks.records import ParseError
from jitrisk.checks.syntax import get_argument, get_callee_name, parse_python
from jitrisk.named_tuple import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _Signature(NamedTuple):
    action: Action
    category: str
    table_parameter: str
    column_parameter: str | None = None
    new_name_parameter: str | None = None


# Django's operations, then Alembic's.
_SIGNATURES = frozendict(
    CreateModel=_Signature(Action.CREATE, "model", "name"),
    DeleteModel=_Signature(Action.DROP, "model", "name"),
    RenameModel=_Signature(Action.RENAME, "model", "old_name", None, "new_name"),
    AlterModelTable=_Signature(Action.RENAME, "table of the model", "name"),
    AddField=_Signature(Action.CREATE, "field", "model_name", "name"),
    RemoveField=_Signature(Action.DROP, "field", "model_name", "name"),
    RenameField=_Signature(Action.RENAME, "field", "model_name", "old_name", "new_name"),
    AlterField=_Signature(Action.REDEFINE, "field", "model_name", "name"),
    create_table=_Signature(Action.CREATE, "", "table_name"),
    drop_table=_Signature(Action.DROP, "", "table_name"),
    rename_table=_Signature(Action.RENAME, "", "old_table_name", None, "new_table_name"),
    add_column=_Signature(Action.CREATE, "", "table_name", "column"),
    drop_column=_Signature(Action.DROP, "", "table_name", "column_name"),
    alter_column=_Signature(Action.RETYPE, "", "table_name", "column_name"),
)
# Each of these Django fields differs from its value only in validation, and has the same column type.
_DJANGO_COLUMN_TYPES = frozendict(
    dict.fromkeys(
        ("EmailField", "SlugField", "URLField", "FileField", "ImageField", "FilePathField"), "CharField"
    )
    | {f"Positive{size}IntegerField": f"{size}IntegerField" for size in ("", "Small", "Big")}
    | {"OneToOneField": "ForeignKey", "NullBooleanField": "BooleanField"}
)
# The first argument of each of these is the text or the name of its result.
_WRAPPER_FUNCTIONS = ("text", "DDL", "dedent", "SQL", "Column")
# The parameter that holds the SQL in Django's, Alembic's and yoyo's functions.
_SQL_PARAMETERS = frozendict(RunSQL="sql", execute="sqltext", exec_driver_sql="statement", step="apply")


def list_python_operations(source: str) -> list[Operation]:
    """Return the operations of an upgrade by `source`. Raise `ParseError` if it is invalid."""
    tree = parse_python(source)
    reader = _OperationReader(_collect_rollback_functions(tree))
    try:
        reader.visit(tree)
    except RecursionError:
        raise ParseError from None
    return reader.operations


def _collect_rollback_functions(tree: ast.Module) -> set[str]:
    """Return the names of the functions that only a rollback uses."""
    forward_names: set[str] = set()
    rollback_names: set[str] = set()
    functions = [node for node in tree.body if isinstance(node, _Function)]
    for statement in tree.body if functions else ():
        is_rollback = isinstance(statement, _Function) and is_rollback_function(statement.name)
        reverse_arguments = set()
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and get_callee_name(node) == "RunPython":
                reverse_arguments.add(get_argument(node, 1, "reverse_code"))
            elif isinstance(node, ast.Name):
                (rollback_names if is_rollback or node in reverse_arguments else forward_names).add(node.id)
    rollback_names |= {function.name for function in functions if is_rollback_function(function.name)}
    return rollback_names - forward_names - {"upgrade"}


class _OperationReader(ast.NodeVisitor):
    """Walks a tree in source order, and tracks the strings that its variables hold."""

    def __init__(self, rollback_functions: set[str]) -> None:
        self.operations: list[Operation] = []
        self._rollback_functions = rollback_functions
        self._variables: dict[str, list[str]] = {}
        self._batch_tables: list[str] = []

    def visit_FunctionDef(self, node: _Function) -> None:
        is_rollback_method = node.col_offset and is_rollback_function(node.name.removeprefix("database_"))
        if not (node.name in self._rollback_functions or is_rollback_method):
            self.generic_visit(node)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)

    def visit_arg(self, node: ast.arg) -> None:
        self._variables.pop(node.arg, None)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self._variables.pop(node.id, None)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        self._bind_variable(node.targets[0], node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.visit(node.value)
            self._bind_variable(node.target, node.value)

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        self._bind_variable(node.target, node.iter)
        for statement in node.body + node.orelse:
            self.visit(statement)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> None:
        for generator in node.generators:
            self._bind_variable(generator.target, generator.iter)
        self.visit(node.elt)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> None:
        self.visit_ListComp(node)

    def visit_With(self, node: ast.With) -> None:
        outer_tables, manager = self._batch_tables, node.items[0].context_expr
        if isinstance(manager, ast.Call) and get_callee_name(manager) == "batch_alter_table":
            self._batch_tables = self._evaluate(get_argument(manager, 0, "table_name"))
        self.generic_visit(node)
        self._batch_tables = outer_tables

    def visit_Call(self, node: ast.Call) -> None:
        callee = get_callee_name(node)
        if callee == "SeparateDatabaseAndState":
            if database_operations := get_argument(node, 0, "database_operations"):
                self.visit(database_operations)
            if state_operations := get_argument(node, 1, "state_operations"):
                start = len(self.operations)
                self.visit(state_operations)
                self.operations[start:] = [
                    item._replace(is_state_only=True) for item in self.operations[start:]
                ]
        elif callee in _SQL_PARAMETERS:
            if sql := get_argument(node, 0, _SQL_PARAMETERS[callee]):
                for item in sql.elts if isinstance(sql, ast.List | ast.Tuple) else [sql]:
                    last_line = item.end_lineno or item.lineno
                    self.operations += iter_embedded_operations(self._evaluate(item), item.lineno, last_line)
        elif callee in _SIGNATURES:
            self.operations += self._iter_call_operations(node, callee)
        else:
            self.generic_visit(node)

    def _bind_variable(self, target: ast.expr, value: ast.expr) -> None:
        values = self._evaluate(value)
        self.visit(target)
        if isinstance(target, ast.Name):
            self._variables[target.id] = limit_variable_values(values)

    def _iter_call_operations(self, call: ast.Call, callee: str) -> Iterator[Operation]:
        action, category, *parameter_names = _SIGNATURES[callee]
        table_parameter, column_parameter, _ = parameter_names
        # A call on an Alembic batch omits the table.
        has_implicit_table = self._batch_tables and column_parameter and not _is_alembic_proxy_call(call)
        values: list[list[str]] = []
        index = 0
        for name in parameter_names:
            if name is None:
                values.append([""])
            elif name == table_parameter and has_implicit_table:
                values.append(self._batch_tables)
            else:
                values.append(self._evaluate(get_argument(call, index, name)))
                index += 1
        tables, columns, new_names = values
        for table, column in islice(product(tables, columns), MAX_VALUES):
            operation = Operation(action, call.lineno, table, column, new_names[0], category=category)
            if callee == "alter_column":
                yield from self._iter_column_changes(call, operation)
            elif callee == "CreateModel":
                yield operation._replace(columns=_get_field_types(get_argument(call, 1, "fields")))
            else:
                yield operation._replace(column_type=_get_column_type(get_argument(call, 2, "field")))

    def _iter_column_changes(self, call: ast.Call, operation: Operation) -> Iterator[Operation]:
        """Yield what Alembic's `alter_column` does to the column of `operation`."""
        new_type, old_type = (get_argument(call, None, name) for name in ("type_", "existing_type"))
        if new_type and not (old_type and ast.unparse(old_type).lower() == ast.unparse(new_type).lower()):
            yield operation
        if new_name := get_argument(call, None, "new_column_name"):
            yield operation._replace(action=Action.RENAME, other_name=self._evaluate(new_name)[0])

    def _evaluate(self, node: ast.expr | None) -> list[str]:
        """Return the strings that `node` can be or contains, with `UNKNOWN` for each part that is not a literal."""
        match node:
            case ast.Constant(value=str() as text):
                return [text]
            case ast.Name(id=name):
                return self._variables.get(name, [UNKNOWN])
            case ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items) | ast.Set(elts=items):
                return list(islice((value for item in items for value in self._evaluate(item)), MAX_VALUES))
            case ast.JoinedStr(values=parts):
                return combine_parts(list(map(self._evaluate, parts)))
            case ast.BinOp(op=ast.Add(), left=left, right=right):
                left_values, right_values = self._evaluate(left), self._evaluate(right)
                if len(left_values) > 1 or isinstance(right, ast.List | ast.Tuple):
                    return limit_variable_values(left_values + right_values)
                return combine_parts([left_values, right_values])
            case (
                ast.FormattedValue(value=inner)
                | ast.BinOp(op=ast.Mod(), left=inner)
                | ast.Call(func=ast.Attribute(attr="strip", value=inner))
            ):
                return self._evaluate(inner)
            case ast.Call(func=ast.Attribute(attr="format", value=template)):
                return [re.sub(r"\{\w*\}", UNKNOWN, text) for text in self._evaluate(template)]
            case ast.Call(args=[inner, *_]) if get_callee_name(node) in _WRAPPER_FUNCTIONS:
                return self._evaluate(inner)
        return [UNKNOWN]


def _is_alembic_proxy_call(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and getattr(call.func.value, "id", "") == "op"


def _get_field_types(fields: ast.expr | None) -> dict[str, str]:
    """Return the column type of each of the `fields` of Django's `CreateModel`."""
    column_types = {}
    for pair in getattr(fields, "elts", ()):
        match pair:
            case ast.Tuple(elts=[ast.Constant(value=str() as name), field]):
                column_types[name] = _get_column_type(field)
    return column_types


def _get_column_type(field: ast.expr | None) -> str:
    """Return the column type of a built-in Django `field`, or "" for a custom class, whose type is unknown."""
    if isinstance(field, ast.Call) and re.fullmatch(r"(?:django\.db\.)?models\.\w+", ast.unparse(field.func)):
        class_name = get_callee_name(field)
        return _DJANGO_COLUMN_TYPES.get(class_name, class_name)
    return ""
