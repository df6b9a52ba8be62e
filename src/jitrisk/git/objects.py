"""Lists trees and reads blobs in batches, with one git process for any number of objects."""

from collections.abc import Collection, Generator, Iterable
from contextlib import closing
from itertools import batched

from jitrisk.git.repo import (
    GitError,
    Repo,
    encode_lines,
    split_stream,
    to_literal_pathspec,
)
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode
lazy from jitrisk.git.path_lookup import resolve_path_names

MAX_FILE_BYTES = 8 << 20
"""A larger blob is never read or diffed."""
_MAX_SEPARATE_LOOKUPS = 500


class PathDifferences(NamedTuple):
    added: list[str]
    deleted: list[str]


def diff_paths(repo: Repo, old_commit: str, new_commit: str) -> PathDifferences:
    """Return the paths that only one of the commits has. No blob is read."""
    options = ("-r", "-z", "--name-status", "--no-renames", "--diff-filter=AD", "--ignore-submodules=none")
    fields = decode(repo.run("diff-tree", *options, old_commit, new_commit, "--")).split("\0")[:-1]
    differences = PathDifferences([], [])
    for status, path in batched(fields, 2, strict=True):
        (differences.added if status == "A" else differences.deleted).append(path)
    return differences


def iter_paths(repo: Repo, commit: str) -> Generator[str]:
    """Yield the path of every file in `commit`, in git's order."""
    with repo.stream("ls-tree", "-r", "-z", "--name-only", commit) as output:
        yield from map(decode, filter(None, split_stream(output, b"\0")))


def get_object_ids(repo: Repo, commit: str, paths: Collection[str]) -> dict[str, str]:
    """Return the object id of each of `paths` that exists in `commit`. No blob is read."""
    output = repo.run("ls-tree", "-z", "--full-tree", commit, "--", *map(to_literal_pathspec, paths))
    entries = (entry.partition("\t") for entry in decode(output).split("\0") if entry)
    return {path: metadata.split()[2] for metadata, _, path in entries}


def lookup_blobs(repo: Repo, names: Collection[str]) -> dict[str, tuple[str, int]]:
    """Return the (id, size in bytes) of each of `names` (an id or `commit:path`) that resolves to a blob."""
    names = [name for name in names if "\n" not in name]  # Git would answer each of its lines.
    if not names:
        return {}
    repo.prefetch_blobs(names)
    requests = names
    if len(names) > _MAX_SEPARATE_LOOKUPS:
        requests_by_name = resolve_path_names(repo, names, _MAX_SEPARATE_LOOKUPS)
        names, requests = list(requests_by_name), list(requests_by_name.values())
    blobs = {}
    for name, (header, _) in zip(names, repo.query_objects(requests, "--batch-check"), strict=True):
        match decode(header).split(" "):
            case [blob, "blob", size] if size.isdecimal():
                blobs[name] = (blob, int(size))
    return blobs


def get_blob_sizes(repo: Repo, blobs: Collection[str]) -> dict[str, int]:
    """Return the size in bytes of each of `blobs` that exists locally."""
    try:
        return dict(lookup_blobs(repo, blobs).values())
    except GitError:  # Before git 2.45, `cat-file` fails on a blob that a partial clone would have to fetch.
        command = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
        local_blobs = decode(repo.run(*command, input=encode_lines(blobs))).split()
        return dict(lookup_blobs(repo, local_blobs).values())


def read_blobs(repo: Repo, blobs: Iterable[str | None]) -> Generator[bytes]:
    """Yield the content of each of `blobs`, or `b""` for None. Raise `GitError` if a blob is missing.

    Call `get_blob_sizes` first to check that the blobs exist and fit in memory.
    """
    requested_blobs = list(blobs)
    with closing(repo.query_objects(filter(None, requested_blobs), "--batch")) as responses:
        for blob in requested_blobs:
            header, content = next(responses) if blob else (b"", b"")
            if header.endswith(b" missing"):
                raise GitError("cat-file", f"cannot read {blob}".encode())
            yield content
