"""Renders annotations as a GitLab code quality report."""

from collections.abc import Sequence

from jitrisk.reporters.annotations import CRITICAL_PATH_RULE, Annotation
from jitrisk.reporters.json import format_strict_json
from jitrisk.text import escape_invalid_bytes


def render_code_quality_report(annotations: Sequence[Annotation]) -> str:
    issues = (
        {
            "description": annotation.message,
            "check_name": f"jitrisk/{annotation.rule.id}",
            "fingerprint": annotation.fingerprint,
            "severity": "major" if annotation.rule == CRITICAL_PATH_RULE else "minor",
            "location": {"path": escape_invalid_bytes(annotation.path), "lines": {"begin": annotation.line}},
        }
        for annotation in annotations
    )
    return "[" + ",\n ".join(map(format_strict_json, issues)) + "]\n"
