"""Matches the paths in a tool's report with the repository's files.

A report's path and the tracked path end alike, and differ in their prefixes: `/ci/build/src/a.py` and `src/a.py`,
or `com/acme/A.java` and `core/src/main/java/com/acme/A.java`. Such a pair of prefixes is a *mapping*. The paths of
one report share a few mappings, so a mapping that explains more of them is preferred.
"""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import takewhile
from operator import eq

from jitrisk.named_tuple import NamedTuple

type _Components = tuple[str, ...]

_DEPENDENCY_DIRECTORIES = ("node_modules", "site-packages", "dist-packages")
_MAX_PARTIAL_MATCHES = 50
"""A suffix that more files share, such as `index.js`, is no evidence for any of them."""


class _Mapping(NamedTuple):
    report_prefix: _Components
    tracked_prefix: _Components


class _Candidate(NamedTuple):
    tracked_path: str
    mapping: _Mapping
    suffix_length: int


def get_file_name_key(path: str) -> str:
    """Return the file name of `path`, in the form in which names are compared."""
    return _normalize_spelling(path[max(path.rfind("/"), path.rfind("\\")) + 1 :])


def is_absolute(path: str) -> bool:
    """Return whether `path` is absolute on either POSIX or Windows."""
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]|file:/", path))


def _normalize_spelling(text: str) -> str:
    # Tools on Windows and macOS may change the case and the Unicode normalization of a path.
    return unicodedata.normalize("NFC", text).lower()


def _split_path(path: str) -> _Components:
    normalized_path = posixpath.normpath(_normalize_spelling(path).replace("\\", "/").removeprefix("file:"))
    return tuple(name for name in normalized_path.split("/") if name not in ("", ".", ".."))


class PathMatcher:
    """Matches reports with `tracked_paths`. `root` is the top directory of the work tree, if there is one."""

    def __init__(self, tracked_paths: Iterable[str], root: str | None) -> None:
        self._root = root
        self._paths_by_name = defaultdict(list)
        for path in tracked_paths:
            self._paths_by_name[get_file_name_key(path)].append(path)
        self.file_names = frozenset(self._paths_by_name)
        self._paths_by_suffix: dict[_Components, list[str]] = defaultdict(list)
        self._paths_by_components: dict[_Components, list[str]] = defaultdict(list)

    def match_paths(self, paths: Iterable[str], report_file: str) -> dict[str, list[str]]:
        """Map each of `paths`, from `report_file`, to its tracked path, or to several if it is ambiguous.

        A path that matches no tracked file is omitted.
        """
        candidates_by_path = {path: self._find_candidates(path) for path in paths}
        selector = _CandidateSelector(candidates_by_path, list(self._list_likely_prefixes(report_file)))
        matches = {path: selector.select(path, candidates) for path, candidates in candidates_by_path.items()}
        return {path: tracked_paths for path, tracked_paths in matches.items() if tracked_paths}

    def _list_likely_prefixes(self, report_file: str) -> Iterator[_Components]:
        """Yield the directories in which the tool may have run: those above the report, nearest first."""
        if self._root:
            directory = os.path.relpath(os.path.dirname(os.path.realpath(report_file)), self._root)
            components = () if directory.split(os.sep)[0] == ".." else _split_path(directory)
            yield from (components[:length] for length in range(len(components), 0, -1))

    def _find_candidates(self, path: str) -> list[_Candidate]:
        components = _split_path(path)
        if not components or components[-1] not in self.file_names:
            return []
        self._index_files_named(components[-1])
        root = _split_path(self._root) if self._root and is_absolute(path) else None
        is_inside_root = root is not None and components[: len(root)] == root
        if is_inside_root and (exact_paths := self._paths_by_components.get(components[len(root or ()) :])):
            return [_create_candidate(components, tracked_path) for tracked_path in exact_paths]

        suffixes = [components[index:] for index in range(len(components))]
        if indexes := [index for index, name in enumerate(components) if name in _DEPENDENCY_DIRECTORIES]:
            # An installed copy of the project's own package matches by its whole import path.
            import_path = components[indexes[-1] + 1 :]
            if len(import_path) < 2:
                return []
            components, tracked_paths = import_path, self._paths_by_suffix.get(import_path, [])
        elif is_inside_root and os.path.exists(path):
            return []  # An untracked file, such as a generated one.
        else:
            tracked_paths = [
                tracked_path
                for suffix in suffixes
                for tracked_path in self._paths_by_components.get(suffix, ())
            ]
            suffix = next(suffix for suffix in suffixes if suffix in self._paths_by_suffix)
            if suffix == components or len(self._paths_by_suffix[suffix]) <= _MAX_PARTIAL_MATCHES:
                tracked_paths += self._paths_by_suffix[suffix]
        return [_create_candidate(components, tracked_path) for tracked_path in dict.fromkeys(tracked_paths)]

    def _index_files_named(self, name: str) -> None:
        """Index the tracked files called `name`. Most of a large repository's files are in no report."""
        for path in self._paths_by_name.pop(name, ()):
            components = _split_path(path)
            self._paths_by_components[components].append(path)
            for index in range(len(components)):
                self._paths_by_suffix[components[index:]].append(path)


def _create_candidate(components: _Components, tracked_path: str) -> _Candidate:
    tracked_components = _split_path(tracked_path)
    length = len(
        list(takewhile(bool, map(eq, reversed(components), reversed(tracked_components), strict=False)))
    )
    return _Candidate(tracked_path, _Mapping(components[:-length], tracked_components[:-length]), length)


class _CandidateSelector:
    """Chooses among the candidates of each path, by how well their mappings explain the whole report."""

    def __init__(
        self, candidates_by_path: Mapping[str, list[_Candidate]], likely_prefixes: list[_Components]
    ) -> None:
        self._likely_prefixes = likely_prefixes
        self._paths_by_mapping: dict[_Mapping, set[str]] = defaultdict(set)
        for path, candidates in candidates_by_path.items():
            for candidate in candidates:
                self._paths_by_mapping[candidate.mapping].add(path)
        self._max_count_by_prefix: dict[_Components, int] = defaultdict(int)
        for (report_prefix, _), paths in self._paths_by_mapping.items():
            self._max_count_by_prefix[report_prefix] = max(
                self._max_count_by_prefix[report_prefix], len(paths)
            )
        self._max_count = max(self._max_count_by_prefix.values(), default=0)
        self._is_dominated = cache(self._compare_mappings)

    def select(self, path: str, candidates: list[_Candidate]) -> list[str]:
        candidates = list(filter(self._is_plausible, candidates))
        if not candidates[1:]:
            return [candidate.tracked_path for candidate in candidates]
        best_mapping = max(candidates, key=self._count_paths).mapping
        candidates = [
            candidate for candidate in candidates if not self._is_dominated(candidate.mapping, best_mapping)
        ]
        preferences = [self._compute_preference(path, candidate) for candidate in candidates]
        best_preference = max(preferences)
        return sorted(
            candidate.tracked_path
            for candidate, preference in zip(candidates, preferences, strict=True)
            if preference == best_preference
        )

    def _count_paths(self, candidate: _Candidate) -> int:
        return len(self._paths_by_mapping[candidate.mapping])

    def _compare_mappings(self, mapping: _Mapping, other: _Mapping) -> bool:
        """Return whether `other` explains every path that `mapping` does, and more."""
        return self._paths_by_mapping[mapping] < self._paths_by_mapping[other]

    def _is_plausible(self, candidate: _Candidate) -> bool:
        report_prefix, tracked_prefix = candidate.mapping
        path_count = self._count_paths(candidate)
        # The path is inside a directory that is mapped differently, so it is a generated or copied file.
        if any(
            self._max_count_by_prefix.get(report_prefix[:length], 0) > path_count
            for length in range(1, len(report_prefix))
        ):
            return False
        if candidate.suffix_length > 1 or path_count > 1 or tracked_prefix in self._likely_prefixes:
            return True
        # Only the file name is equal, as it may be for any system header.
        if report_prefix and tracked_prefix:
            return False
        return self._max_count == 1 or not (report_prefix or tracked_prefix)

    def _compute_preference(self, path: str, candidate: _Candidate) -> tuple[int, ...]:
        """Prefer a directory above the report, then the repository's root, and then the same spelling."""
        tracked_prefix = candidate.mapping.tracked_prefix
        is_likely = tracked_prefix in self._likely_prefixes
        return (
            len(tracked_prefix) if is_likely else 0,
            0 if tracked_prefix else candidate.suffix_length,
            path.endswith(posixpath.basename(candidate.tracked_path)),
        )
