"""Renders a ranking as Markdown, for the pull request comment, the job summary and `--format markdown`."""

from bisect import bisect_left
from collections.abc import Container, Mapping, Sequence
from typing import Protocol

from jitrisk.ranking.evidence.records import ChunkLocation, EarlierFix
from jitrisk.ranking.messages import format_fix_prefix, format_reason, limit_subject
from jitrisk.ranking.reasons import Reason
from jitrisk.ranking.results import RankedChunk, RankedCommit, RankedFile, Ranking
from jitrisk.ranking.triage.messages import format_heading
from jitrisk.reporters import messages, notices
from jitrisk.reporters.markdown_escaping import escape_prose, format_code_span
from jitrisk.reporters.reason_filter import ReasonFilter
from jitrisk.settings import Level
from jitrisk.text import format_count
lazy from jitrisk.reporters import release

DEFAULT_ROW_COUNT = 5
_MIN_ROW_BYTES = 10
_MAX_CHUNKS_PER_FILE = 10
"""Findings can raise any number of chunks to the first tier."""
# Warnings are never omitted to satisfy `max_bytes`, so they have separate limits.
_MAX_WARNINGS = 10
_MAX_WARNING_LENGTH = 1000


class LinkBuilder(Protocol):
    """Builds URLs on a code host."""

    def get_file_url(self, path: str, line: int = 0) -> str:
        """Return the URL of `path` in the change's diff, at `line` of the head version unless that is 0."""

    def get_commit_url(self, commit: str) -> str: ...


def render_ranking(
    ranking: Ranking,
    *,
    by_commit: bool = False,
    show_all: bool = False,
    row_count: int = DEFAULT_ROW_COUNT,
    links: LinkBuilder | None = None,
    show_authors: bool = False,
    max_bytes: int | None = None,
) -> str:
    """Return a report of the first `row_count` items, with the others collapsed unless `show_all` is set.

    To fit `max_bytes`, whole rows are omitted from the end of each list and replaced by their count.
    """
    items: Sequence[RankedFile | RankedCommit] = ranking.commits if by_commit else ranking.files
    noun = "commit" if by_commit else "file"
    items, expanded_item_count = _select_expanded_items(ranking, items, len(items) if show_all else row_count)
    updated_paths = ranking.since.files if ranking.since and not ranking.since.is_filtered else ()
    first_chunks = messages.group_first_chunks(ranking)
    item_rows = [
        _render_item(
            item,
            first_chunks.get(item.path, []) if isinstance(item, RankedFile) else [],
            links,
            is_expanded=index < expanded_item_count,
            show_authors=show_authors,
            updated_paths=updated_paths,
        )
        for index, item in enumerate(items)
    ]
    notice_rows = _render_notices(ranking, links)
    expanded_notice_count = len(notice_rows) if show_all else notices.DEFAULT_LINE_COUNT
    excluded_files = () if by_commit else ranking.excluded_files
    excluded_rows = [f"- {format_code_span(file.path)} ({file.reason})" for file in excluded_files]
    test_rows = [
        f"- {format_code_span(test.path)}: {test.reason_record.format_text(format_code_span)}"
        for test in ranking.tests
    ]
    header = _render_header(ranking, by_commit=by_commit)

    def render_report(max_rows: int | None) -> str:
        """Return the report with at most `max_rows` rows in each list."""
        max_since_rows = min(row_count, max_rows or row_count) or 1
        blocks = [header, *_render_since_blocks(ranking, links, max_since_rows)]
        if ranking.release:
            blocks += release.render_markdown(ranking.release, show_all=show_all)
        if notice_rows:
            blocks.append(_join_rows(notice_rows[:expanded_notice_count], max_rows))
        if expanded_rows := item_rows[:expanded_item_count]:
            blocks.append(_join_rows(expanded_rows, max_rows, "\n\n"))
        if model_review := messages.format_model_review(ranking):
            blocks.append(model_review)
        for warning in ranking.warnings[:_MAX_WARNINGS]:
            blocks.append(f"> Note: {escape_prose(warning[:_MAX_WARNING_LENGTH])}")
        if collapsed_rows := notice_rows[expanded_notice_count:]:
            title = format_count(len(collapsed_rows), "more notice")
            blocks.append(_render_details(title, _join_rows(collapsed_rows, max_rows)))
        if collapsed_rows := item_rows[expanded_item_count:]:
            level_counts = messages.format_counts([item.label for item in items[expanded_item_count:]])
            title = f"{format_count(len(collapsed_rows), f'more {noun}')}: {level_counts}"
            if chunk_count := _count_first_chunks(items[expanded_item_count:], first_chunks):
                title += f", with {format_count(chunk_count, 'chunk')} to read first"
            blocks.append(_render_details(title, _join_rows(collapsed_rows, max_rows)))
        if test_rows:
            title = f"{format_count(len(test_rows), 'test file')} to run first"
            blocks.append(_render_details(title, _join_rows(test_rows, max_rows), is_open=show_all))
        if excluded_rows:
            reason_counts = messages.format_counts(file.reason for file in excluded_files)
            title = f"{len(excluded_rows):,} excluded: {reason_counts}"
            blocks.append(_render_details(title, _join_rows(excluded_rows, max_rows), is_open=show_all))
        blocks.append(_render_details("How jitrisk ranked this", _describe_model(ranking, noun)))
        return "\n\n".join(blocks) + "\n"

    if max_bytes is None:
        return render_report(None)
    # Binary search for the largest row limit that fits. The candidates start at 1, so the index of the first
    # one that is too large equals the last one that fits.
    longest_list_length = max(map(len, (item_rows, excluded_rows, notice_rows, test_rows)))
    candidates = range(1, min(longest_list_length, max_bytes // _MIN_ROW_BYTES) + 1)
    max_rows = bisect_left(candidates, True, key=lambda limit: len(render_report(limit).encode()) > max_bytes)
    return render_report(max_rows)


def _select_expanded_items(
    ranking: Ranking, items: Sequence[RankedFile | RankedCommit], row_count: int
) -> tuple[list[RankedFile | RankedCommit], int]:
    """Return `items` with the expanded ones first, and their number: `row_count`, and as many more with findings."""
    finding_paths = {finding.path for finding in ranking.findings}
    other_items = items[row_count:]
    raised_items = [
        item for item in other_items if isinstance(item, RankedFile) and item.path in finding_paths
    ][:row_count]
    raised_ranks = {item.rank for item in raised_items}
    collapsed_items = [item for item in other_items if item.rank not in raised_ranks]
    return [*items[:row_count], *raised_items, *collapsed_items], row_count + len(raised_items)


def _count_first_chunks(
    items: Sequence[RankedFile | RankedCommit], first_chunks: Mapping[str, Sequence[RankedChunk]]
) -> int:
    return sum(len(first_chunks.get(item.path, ())) for item in items if isinstance(item, RankedFile))


def render_review_comment(file: RankedFile, links: LinkBuilder) -> str:
    """Return the body of the review comment on the first chunk of `file`."""
    bullets = _render_file_reasons(file, ReasonFilter(), links, max_fixes=len(file.evidence.fixes))
    if other_locations := file.evidence.locations[1:]:
        bullets.append(f"then read {_render_locations(file, other_locations, links)}")
    title = f"**Start here in this file** ({file.label})"
    return "\n\n".join(filter(None, [title, "\n".join(f"- {bullet}" for bullet in bullets)]))


def render_failure(message: str) -> str:
    return f"**jitrisk could not rank this change:** {escape_prose(message)}\n"


def _render_header(ranking: Ranking, *, by_commit: bool) -> str:
    if by_commit:
        summary = messages.format_level_summary(ranking.commits, "commit")
    else:
        summary = messages.format_review_summary(ranking)
    header = f"**{messages.format_headline(ranking, summary)}**"
    if ranking.files and not by_commit:
        header += f"<br>{messages.format_level_summary(ranking.files)}."
    if heading := format_heading(ranking.triage):
        level, _, cause = heading.partition(". ")
        header = f"**{level}.** {escape_prose(cause)}".rstrip() + f"\n\n{header}"
    return header


def _render_since_blocks(ranking: Ranking, links: LinkBuilder | None, max_rows: int) -> list[str]:
    """Return the blocks that describe the interdiff, which precede the report on the whole change.

    If `ranking` is already filtered to the interdiff, only the dropped edits are listed.
    """
    since = ranking.since
    dropped_changes = messages.format_dropped_changes(ranking, max_rows, format_code_span)
    dropped_blocks = [f"{dropped_changes}."] if dropped_changes else []
    if not since or since.is_filtered:
        return dropped_blocks

    prefix = f"Since {since.commit[:10]}"
    chunks = since.chunks
    if not chunks:
        summary = "no new code" if since.dropped else "nothing new"
        if other_file_count := len(since.files) - len(since.reverts):
            summary = f"changed only {format_count(other_file_count, 'file')} with no chunk to read"
        return [f"{prefix}: {summary}.", *dropped_blocks]

    rows = [f"- {row}" for row in _render_new_chunks(chunks[:max_rows], links)]
    if len(chunks) > max_rows:
        rows.append(f"- and {len(chunks) - max_rows:,} more")
    size = format_count(sum(chunk.added + chunk.deleted for chunk in chunks), "line")
    title = f"**{prefix}: {format_count(len(chunks), 'new or changed chunk')}**, of {size}"
    return [title, "\n".join(rows), *dropped_blocks, "**The whole change**"]


def _render_notices(ranking: Ranking, links: LinkBuilder | None) -> list[str]:
    """Return a list item for each grouped notice, starting with those that a short report would select."""
    selected_notices, _ = notices.group_notices(ranking.notices, notices.DEFAULT_LINE_COUNT)
    all_notices, _ = notices.group_notices(ranking.notices, None)
    rows = []
    for notice in dict.fromkeys(selected_notices + all_notices):
        location = _format_file_link(format_code_span(notice.location), links, notice.path, notice.line)
        rows.append(f"- {location}: {escape_prose(notice.text)}")
    return rows


def _render_item(
    item: RankedFile | RankedCommit,
    first_chunks: Sequence[RankedChunk],
    links: LinkBuilder | None,
    *,
    is_expanded: bool,
    show_authors: bool,
    updated_paths: Container[str],
) -> str:
    """Return `item` as a list item, with `first_chunks` nested. In a table, long paths would hide the reasons."""
    label = item.label
    show_details = is_expanded and label != Level.LOW
    details = []
    reason_filter = ReasonFilter()
    chunk_rows = [
        _render_chunk(chunk, f"line {chunk.location.start}", reason_filter.select_chunk_reasons(chunk), links)
        for chunk in first_chunks[:_MAX_CHUNKS_PER_FILE]
    ]
    if omitted_chunks := first_chunks[_MAX_CHUNKS_PER_FILE:]:
        chunk_rows.append(f"and {format_count(len(omitted_chunks), 'more chunk')}")
    if isinstance(item, RankedFile):
        name = _format_file_link(format_code_span(item.path), links, item.path)
        if item.old_path:
            name += f" (renamed from {format_code_span(item.old_path)})"
        max_fixes = 1 if show_details and item.flagged else 0
        reasons = _render_file_reasons(item, reason_filter, links, max_fixes)
        if not first_chunks and (locations := item.evidence.locations):
            details.append(f"Start at {_render_locations(item, locations[:1], links)}")
        if show_authors and (authors := item.evidence.authors):
            details.append(
                "Knows this file: " + ", ".join(format_code_span(author.name) for author in authors)
            )
    else:
        name = f"{item.id[:10]} {format_code_span(item.subject)}"
        reasons = list(map(escape_prose, item.reasons))

    level = f"**{label}**" if item.flagged else label
    heading = f"{item.rank}. {name} · {level} · +{item.added:,} -{item.deleted:,}"
    if isinstance(item, RankedFile) and item.path in updated_paths:
        heading += " · **updated**"
    if show_details:
        heading = "<br>".join(filter(None, [heading, "; ".join(reasons), *details]))
    elif reasons:
        heading += f" · {'; '.join(reasons)}"
    # A nested list must be indented to the text of its parent item.
    indent = " " * len(f"{item.rank}. ")
    return "\n".join([heading, *(f"{indent}- {row}" for row in chunk_rows)])


def _render_new_chunks(chunks: Sequence[RankedChunk], links: LinkBuilder | None) -> list[str]:
    """Return a row with the path for each of `chunks`."""
    reason_filter = ReasonFilter()
    rows = []
    for chunk in chunks:
        location = format_code_span(f"{chunk.path}:{chunk.location.start}")
        rows.append(_render_chunk(chunk, location, reason_filter.select_chunk_reasons(chunk), links))
    return rows


def _render_chunk(
    chunk: RankedChunk, link_text: str, reasons: Sequence[Reason], links: LinkBuilder | None
) -> str:
    row = _format_file_link(link_text, links, chunk.path, chunk.location.start)
    if chunk.function:
        row += f" in {format_code_span(chunk.function)}"
    row += f" · +{chunk.added:,} -{chunk.deleted:,}"
    if reasons:
        row += " · " + "; ".join(_render_reason(reason, links, chunk.function) for reason in reasons)
    return row


def _render_reason(reason: Reason, links: LinkBuilder | None, named_function: str | None = None) -> str:
    if isinstance(reason, EarlierFix):
        return (
            f"{escape_prose(format_fix_prefix(reason, named_function))} {_render_fix_commit(reason, links)}"
        )
    return escape_prose(format_reason(reason))


def _render_file_reasons(
    file: RankedFile, reason_filter: ReasonFilter, links: LinkBuilder | None, max_fixes: int
) -> list[str]:
    """Return the reasons of `file`, then the uncited ones of its first `max_fixes` fixes to the changed code."""
    reasons = [_render_reason(reason, links) for reason in reason_filter.select_file_reasons(file)]
    for fix in file.evidence.fixes[:max_fixes]:
        is_related = fix.rewrites_lines or fix.function
        if is_related and fix not in file.reason_records and not reason_filter.is_cited(fix):
            scope = escape_prose(messages.format_fix_scope(fix))
            reasons.append(f"earlier fix to {scope} in {_render_fix_commit(fix, links)}")
    return reasons


def _render_fix_commit(fix: EarlierFix, links: LinkBuilder | None) -> str:
    commit = _format_link(fix.id[:10], links.get_commit_url(fix.id) if links else None)
    return f"{commit} ({fix.date}): {format_code_span(limit_subject(fix.subject))}"


def _render_locations(file: RankedFile, locations: Sequence[ChunkLocation], links: LinkBuilder | None) -> str:
    """Return links to `locations` in order. Consecutive locations in one function name it only once."""
    location_links = []
    for index, location in enumerate(locations):
        if index and location.function == locations[index - 1].function:
            location = location._replace(function=None)
        text = escape_prose(messages.format_chunk_location(location))
        location_links.append(_format_file_link(text, links, file.path, location.start))
    return ", then ".join(location_links)


def _join_rows(rows: Sequence[str], max_rows: int | None, separator: str = "\n") -> str:
    """Join the first `max_rows` of `rows`, and state how many were omitted."""
    text = separator.join(rows[:max_rows])
    if max_rows is not None and len(rows) > max_rows:
        text += f"\n\n{len(rows) - max_rows:,} more did not fit here. The JSON report lists them all."
    return text


def _describe_model(ranking: Ranking, noun: str) -> str:
    model = ranking.model
    method = (
        "A chunk's risk depends on how much logic it adds, on its structure and on its file's history. "
        "The chunks listed under a file are among those with the most risk for their size. "
        f"Within a level, riskier {noun}s come first, and so do those that are quicker to read."
        if model.scores_chunks
        else f"Risk is one minus the quality score of the `{model.name}` model."
    )
    return (
        f"Ranked: {escape_prose(messages.format_comparison(ranking))}. {method} "
        f"Levels compare with the last {format_count(model.window_size, 'file change')} in this repository. "
        "They suggest where to look, and do not say that anything is wrong. "
        "`jitrisk explain PATH` shows the evidence for one file."
    )


def _render_details(title: str, body: str, *, is_open: bool = False) -> str:
    """Return a collapsible `<details>` element."""
    return f"<details{' open' if is_open else ''}><summary>{title}</summary>\n\n{body}\n\n</details>"


def _format_file_link(text: str, links: LinkBuilder | None, path: str, line: int = 0) -> str:
    return _format_link(text, links.get_file_url(path, line) if links else None)


def _format_link(text: str, url: str | None) -> str:
    return f"[{text}]({url})" if url else text
