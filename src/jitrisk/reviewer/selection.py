"""Chooses the reviewer, from arguments and the environment only. No file of a repository has a say."""

import math
import os
import shlex
import shutil
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

from jitrisk.errors import JitriskError

KEY_VARIABLE = "JITRISK_REVIEWER_KEY"
_DEFAULT_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Reviewer:
    """Either `command`, or `url` and `model`, are set."""

    command: tuple[str, ...] = ()
    url: str = ""
    model: str = ""
    key: str = field(default="", repr=False)
    timeout_seconds: float = _DEFAULT_TIMEOUT_SECONDS

    def redact_key(self, text: str) -> str:
        return text.replace(self.key, "***") if self.key else text


def select_reviewer(command: str | None = None, url: str | None = None, model: str | None = None) -> Reviewer:
    """Return the reviewer that the arguments name, or else the environment. Raise `JitriskError` if invalid."""
    if not (command or url):
        url = _read_variable("JITRISK_REVIEWER_URL")
        command = None if model else _read_variable("JITRISK_REVIEWER_COMMAND")
    if command and (url or model):
        raise JitriskError(
            "both a reviewer command and an endpoint are set. "
            "Pass either --reviewer-command, or --reviewer-url with --reviewer-model."
        )
    key, timeout_seconds = _read_variable(KEY_VARIABLE), _read_timeout()
    if command:
        return Reviewer(_parse_command(command), key=key, timeout_seconds=timeout_seconds)
    if not url:
        raise JitriskError(
            "--review needs a reviewer. Pass --reviewer-command, or --reviewer-url with --reviewer-model, or set "
            "JITRISK_REVIEWER_COMMAND, or JITRISK_REVIEWER_URL with JITRISK_REVIEWER_MODEL."
        )
    model = model or _read_variable("JITRISK_REVIEWER_MODEL")
    _validate_endpoint(url, model, key)
    return Reviewer(url=url, model=model, key=key, timeout_seconds=timeout_seconds)


def _read_variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _read_timeout() -> float:
    text = _read_variable("JITRISK_REVIEWER_TIMEOUT")
    try:
        seconds = float(text or _DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise JitriskError(
            f"invalid JITRISK_REVIEWER_TIMEOUT '{text}': expected seconds, above 0 and up to 86400."
        )
    return seconds


def _parse_command(command: str) -> tuple[str, ...]:
    """Split `command` into words. The program's path becomes absolute, since it runs in another directory."""
    try:
        program, *arguments = shlex.split(command) or [""]
    except ValueError as error:
        raise JitriskError(
            f"invalid reviewer command: {str(error).lower()}. Quote it as for a shell."
        ) from None
    if not (path := shutil.which(os.path.expanduser(program))):
        raise JitriskError(
            f"the reviewer command '{program}' is not an executable program. Install it, or give its path."
        )
    return os.path.abspath(path), *arguments


def _validate_endpoint(url: str, model: str, key: str) -> None:
    """The errors do not repeat `url` or `key`, since either can hold a secret."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable():
        raise JitriskError("invalid reviewer URL: expected the API's base, such as http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc:
        raise JitriskError(f"the reviewer URL contains credentials. Put the API key in {KEY_VARIABLE}.")
    if not model:
        raise JitriskError(
            "the reviewer URL needs a model. Pass --reviewer-model, or set JITRISK_REVIEWER_MODEL."
        )
    if not (key.isascii() and key.isprintable()):
        raise JitriskError(
            f"{KEY_VARIABLE} has a line break or a non-ASCII character. Set it to the key alone."
        )
    if not find_spec("openai"):
        raise JitriskError("a reviewer URL needs the `review` extra. Install jitrisk[review].")
