"""The notices that each check gives for a change in a real repository, and how reports and gates use them."""

import re
import subprocess
import sys

import pytest

import jitrisk
from jitrisk.reporters.notices import format_notices
from notice_support import build_package_json
from support import generate_source

WORKFLOW_PATH = ".github/workflows/ci.yml"
WORKFLOW_JOBS = "jobs:\n  test:\n    steps:\n      - run: make\n"
PYTHON_TESTS = "def test_a():\n    pass\n\n\ndef test_b():\n    pass\n"
JAVASCRIPT_TESTS = "describe('cart', () => {\n  it('adds up', () => {})\n})\n"

# Each case has the files before the change, the changed files, and the expected notices as `path:line text`.
CASES = {
    "files that do not parse": (
        {"package.json": "{", "Cargo.toml": ""},
        {
            "package.json": build_package_json(a="1"),
            "Cargo.toml": "dependencies = 1\n",
            "pom.xml": "<",
            "Gemfile": "gem 'a' do (\n",
            "setup.cfg": "a\n",
            WORKFLOW_PATH: "on: [issues\n",
            ".github/workflows/deep.yml": "[" * 200_000,
            "migrations/1.py": b"\0(",
        },
        [],
    ),
    "tests removed": (
        {"tests/test_a.py": PYTHON_TESTS, "a_test.go": "package a\nfunc TestA(t *T) {\n}\n"},
        {"tests/test_a.py": "# " + PYTHON_TESTS.replace("    pass", "", 1), "a_test.go": None},
        ["a_test.go:1 the change removes 2 more tests than it adds"],
    ),
    "tests moved and renamed": (
        {"tests/test_a.py": "@pytest.mark.skip\n" + PYTHON_TESTS},
        {
            "tests/test_a.py": None,
            "tests/test_z.py": generate_source(30) + "@pytest.mark.skip\n" + PYTHON_TESTS.replace("_a", "_c"),
        },
        [],
    ),
    "tests skipped or focused": (
        {
            "tests/test_a.py": PYTHON_TESTS,
            "a.spec.js": JAVASCRIPT_TESTS,
            "b.spec.js": JAVASCRIPT_TESTS,
            "src/a.rs": "#[test]\nfn a() {}\n",
        },
        {
            "tests/test_a.py": "@pytest.mark.skipif(slow)\n" + PYTHON_TESTS + "    pytest.skip()\n",
            "a.spec.js": JAVASCRIPT_TESTS.replace("it(", "it.skip("),
            "b.spec.js": JAVASCRIPT_TESTS.replace("describe", "describe.only"),
            "src/a.rs": "#[test]\n#[ignore]\nfn a() {}\n",
            "src/test/A.java": "class A {\n  @Disabled\n  @Test\n  void adds() {}\n}\n",
        },
        [
            'a.spec.js:2 skips the test "adds up"',
            "b.spec.js:1 focuses on a group of tests, so others do not run",
            "src/a.rs:2 skips the test a",
            "src/test/A.java:2 skips the test adds",
            "tests/test_a.py:1 skips the test test_a on a condition",
            "tests/test_a.py:8 skips the test test_b",
        ],
    ),
    "skips that disable no existing test": (
        {},
        {
            "tests/test_a.py": "@pytest.mark.skipif(windows)\ndef test_a():\n    if old:\n        pytest.skip()\n"
            '    run("""\n@pytest.mark.skip\n""")\n'
        },
        [],
    ),
    "a condition that moves from a file to a test": (
        {
            "tests/a.rs": "#![cfg(not(miri))]\n#[test]\nfn a() {}\n",
            "tests/b.rs": "#![cfg(unix)]\n#[test]\nfn b() {}\n",
        },
        {
            "tests/a.rs": "#[test]\n#[cfg_attr(miri, ignore)]\nfn a() {}\n",
            "tests/b.rs": "#![cfg(unix)]\n#[test]\n#[cfg_attr(\n    miri,\n    ignore\n)]\nfn b() {}\n",
        },
        ["tests/b.rs:3 skips the test b on a condition"],
    ),
    "deletions": (
        {
            "shop/__init__.py": "",
            "shop/tax.py": generate_source(3, "tax"),
            "shop/cart.py": "import os\nfrom . import (\n    tax,\n)\n",
            "web/util/index.ts": generate_source(3, "util"),
            "web/app.ts": "import { a } from './util'\n",
            "inc/a.h": generate_source(3, "h"),
            "a.c": '#include "a.h"\n',
        },
        {"shop/tax.py": None, "web/util/index.ts": None, "inc/a.h": None, "inc/b.h": generate_source(3, "h")},
        [
            "a.c:1 still imports inc/a.h, which the change deletes or moves",
            "shop/cart.py:2 still imports shop/tax.py, which the change deletes or moves",
            "web/app.ts:1 still imports web/util/index.ts, which the change deletes or moves",
        ],
    ),
    "deletions in other languages": (
        {
            "pkg/tax/tax.go": "package tax\n",
            "main.go": 'package main\nimport (\n\t"example.com/shop/pkg/tax"\n)\n',
            "src/com/shop/Tax.java": "class Tax {}\n",
            "src/com/app/App.java": "import com.shop.Tax;\n",
            "src/tax.rs": "fn tax() {}\n",
            "src/lib.rs": "pub mod tax;\n",
            "lib/tax.rb": "TAX = 1\n",
            "lib/cart.rb": "require_relative 'tax'\n",
            "app/Billing/Tax.php": "<?php class Tax {}\n",
            "index.php": "<?php\nuse App\\Billing\\Tax;\n",
        },
        dict.fromkeys(
            ["pkg/tax/tax.go", "src/com/shop/Tax.java", "src/tax.rs", "lib/tax.rb", "app/Billing/Tax.php"]
        ),
        [
            "index.php:2 still imports app/Billing/Tax.php, which the change deletes or moves",
            "lib/cart.rb:1 still imports lib/tax.rb, which the change deletes or moves",
            "main.go:3 still imports pkg/tax/tax.go, which the change deletes or moves",
            "src/com/app/App.java:1 still imports src/com/shop/Tax.java, which the change deletes or moves",
            "src/lib.rs:1 still imports src/tax.rs, which the change deletes or moves",
        ],
    ),
    "deletions without remaining imports": (
        {
            "shop/__init__.py": "",
            "shop/yaml.py": generate_source(3, "yaml"),
            "shop/cart.py": "import yaml\n",
            "a.js": generate_source(3, "a"),
            "b.js": generate_source(3, "b"),
            "lonely.rb": generate_source(3, "lonely"),
            "app.js": "import './a'\n// import './b'\nimport './other/b'\n",
        },
        {
            "shop/yaml.py": None,
            "a.js": None,
            "a.ts": generate_source(4, "typed"),
            "b.js": None,
            "lonely.rb": None,
        },
        [],
    ),
    "settings": (
        {
            ".jitrisk.yml": "window: 500\nignore: [a]\n",
            WORKFLOW_PATH: WORKFLOW_JOBS + "      - {uses: me/jitrisk@v1, with: {fail-on: high}}\n",
        },
        {
            ".jitrisk.yml": "window: '500'  # enough\nignore: [a, .jitrisk.yml]\n",
            ".gitattributes": "*.sh eol=lf\nsrc/** linguist-generated\n",
            WORKFLOW_PATH: WORKFLOW_JOBS + "      - uses: me/jitrisk@v2\n",
        },
        [
            ".gitattributes:2 changes whether src/** is excluded",
            f"{WORKFLOW_PATH}:5 changes the input fail-on of jitrisk's step",
            ".jitrisk.yml:2 changes jitrisk's setting ignore",
        ],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_change_gives_the_expected_notices(repo, case):
    files_before, files_after, expected = CASES[case]
    repo.commit("Start", files_before)
    repo.commit("Change", files_after)
    for cache_state in ("cold", "warm"):
        notices = jitrisk.rank(repo.path).notices
        actual = [f"{notice.path}:{notice.line} {format_notices(notice)}" for notice in notices]
        assert actual == expected, cache_state


def test_byte_order_mark_and_crlf_do_not_affect_notices(repo):
    repo.commit("Start")
    repo.commit("Add", {"package.json": "\ufeff" + build_package_json(a="1").replace("\n", "\r\n")})
    expected = {"kind": "dependency", "path": "package.json", "line": 3, "text": "adds a dependency on a"}
    assert repo.rank()["notices"] == [expected]


@pytest.fixture
def repo_with_many_notices(repo):
    """A repository whose last commit drops 40 tables, removes tests, and adds a package whose name needs escaping."""
    repo.commit("Start", {"tests/test_a.py": PYTHON_TESTS})
    migrations = {f"migrations/{number}.sql": f"DROP TABLE t{number};\n" for number in range(40)}
    manifest = build_package_json(**{"<b>\x1b@x": "1"})
    repo.commit("Change", migrations | {"tests/test_a.py": None, "package.json": manifest})
    return repo


@pytest.mark.parametrize(
    ("arguments", "escaped_name"),
    [
        (["rank"], r"<b>\x1b@x"),
        (["diff"], r"<b>\x1b@x"),
        (["--format", "markdown"], r"\<b\>\\x1b@" + "\u200bx"),
        (["--format", "html"], r"&lt;b&gt;\x1b@x"),
    ],
    ids=["rank", "diff", "markdown", "html"],
)
def test_report_shows_each_kind_of_notice_with_names_escaped(repo_with_many_notices, arguments, escaped_name):
    output = repo_with_many_notices.run_jitrisk(*arguments).stdout
    assert "drops the table t0" in output
    assert "removes 2 more tests" in output
    assert f"adds a dependency on {escaped_name}" in output
    assert "more notices" in output
    assert "\x1b" not in output
    if "--format" in arguments:
        assert "on <b>" not in output


def test_only_the_default_report_limits_the_number_of_notices(repo_with_many_notices):
    assert repo_with_many_notices.run_jitrisk().stdout.count("drops the") == 3
    assert repo_with_many_notices.run_jitrisk("--all").stdout.count("drops the") == 40
    assert len(repo_with_many_notices.rank()["notices"]) == 42


@pytest.mark.parametrize(
    ("setting", "expected_kinds"),
    [("{dependency: off}", ["migration"]), ("off", []), ("[dependency]", ["dependency"])],
)
def test_notices_setting_disables_checks_without_changing_scores(repo, setting, expected_kinds):
    repo.commit("Start")
    repo.commit("Change", {"a.sql": "DROP TABLE a;\n", "package.json": build_package_json(a="1")})
    default_report = repo.rank()
    assert [notice["kind"] for notice in default_report["notices"]] == ["migration", "dependency"]

    repo.write({".jitrisk.yml": f"notices: {setting}\n"})
    report = repo.rank()
    assert [notice["kind"] for notice in report["notices"]] == expected_kinds
    assert report["files"] == default_report["files"]


@pytest.fixture
def gated_repo(repo):
    """A repository whose gate includes `notice`, and whose last commit has a notice but no critical file."""
    repo.commit("Start", {".jitrisk.yml": "critical: auth.py\nfail_on: [high, notice]\n"})
    repo.commit("Drop", {"a.sql": "DROP TABLE a;\n"})
    return repo


def test_notice_gate_fails_on_a_notice(gated_repo):
    assert "a.sql has a notice, and the gate is set to high,notice" in gated_repo.run_jitrisk(status=1).stderr


def test_critical_gate_passes_a_notice_even_in_a_shallow_clone(gated_repo):
    gated_repo.run_jitrisk("--fail-on", "critical")
    shallow_clone = gated_repo.clone(gated_repo.path.with_name("shallow"), "--depth=2")
    shallow_clone.run_jitrisk("HEAD", "--fail-on", "critical")


def test_critical_file_fails_only_a_gate_that_includes_critical(gated_repo):
    gated_repo.commit("Log in", {"auth.py": generate_source(2)})
    gated_repo.run_jitrisk()
    assert "auth.py is critical" in gated_repo.run_jitrisk("--fail-on", "notice,critical", status=1).stderr


def test_invalid_gate_exits_with_status_2(gated_repo):
    assert "'notice'" in gated_repo.run_jitrisk("--fail-on", "high,notices", status=2).stderr
    gated_repo.run_jitrisk("--fail-on", "never,high", status=2)
    gated_repo.run_jitrisk("--fail-on", "", status=2)


@pytest.mark.parametrize(
    ("files", "expected_checks", "expected_libraries"),
    [
        ({"a.py": generate_source(5)}, {"reference"}, set()),
        ({"package.json": build_package_json(b="1")}, {"dependency", "facts", "sources"}, set()),
        ({"requirements.txt": "b\n"}, {"dependency", "facts", "sources"}, {"packaging"}),
        ({"a.sql": "CREATE TABLE a (b int);\n"}, {"migration", "facts", "sources"}, set()),
        ({"a.sql": "DROP TABLE a;\n"}, {"migration", "facts", "sources"}, {"sqlglot"}),
    ],
    ids=["no manifest", "npm manifest", "Python manifest", "harmless SQL", "destructive SQL"],
)
def test_rank_loads_only_the_parsers_that_the_change_needs(repo, files, expected_checks, expected_libraries):
    repo.commit("Start", {"a.py": generate_source(3), "package.json": build_package_json(a="1")})
    repo.commit("Change", files)
    script = "import jitrisk, sys; jitrisk.rank(sys.argv[1]); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script, repo.path], capture_output=True, text=True, check=True
    )
    assert set(re.findall(r"jitrisk\.checks\.(\w+)", result.stdout)) == {
        "runner",
        "records",
        "symbols",
        *expected_checks,
    }
    assert set(re.findall(r"checks\.symbols\.(\w+)", result.stdout)) == {"analysis", "headers", "records"}
    libraries = re.findall(r"\b(?:yaml|tomllib|xml|configparser|packaging|sqlglot)\b", result.stdout)
    assert set(libraries) == expected_libraries


def test_report_gives_the_size_of_a_change_to_tests_only(repo):
    repo.commit("Start", {"tests/a.py": generate_source(3), "tests/b.py": generate_source(2, "b")})
    repo.commit("Test", {"tests/a.py": generate_source(10), "tests/b.py": None})
    assert repo.run_jitrisk().stdout.startswith("Only tests changed: 2 files, +7 -2\n")
