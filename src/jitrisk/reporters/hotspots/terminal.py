"""Renders hotspots as terminal text that fits one screen, unless `show_all` is set."""

from collections.abc import Sequence

from jitrisk.hotspots.model import FixedFunction, Hotspot, HotspotBacktest, HotspotRanking
from jitrisk.reporters.console import Console, get_display_width, truncate_to_width
from jitrisk.reporters.hotspots import messages
from jitrisk.reporters.messages import format_counts
from jitrisk.settings import Level
from jitrisk.text import sanitize_line

MAX_ROWS = 6
_MAX_BODY_LINES = 18


def render_hotspots(ranking: HotspotRanking, console: Console, *, show_all: bool = False) -> str:
    candidates = ranking.rows if show_all else ranking.rows[:MAX_ROWS]
    rank_width = len(str(len(candidates))) + 1
    size_width = max((len(f"{hotspot.lines:,}") for hotspot in candidates), default=0)
    body: list[str] = []
    shown_count = 0
    for hotspot in candidates:
        lines = _render_hotspot(ranking, hotspot, console, rank_width, size_width)
        if shown_count and not show_all and len(body) + len(lines) > _MAX_BODY_LINES:
            break
        body += lines
        shown_count += 1

    omissions = []
    if omitted_rows := ranking.rows[shown_count:]:
        omissions.append(f"{len(omitted_rows):,} more: {format_counts(row.level for row in omitted_rows)}.")
    if ranking.excluded_files and show_all:
        body += ["", "Excluded:"]
        body += [f"  {sanitize_line(path)} ({reason})" for path, reason in ranking.excluded_files.items()]
    elif ranking.excluded_files:
        omissions.append(f"Excluded: {format_counts(ranking.excluded_files.values())}.")
    footer = messages.format_class_notes(ranking)
    if omissions:
        footer.append(" ".join([*omissions, "--all lists them."]))
    return _render_report(
        console, messages.format_headline(ranking), messages.format_scope(ranking), body, footer
    )


def _render_hotspot(
    ranking: HotspotRanking, hotspot: Hotspot, console: Console, rank_width: int, size_width: int
) -> list[str]:
    # Either all rows are `unknown` or none is.
    level_width = len(Level.UNKNOWN if hotspot.level == Level.UNKNOWN else Level.MEDIUM)
    size = f"{hotspot.lines:>{size_width},} lines"
    plain_prefix = f"{hotspot.rank:>{rank_width}}  {hotspot.level:<{level_width}}  {size}  "
    prefix = plain_prefix.replace(hotspot.level, console.apply_style(hotspot.level, hotspot.level))
    name = sanitize_line(messages.format_name(hotspot))
    line = hotspot.measured_class.line if hotspot.measured_class else 1
    link = console.format_link(name, ranking.root, hotspot.path, line)
    indent = rank_width + 2
    if len(plain_prefix) + get_display_width(name) <= console.width:
        lines = [prefix + link]
    else:  # A path is never truncated, so that it can be copied.
        lines = [prefix.rstrip(), " " * indent + link]

    lines += console.wrap_text(sanitize_line("; ".join(messages.format_reasons(ranking, hotspot))), indent)
    if hotspot.functions:
        title = messages.format_functions_title(ranking, "most fixed")
        functions = _format_functions_to_fit(title, hotspot.functions, console.width - indent)
        lines.append(" " * indent + console.apply_style(functions, "dim"))
    return lines


def _format_functions_to_fit(title: str, functions: Sequence[FixedFunction], max_width: int) -> str:
    """List as many leading `functions` as fit in `max_width` columns, or else the first one, truncated."""
    for count in range(len(functions), 0, -1):
        text = sanitize_line(f"{title}: " + ", ".join(map(messages.format_fixed_function, functions[:count])))
        if get_display_width(text) <= max_width:
            break
    return truncate_to_width(text, max_width)


def render_backtest(backtest: HotspotBacktest, console: Console) -> str:
    name_width = max(map(len, messages.RANKER_TITLES.values()))
    body = [console.apply_style(f"  {'':<{name_width}}    AUC  Fixes in a fifth", "dim")]
    body += [
        f"  {messages.RANKER_TITLES[name]:<{name_width}}  {result.auc:.3f}  {result.recall_at_effort:>16.0%}"
        for name, result in backtest.results.items()
    ]
    scope, notes = messages.format_backtest_scope(backtest), messages.format_backtest_notes(backtest)
    return _render_report(console, "The hotspots of a year ago", scope, body, notes)


def _render_report(console: Console, title: str, scope: str, body: list[str], footer: Sequence[str]) -> str:
    """Join the header, `body` and `footer` with blank lines. `body` must already be sanitized and wrapped."""

    def wrap_texts(texts: Sequence[str], style: str) -> list[str]:
        return [line for text in texts for line in console.wrap_text(sanitize_line(text), style=style)]

    paragraphs = (wrap_texts([title], "bold") + wrap_texts([scope], "dim"), body, wrap_texts(footer, "dim"))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"
