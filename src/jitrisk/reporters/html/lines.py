"""Renders diff lines as HTML, with syntax highlighting and with the changed words marked."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from markupsafe import Markup

from jitrisk.diff.excerpts import ExcerptBlock, ExcerptLine
from jitrisk.ranking.sections import DiffSection
from jitrisk.reporters.html.highlighting import Highlighter, StyledLine, decode_line
from jitrisk.reporters.html.word_diff import OffsetRange, find_changed_words
from jitrisk.text import escape_control_characters


class CodeRenderer:
    """Renders the sections of one page. They share one `Highlighter`, and therefore its time budget."""

    def __init__(self) -> None:
        self._highlighter = Highlighter()

    def render_block(self, section: DiffSection, block: ExcerptBlock) -> Markup:
        return Markup("".join(self._iter_rows(section, block)))

    def _iter_rows(self, section: DiffSection, block: ExcerptBlock) -> Iterator[str]:
        path, versions = section.file.path, section.versions
        assert versions
        old_numbers = [line.old_number for line in block if line.is_old]
        new_numbers = [line.new_number for line in block if not line.is_old]
        old_styled = self._highlighter.highlight_lines(path, versions.old_lines, old_numbers, is_old=True)
        new_styled = self._highlighter.highlight_lines(path, versions.new_lines, new_numbers, is_old=False)
        changed_ranges = find_changed_words(block)
        for line in block:
            tokens = old_styled.get(line.old_number) if line.is_old else new_styled.get(line.new_number)
            code = _render_tokens(tokens or [("", decode_line(line.text))], changed_ranges.get(line, []))
            old_number = "" if "+" in (line.sign, line.borrowed_side) else line.old_number
            new_number = "" if line.is_old else line.new_number
            notes = () if line.is_old else section.line_notes.get(line.new_number, ())
            css_classes = _get_css_classes(line) + (" noted" if notes else "")
            attributes = f'class="{css_classes}" data-old="{old_number}" data-new="{new_number}"'
            yield f"<div {attributes}><code>{code}</code>{''.join(map(_render_note, notes))}</div>"


def _render_note(note: str) -> str:
    return f'<small class="line-note">{escape(escape_control_characters(note))}</small>'


def _get_css_classes(line: ExcerptLine) -> str:
    if line.sign == " ":
        return "one-sided" if line.borrowed_side else "context"
    if line.borrowed_side:
        return "other-chunk"
    css_class = "add" if line.sign == "+" else "del"
    # Label an unusual line ending, because it may be the only difference.
    if line.text.endswith(b"\r\n"):
        return f"{css_class} crlf"
    return css_class if line.text.endswith(b"\n") else f"{css_class} no-newline"


def _render_tokens(tokens: StyledLine, changed_ranges: Sequence[OffsetRange]) -> str:
    """Return one line's `tokens` as HTML, with `changed_ranges` in `<mark>` elements."""
    fragments = []
    group_offset = 0
    for css_class, group in groupby(tokens, key=lambda token: token[0]):
        text = "".join(token_text for _, token_text in group)
        html, position = "", 0
        for range_start, range_end in changed_ranges:
            # Clip the range to this group, so that the elements nest properly.
            start, end = max(range_start - group_offset, 0), min(range_end - group_offset, len(text))
            if start < end:
                html += escape(text[position:start], quote=False)
                html += f"<mark>{escape(text[start:end], quote=False)}</mark>"
                position = end
        html += escape(text[position:], quote=False)
        fragments.append(f'<i class="{css_class}">{html}</i>' if css_class and html else html)
        group_offset += len(text)
    return "".join(fragments)
