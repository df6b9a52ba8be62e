"""Decides whether a file is a migration, and selects the parser for its format."""

import re
from collections.abc import Callable
from posixpath import basename, dirname, splitext

from jitrisk.checks.migration.embedded_sql import DESTRUCTIVE_WORD
from jitrisk.checks.migration.operations import Operation
from jitrisk.checks.migration.rollback import FLYWAY_PATH, has_section_marker, remove_rollback_sections
from jitrisk.languages.path_rules import is_migration
lazy from jitrisk.checks.migration.builders import iter_builder_operations
lazy from jitrisk.checks.migration.liquibase import iter_yaml_operations, list_xml_operations
lazy from jitrisk.checks.migration.python import list_python_operations
lazy from jitrisk.checks.migration.sql import iter_sql_operations

_NUMBERED_PATH = r"(?<![^/])\d[^/]*(?:/(?:migration|up)\.sql|\.(?:sql|py|rb|[cm]?[jt]s|php|go|cs|exs))$"
_JAVASCRIPT_MARKER = (
    r"\bMigrationInterface\b|\bqueryInterface\b|\bexports\.up\b|\bexport (?:async )?function up\b"
)
# For each extension, a pattern that only the source of a migration matches.
_CONTENT_MARKERS = frozendict(
    {
        ".rb": r"(?m)^[ \t]*+(?:class [\w:]+ *< *[\w:]*Migration\b|Sequel\.migration\b)",
        ".py": r"(?m)^class Migration\([\w.]*Migration\)|^down_revision\b",
        ".php": r"\bextends [\w\\]*Migration\b",
        ".cs": r"\bUp\(MigrationBuilder\b",
        ".java": r"\bextends BaseJavaMigration\b",
        ".go": r"\bgoose\.Add\w*Migration",
    }
    | dict.fromkeys((".js", ".cjs", ".mjs", ".ts", ".mts"), _JAVASCRIPT_MARKER)
)
_CHANGELOG_EXTENSIONS = (".xml", ".yml", ".yaml", ".json")
# Each parser finds a destructive operation only in text that matches.
_DESTRUCTIVE_TEXT = rf"{DESTRUCTIVE_WORD}|remove|delete|change|modify|revert|type"


def has_migration_content(path: str, source: str) -> bool:
    extension = splitext(path)[1]
    if extension == ".sql":
        return has_section_marker(source)
    if extension in _CHANGELOG_EXTENSIONS:
        return "databaseChangeLog" in source
    return extension in _CONTENT_MARKERS and bool(re.search(_CONTENT_MARKERS[extension], source))


def is_versioned_migration(path: str, source: str) -> bool:
    """Return whether the file belongs to a sequence of migrations that a database applies once each."""
    is_alembic_revision = path.endswith(".py") and re.search(r"(?m)^down_revision\b", source)
    if is_alembic_revision or re.search(FLYWAY_PATH, path):
        return True
    is_numbered = re.search(_NUMBERED_PATH, path)
    return bool(is_numbered) and (
        is_migration(path) or path.endswith(".up.sql") or has_migration_content(path, source)
    )


def is_setup_script(path: str, source: str) -> bool:
    """Return whether the file is SQL that builds a database from nothing, rather than a step in its history."""
    return path.endswith(".sql") and not (is_migration(path) or is_versioned_migration(path, source))


def may_be_destructive(path: str, source: str) -> bool:
    """Return false if `source` can give no notice. It then needs no parser."""
    return bool(re.search(DESTRUCTIVE_WORD if path.endswith(".sql") else _DESTRUCTIVE_TEXT, source))


def list_operations(
    path: str, source: str, find_reverted_source: Callable[[str], str] | None = None
) -> list[Operation]:
    """Return the operations of an upgrade by `source`, or none if it is not a migration.

    Raise `ParseError` if it is invalid. `find_reverted_source` is as for `iter_builder_operations`.
    """
    extension = splitext(path)[1]
    if extension == ".sql":
        return list(iter_sql_operations(remove_rollback_sections(source)))
    # A directory of migrations also holds helpers, or the framework itself. Only migrations have a version.
    is_in_migration_directory = is_migration(path) or "migrat" in dirname(path).lower()
    has_versioned_path = "/versions/" in path or (
        is_in_migration_directory and re.search(r"\d", basename(path))
    )
    if not ((has_versioned_path and extension in _CONTENT_MARKERS) or has_migration_content(path, source)):
        return []
    if extension == ".py":
        return list_python_operations(source)
    if extension in _CHANGELOG_EXTENSIONS:
        return list_xml_operations(source) if extension == ".xml" else list(iter_yaml_operations(source))
    return list(iter_builder_operations(path, source, find_reverted_source))
