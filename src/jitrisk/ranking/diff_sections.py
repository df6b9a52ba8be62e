"""Builds the sections of code that show a ranked change in review order."""

from collections.abc import Collection, Iterator, Sequence

from jitrisk.diff.excerpts import CONTEXT_LINES, ExcerptBlock, ExcerptContext, FileVersions
from jitrisk.diff.interdiff_records import InterdiffHunk
from jitrisk.diff.reader import FileChange
from jitrisk.diff.version_loader import load_file_versions
from jitrisk.exclusion import ExclusionReason
from jitrisk.git.repo import Repo
from jitrisk.languages.path_rules import classify_path
from jitrisk.models.tiers import Tier
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.reasons import Exclusion, RevertedEdit
from jitrisk.ranking.results import RankedChunk, Ranking
from jitrisk.ranking.sections import DiffSection

# Excluded files follow the ranked chunks in this order. Those with any other reason are collapsed, and
# come between the two groups.
_LEADING_REASONS = (ExclusionReason.DELETED, ExclusionReason.SYMLINK, ExclusionReason.SUBMODULE)
_TRAILING_REASONS = (ExclusionReason.TEST, ExclusionReason.EXAMPLE, ExclusionReason.DOCS)
_EXPANDED_REASONS = (*_LEADING_REASONS, *_TRAILING_REASONS)
_SECTION_ORDER = (*_LEADING_REASONS, None, *_TRAILING_REASONS)


class ContextOptions(NamedTuple):
    """How much unchanged code is shown around each chunk."""

    line_count: int = CONTEXT_LINES
    function_tiers: tuple[Tier, ...] = (Tier.FIRST,)
    """The tiers whose chunks are shown inside their whole function."""
    max_function_lines: float = 200
    """A longer function would hide the chunk rather than explain it."""


_DEFAULT_CONTEXT = ContextOptions()


def build_sections(
    repo: Repo,
    ranking: Ranking,
    *,
    expand_all: bool,
    read_collapsed: bool = False,
    context: ContextOptions = _DEFAULT_CONTEXT,
) -> list[DiffSection]:
    """Return the sections of the ranked chunks, followed by those of the excluded files.

    A collapsed section has no blocks unless `read_collapsed`. With `expand_all`, none is collapsed.
    """
    sections = _create_ranked_sections(ranking)
    sections += _create_excluded_sections(ranking, {section.file.path for section in sections})
    if ranking.since and ranking.since.is_filtered:
        sections[:0] = [
            DiffSection(file, (RevertedEdit(),), collapsed=False) for file in ranking.since.reverts
        ]
    for section in sections:
        # A file that was only renamed, or whose mode changed, has no lines to collapse.
        if expand_all or section.file.old_blob == section.file.blob:
            section.collapsed = False

    shown_sections = [section for section in sections if read_collapsed or not section.collapsed]
    versions = load_file_versions(repo, [section.file for section in shown_sections])
    interdiffs = ranking.since.files if ranking.since and ranking.since.is_filtered else {}
    for section, result in zip(shown_sections, versions, strict=True):
        if not isinstance(result, FileVersions):
            section.unreadable_reason = result
            continue
        interdiff = interdiffs.get(section.file.path)
        new_hunks = interdiff.hunks if interdiff else ()
        section.versions = result
        section.blocks = _extract_blocks(result, section.chunk, new_hunks, context, expand_all=expand_all)
        if section.chunk:
            section.new_lines = _find_new_lines(section.chunk, new_hunks)
    return sections


def build_chunk_sections(repo: Repo, ranking: Ranking, chunks: Sequence[RankedChunk]) -> list[DiffSection]:
    """Return the sections of only `chunks`, as `jitrisk diff` shows them."""
    sections = build_sections(repo, ranking._replace(plan=tuple(chunks), excluded_files=()), expand_all=False)
    return [section for section in sections if section.chunk]


def build_flagged_sections(repo: Repo, ranking: Ranking) -> list[DiffSection]:
    """Return the sections of the highlighted chunks of flagged files, and of flagged files without chunks."""
    flagged_ranking = ranking._replace(
        files=tuple(file for file in ranking.files if file.flagged),
        plan=tuple(chunk for chunk in ranking.plan if chunk.flagged),
        excluded_files=(),
    )
    return [
        section for section in build_sections(repo, flagged_ranking, expand_all=True) if section.flagged_file
    ]


def _create_ranked_sections(ranking: Ranking) -> list[DiffSection]:
    changes = {file.path: file for file in ranking.change.files}
    ranked_files = {file.path: file for file in ranking.files}
    # A critical file is ranked even if it has no chunks, as when it is binary.
    sections = [
        DiffSection(changes[file.path], file.reason_records, collapsed=False, flagged_file=file)
        for file in ranking.files
        if not changes[file.path].diff.chunks
    ]
    for chunk in ranking.plan:
        file = changes[chunk.path]
        # A deleted file has ranked chunks only if it is critical. None is highlighted, since none is in the head.
        flagged_file = ranked_files[chunk.path] if chunk.flagged or not file.blob else None
        sections.append(
            DiffSection(file, chunk.reason_records, bool(chunk.collapse_reason), flagged_file, chunk)
        )
    return sections


def _create_excluded_sections(ranking: Ranking, ranked_paths: Collection[str]) -> list[DiffSection]:
    changes = {file.path: file for file in ranking.change.files}
    sections = [_create_excluded_section(changes[file.path], file.reason) for file in ranking.excluded_files]
    shown_paths = {*ranked_paths, *(file.path for file in ranking.excluded_files)}
    sections += _create_replaced_sections(ranking, shown_paths)
    return sorted(sections, key=_get_section_position)


def _get_section_position(section: DiffSection) -> int:
    return _SECTION_ORDER.index(None if section.collapsed else section.file.exclusion_reason)


def _create_excluded_section(file: FileChange, reason: ExclusionReason) -> DiffSection:
    is_collapsed = reason not in _EXPANDED_REASONS
    if reason == ExclusionReason.DELETED:  # A deleted lock file or generated file is collapsed as usual.
        is_collapsed = classify_path(file.path) not in (None, *_EXPANDED_REASONS)
    return DiffSection(file, (Exclusion(reason),), is_collapsed)


def _create_replaced_sections(ranking: Ranking, shown_paths: Collection[str]) -> Iterator[DiffSection]:
    """Yield, as deletions, the old versions of `shown_paths` that no other section shows."""
    for replaced in ranking.change.replaced_files:
        if replaced.replaced_by in shown_paths:
            yield DiffSection(
                replaced.deletion, (Exclusion("the version before the change"),), collapsed=True
            )


def _extract_blocks(
    versions: FileVersions,
    chunk: RankedChunk | None,
    new_hunks: Sequence[InterdiffHunk],
    options: ContextOptions,
    *,
    expand_all: bool,
) -> list[ExcerptBlock]:
    context = ExcerptContext(options.line_count)
    if chunk is None:
        if new_hunks:
            return versions.extract_hunks_near([hunk.lines for hunk in new_hunks], context)
        return versions.extract_all_hunks(context)
    if chunk.tier in options.function_tiers and len(chunk.function_lines or ()) <= options.max_function_lines:
        context = ExcerptContext(options.line_count, chunk.function_lines)
    blocks = versions.extract_ranges(chunk.ranges, context)
    # Only an edit within moved code borrows context from other chunks, since the moved lines are not new.
    # With `expand_all` none does, so that each changed line appears once.
    is_edit_during_move = chunk.moved_from and not chunk.collapse_reason
    if is_edit_during_move and not expand_all:
        blocks = versions.add_adjacent_context(blocks, options.line_count)
    if chunk.function_lines and options.line_count:
        blocks = versions.add_signature(blocks, chunk.function_lines.start, may_borrow=not expand_all)
    return blocks


def sort_sections_by_path(ranking: Ranking, sections: Sequence[DiffSection]) -> list[DiffSection]:
    """Return `sections` in the order of `git diff`."""
    file_indexes = {file.path: index for index, file in enumerate(ranking.change.files)}

    def get_position(section: DiffSection) -> tuple[int, ...]:
        file_index = file_indexes.get(section.file.path, len(file_indexes))
        chunk = section.chunk
        return (file_index, chunk.id.new_start, chunk.id.old_start) if chunk else (file_index,)

    return sorted(sections, key=get_position)


def _find_new_lines(chunk: RankedChunk, new_hunks: Sequence[InterdiffHunk]) -> list[range]:
    """Return the lines of `chunk` that are in `new_hunks`, or an empty list if all its added lines are."""
    overlaps = [
        range(max(hunk.lines.start, chunk.line), min(hunk.lines.stop, chunk.end_line + 1))
        for hunk in new_hunks
    ]
    return list(filter(None, overlaps)) if sum(map(len, overlaps)) < chunk.added else []
