"""Reports the tests that a change skips or focuses."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from jitrisk.checks.records import Notice, NoticeType
from jitrisk.checks.removed_code import RemovedCode, count_lines, split_words
from jitrisk.checks.suites import Marker, SuiteChange

_SKIPPING_LINE = r"(?i)skip|runIf|(?:dis|en)abled"


def report_new_markers(changes: Sequence[SuiteChange], removed_code: RemovedCode) -> Iterator[Notice]:
    # Count over all files, so that the marker of a moved or renamed test is not reported as new.
    old_counts = Counter(test.name for change in changes for test in change.old.tests)
    new_counts = Counter(test.name for change in changes for test in change.new.tests)
    for notice_type in (NoticeType.TESTS_SKIPPED, NoticeType.TESTS_FOCUSED):
        for notice in _report_markers(notice_type, changes, old_counts, new_counts):
            # A conditional skip disables nothing if it replaces the file's exclusion in a configuration.
            if not (notice.detail and removed_code.includes_file_name(notice.path)):
                yield notice


def _report_markers(
    notice_type: NoticeType,
    changes: Sequence[SuiteChange],
    old_counts: Counter[str],
    new_counts: Counter[str],
) -> Iterator[Notice]:
    """Yield a notice for each marker of `notice_type` that cannot be paired with one from before the change."""
    unpaired_counts = Counter(
        marker.test_name
        for change in changes
        for marker in change.old.markers
        if marker.notice_type == notice_type
    )
    # If a marked test's name no longer exists, its marker may now be on the same test under a new name.
    renamed_count = sum(count for name, count in unpaired_counts.items() if name and name not in new_counts)
    for path, marker in _list_disabling_markers(notice_type, changes, old_counts):
        name = marker.test_name
        if unpaired_counts[name]:
            unpaired_counts[name] -= 1
        elif renamed_count and name not in old_counts:
            renamed_count -= 1
        elif not (marker.is_conditional and name in unpaired_counts):
            yield Notice(
                notice_type, path, marker.line, name, "on a condition" if marker.is_conditional else ""
            )


def _list_disabling_markers(
    notice_type: NoticeType, changes: Sequence[SuiteChange], old_counts: Counter[str]
) -> list[tuple[str, Marker]]:
    """Return the path and marker of each `notice_type` marker after the change that may disable a test.

    Markers on lines that already existed come first. They are the more likely to be old, which decides
    the pairing if tests in several classes share a name.
    """
    old_lines = {line for change in changes if change.old.markers for line in change.old_text.split("\n")}
    on_old_lines: list[tuple[str, Marker]] = []
    on_new_lines: list[tuple[str, Marker]] = []
    for path, old_text, new_text, old, new in changes:
        new_lines = new_text.split("\n")
        keeps_file_conditions = old.file_condition_words <= new.file_condition_words
        removed_conditions = _list_removed_condition_words(old_text, new_text) if new.markers else set()
        for marker in new.markers:
            # A conditional skip disables nothing if its test is new, or if it replaces a condition of the file,
            # of a group or in another syntax.
            is_on_existing_test = marker.test_name and marker.test_name in old_counts
            is_replacement = not keeps_file_conditions or (
                marker.condition_words and marker.condition_words <= removed_conditions
            )
            may_disable_test = not marker.is_conditional or (is_on_existing_test and not is_replacement)
            if marker.notice_type == notice_type and may_disable_test:
                markers = on_old_lines if new_lines[marker.line - 1] in old_lines else on_new_lines
                markers.append((path, marker))
    return on_old_lines + on_new_lines


def _list_removed_condition_words(old_text: str, new_text: str) -> set[str]:
    """Return the words in the removed lines that skip tests."""
    removed_lines = count_lines(old_text) - count_lines(new_text)
    return {word for line in removed_lines if re.search(_SKIPPING_LINE, line) for word in split_words(line)}
