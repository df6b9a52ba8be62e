"""Reads bug ids from a plain list or from an issue tracker's export."""

import re
from unicodedata import normalize

from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple
from jitrisk.reporters.text_tables import print_warning
from jitrisk.tables.read import read_table
from jitrisk.tables.sheet import Sheet
from jitrisk.tables.table import InputTable
from jitrisk.text import decode, format_count

# An id, optionally at the end of a URL or with the ".0" that a spreadsheet appends. Group 1 is the id alone.
_BUG_ID = re.compile(r"(?:https?://\S*[/=])?#?([a-z][a-z0-9_]*-\d+|\d+)(?:\.0)?/?", re.IGNORECASE)
_JIRA_KEY = re.compile(r"[A-Z][A-Z0-9_]+-\d+")
_COMMENT = re.compile(r"#(?!\d)")
_SEPARATOR = re.compile("[,;\t]")
# In order of preference.
_ID_COLUMNS = ("issue key", "key", "bug id", "bug_id", "number", "iid", "#", "issue id", "id", "issue", "bug")
_TYPE_COLUMN = re.compile(r"(?i)(issue|work|work item|vorgangs)?[ _]?type?|tracker|(tipo|type) de .*")
# "Issue" counts as a bug, because GitLab gives every report that type.
_BUG_TYPE = re.compile(
    r"(?i)\b(bugs?|defe[ck]t\w?|regression|crash|incident|\w*fehler|error|bogue|^issue$)\b"
)
_FORMAT_ADVICE = "Give one id per line, such as PROJ-12, #12 or 12"


class _NumberedText(NamedTuple):
    line_number: int
    text: str


def read_bug_ids(path: str) -> frozenset[str]:
    """Return the lowercase ids in `path`, which has one id per line or is a table with a column of ids.

    An id is written as `KNOX-12`, `#12`, `12` or an issue's URL.
    """
    sheet = Sheet(path)
    lines = [_NumberedText(number, decode(text).strip(' \t,;"')) for number, _, text in sheet.iter_rows()]
    content_lines = [line for line in lines if line.text and not _COMMENT.match(line.text)]
    if _has_multiple_columns(lines, content_lines):
        entries = _read_ids_from_table(read_table(sheet))
    else:
        entries = _skip_title_and_header(content_lines)
    for line_number, text in entries:
        if not _BUG_ID.fullmatch(text):
            raise JitriskError(
                f"{path}, line {line_number}: '{text[:60]}' is not a bug id. {_FORMAT_ADVICE}."
            )
    if not entries:
        raise JitriskError(f"{path} contains no bug ids. {_FORMAT_ADVICE}.")
    return frozenset(normalize("NFKC", _BUG_ID.sub(r"\1", entry.text)).lower() for entry in entries)


def _has_multiple_columns(all_lines: list[_NumberedText], content_lines: list[_NumberedText]) -> bool:
    """Return whether the lines contain separators. `content_lines` is `all_lines` without comments."""
    if len(content_lines) > 1:  # The first line is skipped, because a title may contain a comma.
        return any(_SEPARATOR.search(line.text) for line in content_lines[1:])
    # A header that starts with a column named "#" looks like a comment.
    return len(all_lines) > 1 and any(_SEPARATOR.search(line.text) for line in all_lines)


def _skip_title_and_header(lines: list[_NumberedText]) -> list[_NumberedText]:
    """Return `lines` from the first id or from after the header, whichever is earlier in the first three lines.

    Every line after the header is kept, so that an invalid id there is reported.
    """
    leading_texts = [line.text.lower() for line in lines[:3]]
    start_indexes = [index for index, text in enumerate(leading_texts) if _BUG_ID.match(text)]
    header_indexes = [
        index for index, text in enumerate(leading_texts) if set(_SEPARATOR.split(text)) & set(_ID_COLUMNS)
    ]
    if header_indexes:
        start_indexes.append(header_indexes[-1] + 1)
    return lines[min(start_indexes, default=0) :]


def _read_ids_from_table(table: InputTable) -> list[_NumberedText]:
    """Return the id of each issue in `table`, except for issues whose type is not a type of bug."""
    id_column = _choose_id_column(table)
    if _BUG_ID.fullmatch(id_column):
        raise JitriskError(
            f"{table.name} has several columns and no header. Add a header, or give one id per line."
        )
    type_column = next(filter(_TYPE_COLUMN.fullmatch, table.columns), None)
    issue_types = table.get_strings(type_column) if type_column else [""] * len(table)
    excluded_types = {name for name in issue_types if name and not _BUG_TYPE.search(name)}
    issues = zip(table.line_numbers, table.get_strings(id_column), issue_types, strict=True)
    entries = [
        _NumberedText(line_number, issue_id)
        for line_number, issue_id, issue_type in issues
        if issue_id and issue_type not in excluded_types
    ]
    warnings = list(table.warnings)
    if excluded_types:
        excluded_count = sum(issue_type in excluded_types for issue_type in issue_types)
        description = f"{format_count(excluded_count, 'issue')} of type {', '.join(sorted(excluded_types))}"
        if not entries:
            raise JitriskError(
                f"{table.name} has only {description}. If they are bugs, remove the column '{type_column}'."
            )
        warnings.append(f"{table.name}: left out {description}.")
    for warning in warnings:
        print_warning(warning)
    return entries


def _choose_id_column(table: InputTable) -> str:
    """Return the column with the most Jira keys, else the first match of `_ID_COLUMNS`, else the first column.

    Jira also exports numeric ids, but commit messages use the keys, whose header depends on the locale.
    """

    def count_jira_keys(name: str) -> int:
        key_count = sum(1 for cell in set(table.get_strings(name)) if _JIRA_KEY.fullmatch(cell))
        return key_count if key_count >= len(table) / 2 else 0

    preferred_columns = [name for id_name in _ID_COLUMNS for name in table.columns if name.lower() == id_name]
    return max(preferred_columns + table.columns, key=count_jira_keys)
