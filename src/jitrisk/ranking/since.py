"""The last stage of the pipeline: finds what is new for a reviewer who has seen an earlier version."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import replace

from jitrisk.checks.records import Notice
from jitrisk.diagnostics import ChecksSkipped, Diagnostic, FilesTooLarge, FilesUnparsable, Uncalibrated
from jitrisk.diff import classification
from jitrisk.diff.incremental import build_incremental_changes
from jitrisk.diff.interdiff import Interdiff, list_reverted_paths
from jitrisk.diff.interdiff_records import FileInterdiff, InterdiffHunk
from jitrisk.diff.reader import FileChange
from jitrisk.diff.removals import find_removals
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.repo import Repo
from jitrisk.models.tiers import arrange_in_tiers
from jitrisk.ranking.evidence.collect import MAX_HIGHLIGHTED_CHUNKS
from jitrisk.ranking.results import DroppedEdit, RankedChunk, RankedFile, Ranking, SinceComparison
from jitrisk.ranking.since_reasons import NewEdits
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache


def mark_new_chunks(
    repo: Repo,
    ranking: Ranking,
    interdiff: Interdiff,
    earlier: PatchVersion,
    earlier_name: str,
    settings: Settings,
    cache: Cache | None = None,
) -> Ranking:
    """Return the whole of `ranking`, with `since` set. Reports call the version `earlier` by `earlier_name`."""
    changed_files = _select_changed_files(ranking, interdiff, settings)
    dropped_paths = [
        path for path in interdiff.dropped_paths if classification.is_in_scope(path, settings.paths)
    ]
    dropped_edits = list(map(DroppedEdit, dropped_paths))
    chunks_by_path = _group_chunks_by_path(ranking.plan)
    ranked_files = {file.path: file for file in ranking.files}
    files_with_chunks = [
        file for file in ranking.change.files if file.path in changed_files and file.path in chunks_by_path
    ]
    cache = cache or Cache(None)
    incremental_changes = build_incremental_changes(repo, cache, files_with_chunks, changed_files)
    # A check may have moved into a file that is entirely new.
    new_changes = [incremental_changes.get(file.path, file) for file in files_with_chunks]
    removals = find_removals(repo, cache, new_changes) if incremental_changes else {}

    new_chunks = []
    file_reasons = {}
    reverts = []
    for path in (file.path for file in files_with_chunks):
        chunks, hunks = chunks_by_path[path], changed_files[path].hunks
        if not hunks:
            new_chunks += chunks
            continue
        ranks_by_hunk = dict(zip(hunks, _map_hunks_to_chunks(hunks, chunks), strict=True))
        new_ranks = {rank for ranks in ranks_by_hunk.values() for rank in ranks}
        new_edits = NewEdits(incremental_changes[path], removals.get(path, ()), ranks_by_hunk)
        updated_chunks = [new_edits.update_chunk(chunk) for chunk in chunks if chunk.rank in new_ranks]
        new_chunks += updated_chunks
        revert_lines = [hunk.lines.start for hunk, ranks in ranks_by_hunk.items() if not ranks]
        if revert_lines or updated_chunks != chunks:
            file_reasons[path] = new_edits.select_file_reasons(ranked_files[path], updated_chunks)
        if revert_lines:
            dropped_edits += [DroppedEdit(path, line) for line in revert_lines]
            reverts.append(_select_hunks(incremental_changes[path], set(revert_lines)))

    since = SinceComparison(
        commit=earlier.head,
        name=earlier_name,
        chunks=tuple(sorted(new_chunks, key=lambda chunk: chunk.rank)),
        files=changed_files,
        dropped=tuple(dropped_edits),
        file_reasons=file_reasons,
        reverts=tuple(reverts),
        reverted_critical_paths=_list_reverted_critical_paths(
            repo, ranking, earlier, dropped_paths, settings
        ),
    )
    return ranking._replace(since=since)


def _select_changed_files(
    ranking: Ranking, interdiff: Interdiff, settings: Settings
) -> dict[str, FileInterdiff]:
    changed_files = {
        file.path: interdiff.changed_files[file.path]
        for file in ranking.change.files
        if file.path in interdiff.changed_files
    }
    for file in ranking.files:
        if _is_reclassified_by_rename(file, interdiff.renames.get(file.path), settings):
            changed_files[file.path] = FileInterdiff(is_opaque=True)
    return changed_files


def _select_hunks(file: FileChange, start_lines: Collection[int]) -> FileChange:
    """Return `file` with only the hunks that start at `start_lines` of the new version."""
    hunk_ranges = tuple(hunk for hunk in file.diff.hunk_ranges if hunk.new_start in start_lines)
    return file._replace(diff=file.diff._replace(hunk_ranges=hunk_ranges))


def _list_reverted_critical_paths(
    repo: Repo, ranking: Ranking, earlier: PatchVersion, dropped_paths: Sequence[str], settings: Settings
) -> tuple[str, ...]:
    """Return the critical `dropped_paths` that were reverted rather than merged upstream.

    The rest of the change may depend on a reverted edit, such as a permission check. An empty change cannot.
    """
    paths = {path for path in dropped_paths if settings.critical.match(path)}
    if not (paths and ranking.change.files):
        return ()
    return tuple(list_reverted_paths(repo, earlier, ranking.change.commit_range.head, paths))


def _group_chunks_by_path(chunks: Sequence[RankedChunk]) -> dict[str, list[RankedChunk]]:
    chunks_by_path = defaultdict(list)
    for chunk in chunks:
        chunks_by_path[chunk.path].append(chunk)
    return dict(chunks_by_path)


def _is_reclassified_by_rename(file: RankedFile, earlier_path: str | None, settings: Settings) -> bool:
    """Return whether `file` was excluded under `earlier_path`, or has entered or left the critical paths."""
    if earlier_path is None:
        return False
    if settings.critical.match(earlier_path):
        return file.critical and not settings.critical.match(file.path)
    return file.critical or bool(classification.classify_by_path(earlier_path, settings))


def _map_hunks_to_chunks(hunks: Sequence[InterdiffHunk], chunks: Sequence[RankedChunk]) -> Iterator[set[int]]:
    """Yield the ranks of the `chunks` that each of `hunks` overlaps. A reverted edit may overlap none."""
    ranks_by_new_line: dict[int, int] = {}
    ranks_by_old_line: dict[int, int] = {}
    for chunk in chunks:
        for old_start, removed_count, new_start, added_count in chunk.ranges:
            ranks_by_new_line |= dict.fromkeys(range(new_start, new_start + added_count), chunk.rank)
            ranks_by_old_line |= dict.fromkeys(range(old_start, old_start + removed_count), chunk.rank)

    for hunk in hunks:
        ranks = {ranks_by_new_line[line] for line in hunk.lines if line in ranks_by_new_line}
        ranks |= {ranks_by_old_line[line] for line in hunk.removed_base_lines if line in ranks_by_old_line}
        if not ranks:
            # Among equal lines, git can put the same edit at different positions in two diffs.
            distance, rank = min(
                (hunk.measure_distance(chunk.line, chunk.end_line), chunk.rank) for chunk in chunks
            )
            if distance <= 0 or not hunk.is_revert:
                ranks = {rank}
        yield ranks


def filter_to_new_chunks(ranking: Ranking, new_notices: tuple[Notice, ...]) -> Ranking:
    """Return only what `ranking.since` marks as new. Each file keeps its level and size in the whole change."""
    since = ranking.since
    if since is None:
        return ranking
    new_paths = since.files.keys()
    plan = _arrange_new_chunks(since.chunks, ranking.files)
    chunks_by_path = _group_chunks_by_path(plan)
    revert_lines = {path: line for path, line in reversed(since.dropped) if line}
    files = []
    for rank, file in enumerate((file for file in ranking.files if file.path in new_paths), 1):
        locations = tuple(
            chunk.location for chunk in chunks_by_path.get(file.path, [])[:MAX_HIGHLIGHTED_CHUNKS]
        )
        line = locations[0].start if locations else revert_lines.get(file.path, file.line)
        reasons = since.file_reasons.get(file.path, file.reason_records)
        evidence = file.evidence._replace(locations=locations)
        files.append(replace(file, rank=rank, line=line, reason_records=reasons, evidence=evidence))

    return ranking._replace(
        since=since._replace(chunks=plan, is_filtered=True),
        files=tuple(files),
        plan=plan,
        excluded_files=tuple(file for file in ranking.excluded_files if file.path in new_paths),
        diagnostics=tuple(_filter_diagnostics(ranking.diagnostics, new_paths, has_files=bool(files))),
        notices=new_notices,
        test_files=tuple(file for file in ranking.test_files if file.path in new_paths),
    )


def _arrange_new_chunks(
    chunks: Sequence[RankedChunk], files: Sequence[RankedFile]
) -> tuple[RankedChunk, ...]:
    """Return `chunks` with the tiers and ranks that they have without the rest of the change."""
    chunks_by_priority = sorted(chunks, key=lambda chunk: chunk.priority_rank)
    review_order = arrange_in_tiers(chunks_by_priority, {file.path: file.rank for file in files})
    return tuple(chunk._replace(rank=rank, tier=tier) for rank, (tier, chunk) in enumerate(review_order, 1))


def _filter_diagnostics(
    diagnostics: Sequence[Diagnostic], new_paths: Collection[str], *, has_files: bool
) -> Iterator[Diagnostic]:
    """Yield the `diagnostics` that still apply to a ranking of only `new_paths`."""
    for diagnostic in diagnostics:
        if isinstance(diagnostic, FilesTooLarge | ChecksSkipped | FilesUnparsable):
            if paths := [path for path in diagnostic.paths if path in new_paths]:
                yield diagnostic._replace(paths=paths)
        elif has_files or not isinstance(diagnostic, Uncalibrated):
            yield diagnostic
