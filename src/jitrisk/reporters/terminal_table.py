"""Renders the terminal's list of files, each with its first-tier chunks beneath it, or its list of commits."""

from collections.abc import Sequence

from jitrisk.checks.symbols.records import SignatureChange
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.records import EarlierFix
from jitrisk.ranking.messages import format_reason
from jitrisk.ranking.reasons import FrequentFixes, Reason
from jitrisk.ranking.results import RankedChunk, RankedCommit, RankedFile, Ranking
from jitrisk.reporters import messages
from jitrisk.reporters.console import Console, get_display_width, truncate_to_width
from jitrisk.reporters.reason_filter import ReasonFilter
from jitrisk.settings import Level
from jitrisk.text import format_count, sanitize_line

_MIN_COMMIT_TITLE_COLUMNS = 13
_MAX_CHUNKS_PER_FILE = 3

type _Item = RankedFile | RankedCommit


class TerminalTable(NamedTuple):
    lines: list[str]
    omission_text: str
    """A sentence that counts the items that did not fit, or an empty string."""


def render_table(
    ranking: Ranking, items: Sequence[_Item], console: Console, max_lines: int | None
) -> TerminalTable:
    """Return the rows of `items` that fit in `max_lines`, in their order.

    If not all fit, flagged files and those with findings take precedence, and then those with first-tier chunks.
    """
    first_chunks = messages.group_first_chunks(ranking)

    def count_first_chunks(item: _Item) -> int:
        return len(first_chunks.get(item.path, ())) if isinstance(item, RankedFile) else 0

    finding_paths = {finding.path for finding in ranking.findings}

    def get_precedence(item: _Item) -> tuple[bool, bool]:
        has_finding = isinstance(item, RankedFile) and item.path in finding_paths
        return not (item.flagged or has_finding), not (item.flagged or count_first_chunks(item))

    candidates = sorted(items, key=get_precedence)[:max_lines]
    renderer = _RowRenderer(ranking, console, candidates, _MAX_CHUNKS_PER_FILE if max_lines else None)
    rows_by_rank: dict[int, list[str]] = {}
    line_count = 0
    for item in candidates:
        if isinstance(item, RankedFile):
            row = renderer.render_file(item, first_chunks.get(item.path, []))
        else:
            row = renderer.render_commit(item)
        line_count += len(row)
        if rows_by_rank and max_lines and line_count > max_lines:
            break
        rows_by_rank[item.rank] = row

    omitted_items = [item for item in items if item.rank not in rows_by_rank]
    omission_text = ""
    if omitted_items:
        omission_text = (
            f"{len(omitted_items):,} more: {messages.format_counts(item.label for item in omitted_items)}"
        )
        chunk_count = sum(map(count_first_chunks, omitted_items))
        omission_text += f", with {format_count(chunk_count, 'chunk')} to read first." if chunk_count else "."
    return TerminalTable(
        [line for rank in sorted(rows_by_rank) for line in rows_by_rank[rank]], omission_text
    )


class _RowRenderer:
    """Renders rows whose columns are aligned for all of `items`."""

    def __init__(
        self, ranking: Ranking, console: Console, items: Sequence[_Item], max_chunks: int | None
    ) -> None:
        self._root = ranking.root
        self._console = console
        self._max_chunks = max_chunks
        self._rank_width = max((len(str(item.rank)) for item in items), default=0) + 1
        self._label_width = max((len(item.label) for item in items), default=0)
        self._size_width = max((len(_format_size(item)) for item in items), default=0)
        self._indent = self._rank_width + 2
        self._prefix_width = self._indent + self._label_width + 2 + self._size_width + 2

    def render_commit(self, commit: RankedCommit) -> list[str]:
        title_width = max(_MIN_COMMIT_TITLE_COLUMNS, self._console.width - self._prefix_width)
        title = truncate_to_width(sanitize_line(f"{commit.id[:10]} {commit.subject}"), title_width)
        reasons = () if commit.label == Level.LOW else commit.reasons
        return [self._render_prefix(commit) + title, *self._render_reasons(reasons, self._indent)]

    def render_file(self, file: RankedFile, first_chunks: Sequence[RankedChunk]) -> list[str]:
        chunks = first_chunks[: self._max_chunks]
        line = chunks[0].location.start if chunks else file.line
        has_location = bool(chunks) or (file.label != Level.LOW and bool(file.evidence.locations))
        # Without a chunk beneath it, the row itself names the function to start in.
        function = file.evidence.locations[0].function if has_location and not chunks else None
        lines = self._render_file_heading(file, line if has_location else None, function)

        reason_filter = ReasonFilter(is_shown=lambda reason: _is_informative(reason, file))
        chunk_reasons = [reason_filter.select_chunk_reasons(chunk) for chunk in chunks]
        notes = [f"renamed from {file.old_path}"] if file.old_path else []
        notes += [format_reason(reason, function) for reason in reason_filter.select_file_reasons(file)]
        lines += self._render_reasons(notes, self._indent)
        for chunk, reasons in zip(chunks, chunk_reasons, strict=True):
            lines += self._render_chunk(chunk)
            lines += self._render_reasons(
                [format_reason(reason, chunk.function) for reason in reasons], self._indent + 2
            )
        if omitted_count := len(first_chunks) - len(chunks):
            lines += self._console.wrap_text(
                f"- and {format_count(omitted_count, 'more chunk')}", self._indent, "dim"
            )
        return lines

    def _render_file_heading(self, file: RankedFile, line: int | None, function: str | None) -> list[str]:
        console, prefix = self._console, self._render_prefix(file)
        location = sanitize_line(f"{file.path}:{line}" if line else file.path)
        link = console.format_link(location, self._root, file.path, line or file.line)
        suffix = sanitize_line(f" in {function}") if function else ""
        location_width = get_display_width(location)
        if self._prefix_width + location_width + get_display_width(suffix) <= console.width:
            return [prefix + link + suffix]
        function_lines = console.wrap_text(suffix.lstrip(), self._indent)
        if self._prefix_width + location_width > console.width >= self._indent + location_width:
            return [prefix.rstrip(), " " * self._indent + link, *function_lines]
        return [prefix + link, *function_lines]

    def _render_prefix(self, item: _Item) -> str:
        label = self._console.apply_style(item.label, item.label) + " " * (
            self._label_width - len(item.label)
        )
        return f"{item.rank:>{self._rank_width}}  {label}  {_format_size(item):>{self._size_width}}  "

    def _render_chunk(self, chunk: RankedChunk) -> list[str]:
        position = f"line {chunk.location.start}"
        function = f" in {chunk.function}" if chunk.function else ""
        text = sanitize_line(f"{position}{function} ({_format_size(chunk)})")
        first_line, *other_lines = self._console.wrap_text(text, self._indent + 2)
        link = self._console.format_link(position, self._root, chunk.path, chunk.location.start)
        return [f"{' ' * self._indent}- {first_line.lstrip().replace(position, link, 1)}", *other_lines]

    def _render_reasons(self, reasons: Sequence[str], indent: int) -> list[str]:
        """Join `reasons` with semicolons, starting a new line for each that does not fit entirely."""
        rows: list[str] = []
        for text in map(sanitize_line, reasons):
            if rows and indent + get_display_width(f"{rows[-1]}; {text}") <= self._console.width:
                rows[-1] += "; " + text
            else:
                rows.append(text)
        return [line for row in rows for line in self._console.wrap_text(row, indent)]


def _format_size(item: _Item | RankedChunk) -> str:
    return f"+{item.added} -{item.deleted}"


def _is_informative(reason: Reason, file: RankedFile) -> bool:
    """Return whether to show `reason`. For a `low` file, history is shown only if the change undoes a fix."""
    if file.label != Level.LOW:
        return True
    if isinstance(reason, SignatureChange):
        return bool(reason.affected_count)
    return reason.undone if isinstance(reason, EarlierFix) else not isinstance(reason, FrequentFixes)
