"""Reports that real tools wrote for the project in samples/, in which one branch of each `discount` did not run.

The tools are coverage.py 7.19, c8, gcov with gcovr 8.9, Go 1.26, JaCoCo 0.8.6 and ruff. Each ran in the
directory of its language, and the project's root was then replaced by /ci/build.
"""

from pathlib import Path

import pytest

import jitrisk
from support import Repo

SAMPLES = Path(__file__).parent / "samples"
PYTHON_LINES = {"py/src/shop/price.py": (11, 13)}
JAVASCRIPT_LINES = {"web/src/price.js": (8, 10, 11)}
C_LINES = {"native/price.c": (10, 12)}
EXPECTED_LINES = {
    "coverage-py.xml": PYTHON_LINES,
    "coverage-py.lcov": PYTHON_LINES,
    "c8.lcov": JAVASCRIPT_LINES,
    "c8-clover.xml": JAVASCRIPT_LINES,
    "c8-cobertura.xml": JAVASCRIPT_LINES,
    "gcov.lcov": C_LINES,
    "gcov-clover.xml": C_LINES,
    "gcov-cobertura.xml": C_LINES,
    "go.cover": {"svc/price/price.go": (10, 12)},
    "jacoco.xml": {"jvm/src/main/java/com/acme/Price.java": (11, 13)},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, isolated_environment):
    """The sampled commit is `main`, and `shifted` adds a line near the top of each file."""
    repo = Repo.create(tmp_path_factory.mktemp("project") / "repo")
    for patch in ("base.patch", "change.patch"):
        repo.run_git("apply", SAMPLES / patch)
        repo.commit()
    repo.run_git("switch", "-qc", "shifted")
    paths = {path for lines in EXPECTED_LINES.values() for path in lines}
    repo.commit("Shift", {path: repo.read(path).replace("\n", "\nextra();\n", 1) for path in paths})
    return repo


def read_uncovered_lines(repo, revision, report):
    files = jitrisk.rank(repo.path, revision, coverage=report, commits=False).files
    return {file.path: file.uncovered_lines for file in files if file.uncovered_lines is not None}


@pytest.mark.parametrize("name", EXPECTED_LINES)
def test_report_gives_the_uncovered_lines_of_its_own_file_only(project, name):
    assert read_uncovered_lines(project, "main", SAMPLES / name) == EXPECTED_LINES[name]


@pytest.mark.parametrize("revision", ["main~1", "shifted"])
@pytest.mark.parametrize("name", EXPECTED_LINES)
def test_report_of_another_commit_is_rejected(project, name, revision):
    with pytest.raises(jitrisk.JitriskError, match=f"{name} is stale or from another commit: for .*rice"):
        read_uncovered_lines(project, revision, SAMPLES / name)


@pytest.mark.parametrize("name", ["coverage-py.xml", "c8.lcov", "go.cover"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_report_may_have_a_byte_order_mark_and_crlf(project, tmp_path, name, encoding):
    (tmp_path / name).write_text((SAMPLES / name).read_text(), encoding, newline="\r\n")
    assert read_uncovered_lines(project, "main", tmp_path / name) == EXPECTED_LINES[name]


def test_jacoco_report_without_instruction_counts_is_rejected(project):
    with pytest.raises(jitrisk.JitriskError, match="does not say which lines ran"):
        read_uncovered_lines(project, "main", SAMPLES / "gcov-jacoco.xml")


def test_ruff_result_is_a_finding(project):
    [finding] = jitrisk.rank(project.path, "main", findings=SAMPLES / "ruff.sarif").findings
    assert finding == ("py/src/shop/price.py", 13, "ruff", "Undefined name `undefined_name` (F821)", None)
