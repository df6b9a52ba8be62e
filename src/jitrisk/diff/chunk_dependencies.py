"""Finds the chunks that a reviewer should read before others of their file, because they define what those use."""

import re
from collections import defaultdict
from collections.abc import Sequence

from jitrisk.diff.chunks import Chunk, ChunkId
from jitrisk.diff.layouts import FunctionSpan
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.text import encode

_IDENTIFIER = rb"[A-Za-z_]\w*+"


def add_dependencies(
    source: SourceDiff, chunks: Sequence[Chunk], functions: Sequence[FunctionSpan]
) -> list[Chunk]:
    """Return `chunks` with their `dependencies` on the chunks that add the first line of one of `functions`.

    A use is the function's name on an added line. A name that several of those functions have is ignored.
    """
    expanded_chunks = [chunk for chunk in chunks if chunk.added_count and not chunk.collapse_reason]
    if len(expanded_chunks) < 2 or not functions:
        return list(chunks)
    ids_by_line = {
        line: chunk.id for chunk in expanded_chunks for hunk in chunk.code_ranges for line in hunk.added_lines
    }
    definers: defaultdict[bytes, list[ChunkId]] = defaultdict(list)
    for function in functions:
        name_parts = re.findall(_IDENTIFIER, encode(function.name))
        if name_parts and function.first_line in ids_by_line:
            definers[name_parts[-1]].append(ids_by_line[function.first_line])
    ids_by_name = {name: chunk_ids[0] for name, chunk_ids in definers.items() if len(chunk_ids) == 1}

    dependencies = {}
    for chunk in expanded_chunks if ids_by_name else ():
        lines = [line for hunk in source.build_hunks(chunk.code_ranges) for line in hunk.added]
        used_names = ids_by_name.keys() & re.findall(_IDENTIFIER, b"\n".join(lines))
        dependencies[chunk.id] = tuple(sorted({ids_by_name[name] for name in used_names} - {chunk.id}))
    return [chunk._replace(dependencies=dependencies.get(chunk.id, ())) for chunk in chunks]
