"""Escapes untrusted text for a code host's Markdown, so that it creates no markup, link or mention."""

import re

from jitrisk.text import sanitize_line

_MARKUP = re.compile(r"[\\`*_~\[\]<>&|!$]|(?<=www)\.|:(?=\S)", re.IGNORECASE)
# A backslash does not disable a mention, an issue number or an emoji, but a zero-width space does.
# GitLab also treats !1, ~label, %milestone, $1, &1 and ^alert as references.
_REFERENCE = re.compile(r"[@#]|[!~%$&^](?=[\w\"])|GH-|:(?=[\w+-]+:)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")


def format_code_span(text: str) -> str:
    """Return `text` as a code span, the only inline construct whose content is never parsed as markup."""
    content = sanitize_line(text)
    longest_backtick_run = max(map(len, re.findall("`+", content)), default=0)
    delimiter = "`" * (longest_backtick_run + 1)
    # Markdown strips one space from each end. The padding protects a leading or trailing backtick or space.
    needs_padding = content.strip(" ") and {content[0], content[-1]} & {"`", " "}
    padding = " " if needs_padding else ""
    return f"{delimiter}{padding}{content or ' '}{padding}{delimiter}"


def escape_prose(text: str) -> str:
    """Escape a message that may contain untrusted text. Segments in backticks become code spans."""
    # `split` returns the captured code segments at the odd indexes.
    segments = _CODE_SPAN.split(sanitize_line(text))
    return "".join(
        format_code_span(segment) if index % 2 else _escape_markup(segment)
        for index, segment in enumerate(segments)
    )


def _escape_markup(text: str) -> str:
    without_references = _REFERENCE.sub("\\g<0>\u200b", text)
    return _MARKUP.sub(r"\\\g<0>", without_references)
