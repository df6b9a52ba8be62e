"""`--coverage`, `--findings` and the gate `untested`."""

from itertools import groupby

import pytest

import jitrisk
from support import generate_source
from tool_reports import format_lcov, format_sarif

RISKY_PATH = "src/risky.py"
FAIL_ON_UNTESTED = ("--fail-on", "untested")


@pytest.fixture
def topic_repo(repo_with_history):
    """A branch that adds a high-risk file of 120 lines, and two small files."""
    repo_with_history.write({".git/info/exclude": "*.info\n*.sarif\n"})
    repo_with_history.run_git("switch", "-qc", "topic")
    files = {"a/util.py": generate_source(4, "a"), "b/util.py": generate_source(3, "b")}
    repo_with_history.commit("Add", {RISKY_PATH: generate_source(120, "risky", branchy=True), **files})
    return repo_with_history


def group_uncovered_lines(report):
    """Return the uncovered lines of each file that a report lists."""
    lines_by_path = {}
    for chunk in report["plan"]:
        if chunk["uncovered_lines"] is not None:
            lines_by_path.setdefault(chunk["path"], set()).update(chunk["uncovered_lines"])
    return lines_by_path


def test_reports_are_merged_and_an_unlisted_file_is_unknown(topic_repo):
    topic_repo.write(
        {
            "unit.info": format_lcov(RISKY_PATH, [1], [2, 3, 119]),
            "e2e.info": format_lcov(RISKY_PATH, [3], [1, 2]) + format_lcov("a/util.py", [1, 2]),
        }
    )
    report = topic_repo.rank("--coverage", "*.info")
    assert group_uncovered_lines(report) == {RISKY_PATH: {2, 119}, "a/util.py": set()}
    plain_report = topic_repo.rank()
    assert group_uncovered_lines(plain_report) == {}
    assert [(file["path"], file["level"]) for file in report["files"]] == [
        (file["path"], file["level"]) for file in plain_report["files"]
    ]


def test_uncovered_chunk_comes_first_in_its_tier(topic_repo):
    plan = jitrisk.rank(topic_repo.path).plan
    tier_chunks = max((list(chunks) for _, chunks in groupby(plan, lambda chunk: chunk.tier)), key=len)
    first_chunk, *_, last_chunk = tier_chunks
    topic_repo.write({"lcov.info": format_lcov(last_chunk.path, uncovered=[last_chunk.line])})
    new_plan = jitrisk.rank(topic_repo.path, coverage=topic_repo.path / "lcov.info").plan
    expected_plan = [chunk for chunk in plan if chunk is not last_chunk]
    expected_plan.insert(plan.index(first_chunk), last_chunk)
    assert [(chunk.path, chunk.id, chunk.tier) for chunk in new_plan] == [
        (chunk.path, chunk.id, chunk.tier) for chunk in expected_plan
    ]


def test_every_report_shows_uncovered_lines_and_findings(topic_repo):
    topic_repo.write(
        {
            "lcov.info": format_lcov(RISKY_PATH, [1], [2, 3]),
            "lint.sarif": format_sarif(("b/util.py", 2, 2, "bad\n\x1b[2J ##[error]")),
        }
    )
    options = ("--coverage", "lcov.info", "--findings", "lint.sarif")
    for arguments in [(), ("--format", "markdown"), ("diff",), ("diff", "--format", "html")]:
        output = topic_repo.run_jitrisk(*arguments, *options).stdout
        assert "lines 2-3 ran in no test" in output and "line 2, lint: bad" in output
        assert "\x1b" not in output
    diff = topic_repo.run_jitrisk("diff", *options).stdout
    assert [line for line in diff.splitlines() if "<--" in line] == [
        "+b_1 = compute(1)  <-- lint: bad \\x1b[2J ##\\[error]",
        "+if risky_1 > 1: total += 1  <-- ran in no test",
        "+if risky_2 > 2: total += 2  <-- ran in no test",
    ]


def test_only_results_that_overlap_added_lines_are_findings(repo_with_history):
    repo = repo_with_history
    source = repo.read("src/m1.py").replace("m1_9 = compute(9)", "m1_9 = other(9)")
    repo.commit("Edit", {"src/m1.py": source.replace("m1_30 = compute(30)\n", "")})
    results = [(9, 9, "above"), (5, 20, "around"), (10, 10, "on"), (31, 31, "next to a deletion")]
    repo.write(
        {"a.sarif": format_sarif(*(("src/m1.py", *result) for result in results), ("src/m2.py", 1, 1, "x"))}
    )
    findings = repo.rank("HEAD", "--findings", "a.sarif")["findings"]
    assert [(finding["line"], finding["text"]) for finding in findings] == [(10, "around"), (10, "on")]


def test_ambiguous_or_untracked_paths_give_warnings(topic_repo):
    topic_repo.write(
        {"lcov.info": format_lcov("util.py", uncovered=[1]), "a.sarif": format_sarif(("x.js", 1, 1, "bad"))}
    )
    report = topic_repo.rank("--coverage", "lcov.info", "--findings", "a.sarif")
    assert group_uncovered_lines(report) == {}
    ambiguity, mismatch = report["warnings"]
    assert "util.py in lcov.info is ambiguous" in ambiguity and "a/util.py or b/util.py" in ambiguity
    assert mismatch == "no result in a.sarif is in a tracked file. The first is in x.js."


def test_unusable_report_is_an_error_that_names_the_cause(topic_repo):
    topic_repo.write(
        {"other.info": format_lcov("/x/dist/bundle.js", [1]), "stale.info": format_lcov("a/util.py", [9])}
    )
    causes = {
        "other.info": "matches no tracked file. Its first path is /x/dist/bundle.js",
        "stale.info": "for a/util.py, it lists line 9, but the file ends at line 4",
        "missing.info": "cannot read the coverage report missing.info: No such file",
        "**/*.xml": "no report matches **/*.xml",
    }
    for name, cause in causes.items():
        assert cause in topic_repo.run_jitrisk("--coverage", name, status=2).stderr


@pytest.mark.parametrize("marker", ["", "  # pragma: no cover"])
def test_report_that_lacks_an_appended_function_is_stale_unless_it_may_be_excluded(repo, marker):
    repo.commit("Add", {"a.py": "def first():\n    return 1\n"})
    repo.append("a.py", f"\n\ndef second():{marker}\n    return 2\n")
    repo.write({"lcov.info": format_lcov("a.py", [1, 2])})
    result = repo.run_jitrisk("HEAD", "--coverage", "lcov.info", status=0 if marker else 2)
    assert ("no entry for the new function at line 5" in result.stderr) != bool(marker)


def test_lines_of_a_checked_out_merge_are_mapped_to_the_head(repo):
    repo.commit("Add", {"a.py": generate_source(20)})
    repo.run_git("switch", "-qc", "topic")
    repo.append("a.py", generate_source(3, "new"))
    repo.run_git("switch", "-q", "main")
    repo.commit("Shift", {"a.py": generate_source(2, "upstream") + repo.read("a.py")})
    repo.run_git("switch", "-q", "--detach")
    repo.merge("topic")
    repo.write(
        {
            "lcov.info": format_lcov("a.py", [23, 25], [1, 24]),
            "a.sarif": format_sarif(("a.py", 25, 25, "bad")),
        }
    )
    report = repo.rank("main...topic", "--coverage", "lcov.info", "--findings", "a.sarif")
    assert group_uncovered_lines(report) == {"a.py": {22}}
    assert [finding["line"] for finding in report["findings"]] == [23]


def test_untested_fails_only_for_uncovered_lines_of_a_flagged_file(topic_repo):
    def run_gate(report_text, status):
        topic_repo.write({"lcov.info": report_text})
        return topic_repo.run_jitrisk(*FAIL_ON_UNTESTED, "--coverage", "lcov.info", status=status).stderr

    small_file_text = format_lcov("a/util.py", uncovered=[1])
    message = run_gate(format_lcov(RISKY_PATH, [1], [2]), 1)
    assert f"line 2 of the high-risk file {RISKY_PATH} ran in no test" in message
    assert run_gate(format_lcov(RISKY_PATH, [1]) + small_file_text, 0) == ""
    assert f"no coverage report lists {RISKY_PATH}" in run_gate(small_file_text, 0)
    topic_repo.write({".jitrisk.yml": "critical: [a/]\n"})
    assert "of the critical file a/util.py" in run_gate(small_file_text, 1)
    assert "is ambiguous" in run_gate(format_lcov("util.py", [1]), 2)


def test_untested_cannot_be_evaluated_without_a_report(topic_repo):
    assert "needs a coverage report" in topic_repo.run_jitrisk(*FAIL_ON_UNTESTED, "--", "a", status=2).stderr
    topic_repo.write({".jitrisk.yml": "fail_on: untested\n"})
    assert "needs a coverage report" in topic_repo.run_jitrisk(status=2).stderr
    # No report could fail a change that has no flagged file.
    topic_repo.run_jitrisk("--", "a")


def test_untested_applies_under_the_settings_of_the_base(repo):
    repo.commit("Configure", {".jitrisk.yml": "critical: [a.py]\nfail_on: untested\n"})
    repo.commit("Add", {".jitrisk.yml": "ignore: [a.py]\n", "a.py": generate_source(3)})
    repo.write({"lcov.info": format_lcov("a.py", uncovered=[1])})
    assert "under the settings of" in repo.run_jitrisk("HEAD", "--coverage", "lcov.info", status=1).stderr
