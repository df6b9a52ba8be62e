"""The languages that have no grammar and share no rules with one that has. One row describes each."""

from jitrisk.languages.spec import CommentRules, Language
from jitrisk.languages.specs.common import IMPORT_LINE, INCLUDE_LINE, PYTHON_IMPORT_LINE, USE_LINE

_HEREDOCS = CommentRules(has_heredocs=True)
_TEMPLATED = CommentRules(is_templated=True)
_SQL_COMMENTS = CommentRules(
    directive_pattern=r"--[a-z] | /\*M?[!+] | !(?:Ups|Downs)\b"
    r" | --[ ]*+(?:liquibase|changeset|rollback|precondition|(?:up|down)(?:[ ]migration|[ \t\r]*+\n))",
    is_templated=True,
    unrecognized_literal_pattern=rb"(\$\w*+\$).*?(?:\1|\Z)",
)
_GROOVY = Language("groovy", "// /*", declaration_pattern=IMPORT_LINE)
_ELM = Language("elm", "--", declaration_pattern=rb"import .*", has_significant_indentation=True)
_SHELL = Language("", "#", has_significant_spaces=True)
_LAYOUT = Language("", has_significant_indentation=True, has_significant_spaces=True)
_CONFIG = _LAYOUT._replace(comment_markers="#", is_program=False)
_UNQUOTED_CONFIG = _CONFIG._replace(has_unquoted_values=True)
_STYLESHEET = Language("", "// /*", has_significant_spaces=True, is_program=False)

LEXER_ONLY_LANGUAGES = {
    ".cu": Language("cuda", "// /*", declaration_pattern=INCLUDE_LINE, comments=CommentRules(lexer="c")),
    ".groovy": _GROOVY,
    ".dart": Language("dart", "// /*", declaration_pattern=IMPORT_LINE),
    ".sol": Language("solidity", "// /*", declaration_pattern=IMPORT_LINE),
    ".pyx": Language("cython", "#", declaration_pattern=PYTHON_IMPORT_LINE, has_significant_indentation=True),
    ".pl .pm": Language(
        "perl",
        "#",
        declaration_pattern=USE_LINE,
        comments=_HEREDOCS._replace(unrecognized_literal_pattern=rb"\n__(?:DATA|END)__\b.*"),
    ),
    ".r": Language(
        "r",
        "#",
        comments=CommentRules(unrecognized_literal_pattern=rb"\b[rR]([\"'])-*+[(\[{].*?(?:[)\]}]-*+\1|\Z)"),
    ),
    ".jl": Language("julia", "#"),
    ".nim": _LAYOUT._replace(name="nim", comment_markers="#"),
    ".ps1": _SHELL._replace(name="powershell", comments=CommentRules(continuation_marker=b"`")),
    ".tcl": _SHELL._replace(name="tcl"),
    ".hs": _ELM._replace(
        name="haskell", comments=CommentRules(unrecognized_literal_pattern=rb"\[[a-z][\w.]*+\|.*?(?:\|\]|\Z)")
    ),
    ".elm": _ELM,
    ".clj .cljs .fs .vb .d .erl .ml .f90 .pas .matlab": _LAYOUT,
    # Configuration, markup and build scripts
    ".gradle": _GROOVY._replace(is_program=False),
    ".proto": Language("protobuf", "// /*", declaration_pattern=IMPORT_LINE, is_program=False),
    ".coffee": _CONFIG._replace(name="coffeescript"),
    ".sql": Language("sql", "-- /*", comments=_SQL_COMMENTS, is_program=False),
    ".css": _STYLESHEET._replace(name="css", comment_markers="/*"),
    ".scss": _STYLESHEET._replace(name="scss"),
    ".less": _STYLESHEET._replace(name="less"),
    ".xml .xsd .xsl .csproj": _CONFIG._replace(name="xml", comment_markers="<!--", comments=_TEMPLATED),
    ".json": Language("json", is_program=False),
    ".toml": Language("toml", "#", comments=_TEMPLATED, is_program=False),
    ".yml .yaml": _CONFIG._replace(name="yaml", comments=_TEMPLATED),
    ".nix": _SHELL._replace(name="nix", is_program=False),
    ".cmake cmakelists.txt": _SHELL._replace(name="cmake", is_program=False),
    ".mk .am makefile gnumakefile": _UNQUOTED_CONFIG._replace(name="make", comments=_HEREDOCS),
    ".dockerfile dockerfile": _UNQUOTED_CONFIG._replace(
        name="docker", comments=_HEREDOCS._replace(allows_comments_in_continuation=True)
    ),
    ".cfg .ini .conf": _UNQUOTED_CONFIG._replace(name="ini", comments=_TEMPLATED),
    ".properties": _UNQUOTED_CONFIG._replace(name="properties"),
}
"""By extensions and whole file names, in lower case, separated by spaces."""
