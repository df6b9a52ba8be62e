"""TypeScript."""

from jitrisk.languages.spec import Grammar
from jitrisk.languages.specs import ecmascript

GRAMMAR = Grammar("typescript", "typescript javascript", entry_point="language_typescript")
LANGUAGE = ecmascript.build_language("typescript", GRAMMAR)
