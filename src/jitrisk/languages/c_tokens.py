"""A lexer for C and C++ that follows the preprocessor's rules.

Macros and conditionals cause errors in the syntax tree of about half of all real C files. Preprocessor tokens
depend on neither, so these languages are compared by tokens instead of by trees.
"""

import re
from collections.abc import Iterator

from jitrisk.languages.directives import DirectiveFinder
from jitrisk.languages.spec import CommentRules

# The regex starts with one character class, and each alternative checks that character with a lookbehind.
# `re` can then skip to the next candidate, which is several times faster than trying every alternative at every byte.
_COMMENT_OR_LITERAL = re.compile(
    rb"""[/"'Ri0-9] (?:
         (?P<comment> (?<=/) (?: \*[^*]*+\*++(?:[^/*][^*]*+\*++)*+/ | /(?:\\\r?\n|[^\n])*+ ) )
       | (?P<literal> (?<=") (?:[^"\\\n]++|\\\r\n|\\.)*+" | (?<=') (?:\\.|[^'\\\n])*+'
           | (?<=i) nclude(?:_next)?[ \t]*+\(?<[^>\n"']{0,300}+> | (?<=\b\d) \w*+(?:'\w++)++
           | (?<=R) (?:(?<=\bR)|(?<=\b[uUL]R)|(?<=\bu8R)) "(?P<tag>[^\s()\\]{0,16})\(.*?(?:\)(?P=tag)"|\Z) )
       | (?P<unclosed> (?<=/) \*.* | (?<=["']) [^\n]* ) )""",
    re.VERBOSE | re.DOTALL,
)
# Constructs that this lexer does not handle: trigraphs, the digraph for `#`, and line continuations that
# compilers disagree on or that split a comment marker.
_AMBIGUOUS_SYNTAX = re.compile(rb"\?\?[/=']|\\[ \t]+\r?\n|[*/](?:\\\r?\n)+[*/]|\n[ \t]*%:")
_PREPROCESSOR_LINE = re.compile(rb"(?m)^[ \t]*(#(?:.*\\\r?\n)*.*)")
_INSIGNIFICANT_SPACE = re.compile(
    rb" (?:(?=[][(){},;])|(?<=[][(){},;] )|(?<=[\w\"] )(?=[-+*/%&|^~!<>=?:])"
    rb"|(?<=[-+*/%&|^~!<>=?:] )(?=[\w\"])|(?<== )(?=[-+*&!~]))"
)
# Spaces in the arguments of a macro are significant, because the macro can stringify them.
_MACRO_ARGUMENTS = re.compile(rb"\b[A-Z_][A-Z0-9_]+ ?\( ?((?:[^();]|\([^();]*\))*+)")


def iter_c_comments_and_literals(source: bytes, max_offset: int) -> Iterator[tuple[bool, int, int]]:
    """Yield `(is_comment, start, end)` for each comment and literal that starts at or before `max_offset`.

    `is_comment` is true only if every compiler reads the text as a comment.
    """
    for match in _COMMENT_OR_LITERAL.finditer(source):
        start, end = match.span()
        if start > max_offset:
            return
        has_continuation = source.startswith(b"//", start) and b"\n" in match[0]
        is_comment = (
            match.lastgroup == "comment"
            and not has_continuation
            and not _AMBIGUOUS_SYNTAX.search(source, start, end + 1)
        )
        yield is_comment, start, end


def normalize_c_source(rules: CommentRules, source: bytes) -> list[bytes] | None:
    """Return `source` without prose comments and formatting, or None if it is malformed or ambiguous.

    Two sources have equal results only if they compile to the same program.
    """
    if _AMBIGUOUS_SYNTAX.search(source):
        return None
    directive_finder = DirectiveFinder(rules, source)
    normalized: list[bytes] = []
    # Literals and directive comments go into `normalized` verbatim, and leave a placeholder in the code.
    code_parts = []
    position = 0
    for match in _COMMENT_OR_LITERAL.finditer(source):
        if match.lastgroup == "unclosed":
            return None
        code_parts.append(source[position : match.start()])
        position = match.end()
        if match["literal"]:
            normalized.append(match[0])
            code_parts.append(b'"1"')
        else:
            directive_text = directive_finder.extract_significant_text(match.start(), position)
            normalized += directive_text
            code_parts.append(b" \0 " if directive_text else b" ")
    code = b"".join(code_parts) + source[position:]
    if code.count(b"{") != code.count(b"}") or code.count(b"(") != code.count(b")"):
        return None
    # `split` alternates between ordinary code and preprocessor lines, in which every space is kept.
    for index, section in enumerate(_PREPROCESSOR_LINE.split(code.replace(b"\0 #", b"\0\n#"))):
        text = b" ".join(section.split())
        if index % 2:
            normalized.append(text)
        else:
            normalized += [_INSIGNIFICANT_SPACE.sub(b"", text), *_MACRO_ARGUMENTS.findall(text)]
    return normalized
