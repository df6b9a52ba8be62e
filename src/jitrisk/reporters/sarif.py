"""Renders annotations as SARIF 2.1.0, for editors and code scanning."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from jitrisk.ranking.results import Ranking
from jitrisk.reporters.annotations import CRITICAL_PATH_RULE, HIGH_RISK_RULE, Annotation, AnnotationRule
from jitrisk.reporters.json import format_strict_json
from jitrisk.text import encode, sanitize_line

SCHEMA_URL = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render_sarif(ranking: Ranking, annotations: Sequence[Annotation], tool_version: str) -> str:
    rules = dict.fromkeys(
        [HIGH_RISK_RULE, CRITICAL_PATH_RULE, *(annotation.rule for annotation in annotations)]
    )
    warnings = [
        {"level": "warning", "message": _serialize_message(sanitize_line(text))} for text in ranking.warnings
    ]
    run = {
        "tool": {
            "driver": {"name": "jitrisk", "version": tool_version, "rules": list(map(_serialize_rule, rules))}
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": warnings}],
        "results": list(map(_serialize_annotation, annotations)),
    }
    return format_strict_json({"$schema": SCHEMA_URL, "version": "2.1.0", "runs": [run]}) + "\n"


def _serialize_rule(rule: AnnotationRule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.description},
        "help": {"text": rule.description},
        # GitHub fails a pull request's check on `error`. Only `fail_on` may block a change.
        "defaultConfiguration": {"level": "warning"},
    }


def _serialize_annotation(annotation: Annotation) -> dict[str, Any]:
    location = {
        "artifactLocation": {"uri": quote(encode(annotation.path)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": annotation.line},
    }
    return {
        "ruleId": annotation.rule.id,
        "level": "warning",
        "message": _serialize_message(annotation.message),
        "locations": [{"physicalLocation": location}],
        # Not `primaryLocationLineHash`: GitHub's upload action computes that, and warns about any other value.
        "partialFingerprints": {"jitrisk/v1": annotation.fingerprint},
    }


def _serialize_message(text: str) -> dict[str, str]:
    """Return `text` as a message object. SARIF parses `[a](b)` and `{0}` even in plain text, so escape them."""
    without_links = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    without_placeholders = re.sub(r"[{}]", r"\g<0>\g<0>", without_links)
    return {"text": without_placeholders}
