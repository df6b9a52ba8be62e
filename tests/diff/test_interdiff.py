"""The interdiff of two versions of a branch's patch contains only the author's own edits."""

import random

import pytest

from jitrisk.diff.interdiff import Interdiff, PatchVersion, compare_versions
from jitrisk.git.repo import Repo
from support import generate_source

EMPTY_INTERDIFF = Interdiff({}, {}, ())


def get_patch_version(repo):
    return PatchVersion(repo.run_git("merge-base", "main", "topic"), repo.run_git("rev-parse", "topic"))


def compare_with_current(repo, earlier):
    """Return the interdiff from `earlier` to the current patch of the branch `topic`."""
    with Repo(repo.path) as git_repo:
        return compare_versions(git_repo, earlier, get_patch_version(repo), every_line=True)


def get_changed_lines(interdiff):
    """Map each changed path to its added line numbers and its removed base line numbers."""
    return {
        path: (
            [line for hunk in file.hunks for line in hunk.lines],
            sorted(line for hunk in file.hunks for line in hunk.removed_base_lines),
        )
        for path, file in interdiff.changed_files.items()
    }


def commit_replacement(repo, path, old_text, new_text):
    assert old_text in repo.read(path)
    repo.commit("Edit", {path: repo.read(path).replace(old_text, new_text)})


def commit_upstream(repo, *replacements, files=None):
    """Commit each (path, old text, new text) of `replacements` and then `files` to `main`."""
    repo.run_git("switch", "-q", "main")
    for replacement in replacements:
        commit_replacement(repo, *replacement)
    repo.commit("Upstream", files)
    repo.run_git("switch", "-q", "topic")


@pytest.fixture
def branch(repo):
    """A repository whose branch `topic` adds lines 11 and 12 to a.py, and the file new.py."""
    repo.commit("Start", {"a.py": generate_source(30, "a"), "b.py": generate_source(30, "b")})
    repo.run_git("switch", "-qc", "topic")
    commit_replacement(repo, "a.py", "a_10 =", "check()\nuse()\na_10 =")
    repo.commit("Add", {"new.py": generate_source(20, "new")})
    return repo


@pytest.mark.parametrize("seed", range(12))
def test_interdiff_after_a_history_rewrite_contains_only_later_edits(repo, seed):
    rng = random.Random(seed)
    paths = [f"f{number}.py" for number in range(3)]
    source = "".join(f"def f{number}():\n    return {number}\n\n" for number in range(12))

    def commit_random_edits(name, parity):
        """Edit only functions whose number has this `parity`, so that the two sides never conflict."""
        for step in range(3):
            path, number = rng.choice(paths), rng.randrange(parity, 12, 2)
            body = rng.choice([f"    {name}{step}()\n    return {number}\n", f"    return {name}\n", ""])
            repo.commit(name, {path: repo.read(path).replace(f"    return {number}\n", body)})

    repo.commit("Start", dict.fromkeys(paths, source))
    repo.run_git("switch", "-qc", "topic")
    commit_random_edits("ours", 0)
    earlier = get_patch_version(repo)
    repo.run_git("switch", "-q", "main")
    commit_random_edits("theirs", 1)
    repo.run_git("switch", "-q", "topic")
    repo.run_git(*rng.choice([("rebase", "-q", "main"), ("merge", "-q", "--no-edit", "main")]))
    if rng.random() < 0.5:
        repo.run_git("reset", "-q", "--soft", "main")
        repo.commit("Squashed")
    assert compare_with_current(repo, earlier) == EMPTY_INTERDIFF

    path = rng.choice(paths)
    lines = repo.read(path).splitlines(keepends=True)
    index = rng.randrange(len(lines))
    repo.commit("Insert a line", {path: "".join([*lines[:index], "inserted()\n", *lines[index:]])})
    assert get_changed_lines(compare_with_current(repo, earlier)) == {path: ([index + 1], [])}


def test_new_deletion_uses_line_numbers_of_the_later_base(branch):
    earlier = get_patch_version(branch)
    commit_upstream(branch, ("a.py", "a_0 =", "one()\ntwo()\nthree()\na_0 ="))
    branch.run_git("rebase", "-q", "main")
    commit_replacement(branch, "a.py", "a_20 = compute(20)\n", "")
    interdiff = compare_with_current(branch, earlier)
    assert get_changed_lines(interdiff) == {"a.py": ([], [24])}
    [hunk] = interdiff.changed_files["a.py"].hunks
    assert [line for line in range(1, 35) if hunk.measure_distance(line, line) <= 0] == [25, 26]


def test_removing_a_line_of_the_earlier_patch_is_a_revert(branch):
    earlier = get_patch_version(branch)
    commit_replacement(branch, "a.py", "check()\n", "")
    hunks = compare_with_current(branch, earlier).changed_files["a.py"].hunks
    assert [(hunk.lines.start, hunk.is_revert) for hunk in hunks] == [(11, True)]


def test_moved_line_is_new_at_its_destination(branch):
    earlier = get_patch_version(branch)
    commit_replacement(branch, "a.py", "check()\n", "")
    commit_replacement(branch, "a.py", "a_25 =", "check()\na_25 =")
    assert get_changed_lines(compare_with_current(branch, earlier)) == {"a.py": ([27], [])}


def test_renames_on_either_side_change_no_lines(branch):
    earlier = get_patch_version(branch)
    commit_upstream(branch, files={"a.py": None, "lib/a.py": "import os\n" + generate_source(30, "a")})
    branch.run_git("rebase", "-q", "main")
    branch.commit("Rename", {"new.py": None, "newer.py": generate_source(20, "new")})
    expected = Interdiff({}, {"lib/a.py": "a.py", "newer.py": "new.py"}, ())
    assert compare_with_current(branch, earlier) == expected


@pytest.mark.parametrize(
    ("resolution", "expected"),
    [
        ("theirs()\ncheck()\nuse()\n", {}),
        ("check()\nuse()\ntheirs()\n", {}),
        ("theirs()\ncheck()\nglue()\nuse()\n", {"a.py": ([13], [])}),
        ("check()\nuse()\n", {"a.py": ([], [11])}),
    ],
    ids=["upstream first", "branch first", "line added", "upstream line removed"],
)
def test_conflict_resolution_is_new_only_where_it_adds_or_removes_lines(branch, resolution, expected):
    earlier = get_patch_version(branch)
    commit_upstream(branch, ("a.py", "a_10 =", "theirs()\na_10 ="))
    branch.merge("main", "-s", "ours")
    if resolution != "check()\nuse()\n":
        commit_replacement(branch, "a.py", "check()\nuse()\n", resolution)
    assert get_changed_lines(compare_with_current(branch, earlier)) == expected


def test_lines_already_merged_upstream_are_not_new(branch):
    earlier = get_patch_version(branch)
    commit_upstream(
        branch, ("a.py", "a_10 =", "check()\na_10 ="), files={"new.py": generate_source(20, "new")}
    )
    branch.merge("main", "-s", "ours")
    assert compare_with_current(branch, earlier) == Interdiff({}, {}, ("new.py",))


def test_interdiff_handles_deleted_empty_unterminated_and_oversized_files(branch):
    branch.commit("More", {"b.py": None, "empty.py": "", "unterminated.py": "one\ntwo"})
    earlier = get_patch_version(branch)
    commit_upstream(branch, ("b.py", "b_3 = compute(3)\n", ""))
    branch.merge("main", "-s", "ours")
    assert compare_with_current(branch, earlier) == EMPTY_INTERDIFF

    branch.write({"unterminated.py": "one\n2", "huge.py": "x\n" * (5 << 20), "empty.py": None})
    (branch.path / "new.py").chmod(0o755)
    branch.commit()
    interdiff = compare_with_current(branch, earlier)
    expected = {"huge.py": ([], []), "new.py": ([], []), "unterminated.py": ([2], [])}
    assert get_changed_lines(interdiff) == expected
    assert interdiff.changed_files["huge.py"].is_opaque
    assert interdiff.dropped_paths == ("empty.py",)
