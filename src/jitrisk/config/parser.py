"""Parses and validates the text of `.jitrisk.yml`.

It reads YAML nodes rather than loaded values: nodes have line numbers, and `no` or `1.10` keep their source text.
"""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
lazy from pathspec import GitIgnoreSpec

from jitrisk.diagnostics import UnknownConfigKey
from jitrisk.errors import JitriskError, format_suggestion
from jitrisk.features.metrics import SELECTABLE_METRICS
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import (
    AUTO,
    GATE_LEVELS,
    HIGHER,
    LOWER,
    NOTICE_TYPES,
    Level,
    PathPatterns,
    Settings,
    parse_gate,
)

MAX_CONFIG_BYTES = 1 << 20
_DIRECTIONS = {"higher": HIGHER, "lower": LOWER, "auto": AUTO}
_TRUE_WORDS, _FALSE_WORDS = ("on", "true", "yes"), ("off", "false", "no", "none")
_BOOLEAN_WORDS = (*_TRUE_WORDS, *_FALSE_WORDS)
# The direction of these metrics defaults to `HIGHER`, and that of all others to `AUTO`.
# Existing config files depend on this list, so it must not change with the default model.
_HIGHER_BY_DEFAULT = (
    "fixes",
    "fix",
    "share",
    "hunks",
    "ld",
    "lt",
    "depth",
    "members",
    "distinct",
    "fix_density",
)
_QUOTING_HINT = "Put a pattern that starts with *, ! or [ in quotes."


class _InvalidNodeError(Exception):
    def __init__(self, node: Node, message: str) -> None:
        self.line, self.message = _get_line(node), message


class _MappingEntry(NamedTuple):
    key_node: Node
    value_node: Node


def parse_settings(content: bytes, file_name: str) -> Settings:
    """Return the settings in `content`. Raise `JitriskError`, naming `file_name` and the line, if it is invalid.

    An unknown key gives only a diagnostic, since the file may be written for a newer version of jitrisk.
    """
    if len(content) > MAX_CONFIG_BYTES:
        raise JitriskError(f"{file_name} is larger than 1 MB. Use patterns instead of long lists of paths.")
    try:
        return _build_settings(yaml.compose(content, yaml.SafeLoader), file_name)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        is_caused_by_tab = "'\\t'" in str(error.problem)
        hint = "Indent with spaces, not tabs." if is_caused_by_tab else f"Correct the YAML. {_QUOTING_HINT}"
        raise JitriskError(f"{file_name}, line {line}: {error.problem}. {hint}") from None
    except yaml.YAMLError, RecursionError:
        raise JitriskError(f"{file_name} cannot be read as YAML text. Save it as UTF-8.") from None
    except _InvalidNodeError as error:
        raise JitriskError(f"{file_name}, line {error.line}: {error.message}") from None


def normalize_key(key: str) -> str:
    """Return the canonical spelling of `key`, such as "fail_on" for "Fail-On"."""
    return key.lower().replace("-", "_").replace(" ", "_")


def _build_settings(root: Node | None, file_name: str) -> Settings:
    if root is None or _is_null(root):
        return Settings()
    fields: dict[str, Any] = {}
    diagnostics = []
    for key, (key_node, value_node) in _parse_mapping(root, "top level").items():
        if key not in KEY_PARSERS:
            diagnostics.append(UnknownConfigKey(file_name, _get_line(key_node), key, tuple(KEY_PARSERS)))
        elif not _is_null(value_node):
            value = KEY_PARSERS[key](value_node, key)
            fields |= value if isinstance(value, dict) else {key: value}
    return Settings(**fields, diagnostics=tuple(diagnostics))


def _get_line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _is_null(node: Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _parse_mapping(node: Node, subject: str) -> dict[str, _MappingEntry]:
    """Return the entries of `node` by normalized key. Here and below, `subject` names `node` in an error message."""
    if not isinstance(node, MappingNode):
        message = f"invalid {subject}: expected lines of `key: value`, with a space after the colon."
        raise _InvalidNodeError(node, message)
    entries: dict[str, _MappingEntry] = {}
    for key_node, value_node in node.value:
        key = normalize_key(_parse_text(key_node, "key"))
        if key in entries:
            raise _InvalidNodeError(key_node, f"duplicate key '{key}'. Remove one of the two.")
        entries[key] = _MappingEntry(key_node, value_node)
    return entries


def _parse_text(node: Node, subject: str) -> str:
    # An unquoted `!pattern` is parsed as a custom tag.
    if not isinstance(node, ScalarNode) or not node.tag.startswith("tag:"):
        raise _InvalidNodeError(node, f"invalid {subject}: expected plain text. {_QUOTING_HINT}")
    return str(node.value).strip()


def _list_items(node: Node) -> list[Node]:
    """Return the non-null items of a sequence. Any other node is treated as a sequence of one item."""
    return [item for item in node.value if not _is_null(item)] if isinstance(node, SequenceNode) else [node]


def _parse_choice(node: Node, subject: str, choices: Collection[str]) -> str:
    word = _parse_text(node, subject).lower()
    if word not in choices:
        raise _InvalidNodeError(node, f"invalid {subject} '{word}'. {format_suggestion(word, choices)}")
    return word


def _parse_number(node: Node, key: str, minimum: float, maximum: float, unit: str = "") -> float:
    """Return a decimal number from `minimum` to `maximum`, which may be followed by `unit`."""
    text = _parse_text(node, f"`{key}`")
    digits = text.removesuffix(unit).strip()
    if re.fullmatch(r"\d+(?:\.\d+)?|\.\d+", digits) and minimum <= float(digits) <= maximum:
        return float(digits)
    message = f"invalid `{key}` '{text}': expected a plain number from {minimum:g} to {maximum:g}."
    raise _InvalidNodeError(node, message)


def _parse_integer(node: Node, key: str, minimum: int, maximum: int) -> int:
    number = _parse_number(node, key, minimum, maximum)
    if not number.is_integer():
        raise _InvalidNodeError(
            node, f"invalid `{key}` {number:g}: expected an integer, such as {round(number)}."
        )
    return int(number)


def _parse_path_patterns(node: Node, key: str) -> PathPatterns:
    rules, texts = [], []
    for item in _list_items(node):
        text = _parse_text(item, f"`{key}` pattern")
        prefix = f"invalid `{key}` pattern '{text}'"
        if re.search(r"\\[\w*]", text):
            raise _InvalidNodeError(
                item, f"{prefix}: it has a backslash. Separate directories with /, also on Windows."
            )
        # YAML joins wrongly indented list items into one unquoted scalar that spans several lines.
        is_joined = (
            isinstance(item, ScalarNode) and not item.style and item.start_mark.line != item.end_mark.line
        )
        if is_joined or "," in text:
            hint = "Put each on its own line that starts with `- `, all equally indented. Use `?` to match a comma."
            raise _InvalidNodeError(item, f"{prefix}: it looks like several patterns. {hint}")
        # `.gitignore` syntax has no `./` prefix, but `/` has the intended meaning.
        lines = re.sub(r"(?m)^(!?)\./", r"\1/", text).splitlines()
        try:
            patterns = GitIgnoreSpec.from_lines(lines).patterns
        except ValueError, re.error:
            raise _InvalidNodeError(item, f"{prefix}: expected the syntax of .gitignore.") from None
        for pattern in patterns:
            if pattern.regex:
                rules.append((pattern.regex.pattern, bool(pattern.include)))
                texts.append(str(pattern.pattern) if lines[1:] else text)
    return PathPatterns(tuple(rules), tuple(texts))


def _parse_fix_pattern(node: Node, key: str) -> str:
    pattern = _parse_text(node, f"`{key}`")
    if "\b" in pattern:
        raise _InvalidNodeError(
            node, f"invalid `{key}`: in double quotes, \\b is a backspace. Use single quotes."
        )
    try:
        matches_empty_message = re.search(pattern, "")
    except (re.error, OverflowError) as error:
        raise _InvalidNodeError(node, f"invalid `{key}`: not a regular expression ({error}).") from None
    if matches_empty_message:
        cause = "it matches an empty message, so every commit would be a fix"
        raise _InvalidNodeError(node, f"invalid `{key}`: {cause}. Make it more specific.")
    return pattern


def _parse_bot_names(node: Node, key: str) -> tuple[str, ...]:
    return tuple(_parse_text(item, "bot name") for item in _list_items(node))


def _parse_metrics(node: Node, key: str) -> tuple[tuple[str, int], ...]:
    """Return each metric's name and direction, from a list of names or a mapping of names to directions."""
    directions = {}
    for item in _list_items(node):
        entries = (
            _parse_mapping(item, f"`{key}`").values() if isinstance(item, MappingNode) else [(item, None)]
        )
        for name_node, direction_node in entries:
            name = _parse_choice(name_node, "metric", SELECTABLE_METRICS)
            if direction_node and not _is_null(direction_node):
                directions[name] = _DIRECTIONS[_parse_choice(direction_node, "direction", _DIRECTIONS)]
            else:
                directions[name] = HIGHER if name in _HIGHER_BY_DEFAULT else AUTO
    # An `AUTO` direction is inferred from the metrics that have a fixed one.
    if all(direction == AUTO for direction in directions.values()):
        message = f"invalid `{key}`: no metric has a direction. Set at least one, as in `la: higher`."
        raise _InvalidNodeError(node, message)
    return tuple(directions.items())


def _parse_levels(node: Node, key: str) -> dict[str, float]:
    """Return the fields `high`, `medium` and `low_risk` as fractions. Each may be written as a percentage too."""
    thresholds: dict[str, float] = {Level.HIGH: Settings().high, Level.MEDIUM: Settings().medium}
    for name_node, value_node in _parse_mapping(node, f"`{key}`").values():
        level = _parse_choice(name_node, "level", (*GATE_LEVELS, "low_risk"))
        number = _parse_number(value_node, level, 0, 100, "%")
        is_fraction = number < 1 and not value_node.value.endswith("%")
        thresholds[level] = number if is_fraction else number / 100
    high, medium = thresholds[Level.HIGH], thresholds[Level.MEDIUM]
    if medium > high:
        cause = f"medium ({100 * medium:g}) is above high ({100 * high:g})"
        raise _InvalidNodeError(
            node, f"invalid `{key}`: {cause}. Set both, as percentiles such as 70 and 90."
        )
    # A change of level medium is never low risk, even if only `medium` was lowered.
    low_risk = thresholds.get("low_risk", min(Settings().low_risk, medium))
    if low_risk > medium:
        cause = f"low_risk ({100 * low_risk:g}) is above medium ({100 * medium:g})"
        raise _InvalidNodeError(node, f"invalid `{key}`: {cause}. Lower it, or raise medium.")
    return {"high": high, "medium": medium, "low_risk": low_risk}


def _parse_notices(node: Node, key: str) -> tuple[str, ...]:
    """Return the names of the enabled checks.

    `node` is one boolean for all checks, a list of those to enable, or a mapping that overrides the default.
    """
    if isinstance(node, ScalarNode) and (word := _parse_text(node, f"`{key}`").lower()) in _BOOLEAN_WORDS:
        return NOTICE_TYPES if word in _TRUE_WORDS else ()
    listed_names = set()
    overrides = {}
    for item in _list_items(node):
        if not isinstance(item, MappingNode):
            listed_names.add(_parse_choice(item, "notice kind", NOTICE_TYPES))
            continue
        for name_node, value_node in _parse_mapping(item, f"`{key}`").values():
            is_enabled = _parse_choice(value_node, "boolean", _BOOLEAN_WORDS) in _TRUE_WORDS
            overrides[_parse_choice(name_node, "notice kind", NOTICE_TYPES)] = is_enabled
    default_names = NOTICE_TYPES if overrides and not listed_names else listed_names
    return tuple(name for name in NOTICE_TYPES if overrides.get(name, name in default_names))


def _parse_fail_on(node: Node, key: str) -> str | None:
    words = [_parse_text(item, f"`{key}`") for item in _list_items(node)]
    try:
        gate = parse_gate("never" if word.lower() in _FALSE_WORDS else word for word in words)
    except ValueError as error:
        raise _InvalidNodeError(node, str(error)) from None
    return None if gate == "never" else gate


def _parse_history_depth(node: Node, key: str) -> dict[str, int]:
    return {"history_depth": _parse_integer(node, key, minimum=1, maximum=100_000)}


KEY_PARSERS: dict[str, Callable[[Node, str], object]] = {
    "ignore": _parse_path_patterns,
    "always_rank": _parse_path_patterns,
    "critical": _parse_path_patterns,
    "fix_pattern": _parse_fix_pattern,
    "bots": _parse_bot_names,
    "metrics": _parse_metrics,
    "window": partial(_parse_integer, minimum=100, maximum=100_000),
    "horizon": _parse_history_depth,
    "levels": _parse_levels,
    "fail_on": _parse_fail_on,
    "notices": _parse_notices,
    "time_limit": partial(_parse_number, minimum=0.01, maximum=600, unit="s"),
}
"""The parser of each config key. It returns the `Settings` field of that name, or a dict of other fields."""
