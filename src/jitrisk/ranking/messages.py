"""Formats reasons and diagnostics as text. Paths and function names are in backticks."""

from collections.abc import Sequence

from jitrisk.checks.symbols.records import Location, SignatureChange
from jitrisk.diagnostics import (
    AmbiguousReportPath,
    ChecksSkipped,
    CleanFilterSkipped,
    CommitListTruncated,
    ConfigNotFound,
    CoverageUnavailable,
    Diagnostic,
    EarlierVersionMissing,
    FilesTooLarge,
    FilesUnparsable,
    MissingHistory,
    NestedConfigFiles,
    ReportUnmatched,
    ReviewFailed,
    SingleBranchClone,
    Uncalibrated,
    UnknownConfigKey,
    UnmatchedPattern,
)
from jitrisk.errors import format_suggestion
from jitrisk.git.target import UNSHALLOW_HINT
from jitrisk.ranking.evidence.records import (
    REVIEWER_SOURCE,
    CoChange,
    EarlierFix,
    MissingTestChange,
    SuppressedCheck,
    SwallowedException,
)
from jitrisk.ranking.reasons import (
    CommitSummary,
    Exclusion,
    FindingGroup,
    FormattingOnly,
    FrequentFixes,
    MovedCode,
    MovedImports,
    OmittedFindings,
    Reason,
    RemovedCheck,
    RemovedEntry,
    RepeatedEdit,
    RevertedEdit,
    SameEdit,
    UncoveredLines,
)
from jitrisk.text import format_count

REFETCH_HINT = "Run `git fetch --refetch --no-filter`, or clone again without --filter."
INSUFFICIENT_HISTORY_MESSAGE = (
    "the gate passes without checking levels, because the repository has too little history."
)
_MAX_SUBJECT_LENGTH = 300
"""Far above any real subject. It only bounds a message whose author wrote it all on one line."""
_MAX_LISTED_ITEMS = 3
_MAX_CODE_LENGTH = 60
_MAX_RULE_LENGTH = 80
_MAX_LISTED_RULES = 2
_MAX_SOURCE_LENGTH = 40
_MAX_FINDING_LENGTH = 240
_MAX_LINE_RANGES = 5
# `strftime` would follow the locale of the program that imports jitrisk.
_MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905


def format_reason(reason: Reason, named_function: str | None = None) -> str:
    """Return the text of `reason`. `named_function` is a function that the report names right beside it."""
    match reason:
        case FindingGroup(source, text, lines):
            return f"{format_line_numbers(lines)}, {format_finding(source, text)}"
        case UncoveredLines(lines):
            return f"{format_line_numbers(lines)} ran in no test"
        case OmittedFindings(finding_count):
            return format_count(finding_count, "more finding")
        case Exclusion(description):
            return description
        case FormattingOnly(is_verified):
            return "comments or formatting only" if is_verified else "looks like comments or formatting only"
        case FrequentFixes(fix_count, since, has_day_precision):
            month = f"{_MONTH_NAMES[since.month - 1]} {since.year}"
            date = f"{since.day} {month}" if has_day_precision else month
            return f"{fix_count:,} fixes since {date}"
        case MovedCode():
            return _format_move(reason)
        case MovedImports():
            return "imports of moved code"
        case SameEdit(path, line):
            return f"the same edit as `{path}:{line}`"
        case RepeatedEdit(chunk_count):
            return f"the same edit is made in {format_count(chunk_count, 'more chunk')}"
        case RemovedCheck(condition, count):
            return f"removes a check: {_format_removed_code(condition, count)}"
        case RemovedEntry(entry, count):
            return f"removes an entry: {_format_removed_code(entry, count)}"
        case SwallowedException(line):
            return f"swallows an exception at line {line}"
        case SuppressedCheck():
            return _format_suppressed_check(reason)
        case RevertedEdit():
            return "reverts an earlier edit"
        case SignatureChange():
            return _format_signature_change(reason)
        case CommitSummary():
            return _format_commit_summary(reason)
        case CoChange(path, shared_commit_count, commit_count, is_test):
            subject = f"its test `{path}`" if is_test else f"`{path}`"
            frequency = f"in {shared_commit_count} of its last {commit_count} commits"
            return f"{subject} changed with it {frequency}, but not here"
        case MissingTestChange(shared_commit_count, commit_count):
            frequency = f"in {shared_commit_count} of its last {commit_count} commits"
            return f"a test changed with it {frequency}, but no test changed here"
        case EarlierFix():
            subject = limit_subject(reason.subject)
            return (
                f'{format_fix_prefix(reason, named_function)} {reason.id[:10]} ({reason.date}): "{subject}"'
            )


def format_finding(source: str, text: str) -> str:
    """Return another tool's `text` as one line of bounded length, after the name of its `source`."""
    one_line_text = " ".join(text.split())
    label = "a model suspects" if source == REVIEWER_SOURCE else _truncate_text(source, _MAX_SOURCE_LENGTH)
    return f"{label}: {_truncate_text(one_line_text, _MAX_FINDING_LENGTH)}"


def format_line_numbers(lines: Sequence[int]) -> str:
    """Return the ascending `lines` as ranges, such as `lines 3-5, 9`. Those after the fifth range are counted."""
    ranges: list[range] = []
    for line in lines:
        start = ranges.pop().start if ranges and ranges[-1].stop == line else line
        ranges.append(range(start, line + 1))
    text = ", ".join(map(format_line_range, ranges[:_MAX_LINE_RANGES]))
    if omitted_count := sum(map(len, ranges[_MAX_LINE_RANGES:])):
        text += f" and {omitted_count:,} more"
    return f"{'lines' if lines[1:] else 'line'} {text}"


def format_line_range(lines: range) -> str:
    return f"{lines[0]}-{lines[-1]}" if len(lines) > 1 else str(lines[0])


def _format_removed_code(code: str, count: int) -> str:
    """Quote `code`, the first of `count` removals. A backtick in it would end the code span."""
    quoted_code = "`" + _truncate_text(code, _MAX_CODE_LENGTH).replace("`", "'") + "`"
    return f"{quoted_code} and {count - 1:,} more" if count > 1 else quoted_code


def _format_move(move: MovedCode) -> str:
    if move.path:
        location = f"`{move.path}:{move.line}`" if move.line else f"`{move.path}`"
    else:
        location = f"line {move.line}" if move.line else "elsewhere in this file"
    action = "edited while moving" if move.is_edited else f"{format_count(move.line_count, 'line')} moved"
    return f"{action} {'to' if move.is_outgoing else 'from'} {location}"


def _format_suppressed_check(check: SuppressedCheck) -> str:
    rules = ", ".join(f"`{rule[:_MAX_RULE_LENGTH]}`" for rule in check.rules[:_MAX_LISTED_RULES])
    if len(check.rules) > _MAX_LISTED_RULES:
        rules += f" and {len(check.rules) - _MAX_LISTED_RULES:,} more"
    return f"switches off {rules or 'checks'} with `{check.directive}` at line {check.line}"


def _format_signature_change(change: SignatureChange) -> str:
    """Nothing is said if no caller was found, since the search misses dynamic calls and other repositories."""
    phrases = [
        template.format(_join_items([f"`{name}`" for name in names]))
        for template, names in (
            ("adds {}", change.added),
            ("removes {}", change.removed),
            ("removes the default of {}", change.now_required),
            ("makes {} keyword-only", change.now_keyword_only),
        )
        if names
    ]
    if change.renamed:
        phrases.append("renames " + _join_items([f"`{old}` to `{new}`" for old, new in change.renamed]))
    if change.is_reordered:
        phrases.append("reorders the parameters")
    unchanged_code = [
        f"{format_count(len(locations), f'unchanged {noun}')} ({_format_locations(locations)})"
        for noun, locations in (("caller", change.callers), ("override", change.overrides))
        if locations
    ]
    suffix = f", with {' and '.join(unchanged_code)}" if unchanged_code else ""
    return f"the signature of `{change.name}` {' and '.join(phrases)}{suffix}"


def _format_locations(locations: tuple[Location, ...]) -> str:
    return _join_items([f"`{path}:{line}`" for path, line in locations])


def _join_items(items: list[str]) -> str:
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    return ", ".join(items[:_MAX_LISTED_ITEMS]) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )


def _format_commit_summary(summary: CommitSummary) -> str:
    if summary.largest_path is None:
        return "no file to rank"
    if summary.file_count > 1:
        return f"{format_count(summary.file_count, 'file')}, most in {summary.largest_path}"
    return f"changes {summary.largest_path}"


def limit_subject(subject: str) -> str:
    return _truncate_text(subject, _MAX_SUBJECT_LENGTH)


def _truncate_text(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    return text[: max_length - 3].rstrip() + "..."


def format_fix_prefix(fix: EarlierFix, named_function: str | None = None) -> str:
    """Return the words that precede the commit id of `fix` in a reason."""
    if fix.undone:
        return "undoes the fix"
    if fix.rewrites_lines:
        return "changes lines fixed in"
    if fix.function == named_function:
        return "this function was fixed in"
    return f"changes `{fix.function}`, fixed in"


def format_unmeasured_files(paths: list[str]) -> str:
    return f"no coverage report lists {_summarize_paths(paths)}, so `untested` does not apply there."


def format_gate_obstacle(obstacle: Diagnostic) -> str:
    return f"the gate cannot be evaluated: {format_diagnostic(obstacle)}"


def format_diagnostic(diagnostic: Diagnostic) -> str:
    match diagnostic:
        case MissingHistory.SHALLOW:
            return f"this is a shallow clone, so only a part of the history was read. {UNSHALLOW_HINT}"
        case MissingHistory():
            return f"this clone lacks some objects, so not all changes could be read. {REFETCH_HINT}"
        case UnknownConfigKey(file, line, key, valid_keys):
            return (
                f"{file}, line {line}: unknown key '{key}' is ignored. {format_suggestion(key, valid_keys)}"
            )
        case UnmatchedPattern(key, pattern):
            return (
                f"the `{key}` pattern '{pattern}' matches no tracked file. Check its spelling, or remove it."
            )
        case NestedConfigFiles(paths):
            cause = "settings are read only at the top of the repository"
            return f"ignored, because {cause}: {_summarize_paths(paths)}. Move the keys there."
        case ConfigNotFound(path):
            return f"the target branch has no {path}, so the defaults apply."
        case SingleBranchClone():
            return (
                "this clone fetches one branch or too few commits, so only the last commit is ranked. "
                "Fetch the branch that it will merge into, or name it with --base."
            )
        case CleanFilterSkipped(paths):
            return (
                f"{format_count(len(paths), 'file')} such as {paths[0]} may have changed, but jitrisk runs no "
                "clean filter. Stage such files to have them ranked."
            )
        case Uncalibrated(window_size, required_size):
            cause = f"levels need {required_size} earlier file changes, and there are {window_size}"
            return f"too little history: {cause}. The order is still valid."
        case ChecksSkipped(paths):
            hint = "List such files under `ignore` in .jitrisk.yml, or split the change."
            return f"too large or too many to be read for notices: {_summarize_paths(paths)}. {hint}"
        case FilesUnparsable(paths):
            hint = "Correct such a file, or list it under `ignore` in .jitrisk.yml."
            return (
                f"cannot be parsed for notices, before or after the change: {_summarize_paths(paths)}. {hint}"
            )
        case FilesTooLarge(paths, max_bytes):
            hint = "Split such a file, or list it under `ignore` in .jitrisk.yml."
            return f"source code of more than {max_bytes >> 20} MiB is not read: {_summarize_paths(paths)}. {hint}"
        case AmbiguousReportPath(report_file, path, tracked_paths):
            hint = (
                "Write the report inside its package's directory, or with paths from the repository's root."
            )
            meanings = f"{tracked_paths[0]} or {_summarize_paths(tracked_paths[1:])}"
            return f"the path {path} in {report_file} is ambiguous, so it is ignored: it may mean {meanings}. {hint}"
        case ReportUnmatched(report_file, first_path):
            return f"no result in {report_file} is in a tracked file. The first is in {first_path}."
        case CoverageUnavailable(error):
            hint = "Pass one with --coverage, or with the job's `coverage` input."
            return str(error) if error else f"`untested` needs a coverage report. {hint}"
        case EarlierVersionMissing(commit):
            return (
                f"the last push, {commit[:10]}, is not here to compare with, so all of the change is shown."
            )
        case ReviewFailed(cause):
            return f"the reviewer failed, so this is the ranking without it: {cause.removesuffix('.')}."
        case CommitListTruncated(listed_count):
            return f"only the newest {listed_count:,} commits are listed. Name a shorter range for the rest."
        case _:
            return str(diagnostic)


def _summarize_paths(paths: list[str]) -> str:
    """Return the first of `paths`, followed by the number of others."""
    return f"{paths[0]} and {format_count(len(paths) - 1, 'other')}" if paths[1:] else paths[0]
