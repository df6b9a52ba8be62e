"""Assigns each changed signature to the chunk that changes it."""

from collections.abc import Callable, Iterable

from jitrisk.checks.symbols.records import SignatureChange, SymbolAnalysis
from jitrisk.diff.chunks import ChunkId
from jitrisk.diff.reader import Change, FileChange
from jitrisk.git.repo import GitError


def find_signature_changes(
    change: Change, get_symbols: Callable[[], SymbolAnalysis]
) -> dict[str, dict[ChunkId, SignatureChange]]:
    """Return the signature changes by path and chunk id. Of several in a chunk, that with most callers is kept."""
    try:
        analysis = get_symbols()
    except GitError:  # A partial clone may lack the unchanged files.
        return {}
    changes_by_path: dict[str, list[SignatureChange]] = {}
    for signature in sorted(analysis.signature_changes, key=lambda item: -item.affected_count):
        changes_by_path.setdefault(signature.path, []).append(signature)
    return {
        file.path: _match_chunks(file, changes_by_path[file.path])
        for file in change.files
        if file.path in changes_by_path
    }


def _match_chunks(file: FileChange, signatures: Iterable[SignatureChange]) -> dict[ChunkId, SignatureChange]:
    chunk_ids_by_line = {
        line: chunk.id
        for chunk in file.diff.chunks
        for hunk in chunk.hunk_ranges
        for line in hunk.added_lines or [hunk.new_start]
    }
    signatures_by_chunk: dict[ChunkId, SignatureChange] = {}
    for signature in signatures:
        lines = range(signature.first_line, signature.last_line + 1)
        if (line := next((line for line in lines if line in chunk_ids_by_line), None)) is not None:
            signatures_by_chunk.setdefault(chunk_ids_by_line[line], signature)
    return signatures_by_chunk
