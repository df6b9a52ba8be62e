"""A suggested test file, and its reason as text."""

from collections.abc import Callable
from enum import StrEnum

from jitrisk.named_tuple import NamedTuple


class Relation(StrEnum):
    """How a test file is related to a change. Each value is the template of the reason."""

    EDITED = "edited in this change"
    CO_CHANGE = "changed with {subject} in {shared_count} of its last {commit_count} commits"
    ONLY_COMMIT = "changed with {subject} in its last commit"
    SIMILAR_PATH = "has a path like {subject}"
    SAME_DIRECTORY = "in the same directory as {subject}"
    NAMED_LIKE_FUNCTION = "named like the changed function {subject}"
    MENTIONS_FUNCTION = "mentions the changed function {subject}"
    MENTIONS_IDENTIFIER = "mentions {subject}, as a changed line does"


class SuggestionReason(NamedTuple):
    relation: Relation
    subject: str = ""
    """A path, a function name or an identifier, which is untrusted text."""
    shared_count: int = 0
    commit_count: int = 0

    def format_text(self, quote_subject: Callable[[str], str] = str) -> str:
        return self.relation.format(
            subject=quote_subject(self.subject),
            shared_count=self.shared_count,
            commit_count=self.commit_count,
        )


class SuggestedTest(NamedTuple):
    path: str
    """The path at the head, from the repository's root."""
    reason_record: SuggestionReason

    @property
    def reason(self) -> str:
        return self.reason_record.format_text()
