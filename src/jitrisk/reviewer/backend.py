"""What the two kinds of reviewer, a command and an endpoint, have in common."""

from typing import Protocol

MAX_ANSWER_BYTES = 1 << 20


class ReviewerError(Exception):
    """One request failed. The message completes "the reviewer failed: ...", and may have untrusted text."""

    def __init__(self, message: str, *, max_attempts: int = 3, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.max_attempts = max_attempts
        """How often in total a request that fails in this way is worth sending."""
        self.retry_after_seconds = retry_after_seconds


def build_timeout_error(timeout_seconds: float) -> ReviewerError:
    message = f"no answer within {timeout_seconds:g} s (JITRISK_REVIEWER_TIMEOUT sets the limit)"
    return ReviewerError(message, max_attempts=2)


class Backend(Protocol):
    def send(self, prompt: str) -> str:
        """Return the model's output, or raise `ReviewerError`. Several threads call it at once."""

    def close(self) -> None:
        """Release all resources, and abandon the requests that are in progress."""
