"""The defect labels of a backtest, and reading them from a user's `--labels` file."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from jitrisk.errors import JitriskError
from jitrisk.git import log
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo
from jitrisk.history.file_history import FileRevision
from jitrisk.history.szz import Defect
from jitrisk.history.timeline import CommitRange
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import format_count
lazy from jitrisk.tables.read import read_table

CommitPath = tuple[str, str]
"""A commit id and a path, which identify one file change."""

_MIN_COMMIT_ID_LENGTH = 7
_COMMIT_ID_PATTERN = re.compile(f"[0-9a-f]{{{_MIN_COMMIT_ID_LENGTH},64}}")


class DefectLabels(NamedTuple):
    """Labels from jitrisk's SZZ, from PyDriller's, or from a file."""

    fixes_by_file: Mapping[CommitPath, Collection[str]]
    """The defective file changes, each with the ids of its fixes. A labels file gives no fix ids."""
    labeled_files: Collection[CommitPath] | None = None
    """The file changes that have a label, or None if all do."""
    defects_by_commit: Mapping[str, Sequence[Defect]] = frozendict()
    """Each commit's defects, with their lines. Empty for a labels file."""

    def get_label(
        self, commit_range: CommitRange, path: str, revisions: Sequence[FileRevision]
    ) -> bool | None:
        """Return whether the change to `path` in a commit or merge is defective, or None if it is unlabelled.

        `revisions` are the file's commits within `commit_range`. A defect whose fixes are all within
        `commit_range` does not count, since it was fixed before the merge.
        """
        net_change = commit_range.head, path
        commit_changes = {(revision.commit.id, revision.path) for revision in revisions} or {net_change}
        if (
            self.labeled_files is not None
            and net_change not in self.labeled_files
            and not all(change in self.labeled_files for change in commit_changes)
        ):
            return None
        range_commit_ids = {commit.id for commit in commit_range.commits}
        for change in commit_changes | {net_change}:
            if change in self.fixes_by_file:
                fix_ids = self.fixes_by_file[change]
                if not fix_ids or not range_commit_ids.issuperset(fix_ids):
                    return True
        return False


def read_labels(labels_path: str, commit_ids: Collection[str]) -> tuple[DefectLabels, list[str]]:
    """Read a table with the columns `commit,path,buggy`. Return its labels for `commit_ids`, and warnings."""
    table = read_table(labels_path)
    abbreviations = [text.lower() for text in table.get_strings("commit")]
    paths = table.get_strings("path")
    values = table.get_numbers("buggy").tolist()
    ids_by_prefix = defaultdict(list)
    for commit_id in commit_ids:
        ids_by_prefix[commit_id[:_MIN_COMMIT_ID_LENGTH]].append(commit_id)

    def build_row_error(row_index: int, message: str) -> JitriskError:
        return JitriskError(f"{table.describe_row(row_index)}: {message}")

    labels: dict[CommitPath, bool] = {}
    unknown_commits = set()
    for row_index, (abbreviation, path, value) in enumerate(zip(abbreviations, paths, values, strict=True)):
        if not _COMMIT_ID_PATTERN.fullmatch(abbreviation):
            raise build_row_error(
                row_index,
                f"invalid `commit` '{abbreviation[:70]}': expected {_MIN_COMMIT_ID_LENGTH} to 64 hex digits.",
            )
        if not path:
            raise build_row_error(row_index, "`path` is empty. Fill in the cell, or remove the row.")
        if math.isnan(value):
            continue
        if value not in (0, 1):
            raise build_row_error(row_index, f"invalid `buggy` {value:g}: expected 1, 0 or an empty cell.")
        candidates = ids_by_prefix.get(abbreviation[:_MIN_COMMIT_ID_LENGTH], ())
        matches = [commit_id for commit_id in candidates if commit_id.startswith(abbreviation)]
        if len(matches) > 1:
            raise build_row_error(
                row_index, f"`commit` '{abbreviation}' is ambiguous. Use the full commit id."
            )
        if not matches:
            unknown_commits.add(abbreviation)
        elif labels.setdefault((matches[0], path), bool(value)) != value:
            raise build_row_error(
                row_index, f"an earlier row has the opposite label for {path}. Remove one of the rows."
            )
    if not labels:
        raise JitriskError(
            f"{table.name} labels no commit of this branch. "
            "Check that the file is for this repository, and fetch its commits."
        )

    warnings = list(table.warnings)
    if any(is_empty := [math.isnan(value) for value in values]):
        warnings.append(
            f"buggy is empty in {table.describe_rows(is_empty)}. Such a file is left out; write 0 if it is clean."
        )
    if unknown_commits:
        commits_text = format_count(len(unknown_commits), "commit")
        warnings.append(f"{table.name} names {commits_text} that this branch does not have.")
    return _build_defect_labels(labels), warnings


def match_label_paths(
    repo: Repo, labels_path: str, labels: DefectLabels, commits: Sequence[CommitNode]
) -> tuple[DefectLabels, list[str]]:
    """Convert the paths in `labels` to git's spelling, for `commits`. Return the labels, and warnings.

    A path that its commit did not change gives a warning, so that a misspelled label is not silently dropped.
    If no path of `commits` matches, raise `JitriskError`.
    """
    changed_paths = {
        diff.id: {path for entry in diff.entries for path in (entry.path, entry.old_path) if path}
        for diff in log.iter_diffs(repo, [(None, node.id) for node in commits])
        if diff
    }
    git_paths = {
        (commit_id, _normalize_path(path)): path
        for commit_id, paths in changed_paths.items()
        for path in sorted(paths)
    }
    matched_labels: dict[CommitPath, bool] = {}
    unmatched = []
    for commit_id, path in labels.labeled_files or ():
        needs_lookup = commit_id in changed_paths and path not in changed_paths[commit_id]
        git_path = git_paths.get((commit_id, _normalize_path(path))) if needs_lookup else path
        if git_path:
            matched_labels[commit_id, git_path] = (commit_id, path) in labels.fixes_by_file
        else:
            unmatched.append(f"{path} in {commit_id[:10]}")
    if not unmatched:
        return _build_defect_labels(matched_labels), []
    files_text = format_count(len(unmatched), "file")
    message = f"{labels_path} labels {files_text} that the commit did not change, such as {unmatched[0]}."
    if not any(commit_id in changed_paths for commit_id, _ in matched_labels):
        raise JitriskError(f"{message} Write paths as `git show --name-only` does.")
    return _build_defect_labels(matched_labels), [message]


def _normalize_path(path: str) -> str:
    """Normalize surrounding whitespace, Windows separators, a leading "./" and macOS's decomposed Unicode."""
    return unicodedata.normalize("NFC", path.strip().replace("\\", "/").removeprefix("./"))


def _build_defect_labels(labels: Mapping[CommitPath, bool]) -> DefectLabels:
    return DefectLabels({file: () for file, is_defective in labels.items() if is_defective}, labels)
