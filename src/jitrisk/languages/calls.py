"""Lists the calls in a syntax tree. `calls.scm` captures `@call`, `@name`, `@receiver` and `@arguments`.

It may capture a name as `@not_call`, if a definition has the syntax of a call.
"""

from collections.abc import Iterable

lazy import tree_sitter

from jitrisk.languages.nodes import get_line_range, get_text
from jitrisk.languages.parser import ParsedSource
from jitrisk.languages.queries import run_query
from jitrisk.named_tuple import NamedTuple

type _Node = tree_sitter.Node


class Call(NamedTuple):
    """A call of a function, method, constructor or macro by its name."""

    node: _Node
    line: int
    """The line of the callee's name, numbered from 1."""
    name: str
    name_node: _Node
    receiver_node: _Node | None
    arguments: _Node | None
    """The argument list. None if there is none, or if the grammar has no node for it, as in Bash."""

    @property
    def receiver(self) -> str:
        """The text of the object, class or module before the name, such as `os.path`. Empty if there is none."""
        return get_text(self.receiver_node)


def list_calls(parsed: ParsedSource, lines: Iterable[int] | None = None) -> list[Call]:
    """Return the calls in `parsed`, in the source order of their names. See `run_query` for `lines`."""
    calls: dict[int, Call] = {}
    matches = run_query(parsed, "calls", lines)
    excluded_offsets = {node.start_byte for match in matches for node in match.captures.get("not_call", ())}
    for match in matches:
        if "call" not in match.captures:
            continue
        node, name_node = match.captures["call"][0], match.captures["name"][0]
        line, _ = get_line_range(name_node)
        call = Call(
            node,
            line,
            get_text(name_node),
            name_node,
            match.get_node("receiver"),
            match.get_node("arguments"),
        )
        calls.setdefault(name_node.start_byte, call)
    return [calls[offset] for offset in sorted(calls.keys() - excluded_offsets)]
