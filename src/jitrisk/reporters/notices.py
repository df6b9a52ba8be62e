"""Formats notices, and groups them so that their number in a report is bounded."""

from collections import Counter
from collections.abc import Sequence

from jitrisk.checks.records import Notice, NoticeType
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import format_count

DEFAULT_LINE_COUNT = 7
"""Equals the number of notice kinds, so that a short report has one line for each kind."""
_MAX_LISTED_NAMES = 3
_MAX_NAME_LENGTH = 80
_TRUNCATED_PREFIX_LENGTH = 25
# A template may contain one `<plural|singular>` choice. `<s>` is short for `<s|>`.
_TEMPLATES = {
    NoticeType.MIGRATION_DROPS: "drops the {detail}<s> {names}",
    NoticeType.MIGRATION_RENAMES: "renames the {detail}<s> {names}",
    NoticeType.MIGRATION_RETYPES: "changes the type of the {detail}<s> {names}",
    NoticeType.MIGRATION_EDITED: "edits an existing migration",
    NoticeType.MIGRATION_DELETED: "deletes an existing migration",
    NoticeType.WORKFLOW_TRIGGER: "adds the trigger<s> {names}",
    NoticeType.WORKFLOW_UNFILTERED: "lifts the limit to some branches or tags from {names}",
    NoticeType.WORKFLOW_WIDENED: "extends the trigger {detail}<s> {names}",
    NoticeType.WORKFLOW_WRITES: "grants write access to {names}",
    NoticeType.WORKFLOW_UNLIMITED: "lifts the limits on the token of the job<s> {names}",
    NoticeType.WORKFLOW_SECRET: "starts to use the secret<s> {names}",
    NoticeType.WORKFLOW_ALL_SECRETS: "passes on every secret",
    NoticeType.DEPENDENCY_ADDED: "adds <dependencies on|a dependency on> {names}",
    NoticeType.DEPENDENCY_MOVED: "takes {names} from {detail}",
    NoticeType.DEPENDENCY_REGISTRY: "adds the package source {detail}",
    NoticeType.TESTS_REMOVED: "the change removes {names} than it adds",
    NoticeType.TESTS_SKIPPED: "skips the test<s> {names}",
    NoticeType.TESTS_FOCUSED: "focuses on the test<s> {names}, so others do not run",
    NoticeType.TESTS_ASSERTION_REMOVED: "removes the assertion<s> {names}",
    NoticeType.TESTS_ASSERTION_DISABLED: "disables the assertion<s> {names}",
    NoticeType.TESTS_ASSERTION_TRIVIAL: "<assertions|an assertion> can no longer fail: {names}",
    NoticeType.DELETION_IMPORTED: "still imports {names}, which the change deletes or moves",
    NoticeType.REFERENCE_REMOVED: "still uses {names}, which the change removes or renames in {detail}",
    NoticeType.SETTINGS_KEY: "changes jitrisk's setting<s> {names}",
    NoticeType.SETTINGS_ATTRIBUTES: "changes whether {names} <are|is> excluded",
    NoticeType.SETTINGS_STEP: "changes the input<s> {names} of jitrisk's step",
}
# These replace the templates above when a notice has no name.
_UNNAMED_TEMPLATES = {
    NoticeType.TESTS_SKIPPED: "skips <groups|a group> of tests",
    NoticeType.TESTS_FOCUSED: "focuses on <groups|a group> of tests, so others do not run",
}


class NoticeLine(NamedTuple):
    """One report line, for the notices of one type in one file. `path` and `text` are not escaped."""

    kind: str
    path: str
    line: int
    text: str

    @property
    def location(self) -> str:
        return f"{self.path}:{self.line}"


def format_notices(*notices: Notice) -> str:
    """Return the message for one notice, or for several that differ only in `name` and `line`."""
    first = notices[0]
    template = _TEMPLATES[first.type]
    if not first.name:
        template = _UNNAMED_TEMPLATES.get(first.type, template)
    if first.detail and "{detail}" not in template:
        template += ", from {detail}" if first.type == NoticeType.DEPENDENCY_ADDED else " {detail}"
    template = _select_plural_form(template, is_plural=len(notices) > 1)

    if first.type == NoticeType.TESTS_REMOVED:
        names = format_count(int(first.name), "more test")
    else:
        names = _join_names([_format_name(notice) for notice in notices])
    return template.format(names=names, detail=_truncate_name(first.detail) or "the usual registry")


def count_notice_lines(notices: Sequence[Notice]) -> int:
    """Return the number of report lines that `notices` occupy after grouping."""
    return len(_group_similar_notices(notices))


def group_notices(notices: Sequence[Notice], max_lines: int | None) -> tuple[list[NoticeLine], int]:
    """Return at most `max_lines` report lines for `notices`, and the number of lines omitted."""
    groups = _group_similar_notices(notices)
    lines = []
    for index in sorted(_sort_group_indexes(groups)[:max_lines]):
        first = groups[index][0]
        lines.append(NoticeLine(first.kind, first.path, first.line, format_notices(*groups[index])))
    return lines, len(groups) - len(lines)


def _group_similar_notices(notices: Sequence[Notice]) -> list[list[Notice]]:
    groups: dict[tuple[object, ...], list[Notice]] = {}
    for notice in notices:
        groups.setdefault((notice.type, notice.path, notice.detail, bool(notice.name)), []).append(notice)
    return list(groups.values())


def _sort_group_indexes(groups: Sequence[Sequence[Notice]]) -> list[int]:
    """Return the indexes of `groups` in round-robin order, so that each kind precedes any kind's second line.

    Round n has the nth group of each notice type. Within a round, the kinds alternate.
    """
    counts_by_type = Counter[NoticeType]()
    counts_by_kind_and_round = Counter[tuple[str, int]]()
    sort_keys = []
    for first, *_ in groups:
        counts_by_type[first.type] += 1
        round_number = counts_by_type[first.type]
        counts_by_kind_and_round[first.kind, round_number] += 1
        sort_keys.append((round_number, counts_by_kind_and_round[first.kind, round_number]))
    return sorted(range(len(groups)), key=sort_keys.__getitem__)


def _select_plural_form(template: str, *, is_plural: bool) -> str:
    """Return `template` with its `<plural|singular>` choice resolved."""
    prefix, _, remainder = template.partition("<")
    choice, _, suffix = remainder.partition(">")
    plural, _, singular = choice.partition("|")
    return prefix + (plural if is_plural else singular) + suffix


def _format_name(notice: Notice) -> str:
    """Return the notice's name, truncated. An assertion or a test title with spaces is quoted, to delimit it."""
    name = _truncate_name(notice.name)
    if notice.type.startswith("tests_assertion"):
        return f"`{name}`"
    return f'"{name}"' if notice.kind == "tests" and " " in notice.name else name


def _truncate_name(name: str) -> str:
    """Truncate a long `name` in the middle, since the end of a path or package name is the most specific."""
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    suffix_length = _MAX_NAME_LENGTH - _TRUNCATED_PREFIX_LENGTH - len("...")
    return f"{name[:_TRUNCATED_PREFIX_LENGTH]}...{name[-suffix_length:]}"


def _join_names(names: list[str]) -> str:
    """Return `a, b and c`, or `a, b, c and 2 more` for a long list."""
    if len(names) > _MAX_LISTED_NAMES + 1:
        names = [*names[:_MAX_LISTED_NAMES], f"{len(names) - _MAX_LISTED_NAMES:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
