"""Elixir. Each clause of a function is one definition."""

from jitrisk.languages.spec import Grammar, Language, NameBinding
from jitrisk.languages.specs.common import STRICT_FORMATTING

LANGUAGE = Language(
    "elixir",
    "#",
    Grammar("elixir", "elixir"),
    formatting=STRICT_FORMATTING,
    name_binding=NameBinding.LATE,
)
