"""Measure `--review` with a model that jitrisk cannot call, by exchanging prompts and answers as files.

It uses the sampling, prompts and scoring of `jitrisk backtest --review`, pooled over several repositories.

    python benchmarks/review_trial.py sample KEYS django:named:5000:18 redis:all:800:6
    python benchmarks/review_trial.py prompt KEYS EXCHANGE
    python benchmarks/review_trial.py score KEYS EXCHANGE

`sample` takes REPOSITORY:LABELS:COMMITS:PAIRS. LABELS is `named` for fixes that name their cause, as a commit or
a squashed pull request, or `all` for keywords and named commits. It writes the labelled samples to the directory
KEYS, which the model must not see.
`prompt` writes EXCHANGE/prompts/NAME.txt, where NAME is a hash of the prompt. `score` reads the model's
answers from EXCHANGE/answers/NAME.json. If EXCHANGE/remembered.txt lists the names of prompts whose
change the model recognized, it also reports on the pairs without them.
"""

import hashlib
import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

from common import create_argument_parser, get_repository_name
lazy from jitrisk.api import load_settings
lazy from jitrisk.evaluation.backtest import BacktestOptions, label_history
lazy from jitrisk.evaluation.review_backtest import collect_outcomes, prepare_cases
lazy from jitrisk.evaluation.review_sample import sample_changes
lazy from jitrisk.evaluation.review_summary import print_review_report, summarize_review_backtest
lazy from jitrisk.git.repo import Repo
lazy from jitrisk.history.szz import GAP_DAYS, FixRules
lazy from jitrisk.reviewer.excerpts import split_into_requests
lazy from jitrisk.reviewer.prompt import build_prompt
lazy from jitrisk.reviewer.selection import Reviewer
lazy from jitrisk.reviewer.session import ReviewSession
lazy from jitrisk.storage.cache import Cache

PULL_REQUEST_CAUSE_PATTERN = re.compile(
    r"(?i)\b(?:regression|introduced|caused|broken)\s+(?:by|in|from|of):?\s+(?:#|https://\S+/pull/)(\d+)"
)


def create_named_fix_rules(path):
    """Return rules that also resolve `Regression of #12` to the commit whose subject ends with `(#12)`."""
    log = subprocess.check_output(["git", "-C", path, "log", "--format=%H %s"], text=True, errors="replace")
    commits_by_number = {number: commit for commit, number in re.findall(r"(?m)^(\w+) .*\(#(\d+)\)$", log)}

    class NamedFixRules(FixRules):
        def find_referenced_commits(self, diff):
            numbers = PULL_REQUEST_CAUSE_PATTERN.findall(diff.message)
            commits = [commits_by_number[number] for number in numbers if number in commits_by_number]
            return [*super().find_referenced_commits(diff), *commits]

    return NamedFixRules(trailers=True)


def write_sample(keys_directory, specification):
    path, label_source, commit_count, pair_count = specification.rsplit(":", 3)
    fix_rules = (
        FixRules(keywords=True, trailers=True) if label_source == "all" else create_named_fix_rules(path)
    )
    with Repo(path) as repo:
        settings = load_settings(repo)
        _, history = label_history(repo, settings, BacktestOptions(int(commit_count), GAP_DAYS, fix_rules))
        cases = prepare_cases(repo, settings, sample_changes(repo, settings, history, int(pair_count)))
    keys_directory.mkdir(parents=True, exist_ok=True)
    name = f"{get_repository_name(path)}.{label_source}"
    (keys_directory / f"{name}.pickle").write_bytes(pickle.dumps(cases))
    print(f"{name}: {len(cases) // 2} pairs", flush=True)


def review_samples(keys_directory, exchange_directory, mode):
    """Return the outcomes of each sample by its name, with this script in `mode` as the reviewer command."""
    reviewer = Reviewer(
        (sys.executable, str(Path(__file__).resolve()), mode, str(exchange_directory.resolve()))
    )
    outcomes = {}
    for path in sorted(keys_directory.glob("*.pickle")):
        cases = pickle.loads(path.read_bytes())
        results = ReviewSession(reviewer, Cache(None), [case.review_input for case in cases]).run()
        for case, result in zip(cases, results, strict=True):
            if isinstance(result, str):
                print(f"{path.stem} {case.change.review.commit[:10]}: {result}", file=sys.stderr)
        outcomes[path.stem] = collect_outcomes(cases, results)
    return outcomes


def compute_prompt_name(prompt):
    return hashlib.sha256(prompt).hexdigest()[:12]


def find_remembered_commits(keys_directory, exchange_directory):
    names_path = exchange_directory / "remembered.txt"
    names = names_path.read_text().split() if names_path.exists() else ()
    return {
        case.change.review.commit
        for path in keys_directory.glob("*.pickle")
        for case in pickle.loads(path.read_bytes())
        for excerpts in split_into_requests(case.review_input.excerpts)
        if compute_prompt_name(build_prompt(case.review_input.commit_messages, excerpts).encode()) in names
    }


def exchange_files(mode, exchange_directory):
    """Act as the reviewer command: save the prompt on standard input, or print its saved answer."""
    prompt = sys.stdin.buffer.read()
    name = compute_prompt_name(prompt)
    if mode == "load-answer":
        sys.stdout.buffer.write((exchange_directory / "answers" / f"{name}.json").read_bytes())
        return
    (exchange_directory / "prompts").mkdir(parents=True, exist_ok=True)
    (exchange_directory / "prompts" / f"{name}.txt").write_bytes(prompt)
    print(json.dumps({"probability": 0, "findings": []}))


def rewrite_in_name_order(directory):
    """Defective and clean changes were written alternately, which file times and inode numbers would reveal."""
    contents = {path: path.read_bytes() for path in sorted(directory.iterdir())}
    for path in contents:
        path.unlink()
    for path, content in contents.items():
        path.write_bytes(content)
        os.utime(path, (0, 0))


def print_scores(outcomes, remembered_commits):
    """Print the report for all samples, for each source of labels, and without `remembered_commits`."""
    for suffix in ("", *sorted({Path(name).suffix for name in outcomes})):
        names = [name for name in outcomes if name.endswith(suffix)]
        print("\n==", ", ".join(f"{name} ({len(outcomes[name])})" for name in names))
        print_review_report(summarize_review_backtest([pair for name in names for pair in outcomes[name]]))
    if remembered_commits:
        print(f"\n== without the pairs of {len(remembered_commits)} remembered changes")
        pairs = [
            pair
            for sample in outcomes.values()
            for pair in sample
            if remembered_commits.isdisjoint(outcome.plain.commit for outcome in pair)
        ]
        print_review_report(summarize_review_backtest(pairs))


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("step", choices=("sample", "prompt", "score", "save-prompt", "load-answer"))
    parser.add_argument("directory", type=Path)
    parser.add_argument("arguments", nargs="*")
    args = parser.parse_args()
    match args.step, args.arguments:
        case "sample", specifications:
            for specification in specifications:
                write_sample(args.directory, specification)
        case "prompt", [exchange]:
            review_samples(args.directory, Path(exchange), "save-prompt")
            rewrite_in_name_order(Path(exchange, "prompts"))
        case "score", [exchange]:
            outcomes = review_samples(args.directory, Path(exchange), "load-answer")
            print_scores(outcomes, find_remembered_commits(args.directory, Path(exchange)))
        case "save-prompt" | "load-answer", []:
            exchange_files(args.step, args.directory)
        case _:
            parser.error(f"wrong number of arguments for {args.step}")


if __name__ == "__main__":
    main()
