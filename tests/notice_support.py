"""Utilities for the tests of checks."""

import json

import jitrisk
from jitrisk.checks.migration.effects import iter_effects
from jitrisk.checks.migration.formats import list_operations
from jitrisk.checks.records import ChangedText, CheckContext
from jitrisk.diff.file_diffs import FileDiff
from jitrisk.diff.reader import FileChange
from jitrisk.reporters.notices import format_notices


def build_package_json(**packages):
    return json.dumps({"dependencies": packages}, indent=2)


def list_change_notices(repo, files_before, files_after):
    """Commit both sets of files, and return the notices of the second commit as `path:line text`."""
    repo.commit("Start", files_before)
    repo.commit("Change", files_after)
    notices = jitrisk.rank(repo.path).notices
    return [f"{notice.path}:{notice.line} {format_notices(notice)}" for notice in notices]


def list_check_messages(check, files, context=None):
    """Run the module `check` without git. `files` maps each path to its old and new text."""
    texts = [
        ChangedText(
            FileChange(path, path if old else None, "a" if old else None, "b", FileDiff(), None), old, new
        )
        for path, (old, new) in files.items()
    ]
    return [
        format_notices(notice)
        for notice in check.find_notices(texts, context or CheckContext(None, "", None))
    ]


def summarize_migration(path, source):
    """Return the effects of a migration that has no predecessors, as in "drops a.b, renames c"."""
    effects = iter_effects(list_operations(path, source), lambda table: {})
    return ", ".join(f"{fact.type.removeprefix('migration_')} {fact.name}" for fact, _ in effects)
