"""Tests of the gate on a pull request, and of the reviewed label that overrides it."""

import pytest

from integrations.github.fake import Fault
from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE

REVIEWED_LABEL = "jitrisk:reviewed"
FAIL_ON_HIGH = "--fail-on=high"


def rebase_on_upstream_edit(scenario):
    """Shift the lines of the flagged file with a commit on `main`, rebase `topic` onto it, and push."""
    origin = scenario.origin
    origin.commit("Upstream edit", {"src/m0.py": "import os\n" + origin.read("src/m0.py")})
    origin.run_git("rebase", "-q", "main", "topic")
    return scenario.push()


def test_label_passes_gate_when_job_is_rerun(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE})
    event, checkout = scenario.build_event(), scenario.create_checkout()
    [error] = scenario.run(FAIL_ON_HIGH, checkout=checkout, status=1).list_workflow_commands()
    assert error.startswith("::error") and "src/m0.py is high" in error and REVIEWED_LABEL in error
    assert len(github.comments) == 1 and len(github.calls) == 3
    github.add_label(REVIEWED_LABEL)
    scenario.run(FAIL_ON_HIGH, checkout=checkout, event=event)


def test_gate_is_read_from_target_branch_settings(scenario):
    scenario.origin.commit("Configure", {".jitrisk.yml": "fail_on: high\n"})
    checkout = scenario.push(
        {"src/m0.py": RISKY_CODE, ".jitrisk.yml": "levels: {high: 100}\n"}
    ).create_checkout()
    scenario.run(checkout=checkout, status=1)
    scenario.run("--fail-on=never", checkout=checkout)


@pytest.mark.parametrize("version_source", ["host events", "comment marker"])
def test_label_stays_valid_until_flagged_file_changes(scenario, github, version_source):
    scenario.push({"src/m0.py": RISKY_CODE})
    github.add_label(REVIEWED_LABEL)
    if version_source == "comment marker":
        github.pushes = None
        scenario.run(FAIL_ON_HIGH, event=scenario.build_event("labeled", label={"name": REVIEWED_LABEL}))
    rebase_on_upstream_edit(scenario).push({"src/m3.py": LOW_RISK_CODE}).run(FAIL_ON_HIGH)

    [error] = (
        scenario.push({"src/m0.py": "unreviewed = 1\n"}).run(FAIL_ON_HIGH, status=1).list_workflow_commands()
    )
    assert "src/m0.py has changed since" in error and github.labels == []
    github.add_label(REVIEWED_LABEL)
    scenario.run(FAIL_ON_HIGH, event=scenario.build_event("labeled", label={"name": REVIEWED_LABEL}))


def test_label_on_fork_needs_no_write_access_or_earlier_run(scenario, github):
    github.read_only = True
    scenario.push({"src/m0.py": RISKY_CODE}, fork=True)
    github.add_label(REVIEWED_LABEL)
    rebase_on_upstream_edit(scenario).run(FAIL_ON_HIGH)
    scenario.push({"src/new.py": RISKY_CODE}, fork=True)
    # Adding any other label also triggers a run, which must not count as an approval.
    result = scenario.run(
        FAIL_ON_HIGH, event=scenario.build_event("labeled", label={"name": "bug"}), status=1
    )
    assert "src/new.py has changed" in result.log and "removes it and adds it again" in result.log


@pytest.mark.parametrize(("old_path", "status"), [("src/new.py", 0), ("tests/test_new.py", 1)])
def test_label_approves_renamed_file_only_if_it_was_flagged(scenario, github, old_path, status):
    scenario.push({old_path: RISKY_CODE})
    github.add_label(REVIEWED_LABEL)
    scenario.origin.run_git("switch", "-q", "topic")
    scenario.origin.commit("Move", {old_path: None, "src/moved.py": RISKY_CODE})
    scenario.push().run(FAIL_ON_HIGH, status=status)


@pytest.mark.parametrize("failure", ["no record", "missing commit", "new target", "API error"])
def test_label_with_unknown_version_is_ignored_but_not_removed(scenario, github, failure):
    scenario.push({"src/m0.py": RISKY_CODE})
    github.add_label(REVIEWED_LABEL)
    match failure:
        case "no record":
            github.pushes.clear()
        case "missing commit":
            github.pushes[0]["after"] = "1" * 40
        case "new target":
            github.events.append({"event": "base_ref_changed"})
        case "API error":
            github.faults = [Fault("GET", 401)] * 5
    assert "does not count" in scenario.run(FAIL_ON_HIGH, status=1).list_workflow_commands("error")[0]
    assert github.labels == [REVIEWED_LABEL]


def test_gate_that_cannot_be_evaluated_passes_only_with_label(scenario, github):
    scenario.push({"src/huge.py": "x = 1\n" * (2 << 20)})
    assert "cannot be evaluated" in scenario.run(FAIL_ON_HIGH, status=2).list_workflow_commands("error")[0]
    github.add_label(REVIEWED_LABEL)
    scenario.run(FAIL_ON_HIGH)
    scenario.push({"src/huge.py": LOW_RISK_CODE}).run(FAIL_ON_HIGH, status=2)


@pytest.mark.parametrize("merge_method", ["merged", "squashed"])
def test_commits_that_imitate_merged_pull_requests_are_gated(scenario, github, merge_method):
    """The author controls subjects, committers and merge commits, so none of them exempts a change."""
    origin = scenario.origin
    origin.run_git("switch", "-q", "-c", "topic")
    for number in (1, 2):
        if merge_method == "merged":
            origin.run_git("switch", "-q", "-c", f"part{number}")
        author = ("GitHub", "noreply@github.com")
        origin.append(f"src/m{number}.py", RISKY_CODE, f"Extend things (#{number})", author=author)
        if merge_method == "merged":
            origin.run_git("switch", "-q", "topic")
            origin.merge(f"part{number}", "-m", f"Merge pull request #{number} from ann/part{number}")
    scenario.push().run(FAIL_ON_HIGH, status=1)
    assert len(github.comments) == 1


def test_notice_fails_gate_and_appears_in_comment(scenario, github):
    gate = "--fail-on=high,notice"
    [error] = scenario.push({"db/1.sql": "DROP TABLE a;\n"}).run(gate, status=1).list_workflow_commands()
    assert "db/1.sql has a notice" in error and "drops the table a" in github.comments[0]["body"]


def test_label_does_not_approve_later_notice(scenario, github):
    gate = "--fail-on=high,notice"
    scenario.push({"db/1.sql": "DROP TABLE a;\n"})
    github.add_label(REVIEWED_LABEL)
    scenario.push({"src/m3.py": LOW_RISK_CODE}).run(gate)
    scenario.push({"db/2.sql": "DROP TABLE b;\n"}).run(gate, status=1)


def test_label_survives_an_edit_that_adds_no_notice(scenario, github):
    scenario.push({"db/1.sql": "DROP TABLE a;\n"})
    github.add_label(REVIEWED_LABEL)
    scenario.push({"db/1.sql": "SELECT 1;\n"}).run("--fail-on=notice")
    scenario.push({"db/1.sql": "DROP TABLE b;\n"}).run("--fail-on=notice", status=1)


def test_label_does_not_approve_a_reverted_critical_file(scenario, github):
    scenario.origin.commit("Configure", {".jitrisk.yml": "critical: [auth/]\nfail_on: critical\n"})
    scenario.push({"auth/guard.py": "check_permission()\n", "auth/views.py": "delete_user()\n"})
    github.add_label(REVIEWED_LABEL)
    scenario.run()
    scenario.origin.run_git("switch", "-q", "topic")
    scenario.origin.commit("Remove the guard", {"auth/guard.py": None})
    [error] = scenario.push().run(status=1).list_workflow_commands("error")
    assert "auth/guard.py has changed since the label" in error


def test_submodule_update_does_not_invalidate_label(scenario, github):
    def commit_submodule_pointer(commit):
        scenario.origin.run_git("switch", "-q", "topic")
        scenario.origin.run_git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
        scenario.origin.run_git("commit", "-qm", "Move the submodule")
        scenario.push()

    scenario.push({"src/m0.py": RISKY_CODE})
    commit_submodule_pointer("1" * 40)
    github.add_label(REVIEWED_LABEL)
    rebase_on_upstream_edit(scenario)
    commit_submodule_pointer("2" * 40)
    scenario.run(FAIL_ON_HIGH)


def test_branch_from_early_commit_is_gated_with_target_history(scenario, github):
    scenario.origin.run_git("branch", "topic", "main~140")
    scenario.push({"src/new.py": RISKY_CODE})
    assert "src/new.py is high" in scenario.run(FAIL_ON_HIGH, status=1).list_workflow_commands("error")[0]


def test_insufficient_history_passes_gate_after_target_advances(scenario):
    scenario.origin.run_git("reset", "-q", "--hard", "main~130")
    scenario.origin.run_git("branch", "topic", "main~10")
    assert (
        "without checking levels"
        in scenario.push({"src/new.py": RISKY_CODE}).run(FAIL_ON_HIGH).list_workflow_commands("notice")[0]
    )


@pytest.mark.parametrize("failure", ["invalid value", "no remote"])
def test_gate_in_unloadable_settings_file_fails_step(scenario, failure):
    invalid_setting = "window: 5\n" if failure == "invalid value" else ""
    scenario.origin.commit("Configure", {".jitrisk.yml": f"{invalid_setting}fail_on: high\n"})
    if failure == "no remote":
        scenario.remote_url = str(scenario.temp_directory / "missing")
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout()
    assert "Could not rank" in scenario.run(checkout=checkout, status=2).list_workflow_commands("error")[0]
    scenario.run("--fail-on=never", checkout=checkout)


def test_labeled_event_without_label_name_does_not_renew_approval(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE})
    github.add_label(REVIEWED_LABEL)
    scenario.push({"src/new.py": RISKY_CODE}).run(
        FAIL_ON_HIGH, event=scenario.build_event("labeled"), status=1
    )
