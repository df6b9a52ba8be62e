"""Tests that a failed API request costs only what depends on it, and that the log says what that is."""

import pytest

from integrations.github.fake import Fault
from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE


@pytest.mark.parametrize("comment_mode", ["high", "never"])
def test_denied_label_does_not_prevent_review_comments(scenario, github, comment_mode):
    github.may_create_labels = False
    result = scenario.push({"src/m0.py": RISKY_CODE}).run(
        "--label=risky", "--review-comments=1", f"--comment={comment_mode}"
    )
    assert len(github.reviews) == 1 and len(github.comments) == (comment_mode == "high")
    [warning] = result.list_workflow_commands()
    assert "'risky'" in warning and "Create it" in warning and "`issues: write`" in warning
    assert "summary only" not in result.log


def test_denied_label_does_not_prevent_removal_of_stale_reviewed_label(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE})
    github.add_label("jitrisk:reviewed")
    github.may_create_labels = False
    scenario.push({"src/m0.py": "unreviewed = 1\n"}).run("--label=risky", "--fail-on=high", status=1)
    assert github.labels == []


def test_denied_label_on_fork_is_attributed_to_read_only_token(scenario, github):
    github.read_only = True
    result = scenario.push({"src/m0.py": RISKY_CODE}, fork=True).run("--label=risky", "--comment=never")
    [notice] = result.list_workflow_commands()
    assert "the token is read-only" in notice


def test_denied_write_after_comment_does_not_claim_that_comment_is_missing(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE}).run()
    github.faults = [Fault("POST", 403)]
    result = scenario.run("--review-comments=1")
    [warning] = result.list_workflow_commands()
    assert "/reviews returned 403" in warning and "summary only" not in warning


@pytest.mark.parametrize("page", [b"<html>Sign in</html>", b""], ids=["html", "empty"])
@pytest.mark.parametrize(("code", "status"), [(LOW_RISK_CODE, 0), (RISKY_CODE, 1)], ids=["low", "high"])
def test_non_json_response_keeps_ranking_and_gate_result(scenario, github, page, code, status):
    github.sign_in_page = page
    result = scenario.push({"src/m0.py": code}).run("--fail-on=high", status=status)
    assert "src/m0.py" in result.summary and "Could not rank" not in result.log
    assert "not JSON" in result.list_workflow_commands("warning")[0]


@pytest.mark.parametrize(("gate_line", "status"), [("fail_on: high\n", 2), ("", 0)], ids=["gate", "no gate"])
def test_gate_in_invalid_base_settings_applies_to_change_that_deletes_them(scenario, gate_line, status):
    scenario.origin.commit("Configure", {".jitrisk.yml": f"{gate_line}window: [\n"})
    scenario.origin.run_git("switch", "-q", "-c", "topic")
    scenario.origin.commit("Delete the settings", {".jitrisk.yml": None})
    assert "Could not rank" in scenario.push({"src/m0.py": RISKY_CODE}).run(status=status).log
