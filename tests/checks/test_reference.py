"""The `reference` notice: unchanged code still uses a definition that the change removes or renames."""

import random

import pytest

import jitrisk
from jitrisk.checks.symbols import analysis, search
from jitrisk.git.grep import MAX_GREP_WORDS

GO_MODULE = {"go.mod": "module example.com/shop\n"}
PYTHON_TAX = "RATE = 2\n\n\ndef compute_tax(price):\n    return price * 2\n"
PYTHON_REMOVAL = {"shop/tax.py": "RATE = 2\n"}
PYTHON_PACKAGE = {"shop/__init__.py": "", "shop/tax.py": PYTHON_TAX}
PYTHON_IMPORTER = {"shop/cart.py": "from shop.tax import compute_tax\n"}
C_TAX = "int rate = 2;\nint compute_tax(int price)\n{\n  return price;\n}\n"
C_CALLER = {"cart.c": "int compute_tax(int);\nint total(void)\n{\n  return compute_tax(1);\n}\n"}
PYTHON_CLASS = "class Cart{}:\n    def total(self):\n        return self.tax()\n"
PYTHON_METHOD = "\n    def tax(self):\n        return 1\n"

# Each case has the files before the change, the changed files, and the expected notices as `path:line name`.
CASES = {
    "Python imports, attributes and wildcards": (
        PYTHON_PACKAGE
        | {
            "shop/a.py": "import os\nfrom .tax import (\n    compute_tax as tax,\n)\n",
            "shop/b.py": "from shop import tax\n\ntax.compute_tax(1)\n",
            "shop/c.py": "import shop.tax\n\nshop.tax.compute_tax(1)\n",
            "shop/d.py": "from .tax import *\n\ncompute_tax(1)\n",
            "tests/test_tax.py": "from shop.d import compute_tax\n",
        },
        {"shop/tax.py": PYTHON_TAX.replace("compute_tax", "get_tax")},
        [
            f"{location} compute_tax"
            for location in (
                "shop/a.py:3",
                "shop/b.py:3",
                "shop/c.py:3",
                "shop/d.py:3",
                "tests/test_tax.py:1",
            )
        ],
    ),
    "constant used in an unchanged line of its own file": (
        {"tax.py": "RATE = 2\n\n\ndef tax(price):\n    return price * RATE\n"},
        {"tax.py": "def tax(price):\n    return price * RATE\n"},
        ["tax.py:2 RATE"],
    ),
    "moved definition whose import names the old module": (
        PYTHON_PACKAGE | PYTHON_IMPORTER,
        PYTHON_REMOVAL | {"shop/other.py": PYTHON_TAX},
        ["shop/cart.py:1 compute_tax"],
    ),
    "re-exported definition": (
        PYTHON_PACKAGE | PYTHON_IMPORTER,
        {"shop/tax.py": "from library import compute_tax\n"},
        [],
    ),
    "definition that a wildcard import may provide": (
        PYTHON_PACKAGE | PYTHON_IMPORTER,
        {"shop/tax.py": "from library import *\n"},
        [],
    ),
    "function replaced by a variable": (
        PYTHON_PACKAGE | PYTHON_IMPORTER,
        {"shop/tax.py": "import library\n\ncompute_tax = library.tax\n"},
        [],
    ),
    "same name with another meaning": (
        PYTHON_PACKAGE
        | {
            "shop/a.py": "from library.tax import compute_tax\n\ncompute_tax(1)\n",
            "shop/b.py": "from shop import tax\n\n\ndef f(tax, compute_tax):\n    tax.compute_tax(compute_tax)\n",
            "shop/c.py": "# compute_tax\nf('compute_tax', compute_tax=1)\ncart.compute_tax()\n",
            "shop/d.py": "try:\n    from shop.tax import compute_tax\nexcept ImportError:\n    pass\n",
        },
        PYTHON_REMOVAL,
        [],
    ),
    "method called on self": (
        {"a.py": PYTHON_CLASS.format("") + PYTHON_METHOD},
        {"a.py": PYTHON_CLASS.format("")},
        ["a.py:3 tax"],
    ),
    "method that may be inherited": (
        {"a.py": PYTHON_CLASS.format("(Base)") + PYTHON_METHOD},
        {"a.py": PYTHON_CLASS.format("(Base)")},
        [],
    ),
    "TypeScript": (
        {
            "src/tax.ts": "export const RATE = 2\nexport function computeTax() {}\nexport type Tax = 1\nexport {}\n",
            "src/a.ts": "import { RATE } from './tax.js'\n",
            "src/b.tsx": "import * as tax from '@/tax'\ntax.computeTax()\n",
            "src/c.ts": "export type { Tax } from './tax'\n",
            "src/d.ts": "import { RATE } from 'library'\nconst a = { computeTax: RATE }\n",
        },
        {"src/tax.ts": "export const other = 1\n"},
        ["src/a.ts:1 RATE", "src/b.tsx:2 computeTax", "src/c.ts:1 Tax"],
    ),
    "Go": (
        GO_MODULE
        | {
            "tax/tax.go": "package tax\n\nconst (\n\trate = 1\n\tother = 2\n)\n\nfunc Compute() {}\nfunc min() {}\n",
            "tax/a.go": "package tax\n\nfunc a() int { return min(rate, 1) }\n",
            "main.go": 'package main\n\nimport "example.com/shop/tax"\n\nfunc main() { tax.Compute() }\n',
            "b/b.go": 'package b\n\nimport "example.org/tax"\n\nfunc b() { tax.Compute(rate) }\n',
        },
        {"tax/tax.go": "package tax\n\nconst (\n\tother = 2\n)\n"},
        ["main.go:5 Compute", "tax/a.go:3 rate"],
    ),
    "Go definition moved within its package": (
        GO_MODULE | {"a.go": "package a\n\nfunc tax() {}\n", "b.go": "package a\n\nfunc b() { tax() }\n"},
        {"a.go": "package a\n", "c.go": "package a\n\nvar tax = func() {}\n"},
        [],
    ),
    "C function in a deleted file": ({"tax.c": C_TAX} | C_CALLER, {"tax.c": None}, ["cart.c:4 compute_tax"]),
    "C function replaced by a macro": (
        {"tax.c": C_TAX} | C_CALLER,
        {"tax.c": "int rate = 2;\n", "tax.h": "#define compute_tax(price) (price)\n"},
        [],
    ),
    "static C function": (
        {"tax.c": C_TAX.replace("int c", "static int c")} | C_CALLER,
        {"tax.c": "int rate = 2;\n"},
        [],
    ),
    "static C function moved to a header": (
        {"a.c": "static int tax(void) { return 1; }\nint total(void) { return tax(); }\n"},
        {"a.c": "int total(void) { return tax(); }\n", "a.h": "static inline int tax(void) { return 1; }\n"},
        [],
    ),
    "Rust": (
        {
            "src/lib.rs": "mod tax;\nmod a;\nfn f() { tax::compute(); other::compute(); }\n",
            "src/tax.rs": "pub const RATE: u8 = 1;\npub fn compute() {}\npub struct Tax;\n",
            "src/a.rs": "use crate::tax::{Tax, RATE};\n",
        },
        {"src/tax.rs": "pub struct Tax;\n"},
        ["src/a.rs:1 RATE", "src/lib.rs:3 compute"],
    ),
    "Java": (
        {
            "shop/Tax.java": "package shop;\nclass Tax {\n  static int compute() { return 1; }\n}\nclass Rate {}\n",
            "shop/A.java": "package shop;\nclass A {\n  Rate rate;\n  int a() { return Tax.compute(); }\n}\n",
            "other/B.java": "package other;\nclass B { Rate rate; int b() { return Tax.compute(); } }\n",
        },
        {"shop/Tax.java": "package shop;\nclass Tax {\n}\n"},
        ["shop/A.java:3 Rate", "shop/A.java:4 compute"],
    ),
    "method replaced by a new base class or a generator": (
        {
            "a.py": PYTHON_CLASS.format("") + PYTHON_METHOD,
            "A.java": "class A {\n  int getTax() { return 1; }\n  int a() { return getTax(); }\n}\n",
        },
        {
            "a.py": PYTHON_CLASS.format("(Base)"),
            "A.java": "@lombok.Getter\nclass A {\n  int a() { return getTax(); }\n}\n",
        },
        [],
    ),
    "extensions of a library's type or namespace": (
        {
            "a.swift": "extension String {\n  func tax() {}\n}\n",
            "b.swift": "let name: String = String()\n",
            "a.cpp": "namespace std {\nint tax;\n}\n",
            "b.cpp": "void f() { std::abort(); }\n",
        },
        {"a.swift": None, "a.cpp": None},
        [],
    ),
    "CommonJS": (
        {
            "tax.js": "function rate() {}\nfunction compute() {}\nexports.rate = rate\nexports.compute = compute\n",
            "cart.js": "const { rate, compute } = require('./tax')\nrate()\ncompute()\n",
        },
        {"tax.js": "exports.rate = () => 1\n"},
        ["cart.js:1 compute"],
    ),
    "Kotlin, C#, PHP, Swift and C++": (
        {
            "Tax.kt": "package shop\nfun computeTax() = 1\nval other = 1\n",
            "Cart.kt": "package cart\nimport shop.computeTax\n",
            "Tax.cs": "namespace Shop;\nclass Tax {}\nclass Other {}\n",
            "Cart.cs": "using Shop;\nclass Cart { Tax tax = new Tax(); }\n",
            "tax.php": "<?php\nfunction compute_tax() {}\n",
            "cart.php": "<?php\ncompute_tax();\n",
            "Tax.swift": "struct Rate {}\n",
            "Cart.swift": "let rate = Rate()\n",
            "tax.hpp": "class Levy {};\n",
            "cart.cpp": "void f(Levy levy) {}\n",
        },
        {
            "Tax.kt": "package shop\nval other = 1\n",
            "Tax.cs": "namespace Shop;\nclass Other {}\n",
            "tax.php": "<?php\n",
            "Tax.swift": None,
            "tax.hpp": "class Duty {};\n",
        },
        [
            "Cart.cs:2 Tax",
            "Cart.kt:2 computeTax",
            "Cart.swift:1 Rate",
            "cart.cpp:1 Levy",
            "cart.php:2 compute_tax",
        ],
    ),
    "Kotlin extension that moves within its package": (
        {
            "Tax.kt": "package shop\nfun Cart.computeTax() = 1\nval other = 1\n",
            "Rate.kt": "package shop\nval rate = 2\n",
            "Cart.kt": "package cart\nimport shop.computeTax\n",
        },
        {
            "Tax.kt": "package shop\nval other = 1\n",
            "Rate.kt": "package shop\nval rate = 2\nfun Cart.computeTax() = 1\n",
        },
        [],
    ),
    "Ruby": (
        {
            "app/tax_service.rb": "class TaxService < Base\nend\n",
            "app/cart.rb": "class Cart\n  LIMIT = 1\n  def a\n    TaxService.new(String)\n  end\nend\n",
            "app/order.rb": "Cart::LIMIT\n",
            "lib/patches.rb": "class String\nend\n",
        },
        {
            "app/tax_service.rb": None,
            "lib/patches.rb": None,
            "app/cart.rb": "class Cart\n  def a\n    TaxService.new(String)\n  end\nend\n",
        },
        ["app/cart.rb:3 TaxService", "app/order.rb:1 LIMIT"],
    ),
}


def list_references(ranking):
    return [f"{item.path}:{item.line} {item.name}" for item in ranking.notices if item.kind == "reference"]


@pytest.fixture
def broken_repo(repo):
    """A repository whose work tree removes a function that another module imports."""
    repo.commit("Start", PYTHON_PACKAGE | PYTHON_IMPORTER)
    repo.write(PYTHON_REMOVAL)
    return repo


@pytest.mark.parametrize("case", CASES)
def test_change_gives_the_expected_reference_notices(repo, case):
    files_before, files_after, expected = CASES[case]
    repo.commit("Start", files_before)
    repo.commit("Change", files_after)
    for cache_state in ("cold", "warm"):
        assert list_references(jitrisk.rank(repo.path)) == expected, cache_state


def test_uncommitted_removal_fails_the_notice_gate(broken_repo):
    message = "shop/cart.py:1  still uses compute_tax, which the change removes or renames in shop/tax.py"
    output = broken_repo.run_jitrisk("--worktree", "--fail-on", "notice", status=1).stdout
    assert message.split() == output[output.index("shop/cart.py:1") :].split()[: len(message.split())]
    broken_repo.run_git("add", "--all")
    broken_repo.run_jitrisk("--staged", "--fail-on", "notice", status=1)


@pytest.mark.parametrize("config", ["notices: {reference: off}\n", "ignore: [shop/cart.py]\n"])
def test_config_switches_the_notice_off(broken_repo, config):
    broken_repo.commit("Remove", PYTHON_REMOVAL)
    assert list_references(jitrisk.rank(broken_repo.path)) == ["shop/cart.py:1 compute_tax"]
    broken_repo.write({".jitrisk.yml": config})
    assert list_references(jitrisk.rank(broken_repo.path)) == []


def test_since_keeps_the_notice_only_if_the_defining_file_is_new(repo):
    repo.commit("Start", PYTHON_PACKAGE | PYTHON_IMPORTER)
    repo.run_git("switch", "--create", "topic")
    repo.commit("Add", {"a.py": "a = 1\n"})
    repo.commit("Remove", PYTHON_REMOVAL)
    repo.commit("Add more", {"b.py": "b = 1\n"})
    assert [notice["kind"] for notice in repo.rank("--since", "HEAD~2")["notices"]] == ["reference"]
    assert repo.rank("--since", "HEAD~1")["notices"] == []


def test_partial_clone_gives_a_warning_and_fetches_nothing(broken_repo):
    broken_repo.commit("Remove", PYTHON_REMOVAL)
    broken_repo.run_git("config", "uploadpack.allowFilter", "true")
    clone = broken_repo.clone(broken_repo.path.with_name("partial"), "--filter=blob:none", "--no-checkout")
    clone.run_git("diff", "HEAD~", "HEAD")  # This fetches the changed file only.
    object_counts = clone.run_git("count-objects", "-v")
    report = clone.rank("HEAD")
    assert report["notices"] == []
    assert any("lacks some objects" in warning for warning in report["warnings"])
    assert clone.run_git("count-objects", "-v") == object_counts


def test_edit_in_a_function_body_parses_no_definition(repo, monkeypatch):
    repo.commit("Start", PYTHON_PACKAGE)
    repo.commit("Edit", {"shop/tax.py": PYTHON_TAX.replace("* 2", "* 3")})
    calls = []
    monkeypatch.setattr(analysis, "compare_definitions", lambda *arguments: calls.append(arguments) or [])
    jitrisk.rank(repo.path)
    assert calls == []


@pytest.mark.parametrize("name_count", [12, 4 * MAX_GREP_WORDS])
def test_exactly_the_removed_and_imported_names_get_a_notice(repo, name_count):
    generator = random.Random(name_count)
    names = [f"name_{index}" for index in range(name_count)]
    removed, imported = (set(generator.sample(names, name_count // 2)) for _ in range(2))
    definitions = {name: f"def {name}():\n    return 'é'\n" for name in names}
    importer = "# é\n" + "".join(f"from library import {name}\n" for name in sorted(imported))
    repo.commit("Start", {"library.py": "".join(definitions.values()), "app.py": importer})
    repo.commit("Remove", {"library.py": "".join(definitions[name] for name in names if name not in removed)})
    assert {notice.name for notice in jitrisk.rank(repo.path).notices} == removed & imported


def test_new_value_of_a_variable_starts_no_search(repo, monkeypatch):
    repo.commit("Start", PYTHON_PACKAGE)
    repo.commit("Edit", {"shop/tax.py": PYTHON_TAX.replace("RATE = 2", "RATE = 3")})
    monkeypatch.setattr(analysis, "search_uses", lambda *arguments: pytest.fail("unexpected search"))
    assert jitrisk.rank(repo.path).notices == ()


def test_name_that_is_removed_from_very_many_directories_is_searched_in_each_own_directory(repo, monkeypatch):
    ports = [f"ports/port{index}" for index in range(5)]
    files = {f"{port}/tax.py": PYTHON_TAX for port in ports}
    files |= {f"{port}/cart.py": "from .tax import compute_tax\n" for port in ports}
    files |= {f"{port}/{name}": text for port in ports for name, text in {"tax.c": C_TAX, **C_CALLER}.items()}
    repo.commit("Start", files | {"libc/tax.c": C_TAX})
    changes = {f"{port}/tax.py": "RATE = 2\n" for port in ports}
    repo.commit("Remove", changes | {f"{port}/tax.c": "int rate = 2;\n" for port in ports})
    file_counts = []
    use_finder_class = search.UseFinder

    def create_use_finder(tree, path, symbol, files, *arguments, **options):
        file_counts.append(len(files))
        return use_finder_class(tree, path, symbol, files, *arguments, **options)

    monkeypatch.setattr(search, "UseFinder", create_use_finder)
    monkeypatch.setattr(search, "MAX_PARSED_FILES", 3)
    monkeypatch.setattr(search, "_MAX_PAIRS_PER_NAME", 10)
    # The C function is still defined in another directory.
    assert [notice.path for notice in jitrisk.rank(repo.path).notices] == [
        f"{port}/cart.py" for port in ports
    ]
    assert set(file_counts) == {1}
