"""C++."""

import re

from jitrisk.languages.specs import c

# Macros between `class` and its name, as in `class SHOP_API Cart : Base {`, and Qt's keywords in a class body.
_CLASS_MACROS = (
    rb"(?m)\b(class|struct|union)(?:[ \t]++(?:[A-Z][A-Z\d_]++|__\w++)(?:\([^()\n]*+\))?){1,4}"
    rb"(?=[ \t]++(?!final\b)\w++\s*+(?:final\s*+)?[:{<])"
    rb"|^[ \t]*+(?:[A-Z][A-Z\d]*+_[A-Z\d_]++|(?:(?:public|protected|private) )?(?:slots|signals|Q_S\w+):)(?=\r?$)"
)


def _simplify_source(source: bytes, line_numbers: list[int]) -> bytes:
    return re.sub(_CLASS_MACROS, rb"\1", c.simplify_source(source, line_numbers))


_GRAMMAR = c.GRAMMAR._replace(
    package="cpp", query_directories="cpp c", separator="::", simplify_source=_simplify_source
)
LANGUAGE = c.LANGUAGE._replace(name="cpp", grammar=_GRAMMAR, find_dialect=None)
