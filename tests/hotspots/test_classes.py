"""Class metrics and `jitrisk hotspots --by class`."""

import json

import pytest

from jitrisk.features.code_metrics.classes import measure_classes
from support import generate_source

SOURCES_BY_PATH = {
    "a.py": "class Box:\n    size = 1\n    def put(self, x):\n        if x: log(x)\n"
    "    def get(self): self.put(1)\ndef free(): other()\n",
    "a.java": "class Box { int size;\n void put(int x) { if (x > 0) log(x); }\n void get() { put(1); } }\n",
    "a.ts": "class Box { size = 1;\n put(x) { if (x) log(x); }\n get() { this.put(1); } }\n"
    "function free() { other(); }\n",
    "a.go": "package a\ntype Box struct { size int }\nfunc (b *Box) put(x int) { if x > 0 { log(x) } }\n"
    "func free() { other() }\nfunc (b Box) get() { b.put(1) }\n",
    "a.rs": "struct Box { size: u8 }\nimpl Box { fn put(&self, x: u8) { if x > 0 { log(x) } } }\n"
    "fn free() { other() }\nimpl Get for Box { fn get(&self) { self.put(1) } }\n",
    "a.cs": "class Box { int size;\n void put(int x) { if (x > 0) log(x); }\n void get() { put(1); } }\n",
    "a.php": "<?php class Box { public $size;\n function put($x) { if ($x) log($x); }\n"
    " function get() { $this->put(1); } }\n",
    "a.rb": "class Box\n  def put(x)\n    log(@size) if x\n  end\n  def get\n    put(1)\n  end\nend\n",
    "a.cpp": "class Box { int size; void put(int x) { if (x) log(x); } void get(); };\nvoid Box::get() { put(1); }\n",
}


@pytest.mark.parametrize("path", SOURCES_BY_PATH)
def test_class_metrics_count_only_members_of_the_class(path):
    ((name, _, metrics),) = measure_classes(path, SOURCES_BY_PATH[path].encode()).classes
    assert (name, *(metrics[metric] for metric in ("NLM", "NLA", "WMC", "RFC"))) == ("Box", 2, 1, 3, 3)


def test_nested_class_methods_are_not_counted_in_the_outer_class():
    source = b"class A:\n    # why\n    class B:\n        def f(s): pass\n        def g(s): pass\n    def h(s): pass\n"
    measurements = {
        name: (line_ranges, metrics["NLM"], metrics["LLOC"])
        for name, line_ranges, metrics in measure_classes("a.py", source).classes
    }
    assert measurements == {"A": ([(1, 6)], 1, 5), "A.B": ([(3, 5)], 2, 3)}


@pytest.fixture
def multilingual_repo(repo):
    """Java and Python classes, a C file, and a file that is too large to parse."""
    methods = "".join(f"  void m{index}(int x) {{ if (x > {index}) call{index}(); }}\n" for index in range(9))
    java_files = {
        "Big.java": f"class Big extends Base {{ int a, b;\n{methods}}}\nclass Base {{ void f() {{}} }}\n"
    }
    java_files |= {"User.java": "class User { void use(Big big) { big.m1(1); } }\n"}
    repo.commit(
        "Start",
        java_files
        | {
            "a.py": SOURCES_BY_PATH["a.py"],
            "b.c": "int f() { return 1; }\n",
            "huge.py": generate_source(90_000),
        },
    )
    return repo


def rank_classes(repo):
    return json.loads(repo.run_jitrisk("hotspots", "--by", "class", "--format", "json").stdout)


def test_largest_class_ranks_first(multilingual_repo):
    classes = {row["class"]: row for row in rank_classes(multilingual_repo)["classes"]}
    assert classes.keys() == {"Big", "Base", "User", "Box"}
    assert classes["Big"]["rank"] == 1
    assert "Big.java:1 Big" in multilingual_repo.run_jitrisk("hotspots", "--by", "class").stdout


def test_coupling_metrics_are_measured_only_for_java(multilingual_repo):
    coupling = {
        row["class"]: [row["metrics"].get(metric) for metric in ("NOA", "CBOI", "NII")]
        for row in rank_classes(multilingual_repo)["classes"]
    }
    assert coupling == {"Big": [1, 1, 1], "Base": [0, 0, 0], "User": [0, 0, 0], "Box": [None] * 3}


def test_report_lists_missing_metrics_and_unparsed_files(multilingual_repo):
    report = rank_classes(multilingual_repo)
    assert report["lacking"] == {"java": [], "python": ["NOA", "CBOI", "NII"], "c": None}
    assert "huge.py could not be parsed" in report["warnings"][0]
    text = multilingual_repo.run_jitrisk("hotspots", "--by", "class").stdout
    assert "No NOA, CBOI, NII for python." in text
    assert "No classes are read in c." in text
