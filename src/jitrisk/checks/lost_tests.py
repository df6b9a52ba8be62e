"""Reports the tests that a change removes, and the assertions that its remaining tests lose."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import dropwhile

from jitrisk.checks.lost_assertions import (
    Gains,
    has_new_repetition,
    list_effective_assertions,
    list_values,
    report_lost_assertions,
)
from jitrisk.checks.records import Notice, NoticeType
from jitrisk.checks.removed_code import RemovedCode, list_subject_words, split_words
from jitrisk.checks.sources import get_last_line
from jitrisk.checks.suites import Scope, SuiteChange
from jitrisk.languages.path_rules import INLINE_TEST_EXTENSIONS
from jitrisk.named_tuple import NamedTuple

# Tests that are converted to another framework or layer rarely keep their exact number.
_MIN_CONVERTED_TESTS_PER_LOST_TEST = 5


class _LocatedScope(NamedTuple):
    change: SuiteChange
    scope: Scope


class _Pairing(NamedTuple):
    """The scopes that a change edits, removes and adds. Unchanged scopes are omitted."""

    edited: list[tuple[_LocatedScope, _LocatedScope]]
    removed: list[_LocatedScope]
    added: list[_LocatedScope]


# Each key pairs the old and new scopes that the keys before it left over. None pairs nothing.
_PAIRING_KEYS: tuple[Callable[[str, Scope], Hashable], ...] = (
    lambda path, scope: (path, scope.qualified_name, scope.text),
    lambda path, scope: (path, scope.qualified_name),
    lambda path, scope: (path, scope.name) if scope.name else None,
    lambda _, scope: scope.qualified_name if scope.name else None,
    lambda _, scope: scope.name or None,
    # A renamed test
    lambda path, scope: (path, scope.assertions[0].key) if scope.assertions else None,
)


def report_lost_tests(changes: Sequence[SuiteChange], removed_code: RemovedCode) -> Iterator[Notice]:
    pairing = _pair_scopes(changes)
    gains = Gains(
        [(old.scope, new.scope) for old, new in pairing.edited], [new.scope for new in pairing.added]
    )
    yield from _report_removed_tests(changes, pairing, gains, removed_code)
    growing_paths = {change.path for change in changes if len(change.new.tests) > len(change.old.tests)}
    for old, new in pairing.edited:
        # Rust and Zig have assertions in production functions too.
        is_test_code = new.scope.kind == "test" or not new.change.path.endswith(INLINE_TEST_EXTENSIONS)
        # A test that has a new name in a file with more tests may have been split.
        may_be_split = old.scope.name != new.scope.name and new.change.path in growing_paths
        if is_test_code and not may_be_split and not _is_misparsed(old.scope, new):
            yield from report_lost_assertions(new.change, old.scope, new.scope, gains, removed_code)


def _pair_scopes(changes: Sequence[SuiteChange]) -> _Pairing:
    removed = [_LocatedScope(change, scope) for change in changes for scope in change.old.scopes]
    added = [_LocatedScope(change, scope) for change in changes for scope in change.new.scopes]
    edited: list[tuple[_LocatedScope, _LocatedScope]] = []
    for key_index, get_key in enumerate(_PAIRING_KEYS):
        candidates: dict[Hashable, tuple[list[_LocatedScope], list[_LocatedScope]]] = {}
        for side, located_scopes in enumerate((removed, added)):
            for located in located_scopes:
                if (key := get_key(located.change.path, located.scope)) is not None:
                    candidates.setdefault((located.scope.kind, key), ([], []))[side].append(located)
        # If the numbers of edited scopes with one key differ, it is unknown which became which.
        pairs = [
            pair
            for old_scopes, new_scopes in candidates.values()
            if key_index == 0 or len(old_scopes) == len(new_scopes)
            for pair in zip(old_scopes, new_scopes, strict=False)
        ]
        paired_scopes = {located.scope for pair in pairs for located in pair}
        removed = [located for located in removed if located.scope not in paired_scopes]
        added = [located for located in added if located.scope not in paired_scopes]
        edited += pairs if key_index else ()
    return _Pairing(edited, removed, added)


def _is_misparsed(old: Scope, new: _LocatedScope) -> bool:
    """Return whether a syntax error may hide assertions of `old` that are still in the new file."""
    if not new.change.new.has_syntax_error:
        return False
    remaining_keys = {assertion.key for assertion in new.scope.assertions}
    old_lines = old.text.split("\n")
    new_lines = set(new.scope.text.split("\n"))
    return new.scope.kind != "test" or any(
        old_lines[assertion.line - old.line] in new_lines
        for assertion in old.assertions
        if assertion.key not in remaining_keys
    )


def _report_removed_tests(
    changes: Sequence[SuiteChange], pairing: _Pairing, gains: Gains, removed_code: RemovedCode
) -> Iterator[Notice]:
    """Yield one notice if the total number of tests decreases, in the file that loses the most."""
    removed_count = sum(len(change.old.tests) - len(change.new.tests) for change in changes)
    added_count = sum(max(0, len(change.new.tests) - len(change.old.tests)) for change in changes)
    if removed_count <= 0 or added_count >= _MIN_CONVERTED_TESTS_PER_LOST_TEST * removed_count:
        return
    removed_tests: dict[str, list[Scope]] = {}
    for change, scope in pairing.removed:
        if scope.kind == "test":
            removed_tests.setdefault(change.path, []).append(scope)
    lost_counts = {
        change.path: len(_select_lost_tests(change, removed_tests.get(change.path, ()), gains, removed_code))
        for change in changes
    }
    explained_count = sum(map(len, removed_tests.values())) - sum(lost_counts.values())
    if explained_count < removed_count:
        reduced_files = [change for change in changes if len(change.old.tests) > len(change.new.tests)]
        change = max(reduced_files, key=lambda change: lost_counts[change.path])
        yield Notice(NoticeType.TESTS_REMOVED, change.path, _find_removal_line(change), str(removed_count))


def _select_lost_tests(
    change: SuiteChange, tests: Sequence[Scope], gains: Gains, removed_code: RemovedCode
) -> list[Scope]:
    """Return the removed `tests` that ran, are not merged into other tests or a table, and whose subject remains."""
    if not tests:
        return []
    new_words = set(split_words(change.new_text))
    new_lines = set(map(str.strip, change.new_text.split("\n")))
    old_count, new_count = (
        sum(len(list_effective_assertions(test)) for test in suite.tests)
        for suite in (change.old, change.new)
    )
    may_be_rearranged = new_count >= old_count or has_new_repetition(change)

    def is_lost(test: Scope) -> bool:
        if (
            change.new.has_syntax_error
            and test.name in new_words
            and test.text.partition("\n")[0] in new_lines
        ):
            return False
        if assertions := list_effective_assertions(test):
            is_rearranged = may_be_rearranged and all(list_values(item) <= new_words for item in assertions)
            if is_rearranged or all(map(gains.includes_values, assertions)):
                return False
        subject_words = list_subject_words(" ".join((test.text, *test.qualified_name)))
        return not (
            test.is_skipped
            or removed_code.includes_any(subject_words - new_words)
            or removed_code.includes_phrase(test.text)
        )

    lost_tests = list(filter(is_lost, tests))
    return (
        [] if lost_tests and removed_code.explains_deletions(change.old_text, change.new_text) else lost_tests
    )


def _find_removal_line(change: SuiteChange) -> int:
    """Return the new line number of the first remaining test after a removed one, or else the last line."""
    new_lines_by_name = {test.name: test.line for test in change.new.tests}
    for test in dropwhile(lambda test: test.name in new_lines_by_name, change.old.tests):
        if test.name in new_lines_by_name:
            return new_lines_by_name[test.name]
    return get_last_line(change.new_text)
