"""The rules and queries that JavaScript and TypeScript share."""

from jitrisk.languages.spec import (
    CommentRules,
    FormattingRules,
    Grammar,
    Language,
    NameBinding,
    SafePositions,
)
from jitrisk.languages.specs.common import CLOSING_BRACKETS, CONTINUATION_TOKENS, IMPORT_LINE

DIRECTIVE_PATTERN = r"""
    @\w+\s*\{ | /\*[!:] | /[/*]\s*\# | ///\s*< | \b(?:eslint|[jt]slint|jshint|webpack[a-z]+\s*:|flow-include)
  | /\*\s*(?:globals?|exported)\b | /\*\s*\w+\s*\*/\s*`
"""
DECLARATION_PATTERN = rb"export [{*][^;]*+;?|" + IMPORT_LINE
_SAFE_LINE_BREAKS = SafePositions(
    after=CONTINUATION_TOKENS | {"=>", "?", ":", "+"},
    before=CLOSING_BRACKETS | {".", "?.", "?", ":", "&&", "||", ","},
)


def build_language(name: str, grammar: Grammar) -> Language:
    comments = CommentRules(directive_pattern=DIRECTIVE_PATTERN)
    return Language(
        name,
        "// /*",
        grammar,
        DECLARATION_PATTERN,
        comments,
        FormattingRules(_SAFE_LINE_BREAKS),
        name_binding=NameBinding.LATE,
    )
