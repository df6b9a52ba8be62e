"""Reads the messages of a change's commits and the details of earlier fixes, for the reports that have room."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from jitrisk.exclusion import ExclusionReason
from jitrisk.git import log, objects
from jitrisk.git.log import CommitDiff, DiffEntry
from jitrisk.git.repo import Repo
from jitrisk.languages.parser import MAX_SOURCE_BYTES
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.evidence.records import EarlierFix
from jitrisk.ranking.results import Ranking
from jitrisk.text import decode
lazy from jitrisk.checks.records import ParseError
lazy from jitrisk.checks.suites import parse_suite

MAX_COMMIT_MESSAGES = 20
_MAX_MESSAGE_LINES = 40
_MAX_DETAILED_FIXES = 10
_MAX_PARAGRAPH_LENGTH = 600
_MAX_TEST_FILES = 3
_MAX_TEST_NAMES = 3
_TRAILER_KEYS = ("signed-off-by", "co-authored-by", "reviewed-by", "acked-by", "change-id", "reported-by")


class CommitMessage(NamedTuple):
    id: str
    author_name: str
    lines: list[str]


class FixTest(NamedTuple):
    """A test file that a fix changed."""

    path: str
    added_names: list[str]
    """The tests that the fix added to it. Empty if it only edited tests, or if no parser reads the file."""


class FixDetail(NamedTuple):
    paragraph: str
    """The first paragraph after the subject, as one line. Empty if there is none."""
    tests: list[FixTest]


def read_commit_messages(repo: Repo, ranking: Ranking) -> list[CommitMessage]:
    """Return the messages of the change's first `MAX_COMMIT_MESSAGES` commits, oldest first."""
    commit_ids = ranking.commit_ids[:MAX_COMMIT_MESSAGES]
    messages = []
    for commit in _read_commits(repo, commit_ids):
        lines = commit.message.strip().splitlines()
        if len(lines) > _MAX_MESSAGE_LINES:
            lines[_MAX_MESSAGE_LINES - 1 :] = [f"({len(lines) - _MAX_MESSAGE_LINES + 1:,} more lines)"]
        messages.append(CommitMessage(commit.id, commit.author_name, lines))
    return messages


def list_undone_fixes(ranking: Ranking) -> list[EarlierFix]:
    """Return the fixes that the chunks of `ranking` undo, in review order."""
    reasons = (reason for chunk in ranking.plan for reason in chunk.reason_records)
    return [reason for reason in reasons if isinstance(reason, EarlierFix) and reason.undone]


def read_fix_details(repo: Repo, fixes: Iterable[EarlierFix]) -> dict[str, FixDetail]:
    """Return the details of the first of `fixes`, by commit id."""
    commit_ids = list(dict.fromkeys(fix.id for fix in fixes))[:_MAX_DETAILED_FIXES]
    return {
        commit.id: FixDetail(_extract_first_paragraph(commit.message), _find_tests(repo, commit.entries))
        for commit in list(_read_commits(repo, commit_ids))
    }


def _read_commits(repo: Repo, commit_ids: Sequence[str]) -> Iterator[CommitDiff]:
    """Yield each of `commit_ids` with its diff, except those whose trees a partial clone lacks."""
    return filter(None, log.iter_diffs(repo, [(None, commit_id) for commit_id in commit_ids]))


def _extract_first_paragraph(message: str) -> str:
    paragraphs = [" ".join(text.split()) for text in message.replace("\r\n", "\n").strip().split("\n\n")]
    paragraph = next(filter(None, paragraphs[1:]), "")
    if paragraph.partition(":")[0].lower() in _TRAILER_KEYS:
        return ""
    return paragraph if len(paragraph) <= _MAX_PARAGRAPH_LENGTH else paragraph[:_MAX_PARAGRAPH_LENGTH] + "..."


def _find_tests(repo: Repo, entries: Sequence[DiffEntry]) -> list[FixTest]:
    """Return the test files among `entries`, only those with new tests if there are any."""
    test_entries = [
        entry for entry in entries if entry.path and classify_path(entry.path) == ExclusionReason.TEST
    ]
    # Source files come before fixtures and other test data.
    test_entries.sort(key=lambda entry: not detect_language(entry.effective_path).is_program)
    del test_entries[_MAX_TEST_FILES:]
    blobs = {blob for entry in test_entries for blob in (entry.old_blob, entry.blob) if blob}
    readable_blobs = [
        blob for blob, size in objects.get_blob_sizes(repo, blobs).items() if size <= MAX_SOURCE_BYTES
    ]
    with closing(objects.read_blobs(repo, readable_blobs)) as texts:
        contents = {None: b""} | dict(zip(readable_blobs, texts, strict=True))

    tests = []
    for entry in test_entries:
        added_names = []
        if entry.old_blob in contents and entry.blob in contents:
            old_names = set(_list_test_names(entry.effective_path, contents[entry.old_blob]))
            new_names = _list_test_names(entry.effective_path, contents[entry.blob])
            added_names = [name for name in new_names if name not in old_names]
        tests.append(FixTest(entry.effective_path, added_names[:_MAX_TEST_NAMES]))
    return [test for test in tests if test.added_names] or tests


def _list_test_names(path: str, content: bytes) -> list[str]:
    try:
        return [test.name for test in parse_suite(path, decode(content)).tests]
    except ParseError:
        return []
