"""Reads the metadata and changed files of any number of commits from one `git diff-tree` process."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise, repeat

from jitrisk.git.graph import parse_timestamp
from jitrisk.git.repo import GitError, Repo, encode_lines, split_stream, to_literal_pathspec
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_MAX_GIT_FAILURES = 8
_DIFF_TREE_COMMAND = (
    *("diff-tree", "--stdin", "-r", "-z", "--raw", "--root", "--always", "--no-abbrev", "-l1000"),
    *("--ignore-submodules=none", "--format=%H%x00%ct%x00%aE%x00%aN%x00%B"),
)

type _CommitPair = tuple[str | None, str]
"""A base and a commit. If the base is None, the commit is compared with its parent."""


class DiffEntry(NamedTuple):
    """One changed file. The path and the blob are None on the side where the file does not exist."""

    old_path: str | None
    path: str | None
    old_blob: str | None
    blob: str | None
    old_mode: str
    mode: str

    @property
    def effective_path(self) -> str:
        """The new path, or the old path of a deleted file."""
        return self.path or self.old_path or ""


class CommitDiff(NamedTuple):
    """A commit's metadata, and the files in which it differs from a base commit."""

    id: str
    timestamp: int
    author_email: str
    author_name: str
    message: str
    entries: list[DiffEntry]
    is_complete: bool
    """False if objects were missing, in which case a renamed and edited file appears as deleted and added."""


def iter_diffs(repo: Repo, pairs: Sequence[_CommitPair]) -> Iterator[CommitDiff | None]:
    """Yield one diff for each (base, commit) in `pairs`, or None if the clone lacks the trees for it."""
    repo.prefetch_diffs(pairs)
    # Detecting edited renames needs blobs, which a partial clone may lack. Exact renames need only trees.
    yielded_count = failure_count = 0
    while yielded_count < len(pairs) and failure_count < _MAX_GIT_FAILURES:
        for diff in _iter_diffs_until_failure(repo, pairs[yielded_count:], detect_edited_renames=True):
            yielded_count += 1
            yield diff
        # Git failed on one of the next two pairs: the one that was buffered as possibly truncated, or the next.
        for pair in pairs[yielded_count : yielded_count + 2]:
            yielded_count += 1
            yield _retry_diff(repo, pair)
        failure_count += 1
    if remaining_pairs := pairs[yielded_count:]:
        diffs = iter_diffs_with_exact_renames(repo, remaining_pairs)
        yield from islice(chain(diffs, repeat(None)), len(remaining_pairs))


def _retry_diff(repo: Repo, pair: _CommitPair) -> CommitDiff | None:
    """Return the diff of `pair` with all renames, else with exact renames only, else None."""
    attempts = chain(
        _iter_diffs_until_failure(repo, [pair], detect_edited_renames=True),
        _iter_diffs_until_failure(repo, [pair], detect_edited_renames=False),
    )
    return next(attempts, None)


def iter_diffs_with_exact_renames(repo: Repo, pairs: Sequence[_CommitPair]) -> Iterator[CommitDiff]:
    """Yield the diffs of `pairs` until a tree is missing. Only exact renames are detected, so no blob is read."""
    return _iter_diffs_until_failure(repo, pairs, detect_edited_renames=False)


def list_diffs_without_renames(
    repo: Repo, base: str, commits: Sequence[str], paths: Iterable[str] = ()
) -> list[CommitDiff]:
    """Return the diff of each of `commits` against `base`, limited to `paths` if given. No blob is read."""
    request = encode_lines(f"{commit} {base}" for commit in commits)
    pathspecs = map(to_literal_pathspec, paths)
    output = repo.run(*_DIFF_TREE_COMMAND, "--no-renames", "--", *pathspecs, input=request)
    return list(parse_diff_tree(iter(decode(output).split("\0"))))


def _iter_diffs_until_failure(
    repo: Repo, pairs: Sequence[_CommitPair], *, detect_edited_renames: bool
) -> Iterator[CommitDiff]:
    """Yield the diffs of `pairs` from one git process, and stop without an error if that process fails."""
    request = encode_lines(f"{commit} {base}" if base else commit for base, commit in pairs)
    rename_option = "-M" if detect_edited_renames else "-M100%"
    buffered_diff = None
    with suppress(GitError):
        with repo.stream(*_DIFF_TREE_COMMAND, rename_option, input=request) as output:
            # `pairwise` drops the last field, which has no terminator and may be truncated.
            fields = (decode(field) for field, _ in pairwise(split_stream(output, b"\0")))
            # A diff may be truncated too, unless the next one has begun or git has exited successfully.
            for diff in parse_diff_tree(fields, is_complete=detect_edited_renames):
                if buffered_diff:
                    yield buffered_diff
                buffered_diff = diff
        if buffered_diff:
            yield buffered_diff


def parse_diff_tree(fields: Iterator[str], *, is_complete: bool = True) -> Iterator[CommitDiff]:
    """Parse the NUL-separated `fields` of `git diff-tree` output. `is_complete` is copied to each diff."""
    diff = None
    for field in fields:
        if diff and field.startswith((":", "\n:")):
            old_mode, mode, old_blob, blob, status = field.lstrip("\n:").split(" ")
            old_path = next(fields, "")
            path = next(fields, "") if status[0] == "R" else old_path
            if status == "A":
                diff.entries.append(DiffEntry(None, path, None, blob, old_mode, mode))
            elif status == "D":
                diff.entries.append(DiffEntry(old_path, None, old_blob, None, old_mode, mode))
            else:
                diff.entries.append(DiffEntry(old_path, path, old_blob, blob, old_mode, mode))
        elif commit := field.strip():
            if diff:
                yield diff
            timestamp, email, name, message = (next(fields, "") for _ in range(4))
            diff = CommitDiff(commit, parse_timestamp(timestamp), email, name, message, [], is_complete)
    if diff:
        yield diff
