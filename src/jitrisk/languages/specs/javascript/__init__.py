"""JavaScript, including JSX."""

from jitrisk.languages.spec import Grammar
from jitrisk.languages.specs import ecmascript

GRAMMAR = Grammar("javascript", "javascript")
LANGUAGE = ecmascript.build_language("javascript", GRAMMAR)
