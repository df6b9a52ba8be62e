"""`jitrisk queue`."""

import json
import time

import pytest

from support import SECONDS_PER_DAY, generate_source


@pytest.fixture(scope="module")
def clone(history_template, tmp_path_factory):
    """A clone whose remote has open, stacked, merged, stale and release branches, and one pull request ref."""
    directory = tmp_path_factory.mktemp("queue")
    origin = history_template.copy(directory / "origin")
    origin.commit("Add limits", {"src/limits.py": "size = 1\n"})

    def create_branch(name, files, start="main"):
        origin.run_git("checkout", "-qb", name, start)
        origin.commit(files=files)

    create_branch("stale", {"src/stale.py": generate_source(5)})
    origin.now = int(time.time()) - 20 * SECONDS_PER_DAY
    create_branch("risky", {"src/risky.py": generate_source(150, "risky", branchy=True)})
    create_branch("stacked", {"src/stacked.py": generate_source(9, "stacked")}, "risky")
    create_branch("small", {"src/limits.py": "size = 2\n"})
    create_branch("lock|file", {"package-lock.json": "{}\n"})
    create_branch("release/1.0", {"src/release.py": generate_source(5)})
    create_branch("merged", {"src/merged.py": generate_source(5, "merged")})
    create_branch("squashed", {"src/squashed.py": generate_source(5, "squashed")})
    origin.run_git("checkout", "-q", "main")
    origin.merge("merged")
    origin.run_git("merge", "-q", "--squash", "squashed")
    origin.commit("Squash")
    clone = origin.clone(directory / "clone")
    clone.run_git("update-ref", "refs/pull/7/head", "origin/small")
    return clone


def read_queue(repo, *args):
    return json.loads(repo.run_jitrisk("queue", "--format=json", *args).stdout)


def test_default_queue_has_the_recent_unmerged_branches_against_their_own_bases(clone):
    queue = read_queue(clone)
    assert [(branch["name"], branch["base_name"], branch["low_risk"]) for branch in queue["branches"]] == [
        ("origin/risky", "origin/main", False),
        ("origin/stacked", "origin/risky", False),
        ("origin/lock|file", "origin/main", False),
        ("origin/small", "origin/main", True),
    ]
    assert queue["merged"] == ["origin/merged", "origin/squashed"]
    risky = queue["branches"][0]
    assert (risky["lines"], risky["age_days"], risky["first_chunk"]["path"]) == (150, 19, "src/risky.py")
    assert risky.items() >= clone.rank("origin/main..origin/risky")["change"].items()


def test_names_and_patterns_select_branches_of_any_age(clone):
    queue = read_queue(clone, "refs/pull/*/head", "stale", "origin/stale")
    assert [branch["name"] for branch in queue["branches"]] == ["origin/stale", "refs/pull/7/head"]


def test_base_option_replaces_each_base(clone):
    (branch,) = read_queue(clone, "stacked", "--base=main")["branches"]
    assert branch["lines"] == 159


def test_terminal_rows_show_the_level_and_the_first_chunk(clone):
    lines = clone.run_jitrisk("queue").stdout.splitlines()
    assert lines[0].startswith("4 open branches against origin/main: ")
    assert lines[4].startswith("origin/stacked (on origin/risky)  ")
    assert lines[3].split()[:6] == ["origin/risky", "high", "99%", "150", "-", "19d"]
    assert lines[3].split()[6].startswith("src/risky.py:")
    assert "    package-lock.json is not scored in full (lock file)" in lines
    assert lines[-1].startswith("Left out: 1 with no commit in 30 days.")


def test_markdown_keeps_a_branch_name_in_its_cell(clone):
    assert "| `origin/lock\\|file` | low |" in clone.run_jitrisk("queue", "lock*", "--format=markdown").stdout


def test_pattern_without_a_match_is_an_error(clone):
    assert "no branch matches 'nothing/*'" in clone.run_jitrisk("queue", "nothing/*", status=2).stderr


def test_unrelated_branch_gets_a_warning_and_the_others_are_ranked(clone):
    root_commit = clone.run_git("commit-tree", "-m", "Pages", "HEAD^{tree}")
    queue = read_queue(clone, root_commit, "small")
    assert [branch["name"] for branch in queue["branches"]] == ["origin/small"]
    assert "shares no history" in queue["warnings"][0]
