"""Which edits of a ranked change count as comments or formatting, and which count as code."""

import random
import tracemalloc

import pytest

from jitrisk.git.hunks import Hunk
from jitrisk.languages.formatting import is_formatting_only
from jitrisk.languages.registry import compile_declaration_pattern, detect_language, list_file_patterns
from jitrisk.languages.verified_stripping import strip_hunks_verified
from jitrisk.storage.cache import Cache
from languages.change_markers import expand_markers
from support import Repo, get_exclusion_reasons, index_files_by_path

# In each source, «old|new» marks the change.
CODE_CHANGES = [
    # Comment markers inside strings, here-documents and values
    ("a.sh", "cat <<EOF\n# limit «1|2»\nEOF\n"),
    ("a.sh", 'cat <<-"END" | tee a\n\tit\'s the END\n\t# limit «1|2»\n\tEND\n'),
    ("a.sh", "a='\n# «old|new»\n'\n"),
    ("a.sh", "cat <<EOF\na\n«|\n»b\nEOF\n"),
    ("a.py", "a = '''\n# «old|new»\n'''\n"),
    ("a.py", 'def f():\n    f"""{«a|b»()}"""\n'),
    ("a.py", 'if f(a):\n    """«old|new»""".split()\n'),
    ("a.py", 'a = """\nb\n«|\n»"""\n'),
    ("a.py", 'a = """\nb«| »\n"""\n'),
    ("a.js", "a = `\n// «old|new»\n`\n"),
    ("a.js", "a = `\n«  |    »b\n`\n"),
    ("a.js", "r = /[ /*]/\n«a|b»()\n/* c */\n"),
    ("a.jsx", "a = <p>\n  // «old|new»\n</p>\n"),
    ("a.go", "package p\nvar a = `\n /* b\n`\nvar c = «1|2»\n/* d */\n"),
    ("a.rs", 'const A: &str = r#"\n// «old|new»\n"#;\n'),
    ("A.java", 'class A { String b = """\n  // «old|new»\n  """; }\n'),
    ("a.cs", 'class A { string b = @"\n// «old|new»\n"; }\n'),
    ("a.cpp", 'auto a = R"(\n// «old|new»\n)";\n'),
    ("a.kt", 'val a = """\n// «old|new»\n"""\n'),
    ("a.swift", 'let a = """\n// «old|new»\n"""\n'),
    ("a.dart", "var a = '''\n// «old|new»\n''';\n"),
    ("a.groovy", "a = '''\n// «old|new»\n'''\n"),
    ("a.rb", "a = <<~Q\n  # «old|new»\nQ\n"),
    ("a.rb", "a = /b # «old|new»/\n"),
    ("a.pl", "print <<EOT;\n# «old|new»\nEOT\n"),
    ("a.php", "<p>\n# «old|new»\n</p><?php f();\n"),
    ("a.lua", "a = [[\n-- «old|new»\n]]\n"),
    ("a.ex", 'a = """\n# «old|new»\n"""\n'),
    ("a.ps1", '$a = @"\n# «old|new»\n"@\n'),
    ("a.nix", "{ a = ''\n  # «old|new»\n''; }\n"),
    ("a.sql", "insert into t values ('\n-- «old|new»\n');\n"),
    ("a.yml", "a: |\n  b\n  # «old|new»\n"),
    ("a.yml", 'a: "b\n  # «old|new»"\n'),
    ("a.toml", 'a = """\n# «old|new»\n"""\n'),
    ("a.tf", "a = <<-E\n  # «old|new»\n  E\n"),
    ("a.xml", "<a><![CDATA[\n<!-- «old|new» -->\n]]></a>\n"),
    ("a.html", "<script>\na = '<!--'\n«b|c»()\n</script>\n<!-- d -->\n"),
    ("a.vue", "<template>\n<p>see // «old|new»</p>\n</template>\n"),
    ("a.scss", "a { b: url(//«old|new».org/c); }\n"),
    ("a.ini", "colour = #«fff|000»\n"),
    ("a.properties", "a = b,\\\n  # «old|new»\n"),
    ("Makefile", "define A\n# «old|new»\nendef\n"),
    ("Makefile", "A = b«| »\n"),
    ("Dockerfile", "FROM a\nCOPY <<EOF /b\n# «old|new»\nEOF\n"),
    ("a.sh", "cat <<EOF\n  EOF\n# «old|new»\nEOF\n"),
    ("a.pl", "1;\n__DATA__\n# «old|new»\n"),
    ("a.yml", "a: |\n  b\n«|\n»  c\n"),
    ("a.sql", "select $$\n-- «old|new»\n$$;\n"),
    ("a.html", "<pre>\na\n«|\n»</pre>\n"),
    ("Makefile", "# note«| \\»\nA = b\n"),
    ("a.unknown", "a\n«|\n»b\n"),
    # Significant whitespace, and comments that affect the adjacent code
    ("a.sh", "run \\\n«|# note\n»  --safe\n"),
    ("a.sh", "run \\«| »\n  --safe\n"),
    ("a.sh", "«|# note\n»#!/bin/bash\nrun\n"),
    ("a.c", "#define A \\\n«|\n»  1\n"),
    ("a.c", "int a«| »b;\n"),
    ("a.c", "// note«| \\»\nint a;\n"),
    ("a.js", "function f() { return« |\n»1 }\n"),
    ("a.js", "// eslint-disable-next-line\n«|\n»f()\n"),
    ("a.kt", "fun f() {\n  return« |\n  »g()\n}\n"),
    ("a.lua", "a()\n«|--[[\n»b()\n«|--]]\n»"),
    ("a.py", 'def f():\n«|    """\n»    a()\n«|    """\n»    b()\n'),
    ("a.php", "<?php f(); ?>\n«|\n»"),
    # Directives: comments that a tool interprets
    ("a.sql", "-- +migrate «Up|Down»\nselect 1;\n"),
    ("a.sql", "-- migrate:«up|down»\nselect 1;\n"),
    ("a.sql", "-- name: GetUser :«one|many»\nselect 1;\n"),
    ("a.sql", "--rollback drop table if exists «a|b»\nselect 1;\n"),
    ("a.sql", "select /*+ INDEX(t «a|b») */ 1;\n"),
    ("a.sql", "-- rollback DROP TABLE «a|b»;\nselect 1;\n"),
    ("a.php", "<?php\n/* Template Name: Page with «a|no» sidebar */\n"),
    ("a.yml", "version: 1«| # x-release-please-version»\n"),
    ("a.sh", "#SBATCH --mem «1|2»G\nrun\n"),
    ("a.sh", "# shellcheck disable=SC«2086|2046»\nrun\n"),
    ("a.sh", "# Required-Start: $«network|syslog»\nrun\n"),
    ("a.sh", "#!/bin/«sh|bash»\nrun\n"),
    ("a.ps1", "#Requires -Version «5|7»\nrun\n"),
    ("a.yml", "«#cloud-config\n|»a: 1\n"),
    ("a.yml", "# renovate: datasource=«npm|pypi»\na: 1\n"),
    ("a.yml", "# {{ include «a|b» }}\na: 1\n"),
    ("Dockerfile", "# escape=«a|b»\nFROM a\n"),
    ("a.css", "/*\n *= require «a|b»\n */\n"),
    ("a.css", "/*\nTheme Name: «A|B»\n*/\n"),
    ("a.html", "<!--[if IE «8|9»]><p>a</p><![endif]-->\n"),
    ("a.html", '<!--#include virtual="«a|b»" -->\n'),
    ("a.swift", "// swift-tools-version: «5|6».0\n"),
    ("a.scala", "//> using scala «2|3»\n"),
    ("a.r", "#' @«export|noRd»\nf <- 1\n"),
    ("a.js", "//= require_tree «a|b»\n"),
    ("a.php", "<?php\n/**\n * Requires at least: «5|6».0\n */\n"),
    ("a.py", "a = b«|  # type: ignore»\n"),
    ("a.py", 'def f():\n    """Adds.\n\n    >>> f()\n    «1|2»\n    """\n'),
    ("a.rs", "/// ```\n/// assert!(«a|b»);\n/// ```\nfn f() {}\n"),
    ("a.go", "package p\n\nfunc Example() {\n\t// Output:\n\t// «1|2»\n}\n"),
    # Literals, line breaks and dialects that only a language's own grammar or spec shows
    ("a.kt", 'val a = "${b} «| »c"\n'),
    ("a.kt", "fun f() {\n  return« |\n  »a\n}\n"),
    ("a.kt", 'class ((( {\nval a = """\n«| »b\n"""\n'),
    ("a.swift", 'let a = #"""\n  // «old|new»\n  """#\n'),
    ("a.swift", "let a = #/\n  b // «old|new»\n/#\n"),
    ("a.scala", 'val a = s"""\n// «old|new»\n"""\n'),
    ("a.scala", "val a = <b>\n// «old|new»\n</b>\n"),
    ("a.scala", "val a = f\n«|\n»{ b }\n"),
    ("a.ex", "a = ~w(\n# «old|new»\n)\n"),
    ("a.ex", "a = ~s(b «| »c)\n"),
    ("a.lua", "--«|-»[[\nf()\n--]]\n"),
    ("a.zig", "const a =\n  \\\\b // «old|new»\n;\n"),
    ("a.zig", "const a =\n  \\\\b «| »c\n;\n"),
    ("a.m", "a = b // «N|Sqrt»\n"),
    ("a.svelte", "<script>\nf()\n</script>\n<p>\n  // «old|new»\n</p>\n"),
]
FORMATTING_CHANGES = [
    ("a.scala", "object A {\n  // «old|new»\n  def f = 1\n}\n"),
    ("a.ex", "def f do\n  a # «old|new»\nend\n"),
    ("a.zig", "/// «Old|New».\nconst a = 1;\n"),
    ("a.sh", "#!/bin/sh\n«|# Runs it.\n\n»cat <<EOF\nit's\nEOF\nrun  # «old|new» words\n"),
    ("a.sh", "if a; then\n«  |    »b\nfi\n"),
    ("a.yml", "a: |\n  b\n# «Old|New» words\nc: 1  # «old|new»\n"),
    ("a.yml", "a: 1\r\n# «Old|New» words\r\n«|\r\n»b: 2\r\n"),
    ("a.py", 'def f():\n    """«Old|New».\n\n    :param a: «old|new»\n    """\n    return 1\n'),
    ("a.py", "# TODO: «old|new»\n# Note: this is «old|new»\n# See https://«a|b».org/?c=d\na = 1\n"),
    ("a.ts", "let a = = 1\n// «Old|New» words\n"),
    ("a.c", "#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n  /* «Old|New» café */\n}\n"),
    ("a.kt", "/**\n * «Old|New» words.\n */\nfun f() = 1 // «old|new»\n"),
    ("a.sql", "-- «Old|New» words\nselect 1;\n"),
    ("a.css", "/* «Old|New» words */\na { b: c; }\n"),
    ("a.html", "<!-- «Old|New»\n  words -->\n<p>a</p>\n"),
    ("a.vue", "<script>\n// «Old|New» words\na()\n</script>\n"),
    ("a.lua", "-- «Old|New» words\na()\n"),
    ("a.toml", "# «Old|New» words\na = 1\n"),
    ("a.tf", "# «Old|New» words\na = 1\n"),
    ("a.ini", "# «Old|New» words\na = 1\n"),
    ("a.json", '{\n«  |    »"a": 1\n}\n'),
    ("Makefile", "# «Old|New» words\nall:\n\trun\n"),
    ("Dockerfile", "FROM a\n# «Old|New» words\nRUN b\n"),
]


ALL_CHANGES = CODE_CHANGES + FORMATTING_CHANGES


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The JSON report for one commit that makes all the changes, each in a separate directory."""
    repo = Repo.create(tmp_path_factory.mktemp("comments") / "repo")
    versions_by_path = {get_case_path(case): expand_markers(case[1]) for case in ALL_CHANGES}
    repo.commit("Change", {path: old_source for path, (old_source, _) in versions_by_path.items()})
    repo.commit("Change", {path: new_source for path, (_, new_source) in versions_by_path.items()})
    cold_cache_report = repo.rank("HEAD")
    assert repo.rank("HEAD") == cold_cache_report
    return cold_cache_report


def get_case_path(case):
    file_name, _ = case
    return f"src/n{ALL_CHANGES.index(case)}/{file_name}"


@pytest.mark.parametrize("case", CODE_CHANGES, ids=str)
def test_code_change_is_not_mistaken_for_formatting(report, case):
    file = index_files_by_path(report)[get_case_path(case)]
    assert file["risk"] > 0
    assert "comments" not in str(file["reasons"])


@pytest.mark.parametrize("case", FORMATTING_CHANGES, ids=str)
def test_comment_or_formatting_change_has_no_risk(report, case):
    path = get_case_path(case)
    is_excluded = get_exclusion_reasons(report).get(path) == "comments or formatting"
    assert is_excluded or index_files_by_path(report)[path]["risk"] == 0


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("a.py", "from a import b", True),
        ("a.py", "    @cache", True),
        ("a.py", "import a; a.run()", False),
        ("a.py", "package = f()", False),
        ("a.py", '    "word"', False),
        ("a.go", '\t"net/http"', True),
        ("a.ts", "import { a } from 'b';", True),
        ("a.ts", "import.meta.hot.accept(f)", False),
        ("a.ts", "@Input() a = f()", False),
        ("A.java", '@Named("a")', True),
        ("A.java", "@Override int f() { return g(); }", False),
        ("a.cs", "using System.IO;", True),
        ("a.cs", "using var a = Open();", False),
        ("a.rs", "#[inline]", True),
        ("a.rs", "#[inline] fn f() { g() }", False),
        ("a.rb", "@total = f(a)", False),
        ("a.rb", "use Rack::Auth, realm", False),
        ("Makefile", "\t@rm", False),
        ("a.sql", "use shop", False),
    ],
)
def test_declaration_pattern_matches_only_whole_line_declarations(path, line, expected):
    assert bool(compile_declaration_pattern(path).match(line.encode())) is expected


@pytest.mark.parametrize("path", {detect_language(path): path for path in list_file_patterns()}.values())
def test_stripping_preserves_the_line_count_of_arbitrary_text(path):
    rng = random.Random(path)
    tokens = [*b'// /* */ # -- <!-- --> """ \' " ` \\ <<E E a = ( ) \xe9'.split(), b" ", b"\t", b"\r"]
    for _ in range(40):
        lines_above, removed, added, lines_below = (
            [b"".join(rng.choices(tokens, k=rng.randrange(5))) for _ in range(rng.randrange(4))]
            for _ in range(4)
        )
        old_source = b"".join(line + b"\n" for line in lines_above + removed + lines_below)
        hunk = Hunk(len(lines_above) + 1, removed, len(lines_above) + 1, added)
        (stripped,) = strip_hunks_verified(Cache(None), path, old_source, [hunk])
        assert (len(stripped.removed), len(stripped.added)) == (len(removed), len(added))


def test_line_with_many_directives_uses_linear_memory():
    source = b"int a;\n" + b"/* NOLINT */ int b;" * 4000 + b"\n"
    tracemalloc.start()
    assert is_formatting_only("a.c", source, b" " + source)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 100 * len(source)


def test_copy_of_a_line_that_loses_its_directive_counts_as_code():
    hunk = Hunk(1, [b"charge(card)  # noqa"], 1, [b"charge(card)", b"charge(card)"])
    (stripped,) = strip_hunks_verified(Cache(None), "a.py", b"charge(card)  # noqa\n", [hunk])
    assert stripped.added == [b"charge(card)", b"charge(card)"]
