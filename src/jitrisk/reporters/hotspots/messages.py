"""Messages that all hotspot reports share. They contain untrusted text, which the caller escapes."""

from collections import defaultdict

from jitrisk.history.clock import SECONDS_PER_YEAR, to_datetime
from jitrisk.hotspots.model import FixedFunction, Hotspot, HotspotBacktest, HotspotRanking
from jitrisk.ranking.messages import format_diagnostic
from jitrisk.text import format_count

# Nouns are (singular, plural) pairs.
UNIT_NOUNS = frozendict(file=("file", "files"), folder=("folder", "folders")) | {
    "class": ("class", "classes")
}
RANKER_TITLES = frozendict(
    jitrisk="jitrisk", size="Size", recent_fixes="Recent fixes", commits_x_size="Commits x size"
)
_CLASS_METRIC_NOUNS = frozendict(
    LLOC=("line of code", "lines of code"),
    WMC=("path through its methods", "paths through its methods"),
    RFC=("method that it has or calls", "methods that it has or calls"),
    NLM=("method", "methods"),
    NLA=("attribute", "attributes"),
    NOA=("ancestor", "ancestors"),
    CBOI=("file that uses it", "files that use it"),
    NII=("method elsewhere that calls it", "methods elsewhere that call it"),
)
_MAX_CLASS_REASONS = 3
_MIN_RELIABLE_FIXED_FILES = 30


def format_headline(ranking: HotspotRanking) -> str:
    singular, plural = UNIT_NOUNS[ranking.unit]
    if not ranking.rows:
        return f"No {plural} to rank" + (f" have changed since {ranking.since}" if ranking.since else "")
    title = "Most likely to break" if ranking.order == "risk" else "Most risk for each line"
    since = f" changed since {ranking.since}" if ranking.since else ""
    return f"{title}, of {format_count(len(ranking.rows), singular, plural)}{since}"


def format_scope(ranking: HotspotRanking) -> str:
    """Return the ranked revision, its date, and the inputs of the ranking."""
    revision = ranking.head[:10]
    if not ranking.head.startswith(ranking.head_name):
        revision = f"{ranking.head_name} ({revision})"
    inputs = "its code alone"
    if ranking.unit != "class":
        inputs = f"its code and {format_count(ranking.commit_count, 'commit')}"
    return f"{revision} of {to_datetime(ranking.timestamp).date()}, from {inputs}"


def format_name(hotspot: Hotspot) -> str:
    """Return `path` for a file, `path/` for a directory, or `path:line Name` for a class."""
    if hotspot.measured_class:
        return f"{hotspot.path}:{hotspot.measured_class.line} {hotspot.measured_class.name}"
    return f"{hotspot.path}/" if hotspot.files else hotspot.path


def format_reasons(ranking: HotspotRanking, hotspot: Hotspot) -> list[str]:
    if hotspot.measured_class:
        return _format_class_reasons(hotspot)
    reasons = []
    if hotspot.files:
        riskiest_name = hotspot.files[0].path.rpartition("/")[2]
        file_count = len(hotspot.files)
        reasons.append(
            f"{file_count:,} files, led by {riskiest_name}" if file_count > 1 else f"only {riskiest_name}"
        )
    branches = format_count(int(hotspot.metrics["branches"]), "branch", "branches")
    code_lines = format_count(int(hotspot.metrics["code_lines"]), "line")
    return [*reasons, _format_history_reason(ranking, hotspot), f"{branches} in {code_lines} of code"]


def _format_class_reasons(hotspot: Hotspot) -> list[str]:
    """Describe the metrics with the highest percentiles, preferring those with a nonzero value."""
    values, percentiles = hotspot.metrics, hotspot.metric_percentiles
    metrics = sorted(percentiles, key=lambda metric: (values[metric] == 0, -percentiles[metric]))
    return [
        f"{format_count(int(values[metric]), *_CLASS_METRIC_NOUNS[metric])} ({metric})"
        for metric in metrics[:_MAX_CLASS_REASONS]
    ]


def _format_history_reason(ranking: HotspotRanking, hotspot: Hotspot) -> str:
    """Return the last year's activity, such as `2 fixes in 9 commits by 3 people in a year`."""
    period = format_activity_period(ranking)
    commit_count = int(hotspot.metrics["year_commits"])
    if not commit_count:
        return f"no commit {period}"
    activity = format_count(commit_count, "commit")
    if fix_count := int(hotspot.metrics["year_fixes"]):
        activity = f"{format_count(fix_count, 'fix', 'fixes')} in {activity}"
    if author_count := int(hotspot.metrics["year_authors"]):
        activity += f" by {format_count(author_count, 'person', 'people')}"
    return f"{activity} {period}"


def format_activity_period(ranking: HotspotRanking) -> str:
    """Return the period that the commit and fix counts of a file cover."""
    has_full_year = ranking.year_start_timestamp <= ranking.timestamp - SECONDS_PER_YEAR
    return "in a year" if has_full_year else f"since {to_datetime(ranking.year_start_timestamp).date()}"


def format_functions_title(ranking: HotspotRanking, title: str) -> str:
    """Return `title` with the period of the functions' fix counts, if that is longer than the file's period."""
    if ranking.history_start_timestamp >= ranking.year_start_timestamp:
        return title
    return f"{title} since {to_datetime(ranking.history_start_timestamp):%Y-%m}"


def format_fixed_function(function: FixedFunction) -> str:
    return f"{function.name} ({format_count(function.fix_count, 'fix', 'fixes')})"


def format_class_notes(ranking: HotspotRanking) -> list[str]:
    """Return notes on the metrics and languages that a ranking of classes does not cover."""
    if not ranking.missing_metrics:
        return []
    unsupported_languages = []
    languages_by_missing_metrics = defaultdict(list)
    for language, metrics in sorted(ranking.missing_metrics.items()):
        if metrics is None:
            unsupported_languages.append(language)
        elif metrics:
            languages_by_missing_metrics[tuple(metrics)].append(language)
    notes = [
        f"No {', '.join(metrics)} for {', '.join(languages)}."
        for metrics, languages in languages_by_missing_metrics.items()
    ]
    if unsupported_languages:
        notes.append(f"No classes are read in {', '.join(unsupported_languages)}.")
    notes.append("Of the paper's metrics, no language has CBO, FanOut, LCOM, NOC or members by visibility.")
    return notes


def format_warnings(ranking: HotspotRanking) -> list[str]:
    warnings = list(map(format_diagnostic, ranking.diagnostics))
    if paths := ranking.unparsed_paths:
        files = f"{format_count(len(paths), 'file')} such as {paths[0]}"
        warnings.append(f"{files} could not be parsed, and so gave no class. `--by file` ranks them.")
    return warnings


def format_backtest_scope(backtest: HotspotBacktest) -> str:
    ranking = backtest.ranking
    files = format_count(len(ranking.files), "file")
    fixes = format_count(backtest.fix_count, "fix", "fixes")
    return (
        f"{files} as of {to_datetime(ranking.timestamp).date()} ({ranking.head[:10]}), against the "
        f"{fixes} that {backtest.fixed_file_count:,} of them drew up to {backtest.head[:10]}"
    )


def format_backtest_notes(backtest: HotspotBacktest) -> list[str]:
    notes = [
        "AUC is the chance that a file which was fixed ranks above one which was not; chance is 0.5. "
        "In a fifth of the lines, taken by score for each line, chance finds 20% of the fixes."
    ]
    if backtest.fixed_file_count < _MIN_RELIABLE_FIXED_FILES:
        notes.append("With so few fixed files, the differences may well be chance.")
    return notes
