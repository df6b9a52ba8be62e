"""Line diffs of blobs in which UTF-16 counts as its text. Git alone would split it at each byte 0x0A."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Generator, Sequence
from contextlib import closing

from jitrisk.git import objects, patches
from jitrisk.git.blob_writer import write_blobs
from jitrisk.git.hunks import Hunk
from jitrisk.git.repo import Repo
from jitrisk.text import decode_file_content

type BlobPair = tuple[str | None, str | None]
type TextDiff = tuple[bytes, list[Hunk]]
"""A file's old text, and the hunks that turn it into the new text."""


def is_utf16(content: bytes) -> bool:
    return content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))


def convert_to_utf8(content: bytes) -> bytes:
    """Return `content` as UTF-8 if it is UTF-16, and otherwise unchanged."""
    return decode_file_content(content).encode() if is_utf16(content) else content


def convert_versions_to_utf8(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Convert both versions of a file. If only the encoding differs, keep the bytes, so that a diff remains."""
    old_text, new_text = convert_to_utf8(old), convert_to_utf8(new)
    return (old, new) if old_text == new_text else (old_text, new_text)


def iter_text_diffs(repo: Repo, pairs: Sequence[BlobPair]) -> Generator[TextDiff]:
    """Yield the diff of each of `pairs`, after `convert_versions_to_utf8`.

    Few changes have a UTF-16 file, so the conversion starts only at the first one, for all remaining pairs.
    """
    with closing(_iter_byte_diffs(repo, pairs)) as diffs:
        for index, (old_text, hunks) in enumerate(diffs):
            first_added_lines = hunks[0].added[:1] if hunks and hunks[0].start == 1 else []
            if is_utf16(old_text) or any(map(is_utf16, first_added_lines)):
                remaining_pairs = pairs[index:]
                break
            yield old_text, hunks
        else:
            return
    yield from _iter_byte_diffs(repo, _convert_pairs(repo, remaining_pairs))


def _iter_byte_diffs(repo: Repo, pairs: Sequence[BlobPair]) -> Generator[TextDiff]:
    # Two git processes stream the old texts and the hunks, so that only one file is in memory at a time.
    with (
        closing(objects.read_blobs(repo, [old_blob for old_blob, _ in pairs])) as old_texts,
        closing(patches.diff_blobs(repo, pairs)) as hunk_lists,
    ):
        yield from zip(old_texts, hunk_lists, strict=True)


def _convert_pairs(repo: Repo, pairs: Sequence[BlobPair]) -> list[BlobPair]:
    converted = write_utf8_blobs(repo, {blob for pair in pairs for blob in pair if blob})
    converted_pairs = [(converted.get(old, old), converted.get(new, new)) for old, new in pairs]
    return [
        pair if old == new else (old, new) for pair, (old, new) in zip(pairs, converted_pairs, strict=True)
    ]


def write_utf8_blobs(repo: Repo, blobs: set[str]) -> dict[str | None, str]:
    """Map each of `blobs` that is UTF-16 to a temporary blob with the same text in UTF-8."""
    utf16_blobs: list[str | None] = []

    def iter_converted_texts() -> Generator[bytes]:
        for blob, content in zip(blobs, objects.read_blobs(repo, blobs), strict=True):
            if is_utf16(content):
                utf16_blobs.append(blob)
                yield convert_to_utf8(content)

    utf8_blobs = write_blobs(repo, iter_converted_texts())
    return dict(zip(utf16_blobs, utf8_blobs, strict=True))
