"""Parses Gradle's scripts and version catalogs."""

import re
lazy import tomllib

from jitrisk.checks.dependency.declarations import (
    ANY_PACKAGE,
    DEFAULT_SOURCE,
    INDIRECT_SOURCE,
    Declarations,
    get_nested,
)
from jitrisk.languages.registry import build_comment_pattern

_TOKEN = (
    rf"""{build_comment_pattern("//", "/*")}|group *[:=] *["'](?P<group>[\w.-]+)["'],\s*+name *[:=] *"""
    r"""["'](?P<artifact>[\w.-]+)["']|(?P<quote>["'])(?P<string>(?:\\.|(?!(?P=quote)).)*+)["']?"""
    r"|(?P<word>\w+)|(?P<symbol>[{}()\n])"
)
_CONFIGURATION = r"\w*(?:[iI]mplementation|Api|Only|[cC]ompile|Processor)|api|classpath|(?:kapt|ksp)\w*"
# The arguments of these functions have the form of coordinates, but add nothing.
_NON_DECLARING_WORDS = (
    "exclude",
    "because",
    "force",
    "module",
    "substitute",
    "using",
    "replacedBy",
    "project",
)
_PUBLISHING_BLOCKS = ("publishing", "mavenPublishing", "uploadArchives", "nexusPublishing")
_MAX_BLOCK_DEPTH = 50


def parse_gradle_script(text: str) -> Declarations:
    """Yield only the declarations that use string literals, since the script is a program."""
    blocks: list[str] = []
    callees: list[str] = []  # The function of each open parenthesis.
    first_word = last_word = ""  # The words of the current statement.
    for token in re.finditer(_TOKEN, text):
        if word := token["word"]:
            last_word = word
            first_word = first_word or word
        elif (symbol := token["symbol"]) == "(":
            callees.append(last_word)
        elif symbol == ")":
            last_word = callees.pop() if callees else ""
        elif symbol:
            if symbol == "{":
                blocks.append(last_word)
            elif symbol == "}" and blocks:
                blocks.pop()
            first_word = first_word if callees and symbol == "\n" else ""
        elif token["group"] or token["string"]:
            scopes = {first_word, last_word, *blocks[-_MAX_BLOCK_DEPTH:], *callees[-_MAX_BLOCK_DEPTH:]}
            literal = token["string"] or f"{token['group']}:{token['artifact']}"
            if not scopes.isdisjoint((*_PUBLISHING_BLOCKS, *_NON_DECLARING_WORDS)):
                continue
            if re.match(r"\w+://", literal):
                if not scopes.isdisjoint(("maven", "ivy")) and not literal.startswith("file:"):
                    yield ANY_PACKAGE, literal
            elif coordinates := re.match(r"[\w.-]+:[\w.-]+(?=[:@]|$)", literal):
                if "constraints" in scopes or "dependencyManagement" in scopes:
                    yield coordinates[0], INDIRECT_SOURCE
                elif "dependencies" in scopes or re.fullmatch(_CONFIGURATION, first_word):
                    yield coordinates[0], DEFAULT_SOURCE


def parse_gradle_catalog(text: str) -> Declarations:
    for spec in get_nested(tomllib.loads(text), "libraries").values():
        module = spec if isinstance(spec, str) else spec.get("module") or f"{spec['group']}:{spec['name']}"
        yield ":".join(module.split(":")[:2]), DEFAULT_SOURCE
