"""Finds the functions that enclose given lines of a file, with their qualified names."""

from collections.abc import Iterable

from jitrisk.languages.definitions import list_definitions
from jitrisk.languages.nodes import get_line_range
from jitrisk.languages.parser import ParsedSource, parse_as
from jitrisk.languages.registry import detect_language
from jitrisk.languages.spec import Language
from jitrisk.named_tuple import NamedTuple


class FunctionDefinition(NamedTuple):
    """A named function. Lines are numbered from 1, and `last_line` is inclusive."""

    name: str
    """The qualified name, such as `Parser.feed` or `Sender::send`."""
    first_line: int
    last_line: int


def find_enclosing_functions(path: str, source: bytes, lines: Iterable[int]) -> list[FunctionDefinition]:
    """Return the named functions that contain any of `lines`, in source order, outer before inner."""
    language = detect_language(path, source)
    line_numbers = sorted(lines)
    parsed = parse_simplified(language, source, line_numbers)
    return list_functions(parsed, line_numbers) if parsed else []


def parse_simplified(language: Language, source: bytes, line_numbers: list[int]) -> ParsedSource | None:
    """Parse `source`. The tree may omit definitions that contain none of the sorted `line_numbers`."""
    if language.grammar and language.grammar.simplify_source:
        source = language.grammar.simplify_source(source, line_numbers)
    return parse_as(language, source)


def list_functions(file: ParsedSource, line_numbers: list[int]) -> list[FunctionDefinition]:
    """Return the functions at the sorted `line_numbers` in source order, including those in the bodies of macros."""
    functions = []
    stack = [(file, "")]
    while stack:
        parsed, prefix = stack.pop()
        definitions = list_definitions(parsed, line_numbers)
        functions += [
            FunctionDefinition(
                prefix + definition.qualified_name, definition.first_line, definition.last_line
            )
            for definition in definitions
            if definition.is_function
        ]
        iter_macro_bodies = parsed.grammar.iter_macro_bodies
        for body in iter_macro_bodies(parsed.root, line_numbers) if iter_macro_bodies else ():
            scopes = [
                scope for scope in definitions if scope.start_byte < body.start_byte < scope.node.end_byte
            ]
            scope_prefix = scopes[-1].qualified_name + parsed.grammar.separator if scopes else ""
            padding = b"\n" * (get_line_range(body)[0] - 1)  # It preserves the line numbers.
            if parsed_body := parse_as(file.language, padding + (body.text or b"")[1:-1]):
                stack.append((parsed_body, prefix + scope_prefix))
    return sorted(functions, key=lambda function: function.first_line)
