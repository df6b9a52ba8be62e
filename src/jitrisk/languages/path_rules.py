"""Classifies a file by its path: test, example, docs and so on. A path that fits no rule is production code."""

import re
from collections.abc import Iterator
from functools import cache

from jitrisk.exclusion import ExclusionReason
from jitrisk.languages.registry import detect_language
from jitrisk.languages.vendored_paths import is_vendored_library
from jitrisk.named_tuple import NamedTuple


def _index_by_name(**names_by_reason: str) -> frozendict[str, ExclusionReason]:
    """Map names to reasons. Each keyword is a member of `ExclusionReason`, and its value is space-separated names."""
    return frozendict(
        (name, ExclusionReason[reason.upper()])
        for reason, names in names_by_reason.items()
        for name in names.split()
    )


# Production code never has these directory names, so they apply anywhere in a path.
_UNAMBIGUOUS_DIRECTORIES = _index_by_name(
    vendored="node_modules _vendor bower_components",
    test="__tests__ __test__ __tests_dts__ __mocks__ __snapshots__ __fixtures__ testdata",
    generated="__generated__",
)
# These apply at any depth, except below `_NAMESPACE_ROOTS`.
_ANY_DEPTH_DIRECTORIES = _index_by_name(
    vendored="vendored",
    test="test tests test-data test_data testsuite unittests unit-tests unit_tests integration-tests"
    " integration_tests integration_test e2e-tests e2e_tests test-fixtures test_fixtures androidtest",
)
# These also do not apply below `_SOURCE_ROOTS`, where they are packages of production code.
_NON_PACKAGE_DIRECTORIES = _index_by_name(
    vendored="third_party third-party thirdparty 3rdparty",
    test="e2e cypress test_driver step_definitions",
    example="example examples",
    docs="doc docs documentation man changelog changelog.d newsfragments .changeset relnotes",
)
_SOURCE_ROOTS = frozenset(
    [
        "src",
        "lib",
        "app",
        "com",
        "org",
        "java",
        "internal",
        "pkg",
        "cmd",
        "pages",
        "api",
        "components",
        "services",
    ]
)
_TOP_LEVEL_DIRECTORIES = _index_by_name(
    test="t testing spec benches playground playgrounds", example="sample samples demos", vendored="vendor"
)
# Below these, directories are named after packages, routes, workflows or environments, which may be called `test`.
_NAMESPACE_ROOTS = (
    r"(?<![^/])(?:src/(?:main|[a-z]\w*Main)|\.github|envs?|environments|overlays|app/(?:api|views|controllers)"
    r"|pages/api|db/(?:migrate|migrations?|changelog))/"
)
# A `test` directory of deployment configuration describes the environment of that name, which is deployed.
_TEST_ENVIRONMENT = (
    r"(?i)(?<![^/])(?:terra(?:form|grunt)|tf|k8s|kube(?:rnetes)?|kustomize|helm|clusters?|deploy(?:ments?)?"
    r"|infra(?:structure)?|ansible|inventor(?:y|ies)|(?:group|host)_vars|stacks|stages|gitops|argocd|flux"
    r"|manifests|configs?|docker|ops)/(?:[^/]+/){0,2}test/"
)
_TEST_LAYOUTS = (
    # Gradle's and Kotlin's source sets, such as `commonTest` and `testFixtures`, and Maven's `it`.
    r"(?<![^/])src/(?:[a-z]\w*Tests?(?:[A-Z]\w*)?|test[A-Z]\w*|it/(?:java|kotlin|scala|groovy|resources))/"
    # .NET projects, such as `Shop.UnitTests` and `Shop.Tests.Api`, and Xcode's `ShopUITests`.
    r"|\.(?:[Uu]nit|Integration|Functional|Acceptance|E2E|EndToEnd|UI)?[Tt]ests?(?:\.\w+)*/|\.Specs/"
    r"|(?:Unit|Integration|UI)Tests/|(?<![^/])(?!latest)\w*test/integration/"
)
_GO_VENDOR = r"(?<!app/)(?<!src/)\bvendor/[^/]*[.-][^/]*/"
_EXTENSIONS = _index_by_name(
    docs=".md .markdown .mdx .rst .adoc .asciidoc .rdoc .pod .texi",
    translation=".po .pot .xlf .xliff",
    lock_file=".lock .lockb .lockfile",
    binary=".png .jpg .jpeg .gif .ico .webp .svg .pdf .woff .woff2 .ttf .otf .zip .gz .jar",
    test=".snap .golden .bats .feature",
)
# Each group is named after a member of `ExclusionReason`.
_FILE_NAMES = (
    r"(?P<test>conftest\.py|.*_test\.go|.*\.(?:test|spec|test-d|cy|e2e|e2e-spec)\.[cm]?[jt]sx?|.*\.tftest\.hcl)"
    r"|(?P<lock_file>package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go(?:\.work)?\.sum|packages\.lock\.json"
    r"|\.terraform\.lock\.hcl|Package\.resolved|pylock\.toml)"
    r"|(?P<generated>.*(?:\.min\.(?:js|css)|\.(?:js|css)\.map|_pb2(?:_grpc)?\.pyi?|\.pb\.(?:go|cc|h)|\.g\.dart"
    r"|\.generated\.\w+|\.Designer\.cs)|zz_generated.*)"
    r"|(?P<docs>(?:README|CHANGELOG|CHANGES|NEWS|HISTORY|AUTHORS|CONTRIBUTORS|THANKS|NOTICE|COPYING|LICEN[CS]E"
    r"|RELEASE[-_]NOTES|TODO|ChangeLog)(?:-[A-Z0-9.-]+)?(?:\.txt)?)"
)
# Usually tests, but production code can match too: `ab_test.py`, or `LabTests/` in a medical application.
_LIKELY_TEST_NAME = (
    r"test_.*\.(?:py|c|cc|cpp|rb|sh)|tests\.(?:py|rs)|.*_spec\.rb|.*\wTests\.(?:swift|mm?|cs)"
    r"|.*_(?:test|unittest)\.(?:py|rb|c|cc|cpp|rs|exs|dart|[jt]sx?)"
)
_LIKELY_TEST_DIRECTORY = r"(?:[^/]+/){0,2}[^/]*\w ?Tests/"
_MIGRATION_DIRECTORY = r"(?i)(?<![^/])(?:migrations?|migrate|alembic\w*/versions|db/changelog)/"
# The modules of a Django-style app. Such an app is production code even if it is called `docs` or `vendor`.
_WEB_APP_MODULE = r"(?:views|models|urls|admin|apps|forms|serializers|migrations/\w+)\.py"
_ROUTE_FILE_NAME = r"(?:page|route|layout)\.[jt]sx?|\+(?:page|server|layout)\..*"
# A message catalog that is named after its locale, or lies in a directory that is. English is the usual source
# language, which developers write, so it stays ranked.
_TRANSLATED_CATALOG = (
    r"(?:.*/)?(?:locales?|i18n|l10n|translations)/(?:[\w-]+\.|locale_)?(?!en[./]|en[-_]US)[a-z]{2}"
    r"(?:[a-z]?[-_][A-Z][A-Za-z]{1,3})?(?:/[\w-]+)?\.\w+"
)
INLINE_TEST_EXTENSIONS = (".rs", ".zig")
"""These languages keep unit tests in the file that they test."""
_DISABLING_SUFFIXES = (".txt", ".bak", ".orig", ".old", ".off", ".disabled", ".example", ".sample")


class _DirectoryMatch(NamedTuple):
    reason: ExclusionReason
    prefix: str
    """The path up to and including the matching directory, with a trailing slash. Empty if a regex matched."""


@cache
def classify_path(path: str, ignored_reasons: frozenset[str] = frozenset()) -> ExclusionReason | None:
    """Return the first exclusion reason that `path` suggests, skipping `ignored_reasons`, or None."""
    for reason in _iter_reasons(path):
        if reason not in ignored_reasons:
            return reason
    return ExclusionReason.TEST if _is_likely_test(path) else None


def is_ambiguous_test_path(path: str) -> bool:
    """Return whether `path` is a test only by a name that production code can also have. The content must decide."""
    return next(_iter_reasons(path), None) is None and _is_likely_test(path)


def is_migration(path: str) -> bool:
    """Return whether `path` is in a directory of database migrations."""
    return bool(re.search(_MIGRATION_DIRECTORY, path))


def is_workflow(path: str) -> bool:
    """Return whether `path` is a workflow file of GitHub, Gitea or Forgejo."""
    directory, _, name = path.rpartition("/")
    workflow_directories = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")
    return directory in workflow_directories and name.endswith((".yml", ".yaml"))


def is_activated_by_rename(old_path: str, path: str) -> bool:
    """Return whether renaming `old_path` to `path` makes an inactive file run, such as `deploy.yml.disabled`."""
    return (
        (is_workflow(path) and not is_workflow(old_path))
        or (is_migration(path) and not is_migration(old_path))
        or (detect_language(path).is_program and old_path.endswith(_DISABLING_SUFFIXES))
    )


def _iter_reasons(path: str) -> Iterator[ExclusionReason]:
    """Yield every reason that `path` suggests: by its directories from the root down, then by its file name."""
    directory, _, name = path.rpartition("/")
    extension = name[name.rfind(".") :].lower()
    for reason, prefix in _match_directory(directory):
        if _is_reason_applicable(path, reason, prefix):
            yield reason
    if is_vendored_library(path):
        yield ExclusionReason.VENDORED
    if path.startswith("dist/") and extension in (".js", ".mjs", ".cjs", ".css"):
        yield ExclusionReason.GENERATED
    if extension in (".json", ".yml", ".yaml", ".ini", ".ftl") and re.fullmatch(_TRANSLATED_CATALOG, path):
        yield ExclusionReason.TRANSLATION
    if extension in _EXTENSIONS:
        yield _EXTENSIONS[extension]
    elif (match := re.fullmatch(_FILE_NAMES, name, re.DOTALL)) and match.lastgroup:
        yield ExclusionReason[match.lastgroup.upper()]


@cache
def _match_directory(directory: str) -> tuple[_DirectoryMatch, ...]:
    """Return the reasons that the components of `directory` suggest, from the root down."""
    directory += "/"
    namespace_root = re.search(_NAMESPACE_ROOTS, directory)
    significant_part = directory[: namespace_root.start()] if namespace_root else directory
    matches = []
    prefix = ""
    is_below_source_root = False
    for component in directory.split("/")[:-1]:
        name = component.lower()
        is_top_level = not prefix
        prefix += component + "/"
        reason = _UNAMBIGUOUS_DIRECTORIES.get(name)
        if not reason and len(prefix) <= len(significant_part):
            reason = _ANY_DEPTH_DIRECTORIES.get(name)
            if not reason and not is_below_source_root:
                reason = _NON_PACKAGE_DIRECTORIES.get(name)
            if not reason and is_top_level:
                reason = _TOP_LEVEL_DIRECTORIES.get(name)
        if reason:
            matches.append(_DirectoryMatch(reason, prefix))
        is_below_source_root = is_below_source_root or name in _SOURCE_ROOTS
    # The substring checks avoid running the regexes for most directories.
    may_be_test = "est" in significant_part or "src/it/" in significant_part or ".Specs" in significant_part
    if may_be_test and re.search(_TEST_LAYOUTS, significant_part):
        matches.append(_DirectoryMatch(ExclusionReason.TEST, ""))
    if "vendor/" in significant_part and re.search(_GO_VENDOR, significant_part):
        matches.append(_DirectoryMatch(ExclusionReason.VENDORED, ""))
    return tuple(matches)


def _is_reason_applicable(path: str, reason: ExclusionReason, prefix: str) -> bool:
    """Return whether `reason`, which the directory `prefix` suggests, applies to `path`.

    The file's type can show that the directory name has another meaning.
    """
    relative_path, name = path[len(prefix) :], path.rpartition("/")[2]
    is_nested = prefix.count("/") > 1
    if prefix == "spec/":  # These file types are API specifications, not tests.
        return not name.endswith((".json", ".yml", ".yaml", ".proto"))
    if reason == ExclusionReason.TEST:
        if not (is_nested and prefix.endswith("/test/")):
            return True
        if detect_language(path).is_program:  # The file may serve the route `/test` of a web application.
            return not re.fullmatch(_ROUTE_FILE_NAME, name)
        is_terraform = relative_path == name and name.endswith((".tf", ".tfvars"))
        return not (is_terraform or re.search(_TEST_ENVIRONMENT, prefix))
    if (
        name.endswith(".py")
        and not prefix.endswith(("example/", "examples/"))
        and re.fullmatch(_WEB_APP_MODULE, relative_path)
    ):
        return False
    if reason == ExclusionReason.DOCS and is_nested:
        # A top-level `docs` contains the manual and its build scripts. Code in a nested one may be a feature.
        builds_manual = name == "conf.py" or relative_path.startswith((".", "_"))
        return builds_manual or not (detect_language(path).is_program or name.endswith(".sql"))
    return True


def _is_likely_test(path: str) -> bool:
    if "est" not in path and "_spec" not in path:  # This rejects most paths much faster than the regexes.
        return False
    # Rails keeps tests outside `app/`, and a migration is named after the table that it alters.
    if (path.startswith("app/") and path.endswith(".rb")) or is_migration(path):
        return False
    if re.fullmatch(_LIKELY_TEST_NAME, path.rpartition("/")[2], re.DOTALL):
        return True
    is_apple_or_dotnet_file = path.endswith((".swift", ".m", ".mm", ".h", ".plist", ".cs"))
    return is_apple_or_dotnet_file and bool(re.match(_LIKELY_TEST_DIRECTORY, path))
