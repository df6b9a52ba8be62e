"""The level of a whole change, and the conditions for low risk."""

import json
import random

import pytest

import jitrisk
from jitrisk.config.parser import parse_settings
from jitrisk.errors import JitriskError
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.ranking.findings import Finding, apply_findings
from jitrisk.ranking.triage.records import BlockerType
from support import generate_source

RISKY_CODE = generate_source(150, "risky", branchy=True)
GUARDED_CODE = "def load(user):\n    if not user.is_admin:\n        raise Denied()\n    return read(user)\n"
SMALL_EDIT = {"src/limits.py": "size = 2\n"}
BASE_FILES = {
    ".jitrisk.yml": "critical: [src/auth.py]\nignore: [legacy/]\n",
    "src/limits.py": "size = 1\n",
    "src/auth.py": "rounds = 1\n",
    "src/load.py": GUARDED_CODE,
    "src/retry.py": "delay = compute(base)\nwait(delay)\n",
    "src/tool.pl": "my $size = 1;\n",
    "legacy/old.py": "size = 1\n",
    "tests/test_limits.py": "def test_size():\n    assert size\n",
    "docs/guide.md": "Text\n",
}


@pytest.fixture(scope="module")
def base_repo(history_template, tmp_path_factory):
    repo = history_template.copy(tmp_path_factory.mktemp("triage") / "repo")
    repo.commit("Add modules", BASE_FILES)
    repo.commit("Fix the delay", {"src/retry.py": "delay = maximum\nwait(delay)\n"})
    return repo


@pytest.fixture
def topic(base_repo):
    base_repo.run_git("checkout", "-qfB", "topic", "main")
    return base_repo


def assess(repo, **options):
    return jitrisk.rank(repo.path, base="main", commits=False, **options).triage


def list_blocker_types(triage):
    return [blocker.type for blocker in triage.blockers]


@pytest.mark.parametrize(
    "files",
    [
        SMALL_EDIT,
        {**SMALL_EDIT, "docs/guide.md": None, "tests/test_new.py": "def test_new():\n    assert size\n"},
        {"src/load.py": "# Loads a user.\n" + GUARDED_CODE},
    ],
    ids=["code", "tests and docs", "comment"],
)
def test_small_change_that_is_read_in_full_is_low_risk(topic, files):
    topic.commit(files=files)
    triage = assess(topic)
    assert (triage.level, triage.low_risk, triage.blockers) == ("low", True, ())


@pytest.mark.parametrize(
    ("files", "expected_type"),
    [
        ({"src/new.py": RISKY_CODE}, BlockerType.PERCENTILE),
        ({"src/auth.py": "rounds = 2\n"}, BlockerType.CRITICAL),
        ({"tests/test_limits.py": "def test_size():\n    pass\n"}, BlockerType.NOTICE),
        ({"src/load.py": "def load(user):\n    return read(user)\n"}, BlockerType.REMOVED_CHECK),
        ({"src/retry.py": BASE_FILES["src/retry.py"]}, BlockerType.UNDONE_FIX),
        ({".jitrisk.yml": BASE_FILES[".jitrisk.yml"] + "# Note\n"}, BlockerType.SETTINGS_FILE),
        ({"package-lock.json": "{}\n"}, BlockerType.UNREAD_FILE),
        ({"legacy/old.py": "size = 2\n"}, BlockerType.UNREAD_FILE),
        ({"src/data.bin": b"\0\1"}, BlockerType.UNREAD_FILE),
        ({"vendor/lib.py": "size = 2\n"}, BlockerType.UNREAD_FILE),
        ({"src/tool.pl": None}, BlockerType.UNREAD_FILE),
        ({"src/load.py": None, "docs/load.py": GUARDED_CODE + "load(1)\n"}, BlockerType.UNREAD_FILE),
        ({"src/tool.pl": "my $size = 2;\n"}, BlockerType.UNPARSED_REMOVAL),
        ({}, BlockerType.EMPTY),
    ],
)
def test_each_failed_condition_ends_low_risk(topic, files, expected_type):
    topic.commit(files=files)
    triage = assess(topic)
    assert not triage.low_risk
    assert expected_type in list_blocker_types(triage)


def test_mode_change_beside_an_edit_is_not_low_risk(topic):
    (topic.path / "src/limits.py").chmod(0o755)
    topic.commit(files=SMALL_EDIT)
    assert list_blocker_types(assess(topic)) == [BlockerType.UNREAD_FILE]


def test_removal_from_a_script_or_from_a_file_too_large_to_parse_is_not_low_risk(topic):
    padding = "# " + "text " * 20 + "\n"
    large_source = padding * (MAX_SOURCE_BYTES // len(padding)) + GUARDED_CODE * 3
    topic.write({"bin/deploy": "#!/bin/sh\ncheck || exit\ndeploy\n"})
    (topic.path / "bin/deploy").chmod(0o755)
    topic.commit(files={"src/large.py": large_source})
    for files, expected_type in (
        ({"bin/deploy": "#!/bin/sh\ndeploy\n"}, BlockerType.UNPARSED_REMOVAL),
        ({"src/large.py": large_source + "size = 1\n"}, BlockerType.UNREAD_FILE),
    ):
        commit = topic.commit(files=files)
        assert expected_type in list_blocker_types(jitrisk.rank(topic.path, commit).triage)


def test_short_history_gives_no_level_and_no_low_risk(repo):
    repo.generate_history(20).commit(files={"README.md": "Text\n"})
    assert repo.rank("HEAD")["change"] == {
        "level": "unknown",
        "percentile": None,
        "risk": 0,
        "low_risk": False,
        "not_low_risk_because": ["there is too little history to compare it with"],
    }


def test_shallow_clone_is_not_low_risk(topic, tmp_path):
    topic.commit(files=SMALL_EDIT)
    clone = topic.clone(tmp_path / "clone", "--depth=140")
    assert list_blocker_types(jitrisk.rank(clone.path, "HEAD").triage) == [BlockerType.INCOMPLETE_ANALYSIS]


def test_since_and_path_limit_judge_the_whole_change(topic):
    earlier_commit = topic.commit(files={"lib/new.py": RISKY_CODE})
    topic.commit(files=SMALL_EDIT)
    assert assess(topic, since=earlier_commit) == assess(topic)
    limited = assess(topic, paths=["src"])
    assert [(blocker.type, blocker.scope) for blocker in limited.blockers] == [
        (BlockerType.PERCENTILE, "without the path limit")
    ]


def test_work_tree_settings_cannot_make_a_change_low_risk(topic):
    topic.commit(files={"src/auth.py": "rounds = 2\n"})
    topic.write({".jitrisk.yml": ""})
    assert topic.rank("--base=main")["change"]["not_low_risk_because"] == [
        "under the settings of main, src/auth.py is critical"
    ]


def test_threshold_of_zero_allows_no_low_risk_change(topic):
    topic.commit(files={"docs/guide.md": "More text\n"})
    topic.write({".jitrisk.yml": "levels: {low_risk: 0}\n"})
    assert list_blocker_types(assess(topic)) == [BlockerType.PERCENTILE]


def test_low_risk_threshold_never_exceeds_medium():
    assert parse_settings(b"levels: {medium: 20}", "file").low_risk == 0.2
    with pytest.raises(JitriskError, match=r"low_risk \(80\) is above medium \(70\)"):
        parse_settings(b"levels: {low_risk: 80}", "file")


def test_finding_ends_low_risk_but_an_estimate_does_not(topic):
    topic.commit(files=SMALL_EDIT)
    ranking = jitrisk.rank(topic.path, base="main")
    finding = Finding(path="src/limits.py", line=1, source="linter", text="too large", probability=None)
    assert list_blocker_types(apply_findings(ranking, [finding]).triage) == [BlockerType.FINDING]
    assert apply_findings(ranking, [finding._replace(text=None, probability=0.1)]).triage.low_risk


def test_uncovered_line_ends_low_risk_even_if_since_hides_it(topic, tmp_path):
    earlier_commit = topic.commit(files=SMALL_EDIT)
    topic.commit(files={"docs/guide.md": "More text\n"})
    report = tmp_path / "lcov.info"
    report.write_text("SF:src/limits.py\nDA:1,0\nend_of_record\n")
    for options in ({}, {"since": earlier_commit}, {"paths": ["docs"]}):
        triage = assess(topic, coverage=[str(report)], **options)
        assert list_blocker_types(triage) == [BlockerType.UNCOVERED_LINE]


def test_level_heads_each_text_report_with_the_reason_against_low_risk(topic):
    topic.commit(files={"src/auth.py": "rounds = 2\n"})
    for arguments in (["rank"], ["rank", "--format=markdown"], ["diff"]):
        first_line = topic.run_jitrisk(*arguments, env={"COLUMNS": "200"}).stdout.splitlines()[0]
        assert "Change level: low, riskier than " in first_line
        assert first_line.endswith("Not low risk: src/auth.py is critical")


def test_change_of_one_commit_has_the_score_of_that_commit(topic):
    topic.commit(files={"src/new.py": RISKY_CODE, **SMALL_EDIT})
    report = topic.rank()
    for key in ("level", "percentile", "risk"):
        assert report["change"][key] == report["commits"][0][key]
    assert report["change"]["level"] == "high"


def test_commits_get_a_level_however_many_files_earlier_commits_changed(repo):
    rng = random.Random(0)
    script = []
    for step in range(60):
        script.append(
            f"commit refs/heads/main\ncommitter ann <ann@example.com> {repo.now + step} +0000\ndata 0\n"
        )
        for index in range(rng.randint(20, 30)):
            content = generate_source(rng.randint(1, 3), f"step{step}_{index}")
            script.append(f"M 644 inline m{index}.py\ndata {len(content)}\n{content}\n")
    repo.run_git("fast-import", "--quiet", input="".join(script).encode())
    report = repo.rank("HEAD~2..HEAD", "--no-cache")
    assert "unknown" not in [item["level"] for item in (report["change"], *report["commits"])]
    assert report["model"]["window"] < 525


def test_path_limit_lists_only_the_commits_that_touch_the_paths(topic):
    expected_commit = topic.commit(files=SMALL_EDIT)
    topic.commit(files={"lib/new.py": RISKY_CODE})
    assert [commit["id"] for commit in topic.rank("--", "src")["commits"]] == [expected_commit]


def test_backtest_and_rank_agree_on_low_risk(topic):
    commits = [
        topic.commit(files=files)
        for files in (
            SMALL_EDIT,
            {"src/auth.py": "rounds = 2\n"},
            {"src/retry.py": BASE_FILES["src/retry.py"]},
        )
    ]
    assert [jitrisk.rank(topic.path, commit).triage.low_risk for commit in commits] == [True, False, False]
    output = topic.run_jitrisk("backtest", "--gap=0", "--commits=3", "--format=json").stdout
    (lane,) = (lane for lane in json.loads(output)["triage"]["low_risk"] if lane["configured"])
    assert lane["share"] == pytest.approx(1 / 3, abs=1e-5)


def test_large_edit_is_not_low_risk_where_all_recent_changes_are_larger(repo):
    for step in range(55):
        repo.commit(files={f"src/m{index}.py": generate_source(6, f"v{step}") for index in range(8)})
    repo.commit(files={"src/m0.py": generate_source(15, "edited")})

    change = repo.rank("HEAD")["change"]

    assert change["percentile"] < 0.3
    assert change["not_low_risk_because"] == ["src/m0.py is riskier than 50% of recent file changes"]
