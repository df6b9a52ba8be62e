"""Run a backtest: select the commits, label them and replay their rankings."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice, pairwise

import pandas as pd

from jitrisk.checks.runner import run_checks
from jitrisk.concurrency.forks import run_in_parallel
from jitrisk.diagnostics import MissingHistory
from jitrisk.diff.reader import MAX_FILES, read_changes
from jitrisk.diff.source_files import is_source_file
from jitrisk.errors import JitriskError
from jitrisk.evaluation.labels import DefectLabels, match_label_paths, read_labels
from jitrisk.evaluation.replay import COLUMNS, ReplayedChange
from jitrisk.evaluation.workers import replay_in_parallel
from jitrisk.features.context import AnalysisContext
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo, encode_lines
from jitrisk.history import szz
from jitrisk.history.clock import SECONDS_PER_DAY
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking import messages
from jitrisk.reporters.text_tables import track_progress
from jitrisk.settings import Settings
from jitrisk.text import decode, encode
lazy from jitrisk.history.szz import pydriller_labeller

_MAX_NOTICE_CHECK_COMMITS = 100
_TEXT_COLUMNS = ("commit", "path", "unit", "level")


class BacktestOptions(NamedTuple):
    max_commits: int
    gap_days: int
    """The minimum age of a replayed commit, in days, so that its defects have had time to be fixed."""
    fix_rules: szz.FixRules
    labeller: str = "jitrisk"
    labels_path: str | None = None
    """A labels file. If it is set, `gap_days`, `fix_rules` and `labeller` are ignored."""
    include_paper_models: bool = True
    min_timestamp: float = -math.inf
    max_timestamp: float = math.inf

    def is_in_date_range(self, node: CommitNode) -> bool:
        return self.min_timestamp <= node.timestamp <= self.max_timestamp


class LabeledHistory(NamedTuple):
    """The defect labels, and the changes that they cover."""

    labels: DefectLabels
    commits: list[CommitNode]
    """The non-merge commits to replay, newest first."""
    merges: list[CommitNode]
    too_recent_count: int
    """The number of commits that are younger than `gap_days`."""
    fix_counts: dict[str, int]
    """The number of fixes that each source identified."""
    warnings: list[str]


class NoticeCounts(NamedTuple):
    """How many of the latest mainline commits have a notice, and how many were checked."""

    with_notices: int
    checked: int


class BacktestResult(NamedTuple):
    head: str
    history: LabeledHistory
    table: pd.DataFrame
    """One row per source file of each commit, then of each merge, with `replay.COLUMNS` and two baselines."""
    replayed: list[ReplayedChange]
    """The non-merge commits that have rows in `table`, newest first."""
    replayed_merges: list[ReplayedChange]
    settings: Settings
    notice_counts: NoticeCounts
    fix_subjects: dict[str, str]
    """By commit id, the subject of each fix that blames at least one line."""
    unranked_defect_count: int
    """The number of defective source file changes without a row, such as generated files and pure renames."""
    warnings: list[str]


def run_backtest(repo: Repo, settings: Settings, options: BacktestOptions) -> BacktestResult:
    """Label the history of HEAD, and rank each selected commit and merge from the history before it."""
    head = _require_head(repo)
    repo.ensure_temp_directory()  # One that a forked process created would not be removed.
    with run_in_parallel(lambda: _count_notices(repo, settings, head)) as wait_for_notice_counts:
        nodes, history = label_history(repo, settings, options)
        notice_counts = wait_for_notice_counts()
    selected_ids = {node.id for node in history.commits + history.merges}
    selected_nodes = [node for node in nodes if node.id in selected_ids]
    replay = replay_in_parallel(repo, settings, selected_nodes, history.labels, options.include_paper_models)
    changes = {
        change.id: change for change in track_progress(replay, "Replaying commits", len(selected_nodes))
    }
    table = _build_table([*changes[node.id].rows for node in history.commits + history.merges])

    missing_history = MissingHistory.SHALLOW if repo.shallow_commits else MissingHistory.NONE
    for change in changes.values():
        missing_history |= change.missing_history
    diagnostics = (*settings.diagnostics, *missing_history)
    fix_ids = {defect.fix for defects in history.labels.defects_by_commit.values() for defect in defects}
    return BacktestResult(
        head=head,
        history=history,
        table=table,
        replayed=[changes[node.id] for node in history.commits if changes[node.id].rows],
        replayed_merges=[changes[node.id] for node in history.merges if changes[node.id].rows],
        settings=settings,
        notice_counts=notice_counts,
        fix_subjects=_read_subjects(repo, fix_ids),
        unranked_defect_count=_count_unranked_defects(history, table, settings),
        warnings=[*map(messages.format_diagnostic, diagnostics), *history.warnings],
    )


def label_history(
    repo: Repo, settings: Settings, options: BacktestOptions
) -> tuple[list[CommitNode], LabeledHistory]:
    """Return all commits of HEAD, newest first, and the labels of those that `options` selects."""
    nodes = szz.list_commits(repo, _require_head(repo))
    if options.labels_path:
        return nodes, _label_from_file(repo, nodes, options.labels_path, options)
    return nodes, _label_from_fixes(repo, nodes, settings, options)


def _require_head(repo: Repo) -> str:
    if head := repo.resolve_commit("HEAD"):
        return head
    raise JitriskError("this branch has no commits yet. Run the backtest on a branch that has commits.")


def _label_from_file(
    repo: Repo, nodes: list[CommitNode], labels_path: str, options: BacktestOptions
) -> LabeledHistory:
    """Read the labels from `labels_path`, and select the newest commits that it labels."""
    labels, read_warnings = read_labels(labels_path, [node.id for node in nodes])
    labeled_ids = {commit_id for commit_id, _ in labels.labeled_files or ()}
    candidates = filter(options.is_in_date_range, nodes)
    commits = [node for node in candidates if len(node.parents) == 1 and node.id in labeled_ids][
        : options.max_commits
    ]
    labels, path_warnings = match_label_paths(repo, labels_path, labels, commits)
    merges = list(filter(options.is_in_date_range, _find_mainline_merges(_truncate_history(nodes, commits))))
    return LabeledHistory(
        labels, commits, merges, too_recent_count=0, fix_counts={}, warnings=read_warnings + path_warnings
    )


def _label_from_fixes(
    repo: Repo, nodes: list[CommitNode], settings: Settings, options: BacktestOptions
) -> LabeledHistory:
    """Select the newest commits that are at least `options.gap_days` old, and label them with SZZ."""
    max_timestamp = nodes[0].timestamp - options.gap_days * SECONDS_PER_DAY if options.gap_days else math.inf
    non_merges = [node for node in nodes if len(node.parents) == 1 and options.is_in_date_range(node)]
    commits = [node for node in non_merges if node.timestamp <= max_timestamp][: options.max_commits]
    traced_nodes = _truncate_history(nodes, commits)
    label_commits = pydriller_labeller.label_commits if options.labeller == "pydriller" else szz.label_commits
    szz_labels = label_commits(
        repo,
        traced_nodes,
        options.fix_rules,
        path_filter=partial(is_source_file, settings=settings),
        track_progress=partial(track_progress, label="Blaming fixes"),
    )

    fix_counts = Counter(source for sources in szz_labels.sources_by_fix.values() for source in sources)
    warnings = []
    if szz_labels.has_missing_objects:
        warnings.append("this clone lacks some objects, so not all fixes could be traced.")
    if options.fix_rules.ids and traced_nodes and not fix_counts[szz.IDS]:
        warnings.append("no commit mentions any of the bug ids. Write them as the commit messages do.")
    defects_by_commit = defaultdict(list)
    for defect in szz_labels.list_defects():
        defects_by_commit[defect.commit].append(defect)
    fixes_by_file = {
        file: {blame.fix for blame in blames} for file, blames in szz_labels.blames_by_file.items()
    }
    return LabeledHistory(
        labels=DefectLabels(fixes_by_file, defects_by_commit=dict(defects_by_commit)),
        commits=commits,
        merges=[
            node
            for node in _find_mainline_merges(traced_nodes)
            if node.timestamp <= max_timestamp and options.is_in_date_range(node)
        ],
        too_recent_count=sum(node.timestamp > max_timestamp for node in non_merges),
        fix_counts=dict(sorted(fix_counts.items())),
        warnings=warnings,
    )


def _truncate_history(nodes: list[CommitNode], commits: list[CommitNode]) -> list[CommitNode]:
    """Return the prefix of `nodes` that ends with the oldest of `commits`. Both lists are newest first."""
    return nodes[: nodes.index(commits[-1]) + 1] if commits else []


def _find_mainline_merges(nodes: Sequence[CommitNode]) -> list[CommitNode]:
    """Return the merge commits on the first-parent chain of `nodes[0]`."""
    mainline: list[CommitNode] = []
    for node in nodes:
        if not mainline or mainline[-1].parents[:1] == [node.id]:
            mainline.append(node)
    return [node for node in mainline if len(node.parents) > 1]


def _build_table(rows: Sequence[tuple[object, ...]]) -> pd.DataFrame:
    """Build a data frame from `rows`, and add the baselines `path_order` and `fewest_lines`."""
    numeric_types = {name: float for name in COLUMNS if name not in _TEXT_COLUMNS}
    table = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(numeric_types)
    path_ranks = {path: rank for rank, path in enumerate(sorted(set(table["path"]), key=encode), 1)}
    column_index = COLUMNS.index("most_lines")
    table.insert(column_index, "path_order", -table["path"].map(path_ranks).astype(float))
    table.insert(column_index + 2, "fewest_lines", -table["churn"])
    return table


def _count_unranked_defects(history: LabeledHistory, table: pd.DataFrame, settings: Settings) -> int:
    """Count the defective source file changes of `history.commits` that have no row in `table`."""
    ranked_files = set(zip(table["commit"], table["path"], strict=True))
    unranked_files = history.labels.fixes_by_file.keys() - ranked_files
    commit_ids = {node.id for node in history.commits}
    return sum(
        commit_id in commit_ids and is_source_file(path, settings) for commit_id, path in unranked_files
    )


def _read_subjects(repo: Repo, commit_ids: set[str]) -> dict[str, str]:
    """Return the subject line of each of `commit_ids`."""
    if not commit_ids:
        return {}
    output = repo.run("rev-list", "--no-walk", "--format=%s", "--stdin", input=encode_lines(commit_ids))
    # Each commit has a header line, "commit <id>", followed by its subject, unless that is empty.
    return {
        commit_id: subject
        for header, subject in pairwise(decode(output).split("\n"))
        if (commit_id := header.removeprefix("commit ")) in commit_ids
    }


def _count_notices(repo: Repo, settings: Settings, head: str) -> NoticeCounts:
    """Run the checks on the latest mainline commits only, since each change costs several git processes.

    Notices need no labels, so `gap_days` does not apply.
    """
    with AnalysisContext(repo, settings) as context:
        mainline = islice(context.timeline.walk(head, _MAX_NOTICE_CHECK_COMMITS), _MAX_NOTICE_CHECK_COMMITS)
        commit_ranges = [
            commit_range
            for commit_range in mainline
            if commit_range.base and sum(len(commit.files) for commit in commit_range.commits) <= MAX_FILES
        ]
        changes = read_changes(repo, commit_ranges, settings, cache=context.cache)
        count = sum(bool(run_checks(repo, context.cache, change, settings).notices) for change in changes)
        return NoticeCounts(with_notices=count, checked=len(commit_ranges))
