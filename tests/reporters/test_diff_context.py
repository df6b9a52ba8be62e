"""What `jitrisk diff` shows around the changed lines: commit messages, fixes, context and order."""

import re
import textwrap

import pytest

from support import generate_source


def generate_function(name, edit="", line_count=30):
    lines = generate_source(line_count, name).splitlines(keepends=True)
    lines.insert(line_count // 2, edit)
    return f"def {name}():\n" + textwrap.indent("".join(lines), "    ") + "\n\n"


def list_context_lines(output, name):
    return re.findall(rf"(?m)^     {name}_\d+ = ", output)


@pytest.fixture
def repo_with_two_tiers(repo):
    """`risky` in z.py has a first-tier chunk, and `plain` in a.py has a later one."""
    repo.commit("Start", {"a.py": generate_function("plain"), "z.py": generate_function("risky")})
    repo.commit(
        "Add a log line\n\nIt explains \x1b[31m why.", {"a.py": generate_function("plain", "log()\n")}
    )
    risky_edit = generate_source(40, "check", branchy=True)
    repo.commit("Check the limits", {"z.py": generate_function("risky", risky_edit)})
    return repo


def run_diff(repo, *args):
    return repo.run_jitrisk("diff", "HEAD~2..HEAD", *args).stdout


def test_diff_starts_with_the_commit_messages_oldest_first(repo_with_two_tiers):
    preamble = run_diff(repo_with_two_tiers).partition("\n\n")[0].splitlines()
    assert preamble[0].startswith("# Commit ") and preamble[0].endswith(" by ann")
    assert [line for line in preamble if line.startswith("#     ")] == [
        "#     Add a log line",
        "#     It explains \\x1b[31m why.",
        "#     Check the limits",
    ]


@pytest.mark.parametrize(
    ("args", "git_context", "expected_counts"),
    [([], None, (30, 6)), (["-U", "1"], "9", (2, 2)), (["-W"], None, (30, 30)), ([], "5", (30, 10))],
)
def test_context_follows_the_tier_the_options_and_git(
    repo_with_two_tiers, args, git_context, expected_counts
):
    if git_context:
        repo_with_two_tiers.run_git("config", "diff.context", git_context)
    output = run_diff(repo_with_two_tiers, *args)
    assert tuple(len(list_context_lines(output, name)) for name in ("risky", "plain")) == expected_counts


def test_path_order_marks_the_first_tier(repo_with_two_tiers):
    output = run_diff(repo_with_two_tiers, "--order", "path")
    headings = re.findall(r"(?m)^# \[(.*?)\] (\w+\.py)", output)
    assert [(path, "read first" in position) for position, path in headings] == [
        ("a.py", False),
        ("z.py", True),
    ]


def test_all_reports_give_the_same_line_totals(repo_with_two_tiers):
    repo_with_two_tiers.commit("Test", {"tests/test_a.py": generate_source(20)})
    commands = (["rank"], ["rank", "--format=markdown"], ["diff"], ["diff", "--format=html"])
    for command in commands:
        output = repo_with_two_tiers.run_jitrisk(*command, "HEAD~3..HEAD").stdout
        assert "Start with 1 chunk in 1 file: 40 of 41 lines" in output


def test_no_line_of_a_new_file_is_shown_as_unchanged(repo):
    repo.commit("Start", {"a.py": "a = 1\n"})
    repo.commit("Add", {"new.py": generate_function("long", line_count=200)})
    output = repo.run_jitrisk("diff").stdout
    assert output.count("# [") > 1
    assert re.findall(r"(?m)^ .*", output) == []


def test_undone_fix_is_shown_with_its_whole_subject_paragraph_and_test(repo):
    subject = "Fix the double free that happened when " + "a very slow client " * 5 + "disconnected"
    defective_source = generate_function("close", "release(buffer, force)\n")
    repo.commit("Start", {"app.py": defective_source, "tests/test_app.py": "def test_old():\n    assert a\n"})
    fix_files = {
        "app.py": generate_function("close"),
        "tests/test_app.py": "def test_old():\n    assert a\n\n\ndef test_slow_client():\n    assert b\n",
    }
    repo.commit(f"{subject}\n\nThe caller\nowns the buffer.\n\nSecond paragraph.", fix_files)
    repo.commit("Release early", {"app.py": defective_source})
    outputs = [repo.run_jitrisk(*command).stdout for command in (["diff"], ["explain", "app.py"], ["rank"])]
    assert all(subject in " ".join(output.split()) for output in outputs)
    for output in outputs[:2]:
        assert "The caller owns the buffer." in output and "Second paragraph" not in output
        assert "Added test: test_slow_client in tests/test_app.py" in output
