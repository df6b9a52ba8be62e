"""Renders a change in review order as an HTML page."""

import re
from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup

from jitrisk.git.repo import Repo
from jitrisk.models.tiers import Tier
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking import commit_details
from jitrisk.ranking.commit_details import FixDetail
from jitrisk.ranking.diff_sections import ContextOptions, build_sections, sort_sections_by_path
from jitrisk.ranking.evidence.records import EarlierFix
from jitrisk.ranking.messages import format_fix_prefix, format_reason, limit_subject
from jitrisk.ranking.reasons import Reason
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.sections import DiffSection
from jitrisk.ranking.triage.messages import format_heading
from jitrisk.reporters import messages, notices
from jitrisk.reporters.html import read_state
from jitrisk.reporters.html.diff_code import render_page_code
from jitrisk.reporters.html.links import LinkTarget, SectionIndex
from jitrisk.reporters.html.page import render_page
from jitrisk.text import escape_control_characters

_MAX_EAGER_LINES = 2000
_MAX_EXPANDED_MESSAGE_LINES = 15
"""If the messages of several commits have more lines, only their subjects are expanded."""
_SCRIPTS = ("utilities.js", "diff_read_state.js", "diff_sections.js", "diff_sidebar.js", "diff.js")
_TIER_TITLES = frozendict({Tier.FIRST: "Read first", Tier.NEXT: "Read next", Tier.REST: "The rest"})
_EXCLUDED_TITLE = "Excluded files"
_DEFAULT_CONTEXT = ContextOptions()


class _SectionView(NamedTuple):
    """The template's data for one section."""

    section: DiffSection
    number: int
    """The position in review order, from 1."""
    tier: Tier | None
    """None for an excluded file."""
    reasons: list[Markup]
    fix_details: list[str]
    """The description and the tests of each fix that the section undoes."""
    code: Markup | None
    is_deferred: bool
    """The section follows the first `_MAX_EAGER_LINES`, so the script builds its DOM after the page loads."""


def render_change_page(
    repo: Repo,
    ranking: Ranking,
    commit_url_prefix: str | None,
    *,
    expand_all: bool = False,
    context: ContextOptions = _DEFAULT_CONTEXT,
    is_path_order: bool = False,
) -> bytes:
    """Return the page. A commit links to `commit_url_prefix` followed by its id, unless the prefix is None.

    `context` and `is_path_order` give the initial state, which the reader can change.
    """
    sections = build_sections(repo, ranking, expand_all=expand_all, read_collapsed=True, context=context)
    indexes_by_identity = {id(section): index for index, section in enumerate(sections)}
    path_order = [indexes_by_identity[id(section)] for section in sort_sections_by_path(ranking, sections)]
    section_index = SectionIndex(sections)
    code = render_page_code(sections)
    fix_details = commit_details.read_fix_details(repo, commit_details.list_undone_fixes(ranking))

    views = []
    preceding_line_count = 0
    for index in path_order if is_path_order else range(len(sections)):
        section = sections[index]
        view = _SectionView(
            section=section,
            number=index + 1,
            tier=_get_tier(section),
            reasons=[
                _render_link(
                    _render_reason(reason, commit_url_prefix),
                    section_index.find_reason_target(section, reason),
                )
                for reason in section.reason_records
            ],
            fix_details=list(_format_fix_details(section, fix_details)),
            code=code.sections.get(index),
            is_deferred=preceding_line_count > _MAX_EAGER_LINES,
        )
        views.append(view)
        preceding_line_count += sum(map(len, section.blocks))

    commit_messages = commit_details.read_commit_messages(repo, ranking)
    message_line_count = sum(len(message.lines) for message in commit_messages)
    return render_page(
        "diff",
        messages.format_comparison(ranking),
        scripts=_SCRIPTS,
        ranking=ranking,
        triage_heading=format_heading(ranking.triage),
        summary=messages.format_review_summary(ranking),
        dropped_changes=messages.format_dropped_changes(ranking),
        model_review=messages.format_model_review(ranking),
        commits=[(_render_commit_id(message.id, commit_url_prefix), message) for message in commit_messages],
        expand_messages=len(commit_messages) == 1 or message_line_count <= _MAX_EXPANDED_MESSAGE_LINES,
        views=views,
        tier_titles=_TIER_TITLES,
        contexts=code.contexts,
        notices=list(_render_notices(ranking, section_index)),
        expanded_notice_count=2 * notices.DEFAULT_LINE_COUNT,
        omitted_section_count=sum(1 for view in views if view.section.blocks and view.code is None),
        data=_build_script_data(sections, path_order, is_path_order=is_path_order),
    ).encode()


def _build_script_data(
    sections: Sequence[DiffSection], path_order: Sequence[int], *, is_path_order: bool
) -> dict[str, object]:
    """Return the `data` that diff_sections.js reads. `path_order` has indexes of `sections`."""
    data = {
        "order": "path" if is_path_order else "review",
        "pathOrder": path_order,
        "sections": list(map(_serialize_section, sections)),
    }
    return data | {"pageId": read_state.compute_digest(data)}


def _serialize_section(section: DiffSection) -> dict[str, object]:
    chunk, tier = section.chunk, _get_tier(section)
    return {
        "path": escape_control_characters(section.file.path),
        "name": escape_control_characters(section.function or f"line {chunk.location.start}")
        if chunk
        else None,
        "tier": tier,
        "groupTitle": _TIER_TITLES[tier] if tier else _EXCLUDED_TITLE,
        "label": section.label,
        "exclusion": None if tier else section.file.exclusion_reason,
        "isCollapsed": section.collapsed,
        # Progress counts the lines of ranked chunks, as the summary does.
        "lineCount": chunk.added + chunk.deleted if chunk else 0,
        "fileKey": read_state.compute_file_key(section.file),
        "baseBlob": (section.file.old_blob or "")[:16],
        "fingerprint": read_state.compute_fingerprint(section),
    }


def _get_tier(section: DiffSection) -> Tier | None:
    if section.chunk:
        return section.chunk.tier
    # A ranked file without chunks is critical, and precedes all chunks.
    return Tier.FIRST if section.flagged_file else None


def _format_fix_details(section: DiffSection, fix_details: Mapping[str, FixDetail]) -> Iterator[str]:
    for reason in section.reason_records:
        if isinstance(reason, EarlierFix) and reason.undone and reason.id in fix_details:
            yield from messages.format_fix_detail(fix_details[reason.id])


def _render_notices(ranking: Ranking, section_index: SectionIndex) -> Iterator[Markup]:
    for notice in notices.group_notices(ranking.notices, None)[0]:
        location = Markup("<code>{}</code>").format(escape_control_characters(notice.location))
        target = section_index.find_line(notice.path, notice.line) or section_index.find_line(
            notice.path, None
        )
        yield Markup("{} {}").format(_render_link(location, target), escape_control_characters(notice.text))


def _render_link(content: Markup, target: LinkTarget | None) -> Markup:
    if target is None:
        return content
    link = Markup('<a href="#p{}" data-side="{}" data-line="{}">{}</a>')
    return link.format(target.section_number, target.side, target.line or "", content)


def _render_commit_id(commit_id: str, commit_url_prefix: str | None) -> Markup:
    if commit_url_prefix:
        return Markup('<a href="{}{}">{}</a>').format(commit_url_prefix, commit_id, commit_id[:10])
    return Markup("<code>{}</code>").format(commit_id[:10])


def _render_reason(reason: Reason, commit_url_prefix: str | None) -> Markup:
    if not isinstance(reason, EarlierFix):
        return _render_code_spans(format_reason(reason))
    prefix = _render_code_spans(format_fix_prefix(reason))
    commit = _render_commit_id(reason.id, commit_url_prefix)
    # The subject is untrusted text, so its backticks do not delimit code spans.
    subject = escape_control_characters(limit_subject(reason.subject))
    return Markup("{} {} ({}): “{}”").format(prefix, commit, reason.date, subject)


def _render_code_spans(message: str) -> Markup:
    """Return `message` as HTML, with each segment in backticks as a `<code>` element."""
    segments = re.split(r"`([^`]+)`", escape_control_characters(message))
    return Markup().join(
        Markup("<code>{}</code>").format(segment) if index % 2 else segment
        for index, segment in enumerate(segments)
    )
