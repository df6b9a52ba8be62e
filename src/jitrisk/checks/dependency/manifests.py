"""Selects the parser for a manifest, which gives the packages that it declares and the source of each."""

from collections.abc import Callable

from jitrisk.checks.dependency import gradle, npm, others, python
from jitrisk.checks.dependency.declarations import ANY_PACKAGE, Declarations
from jitrisk.checks.dependency.urls import is_default_registry
from jitrisk.checks.records import ParseError
from jitrisk.named_tuple import NamedTuple

type _Parser = Callable[[str], Declarations]


class Dependency(NamedTuple):
    name: str
    source: str
    """A URL, the name of a registry, or one of the `_SOURCE` constants."""


class _ManifestFormat(NamedTuple):
    ecosystem: str
    parser: _Parser


def _find_format(path: str) -> _ManifestFormat | None:
    name = path.rpartition("/")[2].lower()
    extension = name[name.rfind(".") :]
    return _FORMATS.get(name) or _FORMATS.get(extension)


def get_ecosystem(path: str) -> str:
    """Return the ecosystem of the manifest `path`. Within one ecosystem, a name identifies a package."""
    manifest_format = _find_format(path)
    return manifest_format.ecosystem if manifest_format else ""


def parse_manifest(path: str, text: str) -> list[Dependency]:
    """Return the packages and non-default registries that `text` declares. Raise `ParseError` if it is invalid."""
    if not (manifest_format := _find_format(path)):
        return []
    try:
        dependencies = [
            Dependency(name.strip(), source.strip()) for name, source in manifest_format.parser(text)
        ]
    # Valid syntax may still have the wrong structure, such as a number where the format requires a table.
    except ValueError, SyntaxError, TypeError, AttributeError, LookupError, RecursionError:
        raise ParseError from None
    return [
        Dependency(name, source)
        for name, source in dependencies
        if name != ANY_PACKAGE or (source and not is_default_registry(source))
    ]


# The keys are lowercase file names or extensions. Add a new one to `records.is_manifest` too,
# which selects the files without loading this module.
_PARSERS_BY_ECOSYSTEM: dict[str, dict[str, _Parser]] = {
    "npm": {
        "package.json": npm.parse_package_json,
        ".npmrc": npm.parse_npmrc,
        ".yarnrc": npm.parse_npmrc,
        ".yarnrc.yml": npm.parse_yarnrc_yml,
        "pnpm-workspace.yaml": npm.parse_pnpm_workspace,
    },
    "php": {"composer.json": others.parse_composer_json},
    "python": {
        "pyproject.toml": python.parse_pyproject_toml,
        "uv.toml": python.parse_uv_toml,
        "pip.conf": python.parse_pip_conf,
        "pip.ini": python.parse_pip_conf,
        "pipfile": python.parse_pipfile,
        "setup.py": python.parse_setup_py,
        "setup.cfg": python.parse_setup_cfg,
        "tox.ini": python.parse_tox_ini,
        ".txt": python.parse_requirements_txt,
        ".in": python.parse_requirements_txt,
    },
    "rust": {"cargo.toml": others.parse_cargo_toml, "config.toml": others.parse_cargo_config},
    "go": {"go.mod": others.parse_go_mod},
    "java": {
        "pom.xml": others.parse_pom_xml,
        ".gradle": gradle.parse_gradle_script,
        ".kts": gradle.parse_gradle_script,
        ".toml": gradle.parse_gradle_catalog,
    },
    "dotnet": {
        ".csproj": others.parse_dotnet_xml,
        ".fsproj": others.parse_dotnet_xml,
        ".vbproj": others.parse_dotnet_xml,
        ".props": others.parse_dotnet_xml,
        ".config": others.parse_dotnet_xml,
    },
    "ruby": {"gemfile": others.parse_ruby_manifest, ".gemspec": others.parse_ruby_manifest},
    "vcpkg": {"vcpkg.json": others.parse_vcpkg_json},
    "conan": {"conanfile.txt": others.parse_conanfile_txt, "conanfile.py": others.parse_conanfile_py},
    "cmake": {"cmakelists.txt": others.parse_cmake_lists},
    "git": {".gitmodules": others.parse_gitmodules},
}
_FORMATS = {
    name: _ManifestFormat(ecosystem, parser)
    for ecosystem, parsers in _PARSERS_BY_ECOSYSTEM.items()
    for name, parser in parsers.items()
}
