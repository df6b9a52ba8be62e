"""The evidence attached to a ranked file: chunk locations, earlier fixes, co-changes and authors."""

import json
import re

import pytest

from support import generate_source, get_exclusion_reasons, index_files_by_path


def generate_module(**function_bodies):
    """Return Python source that defines one function for each keyword, with its value as the body."""
    functions = []
    for name, body in function_bodies.items():
        indented_body = "".join(f"    {line}\n" for line in body.splitlines())
        functions.append(f"def {name}(items):\n{indented_body}\n\n")
    return "".join(functions)


def generate_sized_module(**line_counts):
    """Return Python source that defines one function for each keyword, with that many lines in its body."""
    return generate_module(**{name: generate_source(count, name) for name, count in line_counts.items()})


APP_SOURCE = generate_sized_module(load=6, parse=6, save=6)


def commit_replacement(repo, old_text, new_text, message="Change", path="app.py"):
    """Replace every occurrence of `old_text` in `path` with `new_text`, and return the new commit's id."""
    source = repo.read(path)
    assert old_text in source
    return repo.commit(message, {path: source.replace(old_text, new_text)})


def commit_co_changes(repo, commit_count, *paths):
    """Create `commit_count` commits that each modify all of `paths`."""
    for _ in range(commit_count):
        repo.commit(files=dict.fromkeys(paths, f"int a = {repo.now};\n"))


def rank_file(repo, path="app.py", *arguments):
    """Run `jitrisk rank` with `arguments`, and return the JSON record of `path`."""
    return index_files_by_path(repo.rank(*arguments))[path]


@pytest.fixture
def app_repo(repo):
    """A repository whose only commit adds APP_SOURCE as app.py."""
    repo.commit("Start", {"app.py": APP_SOURCE})
    return repo


def test_chunk_locations_name_their_functions_with_the_largest_first(app_repo):
    app_repo.commit(files={"app.py": generate_sized_module(load=8, parse=6, save=11)})
    assert rank_file(app_repo)["places"] == [
        {"function": "save", "line": 28, "end_line": 32},
        {"function": "load", "line": 8, "end_line": 9},
    ]
    assert "- line 8 in load (+2 -0)\n    - line 28 in save (+5 -0)" in app_repo.run_jitrisk().stdout


def test_long_path_is_not_wrapped(app_repo):
    app_repo.commit(files={"deep/" * 20 + "a.py": generate_module(check=generate_source(3))})
    assert "deep/" * 20 + "a.py:1\n    - line 1 in check" in app_repo.run_jitrisk().stdout


def test_new_file_lists_its_three_largest_functions(app_repo):
    source = "import os\n" + generate_module(a="pass") + generate_sized_module(b=27, c=18, d=22, e=12)
    app_repo.commit(files={"new.py": source})
    assert [location["function"] for location in rank_file(app_repo, "new.py")["places"]] == ["b", "d", "c"]


def test_chunk_location_skips_a_leading_comment(app_repo):
    commit_replacement(app_repo, "    parse_0", "    # Why.\n    check()\n    parse_0")
    assert rank_file(app_repo)["places"] == [{"function": "parse", "line": 12, "end_line": 12}]


def test_imports_are_the_first_location_only_if_nothing_else_changed(app_repo):
    app_repo.commit(files={"app.py": "import os\n" + APP_SOURCE})
    assert rank_file(app_repo)["places"] == [{"function": None, "line": 1, "end_line": 1}]

    imports = "from a import (\n" + "".join(f"    name{index},\n" for index in range(9)) + ")\n"
    app_repo.commit(files={"app.py": "import os\n" + imports + APP_SOURCE.replace("save_1", "saved")})
    assert rank_file(app_repo)["places"][0]["function"] == "save"


def test_deleted_code_is_located_at_a_line_of_the_new_version(app_repo):
    commit_replacement(app_repo, "    parse_2 = compute(2)\n", "")
    assert rank_file(app_repo)["places"] == [{"function": "parse", "line": 13, "end_line": 13}]

    # Delete the middle function, then the last function, then all remaining lines.
    for source, expected_line in [
        (generate_sized_module(load=6, save=6), 10),
        (generate_sized_module(load=6), 9),
        ("", 1),
    ]:
        app_repo.commit(files={"app.py": source})
        expected_location = {"function": None, "line": expected_line, "end_line": expected_line}
        assert rank_file(app_repo)["places"] == [expected_location]


@pytest.mark.parametrize("path", ["run.hs", "broken.py"], ids=["no grammar", "syntax error"])
def test_unparsed_file_is_located_by_its_hunks(repo, path):
    repo.commit(files={path: "((( ]\n" + generate_source(20)})
    commit_replacement(repo, "value_9 ", generate_source(3, "more") + "value_9 ", path=path)
    assert rank_file(repo, path)["places"] == [{"function": None, "line": 11, "end_line": 13}]


def test_earlier_fixes_are_ordered_by_same_lines_then_same_function_then_same_file(app_repo):
    repo = app_repo
    line_fix = commit_replacement(
        repo, "parse_1 = compute(1)", "parse_1 = compute(one)", "Fix the first field"
    )
    function_fix = commit_replacement(
        repo, "parse_5 = compute(5)", "parse_5 = compute(five)", "Fix the last field"
    )
    file_fix = commit_replacement(repo, "save_1 = compute(1)", "save_1 = compute(one)", "Fix saving")
    # The fixed lines must be traced through a shift of line numbers and a rename.
    commit_replacement(repo, "def load", generate_source(7, "shift") + "def load")
    repo.run_git("mv", "app.py", "main.py")
    repo.commit("Rename")
    commit_replacement(repo, "parse_1 = compute(one)", "parse_1 = compute(0)", path="main.py")

    file = rank_file(repo, "main.py")
    assert [(fix["id"], fix["same_lines"], fix["function"]) for fix in file["earlier_fixes"]] == [
        (line_fix, True, "parse"),
        (function_fix, False, "parse"),
        (file_fix, False, None),
    ]
    assert file["reasons"] == [
        "3 fixes since 2 January 2024",
        f'changes lines fixed in {line_fix[:10]} (2024-01-03): "Fix the first field"',
    ]
    assert repo.run_git("blame", "-l", "-s", "-L19,19", "HEAD^", "--", "main.py").startswith(line_fix)
    assert repo.rank() == repo.rank("--no-cache")


def test_line_rewritten_after_a_fix_is_not_attributed_to_the_fix(app_repo):
    commit_replacement(app_repo, "parse_1 = compute(1)", "parse_1 = compute(one)", "Fix the first field")
    commit_replacement(app_repo, "compute(one)", "compute(uno)")
    commit_replacement(app_repo, "compute(uno)", "compute(eins)")
    (fix,) = rank_file(app_repo)["earlier_fixes"]
    assert (fix["same_lines"], fix["function"]) == (False, None)


def test_earlier_fixes_exclude_commits_in_the_ranked_range(app_repo):
    commit_replacement(app_repo, "compute(1)", "compute(one)", "Fix it")
    commit_replacement(app_repo, "compute(one)", "compute(uno)")
    assert rank_file(app_repo, "app.py", "HEAD~2..HEAD")["earlier_fixes"] == []


def test_history_start_date_ignores_a_backdated_commit_at_the_depth_limit(repo_with_history):
    repo_with_history.commit(files={".jitrisk.yml": "horizon: 42\n"})
    repo_with_history.commit("From an old branch", date="@1500000000 +0000")
    for _ in range(42):
        repo_with_history.append("src/m0.py", f"a = {repo_with_history.now}\n", "Fix it")
    assert rank_file(repo_with_history, "src/m0.py")["reasons"][0] == "40 fixes since 3 June 2024"


def test_earlier_fix_is_listed_in_a_partial_clone_without_its_blobs(app_repo, tmp_path):
    fix_commit = commit_replacement(app_repo, "compute(1)", "compute(one)", "Fix it")
    commit_replacement(app_repo, "compute(2)", "compute(two)")
    app_repo.run_git("config", "uploadpack.allowFilter", "true")
    clone = app_repo.clone(tmp_path / "clone", "--filter=blob:none")
    commit_replacement(clone, "compute(one)", "compute(uno)")
    explanation = json.loads(clone.run_jitrisk("explain", "app.py", "--format", "json").stdout)
    assert [fix["id"] for fix in explanation["earlier_fixes"]] == [fix_commit]


def test_co_change_is_reported_only_if_the_change_omits_it(repo):
    commit_co_changes(repo, 7, "parser.c", "parser.h")
    commit_co_changes(repo, 1, "parser.c")
    commit_co_changes(repo, 2, "parser.c", "parser.h")
    assert rank_file(repo, "parser.c")["missing"] == []
    assert rank_file(repo, "parser.c", "--", "parser.c")["missing"] == []

    commit_co_changes(repo, 1, "parser.c")
    file = rank_file(repo, "parser.c")
    assert file["missing"] == [{"path": "parser.h", "together": 9, "commits": 10, "test": False}]
    assert file["reasons"][0] == "`parser.h` changed with it in 9 of its last 10 commits, but not here"
    git_log = repo.run_git("log", "-10", "--full-diff", "--name-only", "--format=", "HEAD^", "--", "parser.c")
    assert git_log.split().count("parser.h") == 9


def test_missing_test_file_is_reported_for_one_file_only(repo):
    commit_co_changes(repo, 8, "a.c", "b.c", "tests/test_a.c")
    commit_co_changes(repo, 1, "a.c", "b.c")
    first_file, second_file = repo.rank()["files"]
    assert first_file["reasons"][0].startswith("its test `tests/test_a.c` changed with it in 8 of")
    assert second_file["missing"] == []


@pytest.mark.parametrize("case", ["few commits", "often changed alone", "deleted", "bulk commits"])
def test_co_change_is_not_reported_on_weak_evidence(repo, case):
    other_paths = [f"{index}.c" for index in range(40)] if case == "bulk commits" else []
    commit_co_changes(repo, 3 if case == "few commits" else 7, "a.c", "a.h", *other_paths)
    if case == "often changed alone":
        commit_co_changes(repo, 4, "a.c")
    if case == "deleted":
        repo.commit(files={"a.h": None})
    commit_co_changes(repo, 1, "a.c")
    assert rank_file(repo, "a.c")["missing"] == []


def test_co_changes_ignore_lock_files_and_bot_commits(repo):
    commit_co_changes(repo, 7, "Cargo.toml", "Cargo.lock")
    for _ in range(7):
        repo.commit(files={"a.yml": f"a: {repo.now}", "b.yml": f"b: {repo.now}"}, author="renovate[bot]")
    commit_co_changes(repo, 1, "Cargo.toml", "a.yml")
    assert [file["missing"] for file in repo.rank()["files"]] == [[], []]


def test_missing_co_change_is_printed_for_a_low_level_file(repo_with_history):
    commit_co_changes(repo_with_history, 8, "a.c", "a.h")
    commit_co_changes(repo_with_history, 1, "a.c")
    assert rank_file(repo_with_history, "a.c")["level"] == "low"
    assert "`a.h` changed with it" in repo_with_history.run_jitrisk().stdout


@pytest.fixture
def multi_author_repo(app_repo):
    """`app_repo` with edits by bob, cy (from two addresses) and a bot. The last commit is by ann."""
    for author in ["bob", "cy", "cy", "dependabot[bot]", ("cy", "cy@home.example"), "ann"]:
        app_repo.append("app.py", f"a = {app_repo.now}\n", author=author)
    return app_repo


def test_authors_exclude_bots_and_the_author_of_the_change(multi_author_repo):
    expected_authors = [{"name": "cy", "commits": 3}, {"name": "bob", "commits": 1}]
    assert rank_file(multi_author_repo)["authors"] == expected_authors


def test_terminal_and_markdown_reports_omit_author_names(multi_author_repo):
    assert "bob" not in multi_author_repo.run_jitrisk().stdout
    assert "bob" not in multi_author_repo.run_jitrisk("--format", "markdown").stdout


def test_formatting_only_file_is_excluded_without_altering_other_scores(repo_with_history):
    repo = repo_with_history
    repo.commit(files={"a.py": "a = 1\n", "a.rb": "a = 1\n", "a.sh": "a=1\n"})
    code_change = {"src/m0.py": repo.read("src/m0.py") + generate_source(9, "new")}

    def rank_with_added_comment(path):
        repo.write(code_change | {path: "# Note.\n" + repo.read(path)})
        report = repo.rank("--worktree")
        repo.run_git("checkout", "--", path)
        return report

    # Shell has no formatting rules, so a.sh cannot be verified as formatting only, and stays in the ranking.
    python_report = rank_with_added_comment("a.py")
    shell_report = rank_with_added_comment("a.sh")
    assert get_exclusion_reasons(python_report) == {"a.py": "comments or formatting"}
    assert shell_report["files"][1]["reasons"] == ["looks like comments or formatting only"]
    assert python_report["files"] == shell_report["files"][:1]


def test_edits_that_only_resemble_formatting_are_ranked(repo):
    versions = {
        "doc.py": ('"""Old."""\n', '"""New."""\n'),
        "typed.py": ("a = b\n", "a = b  # type: ignore\n"),
        "semi.js": ("function f() { return 1 }\n", "function f() { return\n1 }\n"),
        "macro.c": ("#define F(a) a\n", "#define F (a) a\n"),
        "broken.py": ("def f(:\n", "def f(:  # Note.\n"),
    }
    repo.commit(files={path: old for path, (old, _) in versions.items()})
    repo.commit(files={path: new for path, (_, new) in versions.items()} | {"__init__.py": "# New.\n"})
    files = index_files_by_path(repo.rank())
    assert files.keys() == {*versions, "__init__.py"}
    assert not any("comments" in reason for file in files.values() for reason in file["reasons"])


def test_rename_with_a_new_comment_is_excluded_unless_the_extension_changes(repo):
    repo.commit(files={"a.py": generate_source(20), "b.py": generate_source(20, "b")})
    new_files = {"c.py": "# Moved.\n" + generate_source(20), "b.rb": "# Moved.\n" + generate_source(20, "b")}
    repo.commit(files={"a.py": None, "b.py": None} | new_files)
    assert get_exclusion_reasons(repo.rank()) == {"c.py": "comments or formatting"}


def test_critical_file_is_ranked_even_if_only_comments_changed(app_repo):
    app_repo.commit(files={".jitrisk.yml": "critical: [app.py]\n"})
    app_repo.append("app.py", "# Note.\n")
    assert rank_file(app_repo)["reasons"] == ["comments or formatting only"]


@pytest.fixture
def large_change_repo(repo_with_history):
    """`repo_with_history` with a last commit that writes 60 branches in each of 40 files."""
    files = {f"src/m{index}.py": generate_source(60, f"new{index}", branchy=True) for index in range(40)}
    repo_with_history.commit(files=files)
    return repo_with_history


def test_every_file_of_a_large_change_has_locations_and_at_most_two_reasons(large_change_repo):
    files = large_change_repo.rank()["files"]
    assert all(file["places"] and len(file["reasons"]) <= 2 for file in files)


def test_report_of_a_large_change_fits_an_80_by_24_terminal(large_change_repo):
    assert len(large_change_repo.run_jitrisk(env={"COLUMNS": "80"}).stdout.splitlines()) <= 24


def test_deletion_at_the_start_or_end_of_a_function_names_that_function(repo):
    # The path, the source in which «» encloses the deleted lines, and the expected name.
    cases = [
        ("last.py", "def f():\n    a()\n«    check(1)\n»\ndef g():\n    b()\n", "f"),
        ("eof.py", "def f():\n    a()\n«\n    check(2)\n»", "f"),
        ("nested.py", "def f():\n    def g():\n        a()\n«        check(3)\n»    return g\n", "f.g"),
        ("outer.py", "def f():\n    def g():\n        a()\n«    check(4)\n»    return g\n", "f"),
        ("decorator.py", "def f():\n    a()\n\n«@login_required\n»def g():\n    b()\n", "g"),
        ("top_level.py", "def f():\n    a()\n«check(5)\n»", None),
        ("chain.kt", "fun f() = a\n  .b()\n«  .check(6)\n»\nfun g() = 1\n", "f"),
    ]
    repo.commit(files={path: source.replace("«", "").replace("»", "") for path, source, _ in cases})
    repo.commit(files={path: re.sub("«[^»]*»", "", source) for path, source, _ in cases})
    names = {chunk["path"]: chunk["function"] for chunk in repo.rank("HEAD")["plan"]}
    assert names == {path: expected for path, _, expected in cases}
