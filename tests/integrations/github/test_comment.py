"""`jitrisk github` on a pull request: the comment, the label, the gate and the annotations."""

import re
import textwrap
from hashlib import sha256
from pathlib import Path

import pytest

from integrations.github.fake import REPOSITORY, Fault
from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE, RenderedMarkdown
from jitrisk.integrations.github.event import parse_pull_request
from jitrisk.integrations.hosting.bots import is_from_maintenance_bot
from jitrisk.text import sanitize_line
from support import generate_source

DEPENDABOT_USER = {"login": "dependabot[bot]", "type": "Bot"}


def test_single_comment_is_kept_up_to_date_across_pushes(scenario, github):
    low_risk_result = scenario.push({"src/m3.py": LOW_RISK_CODE}).run()
    assert (github.comments, len(github.calls), low_risk_result.list_workflow_commands()) == ([], 2, [])
    assert "not high-risk for this repository" in low_risk_result.summary

    high_risk_result = scenario.push({"src/m0.py": RISKY_CODE, "tests/test_m0.py": LOW_RISK_CODE}).run()
    [comment] = github.comments
    level_line, headline, *_ = filter(None, RenderedMarkdown(comment["body"]).text.splitlines())
    assert level_line == "Change level: high, riskier than 99% of recent changes."
    assert headline.startswith("Start with 1 chunk in 1 file: 38 of 151")
    assert comment["body"].partition("\n")[2].strip() == high_risk_result.summary.strip()
    assert (high_risk_result.outputs["level"], high_risk_result.outputs["flagged"]) == ("high", "1")
    html = Path(high_risk_result.outputs["page"]).read_text()
    assert high_risk_result.report["files"][0]["path"] in html and 'class="add"' in html
    assert [file["path"] for file in high_risk_result.report["files"]] == ["src/m0.py", "src/m3.py"]
    assert len(github.calls) == 3 and high_risk_result.list_workflow_commands() == []

    scenario.run()
    assert github.calls == [("GET", "/issues/7/comments"), ("GET", "/pulls/7")]

    scenario.origin.run_git("branch", "-f", "topic", "topic^")
    scenario.push().run()
    assert github.comments == [comment] and "not high-risk for this repository" in comment["body"]
    assert len(github.calls) == 3


def test_draft_only_updates_existing_comment(scenario, github):
    assert scenario.push({"src/m0.py": RISKY_CODE}, draft=True).run().list_workflow_commands() == []
    assert github.comments == []
    scenario.run("--comment=always")
    scenario.push({"src/m1.py": RISKY_CODE}, draft=True).run()
    [comment] = github.comments
    assert "src/m1.py" in comment["body"]


def test_comment_never_makes_no_api_calls(scenario, github):
    result = scenario.push({"src/m0.py": RISKY_CODE}).run("--comment=never")
    assert (github.calls, result.list_workflow_commands()) == ([], [])
    assert "src/m0.py" in result.summary


@pytest.mark.parametrize("fields", [{"fork": True}, {"user": DEPENDABOT_USER}], ids=["fork", "dependabot"])
def test_read_only_token_falls_back_to_summary_and_annotations(scenario, github, fields):
    github.read_only = True
    result = scenario.push({"src/m0.py": RISKY_CODE}, **fields).run("--label=risky", "--review-comments=1")
    assert "src/m0.py" in result.summary
    assert len(result.list_workflow_commands("notice")) == 1
    [warning] = result.list_workflow_commands("warning")
    assert warning.startswith("::warning file=src/m0.py,line=")


def test_stale_run_does_not_overwrite_newer_comment(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE})
    stale_run_arguments = {"checkout": scenario.create_checkout(), "event": scenario.build_event()}
    scenario.push({"src/m1.py": RISKY_CODE}).run()
    scenario.run("--label=risky", "--review-comments=2", **stale_run_arguments)
    assert github.writes == []
    assert "src/m1.py" in github.comments[0]["body"]


def test_label_is_present_only_while_file_is_flagged(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE}).run("--label=read/closely #1")
    assert github.labels == ["read/closely #1"]
    scenario.run("--label=Read/Closely #1")
    assert github.writes == []
    scenario.origin.run_git("branch", "-f", "topic", "main")
    scenario.push({"src/m3.py": LOW_RISK_CODE}).run("--label=read/closely #1", "--comment=never")
    assert github.labels == []


def test_api_failure_warns_without_failing_gate(scenario, github):
    github.faults = [Fault("GET", 401, message="Bad credentials")]
    result = scenario.push({"src/m3.py": LOW_RISK_CODE}).run("--fail-on=high")
    [warning] = result.list_workflow_commands()
    assert "Bad credentials" in warning and "src/m3.py" in result.summary


def test_ranking_error_fails_step_only_with_gate(scenario, github):
    scenario.origin.commit("Configure", {".jitrisk.yml": "window: many\n"})
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout()
    result = scenario.run(checkout=checkout)
    assert "invalid `window` 'many'" in result.list_workflow_commands("warning")[0]
    assert result.outputs == {
        "level": "error",
        "change-level": "error",
        "change-percentile": "",
        "low-risk": "false",
    }
    assert "could not rank" in result.summary
    assert scenario.run("--fail-on=medium", checkout=checkout, status=2).list_workflow_commands("error")
    assert github.calls == []


def test_paths_and_commit_subjects_are_escaped(scenario, github):
    names = [
        "src/__init__.py",
        "src/a|b.c",
        "src/@team #12.py",
        "src/<b>x,y:%0A.py",
        "::error::.py",
        "##[error]\n.py",
    ]
    scenario.origin.commit(
        "Add", {".jitrisk.yml": "critical: ['*.py', '*.c']\n"} | dict.fromkeys(names, LOW_RISK_CODE)
    )
    for name in names:
        scenario.origin.append(name, "fixed = 1\n", "Fix @team's <b>#12 | ##[error] `x`")
    result = scenario.push(dict.fromkeys(names, RISKY_CODE)).run("--annotations=true", "--rows=6")
    rendered = RenderedMarkdown(github.comments[0]["body"])
    assert {*names[:4], *map(sanitize_line, names[4:])} <= set(rendered.code_spans)
    assert "@team" not in rendered.prose and "#12" not in rendered.prose and "b" not in rendered.tags
    assert len(result.list_workflow_commands()) == len(result.list_workflow_commands("warning")) == 6
    assert "file=src/<b>x%2Cy%3A%250A.py," in result.log


def test_comment_is_truncated_for_thousands_of_files(scenario, github):
    result = scenario.push({f"src/part{number:04}.py": LOW_RISK_CODE for number in range(2000)}).run(
        "--comment=always"
    )
    rendered = RenderedMarkdown(github.comments[0]["body"])
    rows = [item for item in rendered.items if not item.startswith("line ")]
    assert all(re.match(r"src/part\d{4}.py · \w+ · \+1 -0($| · the same edit)", item) for item in rows)
    assert len(rows) > 100 and f"{2000 - len(rows):,} more did not fit" in rendered.text
    assert len(result.report["files"]) == 2000 and len(github.calls) == 3


def test_insufficient_history_is_reported_as_not_calibrated(scenario, github):
    scenario.origin.run_git("reset", "-q", "--hard", "main~140")
    result = scenario.push({"src/m0.py": RISKY_CODE}).run("--fail-on=medium")
    assert "too little history" in result.summary and "src/m0.py" in result.summary
    assert result.outputs["level"] == "unknown" and github.comments == []


def test_invalid_option_values_are_rejected(scenario):
    checkout = scenario.push({"src/m0.py": LOW_RISK_CODE}).create_checkout()
    assert "choose from" in scenario.run("--comment=sometimes", checkout=checkout, status=2).log
    assert "whole number" in scenario.run("--rows=-1", checkout=checkout, status=2).log


def test_running_outside_github_actions_suggests_rank_command(repo):
    assert "jitrisk rank --format markdown" in repo.run_jitrisk("github", status=2).stderr


def test_malformed_token_is_reported_without_its_value(scenario):
    invalid_token_log = (
        scenario.push({"src/m0.py": LOW_RISK_CODE}).run(env={"GITHUB_TOKEN": "two\nlines"}).log
    )
    assert "invalid GITHUB_TOKEN" in invalid_token_log and "lines" not in invalid_token_log


def push_change_after_fix(scenario):
    """Push a change to a function that `@dee` fixed. Return the fix commit and the first added line."""
    origin = scenario.origin
    origin.commit("Add", {"src/m0.py": origin.read("src/m0.py") + "def parse(text):\n    size = 1\n"}, "@dee")
    fix_commit = origin.append(
        "src/m0.py", "    return size\n", "Fix the size, for @team in #12", author="@dee"
    )
    line = origin.read("src/m0.py").count("\n") + 1
    scenario.push({"src/m0.py": textwrap.indent(generate_source(28, "risky", branchy=True), "    ")})
    return fix_commit, line


def test_comment_links_to_chunks_and_earlier_fixes(scenario, github):
    fix_commit, line = push_change_after_fix(scenario)
    result = scenario.run("--annotations=true")
    rendered, repository_url = RenderedMarkdown(github.comments[0]["body"]), f"{github.url}/{REPOSITORY}"
    diff_url = f"{repository_url}/pull/7/files#diff-{sha256(b'src/m0.py').hexdigest()}"
    assert rendered.links == [diff_url, f"{diff_url}R{line}", f"{repository_url}/commit/{fix_commit}"]
    assert {"parse", "Fix the size, for @team in #12"} <= set(rendered.code_spans)
    assert scenario.origin.run_git("log", "-1", "--format=%cs", fix_commit) in rendered.text
    assert f"file=src/m0.py,line={line}," in result.list_workflow_commands("warning")[0]


def test_comment_names_authors_only_with_readers_option(scenario, github):
    push_change_after_fix(scenario)
    scenario.run()
    assert not re.search(r"\b(ann|bob|cy|dee)\b", RenderedMarkdown(github.comments[0]["body"]).text)

    scenario.run("--readers=true")
    rendered = RenderedMarkdown(github.comments[0]["body"])
    assert "@dee" in rendered.code_spans and "ann" not in rendered.code_spans and "@" not in rendered.prose


def test_review_comment_is_not_repeated(scenario, github):
    def list_commented_paths():
        return sorted(comment["path"] for _, comments in github.reviews for comment in comments)

    scenario.push({"src/m0.py": RISKY_CODE, "src/m3.py": LOW_RISK_CODE}).run()
    assert github.reviews == []
    github.faults = [Fault("POST", 502, takes_effect=True)]
    assert scenario.run("--review-comments=3").list_workflow_commands() == []
    assert list_commented_paths() == ["src/m0.py"]
    scenario.push({"src/m0.py": RISKY_CODE.replace("risky", "later"), "src/m1.py": RISKY_CODE})
    scenario.run("--review-comments=3", "--comment=never")
    scenario.run("--review-comments=3", "--comment=never")
    assert list_commented_paths() == ["src/m0.py", "src/m1.py"] and len(github.reviews) == 2


def test_file_with_only_deletions_gets_review_comment(scenario, github):
    origin = scenario.origin
    origin.commit("Configure", {".jitrisk.yml": "critical: [src]\n"})
    origin.run_git("switch", "-q", "-c", "topic")
    truncated_source = origin.read("src/m1.py").rsplit("\n", 3)[0] + "\n"
    origin.commit(
        "Trim", {"src/m1.py": truncated_source, "src/m2.py": "", "src/m3.py": None, "src/logo.png": b"\0"}
    )
    assert scenario.push().run("--review-comments=5", "--comment=never").list_workflow_commands() == []
    [(_, comments)] = github.reviews
    assert "src/m1.py" in [comment["path"] for comment in comments]


def test_rejected_review_comment_does_not_block_other_files(scenario, github):
    github.uncommentable_paths = {"src/m0.py"}
    scenario.push(
        {"src/m0.py": RISKY_CODE, "src/m1.py": RISKY_CODE, "src/m2.py": generate_source(20_001, "huge")}
    )
    [warning] = scenario.run("--review-comments=3").list_workflow_commands()
    assert [comment["path"] for _, comments in github.reviews for comment in comments] == ["src/m1.py"]
    assert "could not post a review comment on src/m0.py" in warning and "Diff is too large" in warning
    assert "again" not in warning and github.writes == ["POST"] * 4


@pytest.mark.parametrize(
    ("login", "account_type", "branch", "expected"),
    [
        ("dependabot[bot]", "Bot", "topic", True),
        ("renovate-bot", "User", "topic", True),
        ("github-actions[bot]", "Bot", "release-please--branches--main", True),
        ("our-releases[bot]", "Bot", "changeset-release/main", True),
        ("our-mirror", "User", "topic", True),
        ("Copilot", "Bot", "copilot/fix-12", False),
        ("claude[bot]", "Bot", "topic", False),
        ("github-actions[bot]", "Bot", "agent/fix-12", False),
        ("renovate-fan", "User", "topic", False),
        ("ann", "User", "renovate/everything", False),
    ],
)
def test_only_dependency_and_release_bots_are_maintenance_bots(login, account_type, branch, expected):
    branch_data = {"sha": "a" * 40, "ref": branch, "repo": {"id": 1}}
    pull_request = parse_pull_request(
        {
            "number": 7,
            "user": {"login": login, "type": account_type},
            "head": branch_data,
            "base": branch_data,
        }
    )
    assert is_from_maintenance_bot(pull_request, ["our-m*"]) == expected


def test_dependency_bot_gets_no_comment(scenario, github):
    result = scenario.push({"src/m0.py": RISKY_CODE}, user=DEPENDABOT_USER).run()
    assert "gets no comment" in result.list_workflow_commands("notice")[0]
    assert github.comments == []


def test_coding_agent_gets_comment(scenario, github):
    scenario.push({"src/m0.py": RISKY_CODE}, user={"login": "Copilot", "type": "Bot"})
    assert scenario.run().list_workflow_commands() == []
    assert len(github.comments) == 1


@pytest.mark.parametrize("is_edited_event", [True, False], ids=["edited", "stale event"])
def test_changed_target_branch_is_ranked_in_same_run(scenario, github, is_edited_event):
    scenario.push({"src/m0.py": RISKY_CODE})
    scenario.origin.run_git("branch", "lower", "topic")
    scenario.push({"src/m3.py": LOW_RISK_CODE}).run("--fail-on=high", status=1)
    stale_event = scenario.build_event()
    github.pull_request["base"] |= {"ref": "lower", "sha": scenario.origin.run_git("rev-parse", "lower")}
    result = scenario.run(
        "--fail-on=high", event=scenario.build_event("edited") if is_edited_event else stale_event
    )
    assert [file["path"] for file in result.report["files"]] == ["src/m3.py"]
    assert "src/m0.py" not in github.comments[0]["body"]
