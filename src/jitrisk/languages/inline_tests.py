"""Finds the tests that Rust and Zig keep in the file that they test."""

import re

from jitrisk.languages.path_rules import INLINE_TEST_EXTENSIONS

# A top-level test or test module ends at the next brace in the first column.
_INLINE_TESTS = r"(?ms)^(?:#\[cfg\(test\)\]\s*mod \w+ \{|#\[(?:\w+::)?test\]|test ).*?(?:^\}|\Z)"


def strip_inline_tests(path: str, text: str) -> str:
    """Return `text`, the content of `path`, with empty lines in place of its inline tests."""
    if not path.endswith(INLINE_TEST_EXTENSIONS):
        return text
    return re.sub(_INLINE_TESTS, lambda match: "\n" * match[0].count("\n"), text)
