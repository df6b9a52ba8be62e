"""Strips the comments from the hunks of a ranked change: the heuristic first, then a cached verification."""

from collections.abc import Sequence
from hashlib import blake2b

from jitrisk.git.hunks import Hunk
from jitrisk.languages.comment_stripping import StrippedHunk, has_stripped_text, strip_hunks
from jitrisk.languages.parser import get_parser_fingerprint
from jitrisk.languages.registry import detect_language
from jitrisk.storage.cache import Cache
lazy from jitrisk.languages.comment_verification import verify_stripped_hunks


def strip_hunks_verified(
    cache: Cache, path: str, old_source: bytes, hunks: Sequence[Hunk]
) -> list[StrippedHunk]:
    """Return the same as `strip_hunks`, but strip only what a lexer or parser confirms to be a comment.

    Lexing is slow, so it runs only for hunks from which the heuristic removed text or that it classified as
    formatting only. The result is stored in `cache` under a hash of the content.
    """
    stripped_hunks = strip_hunks(path, old_source, hunks)
    unverified = {
        index: stripped
        for index, (hunk, stripped) in enumerate(zip(hunks, stripped_hunks, strict=True))
        if stripped.is_formatting_only
        or has_stripped_text(hunk.removed, stripped.removed)
        or has_stripped_text(hunk.added, stripped.added)
    }
    if not unverified:
        return stripped_hunks
    key = _build_cache_key(cache, path, old_source, hunks)
    if (verified := cache.get(key)) is None:
        results = verify_stripped_hunks(path, old_source, hunks, unverified)
        verified = {index: tuple(stripped) for index, stripped in results.items()}
        cache.put(key, verified)
    for index, fields in verified.items():
        stripped_hunks[index] = StrippedHunk(*fields)
    return stripped_hunks


def _build_cache_key(cache: Cache, path: str, old_source: bytes, hunks: Sequence[Hunk]) -> str:
    digest = blake2b(old_source, digest_size=16)
    for hunk in hunks:
        digest.update(b"\0%d %d\n" % (hunk.old_start, len(hunk.removed)) + b"\n".join([*hunk.added, b""]))
    fingerprint = get_parser_fingerprint(detect_language(path).grammar)
    return cache.build_key_prefix("stripped", path, fingerprint) + digest.hexdigest()
