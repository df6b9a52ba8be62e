"""The records that describe a language. Each package in `specs` fills them in for one language."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Literal

lazy import tree_sitter

from jitrisk.languages.nodes import get_text
from jitrisk.named_tuple import NamedTuple

type _Node = tree_sitter.Node  # A NamedTuple evaluates its annotations, which would import tree-sitter.
type _Grammar = Grammar


class Signature(NamedTuple):
    """The parts of a definition's node."""

    name: str
    """Empty if the node is anonymous."""
    name_node: _Node | None
    parameters: _Node | None
    body: _Node | None
    receiver_type: str = ""
    """The type of a method that is defined outside it, as in Go."""


def read_signature_fields(node: _Node) -> Signature:
    """Return the signature in the fields that most grammars use: `name`, `parameters` and `body`."""
    name_node = node.child_by_field_name("name")
    parameters = node.child_by_field_name("parameters") or node.child_by_field_name("parameter")
    return Signature(get_text(name_node), name_node, parameters, node.child_by_field_name("body"))


class Grammar(NamedTuple):
    """A tree-sitter grammar, and how to read its trees."""

    package: str
    """The name of the Python package, without the prefix `tree_sitter_`."""
    query_directories: str
    """The directories of `specs` in which to look for a query, in order, separated by spaces."""
    separator: str = "."
    """Joins the components of a qualified name."""
    entry_point: str = "language"
    """The function of `package` that returns the grammar."""
    read_signature: Callable[[_Node], Signature] = read_signature_fields
    has_nested_functions: bool = True
    """False if a node that parses as a nested function is something else, such as a loop macro."""
    extract_script: Callable[[bytes], tuple[_Grammar, bytes]] | None = None
    """For a file that embeds code: return its grammar, and the source with all other text blanked out."""
    simplify_source: Callable[[bytes, list[int]], bytes] | None = None
    """Return a source that is faster or easier to parse, with the same functions at the given sorted lines."""
    iter_macro_bodies: Callable[[_Node, list[int]], Iterable[_Node]] | None = None
    """Yield the bracketed token lists under a root node that contain any of the lines, and may be definitions."""


class CommentRules(NamedTuple):
    """How to locate comments, and which of them tools interpret."""

    lexer: Literal["grammar", "c", "pygments"] = "grammar"
    """What locates comments and literals. Pygments also serves a language without a grammar."""
    directive_pattern: str = ""
    """A verbose, case-insensitive regex for the directives that look like prose or span several lines."""
    consumer_pattern: bytes = b""
    """A regex for a sign that a tool compiles all the comments of a file."""
    docstring_consumer_pattern: bytes = b""
    has_doctests: bool = False
    """Whether code blocks in documentation comments are compiled."""
    is_templated: bool = False
    """Whether files are often templates. A template engine also expands text in comments."""
    has_heredocs: bool = False
    unrecognized_literal_pattern: bytes = b""
    """A regex for the literals that Pygments lexes as code, and in which it may therefore report comments."""
    continuation_marker: bytes = b"\\"
    allows_comments_in_continuation: bool = False


class SafePositions(NamedTuple):
    """The token types next to which a kind of whitespace has no effect."""

    after: frozenset[str]
    before: frozenset[str] = frozenset()


class Gap(NamedTuple):
    """The whitespace and comments between two tokens."""

    text: bytes
    left_type: str
    right_type: str
    bracket_depth: int


class FormattingRules(NamedTuple):
    """The whitespace that has a meaning although the syntax tree may not show it."""

    safe_line_breaks: SafePositions | None = None
    """None if a line break never ends a statement."""
    safe_spaces: SafePositions | None = None
    """None if a space only separates tokens."""
    get_gap_meaning: Callable[[Gap], object] | None = None
    """Return the property of a gap that must not change, or None to apply the other rules."""
    verbatim_pattern: bytes = b""
    """A regex for text that must not change at all."""
    preceded_by_data: frozenset[str] = frozenset()
    """The node types before which whitespace is data."""
    followed_by_data: frozenset[str] = frozenset()
    has_significant_blank_lines: bool = False
    """Whether only the parser can tell that a blank line or a comment line has no effect."""


class NameBinding(Enum):
    """When a name is resolved, which determines whether the order of definitions can matter."""

    STATIC = auto()
    """At compile time. An order that compiles has the same behavior as any other."""
    LATE = auto()
    """When the statement runs. A function body may use a name that is defined below it."""
    EARLY = auto()
    """Where the name is written, even in a function body."""


class Language(NamedTuple):
    name: str
    """The name of its Pygments lexer. Empty if no lexer is used."""
    comment_markers: str = ""
    """Keys of `registry.COMMENT_SYNTAX`, separated by spaces."""
    grammar: Grammar | None = None
    declaration_pattern: bytes = rb"(?!)"
    """A regex for a whole line that only refers to other code, such as an import. The default never matches."""
    comments: CommentRules = CommentRules()
    formatting: FormattingRules | None = None
    """None if two versions of a file are never proved to differ only in formatting."""
    find_dialect: Callable[[str, bytes], str] | None = None
    """Given an extension and a source, return the extension of the language that it really has, or nothing."""
    has_significant_indentation: bool = False
    has_significant_spaces: bool = False
    """Whether whitespace between tokens can change the meaning."""
    has_unquoted_values: bool = False
    """Whether a value extends to the end of its line, including any `#` or space."""
    is_program: bool = True
    """False for configuration, markup and build scripts."""
    name_binding: NameBinding = NameBinding.EARLY
