"""Moves each changed import of a file into the chunk that uses it, or collapses it with the moved code that does."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from posixpath import dirname

from jitrisk.diff.chunking import CollapseReason
from jitrisk.diff.chunks import Chunk
from jitrisk.diff.source_diffs import SourceDiff

_WORD = rb"[A-Za-z_]\w*+"
_KEYWORDS = frozenset(
    b"alias as const crate from h import include let package pub require self static super type use using var".split()
)
_RELATIVE_IMPORT = rb"""from \.|["'](?:\.|[\w/]+\.h)|\b(?:super|self)::|require_relative"""


def attach_imports(
    source: SourceDiff,
    chunks: Sequence[Chunk],
    import_indexes: Collection[int],
    sources: Mapping[str, SourceDiff],
) -> list[Chunk]:
    """Return `chunks`, with those at `import_indexes` merged into others or collapsed where possible.

    `sources` has the other files of the change, by path.
    """
    result = dict(enumerate(chunks))
    code_indexes = [index for index in result if index not in import_indexes]
    host_indexes = [index for index in code_indexes if not chunks[index].collapse_reason]
    first_users: dict[bytes, int] = {}
    for index in reversed(host_indexes):
        removed, added = _get_lines(source, chunks[index])
        first_users |= dict.fromkeys(_find_words(removed) ^ _find_words(added), index)
    moved_code = _MovedCode(
        source, [chunk for chunk in chunks if chunk.collapse_reason is CollapseReason.MOVED]
    )

    for index in import_indexes:
        chunk = chunks[index]
        removed, added = _get_lines(source, chunk)
        changed_names = _find_words(removed) ^ _find_words(added)
        host_index = min((first_users[name] for name in changed_names if name in first_users), default=None)
        if host_index is None and moved_code.requires_import_change(removed, added, sources):
            result[index] = chunk._replace(collapse_reason=CollapseReason.IMPORTS)
            continue
        # A replaced import that no changed line uses alters the meaning of unchanged lines, so it stays a chunk.
        is_replacement = removed and _find_words(added) - _find_words(removed)
        if host_index is None and host_indexes and not is_replacement:
            host_index = host_indexes[0]
        if host_index is not None:
            result[host_index] = _merge_import(result[host_index], result.pop(index))
    return list(result.values())


def _merge_import(host: Chunk, imports: Chunk) -> Chunk:
    return host._replace(
        hunk_ranges=tuple(sorted(host.hunk_ranges + imports.hunk_ranges)),
        import_ranges=host.import_ranges + imports.hunk_ranges,
        added_count=host.added_count + imports.added_count,
        removed_count=host.removed_count + imports.removed_count,
        units=host.units + imports.units,
    )


def _get_lines(source: SourceDiff, chunk: Chunk) -> tuple[list[bytes], list[bytes]]:
    """Return the removed and the added lines of `chunk` that are not blank."""
    hunks = source.build_hunks(chunk.hunk_ranges)
    removed = [line for hunk in hunks for line in hunk.removed if line.strip()]
    return removed, [line for hunk in hunks for line in hunk.added if line.strip()]


def _find_words(lines: Iterable[bytes]) -> set[bytes]:
    return set(re.findall(_WORD, b"\n".join(lines))) - _KEYWORDS


class _MovedCode:
    """The code that moved into and out of `source`."""

    def __init__(self, source: SourceDiff, chunks: Sequence[Chunk]) -> None:
        self._source = source
        line_pairs = [_get_lines(source, chunk) for chunk in chunks]
        self._outgoing_words = _find_words(line for removed, _ in line_pairs for line in removed)
        self._incoming_words = _find_words(line for _, added in line_pairs for line in added)
        self._origins = {
            chunk.move_endpoint.path for chunk in chunks if chunk.move_endpoint and chunk.added_count
        }
        self._old_words = _find_words([source.old_source]) if chunks else set()
        self._new_words = _find_words([source.new_source]) if chunks else set()

    def requires_import_change(
        self, removed: list[bytes], added: list[bytes], sources: Mapping[str, SourceDiff]
    ) -> bool:
        """Return whether the import lines `removed` and `added` only follow the moved code that needs them."""
        if removed:
            return self._is_obsolete(removed, _find_words(added))
        return bool(self._origins) and all(self._is_copied(line, sources) for line in added)

    def _is_obsolete(self, removed: list[bytes], kept_words: set[bytes]) -> bool:
        """Return whether each line of `removed` loses a name that moved out, and none that is still used."""
        if not kept_words <= _find_words(removed):
            return False
        for line in removed:
            names = _find_words([line.rpartition(b" import ")[2]]) - kept_words
            if names & self._new_words or (names and names.isdisjoint(self._outgoing_words)):
                return False
        return not (_find_words(removed) - kept_words).isdisjoint(self._outgoing_words)

    def _is_copied(self, line: bytes, sources: Mapping[str, SourceDiff]) -> bool:
        """Return whether the moved code had the import `line` in its old file, and no other code gets it."""
        names = _find_words([line.rpartition(b" import ")[2]])
        if names & self._old_words or (names and names.isdisjoint(self._incoming_words)):
            return False
        is_relative = re.search(_RELATIVE_IMPORT, line)
        return all(
            line in sources[path].old_lines
            and not (is_relative and dirname(path) != dirname(self._source.path))
            for path in self._origins
        )
