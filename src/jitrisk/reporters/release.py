"""Renders the summary of a release, which precedes its ranked files in the terminal and in Markdown."""

from collections.abc import Callable

from jitrisk.ranking.results import ReleaseSummary
from jitrisk.reporters.columns import align_columns, format_markdown_table
from jitrisk.reporters.console import Console, truncate_to_width
from jitrisk.reporters.markdown_escaping import format_code_span
from jitrisk.text import format_count

_MAX_DIRECTORIES = 8
_MAX_COMMITS = 5
_NUMBER_COLUMNS = range(1, 5)


def render_terminal(release: ReleaseSummary, console: Console, *, show_all: bool) -> list[list[str]]:
    """Return the lines of each paragraph."""
    header, *rows = align_columns(_list_directory_rows(release, str, show_all=show_all), _NUMBER_COLUMNS)
    paragraphs = [[console.apply_style(header, "dim"), *rows]]
    if commit_rows := _list_commit_rows(release, str, show_all=show_all):
        lines = [truncate_to_width(f"  {line}", console.width) for line in align_columns(commit_rows, ())]
        paragraphs.append([console.apply_style(_format_commits_title(release, len(lines)), "bold"), *lines])
    return paragraphs


def render_markdown(release: ReleaseSummary, *, show_all: bool) -> list[str]:
    """Return the blocks of the summary."""
    directory_rows = _list_directory_rows(release, format_code_span, show_all=show_all)
    blocks = [format_markdown_table(directory_rows, _NUMBER_COLUMNS)]
    if commit_rows := _list_commit_rows(release, format_code_span, show_all=show_all):
        blocks.append(f"**{_format_commits_title(release, len(commit_rows))}**")
        blocks.append("\n".join(f"- {' · '.join(row)}" for row in commit_rows))
    return [*blocks, "**The whole release**"]


def _list_directory_rows(
    release: ReleaseSummary, escape: Callable[[str], str], *, show_all: bool
) -> list[list[str]]:
    """Return a header, and a row for each directory. Unless `show_all`, the least risky ones share a row."""
    directories = release.directories
    shown_count = (
        _MAX_DIRECTORIES - 1 if len(directories) > _MAX_DIRECTORIES and not show_all else len(directories)
    )
    groups = [(escape(directory.path), [directory]) for directory in directories[:shown_count]]
    if others := list(directories[shown_count:]):
        groups.append((f"{len(others):,} others", others))
    rows = [["Directory", "Risk", "Files", "High", "Lines"]]
    for name, group in groups:
        files = [file for directory in group for file in directory.files]
        rows.append(
            [
                name,
                f"{sum(directory.risk_share for directory in group):.0%}",
                f"{len(files):,}",
                f"{sum(file.flagged for file in files):,}",
                f"+{sum(file.added for file in files):,} -{sum(file.deleted for file in files):,}",
            ]
        )
    return rows


def _list_commit_rows(
    release: ReleaseSummary, escape: Callable[[str], str], *, show_all: bool
) -> list[list[str]]:
    return [
        [commit.id[:10], commit.label, f"+{commit.added:,} -{commit.deleted:,}", escape(commit.subject)]
        for commit in release.untested_commits[: None if show_all else _MAX_COMMITS]
    ]


def _format_commits_title(release: ReleaseSummary, shown_count: int) -> str:
    commits = f"{format_count(len(release.untested_commits), 'commit')} that changed code but no test file"
    return f"The riskiest of {commits}" if shown_count < len(release.untested_commits) else commits
