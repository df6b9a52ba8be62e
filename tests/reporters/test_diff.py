"""The `jitrisk diff` command, writing to a terminal or a pipe."""

import json
import os
import pty
import random
import re
import subprocess
import textwrap

import pytest

from diffs import parse_printed_diff, verify_printed_diff
from support import BIN_DIRECTORY, generate_source


def run_diff(repo, *args):
    process = subprocess.run([BIN_DIRECTORY / "jitrisk", "diff", *args], cwd=repo.path, capture_output=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_diff_in_terminal(repo, *args, **env):
    """Run `jitrisk diff` on a pseudo-terminal. Return (exit status, terminal output, stderr)."""
    master_fd, slave_fd = pty.openpty()
    inherited_env = {name: value for name, value in os.environ.items() if name not in ("PAGER", "LESS")}
    process = subprocess.run(
        [BIN_DIRECTORY / "jitrisk", "diff", *args],
        cwd=repo.path,
        env=inherited_env | {"TERM": "xterm"} | env,
        stdout=slave_fd,
        stderr=subprocess.PIPE,
    )
    os.write(slave_fd, b"END")
    output = b""
    while not output.endswith(b"END"):
        output += os.read(master_fd, 1 << 16)
    os.close(master_fd)
    os.close(slave_fd)
    return process.returncode, output.decode(), process.stderr.decode()


def parse_headings(output):
    """Return (progress, title) for each section heading in `output`."""
    return re.findall(r"(?m)^# \[(.*?)\] (.*)", output.decode())


@pytest.fixture
def repo_with_edit(repo):
    repo.commit("Start", {"a.py": "a = 1\n"})
    repo.commit("Change", {"a.py": "a = 2\n"})
    return repo


def test_ranked_code_precedes_collapsed_and_excluded_files(repo):
    names = ["README.md", "tests/test_a.py", "z.py", "poetry.lock", "prose.py"]
    repo.commit("Start", dict.fromkeys(names, "a = 1\n"))
    repo.commit("Change", dict.fromkeys(names, "a = 2\n") | {"prose.py": "# Why.\na = 1\n"})
    output = run_diff(repo)
    assert [
        (progress, re.match(r"[\w./]+", title)[0], "(collapsed)" in title)
        for progress, title in parse_headings(output)
    ] == [
        ("1/5, 100%, read first", "z.py", False),
        ("2/5", "poetry.lock", True),
        ("3/5", "prose.py", True),
        ("4/5", "tests/test_a.py", False),
        ("5/5", "README.md", False),
    ]
    assert len(parse_printed_diff(output)) == 3
    assert verify_printed_diff(repo.path, "HEAD~", "HEAD", run_diff(repo, "--all")) == 9
    assert len(parse_printed_diff(run_diff(repo, "--", "z.py"))) == 1


def test_chunks_follow_review_order_with_moved_code_collapsed(repo):
    def generate_function(name, lines, **options):
        return f"def {name}():\n" + textwrap.indent(generate_source(lines, name, **options), "    ") + "\n\n"

    edited_function, unchanged_function, moved_function = (
        generate_function("edited", 20),
        generate_function("kept", 20),
        generate_function("moved", 20),
    )
    repo.commit(
        "Start",
        {
            "a.py": edited_function + moved_function + unchanged_function,
            "b.py": generate_function("other", 20),
        },
    )
    repo.write(
        {
            "a.py": edited_function.replace("(3)", "(4)")
            + unchanged_function
            + generate_function("risky", 8, branchy=True)
        }
    )
    repo.append("b.py", moved_function)
    output, plan = run_diff(repo), repo.rank()["plan"]
    titles = [title for _, title in parse_headings(output)]
    assert [re.match(r"[\w.]+", title)[0] for title in titles] == [chunk["path"] for chunk in plan]
    assert " in edited" in titles[0] and " in risky" in titles[1]
    assert any("moved from" in title and title.endswith("(collapsed)") for title in titles)
    assert b"moved_5" not in output
    assert run_diff(repo, "--all").count(b"moved_5") == 2


@pytest.mark.parametrize(("existing_files", "context_sign"), [({"b.py": "first = 1\n"}, " "), ({}, "+")])
def test_edit_inside_moved_code_has_its_signature_and_context_lines(repo, existing_files, context_sign):
    """In a new file they are shown as added, since it has no unchanged lines."""
    moved = "def moved():\n" + textwrap.indent(generate_source(40, "step"), "    ")
    repo.commit("Start", {"a.py": generate_source(90, "stays") + moved, **existing_files})
    edited = moved.replace("compute(20)", "guess(a or b)") + existing_files.get("b.py", "")
    repo.commit("Move", {"a.py": generate_source(90, "stays"), "b.py": edited})
    rows = parse_printed_diff(run_diff(repo))[b"b.py" if existing_files else None, b"b.py"]
    assert [(sign, new) for sign, _, new, _ in rows] == [
        ("+" if new == 22 else context_sign, new) for new in (1, *range(19, 26))
    ]


def test_first_chunk_shows_its_whole_function_and_the_import_that_it_uses(repo):
    header = "import os\n" + generate_source(20, "top") + "@cache\ndef load(\n    path,\n):\n"
    source = header + textwrap.indent(generate_source(30, "step"), "    ")
    repo.commit("Start", {"a.py": source})
    repo.commit(
        "Edit", {"a.py": "import json\n" + source.replace("step_20 = compute", "step_20 = json.loads")}
    )
    output = run_diff(repo, "--all")
    assert output.count(b"# [") == 1 and verify_printed_diff(repo.path, "HEAD~", "HEAD", output) == 3
    rows = parse_printed_diff(output)[b"a.py", b"a.py"]
    assert [new for sign, _, new, _ in rows if sign != "-"] == [*range(1, 5), *range(23, 57)]


def test_diff_has_every_line_of_critical_files_and_notebooks(repo):
    def generate_notebook(number):
        cell = {"cell_type": "code", "outputs": [{"text": ["a"] * number}], "source": [f"f({number})"]}
        return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)

    critical = {"keys/a.lock": "a\n", "keys/b.bin": b"\0a", "keys/gone.py": "a = 1\n", "keys/ends.py": "a\n"}
    repo.commit("Start", critical | {".jitrisk.yml": "critical: [keys/]\n", "a.ipynb": generate_notebook(1)})
    critical = {"keys/a.lock": "b\n", "keys/b.bin": b"\0b", "keys/gone.py": None, "keys/ends.py": "a\r\n"}
    repo.commit("Change", critical | {"a.ipynb": generate_notebook(3)})
    output = run_diff(repo, "--all")
    assert verify_printed_diff(repo.path, "HEAD~", "HEAD", output) == 9
    assert "keys/b.bin (critical): binary" in [title for _, title in parse_headings(output)]


def test_diff_shows_the_old_version_of_a_replaced_file(repo):
    helper, first, second = (
        generate_source(20, "helper"),
        generate_source(20, "first"),
        generate_source(20, "second"),
    )
    repo.commit("Start", {"tests/helper.py": helper + "check()\n", "a.py": first, "b.py": second})
    repo.commit("Change", {"tests/helper.py": None, "helper.py": helper, "a.py": "x = 1\n", "b.py": first})
    output = run_diff(repo, "--all")
    verify_printed_diff(repo.path, "HEAD~", "HEAD", output)
    assert output.count(b"\n-check()\n") == output.count(b"\n-second_3 =") == 1


def test_diff_reproduces_unusual_paths_modes_and_line_endings(repo):
    unusual_paths = [
        "a b.py",
        'q"uo\\te.py',
        "new\nline.py",
        "café.py",
        os.fsdecode(b"caf\xe9.py"),
        "-- x",
        "t\tab ",
    ]
    before = {
        "crlf.c": "a;\r\nb;\r\n",
        "ends.c": "a;\nb;\n",
        "open.c": "a;",
        "shut.c": "a;",
        "gone.c": "x;\n",
    }
    before |= {
        "logo.png": b"\0a",
        "run.sh": "a\n",
        "old.py": generate_source(30),
        "latin.c": b"\xe9;\n",
        "marks": "-- a\n",
    }
    repo.commit("Start", before | dict.fromkeys(unusual_paths, "a = 1\n") | {"sub": "a file\n"})
    after = {
        "crlf.c": "a;\r\nc;\r\n",
        "ends.c": "a;\r\nb;\r\n",
        "open.c": "b;",
        "shut.c": "a;\n",
        "gone.c": None,
    }
    after |= {
        "logo.png": b"\0b",
        "old.py": None,
        "new.py": generate_source(31),
        "latin.c": b"\xe8;\n",
        "empty": "",
    }
    repo.write(
        after | dict.fromkeys(unusual_paths, "a = 2\n") | {"marks": "++ b\n@@ -1,1 +1,1 @@\n", "sub": None}
    )
    (repo.path / "run.sh").chmod(0o755)
    (repo.path / "link").symlink_to("run.sh")
    repo.run_git("add", "-A")
    repo.run_git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    repo.run_git("commit", "-qm", "Change")
    output = run_diff(repo, "--all")
    assert verify_printed_diff(repo.path, "HEAD~", "HEAD", output) == 34
    for line in (b"Binary files a/logo.png and b/logo.png differ", b"new mode 100755", b"rename from old.py"):
        assert line in output.splitlines()


@pytest.mark.parametrize("seed", range(6))
def test_diff_of_random_edits_has_each_changed_line_once(repo, seed):
    rng = random.Random(seed)

    def generate_function():
        name = rng.randrange(10_000)
        body = generate_source(rng.choice([1, 3, 12, 45]), f"v{name}", branchy=rng.random() < 0.5)
        return [f"def f{name}():", *("    " + line for line in body.splitlines()), ""]

    def join_file_lines():
        return {name: line_endings[name].join(lines) for name, lines in files.items()}

    names = [f"src/m{number}.py" for number in range(6)] + ["tests/test_m.py", "a.lock"]
    files = {name: [line for _ in range(5) for line in generate_function()] for name in names}
    line_endings = {name: rng.choice(["\n", "\n", "\r\n"]) for name in names}
    repo.commit("Start", join_file_lines())
    for _ in range(40):
        lines, other_lines = (files[rng.choice(names)] for _ in range(2))
        start_index = rng.choice([0, len(lines), rng.randint(0, len(lines)), rng.randint(0, len(lines))])
        line_slice = slice(start_index, start_index + rng.choice([0, 1, 2, 20, 60]))
        selected_lines = lines[line_slice]
        edited = [line.replace("compute", "guess") for line in selected_lines]
        lines[line_slice] = rng.choice(
            [[], [], generate_function(), edited, ["# A note.", *selected_lines], ["log(1)", *selected_lines]]
        )
        if rng.random() < 0.4:
            destination_index = rng.randint(0, len(other_lines))
            other_lines[destination_index:destination_index] = selected_lines
    repo.commit("Change", join_file_lines())
    assert verify_printed_diff(repo.path, "HEAD~", "HEAD", run_diff(repo, "--all")) > 100


def test_worktree_diff_includes_untracked_files(repo_with_edit):
    repo_with_edit.write({"b.py": "b = 1\n"})
    assert parse_printed_diff(run_diff(repo_with_edit, "--worktree")) == {
        (None, b"b.py"): [("+", 0, 1, b"b = 1\n")]
    }


def test_staged_diff_ignores_unstaged_files(repo_with_edit):
    repo_with_edit.write({"b.py": "b = 1\n"})
    assert b"no change" in run_diff(repo_with_edit, "--staged")


def test_control_characters_are_escaped(repo_with_edit):
    repo_with_edit.commit("Change", {"a.py": "a = '\x1b[2J\rb\u202e\x9b'\n", "\x1b[2J.py": "a = 1\n"})
    output = run_diff(repo_with_edit).decode()
    assert r"+a = '\x1b[2J\rb\u202e\x9b'" in output
    assert output.replace("\n", "").isprintable()


def test_ci_runner_commands_are_escaped(repo_with_edit):
    repo_with_edit.commit("Start", {"a.cpp": "::error::boom\n::std::move(a);\n"})
    repo_with_edit.append("a.cpp", "// ##[error]boom ${a##[a-z]}\n::group::a\n")
    assert run_diff(repo_with_edit, "--all").decode().splitlines()[-4:] == [
        r" :\:error::boom",
        " ::std::move(a);",
        r"+// ##\[error]boom ${a##[a-z]}",
        "+::group::a",
    ]


def test_oversized_file_is_listed_as_too_large(repo_with_edit):
    repo_with_edit.commit("Change", {"big.txt": "a" * 9_000_000})
    assert [title for _, title in parse_headings(run_diff(repo_with_edit, "--all"))] == ["big.txt: too large"]


@pytest.mark.parametrize(
    ("config", "env", "args", "expected_prefix"),
    [
        ({}, {"PAGER": "sed s/^/P$LESS/"}, [], "PFRX\x1b[33m#"),
        ({"core.pager": "sed s/^/C/"}, {"PAGER": "false"}, [], "C\x1b[33m#"),
        ({"core.pager": "false", "pager.diff": "sed s/^/D/"}, {}, [], "D\x1b[33m#"),
        ({"pager.diff": "false x"}, {"GIT_PAGER": "sed s/^/G/"}, [], "G\x1b[33m#"),
        ({"pager.diff": "false"}, {"PAGER": "false"}, [], "\x1b[33m#"),
        ({"color.diff.commit": "blue"}, {"PAGER": "false"}, ["--no-pager"], "\x1b[34m#"),
        ({"color.ui": "false"}, {"PAGER": "cat"}, [], "#"),
        ({}, {"PAGER": "cat", "NO_COLOR": "1"}, [], "#"),
    ],
)
def test_pager_and_colors_follow_git_configuration(repo_with_edit, config, env, args, expected_prefix):
    for key, value in config.items():
        repo_with_edit.run_git("config", key, value)
    status, output, _ = run_diff_in_terminal(repo_with_edit, *args, **env)
    assert (status, output[: len(expected_prefix)]) == (0, expected_prefix)


def test_piped_output_has_color_only_when_requested(repo_with_edit):
    assert b"\x1b" not in run_diff(repo_with_edit)
    assert b"\x1b[32m+a = 2\x1b[m\n" in run_diff(repo_with_edit, "--color", "always")


def test_pager_exiting_early_is_not_an_error(repo_with_edit):
    repo_with_edit.commit("Change", {"tests/test_a.py": generate_source(10_000)})
    assert run_diff_in_terminal(repo_with_edit, PAGER="head -1")[::2] == (0, "")


def test_missing_pager_exits_with_a_hint(repo_with_edit):
    repo_with_edit.commit("Change", {"tests/test_a.py": generate_source(10_000)})
    status, _, stderr = run_diff_in_terminal(repo_with_edit, PAGER="no-such-pager")
    assert status == 2
    assert "--no-pager" in stderr


def test_deleted_critical_file_is_labeled_critical(repo_with_edit):
    repo_with_edit.commit("Configure", {".jitrisk.yml": "critical: a.py\n"})
    repo_with_edit.commit("Delete", {"a.py": None})
    assert parse_headings(run_diff(repo_with_edit))[0][1].startswith("a.py:1 (critical)")
