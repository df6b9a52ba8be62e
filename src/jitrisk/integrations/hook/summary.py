"""Renders the hook's report for one ref: a table if any file is flagged or blocked, and otherwise one line."""

from collections.abc import Collection

from jitrisk.ranking.results import RankedFile, Ranking
from jitrisk.ranking.triage.messages import format_short_heading
from jitrisk.reporters import messages, notices, terminal
from jitrisk.reporters.console import Console
from jitrisk.reporters.terminal_table import render_table
from jitrisk.text import format_count, sanitize_line

_MAX_TABLE_LINES = 12


def render_summary(ranking: Ranking, console: Console, blocking_files: Collection[RankedFile]) -> str:
    """Return the report for `ranking`. The table also lists `blocking_files`, which failed the gate."""
    if ranking.has_nothing_new:
        dropped_changes = messages.format_dropped_changes(ranking, 1)
        if not dropped_changes:
            return ""
        return sanitize_line(f"jitrisk: No new code in {ranking.head_name}. {dropped_changes}") + "\n"

    blocking_paths = {file.path for file in blocking_files}
    listed_files = [file for file in ranking.files if file.flagged or file.path in blocking_paths]
    headline = _format_headline(ranking, listed_files)
    notice_lines = terminal.render_notices(ranking, console, notices.DEFAULT_LINE_COUNT)
    if not listed_files:
        return "\n".join([sanitize_line(headline + _format_first_chunk(ranking)), *notice_lines]) + "\n"

    table = render_table(ranking, listed_files, console, _MAX_TABLE_LINES)
    lines = console.wrap_text(sanitize_line(headline), style="bold") + notice_lines + table.lines
    lines += console.wrap_text(_format_footer(ranking, table.omission_text), style="dim")
    return "\n".join(lines) + "\n"


def _format_headline(ranking: Ranking, listed_files: list[RankedFile]) -> str:
    if listed_files and not any(file.flagged for file in listed_files):
        level_summary = f"The gate stops {len(listed_files):,} of {format_count(len(ranking.files), 'file')}"
    else:
        level_summary = messages.format_level_summary(ranking.files)
    scope = f"{ranking.head_name} against {ranking.base_name}" if ranking.base_name else ranking.head_name
    sentences = [format_short_heading(ranking.triage), messages.format_headline(ranking, level_summary)]
    return f"jitrisk: {'. '.join(filter(None, sentences))} ({scope})"


def _format_first_chunk(ranking: Ranking) -> str:
    """Return the headline's suffix that locates the first chunk to review, or "" if there are no chunks."""
    if not ranking.plan:
        return ""
    chunk = ranking.plan[0]
    function_suffix = f" in {chunk.function}" if chunk.function else ""
    return f". Start at {chunk.path}:{chunk.location.start}{function_suffix}"


def _format_footer(ranking: Ranking, omission_text: str) -> str:
    """Return the size of the whole review, of which the table lists only the flagged files."""
    sentences = [omission_text, f"{messages.format_review_summary(ranking)}."]
    if ranking.base_name:
        sentences.append(f"See `jitrisk diff {ranking.base!s:.10}..{ranking.head!s:.10}`.")
    return " ".join(filter(None, sentences))
