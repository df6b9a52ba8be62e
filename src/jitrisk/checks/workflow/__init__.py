"""Reports a GitHub or Gitea Actions workflow that can do more than before.

What a workflow can do is its grants, which are write permissions and secrets, under its triggers. So a grant that
moves between workflows is new unless the earlier workflow ran on the same triggers, and likewise for a trigger.
"""

from collections.abc import Iterator, Sequence

from jitrisk.checks.facts import Fact, FactIterator
from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType
from jitrisk.checks.workflow.capabilities import ALL_SCOPES, Workflow, parse_workflow
from jitrisk.checks.workflow.triggers import includes_trigger, is_filter_lifted, iter_new_patterns

# These events let any user start a run that has the repository's secrets, so even a new workflow gets a notice.
_PRIVILEGED_EVENTS = (
    *("pull_request_target", "workflow_run", "issue_comment", "issues"),
    *("discussion", "discussion_comment", "fork", "watch"),
)
# A caller decides when such a workflow runs, and needs the grants itself.
_CALL_EVENT = "workflow_call"
_MAX_ORIGINS = 100
"""How many workflows that lose a fact are compared with each one that gains it."""


def find_notices(texts: Sequence[ChangedText], context: CheckContext) -> Iterator[Notice]:
    versions = []
    for text in texts:
        with context.catch_parse_error(text):
            versions.append((text.file.path, parse_workflow(text.old), parse_workflow(text.new)))
    origins_by_fact: dict[Fact, list[Workflow]] = {}
    for _, old, new in versions:
        for fact in _collect_movable_facts(old) - _collect_movable_facts(new):
            origins_by_fact.setdefault(fact, []).append(old)
    for path, old, new in versions:
        new_secrets = ((fact, line) for fact, line in new.secrets.items() if fact not in old.secrets)
        facts: dict[Fact, int] = {}
        for fact, line in (*_iter_new_triggers(old, new), *new_secrets, *_iter_new_permissions(old, new)):
            facts.setdefault(fact, line)
        for fact, line in facts.items():
            if not _is_moved(fact, origins_by_fact.get(fact, [])[:_MAX_ORIGINS], new):
                yield Notice(fact.type, path, line, fact.name, fact.detail)


def _collect_movable_facts(workflow: Workflow) -> set[Fact]:
    triggers = {Fact(NoticeType.WORKFLOW_TRIGGER, event) for event in workflow.triggers}
    return {
        *triggers,
        *workflow.secrets,
        *(Fact(NoticeType.WORKFLOW_WRITES, name) for name in workflow.write_scopes),
    }


def _is_moved(fact: Fact, origins: Sequence[Workflow], workflow: Workflow) -> bool:
    """Return whether `fact` lets `workflow` do only what `origins`, which lose that fact, could do."""
    if fact.type == NoticeType.WORKFLOW_TRIGGER:
        return any(
            includes_trigger(origin.triggers[fact.name], workflow.triggers[fact.name])
            and workflow.secrets.keys() <= origin.secrets.keys()
            and (workflow.write_scopes <= origin.write_scopes or ALL_SCOPES in origin.write_scopes)
            for origin in origins
        )
    return bool(origins) and all(
        event == _CALL_EVENT
        or any(includes_trigger(origin.triggers.get(event), trigger) for origin in origins)
        for event, trigger in workflow.triggers.items()
    )


def _iter_new_triggers(old: Workflow, new: Workflow) -> FactIterator:
    for event, trigger in new.triggers.items():
        old_trigger, is_privileged = old.triggers.get(event), event in _PRIVILEGED_EVENTS
        if event == "pull_request" and not old_trigger and "pull_request_target" not in new.triggers:
            old_trigger = old.triggers.get("pull_request_target")  # The same event, with fewer privileges.
        if old_trigger is None:
            is_existing_workflow = bool(old.triggers or old.jobs)
            if is_privileged or (is_existing_workflow and event != _CALL_EVENT and not _is_read_only(new)):
                yield Fact(NoticeType.WORKFLOW_TRIGGER, event), trigger.line
        elif is_filter_lifted(old_trigger, trigger):
            yield Fact(NoticeType.WORKFLOW_UNFILTERED, event), trigger.line
        elif new.has_grants:
            filter_pairs = [
                ("branch pattern", old_trigger.branches, trigger.branches),
                ("tag pattern", old_trigger.tags, trigger.tags),
                *([("activity type", old_trigger.types, trigger.types)] if is_privileged else []),
            ]
            for category, old_filter, new_filter in filter_pairs:
                for pattern, line in iter_new_patterns(old_filter, new_filter):
                    yield Fact(NoticeType.WORKFLOW_WIDENED, pattern, f"{event} to the {category}"), line


def _is_read_only(workflow: Workflow) -> bool:
    """Return whether `workflow` has no secret, and every job's token is explicitly limited to reading."""
    return not workflow.has_grants and all(job.write_scopes is not None for job in workflow.jobs.values())


def _iter_new_permissions(old: Workflow, new: Workflow) -> FactIterator:
    """Yield each write scope that a job gains, and each job that loses its `permissions`."""
    for name, job in new.jobs.items():
        old_job = old.jobs.get(name)
        # A job with a new name may be a renamed one, so compare it with all old jobs.
        old_scopes = (old_job.write_scopes or {}) if old_job else old.write_scopes
        if ALL_SCOPES in old_scopes:
            continue
        if job.write_scopes is None and old_job and old_job.write_scopes is not None:
            yield Fact(NoticeType.WORKFLOW_UNLIMITED, name), job.line
        for scope, line in (job.write_scopes or {}).items():
            if scope not in old_scopes:
                yield Fact(NoticeType.WORKFLOW_WRITES, scope), line
