"""Decides whether a change affects only comments and formatting. If that is uncertain, the answer is no.

Two versions are equivalent if they have the same tokens in the same syntax tree. Grammars accept more than
compilers do, so the whitespace between tokens is also compared wherever the language gives it a meaning.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from jitrisk.languages.directives import DECEPTIVE_CHARACTERS, DirectiveFinder
from jitrisk.languages.parser import (
    LITERAL_NODE_TYPES,
    MAX_SOURCE_BYTES,
    ParsedSource,
    is_comment_node,
    parse_source,
)
from jitrisk.languages.registry import detect_language
from jitrisk.languages.spec import FormattingRules, Gap, SafePositions
from jitrisk.languages.specs.common import CLOSING_BRACKETS, OPENING_BRACKETS
from jitrisk.named_tuple import NamedTuple
lazy from jitrisk.languages.c_tokens import normalize_c_source

# Comments that depend on their position: a shebang in the first line, and an encoding in the first two.
_FILE_HEADER = rb"(?:\xef\xbb\xbf)?(#!.*)?(?:(?:.*\n)??.*?(coding[:=]\s*[-\w.]+))?"
# Nodes that are compared as one token, including their whitespace.
_VERBATIM_NODE_TYPES = re.compile(f"{LITERAL_NODE_TYPES}|jsx_element|attribute_item")
# Two adjacent characters that may form one token if the whitespace between them is removed.
_MERGEABLE_CHARACTERS = re.compile(
    rb"""[\w"'$\x80-\xff]{2}|(?!=[-+*&!~])[-+*/%&|^~!<>=?:.#@]{2}|\d\.|\.\d|\\.|.\\"""
)


class _Token(NamedTuple):
    node_type: str
    """Empty for the sentinels at the start and the end of the file."""
    start: int
    end: int
    tree_position: tuple[object, ...] = ()
    """The depth in the tree, followed by the types of the ancestors that start with this token."""


def is_formatting_only(path: str, old_source: bytes, new_source: bytes) -> bool:
    """Return whether `old_source` and `new_source` differ only in formatting and in non-directive comments."""
    language = detect_language(path, new_source)
    rules = language.formatting
    if rules is None or detect_language(path, old_source).formatting is None:
        return False
    if not (_is_comparable_text(old_source) and _is_comparable_text(new_source)):
        return False
    if _parse_file_header(old_source) != _parse_file_header(new_source):
        return False
    pattern = rules.verbatim_pattern
    if pattern and re.findall(pattern, old_source) != re.findall(pattern, new_source):
        return False
    if language.comments.lexer == "c":
        old_tokens = normalize_c_source(language.comments, old_source)
        return old_tokens is not None and old_tokens == normalize_c_source(language.comments, new_source)
    old_tree, new_tree = parse_source(path, old_source), parse_source(path, new_source)
    if old_tree is None or new_tree is None or old_tree.root.has_error or new_tree.root.has_error:
        return False
    prefix_length = _measure_common_prefix(old_source, new_source)
    suffix_length = _measure_common_prefix(old_source[prefix_length:][::-1], new_source[prefix_length:][::-1])
    old_items = _iter_significant_items(old_tree, rules, prefix_length, len(old_source) - suffix_length)
    new_items = _iter_significant_items(new_tree, rules, prefix_length, len(new_source) - suffix_length)
    return all(old_item == new_item for old_item, new_item in zip_longest(old_items, new_items))


def _measure_common_prefix(left: bytes, right: bytes) -> int:
    """Return the length of the common prefix of `left` and `right`, by binary search."""
    return bisect_left(range(len(left)), True, key=lambda index: left[: index + 1] != right[: index + 1])


def _is_comparable_text(source: bytes) -> bool:
    """Return whether `source` is valid UTF-8, within the size limit, and free of `DECEPTIVE_CHARACTERS`."""
    try:
        source.decode()
    except UnicodeDecodeError:
        return False
    return len(source) <= MAX_SOURCE_BYTES and not re.search(DECEPTIVE_CHARACTERS, source)


def _parse_file_header(source: bytes) -> object:
    """Return the shebang, the encoding declaration and the offset of the shebang, for comparison."""
    match = re.match(_FILE_HEADER, source[:1000])
    return match and (match[1], match[2], match[1] and match.start(1))


def _iter_significant_items(
    parsed: ParsedSource, rules: FormattingRules, change_start: int, change_end: int
) -> Iterator[object]:
    """Yield the tokens, directives and significant whitespace of `parsed`, as values to compare.

    The bytes outside `change_start:change_end` must be identical in both versions.
    """
    source = parsed.source
    directive_finder = DirectiveFinder(parsed.language.comments, source)
    previous = _Token("", 0, 0)
    comments: list[_Token] = []  # The comments between `previous` and `token`.
    bracket_depth = 0
    for token in _iter_tokens(parsed, change_start, change_end):
        if is_comment_node(token.node_type):
            comments.append(token)
            continue
        gap = source[previous.end : token.start]
        if (
            token.node_type in rules.preceded_by_data
            or previous.node_type in rules.followed_by_data
            or (directive_finder.all_comments_are_directives and comments)
        ):
            yield gap
        if comments:
            start, end = comments[0].start, comments[-1].end
            if source.endswith(b"\n", 0, end):  # Some grammars include the newline in a comment node.
                end -= 1
            if directive_text := directive_finder.extract_significant_text(start, end):
                yield directive_text
        # Text that the grammar consumed without creating a node for it.
        neighbors = pairwise([previous, *comments, token])
        yield b"".join(source[left.end : right.start].strip(b" \t\r\n") for left, right in neighbors)
        if previous.node_type and token.node_type:
            yield _get_significant_spacing(rules, source, previous, token, bracket_depth)
        elif token.node_type and parsed.language.has_significant_indentation:
            yield gap.rpartition(b"\n")[2]  # The indentation of the first statement.
        yield token.tree_position, token.node_type, source[token.start : token.end]
        bracket_depth += (token.node_type in OPENING_BRACKETS) - (token.node_type in CLOSING_BRACKETS)
        previous, comments = token, []


def _get_significant_spacing(
    rules: FormattingRules, source: bytes, left: _Token, right: _Token, bracket_depth: int
) -> object:
    """Return the property of the gap between `left` and `right` that matters by `rules`, or None."""
    gap = Gap(source[left.end : right.start], left.node_type, right.node_type, bracket_depth)
    if rules.get_gap_meaning and (meaning := rules.get_gap_meaning(gap)) is not None:
        return meaning
    if b"\n" in gap.text and not _is_safe_position(rules.safe_line_breaks, gap):
        return "line break"
    if not _is_safe_position(rules.safe_spaces, gap):
        return bool(gap.text)
    if _MERGEABLE_CHARACTERS.match(source[left.end - 1 : left.end] + source[right.start : right.start + 1]):
        return bool(gap.text)
    return None


def _is_safe_position(positions: SafePositions | None, gap: Gap) -> bool:
    return positions is None or gap.left_type in positions.after or gap.right_type in positions.before


def _iter_tokens(parsed: ParsedSource, change_start: int, change_end: int) -> Iterator[_Token]:
    """Yield the leaves of the tree, then an end sentinel. A subtree that the change cannot affect is one leaf."""
    stack = [(parsed.root, 0, False)]
    entered_types: list[str] = []  # The ancestors that were entered since the previous token.
    while stack:
        node, depth, is_unchanged = stack.pop()
        node_type = node.type
        # Comments can be anywhere in the tree, so they have no position. An `html_comment` is compared as code.
        if is_comment_node(node_type) or node_type == "html_comment":
            yield _Token(node_type, *node.byte_range)
        elif depth and (is_unchanged or not node.child_count or _VERBATIM_NODE_TYPES.search(node_type)):
            if node.end_byte > node.start_byte:
                yield _Token(node_type, *node.byte_range, (depth, *entered_types))
                entered_types = []
        else:
            if depth:
                entered_types.append(node_type)
            # A node that ends before the change can still gain a trailing comment, so it counts as unchanged
            # only if a later sibling with code also starts before the change.
            is_followed_by_code = False
            for child in reversed(node.children):
                is_outside_change = is_followed_by_code or child.start_byte > change_end
                stack.append((child, depth + 1, child.is_named and is_outside_change))
                if child.start_byte < change_start and not child.is_extra:
                    is_followed_by_code = True
    yield _Token("", len(parsed.source), len(parsed.source))
