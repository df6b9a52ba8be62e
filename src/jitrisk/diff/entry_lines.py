"""Recognizes, from lines alone, an edit that only deletes entries of a list or table."""

import re
from collections.abc import Sequence

_MAX_ENTRY_LINES = 12
# A line that starts with a string or a bracket, a YAML list item, or a line that ends with a comma. A lone name
# before a comma is usually part of an import or of a parameter list.
_ENTRY_LINE = re.compile(rb"""\s*+(?:["'].*|- .+|[\[{(\]})].*,|(?!\w++,$).+,|[\[\]{}(),]+)\s*""")


def is_entry_removal(deleted_lines: Sequence[bytes], written_lines: Sequence[bytes]) -> bool:
    """Return whether `deleted_lines` are entries, and `written_lines` at most drop the comma of the last one."""
    if not len(written_lines) < len(deleted_lines) <= _MAX_ENTRY_LINES:
        return False
    stripped_lines = [line.strip() for line in deleted_lines]
    return (
        all(line.strip() + b"," in stripped_lines for line in written_lines)
        and all(map(_ENTRY_LINE.fullmatch, stripped_lines))
        and any(re.search(rb"\w", line) for line in stripped_lines)
    )
