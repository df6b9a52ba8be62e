"""The summary of a range that starts at a tag."""

import pytest

from support import Repo, generate_source


@pytest.fixture(scope="module")
def release_repo(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("release") / "repo")
    repo.commit("Start", {"setup.py": "name = 1\n"})
    repo.run_git("tag", "-am", "First", "v1")
    repo.commit("Add the cart", {"packages/cart/src/a.py": generate_source(40, "cart", branchy=True)})
    repo.commit("Add `tax` | <b>", {"packages/tax/a.py": generate_source(5, "tax")})
    repo.commit("Add tested code", {"server/a.py": generate_source(30), "tests/test_a.py": "assert 1\n"})
    repo.commit("Document", {"README.md": "Text\n"})
    repo.commit("Rename", {"setup.py": "name = compute(2)\n"})
    repo.run_git("tag", "v2")
    return repo


def test_release_is_grouped_by_package_with_untested_commits_by_risk(release_repo):
    release = release_repo.rank("v1..v2")["release"]
    assert [(directory["path"], directory["added"]) for directory in release["directories"]] == [
        ("packages/cart/", 40),
        ("server/", 30),
        ("packages/tax/", 5),
        ("./", 1),
    ]
    assert sum(directory["risk_share"] for directory in release["directories"]) == pytest.approx(1, abs=1e-4)
    subjects = [commit["subject"] for commit in release["untested_commits"]]
    assert subjects == ["Add the cart", "Add `tax` | <b>", "Rename"]


def test_text_reports_show_the_summary(release_repo):
    for format_name in ("terminal", "markdown"):
        output = release_repo.run_jitrisk("v1..v2", "--format", format_name).stdout
        assert "3 commits that changed code but no test file" in output
        assert output.index("packages/cart/") < output.index("Add the cart")
        assert "Add tested code" not in output


def test_range_that_starts_at_no_tag_has_no_summary(release_repo):
    assert release_repo.rank("HEAD~5..v2")["release"] is None
