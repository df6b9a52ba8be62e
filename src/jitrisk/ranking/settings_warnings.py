"""Finds settings that have no effect: a pattern that matches no file, and a config file below the top."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from jitrisk.diagnostics import Diagnostic, NestedConfigFiles, UnmatchedPattern
from jitrisk.diff.classification import classify_by_path
from jitrisk.diff.reader import Change
from jitrisk.features.context import AnalysisContext
from jitrisk.git import objects
from jitrisk.git.repo import GitError, Repo
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import CONFIG_FILE_NAMES
from jitrisk.storage.cache import Cache

_NESTED_CONFIG_SUFFIXES = tuple(f"/{name}" for name in CONFIG_FILE_NAMES)


class _TreeSummary(NamedTuple):
    """What the warnings need to know about the files of `commit`, as plain values for the cache."""

    commit: str
    match_counts: dict[str, int]
    """By regular expression, the number of paths that match it."""
    nested_config_paths: set[str]

    def count_paths(self, paths: Iterable[str], increment: int) -> None:
        """Record that `paths` were added, if `increment` is 1, or deleted, if it is -1."""
        paths = list(paths)
        for regex in self.match_counts:
            self.match_counts[regex] += increment * sum(map(bool, map(re.compile(regex).search, paths)))
        self.nested_config_paths.symmetric_difference_update(_select_nested_configs(paths))


def find_ineffective_settings(context: AnalysisContext, revision: str, change: Change) -> list[Diagnostic]:
    """Return the warnings for `context.settings`. A file counts as tracked if `revision` or `change` has it."""
    repo, settings = context.repo, context.settings
    patterns = [
        (key, text, regex)
        for key, path_patterns in (("critical", settings.critical), ("ignore", settings.ignore))
        for text, (regex, _) in zip(path_patterns.texts, path_patterns.rules, strict=False)
    ]
    try:
        summary = _summarize_tree(repo, context.cache, revision, sorted({regex for _, _, regex in patterns}))
    except GitError:  # A partial clone may lack the trees.
        return []

    changed_paths = [file.path for file in change.files]
    diagnostics: list[Diagnostic] = [
        UnmatchedPattern(key, text)
        for key, text, regex in patterns
        if not summary.match_counts[regex] and not any(re.search(regex, path) for path in changed_paths)
    ]
    nested_paths = summary.nested_config_paths.union(
        _select_nested_configs(file.path for file in change.files if file.blob), _iter_nearby_configs(repo)
    )
    nested_paths -= {file.path for file in change.files if not file.blob}
    # A file among tests, examples or vendored code belongs to another project. `ignore` silences the others.
    if paths := sorted(path for path in nested_paths if not classify_by_path(path, settings)):
        diagnostics.append(NestedConfigFiles(paths))
    return diagnostics


def _select_nested_configs(paths: Iterable[str]) -> set[str]:
    return {path for path in paths if path.endswith(_NESTED_CONFIG_SUFFIXES)}


def _iter_nearby_configs(repo: Repo) -> Iterator[str]:
    """Yield the config files in the working directory, which may be untracked, unless that is the top."""
    if repo.root and repo.prefix:
        paths = (repo.prefix + name for name in CONFIG_FILE_NAMES)
        yield from (path for path in paths if os.path.isfile(os.path.join(repo.root, path)))


def _summarize_tree(repo: Repo, cache: Cache, revision: str, regexes: Sequence[str]) -> _TreeSummary:
    """Return the summary of `revision`. Only the first call lists the tree: later ones apply a diff to its result."""
    commit = repo.resolve_commit(revision)
    summary = _TreeSummary(commit or "", dict.fromkeys(regexes, 0), set())
    if not commit:
        return summary
    key = cache.build_key_prefix("tree summary", regexes)
    cached = _TreeSummary._make(record) if (record := cache.get(key)) else None
    if cached and cached.commit == commit:
        return cached
    differences = None
    if cached:
        with suppress(GitError):  # The earlier commit may have been pruned.
            differences = objects.diff_paths(repo, cached.commit, commit)
    if cached and differences:
        summary = cached._replace(commit=commit)
        summary.count_paths(differences.added, 1)
        summary.count_paths(differences.deleted, -1)
    else:
        summary.count_paths(objects.iter_paths(repo, commit), 1)
    cache.put(key, tuple(summary))
    return summary
