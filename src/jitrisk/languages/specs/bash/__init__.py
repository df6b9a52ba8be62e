"""Bash and similar shells."""

import re

from jitrisk.languages.spec import CommentRules, Grammar, Language, NameBinding

# A pattern of a `case` statement that mixes globs and quotes. The grammar fails on some, and on all code after them.
_CASE_PATTERN = rb"""(?mx) ^([ \t]++) (?=[^)\n]*?(?:\*['"]|['"]\*))
    (?: [\w*?=.+/:-]++ | '[^'\n]*+' | "[^"\n]*+" | [ ]?\|[ ]? )++ \)
"""


def _simplify_source(source: bytes, _line_numbers: list[int]) -> bytes:
    return re.sub(_CASE_PATTERN, rb"\1_)", source)


# The grammar splits words differently from a shell, so it locates no comments and proves no equivalence.
LANGUAGE = Language(
    "bash",
    "#",
    Grammar("bash", "bash", simplify_source=_simplify_source),
    comments=CommentRules(lexer="pygments", has_heredocs=True),
    has_significant_spaces=True,
    name_binding=NameBinding.LATE,
)
