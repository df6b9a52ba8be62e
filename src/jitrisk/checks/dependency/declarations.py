"""The values that every manifest parser yields, and the functions that several of them use."""

from collections.abc import Iterator
from typing import Any
lazy import configparser

from jitrisk.checks.records import ParseError

DEFAULT_SOURCE = ""
"""The ecosystem's default registry."""
LOCAL_SOURCE = "a local path"
INDIRECT_SOURCE = "indirect"
"""The default registry, for a package that is listed only to pin its version or is part of the project itself."""
ANY_PACKAGE = ""
"""The name of a declaration whose source is a registry or index that can supply any package."""

type Declarations = Iterator[tuple[str, str]]
"""The name and source of each declared package, not yet stripped of whitespace."""


def get_nested(data: Any, *keys: str) -> Any:
    """Return `data[keys[0]][keys[1]]...`, or an empty dict if a key is absent."""
    for key in keys:
        data = data.get(key) or {}
    return data


def get_table_source(spec: Any) -> str:
    """Return the source in a dependency's TOML table, as Cargo, Poetry, uv and Pipenv write it."""
    if not isinstance(spec, dict):
        return DEFAULT_SOURCE
    # A crate with both a path and a version is the published one, and release commits add and remove the path.
    if ("path" in spec and "version" not in spec) or spec.get("workspace"):
        return LOCAL_SOURCE
    sources = (spec[key] for key in ("git", "url", "file", "registry", "source", "index") if key in spec)
    source = str(next(sources, DEFAULT_SOURCE))
    if source.startswith(("file:", ".")):
        return LOCAL_SOURCE
    return DEFAULT_SOURCE if source.lower() in ("pypi", "crates-io") else source


def parse_ini(text: str) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except configparser.Error:
        raise ParseError from None
    return parser
