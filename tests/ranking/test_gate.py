"""`--fail-on` with incomplete data. Exit status 1 means that the gate failed, and 2 that it cannot be evaluated."""

import pytest

from support import generate_source, index_files_by_path

RISKY_SOURCE = generate_source(120, "risky", branchy=True)
OVERSIZED_SOURCE = "x = 1\n" * (2 << 20)


def run_high_gate(repo, *arguments, status):
    """Rank HEAD with `--fail-on high`, assert that it exits with `status`, and return its stderr."""
    return repo.run_jitrisk("HEAD", "--fail-on", "high", *arguments, status=status).stderr


@pytest.mark.parametrize("depth", [5, 130])
def test_gate_exits_2_in_a_shallow_clone_unless_no_file_is_ranked(repo_with_history, tmp_path, depth):
    repo_with_history.append("src/m3.py", "x = 1\n")
    run_high_gate(repo_with_history, status=0)

    shallow_clone = repo_with_history.clone(tmp_path / "shallow", f"--depth={depth}")
    stderr = run_high_gate(shallow_clone, status=2)
    assert "the gate cannot be evaluated" in stderr
    assert stderr.count("--unshallow") == 1
    shallow_clone.run_jitrisk("HEAD")

    shallow_clone.commit("Explain", {"README.md": "Words\n"})
    run_high_gate(shallow_clone, status=0)


@pytest.mark.parametrize("clone_options", [("--single-branch",), ("--depth=2", "--no-single-branch")])
def test_gate_exits_2_if_the_clone_has_no_merge_base(repo_with_history, tmp_path, clone_options):
    repo_with_history.run_git("switch", "-qc", "topic")
    repo_with_history.append("src/m0.py", RISKY_SOURCE, "Fix crash")
    repo_with_history.commit("Explain", {"README.md": "Words\n"})
    repo_with_history.commit("Explain better", {"README.md": "More words\n"})
    repo_with_history.run_git("switch", "-q", "main")
    clone = repo_with_history.clone(tmp_path / "clone", "--branch=topic", *clone_options)
    assert "only the last commit" in clone.run_jitrisk("--fail-on", "high", status=2).stderr


def test_pathspec_with_insufficient_history_uses_the_whole_repository_window(repo_with_history):
    repo_with_history.commit("Fix crash", {"new/a.py": RISKY_SOURCE})
    assert "new/a.py is high" in run_high_gate(repo_with_history, "--", "new", status=1)
    file_with_pathspec = index_files_by_path(repo_with_history.rank("--", "new"))["new/a.py"]
    file_without_pathspec = repo_with_history.rank()["files"][0]
    assert file_with_pathspec["percentile"] == file_without_pathspec["percentile"]


def test_gate_exits_2_for_an_oversized_source_file_unless_it_is_ignored(repo_with_history):
    repo_with_history.commit("Add data", {"data.bin": OVERSIZED_SOURCE})
    run_high_gate(repo_with_history, status=0)
    repo_with_history.commit("Add code", {"src/huge.py": OVERSIZED_SOURCE})
    assert "src/huge.py" in run_high_gate(repo_with_history, status=2)
    repo_with_history.commit("Ignore it", {".jitrisk.yml": "ignore: [huge.py]\n"})
    repo_with_history.append("src/huge.py", "y = 1\n")
    run_high_gate(repo_with_history, status=0)


def test_gate_passes_with_a_warning_if_history_is_insufficient(repo):
    repo.commit("Start", {"a.py": generate_source(3)})
    repo.append("a.py", RISKY_SOURCE)
    assert "passes without checking levels" in run_high_gate(repo, status=0)
    assert "without checking levels" not in repo.run_jitrisk("HEAD").stderr


def test_notice_gate_exits_2_if_a_partial_clone_lacks_the_old_test_file(repo_with_history, tmp_path):
    repo_with_history.run_git("config", "uploadpack.allowFilter", "true")
    test_source = "def test_a():\n    assert a()\n"
    repo_with_history.commit("Test", {"tests/test_a.py": test_source})
    repo_with_history.commit("Skip", {"tests/test_a.py": f"@pytest.mark.skip\n{test_source}"})
    repo_with_history.run_jitrisk("HEAD", "--fail-on=notice", status=1)
    partial_clone = repo_with_history.clone(tmp_path / "partial", "--filter=blob:none")
    assert "cannot be evaluated" in partial_clone.run_jitrisk("HEAD", "--fail-on=notice", status=2).stderr


def test_critical_gate_matches_the_paths_of_oversized_files(repo):
    repo.commit("Start", {".jitrisk.yml": "critical: auth/\n"})
    repo.commit("Add code", {"src/huge.py": OVERSIZED_SOURCE})
    repo.run_jitrisk("HEAD", "--fail-on=critical")
    repo.commit("Add more", {"auth/huge.py": OVERSIZED_SOURCE})
    repo.run_jitrisk("HEAD", "--fail-on=critical", status=1)


@pytest.mark.parametrize("target", [(), ("main..topic",), ("--base=main",), ("--base=main", "--worktree")])
def test_gate_fails_for_a_risky_branch_that_forks_near_the_root_commit(repo_with_history, target):
    repo_with_history.run_git("switch", "-qc", "topic", "main~140")
    repo_with_history.commit("Add code", {"src/new.py": RISKY_SOURCE})
    assert "src/new.py is high" in repo_with_history.run_jitrisk(*target, "--fail-on=high", status=1).stderr


def test_notice_gate_exits_2_for_a_file_too_large_to_check(repo_with_history):
    migration = "drop table orders;\n" + "-- padding\n" * 200_000
    repo_with_history.commit("Seed", {"db/migrations/2.sql": migration})
    stderr = repo_with_history.run_jitrisk("HEAD", "--fail-on=notice", status=2).stderr
    assert "cannot be evaluated" in stderr
    assert "db/migrations/2.sql" in stderr
    repo_with_history.run_jitrisk("HEAD", "--fail-on=critical")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("db/V2__trim.sql", "drop table orders;\n".encode("utf-16-le")),
        ("db/V2__trim.sql", "drop table orders;\n".encode("utf-32")),
        ("db/V2__trim.sql", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
        ("shop/migrations/0002_trim.py", "operations = [DeleteModel('Order')"),
        ("package.json", '{"dependencies": {"left-pad": "1"},}'),
        (".github/workflows/ci.yml", "on: [pull_request_target"),
    ],
    ids=["no byte order mark", "UTF-32", "LFS pointer", "Python", "JSON", "YAML"],
)
def test_notice_gate_exits_2_for_file_that_cannot_be_parsed(repo, path, content):
    repo.commit("Start", {"a.py": "a = 1\n"})
    repo.commit("Add", {path: content, "shop/migrations/diagram.png": b"\x89PNG\0\0\0"})
    stderr = repo.run_jitrisk("HEAD", "--fail-on=notice", status=2).stderr
    assert f"cannot be parsed for notices, before or after the change: {path}. " in stderr
    repo.run_jitrisk("HEAD", "--fail-on=critical")
