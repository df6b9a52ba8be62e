"""Parses the manifests and index settings of Python's package managers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
lazy import ast
lazy import tomllib

lazy from packaging.requirements import Requirement
lazy from packaging.utils import canonicalize_name

from jitrisk.checks.dependency.declarations import (
    ANY_PACKAGE,
    DEFAULT_SOURCE,
    INDIRECT_SOURCE,
    LOCAL_SOURCE,
    Declarations,
    get_nested,
    get_table_source,
    parse_ini,
)
from jitrisk.checks.dependency.urls import normalize_address, redact_tokens
lazy from jitrisk.checks import syntax

_INDEX_OPTIONS = ("index-url", "extra-index-url", "find-links")
_SETUP_KEYWORDS = ("install_requires", "setup_requires", "tests_require")
_IMPLICIT_BUILD_REQUIREMENT = r"(?:setuptools|wheel) *(?:[<>=!~]|$)"


def _parse_requirement_lines(lines: Iterable[str]) -> Declarations:
    """Yield the declarations in `lines`, each of which has the syntax of a line in a pip requirements file."""
    for raw_line in lines:
        line = re.sub(r"(?:^|\s)#.*|^(?:-e|--editable)[ =]+", "", raw_line.strip()).strip()
        if index_option := re.match(r"(?:-[if]|--(?:extra-)?index-url|--find-links)[ =]*(\S+)", line):
            yield from _iter_indexes(index_option[1].strip("\"'"))
        elif re.match(r"[\w+]+://", line):
            source = LOCAL_SOURCE if re.match(r"(?:\w+\+)?file:", line) else line
            yield canonicalize_name(_infer_package_name(line)), source
        elif requirement := _parse_requirement(line):
            source = requirement.url or DEFAULT_SOURCE
            # `{` starts a placeholder such as `{toxinidir}`.
            is_local = source.startswith(("file:", ".", "{"))
            yield canonicalize_name(requirement.name), LOCAL_SOURCE if is_local else source


def _parse_requirement(line: str) -> Requirement | None:
    """Return `line` as a PEP 508 requirement without its marker, or None if it is not one."""
    # Remove the environment marker, pip's options such as `--hash`, and a line continuation.
    declaration = re.split(r"\s;|;\s|\s--|\s\\" if "://" in line else r";|\s--|\\", line, maxsplit=1)[0]
    # Retry with only the name, since real manifests have versions that PEP 508 rejects, such as `>=1.*` or `==${V}`.
    # If such a line were ignored, correcting its version would be reported as a new dependency.
    name = re.split(r"[<>=!~(\[]", declaration, maxsplit=1)[0]
    for candidate in (declaration, name):
        with suppress(ValueError):
            return Requirement(candidate)
    return None


def _infer_package_name(url: str) -> str:
    """Return the package name in the `#egg=` fragment, or else in the last segment of the path or the host."""
    if egg := re.search(r"[#&]egg=([\w.-]+)", url):
        return egg[1]
    host, _, path = redact_tokens(normalize_address(url)).partition("/")
    return path.rpartition("/")[2].partition(".")[0] or host


def _iter_indexes(locations: str | Iterable[str]) -> Declarations:
    """Yield each of `locations` that is remote. A variable such as `${INDEX_URL}` may be."""
    for location in locations.split() if isinstance(locations, str) else locations:
        if location.startswith("$") or ("://" in location and not location.startswith("file:")):
            yield ANY_PACKAGE, location


def _iter_uv_indexes(settings: dict[str, Any]) -> Declarations:
    for table in (settings, get_nested(settings, "pip")):
        for key in _INDEX_OPTIONS:
            yield from _iter_indexes(get_nested(table, key))
        yield from _iter_indexes(index.get("url", "") for index in get_nested(table, "index"))


def parse_uv_toml(text: str) -> Declarations:
    return _iter_uv_indexes(tomllib.loads(text))


def parse_pip_conf(text: str) -> Declarations:
    for section in parse_ini(text).values():
        for key in _INDEX_OPTIONS:
            yield from _iter_indexes(section.get(key) or section.get(key.replace("-", "_")) or "")


def parse_requirements_txt(text: str) -> Declarations:
    # Compiled requirements are a lock file, whose new entries are mostly transitive dependencies.
    is_compiled = re.search(r"(?m)^[ \t]*+# via\b|^#.*\b(?:pip[- ]compile|uv export)\b", text)
    if not is_compiled:
        yield from _parse_requirement_lines(text.split("\n"))


def parse_pyproject_toml(text: str) -> Declarations:
    data = tomllib.loads(text)
    uv, poetry, pdm, rye = (get_nested(data, "tool", tool) for tool in ("uv", "poetry", "pdm", "rye"))
    # A project without a `build-system` table gets setuptools and wheel, so declaring them adds nothing.
    build_requirements = [
        line
        for line in get_nested(data, "build-system", "requires")
        if not re.match(_IMPLICIT_BUILD_REQUIREMENT, line)
    ]
    requirement_lists = [
        get_nested(data, "project", "dependencies"),
        build_requirements,
        get_nested(uv, "dev-dependencies"),
        *get_nested(data, "project", "optional-dependencies").values(),
        *get_nested(data, "dependency-groups").values(),
        *get_nested(pdm, "dev-dependencies").values(),
        get_nested(rye, "dev-dependencies"),
        *(
            get_nested(environment, key)
            for environment in get_nested(data, "tool", "hatch", "envs").values()
            for key in ("dependencies", "extra-dependencies")
        ),
    ]
    lines = (line for requirements in requirement_lists for line in requirements if isinstance(line, str))
    project_name = canonicalize_name(get_nested(data, "project").get("name", ""))
    yield from ((name, source) for name, source in _parse_requirement_lines(lines) if name != project_name)

    pins = [*get_nested(uv, "override-dependencies"), *get_nested(uv, "constraint-dependencies")]
    pins += [
        f"{name} @ {spec}"
        for name, spec in get_nested(pdm, "resolution", "overrides").items()
        if "://" in spec
    ]
    for name, source in _parse_requirement_lines(pin for pin in pins if isinstance(pin, str)):
        yield name, source or INDIRECT_SOURCE

    poetry_groups = [poetry, *get_nested(poetry, "group").values()]
    tables = [
        get_nested(uv, "sources"),
        get_nested(poetry, "dev-dependencies"),
        *(get_nested(group, "dependencies") for group in poetry_groups),
    ]
    for table in tables:
        for name, specs in table.items():
            # A list has one source or constraint for each environment marker.
            for spec in specs if isinstance(specs, list) else [specs]:
                if name != "python":
                    yield canonicalize_name(name), get_table_source(spec)
    yield from _iter_uv_indexes(uv)
    for index in (*get_nested(poetry, "source"), *get_nested(pdm, "source"), *get_nested(rye, "sources")):
        yield ANY_PACKAGE, index.get("url", "")


def parse_pipfile(text: str) -> Declarations:
    data = tomllib.loads(text)
    # Every other table is a category of packages.
    for table_name in sorted(data.keys() - {"source", "requires", "scripts", "pipenv", "pipfile"}):
        for name, spec in get_nested(data, table_name).items():
            yield canonicalize_name(name), get_table_source(spec)
    for index in get_nested(data, "source"):
        yield ANY_PACKAGE, index["url"]


def parse_setup_py(text: str) -> Declarations:
    """Yield the requirements that are literals in the `setup()` call or in a module-level variable passed to it."""
    tree = syntax.parse_python(text)
    variables = {
        ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)
    }
    for node in ast.walk(tree):
        if not (isinstance(node, ast.Call) and syntax.get_callee_name(node) == "setup"):
            continue
        yield from _iter_indexes(
            syntax.list_string_literals(syntax.get_argument(node, None, "dependency_links"))
        )
        for keyword in (*_SETUP_KEYWORDS, "extras_require"):
            argument = syntax.get_argument(node, None, keyword)
            if isinstance(argument, ast.Name):
                argument = variables.get(argument.id)
            for requirements in argument.values if isinstance(argument, ast.Dict) else [argument]:
                if isinstance(requirements, ast.List | ast.Tuple):
                    yield from _parse_requirement_lines(syntax.list_string_literals(requirements))


def parse_setup_cfg(text: str) -> Declarations:
    ini = parse_ini(text)
    values = [ini.get("options", key, fallback="") for key in _SETUP_KEYWORDS]
    if "options.extras_require" in ini:
        values += ini["options.extras_require"].values()
    return parse_requirements_txt("\n".join(values))


def parse_tox_ini(text: str) -> Declarations:
    ini = parse_ini(text)
    requirements = "\n".join(ini[section].get("deps") or "" for section in ini)
    # Remove each line's environment condition, as in `py39,!min: pytest`.
    return parse_requirements_txt(re.sub(r"(?m)^[\w{},.!-]++: ", "", requirements))
