"""The user's settings, their defaults and their valid values."""

import re
from collections.abc import Iterable
from enum import StrEnum

from jitrisk.diagnostics import Diagnostic
from jitrisk.errors import format_suggestion
from jitrisk.named_tuple import NamedTuple


class Level(StrEnum):
    """A file's or commit's risk relative to the window, in descending order of severity."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    UNKNOWN = "unknown"
    """The window is too small to give a percentile."""


MODELS = ("wqs", "paper", "qs")
ORDERS = ("reading", "priority")
GATE_LEVELS = ("high", "medium")
GATE_CONDITIONS = (*GATE_LEVELS, "critical", "notice", "untested")
"""A gate is `never`, or a comma-separated list of these conditions."""
NOTICE_TYPES = ("migration", "workflow", "tests", "deletion", "reference", "settings", "dependency")
REPORTED_TEST_COUNT = 3
"""The number of suggested test files in a report."""
CONFIG_FILE_NAMES = (".jitrisk.yml", ".jitrisk.yaml")

HIGHER, LOWER, AUTO = 1, -1, 0
"""A metric's direction: whether higher or lower values are riskier. `AUTO` infers it by the paper's Algorithm 2."""


def parse_gate(values: Iterable[str]) -> str:
    """Return the normalized gate for `values`, each a condition or a list of conditions.

    Raise `ValueError` with a user-facing message if a condition is unknown or conflicts with another.
    """
    conditions = {word.lower() for value in values for word in re.findall(r"[^\s,\[\]]+", value)}
    valid_conditions = (*GATE_CONDITIONS, "never")
    if unknown_conditions := conditions.difference(valid_conditions):
        condition = min(unknown_conditions)
        raise ValueError(
            f"invalid gate condition '{condition}'. {format_suggestion(condition, valid_conditions)}"
        )
    if "never" in conditions and len(conditions) > 1:
        raise ValueError("'never' cannot be combined with another gate condition. Remove one of them.")
    if Level.MEDIUM in conditions:  # The `medium` condition also fails on high-risk files.
        conditions.discard(Level.HIGH)
    return ",".join(condition for condition in GATE_CONDITIONS if condition in conditions) or "never"


def remove_coverage_condition(gate: str | None) -> str | None:
    """Return `gate` without `untested`, for a run that never has a coverage report, or None if nothing remains."""
    return ",".join(condition for condition in (gate or "").split(",") if condition != "untested") or None


def needs_coverage(gate: str | None) -> bool:
    return "untested" in (gate or "").split(",")


class PathPatterns(NamedTuple):
    """Path patterns in `.gitignore` syntax."""

    rules: tuple[tuple[str, bool], ...] = ()
    """One (regular expression, is_included) per pattern. `is_included` is false for a negated pattern."""
    texts: tuple[str, ...] = ()
    """Each of `rules` as the config file spells it."""

    def match(self, path: str) -> bool:
        """Return whether `path` is included. The last matching rule decides."""
        for regex, is_included in reversed(self.rules):
            if re.search(regex, path):
                return is_included
        return False


class Settings(NamedTuple):
    """The settings of one run. docs/configuration.md describes the config keys."""

    # These fields come from `.jitrisk.yml`.
    ignore: PathPatterns = PathPatterns()
    always_rank: PathPatterns = PathPatterns()
    critical: PathPatterns = PathPatterns()
    fix_pattern: str | None = None
    bots: tuple[str, ...] = ()
    metrics: tuple[tuple[str, int], ...] = (
        ("depth", HIGHER),
        ("branching", HIGHER),
        ("members", HIGHER),
        ("distinct", HIGHER),
        ("fix_density", HIGHER),
    )
    window: int = 500
    history_depth: int = 2000
    """The number of earlier commits from which metrics are computed. Its config key is `horizon`."""
    high: float = 0.9
    medium: float = 0.7
    low_risk: float = 0.3
    """A whole change can be low risk only below this percentile."""
    fail_on: str | None = None
    notices: tuple[str, ...] = NOTICE_TYPES
    time_limit: float = 5.0
    # These fields come from command-line flags.
    model: str = "wqs"
    order: str = "reading"
    paths: tuple[str, ...] = ()
    cache: bool = True
    coverage: tuple[str, ...] = ()
    """The paths or globs of coverage reports."""
    findings: tuple[str, ...] = ()
    """The paths or globs of SARIF reports."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The non-fatal problems that were found while loading the config file."""
