"""Recognizes the Java artifacts that a change adds only because it upgrades their library."""

import re
from collections.abc import Sequence
from functools import cached_property

from jitrisk.checks.records import ChangedText

_GENERIC_WORDS = frozenset(("org", "com", "io", "net", "apache", "api", "core", "commons", "java", "jakarta"))


class UpgradedLibraries:
    """The libraries that the removed lines of `manifests` name, as a replaced version or artifact does."""

    def __init__(self, manifests: Sequence[ChangedText]) -> None:
        self._manifests = manifests

    def includes_artifact(self, name: str) -> bool:
        """Return whether `name`, a `group:artifact`, is a module of such a library from its known publisher."""
        group, _, artifact = name.partition(":")
        library_words = _split_words(group) & _split_words(artifact) - _GENERIC_WORDS
        if not library_words or library_words.isdisjoint(self._removed_words):
            return False
        # Jakarta EE is the successor of the `javax` packages.
        publisher = ".".join(group.split(".")[:2])
        return not self._old_publishers.isdisjoint((publisher, publisher.replace("jakarta", "javax")))

    @cached_property
    def _removed_words(self) -> set[str]:
        return {
            word
            for text in self._manifests
            for line in set(text.old.split("\n")).difference(text.new.split("\n"))
            for word in _split_words(line)
        }

    @cached_property
    def _old_publishers(self) -> set[str]:
        return {name for text in self._manifests for name in re.findall(r"(?<![\w.])\w+\.\w+", text.old)}


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z\d]*", text.lower()))
