"""Relates test files to changed files by the identifiers that they share with the changed code."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing
from math import fsum

from jitrisk.diff.reader import FileChange
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.languages.runnable_tests import defines_tests
from jitrisk.ranking.suggested_tests.records import Relation, SuggestionReason
from jitrisk.ranking.suggested_tests.signals import ChangedSource, Signal, SignalType
from jitrisk.text import encode

_MAX_FILE_BYTES = 1 << 20
_IDENTIFIER_BYTES = (string.ascii_letters + string.digits + "_").encode()
# `translate` and `split` find the identifiers several times faster than a regex.
_SEPARATORS_TO_SPACES = bytes(byte if byte in _IDENTIFIER_BYTES else ord(" ") for byte in range(256))
_IDENTIFIER_LENGTHS = range(3, 100)
# An identifier of several words is neither a keyword nor a word of a comment.
_COMPOUND_IDENTIFIER = r"[^_]_+[^_]|[a-z][A-Z]"
# An identifier is a reason only if at most this many of the test files have it.
_MAX_REASON_TEST_COUNT = 10


class ContentMatcher:
    """An index of the tests by the identifiers that `sources` change. `test_blobs` maps paths to readable blobs."""

    def __init__(self, repo: Repo, test_blobs: Mapping[str, str], sources: Sequence[ChangedSource]) -> None:
        self._line_identifiers = _read_changed_identifiers(repo, [source.file for source in sources])
        changed_identifiers = set().union(
            *self._line_identifiers.values(),
            *(_list_identifiers(map(encode, source.function_names)) for source in sources),
        )
        self._tests_by_identifier = defaultdict(list)
        self.paths_without_tests: set[str] = set()
        with closing(objects.read_blobs(repo, test_blobs.values())) as contents:
            for test_path, content in zip(test_blobs, contents, strict=True):
                if not defines_tests(test_path, content):
                    self.paths_without_tests.add(test_path)
                elif changed_identifiers:
                    for identifier in changed_identifiers.intersection(_split_identifiers(content)):
                        self._tests_by_identifier[identifier].append(test_path)

    def iter_signals(self, source: ChangedSource) -> Iterator[Signal]:
        # The parts of a qualified name include the class, but only the last part is the function.
        function_names = {re.split(r"\W", name)[-1] for name in source.function_names}
        yield from self._iter_mentions(
            SignalType.FUNCTION_IN_CONTENT,
            _list_identifiers(map(encode, source.function_names)),
            Relation.MENTIONS_FUNCTION,
            lambda name: name in function_names and not name.startswith("__"),
        )
        yield from self._iter_mentions(
            SignalType.IDENTIFIER_IN_CONTENT,
            self._line_identifiers.get(source.file.path, set()),
            Relation.MENTIONS_IDENTIFIER,
            lambda name: bool(re.search(_COMPOUND_IDENTIFIER, name)),
        )

    def _iter_mentions(
        self,
        signal_type: SignalType,
        identifiers: Set[bytes],
        relation: Relation,
        is_reason: Callable[[str], bool],
    ) -> Iterator[Signal]:
        """Yield each test's share of `identifiers`. The tests that have an identifier divide it equally."""
        mentions = [
            (identifier.decode(), self._tests_by_identifier[identifier])
            for identifier in self._tests_by_identifier.keys() & identifiers
        ]
        shares = defaultdict(list)
        reasons: dict[str, SuggestionReason] = {}
        for name, test_paths in sorted(mentions, key=lambda mention: (len(mention[1]), mention[0])):
            is_specific = len(test_paths) <= _MAX_REASON_TEST_COUNT and is_reason(name)
            for test_path in test_paths:
                shares[test_path].append(1 / len(test_paths))
                if is_specific:
                    reasons.setdefault(test_path, SuggestionReason(relation, name))
        for test_path, test_shares in shares.items():
            # Adding 1 keeps a single identifier from giving the full strength.
            strength = fsum(test_shares) / (len(mentions) + 1)
            yield Signal(signal_type, test_path, strength, reasons.get(test_path))


def select_test_paths(repo: Repo, test_blobs: Mapping[str, str]) -> set[str]:
    """Return the paths of `test_blobs` that have tests. A file that cannot be read is judged by its path alone."""
    sizes = objects.get_blob_sizes(repo, set(test_blobs.values()))
    readable_blobs = {path: blob for path, blob in test_blobs.items() if is_readable(sizes.get(blob))}
    return test_blobs.keys() - ContentMatcher(repo, readable_blobs, []).paths_without_tests


def is_readable(size: int | None) -> bool:
    """Return whether a test file's content is used. `size` is None if a partial clone lacks the file."""
    return size is not None and size <= _MAX_FILE_BYTES


def _read_changed_identifiers(repo: Repo, files: Sequence[FileChange]) -> dict[str, set[bytes]]:
    """Return the identifiers in the added and removed lines of `files`, by path."""
    diffed_files = [file for file in files if file.diff.hunk_ranges]
    identifiers = {}
    with closing(
        objects.read_blobs(repo, [blob for file in diffed_files for blob in file.blobs])
    ) as contents:
        for file in diffed_files:
            old_lines, new_lines = next(contents).split(b"\n"), next(contents).split(b"\n")
            changed_lines = []
            for old_start, removed_count, new_start, added_count in file.diff.hunk_ranges:
                changed_lines += old_lines[old_start - 1 : old_start - 1 + removed_count]
                changed_lines += new_lines[new_start - 1 : new_start - 1 + added_count]
            identifiers[file.path] = _list_identifiers(changed_lines)
    return identifiers


def _list_identifiers(texts: Iterable[bytes]) -> set[bytes]:
    words = set(_split_identifiers(b" ".join(texts)))
    return {word for word in words if len(word) in _IDENTIFIER_LENGTHS and not word[:1].isdigit()}


def _split_identifiers(text: bytes) -> list[bytes]:
    return text.translate(_SEPARATORS_TO_SPACES).split()
