"""Runs an analysis on the old and new content of changed files, and caches its results by blob id."""

from collections.abc import Callable, Sequence
from contextlib import closing

from jitrisk.diff.reader import FileChange
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.languages.parser import get_parser_fingerprint
from jitrisk.languages.registry import detect_language
from jitrisk.storage.cache import Cache


def analyze_with_cache[T](
    repo: Repo, cache: Cache, files: Sequence[FileChange], analyze: Callable[[FileChange, bytes, bytes], T]
) -> list[T]:
    """Return `analyze(file, old_content, new_content)` for each of `files`.

    A result must be a value that the cache accepts, and must not be None. It may depend on the file's hunks.
    """
    keys = []
    for file in files:
        parser_fingerprint = get_parser_fingerprint(detect_language(file.path).grammar)
        keys.append(
            cache.build_key_prefix(
                analyze.__qualname__, file.path, *file.blobs, file.diff.hunk_ranges, parser_fingerprint
            )
        )
    uncached_files = {key: file for key, file in zip(keys, files, strict=True) if cache.get(key) is None}
    blobs = [blob for file in uncached_files.values() for blob in file.blobs]
    with closing(objects.read_blobs(repo, blobs)) as contents:
        for key, file in uncached_files.items():
            cache.put(key, analyze(file, next(contents), next(contents)))
    return [cache.get(key) for key in keys]
