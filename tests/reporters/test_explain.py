"""The `jitrisk explain` command, for a changed file."""

import json
import math
import os
import subprocess

import cmarkgfm
import pytest

from jitrisk.models.chunk_scorer import EXPOSURE_POWER, SUM_POWER
from support import BIN_DIRECTORY, generate_source, index_files_by_path, run_jitrisk


@pytest.fixture
def repo_with_change(repo_with_history):
    repo_with_history.commit(
        files={
            "src/m0.py": repo_with_history.read("src/m0.py")
            + "def fresh():\n"
            + generate_source(25, "  new"),
            "src/m1.py": repo_with_history.read("src/m1.py") + "small = 1\n",
            "src/added.py": generate_source(5),
            "README.md": "Text\n",
        }
    )
    return repo_with_history


def run_explain(repo, *args):
    return json.loads(repo.run_jitrisk("explain", *args, "--format", "json").stdout)


@pytest.mark.parametrize("path", ["src/m0.py", "src/added.py"])
def test_factors_reproduce_the_risk_from_rank(repo_with_change, path):
    file, ranked_file = (
        run_explain(repo_with_change, path),
        index_files_by_path(repo_with_change.rank())[path],
    )
    context = math.prod(factor["percentile"] ** factor["weight"] for factor in file["factors"])
    assert context == pytest.approx(file["score"])
    assert sum(chunk["risk"] for chunk in file["plan"]) ** SUM_POWER == pytest.approx(ranked_file["risk"])
    if len(file["plan"]) == 1:
        assert file["metrics"]["exposure"] ** EXPOSURE_POWER * context == pytest.approx(
            file["plan"][0]["risk"]
        )
    assert sum(factor["share"] for factor in file["factors"]) == pytest.approx(1)
    assert (file["rank"], file["level"]) == (ranked_file["rank"], ranked_file["level"])


def test_terminal_report_shows_earlier_fixes_first_and_the_formula_last(repo_with_change):
    text = repo_with_change.run_jitrisk("explain", "src/m0.py").stdout
    line = repo_with_change.read("src/m0.py").splitlines().index("def fresh():") + 1
    assert f"src/m0.py:{line}  `fresh`, lines {line}-{line + 25}" in text
    positions = list(map(text.index, ["Earlier fixes", "Riskiest chunks", "Who knows it", "█", "Risk "]))
    assert positions == sorted(positions)


@pytest.mark.parametrize("model", ["wqs", "paper", "qs"])
def test_report_fits_a_narrow_ascii_terminal(repo_with_change, model):
    env = {"COLUMNS": "60", "PYTHONIOENCODING": "ascii"}
    text = repo_with_change.run_jitrisk("explain", "src/m0.py", "--model", model, env=env).stdout
    assert "###" in text and "\\u" not in text
    assert max(map(len, text.splitlines())) <= 60


def test_low_level_file_lists_its_chunks(repo_with_change):
    file = run_explain(repo_with_change, "src/m1.py")
    assert file["level"] == "low"
    assert file["places"][0]["line"] == repo_with_change.read("src/m1.py").count("\n")


def test_excluded_file_shows_its_exclusion_reason(repo_with_change):
    assert run_explain(repo_with_change, "README.md")["set_aside"] == "docs"
    assert "Excluded, so it has no rank: docs" in repo_with_change.run_jitrisk("explain", "README.md").stdout


def test_path_may_be_absolute_or_relative_to_cwd_or_root(repo_with_change):
    for path in ("m0.py", "src/m0.py", repo_with_change.path / "src/m0.py"):
        process = run_jitrisk("explain", path, "--format", "json", "HEAD", cwd=repo_with_change.path / "src")
        assert json.loads(process.stdout)["path"] == "src/m0.py"


def test_unknown_path_exits_with_a_suggestion(repo_with_change):
    assert "Name a RANGE" in repo_with_change.run_jitrisk("explain", "other.c", status=2).stderr
    assert "Did you mean 'src/m0.py'" in repo_with_change.run_jitrisk("explain", "m0.py", status=2).stderr


def test_untrusted_text_is_escaped(repo):
    repo.commit(files={"a|b.py": "a = f(1)\n"})
    repo.commit("Fix <img src=x> for @team \x1b[2J #12", {"a|b.py": "a = f(2)\n"}, author="*eve*")
    repo.commit(files={"a|b.py": "a = f(3)\n"})
    for args in (["rank"], ["explain", "a|b.py"]):
        assert "\\x1b[2J" in repo.run_jitrisk(*args).stdout
    html = cmarkgfm.github_flavored_markdown_to_html(
        repo.run_jitrisk("explain", "a|b.py", "--format", "markdown").stdout
    )
    assert "&lt;img src=x&gt;" in html and "*eve*" in html and "<table>" in html
    assert "@team" not in html and "#12" not in html


def test_locations_are_hyperlinks_only_in_a_terminal(repo):
    pty = pytest.importorskip("pty")
    repo.commit(files={"a b#.py": "def f():\n    pass\n"})
    master_fd, slave_fd = pty.openpty()
    subprocess.run(
        [BIN_DIRECTORY / "jitrisk"],
        cwd=repo.path,
        stdout=slave_fd,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    output = os.read(master_fd, 9999).decode()
    os.close(master_fd)
    os.close(slave_fd)
    assert f"\x1b]8;;{(repo.path / 'a b#.py').as_uri()}#1\x1b\\a b#.py:1\x1b]8;;\x1b\\" in output
    assert "#1\x1b\\line 1\x1b]8;;\x1b\\ in f" in output
    assert "\x1b" not in repo.run_jitrisk().stdout


def test_json_escapes_ci_runner_commands(repo):
    repo.commit(files={"a.py": "a = f(1)\n"})
    repo.commit("Fix ##[error] crash", {"a.py": "a = f(2)\n"})
    repo.commit(files={"a.py": "a = f(3)\n"})
    text = repo.run_jitrisk("explain", "a.py", "--format=json").stdout
    assert "##[" not in text and json.loads(text)["earlier_fixes"][0]["subject"] == "Fix ##[error] crash"


@pytest.mark.parametrize("output_format", ["terminal", "markdown"])
def test_critical_binary_file_has_no_factors(repo, output_format):
    repo.commit(files={".jitrisk.yml": "critical: keys/\n"})
    repo.commit(files={"keys/a.bin": b"\0\1"})
    text = repo.run_jitrisk("explain", "keys/a.bin", "--format", output_format).stdout
    assert "a critical path" in text and "Metric" not in text and "Risk" not in text
