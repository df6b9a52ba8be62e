"""Measures a reviewer on a sample of past changes, with the prompts and the reordering of `rank --review`."""

from collections.abc import Sequence

from jitrisk.evaluation.review_sample import SampledChange
from jitrisk.evaluation.review_units import ChangeReview, reorder_chunk_units
from jitrisk.git.repo import Repo
from jitrisk.git.target import build_commit_target
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.pipeline import rank_target
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.review import apply_review, build_review_input
from jitrisk.reporters.text_tables import track_progress
from jitrisk.reviewer.excerpts import count_distinct_lines
from jitrisk.reviewer.session import ReviewInput, ReviewOutput
from jitrisk.settings import Settings


class ReviewCase(NamedTuple):
    """A sampled change, ready to be sent."""

    change: SampledChange
    ranking: Ranking
    review_input: ReviewInput


class ReviewOutcome(NamedTuple):
    plain: ChangeReview
    """The chunks in jitrisk's own review order."""
    reviewed: ChangeReview
    """The chunks in the order that the reviewer's findings give."""
    risk: float
    probability: float
    shown_count: int
    """The number of findings that a report would show."""
    is_shown_at_defect: bool
    """Whether one of those is in a chunk that has a later-fixed line."""
    dropped_count: int
    sent_line_count: int


def prepare_cases(
    repo: Repo, settings: Settings, pairs: Sequence[tuple[SampledChange, SampledChange]]
) -> list[ReviewCase]:
    """Rank both changes of each of `pairs`. Each defective case is directly followed by its clean match."""
    cases = []
    for change in track_progress([*pair for pair in pairs], "Ranking the sample"):
        ranking = rank_target(repo, build_commit_target(repo, change.review.commit, "HEAD"), settings)
        cases.append(ReviewCase(change, ranking, build_review_input(repo, ranking)))
    return cases


def collect_outcomes(
    cases: Sequence[ReviewCase], results: Sequence[ReviewOutput | str]
) -> list[tuple[ReviewOutcome, ReviewOutcome]]:
    """Return the outcomes of each defective case and its clean match. A pair with a failure is left out."""
    outcomes = [
        None if isinstance(result, str) else _build_outcome(case, result)
        for case, result in zip(cases, results, strict=True)
    ]
    pairs = zip(outcomes[::2], outcomes[1::2], strict=True)
    return [(defective, clean) for defective, clean in pairs if defective and clean]


def _build_outcome(case: ReviewCase, output: ReviewOutput) -> ReviewOutcome:
    review = case.change.review
    reviewed_ranking = apply_review(case.ranking, case.review_input, output)
    defect_lines = {*defect.lines for defect in review.defects}
    shown_chunks = [chunk for chunk in reviewed_ranking.plan for finding in chunk.findings if finding.text]
    return ReviewOutcome(
        plain=reorder_chunk_units(review, case.ranking.plan),
        reviewed=reorder_chunk_units(review, reviewed_ranking.plan),
        risk=case.change.risk,
        probability=output.probability,
        shown_count=len(shown_chunks),
        is_shown_at_defect=any(
            (chunk.path, line) in defect_lines for chunk in shown_chunks for line in chunk.added_lines
        ),
        dropped_count=output.dropped_count,
        sent_line_count=count_distinct_lines(case.review_input.excerpts),
    )
