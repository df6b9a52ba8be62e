"""Measures how often a test file that a change edits is among the first suggestions, if its test edits are hidden.

usage: python benchmarks/suggested_tests.py [--changes N] REPOSITORY...

A change is a mainline (first-parent) commit with up to 30 files that has a file to rank and edits an existing,
runnable test file. The suggestions see only its ranked files, the test files of its parent, and earlier history.
Risks come from one window for each repository, which ends before its oldest change.
"""

from itertools import islice
from statistics import fmean

from common import create_argument_parser, get_repository_name, print_markdown_table
from jitrisk.features.context import AnalysisContext
from jitrisk.git.repo import Repo
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.runnable_tests import get_test_language
from jitrisk.models.registry import create_scorer
from jitrisk.models.scoring import score_files
from jitrisk.ranking.evidence.function_names import find_chunk_functions
from jitrisk.ranking.suggested_tests.content_signals import select_test_paths
from jitrisk.ranking.suggested_tests.selection import list_test_files, suggest_tests
from jitrisk.ranking.suggested_tests.signals import ChangedSource
from jitrisk.settings import Settings

MAX_FILE_COUNT = 30
MAX_SEARCHED_COMMITS = 3000
SUGGESTION_COUNTS = (1, 3, 10)


def may_be_eligible(commit_range):
    """Return whether the paths of `commit_range` allow it to be a change. This avoids reading the others."""
    files = {path: old_path for commit in commit_range.commits for path, old_path in commit.files.items()}
    return (
        commit_range.base
        and len(files) <= MAX_FILE_COUNT
        and any(path == old_path and get_test_language(path) for path, old_path in files.items())
        and not all(map(classify_path, files))
    )


def list_edited_tests(repo, change, test_blobs):
    """Return the paths among `test_blobs` that have tests, and that `change` edits."""
    paths = [file.path for file in change.files if file.blob and file.path in test_blobs]
    return select_test_paths(repo, {path: test_blobs[path] for path in paths})


def list_sources(context, scored):
    functions = find_chunk_functions(context.repo, context.cache, [file.file for file in scored.files])
    return [
        ChangedSource(
            file.file,
            file.assessment.score.risk,
            {function.name for function in functions.get(file.file.path, {}).values()},
        )
        for file in scored.files
    ]


def iter_hit_ranks(repository, change_count):
    """Yield the rank of the first edited test file for each of the latest changes, or None if none is suggested."""
    settings = Settings()
    scorer = create_scorer(settings)
    with Repo(repository) as repo, AnalysisContext(repo, settings, scorer.required_metrics) as context:
        mainline = context.timeline.walk(repo.resolve_commit("HEAD"), MAX_SEARCHED_COMMITS)
        ranges = list(islice(filter(may_be_eligible, islice(mainline, MAX_SEARCHED_COMMITS)), change_count))
        window = context.select_window(ranges[-1].base)
        for measured in context.measure_ranges(ranges):
            change = measured.change
            test_blobs = list_test_files(repo, change.commit_range.base)
            edited_paths = list_edited_tests(repo, change, test_blobs)
            ranked_files = [file for file in measured.files if file.file.path not in edited_paths]
            if edited_paths and ranked_files:
                sources = list_sources(context, score_files(ranked_files, window, scorer, settings, {}))
                suggestions = suggest_tests(repo, sources, measured.history.commits, test_blobs)
                ranks = (rank for rank, test in enumerate(suggestions, 1) if test.path in edited_paths)
                yield next(ranks, None)


def iter_rows(repositories, change_count):
    all_rates = []
    for repository in repositories:
        ranks = list(iter_hit_ranks(repository, change_count))
        rates = [fmean(rank is not None and rank <= count for rank in ranks) for count in SUGGESTION_COUNTS]
        all_rates.append(rates)
        yield [get_repository_name(repository), len(ranks), *(f"{rate:.1%}" for rate in rates)]
    yield ["Mean", "", *(f"{fmean(rates):.1%}" for rates in zip(*all_rates, strict=True))]


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument(
        "--changes",
        dest="change_count",
        type=int,
        default=200,
        metavar="N",
        help="changes for each repository",
    )
    args = parser.parse_args()
    header = ["Repository", "Changes", *(f"In the first {count}" for count in SUGGESTION_COUNTS)]
    print_markdown_table(header, iter_rows(args.repositories, args.change_count))


if __name__ == "__main__":
    main()
