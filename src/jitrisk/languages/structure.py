"""Lists the definitions, imports and calls in a syntax tree. `queries` describes the files that define them."""

from jitrisk.languages.calls import Call, list_calls
from jitrisk.languages.definitions import Definition, DefinitionKind, list_definitions
from jitrisk.languages.imports import Import, list_imports
from jitrisk.languages.queries import QueryMatch, run_query

__all__ = [
    "Call",
    "Definition",
    "DefinitionKind",
    "Import",
    "QueryMatch",
    "list_calls",
    "list_definitions",
    "list_imports",
    "run_query",
]
