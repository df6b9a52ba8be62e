"""Converts Unix timestamps to dates, and weights events by their age."""

from datetime import UTC, datetime, timedelta

SECONDS_PER_DAY = 86_400
SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_datetime(timestamp: int) -> datetime:
    """Return the Unix `timestamp` as a datetime in UTC."""
    # On Windows, `fromtimestamp` rejects times before 1970, which occur in imported histories.
    return _EPOCH + timedelta(seconds=timestamp)


def format_date(timestamp: int) -> str:
    """Return the UTC date of `timestamp` as YYYY-MM-DD."""
    return to_datetime(timestamp).date().isoformat()


def compute_recency_weight(timestamp: int, now: int) -> float:
    """Return a weight that halves for each year from `timestamp` to `now`. A future `timestamp` gets 1."""
    return 0.5 ** ((now - timestamp) / SECONDS_PER_YEAR) if timestamp < now else 1.0
