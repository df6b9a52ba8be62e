"""Annotations in `--format sarif` and `--format codequality`."""

import json
from urllib.parse import unquote_to_bytes

import jsonschema
import pytest

from support import generate_source, require_shared_path

RISKY_FUNCTION = "def parse(text):\n" + "".join(
    f"    {line}\n" for line in generate_source(25, "a", branchy=True).splitlines()
)
MIGRATION_FILES = {"migrations/0002_trim.sql": "-- Tidy\nALTER TABLE orders DROP COLUMN total;\n"}


def get_sarif_report(repo, *args, **options):
    return json.loads(repo.run_jitrisk("--format", "sarif", *args, **options).stdout)


def get_code_quality_report(repo, *args):
    return json.loads(repo.run_jitrisk("--format", "codequality", *args).stdout)


@pytest.fixture
def repo_with_branch(repo_with_history):
    """A branch with one high-risk file, one low-risk file and one notice."""
    repo_with_history.run_git("checkout", "-qb", "topic")
    edits = {
        "src/m0.py": repo_with_history.read("src/m0.py") + RISKY_FUNCTION * 3,
        "src/m1.py": repo_with_history.read("src/m1.py") + "x = 1\n",
    }
    repo_with_history.commit("Parse", edits | MIGRATION_FILES)
    return repo_with_history


def test_only_flagged_chunks_and_notices_are_annotated(repo_with_branch):
    report, issues = repo_with_branch.rank(), get_code_quality_report(repo_with_branch)
    (high_file,) = [file for file in report["files"] if file["level"] == "high"]
    expected = [("jitrisk/high-risk", high_file["path"], chunk["line"]) for chunk in high_file["places"]]
    actual = [
        (issue["check_name"], issue["location"]["path"], issue["location"]["lines"]["begin"])
        for issue in issues
    ]
    assert actual[:-1] == expected[: len(actual) - 1] != []
    assert actual[-1] == ("jitrisk/notice-migration", "migrations/0002_trim.sql", 2)
    assert issues[0]["description"].startswith("High-risk code, in parse")
    assert issues[-1]["description"] == "Migration: drops the column orders.total."


def test_sarif_and_code_quality_have_the_same_fingerprints(repo_with_branch):
    issues = get_code_quality_report(repo_with_branch)
    results = get_sarif_report(repo_with_branch)["runs"][0]["results"]
    # There is no `primaryLocationLineHash`, for which GitHub's upload action would log a warning.
    assert [result["partialFingerprints"] for result in results] == [
        {"jitrisk/v1": issue["fingerprint"]} for issue in issues
    ]


def test_sarif_conforms_to_the_specification(repo_with_branch, tmp_path):
    schema = json.loads(require_shared_path("specs/sarif-schema-2.1.0.json").read_text())
    shallow = repo_with_branch.clone(tmp_path / "shallow", "--depth", "3")
    for log in (
        get_sarif_report(repo_with_branch),
        get_sarif_report(repo_with_branch, "--staged"),
        shallow_log := get_sarif_report(shallow, "HEAD"),
    ):
        # `jsonschema.validate` would first check the schema, and the published one has a misplaced `anyOf`.
        jsonschema.Draft202012Validator(schema).validate(log)
        (run,) = log["runs"]
        assert {result["ruleId"] for result in run["results"]} <= {
            rule["id"] for rule in run["tool"]["driver"]["rules"]
        }
    assert "shallow" in str(shallow_log["runs"][0]["invocations"])


def test_low_risk_change_has_no_annotations(repo_with_history):
    repo_with_history.append("src/m1.py", "x = 1\n")
    assert (
        get_code_quality_report(repo_with_history)
        == get_sarif_report(repo_with_history)["runs"][0]["results"]
        == []
    )


def test_rebase_preserves_fingerprints(repo_with_branch):
    before = get_code_quality_report(repo_with_branch)
    repo_with_branch.run_git("checkout", "-q", "main")
    repo_with_branch.commit(
        "Shift", {"src/m0.py": generate_source(7, "top") + repo_with_branch.read("src/m0.py")}
    )
    repo_with_branch.run_git("checkout", "-q", "topic")
    repo_with_branch.run_git("rebase", "-q", "main")
    after = get_code_quality_report(repo_with_branch)
    assert after[0]["location"]["lines"]["begin"] == before[0]["location"]["lines"]["begin"] + 7
    assert [issue["fingerprint"] for issue in after] == [issue["fingerprint"] for issue in before]


def test_edit_changes_only_the_edited_chunk_fingerprint(repo_with_branch):
    before = get_code_quality_report(repo_with_branch)
    repo_with_branch.commit(
        "Edit", {"src/m0.py": repo_with_branch.read("src/m0.py").replace("a_3 >", "a_3 >=")}
    )
    edited = get_code_quality_report(repo_with_branch)
    assert edited[0]["fingerprint"] != before[0]["fingerprint"]
    assert edited[-1] == before[-1]


def test_identical_edits_in_a_critical_path_have_distinct_fingerprints(repo_with_history):
    check = "    if not user:\n        raise Denied\n"
    body = f"def one():\n{check}    pay()\n\n\n{generate_source(20)}def two():\n{check}    pay()\n"
    repo_with_history.commit(
        "Mark", {".jitrisk.yml": "critical: [pay/]\n", "pay/a.py": body, "pay/key.bin": b"\0\1"}
    )
    repo_with_history.commit("Twice", {"pay/a.py": body.replace(check, ""), "pay/key.bin": b"\0\2"})
    issues = get_code_quality_report(repo_with_history)
    assert sorted(issue["location"]["path"] for issue in issues) == ["pay/a.py", "pay/a.py", "pay/key.bin"]
    assert len({issue["fingerprint"] for issue in issues}) == 3
    assert {(issue["check_name"], issue["severity"]) for issue in issues} == {
        ("jitrisk/critical-path", "major")
    }


def test_untrusted_text_is_escaped(repo_with_history):
    path = "migrations/##[error]café 1%.sql"
    repo_with_history.commit("Drop", {path: 'ALTER TABLE t DROP COLUMN "{0}";\n'})
    process = repo_with_history.run_jitrisk("--format", "sarif")
    result = json.loads(process.stdout)["runs"][0]["results"][-1]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote_to_bytes(uri).decode() == path and not set(uri) & set("# [é")
    assert "{{0}}" in result["message"]["text"]
    text = repo_with_history.run_jitrisk("--format", "codequality").stdout
    assert "##[" not in text and json.loads(text)[-1]["location"]["path"] == path


def test_fail_on_sets_the_exit_status_with_sarif(repo_with_branch):
    assert get_sarif_report(repo_with_branch, "--fail-on", "high", status=1)["runs"][0]["results"]


def test_sarif_rejects_ranking_by_commit(repo_with_branch):
    assert (
        "not commits" in repo_with_branch.run_jitrisk("--format", "sarif", "--by", "commit", status=2).stderr
    )


@pytest.mark.parametrize("output_format", ["terminal", "markdown", "json", "html", "sarif", "codequality"])
def test_lone_surrogate_in_a_name_is_escaped(repo, output_format):
    repo.commit("Start", {"package.json": "{}"})
    repo.commit("Depend", {"package.json": r'{"dependencies": {"a\ud83d": "1"}}'})
    assert "ud83d" in repo.run_jitrisk("HEAD", "--format", output_format).stdout
