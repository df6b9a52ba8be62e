"""Finds report files, and reads them in blocks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from glob import glob, has_magic
from io import BufferedReader

import webencodings

from jitrisk.errors import JitriskError

MAX_REPORT_BYTES = 500_000_000
_BLOCK_BYTES = 1 << 20
_MAX_LINE_CHARACTERS = 1 << 24


class ReportFormatError(ValueError):
    """The content of a report is invalid. The message continues a sentence whose subject is the report."""


def expand_patterns(patterns: Iterable[str]) -> list[str]:
    """Return the distinct files that `patterns` name. Each is a path, or a glob that matches at least one file."""
    paths = []
    for pattern in patterns:
        if os.path.exists(pattern) or not has_magic(pattern):
            paths.append(pattern)
        elif matches := sorted(filter(os.path.isfile, glob(pattern, recursive=True))):
            paths += matches
        else:
            raise JitriskError(f"no report matches {pattern}. Run the tool that writes it first.")
    return list(dict.fromkeys(paths))


@contextmanager
def open_report(path: str, description: str) -> Iterator[Iterator[str]]:
    """Yield the text of the file or pipe `path` in blocks. Errors call it `description`, such as "coverage report"."""
    try:
        with open(path, "rb") as file:
            _check_size(os.fstat(file.fileno()).st_size)
            yield webencodings.iter_decode(_read_blocks(file), "utf-8")[0]
    except OSError as error:
        raise JitriskError(
            f"cannot read the {description} {path}: {error.strerror}. "
            "Check the path, and run the tool that writes it first."
        ) from None
    except ReportFormatError as error:
        raise JitriskError(f"the {description} {path} {error}") from None


def _read_blocks(file: BufferedReader) -> Iterator[bytes]:
    byte_count = 0
    while block := file.read(_BLOCK_BYTES):
        byte_count += len(block)
        _check_size(byte_count)
        yield block


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_REPORT_BYTES:
        raise ReportFormatError(
            f"is larger than the limit of {MAX_REPORT_BYTES // 1_000_000} MB. Write one report for each package."
        )


def split_at_line_ends(blocks: Iterable[str]) -> Iterator[str]:
    """Yield the text of `blocks` in blocks of whole lines. Each line follows a newline, and may be blank."""
    remainder = ""
    for block in blocks:
        lines, _, remainder = (remainder + block.replace("\r", "\n")).rpartition("\n")
        if len(remainder) > _MAX_LINE_CHARACTERS:
            raise ReportFormatError(
                f"has a line of more than {_MAX_LINE_CHARACTERS:,} characters. Generate it again."
            )
        yield "\n" + lines
    yield "\n" + remainder
