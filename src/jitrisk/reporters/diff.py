"""Renders a change in review order as a unified diff that any git pager can display."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from jitrisk.diff.excerpts import ExcerptBlock
from jitrisk.diff.reader import FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.models.tiers import Tier
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.commit_details import CommitMessage, FixDetail
from jitrisk.ranking.evidence.records import EarlierFix
from jitrisk.ranking.messages import format_reason
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.sections import DiffSection
from jitrisk.ranking.triage.messages import format_heading
from jitrisk.reporters import messages, notices
from jitrisk.text import decode, encode, escape_control_characters, format_count, sanitize_line

# Characters that could move the cursor or reorder text. Tab, form feed and CRLF are safe and do not match.
_CONTROL_CHARACTER = re.compile(
    rb"[\0-\x08\x0b\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]"
)
# Workflow commands that a CI runner executes from a log. This is narrower than `sanitize_line`, which would
# also escape `::std::move` and `${name##[a-z]}`. A leading `+` or `-` already disables a `::` command.
_CI_COMMAND = re.compile(
    rb"(?i)##\w*+(?=\[[a-z][a-z.-]{3,}+[] ])|^\s*+:(?=:(?:\w++-|(?:error|warning|notice|debug|echo|(?:end)?group)\b))"
)
_COLOR_SLOTS_BY_SIGN = {"-": "old", "+": "new", " ": ""}
_TIER_SUFFIXES = {Tier.FIRST: ", read first", Tier.NEXT: ", read next", Tier.REST: ""}
_PROSE_COLUMNS = 94
_MAX_NOTICE_LINES = 2 * notices.DEFAULT_LINE_COUNT


class DiffCommentary(NamedTuple):
    """The text from other commits that accompanies the code."""

    commit_messages: Sequence[CommitMessage] = ()
    fix_details: Mapping[str, FixDetail] = frozendict()


_NO_COMMENTARY = DiffCommentary()


def render_diff(
    ranking: Ranking,
    sections: Sequence[DiffSection],
    colors: Mapping[str, str],
    commentary: DiffCommentary = _NO_COMMENTARY,
) -> Iterator[bytes]:
    """Yield the diff in groups of whole lines. Commentary starts with `#`, which no diff line does.

    `colors` maps git's `color.diff.<slot>` names to ANSI codes, and is empty if color is off.
    """
    if heading := format_heading(ranking.triage):
        yield _render_line(f"# {heading}", "meta", colors) + b"#\n"
    yield from _render_commit_messages(ranking, commentary.commit_messages, colors)
    yield from _render_preamble(ranking, colors, is_empty=not sections)

    # Progress counts the lines of ranked files, as the summary does.
    total_line_count = sum(chunk.added + chunk.deleted for chunk in ranking.plan)
    cumulative_line_count = 0
    unreported_fixes = dict(commentary.fix_details)
    previous_file = None  # Stays None after a collapsed section, which has no file header.
    for number, section in enumerate(sections, 1):
        # Consecutive collapsed sections have no blank line between them.
        if not section.collapsed or previous_file or number == 1:
            yield b"\n"
        position = f"{number}/{len(sections)}"
        if chunk := section.chunk:
            cumulative_line_count += chunk.added + chunk.deleted
            position += f", {100 * cumulative_line_count // total_line_count}%{_TIER_SUFFIXES[chunk.tier]}"
        yield _render_line(f"# [{position}] {_format_heading(section)}", "commit", colors)
        for reason in section.reason_records:
            if isinstance(reason, EarlierFix) and reason.undone and reason.id in unreported_fixes:
                yield from _render_fix_detail(unreported_fixes.pop(reason.id))
        # Pagers detect the language from the file header, so repeat it whenever the file changes.
        if section.file is not previous_file and not section.collapsed:
            yield from (_render_line(line, "meta", colors) for line in _format_file_header(section))
        for block in section.blocks:
            yield _render_line(format_hunk_header(block), "frag", colors)
            yield b"".join(_render_code_lines(block, section.line_notes, colors))
        previous_file = None if section.collapsed else section.file
    if any(section.collapsed for section in sections):
        separator = b"\n" if previous_file else b""
        yield separator + _render_line("# --all shows what is collapsed.", "meta", colors)


def _render_commit_messages(
    ranking: Ranking, commit_messages: Sequence[CommitMessage], colors: Mapping[str, str]
) -> Iterator[bytes]:
    for message in commit_messages:
        yield _render_line(f"# Commit {message.id[:10]} by {message.author_name}", "commit", colors)
        yield from (_render_line(f"#     {line.expandtabs()}".rstrip()) for line in message.lines)
        yield b"#\n"
    if commit_messages and (omitted_count := len(ranking.commit_ids) - len(commit_messages)):
        yield _render_line(
            f"# {format_count(omitted_count, 'more commit')}: see `git log`.", "commit", colors
        )
        yield b"#\n"


def _render_fix_detail(detail: FixDetail) -> Iterator[bytes]:
    for text in messages.format_fix_detail(detail):
        for line in textwrap.wrap(text, _PROSE_COLUMNS, break_long_words=False, break_on_hyphens=False):
            yield _render_line(f"#     {line}")


def _render_preamble(ranking: Ranking, colors: Mapping[str, str], *, is_empty: bool) -> Iterator[bytes]:
    summary = "no change" if is_empty else messages.format_review_summary(ranking)
    yield _render_line(f"# {messages.format_comparison(ranking)}: {summary}", "meta", colors)
    if ranking.excluded_files:
        reason_counts = messages.format_counts(file.reason for file in ranking.excluded_files)
        yield _render_line(f"# Also shown, but not ranked or counted: {reason_counts}", "meta", colors)
    if dropped_changes := messages.format_dropped_changes(ranking, None):
        yield _render_line(f"# {dropped_changes}", "meta", colors)
    if model_review := messages.format_model_review(ranking):
        yield _render_line(f"# {model_review}", "meta", colors)
    for warning in ranking.warnings:
        yield _render_line(f"# Warning: {warning}", "commit", colors)
    notice_lines, omitted_count = notices.group_notices(ranking.notices, _MAX_NOTICE_LINES)
    for notice in notice_lines:
        yield _render_line(f"# Notice: {notice.location}: {notice.text}", "commit", colors)
    if omitted_count:
        hint = f"# {format_count(omitted_count, 'more notice')}: `jitrisk --all` lists them."
        yield _render_line(hint, "commit", colors)


def _render_line(text: str, color_slot: str = "", colors: Mapping[str, str] = frozendict()) -> bytes:
    line = sanitize_line(text)
    if colors:
        line = f"{colors[color_slot]}{line}\x1b[m"
    return f"{line}\n".encode()


def _format_heading(section: DiffSection) -> str:
    heading = section.location_text
    if section.function:
        heading += f" in {section.function}"
    if section.label:
        heading += f" ({section.label})"
    if notes := [
        *(format_reason(reason, section.function) for reason in section.reason_records),
        *section.notes,
    ]:
        heading += ": " + "; ".join(notes)
    if section.collapsed:
        heading += " (collapsed)"
    return heading


def _format_file_header(section: DiffSection) -> Iterator[str]:
    file = section.file
    old_path = _quote_path(f"a/{file.old_path or file.path}")
    new_path = _quote_path(f"b/{file.path}")
    yield f"diff --git {old_path} {new_path}"
    yield from _format_extended_header(file)
    old_label = old_path if file.old_blob else "/dev/null"
    new_label = new_path if file.blob else "/dev/null"
    if section.unreadable_reason == ExclusionReason.BINARY:
        yield f"Binary files {old_label} and {new_label} differ"
    elif section.blocks:
        yield f"--- {old_label}"
        yield f"+++ {new_label}"


def _format_extended_header(file: FileChange) -> Iterator[str]:
    """Yield git's header lines for a creation, a deletion, a mode change or a rename."""
    old_mode, new_mode = file.modes
    if not file.blob:
        yield f"deleted file mode {old_mode}"
    elif not file.old_blob:
        yield f"new file mode {new_mode}"
    elif old_mode != new_mode:
        yield f"old mode {old_mode}"
        yield f"new mode {new_mode}"
    if file.renamed_from:
        yield f"rename from {_quote_path(file.renamed_from)}"
        yield f"rename to {_quote_path(file.path)}"


def _quote_path(path: str) -> str:
    """Return `path` as git writes it in a header: quoted, with octal escapes, if it has special characters."""
    if escape_control_characters(path) == path and not re.search(r'["\\]| $', path):
        return path
    return '"' + "".join(map(_escape_path_character, path)) + '"'


def _escape_path_character(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if escape_control_characters(character) == character:
        return character
    return "".join(f"\\{byte:03o}" for byte in encode(character))


def format_hunk_header(block: ExcerptBlock) -> str:
    """Return the `@@ -1,2 +1,3 @@` line for `block`."""
    old_count = sum(line.sign != "+" for line in block)
    new_count = sum(line.sign != "-" for line in block)
    # For an empty range, the unified format gives the number of the preceding line.
    old_start = block[0].old_number - (old_count == 0)
    new_start = block[0].new_number - (new_count == 0)
    return f"@@ -{old_start},{old_count} +{new_start},{new_count} @@"


def _render_code_lines(
    block: ExcerptBlock, line_notes: Mapping[int, Sequence[str]], colors: Mapping[str, str]
) -> Iterator[bytes]:
    colors_by_sign = {sign: colors.get(slot, "").encode() for sign, slot in _COLOR_SLOTS_BY_SIGN.items()}
    for line in block:
        text = _CONTROL_CHARACTER.sub(_escape_match, line.text).removesuffix(b"\n")
        text = _CI_COMMAND.sub(rb"\g<0>\\", line.sign.encode() + text)
        color = colors_by_sign[line.sign]
        # A note on a line of its own would break the hunk's line count, on which pagers rely.
        notes = line_notes.get(line.new_number) if line.sign != "-" else None
        ending = _render_line(f"  <-- {'; '.join(notes)}", "commit", colors) if notes else b"\n"
        yield color + (text.rstrip(b"\r") if notes else text) + (b"\x1b[m" if color else b"") + ending
        if not line.text.endswith(b"\n"):
            yield b"\\ No newline at end of file\n"


def _escape_match(match: re.Match[bytes]) -> bytes:
    return escape_control_characters(decode(match[0])).encode()
