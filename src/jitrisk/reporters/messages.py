"""Summary messages that all report formats share. The caller escapes them for its format."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from jitrisk.ranking.evidence.records import REVIEWER_SOURCE, ChunkLocation, EarlierFix
from jitrisk.ranking.results import RankedChunk, RankedItem, Ranking
from jitrisk.reporters.notices import count_notice_lines
from jitrisk.settings import Level
from jitrisk.text import format_count
lazy from jitrisk.ranking.commit_details import FixDetail


def format_review_summary(ranking: Ranking) -> str:
    """Return one line, without a period, that says how much of the change to review first."""
    since = ranking.since
    if since and since.is_filtered and not ranking.files:
        return "Nothing new" if ranking.has_nothing_new and not since.dropped else "No new code to rank"
    first_chunks = ranking.start
    if not first_chunks:
        if since and since.is_filtered and since.reverts:
            return f"Start with the reverted edits in {format_count(len(since.reverts), 'file')}"
        if ranking.files:
            return f"No lines to read in {format_count(len(ranking.files), 'file')}"
        return "No files to rank"

    first_line_count = sum(chunk.added + chunk.deleted for chunk in first_chunks)
    total_line_count = sum(chunk.added + chunk.deleted for chunk in ranking.plan)
    size = format_count(total_line_count, "line")
    if first_line_count < total_line_count:
        size = f"{first_line_count:,} of {size}"
    file_count = len({chunk.path for chunk in first_chunks})
    return (
        f"Start with {format_count(len(first_chunks), 'chunk')} in {format_count(file_count, 'file')}: {size}"
    )


def format_model_review(ranking: Ranking) -> str:
    """Return a sentence on how much a language model read, or an empty string if none was asked.

    Its probability is left out, since a low one would read as an approval.
    """
    review = ranking.review
    if not review or not review.total_lines:
        return ""
    text = f"A model read {review.reviewed_lines:,} of {format_count(review.total_lines, 'changed line')}"
    if review.reviewed_lines and all(finding.source != REVIEWER_SOURCE for finding in ranking.findings):
        text += ", and has no confident finding"
    if review.dropped_findings:
        text += f"; {format_count(review.dropped_findings, 'invalid finding')} dropped"
    return text + "."


def group_first_chunks(ranking: Ranking) -> dict[str, list[RankedChunk]]:
    """Return the first-tier chunks by path, in review order."""
    chunks_by_path: dict[str, list[RankedChunk]] = {}
    for chunk in ranking.start:
        chunks_by_path.setdefault(chunk.path, []).append(chunk)
    return chunks_by_path


def format_level_summary(items: Sequence[RankedItem], noun: str = "file") -> str:
    """Return how many of `items` are flagged, such as `9 files: 2 high-risk`.

    The message for zero must not imply that the change is safe: most defects are in unflagged changes.
    """
    if not items:
        return f"No {noun}s to rank"
    total = format_count(len(items), noun)
    if flagged_counts := Counter(
        "critical" if item.critical else "high-risk" for item in items if item.flagged
    ):
        if len(flagged_counts) == 1 and flagged_counts.total() == len(items):
            return format_count(len(items), f"{next(iter(flagged_counts))} {noun}")
        return f"{total}: {format_counts(flagged_counts.elements())}"
    if items[0].level == Level.UNKNOWN:
        return f"{total}, too little history for risk levels"
    return f"{total}, {'not' if len(items) == 1 else 'none'} high-risk for this repository"


def format_headline(ranking: Ranking, summary: str) -> str:
    """Return `summary` with counts, such as that of notices. If only tests can be reviewed, describe those instead.

    Both keep a change from appearing empty or uneventful when it is not.
    """
    if test_files := ranking.test_files:
        added_count = sum(file.added for file in test_files)
        deleted_count = sum(file.deleted for file in test_files)
        only_tests_changed = len(test_files) == len(ranking.excluded_files)
        prefix = "Only tests changed" if only_tests_changed else "No files to rank, but tests changed"
        summary = f"{prefix}: {format_count(len(test_files), 'file')}, +{added_count:,} -{deleted_count:,}"
    if ranking.notices:
        summary += f"; {format_count(count_notice_lines(ranking.notices), 'notice')}"
    if uncovered_count := sum(len(file.uncovered_lines or ()) for file in ranking.files):
        summary += f"; {format_count(uncovered_count, 'uncovered line')}"
    if findings := ranking.findings:
        summary += f"; {format_count(len(findings), 'finding')}"
    return summary


def format_chunk_location(location: ChunkLocation) -> str:
    """Return the function and line range of `location`, such as "`parse`, lines 10-24"."""
    is_single_line = location.start == location.end
    lines = f"line {location.start}" if is_single_line else f"lines {location.start}-{location.end}"
    return f"`{location.function}`, {lines}" if location.function else lines


def format_fix_scope(fix: EarlierFix) -> str:
    """Return the narrowest scope that `fix` shares with the change: the lines, a function or the file."""
    if fix.rewrites_lines:
        return "these lines"
    return f"`{fix.function}`" if fix.function else "this file"


def format_fix_detail(detail: FixDetail) -> list[str]:
    """Return the fix's first paragraph and one line for each of its test files. They hold untrusted text."""
    lines = [detail.paragraph] if detail.paragraph else []
    for path, added_names in detail.tests:
        if added_names:
            lines.append(
                f"Added {'tests' if added_names[1:] else 'test'}: {', '.join(added_names)} in {path}"
            )
        else:
            lines.append(f"Changed test: {path}")
    return lines


def format_counts(labels: Iterable[str]) -> str:
    """Return the frequency of each of `labels` in descending order, such as `3 test, 1 docs`."""
    return ", ".join(f"{count:,} {label}" for label, count in Counter(labels).most_common())


def format_comparison(ranking: Ranking) -> str:
    """Return the compared revisions, such as `HEAD against main (1a2b3c4d5e)`. Their names are not escaped."""
    since = f", new since {ranking.since.name}" if ranking.since and ranking.since.is_filtered else ""
    if ranking.base is None:
        return f"{ranking.head_name}, with no earlier commit{since}"
    base = ranking.base[:10]
    if not ranking.base.startswith(ranking.base_name):
        base = f"{ranking.base_name} ({base})"
    return f"{ranking.head_name} against {base}{since}"


def format_dropped_changes(
    ranking: Ranking, max_count: int | None = 5, escape: Callable[[str], str] = str
) -> str:
    """List up to `max_count` edits that only the `--since` version has, or return "" if there are none.

    Each path is passed through `escape`.
    """
    edits = ranking.since.dropped if ranking.since else ()
    if not edits:
        return ""
    descriptions = [
        f"an edit at {escape(f'{edit.path}:{edit.line}')}" if edit.line else escape(edit.path)
        for edit in edits[:max_count]
    ]
    omitted_count = len(edits) - len(descriptions)
    suffix = f" and {omitted_count:,} more" if omitted_count else ""
    return f"Dropped from the change: {', '.join(descriptions)}{suffix}"
