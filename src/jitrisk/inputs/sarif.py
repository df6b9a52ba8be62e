"""Reads the results in a SARIF 2.1 report."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import msgspec

from jitrisk.inputs.path_matching import is_absolute
from jitrisk.inputs.report_files import ReportFormatError
from jitrisk.named_tuple import NamedTuple

_MAX_TEXT_CHARACTERS = 2000
_MAX_URI_BASE_DEPTH = 10
_LEVELS = ("error", "warning", "note", "none")
_IGNORED_KINDS = ("pass", "notApplicable")


class _Object(msgspec.Struct, rename="camel", gc=False):
    """A SARIF object. Decoding skips the properties that a subclass does not declare."""


class _ArtifactLocation(_Object):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class _Artifact(_Object):
    location: _ArtifactLocation | None = None


class _Region(_Object):
    start_line: int | None = None
    end_line: int | None = None
    end_column: int | None = None


class _PhysicalLocation(_Object):
    artifact_location: _ArtifactLocation | None = None
    region: _Region | None = None


class _Location(_Object):
    physical_location: _PhysicalLocation | None = None


class _Message(_Object):
    text: str | None = None
    markdown: str | None = None
    id: str | None = None
    arguments: list[str] | None = None


class _Suppression(_Object):
    status: str | None = None


class _Configuration(_Object):
    level: str | None = None


class _Rule(_Object):
    id: str | None = None
    message_strings: dict[str, _Message] | None = None
    default_configuration: _Configuration | None = None


class _Result(_Object):
    message: _Message
    rule_id: str | None = None
    rule_index: int = -1
    rule: _Rule | None = None
    kind: str | None = None
    level: str | None = None
    baseline_state: str | None = None
    suppressions: list[_Suppression] | None = None
    locations: list[_Location] | None = None


class _Driver(_Object):
    name: str
    rules: list[_Rule] | None = None
    global_message_strings: dict[str, _Message] | None = None


class _Tool(_Object):
    driver: _Driver


class _Run(_Object):
    tool: _Tool
    results: list[msgspec.Raw] | None = None
    """Decoded one at a time, so that memory does not depend on their number."""
    artifacts: list[_Artifact] | None = None
    original_uri_base_ids: dict[str, _ArtifactLocation] | None = None


class _Log(_Object):
    runs: list[_Run]


_decode_result = msgspec.json.Decoder(_Result).decode


class SarifResult(NamedTuple):
    """A result at one of its locations. `path` is as the report gives it, and all text is untrusted."""

    path: str
    lines: range
    tool_name: str
    text: str
    level_index: int
    """0 for an error, and higher for less severe levels."""


class SarifReport:
    """The report whose text is `blocks`."""

    def __init__(self, blocks: Iterable[str]) -> None:
        content = bytearray()
        for block in blocks:
            content += block.encode()
        try:
            self._runs = msgspec.json.decode(content, type=_Log).runs
        except (msgspec.DecodeError, RecursionError) as error:
            raise _create_format_error(error) from None

    def iter_results(self) -> Iterator[SarifResult]:
        """Yield the results that have a line, except those that are suppressed, fixed or no problem."""
        for run in self._runs:
            rules_by_id = {rule.id: rule for rule in run.tool.driver.rules or ()}
            for raw_result in run.results or ():
                try:
                    result = _decode_result(raw_result)
                except (msgspec.DecodeError, RecursionError) as error:
                    raise _create_format_error(error) from None
                if _is_active(result):
                    yield from _expand_result(run, result, _find_rule(run, result, rules_by_id))


def _create_format_error(error: Exception) -> ReportFormatError:
    return ReportFormatError(f"is not valid SARIF 2.1 ({error}). Select the tool's SARIF output format.")


def _is_active(result: _Result) -> bool:
    is_suppressed = any(item.status in (None, "accepted") for item in result.suppressions or ())
    return not is_suppressed and result.kind not in _IGNORED_KINDS and result.baseline_state != "absent"


def _find_rule(run: _Run, result: _Result, rules_by_id: dict[str | None, _Rule]) -> _Rule:
    if rule_id := result.rule_id or (result.rule and result.rule.id):
        return rules_by_id.get(rule_id) or _Rule(rule_id)
    rules = run.tool.driver.rules or []
    return rules[result.rule_index] if 0 <= result.rule_index < len(rules) else _Rule()


def _expand_result(run: _Run, result: _Result, rule: _Rule) -> Iterator[SarifResult]:
    text = _format_message(run.tool.driver, rule, result.message)
    level = result.level or (rule.default_configuration and rule.default_configuration.level)
    level_index = _LEVELS.index(level if level in _LEVELS else "warning")
    for location in result.locations or ():
        physical_location = location.physical_location or _PhysicalLocation()
        path = _resolve_path(run, physical_location.artifact_location)
        if path and (lines := _get_lines(physical_location.region)):
            yield SarifResult(path, lines, run.tool.driver.name, text, level_index)


def _get_lines(region: _Region | None) -> range | None:
    if not (region and region.start_line):
        return None
    # The end column is exclusive, so a region that ends in column 1 has nothing on its last line.
    end_line = (region.end_line or 0) - (region.end_column == 1)
    return range(region.start_line, max(region.start_line, end_line) + 1)


def _resolve_path(run: _Run, location: _ArtifactLocation | None) -> str | None:
    artifacts = run.artifacts or []
    if location and not location.uri and 0 <= location.index < len(artifacts):
        location = artifacts[location.index].location
    if not (location and location.uri):
        return None
    uri = location.uri
    for _ in range(_MAX_URI_BASE_DEPTH):
        location = (run.original_uri_base_ids or {}).get(location.uri_base_id or "")
        if is_absolute(uri) or not (location and location.uri):
            break
        uri = f"{location.uri.removesuffix('/')}/{uri}"
    return unquote(re.sub("^file:/+", "/", uri), errors="surrogateescape")


def _format_message(driver: _Driver, rule: _Rule, message: _Message) -> str:
    """Return the text of `message` with its arguments inserted, followed by the id of `rule`."""
    text = message.text or message.markdown
    if not text and message.id:
        templates = (rule.message_strings or {}, driver.global_message_strings or {})
        text = next((strings[message.id].text for strings in templates if message.id in strings), None)
    text = (text or "")[:_MAX_TEXT_CHARACTERS]
    if message.arguments:
        replacements = {f"{{{index}}}": value for index, value in enumerate(message.arguments)}
        replacements |= {"{{": "{", "}}": "}"}
        text = re.sub(r"{{|}}|{\d+}", lambda match: replacements.get(match[0], match[0]), text)
    text = text[:_MAX_TEXT_CHARACTERS].strip()
    return f"{text} ({rule.id})" if text and rule.id else text or rule.id or "no message"
