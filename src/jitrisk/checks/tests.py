"""Reports tests that a change removes, skips or focuses, and assertions that it removes or disables.

The regular expressions here only decide which files to parse. Each language's `tests` query finds the facts.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from jitrisk.checks.records import ChangedText, CheckContext, Notice
from jitrisk.languages.path_rules import INLINE_TEST_EXTENSIONS
from jitrisk.languages.registry import detect_language
lazy from jitrisk.checks.lost_tests import report_lost_tests
lazy from jitrisk.checks.markers import report_new_markers
lazy from jitrisk.checks.removed_code import RemovedCode
lazy from jitrisk.checks.suites import SuiteChange, parse_suite

# A removed line that may be part of a test's header or of an assertion.
_TEST_OR_ASSERTION = (
    r"(?im:(?:^|[@\[:)]|\b(?:def|func?|fn|function|void) )[\w.:]*test"
    r"|assert|expect|should|must|wont_|require|refute|verify|check|fail|raises|warns|fnmatch|equal"
    r"|scenario|specify|fuzz|fact\b|theory|eventually|intercept)|\b(?:[xfXFP]?[iI]ts?|example|[tT]hen|property)\b"
    r"|\b(?:t|tb|tt|s|suite|is)\.\w|\" *(?:in )?\{|\bin \{"
)
# An added line that may skip or focus a test, or make an assertion trivially true.
_MARKER = (
    r"(?i:skip|focus|disabled|enabled|\bignore|pending|fixme|assume)|\bonly['\"]?\s*[:(.]|runIf|__test__|todo\("
    r"|\b(?:[xf](?:it|test|specify|scenario|example|describe|context|feature|should|then|given)"
    r"|[FPX](?:It|Specify|Describe|Context|When)\w*)\b|Incomplete|Inconclusive|Explicit|IGNORE|abort\(|\"(?:!|f:|\[[.!])"
    r"|\bor True|\|\| *true|\bif\W*(?i:false)\b|&& false|\bif (\w+) != \1\b"
)
# An added line that may disable the existing code after it.
_DISABLING_LINE = r"/\*(?!.*\*/)|\"\"\"$|'''$|=begin|--\[\[|#if 0|return;?$|try\W*$"
_URL_CREDENTIALS = r"(?<=://)[^\s'\"`]{1,500}@"
# The file names that a language's test runners collect by default.
_COLLECTED_PATHS = frozendict(
    python=r"(?:^|/)test[^/]*$|_tests?\.py$",
    go=r"(?:^|/)[^/._][^/]*_test\.go$",
    ruby=r"_(?:spec|test)\.rb$|(?:^|/)test_[^/]*$",
    elixir=r"_test\.exs$",
    php=r"Test\.php$",
    **dict.fromkeys(
        ("javascript", "typescript", "tsx"), r"[.-](?:test|spec|cy|e2e)\.\w+$|(?:^|/)(?:__tests__|test)/"
    ),
)


def find_notices(texts: Sequence[ChangedText], context: CheckContext) -> list[Notice]:
    texts = [_drop_uncollected_version(text) for text in texts if _may_have_tests(text)]
    suspect_texts: list[ChangedText] = []
    other_texts: list[ChangedText] = []
    for text in texts:
        (suspect_texts if _may_weaken_tests(text) else other_texts).append(text)
    if not suspect_texts:
        return []
    removed_code = RemovedCode(context)
    changes = _parse_changes(suspect_texts, context)
    notices = _list_notices(changes, removed_code)
    if notices and other_texts:  # What seems lost may have moved to one of the other files.
        notices = _list_notices(changes + _parse_changes(other_texts, context), removed_code)
    return [notice._replace(name=re.sub(_URL_CREDENTIALS, "", notice.name)) for notice in notices]


def _list_notices(changes: Sequence[SuiteChange], removed_code: RemovedCode) -> list[Notice]:
    return [*report_lost_tests(changes, removed_code), *report_new_markers(changes, removed_code)]


def _may_have_tests(text: ChangedText) -> bool:
    """Return False for a source file without tests in a language that keeps them beside the code."""
    inline_test = r"test\]|test\(|(?m:^test )"
    is_inline_language = text.file.path.endswith(INLINE_TEST_EXTENSIONS)
    return not is_inline_language or any(re.search(inline_test, source) for source in (text.old, text.new))


def _drop_uncollected_version(text: ChangedText) -> ChangedText:
    """Return `text` with an empty new version if the file is renamed so that no test runner collects it."""
    old_path, path = text.file.renamed_from, text.file.path
    if not old_path:
        return text
    was_collected, is_collected = (
        re.search(_COLLECTED_PATHS.get(detect_language(name).name, ""), name)
        and detect_language(name).is_program
        for name in (old_path, path)
    )
    return text._replace(new="") if was_collected and not is_collected else text


def _may_weaken_tests(text: ChangedText) -> bool:
    """Return whether the changed lines of `text` could remove, skip or focus a test, or weaken an assertion."""
    old_lines, new_lines = (
        [stripped for line in source.split("\n") if (stripped := line.strip())]
        for source in (text.old, text.new)
    )
    old_counts, new_counts = Counter(old_lines), Counter(new_lines)
    removed_lines, added_lines = old_counts - new_counts, new_counts - old_counts
    if re.search(_TEST_OR_ASSERTION, "\n".join(removed_lines)) or re.search(_MARKER, "\n".join(added_lines)):
        return True
    new_line_pairs = set(pairwise(new_lines)) - set(pairwise(old_lines))
    return any(
        line in added_lines and next_line not in added_lines and re.match(_DISABLING_LINE, line)
        for line, next_line in new_line_pairs
    )


def _parse_changes(texts: Sequence[ChangedText], context: CheckContext) -> list[SuiteChange]:
    changes = []
    for text in texts:
        path = text.file.path
        with context.catch_parse_error(text):
            old, new = parse_suite(text.file.old_path or path, text.old), parse_suite(path, text.new)
            changes.append(SuiteChange(path, text.old, text.new, old, new))
    return changes
