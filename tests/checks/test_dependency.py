"""Notices of the kind `dependency`."""

import json

import pytest

from jitrisk.checks import dependency
from jitrisk.checks.records import is_manifest
from notice_support import build_package_json, list_change_notices, list_check_messages


def build_pom(artifacts):
    template = "<dependency><groupId>g</groupId>\n<artifactId>{}</artifactId></dependency>\n"
    dependencies = "".join(map(template.format, artifacts))
    return f'<project xmlns="urn:pom"><dependencies>\n{dependencies}</dependencies></project>'


MODULE_POM = (
    build_pom("b")
    .replace("<dependencies>", "<groupId>g</groupId><version>{}</version><dependencies>")
    .replace("</artifactId>", "</artifactId><version>1</version>")
)

# Each case has the files before the change, the changed files, and the expected notices as `path:line text`.
CASES = {
    "dependencies": (
        {
            "package.json": build_package_json(a="1", b="1"),
            "pom.xml": build_pom("a"),
            "go.mod": "require x.io/a v1.0.0\n",
        },
        {
            "package.json": build_package_json(
                a="2", b="git+https://me:hidden@example.com/b.git#v1", c="1", d="workspace:*"
            ),
            "pom.xml": build_pom("ab"),
            "go.mod": "require (\n\tx.io/a/v2 v2.0.0\n\tx.io/b v1.0.0\n\tx.io/c v1.0.0 // indirect\n)\n",
            "A.csproj": '<Project><ItemGroup><PackageReference Include="N" Version="1"/></ItemGroup></Project>',
            "Cargo.toml": '[dependencies]\nserde = "1"\n',
            "Gemfile": "# gem 'no'\ngem 'rack', github: 'me/rack'\n",
            "build.gradle": 'dependencies {\n  implementation "g:c:1"\n}\n',
            "composer.json": '{"require": {"php": "8", "v/p": "1"}}',
            "pyproject.toml": '[project]\ndependencies = [\n  "Foo_Bar[x]>=1",\n]\n',
            "requirements.txt": "--extra-index-url https://example.com/simple\n",
            "vcpkg.json": '{"dependencies": ["fmt"]}',
        },
        [
            "A.csproj:1 adds a dependency on N",
            "Cargo.toml:2 adds a dependency on serde",
            "Gemfile:2 adds a dependency on rack, from me/rack",
            "build.gradle:2 adds a dependency on g:c",
            "composer.json:1 adds a dependency on v/p",
            "go.mod:3 adds a dependency on x.io/b",
            "package.json:4 takes b from example.com/b",
            "package.json:5 adds a dependency on c",
            "pom.xml:5 adds a dependency on g:b",
            "pyproject.toml:3 adds a dependency on foo-bar",
            "requirements.txt:1 adds the package source example.com/simple",
            "vcpkg.json:1 adds a dependency on fmt",
        ],
    ),
    "dependencies upgraded or moved between manifests": (
        {
            "requirements.txt": "a==1\n",
            "package.json": build_package_json(b="github:me/b#v1", c="https://example.com/c-1.0.tgz"),
        },
        {
            "requirements.txt": None,
            "pyproject.toml": '[project]\ndependencies = ["A>=2"]\n',
            "package.json": build_package_json(b="github:me/b#v2", c="https://example.com/c-1.1.tgz"),
        },
        [],
    ),
    "indirect dependencies become direct": (
        {
            "go.mod": "require x.io/a v1.0.0 // indirect\n",
            "pom.xml": build_pom("a")
            .replace("<dependencies>", "<dependencyManagement><dependencies>")
            .replace("</project>", "</dependencyManagement></project>"),
        },
        {"go.mod": "require x.io/a v1.0.0\n", "part/pom.xml": build_pom("ab")},
        ["part/pom.xml:5 adds a dependency on g:b"],
    ),
    "dependencies declared in another manifest": (
        {
            "a/package.json": json.dumps(
                {"dependencies": {"a": "1", "b": "1"}, "resolutions": {"x/**/@c/d": "1"}}
            ),
            "b/package.json": "{",
            "examples/package.json": build_package_json(e="1"),
            "Gemfile": "gem 'f'\n",
        },
        {
            "c/package.json": build_package_json(a="2", b="github:me/b", e="1", f="1", **{"@c/d": "1"}),
            "d/package.json": build_package_json(e="1"),
        },
        [
            "c/package.json:4 takes b from github:me/b",
            "c/package.json:5 adds a dependency on e",
            "c/package.json:6 adds a dependency on f",
        ],
    ),
    "Maven artifact in a new group": (
        {"pom.xml": build_pom("a")},
        {"pom.xml": build_pom("a").replace(">g<", ">h<")},
        ["pom.xml:3 takes a from h"],
    ),
    "manifest entries that add no package": (
        {"pom.xml": build_pom(["lang", "jpa_2.0_spec"]), "a/.npmrc": "registry=https://example.com\n"},
        {
            "pom.xml": build_pom(["lang3", "jpa_2.2_spec", "${which}", "part"]).replace(
                "part</artifactId>", "part</artifactId><version>${project.version}</version>"
            ),
            "b/pom.xml": MODULE_POM.format(1),
            "b/.npmrc": "registry=https://example.com\n",
            "pyproject.toml": '[build-system]\nrequires = ["setuptools>=61", "wheel"]\n',
        },
        [],
    ),
    "Maven module whose version diverges": (
        {"pom.xml": MODULE_POM.format(1)},
        {"pom.xml": MODULE_POM.format(2)},
        [],
    ),
    "Python requirements with pip's syntax or a nonstandard version": (
        {"requirements.txt": "fixed>=1.*\n"},
        {
            "requirements.txt": "fixed>=1\nhashed==1 --hash=sha256:00 \\\n  --hash=sha256:11\n"
            "marked; os_name == 'nt'\ntemplated==${VERSION}\nRemote.Pkg[x] @ https://example.com/r.zip\n"
            "local @ file:///src\n-r other.txt\nnot a requirement\n"
        },
        [
            "requirements.txt:2 adds a dependency on hashed",
            "requirements.txt:4 adds a dependency on marked",
            "requirements.txt:5 adds a dependency on templated",
            "requirements.txt:6 adds a dependency on remote-pkg, from example.com/r.zip",
        ],
    ),
    "tox": (
        {"tox.ini": "[testenv]\ndeps =\n    -r a.txt\n    dev: https://example.com/a/archive/main.zip\n"},
        {
            "tox.ini": "[testenv]\ndeps =\n    py{39,310}: b>1\n",
            "requirements.txt": "https://example.com/a/archive/main.zip\n",
        },
        ["tox.ini:3 adds a dependency on b"],
    ),
    "another project of the same group, with a long name": (
        {},
        {
            "pom.xml": build_pom(["a" * 90 + "-core"])
            .replace("<dependencies>", "<groupId>g</groupId><dependencies>")
            .replace("</artifactId>", "</artifactId><version>1</version>")
        },
        [f"pom.xml:3 adds a dependency on g:{'a' * 23}...{'a' * 47}-core"],
    ),
    "dependency name on several lines": (
        {},
        {
            "requirements.txt": "# https://example.com/redis\nredis<8\n",
            "Cargo.toml": '[features]\ncodec = ["libc"]\n[dependencies]\nlibc = "1"\n',
        },
        ["Cargo.toml:4 adds a dependency on libc", "requirements.txt:2 adds a dependency on redis"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_change_gives_the_expected_notices(repo, case):
    files_before, files_after, expected = CASES[case]
    assert list_change_notices(repo, files_before, files_after) == expected


PYPI, YARN = "pypi", "yarnpkg"  # The names of two default registries.
URL = "https://example.com/a"
SOURCE = ["adds the package source example.com/a"]
MOVED = ["takes a from example.com/a"]
ADDED = ["adds a dependency on a"]
ADDED_ARTIFACT = ["adds a dependency on g:a"]
PYPROJECT = '[project]\ndependencies = ["a"]\n'
CPU_SOURCE = '{index = "cpu"}'
# Each row has a path, the old text, the text that is appended to it, and the expected messages.
ADDITIONS = [
    ("pyproject.toml", PYPROJECT, f'[tool.uv]\nextra-index-url = ["{URL}"]', SOURCE),
    ("pyproject.toml", PYPROJECT, f'[tool.uv.pip]\nindex-url = "{URL}"', SOURCE),
    ("pyproject.toml", PYPROJECT, f'[tool.uv]\nfind-links = ["{URL}", "wheels"]', SOURCE),
    ("pyproject.toml", PYPROJECT, f'[tool.uv]\noverride-dependencies = ["a @ git+{URL}", "b<2"]', MOVED),
    ("pyproject.toml", PYPROJECT, f'[tool.uv.sources]\na = [{{git = "{URL}", marker = "x"}}]', MOVED),
    (
        "pyproject.toml",
        PYPROJECT,
        f'[tool.poetry.dependencies]\na = [{{version = "1"}}, {{url = "{URL}"}}]',
        MOVED,
    ),
    ("pyproject.toml", PYPROJECT, '[tool.poetry.dependencies]\na = {source = "PyPI"}', []),
    ("pyproject.toml", PYPROJECT, f'[[tool.pdm.source]]\nurl = "{URL}"', SOURCE),
    ("pyproject.toml", "", '[tool.pdm.dev-dependencies]\ntest = ["a"]', ADDED),
    ("pyproject.toml", "", '[tool.hatch.envs.test]\nextra-dependencies = ["a"]', ADDED),
    ("nuget.config", "", '<c><packageSources><add value="./packages"/></packageSources></c>', []),
    ("uv.toml", "", f'[[index]]\nurl = "{URL}"', SOURCE),
    ("pip.conf", "", f"[global]\nextra-index-url =\n  {URL}\n  https://{PYPI}.org/simple", SOURCE),
    ("requirements.txt", "", f"-i{URL}", SOURCE),
    (
        "requirements.txt",
        "",
        f"-i https://test.{PYPI}.org/simple",
        [f"adds the package source test.{PYPI}.org/simple"],
    ),
    ("requirements.txt", "a\n", f"-e git+{URL}.git@feature/x", MOVED),
    ("Pipfile", "", '[docs]\na = "*"\n[scripts]\nb = "c"\n[requires]\npython_version = "3"', ADDED),
    (
        "pnpm-workspace.yaml",
        "",
        f"overrides:\n  b>a@1: git+{URL}\n  c: '1'",
        ["adds a dependency on a, from example.com/a"],
    ),
    ("pnpm-workspace.yaml", "catalogs:\n  x:\n    a: '1'\n", f"  y:\n    a: {URL}", MOVED),
    (".yarnrc.yml", "", f"npmScopes:\n  x:\n    npmRegistryServer: {URL}", SOURCE),
    (".yarnrc", "", f'"@x:registry" "{URL}"', SOURCE),
    (".npmrc", "", f"registry=https://registry.{YARN}.com\n//example.com/:_authToken=x", []),
    (".cargo/config.toml", "", f'[registries.x]\nindex = "sparse+{URL}"', SOURCE),
    ("settings.gradle.kts", "", f'pluginManagement {{ repositories {{ maven("{URL}") }} }}', SOURCE),
    (
        "build.gradle.kts",
        "",
        f'repositories {{ maven {{ credentials {{ }}\n url = uri("{URL}") }} }}',
        SOURCE,
    ),
    ("build.gradle", "", f"publishing {{ repositories {{ maven {{ url '{URL}' }} }} }}", []),
    ("build.gradle", "", "dependencies { implementation enforcedPlatform('g:a:1') }", ADDED_ARTIFACT),
    ("build.gradle", "", "dependencies { implementation platform('g:a-bom:1') }", []),
    ("build.gradle", "", "dependencies {\n  kaptTest group: 'g', name: 'a'\n}", ADDED_ARTIFACT),
    ("build.gradle.kts", "", 'dependencies {\n  shadow(\n"g:a:$v"\n) { because("x:y") }\n}', ADDED_ARTIFACT),
    (
        "build.gradle",
        "",
        "dependencies {\n api project(':b')\n // api 'g:c:1'\n constraints { api 'g:d:1' }\n}",
        [],
    ),
    ("gradle/test.versions.toml", "", '[libraries]\na = "g:a:1"', ADDED_ARTIFACT),
    (
        "Directory.Packages.props",
        "",
        '<P><GlobalPackageReference Include="a"/><PackageVersion Include="b"/></P>',
        ADDED,
    ),
    ("a.fsproj", "", f"<P><RestoreSources>$(RestoreSources);{URL}</RestoreSources></P>", SOURCE),
]


@pytest.mark.parametrize(("path", "old", "addition", "expected"), ADDITIONS)
def test_addition_to_a_manifest_gives_the_expected_messages(path, old, addition, expected):
    assert is_manifest(path, None)
    assert list_check_messages(dependency, {path: (old, old + addition)}) == expected


@pytest.mark.parametrize(
    ("path", "template", "old_value", "new_value", "expected"),
    [
        ("pyproject.toml", "[tool.uv.sources]\na = %s", CPU_SOURCE, f"[{CPU_SOURCE}]", []),
        ("go.mod", "require %s/cel v1.0.0", "x.io/team", "cel.dev", ["takes cel from cel.dev"]),
        ("build.gradle", "api 'g.ee%s-jdk:1'", "8:a8", "10:a10", []),
        ("a.csproj", '<P><PackageReference Include="%s"/></P>', "nunit", "NUnit", []),
        ("package.json", '{"dependencies": {"a": "%s"}}', f"git+{URL}.git#v1", "git@example.com:a.git", []),
        ("package.json", '{"overrides": {"b": {"a": "%s"}}}', "1", URL, MOVED),
        ("package.json", '{"overrides": {"b": {"a": {".": "%s"}}}}', "1", URL, MOVED),
        ("package.json", '{"dependencies": {"a": "%s"}}', "1", "npm:@x/b@1", ["takes a from npm:@x/b"]),
    ],
)
def test_changed_value_gives_the_expected_messages(path, template, old_value, new_value, expected):
    assert list_check_messages(dependency, {path: (template % old_value, template % new_value)}) == expected


@pytest.mark.parametrize(
    ("version", "name", "is_new"),
    [
        ("2", "org.apache.shiro:shiro-cache", False),
        ("1", "org.apache.shiro:shiro-cache", True),
        ("2", "org.other.shiro:shiro-cache", True),
        ("2", "org.apache.kafka:kafka-clients", True),
    ],
)
def test_module_of_a_library_that_the_change_upgrades_is_not_new(version, name, is_new):
    template = "api 'org.apache.shiro:shiro-core:%s'\n"
    versions = (template % "1", template % version + f"api '{name}:{version}'\n")
    assert (
        list_check_messages(dependency, {"build.gradle": versions})
        == [f"adds a dependency on {name}"] * is_new
    )


URL_TEMPLATES = {
    "requirements.txt": "%s",
    "requirements.in": "a @ %s",
    "requirements-index.txt": "--index-url %s",
    "package.json": '{"dependencies": {"a": "%s"}}',
    ".npmrc": "registry=%s",
    "Gemfile": "source '%s'",
    "Cargo.toml": '[dependencies]\na = {git = "%s"}',
    ".gitmodules": '[submodule "a"]\npath = a\nurl = %s',
}


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hidden@example.com",
        "git+https://me:hidden@example.com/team/library/",
        "https://hidden@example.com:8443/a.git@v1",
        *(f"https://hidden:hidden{character}hidden@example.com/a" for character in "@/#?:;[]"),
        "https://hidden:12/hidden@example.com/a",
        "https://me@hidden.com:hidden@example.com/a",
        "https://example.com/a?token=hidden",
        "https://example.com/t/hidden-value/a",
        "https://example.com/x7hidden9Qk2Lm4Zp8/a",
        "git+ssh://hidden@example.com:team/a.git",
    ],
)
def test_notice_has_the_host_but_no_credentials(url):
    for path, template in URL_TEMPLATES.items():
        (message,) = list_check_messages(dependency, {path: ("", template % url)})
        assert "example.com" in message
        assert "hidden" not in message
