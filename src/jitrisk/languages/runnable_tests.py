"""Recognizes the test files that a test runner accepts as arguments, as opposed to fixtures and helpers."""

import re
from functools import cache

from jitrisk.exclusion import ExclusionReason
from jitrisk.languages.path_rules import classify_path
from jitrisk.named_tuple import NamedTuple


class _Convention(NamedTuple):
    """How the test files of one language look. A language includes all those that share its test runners."""

    language: str
    extensions: str
    name_pattern: str | None
    """Matches the whole name, without its extension, of a file that runners collect."""
    definition_pattern: bytes
    """Matches text that occurs in a file with tests. Repetitions are bounded, to keep the time linear."""
    path_pattern: str | None = None
    """Matches the path of a file that runners accept whatever its name is."""
    inherited_pattern: bytes | None = None
    """Matches tests that are inherited or generated. It applies only to a file that matches `name_pattern`."""

    def has_test_name(self, stem: str) -> bool:
        return bool(self.name_pattern and re.fullmatch(self.name_pattern, stem, re.DOTALL))


_SNAKE_CASE_NAME = r"test[_-].+|.+[_-](?:tests?|unittest|spec)"
_CLASS_NAME = r"(?!Abstract[A-Z]|Base(?:Test|IT))(?:.+(?:Tests?|Spec|Suite|IT)|Test[A-Z].*)"
_ANY_PATH = _ANY_NAME = r".*"
_CONVENTIONS = (
    _Convention(
        "python",
        ".py",
        r"test_.+|.+_tests?|tests?",
        rb"def test(?:_|[A-Z\d(])",
        # A project can configure pytest to collect other names.
        r"(?:^|/)test(?:s|ing)/",
        inherited_pattern=rb"class \w*Test\w{0,200}\(\s*\w|\btest_\w+ = ",
    ),
    _Convention(
        "javascript",
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
        r".+[._-](?:test|spec|test-d|cy|e2e)|test(?:[_-].+)?",
        rb"\b(?:it|test|describe|suite|specify|assert|expect\w*|\w+Tester)(?:\.\w+){0,5}[(<`]"
        rb"|import\W+/.{0,200}\.(?:spec|test)",
        r"(?:^|/)(?:__tests?__|tests?)/",
    ),
    _Convention(
        "go", ".go", r"[^._].*_test", rb"\bfunc (?:\(.{0,200}\) )?(?:Test(?!Main\()|Example|Fuzz)|Describe\("
    ),
    _Convention("ruby", ".rb", _SNAKE_CASE_NAME, rb"def test_|\b(?:describe|feature|it|test)[ (]+[\"'A-Z]"),
    _Convention(
        "rust", ".rs", r"tests?|.+_tests?", rb"#\[(?:\w+::)*\w*test|test\w{0,50}! ?[({]", r"(?:^|/)tests/"
    ),
    _Convention(
        "java",
        ".java .kt .scala .groovy",
        _CLASS_NAME,
        rb"@\w*Test\b|void test|\btest\(|(?:extends|\w :|with) \w*(?:Spec|Suite|Test(?:Case|Base)?|Specification)\b",
    ),
    _Convention("csharp", ".cs .fs .vb", _CLASS_NAME, rb"[\[<]\w*(?:Test|Fact|Theory)", _ANY_PATH),
    _Convention("php", ".php", r".+(?:Test|Cest)", rb"function |\b(?:it|test)\("),
    _Convention("swift", ".swift .m .mm", _CLASS_NAME, rb"(?:func |\(void\) ?)test|@Test|\bit\(", _ANY_PATH),
    _Convention("dart", ".dart", r".+_test", rb"\bmain\("),
    _Convention("elixir", ".exs", r".+_test", rb"\b(?:doctest|test|property)[ (]"),
    _Convention("lua", ".lua", _SNAKE_CASE_NAME, rb"\b(?:it|describe|assert\w*)\b|function \w*[tT]est"),
    _Convention("c", ".c .cc .cpp .cxx", _SNAKE_CASE_NAME + "|" + _CLASS_NAME, rb"TEST|\bmain\s*\(|SCENARIO"),
    _Convention("shell", ".sh", rf"(?!.*(?:lib|helper|common))(?:{_SNAKE_CASE_NAME})|t\d+-.+", rb"\S"),
    _Convention("shell", ".bats", _ANY_NAME, rb"@test"),
    _Convention("perl", ".t", _ANY_NAME, rb"\S"),
    _Convention("tcl", ".tcl", None, rb"(?m)^[ \t]*test [{\"]", _ANY_PATH),
    _Convention("autotest", ".at", _ANY_NAME, rb"AT_SETUP"),
    _Convention("gherkin", ".feature", _ANY_NAME, rb"\S"),
)
_CONVENTIONS_BY_EXTENSION = frozendict(
    (extension, convention) for convention in _CONVENTIONS for extension in convention.extensions.split()
)
TEST_LANGUAGES = tuple(sorted({convention.language for convention in _CONVENTIONS}))

# A file below such a directory is the input of a test, even if it is named like a test.
_FIXTURE_DIRECTORY = (
    r"(?i)(?:^|/)(?:_*(?:test[_-]?)?(?:fixtures?|snapshots?|golden)_*|__mocks__|test[_-]?data|node_modules)/"
    r"|(?:^|/)test(?:s|ing)?/(?:example|sample)[_-]\w+/|(?:^|/)src/\w+/resources/"
)
# These apply only to a file whose name does not mark it as a test.
_HELPER_NAME = r"_.*|conftest|base|mod|models|views|urls|admin|apps|forms|settings"
_HELPER_WORD = r"helpers?|support|setup|common|util(?:s|ities)?|mocks?|data|lib|config|migrations"
_HELPER_PATH = rf"(?i)(?:^|[/_.-])(?:{_HELPER_WORD})[/_.-]"


@cache
def get_test_language(path: str) -> str | None:
    """Return the language of `path` if a file of that path can be a runnable test, and otherwise None."""
    stem, convention = _split_name(path)
    if not convention:
        return None
    is_named_test = convention.has_test_name(stem)
    if not (is_named_test or (convention.path_pattern and re.search(convention.path_pattern, path))):
        return None
    if classify_path(path) != ExclusionReason.TEST or re.search(_FIXTURE_DIRECTORY, path):
        return None
    is_helper = not is_named_test and (re.fullmatch(_HELPER_NAME, stem) or re.search(_HELPER_PATH, path))
    return None if is_helper else convention.language


def defines_tests(path: str, content: bytes) -> bool:
    """Return whether `content` has tests. A helper can be named like a test, as `test_helper.rb` is."""
    stem, convention = _split_name(path)
    if not convention:
        return False
    if re.search(convention.definition_pattern, content):
        return True
    pattern = convention.inherited_pattern
    return bool(pattern and convention.has_test_name(stem) and re.search(pattern, content))


def _split_name(path: str) -> tuple[str, _Convention | None]:
    """Return the file name of `path` without its extension, and the convention for that extension."""
    stem, dot, extension = path.rpartition("/")[2].rpartition(".")
    return stem, _CONVENTIONS_BY_EXTENSION.get(dot + extension)
