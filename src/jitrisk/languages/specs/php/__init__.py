"""PHP."""

from jitrisk.languages.spec import CommentRules, FormattingRules, Gap, Grammar, Language, NameBinding
from jitrisk.languages.specs.common import USE_LINE


def _get_gap_meaning(gap: Gap) -> object:
    if gap.left_type == "php_tag":
        return gap.text[:1].isspace()
    if {gap.left_type, gap.right_type} & {"cast_type", "from"}:
        return gap.text  # PHP lexes `(int)` and `yield from` as single tokens.
    return None


LANGUAGE = Language(
    "php",
    "// /* #",
    Grammar("php", "php", "::", entry_point="language_php"),
    USE_LINE,
    CommentRules(directive_pattern=r"@(?:param|return|throws) | \?> | \#\["),
    # PHP prints the text outside its tags, including blank lines.
    FormattingRules(
        get_gap_meaning=_get_gap_meaning,
        preceded_by_data=frozenset({"text", "php_tag", "heredoc_body"}),
        followed_by_data=frozenset({"text", "?>", "php_end_tag"}),
        has_significant_blank_lines=True,
    ),
    name_binding=NameBinding.LATE,
)
