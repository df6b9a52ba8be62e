"""Reports a dependency that is added or whose source changes. A version change gives no notice."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from jitrisk.checks.dependency.declarations import ANY_PACKAGE, DEFAULT_SOURCE, INDIRECT_SOURCE, LOCAL_SOURCE
from jitrisk.checks.dependency.lines import DeclarationIndex, list_words
from jitrisk.checks.dependency.manifests import get_ecosystem, parse_manifest
from jitrisk.checks.dependency.upgrades import UpgradedLibraries
from jitrisk.checks.dependency.urls import normalize_address, redact_tokens
from jitrisk.checks.facts import Fact, FactLines, report_new_facts
from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType, ParseError, is_manifest
from jitrisk.checks.sources import iter_committed_sources
from jitrisk.git import objects
from jitrisk.git.repo import GitError
from jitrisk.languages.path_rules import classify_path

_CASE_INSENSITIVE_ECOSYSTEMS = ("dotnet", "php")

type _Spellings = dict[str, str]
"""The first spelling of each package name, by its lowercase form."""


def find_notices(texts: Sequence[ChangedText], context: CheckContext) -> Iterator[Notice]:
    """Yield one notice for each package that is new to the repository, however many manifests add it."""
    texts_by_ecosystem: dict[str, list[ChangedText]] = {}
    for text in texts:
        texts_by_ecosystem.setdefault(get_ecosystem(text.file.path), []).append(text)
    for ecosystem, manifests in texts_by_ecosystem.items():
        spellings: _Spellings = {}
        notices = list(report_new_facts(manifests, context, partial(_extract_facts, spellings=spellings)))
        added_names = {notice.name for notice in notices if notice.type != NoticeType.DEPENDENCY_MOVED}
        base_sources = _find_base_sources(context, ecosystem, added_names, spellings)
        upgraded_libraries = UpgradedLibraries(manifests)
        reported_keys = set()
        for notice in notices:
            name, source = notice.name, notice.detail
            if notice.type != NoticeType.DEPENDENCY_MOVED and source in base_sources.get(name, ()):
                continue
            if notice.type == NoticeType.DEPENDENCY_ADDED and name in base_sources:
                notice = notice._replace(type=NoticeType.DEPENDENCY_MOVED)
            if notice.type == NoticeType.DEPENDENCY_ADDED and upgraded_libraries.includes_artifact(name):
                continue
            if (name, source) not in reported_keys:
                reported_keys.add((name, source))
                yield notice._replace(detail=redact_tokens(source))


def _find_base_sources(
    context: CheckContext, ecosystem: str, names: set[str], spellings: _Spellings
) -> dict[str, set[str]]:
    """Map each of `names` that a manifest of `ecosystem` lists at the base to its sources there."""
    sources_by_name: dict[str, set[str]] = {}
    if not (context.base and names):
        return sources_by_name
    # Parse only the manifests that contain a name's longest word, since its separators may be spelled differently.
    search_words = {max(list_words(name), key=len, default="") for name in names}
    with suppress(GitError):  # A partial clone may lack the other manifests. The package then counts as new.
        paths = [
            path
            for path in objects.iter_paths(context.repo, context.base)
            if is_manifest(path, None)  # This cheap test comes first, to avoid classifying every path.
            and get_ecosystem(path) == ecosystem
            and is_manifest(path, classify_path(path))
            and path.isprintable()
        ]
        for path, text in iter_committed_sources(context.repo, context.base, paths):
            if search_words.isdisjoint(["", *list_words(text)]):
                continue
            with suppress(ParseError):
                declared = _get_sources_by_name(path, text, spellings)
                for name in names & declared.keys():
                    sources_by_name.setdefault(name, set()).update(_resolve_indirect(declared[name]))
    return sources_by_name


def _resolve_indirect(sources: set[str]) -> set[str]:
    return {DEFAULT_SOURCE if source == INDIRECT_SOURCE else source for source in sources}


def _extract_facts(text: ChangedText, spellings: _Spellings) -> tuple[FactLines, FactLines]:
    file = text.file
    new_sources = _get_sources_by_name(file.path, text.new, spellings)
    old_sources = _get_sources_by_name(file.old_path or file.path, text.old, spellings)
    old_facts = {
        Fact(NoticeType.DEPENDENCY_ADDED, name, source): 0
        for name, sources in old_sources.items()
        for source in sources
    }
    new_facts = {}

    declaration_index = DeclarationIndex(text)
    # A Java library, named `group:artifact`, may be renamed for a new major version or move to another group.
    removed_java_names = [name for name in old_sources.keys() - new_sources.keys() if ":" in name]
    removed_unversioned_names = set(map(_strip_name_version, removed_java_names))
    removed_artifacts = {name.partition(":")[2] for name in removed_java_names}
    # A Go module keeps the last element of its path if it moves to another host or owner.
    removed_modules = {name.rpartition("/")[2] for name in old_sources.keys() - new_sources.keys()}
    is_go_manifest = file.path.endswith("go.mod")

    for name, sources in new_sources.items():
        prefix, _, module = name.rpartition("/")
        group, _, artifact = name.partition(":")
        if artifact.endswith("-bom"):  # A bill of materials only pins versions.
            continue
        previous_sources = _resolve_indirect(old_sources.get(name, set()))
        for source in sorted(sources - {INDIRECT_SOURCE}):
            if source in previous_sources:
                unchanged_fact = Fact(NoticeType.DEPENDENCY_ADDED, name, source)
                old_facts[unchanged_fact] = new_facts[unchanged_fact] = 0
                continue
            if name == ANY_PACKAGE:
                fact = Fact(NoticeType.DEPENDENCY_REGISTRY, name, source)
            elif name in old_sources:
                fact = Fact(NoticeType.DEPENDENCY_MOVED, name, source)
            elif source == LOCAL_SOURCE or _strip_name_version(name) in removed_unversioned_names:
                continue
            elif artifact in removed_artifacts:
                fact = Fact(NoticeType.DEPENDENCY_MOVED, artifact, group)
            elif is_go_manifest and module in removed_modules:
                fact = Fact(NoticeType.DEPENDENCY_MOVED, module, prefix)
            else:
                fact = Fact(NoticeType.DEPENDENCY_ADDED, name, source)
            # Maven has the artifact on another line than the group.
            new_facts[fact] = declaration_index.find_line(name.rpartition(":")[2] or source)
    return old_facts, new_facts


def _strip_name_version(name: str) -> str:
    """Remove the version numbers from a name such as `commons-lang3`, `jpa_2.0_spec` or `bcprov-jdk18on`."""
    return re.sub(r"\d+(?:\.\d+)*", "", name)


def _get_sources_by_name(path: str, text: str, spellings: _Spellings) -> dict[str, set[str]]:
    """Map each package that the manifest `text` declares to its normalized sources."""
    if not text.strip():
        return {}
    sources_by_name: dict[str, set[str]] = {}
    ignores_case = get_ecosystem(path) in _CASE_INSENSITIVE_ECOSYSTEMS
    for name, source in parse_manifest(path, text):
        spelling = spellings.setdefault(name.lower(), name) if ignores_case else name
        normalized_source = source if source in (DEFAULT_SOURCE, LOCAL_SOURCE) else normalize_address(source)
        sources_by_name.setdefault(spelling, set()).add(normalized_source)
    # A manifest may list a name in one table and its source in another. The explicit source then takes precedence.
    return {
        name: sources - {DEFAULT_SOURCE, INDIRECT_SOURCE} or sources
        for name, sources in sources_by_name.items()
    }
