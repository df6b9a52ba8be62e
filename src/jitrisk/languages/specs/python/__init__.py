"""Python."""

import re

from jitrisk.languages.nodes import has_line_between
from jitrisk.languages.spec import CommentRules, FormattingRules, Gap, Grammar, Language, NameBinding
from jitrisk.languages.specs.common import PYTHON_IMPORT_LINE

# A `def` line and the following lines that are blank, are indented further, or close the parameter list.
_PYTHON_FUNCTION = rb"\n( *+)(?:async )?def .*+(?:\n(?:\1[ )].*+|[ \r]*+(?=\n)))*+"


def _remove_unrelated_bodies(source: bytes, line_numbers: list[int]) -> bytes:
    """Replace each function that contains none of `line_numbers` with a stub of equal line count."""
    parts = []
    position, line_number = 0, 1
    for match in re.finditer(_PYTHON_FUNCTION, source):
        text, indent = match[0], match[1]
        line_count = text.count(b"\n")
        # The lines since the previous function belong to this one, because they may be its decorators.
        first_line = line_number
        line_number += source.count(b"\n", position, match.start()) + line_count
        is_related = has_line_between(line_numbers, first_line, line_number)
        # A string, a bracket or a comment can continue at a lower indentation, past the end of the match.
        may_be_incomplete = (
            text.count(b'"""') % 2
            or text.count(b"'''") % 2
            or text.count(b"(") != text.count(b")")
            or source.startswith(b"\n#", match.end())
        )
        if not (is_related or may_be_incomplete):
            text = b"\n%sdef _(): 0" % indent + b"\n" * (line_count - 1)
        parts += [source[position : match.start()], text]
        position = match.end()
    return b"".join(parts) + source[position:]


def _get_indentation(gap: Gap) -> bytes | None:
    return gap.text.rpartition(b"\n")[2] if b"\n" in gap.text and not gap.bracket_depth else None


LANGUAGE = Language(
    "python",
    '# """',
    Grammar("python", "python", simplify_source=_remove_unrelated_bodies),
    PYTHON_IMPORT_LINE,
    CommentRules(
        directive_pattern=r"""
            coding[:=] | \#\s*(?:type|mypy|pyright|pytype|pylint|ruff|flake8|isort|yapf|cython|distutils)\s*:
          | \#\s*pyre- | \#[ ]///[ ] | \#\s*%% | \#[ ](?:MAGIC|COMMAND)[ ]
        """,
        # These libraries read a grammar, a command-line interface or a schema from docstrings.
        docstring_consumer_pattern=rb"(?m)^(?:from|import) (?:ply|docopt|flasgger|apispec)\b",
    ),
    # A changed docstring is the most common difference, and `verbatim_pattern` detects it without a parse.
    FormattingRules(get_gap_meaning=_get_indentation, verbatim_pattern=rb'(?s)""".*?(?:"""|\Z)'),
    has_significant_indentation=True,
    name_binding=NameBinding.LATE,
)
