"""Finds the operations in a Liquibase changelog in XML, YAML or JSON."""

from collections.abc import Iterator, Mapping
from xml.parsers import expat

from jitrisk.checks.migration.embedded_sql import iter_embedded_operations
from jitrisk.checks.migration.operations import UNKNOWN, Action, Operation
from jitrisk.checks.records import ParseError
lazy from jitrisk.checks import yaml_nodes

# For each change type: its action, and the attributes that hold the table, the column and the new name.
_CHANGE_TYPES = frozendict(
    createTable=(Action.CREATE, "tableName", "", ""),
    dropTable=(Action.DROP, "tableName", "", ""),
    renameTable=(Action.RENAME, "oldTableName", "", "newTableName"),
    dropColumn=(Action.DROP, "tableName", "columnName", ""),
    renameColumn=(Action.RENAME, "tableName", "oldColumnName", "newColumnName"),
    modifyDataType=(Action.RETYPE, "tableName", "columnName", ""),
)


def _iter_change_operations(
    change_type: str, attributes: Mapping[str, str], line: int
) -> Iterator[Operation]:
    if change_type in _CHANGE_TYPES:
        action, table_key, column_key, new_name_key = _CHANGE_TYPES[change_type]
        # `dropColumn` without `columnName` lists its columns as children.
        if not column_key or column_key in attributes:
            table, column = attributes.get(table_key, UNKNOWN), attributes.get(column_key, "")
            yield Operation(action, line, table, column, attributes.get(new_name_key, ""))


def list_xml_operations(source: str) -> list[Operation]:
    """Return the operations of the XML changelog `source`. Raise `ParseError` if it is invalid."""
    operations: list[Operation] = []
    open_elements: list[tuple[str, dict[str, str], int]] = []
    sql_parts: list[str] = []
    rollback_depth = 0
    parser = expat.ParserCreate()  # Unlike ElementTree, expat gives line numbers.

    def start_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal rollback_depth
        rollback_depth += name == "rollback"
        line = parser.CurrentLineNumber
        parent_name, parent_attributes, _ = open_elements[-1] if open_elements else ("", {}, 0)
        open_elements.append((name, attributes, line))
        if (parent_name, name) == ("dropColumn", "column"):
            name, attributes = (
                parent_name,
                parent_attributes | {"columnName": attributes.get("name", UNKNOWN)},
            )
        if not rollback_depth:
            operations.extend(_iter_change_operations(name, attributes, line))

    def add_text(text: str) -> None:
        if open_elements[-1][0] == "sql" and not rollback_depth:
            sql_parts.append(text)

    def end_element(name: str) -> None:
        nonlocal rollback_depth
        rollback_depth -= name == "rollback"
        _, _, line = open_elements.pop()
        if name == "sql":
            operations.extend(iter_embedded_operations(["".join(sql_parts)], line, parser.CurrentLineNumber))
            sql_parts.clear()

    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = add_text
    try:
        parser.Parse(source, True)
    except expat.ExpatError:
        raise ParseError from None
    return operations


def iter_yaml_operations(source: str) -> Iterator[Operation]:
    """Yield the operations of the YAML or JSON changelog `source`. Raise `ParseError` if it is invalid."""
    get_value, list_items = yaml_nodes.get_value, yaml_nodes.list_items
    entries = list_items(get_value(yaml_nodes.parse_yaml(source), "databaseChangeLog"))
    # An alias can repeat a list or a change any number of times, so each is read once.
    change_lists = dict.fromkeys(get_value(get_value(entry, "changeSet"), "changes") for entry in entries)
    for change in dict.fromkeys(change for changes in change_lists for change in list_items(changes)):
        for change_type, (line, body) in yaml_nodes.get_entries(change).items():
            attributes = {
                key: yaml_nodes.get_text(value) for key, (_, value) in yaml_nodes.get_entries(body).items()
            }
            yield from _iter_change_operations(change_type, attributes, line)
            if change_type == "sql":
                yield from iter_embedded_operations(
                    [yaml_nodes.get_text(get_value(body, "sql") or body)], line, line
                )
            elif change_type == "dropColumn":
                for column in list_items(get_value(body, "columns")):
                    name = yaml_nodes.get_text(get_value(get_value(column, "column"), "name")) or UNKNOWN
                    yield from _iter_change_operations(change_type, attributes | {"columnName": name}, line)
