"""Parses a workflow's triggers, and compares which branches, tags and activities they admit."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from jitrisk.checks.yaml_nodes import YamlEntry, get_entries
from jitrisk.named_tuple import NamedTuple

_MAX_COMPARED_PATTERNS = 200
"""How many wildcard patterns of one filter are compared with each pattern of another."""
_ANY = "**"
_DEFAULT_PULL_REQUEST_TYPES = ("opened", "synchronize", "reopened")


class Filter(NamedTuple):
    included: dict[str, int]
    """The patterns that it admits, with their line numbers."""
    excluded: frozenset[str] = frozenset()

    @property
    def has_catch_all(self) -> bool:
        return any(re.fullmatch(r"\*+(?:/\*+)?", pattern) for pattern in self.included)


class Trigger(NamedTuple):
    line: int
    branches: Filter
    tags: Filter
    types: Filter
    """The activities, such as `labeled`."""


def parse_trigger(event: str, entry: YamlEntry) -> Trigger:
    options = get_entries(entry.value)

    def parse_filter(key: str) -> Filter | None:
        if key in options:
            patterns = {pattern: line for pattern, (line, _) in get_entries(options[key].value).items()}
            included = {pattern: line for pattern, line in patterns.items() if not pattern.startswith("!")}
            return Filter(included, frozenset(pattern[1:] for pattern in patterns.keys() - included.keys()))
        if ignored := options.get(f"{key}-ignore"):
            excluded = frozenset(get_entries(ignored.value))
            return Filter({} if _ANY in excluded else {_ANY: ignored.line}, excluded)
        return None

    branches, tags, unfiltered = parse_filter("branches"), parse_filter("tags"), Filter({_ANY: entry.line})
    # A filter for only one kind of ref excludes the other kind.
    default_refs = Filter({}) if branches or tags else unfiltered
    is_pull_request = event in ("pull_request", "pull_request_target")
    default_types = (
        Filter(dict.fromkeys(_DEFAULT_PULL_REQUEST_TYPES, entry.line)) if is_pull_request else unfiltered
    )
    return Trigger(
        entry.line,
        branches or default_refs,
        tags or (default_refs if event == "push" else Filter({})),
        parse_filter("types") or default_types,
    )


def is_filter_lifted(old: Trigger, new: Trigger) -> bool:
    """Return whether `old` admits only some branches or tags, and `new` admits any branch, or any tag instead."""
    if new.branches.has_catch_all and not old.branches.has_catch_all:
        return True
    return bool(old.tags.included) and new.tags.has_catch_all and not old.tags.has_catch_all


def iter_new_patterns(old: Filter, new: Filter) -> Iterator[tuple[str, int]]:
    """Yield each pattern that `new` admits and `old` does not, with its line number."""
    wildcards = [pattern for pattern in old.included if "*" in pattern][:_MAX_COMPARED_PATTERNS]
    # A release branch such as `stable-4.3` succeeds `stable-4.2`, and has the same protection.
    unversioned_patterns = {re.sub(r"\d+", "0", pattern) for pattern in old.included}
    renamed_patterns = {pattern.replace("master", "main") for pattern in old.included.keys() - new.included}
    for pattern, line in new.included.items():
        is_known = re.sub(r"\d+", "0", pattern) in unversioned_patterns or pattern in renamed_patterns
        if not (is_known or any(_is_covered(pattern, wildcard) for wildcard in wildcards)):
            yield pattern, line
    if new.included and old.included:
        wildcards = [pattern for pattern in new.included if "*" in pattern][:_MAX_COMPARED_PATTERNS]
        for pattern in sorted(old.excluded - new.excluded):
            if pattern in new.included or any(_is_covered(pattern, wildcard) for wildcard in wildcards):
                yield pattern, min(new.included.values())


def _is_covered(pattern: str, wildcard: str) -> bool:
    """Return whether every name that matches `pattern` matches `wildcard`, in which only `**` matches a slash."""
    may_cross_slashes = _ANY in wildcard or (
        _ANY not in pattern and pattern.count("/") == wildcard.count("/")
    )
    return may_cross_slashes and fnmatchcase(pattern, wildcard)


def includes_trigger(outer: Trigger | None, inner: Trigger) -> bool:
    """Return whether `outer` admits every branch, tag and activity that `inner` admits."""
    if outer is None:
        return False
    filter_pairs = ((outer.branches, inner.branches), (outer.tags, inner.tags), (outer.types, inner.types))
    return not any(any(iter_new_patterns(*pair)) for pair in filter_pairs)
