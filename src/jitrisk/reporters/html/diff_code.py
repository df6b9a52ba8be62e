"""Renders the code of a page's sections, and the context that can be expanded, within the page's size limit."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from jitrisk.diff.excerpts import FileVersions
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.sections import DiffSection
from jitrisk.reporters.html.expansion import list_gaps
from jitrisk.reporters.html.lines import CodeRenderer
from jitrisk.reporters.html.read_state import compute_file_key
from jitrisk.text import escape_control_characters, format_count

# Both limits include context lines. A section that would exceed either is listed without its code.
MAX_LINES = 60_000
MAX_BYTES = 5_000_000
_MISSING_LINES = re.compile(rb"\0+")


class PageCode(NamedTuple):
    sections: dict[int, Markup]
    """The HTML of the sections that fit the limits, by index."""
    contexts: dict[str, Markup]
    """The HTML of each file's expandable lines, by `compute_file_key`. Each line is stored once."""


def render_page_code(sections: Sequence[DiffSection]) -> PageCode:
    """Fill the limits with the expanded sections, then the collapsed ones, and then the expandable context."""
    renderer = _LimitedRenderer()
    blocks_by_index = {
        index: blocks
        for index, section in sorted(enumerate(sections), key=lambda pair: pair[1].collapsed)
        if (blocks := renderer.render_blocks(section))
    }
    # The rest of a function matters more than the lines around other code.
    section_code = {
        index: Markup().join(renderer.insert_expanders(sections[index], blocks_by_index[index]))
        for index in sorted(blocks_by_index, key=lambda index: not sections[index].function)
    }
    return PageCode(section_code, {key: Markup().join(rows) for key, rows in renderer.context_rows.items()})


class _LimitedRenderer:
    def __init__(self) -> None:
        self.context_rows: defaultdict[str, list[Markup]] = defaultdict(list)
        self._renderer = CodeRenderer()
        self._remaining_lines, self._remaining_bytes = MAX_LINES, MAX_BYTES
        # Whether `context_rows` has each line of a file, indexed by line number.
        self._stored_flags: dict[FileVersions, bytearray] = {}

    def render_blocks(self, section: DiffSection) -> list[Markup]:
        """Return the HTML of each block, or an empty list if they exceed the remaining size."""
        if not self._reserve_lines([line.text for block in section.blocks for line in block]):
            return []
        return [self._renderer.render_block(section, block) for block in section.blocks]

    def insert_expanders(self, section: DiffSection, blocks: Sequence[Markup]) -> Iterator[Markup]:
        """Yield `blocks`, with a button for each range of context and a separator for each other gap."""
        for index, (gap, ranges) in enumerate(list_gaps(section)):
            parts = [self._render_expander(section, lines) for lines in ranges]
            if 0 < index < len(blocks) and ranges != [gap]:
                is_adjacent_above = bool(ranges) and ranges[0].start == gap.start
                parts.insert(int(is_adjacent_above), Markup("<hr>"))
            yield from parts
            yield from blocks[index : index + 1]

    def _render_expander(self, section: DiffSection, lines: range) -> Markup:
        description = Markup("{}").format(format_count(len(lines), "more line"))
        if section.chunk and section.chunk.function_lines and section.function:
            description += Markup(" of <b>{}</b>").format(escape_control_characters(section.function))
        if not self._store_context(section, lines):
            return Markup('<p class="expander">{}, omitted for the size of the page</p>').format(description)
        button = Markup('<button class="expander" data-start="{}" data-stop="{}">Show {}</button>')
        return button.format(lines.start, lines.stop, description)

    def _store_context(self, section: DiffSection, lines: range) -> bool:
        """Add `lines` to `context_rows`, and return whether they fit."""
        versions = section.versions
        assert versions
        if versions not in self._stored_flags:
            self._stored_flags[versions] = bytearray(len(versions.new_lines) + 1)
        flags = self._stored_flags[versions]
        if flags.count(0, lines.start, lines.stop) > self._remaining_lines:
            return False
        missing = [match.span() for match in _MISSING_LINES.finditer(flags, lines.start, lines.stop)]
        texts = [text for start, stop in missing for text in versions.new_lines[start - 1 : stop - 1]]
        if not self._reserve_lines(texts):
            return False
        for start, stop in missing:
            flags[start:stop] = b"\1" * (stop - start)
            rows = self._renderer.render_block(section, versions.extract_new_lines(range(start, stop)))
            self.context_rows[compute_file_key(section.file)].append(rows)
        return True

    def _reserve_lines(self, texts: Sequence[bytes]) -> bool:
        byte_count = sum(map(len, texts))
        if len(texts) > self._remaining_lines or byte_count > self._remaining_bytes:
            return False
        self._remaining_lines -= len(texts)
        self._remaining_bytes -= byte_count
        return True
