"""Finds the author of each changed file. Over several commits, that is whoever changed most of its lines."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jitrisk.diff.reader import Change
from jitrisk.git import log, objects, patches
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import FileRevision, trace_file_histories
from jitrisk.history.timeline import Commit

type _RevisionKey = tuple[str, str]
"""A commit id and a path."""


def find_file_authors(repo: Repo, changes: Sequence[Change]) -> list[dict[str, Commit]]:
    """Return, for each of `changes`, a map from a path to a commit by that file's author.

    A file that only a merge commit changed has no entry.
    """
    file_histories = []
    for change in changes:
        paths = [file.path for file in change.files if file.diff.hunk_ranges]
        file_histories.append(trace_file_histories(paths, change.commit_range.commits))

    # Counting lines takes a diff, so it is done only for files with several authors.
    keys = {
        (revision.commit.id, revision.path)
        for revisions_by_path in file_histories
        for revisions in revisions_by_path.values()
        if len({revision.commit.author for revision in revisions}) > 1
        for revision in revisions
    }
    line_counts = _count_changed_lines(repo, keys)
    return [
        {
            path: _select_main_author_commit(revisions, line_counts)
            for path, revisions in revisions_by_path.items()
            if revisions
        }
        for revisions_by_path in file_histories
    ]


def _select_main_author_commit(
    revisions: Sequence[FileRevision], line_counts: Mapping[_RevisionKey, int]
) -> Commit:
    """Return the oldest commit of the author with the most changed lines. `revisions` are newest first."""
    author_line_counts: Counter[str] = Counter()
    for commit, path in revisions:
        author_line_counts[commit.author] += line_counts.get((commit.id, path), 0)
    oldest_first = [revision.commit for revision in reversed(revisions)]
    return max(oldest_first, key=lambda commit: author_line_counts[commit.author])


def _count_changed_lines(repo: Repo, keys: set[_RevisionKey]) -> dict[_RevisionKey, int]:
    """Return the added plus removed lines of each of `keys`. Omit blobs that are missing or too large."""
    commit_ids = sorted({commit_id for commit_id, _ in keys})
    diffs = log.iter_diffs(repo, [(None, commit_id) for commit_id in commit_ids])
    blob_pairs = {
        (diff.id, entry.path): (entry.old_blob, entry.blob)
        for diff in filter(None, diffs)
        for entry in diff.entries
        if entry.path and (diff.id, entry.path) in keys
    }
    sizes = objects.get_blob_sizes(repo, {blob for pair in blob_pairs.values() for blob in pair if blob})
    readable_blobs = {None} | {blob for blob, size in sizes.items() if size <= objects.MAX_FILE_BYTES}
    readable_pairs = {key: pair for key, pair in blob_pairs.items() if readable_blobs.issuperset(pair)}
    hunk_lists = patches.diff_blobs(repo, list(readable_pairs.values()))
    return {
        key: sum(len(hunk.added) + len(hunk.removed) for hunk in hunks)
        for key, hunks in zip(readable_pairs, hunk_lists, strict=True)
    }
