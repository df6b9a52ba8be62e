"""Serializes hotspots to JSON documents and CSV tables. Keys and column names are public."""

from collections.abc import Iterator
from typing import Any

from jitrisk.history.clock import format_date
from jitrisk.hotspots.model import CLASS_METRICS, Hotspot, HotspotBacktest, HotspotRanking
from jitrisk.reporters.hotspots import messages
from jitrisk.reporters.json import SCHEMA_VERSION
from jitrisk.text import escape_invalid_bytes

type CsvTable = tuple[list[str], Iterator[list[object]]]
"""The header and the rows."""


def serialize_hotspots(ranking: HotspotRanking) -> dict[str, Any]:
    document = serialize_metadata(ranking)
    document["files"] = [serialize_hotspot(ranking, file) for file in ranking.files]
    if ranking.unit != "file":
        _, plural_noun = messages.UNIT_NOUNS[ranking.unit]
        document[plural_noun] = [serialize_hotspot(ranking, hotspot) for hotspot in ranking.rows]
    if ranking.unit == "class":
        document["lacking"] = {
            escape_invalid_bytes(language): metrics for language, metrics in ranking.missing_metrics.items()
        }
    document["set_aside"] = [
        {"path": escape_invalid_bytes(path), "reason": reason}
        for path, reason in ranking.excluded_files.items()
    ]
    return document


def serialize_metadata(ranking: HotspotRanking) -> dict[str, Any]:
    return {
        "schema": SCHEMA_VERSION,
        "head": ranking.head,
        "head_name": escape_invalid_bytes(ranking.head_name),
        "date": format_date(ranking.timestamp),
        "since": ranking.since and escape_invalid_bytes(ranking.since),
        "by": ranking.unit,
        "order": ranking.order,
        "model": {"commits": ranking.commit_count, "weights": ranking.weights},
        "warnings": list(map(escape_invalid_bytes, messages.format_warnings(ranking))),
    }


def serialize_hotspot(ranking: HotspotRanking, hotspot: Hotspot) -> dict[str, Any]:
    return _serialize_scores(hotspot) | {
        "metrics": hotspot.metrics,
        "reasons": list(map(escape_invalid_bytes, messages.format_reasons(ranking, hotspot))),
        "functions": [
            {
                "path": escape_invalid_bytes(function.path),
                "name": escape_invalid_bytes(function.name),
                "line": function.line,
                "fixes": function.fix_count,
            }
            for function in hotspot.functions
        ],
    }


def _serialize_scores(hotspot: Hotspot) -> dict[str, Any]:
    """Return the leading fields of a hotspot, which JSON and CSV share."""
    identity = {"rank": hotspot.rank, "path": escape_invalid_bytes(hotspot.path)}
    if hotspot.measured_class:
        identity |= {
            "class": escape_invalid_bytes(hotspot.measured_class.name),
            "line": hotspot.measured_class.line,
        }
    return identity | {
        "lines": hotspot.lines,
        "level": hotspot.level,
        "percentile": hotspot.percentile,
        "risk": hotspot.risk,
        "priority": hotspot.priority,
        "score": hotspot.score,
    }


def build_csv_table(ranking: HotspotRanking) -> CsvTable:
    # The first row determines the columns. A placeholder gives an empty ranking a header too.
    first_row = ranking.rows[0] if ranking.rows else Hotspot(path="", lines=1, risk=0, metrics={})
    metrics = [
        name for name in (CLASS_METRICS if ranking.unit == "class" else first_row.metrics) if name != "lines"
    ]
    rows = (
        [
            *_serialize_scores(hotspot).values(),
            *map(hotspot.metrics.get, metrics),
            escape_invalid_bytes("; ".join(messages.format_reasons(ranking, hotspot))),
            escape_invalid_bytes("; ".join(map(messages.format_fixed_function, hotspot.functions))),
        ]
        for hotspot in ranking.rows
    )
    return [*_serialize_scores(first_row), *metrics, "reasons", "functions"], rows


def serialize_backtest(backtest: HotspotBacktest) -> dict[str, Any]:
    return serialize_metadata(backtest.ranking) | {
        "until": backtest.head,
        "ranked_files": len(backtest.ranking.files),
        "fixed_files": backtest.fixed_file_count,
        "fixes": backtest.fix_count,
        "rankers": {
            name: {"auc": result.auc, "fifth": result.recall_at_effort}
            for name, result in backtest.results.items()
        },
    }


def build_backtest_csv_table(backtest: HotspotBacktest) -> CsvTable:
    header = ["ranker", "auc", "fifth"]
    return header, ([name, result.auc, result.recall_at_effort] for name, result in backtest.results.items())
