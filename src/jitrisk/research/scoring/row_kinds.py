"""Selects the rows of one kind from a table that mixes classes, functions, files or packages.

The metrics of different kinds are not comparable: a small class can be longer than a large method.
"""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from jitrisk.errors import JitriskError, format_suggestion
from jitrisk.research.scoring.roles import to_snake_case
from jitrisk.tables.table import InputTable

_ALL_KINDS = "all"
_KIND_COLUMN_NAME = re.compile(r"(.+_)?(kind|type)|scope|level|qualifier|granularity")
_WORDS_BY_KIND = frozendict(
    {
        "class": "class interface enum struct record trait type innerclass anonymous annotation",
        "function": "function method constructor procedure subroutine lambda member",
        "file": "file module fil uts",
        "package": "package namespace directory folder dir",
        "project": "project assembly trk",
    }
)
_KIND_BY_WORD = frozendict({word: kind for kind, words in _WORDS_BY_KIND.items() for word in words.split()})


def select_rows_of_kind(table: InputTable, requested_kind: str | None) -> tuple[NDArray[np.bool], list[str]]:
    """Return a mask of the rows to score, and the warnings.

    If `requested_kind` is None and `table` mixes kinds, the most common kind is selected, with a warning.
    """
    row_kinds = _detect_row_kinds(table)
    kind_counts = Counter(row_kinds)
    is_mixed = len(kind_counts.keys() & _WORDS_BY_KIND) > 1
    if requested_kind == _ALL_KINDS or (requested_kind is None and not is_mixed):
        return np.ones(len(table), bool), []
    kind = kind_counts.most_common(1)[0][0] if requested_kind is None else _normalize_kind(requested_kind)
    if kind not in kind_counts:
        if kind_counts:
            advice = format_suggestion(kind, [*kind_counts, _ALL_KINDS])
        else:
            advice = "No column names the rows' kinds, so omit --kind."
        raise JitriskError(f"{table.name} has no row of kind '{requested_kind}'. {advice}")
    warnings = []
    if requested_kind is None:
        other_kinds = ", ".join(
            f"{other or 'none'} ({row_count:,})" for other, row_count in kind_counts.items() if other != kind
        )
        warnings.append(
            f"Scored only the rows of kind {kind} ({kind_counts[kind]:,}), and not: {other_kinds}. --kind chooses."
        )
    return np.array(row_kinds) == kind, warnings


def _detect_row_kinds(table: InputTable) -> list[str]:
    """Return each row's kind from the first column in which most cells name a known kind, or an empty list."""
    for name in table.columns:
        if _KIND_COLUMN_NAME.fullmatch(to_snake_case(name)):
            cells = table.get_strings(name)
            kinds_by_cell = {cell: _normalize_kind(cell) for cell in set(cells)}
            row_kinds = [kinds_by_cell[cell] for cell in cells]
            if sum(kind in _WORDS_BY_KIND for kind in row_kinds) > len(cells) / 2:
                return row_kinds
    return []


def _normalize_kind(cell: str) -> str:
    """Return the kind that `cell` names, such as "function" for "Public Static Method", else `cell.lower()`."""
    kinds = [_KIND_BY_WORD[word] for word in to_snake_case(cell).split("_") if word in _KIND_BY_WORD]
    return kinds[-1] if kinds else cell.lower()
