"""Chunking and move detection on generated C code."""

import random
from collections import Counter
from difflib import SequenceMatcher
from itertools import chain

import pytest

from jitrisk.diff.file_diffs import build_file_diffs, build_line_based_diff
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.git.hunks import Hunk
from jitrisk.storage.cache import Cache


def compute_hunks(old_lines, new_lines):
    opcodes = SequenceMatcher(None, old_lines, new_lines, autojunk=False).get_opcodes()
    return [
        Hunk(old_start + 1, old_lines[old_start:old_end], new_start + 1, new_lines[new_start:new_end])
        for tag, old_start, old_end, new_start, new_end in opcodes
        if tag != "equal"
    ]


def diff_files(old_files, new_files, extension="c", detailed=True):
    """Return the `FileDiff` of each pair of `old_files` and `new_files`, which are lists of lines, by index."""
    sources = [
        SourceDiff(
            f"{index}.{extension}",
            b"".join(line + b"\n" for line in old_lines),
            compute_hunks(old_lines, new_lines),
        )
        for index, (old_lines, new_lines) in enumerate(zip(old_files, new_files, strict=True))
    ]
    if detailed:
        return dict(enumerate(build_file_diffs(sources, Cache(None)).values()))
    return dict(
        enumerate(build_line_based_diff(source.path, source.old_source, source.hunks) for source in sources)
    )


def diff_texts(old_files, new_files, use_parser=True):
    """Return the `FileDiff` of each path in `old_files` or `new_files`, which map paths to text."""
    sources = []
    for path in old_files | new_files:
        old_source, new_source = (files.get(path, "").encode() for files in (old_files, new_files))
        file_hunks = compute_hunks(old_source.splitlines(), new_source.splitlines())
        sources.append(SourceDiff(path, old_source, file_hunks, is_ranked=path in new_files))
    return build_file_diffs(sources, Cache(None), use_parser=use_parser)


def apply_chunks(file_diff, old_lines, new_lines):
    """Return `old_lines` with the hunks of every chunk applied, checking that no two overlap."""
    patched_lines, old_index = [], 0
    for old_start, removed_count, new_start, added_count in sorted(
        (hunk_range for chunk in file_diff.chunks for hunk_range in chunk.hunk_ranges),
        key=lambda hunk_range: hunk_range.old_start + hunk_range.new_start,
    ):
        assert old_start > old_index and removed_count + added_count
        patched_lines += old_lines[old_index : old_start - 1]
        assert len(patched_lines) == new_start - 1
        patched_lines += new_lines[new_start - 1 : new_start - 1 + added_count]
        old_index = old_start - 1 + removed_count
    return patched_lines + old_lines[old_index:]


def split_new_file(lines):
    return diff_files([[]], [lines])[0].chunks


def generate_function(rng):
    """Return the lines of a C function with random names and length."""
    function_id = rng.randrange(10**6)
    lines = [f"/* What {function_id} does. */", f"int f{function_id}(int first,", "      int second)", "{"]
    for _ in range(rng.choice([1, 3, 10, 40])):
        number = rng.randrange(10**6)
        lines += rng.choice(
            [
                [f"  value{number} = compute(first);"],
                [f"  call{number}(first,", f"    second + {number},", "    0);"],
                ["", f"  if(first > {number} &&", "     second) {", f"    return {number};", "  }"],
            ]
        )
    return [line.encode() for line in (*lines, "}", "")]


def mutate_functions(rng, files):
    """Return a copy of `files`, which are lists of functions, with functions added, deleted, edited and moved."""
    files = [list(functions) for functions in files]
    for _ in range(rng.randint(1, 8)):
        source_file, target_file = rng.choice(files), rng.choice(files)
        if source_file and rng.random() < 0.7:
            function = source_file.pop(rng.randrange(len(source_file)))
        else:
            function = generate_function(rng)
        if rng.random() < 0.5:
            index = rng.randrange(len(function))
            inserted_lines = [b"  edited();"] * rng.randint(0, 2)
            function = [*function[:index], *inserted_lines, *function[index + rng.randint(0, 3) :]]
        if rng.random() < 0.85:
            target_file.insert(rng.randint(0, len(target_file)), function or generate_function(rng))
    return files


def generate_change(seed):
    """Return the old and the new lines of three files."""
    rng = random.Random(seed)
    old_functions = [[generate_function(rng) for _ in range(rng.randint(0, 5))] for _ in range(3)]
    new_functions = mutate_functions(rng, old_functions)
    old_files = [list(chain.from_iterable(functions)) for functions in old_functions]
    new_files = [list(chain.from_iterable(functions)) for functions in new_functions]
    return old_files, new_files


@pytest.mark.parametrize("seed", range(30))
def test_applying_all_chunks_reproduces_the_new_file(seed):
    old_files, new_files = generate_change(seed)
    for file_id, file_diff in diff_files(old_files, new_files).items():
        assert apply_chunks(file_diff, old_files[file_id], new_files[file_id]) == new_files[file_id]


@pytest.mark.parametrize("seed", range(30))
def test_chunk_line_ranges_do_not_overlap(seed):
    for file_diff in diff_files(*generate_change(seed)).values():
        line_ranges = [file_diff.get_line_range(chunk) for chunk in file_diff.chunks if chunk.added_count]
        chunks_per_line = Counter(line for first, last in line_ranges for line in range(first, last + 1))
        assert max(chunks_per_line.values(), default=1) == 1


@pytest.mark.parametrize("seed", range(20))
def test_new_code_is_split_at_function_and_statement_boundaries(seed):
    rng = random.Random(seed)
    new_lines = [line for _ in range(6) for line in generate_function(rng)]
    for chunk in split_new_file(new_lines):
        (hunk_range,) = chunk.hunk_ranges
        lines = [line for number in hunk_range.added_lines if (line := new_lines[number - 1])]
        assert lines[-1].endswith((b";", b"}")) and len(lines) <= 60
        assert sum(line.startswith(b"int f") for line in lines) <= 1
        assert sum(line.count(b"(") - line.count(b")") for line in lines) == 0


def list_chunk_lines(old_text, new_text, path="a.py"):
    """Return the first line, the last line and the number of changed lines of each chunk."""
    diff = diff_texts({path: old_text}, {path: new_text})[path]
    return [(*diff.get_line_range(chunk), chunk.added_count + chunk.removed_count) for chunk in diff.chunks]


def format_function(name, line_count):
    return f"def {name}():\n" + "".join(f"    {name}_step({index})\n" for index in range(1, line_count))


def test_distant_edits_of_one_function_are_one_chunk():
    old_text = format_function("first", 50) + format_function("second", 10)
    new_text = old_text.replace("step(2)", "step(-2)").replace("step(49)", "step(-49)")
    assert list_chunk_lines(old_text, new_text) == [(3, 50, 4), (53, 53, 2)]


def test_new_function_is_one_chunk_with_several_feature_units():
    new_text = "import os\n\n\n" + format_function("run", 58)
    [chunk] = diff_texts({"a.py": "import os\n"}, {"a.py": new_text})["a.py"].chunks
    assert (chunk.added_count, len(chunk.hunk_ranges), len(chunk.units)) == (60, 1, 2)


def test_new_file_is_one_chunk_up_to_80_lines():
    text = "import os\n" + format_function("first", 40) + format_function("second", 39)
    assert list_chunk_lines("", text) == [(1, 80, 80)]
    assert list_chunk_lines("", text + "    os.sync()\n") == [(2, 41, 40), (42, 81, 41)]


def test_long_function_is_split_between_outer_statements():
    statement = "    if ready({0}):\n        send(\n            {0},\n        )\n        log({0})\n"
    text = "def run():\n" + "".join(map(statement.format, range(30)))
    chunks = list_chunk_lines("", text)
    assert 3 <= len(chunks) <= 5 and max(size for _, _, size in chunks) <= 60
    assert all(text.splitlines()[first - 1].startswith("    if ") for first, _, _ in chunks[1:])


@pytest.mark.parametrize(
    ("path", "old_imports", "new_imports", "function"),
    [
        ("a.py", "import os\n", "import os\nimport shutil\n", "def {}():\n    {}\n"),
        (
            "a.py",
            "from a import (\n    b,\n)\n",
            "from a import (\n    b,\n    shutil,\n)\n",
            "def {}():\n    {}\n",
        ),
        (
            "a.go",
            'package a\nimport (\n\t"os"\n)\n',
            'package a\nimport (\n\t"os"\n\t"shutil"\n)\n',
            "func {}() {{\n\t{}\n}}\n",
        ),
        ("a.js", "", 'const shutil = require("shutil");\n', "function {}() {{\n  {};\n}}\n"),
    ],
)
def test_import_joins_the_chunk_that_uses_it(path, old_imports, new_imports, function):
    old_text = old_imports + function.format("first", "open(1)") + function.format("second", "open(2)")
    new_text = new_imports + function.format("first", "open(3)") + function.format("second", "shutil.copy(2)")
    first_chunk, second_chunk = list_chunk_lines(old_text, new_text, path)
    assert (first_chunk[2], second_chunk[2]) == (2, 3) and first_chunk[1] < second_chunk[0]


def test_import_that_rebinds_a_name_is_a_chunk_of_its_own():
    old_text = "from json import loads\n\n\ndef read():\n    return loads(1)\n\n\ndef size():\n    return 1\n"
    new_text = old_text.replace("json", "pickle").replace("return 1", "return 2")
    assert list_chunk_lines(old_text, new_text) == [(1, 1, 2), (9, 9, 2)]


@pytest.mark.parametrize(
    ("path", "old_text", "new_text"),
    [
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
        ("Makefile", "a:\n\tb\n\tc=d\n", "a:\n\tb\nc=d\n"),
        ("a.sh", 'rm -r "$a"/tmp\n', 'rm -r "$a" /tmp\n'),
        ("a.c", "void f() {\n  a();\n  b();\n}\n", "void f() {\n  b();\n  a();\n}\n"),
    ],
)
@pytest.mark.parametrize("detailed", [True, False], ids=["ranked change", "window"])
def test_changed_nesting_spacing_or_order_is_scored_as_code(path, old_text, new_text, detailed):
    old_lines, new_lines = old_text.encode().splitlines(), new_text.encode().splitlines()
    extension = path.rpartition(".")[2] if "." in path else f"d/{path}"
    [chunk] = diff_files([old_lines], [new_lines], extension, detailed)[0].chunks
    assert chunk.collapse_reason is None and chunk.written_count == 1 and chunk.exposure > 10


def test_long_markup_is_split_at_outer_tags():
    new_lines = [
        line for index in range(100) for line in (b"<item>", b"  <name>%d</name>" % index, b"</item>")
    ]
    chunks = split_new_file(new_lines)
    assert max(chunk.added_count for chunk in chunks) <= 60
    first_lines = {new_lines[chunk.hunk_ranges[0].new_start - 1] for chunk in chunks}
    assert first_lines <= {b"<item>", b"</item>"}


@pytest.mark.parametrize(
    ("old_body", "new_body", "expected"),
    [
        (b"  if(!p)\n    return 0;", b"", True),
        (b"  if(p && size < LIMIT)", b"  if(p)", True),
        (b"  if(allowed) {\n    send();\n  }", b"  send();", True),
        (b"  if(p)\n    log(p);\n  return 0;", b"", False),
        (b"  if(size < LIMIT)", b"  if(size <= LIMIT)", False),
    ],
)
def test_removes_check_is_set_when_a_guard_condition_is_deleted(old_body, new_body, expected):
    old_lines, new_lines = (
        [b"void f(void) {", *body.splitlines(), b"  done();", b"}"] for body in (old_body, new_body)
    )
    assert diff_files([old_lines], [new_lines])[0].chunks[0].removes_check == expected
