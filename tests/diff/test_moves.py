"""Moved and repeated code is collapsed only where that is proved."""

import _pydecimal
import random
import re
from pathlib import Path

import pytest

from diff.function_samples import SAMPLES
from diff.test_chunking import apply_chunks, diff_texts
from jitrisk.languages.functions import find_enclosing_functions
from jitrisk.languages.registry import detect_language, list_file_patterns


def list_expanded_lines(old_files, new_files, use_parser=True):
    """Return the lines of the chunks that are not collapsed, stripped and with their sign."""
    lines = []
    for path, diff in diff_texts(old_files, new_files, use_parser).items():
        old_lines, new_lines = old_files.get(path, "").splitlines(), new_files[path].splitlines()
        assert apply_chunks(diff, old_lines, new_lines) == new_lines
        for chunk in diff.chunks:
            for hunk_range in () if chunk.collapse_reason else chunk.hunk_ranges:
                lines += ["-" + old_lines[line - 1].strip() for line in hunk_range.removed_lines]
                lines += ["+" + new_lines[line - 1].strip() for line in hunk_range.added_lines]
    return [line for line in lines if line[1:]]


def find_line(lines, word):
    return next(index for index, line in enumerate(lines) if word in line)


def get_indent(line):
    return line.removesuffix(line.lstrip())


def mutate_operator(lines):
    index = find_line(lines, " + 1")
    lines[index] = lines[index].replace(" + 1", " - 1")
    return lines[index]


def mutate_order(lines):
    index = find_line(lines, "write_")
    lines[index : index + 2] = lines[index + 1], lines[index]
    return lines[index]


def mutate_nesting(lines):
    """Move `record` into the block above it, and indent it."""
    target_index = find_line(lines, "release_") + 1
    statement = lines.pop(find_line(lines, "record_"))
    lines.insert(target_index, get_indent(lines[target_index - 1]) + statement.lstrip())
    return statement


def mutate_brace(lines):
    """Close the block one line earlier, and reindent nothing unless the indentation is what closes it."""
    index = find_line(lines, "release_")
    statement = lines[index]
    if "record_" in lines[index + 1]:
        lines[index] = get_indent(lines[index + 1]) + statement.lstrip()
    else:
        lines[index : index + 2] = lines[index + 1], statement
    return statement


def delete_statement(lines):
    return lines.pop(find_line(lines, "prepare_"))


def move_function(extension, rng, mutate):
    """Return the old files, the new files and the mutated line of a change that moves one function."""
    sample = SAMPLES[extension]
    paths = [f"a.{extension}", f"b.{extension}"]
    functions = [
        [sample.function.replace("NAME", f"{path[0]}{index}") for index in range(6)] for path in paths
    ]

    def render_files():
        return {
            path: sample.prologue + "\n".join(texts) + sample.epilogue
            for path, texts in zip(paths, functions, strict=True)
        }

    old_files = render_files()
    old_index = rng.randrange(6)
    lines = functions[0].pop(old_index).splitlines()
    mutated_line = mutate(lines) if mutate else ""
    target = functions[0 if sample.is_class_member or rng.random() < 0.5 else 1]
    new_index = rng.choice([index for index in range(6) if abs(index - old_index) > 1])
    target.insert(new_index, "\n".join(lines) + "\n")
    return old_files, render_files(), mutated_line.strip()


def test_every_grammar_has_a_sample():
    def list_packages(paths):
        return {grammar.package for path in paths if (grammar := detect_language(path).grammar)}

    assert list_packages(f"a.{extension}" for extension in SAMPLES) == list_packages(list_file_patterns())


@pytest.mark.parametrize("extension", SAMPLES)
def test_unchanged_function_is_collapsed_at_both_ends(extension):
    rng = random.Random(extension)
    for _ in range(3):
        assert list_expanded_lines(*move_function(extension, rng, None)[:2]) == []


@pytest.mark.parametrize("extension", SAMPLES)
@pytest.mark.parametrize(
    "mutate", [mutate_operator, mutate_order, mutate_nesting, mutate_brace, delete_statement]
)
def test_line_mutated_during_a_move_is_expanded_and_the_rest_is_not(extension, mutate):
    rng = random.Random(f"{extension} {mutate.__name__}")
    for _ in range(2):
        old_files, new_files, mutated_line = move_function(extension, rng, mutate)
        expanded_lines = list_expanded_lines(old_files, new_files)
        assert ("-" if mutate is delete_statement else "+") + mutated_line in expanded_lines
        assert len(expanded_lines) <= 6 and not any("flush_" in line for line in expanded_lines)


@pytest.mark.parametrize("extension", sorted(SAMPLES.keys() - {"tf"}))
def test_function_that_moves_into_another_is_expanded(extension):
    sample = SAMPLES[extension]
    first, second, moved = (sample.function.replace("NAME", name) for name in ("first", "second", "moved"))
    lines = first.splitlines(keepends=True)
    if extension == "py":
        moved_lines = [f"    {line}" for line in moved.splitlines(keepends=True)]
    else:
        moved_lines = moved.splitlines(keepends=True)
    old_text, new_text = first + second + moved, "".join(lines[:2] + moved_lines + lines[2:]) + second
    files = [{f"a.{extension}": sample.prologue + text + sample.epilogue} for text in (old_text, new_text)]
    assert sum("write_moved" in line for line in list_expanded_lines(*files)) == 2


DECIMAL_SOURCE = Path(_pydecimal.__file__).read_text(encoding="utf-8")


def test_large_block_of_real_methods_is_one_move():
    start, end, target = (
        DECIMAL_SOURCE.index(f"    def {name}(") for name in ("__neg__", "__floordiv__", "logical_and")
    )
    text = DECIMAL_SOURCE
    new_text = text[:start] + text[end:target] + text[start:end] + text[target:]
    chunks = diff_texts({"a.py": text}, {"a.py": new_text})["a.py"].chunks
    line_count = text[start:end].count("\n")
    assert [(chunk.collapse_reason, chunk.removed_count, chunk.added_count) for chunk in chunks] == [
        ("moved", line_count, 0),
        ("moved", 0, line_count),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_real_method_mutated_during_a_move_shows_the_mutated_line(seed):
    rng = random.Random(seed)
    text = DECIMAL_SOURCE[DECIMAL_SOURCE.index("    def _fix(") : DECIMAL_SOURCE.index("    def fma(")]
    lines = ["class Decimal:\n", *text.splitlines(keepends=True)]
    old_text = "".join(lines)
    methods = find_enclosing_functions("a.py", old_text.encode(), range(1, len(lines)))
    statement_lines = [
        index
        for index, line in enumerate(lines[: methods[-1].first_line - 1])
        if re.match(r" {12,}return ", line)
    ]
    index = rng.choice(statement_lines)
    lines[index] = rng.choice([lines[index][4:], lines[index].replace("return ", "return not ")])
    _, first_line, last_line = next(method for method in methods if method.last_line > index)
    new_lines = lines[: first_line - 1] + lines[last_line:] + lines[first_line - 1 : last_line]
    assert "+" + lines[index].strip() in list_expanded_lines({"a.py": old_text}, {"a.py": "".join(new_lines)})


def format_calls(name, count=8, end=""):
    return "".join(f"{name}({index}){end}\n" for index in range(count))


PYTHON_FUNCTION = "def load(path):\n    text = read(path)\n    return parse(text)\n"
RUBY_METHOD = "def load(path)\n  text = read(path)\n  parse(text)\nend\n"
C_FUNCTION = "int load(char *path)\n{\n  char *text = read(path);\n  return parse(text, LIMIT);\n}\n"
JAVASCRIPT_FUNCTION = "const load = (path) => {\n  const text = read(path);\n  return parse(text);\n};\n"
PADDING = {
    "py": "def pad():\n" + format_calls("    step"),
    "rb": "def pad\n" + format_calls("  step") + "end\n",
    "c": "void pad(void)\n{\n" + format_calls("  step", end=";") + "}\n",
    "js": "function pad() {\n" + format_calls("  step", end=";") + "}\n",
    "go": "func pad() {\n" + format_calls("\tstep") + "}\n",
    "lua": "function pad()\n" + format_calls("  step") + "end\n",
}


@pytest.mark.parametrize(
    ("extension", "definition", "crossed_code", "is_collapsed"),
    [
        ("py", PYTHON_FUNCTION, "LIMIT = compute(1)\n", True),
        ("py", PYTHON_FUNCTION, "def main():\n    load(1)\n", True),
        ("py", "@functools.cache\n" + PYTHON_FUNCTION, "", True),
        ("py", PYTHON_FUNCTION, "CONFIG = load(1)\n", False),
        ("py", PYTHON_FUNCTION, "def main():\n    load(1)\nmain()\n", False),
        ("py", PYTHON_FUNCTION, "def load():\n    pass\n", False),
        ("py", PYTHON_FUNCTION, "from fast import load\n", False),
        ("py", PYTHON_FUNCTION, "class Reader:\n    loader = load\n", False),
        ("py", '@app.route("/a")\n' + PYTHON_FUNCTION, "", False),
        ("py", PYTHON_FUNCTION.replace("(path):", "(path=ROOT):"), "ROOT = 2\n", False),
        ("rb", RUBY_METHOD, "", True),
        ("rb", RUBY_METHOD, "private\n", False),
        ("rb", RUBY_METHOD, "alias_method :open, :load\n", False),
        ("js", JAVASCRIPT_FUNCTION, "", True),
        ("js", JAVASCRIPT_FUNCTION, "app.use(load);\n", False),
        ("js", JAVASCRIPT_FUNCTION.replace("= (path)", "= register((path)").replace("};", "});"), "", False),
        (
            "lua",
            "local function load(path)\n  return read(path)\nend\n",
            "function main()\n  load(1)\nend\n",
            False,
        ),
        ("c", C_FUNCTION, "int main(void)\n{\n  return load(0);\n}\n", True),
        ("c", C_FUNCTION, "#undef LIMIT\n#define LIMIT 2\n", False),
        ("c", C_FUNCTION, "#ifdef DEBUG\n", False),
        ("go", "func (a *A) Close() {\n\ta.flush()\n}\n", "func (b *B) Close() {\n\tb.sync()\n}\n", True),
        ("go", "func init() {\n\tconnect()\n}\n", "func init() {\n\tmigrate()\n}\n", False),
    ],
)
def test_definition_is_collapsed_only_if_its_order_has_no_effect(
    extension, definition, crossed_code, is_collapsed
):
    path, other_code = f"a.{extension}", crossed_code + PADDING[extension]
    upper, lower = {path: definition + other_code}, {path: other_code + definition}
    expected_count = 0 if is_collapsed else 2 * definition.count("\n")
    assert len(list_expanded_lines(upper, lower)) == len(list_expanded_lines(lower, upper)) == expected_count


def test_method_that_changes_its_class_is_expanded():
    method = "    def close(self):\n        self.flush()\n        self.release()\n"
    first, second = (
        "class First:\n" + format_calls("    a = f"),
        "class Second:\n" + format_calls("    b = g"),
    )
    assert len(list_expanded_lines({"a.py": first + method + second}, {"a.py": first + second + method})) == 6
    assert (
        len(
            list_expanded_lines(
                {"a.py": first + method, "b.py": first}, {"a.py": first, "b.py": first + method}
            )
        )
        == 6
    )


@pytest.mark.parametrize(
    ("path", "block"),
    [
        ("a.yml", "- name: {0}\n  run: make {0}\n  if: ready_{0}\n  shell: {0}sh\n"),
        ("Makefile", "{0}:\n\tmkdir {0}\n\tcc -o {0}\n\tstrip {0}\n"),
        ("a.sh", "cd {0}\nmake {0}\nrm -r {0}\ntouch {0}\n"),
        ("a.pl", "for (@{0}) {{\n  check_{0}($_);\n  send_{0}($_);\n}}\n"),
        ("a.js", "app.use(function {0}(request) {{\n  check_{0}(request);\n  send_{0}(request);\n}});\n"),
    ],
)
def test_reordered_statements_are_expanded_at_both_ends(path, block):
    first, second, third = map(block.format, ("one", "two", "three"))
    assert len(list_expanded_lines({path: first + second + third}, {path: second + third + first})) == 8


@pytest.mark.parametrize(
    ("path", "function", "use_parser"),
    [
        ("a.pl", "sub load {\n  my $text = read(shift);\n  return parse($text);\n}\n", True),
        ("a.c", C_FUNCTION.replace("return", "return @"), True),
        ("a.c", C_FUNCTION, False),
        ("a.py", PYTHON_FUNCTION, False),
    ],
)
def test_without_a_valid_tree_only_equal_bytes_are_collapsed(path, function, use_parser):
    old_files = {f"old/{path}": function}
    assert list_expanded_lines(old_files, {path: function}, use_parser) == []
    expanded_lines = list_expanded_lines(old_files, {path: function.replace("return", " return")}, use_parser)
    assert len(expanded_lines) == function.count("\n")


def test_function_that_is_reformatted_during_a_move_is_collapsed():
    new_function = (
        C_FUNCTION.replace("  ", "\t").replace("text, ", "text,\n\t\t").replace("{\n", "{\n\t/* Read. */\n")
    )
    assert list_expanded_lines({"a.c": C_FUNCTION}, {"b.c": new_function}) == []


def test_guard_deleted_during_a_move_from_a_deleted_file_is_marked_at_the_destination():
    old_function = PYTHON_FUNCTION.replace("    return", "    assert text\n    return")
    assert list_expanded_lines({"a.py": old_function}, {"b.py": PYTHON_FUNCTION}) == ["+return parse(text)"]


@pytest.mark.parametrize(("module", "expected"), [("json", []), ("pickle", ["+from pickle import parse"])])
def test_import_of_moved_code_is_collapsed_only_if_it_is_the_same(module, expected):
    old_files = {"a.py": f"from json import parse\n{PADDING['py']}{PYTHON_FUNCTION}"}
    new_files = {"a.py": PADDING["py"], "b.py": f"from {module} import parse\n{PYTHON_FUNCTION}"}
    assert list_expanded_lines(old_files, new_files) == expected


@pytest.mark.parametrize(
    ("extension", "old_text", "new_text", "other_new_text"),
    [
        (
            "py",
            "with lock:\n    a()\n    flush()\n",
            "with lock:\n    a()\n    sync()\n",
            "with lock:\n    a()\nsync()\n",
        ),
        ("yml", "a:\n  b: 1\n  old: 2\n", "a:\n  b: 1\n  new: 2\n", "a:\n  b: 1\nnew: 2\n"),
        ("sh", "rm old\n", 'rm "$a"/b\n', 'rm "$a" /b\n'),
        ("js", 'send("a");\n', 'send("b c");\n', 'send("b_c");\n'),
        (
            "c",
            "void f() {\n if (a) {\n b();\n }\n}\n",
            "void f() {\n if (a) {\n b();\n c();\n }\n}\n",
            "void f() {\n if (a) {\n b();\n }\n c();\n}\n",
        ),
    ],
)
def test_edits_are_the_same_only_with_equal_nesting_and_spacing(
    extension, old_text, new_text, other_new_text
):
    paths = [f"{name}.{extension}" for name in "abc"]
    diffs = diff_texts(
        dict.fromkeys(paths, old_text), dict(zip(paths, (new_text, new_text, other_new_text), strict=True))
    )
    first_hash, second_hash, other_hash = (diffs[path].chunks[0].detail.edit_hash for path in paths)
    assert first_hash == second_hash != other_hash
