"""Assigns each file of a history an id that stays the same through renames."""

from collections.abc import Sequence
from itertools import count

from jitrisk.diff.reader import FileChange


def get_change_type(file: FileChange) -> str:
    """Return the `change_type` of `file`, which is one of `layout.CHANGE_TYPES`."""
    if not file.blob:
        return "DELETE"
    if not file.old_path:
        return "ADD"
    return "MODIFY" if file.old_path == file.path else "RENAME"


class FileIdTracker:
    """Tracks which file is at each path. Pass it the commits in order, parents first."""

    def __init__(self) -> None:
        self._unused_ids = count(1)
        # Removed paths keep their entries, because another branch may still change the file there.
        self._ids_by_path: dict[str, int] = {}
        self._removed_paths: set[str] = set()

    def assign_ids(self, files: Sequence[FileChange]) -> list[int]:
        """Return the id of each of `files`, which are the changed files of the next commit."""
        path_changes = [file for file in files if get_change_type(file) != "MODIFY"]
        self._removed_paths.update(file.old_path for file in path_changes if file.old_path)
        ids_in_use = {self._ids_by_path.get(file.old_path) for file in files if file.old_path}
        file_ids = [self._choose_id(file, ids_in_use) for file in files]
        for file, file_id in zip(files, file_ids, strict=True):
            self._ids_by_path[file.path] = file_id
        self._removed_paths.difference_update(file.path for file in path_changes if file.blob)
        return file_ids

    def _choose_id(self, file: FileChange, ids_in_use: set[int | None]) -> int:
        """Return the id of `file`. `ids_in_use` has the ids of the existing files that its commit changes."""
        existing_id = self._ids_by_path.get(file.old_path or file.path)
        # An addition at a path that already has a file is that same file, cherry-picked onto another branch.
        # It is a new file only if the path was removed, or if this commit changes the earlier file too.
        if not file.old_path and (file.path in self._removed_paths or existing_id in ids_in_use):
            existing_id = None
        return existing_id or next(self._unused_ids)
