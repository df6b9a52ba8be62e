"""Renders a ranking as terminal text that fits one screen, unless `show_all` is set."""

from collections.abc import Sequence

from jitrisk.ranking.results import RankedCommit, RankedFile, Ranking
from jitrisk.ranking.triage.messages import format_heading
from jitrisk.reporters import messages, notices
from jitrisk.reporters.console import Console, get_display_width
from jitrisk.reporters.terminal_table import render_table
from jitrisk.text import format_count, sanitize_line
lazy from jitrisk.reporters import release

_MAX_BODY_LINES = 18
"""The change's level, the notices and the table share these lines."""
_MAX_NOTICE_LINES = 6
_MAX_DROPPED_CHANGES = 5


def render_ranking(
    ranking: Ranking, console: Console, *, by_commit: bool = False, show_all: bool = False
) -> str:
    items: Sequence[RankedFile | RankedCommit] = ranking.commits if by_commit else ranking.files
    if show_all:
        notice_lines = render_notices(ranking, console, None)
    elif items:
        notice_lines = _render_notices_within_limit(ranking, console)
    else:
        notice_lines = render_notices(ranking, console, notices.DEFAULT_LINE_COUNT)

    max_table_lines = _MAX_BODY_LINES - bool(format_heading(ranking.triage))
    if notice_lines:
        # A blank line separates the notices from the table.
        max_table_lines -= min(len(notice_lines), _MAX_NOTICE_LINES) + 1
    table = render_table(ranking, items, console, None if show_all else max_table_lines)

    paragraphs = [_render_header(ranking, console, by_commit=by_commit), notice_lines, table.lines]
    if ranking.release:
        paragraphs[1:1] = release.render_terminal(ranking.release, console, show_all=show_all)
    dropped_changes = messages.format_dropped_changes(ranking, None if show_all else _MAX_DROPPED_CHANGES)
    paragraphs.append(console.wrap_text(sanitize_line(dropped_changes)))

    footer = []
    if table.omission_text:
        footer.append(table.omission_text)
    if ranking.excluded_files and not by_commit:
        if show_all:
            file_lines = [f"  {sanitize_line(file.path)} ({file.reason})" for file in ranking.excluded_files]
            paragraphs.append(["Excluded:", *file_lines])
        else:
            reason_counts = messages.format_counts(file.reason for file in ranking.excluded_files)
            footer.append(f"Excluded: {reason_counts}.")
    if footer:
        paragraphs.append(console.wrap_text(" ".join(footer) + " --all lists them.", style="dim"))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _render_header(ranking: Ranking, console: Console, *, by_commit: bool) -> list[str]:
    subtitle = sanitize_line(messages.format_comparison(ranking))
    if by_commit:
        summary = messages.format_level_summary(ranking.commits, "commit")
    else:
        summary = messages.format_review_summary(ranking)
        if ranking.files:
            subtitle = f"{messages.format_level_summary(ranking.files)}; {subtitle}"
    headline = messages.format_headline(ranking, summary)
    return [
        *console.wrap_text(sanitize_line(format_heading(ranking.triage)), style="bold"),
        *console.wrap_text(headline, style="bold"),
        *console.wrap_text(subtitle, style="dim"),
        *console.wrap_text(messages.format_model_review(ranking), style="dim"),
    ]


def _render_notices_within_limit(ranking: Ranking, console: Console) -> list[str]:
    """Render as many notices as fit in `_MAX_NOTICE_LINES` after wrapping, and at least one."""
    for notice_count in range(notices.DEFAULT_LINE_COUNT, 0, -1):
        lines = render_notices(ranking, console, notice_count)
        if len(lines) <= _MAX_NOTICE_LINES:
            break
    return lines


def render_notices(ranking: Ranking, console: Console, max_count: int | None) -> list[str]:
    """Return the lines for at most `max_count` grouped notices, and a count of the omitted ones."""
    shown_notices, omitted_count = notices.group_notices(ranking.notices, max_count)
    lines = []
    for notice in shown_notices:
        location, text = sanitize_line(notice.location), sanitize_line(notice.text)
        link = console.format_link(location, ranking.root, notice.path, notice.line)
        prefix = f" {console.apply_style('!', 'medium')}  {link}"
        if get_display_width(f" !  {location}  {text}") <= console.width:
            lines.append(f"{prefix}  {text}")
        else:
            lines += [prefix, *console.wrap_text(text, 4)]
    if omitted_count:
        hint = f"{format_count(omitted_count, 'more notice')}: jitrisk --all lists them."
        lines += console.wrap_text(hint, 4, "dim")
    return lines
