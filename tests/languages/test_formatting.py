"""`is_formatting_only` for each language that has a grammar."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.languages.formatting import is_formatting_only
from languages.change_markers import expand_markers

SAMPLES = {
    "a.py": "import os\n\n# note\ndef f(a, b):\n    if a < b:\n        return 'x y'\n    return g(a, b)\n",
    "A.java": 'class A {\n  // note\n  S f(int a, int b) {\n    return a < b ? "x y" : g(a, b);\n  }\n}\n',
    "a.js": "// note\nfunction f(a, b) {\n  return a < b ? 'x y' : g(a, b)\n}\n",
    "a.ts": "// note\nfunction f(a: number, b: number) {\n  return a < b ? `x y` : g(a, b)\n}\n",
    "a.tsx": "// note\nconst f = (a: number, b: number) => a < b ? <p>x y</p> : g(a, b)\n",
    "a.go": 'package p\n\n// note\nfunc f(a, b int) string {\n\tif a < b {\n\t\treturn "x y"\n\t}\n'
    "\treturn g(a, b)\n}\n",
    "a.rs": '/// note\nfn f(a: u8, b: u8) -> S {\n    if a < b { "x y" } else { g(a, b) }\n}\n',
    "a.c": '#include <a.h>\n/* note */\nchar *f(int a, int b)\n{\n  return a < b ? "x y" : g(a, b);\n}\n',
    "a.cpp": '// note\nauto A::f(int a, int b) {\n  return a < b ? R"(" x y)" : g(a, b);\n}\n',
    "a.cs": 'class A {\n  /// note\n  S F(int a, int b) {\n    return a < b ? @"x y" : g(a, b);\n  }\n}\n',
    "a.rb": "# note\ndef f(a, b)\n  return 'x y' if a < b\n  g(a, b)\nend\n",
    "a.php": '<?php\n// note\nfunction f($a) {\n  return a < b ? "x y" : g(a, b);\n}\n',
    "a.kt": '// note\nfun f(a: A, b: B): S {\n  return if (a < b) "x y" else g(a, b)\n}\n',
    "a.swift": '// note\nfunc f(a: A, b: B) -> S {\n  return a < b ? "x y" : g(a, b)\n}\n',
    "a.scala": '// note\ndef f(a: A, b: B) = {\n  if (a < b) "x y" else g(a, b)\n}\n',
    "a.m": '#import <a.h>\n// note\nid f(int a, int b) {\n  return a < b ? @"x y" : g(a, b);\n}\n',
    "a.ex": "# note\ndef f(a, b) do\n  if a < b, do: ~s(x y), else: g(a, b)\nend\n",
    "a.lua": "-- note\nfunction f(a, b)\n  return a < b and [[x y]] or g(a, b)\nend\n",
    "a.tf": '# note\nlocals {\n  f = a < b ? "x y" : g(a, b)\n}\n',
    "a.zig": '// note\nfn f(a: u8, b: u8) S {\n    return if (a < b) "x y" else g(a, b);\n}\n',
}


def check_formatting_only(path, old_source, new_source):
    """Return the result of `is_formatting_only`, and assert that swapping the versions does not change it."""
    assert old_source != new_source
    result = is_formatting_only(path, old_source.encode(), new_source.encode())
    assert result == is_formatting_only(path, new_source.encode(), old_source.encode())
    return result


@pytest.mark.parametrize("path", SAMPLES)
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("note", "a better note", True),
        ("g(a, b)", "g(a,\n        b)", True),
        ("g(a, b)", "g( a,b )", True),
        ("\n", "\r\n", True),
        ("\n", "  \n\n", True),
        ("a < b", "a <= b", False),
        ("x y", "x  y", False),
        ("g(a, b)", "g(b, a)", False),
        ("note", "NOLINT", False),
        ("note", "note \u202e", False),
        ("note", "note\rrun()", False),
    ],
)
def test_common_edit_has_the_same_result_in_every_language(path, old, new, expected):
    assert check_formatting_only(path, SAMPLES[path], SAMPLES[path].replace(old, new)) is expected


# In each source, «old|new» marks the change.
CODE_CHANGES = [
    ("a.py", "if a:\n    b()\n«    |»c()\n"),
    ("a.py", "if a:\n    b()\n«    |  »c()\n"),
    ("a.py", "if a:\n    b()\n«    |\t»c()\n"),
    ("a.py", "«| »a = 1\n"),
    ("a.py", "a = 1 +« |\n»2\n"),
    ("a.py", 'def f():\n    """«Old|New»."""\n'),
    ("a.py", 'a = f"{b«| »=}"\n'),
    ("a.py", "#!/usr/bin/python«2|3»\na = 1\n"),
    ("a.py", "«|\n»#!/usr/bin/python\na = 1\n"),
    ("a.py", "«|# one\n# two\n»# coding: latin-1\na = 1\n"),
    ("a.py", "a = b«|  # type: ignore»\n"),
    ("a.py", "a = f(b,« |\n  »c)  # noqa\n"),
    ("a.py", '# /// script\n# dependencies = ["«a|b»"]\n# ///\na = 1\n'),
    ("a.py", "«|# »check()\nrun()\n"),
    ("a.py", "def f(:\n    pass  # «old|new»\n"),
    ("a.yml", "a:\n  b: 1\n«  |»c: 2\n"),
    ("a.sh", "# «old|new»\n"),
    ("a.js", "function f() { return« |\n»1 }\n"),
    ("a.js", "function f() { return /*« |\n»*/ 1 }\n"),
    ("a.js", "a«\n++| ++\n»b\n"),
    ("a.js", "function f() { throw« |\n»e }\n"),
    ("a.js", "a = `x\n«| »y ${b}`\n"),
    ("a.js", "a = /x«| » y/\n"),
    ("a.js", "a = «|/*#__PURE__*/ »f()\n"),
    ("a.js", 'import(/* webpackChunkName: "«a|b»" */ "c")\n'),
    ("a.js", "/** @param {«string|number»} a */\nfunction f(a) {}\n"),
    ("a.js", "// eslint-disable-next-line\n«|\n»f()\n"),
    ("a.jsx", "a = <p><b>x</b>«| »<i>y</i></p>\n"),
    ("a.ts", '/// <reference path="«a|b».ts" />\nf()\n'),
    ("a.ts", "// @ts-ignore\nf(a,« |\n»b)\n"),
    ("a.ts", "type A = `a«| »${B}`\n"),
    ("a.ts", "/** Text.«| @internal» */\nexport const a = 1\n"),
    ("a.go", "//go:build «linux|darwin»\n\npackage p\n"),
    ("a.go", "//«| »go:build linux\n\npackage p\n"),
    ("a.go", "// +build linux\n«\n|»package p\n"),
    ("a.go", 'package p\n\n// int f() { return «1|2»; }\nimport "C"\n'),
    ("a.go", "package p\n\nfunc Example() {\n\tf()\n\t// Output:\n\t// «1|2»\n}\n"),
    ("a.go", "package p\n\nvar a = f(b«|\n»)\n"),
    ("a.go", 'package p\n\ntype A struct {\n\tB int `json:«| »"b"`\n}\n'),
    ("a.rs", "«|#[inline]\n»fn f() {}\n"),
    ("a.rs", "#[cfg(«unix|windows»)]\nfn f() {}\n"),
    ("a.rs", "/// ```\n/// assert!(«a|b»);\n/// ```\nfn f() {}\n"),
    ("a.rs", "/// Text.\n///\n///     assert!(«a|b»);\nfn f() {}\n"),
    ("a.rs", "/**\n```\nassert!(«a|b»);\n```\n*/\nfn f() {}\n"),
    ("a.rs", "#[derive(Parser)]\nstruct A {\n    /// «Old|New» help\n    b: u8,\n}\n"),
    ("a.rs", "m!(a «=>|= >» b);\n"),
    ("a.rs", "const S: &str = stringify!(«a+b|a + b»);\n"),
    ("a.rs", 'const A: &str = r#"«| »a"#;\n'),
    ("a.c", "#define A «1|2»\n"),
    ("a.c", "#define F«| »(a) a\n"),
    ("a.c", "#define A 1« |\n»int b;\n"),
    ("a.c", "#define A 1 «\\|»\nint b;\n"),
    ("a.c", "#if«|n»def A\nint b;\n#endif\n"),
    ("a.c", '#define U "http://«a|b»"\n'),
    ("a.c", "#include <a//«b|c».h>\n"),
    ("a.c", "// note«| \\»\nint a;\n"),
    ("a.c", 'int a = included < sizeof "> // «x|y»";\n'),
    ("a.c", "// note«| ??/»\nint a;\n"),
    ("a.c", "int a = b +«| »+ c;\n"),
    ("a.c", "int a«/**/|»b;\n"),
    ("a.c", "char *a = STR(b«| »+c);\n"),
    ("a.c", 'char a = \'"\'; char *b = "/* «x|y» */";\n'),
    ("a.c", "void f() { switch(a) { case 1: b(); «/* FALLTHROUGH */|» case 2: c(); } }\n"),
    ("a.c", "int f( { /* «old|new» */\n"),
    ("a.cpp", 'auto a = R"x(\n// «old|new»\n)x";\n'),
    ("a.cpp", "int a = 1'0; auto b = \"'// «old|new»\";\n"),
    ("A.java", "class A { // note«| \\u000a int b;»\n}\n"),
    ("A.java", 'class A { String b = """\n  «| »x\n  """; }\n'),
    ("A.java", "/** Text.«| @deprecated» */\nclass A {}\n"),
    ("a.cs", "#if «A|B»\nclass A {}\n#endif\n"),
    ("a.cs", 'class A { string b = $"{c}«| »"; }\n'),
    ("a.rb", "# frozen_string_literal: «true|false»\na = 1\n"),
    ("a.rb", "size -«| »1\n"),
    ("a.rb", "f«| »(a).b\n"),
    ("a.rb", "a« |\n»+ b\n"),
    ("a.rb", "a = <<X\n«|\n»  b\nX\n"),
    ("a.rb", "a = <<X\n  # «old|new»\nX\n"),
    ("a.rb", "a = <<X\nb\nX«| »\nc\n"),
    ("a.rb", "a = %w[b«| »c]\n"),
    ("a.rb", "a = 1\n__END__\n«|\n»b\n"),
    ("a.rb", "a = 1\n«| »__END__\nb\n"),
    ("a.rb", "«| »=begin\na\n=end\nb\n"),
    ("a.rb", "a\n«|\n»  .b\n"),
    ("a.php", "<?php«|/* note */» f();\n"),
    ("a.php", "<?php $a = (int«|\n») $b;\n"),
    ("a.php", "«|\n»<?php f();\n"),
    ("a.php", "<?php f(); ?>\n«|\n»"),
    ("a.php", "<?php f(); ?>«| »<b><?php g();"),
    ("a.php", "<?php f(); // a «|?> b»\n"),
    ("a.php", '<?php\n/**\n * @Route(\n *   "/«a|b»")\n */\nfunction f() {}\n'),
    ("a.php", "<?php\n$a = <<<X\n«| »b\nX;\n"),
    ("a.kt", "val a = b« |\n»- c\n"),
    ("a.kt", "fun f() {\n  return« |\n»a\n}\n"),
    ("a.kt", "val a = f«|\n»(b)\n"),
    ("a.kt", "val a = b« /*\n*/ |\n»- c\n"),
    ("a.kt", "fun f() {\n  return«| »@a b\n}\n"),
    ("a.kt", 'val a = """\n«| »b ${c}\n"""\n'),
    ("a.kt", "fun `a «| »b`() {}\n"),
    ("a.kt", "/* a «|/* »*/\nval b = 1\n// */\n"),
    ("a.swift", "let a = b -« |»c\n"),
    ("a.swift", "let a = b«| »?.c\n"),
    ("a.swift", "let a = f«|\n»(b)\n"),
    ("a.swift", 'let a = """\n  b\n«  | »"""\n'),
    ("a.swift", "let a = #/b «| »c/#\n"),
    ("a.swift", "/* a «|/* »*/\nlet b = 1\n// */\n"),
    ("a.swift", "// swift-tools-version: 5.«8|9» is the minimum\nlet a = 1\n"),
    ("a.scala", "def f =\n  if a then\n    b()\n«    |  »c()\n"),
    ("a.scala", "val a = f\n«|\n»{ b }\n"),
    ("a.scala", "val a = b +\n«|\n»  c\n"),
    ("a.scala", 'val a = s«| »"b"\n'),
    ("a.scala", "val a = <b>c «| »d</b>\n"),
    ("a.scala", "//> using scala «2|3»\nval a = 1\n"),
    ("a.ex", "f -«| »1\n"),
    ("a.ex", "f«| »[1]\n"),
    ("a.ex", "a« |\n»- b\n"),
    ("a.ex", 'a = :"b «| »c"\n'),
    ("a.ex", 'a = ~S"""\n«|  »b\n"""\n'),
    ("a.ex", '@doc """\n# «old|new»\n"""\ndef f, do: 1\n'),
    ("a.lua", "a = [[\n«| »b]]\n"),
    ("a.lua", "a = b -« |»- c\n"),
    ("a.lua", "--«|-»[[\nf()\n--]]\n"),
    ("a.lua", "---@param a «B|C» the value\nfunction f(a) end\n"),
    ("a.tf", "a = b« - |-»c\n"),
    ("a.tf", "a = 1«\n| »b = 2\n"),
    ("a.tf", "a { b = 1« |\n»}\n"),
    ("a.tf", "a = <<X\n«| »b\nX\n"),
    ("a.tf", "a = <<X\n# «old|new»\nX\n"),
    ("a.tf", 'a = "${b}«| »${c}"\n'),
    ("a.zig", "const a =\n  \\\\b«| »\n;\n"),
    ("a.zig", "// zig fmt: «on|off»\nconst a = 1;\n"),
    ("a.m", "a = [1 -«| »1];\n"),
    ("a.m", "a // «N|Sqrt»\n"),
    ("a.sh", "a=«| »b\n"),
    ("a.vue", "<p>«a|b»</p>\n<script>\nf()\n</script>\n"),
    ("a.svelte", "<script>\nf()\n</script>\n<b>a</b>«| »<b>c</b>\n"),
]
FORMATTING_CHANGES = [
    ("a.kt", "val a = f(«|\n  »b,« |\n  »c«|\n»)\n"),
    ("a.swift", "/// «Old|New».\nfunc f() {\n«  |    »g(a,«| »b)\n}\n"),
    ("a.scala", "object A {\n  def f = g()\n«|\n  // A note.\n»  def h = 1\n}\n"),
    ("a.tf", "a«|  » = [«|\n  »1«|\n»]\n"),
    ("a.py", "def f():\n    a()\n«|    # done\n»\ndef g():\n    b()\n"),
    ("a.py", "«|# Licence\n\n»import a\n"),
    ("a.py", "«|# only a comment\n»"),
    ("a.py", "#!/usr/bin/python\n# «2023|2024»\nimport a\n"),
    ("a.py", "a = (\n    'b'  # «old|new»\n    'c'\n)\n"),
    ("a.py", "a«=| = »-1\n"),
    ("a.js", "a«|\n  ».b()«|\n  ».c()\n"),
    ("a.ts", "/**\n * «Old|New».\n * @param a - «x|y»\n */\nfunction f(a: A) {}\n"),
    ("a.go", "// Copyright «2023|2024»\n\n//go:build linux\n\npackage p\n"),
    ("a.go", "package p\n\ntype A struct {\n\tB« |   »int // «old|new»\n}\n"),
    ("a.rs", "/// «Old|New».\n/// ```\n/// f();\n/// ```\n/// «Old|New».\nfn f() {}\n"),
    ("a.c", "#define A 1 /* «old|new» */\n"),
    ("a.c", "API int f(void) NORETURN\n{\n  each(a, b) { c(); } /* «don't|do not» */\n}\n"),
    ("a.c", "int f(void)« |\n»{ return a«=| = »-1; }\n"),
    ("A.java", "/** «Old|New» {@link B}.\n * @param a «x|y» */\nclass A {}\n"),
    ("a.php", "<?php\n/**\n * «Old|New».\n * @param int $a\n */\nfunction f($a) {}\n"),
    ("a.rb", "def f\n«  |    »a\nend\n"),
]


@pytest.mark.parametrize(("path", "marked_source"), CODE_CHANGES)
def test_code_change_is_not_formatting_only(path, marked_source):
    assert not check_formatting_only(path, *expand_markers(marked_source))


@pytest.mark.parametrize(("path", "marked_source"), FORMATTING_CHANGES)
def test_comment_or_whitespace_change_is_formatting_only(path, marked_source):
    assert check_formatting_only(path, *expand_markers(marked_source))


@given(st.randoms(use_true_random=True))
def test_formatting_only_change_preserves_the_python_ast(rng):
    class_source = "class A:\n  x = [1,\n 2]; y = not -1\n  @d\n  def g(s): return s.a if s else f'{s} '\n"
    old_source = SAMPLES["a.py"] + class_source
    for _ in range(30):
        offset = rng.randrange(len(old_source))
        inserted_text = rng.choice(["", " ", "\n", "#", "\t", "\\\n", "\n  "])
        deleted_length = rng.randint(0, 2)
        new_source = old_source[:offset] + inserted_text + old_source[offset + deleted_length :]
        if is_formatting_only("a.py", old_source.encode(), new_source.encode()):
            assert ast.dump(ast.parse(new_source)) == ast.dump(ast.parse(old_source)), new_source


def test_change_with_invalid_utf8_is_not_formatting_only():
    assert not is_formatting_only("a.py", b"a = 1  # e\n", b"a = 1  # \xe9\n")
