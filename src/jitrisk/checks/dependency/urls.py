"""Reduces the address of a package or registry to its host and path, which hold no password."""

import re
from urllib.parse import urlsplit

from jitrisk.named_tuple import NamedTuple

_INVALID_URL = "an invalid URL"
_DEFAULT_REGISTRY_HOST = (
    r"(?:(?:www|api|registry|repo\d?|central)\.)?(?:npmjs|pypi|rubygems|nuget|packagist|maven(?:\.apache)?)\.org"
    r"|registry\.(?:yarnpkg|npmjs)\.com|pypi\.python\.org|index\.crates\.io"
)
_ARCHIVE_SEGMENTS = ("archive", "releases", "tarball", "zipball")
_VERSION_SUFFIX = r"(?:^|[-_])v?(?:\d+\.\d|[0-9a-f]{12}).*"
_MIN_TOKEN_LENGTH = 16


class Address(NamedTuple):
    host: str
    """With the port, if there is one. Empty for a source that is not a URL, such as a registry's name."""
    path: str


def split_address(source: str) -> Address:
    """Return the host and path of `source`, without credentials, query and fragment."""
    _, has_scheme, location = source.strip().partition("://")
    if not has_scheme:
        location = source.strip().removeprefix("//")
        # Git's `user@host:path`, as opposed to an alias such as `npm:@scope/name@1`.
        if location.startswith(("npm:", "jsr:", "@")) or "@" not in location.partition("/")[0]:
            return Address("", re.split(r"[#?;\s]", location, maxsplit=1)[0])
    if credentials := _match_credentials(location):
        # In git's short form, a colon precedes the path.
        location = re.sub(r"^([\w.-]+):(?!\d+(?:/|$))/?", r"\1/", location[credentials.end() :])
    try:
        url = urlsplit(f"//{location}")
        # `port` raises for a value that is not a number, which may be a truncated password.
        host = url.netloc.lower() if url.port else url.hostname
    except ValueError:
        return Address("", _INVALID_URL)
    return Address(host or "", re.split(r"[;\s]", url.path, maxsplit=1)[0])


def _match_credentials(location: str) -> re.Match[str] | None:
    """Match the user and password that `location`, a URL without its scheme, starts with.

    `urlsplit` would end the authority at an unescaped `/`, `#` or `?` in a password, and return the rest as a path.
    """
    before_domain = r"[^/:]*+:.*@(?=[\w-]++(?:\.[a-zA-Z][\w-]*+)++(?::\d+)?(?:/|$))"
    within_authority = r"[^/?#]*@"
    before_any_host = r"[^/:]*+:(?!\d+(?:/|$)).*@"
    return re.match(f"(?s){before_domain}|{within_authority}|{before_any_host}", location)


def is_default_registry(url: str) -> bool:
    return bool(re.fullmatch(_DEFAULT_REGISTRY_HOST, split_address(url).host))


def normalize_address(source: str) -> str:
    """Return the host and path of `source` without any version, so that an upgrade keeps the result equal."""
    host, path = split_address(source)
    segments = re.split(r"(?<=\w)@", path, maxsplit=1)[0].split("/")
    archive_indexes = (index for index, segment in enumerate(segments[:-1]) if segment in _ARCHIVE_SEGMENTS)
    if (archive_index := next(archive_indexes, None)) is not None:
        segments = segments[:archive_index]
    elif host or len(segments) > 1:
        segments[-1] = re.sub(_VERSION_SUFFIX, "", segments[-1])
    return (host + "/".join(segments)).removesuffix("/").removesuffix(".git")


def redact_tokens(address: str) -> str:
    """Replace each path segment of `address` that looks like a token, as some private registries put one there."""
    host, *segments = address.split("/")
    follows_marker = [previous in ("t", "auth", "priv", "token") for previous in ("", *segments)]
    redacted_segments = (
        "***" if (is_marked and len(segment) >= 8) or _is_token(segment) else segment
        for segment, is_marked in zip(segments, follows_marker, strict=False)
    )
    return "/".join((host, *redacted_segments))


def _is_token(segment: str) -> bool:
    """Return whether `segment` is long, and switches between letters and digits or cases more than a name does."""
    if len(segment) < _MIN_TOKEN_LENGTH or not re.fullmatch(r"[\w=+%-]+", segment):
        return False
    digit_switches = len(re.findall(r"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])", segment))
    case_switches = len(re.findall(r"[a-z][A-Z]", segment))
    return digit_switches >= 4 or 4 * (digit_switches + case_switches) >= len(segment)
