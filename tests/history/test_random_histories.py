"""Compares the metrics with a naive implementation on random histories. `HISTORIES=500` tests more seeds."""

import math
import os
import random
from functools import cache
from typing import NamedTuple

import pytest

import jitrisk
from histories import generate_random_history
from support import SECONDS_PER_DAY

DAYS_PER_YEAR = 365.25
SECONDS_PER_YEAR = DAYS_PER_YEAR * SECONDS_PER_DAY


class OracleCommit(NamedTuple):
    parents: list[str]
    timestamp: int
    author: str
    is_fix: bool


class OracleFile(NamedTuple):
    path: str
    blob: str


class LineCounts(NamedTuple):
    added: int
    deleted: int
    old_total: int


class MetricOracle:
    """Computes metrics with one simple git command at a time. A file's id is its first line, which never changes."""

    def __init__(self, repo):
        self._run_git = cache(repo.run_git)
        self.commits = {}
        for line in self._run_git("log", "--format=%H|%P|%ct|%an|%s").splitlines():
            commit, parents, timestamp, author, subject = line.split("|")
            self.commits[commit] = OracleCommit(parents.split(), int(timestamp), author, "Fix" in subject)

    def _read_lines(self, blob):
        return self._run_git("show", blob).split("\n")

    def _list_files(self, commit):
        """Return the files of `commit` by file id."""
        entries = [
            entry.split(None, 3) for entry in self._run_git("ls-tree", "-rz", commit).split("\0") if entry
        ]
        return {self._read_lines(blob)[0]: OracleFile(path, blob) for _, _, blob, path in entries}

    def _list_changed_paths(self, commit):
        """Return the path of each file that `commit` changes, by file id."""
        parents = self.commits[commit].parents
        old_files = self._list_files(parents[0]) if parents else {}
        new_files = self._list_files(commit)
        return {
            file_id: file.path
            for file_id, file in (old_files | new_files).items()
            if old_files.get(file_id) != new_files.get(file_id)
        }

    def _list_non_merge_ancestors(self, commit):
        ancestors, stack = set(), [commit]
        while stack:
            if (current := stack.pop()) not in ancestors:
                ancestors.add(current)
                stack += self.commits[current].parents
        return [ancestor for ancestor in ancestors if len(self.commits[ancestor].parents) < 2]

    def _count_changed_lines(self, old_files, new_files):
        """Return the `LineCounts` of each added or edited file, by file id."""
        line_counts = {}
        for file_id, file in new_files.items():
            old_lines = set(self._read_lines(old_files[file_id].blob)) if file_id in old_files else set()
            new_lines = set(self._read_lines(file.blob))
            if old_lines != new_lines:
                line_counts[file_id] = LineCounts(
                    len(new_lines - old_lines), len(old_lines - new_lines), len(old_lines)
                )
        return line_counts

    def compute_metrics(self, commit):
        """Return the expected metrics of each file that the non-merge `commit` adds or edits, by path."""
        (parent,), now, author, is_fix = self.commits[commit]
        new_files = self._list_files(commit)
        line_counts = self._count_changed_lines(self._list_files(parent), new_files)
        paths = [new_files[file_id].path for file_id in line_counts]
        total_churn = sum(counts.added + counts.deleted for counts in line_counts.values())
        shares = {
            file_id: (counts.added + counts.deleted) / total_churn for file_id, counts in line_counts.items()
        }
        entropy = (
            -sum(share * math.log(share, len(paths)) for share in shares.values()) if len(paths) > 1 else 0
        )

        history = self._list_non_merge_ancestors(parent)
        changed_paths = {earlier: self._list_changed_paths(earlier) for earlier in history}
        age_years = {
            earlier: max(0, now - self.commits[earlier].timestamp) / SECONDS_PER_YEAR for earlier in history
        }
        author_commits = [
            earlier for earlier in history if self.commits[earlier].author == author and "bot" not in author
        ]

        metrics_by_path = {}
        for file_id, counts in line_counts.items():
            path = new_files[file_id].path
            file_commits = [earlier for earlier in history if file_id in changed_paths[earlier]]
            fix_commits = [earlier for earlier in file_commits if self.commits[earlier].is_fix]
            metrics_by_path[path] = {
                "ns": len(set(map(get_top_directory, paths))),
                "nd": len(set(map(os.path.dirname, paths))),
                "nf": len(paths),
                "ent": entropy,
                "la": counts.added,
                "ld": counts.deleted,
                "lt": counts.old_total,
                "fix": int(is_fix),
                "share": shares[file_id],
                "ndev": len({self.commits[earlier].author for earlier in file_commits} - {"sync[bot]"}),
                "age": min((age_years[earlier] for earlier in file_commits), default=0) * DAYS_PER_YEAR,
                "nuc": len(file_commits),
                "exp": len(author_commits),
                "rexp": sum(1 / (1 + age_years[earlier]) for earlier in author_commits),
                "sexp": sum(
                    get_top_directory(path) in map(get_top_directory, changed_paths[earlier].values())
                    for earlier in author_commits
                ),
                "fixes": sum(0.5 ** age_years[fix] / len(changed_paths[fix]) ** 0.5 for fix in fix_commits),
                "changes": sum(0.5 ** age_years[earlier] for earlier in file_commits),
            }
        return metrics_by_path


def get_top_directory(path):
    return path.split("/")[0] if "/" in path else ""


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 3))))
def test_metrics_match_oracle_with_and_without_cache(repo, seed):
    oracle = MetricOracle(generate_random_history(repo, seed))
    non_root_commits = [commit for commit, details in oracle.commits.items() if details.parents]
    for commit in random.Random(seed).sample(non_root_commits, 8):
        ranking = jitrisk.rank(repo.path, commit)
        assert ranking == jitrisk.rank(repo.path, commit, cache=False)
        if len(oracle.commits[commit].parents) == 1:
            expected = oracle.compute_metrics(commit)
            assert {file.path for file in ranking.files} == set(expected)
            for file in ranking.files:
                actual = {name: file.metrics[name] for name in expected[file.path]}
                assert actual == pytest.approx(expected[file.path], abs=1e-6)


def test_line_counts_renames_and_authors_match_pydriller(repo, tmp_path):
    pydriller = pytest.importorskip("pydriller")
    clone = generate_random_history(repo, seed=11, commit_count=30).clone(tmp_path / "for-pydriller")
    commits = {commit.hash: commit for commit in pydriller.Repository(str(clone.path)).traverse_commits()}
    rename_count = 0
    for commit in (commit for commit in commits.values() if not commit.merge):
        ranking = jitrisk.rank(repo.path, commit.hash)
        actual = {file.path: (file.old_path, file.added, file.deleted) for file in ranking.files}
        actual |= {
            file.path: (file.old_path, 0, 0) for file in ranking.excluded_files if file.reason == "renamed"
        }
        assert actual == {
            file.new_path: (
                file.old_path if file.old_path != file.new_path else None,
                file.added_lines,
                file.deleted_lines,
            )
            for file in commit.modified_files
            if file.new_path
        }
        rename_count += sum(old_path is not None for old_path, _, _ in actual.values())

        ancestor_ids = repo.run_git("rev-list", "--no-merges", commit.hash).split()[1:]
        earlier_authors = [commits[ancestor_id].author for ancestor_id in ancestor_ids]
        expected_experience = sum(
            author.email == commit.author.email and "bot" not in author.name for author in earlier_authors
        )
        assert all(file.metrics["exp"] == expected_experience for file in ranking.files)
    assert rename_count
