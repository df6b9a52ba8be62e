"""Renders hotspots as an HTML page with a zoomable treemap and a sortable table."""

from collections.abc import Iterable

from jitrisk.hotspots.model import Hotspot, HotspotRanking
from jitrisk.reporters.hotspots import messages
from jitrisk.reporters.html import treemap
from jitrisk.reporters.html.page import render_page
from jitrisk.reporters.messages import format_counts
from jitrisk.text import sanitize_line

MAX_ROWS = 20_000
# The table's extra columns, as titles by metric name.
_FILE_COLUMNS = frozendict(year_fixes="Fixes", year_commits="Commits")
_CLASS_COLUMNS = frozendict(WMC="WMC", RFC="RFC")


def render_hotspots_page(ranking: HotspotRanking) -> str:
    files, rows = ranking.files[:MAX_ROWS], ranking.rows[:MAX_ROWS]
    nodes = treemap.build_tree([(file.path, file.lines, file.risk) for file in files])
    directories = [
        node for node in nodes if node.children and treemap.skip_single_child_directories(node) is node
    ]
    columns = _CLASS_COLUMNS if ranking.unit == "class" else _FILE_COLUMNS
    notes = messages.format_class_notes(ranking)
    if ranking.excluded_files:
        notes.append(f"Excluded: {format_counts(ranking.excluded_files.values())}.")
    if max(len(ranking.files), len(ranking.rows)) > MAX_ROWS:
        notes.append(f"The page holds the first {MAX_ROWS:,}. CSV and JSON hold all.")

    # hotspots.js reads this. Nodes and tiles are arrays rather than objects, to reduce the page's size.
    script_data = {
        "functionsTitle": messages.format_functions_title(ranking, "Most fixed"),
        "size": (treemap.WIDTH, treemap.HEIGHT),
        "nodes": [
            (
                sanitize_line(node.name),
                node.parent_index,
                node.line_count,
                round(node.risk, 4),
                node.file_index,
            )
            for node in nodes
        ],
        "layouts": {directory.index: treemap.compute_tiles(directory) for directory in directories},
        "root": treemap.skip_single_child_directories(nodes[0]).index,
        "files": [_serialize_row(ranking, file, columns) for file in files],
        "rows": None if ranking.unit == "file" else [_serialize_row(ranking, row, columns) for row in rows],
    }
    return render_page(
        "hotspots",
        f"Hotspots of {ranking.head_name}",
        scripts=("utilities.js", "hotspots.js"),
        headline=messages.format_headline(ranking),
        scope=messages.format_scope(ranking),
        warnings=messages.format_warnings(ranking),
        notes=notes,
        unit_title=ranking.unit.title(),
        column_titles=columns.values(),
        column_period="" if ranking.unit == "class" else messages.format_activity_period(ranking),
        data=script_data,
    )


def _serialize_row(ranking: HotspotRanking, hotspot: Hotspot, metrics: Iterable[str]) -> dict[str, object]:
    return {
        "rank": hotspot.rank,
        "path": sanitize_line(hotspot.path),
        "name": sanitize_line(messages.format_name(hotspot)),
        "level": hotspot.level,
        "risk": round(hotspot.risk, 4),
        "priority": round(1000 * hotspot.priority, 4),
        "lines": hotspot.lines,
        "counts": [hotspot.metrics.get(metric, 0) for metric in metrics],
        "reasons": sanitize_line("; ".join(messages.format_reasons(ranking, hotspot))),
        "functions": [
            sanitize_line(messages.format_fixed_function(function)) for function in hotspot.functions
        ],
    }
