"""Java."""

from jitrisk.languages.spec import CommentRules, FormattingRules, Grammar, Language, NameBinding
from jitrisk.languages.specs.common import IMPORT_LINE

LANGUAGE = Language(
    "java",
    "// /*",
    Grammar("java", "java"),
    IMPORT_LINE,
    CommentRules(
        directive_pattern=r"\\u | \$NON-NLS | \bCHECKSTYLE | //\s*(?:DEPS|JAVA|SOURCES)\b | ///usr/"
    ),
    FormattingRules(),
    name_binding=NameBinding.STATIC,
)
