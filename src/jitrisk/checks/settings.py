"""Reports changes to the configuration that decides what jitrisk ranks or blocks."""

from collections.abc import Iterator, Mapping, Sequence

from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType
from jitrisk.checks.sources import find_first_changed_line
from jitrisk.languages.path_rules import is_workflow
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import CONFIG_FILE_NAMES
lazy from jitrisk.checks import yaml_nodes
lazy from jitrisk.config.parser import KEY_PARSERS, normalize_key

_GATE_INPUTS = ("fail-on", "config")
_EXCLUDING_ATTRIBUTES = ("linguist-generated", "linguist-vendored", "linguist-documentation")


class _Setting(NamedTuple):
    line: int
    values: list[str]
    """Without layout, quotes or comments. An empty list is equivalent to an absent setting."""


def find_notices(texts: Sequence[ChangedText], context: CheckContext) -> Iterator[Notice]:
    for text in texts:
        with context.catch_parse_error(text):
            if is_workflow(text.file.path):
                yield from _check_action_inputs(text)
            elif text.file.path.endswith(".gitattributes"):
                yield from _check_attributes(text)
            else:
                yield from _check_config_file(text)


def _report_changed_settings(
    notice_type: NoticeType,
    text: ChangedText,
    old_settings: Mapping[str, _Setting],
    new_settings: Mapping[str, _Setting],
) -> Iterator[Notice]:
    """Yield a notice for each setting that is added, changed or removed."""
    for name in {**new_settings, **old_settings}:
        old_values = old_settings[name].values if name in old_settings else []
        line, new_values = new_settings.get(name) or _Setting(find_first_changed_line(text), [])
        if new_values != old_values:
            yield Notice(notice_type, text.file.path, line, name)


def _check_config_file(text: ChangedText) -> Iterator[Notice]:
    # A version under any other name than that of the config file has no effect.
    old_settings = _parse_config(text.old if text.file.old_path in CONFIG_FILE_NAMES else "")
    new_settings = _parse_config(text.new if text.file.path in CONFIG_FILE_NAMES else "")
    return _report_changed_settings(NoticeType.SETTINGS_KEY, text, old_settings, new_settings)


def _parse_config(source: str) -> dict[str, _Setting]:
    """Return the known keys of a `.jitrisk.yml`."""
    settings = {}
    for key, entry in yaml_nodes.get_entries(yaml_nodes.parse_yaml(source)).items():
        if (name := normalize_key(key)) in KEY_PARSERS:
            scalar_texts = map(yaml_nodes.get_text, yaml_nodes.iter_scalars(entry.value))
            settings[name] = _Setting(entry.line, list(filter(None, scalar_texts)))
    return settings


def _check_attributes(text: ChangedText) -> Iterator[Notice]:
    old_settings, new_settings = _parse_attributes(text.old), _parse_attributes(text.new)
    return _report_changed_settings(NoticeType.SETTINGS_ATTRIBUTES, text, old_settings, new_settings)


def _parse_attributes(source: str) -> dict[str, _Setting]:
    """Return the `_EXCLUDING_ATTRIBUTES` of each pattern in a `.gitattributes`, with the first line that sets one."""
    settings: dict[str, _Setting] = {}
    for line_number, line in enumerate(source.split("\n"), 1):
        pattern, *attributes = line.split() or ["#"]
        values = {
            attribute.removesuffix("=true")
            for attribute in attributes
            if attribute.lstrip("-!").startswith(_EXCLUDING_ATTRIBUTES)
        }
        if values and not pattern.startswith("#"):
            setting = settings.get(pattern) or _Setting(line_number, [])
            settings[pattern] = setting._replace(values=sorted(values.union(setting.values)))
    return settings


def _check_action_inputs(text: ChangedText) -> Iterator[Notice]:
    """Yield the changed `_GATE_INPUTS` of a workflow that already used the jitrisk Action."""
    if "jitrisk" in text.old and (old_inputs := _parse_action_inputs(text.old)):
        new_inputs = _parse_action_inputs(text.new)
        yield from _report_changed_settings(NoticeType.SETTINGS_STEP, text, old_inputs, new_inputs)


def _parse_action_inputs(source: str) -> dict[str, _Setting]:
    """Return the `_GATE_INPUTS` of the workflow's last jitrisk step. An omitted input gets the line of the step."""
    settings = {}
    jobs = yaml_nodes.get_value(yaml_nodes.parse_yaml(source), "jobs")
    for job in yaml_nodes.get_entries(jobs).values():
        for step in yaml_nodes.list_items(yaml_nodes.get_value(job.value, "steps")):
            if "jitrisk" not in yaml_nodes.get_text(yaml_nodes.get_value(step, "uses")):
                continue
            inputs = yaml_nodes.get_entries(yaml_nodes.get_value(step, "with"))
            for name in _GATE_INPUTS:
                line, node = inputs.get(name, (yaml_nodes.get_line(step), None))
                value = yaml_nodes.get_text(node)
                settings[name] = _Setting(line, [value] if value else [])
    return settings
