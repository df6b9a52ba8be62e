"""Sends a ranked change to a reviewer, and adds its answer to the ranking. It alters no level and no gate."""

from collections.abc import Iterator
from contextlib import closing
from itertools import batched

from jitrisk.diagnostics import ReviewFailed
from jitrisk.diff.excerpts import FileVersions
from jitrisk.diff.version_loader import load_file_versions
from jitrisk.git.repo import Repo
from jitrisk.ranking.commit_details import read_commit_messages
from jitrisk.ranking.evidence.records import REVIEWER_SOURCE, Finding
from jitrisk.ranking.findings import apply_findings
from jitrisk.ranking.results import Ranking, Review
from jitrisk.reviewer.excerpts import Excerpt, FileExcerpter, select_within_budget
from jitrisk.reviewer.selection import Reviewer
from jitrisk.reviewer.session import (
    RequestProgress,
    ReviewInput,
    ReviewOutput,
    ReviewSession,
    ignore_progress,
)
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache, get_cache_directory

MIN_SHOWN_PROBABILITY = 0.6
MAX_SHOWN_FINDINGS = 3
_FILES_PER_BATCH = 50
_MAX_MESSAGE_LINE_LENGTH = 500


def review_change(
    repo: Repo,
    ranking: Ranking,
    settings: Settings,
    reviewer: Reviewer,
    on_progress: RequestProgress = ignore_progress,
) -> Ranking:
    """Return `ranking` with the findings of `reviewer` or, if it fails, with only a warning."""
    review_input = build_review_input(repo, ranking)
    with closing(open_answer_cache(repo, settings)) as cache:
        [result] = ReviewSession(reviewer, cache, [review_input]).run(on_progress)
    if isinstance(result, str):
        return ranking.add_diagnostics([ReviewFailed(result)])
    return apply_review(ranking, review_input, result)


def open_answer_cache(repo: Repo, settings: Settings) -> Cache:
    return Cache(get_cache_directory(repo.common_dir) if settings.cache else None)


def build_review_input(repo: Repo, ranking: Ranking) -> ReviewInput:
    """Return the commit messages, and as many chunks in review order as fit in the budget."""
    commit_messages = [
        [line[:_MAX_MESSAGE_LINE_LENGTH] for line in message.lines]
        for message in read_commit_messages(repo, ranking)
    ]
    return ReviewInput(commit_messages, select_within_budget(_iter_excerpts(repo, ranking)))


def apply_review(ranking: Ranking, review_input: ReviewInput, output: ReviewOutput) -> Ranking:
    """Only the most probable findings keep their text. The others just raise their chunks."""
    shown_findings = [
        finding
        for finding in output.findings
        if finding.text and finding.probability >= MIN_SHOWN_PROBABILITY
    ][:MAX_SHOWN_FINDINGS]
    findings = [
        Finding(
            path=finding.path,
            line=finding.line,
            source=REVIEWER_SOURCE,
            text=finding.text if finding in shown_findings else None,
            probability=finding.probability,
        )
        for finding in output.findings
    ]
    review = Review(
        probability=output.probability,
        reviewed_lines=sum(excerpt.changed_line_count for excerpt in review_input.excerpts),
        total_lines=sum(chunk.added + chunk.deleted for chunk in ranking.plan),
        dropped_findings=output.dropped_count,
    )
    return apply_findings(ranking, findings)._replace(review=review)


def _iter_excerpts(repo: Repo, ranking: Ranking) -> Iterator[Excerpt]:
    """Yield an excerpt for each expanded chunk in review order, reading files only as they are needed."""
    # A critical file is ranked even if it is ignored or excluded, but is still not sent.
    files = {file.path: file for file in ranking.change.files if not file.exclusion_reason}
    chunks = [chunk for chunk in ranking.plan if chunk.path in files and not chunk.collapse_reason]
    file_batches = batched(dict.fromkeys(chunk.path for chunk in chunks), _FILES_PER_BATCH, strict=False)
    excerpters: dict[str, FileExcerpter | None] = {}
    for chunk in chunks:
        if chunk.path not in excerpters:
            batch = [files[path] for path in next(file_batches)]
            for file, versions in zip(batch, load_file_versions(repo, batch), strict=True):
                added_lines = {line for hunk in file.diff.hunk_ranges for line in hunk.added_lines}
                excerpters[file.path] = (
                    FileExcerpter(versions, added_lines) if isinstance(versions, FileVersions) else None
                )
        if excerpter := excerpters[chunk.path]:
            lines = excerpter.extract_lines(chunk.ranges, chunk.function_lines)
            yield Excerpt(chunk.path, chunk.line, chunk.added + chunk.deleted, lines, chunk.reasons)
