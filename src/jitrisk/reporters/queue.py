"""Renders the queue of branches for the terminal, as Markdown and as JSON."""

from collections.abc import Callable, Iterator
from statistics import mode
from typing import Any

from jitrisk.history.clock import SECONDS_PER_DAY, format_date
from jitrisk.ranking.messages import format_diagnostic
from jitrisk.ranking.queue import Queue, QueueEntry
from jitrisk.ranking.triage.messages import format_blockers, format_level, format_percentile
from jitrisk.ranking.triage.records import BlockerType
from jitrisk.reporters import json, messages
from jitrisk.reporters.columns import align_columns, format_markdown_table
from jitrisk.reporters.console import Console, truncate_to_width
from jitrisk.reporters.markdown_escaping import escape_prose, format_code_span
from jitrisk.reporters.notices import count_notice_lines
from jitrisk.text import escape_invalid_bytes, sanitize_line

_HEADER = ("Branch", "Level", "Above", "Lines", "Notices", "Age", "Start at")
_NUMBER_COLUMNS = range(2, 6)
_LEGEND = "Above: the share of recent changes that are less risky."
# The row's own columns already show these.
_EVIDENT_BLOCKERS = (BlockerType.PERCENTILE, BlockerType.INSUFFICIENT_HISTORY, BlockerType.NOTICE)


def list_warnings(queue: Queue) -> list[str]:
    return [
        *map(format_diagnostic, queue.diagnostics),
        *(f"{branch.name} was not ranked: {message}" for branch, message in queue.failures),
    ]


def render_terminal(queue: Queue, console: Console, now: int) -> str:
    lines = [console.apply_style(sanitize_line(_format_headline(queue, str)), "bold")]
    if not queue.entries:
        return lines[0] + "\n"
    header, *rows = align_columns([_HEADER, *_iter_rows(queue, now, str)], _NUMBER_COLUMNS)
    lines += ["", console.apply_style(header, "dim")]
    for entry, row in zip(queue.entries, rows, strict=True):
        # In a pipe, a truncated row would lose its location.
        row = truncate_to_width(row, console.width) if console.is_interactive else row
        lines.append(console.apply_style(row, entry.ranking.triage.level))
        lines += console.wrap_text(sanitize_line(_format_note(entry)), 4, "dim")
    footer = f"{_LEGEND} `jitrisk diff BASE..BRANCH` shows one branch."
    return "\n".join([*lines, "", *console.wrap_text(footer, style="dim")]) + "\n"


def render_markdown(queue: Queue, now: int) -> str:
    blocks = [f"**{_format_headline(queue, format_code_span)}**"]
    if queue.entries:
        rows = [
            [*row, escape_prose(_format_note(entry))]
            for entry, row in zip(queue.entries, _iter_rows(queue, now, format_code_span), strict=True)
        ]
        blocks += [format_markdown_table([(*_HEADER, "Note"), *rows], _NUMBER_COLUMNS), _LEGEND]
    blocks += (f"> Note: {escape_prose(warning)}" for warning in list_warnings(queue))
    return "\n\n".join(blocks) + "\n"


def render_json(queue: Queue, now: int) -> str:
    return json.format_document(
        {
            "schema": json.SCHEMA_VERSION,
            "branches": [_serialize_entry(entry, now) for entry in queue.entries],
            "merged": [escape_invalid_bytes(branch.name) for branch in queue.merged_branches],
            "warnings": list(map(escape_invalid_bytes, list_warnings(queue))),
        }
    )


def _serialize_entry(entry: QueueEntry, now: int) -> dict[str, Any]:
    ranking = entry.ranking
    return {
        "name": escape_invalid_bytes(entry.branch.name),
        **json.serialize_triage(ranking.triage),
        "base": ranking.base,
        "head": ranking.head,
        "base_name": escape_invalid_bytes(ranking.base_name),
        "lines": entry.line_count,
        "notices": count_notice_lines(ranking.notices),
        "date": format_date(entry.branch.timestamp),
        "age_days": _compute_age_days(entry, now),
        "first_chunk": json.serialize_chunk(ranking.plan[0]) if ranking.plan else None,
    }


def _find_usual_base(queue: Queue) -> str:
    return mode(entry.ranking.base_name for entry in queue.entries)


def _format_headline(queue: Queue, escape: Callable[[str], str]) -> str:
    headline = "No open branch to rank"
    if queue.entries:
        level_counts = messages.format_counts(format_level(entry.ranking.triage) for entry in queue.entries)
        count = len(queue.entries)
        branches = f"{count:,} open {'branch' if count == 1 else 'branches'}"
        headline = f"{branches} against {escape(_find_usual_base(queue))}: {level_counts}"
    if queue.merged_branches:
        headline += f"; {len(queue.merged_branches):,} already merged"
    return headline


def _iter_rows(queue: Queue, now: int, escape: Callable[[str], str]) -> Iterator[list[str]]:
    """Yield the cells of each entry. A row names its base only if the headline names another."""
    usual_base = _find_usual_base(queue)
    for entry in queue.entries:
        name, base_name = escape(entry.branch.name), entry.ranking.base_name
        if base_name != usual_base:
            name += f" (on {escape(base_name)})"
        yield [name, *_build_cells(entry, now, escape)]


def _build_cells(entry: QueueEntry, now: int, escape: Callable[[str], str]) -> list[str]:
    ranking, triage = entry.ranking, entry.ranking.triage
    location = f"(only {messages.format_counts(file.reason for file in ranking.excluded_files)})"
    if ranking.files and not ranking.plan:
        location = escape(ranking.files[0].path)
    elif ranking.plan:
        chunk = ranking.plan[0]
        location = escape(f"{chunk.path}:{chunk.location.start}")
        if chunk.function:
            location += f" in {escape(chunk.function)}"
    return [
        format_level(triage),
        "-" if triage.percentile is None else format_percentile(triage.percentile),
        f"{entry.line_count:,}",
        str(count_notice_lines(ranking.notices) or "-"),
        f"{_compute_age_days(entry, now):,}d",
        location,
    ]


def _format_note(entry: QueueEntry) -> str:
    """Return the first reason against low risk that the row does not show, unless a large change makes it moot."""
    triage = entry.ranking.triage
    is_above_threshold = any(
        blocker.type is BlockerType.PERCENTILE and not blocker.scope for blocker in triage.blockers
    )
    blockers = tuple(
        blocker
        for blocker in triage.blockers
        if blocker.scope
        or blocker.type in (BlockerType.CRITICAL, BlockerType.REMOVED_CHECK)
        or not (is_above_threshold or blocker.type in _EVIDENT_BLOCKERS)
    )
    return format_blockers(triage._replace(blockers=blockers))[0] if blockers else ""


def _compute_age_days(entry: QueueEntry, now: int) -> int:
    return max(0, now - entry.branch.timestamp) // SECONDS_PER_DAY
