"""A corrupted coverage or SARIF report is either read or rejected with `ReportFormatError`."""

import json
from collections import Counter

import pytest

from fuzzing import iter_corrupted_documents, iter_corrupted_texts
from jitrisk.inputs.coverage_formats import parse_coverage
from jitrisk.inputs.coverage_records import CoverageReport
from jitrisk.inputs.report_files import ReportFormatError
from jitrisk.inputs.sarif import SarifReport
from tool_reports import format_lcov

COVERAGE_SAMPLES = {
    "lcov": format_lcov("a.c", [1, 3], [2]) + format_lcov("b.c", [4]),
    "go": "mode: set\nm/a.c:1.2,3.4 1 1\nm/a.c:5.2,6.4 2 0\n",
    "cobertura": '<coverage><source>/x</source><class filename="a.c"><line number="1" hits="0"/></class></coverage>',
    "jacoco": '<report><package name="p"><sourcefile name="a.c"><line nr="1" ci="2"/></sourcefile></package></report>',
    "clover": '<coverage><file name="a.c"><line num="2" truecount="0" falsecount="3"/></file></coverage>',
}
SARIF_RULE = {
    "id": "R1",
    "messageStrings": {"m": {"text": "{0} {{"}},
    "defaultConfiguration": {"level": "note"},
}
SARIF_LOCATION = {"artifactLocation": {"index": 0}, "region": {"startLine": 2, "endLine": 3, "endColumn": 1}}
SARIF_RESULT = {
    "ruleIndex": 0,
    "message": {"id": "m", "arguments": ["x"]},
    "suppressions": [{"status": "rejected"}],
    "locations": [{"physicalLocation": SARIF_LOCATION}],
}
SARIF_RUN = {
    "tool": {"driver": {"name": "lint", "rules": [SARIF_RULE]}},
    "artifacts": [{"location": {"uri": "a%20b.c", "uriBaseId": "ROOT"}}],
    "originalUriBaseIds": {"ROOT": {"uri": "file:///x/", "uriBaseId": "ROOT"}},
    "results": [SARIF_RESULT],
}


def assert_read_or_rejected(read_report, texts):
    outcome_counts = Counter()
    for text in texts:
        try:
            read_report(text)
            outcome_counts["read"] += 1
        except ReportFormatError:
            outcome_counts["rejected"] += 1
    assert outcome_counts.keys() == {"read", "rejected"}


@pytest.mark.parametrize("format_name", COVERAGE_SAMPLES)
def test_corrupted_coverage_report_is_read_or_rejected(format_name):
    def read_report(text):
        report = CoverageReport({"a.c"}, {"a.c"})
        parse_coverage(iter([text]), report)
        for record in filter(None, report.records.values()):
            assert all(block.is_covered in (0, 1) for block in record.iter_blocks()), text

    assert_read_or_rejected(read_report, iter_corrupted_texts(COVERAGE_SAMPLES[format_name]))


def test_corrupted_sarif_report_is_read_or_rejected():
    def read_report(text):
        for result in SarifReport([text]).iter_results():
            assert result.path and result.text and result.lines.start < result.lines.stop, text

    document = {"runs": [SARIF_RUN]}
    assert_read_or_rejected(read_report, iter_corrupted_texts(json.dumps(document)))
    assert_read_or_rejected(read_report, map(json.dumps, iter_corrupted_documents(document)))
