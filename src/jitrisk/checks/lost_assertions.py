"""Compares two versions of a test, and reports the assertions that no longer check anything."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from jitrisk.checks.records import Notice, NoticeType
from jitrisk.checks.removed_code import RemovedCode, split_words
from jitrisk.checks.suites import Assertion, Scope, SuiteChange
from jitrisk.checks.tautologies import is_tautology

_REPETITION = (
    r"(?m)^\s*for(?:each)?\b|\.(?:each\w*|forEach|for)\b|\ball\(|parametrize|ParameterizedTest|InlineData|TestCase\("
    r"|#\[case|[dD]ataProvider|TEST_P\b|\(arguments:"
)
_CALL_STATEMENT = r"(?:(?:await|try|return) )?(?:[\w$]++(?:\.|->|::))*+(\w+)(?:[!(]|$| [\w:'\"])"
_NON_ASSERTING_CALLS = frozenset(
    ("pass", "print", "puts", "println", "log", "Log", "Logf", "return", "const", "let", "var")
)
_ERROR_GUARD = r"^if err != nil|NoError\(|\(err, qt\.IsNil"
_CHECK_NAME = r"(?i)check|verif|valid|ensure|expect|assert|should|behaves|examples|compare"
# A word of an assertion's own syntax, as opposed to the values that it compares.
_MATCHER_WORD = (
    r"(?i:assert|expect|should|require)\w*|to[A-Z]\w*|to|not|be|eq|eql|equal|is_expected|subject|self|this|t"
)
_BRANCH_HEADER = r"(?:\} *)?(?:if|else|elif|elsif)\b"
_COMMENT_START = r"(?:#|//|/\*|\*|--)+\s*"
_MIN_EDIT_SIMILARITY = 0.5
_MIN_REWORDED_VALUES = 4
# A test that gains more assertions than this is rewritten, and comparing each with each would be quadratic.
_MAX_EDITED_ASSERTIONS = 20


def has_new_repetition(change: SuiteChange) -> bool:
    """Return whether the file gains a loop or a parametrized table."""
    return _count_repetitions(change.new_text) > _count_repetitions(change.old_text)


@lru_cache(maxsize=4)
def _count_repetitions(text: str) -> int:
    """Return the number of loops and parametrized tables in `text`."""
    return len(re.findall(_REPETITION, text))


def list_effective_assertions(scope: Scope) -> list[Assertion]:
    return [assertion for assertion in scope.assertions if not assertion.is_disabled]


def list_values(assertion: Assertion) -> set[str]:
    """Return the names and literals that `assertion` checks."""
    return {word for word in split_words(assertion.text) if not re.fullmatch(_MATCHER_WORD, word)}


def _compute_identity(assertion: Assertion) -> frozenset[str]:
    return frozenset(list_values(assertion) or [assertion.key])


def _subtract_assertions(assertions: Sequence[Assertion], others: Sequence[Assertion]) -> list[Assertion]:
    """Return `assertions` without one equal assertion for each of `others`."""
    counts = Counter(assertion.key for assertion in others)
    remaining = []
    for assertion in assertions:
        counts[assertion.key] -= 1
        if counts[assertion.key] < 0:
            remaining.append(assertion)
    return remaining


class Gains:
    """The assertions that a change adds to any test or function."""

    def __init__(self, edited: Sequence[tuple[Scope, Scope]], added: Sequence[Scope]) -> None:
        self._edited, self._added = edited, added

    def includes_assertion(self, assertion: Assertion) -> bool:
        """Return whether a new assertion equals `assertion`, or checks exactly the same values."""
        return _compute_identity(assertion) in self._identities

    def includes_reworded(self, assertion: Assertion) -> bool:
        """Return whether a new test has an assertion with many of the values of `assertion`, and few others."""
        values = list_values(assertion)
        return any(
            len(values & other) >= max(_MIN_REWORDED_VALUES, _MIN_EDIT_SIMILARITY * len(values | other))
            for other in self._new_test_value_sets
        )

    def includes_values(self, assertion: Assertion) -> bool:
        """Return whether the new assertions of tests have all values of `assertion`, as after a merge."""
        values = list_values(assertion)
        return bool(values) and values <= self._test_values

    @cached_property
    def _assertions(self) -> list[tuple[Scope, Assertion]]:
        pairs = [(list_effective_assertions(old), new) for old, new in self._edited]
        pairs += [([], new) for new in self._added]
        return [
            (new, assertion)
            for old_assertions, new in pairs
            for assertion in _subtract_assertions(list_effective_assertions(new), old_assertions)
        ]

    @cached_property
    def _identities(self) -> set[frozenset[str]]:
        return {
            _compute_identity(assertion)
            for _, assertion in self._assertions
            if not is_tautology(assertion.text)
        }

    @cached_property
    def _new_test_value_sets(self) -> list[set[str]]:
        """The values of each assertion in a new test, unless it is a copy from an edited test."""
        assertions = _subtract_assertions(
            [item for scope in self._added for item in list_effective_assertions(scope)],
            [item for old, _ in self._edited for item in old.assertions],
        )
        return list(map(list_values, assertions)) if len(assertions) <= _MAX_EDITED_ASSERTIONS else []

    @cached_property
    def _test_values(self) -> set[str]:
        return {
            value for scope, item in self._assertions if scope.kind == "test" for value in list_values(item)
        }


def report_lost_assertions(
    change: SuiteChange, old: Scope, new: Scope, gains: Gains, removed_code: RemovedCode
) -> Iterator[Notice]:
    """Yield a notice for each assertion of `old` that `new`, in `change`, removes, disables or makes trivially true."""
    path = change.path
    old_assertions, new_assertions = list_effective_assertions(old), list_effective_assertions(new)
    changed = _subtract_assertions(old_assertions, new_assertions)
    removed = [item for item in changed if not is_tautology(item.text)]
    if all(map(gains.includes_assertion, removed)):
        return
    added = _subtract_assertions(new_assertions, old_assertions)
    tautologies = [assertion for assertion in added if is_tautology(assertion.text)]
    # A test of equality compares a value with itself on purpose, and such an assertion may be edited.
    if len(tautologies) > len(changed) - len(removed):
        for assertion in tautologies:
            yield Notice(NoticeType.TESTS_ASSERTION_TRIVIAL, path, assertion.line, assertion.text)
        return

    if added and has_new_repetition(change):  # The loop may be around the test.
        return
    edit = _ScopeEdit(old, new, has_new_assertions=bool(added))
    for assertion in _exclude_edited(removed, added):
        if gains.includes_assertion(assertion) or gains.includes_reworded(assertion):
            continue
        if line := edit.find_disabled_line(assertion):
            yield Notice(NoticeType.TESTS_ASSERTION_DISABLED, path, line, assertion.text)
        elif not (
            edit.is_refactored(assertion)
            or edit.is_in_dropped_branch(assertion)
            or assertion.key in edit.deduplicated_keys
            or removed_code.includes_any(edit.removed_words)
            or removed_code.includes_phrase(assertion.text)
            or removed_code.explains_deletions(change.old_text, change.new_text)
        ):
            yield Notice(NoticeType.TESTS_ASSERTION_REMOVED, path, edit.find_line(assertion), assertion.text)


def _exclude_edited(removed: Sequence[Assertion], added: Sequence[Assertion]) -> list[Assertion]:
    """Return those of `removed` that none of `added` replaces.

    Empty if one of `added` resembles none of `removed`, since it may replace any number of them.
    """
    if len(added) >= len(removed) or len(added) > _MAX_EDITED_ASSERTIONS:
        return []
    words_by_assertion = {assertion: set(split_words(assertion.text)) for assertion in removed}
    for assertion in added:
        words = set(split_words(assertion.text))
        similarities = {
            other: len(words & other_words) / len(words | other_words)
            for other, other_words in words_by_assertion.items()
        }
        original = max(similarities, key=similarities.__getitem__, default=None)
        if original is None or similarities[original] < _MIN_EDIT_SIMILARITY:
            return []
        del words_by_assertion[original]
    return list(words_by_assertion)


class _ScopeEdit:
    """The lines of a test before and after a change."""

    def __init__(self, old: Scope, new: Scope, *, has_new_assertions: bool) -> None:
        self._old, self._new = old, new
        self._can_merge_assertions = has_new_assertions or _count_repetitions(new.text) > 0
        self._old_lines, self._new_lines = (
            [line.strip() for line in scope.text.split("\n")] for scope in (old, new)
        )
        self._added_lines = Counter(self._new_lines) - Counter(self._old_lines)
        self._old_words, self._new_words = Counter(split_words(old.text)), Counter(split_words(new.text))
        self.removed_words = self._old_words.keys() - self._new_words.keys()

    def find_disabled_line(self, assertion: Assertion) -> int | None:
        """Return the line of `assertion` if it remains as a comment, a string or unreachable code."""
        first_line = self._old_lines[assertion.line - self._old.line]
        if first_line in self._parsed_first_lines:
            return self._comment_lines.get(first_line)
        return self._comment_lines.get(first_line) or self._new_line_numbers.get(first_line)

    def is_refactored(self, assertion: Assertion) -> bool:
        """Return whether a new loop, table row or call of a function may now do the work of `assertion`."""
        values = list_values(assertion)
        if self._has_new_repetition or self._calls_new_check or not values.isdisjoint(self._new_call_words):
            return True
        if re.search(_ERROR_GUARD, assertion.text) and self.removed_words.difference(
            split_words(assertion.text)
        ):
            return True  # It goes with the call that it guarded.
        if self._new.kind != "test" and self._added_words - {"pass"}:  # A helper often guards its own setup.
            return True
        # An assertion that is merged into another, or into a table, leaves its values in the added lines.
        values -= self._shared_words
        return (
            self._can_merge_assertions and bool(values) and 2 * len(values & self._added_words) >= len(values)
        )

    def is_in_dropped_branch(self, assertion: Assertion) -> bool:
        """Return whether `assertion` was one alternative of an `if` and `else`, of which only the other remains."""
        return assertion.line - self._old.line in self._dropped_branch_indexes

    def find_line(self, assertion: Assertion) -> int:
        """Return the line of the new version at which `assertion` was."""
        return self._new.line + self._new_indexes[assertion.line - self._old.line]

    @cached_property
    def deduplicated_keys(self) -> set[str]:
        """The keys of the assertions that were written twice in a row, and remain."""
        keys = set()
        for first, second in pairwise(self._old.assertions):
            if first.key == second.key:
                text = "".join(self._old_lines[first.line - self._old.line : second.line - self._old.line])
                if first._replace(text=text).key == first.key:
                    keys.add(first.key)
        return keys.intersection(assertion.key for assertion in list_effective_assertions(self._new))

    @cached_property
    def _dropped_branch_indexes(self) -> set[int]:
        """The indexes of the old lines that are directly in a removed `if` or `else`, if an `else` is removed."""
        if self._new_words["else"] >= self._old_words["else"] or not self._new.assertions:
            return set()
        removed_lines = Counter(self._old_lines) - Counter(self._new_lines)
        indexes = set()
        headers: list[tuple[int, str]] = []
        for index, line in enumerate(self._old.text.split("\n")):
            if stripped := line.strip():
                indent = len(line) - len(line.lstrip())
                while headers and headers[-1][0] >= indent:
                    headers.pop()
                if headers and headers[-1][1] in removed_lines and re.match(_BRANCH_HEADER, headers[-1][1]):
                    indexes.add(index)
                headers.append((indent, stripped))
        return indexes

    @cached_property
    def _new_indexes(self) -> list[int]:
        """For each old line, the index of the same new line, or else of the line after the last remaining one."""
        old_counts = Counter(self._old_lines)
        unique_indexes = {line: index for index, line in enumerate(self._new_lines) if old_counts[line] == 1}
        indexes, next_index = [], 0
        for line in self._old_lines:
            next_index = min(unique_indexes.get(line, next_index), len(self._new_lines) - 1)
            indexes.append(next_index)
            next_index += self._new_lines[next_index] == line
        return indexes

    @cached_property
    def _new_line_numbers(self) -> dict[str, int]:
        return {line: number for number, line in enumerate(self._new_lines, self._new.line)}

    @cached_property
    def _comment_lines(self) -> dict[str, int]:
        """The numbers of the added comment lines, by their text without the comment markers."""
        return {
            line[marker.end() :].removesuffix("*/").rstrip(): number
            for line, number in self._new_line_numbers.items()
            if line in self._added_lines and (marker := re.match(_COMMENT_START, line))
        }

    @cached_property
    def _parsed_first_lines(self) -> set[str]:
        return {
            self._new_lines[assertion.line - self._new.line]
            for assertion in list_effective_assertions(self._new)
        }

    @cached_property
    def _added_words(self) -> set[str]:
        return {
            word
            for line in self._added_lines
            if not re.match(_COMMENT_START, line)
            for word in split_words(line)
        }

    @cached_property
    def _new_call_words(self) -> set[str]:
        """The words of the added statements that call a function which the old version did not call."""
        calls = ((line, re.match(_CALL_STATEMENT, line)) for line in self._added_lines)
        return {
            word
            for line, call in calls
            if call and call[1] not in self._old_words and call[1] not in _NON_ASSERTING_CALLS
            for word in split_words(line)
        }

    @cached_property
    def _calls_new_check(self) -> bool:
        return any(re.search(_CHECK_NAME, word) for word in self._new_call_words)

    @cached_property
    def _shared_words(self) -> set[str]:
        """The words that several assertions of the old version have, which therefore identify none."""
        counts = Counter(
            word for assertion in self._old.assertions for word in set(split_words(assertion.text))
        )
        return {word for word, count in counts.items() if count > 1}

    @cached_property
    def _has_new_repetition(self) -> bool:
        return _count_repetitions(self._new.text) > _count_repetitions(self._old.text)
