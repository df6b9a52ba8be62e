"""Builds the chunked diff of each file in a change. Files are processed together, since code moves between them."""

from collections.abc import Sequence
from itertools import chain

from jitrisk.diff import chunking
from jitrisk.diff.chunk_dependencies import add_dependencies
from jitrisk.diff.chunking import HunkRange, Move, Segment
from jitrisk.diff.chunks import Chunk, ChunkMeasurer
from jitrisk.diff.import_chunks import attach_imports
from jitrisk.diff.layouts import FileLayouts, FunctionSpan
from jitrisk.diff.moves import FileMoves, find_moves, split_hunks_at_moves
from jitrisk.diff.repeats import add_edit_hashes
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.diff.syntax_chunking import group_into_chunks, needs_layout
from jitrisk.git.hunks import Hunk
from jitrisk.languages.comment_stripping import strip_hunks
from jitrisk.languages.verified_stripping import strip_hunks_verified
from jitrisk.named_tuple import NamedTuple
from jitrisk.storage.cache import Cache


class FileDiff(NamedTuple):
    """The diff of one file, without its text."""

    old_line_count: int = 0
    hunk_ranges: tuple[HunkRange, ...] = ()
    chunks: tuple[Chunk, ...] = ()
    """In the line order of their code. Each changed line is in exactly one chunk."""
    has_same_normalized_text: bool = False
    """Whether both versions are equal without comments and whitespace. Only a parser can prove them equivalent."""
    added_count: int = 0
    removed_count: int = 0
    functions: Sequence[FunctionSpan] | None = None
    """The functions of the new version that contain a changed line. None if chunking did not parse it."""

    @property
    def unit_count(self) -> int:
        return sum([len(chunk.units) for chunk in self.chunks])

    @property
    def is_cosmetic(self) -> bool:
        """Whether every chunk appears to change only comments or formatting."""
        return not any(chunk.exposure for chunk in self.chunks)

    def get_line_range(self, chunk: Chunk) -> tuple[int, int]:
        """Return the first and last added line of `chunk`, without the imports that joined it.

        If it adds none, both are the line next to the deletion.
        """
        if additions := [hunk_range for hunk_range in chunk.code_ranges if hunk_range.added_count]:
            return additions[0].new_start, additions[-1].new_start + additions[-1].added_count - 1
        new_line_count = self.old_line_count + self.added_count - self.removed_count
        line = max(1, min(chunk.code_ranges[0].new_start, new_line_count))
        return line, line


def build_unchunked_diff(old_source: bytes, hunks: list[Hunk]) -> FileDiff:
    """Return a diff with only the ranges and line counts of `hunks`, without analyzing their text."""
    return FileDiff(
        old_line_count=count_lines(old_source),
        hunk_ranges=chunking.to_hunk_ranges(hunks),
        added_count=sum([len(hunk.added) for hunk in hunks]),
        removed_count=sum([len(hunk.removed) for hunk in hunks]),
    )


def count_lines(source: bytes) -> int:
    has_unterminated_line = source[-1:] not in (b"", b"\n")
    return source.count(b"\n") + has_unterminated_line


def build_line_based_diff(path: str, old_source: bytes, hunks: list[Hunk]) -> FileDiff:
    """Return a diff for the window: each feature unit is a chunk, and nothing is parsed, verified or moved."""
    segments = chunking.build_segments(old_source, hunks, strip_hunks(path, old_source, hunks))
    units = chunking.group_into_units(segments)
    chunks = ChunkMeasurer(path).measure_chunks([[unit] for unit in units], detailed=False)
    return build_unchunked_diff(old_source, hunks)._replace(chunks=tuple(chunks))


def build_file_diffs(
    sources: Sequence[SourceDiff], cache: Cache, *, use_parser: bool = True
) -> dict[str, FileDiff]:
    """Return the diff of each ranked file in `sources`, by path.

    Without `use_parser`, chunks are line-based, and only byte equality shows that code moved or is repeated.
    """
    sources_by_path = {source.path: source for source in sources}
    moves = find_moves(sources, cache, use_parser=use_parser)
    diffs: dict[str, FileDiff] = {}
    layouts: dict[str, FileLayouts] = {}
    chunks_by_path: dict[str, list[Chunk]] = {}
    for path, source in sources_by_path.items():
        if not source.is_ranked:
            continue
        hunks = source.build_hunks(moves[path].hunk_ranges) if path in moves else source.hunks
        diff = build_unchunked_diff(source.old_source, hunks)
        layouts[path] = FileLayouts(source, diff.hunk_ranges, cache, use_parser=use_parser)
        segments = _build_verified_segments(source, moves.get(path), cache)
        groups = group_into_chunks(source, segments, layouts[path])
        unit_lists = [chunking.group_into_units(group.segments) for group in groups]
        measurer = ChunkMeasurer(path, is_new_file=source.is_new_file)
        chunks = measurer.measure_chunks(unit_lists, detailed=True)
        if import_indexes := {index: None for index, group in enumerate(groups) if group.is_import}:
            chunks = attach_imports(source, chunks, import_indexes, sources_by_path)
        layout = layouts[path].new if needs_layout(source, segments) else None
        chunks_by_path[path] = add_dependencies(source, chunks, layout.functions) if layout else chunks
        diffs[path] = diff._replace(
            has_same_normalized_text=_has_same_normalized_text(segments),
            functions=layout.functions if layout else None,
        )
    chunks_by_path = add_edit_hashes(chunks_by_path, sources_by_path, layouts)
    return {path: diff._replace(chunks=tuple(chunks_by_path[path])) for path, diff in diffs.items()}


def _build_verified_segments(source: SourceDiff, moves: FileMoves | None, cache: Cache) -> list[Segment]:
    """Return a segment for each hunk of `source`, or with `moves`, for each part between the edges of moves."""
    hunks = source.hunks
    hunk_moves: Sequence[Move | None] = ()
    if moves:
        hunk_ranges, hunk_moves = zip(*split_hunks_at_moves(moves), strict=True)
        hunks = source.build_hunks(hunk_ranges)
    if source.path.endswith(".ipynb"):  # No lexer matches the extracted cells, so nothing can be verified.
        stripped_hunks = strip_hunks(source.path, source.old_source, hunks)
    else:
        stripped_hunks = strip_hunks_verified(cache, source.path, source.old_source, hunks)
    segments = chunking.build_segments(source.old_source, hunks, stripped_hunks)
    return list(map(Segment.with_move, segments, hunk_moves, strict=True)) if moves else segments


def _has_same_normalized_text(segments: Sequence[Segment]) -> bool:
    old_text = b"".join(chain.from_iterable([segment.removed.normalized for segment in segments]))
    return old_text == b"".join(chain.from_iterable([segment.added.normalized for segment in segments]))
