"""Reports a migration that can lose data or break running code, and any change to an existing migration.

`formats` parses each file into `operations`, and `effects` reduces them to facts with the help of `history`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from posixpath import basename

from jitrisk.checks.facts import FactLines, report_new_facts
from jitrisk.checks.migration.effects import iter_effects
from jitrisk.checks.migration.formats import (
    is_setup_script,
    is_versioned_migration,
    list_operations,
    may_be_destructive,
)
from jitrisk.checks.migration.history import MigrationHistory, get_order_key, get_sequence_key
from jitrisk.checks.migration.operations import Action, Operation
from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType
from jitrisk.checks.sources import find_first_changed_line

_SQUASH_MARKER = r"(?m)^    replaces = [\[(]"


def find_notices(texts: Sequence[ChangedText], context: CheckContext) -> Iterator[Notice]:
    get_sequence_history = cache(partial(MigrationHistory, context))

    def get_history(text: ChangedText) -> MigrationHistory:
        return get_sequence_history(*get_sequence_key(text.file.path))

    forward_texts = [text for text in texts if not get_history(text).is_rollback(text.file.path)]
    forward_texts.sort(key=lambda text: get_order_key(text.file.path))
    # Django's squashing replaces existing migrations with one equivalent migration, so their changes are expected.
    if not any(re.search(_SQUASH_MARKER, text.new) and not text.old for text in forward_texts):
        yield from _report_rewritten_migrations(forward_texts)

    operations_by_path = {}
    for text in forward_texts:
        with context.catch_parse_error(text):
            operations_by_path[text.file.path] = _list_both_operations(text, get_history(text))
            if any(
                operation.action == Action.UNPARSED for operation in operations_by_path[text.file.path][1]
            ):
                context.unparsed_paths.add(text.file.path)

    def extract_facts(text: ChangedText) -> tuple[FactLines, FactLines]:
        path = text.file.path
        get_columns = partial(get_history(text).get_columns, path)
        is_setup = is_setup_script(path, text.new or text.old)
        old_facts, new_facts = (
            dict(iter_effects(operations, get_columns, is_setup_script=is_setup))
            for operations in operations_by_path.get(path, ([], []))
        )
        return old_facts, new_facts

    yield from report_new_facts(forward_texts, context, extract_facts)


def _list_both_operations(
    text: ChangedText, history: MigrationHistory
) -> tuple[list[Operation], list[Operation]]:
    """Return the operations of the old and the new version, and add the names in them to `history.search_words`."""
    path = text.file.path
    old_operations, new_operations = (
        # A squashed migration only repeats operations that were already applied.
        list_operations(path, source, history.find_class_source)
        if may_be_destructive(path, source) and not re.search(_SQUASH_MARKER, source)
        else []
        for source in (text.old, text.new)
    )
    for operation in old_operations + new_operations:
        if operation.action in (Action.DROP, Action.RENAME, Action.RETYPE, Action.REDEFINE):
            name = operation.column or operation.table.rpartition(".")[2]
            history.search_words.update(re.findall(r"\w+", name.lower()))
    return old_operations, new_operations


def _report_rewritten_migrations(texts: Sequence[ChangedText]) -> Iterator[Notice]:
    for text in texts:
        file, old_path = text.file, text.file.old_path or ""
        if not is_versioned_migration(old_path, text.old):
            continue
        # A database identifies applied migrations by file name, so a renamed one runs again.
        is_renamed = basename(file.path) != basename(old_path)
        if not file.blob:
            yield Notice(NoticeType.MIGRATION_DELETED, file.path, 1)
        elif is_renamed or not file.diff.is_cosmetic:
            yield Notice(NoticeType.MIGRATION_EDITED, file.path, find_first_changed_line(text))
