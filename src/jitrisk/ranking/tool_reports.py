"""Applies the coverage and SARIF reports that the user names to a finished ranking."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from jitrisk.diagnostics import AmbiguousReportPath, Diagnostic, ReportUnmatched
from jitrisk.git.repo import Repo
from jitrisk.inputs.coverage import ChangedSource, CoverageReader
from jitrisk.inputs.report_files import expand_patterns, open_report
from jitrisk.inputs.source_versions import SourceVersion, create_path_matcher, is_merge_of
from jitrisk.ranking.coverage import apply_coverage
from jitrisk.ranking.findings import Finding, apply_findings
from jitrisk.ranking.results import Ranking
from jitrisk.settings import Settings
lazy from jitrisk.inputs.sarif import SarifReport


def apply_tool_reports(repo: Repo, ranking: Ranking, head: str, settings: Settings) -> Ranking:
    """Return `ranking`, of the commit `head`, with the reports that `settings` names."""
    commits = ["HEAD", head] if is_merge_of(repo, "HEAD", head) else [head]
    reports = ToolReports(repo, ranking, commits, repo.root)
    return reports.add_findings(reports.add_coverage(ranking, settings.coverage), settings.findings)


class ToolReports:
    """Reads reports for `ranking`. The tools ran in the work tree `root`, on one of `commits`, likeliest first.

    The methods take `ranking` or a result of theirs, and paths or globs. An unusable report raises `JitriskError`.
    """

    def __init__(self, repo: Repo, ranking: Ranking, commits: Sequence[str], root: str | None) -> None:
        self._repo = repo
        ranked_paths = {file.path for file in ranking.files}
        self._files = {file.path: file for file in ranking.change.files if file.path in ranked_paths}
        head_blobs = {path: file.blob for path, file in self._files.items() if file.blob}
        self._versions = [SourceVersion(repo, commit, head_blobs) for commit in commits]
        self._matcher = create_path_matcher(self._versions, root)
        self._added_lines: dict[str, list[int]] = defaultdict(list)
        for chunk in ranking.plan:
            self._added_lines[chunk.path] += chunk.added_lines
        for lines in self._added_lines.values():
            lines.sort()

    def add_coverage(self, ranking: Ranking, patterns: Sequence[str]) -> Ranking:
        if not patterns:
            return ranking
        reader = CoverageReader(self._repo, self._describe_sources(ranking), self._versions, self._matcher)
        result = reader.read_reports(expand_patterns(patterns))
        # Another report may settle the coverage of every file that a path could mean.
        ambiguous_paths = [
            item
            for item in result.ambiguous_paths
            if any(path in self._files and path not in result.uncovered_lines for path in item.tracked_paths)
        ]
        return apply_coverage(ranking.add_diagnostics(ambiguous_paths), result.uncovered_lines)

    def _describe_sources(self, ranking: Ranking) -> dict[str, ChangedSource]:
        functions = defaultdict(set)
        for chunk in ranking.plan:
            if chunk.function_lines:
                functions[chunk.path].add(chunk.function_lines)
        sources = {}
        for path, file in self._files.items():
            added_lines = frozenset(self._added_lines[path])
            new_functions = sorted(filter(added_lines.issuperset, functions[path]), key=min)
            sources[path] = ChangedSource(file.old_blob, added_lines, new_functions)
        return sources

    def add_findings(self, ranking: Ranking, patterns: Sequence[str]) -> Ranking:
        level_indexes: dict[Finding, int] = {}
        for report_file in expand_patterns(patterns):
            with open_report(report_file, "findings report") as blocks:
                report = SarifReport(blocks)
                paths, diagnostics = self._match_result_paths(report, report_file)
                ranking = ranking.add_diagnostics(diagnostics)
                for result in report.iter_results():
                    path = paths.get(result.path)
                    if path and (line := self._find_added_line(path, result.lines)):
                        level_indexes[Finding(path, line, result.tool_name, result.text)] = result.level_index
        findings = sorted(level_indexes, key=lambda finding: (level_indexes[finding], finding.line))
        return apply_findings(ranking, findings)

    def _match_result_paths(
        self, report: SarifReport, report_file: str
    ) -> tuple[dict[str, str], list[Diagnostic]]:
        """Return the changed file for each path of `report` that means one, and the problems with its paths."""
        report_paths = list(dict.fromkeys(result.path for result in report.iter_results()))
        matches = self._matcher.match_paths(report_paths, report_file)
        if report_paths and not matches:
            return {}, [ReportUnmatched(report_file, report_paths[0])]
        changed_paths = {}
        diagnostics: list[Diagnostic] = []
        for report_path, paths in matches.items():
            if any(path in self._versions[0].line_maps for path in paths):
                if paths[1:]:
                    diagnostics.append(AmbiguousReportPath(report_file, report_path, paths))
                else:
                    changed_paths[report_path] = paths[0]
        return changed_paths, diagnostics

    def _find_added_line(self, path: str, lines: range) -> int | None:
        """Return the head's first added line among `lines`, which are those of the likeliest version."""
        line_map, added_lines = self._versions[0].line_maps[path], self._added_lines[path]
        if not (first_line := line_map.map_line(lines.start)):
            return None
        last_line = line_map.map_line(lines.stop - 1) or first_line
        index = bisect_left(added_lines, first_line)
        return added_lines[index] if index < len(added_lines) and added_lines[index] <= last_line else None
