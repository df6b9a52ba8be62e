"""Reports unchanged code that still uses a definition that the change removes or renames."""

from collections.abc import Iterator, Sequence

from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType


def find_notices(_texts: Sequence[ChangedText], context: CheckContext) -> Iterator[Notice]:
    for path, line, name, definition_path in context.analyze_symbols().broken_references:
        yield Notice(NoticeType.REFERENCE_REMOVED, path, line, name, definition_path)
