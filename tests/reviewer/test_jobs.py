"""`--review` in the GitHub job. The GitLab job shares that code."""

from integrations.github.conftest import github, scenario  # noqa: F401

DEFECTIVE_CODE = "total = defect(0.9)\n"


def test_finding_is_posted_and_a_later_run_reuses_the_answer(scenario, github, command, tmp_path):  # noqa: F811
    scenario.push({"src/m1.py": DEFECTIVE_CODE})
    variables = {"JITRISK_CACHE_DIR": str(tmp_path / "answers")}
    scenario.run("--review=false", *command.options[1:], env=variables)
    assert (command.pop_calls(), github.comments) == ([], [])

    result = scenario.run("--review=true", *command.options[1:], env=variables)
    [comment], [call] = github.comments, command.pop_calls()
    assert "a model suspects" in comment["body"] and result.report["review"]["reviewed_lines"] == 1
    assert "GITHUB_TOKEN" not in call["env"]
    assert scenario.run(*command.options, env=variables).report["findings"] == result.report["findings"]
    assert command.pop_calls() == []


def test_missing_reviewer_is_a_warning_even_with_a_gate(scenario):  # noqa: F811
    result = scenario.push({"src/m1.py": DEFECTIVE_CODE}).run("--review", "--fail-on=high")
    assert result.report["review"] is None and result.outputs["level"] != "error"
    assert "needs a reviewer" in result.summary
