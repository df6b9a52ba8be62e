"""TypeScript with JSX."""

from jitrisk.languages.spec import Grammar
from jitrisk.languages.specs import ecmascript

GRAMMAR = Grammar("typescript", "tsx typescript javascript", entry_point="language_tsx")
LANGUAGE = ecmascript.build_language("tsx", GRAMMAR)
