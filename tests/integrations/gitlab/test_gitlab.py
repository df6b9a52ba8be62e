"""Tests of `jitrisk gitlab` in a GitLab runner's default shallow clone."""

import json
import os
import re
import shutil
import subprocess
from hashlib import sha1

import pytest
import yaml

import jitrisk
from integrations.github.fake import REPOSITORY, Fault
from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE, RenderedMarkdown
from integrations.gitlab.fake import JITRISK_USER, JOB_TOKEN, TOKEN, FakeGitLab
from jitrisk.git.repo import Repo
from jitrisk.integrations.gitlab.links import GitLabLinkBuilder
from jitrisk.integrations.hosting.comment import format_marker
from jitrisk.reporters.markdown_escaping import escape_prose
from support import PROJECT_ROOT, generate_source
from tool_reports import format_lcov, format_sarif

REVIEWED_LABEL = "jitrisk:reviewed"
FAIL_ON_HIGH = "--fail-on=high"


def get_note_body(gitlab):
    [jitrisk_note] = [
        note for note in gitlab.comments if note["author"] == JITRISK_USER and not note["system"]
    ]
    return jitrisk_note["body"]


@pytest.mark.parametrize("pipeline_type", ["detached", "merged_result", "merge_train"])
def test_ranking_matches_full_clone_for_each_pipeline_type(scenario, gitlab, pipeline_type):
    origin = scenario.origin
    scenario.push({"src/m0.py": RISKY_CODE, "src/m1.py": LOW_RISK_CODE})
    origin.append("src/m5.py", RISKY_CODE, "Someone else's work")
    scenario.update_merge_ref()
    if pipeline_type == "merge_train":
        origin.run_git("switch", "-q", "--detach", "main")
        origin.append("src/m6.py", RISKY_CODE, "Earlier merge in the train")
        origin.run_git("update-ref", "refs/pull/7/merge", origin.merge("topic"))
    log = scenario.run(pipeline_type=pipeline_type)
    expected = origin.run_jitrisk("rank", "main...topic", "--format=markdown").stdout
    assert RenderedMarkdown(get_note_body(gitlab)).items == RenderedMarkdown(expected).items
    assert "src/m0.py" in log and "m5" not in log and "m6" not in log and "warning" not in log


def test_fork_pipeline_ignores_stale_target_branch_of_fork(scenario):
    scenario.origin.append("src/m5.py", RISKY_CODE, "Someone else's work")
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    scenario.origin.run_git("reset", "-q", "--hard", "main^")
    fork_environment = {"CI_PROJECT_ID": "6", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "6", "GITLAB_TOKEN": ""}
    log = scenario.run(checkout=checkout, env=fork_environment)
    assert "src/m0.py" in log and "m5" not in log


def test_single_note_is_kept_up_to_date_across_pushes(scenario, gitlab):
    scenario.push({"src/m3.py": LOW_RISK_CODE}).run("--label=read closely")
    assert gitlab.writes == []
    scenario.push({"src/m0.py": RISKY_CODE}, draft=True).run()
    assert gitlab.writes == []
    scenario.push().run("--label=read closely")
    assert "src/m0.py" in get_note_body(gitlab) and gitlab.labels == ["read closely"]
    scenario.run("--label=read closely")
    assert gitlab.writes == []
    scenario.origin.run_git("branch", "-f", "topic", "topic^")
    scenario.push().run("--label=read closely")
    assert "Dropped from the change: `src/m0.py`" in get_note_body(gitlab) and gitlab.labels == []


def test_report_is_printed_without_token(scenario, gitlab):
    log = scenario.push({"src/m0.py": RISKY_CODE}).run(env={"GITLAB_TOKEN": ""})
    assert "src/m0.py" in log and log.count("GITLAB_TOKEN") == 1 and gitlab.calls == []
    assert "a separate account" in log  # The free tier of GitLab.com has no project access tokens.


def test_label_is_ignored_without_token(scenario, gitlab):
    scenario.push({"src/m0.py": RISKY_CODE})
    gitlab.add_label(REVIEWED_LABEL)
    assert "does not count" in scenario.run(FAIL_ON_HIGH, env={"GITLAB_TOKEN": ""}, status=1)


def test_code_quality_report_replaces_symlink_at_output_path(scenario, tmp_path):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    (checkout.path / "code-quality.json").symlink_to(tmp_path / "symlink-target")
    scenario.run("--code-quality=code-quality.json", checkout=checkout, env={"GITLAB_TOKEN": ""})
    expected = scenario.origin.run_jitrisk("main...topic", "--format=codequality").stdout
    assert json.loads(checkout.read("code-quality.json")) == json.loads(expected) != []
    assert not (tmp_path / "symlink-target").exists()


def test_read_only_token_logs_required_scope(scenario, gitlab):
    gitlab.read_only = True
    log = scenario.push({"src/m0.py": RISKY_CODE}).run()
    assert "src/m0.py" in log and "insufficient_scope" in log and "scope `api`" in log


def test_only_own_note_is_kept_among_paginated_and_duplicate_notes(scenario, gitlab):
    gitlab.add_comment(format_marker("comment", by="ann") + "pasted")
    for number in range(250):
        gitlab.add_comment(f"added {number} commits", JITRISK_USER, system=True)
    for _ in range(2):
        gitlab.add_comment(format_marker("comment") + "old", JITRISK_USER)
    scenario.push({"src/m1.py": RISKY_CODE}).run()
    assert "src/m1.py" in get_note_body(gitlab) and gitlab.comments[0]["body"].endswith("pasted")


def test_stale_run_does_not_overwrite_newer_note(scenario, gitlab):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    scenario.push({"src/m1.py": RISKY_CODE}).run()
    assert "moved on" in scenario.run(checkout=checkout) and gitlab.writes == []
    assert "src/m1.py" in get_note_body(gitlab)


def test_note_is_truncated_for_thousands_of_files(scenario, gitlab):
    scenario.push({f"src/part{number:04}.py": LOW_RISK_CODE for number in range(1500)}).run(
        "--comment=always"
    )
    assert len(get_note_body(gitlab)) <= 65_536 and "more did not fit" in get_note_body(gitlab)


def test_line_anchors_contain_old_and_new_line_numbers(scenario, gitlab):
    origin = scenario.origin
    origin.commit("Add", {"src/old.py": generate_source(60, "old"), ".jitrisk.yml": "critical: [src]\n"})
    lines = generate_source(60, "old").splitlines(keepends=True)
    origin.run_git("switch", "-q", "-c", "topic")
    edited = "".join([*lines[:10], *lines[13:40], RISKY_CODE, *lines[42:]])
    origin.commit("Extend", {"src/old.py": edited, "src/new.py": RISKY_CODE})
    scenario.push().run()
    anchor_prefix = f"{gitlab.url}/{REPOSITORY}/-/merge_requests/7/diffs#"
    modified_file_url, added_file_url = (
        anchor_prefix + sha1(name).hexdigest() for name in (b"src/old.py", b"src/new.py")
    )
    links = RenderedMarkdown(get_note_body(gitlab)).links
    assert any(link.startswith(f"{added_file_url}_0_") for link in links)

    # Reproduce GitLab's anchors: each line of the diff gets the current old and new line numbers.
    expected_urls, old_line, new_line = [], 1, 1
    for diff_line in origin.run_git("diff", "-U999", "main", "topic", "--", "src/old.py").splitlines()[5:]:
        expected_urls += [f"{modified_file_url}_{old_line}_{new_line}"] * (diff_line[0] != "-")
        old_line, new_line = old_line + (diff_line[0] != "+"), new_line + (diff_line[0] != "-")
    assert set() < {link for link in links if link.startswith(f"{modified_file_url}_")} <= set(expected_urls)
    with Repo(origin.path) as repo:
        link_builder = GitLabLinkBuilder(
            f"{gitlab.url}/{REPOSITORY}", 7, repo, jitrisk.rank(origin.path, "main...topic")
        )
    assert [link_builder.get_file_url("src/old.py", line) for line in range(1, new_line)] == expected_urls


def test_paths_and_commit_subjects_are_escaped(scenario, gitlab):
    names = ["src/__init__.py", "src/@all !1 ~bug %v1 $1 &1 #1.py", "src/x\n/merge\n.py", "src/\x1b[0K<b>.py"]
    scenario.origin.commit(
        "Add", {".jitrisk.yml": "critical: ['*.py']\n"} | dict.fromkeys(names, LOW_RISK_CODE)
    )
    for name in names:
        scenario.origin.append(name, "fixed = 1\n", "/close Fix @all's !12 ~bug")
    log = scenario.push(dict.fromkeys(names, RISKY_CODE)).run()
    rendered = RenderedMarkdown(get_note_body(gitlab))
    assert names[1] in rendered.code_spans and "b" not in rendered.tags and "\x1b" not in log
    for text in (rendered.prose, RenderedMarkdown(escape_prose(names[1])).prose):
        assert not re.search(r"[@#!~%$&]\w", text)


def test_merge_request_cannot_change_settings_or_execute_code(scenario, tmp_path):
    config_files = {".jitrisk.yml": "ignore: [src]\n", ".gitattributes": "src/** linguist-generated\n"}
    sentinel_files = dict.fromkeys(["numpy.py", "gitlab.py"], f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    scenario.push({"src/m0.py": RISKY_CODE} | config_files | sentinel_files)
    scenario.origin.commit("Configure, after the branch began", {".jitrisk.yml": "fail_on: high\n"})
    assert "src/m0.py is high" in scenario.run(status=1)
    assert not (tmp_path / "ran").exists()


def test_private_project_is_fetched_without_storing_tokens(scenario, gitlab):
    scenario.remote_url = f"{gitlab.url}/{REPOSITORY}"
    assert "warning" not in scenario.push({"src/m0.py": RISKY_CODE}).run(FAIL_ON_HIGH, status=1)
    assert gitlab.git_calls and not re.search(f"{TOKEN}|{JOB_TOKEN}".encode(), scenario.read_temp_files())


def test_missing_history_fails_gate(scenario):
    scenario.remote_url = str(scenario.temp_directory / "missing")
    log = scenario.push({"src/m3.py": LOW_RISK_CODE}).run(FAIL_ON_HIGH, status=2)
    assert "cannot be evaluated" in log and "GIT_DEPTH" in log


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="chown to another user requires root")
def test_clone_owned_by_another_user_is_ranked(scenario, gitlab):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    environment = scenario.build_environment(checkout)
    for path in (checkout.path, checkout.path / ".git"):
        shutil.chown(path, 4321)
    checkout.run_jitrisk("gitlab", env=environment)
    assert "src/m0.py" in get_note_body(gitlab)


def test_label_stays_valid_until_flagged_file_changes(scenario, gitlab):
    origin = scenario.origin
    scenario.push({"src/m0.py": RISKY_CODE}, "Extend things (#12)").push(
        {"src/m1.py": RISKY_CODE}, "Merge branch (!13)"
    )
    assert REVIEWED_LABEL in scenario.run(FAIL_ON_HIGH, status=1)
    gitlab.add_label(REVIEWED_LABEL)
    scenario.run(FAIL_ON_HIGH, env={"CI_MERGE_REQUEST_LABELS": ""})  # A rerun keeps the original variables.
    origin.commit("Upstream edit", {"src/m0.py": "import os\n" + origin.read("src/m0.py")})
    origin.run_git("rebase", "-q", "main", "topic")
    scenario.push().run(FAIL_ON_HIGH, pipeline_type="merge_train")
    assert "src/m1.py has changed" in scenario.push({"src/m1.py": LOW_RISK_CODE}).run(FAIL_ON_HIGH, status=1)
    assert gitlab.labels == []


def test_branch_pipeline_is_not_ranked(scenario, gitlab):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    assert "nothing to rank" in scenario.run(
        FAIL_ON_HIGH, checkout=checkout, env={"CI_MERGE_REQUEST_IID": ""}
    )
    assert gitlab.comments == []


def test_closed_merge_request_gets_no_note(scenario, gitlab):
    scenario.push({"src/m0.py": RISKY_CODE}, state="closed").run()
    assert gitlab.comments == []


def test_bot_account_gets_note_except_on_dependency_branch(scenario, gitlab):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    gitlab.author = {"username": "group_3_bot_ff00"}
    assert "gets no comment" in scenario.run(
        checkout=checkout, env={"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "renovate/x"}
    )
    assert gitlab.comments == []
    scenario.run(checkout=checkout)  # On another branch, the same account counts as a coding agent.
    assert get_note_body(gitlab)


def test_transient_api_failures_produce_single_note(scenario, gitlab):
    redirect_headers = {"Location": "/api/v4/projects/5/merge_requests/7/notes"}
    rate_limit_fault = Fault("GET", 429, {"Retry-After": "1"})
    gitlab.faults = [
        rate_limit_fault,
        Fault("GET", 502),
        Fault("POST", 301, redirect_headers),
        Fault("POST", 502, takes_effect=True),
    ]
    assert "warning" not in scenario.push({"src/m0.py": RISKY_CODE}).run()
    assert get_note_body(gitlab) and gitlab.faults == []


def test_token_is_not_sent_to_another_host(scenario, gitlab):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    with FakeGitLab() as other_host:
        gitlab.faults = [Fault("GET", 307, {"Location": f"{other_host.api_url}/user"})]
        assert "another host" in scenario.run(checkout=checkout) and other_host.calls == []


def test_token_echoed_by_server_is_not_logged(scenario, gitlab):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_runner_clone()
    gitlab.faults = [Fault("GET", 401, message=f"Bad token {TOKEN}")]
    # `run` asserts that the log contains no token.
    assert "has not expired" in scenario.run(checkout=checkout)


def test_running_outside_gitlab_names_missing_variable(repo_with_history):
    assert "CI_SERVER_URL is not set" in repo_with_history.run_jitrisk("gitlab", status=2).stderr


def test_non_json_response_keeps_ranking_and_gate_result(scenario, gitlab):
    gitlab.sign_in_page = b"<html>Sign in</html>"
    log = scenario.push({"src/m3.py": LOW_RISK_CODE}).run(FAIL_ON_HIGH)
    assert "not JSON" in log and "Could not rank" not in log


def test_template_passes_reports_whose_lines_come_from_the_merged_result(scenario, gitlab):
    origin = scenario.origin
    line = origin.read("src/m0.py").count("\n") + 1
    scenario.push({"src/m0.py": RISKY_CODE})
    origin.commit("Upstream edit", {"src/m0.py": "import os\n" + origin.read("src/m0.py")})
    scenario.update_merge_ref()
    checkout = scenario.create_runner_clone("merged_result")
    checkout.write(
        {
            "out/a/lcov.info": format_lcov("src/m0.py", uncovered=[line + 1, line + 2]),
            "e2e.info": format_lcov("src/m0.py", [line + 2]),
            "lint.sarif": format_sarif(("src/m0.py", line + 1, line + 1, "unused")),
        }
    )
    _, template = yaml.safe_load_all((PROJECT_ROOT / "templates/jitrisk.yml").read_text())
    script = "\n".join(template["jitrisk"]["script"]).replace("$[[ inputs.options ]]", "--fail-on untested")
    variables = {"JITRISK_COVERAGE": "**/lcov.info e2e.info", "JITRISK_FINDINGS": "lint.sarif"}
    env = os.environ | scenario.build_environment(checkout, "merged_result") | variables
    assert subprocess.run(["sh", "-ec", script], cwd=checkout.path, env=env).returncode == 1
    assert f"line {line}, lint: unused; line {line} ran in no test" in get_note_body(gitlab)
