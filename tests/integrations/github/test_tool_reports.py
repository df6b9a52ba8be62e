"""The Action's inputs `coverage` and `findings`."""

from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE
from support import generate_source
from tool_reports import format_lcov, format_sarif

UNTESTED_OPTIONS = ("--coverage=lcov.info", "--fail-on=untested")


def test_lines_of_the_test_merge_are_mapped_to_the_head(scenario, github):
    origin = scenario.origin
    old_line_count = origin.read("src/m0.py").count("\n")
    scenario.push({"src/m0.py": RISKY_CODE})
    origin.commit("Upstream edit", {"src/m0.py": generate_source(5, "upstream") + origin.read("src/m0.py")})
    scenario.update_merge_ref()
    last_line = old_line_count + RISKY_CODE.count("\n")
    report_text = format_lcov("/ci/src/m0.py", [last_line + 5], [last_line + 4])
    merge_commit = origin.run_git("rev-parse", "refs/pull/7/merge")
    # With the head checked out, the report comes from another job.
    for ref in ("refs/pull/7/merge", "refs/pull/7/head"):
        checkout = scenario.create_checkout(ref)
        checkout.write({"lcov.info": report_text})
        result = scenario.run(
            *UNTESTED_OPTIONS, checkout=checkout, env={"GITHUB_SHA": merge_commit}, status=1
        )
        [error] = result.list_workflow_commands("error")
        assert f"line {last_line - 1} of the high-risk file src/m0.py" in error and "add tests" in error
        assert f"line {last_line - 1} ran in no test" in github.comments[0]["body"]
    github.add_label("jitrisk:reviewed")
    scenario.run(*UNTESTED_OPTIONS, checkout=checkout, env={"GITHUB_SHA": merge_commit})


def test_missing_report_leaves_the_ranking_and_fails_only_the_untested_gate(scenario):
    checkout = scenario.push({"src/m3.py": LOW_RISK_CODE}).create_checkout()
    result = scenario.run("--coverage=lcov.info", "--fail-on=high", checkout=checkout)
    assert "src/m3.py" in result.summary and "cannot read the coverage report" in result.summary
    assert (
        "cannot read the coverage report" in scenario.run(*UNTESTED_OPTIONS, checkout=checkout, status=2).log
    )
    assert "needs a coverage report" in scenario.run("--fail-on=untested", checkout=checkout, status=2).log


def test_finding_in_a_low_risk_file_posts_the_comment(scenario, github):
    checkout = scenario.push({"src/new.py": LOW_RISK_CODE}).create_checkout()
    checkout.write({"lint.sarif": format_sarif(("src/new.py", 1, 1, "unused"))})
    scenario.run("--findings=lint.sarif", checkout=checkout)
    assert "line 1, lint: unused" in github.comments[0]["body"]
