"""A change can tighten its own gate, but never loosen it."""

import pytest

from jitrisk.config.versions import ConfigFile
from support import generate_source

RISKY_CODE = generate_source(120, "risky", branchy=True)
CRITICAL_GATE = "critical: [auth/]\nfail_on: critical\n"
CRITICAL_EDIT = {"auth/rules.py": "is_allowed = True\n"}
NOTICE_EDIT = {"db/V2__trim.sql": "drop table orders;\n"}


def start_topic(repo, base_config):
    repo.commit("Configure", {".jitrisk.yml": base_config, "app.py": "x = 1\n"})
    repo.run_git("switch", "-qc", "topic")


@pytest.mark.parametrize(
    ("base_config", "edit", "head_configs"),
    [
        (CRITICAL_GATE, CRITICAL_EDIT, [None, "critical: [auth/]\nfail_on: never\n", "fail_on: critical\n"]),
        ("fail_on: notice\n", NOTICE_EDIT, ["fail_on: notice\nnotices: off\n"]),
        (
            "fail_on: high\n",
            {"src/new.py": RISKY_CODE},
            [f"fail_on: high\n{line}\n" for line in ("ignore: [src/new.py]", "horizon: 1\nignore: [src/m*]")],
        ),
        (
            "fail_on: high\nalways_rank: [tests/]\n",
            {"tests/test_new.py": RISKY_CODE},
            ["fail_on: high\n"],
        ),
        ("fail_on: medium\nlevels: {medium: 0}\n", {"src/new.py": "x = 1\n"}, ["fail_on: medium\n"]),
    ],
    ids=["critical", "notices", "ignore", "always_rank", "levels"],
)
def test_base_settings_fail_a_change_that_loosens_them(repo_with_history, base_config, edit, head_configs):
    start_topic(repo_with_history, base_config)
    for head_config in head_configs:
        repo_with_history.commit("Loosen", edit | {".jitrisk.yml": head_config})
        assert "under the settings of main, " in repo_with_history.run_jitrisk(status=1).stderr


def test_option_replaces_fail_on_but_not_the_other_base_settings(repo):
    start_topic(repo, CRITICAL_GATE)
    repo.commit("Loosen", CRITICAL_EDIT | {".jitrisk.yml": None})
    assert not repo.rank("--fail-on=never")["files"][0]["critical"]
    repo.run_jitrisk("--fail-on=high")
    repo.run_jitrisk("--fail-on=critical", status=1)


def test_change_can_tighten_its_gate_without_being_checked_out(repo):
    start_topic(repo, "window: 200\n")
    repo.commit("Tighten", CRITICAL_EDIT | {".jitrisk.yml": CRITICAL_GATE})
    repo.run_git("switch", "-q", "main")
    assert "under the settings of topic, " in repo.run_jitrisk("main..topic", status=1).stderr


def test_gate_that_the_base_branch_gained_after_the_fork_applies(repo):
    start_topic(repo, "window: 200\n")
    repo.commit("Edit", CRITICAL_EDIT)
    repo.run_git("switch", "-q", "main")
    repo.commit("Add a gate", {".jitrisk.yml": CRITICAL_GATE})
    repo.run_git("switch", "-q", "topic")
    repo.run_jitrisk(status=1)


def test_lower_branch_of_a_stack_cannot_loosen_the_gate_until_it_is_merged(repo):
    start_topic(repo, CRITICAL_GATE)
    repo.commit("Loosen", {".jitrisk.yml": None})
    repo.run_git("switch", "-qc", "child")
    repo.commit("Edit", CRITICAL_EDIT)
    result = repo.run_jitrisk(status=1)
    assert "against topic" in result.stdout and "under the settings of main, " in result.stderr
    repo.run_git("branch", "-f", "main", "topic")
    repo.run_jitrisk()


@pytest.mark.parametrize(
    ("base_config", "status"), [("fail_on: critical\nwindow: [\n", 2), ("window: [\n", 0)]
)
def test_invalid_base_settings_matter_only_if_they_mention_a_gate(repo, base_config, status):
    start_topic(repo, base_config)
    repo.commit("Repair", {".jitrisk.yml": "window: 200\n"})
    assert (".jitrisk.yml, line" in repo.run_jitrisk(status=status).stderr) == bool(status)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fail_on: high\n", True),
        ("{Fail-On: [notice]}\n", True),
        ("fail_on: hihg\n", True),
        ("fail_on:\n  - high\nwindow: [\n", True),
        ("'fail_on': high\n\twindow: 200\n", True),
        ("fail_on: never\n", False),
        ("fail_on:\ncritical: [auth/]\n", False),
        ("fail_on: 'off'\nwindow: [\n", False),
        ("# fail_on: high\nwindow: [\n", False),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_sets_gate_recognizes_a_gate_in_valid_and_invalid_files(text, expected, encoding):
    assert ConfigFile(content=text.encode(encoding)).sets_gate() == expected
