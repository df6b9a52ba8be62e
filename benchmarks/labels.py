"""Compares jitrisk's SZZ with PyDriller's, in labels and in speed, or with the commits that `Fixes:` trailers name.

usage: python benchmarks/labels.py pydriller REPO... [--commits N]
       python benchmarks/labels.py trailers REPO... [--commits N]

Both comparisons cover source files only, and the fixes and defects among the last N commits.
"""

import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common import create_argument_parser
from jitrisk.diff.source_files import is_source_file
from jitrisk.git.repo import Repo
from jitrisk.history.szz import TRAILERS, FixRules, label_commits, list_commits, pydriller_labeller
from jitrisk.settings import Settings
from timing import get_child_cpu_seconds

SOURCE_FILE_FILTER = partial(is_source_file, settings=Settings())
# Matches the messages that have a trailer or are reverts. As a keyword pattern, it makes SZZ trace their lines.
TRAILER_PATTERN = r"^\s*(fixes:? +(commit +)?|this reverts commit +)[0-9a-f]{7}"


class FixLink(NamedTuple):
    fix: str
    inducing_commit: str


def run_labeller(labeller, repo, nodes, fix_rules):
    """Return the labels of `labeller`, its wall seconds, and its CPU seconds including those of git."""
    wall_start, cpu_start = time.perf_counter(), time.process_time() + get_child_cpu_seconds()
    labels = labeller(repo, nodes, fix_rules, path_filter=SOURCE_FILE_FILTER)
    return labels, time.perf_counter() - wall_start, time.process_time() + get_child_cpu_seconds() - cpu_start


def format_proportion(subset, superset):
    return f"{len(subset):,} of {len(superset):,} ({len(subset) / max(len(superset), 1):.1%})"


def format_speedup(seconds, reference_seconds):
    return f"{seconds:.1f} against {reference_seconds:.1f} ({reference_seconds / seconds:.0f}x)"


def collect_fix_links(labels, source=None):
    """Return the set of `FixLink`s in `labels`. If `source` is given, keep only the blames from that source."""
    return {
        FixLink(blame.fix, commit)
        for (commit, _), blames in labels.blames_by_file.items()
        for blame in blames
        if source in (None, blame.source)
    }


def compare_with_pydriller(repo, nodes):
    """Print the overlap and the times of the two labellers, given the same fixes. Blamed merges are ignored."""
    fix_rules = FixRules(keywords=True)
    labels, wall_seconds, cpu_seconds = run_labeller(label_commits, repo, nodes, fix_rules)
    reference_labels, reference_wall_seconds, reference_cpu_seconds = run_labeller(
        pydriller_labeller.label_commits, repo, nodes, fix_rules
    )
    assert labels.sources_by_fix == reference_labels.sources_by_fix

    merge_commits = {node.id for node in nodes if len(node.parents) > 1}
    defects = {(commit, path) for commit, path in labels.blames_by_file if commit not in merge_commits}
    reference_defects = {
        (commit, path) for commit, path in reference_labels.blames_by_file if commit not in merge_commits
    }
    common_defects = defects & reference_defects
    print(f"  fixes: {len(labels.sources_by_fix):,}")
    print(
        f"  jitrisk's defective file changes that PyDriller has too: {format_proportion(common_defects, defects)}"
    )
    print(f"  PyDriller's that jitrisk has too: {format_proportion(common_defects, reference_defects)}")
    print(f"  seconds: {format_speedup(wall_seconds, reference_wall_seconds)}")
    print(f"  CPU seconds: {format_speedup(cpu_seconds, reference_cpu_seconds)}")


def compare_with_trailers(repo, nodes):
    """Print SZZ's precision and recall. It is given the fixes that have a trailer, but not the commits they name."""
    trailer_labels = label_commits(repo, nodes, FixRules(trailers=True), path_filter=SOURCE_FILE_FILTER)
    named_links = collect_fix_links(trailer_labels, TRAILERS)
    fixes = {link.fix for link in named_links}

    szz_rules = FixRules(keywords=True, pattern=TRAILER_PATTERN)
    szz_labels = label_commits(repo, nodes, szz_rules, path_filter=SOURCE_FILE_FILTER)
    blamed_links = {link for link in collect_fix_links(szz_labels) if link.fix in fixes}
    correct_links = blamed_links & named_links
    fixes_with_blame = {link.fix for link in blamed_links}
    fixes_with_correct_blame = {link.fix for link in correct_links}
    print(f"  fixes for which SZZ blames any commit: {format_proportion(fixes_with_blame, fixes)}")
    print(
        f"  of those, it blames a named one: {format_proportion(fixes_with_correct_blame, fixes_with_blame)}"
    )
    print(f"  named commits that SZZ blames (recall): {format_proportion(correct_links, named_links)}")
    print(f"  blamed commits that are named (precision): {format_proportion(correct_links, blamed_links)}")


def main():
    comparisons = {"pydriller": compare_with_pydriller, "trailers": compare_with_trailers}
    parser = create_argument_parser(__doc__)
    parser.add_argument("reference", choices=comparisons)
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--commits", type=int, metavar="N", help="default: all")
    args = parser.parse_args()
    for repository in args.repositories:
        with Repo(repository) as repo:
            nodes = list_commits(repo, repo.resolve_commit("HEAD"))[: args.commits]
            print(f"{repository.name}: {len(nodes):,} commits up to {nodes[0].id[:10]}", flush=True)
            comparisons[args.reference](repo, nodes)


if __name__ == "__main__":
    main()
