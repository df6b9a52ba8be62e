import random
import re
import textwrap

import pytest

from jitrisk.git.log import CommitDiff
from jitrisk.git.repo import Repo as GitRepo
from jitrisk.history.szz import (
    IDS,
    KEYWORDS,
    TRAILERS,
    FixRules,
    label_commits,
    labeller,
    list_commits,
    pydriller_labeller,
)
from support import SECONDS_PER_DAY, generate_source

BASE_SOURCE = generate_source(12)
BUGGY_LINE = "limit = size + 1\n"


def run_labeller(repo, fix_rules=None, label_function=label_commits):
    with GitRepo(repo.path) as git_repo:
        return label_function(
            git_repo,
            list_commits(git_repo, git_repo.resolve_commit("HEAD")),
            fix_rules or FixRules(keywords=True),
        )


def get_blamed_lines(repo, fix_rules=None):
    return {
        file: [blame.lines for blame in blames]
        for file, blames in run_labeller(repo, fix_rules).blames_by_file.items()
    }


def commit_replacement(repo, path, old, new, message):
    assert old in repo.read(path)
    return repo.commit(message, {path: repo.read(path).replace(old, new)})


def commit_fix(repo, path="a.py", message="Fix the limit"):
    return commit_replacement(repo, path, "size + 1", "size", message)


@pytest.fixture
def buggy_commit(repo):
    """The id of the commit that added line 13 of a.py."""
    repo.commit("Start", {"a.py": BASE_SOURCE, "b.py": generate_source(5, "other")})
    return repo.commit("Add a limit", {"a.py": BASE_SOURCE + BUGGY_LINE, "b.py": generate_source(6, "other")})


def test_blame_uses_the_line_number_in_the_blamed_commit(repo, buggy_commit):
    repo.commit("Add a header", {"a.py": generate_source(3, "top") + BASE_SOURCE + BUGGY_LINE})
    fix_commit = commit_fix(repo)
    assert run_labeller(repo).blames_by_file == {
        (buggy_commit, "a.py"): [(fix_commit, repo.now, KEYWORDS, (13,))]
    }


@pytest.mark.parametrize(
    "reformatted_line",
    ["limit  =  size + 1\n", "\tlimit = size + 1\r\n", "limit = size + 1  # why\n", "limit =\n size + 1\n"],
)
def test_formatting_and_comment_changes_are_not_blamed(repo, buggy_commit, reformatted_line):
    commit_replacement(repo, "a.py", BUGGY_LINE, reformatted_line, "Reformat")
    commit_fix(repo)
    assert get_blamed_lines(repo) == {(buggy_commit, "a.py"): [(13,)]}


def test_formatting_only_fix_blames_no_commit(repo):
    repo.commit("Start", {"a.c": "/* one\n   two */\n\nint a = f(1, 2); // three\n"})
    fix_commit = repo.commit("Fix it", {"a.c": "/* one\n   2 */\nint a = f(1,\n    2); // 3\n"})
    assert run_labeller(repo)[:2] == ({}, {fix_commit: [KEYWORDS]})


def test_blame_follows_a_rename(repo, buggy_commit):
    repo.commit("Move", {"a.py": None, "dé/new name.py": "first = 1\n" + BASE_SOURCE + BUGGY_LINE})
    commit_fix(repo, "dé/new name.py")
    assert get_blamed_lines(repo) == {(buggy_commit, "a.py"): [(13,)]}


def test_fix_that_deletes_a_file_blames_its_lines(repo, buggy_commit):
    repo.commit("Fix by removing", {"b.py": None})
    assert get_blamed_lines(repo)[buggy_commit, "b.py"] == [(6,)]


def test_blame_skips_ignored_revisions(repo, buggy_commit):
    uppercase_commit = commit_replacement(repo, "a.py", "limit =", "LIMIT =", "Use uppercase")
    commit_fix(repo)
    assert list(get_blamed_lines(repo)) == [(uppercase_commit, "a.py")]
    repo.commit(
        "Ignore it", {".git-blame-ignore-revs": f"# Uppercase names\n{uppercase_commit}\n{'0' * 40}\n"}
    )
    assert get_blamed_lines(repo) == {(buggy_commit, "a.py"): [(13,)]}


def test_branch_commit_is_blamed_after_a_rename_on_main(repo):
    repo.commit("Start", {"a.py": BASE_SOURCE})
    repo.run_git("checkout", "-q", "-b", "topic")
    buggy_commit = repo.append("a.py", BUGGY_LINE)
    repo.run_git("checkout", "-q", "main")
    repo.commit("Move", {"a.py": None, "z.py": "first = 1\n" + BASE_SOURCE})
    repo.merge("topic")
    commit_fix(repo, "z.py")
    assert get_blamed_lines(repo) == {(buggy_commit, "a.py"): [(13,)]}


def test_trailer_blames_the_files_that_both_commits_changed(repo, buggy_commit):
    unrelated_commit = repo.append("a.py", "unrelated = 1\n")
    repo.commit("Move", {"a.py": None, "c.py": repo.read("a.py")})
    fix_commit = commit_replacement(
        repo, "c.py", "unrelated = 1", "check()", f'Guard it\n\nFixes: {buggy_commit[:12]} ("Add a limit")'
    )
    for fix_rules in (FixRules(trailers=True), FixRules(trailers=True, keywords=True)):
        assert run_labeller(repo, fix_rules).blames_by_file == {
            (buggy_commit, "a.py"): [(fix_commit, repo.now, TRAILERS, ())]
        }
    assert list(get_blamed_lines(repo)) == [(unrelated_commit, "a.py")]


def test_revert_blames_its_commit_but_reapply_does_not(repo, buggy_commit):
    repo.run_git("revert", "--no-edit", buggy_commit)
    repo.run_git("revert", "--no-edit", "HEAD")
    assert get_blamed_lines(repo, FixRules(trailers=True)) == {
        (buggy_commit, "a.py"): [(13,)],
        (buggy_commit, "b.py"): [(6,)],
    }


@pytest.mark.parametrize(
    ("message", "is_match"),
    [
        ("KNOX-12 Tighten", True),
        ("[knox-12]: Tighten", True),
        ("Tighten\n\nCloses #7", True),
        ("Tighten (gh-7)", True),
        ("KNOX-123 Fix it", False),
        ("XKNOX-12 Fix 7 things, see #70 and other/project#7", False),
    ],
)
def test_bug_ids_match_only_complete_ids(repo, buggy_commit, message, is_match):
    fix_commit = commit_fix(repo, message=message)
    result = run_labeller(repo, FixRules(ids=frozenset(("knox-12", "7"))))
    assert result.blames_by_file == (
        {(buggy_commit, "a.py"): [(fix_commit, repo.now, IDS, (13,))]} if is_match else {}
    )


def test_shallow_boundary_commit_is_not_blamed(repo, buggy_commit, tmp_path):
    repo.append("b.py", "more = 1\n")
    commit_fix(repo)
    assert get_blamed_lines(repo.clone(tmp_path / "two", "--depth=2")) == {}
    assert get_blamed_lines(repo.clone(tmp_path / "four", "--depth=4")) == {(buggy_commit, "a.py"): [(13,)]}


def test_missing_blob_does_not_affect_other_files(repo, buggy_commit):
    commit_replacement(repo, "b.py", "other_5", "last", "Fix the name")
    commit_fix(repo)
    blob = repo.run_git("rev-parse", f"{buggy_commit}:b.py")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = run_labeller(repo)
    assert (list(result.blames_by_file), result.has_missing_objects) == ([(buggy_commit, "a.py")], True)


def test_pydriller_blames_the_same_file_without_modifying_git_config(repo, buggy_commit):
    repo.commit("Move", {"a.py": None, "c.py": BASE_SOURCE + BUGGY_LINE})
    fix_commit = commit_fix(repo, "c.py")
    config = repo.read(".git/config")
    assert run_labeller(repo, label_function=pydriller_labeller.label_commits).blames_by_file == {
        (buggy_commit, "a.py"): [(fix_commit, repo.now, KEYWORDS, ())]
    }
    assert repo.read(".git/config") == config


def generate_random_history(repo, rng):
    """Commit random edits, indentation changes, renames and merges. Return (fix id, path, removed lines) tuples."""
    main_path = "f0.c"
    repo.commit("Start", {"f0.c": "".join(f"int v{number};\n" for number in range(60))})
    fixes = []

    def commit_random_edit(step, path, min_fraction, max_fraction):
        lines = repo.read(path).splitlines(keepends=True)
        start, size = (
            rng.randrange(int(min_fraction * len(lines)), int(max_fraction * len(lines))),
            rng.randint(0, 3),
        )
        action = rng.choice(["Fix", "Fix", "Add", "Indent"])
        removed_lines = range(start + 1, start + 1 + len(lines[start : start + size]))
        new_lines = [f"int s{step}_{number};\n" for number in range(rng.randint(1, 4))]
        lines[start : start + size] = (
            ["  " + line for line in lines[start : start + size]] if action == "Indent" else new_lines
        )
        commit = repo.commit(f"{action} it", {path: "".join(lines)})
        if action == "Fix":
            fixes.append((commit, path, removed_lines))

    for step in range(6):
        path = main_path
        repo.run_git("checkout", "-q", "-B", "topic")
        for part in range(2):
            commit_random_edit(f"{step}t{part}", path, 0, 0.25)
        repo.run_git("checkout", "-q", "main")
        commit_random_edit(step, path, 0.6, 1)
        if rng.random() < 0.4:
            main_path = f"f{step + 1}.c"
            repo.commit("Move", {path: None, main_path: repo.read(path)})
        repo.merge("topic")
    repo.commit("Fix everything", {main_path: "int nothing;\n"})
    line_count = len(repo.run_git("show", f"HEAD^:{main_path}").splitlines())
    return [*fixes, (repo.run_git("rev-parse", "HEAD"), main_path, range(1, line_count + 1))]


@pytest.mark.parametrize(("seed", "batch_size"), [(0, 500), (1, 3), (2, 1), (3, 7)])
def test_blamed_lines_match_git_blame(repo, monkeypatch, seed, batch_size):
    monkeypatch.setattr(labeller, "_COMMITS_PER_BATCH", batch_size)
    expected = set()
    for fix_commit, path, lines in generate_random_history(repo, random.Random(seed)):
        blame_output = repo.run_git("blame", "-w", "--line-porcelain", f"{fix_commit}^", "--", path)
        for block in blame_output.split("\n\t")[:-1]:
            commit, original_line, final_line = re.search(r"(?m)^(\w{40}) (\d+) (\d+)", block).groups()
            if int(final_line) in lines:
                expected.add(
                    (fix_commit, commit, re.search(r"(?m)^filename (.*)", block)[1], int(original_line))
                )
    blamed = run_labeller(repo).blames_by_file
    assert len(expected) > 60
    assert {
        (blame.fix, *file, line) for file in blamed for blame in blamed[file] for line in blame.lines
    } == expected


MOVED_FUNCTION = "def last(b):\n    limit = fetch(b)\n    return limit + size + 1\n"


@pytest.fixture
def original_commit(repo):
    """The id of the commit that added lines 13 to 15 of a.py."""
    repo.commit("Start", {"a.py": BASE_SOURCE, "b.py": generate_source(5, "other")})
    return repo.append("a.py", MOVED_FUNCTION)


@pytest.mark.parametrize("batch_size", [1, 500])
@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("a.py", {"a.py": MOVED_FUNCTION + BASE_SOURCE}),
        ("b.py", {"a.py": BASE_SOURCE, "b.py": MOVED_FUNCTION + generate_source(5, "other")}),
        ("new.py", {"a.py": BASE_SOURCE, "new.py": "class Box:\n" + textwrap.indent(MOVED_FUNCTION, "    ")}),
        (
            "b.py",
            {
                "a.py": None,
                "b.py": generate_source(40, "other") + MOVED_FUNCTION.replace("(b)\n", "(b, 2)\n"),
            },
        ),
    ],
)
def test_commit_that_only_moved_a_line_is_not_blamed(
    repo, original_commit, monkeypatch, batch_size, path, files
):
    monkeypatch.setattr(labeller, "_COMMITS_PER_BATCH", batch_size)
    repo.commit("Rearrange", files)
    commit_fix(repo, path)
    assert get_blamed_lines(repo) == {(original_commit, "a.py"): [(15,)]}


def test_blame_follows_code_and_its_brace_through_several_moves(repo):
    moved = "int last(int size) {\n  return first(size) + size + 1;\n}\n"
    repo.commit("Start", {name: f"int {name[0]};\n" for name in ("a.c", "b.c", "c.c")})
    original_commit = repo.append("a.c", moved)
    repo.commit("Move", {"a.c": "int a;\n", "b.c": moved + "int b;\n"})
    repo.commit("Move again", {"b.c": "int b;\n", "c.c": "int c;\n" + moved})
    repo.commit("Fix by removing", {"c.c": "int c;\n"})
    assert get_blamed_lines(repo) == {(original_commit, "a.c"): [(2, 3, 4)]}


@pytest.mark.parametrize(
    "files",
    [
        {"b.py": MOVED_FUNCTION},
        {"a.py": BASE_SOURCE, "b.py": MOVED_FUNCTION.replace("limit + size", "limit * size")},
    ],
    ids=["copied", "modified"],
)
def test_commit_that_copied_or_modified_a_line_is_blamed(repo, original_commit, files):
    moving_commit = repo.commit("Rearrange", files)
    commit_fix(repo, "b.py")
    assert get_blamed_lines(repo) == {(moving_commit, "b.py"): [(3,)]}


def test_common_line_removed_from_another_file_is_not_a_move(repo):
    repo.commit("Start", {"a.c": "int a;\nbreak;\n", "b.c": "int b;\n"})
    original_commit = repo.commit("Rework", {"a.c": "int a;\n", "b.c": "int b;\nbreak;\n"})
    repo.commit("Fix the loop", {"b.c": "int b;\n"})
    assert get_blamed_lines(repo) == {(original_commit, "b.c"): [(2,)]}


def test_defect_lists_its_lines_in_all_files_of_the_blamed_commit(repo, buggy_commit):
    repo.commit("Add a header", {"a.py": generate_source(3, "top") + BASE_SOURCE + BUGGY_LINE})
    fix_commit = repo.commit(
        "Fix both", {"a.py": generate_source(3, "top") + BASE_SOURCE, "b.py": generate_source(5, "other")}
    )
    repo.append("a.py", "check()\n", f"Guard it\n\nFixes: {buggy_commit}")
    assert run_labeller(repo, FixRules(keywords=True, trailers=True)).list_defects() == [
        (fix_commit, buggy_commit, repo.now - SECONDS_PER_DAY, (("a.py", 13), ("b.py", 6)))
    ]


def test_trailer_overrides_move_detection(repo, original_commit):
    moving_commit = repo.commit("Rearrange", {"a.py": MOVED_FUNCTION + BASE_SOURCE})
    fix_commit = commit_fix(repo, message=f"Lower it\n\nFixes: {moving_commit}")
    assert run_labeller(repo, FixRules(trailers=True)).list_defects() == [
        (fix_commit, moving_commit, repo.now, (("a.py", 3),))
    ]


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        ("Regression in 1a2b3c4d.", ["1a2b3c4d"]),
        ("Regression in 1a2b3c4d, 2b3c4d5e and\n3c4d5e6f.", ["1a2b3c4d", "2b3c4d5e", "3c4d5e6f"]),
        ("The leak was introduced\nby commit 1A2B3C4D (add a pool).", ["1a2b3c4d"]),
        ("Broken by https://example.com/a/b/commit/1a2b3c4d", ["1a2b3c4d"]),
        ("A regression in decoding, introduced by accident. See 1a2b3c4d.", []),
    ],
)
def test_message_names_its_cause_in_prose(text, expected_ids):
    diff = CommitDiff("id", 0, "", "", f"Guard it\n\n{text}", [], is_complete=True)
    assert FixRules(trailers=True).find_referenced_commits(diff) == expected_ids
