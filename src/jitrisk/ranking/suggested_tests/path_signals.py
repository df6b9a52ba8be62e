"""Relates test files to changed files by the words in their paths. Rare words count more than common ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from functools import lru_cache
from math import log, sqrt

from jitrisk.ranking.suggested_tests.records import Relation, SuggestionReason
from jitrisk.ranking.suggested_tests.signals import ChangedSource, Signal, SignalType

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+"
# Without these suffixes, `parse`, `parser` and `parsing` are one word.
_WORD_SUFFIX = r"(?<=\w{3})(?:ing|es|s|ed|er|e)$"
_IGNORED_WORDS = frozenset(("test", "tests", "testing", "spec", "src", "lib"))
# A file with such a name is known by the name of its directory.
_PACKAGE_FILE_STEMS = ("__init__", "index", "mod")
_MIN_REASON_SIMILARITY = 0.4
_MAX_CACHED_NAMES = 1 << 16


class _WordIndex:
    """The words of each test, as vectors. `weights` has the squared weight of each word that a test has."""

    def __init__(self, words_by_test: Mapping[str, Set[str]], weights: Mapping[str, float]) -> None:
        self._weights = weights
        self._tests_by_word = defaultdict(list)
        self._squared_norms = {}
        for test_path, words in words_by_test.items():
            self._squared_norms[test_path] = self._compute_squared_norm(words)
            for word in words:
                self._tests_by_word[word].append(test_path)

    def compute_similarities(self, words: Set[str]) -> dict[str, float]:
        """Return the cosine similarity to `words` of each test that has one of them."""
        squared_norm = self._compute_squared_norm(words)
        return {
            test_path: product / sqrt(squared_norm * self._squared_norms[test_path])
            for test_path, product in self._compute_dot_products(words).items()
        }

    def compute_shares(self, words: Set[str]) -> dict[str, float]:
        """Return the share of each test's own words that is in `words`, if it is not zero."""
        products = self._compute_dot_products(words)
        return {
            test_path: product / self._squared_norms[test_path] for test_path, product in products.items()
        }

    def _compute_dot_products(self, words: Set[str]) -> dict[str, float]:
        products: defaultdict[str, float] = defaultdict(float)
        for word in sorted(words):  # A fixed order makes rounding, and so ties, the same in every run.
            for test_path in self._tests_by_word.get(word, ()):
                products[test_path] += self._weights[word]
        return products

    def _compute_squared_norm(self, words: Set[str]) -> float:
        # A word that no test has weighs as little as one that every test has.
        return sum(self._weights.get(word, log(2) ** 2) for word in sorted(words))


class PathMatcher:
    """An index of `test_paths` by directory, and by the words of their names and whole paths."""

    def __init__(self, test_paths: Collection[str]) -> None:
        path_words = {path: _split_path(path) for path in test_paths}
        test_counts = Counter(word for words in path_words.values() for word in words)
        weights = {word: log(1 + len(test_paths) / count) ** 2 for word, count in test_counts.items()}
        self._path_index = _WordIndex(path_words, weights)
        self._name_index = _WordIndex({path: _split_file_name(path) for path in test_paths}, weights)
        self._tests_by_directory = defaultdict(list)
        for path in test_paths:
            self._tests_by_directory[_get_directory(path)].append(path)

    def iter_signals(self, source: ChangedSource) -> Iterator[Signal]:
        path = source.file.path
        similar_path = SuggestionReason(Relation.SIMILAR_PATH, path)
        for signal_type, similarities in (
            (SignalType.FILE_NAME, self._name_index.compute_similarities(_split_file_name(path))),
            (SignalType.PATH, self._path_index.compute_similarities(_split_path(path))),
        ):
            for test_path, similarity in similarities.items():
                reason = similar_path if similarity >= _MIN_REASON_SIMILARITY else None
                yield Signal(signal_type, test_path, similarity, reason)
        same_directory = SuggestionReason(Relation.SAME_DIRECTORY, path)
        for test_path in self._tests_by_directory.get(_get_directory(path), ()):
            yield Signal(SignalType.DIRECTORY, test_path, 1, same_directory)
        yield from self._iter_function_signals(source)

    def _iter_function_signals(self, source: ChangedSource) -> Iterator[Signal]:
        """Yield the tests that are named like a changed function, with words that the path of `source` lacks."""
        functions_by_word = {
            word: name for name in sorted(source.function_names) for word in _split_words(name)
        }
        words = functions_by_word.keys() - _split_path(source.file.path)
        for test_path, share in self._name_index.compute_shares(words).items():
            function_name = functions_by_word[min(words & _split_file_name(test_path))]
            reason = SuggestionReason(Relation.NAMED_LIKE_FUNCTION, function_name)
            yield Signal(
                SignalType.FUNCTION_IN_NAME,
                test_path,
                share,
                reason if share >= _MIN_REASON_SIMILARITY else None,
            )


def _get_directory(path: str) -> str:
    return path.rpartition("/")[0]


def _split_path(path: str) -> frozenset[str]:
    return _split_words(_get_directory(path)) | _split_file_name(path)


def _split_file_name(path: str) -> frozenset[str]:
    """Return the words of the file name or, for a name such as `tests.py` or `index.js`, of its directory."""
    directory, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0] or name
    words = None if stem in _PACKAGE_FILE_STEMS else _split_words(stem)
    return words or _split_words(directory.rpartition("/")[2])


@lru_cache(_MAX_CACHED_NAMES)
def _split_words(name: str) -> frozenset[str]:
    words = set(map(str.lower, re.findall(_WORD, name))) - _IGNORED_WORDS
    return frozenset(re.sub(_WORD_SUFFIX, "", word) for word in words)
