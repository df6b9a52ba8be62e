"""Scala 2 and 3."""

import re

from jitrisk.languages.spec import CommentRules, Gap, Grammar, Language, NameBinding
from jitrisk.languages.specs.common import IMPORT_LINE, STRICT_FORMATTING, get_inline_comment_gap

_BLANK_LINE = rb"\n[ \t\r]*+\n"


def _get_gap_meaning(gap: Gap) -> object:
    """Indentation delimits blocks, and a blank line ends an expression that one line break would continue."""
    if b"\n" not in gap.text or gap.left_type == ",":
        return get_inline_comment_gap(gap)
    may_continue = gap.right_type in ("{", "(", "[", "operator_identifier") or gap.left_type.endswith(
        "identifier"
    )
    return gap.text.rpartition(b"\n")[2], may_continue and bool(re.search(_BLANK_LINE, gap.text))


LANGUAGE = Language(
    "scala",
    "// /*",
    Grammar("scala", "scala"),
    IMPORT_LINE,
    CommentRules(directive_pattern=r"//> | \$COVERAGE- | \bscala(?:fmt|fix|style)\s*: | \bscala>"),
    STRICT_FORMATTING._replace(get_gap_meaning=_get_gap_meaning, has_significant_blank_lines=True),
    has_significant_indentation=True,
    name_binding=NameBinding.LATE,
)
