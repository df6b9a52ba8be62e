"""Builds URLs of a merge request's files and commits on GitLab."""

from hashlib import sha1

from jitrisk.git import patches
from jitrisk.git.hunks import Hunk
from jitrisk.git.repo import Repo
from jitrisk.history import renames
from jitrisk.ranking.results import Ranking
from jitrisk.text import encode


class GitLabLinkBuilder:
    """GitLab's line anchors contain the old and the new line number, so the constructor diffs the files."""

    def __init__(self, project_url: str, merge_request_number: int, repo: Repo, ranking: Ranking) -> None:
        self._project_url = project_url
        self._diff_page_url = f"{project_url}/-/merge_requests/{merge_request_number}/diffs"
        [diff] = renames.list_diffs_with_renames(repo, [(ranking.base, ranking.head or "")])
        changed_paths = {file.path for file in ranking.files if file.added or file.deleted}
        entries = [entry for entry in (diff.entries if diff else ()) if entry.path in changed_paths]
        self._added_paths = {entry.path for entry in entries if not entry.old_blob}
        modified_entries = [entry for entry in entries if entry.old_blob]
        hunk_lists = patches.diff_blobs(repo, [(entry.old_blob, entry.blob) for entry in modified_entries])
        self._hunks_by_path = {
            entry.path: hunks for entry, hunks in zip(modified_entries, hunk_lists, strict=True)
        }

    def get_file_url(self, path: str, line: int = 0) -> str:
        file_url = f"{self._diff_page_url}#{sha1(encode(path), usedforsecurity=False).hexdigest()}"
        if line and path in self._added_paths:
            return f"{file_url}_0_{line}"
        if line and path in self._hunks_by_path:
            return f"{file_url}_{_map_to_old_line(self._hunks_by_path[path], line)}_{line}"
        return file_url

    def get_commit_url(self, commit: str) -> str:
        return f"{self._project_url}/-/commit/{commit}"


def _map_to_old_line(hunks: list[Hunk], new_line: int) -> int:
    """Return the old line number of `new_line`. For an added line, GitLab uses the next old line's number."""
    hunk = next((hunk for hunk in reversed(hunks) if hunk.start <= new_line), None)
    if hunk is None:
        return new_line
    offset_after_hunk = max(new_line - hunk.start - len(hunk.added), 0)
    return hunk.old_start + len(hunk.removed) + offset_after_hunk
