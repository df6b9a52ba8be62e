"""Writes blobs so that git can diff them. They are stored in the temporary directory, not in the repository."""

import os
import threading
from collections.abc import Iterable

from jitrisk.git.repo import Repo, encode_lines


def write_blobs(repo: Repo, contents: Iterable[bytes]) -> list[str]:
    """Write each of `contents` as a blob, and return the blob ids in the same order."""
    paths = []
    for index, content in enumerate(contents):
        path = os.path.join(repo.ensure_temp_directory(), f"text{threading.get_ident()}-{index}")
        with open(path, "wb") as file:
            file.write(content)
        paths.append(path)
    if not paths:
        return []
    output = repo.run("hash-object", "-w", "--no-filters", "--stdin-paths", input=encode_lines(paths))
    return output.decode().split()
