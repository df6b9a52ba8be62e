"""`list_definitions`, `list_imports`, `list_calls` and `run_query`, in each parsed language."""

import pytest

from jitrisk.languages.parser import parse_source
from jitrisk.languages.structure import list_calls, list_definitions, list_imports, run_query

# The path, the source, and the kind, qualified name, first line and last line of each definition.
DEFINITION_CASES = [
    (
        "a.py",
        "@d\nclass A:\n  def f(s):\n    g = lambda: 1\n",
        "class A 1-4, method A.f 3-4, function A.f.g 4-4",
    ),
    ("A.java", "@D\nclass A {\n  @D\n  void f() {}\n}\n", "class A 1-5, method A.f 3-4"),
    ("a.js", "export const f =\n  () => 1\nlet a = 1,\n  g = () => 2\n", "function f 1-2, function g 4-4"),
    ("a.ts", "type T = 1\nclass A {\n  @d\n  f() {}\n}\n", "type T 1-1, class A 2-5, method A.f 3-4"),
    ("a.tsx", "export default function A() {\n  return <p/>\n}\n", "function A 1-3"),
    ("a.go", "package p\ntype A struct{}\nfunc (a *A) F() {}\n", "type A 2-2, method A.F 3-3"),
    (
        "a.rs",
        "#[d]\nstruct A;\nimpl A {\n  #[d]\n  fn f() {}\n}\n",
        "type A 1-2, class A 3-6, method A::f 4-5",
    ),
    ("a.c", "struct a { int b; };\nint *f(struct a c) {}\n", "type a 1-1, function f 2-2"),
    (
        "a.cpp",
        "namespace n {\ntemplate <class T>\nclass A { void f() {} };\n}\n",
        "namespace n 1-4, class A 2-3, method A::f 3-3",
    ),
    ("a.cs", "class A {\n  [D]\n  void F() {}\n}\n", "class A 1-4, method A.F 2-3"),
    (
        "a.rb",
        "module M\n  class A\n    def f; end\n  end\nend\n",
        "module M 1-5, class M.A 2-4, method M.A.f 3-3",
    ),
    ("a.php", "<?php\ntrait A {\n  function f() {}\n}\n", "class A 2-4, method A::f 3-3"),
    (
        "a.kt",
        "class A {\n  @D\n  fun f() {}\n  val p: P\n    get() = 1\n}\nval g: G = { 1 }\n",
        "class A 1-6, method A.f 2-3, method A.p 4-5, function g 7-7",
    ),
    (
        "a.swift",
        "extension A {\n  init() {}\n  var p: P { 1 }\n  var q = 1\n}\n",
        "class A 1-5, method A.init 2-2, method A.p 3-3",
    ),
    (
        "a.scala",
        "object A:\n  @d def f =\n    1\n  val g = (a: A) => a\n",
        "class A 1-4, method A.f 2-3, method A.g 4-4",
    ),
    ("a.sh", "f() {\n  function g { :; }\n}\n", "function f 1-3, function f.g 2-2"),
    (
        "a.m",
        "@implementation A\n- (void)f:(int)a g:(int)b {}\n@end\nvoid h() {}\n",
        "class A 1-3, method A.f 2-2, function h 4-4",
    ),
    ("a.h", "@interface A : B\n- (void)f;\n@end\n", "class A 1-3"),
    (
        "a.ex",
        "defmodule A.B do\n  def f(a) when a, do: 1\n  defp g do\n  end\nend\n",
        "module A.B 1-5, function A.B.f 2-2, function A.B.g 3-4",
    ),
    ("a.lua", "function A:f() end\nlocal g =\n  function() end\n", "function A.f 1-1, function g 2-3"),
    ("a.tf", 'resource "a" "b" {\n  c {\n  }\n}\n', "function resource.a.b 1-4"),
    ("a.zig", "pub const A = struct {\n  fn f() void {}\n};\n", "class A 1-3, method A.f 2-2"),
    (
        "a.vue",
        '<p>function g() {}</p>\n<script lang="ts" generic="T extends A<B>">\nfunction f(a: T) {}\n</script>\n',
        "function f 3-3",
    ),
    (
        "a.svelte",
        "<!--\n<script>function h() {}</script> -->\n<script module>function f() {}</script>\n"
        "<script>\nfunction g() {}\n</script>\n",
        "function f 3-3, function g 5-5",
    ),
]
# The path, the source, and each module with its pairs of imported name and local name.
IMPORT_CASES = [
    ("a.py", "import a.b, c as d", [("a.b", [("", "a")]), ("c", [("", "d")])]),
    (
        "a.py",
        "from ..a import b, c as d\nfrom e import *",
        [("..a", [("b", "b"), ("c", "d")]), ("e", [("*", "*")])],
    ),
    ("A.java", "import a.b.C;\nimport static a.D.*;", [("a.b", [("C", "C")]), ("a.D", [("*", "*")])]),
    ("a.js", "import a, {b, c as d} from './e'", [("./e", [("default", "a"), ("b", "b"), ("c", "d")])]),
    ("a.js", "import * as a from 'b'\nimport 'c'", [("b", [("", "a")]), ("c", [])]),
    ("a.js", "const {a, b: c} = require('d')\nf('e')", [("d", [("a", "a"), ("b", "c")])]),
    ("a.ts", "export {a as b} from 'c'\nimport d = require('e')", [("c", [("a", "b")]), ("e", [("", "d")])]),
    ("a.tsx", "import type {A} from 'b'", [("b", [("A", "A")])]),
    ("a.go", 'package p\nimport (\n"a/b/v2"\nc "d"\n)', [("a/b/v2", [("", "b")]), ("d", [("", "c")])]),
    (
        "a.rs",
        "pub use crate::{a, b::{self, c as d}};",
        [("crate", [("a", "a"), ("b", "b")]), ("crate::b", [("c", "d")])],
    ),
    ("a.c", '#include <a.h>\n#include "b/c.h"\n', [("a.h", []), ("b/c.h", [])]),
    ("a.cpp", "#include <a>\nusing b::c;", [("a", []), ("b", [("c", "c")])]),
    ("a.cs", "using A.B;\nusing C = D.E;", [("A.B", []), ("D.E", [("", "C")])]),
    ("a.rb", "require_relative 'a/b'\nputs 'c'", [("a/b", [])]),
    ("a.php", "<?php use A\\{B, C as D}; require 'e.php';", [("A", [("B", "B"), ("C", "D")]), ("e.php", [])]),
    ("a.kt", "import a.B as C\nimport d.*\n", [("a", [("B", "C")]), ("d", [("*", "*")])]),
    ("a.swift", "@testable import A.B\n", [("A.B", [])]),
    ("a.scala", "import a.b.{C => D, _}\n", [("a.b", [("C", "D"), ("*", "*")])]),
    ("a.sh", 'source "a.sh" b\n. c.sh\n', [("a.sh", []), ("c.sh", [])]),
    ("a.m", "#import <A/B.h>\n@import C;\n", [("A/B.h", []), ("C", [])]),
    (
        "a.ex",
        "alias A.B.{C, D}\nalias E.F, as: G\nuse H\n",
        [("A.B", [("C", "C"), ("D", "D")]), ("E.F", [("", "G")]), ("H", [])],
    ),
    ("a.lua", 'local a = require "b.c"\nrequire("d")\n', [("b.c", [("", "a")]), ("d", [])]),
    ("a.tf", 'module "a" {\n  source = "./b"\n}\n', [("./b", [])]),
    ("a.zig", 'const a = @import("b.zig");\n', [("b.zig", [("", "a")])]),
    ("a.vue", "<script>\nimport A from './A.vue'\n</script>\n", [("./A.vue", [("default", "A")])]),
]
# The path, the source, and the receiver, name and arguments of each call.
CALL_CASES = [
    ("a.py", "a.b.f(g(1))", [("a.b", "f", "(g(1))"), ("", "g", "(1)")]),
    (
        "A.java",
        "class A { { a.f(new B<C>(g())); } }",
        [("a", "f", "(new B<C>(g()))"), ("", "B", "(g())"), ("", "g", "()")],
    ),
    ("a.js", "a?.f(1); new B(2)", [("a", "f", "(1)"), ("", "B", "(2)")]),
    ("a.ts", "f<T>(1)", [("", "f", "(1)")]),
    ("a.go", "package p\nvar a = b.F(g())", [("b", "F", "(g())"), ("", "g", "()")]),
    (
        "a.rs",
        "fn f() { A::g(1).h::<T>(); m!(2); }",
        [("A", "g", "(1)"), ("A::g(1)", "h", "()"), ("", "m", "(2)")],
    ),
    ("a.c", "void f() { a->g(h()); }", [("a", "g", "(h())"), ("", "h", "()")]),
    ("a.cpp", "void f() { a::g(1); h(); }", [("a", "g", "(1)"), ("", "h", "()")]),
    ("a.cs", "class A { void F() { this.G<T>(1); a?.H(); } }", [("this", "G", "(1)"), ("a", "H", "()")]),
    ("a.rb", "a.f 1\nb.g\nh(2)", [("a", "f", "1"), ("b", "g", None), ("", "h", "(2)")]),
    ("a.php", "<?php $a->f(1); B::g(); h();", [("$a", "f", "(1)"), ("B", "g", "()"), ("", "h", "()")]),
    ("a.kt", "val a = b.c.f(g { })\n", [("b.c", "f", "(g { })"), ("", "g", None)]),
    ("a.swift", "a.f(b: 1)\ng { }\n", [("a", "f", "(b: 1)"), ("", "g", None)]),
    ("a.scala", "val a = b.f[T](g(1))\n", [("b", "f", "(g(1))"), ("", "g", "(1)")]),
    ("a.sh", "f a $(g)\n", [("", "f", None), ("", "g", None)]),
    ("a.m", "@import A;\nvoid f() { [a g:h() i:1]; }\n", [("a", "g", None), ("", "h", "()")]),
    ("a.ex", "@spec f(a) :: b\ndef f(a) when g(a), do: A.h(1)\n", [("", "g", "(a)"), ("A", "h", "(1)")]),
    ("a.lua", "a:f(g())\n", [("a", "f", "(g())"), ("", "g", "()")]),
    ("a.tf", "a = f(1, 2)\n", [("", "f", "1, 2")]),
    ("a.zig", "const a = b.f(g());\n", [("b", "f", None), ("", "g", None)]),
    ("a.svelte", "<script>f(1)</script>\n<p>{g(2)}</p>\n", [("", "f", "(1)")]),
]


def parse_text(path, source):
    return parse_source(path, source.encode())


@pytest.mark.parametrize(("path", "source", "expected"), DEFINITION_CASES)
def test_definitions_have_their_kind_qualified_name_and_lines(path, source, expected):
    definitions = list_definitions(parse_text(path, source))
    assert (
        ", ".join(f"{d.kind} {d.qualified_name} {d.first_line}-{d.last_line}" for d in definitions)
        == expected
    )


@pytest.mark.parametrize(("path", "source"), [case[:2] for case in DEFINITION_CASES])
def test_lines_select_the_definitions_that_contain_them(path, source):
    parsed = parse_text(path, source)
    definitions = list_definitions(parsed)
    for line in range(1, source.count("\n") + 2):
        expected = [item for item in definitions if item.first_line <= line <= item.last_line]
        assert list_definitions(parsed, [line]) == expected


def test_definition_has_its_parts_and_its_parent():
    parent, method = list_definitions(parse_text("a.py", "class A:\n  @d\n  def f(s, a): return a\n"))
    parts = (method.node, method.name_node, method.parameters, method.body)
    assert [node.text for node in parts] == [b"@d\n  def f(s, a): return a", b"f", b"(s, a)", b"return a"]
    assert method.parent == parent


@pytest.mark.parametrize(("path", "source", "expected"), IMPORT_CASES)
def test_imports_have_their_module_and_names(path, source, expected):
    assert [(entry.module, entry.names) for entry in list_imports(parse_text(path, source))] == expected


@pytest.mark.parametrize(("path", "source", "expected"), CALL_CASES)
def test_calls_have_their_receiver_name_and_arguments(path, source, expected):
    calls = list_calls(parse_text(path, source))
    assert [(c.receiver, c.name, c.arguments and c.arguments.text.decode()) for c in calls] == expected


def test_missing_query_has_no_matches():
    assert run_query(parse_text("a.py", "f()"), "missing") == []


def test_query_is_limited_to_the_requested_lines():
    matches = run_query(parse_text("a.py", "f()\ng()\nh()\n"), "calls", [2])
    assert [match.get_node("name").text for match in matches] == [b"g"]
