"""Starlark, which is lexed as Python."""

from jitrisk.languages.spec import Language
from jitrisk.languages.specs import python

LANGUAGE = Language("python", "#", comments=python.LANGUAGE.comments, has_significant_indentation=True)
