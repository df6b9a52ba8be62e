"""Turns a score into a level, and into a position in the review order of files or commits."""

from jitrisk.models.scorer import Score, Scorer
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import Level, Settings

FILE_OVERHEAD_LINES = 20
"""The effort of opening a file. Without it, one-line edits would always have the highest priority."""
_LEVEL_INDEXES = {level: index for index, level in enumerate(Level)}


class Assessment(NamedTuple):
    """The score of a file or commit, with what the settings and its size make of that score."""

    score: Score
    level: Level
    is_critical: bool
    effort: float
    """In lines."""

    @property
    def priority(self) -> float:
        return self.score.risk / self.effort


def build_assessment(score: Score, effort: float, settings: Settings, *, is_critical: bool) -> Assessment:
    return Assessment(score, classify_percentile(score.percentile, settings), is_critical, effort)


def classify_percentile(percentile: float | None, settings: Settings) -> Level:
    if percentile is None:
        return Level.UNKNOWN
    if percentile >= settings.high:
        return Level.HIGH
    return Level.MEDIUM if percentile >= settings.medium else Level.LOW


def get_level_index(level: Level) -> int:
    """Return a sort key that is lowest for the most severe level."""
    return _LEVEL_INDEXES[level]


def compute_sort_key(
    assessment: Assessment, scorer: Scorer, settings: Settings, *, is_collapsed: bool = False
) -> tuple[float, ...]:
    """Return the sort key of the review order. `is_collapsed` means that every chunk is collapsed."""
    is_ordinary = not assessment.is_critical
    risk = assessment.score.risk
    if not scorer.scores_chunks:
        return is_ordinary, -risk, assessment.effort
    if settings.order == "priority":
        return is_ordinary, -assessment.priority
    # A compromise between risk and priority: by priority alone, the first file is less often the defective one.
    urgency = risk if assessment.score.percentile is None else risk * assessment.priority
    return is_ordinary, get_level_index(assessment.level), is_collapsed, -urgency
