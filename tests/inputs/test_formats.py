"""The parsers of coverage and SARIF reports, on unusual and invalid input."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.errors import JitriskError
from jitrisk.inputs.coverage_formats import parse_coverage
from jitrisk.inputs.coverage_records import CoverageReport
from jitrisk.inputs.report_files import MAX_REPORT_BYTES, ReportFormatError, open_report
from jitrisk.inputs.sarif import SarifReport

CLOVER_TEMPLATE = '<coverage><project><file name="/x/a.c"><class name="A"/>{}</file></project></coverage>'
LCOV_TEXT = "TN:\nSF:b.c\nDA:9,0\nend_of_record\nSF:a.c\nDA:1,1.2e+07\nDA:2,0,abc\nDA:3,-5\nend_of_record\n"


def parse_lines(*blocks):
    """Return the covered and the uncovered lines of a.c."""
    report = CoverageReport({"a.c"}, {"a.c"})
    parse_coverage(iter(blocks), report)
    [record] = report.records.values()
    return list(record.covered_lines), list(record.uncovered_lines)


@given(st.integers(4, len(LCOV_TEXT)))
def test_lcov_result_does_not_depend_on_block_boundaries(index):
    assert parse_lines(LCOV_TEXT[:index], LCOV_TEXT[index:]) == ([1, 3], [2])


def test_clover_condition_counts_both_outcomes_and_a_signature_is_no_statement():
    lines = (
        '<line num="1" type="method" count="0"/><line num="2" type="cond" truecount="0" falsecount="3"/>'
        '<line num="3" type="stmt" count="0"/>'
    )
    assert parse_lines(CLOVER_TEMPLATE.format(lines)) == ([2], [3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ('{"files": {}}', "not in a supported format"),
        ("<testsuites/>", "not in a supported format"),
        ('<coverage><file path="a.c"><lineToCover/></file></coverage>', "not in a supported format"),
        ("mode: set\n", "lists no source file"),
        ("mode: set\na.c:1.1,2\n", "invalid line 'a.c:1.1,2'"),
        ("SF:a.c\nDA:1,1\n", "is truncated"),
        ("SF:a.c\nDA:1,1\nSF:b.c\nend_of_record", "is truncated"),
        ("SF:a.c\nDA:1,many\nend_of_record", "invalid line 'DA:1,many'"),
        ("<coverage><project>", "is not valid XML"),
        (CLOVER_TEMPLATE.format('<line num="-1" count="0"/>'), "invalid attribute in line 1"),
        (CLOVER_TEMPLATE.format('<line num="1"/>'), "invalid attribute in line 1"),
        ('<!DOCTYPE coverage [<!ENTITY a "b">]><coverage>&a;</coverage>', "entities are not expanded"),
    ],
)
def test_invalid_coverage_report_is_rejected_with_its_cause(text, message):
    with pytest.raises(ReportFormatError, match=message):
        parse_lines(text)


def test_report_over_the_size_limit_is_rejected_before_it_is_read(tmp_path):
    with open(tmp_path / "lcov.info", "wb") as file:
        file.truncate(MAX_REPORT_BYTES + 1)
    with pytest.raises(JitriskError, match="limit of 500 MB"), open_report(file.name, "coverage report"):
        pass


def parse_results(result, artifact_location=frozendict(uri="a.c"), region=frozendict(startLine=3), **run):
    location = {"physicalLocation": {"artifactLocation": dict(artifact_location), "region": dict(region)}}
    rules = [{"id": "R1", "messageStrings": {"default": {"text": "{0} is {{unused}}"}}}]
    result = {"message": {"text": "bad"}, "locations": [location], **result}
    run = {"results": [result], "tool": {"driver": {"name": "lint", "rules": rules}}, **run}
    return list(SarifReport([json.dumps({"version": "2.1.0", "runs": [run]})]).iter_results())


def test_sarif_message_is_built_from_the_template_of_its_rule():
    [result] = parse_results({"ruleIndex": 0, "message": {"id": "default", "arguments": ["x"]}})
    assert result.text == "x is {unused} (R1)"


def test_sarif_path_is_resolved_through_artifacts_and_uri_bases():
    [result] = parse_results(
        {},
        {"index": 0},
        artifacts=[{"location": {"uri": "my%20file.c", "uriBaseId": "SRC"}}],
        originalUriBaseIds={"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///C:/ci/"}},
    )
    assert result.path == "/C:/ci/src/my file.c"


def test_sarif_region_that_ends_in_the_first_column_excludes_that_line():
    [result] = parse_results({}, region={"startLine": 3, "endLine": 5, "endColumn": 1})
    assert result.lines == range(3, 5)


@pytest.mark.parametrize(
    "result",
    [
        {"suppressions": [{"kind": "inSource"}]},
        {"kind": "pass"},
        {"baselineState": "absent"},
        {"locations": []},
    ],
)
def test_sarif_result_that_is_no_open_problem_on_a_line_is_skipped(result):
    assert parse_results(result) == []


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"runs": [{"tool": {"name": "v1"}}]}', '{"runs": ['])
def test_other_json_is_not_sarif(text):
    with pytest.raises(ReportFormatError, match="is not valid SARIF"):
        SarifReport([text])
