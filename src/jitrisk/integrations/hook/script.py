"""Reads and edits the hook script. It is a stored format: each release must support all earlier versions.

The second line has the format version and a checksum of the other lines, which detects manual edits.
Installation changes only the line `jitrisk='PATH'`, which the checksum excludes.
Formats 1 and 2 run `jitrisk hook run --gate-status 10 -- REMOTE URL`. If that command is missing or crashes,
format 1 lets the push continue, and format 2 stops it if a gate is set.
"""

import re
import shlex
import zlib
from pathlib import Path

from jitrisk.errors import JitriskError
from jitrisk.text import decode

PREVIOUS_HOOK_NAME = "pre-push.before-jitrisk"
"""Installation renames an existing hook to this name. The script runs that hook first."""
_HEADER_PATTERN = re.compile(
    r"^# jitrisk pre-push hook, format (\d+), checksum ([0-9a-f]{8})\b.*", re.MULTILINE
)
_PROGRAM_LINE_PATTERN = re.compile(r"^jitrisk=.*", re.MULTILINE)


def load_template() -> str:
    """Return the text of `hooks/pre-push`, from the copy in the wheel or else from the source checkout."""
    package_directory = Path(__file__).resolve().parent
    packaged_path = package_directory / "pre-push"
    checkout_path = package_directory.parents[3] / "hooks" / "pre-push"
    path = packaged_path if packaged_path.exists() else checkout_path
    if not path.exists():
        raise JitriskError("this copy of jitrisk has no hook script. Install jitrisk with pipx or pip.")
    return read_script(path)


def read_script(path: Path) -> str:
    """Return the text of `path`, or "" if it is not a regular file."""
    return decode(path.read_bytes()) if path.is_file() else ""


def get_format_version(text: str) -> int | None:
    """Return the format version in `text`, or None if it is not jitrisk's script."""
    header = _HEADER_PATTERN.search(text)
    return int(header[1]) if header else None


def compute_checksum(text: str) -> str:
    body = _PROGRAM_LINE_PATTERN.sub("", _HEADER_PATTERN.sub("", text), count=1).replace("\r\n", "\n")
    return f"{zlib.crc32(ascii(body).encode()):08x}"


def is_edited(text: str) -> bool:
    header = _HEADER_PATTERN.search(text)
    return bool(header and header[2] != compute_checksum(text))


def set_program_path(text: str, program_path: str) -> str:
    """Return the script `text`, changed to run `program_path`.

    A path with a newline is replaced by "", which makes the script search PATH.
    """
    line = "jitrisk=" + shlex.quote("" if "\n" in program_path else program_path)
    return _PROGRAM_LINE_PATTERN.sub(lambda _: line, text, count=1)
