"""Parsing `.jitrisk.yml` in its different spellings and encodings, and its effect on a ranking."""

import pytest

from jitrisk import JitriskError
from jitrisk.config.parser import parse_settings
from jitrisk.settings import Settings
from support import generate_source, get_exclusion_reasons, index_files_by_path

CANONICAL_CONFIG = "ignore:\n  - legacy/\nwindow: 500\nlevels:\n  high: 95\nfail_on: high\n"


@pytest.fixture
def changed_repo(repo_with_history):
    """A repository whose last commit edits three source files, and adds a test and a binary file."""
    files = {"src/m0.py": 60, "src/m1.py": 1, "src/m2.py": 8}
    edits = {path: repo_with_history.read(path) + generate_source(size, "x") for path, size in files.items()}
    repo_with_history.commit("Change", edits | {"tests/helper.py": generate_source(30), "keys.png": b"\0"})
    return repo_with_history


def test_ignore_and_always_rank_override_the_path_rules(changed_repo):
    changed_repo.write({".jitrisk.yml": 'ignore: ["src/m[12].py", "!m2.py"]\nalways_rank: tests/\n'})
    report = changed_repo.rank()
    assert set(index_files_by_path(report)) == {"src/m0.py", "src/m2.py", "tests/helper.py"}
    assert get_exclusion_reasons(report)["src/m1.py"] == "ignored"


def test_critical_paths_rank_first_without_changing_percentiles(changed_repo):
    before = index_files_by_path(changed_repo.rank())
    changed_repo.write({".jitrisk.yml": "critical: [./src/m1.py, tests/, keys.png]\n"})
    report = changed_repo.rank()
    assert {file["path"] for file in report["files"][:3]} == {"src/m1.py", "tests/helper.py", "keys.png"}
    assert [file["critical"] for file in report["files"]] == [True] * 3 + [False] * 2
    assert all(
        index_files_by_path(report)[path]["percentile"] == file["percentile"] for path, file in before.items()
    )
    assert report["set_aside"] == []


def test_file_renamed_from_a_critical_path_is_listed(repo_with_history):
    repo_with_history.commit(
        "Move",
        {
            "src/m1.py": None,
            "src/z.py": repo_with_history.read("src/m1.py"),
            ".jitrisk.yml": "critical: m1.py\n",
        },
    )
    first = repo_with_history.rank()["files"][0]
    assert (first["path"], first["critical"], first["reasons"]) == ("src/z.py", True, ["renamed"])


def test_ranking_uses_the_configured_metrics_levels_and_window(changed_repo):
    text = (
        "metrics:\n  nuc: higher\n  lt: auto\n  exp: lower\nlevels: {high: 0.002, medium: 0}\nwindow: 100\n"
    )
    changed_repo.write({".jitrisk.yml": text})
    report = changed_repo.rank()
    assert (report["model"]["directions"], report["model"]["window"]) == ({"nuc": 1, "lt": 1, "exp": -1}, 100)
    assert report["files"]
    assert {file["level"] for file in report["files"]} <= {"high", "medium"}


def test_unknown_key_gives_a_warning_and_other_keys_still_apply(changed_repo):
    changed_repo.write({".jitrisk.yml": "ignore: [src/m1.py]\ncritcal: [src/m2.py]\n"})
    result = changed_repo.run_jitrisk()
    assert "line 2: unknown key 'critcal' is ignored. Did you mean 'critical'?" in result.stderr
    assert "src/m0.py" in result.stdout
    assert "src/m1.py" not in result.stdout


def test_invalid_value_exits_with_status_2(changed_repo):
    changed_repo.write({".jitrisk.yml": "fail_on: hihg\n"})
    assert (
        "line 1: invalid gate condition 'hihg'. Did you mean 'high'?"
        in changed_repo.run_jitrisk(status=2).stderr
    )


@pytest.mark.parametrize(
    "content",
    [
        CANONICAL_CONFIG.replace("\n", "\r\n").encode("utf-8-sig"),
        CANONICAL_CONFIG.encode("utf-16"),
        b"---\n# Ours\n\n" + CANONICAL_CONFIG.encode() + b"critical:\n",
        b"Ignore: legacy/\nWindow: '500'\nLevels: {High: 0.95}\nFail-On: HIGH\n",
        CANONICAL_CONFIG.replace("95", "95%").encode(),
    ],
)
def test_alternative_spellings_and_encodings_give_equal_settings(content):
    assert parse_settings(content, "f") == parse_settings(CANONICAL_CONFIG.encode(), "f") != Settings()


def test_horizon_sets_the_history_depth():
    assert parse_settings(b"horizon: 50\n", "f") == Settings(history_depth=50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metrics: [fixs]", "Did you mean 'fixes'"),
        ("metrics: {la: hgher}", "Did you mean 'higher'"),
        ("metrics: [age]", "no metric has a direction"),
        ("window: 1,000", "plain number from 100"),
        ("horizon: 2.5", "expected an integer"),
        ("levels: {high: 50}", r"medium \(70\) is above high \(50\)"),
        ("ignore:\n  - *.lock", "line 2.*in quotes"),
        ("ignore:\n  - !keep.py", "line 2.*in quotes"),
        ("ignore: src\\old", "backslash"),
        ("ignore: a, b", "several patterns"),
        ("critical:\n  -a/\n  -b/", "several patterns"),
        ("critical:\n  - a/\n   - b/", "several patterns"),
        ("critical: 'src/*.{ts,js}'", "several patterns"),
        ("ignore:\n\t- a", "not tabs"),
        ("ignore: a\nignore: b", "line 2: duplicate key 'ignore'"),
        ("fix_pattern: (", "not a regular expression"),
        ('fix_pattern: "\\bbug"', "single quotes"),
        ("fix_pattern: fix|", "every commit"),
        ("window:500", "a space after the colon"),
    ],
)
def test_error_message_names_the_cause(text, message):
    with pytest.raises(JitriskError, match=message):
        parse_settings(text.encode(), "f")
