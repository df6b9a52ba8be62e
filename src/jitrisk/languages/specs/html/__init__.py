"""HTML."""

from jitrisk.languages.spec import CommentRules, Language
from jitrisk.languages.specs import ecmascript

LANGUAGE = Language(
    "html",
    "<!--",
    comments=CommentRules(
        lexer="pygments",
        directive_pattern=rf"<!--\s*(?:\[if|/?ko\b) | {ecmascript.DIRECTIVE_PATTERN}",
        is_templated=True,
        unrecognized_literal_pattern=rb"<(pre|textarea)\b.*?(?:</\1>|\Z)",
    ),
    has_significant_indentation=True,
    has_significant_spaces=True,
)
