"""Decodes untrusted text from git (paths, names, subjects), and escapes it for output."""

import re
lazy import json

lazy import webencodings

# Control characters, line separators, and bidirectional formatting characters.
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# CI runners execute commands such as `##[error]` anywhere in a log, and `::error::` at the start of a line,
# where wrapping can put any word. `sanitize_line` inserts a backslash after each match.
_CI_COMMAND_PATTERN = r"##\w*(?=\[)|(?<!\S):(?=:\S)|^\s*:(?=:)"
# The surrogates that `surrogateescape` cannot encode.
_UNENCODABLE_SURROGATE_PATTERN = "[\ud800-\udc7f\udd00-\udfff]"


def decode(data: bytes) -> str:
    """Decode `data` as UTF-8 losslessly: `encode` restores the same bytes even if they are invalid."""
    return data.decode("utf-8", "surrogateescape")


def decode_file_content(content: bytes) -> str:
    """Decode `content` as its byte order mark says, or else as UTF-8. Invalid bytes become U+FFFD."""
    text: str = webencodings.decode(content, "utf-8")[0]
    return text


def encode(text: str) -> bytes:
    """Encode `text` as UTF-8, restoring the invalid bytes that `decode` preserved."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        # An escape sequence in a JSON or YAML file can produce a lone surrogate. Write it as an escape again.
        return encode(re.sub(_UNENCODABLE_SURROGATE_PATTERN, _escape_match, text))


def _escape_match(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def escape_invalid_bytes(text: str) -> str:
    """Return `text` as valid Unicode, with each byte that is not UTF-8 escaped, as in `caf\\xe9`."""
    return encode(text).decode("utf-8", "backslashreplace")


def escape_control_characters(text: str) -> str:
    """Return `text` as valid Unicode, with each control character escaped, as in `\\x1b`."""
    return _CONTROL_CHARACTER_PATTERN.sub(_escape_match, escape_invalid_bytes(text))


def sanitize_line(text: str) -> str:
    """Return `text` as one line that contains no terminal control sequence and no CI runner command."""
    text = escape_control_characters(text)
    return re.sub(_CI_COMMAND_PATTERN, r"\g<0>\\", text) if "::" in text or "##" in text else text


def format_json(document: object, *, indent: int | None = None, allow_nan: bool = True) -> str:
    """Return `document` as JSON that is safe to print. `indent` and `allow_nan` are as in `json.dumps`.

    A CI runner executes commands such as `##[error]` anywhere in its log, so that bracket is escaped.
    """
    text = json.dumps(document, indent=indent, allow_nan=allow_nan)
    return re.sub(r"(##\w*)\[", r"\1\\u005b", text) if "##" in text else text


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Return `count` with its noun, as in `1 file` or `1,200 files`. `plural` defaults to `singular` plus "s"."""
    noun = singular if count == 1 else plural or singular + "s"
    return f"{count:,} {noun}"
