"""Rules that the specs of several languages share."""

lazy from tree_sitter import Node

from jitrisk.languages.nodes import get_text
from jitrisk.languages.spec import FormattingRules, Gap, SafePositions

# Values of `Language.declaration_pattern`: imports, decorators and attributes. Each must match a whole line, because
# `import.meta.hot.accept()` and `@Input() a = f()` start like a declaration but execute code.
IMPORT_LINE = rb"(?:import|package) [^;=]*+;?|@[\w.:]++(?:\([^()]*+\)?)?"
PYTHON_IMPORT_LINE = rb"from \S++ import [^;]*+|" + IMPORT_LINE
USE_LINE = rb"(?:pub )?use [^;]*+;?|#\[[^\]]*+\]?"
USING_LINE = rb"using (?:static |namespace )?[\w.:]++(?: = [^;()]++)?;"
INCLUDE_LINE = rb"#\s*+(?:include|import)\b.*|" + USING_LINE

OPENING_BRACKETS = frozenset("([{")
CLOSING_BRACKETS = frozenset(")]}")
CONTINUATION_TOKENS = OPENING_BRACKETS | {",", ";", "=", "&&", "||"}


def get_inline_comment_gap(gap: Gap) -> bytes | None:
    """Return the text of `gap` if a comment precedes the next token on its line.

    Languages differ in whether such a comment counts as a space, and a line break inside it as a line break.
    """
    return gap.text if gap.text.rpartition(b"\n")[2].strip() else None


_INSIDE_BRACKETS = SafePositions(after=OPENING_BRACKETS | {","}, before=CLOSING_BRACKETS)
STRICT_FORMATTING = FormattingRules(_INSIDE_BRACKETS, _INSIDE_BRACKETS, get_inline_comment_gap)
"""A space or a line break may be added or removed only at the inner side of a bracket, or after a comma."""


def get_base_type_name(node: Node | None) -> str:
    """Return the base name of a type: `Queue` for `*Queue[T]` and for `&'a mut Queue<T>`."""
    while node and (inner_type := node.child_by_field_name("type")):
        node = inner_type
    text = get_text(node)
    return text.lstrip("*").partition("[")[0] or text
