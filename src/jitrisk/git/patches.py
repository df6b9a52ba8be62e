"""Computes line diffs for any number of blob pairs with one git process.

The blobs are written into two temporary trees, with each pair's index as the file name. So git diffs only the
requested pairs, whichever commits they come from, and neither a path nor its attributes can affect a patch.
"""

import re
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched

from jitrisk.git.hunks import Hunk
from jitrisk.git.repo import Repo, split_stream

_DIFF_TREE_COMMAND = (
    *("diff-tree", "-p", "-U0", "--inter-hunk-context=0", "--text", "--no-renames", "--no-prefix"),
    *("--diff-algorithm=myers", "--indent-heuristic", "--no-ext-diff", "--no-textconv", "--no-color"),
)
_HUNK_HEADER_PATTERN = re.compile(rb"\n@@ -(\d+)(,0)?(?:,\d+)? \+(\d+)(,0)?.*")
_INDEX_DIGITS = 9  # File names are zero-padded, so that git's sort order equals the order of the pairs.

type BlobPair = tuple[str | None, str | None]
"""The old and the new blob id of a file. None means that the file does not exist on that side."""


def diff_blobs(repo: Repo, pairs: Sequence[BlobPair]) -> Generator[list[Hunk]]:
    """Yield the hunks of each of `pairs`, in order."""
    if all(old_blob == new_blob for old_blob, new_blob in pairs):
        yield from ([] for _ in pairs)
        return
    with _stream_patches(repo, pairs) as patches:
        # If git fails, its last patch is truncated. So a patch is yielded only after the next one has been read.
        buffered_hunks = None
        for old_blob, new_blob in pairs:
            if buffered_hunks is not None:
                yield buffered_hunks
            buffered_hunks = [] if old_blob == new_blob else parse_hunks(next(patches, b""))
    yield buffered_hunks or []


def diff_blobs_ignoring_whitespace(repo: Repo, pairs: Collection[BlobPair]) -> dict[BlobPair, bytes]:
    """Return the patch of each of `pairs` for `parse_hunks`, ignoring whitespace as `git blame -w` does."""
    patches_by_pair = dict.fromkeys(pairs, b"")
    if unique_pairs := list(patches_by_pair):
        with _stream_patches(repo, unique_pairs, "-w") as patches:
            # Git may omit a pair that differs only in whitespace, so identify each patch by its file name.
            for patch in filter(None, patches):
                index = int(patch.removeprefix(b"diff --git ")[:_INDEX_DIGITS])
                patches_by_pair[unique_pairs[index]] = patch
    return patches_by_pair


@contextmanager
def _stream_patches(repo: Repo, pairs: Sequence[BlobPair], *options: str) -> Iterator[Iterator[bytes]]:
    """Yield an iterator over the patches of those `pairs` that differ. `options` are passed to `git diff-tree`."""
    repo.ensure_temp_directory()
    tree_listings = (
        "".join(f"100644 blob {blob}\t{index:0{_INDEX_DIGITS}}\n" for index, blob in enumerate(blobs) if blob)
        + "\n"
        for blobs in zip(*pairs, strict=True)
    )
    trees = repo.run("mktree", "--batch", "--missing", input="".join(tree_listings).encode()).decode().split()
    with repo.stream(*_DIFF_TREE_COMMAND, *options, *trees) as output:
        yield split_stream(output, b"\ndiff --git ")


def parse_hunks(patch: bytes) -> list[Hunk]:
    """Return the hunks of `patch`, a unified diff of one file without context lines."""
    hunks = []
    fields = _HUNK_HEADER_PATTERN.split(patch)[1:]
    for old_start, old_is_empty, new_start, new_is_empty, body in batched(fields, 5, strict=True):
        lines = body.split(b"\n")
        removed = [line[1:] for line in lines if line[:1] == b"-"]
        added = [line[1:] for line in lines if line[:1] == b"+"]
        # For an empty side, git gives the number of the preceding line, and `Hunk` that of the following line.
        hunks.append(
            Hunk(int(old_start) + bool(old_is_empty), removed, int(new_start) + bool(new_is_empty), added)
        )
    return hunks
