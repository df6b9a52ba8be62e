"""Finds the files of a commit that contain given words. It never makes git fetch an object."""

import os
import re
from collections.abc import Collection
from contextlib import closing

from jitrisk.git import objects
from jitrisk.git.repo import EMPTY_STDERR_CAUSE, GitError, Repo, encode_lines
from jitrisk.git.tree import list_regular_files
from jitrisk.text import decode, encode

_GREP_COMMAND = (
    *("grep", "--files-with-matches", "-z", "--word-regexp", "--fixed-strings"),
    *("--no-color", "--no-textconv", "--no-recurse-submodules", "-f", "-"),
)
MAX_GREP_WORDS = 32
"""`git grep` scans each file once for each word. With more words, tokenizing the files is faster."""


def find_files_containing(
    repo: Repo, commit: str, words: Collection[str], suffixes: Collection[str]
) -> list[str]:
    """Return the paths in `commit` that end with one of `suffixes` and whose content has one of `words`.

    Each word must consist of ASCII letters, digits and underscores. Raise `GitError` if the clone lacks such a file.
    """
    if not words:
        return []
    globs = [f"*{suffix}" for suffix in suffixes]
    _require_local_files(repo, commit, tuple(suffixes))
    if len(words) > MAX_GREP_WORDS:
        return _scan_files(repo, commit, set(map(encode, words)), tuple(suffixes))
    try:
        output = repo.run(*_GREP_COMMAND, commit, "--", *globs, input=encode_lines(words))
    except GitError as error:
        if error.cause != EMPTY_STDERR_CAUSE:  # If nothing matches, `git grep` fails with an empty stderr.
            raise
        return []
    return [name.partition(":")[2] for name in decode(output).split("\0") if name]


def _require_local_files(repo: Repo, commit: str, suffixes: tuple[str, ...]) -> None:
    """Raise `GitError` if a partial clone lacks a file to search, which `git grep` would fetch or skip."""
    pack_directory = os.path.join(repo.objects_dir, "pack")
    pack_names = os.listdir(pack_directory) if os.path.isdir(pack_directory) else []
    if not any(name.endswith(".promisor") for name in pack_names):
        return
    output = repo.run("rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", commit)
    missing_ids = {line[1:] for line in decode(output).split() if line.startswith("?")}
    if missing_ids and not missing_ids.isdisjoint(_list_blobs(repo, commit, suffixes).values()):
        raise GitError("grep", b"this partial clone lacks files of the commit")


def _list_blobs(repo: Repo, commit: str, suffixes: tuple[str, ...]) -> dict[str, str]:
    return {path: blob for path, blob in list_regular_files(repo, commit).items() if path.endswith(suffixes)}


def _scan_files(repo: Repo, commit: str, words: set[bytes], suffixes: tuple[str, ...]) -> list[str]:
    blobs = _list_blobs(repo, commit, suffixes)
    sizes = objects.get_blob_sizes(repo, set(blobs.values()))
    blobs = {path: blob for path, blob in blobs.items() if sizes.get(blob, 0) <= objects.MAX_FILE_BYTES}
    with closing(objects.read_blobs(repo, blobs.values())) as contents:
        return [path for path in blobs if not words.isdisjoint(re.findall(rb"\w+", next(contents)))]
