"""Tests of `FetchingCheckout.deepen`, which deepens a shallow clone by date."""

import random
from contextlib import ExitStack, closing

import pytest

from jitrisk.git.fetch import FetchingCheckout
from support import SECONDS_PER_DAY, START_TIMESTAMP


def generate_merge_history(repo, seed, commit_count=250):
    """Generate merges of branches up to a year old, and return the tips of `main` and `topic`.

    With an odd `seed`, a few commits have incorrect timestamps.
    """
    rng, script, mainline = random.Random(seed), [], []

    def add_commit(parents, timestamp, branch="main"):
        script.append(
            f"commit refs/heads/{branch}\nmark :{len(script) + 1}\n"
            f"committer a <a@example.com> {timestamp} +0000\ndata 0\n"
            + "".join(
                f"{command} :{parent}\n" for command, parent in zip(("from", "merge"), parents, strict=False)
            )
            + f"M 644 inline f{len(script)}\ndata 0\n\n"
        )
        return len(script)

    for index in range(commit_count):
        timestamp = START_TIMESTAMP + index * 3 * SECONDS_PER_DAY
        parents = mainline[-1:]
        if mainline and rng.random() < 0.5:
            fork_index = max(index - rng.choice([2, 10, 120]), 0)
            parents.append(
                add_commit([mainline[fork_index]], START_TIMESTAMP + fork_index * 3 * SECONDS_PER_DAY + 1)
            )
        if seed % 2 and rng.random() < 0.02:
            timestamp = rng.choice([1, START_TIMESTAMP * 2])
        mainline.append(add_commit(parents, timestamp))
    add_commit(
        [add_commit([mainline[-40]], timestamp, "topic"), mainline[-20]], timestamp, "topic"
    )  # `topic` contains a merge of `main`.
    repo.run_git("fast-import", "--quiet", input="".join(script).encode())
    return repo.run_git("rev-parse", "main", "topic").split()


@pytest.fixture
def open_shallow_checkout(tmp_path):
    with ExitStack() as stack:

        def open_shallow_checkout(origin, base, head, depth=1):
            origin.run_git("config", "uploadpack.allowFilter", "true")
            clone = origin.clone(tmp_path / "work", f"--depth={depth}")
            checkout = stack.enter_context(closing(FetchingCheckout(clone.path, "http://127.0.0.1", "")))
            checkout.fetch_commits(base, head)
            return checkout

        yield open_shallow_checkout


@pytest.mark.parametrize("seed", [0, 1, 18, 43])
def test_deepen_yields_correct_merge_base_until_history_is_complete(repo, open_shallow_checkout, seed):
    base, head = generate_merge_history(repo, seed)
    checkout = open_shallow_checkout(repo, base, head)
    for _ in checkout.deepen(base, head, 20):
        assert checkout.find_merge_base(base, head) == repo.run_git("merge-base", base, head)
    assert checkout.repo.try_run("rev-list", head) == repo.run_git("rev-list", head)


def test_deepen_first_yields_near_requested_commit_count(repo, open_shallow_checkout):
    base, head = repo.generate_history(1000).run_git("rev-parse", "main^", "main").split()
    checkout = open_shallow_checkout(repo, base, head)
    next(checkout.deepen(base, head, 100))
    assert 100 <= int(checkout.repo.try_run("rev-list", "--count", head)) <= 300


def test_deepen_never_shortens_history(repo_with_history, open_shallow_checkout):
    base, head = repo_with_history.run_git("rev-parse", "main^", "main").split()
    checkout = open_shallow_checkout(repo_with_history, base, head, depth=90)
    next(checkout.deepen(base, head, 1000))
    assert int(checkout.repo.try_run("rev-list", "--count", head)) >= 90


def test_blob_that_was_not_prefetched_is_fetched_on_demand(repo_with_history, open_shallow_checkout):
    base, head = repo_with_history.run_git("rev-parse", "main^", "main").split()
    checkout = open_shallow_checkout(repo_with_history, base, head)
    list(checkout.deepen(base, head, 1000))
    blob_name = f"{head}~100:src/m0.py"
    assert checkout.repo.try_run("cat-file", "blob", blob_name) == repo_with_history.run_git(
        "cat-file", "blob", blob_name
    )
