"""Identify fix commits by keywords, by an issue tracker's bug ids, or by a reference to the faulty commit."""

import re
from collections.abc import Iterable

from jitrisk.git.log import CommitDiff
from jitrisk.history import commit_messages
from jitrisk.named_tuple import NamedTuple

KEYWORDS, IDS, TRAILERS = "keywords", "ids", "trailers"
GAP_DAYS = 90
"""The default minimum age of a change, in days, before the absence of a fix labels it clean."""
MAX_FIX_FILES = 100
"""A commit that changes more files is a bulk commit, and a keyword alone does not make it a fix."""

_TRACKER_KEY = r"[a-z][a-z0-9_]*-\d+"
_ISSUE_NUMBER_PREFIX = r"(?:(?<![\w/])#|\bgh-|/issues/|\b(?:bug|issue)[ :#]+|show_bug\.cgi\?id=)"
_BUG_ID_PATTERN = re.compile(rf"(?<![a-z0-9])({_TRACKER_KEY})|{_ISSUE_NUMBER_PREFIX}(\d+)\b")
_COMMIT_ID = r"[0-9a-f]{7,64}\b"
# Prose may wrap anywhere, and may list several causes: "Regression in 1a2b3c4 and 5d6e7f8."
_COMMIT_REFERENCE_PATTERN = re.compile(
    rf"(?im)^[ \t]*(?:fixes:? +(?:commit +)?|this reverts commit +)({_COMMIT_ID})"
    r"|\b(?:regression\s+in|introduced\s+by|broken\s+by)\s+(?:commits?\s+|https?://\S{1,200}/commit/)?"
    rf"({_COMMIT_ID}(?:(?:,|,?\s+and)\s+{_COMMIT_ID})*)"
)
_REAPPLY_PREFIXES = ('Revert "Revert ', 'Reapply "')


class FixRules(NamedTuple):
    """The enabled sources of fix commits. A match from any one source makes a commit a fix."""

    keywords: bool = False
    trailers: bool = False
    """Use reverts, `Fixes: <commit>` and phrases such as `Regression in <commit>`. Only that commit is blamed."""
    ids: frozenset[str] = frozenset()
    """Bug ids, normalized as by `read_bug_ids`."""
    pattern: str | None = None
    """The `fix_pattern` setting, which applies to the keywords source."""

    def find_sources(self, diff: CommitDiff) -> list[str]:
        """Return which of `KEYWORDS` and `IDS` identify the commit of `diff` as a fix."""
        sources = []
        if (
            self.keywords
            and len(diff.entries) <= MAX_FIX_FILES
            and commit_messages.is_fix(
                diff.message,
                self.pattern,
                paths=[entry.path or entry.old_path or "" for entry in diff.entries],
                is_bot_commit=commit_messages.is_bot(diff.author_name, diff.author_email),
            )
        ):
            sources.append(KEYWORDS)
        if self.ids and not self.ids.isdisjoint(_extract_bug_ids(diff.message)):
            sources.append(IDS)
        return sources

    def find_referenced_commits(self, diff: CommitDiff) -> list[str]:
        """Return the ids, possibly abbreviated, of the commits that `diff.message` fixes or reverts."""
        if not self.trailers or diff.message.startswith(_REAPPLY_PREFIXES):
            return []
        references = _COMMIT_REFERENCE_PATTERN.findall(diff.message)
        return [*re.findall(_COMMIT_ID, (trailer or phrase).lower()) for trailer, phrase in references]


def _extract_bug_ids(message: str) -> Iterable[str]:
    """Yield the lowercase tracker keys and issue numbers in `message`. `GH-12` yields `gh-12` and `12`."""
    for key, number in _BUG_ID_PATTERN.findall(message.lower()):
        yield key or number
        if key.startswith("gh-"):
            yield key.removeprefix("gh-")
