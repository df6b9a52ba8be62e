"""Tests of the code metrics of a file, and of Java's coupling metrics."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.features.code_metrics.count import measure_file
from jitrisk.features.code_metrics.project import JavaProject

ACCOUNT_SOURCE = """\
package bank;
/* if (this) { were(); code(); } */
public class Account {
    private int balance, limit;  // two attributes
    enum State { OPEN, SHUT }

    Account(int limit) { this.limit = limit; }
    int getBalance() { return balance; }
    void setBalance(int value) { balance = value; }
    void settle(int amount, String... notes) {
        String text = "// if";
        if (amount > 0 && amount < limit) {
            balance += amount > 9 ? 1 : 0;
        }
        switch (amount) { case 1: case 2: break; default: return; }
    }
}
"""


def measure_values(path, source):
    return measure_file(path, source.encode()).values


def test_java_class_has_expected_metrics():
    assert measure_values("Account.java", ACCOUNT_SOURCE) == {
        "NOS": 9,
        "NLA": 4,
        "NLM": 4,
        "NLG": 1,
        "NLS": 1,
        "LLOC": 15,
        "WMC": 9,
        "McCC": 6,
        "NUMPAR": 4,
    }


# Each program has one attribute and one function, with two parameters, an `if`, an `and`, a call and three statements.
EQUIVALENT_PROGRAMS = {
    "a.py": 'class A:\n    def f(self, b):\n        """Doc."""\n        if self and b:\n'
    "            return g(b)\n        self.n = 0\n",
    "a.js": "class A { n = 0;\nf(a, b) { if (a && b) return g(b); return 0; } }",
    "a.ts": "class A { n = 0;\nf(a: number, b: number) { if (a && b) return g(b); return 0; } }",
    "a.tsx": "class A { n = 0;\nf(a: number, b: number) { if (a && b) return g(b); return <p/>; } }",
    "a.go": "package a\ntype A struct { n int }\n"
    "func f(a, b bool) int { if a && b { return g(b) }; return 0 }\n",
    "a.rs": "struct A { n: i32 }\nfn f(a: bool, b: bool) -> i32 { if a && b { /* why */ return g(b); } 0 }",
    "a.c": "struct A { int n; };\nchar *f(int a, int b) { if (a && b) return g(b); return 0; }",
    "a.cpp": "class A { int n;\nint &f(int &&a, int b) { if (a && b) return x::g(b); return n; } };",
    "a.cs": "class A { int n;\nint F(bool a, bool b) { if (a && b) return G(b); return 0; } }",
    "a.rb": "class A\n  def f(a, b)\n    if a && b\n      return g(b)\n    end\n"
    "    # why\n    @n = 0\n  end\nend\n",
    "a.php": "<?php class A { public $n;\nfunction f($a, $b) { if ($a && $b) return g($b); return 0; } }",
}


@pytest.mark.parametrize("path", EQUIVALENT_PROGRAMS)
def test_equivalent_programs_have_same_metrics_in_every_language(path):
    values = measure_values(path, EQUIVALENT_PROGRAMS[path])
    del values["LLOC"]
    assert values == {"NOS": 3, "NLA": 1, "NLM": 1, "WMC": 3, "McCC": 3, "NUMPAR": 2, "RFC": 2}


@pytest.mark.parametrize(("path", "source"), [("a.kt", b"fun f() {}"), ("a.vue", b"<script>f()</script>")])
def test_parsed_language_without_a_metrics_query_is_not_measured(path, source):
    assert measure_file(path, source) is None


def test_branch_outside_functions_counts_for_mccc_but_not_wmc():
    values = measure_values("a.py", '"""Doc\nmore"""\n\n# note\nif x:\n    y = 1\n')
    assert (values["McCC"], values["WMC"], values["LLOC"], values["NOS"]) == (2, 0, 2, 2)


def test_void_is_not_counted_as_parameter():
    assert measure_values("a.c", "int f(void) { return 0; }")["NUMPAR"] == 0


def test_unparsable_file_is_not_measured():
    assert measure_file("notes.txt", b"if x") is None
    assert measure_file("A.java", b"\0") is None


@given(st.lists(st.integers(0, 17), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_comments_and_blank_lines_do_not_change_metrics(line_indexes, line_ending):
    lines = ACCOUNT_SOURCE.split("\n")
    for line_index in line_indexes:
        lines.insert(line_index, f"/* if (a) {line_ending} b(); */{line_ending}")
    assert measure_values("A.java", line_ending.join(lines)) == measure_values("A.java", ACCOUNT_SOURCE)


@given(st.integers(0, len(ACCOUNT_SOURCE)), st.integers(0, 60), st.binary(max_size=4))
def test_java_with_syntax_errors_is_measured(start, length, noise):
    source = ACCOUNT_SOURCE.encode()
    metrics = measure_file("A.java", source[:start] + noise.replace(b"\0", b"") + source[start + length :])
    project = JavaProject()
    project.update_file("A.java", metrics.java_symbols)
    assert min((metrics.values | project.measure_coupling("A.java")).values()) >= 0


JAVA_SOURCES = {
    "Shape": "package geo; public interface Shape extends Comparable<Shape> { int area(); }",
    "Base": "package geo; public abstract class Base implements Shape { void log() {} }",
    "Box": "package geo; public class Box extends Base { public Box() {}"
    " public int area() { log(); return 1; } }",
    "App": "package app; import geo.Box; class App { Box box; void a() { box.area(); box.area(); }"
    " void b() { new Box(); } void c(String box) { box.area(); } }",
    "Star": "package app; import geo.*; class Star { Object f() { return make(Box.class).area(); } }",
    "Other": "package other; import elsewhere.Box; class Other { void a(Box box) { box.area(); } }",
}


def build_project(names):
    project = JavaProject()
    for name in names:
        project.update_file(name, measure_file("A.java", JAVA_SOURCES[name].encode()).java_symbols)
    return project


def test_coupling_follows_packages_imports_and_declared_types():
    project = build_project(JAVA_SOURCES)
    assert project.measure_coupling("Box") == {"NOA": 2, "NII": 3, "CBOI": 2, "NOI": 1}
    assert project.measure_coupling("Base") == {"NOA": 1, "NII": 1, "CBOI": 1, "NOI": 0}
    assert project.measure_coupling("App") == {"NOA": 0, "NII": 0, "CBOI": 0, "NOI": 2}
    assert project.measure_coupling("Other")["NOI"] == 0


@given(st.permutations(list(JAVA_SOURCES)), st.integers(1, 5))
def test_removing_files_equals_never_adding_them(names, kept_count):
    project = build_project(names)
    for name in names[kept_count:]:
        project.update_file(name, None)
    expected_project = build_project(sorted(names[:kept_count]))
    assert all(
        project.measure_coupling(name) == expected_project.measure_coupling(name)
        for name in names[:kept_count]
    )


def test_ancestor_search_terminates_on_inheritance_cycle():
    project = JavaProject()
    project.update_file(
        "A", measure_file("A.java", b"class A extends B {} class B extends A {}").java_symbols
    )
    assert project.measure_coupling("A")["NOA"] == 2
