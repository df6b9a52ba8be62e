"""Parses the manifests and registry settings of npm, pnpm and Yarn."""

import re
from typing import Any
lazy import json

from jitrisk.checks.dependency.declarations import (
    ANY_PACKAGE,
    DEFAULT_SOURCE,
    INDIRECT_SOURCE,
    LOCAL_SOURCE,
    Declarations,
    get_nested,
)
lazy from jitrisk.checks import yaml_nodes


def parse_package_json(text: str) -> Declarations:
    data = json.loads(text)
    for table_name in ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"):
        for name, spec in get_nested(data, table_name).items():
            yield name, _get_npm_source(spec)
    # Bun keeps its catalogs at the top level or under `workspaces`.
    workspaces = data.get("workspaces")
    for parent in (data, get_nested(data, "pnpm"), workspaces if isinstance(workspaces, dict) else {}):
        for table_name in ("overrides", "resolutions", "catalog", "catalogs"):
            yield from _iter_overrides(get_nested(parent, table_name))


def _iter_overrides(table: dict[str, Any], parent_selector: str = "") -> Declarations:
    for selector, spec in table.items():
        if isinstance(spec, dict):
            yield from _iter_overrides(spec, selector)
        elif isinstance(spec, str):  # In a nested table, "." is the package that the table belongs to.
            yield _parse_override(parent_selector if selector == "." else selector, spec)


def _parse_override(selector: str, spec: str) -> tuple[str, str]:
    # A selector ends with the package name, as in `a/**/@b/c@1` or `a>c`.
    name_match = re.search(r"((?:@[\w.-]++/)?[\w.-]++)(?:@(?:[<>]?[^/>]*|\w+:.*))?$", selector[-300:])
    name, source = name_match[1] if name_match else selector, _get_npm_source(spec)
    # A version only pins a package that something else declares.
    return name, INDIRECT_SOURCE if source == DEFAULT_SOURCE else source


def _get_npm_source(spec: str) -> str:
    if spec.startswith(("workspace:", "file:", "link:", "portal:", ".", "/", "~/")):
        return LOCAL_SOURCE
    if spec.startswith(("catalog:", "patch:", "$")):
        return DEFAULT_SOURCE
    return spec if "/" in spec or spec.startswith(("npm:", "gist:", "git@")) else DEFAULT_SOURCE


def parse_pnpm_workspace(text: str) -> Declarations:
    root = yaml_nodes.parse_yaml(text)
    tables = [yaml_nodes.get_value(root, name) for name in ("overrides", "catalog")]
    tables += [table for _, table in yaml_nodes.get_entries(yaml_nodes.get_value(root, "catalogs")).values()]
    for table in dict.fromkeys(tables):
        for selector, (_, spec) in yaml_nodes.get_entries(table).items():
            yield _parse_override(selector, yaml_nodes.get_text(spec))
    registries = yaml_nodes.get_entries(yaml_nodes.get_value(root, "registries")).values()
    for url in (yaml_nodes.get_value(root, "registry"), *(entry.value for entry in registries)):
        yield ANY_PACKAGE, yaml_nodes.get_text(url)


def parse_npmrc(text: str) -> Declarations:
    """Parse `.npmrc`, or Yarn 1's `.yarnrc`, which has no equals sign."""
    for url in re.findall(r"""(?m)^[ \t]*+"?(?:@[\w.-]+:)?registry"?[ \t=]++["']?([^\s"']+)""", text):
        yield ANY_PACKAGE, url


def parse_yarnrc_yml(text: str) -> Declarations:
    root = yaml_nodes.parse_yaml(text)
    scopes = yaml_nodes.get_entries(yaml_nodes.get_value(root, "npmScopes")).values()
    for parent in dict.fromkeys((root, *(entry.value for entry in scopes))):
        yield ANY_PACKAGE, yaml_nodes.get_text(yaml_nodes.get_value(parent, "npmRegistryServer"))
