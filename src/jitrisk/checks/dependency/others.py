"""Parses the manifests of the ecosystems that need only one or two functions each."""

import re
lazy import ast
lazy import json
lazy import tomllib
lazy from xml.etree import ElementTree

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
lazy from jitrisk.checks import syntax


def parse_composer_json(text: str) -> Declarations:
    data = json.loads(text)
    for table_name in ("require", "require-dev"):
        # A name without a vendor prefix is PHP itself or a PHP extension.
        yield from ((name, DEFAULT_SOURCE) for name in get_nested(data, table_name) if "/" in name)
    repositories = get_nested(data, "repositories")
    for repository in repositories.values() if isinstance(repositories, dict) else repositories:
        if isinstance(repository, dict) and repository.get("type") != "path":
            yield ANY_PACKAGE, repository.get("url", "")
            if isinstance(
                package := repository.get("package"), dict
            ):  # The repository is one inline package.
                yield package["name"], (package.get("dist") or get_nested(package, "source")).get("url", "")


def parse_cargo_toml(text: str) -> Declarations:
    data = tomllib.loads(text)
    parents = [data, get_nested(data, "workspace"), *get_nested(data, "target").values()]
    table_names = ("dependencies", "dev-dependencies", "build-dependencies")
    tables = [get_nested(parent, table_name) for parent in parents for table_name in table_names]
    for table in (*tables, *get_nested(data, "patch").values()):
        for name, spec in table.items():
            if not isinstance(spec, dict):
                yield name, DEFAULT_SOURCE
            # An inherited dependency is reported in the workspace's manifest.
            elif not spec.get("workspace"):
                yield spec.get("package", name), get_table_source(spec)
    for package_id, spec in get_nested(data, "replace").items():
        yield re.split("[:@]", package_id)[0], get_table_source(spec)


def parse_cargo_config(text: str) -> Declarations:
    data = tomllib.loads(text)
    for table_name, key in (("registries", "index"), ("source", "registry"), ("source", "git")):
        yield from ((ANY_PACKAGE, table.get(key, "")) for table in get_nested(data, table_name).values())


def parse_go_mod(text: str) -> Declarations:
    block_directive = ""
    for line in text.split("\n"):
        words = line.partition("//")[0].split()
        if words[-1:] in (["("], [")"]):
            block_directive = words[0] if words[-1] == "(" else ""
            continue
        directive, *arguments = [block_directive, *words] if block_directive else words or [""]
        # Remove the major version suffix, so that an upgrade keeps the module path.
        modules = [re.sub(r"[/.]v\d+$", "", argument.strip('"')) for argument in arguments]
        if directive == "require" and modules:
            yield modules[0], INDIRECT_SOURCE if "// indirect" in line else DEFAULT_SOURCE
        elif directive == "replace" and "=>" in arguments:
            replacement = modules[arguments.index("=>") + 1]
            if replacement != modules[0]:
                yield modules[0], LOCAL_SOURCE if replacement.startswith((".", "/")) else replacement


def parse_pom_xml(text: str) -> Declarations:
    root = ElementTree.fromstring(text)
    project_group = root.findtext("{*}groupId") or root.findtext("{*}parent/{*}groupId")
    project_version = root.findtext("{*}version") or root.findtext("{*}parent/{*}version")
    # An entry under `dependencyManagement` only pins a version, and adds nothing to the build.
    managed_elements = set(root.iterfind(".//{*}dependencyManagement//{*}dependency"))
    for element in root.iterfind(".//{*}dependency"):
        group, artifact, version = (
            element.findtext(f"{{*}}{tag}", "").strip() for tag in ("groupId", "artifactId", "version")
        )
        name = f"{group}:{artifact}"
        if ":${" in name:  # The artifact is a property, which a profile may set to any value.
            continue
        # Other projects may share the group, but only this project's modules follow its version.
        follows_project_version = version == project_version or not version[:1].isdigit()
        is_project_module = version == "${project.version}" or (
            group in ("${project.groupId}", project_group) and follows_project_version
        )
        # Not `LOCAL_SOURCE`: Maven downloads a module like any artifact, so a diverging version is no new source.
        yield name, INDIRECT_SOURCE if is_project_module or element in managed_elements else DEFAULT_SOURCE
    for tag in ("repositories", "pluginRepositories"):
        yield from ((ANY_PACKAGE, url.text or "") for url in root.iterfind(f".//{{*}}{tag}/*/{{*}}url"))


def parse_dotnet_xml(text: str) -> Declarations:
    root = ElementTree.fromstring(text)
    for tag in ("PackageReference", "GlobalPackageReference", "package"):
        for element in root.iterfind(f".//{{*}}{tag}"):
            yield element.get("id" if tag == "package" else "Include", ""), DEFAULT_SOURCE
    for element in root.iterfind("packageSources/add"):
        if not (location := element.get("value", "")).startswith(
            "."
        ):  # That is a directory of the repository.
            yield ANY_PACKAGE, location
    for tag in ("RestoreSources", "RestoreAdditionalProjectSources"):
        for element in root.iterfind(f".//{{*}}{tag}"):
            yield from ((ANY_PACKAGE, url) for url in (element.text or "").split(";") if "://" in url)


def parse_ruby_manifest(text: str) -> Declarations:
    for call in syntax.iter_ruby_calls(text):
        if not call.arguments:
            continue
        if call.method == "source":
            yield ANY_PACKAGE, call.arguments[0]
        elif call.method == "gem" or re.fullmatch(r"add_(?:\w+_)?dependency", call.method):
            # The source is either an option or an enclosing block, as in `git "URL" do`.
            options = call.scopes | call.options
            sources = (
                options[key]
                for key in ("git", "github", "gitlab", "bitbucket", "gist", "source")
                if key in options
            )
            yield call.arguments[0], LOCAL_SOURCE if "path" in options else next(sources, DEFAULT_SOURCE)


def parse_vcpkg_json(text: str) -> Declarations:
    data = json.loads(text)
    for parent in (data, *get_nested(data, "features").values()):
        for spec in get_nested(parent, "dependencies"):
            name = spec if isinstance(spec, str) else spec["name"]
            if name != data.get("name"):  # A feature may need another feature of the same port.
                yield name, DEFAULT_SOURCE


def parse_conanfile_txt(text: str) -> Declarations:
    ini = parse_ini(text)
    for section in ini:
        if section.endswith("requires"):
            yield from ((reference.partition("/")[0], DEFAULT_SOURCE) for reference in ini[section])


def parse_conanfile_py(text: str) -> Declarations:
    for node in ast.walk(syntax.parse_python(text)):
        is_requires_call = isinstance(node, ast.Call) and syntax.get_callee_name(node).endswith("requires")
        is_requires_variable = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith(
            "requires"
        )
        if is_requires_call or is_requires_variable:
            for reference in syntax.list_string_literals(node):
                if "/" in reference:
                    yield reference.partition("/")[0], DEFAULT_SOURCE


def parse_cmake_lists(text: str) -> Declarations:
    code = re.sub(r"(?m)(?<!\S)#.*", "", text)
    command = r"(?i)\b(?:find_package|FetchContent_Declare|ExternalProject_Add)\s*\(\s*([\w.+-]+)([^)]*)"
    for name, arguments in re.findall(command, code):
        url_match = re.search(r"\b(?:GIT_REPOSITORY|URL)\s+\"?([^\s\"]+)", arguments)
        yield name, url_match[1] if url_match else DEFAULT_SOURCE


def parse_gitmodules(text: str) -> Declarations:
    # Remove indentation, which configparser would read as continuation lines.
    ini = parse_ini(re.sub(r"(?m)^[ \t]+", "", text))
    return ((ini[section]["path"], ini[section]["url"]) for section in ini.sections())
