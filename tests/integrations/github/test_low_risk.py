"""The outputs for the whole change, and the low-risk label."""

from integrations.github.runs import RISKY_CODE

LABEL_OPTION = "--low-risk-label=low risk"


def test_label_and_outputs_follow_each_push(scenario, github):
    outputs = scenario.push({"src/m3.py": "size = 1\n"}).run(LABEL_OPTION).outputs
    assert (outputs["change-level"], outputs["low-risk"], github.labels) == ("low", "true", ["low risk"])
    outputs = scenario.push({"src/m0.py": RISKY_CODE}).run(LABEL_OPTION).outputs
    assert (outputs["change-level"], outputs["low-risk"], github.labels) == ("high", "false", [])
    assert outputs["change-percentile"] == "0.993"


def test_label_comes_off_if_the_change_cannot_be_ranked(scenario, github):
    scenario.origin.commit("Configure", {".jitrisk.yml": "window: many\n"})
    scenario.push({"src/m3.py": "size = 1\n"}, labels=[{"name": "low risk"}])
    assert github.labels == ["low risk"]
    outputs = scenario.run(LABEL_OPTION).outputs
    assert (outputs["change-level"], outputs["low-risk"], github.labels) == ("error", "false", [])


def test_reviewed_label_cannot_be_the_low_risk_label(repo):
    result = repo.run_jitrisk("github", "--low-risk-label=jitrisk:Reviewed", status=2)
    assert "invalid --low-risk-label" in result.stderr
