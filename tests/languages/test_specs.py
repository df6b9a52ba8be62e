"""Properties of all language specs: valid queries, declared dependencies, detection and loading on demand."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from jitrisk.languages.parser import parse_source
from jitrisk.languages.queries import compile_query, read_query
from jitrisk.languages.registry import SPECS_DIRECTORY, detect_language, list_file_patterns

PATHS_BY_GRAMMAR = {
    parsed.grammar: path for path in list_file_patterns() if (parsed := parse_source(path, b""))
}
QUERY_NAMES = sorted({path.stem for path in Path(SPECS_DIRECTORY).glob("*/*.scm")})


@pytest.mark.parametrize("grammar", PATHS_BY_GRAMMAR, ids=PATHS_BY_GRAMMAR.values())
def test_required_queries_exist_and_all_queries_compile(grammar):
    sources = {name: source for name in QUERY_NAMES if (source := read_query(grammar, name))}
    assert sources.keys() >= {"definitions", "calls", "imports"}
    assert all(compile_query(grammar, source).pattern_count for source in sources.values())


def test_each_grammar_is_a_declared_dependency():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = {item.partition(">")[0] for item in project["dependencies"] if item.startswith("tree-sitter-")}
    assert declared == {f"tree-sitter-{grammar.package.replace('_', '-')}" for grammar in PATHS_BY_GRAMMAR}


def test_each_file_pattern_belongs_to_one_language():
    file_lists = [
        path.read_text().replace("other:", "") for path in Path(SPECS_DIRECTORY).glob("*/files.txt")
    ]
    spec_patterns = " ".join(file_lists).split()
    assert len(spec_patterns) == len(set(spec_patterns))
    assert len(list_file_patterns()) == len(set(list_file_patterns()))


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.h", b"int f(void);\n", "c"),
        ("a.h", b"namespace a {\n}\n", "cpp"),
        ("a.h", b"#import <A.h>\n@interface A : B\n@end\n", "objective-c"),
        ("a.h", b"/**\n * @interface A\n */\n", "c"),
        ("a.m", b'#import "A.h"\n', "objective-c"),
        ("a.m", b"function a = f(b)\n% import b\n  a = @(c) c';\nend\n", ""),
    ],
)
def test_source_decides_between_languages_that_share_an_extension(path, source, expected):
    assert detect_language(path, source).name == expected


def test_only_the_spec_of_the_detected_language_is_imported():
    script = """
import sys
from jitrisk.languages.registry import detect_language
detect_language("a.kt")
print(sorted(name.rpartition(".")[2] for name in sys.modules if ".specs." in name or "tree_sitter" in name))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.strip() == "['common', 'kotlin', 'lexer_only']"
