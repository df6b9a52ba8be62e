"""Finds the names, words and lines that a change removes from production code."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from contextlib import closing
from functools import cached_property
from itertools import pairwise

from jitrisk.checks.records import CheckContext
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import log, objects
from jitrisk.languages.inline_tests import strip_inline_tests
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.languages.path_rules import classify_path
from jitrisk.text import decode

_MAX_FILES = 1000
_MIN_WORD_LENGTH = 3
_MIN_FEATURE_LINES = 10
"""Fewer deleted lines may be a guard or a fix, whose lost test is worth a notice."""
_MAX_TEST_LINES_PER_FEATURE_LINE = 5
_REVERT_SUBJECT = r"(?i)(?:[\w./()!, -]+: *)?revert(?:s|ed)?\b"
_STRING_LITERAL = r"""(["'`])(.{0,200}?)\1"""


def split_words(text: str) -> list[str]:
    """Return the identifiers, words and numbers in `text`."""
    return re.findall(r"\w+", text)


def list_subject_words(text: str) -> set[str]:
    """Return the words that may name what the test code `text` tests: its compound names, members and calls."""
    return set(re.findall(r"\b(?=\w*?(?:[a-z][A-Z]|[^\W_]_[^\W_]))\w+|\b\w++(?=\()|(?<=[.#])\w+", text))


def count_lines(*texts: str) -> Counter[str]:
    """Return how often each non-blank line occurs in `texts`, without its indentation."""
    return Counter(stripped for text in texts for line in text.split("\n") if (stripped := line.strip()))


def _list_names(text: str) -> set[str]:
    """Return the words and file names in `text`."""
    return {*split_words(text), *re.findall(r"[\w.-]+", text)}


def _list_word_pairs(lines: Iterable[str]) -> set[tuple[str, str]]:
    return {pair for line in lines for pair in pairwise(split_words(line))}


def _count_words(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for line in lines for word in split_words(line) if len(word) >= _MIN_WORD_LENGTH)


class RemovedCode:
    """The production code that a change removes. git is not run until a test or an assertion seems lost."""

    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._is_explained_by_texts: dict[tuple[str, str], bool] = {}

    def includes_any(self, words: Set[str]) -> bool:
        """Return whether one of `words` disappears from a production file, and is added to no other."""
        return bool(words) and not self._removed_words.isdisjoint(words)

    def includes_file_name(self, path: str) -> bool:
        """Return whether the name of the test file `path` disappears, as from a list of excluded files."""
        return self.includes_any({path.rpartition("/")[2]})

    def includes_phrase(self, test_code: str) -> bool:
        """Return whether a string of several words in `test_code` is in a removed line, and in no added one."""
        phrases = [phrase for _, phrase in re.findall(_STRING_LITERAL, test_code) if " " in phrase]
        word_pair_sets = (_list_word_pairs([phrase]) for phrase in phrases)
        return any(word_pairs and word_pairs <= self._removed_word_pairs for word_pairs in word_pair_sets)

    def explains_deletions(self, old_text: str, new_text: str) -> bool:
        """Return whether the change is a revert, or deletes a feature that a test file's deleted lines name.

        `old_text` and `new_text` are the versions of the test file.
        """
        subjects = self._context.commit_subjects
        if subjects and all(re.match(_REVERT_SUBJECT, subject) for subject in subjects):
            return True
        texts = old_text, new_text
        if texts not in self._is_explained_by_texts:
            self._is_explained_by_texts[texts] = self._includes_tested_feature(*texts)
        return self._is_explained_by_texts[texts]

    def _includes_tested_feature(self, old_text: str, new_text: str) -> bool:
        removed_lines, added_lines = self._changed_lines
        net_count = removed_lines.total() - added_lines.total()
        if net_count < max(_MIN_FEATURE_LINES, added_lines.total()):
            return False
        test_lines = count_lines(old_text) - count_lines(new_text)
        is_proportionate = test_lines.total() <= _MAX_TEST_LINES_PER_FEATURE_LINE * net_count
        return is_proportionate and not self._rarer_words.isdisjoint(
            list_subject_words("\n".join(test_lines))
        )

    @cached_property
    def _changed_lines(self) -> tuple[Counter[str], Counter[str]]:
        """The removed and the added lines. A line that moves is neither."""
        old_lines = count_lines(*(old_text for old_text, _ in self._text_pairs))
        new_lines = count_lines(*(new_text for _, new_text in self._text_pairs))
        return old_lines - new_lines, new_lines - old_lines

    @cached_property
    def _removed_word_pairs(self) -> set[tuple[str, str]]:
        removed_lines, added_lines = self._changed_lines
        return _list_word_pairs(removed_lines) - _list_word_pairs(added_lines)

    @cached_property
    def _rarer_words(self) -> set[str]:
        """The words that occur less often after the change."""
        removed_lines, added_lines = self._changed_lines
        return set(_count_words(removed_lines.elements()) - _count_words(added_lines.elements()))

    @cached_property
    def _removed_words(self) -> set[str]:
        removed_words: set[str] = set()
        added_words: set[str] = set()
        for texts in self._text_pairs:
            old_words, new_words = map(_list_names, texts)
            removed_words |= old_words - new_words
            added_words |= new_words - old_words
        return {word for word in removed_words - added_words if len(word) >= _MIN_WORD_LENGTH}

    @cached_property
    def _text_pairs(self) -> list[tuple[str, str]]:
        """The old and new text of each changed production file, without the tests that it contains."""
        repo, base, head = self._context.repo, self._context.base, self._context.head
        [diff] = log.iter_diffs(repo, [(base, head)]) if base else [None]
        entries = [
            entry
            for entry in (diff.entries if diff else ())
            if classify_path(entry.effective_path) in (None, ExclusionReason.TRANSLATION)
            or ".config." in entry.effective_path
        ][:_MAX_FILES]
        sizes = objects.get_blob_sizes(
            repo, {blob for entry in entries for blob in (entry.old_blob, entry.blob) if blob}
        )
        entries = [
            entry
            for entry in entries
            if all(
                sizes.get(blob, MAX_SOURCE_BYTES) < MAX_SOURCE_BYTES
                for blob in (entry.old_blob, entry.blob)
                if blob
            )
        ]
        blobs = [blob for entry in entries for blob in (entry.old_blob, entry.blob)]
        with closing(objects.read_blobs(repo, blobs)) as contents:
            return [
                (
                    strip_inline_tests(path, decode(next(contents))),
                    strip_inline_tests(path, decode(next(contents))),
                )
                for path in (entry.effective_path for entry in entries)
            ]
