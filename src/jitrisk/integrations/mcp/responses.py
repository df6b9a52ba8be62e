"""Builds the MCP tools' results. To save the agent's tokens, long lists are truncated, with their total counts.

The field names are public, and the class docstrings become descriptions in the tools' output schemas.
"""

from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

from jitrisk.ranking.messages import format_reason
from jitrisk.ranking.results import ExcludedFile, RankedChunk, RankedFile, Ranking
from jitrisk.ranking.sections import DiffSection
from jitrisk.ranking.triage.messages import format_heading
from jitrisk.reporters import diff, explain, messages, notices
from jitrisk.text import decode, escape_invalid_bytes

_MAX_LINE_CHARACTERS = 500
_MAX_EXPLAINED_CHUNKS = 10


class ChunkResponse(TypedDict):
    """One entry of `plan` or `places`: a function-sized part of the diff. Line numbers refer to the new file."""

    rank: int
    path: str
    line: int
    end_line: int
    function: str | None
    added: int
    deleted: int
    reasons: list[str]
    uncovered_lines: NotRequired[list[int]]


class FileResponse(TypedDict):
    path: str
    level: str
    added: int
    deleted: int
    reasons: list[str]


class NoticeResponse(TypedDict):
    """A small change that can matter more than its size suggests."""

    kind: str
    path: str
    line: int
    text: str


class SuggestedTestResponse(TypedDict):
    """A test file to run first. These do not replace the whole suite."""

    path: str
    reason: str


class RankResponse(TypedDict):
    """Each list has at most `limit` entries. The `total_` fields give the full counts."""

    scope: str
    summary: str
    plan: list[ChunkResponse]
    total_places: int
    files: list[FileResponse]
    total_files: int
    notices: list[NoticeResponse]
    total_notices: int
    tests: list[SuggestedTestResponse]
    set_aside: str
    warnings: list[str]


class FactorResponse(TypedDict):
    """A metric, its percentile toward the risky end of recent changes, and its share of the score."""

    metric: str
    value: float
    percentile: float
    share: float


class ExplainResponse(TypedDict, total=False):
    """An excluded file has only `scope`, `path`, `set_aside` (the reason) and `warnings`."""

    scope: str
    path: str
    set_aside: str
    level: str
    percentile: float | None
    reasons: list[str]
    factors: list[FactorResponse]
    places: list[ChunkResponse]
    total_places: int
    earlier_fixes: list[str]
    usually_changes_with: list[str]
    warnings: list[str]


class ChunkWithCodeResponse(ChunkResponse):
    """`code` is in unified diff format. `lines_cut` counts the lines omitted from it to fit the budget."""

    code: str
    lines_cut: int


class NextChunksResponse(TypedDict):
    """`next` is the `start` for the following call, or null if all remaining entries are collapsed."""

    scope: str
    places: list[ChunkWithCodeResponse]
    next: int | None
    places_left: int
    places_folded: int
    warnings: list[str]


def build_rank_response(ranking: Ranking, limit: int) -> RankResponse:
    """Return the result of `rank`, with at most `limit` chunks, files and notices."""
    notice_groups, omitted_notice_count = notices.group_notices(ranking.notices, limit)
    summary = f"{messages.format_headline(ranking, messages.format_review_summary(ranking))}."
    if ranking.files:
        summary += f" {messages.format_level_summary(ranking.files)}."
    if heading := format_heading(ranking.triage):
        summary = f"{escape_invalid_bytes(heading)}. {summary}"
    return RankResponse(
        scope=_format_scope(ranking),
        summary=summary,
        plan=[_serialize_chunk(chunk) for chunk in ranking.plan[:limit] if not chunk.collapse_reason],
        total_places=len(ranking.plan),
        files=[_serialize_file(file) for file in ranking.files[:limit]],
        total_files=len(ranking.files),
        notices=[
            NoticeResponse(
                kind=group.kind,
                path=escape_invalid_bytes(group.path),
                line=group.line,
                text=escape_invalid_bytes(group.text),
            )
            for group in notice_groups
        ],
        total_notices=len(notice_groups) + omitted_notice_count,
        tests=[
            SuggestedTestResponse(
                path=escape_invalid_bytes(test.path), reason=escape_invalid_bytes(test.reason)
            )
            for test in ranking.tests[:limit]
        ],
        set_aside=messages.format_counts(file.reason for file in ranking.excluded_files),
        warnings=_escape_texts(ranking.warnings),
    )


def build_explain_response(ranking: Ranking, file: RankedFile | ExcludedFile) -> ExplainResponse:
    """Return the result of `explain` for `file`."""
    common_fields = ExplainResponse(
        scope=_format_scope(ranking),
        path=escape_invalid_bytes(file.path),
        warnings=_escape_texts(ranking.warnings),
    )
    if isinstance(file, ExcludedFile):
        return {**common_fields, "set_aside": file.reason}
    chunks = [chunk for chunk in ranking.plan if chunk.path == file.path]
    return {
        **common_fields,
        "level": file.label,
        "percentile": file.percentile,
        "reasons": _escape_texts(file.reasons),
        "factors": [
            FactorResponse(
                metric=factor.metric,
                value=round(factor.value, 2),
                percentile=round(factor.percentile, 2),
                share=round(factor.share, 2),
            )
            for factor in explain.compute_score_factors(ranking.model, file)
        ],
        "places": [_serialize_chunk(chunk) for chunk in chunks[:_MAX_EXPLAINED_CHUNKS]],
        "total_places": len(chunks),
        "earlier_fixes": _escape_texts(map(explain.format_earlier_fix, file.evidence.fixes)),
        "usually_changes_with": _escape_texts(map(format_reason, file.evidence.missing_co_changes)),
    }


def build_next_chunks_response(
    ranking: Ranking, start_rank: int, sections: Sequence[DiffSection], max_lines: int
) -> NextChunksResponse:
    """Return the result of `next_places`: the leading `sections` that fit in `max_lines`.

    The first section has the rank `start_rank`. It is always included, truncated if necessary.
    """
    chunks: list[ChunkWithCodeResponse] = []
    remaining_lines = max_lines
    for section in sections:
        lines = _format_diff_lines(section)
        if not section.chunk or (chunks and len(lines) > remaining_lines):
            break
        code = "\n".join(lines[:remaining_lines])
        omitted_line_count = max(0, len(lines) - remaining_lines)
        chunks.append({**_serialize_chunk(section.chunk), "code": code, "lines_cut": omitted_line_count})
        remaining_lines -= len(lines)
    next_rank = start_rank + len(chunks)
    remaining_chunk_count = sum(1 for chunk in ranking.plan[next_rank - 1 :] if not chunk.collapse_reason)
    return NextChunksResponse(
        scope=_format_scope(ranking),
        places=chunks,
        next=next_rank if remaining_chunk_count else None,
        places_left=remaining_chunk_count,
        places_folded=sum(1 for chunk in ranking.plan if chunk.collapse_reason),
        warnings=_escape_texts(ranking.warnings),
    )


def _format_diff_lines(section: DiffSection) -> list[str]:
    """Return `section` as unified diff lines, with long lines truncated."""
    lines = []
    for block in section.blocks:
        lines.append(diff.format_hunk_header(block))
        for row in block:
            text = escape_invalid_bytes(decode(row.text.rstrip(b"\r\n")))
            excess_length = len(text) - _MAX_LINE_CHARACTERS
            if excess_length > 0:
                text = f"{text[:_MAX_LINE_CHARACTERS]} [{excess_length:,} more characters]"
            lines.append(row.sign + text)
    return lines


def _format_scope(ranking: Ranking) -> str:
    return escape_invalid_bytes(messages.format_comparison(ranking))


def _serialize_chunk(chunk: RankedChunk) -> ChunkResponse:
    response = ChunkResponse(
        rank=chunk.rank,
        path=escape_invalid_bytes(chunk.path),
        line=chunk.line,
        end_line=chunk.end_line,
        function=chunk.function and escape_invalid_bytes(chunk.function),
        added=chunk.added,
        deleted=chunk.deleted,
        reasons=_escape_texts(chunk.reasons),
    )
    if chunk.uncovered_lines is not None:
        response["uncovered_lines"] = list(chunk.uncovered_lines)
    return response


def _serialize_file(file: RankedFile) -> FileResponse:
    return FileResponse(
        path=escape_invalid_bytes(file.path),
        level=file.label,
        added=file.added,
        deleted=file.deleted,
        reasons=_escape_texts(file.reasons),
    )


def _escape_texts(texts: Iterable[str]) -> list[str]:
    return [escape_invalid_bytes(text) for text in texts]
