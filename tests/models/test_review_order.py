"""The review order (the JSON key `plan`), tested through the command line."""

import re

import pytest

import jitrisk
from support import generate_source, index_files_by_path

SECONDS_PER_DAY = 86_400


def generate_function(name, line_count=12, branchy=True):
    body_lines = generate_source(line_count, name, branchy=branchy).splitlines()
    body = "".join(f"    {line}\n" for line in body_lines)
    return f"def {name}(total):\n{body}\n\n"


def generate_functions(prefix, count, branchy=True):
    return "".join(generate_function(f"{prefix}{index}", branchy=branchy) for index in range(count))


def get_file_chunks(report, path):
    return [chunk for chunk in report["plan"] if chunk["path"] == path]


def get_collapse_reasons(report):
    return [chunk["fold"] for chunk in report["plan"]]


@pytest.fixture
def repo_with_mixed_change(repo_with_history):
    """A repository whose last commit adds a list of constants, 12 branchless functions and one with branches."""
    constants = "NAMES = [\n" + "".join(f'    "name {index}",\n' for index in range(25)) + "]\n\n\n"
    branchless_functions = generate_functions("plain", 12, branchy=False)
    repo_with_history.commit(
        files={"src/a.py": constants + branchless_functions, "src/z.py": generate_function("decide", 20)}
    )
    return repo_with_history


def test_branching_logic_is_first_and_constants_have_the_least_risk_per_line(repo_with_mixed_change):
    chunks = repo_with_mixed_change.rank()["plan"]
    assert (chunks[0]["path"], chunks[0]["function"]) == ("src/z.py", "decide")
    least_dense = min(chunks, key=lambda chunk: chunk["risk"] / chunk["added"])
    assert (least_dense["path"], least_dense["line"]) == ("src/a.py", 1)
    assert [chunk["rank"] for chunk in chunks] == list(range(1, 15))


def test_reports_start_with_the_chunks_within_the_review_budget(repo_with_mixed_change):
    report = repo_with_mixed_change.rank()
    budget_chunks = report["plan"][: report["start"]]
    budget_line_count = sum(chunk["added"] for chunk in budget_chunks)
    total_line_count = sum(chunk["added"] for chunk in report["plan"])
    assert budget_line_count < total_line_count / 4

    headline = (
        f"Start with {len(budget_chunks)} chunks in 2 files: {budget_line_count} of {total_line_count} lines"
    )
    text = repo_with_mixed_change.run_jitrisk().stdout
    markdown = repo_with_mixed_change.run_jitrisk("--format", "markdown").stdout
    assert text.splitlines()[1] == headline and markdown.splitlines()[2].startswith(f"**{headline}**")
    assert "src/z.py:1\n    - line 1 in decide (+23 -0)\n" in text
    assert "\n   - line 1 in `decide` · +23 -0\n" in markdown


def test_review_budget_of_a_large_change_is_capped_at_400_lines(repo_with_history):
    files = {
        f"src/n{index}.py": generate_function(f"f{index}") + generate_function(f"g{index}")
        for index in range(300)
    }
    repo_with_history.commit(files=files)
    text = repo_with_history.run_jitrisk().stdout
    headline = re.search(r"(?m)^Start with \d+ chunks in \d+ files: (\d+) of 9,000 lines", text)
    assert 200 < int(headline[1]) <= 400
    assert len(text.splitlines()) <= 24


def test_narrow_terminal_shows_whole_function_names(repo_with_history):
    name = "a_function_with_a_rather_long_name"
    repo_with_history.commit(files={"src/some/deep/nested/module.py": generate_function(name)})
    text = repo_with_history.run_jitrisk(env={"COLUMNS": "60"}).stdout
    assert f"in {name}" in text
    assert max(map(len, text.splitlines())) <= 60


@pytest.mark.parametrize("keeps_source_file", [True, False])
def test_moved_code_is_collapsed_and_inherits_its_history(repo_with_history, keeps_source_file):
    moved_code, second_part, third_part = (
        generate_functions(name, 5) for name in ("moving", "staying", "third")
    )
    repo_with_history.commit(files={"src/old.py": moved_code + second_part + third_part})
    fix_commit = repo_with_history.append("src/old.py", "guard = 1\n", "Fix crash on empty input")
    edited_code = moved_code.replace("moving2_5 > 5", "moving2_5 >= 5")
    if keeps_source_file:
        other_files = {"src/old.py": second_part + third_part}
    else:  # Split the file into three, so that git does not detect a rename.
        other_files = {"src/old.py": None, "src/b.py": second_part, "src/c.py": third_part}
    repo_with_history.commit(files={"src/new.py": edited_code, **other_files})

    report = repo_with_history.rank()
    file = index_files_by_path(report)["src/new.py"]
    edited_chunk, *moved_chunks = get_file_chunks(report, "src/new.py")
    edited_line = edited_code.splitlines().index("    if moving2_5 >= 5: total += 5") + 1
    assert (edited_chunk["line"], edited_chunk["added"], edited_chunk["function"]) == (
        edited_line,
        1,
        "moving2",
    )
    assert edited_chunk["reasons"][0].startswith("edited while moving from `src/old.py:")
    assert {(chunk["fold"], chunk["moved_from"]) for chunk in moved_chunks} == {("moved", "src/old.py")}
    assert "lines moved from `src/old.py`" in file["reasons"][0]
    assert (file["level"], file["earlier_fixes"][0]["id"]) == ("low", fix_commit)


def test_code_moved_out_of_a_test_file_counts_as_new(repo_with_history):
    moved_code, remaining_code = generate_function("a"), generate_function("b", 40)
    repo_with_history.commit(files={"tests/test_a.py": moved_code + remaining_code})
    repo_with_history.commit(files={"tests/test_a.py": remaining_code, "src/a.py": moved_code})
    chunks = repo_with_history.rank()["plan"]
    assert [(chunk["fold"], chunk["moved_from"]) for chunk in chunks] == [(None, None)]


def test_reordered_statements_are_not_collapsed(repo_with_history):
    checks = "".join(
        f"    if not allowed(user, right_{index}): raise Denied(right_{index})\n" for index in range(7)
    )
    calls = "".join(f"    send(user, secret_{index})\n" for index in range(20))
    repo_with_history.commit(files={"src/a.py": f"def serve(user):\n{checks}{calls}"})
    repo_with_history.commit(files={"src/a.py": f"def serve(user):\n{calls}{checks}"})
    assert get_collapse_reasons(repo_with_history.rank()) == [None]


def test_repeated_edit_is_collapsed_except_for_its_first_occurrence(repo_with_history):
    files = {
        f"src/n{index}.py": generate_source(9, f"n{index}") + f"result = old_name(item{index}, {index})\n"
        for index in range(40)
    }
    repo_with_history.commit(files=files)
    repo_with_history.commit(
        files={path: text.replace("old_name", "new_name") for path, text in files.items()}
    )
    report = repo_with_history.rank()
    first_chunk, *other_chunks = report["plan"]
    assert (report["start"], first_chunk["reasons"]) == (1, ["the same edit is made in 39 more chunks"])
    assert {(chunk["fold"], *chunk["reasons"]) for chunk in other_chunks} == {
        ("repeated", f"the same edit as `{first_chunk['path']}:10`")
    }


def test_repeated_operator_change_is_not_collapsed(repo_with_history):
    files = {f"src/n{index}.py": f"fits = size{index} < limit{index}\n" for index in range(4)}
    repo_with_history.commit(files=files)
    repo_with_history.commit(files={path: text.replace("<", "<=") for path, text in files.items()})
    assert get_collapse_reasons(repo_with_history.rank()) == [None] * 4


@pytest.mark.parametrize(
    "other_source",
    [generate_source(400, "pad", branchy=True), generate_source(60, "risky", branchy=True)],
    ids=["larger file", "identical code"],
)
def test_adding_another_file_does_not_lower_a_files_risk(repo_with_history, other_source):
    risky_code = generate_source(60, "risky", branchy=True)
    repo_with_history.write({"src/m1.py": repo_with_history.read("src/m1.py") + risky_code})
    file_before = index_files_by_path(repo_with_history.rank("--worktree"))["src/m1.py"]
    repo_with_history.write({"src/aaa.py": other_source})
    file_after = index_files_by_path(repo_with_history.rank("--worktree"))["src/m1.py"]
    assert (file_after["risk"], file_after["level"]) == (file_before["risk"], "high")


@pytest.mark.parametrize(
    ("check", "condition"),
    [
        ("    if not user.allowed:\n        raise Denied()\n", "not user.allowed"),
        ("    assert user.allowed\n", "user.allowed"),
    ],
)
def test_removed_check_ranks_within_the_review_budget(repo_with_history, check, condition):
    old_source = f"def serve(user):\n    log(user)\n{check}    return secret(user)\n"
    repo_with_history.commit(files={"src/auth.py": old_source})
    unrelated_code = generate_functions("plain", 20, branchy=False)
    repo_with_history.commit(
        files={"src/auth.py": old_source.replace(check, ""), "src/new.py": unrelated_code}
    )
    report = repo_with_history.rank()
    (chunk,) = get_file_chunks(report, "src/auth.py")
    assert (chunk["reasons"], chunk["function"], chunk["line"]) == (
        [f"removes a check: `{condition}`"],
        "serve",
        3,
    )
    assert chunk["removed"] == [{"kind": "check", "old_line": 3, "text": condition}]
    assert chunk["rank"] <= report["start"]


@pytest.mark.parametrize(
    ("path", "old_source", "new_source", "expected"),
    [
        ("src/a.py", "filters[name or f.name] = f", "add_filter(f, name)", False),
        ("src/a.js", "const port = given || 80;", "const port = choose(given);", False),
        ("form.yml", "about: Ask if you are stuck and need help", "about: Ask here", False),
        ("src/a.py", "if user and user.admin: grant()", "if user: grant()", True),
        ("run.sh", "cd build || exit 1", "cd build", True),
        ("ci.yml", "job:\n  if: github.actor == 'owner'\n  run: deploy", "job:\n  run: deploy", False),
    ],
)
def test_removed_check_is_reported_only_for_conditions(
    repo_with_history, path, old_source, new_source, expected
):
    repo_with_history.commit(files={path: old_source + "\n"})
    repo_with_history.commit(files={path: new_source + "\n"})
    reasons = repo_with_history.rank()["plan"][0]["reasons"]
    assert any(reason.startswith("removes a check") for reason in reasons) == expected


@pytest.mark.parametrize(
    ("old_directive", "new_directive"),
    [("", "  # type: ignore"), ("  # noqa: B950", ""), ("  # noqa", "  # nosec")],
)
def test_changing_a_directive_does_not_count_its_line_as_new_code(
    repo_with_history, old_directive, new_directive
):
    statement = "clear = pop = update = refuse(reason(first), hint(second))"
    repo_with_history.commit(files={"src/a.py": f"{statement}{old_directive}\n"})
    repo_with_history.commit(
        files={"src/a.py": f"{statement}{new_directive}\n", "src/b.py": "total = add(one)\n"}
    )
    code_chunk, directive_chunk = repo_with_history.rank()["plan"]
    assert (code_chunk["path"], directive_chunk["path"], directive_chunk["fold"]) == (
        "src/b.py",
        "src/a.py",
        None,
    )
    assert 0 < directive_chunk["risk"] < code_chunk["risk"] / 3


@pytest.mark.parametrize(
    ("path", "source"), [("app.toml", 'name = "shop"\nif = "any"\n'), ("src/a.py", "def close(self): pass\n")]
)
def test_config_values_and_empty_functions_have_no_operations(repo_with_history, path, source):
    repo_with_history.commit(files={path: source})
    (chunk,) = jitrisk.rank(repo_with_history.path).change.files[0].diff.chunks
    assert [(unit.logic.operation_count, unit.logic.branch_count) for unit in chunk.units] == [(0, 0)]


def test_deleted_function_is_not_attributed_to_an_adjacent_function(repo_with_history):
    first, second, third = (
        f"static int {name}(void)\n{{\n  setup();\n  return {name}_value;\n}}\n\n"
        for name in ("one", "two", "three")
    )
    repo_with_history.commit(files={"src/a.c": first + second + third})
    repo_with_history.commit(files={"src/a.c": first + third})
    assert [chunk["function"] for chunk in repo_with_history.rank()["plan"]] == [None]


def test_restoring_a_line_that_a_fix_removed_is_reported(repo_with_history):
    defective_line = "free(session.buffer)\n"
    defective_source = generate_source(20, "a") + defective_line + generate_source(20, "b")
    repo_with_history.commit(files={"src/a.py": defective_source})
    fix_commit = repo_with_history.commit(
        "Fix double free", {"src/a.py": defective_source.replace(defective_line, "")}
    )
    repo_with_history.commit("Tidy", {"src/a.py": "import os\n" + repo_with_history.read("src/a.py")})
    repo_with_history.commit("Release memory", {"src/a.py": "import os\n" + defective_source})
    first_reason = repo_with_history.rank()["plan"][0]["reasons"][0]
    assert first_reason.startswith(f"undoes the fix {fix_commit[:10]}")
    assert "undoes the fix" in repo_with_history.run_jitrisk().stdout


def test_fix_count_is_reported_only_if_recent_and_unusually_high(repo_with_history):
    def commit_and_list_paths_with_fix_count():
        paths = ("src/m0.py", "src/m5.py")
        repo_with_history.write({path: repo_with_history.read(path) + "x = f()\n" for path in paths})
        repo_with_history.commit()
        files = index_files_by_path(repo_with_history.rank())
        return {path for path, file in files.items() if "fixes since" in str(file["reasons"])}

    assert commit_and_list_paths_with_fix_count() == {"src/m0.py"}
    repo_with_history.now += 400 * SECONDS_PER_DAY
    assert commit_and_list_paths_with_fix_count() == set()


def test_configured_file_metrics_give_all_chunks_of_a_file_equal_risk(repo_with_history):
    repo_with_history.commit(files={".jitrisk.yml": "metrics: [lt, share]\n"})
    new_source = generate_function("a") + repo_with_history.read("src/m1.py") + generate_function("b")
    repo_with_history.commit(files={"src/m1.py": new_source})
    report = repo_with_history.rank()
    assert report["model"]["directions"] == {"lt": 1, "share": 1}
    first_chunk, second_chunk = get_file_chunks(report, "src/m1.py")
    assert first_chunk["risk"] == second_chunk["risk"]
