"""Reads the other migrations of a directory, for the columns that tables have before a given migration."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from posixpath import basename, dirname, splitext

from jitrisk.checks.migration.formats import list_operations
from jitrisk.checks.migration.operations import Action, Operation, get_name_key
from jitrisk.checks.migration.rollback import (
    collect_forward_keys,
    is_rollback_path,
)
from jitrisk.checks.records import CheckContext, ParseError
from jitrisk.checks.sources import iter_committed_sources
from jitrisk.git import objects

type Columns = dict[str, tuple[str, str]]
"""The name and type of each column, by its lowercase name. A type is empty if it is unknown."""


def get_sequence_key(path: str) -> tuple[str, str]:
    """Return the directory of the sequence that `path` belongs to, and the suffix of the sequence's paths."""
    name = basename(path)
    if name in ("migration.sql", "up.sql"):  # Prisma and Diesel give each migration a directory.
        return dirname(dirname(path)), f"/{name}"
    return dirname(path), splitext(path)[1]


def get_order_key(path: str) -> list[str]:
    """Return a sort key that puts `V2` before `V10`, and `V1__a` before `V1.1__a`."""
    parts = re.split(r"(\d+)", path.replace("__", " "))
    return [part.zfill(20) if part.isdigit() else part for part in parts]


class MigrationHistory:
    """One sequence of migrations at the head. Nothing is read until it is needed, and each file is parsed once."""

    def __init__(self, context: CheckContext, directory: str, suffix: str) -> None:
        self._context, self._directory, self._suffix = context, directory, suffix
        self.search_words: set[str] = set()
        """The lowercase names of the tables and columns that will be looked up. Files without any are skipped."""
        self._tables: dict[str, Columns] = {}
        self._replayed_count = 0

    @cached_property
    def _paths(self) -> list[str]:
        prefix = f"{self._directory}/" if self._directory else "."
        paths = list(objects.get_object_ids(self._context.repo, self._context.head, [prefix]))
        if self._suffix.startswith("/"):
            paths = [path + self._suffix for path in paths]
        return sorted(
            (path for path in paths if path.endswith(self._suffix) and path.isprintable()), key=get_order_key
        )

    @cached_property
    def _forward_keys(self) -> set[str]:
        return collect_forward_keys(self._paths)

    @cached_property
    def _sources(self) -> list[tuple[str, str]]:
        paths = [path for path in self._paths if not self.is_rollback(path)]
        return list(iter_committed_sources(self._context.repo, self._context.head, paths))

    def is_rollback(self, path: str) -> bool:
        return is_rollback_path(path, lambda: self._forward_keys)

    def find_class_source(self, class_name: str) -> str:
        """Return the source of the Rails migration `class_name`, or "" if there is none."""
        return self._sources_by_class.get(class_name.lower(), "")

    @cached_property
    def _sources_by_class(self) -> dict[str, str]:
        return {re.sub(r"^\d+|_|\..*", "", basename(path)): source for path, source in self._sources}

    def get_columns(self, path: str, table: str) -> Columns:
        """Return the known columns of `table` before the migration `path`.

        Calls must be in the order of `get_order_key(path)`.
        """
        for operation in self._iter_new_operations(path):
            self._apply_operation(operation)
        return self._tables.get(get_name_key(table), {})

    def _iter_new_operations(self, end_path: str) -> Iterator[Operation]:
        end_key = get_order_key(end_path)
        while self._replayed_count < len(self._sources):
            path, source = self._sources[self._replayed_count]
            if get_order_key(path) >= end_key:
                return
            self._replayed_count += 1
            lowercase_source = source.lower()
            if "rename" in lowercase_source or not self.search_words.isdisjoint(
                re.findall(r"\w+", lowercase_source)
            ):
                with suppress(ParseError):
                    yield from list_operations(path, source)

    def _apply_operation(self, operation: Operation) -> None:
        action, table = operation.action, get_name_key(operation.table)
        if operation.column:
            columns = self._tables.setdefault(table, {})
            _, old_type = columns.pop(operation.column.lower(), ("", ""))
            if action == Action.RENAME:
                columns[operation.other_name.lower()] = (
                    operation.other_name,
                    operation.column_type or old_type,
                )
            elif action != Action.DROP:
                columns[operation.column.lower()] = operation.column, operation.column_type
        elif action == Action.CREATE or (action == Action.CREATE_IF_ABSENT and table not in self._tables):
            definitions = (operation.columns or {}).items()
            self._tables[table] = {name.lower(): (name, column_type) for name, column_type in definitions}
        elif action == Action.DROP:
            self._tables.pop(table, None)
        elif action == Action.RENAME and operation.other_name and table in self._tables:
            self._tables[get_name_key(operation.other_name)] = self._tables.pop(table)
