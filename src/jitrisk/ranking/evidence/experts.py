"""Finds the people who know a file best."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from jitrisk.history.clock import compute_recency_weight
from jitrisk.history.file_history import FileRevision
from jitrisk.ranking.evidence.records import BULK_COMMIT_FILE_COUNT, FileExpert

_MAX_EXPERTS = 3


def find_experts(
    revisions: Sequence[FileRevision], excluded_identities: Collection[str], timestamp: int
) -> tuple[FileExpert, ...]:
    """Return the people with the most `revisions`, weighted by their recency at `timestamp`.

    Bots are omitted, and so is anyone whose name or email address is in `excluded_identities`.
    """
    if not revisions:
        return ()
    names_by_author: dict[str, str] = {}
    commit_counts: Counter[str] = Counter()
    weights: defaultdict[str, float] = defaultdict(float)
    for commit, _ in revisions:
        if commit.is_bot or commit.author in excluded_identities or commit.author_name in excluded_identities:
            continue
        name = names_by_author.setdefault(commit.author, commit.author_name)
        commit_counts[name] += 1
        if len(commit.files) <= BULK_COMMIT_FILE_COUNT:
            weights[name] += compute_recency_weight(commit.timestamp, timestamp)
    names = sorted(weights, key=lambda name: -weights[name])
    return tuple(FileExpert(name, commit_counts[name]) for name in names[:_MAX_EXPERTS])
