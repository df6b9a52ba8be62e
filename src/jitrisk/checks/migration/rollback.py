"""Recognizes the files, sections and functions that undo a migration. They run only on request."""

import re
from collections.abc import Callable, Iterable, Set
from posixpath import basename, dirname

FLYWAY_PATH = r"(?<![^/])V\d[\w.]*__[^/]*$"
"""A versioned migration of Flyway. Its rollback starts with `U` instead, whatever its description says."""
_ROLLBACK_WORD = r"(?:down|undo|rollback|revert)"
_ROLLBACK_PATH = (
    rf"(?i)(?:^|[/.]){_ROLLBACK_WORD}s?(?:/|\.[^/]*sql$)|(?<![^/]){_ROLLBACK_WORD}[_-][^/]*\.sql$"
    r"|[_-]rollback\.sql$|(?<![^/])(?-i:U)\d[\w.]*__"
)
# The markers of goose, dbmate, sql-migrate, Play, MyBatis, node-pg-migrate and tern.
_TOOL_MARKER = (
    r"(?:\+goose |migrate:|\+migrate |!)(?P<direction>up|down)s?\b|//\s?@(?P<undo>undo)\b"
    r"|(?P<titled_direction>up|down) migration[ -]*$|create above / (?P<tern>drop) below"
)
# A plain heading other than `Down` may only introduce a remark, so it needs an `Up` heading in the same file.
_PLAIN_HEADING = (
    r"(?:migrat(?:e|ion):? |@)?(?P<heading>up|upgrade|forward|apply|down|downgrade|rollback|undo)[ :=*#/-]*$"
)
_SECTION_MARKER = rf"(?im)^[ \t]*+(?:--|#|/\*(?=.*\*/))[ =*#-]*+(?:{_TOOL_MARKER}|{_PLAIN_HEADING})"
_FORWARD_WORDS = ("up", "upgrade", "forward", "apply")


def is_rollback_path(path: str, get_forward_keys: Callable[[], Set[str]]) -> bool:
    """Return whether `path` is a rollback script. `get_forward_keys` gives `collect_forward_keys` of its directory."""
    if re.search(FLYWAY_PATH, path):
        return bool(re.search(_ROLLBACK_PATH, f"{dirname(path)}/"))
    if re.search(_ROLLBACK_PATH, path):
        return True
    # `3_orders_down.sql` is a rollback, and `3_remove_drill_down.sql` is not. Only the former has a forward script.
    stem, version, suffix = _split_script_name(path)
    return suffix not in ("", "up") and not get_forward_keys().isdisjoint((stem, f"{version}/up"))


def collect_forward_keys(paths: Iterable[str]) -> set[str]:
    """Return the keys by which a rollback script is matched with one of the forward scripts among `paths`."""
    keys = set()
    for stem, version, suffix in map(_split_script_name, paths):
        if suffix in ("", "up"):
            keys |= {stem, version, f"{version}/{suffix}"}
    return keys


def _split_script_name(path: str) -> tuple[str, str, str]:
    """Split a name such as `3_orders_down.sql` into "3_orders", "3" and "down". The stem is the default version."""
    name = basename(path).lower()
    ending = re.search(rf"(?:[._-](up|{_ROLLBACK_WORD}))?\.sql$|$", name)
    assert ending
    stem, version = name[: ending.start()], re.match(r"\d+(?:[._-]\d+)*", name)
    return stem, version[0] if version else stem, ending[1] or ""


def has_section_marker(source: str) -> bool:
    """Return whether the SQL `source` has a comment by which a migration tool finds its sections."""
    markers = re.finditer(_SECTION_MARKER, source)
    return source.startswith(("--liquibase", "-- liquibase")) or any(
        not marker["heading"] for marker in markers
    )


def remove_rollback_sections(source: str) -> str:
    """Return the SQL `source` with the lines of its rollback sections emptied."""
    markers = list(re.finditer(_SECTION_MARKER, source))
    directions = [marker[marker.lastgroup or 0].lower() for marker in markers]
    has_forward_marker = any(direction in _FORWARD_WORDS for direction in directions)
    parts, position, is_forward = [], 0, True
    for marker, direction in zip(markers, directions, strict=True):
        if has_forward_marker or direction == "down" or not marker["heading"]:
            section = source[position : marker.start()]
            parts.append(section if is_forward else "\n" * section.count("\n"))
            position, is_forward = marker.start(), direction in _FORWARD_WORDS
    return "".join(parts) + (source[position:] if is_forward else "")


def is_rollback_function(name: str) -> bool:
    return bool(
        re.match(r"_?(?i:(?:safe)?down(?:grade)?|undo|rollback|revert|reverse|backwards?)(?![a-z])", name)
    )
