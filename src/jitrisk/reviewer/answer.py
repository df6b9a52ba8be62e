"""Parses a reviewer's answer, and drops each finding that does not name a changed line of its request."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeIs

from jitrisk.named_tuple import NamedTuple
from jitrisk.reviewer.backend import ReviewerError
from jitrisk.reviewer.excerpts import Excerpt
from jitrisk.reviewer.prompt import MAX_FINDINGS, format_path

_MAX_TEXT_LENGTH = 300
# Command-line clients often put a sentence or a Markdown fence around the object.
_ANSWER_START_PATTERN = re.compile(r'\{\s*"(?:probability|findings)"')


def _build_object_schema(**properties: object) -> dict[str, object]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


_PROBABILITY_SCHEMA = {"type": "number", "minimum": 0, "maximum": 1}
_FINDING_SCHEMA = _build_object_schema(
    path={"type": "string"},
    line={"type": "integer"},
    text={"type": ["string", "null"]},
    probability=_PROBABILITY_SCHEMA,
)
ANSWER_SCHEMA = _build_object_schema(
    findings={"type": "array", "items": _FINDING_SCHEMA, "maxItems": MAX_FINDINGS},
    probability=_PROBABILITY_SCHEMA,
)


class ModelFinding(NamedTuple):
    path: str
    line: int
    probability: float
    text: str | None


class Answer(NamedTuple):
    probability: float
    findings: list[ModelFinding]
    dropped_count: int
    """The findings that were malformed, or that named no changed line of the request."""


def parse_answer(output: str, excerpts: Sequence[Excerpt], redact: Callable[[str], str] = str) -> Answer:
    """Return the answer in `output` to the request for `excerpts`. Raise `ReviewerError` if it has none.

    `redact` removes secrets from the text of each finding.
    """
    match = _ANSWER_START_PATTERN.search(output)
    try:
        document, _ = json.JSONDecoder().raw_decode(output, match.start() if match else 0)
    except ValueError, RecursionError:
        raise ReviewerError("its answer is not JSON" if output.strip() else "its answer is empty") from None
    if not isinstance(document, dict) or not isinstance(entries := document.get("findings"), list):
        raise ReviewerError("its answer has no list of `findings`")
    if not _is_probability(probability := document.get("probability")):
        raise ReviewerError("its answer has no `probability` from 0 to 1")

    paths_by_location = {
        (format_path(excerpt.path), line.number): excerpt.path
        for excerpt in excerpts
        for line in excerpt.lines
        if line.sign != " "
    }
    findings = [
        ModelFinding(
            path, entry["line"], entry["probability"], _normalize_text(redact(entry.get("text") or ""))
        )
        for entry in entries
        if _is_well_formed(entry) and (path := paths_by_location.get((entry["path"], entry["line"])))
    ]
    return Answer(probability, findings, len(entries) - len(findings))


def _is_probability(value: object) -> TypeIs[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


def _is_well_formed(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("path"), str)
        and type(entry.get("line")) is int
        and _is_probability(entry.get("probability"))
        and isinstance(entry.get("text"), str | None)
    )


def _normalize_text(text: str) -> str | None:
    line = " ".join(text.split())
    return line[: _MAX_TEXT_LENGTH - 3] + "..." if len(line) > _MAX_TEXT_LENGTH else line or None
