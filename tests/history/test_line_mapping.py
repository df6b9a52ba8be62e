"""The `exposure` metric counts changed code, but not changed comments or formatting."""

import pytest

import jitrisk

DOCSTRING_TEMPLATE = 'def f():\n    """Says hello.\n\n    {}\n    """\n    return 1\n'
SQL_TEMPLATE = 'sql = """\n    select {}\n"""\n'


@pytest.mark.parametrize(
    ("path", "old_content", "new_content", "changes_code"),
    [
        ("a.c", "a();\n", "// why\n\na(); /* so */\n", False),
        ("a.c", "/*\n one\n*/\na();\n", "/*\n two\n*/\na();\n", False),
        ("a.c", "f(a, b);\n", "f(a,\n  b);\n", False),
        ("a.c", 'g("*/*");\na();\n', 'g("*/*");\nb();\n', True),
        ("a.c", "a();\nb();\nc();\n", "/*\na();\nb();\nc();\n*/\n", True),
        ("a.c", "a();\n", "#define A 1\na();\n", True),
        ("a.c", "a();\n", "a();\n*p = 1;\n", True),
        ("a.c", 'u("http://a");\n', 'u("http://b");\n', True),
        ("a.c", 's("a b");\n', 's("ab");\n', True),
        ("a.c", "if (a < b) c();\n", "if (a <= b) c();\n", True),
        ("a.go", "package a\n", "//go:build linux\npackage a\n", True),
        ("a.py", DOCSTRING_TEMPLATE.format("One."), DOCSTRING_TEMPLATE.format("Two."), False),
        (
            "a.py",
            DOCSTRING_TEMPLATE.format("One."),
            DOCSTRING_TEMPLATE.format("One.").replace("return 1", "return 2"),
            True,
        ),
        ("a.py", SQL_TEMPLATE.format("a"), SQL_TEMPLATE.format("b"), True),
        ("a.py", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n", True),
        ("a.py", "a = 1  # one\n", "a = 1  # two\n", False),
        ("a.pyw", "a = 1  # one\n", "a = 1  # two\n", False),
        ("a.ipp", "a();\n", "// why\na();\n", False),
        ("go", "ls //a\n", "ls //b\n", True),
        ("a.sh", "echo $#\n", "echo $#1\n", True),
        ("a.yml", "a:\n  b: 1\nc: 2\n", "a:\n  b: 1\n  c: 2\n", True),
        ("a.ts", "r = `${a}/*`;\nb();\n/* c */\n", "r = `${a}/*`;\nd();\n/* c */\n", True),
        ("a.js", "r = /\\/*$/;\nb();\n/* c */\n", "r = /\\/*$/;\nd();\n/* c */\n", True),
        ("a.js", "/^https?:\\/\\//.test(u) && a(u)\n", "/^https?:\\/\\//.test(u) && b(u)\n", True),
        ("a.ts", "f(`https://${h}`, 1)\n", "f(`https://${h}`, 2)\n", True),
        ("a.tf", 'p = <<E\n arn:s3/*\nE\nacl = "a"\n', 'p = <<E\n arn:s3/*\nE\nacl = "b"\n', True),
        ("a.rb", "q = <<Q\n  #{a}\nQ\n", "q = <<Q\n  #{b}\nQ\n", True),
        (
            "a.py",
            'q(\n    # why\n    """\n    a\n    """\n)\n',
            'q(\n    # why\n    """\n    b\n    """\n)\n',
            True,
        ),
        ("a.sh", "rm -rf /var/cache\n", "rm -rf /var/ cache\n", True),
        ("a.unknown", "a\n", "# b\na\n", True),
    ],
)
def test_exposure_is_positive_only_if_code_changes(repo, path, old_content, new_content, changes_code):
    repo.commit("Start", {path: old_content})
    repo.commit("Change", {path: new_content})
    assert (jitrisk.rank(repo.path).commits[0].metrics["exposure"] > 0) == changes_code
