"""User-facing exceptions, and "Did you mean" suggestions for their messages."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class JitriskError(Exception):
    """An expected failure that is shown without a traceback. The message states the cause and the next step."""


class UsageError(JitriskError):
    """The combination of arguments is invalid."""


class UnknownRevisionError(JitriskError):
    """`revision` does not resolve to a commit. `hint` tells the user the next step."""

    def __init__(self, revision: str, hint: str) -> None:
        super().__init__(f"'{revision}' is not a commit in this repository. {hint}")
        self.revision = revision


def find_closest_match(value: str, choices: Iterable[str], min_similarity: float = 0.5) -> str | None:
    """Return the item of `choices` that is most similar to `value`, or None if none reaches `min_similarity`."""
    matches = get_close_matches(value.lower(), list(choices), n=1, cutoff=min_similarity)
    return matches[0] if matches else None


def format_suggestion(value: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the item of `choices` closest to the invalid `value`, or lists all of them."""
    choices = list(choices)
    closest_match = find_closest_match(value, choices)
    return f"Did you mean '{closest_match}'?" if closest_match else f"Use one of: {', '.join(choices)}."
