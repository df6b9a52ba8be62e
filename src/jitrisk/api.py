"""`jitrisk.rank`, the Python API of the `rank` command."""

import os
import posixpath
from collections.abc import Sequence
from typing import Literal

from jitrisk import config
from jitrisk.errors import JitriskError, format_suggestion
from jitrisk.git.repo import Repo
from jitrisk.git.target import resolve_target
from jitrisk.ranking.pipeline import rank_target
from jitrisk.ranking.results import Ranking
from jitrisk.settings import MODELS, ORDERS, REPORTED_TEST_COUNT, Settings
lazy from jitrisk.ranking.review import review_change
lazy from jitrisk.reviewer.selection import select_reviewer

type ReportFiles = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def rank(
    repository: str | os.PathLike[str] | None = None,
    revisions: str | None = None,
    *,
    base: str | None = None,
    staged: bool = False,
    worktree: bool = False,
    since: str | None = None,
    paths: Sequence[str] = (),
    model: Literal["wqs", "paper", "qs"] = "wqs",
    order: Literal["reading", "priority"] = "reading",
    commits: bool = True,
    tests: int = REPORTED_TEST_COUNT,
    cache: bool = True,
    coverage: ReportFiles = (),
    findings: ReportFiles = (),
    review: bool = False,
    reviewer_command: str | None = None,
    reviewer_url: str | None = None,
    reviewer_model: str | None = None,
) -> Ranking:
    """Rank a change as `jitrisk rank` does, with the settings in the repository's `.jitrisk.yml`.

    `revisions` is a commit or a range. By default, the current branch is compared with its base.
    With `since`, the result has only what the branch's patch has gained since that commit.
    `coverage` and `findings` are the paths of coverage and SARIF reports, relative to the working directory.
    `commits=False` skips measuring each commit of a range. `tests` is the most test files to suggest.
    With `review`, the reviewer that the `reviewer_` arguments or the environment name reads the change.
    Raise `JitriskError` if ranking is impossible.
    """
    if tests < 0:
        raise JitriskError(f"invalid `tests` {tests}: expected 0 or more.")
    reviewer_choices = reviewer_command, reviewer_url, reviewer_model
    if any(reviewer_choices) and not review:
        raise JitriskError("a reviewer is named, but nothing is sent unless you ask. Pass `review=True`.")
    reviewer = select_reviewer(*reviewer_choices) if review else None
    with Repo(repository) as repo:
        settings = load_settings(
            repo, paths=paths, model=model, order=order, cache=cache, coverage=coverage, findings=findings
        )
        target = resolve_target(repo, revisions, base=base, staged=staged, worktree=worktree, since=since)
        ranking = rank_target(
            repo, target, settings, include_commits=commits, include_release=commits, test_count=tests
        )
        return review_change(repo, ranking, settings, reviewer) if reviewer else ranking


def load_settings(
    repo: Repo,
    *,
    paths: Sequence[str] = (),
    model: str = "wqs",
    order: str = "reading",
    cache: bool = True,
    coverage: ReportFiles = (),
    findings: ReportFiles = (),
) -> Settings:
    """Return the settings of `repo`, overridden by the arguments."""
    _validate_choice("model", model, MODELS)
    _validate_choice("order", order, ORDERS)
    path_filters = {to_repository_path(repo, path) for path in ([paths] if isinstance(paths, str) else paths)}
    if "." in path_filters:
        path_filters.clear()
    settings = config.load_settings(repo)
    return settings._replace(
        paths=tuple(sorted(path_filters)),
        model=model,
        order=order,
        cache=cache,
        coverage=_list_files(coverage),
        findings=_list_files(findings),
    )


def _list_files(files: ReportFiles) -> tuple[str, ...]:
    return (
        (os.fspath(files),)
        if isinstance(files, str | os.PathLike)
        else tuple(os.fspath(file) for file in files)
    )


def _validate_choice(parameter: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise JitriskError(f"invalid `{parameter}` '{value}'. {format_suggestion(value, choices)}")


def to_repository_path(repo: Repo, path: str) -> str:
    """Convert `path`, absolute or relative to the working directory, to a path from the repository's root."""
    prefix = repo.prefix
    if os.path.isabs(path) and repo.root:
        prefix, path = "", os.path.relpath(os.path.realpath(path), repo.root)
    repository_path = posixpath.normpath(prefix + path.replace(os.sep, "/"))
    if repository_path.split("/")[0] in ("..", ""):
        raise JitriskError(f"{path} is outside the repository. Name a path inside it.")
    return repository_path
