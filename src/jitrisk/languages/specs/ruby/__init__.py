"""Ruby."""

from jitrisk.languages.spec import (
    CommentRules,
    FormattingRules,
    Gap,
    Grammar,
    Language,
    NameBinding,
    SafePositions,
)
from jitrisk.languages.specs.common import CLOSING_BRACKETS, CONTINUATION_TOKENS


def _get_gap_meaning(gap: Gap) -> object:
    if gap.left_type == "heredoc_body":
        return gap.text.partition(b"\n")[0]  # A space after the terminator leaves the here-document open.
    if gap.right_type in (".", "&."):
        return gap.text.count(b"\n")  # A blank line ends a method chain.
    return None


LANGUAGE = Language(
    "ruby",
    "#",
    Grammar("ruby", "ruby"),
    comments=CommentRules(
        directive_pattern=r"""
            coding\s*[:=] | \#: | \#\s*(?:typed|frozen.string.literal|warn.indent|shareable.constant.value)\s*:
        """
    ),
    formatting=FormattingRules(
        safe_line_breaks=SafePositions(after=CONTINUATION_TOKENS),
        # `size -1` passes an argument, and `size - 1` subtracts.
        safe_spaces=SafePositions(after=CONTINUATION_TOKENS, before=CLOSING_BRACKETS | {",", "="}),
        get_gap_meaning=_get_gap_meaning,
        verbatim_pattern=rb"(?m)^[ \t]+(?:=begin|=end|__END__)",  # These work only in the first column.
        preceded_by_data=frozenset({"heredoc_body", "uninterpreted"}),
        followed_by_data=frozenset({"__END__", "uninterpreted"}),
        has_significant_blank_lines=True,
    ),
    name_binding=NameBinding.LATE,
)
