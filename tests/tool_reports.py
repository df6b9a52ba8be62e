"""Utilities that write coverage and SARIF reports."""

import json


def format_lcov(path, covered=(), uncovered=()):
    entries = [*(f"DA:{line},1\n" for line in covered), *(f"DA:{line},0\n" for line in uncovered)]
    return f"SF:{path}\n{''.join(entries)}end_of_record\n"


def format_sarif(*results):
    """Return a report of the tool `lint`. Each of `results` is a path, a first line, a last line and a text."""
    entries = [
        {
            "message": {"text": text},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": path},
                        "region": {"startLine": first_line, "endLine": last_line},
                    }
                }
            ],
        }
        for path, first_line, last_line, text in results
    ]
    return json.dumps(
        {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": entries}]}
    )
