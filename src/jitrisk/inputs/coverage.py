"""Reads coverage reports, and returns the lines of the changed files that no test ran."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from jitrisk.diagnostics import AmbiguousReportPath
from jitrisk.errors import JitriskError
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.inputs.coverage_formats import parse_coverage
from jitrisk.inputs.coverage_lines import SourceLines
from jitrisk.inputs.coverage_records import CoverageReport, FileRecord
from jitrisk.inputs.path_matching import PathMatcher, get_file_name_key, is_absolute
from jitrisk.inputs.report_files import open_report
from jitrisk.inputs.source_versions import SourceVersion
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_GO_MODULE_DIRECTIVE = re.compile(r'(?m)^\s*module\s+"?([^\s"]+)')


class ChangedSource(NamedTuple):
    """What the reader needs to know about a changed file in order to recognize a report on its old version."""

    old_blob: str | None
    added_lines: frozenset[int]
    new_functions: Sequence[range]
    """The functions all of whose lines were added."""


class CoverageResult(NamedTuple):
    uncovered_lines: dict[str, set[int]]
    """For each changed file that a report lists, the head's lines of code that ran in no test."""
    ambiguous_paths: list[AmbiguousReportPath]


class CoverageReader:
    """Reads the coverage of `changed_files`. `versions` are those that tests may have run on, likeliest first."""

    def __init__(
        self,
        repo: Repo,
        changed_files: Mapping[str, ChangedSource],
        versions: Sequence[SourceVersion],
        matcher: PathMatcher,
    ) -> None:
        self._repo = repo
        self._changed_files = changed_files
        self._versions = versions
        self._matcher = matcher
        self._ambiguous_paths: list[AmbiguousReportPath] = []

    def read_reports(self, report_files: Iterable[str]) -> CoverageResult:
        """Merge `report_files`: a line is covered if any of them says so."""
        covered_lines: dict[str, set[int]] = defaultdict(set)
        listed_lines: dict[str, set[int]] = defaultdict(set)
        for report_file in report_files:
            records = self._read_records(report_file)
            version, sources = self._select_version(records)
            for path, record in records:
                if path in sources:
                    covered, listed = map(
                        version.line_maps[path].map_lines, sources[path].select_lines(record)
                    )
                    self._check_not_stale(report_file, path, record, sources[path], listed)
                    covered_lines[path] |= covered
                    listed_lines[path] |= listed
        uncovered_lines = {path: lines - covered_lines[path] for path, lines in listed_lines.items()}
        return CoverageResult(uncovered_lines, self._ambiguous_paths)

    def _read_records(self, report_file: str) -> list[tuple[str, FileRecord]]:
        """Return each nonempty record of a changed file, with its tracked path."""
        report = CoverageReport(self._matcher.file_names, set(map(get_file_name_key, self._changed_files)))
        with open_report(report_file, "coverage report") as blocks:
            parse_coverage(blocks, report)
        matches = self._match_paths(report, report_file, report.source_roots)
        if report.source_roots and not matches:  # A container's root need not resemble the repository's.
            matches = self._match_paths(report, report_file, [])
        if not matches:
            raise JitriskError(
                f"the coverage report {report_file} matches no tracked file. Its first path is "
                f"{report.first_path}. Pass a report on this repository's source files, not on compiled ones."
            )

        records = []
        for report_path, paths in matches.items():
            record = report.records[report_path]
            if record and not self._changed_files.keys().isdisjoint(paths):
                if paths[1:]:
                    self._ambiguous_paths.append(
                        AmbiguousReportPath(report_file, report_path, paths, is_coverage=True)
                    )
                else:
                    records.append((paths[0], record))
        return records

    def _match_paths(
        self, report: CoverageReport, report_file: str, source_roots: Sequence[str]
    ) -> dict[str, list[str]]:
        """Map each path of `report` to the tracked paths that it may mean under any of `source_roots`."""
        if report.has_import_paths:
            alternatives = {path: [self._resolve_import_path(path)] for path in report.records}
        else:
            alternatives = {
                path: [f"{root}/{path}" if root else path for root in source_roots]
                if source_roots and not is_absolute(path)
                else [path]
                for path in report.records
            }
        matches = self._matcher.match_paths(
            {alternative for paths in alternatives.values() for alternative in paths}, report_file
        )
        tracked_paths = {
            report_path: sorted({tracked_path for path in paths for tracked_path in matches.get(path, ())})
            for report_path, paths in alternatives.items()
        }
        return {report_path: paths for report_path, paths in tracked_paths.items() if paths}

    def _resolve_import_path(self, path: str) -> str:
        """Return `path` with the name of its Go module, if that is tracked, replaced by the module's directory."""
        module = path
        while module := module.rpartition("/")[0]:
            if len(directories := self._go_module_directories.get(module, ())) == 1:
                return posixpath.join(*directories, path.removeprefix(module + "/"))
        return path

    @cached_property
    def _go_module_directories(self) -> dict[str, list[str]]:
        tracked_blobs = self._versions[0].tracked_blobs
        blobs = {path: blob for path, blob in tracked_blobs.items() if posixpath.basename(path) == "go.mod"}
        directories_by_module = defaultdict(list)
        for path, content in self._read_files(blobs).items():
            if match := _GO_MODULE_DIRECTIVE.search(decode(content)):
                directories_by_module[match[1]].append(posixpath.dirname(path))
        return directories_by_module

    def _read_files(self, blobs: Mapping[str, str]) -> dict[str, bytes]:
        """Return the content of each of `blobs` by path, omitting those that are missing or too large."""
        sizes = objects.get_blob_sizes(self._repo, set(blobs.values()))
        paths = [
            path for path, blob in blobs.items() if blob in sizes and sizes[blob] <= objects.MAX_FILE_BYTES
        ]
        return dict(zip(paths, objects.read_blobs(self._repo, [blobs[path] for path in paths]), strict=True))

    def _select_version(
        self, records: Sequence[tuple[str, FileRecord]]
    ) -> tuple[SourceVersion, dict[str, SourceLines]]:
        """Return the first of the versions that `records` fit best, with its source of each of their files."""
        candidates = []
        for version in self._versions:
            contents = self._read_files(
                {path: version.blobs[path] for path, _ in records if path in version.blobs}
            )
            sources = {path: SourceLines(path, content) for path, content in contents.items()}
            mismatch_count = sum(
                sources[path].find_mismatch(record).line_count for path, record in records if path in sources
            )
            candidates.append((mismatch_count, version, sources))
            if not mismatch_count:
                break
        return min(candidates, key=lambda candidate: candidate[0])[1:]

    def _check_not_stale(
        self, report_file: str, path: str, record: FileRecord, source: SourceLines, listed_lines: set[int]
    ) -> None:
        """Raise `JitriskError` if `record` evidently describes another version of `path` than `source`."""
        changed_file = self._changed_files[path]
        mismatch = source.find_mismatch(record)
        description = mismatch.description
        if not description and listed_lines and listed_lines.isdisjoint(changed_file.added_lines):
            # Code that is appended to a file shifts no line.
            last_line = max(listed_lines)
            appended_functions = [lines for lines in changed_file.new_functions if lines.start > last_line]
            if function_lines := next(filter(source.requires_entry, appended_functions), None):
                description = f"it has no entry for the new function at line {function_lines.start:,}"
        if description and (mismatch.is_conclusive or self._matches_old_version(path, record)):
            raise JitriskError(
                f"the coverage report {report_file} is stale or from another commit: for {path}, {description}. "
                "Run the tests again on the ranked commit, or add --worktree if they ran on uncommitted changes."
            )

    def _matches_old_version(self, path: str, record: FileRecord) -> bool:
        old_blob = self._changed_files[path].old_blob
        contents = self._read_files({path: old_blob} if old_blob else {})
        return path in contents and not SourceLines(path, contents[path]).find_mismatch(record).line_count
