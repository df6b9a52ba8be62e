"""Parses a workflow into what starts it and what it may then access."""

import re
from collections.abc import Iterator
from functools import cache

from yaml import Node

from jitrisk.checks.facts import Fact, FactIterator, FactLines
from jitrisk.checks.records import NoticeType
from jitrisk.checks.sources import LineCounter
from jitrisk.checks.workflow.triggers import Trigger, parse_trigger
from jitrisk.checks.yaml_nodes import get_entries, get_line, get_text, get_value, iter_scalars, parse_yaml
from jitrisk.named_tuple import NamedTuple

ALL_SCOPES = "every scope"
# Matches a secret's name, a computed index, or the whole context as in `toJSON(secrets)`. Strings are skipped.
_SECRET_REFERENCE = (
    r"(?i)'[^']*+'|(?<![\w.-])(?P<context>secrets)(?![\w-])"
    r"""(?:\s*+\.\s*+(?P<name>\w+)|\s*+\[[\s'"\\]++(?P<key>\w+)[\s'"\\]++\]|\s*+(?P<index>\[[^]]{1,200}\]))?"""
)


class Job(NamedTuple):
    line: int
    write_scopes: dict[str, int] | None
    """The scopes that its token may write, with their line numbers. None if the host's default applies."""


class Workflow(NamedTuple):
    triggers: dict[str, Trigger]
    jobs: dict[str, Job]
    secrets: FactLines
    write_scopes: frozenset[str]
    """The scopes that any job is explicitly granted."""

    @property
    def has_grants(self) -> bool:
        return bool(self.secrets or self.write_scopes)


def parse_workflow(source: str) -> Workflow:
    """Return the capabilities of the workflow `source`. Raise `ParseError` if it is invalid YAML."""
    root = parse_yaml(source)
    triggers = {
        event: parse_trigger(event, entry) for event, entry in get_entries(get_value(root, "on")).items()
    }
    default_permissions, get_write_scopes = get_value(root, "permissions"), cache(_get_write_scopes)
    jobs = {}
    secrets: dict[Fact, int] = {}
    for name, (line, job) in get_entries(get_value(root, "jobs")).items():
        jobs[name] = Job(line, get_write_scopes(get_value(job, "permissions") or default_permissions))
        if (passed_secrets := get_value(job, "secrets")) and get_text(passed_secrets) == "inherit":
            secrets.setdefault(Fact(NoticeType.WORKFLOW_ALL_SECRETS), get_line(passed_secrets))
    for fact, line in _iter_secrets(root, source):
        secrets.setdefault(fact, line)
    write_scopes = frozenset(scope for job in jobs.values() for scope in job.write_scopes or ())
    return Workflow(triggers, jobs, secrets, write_scopes)


def _get_write_scopes(permissions: Node | None) -> dict[str, int] | None:
    if permissions is None:
        return None
    if get_text(permissions) == "write-all":
        return {ALL_SCOPES: get_line(permissions)}
    entries = get_entries(permissions).items()
    return {scope: line for scope, (line, access) in entries if get_text(access) == "write"}


def _iter_secrets(root: Node | None, source: str) -> FactIterator:
    for node in iter_scalars(root):
        # Use the source text, since the node's value loses the line breaks of a folded script.
        raw_text = source[node.start_mark.index : node.end_mark.index]
        if node.style == "'":
            raw_text = raw_text.replace("''", "'")
        line_counter = LineCounter(raw_text)
        for offset, expression in _iter_expressions(raw_text):
            for reference in re.finditer(_SECRET_REFERENCE, expression):
                line = get_line(node) + line_counter.get_line(offset + reference.start()) - 1
                name = (reference["name"] or reference["key"] or "").upper() or reference["index"]
                if reference["context"] and not name:
                    yield Fact(NoticeType.WORKFLOW_ALL_SECRETS), line
                # Every job has its host's token, and `permissions` limits it.
                elif name and name not in ("GITHUB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"):
                    yield Fact(NoticeType.WORKFLOW_SECRET, name), line


def _iter_expressions(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and content of each `${{ ... }}` in `text`. A `}}` in a string does not end one."""
    for match in re.finditer(r"\$\{\{((?:'[^'\n]*+'|[^}]|\}(?!\}))*+)", text):
        yield match.start(1), match[1]
