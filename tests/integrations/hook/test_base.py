"""Base branch detection, in the hook and in `jitrisk rank` without arguments."""

import random

import pytest

from integrations.hook.pushes import HookClone, extract_reported_files, write_default_config
from jitrisk.git import repo as git_repo
from jitrisk.git.base import find_nearest_base
from support import SECONDS_PER_DAY, Repo, get_exclusion_reasons


def get_ranked_files(clone, *args):
    """Return the names of the files under `app/` that `jitrisk rank` ranks."""
    return extract_reported_files(" ".join(file["path"] for file in clone.rank(*args)["files"]))


def rank_and_push(clone, expected_files, expected_base, *push_args):
    """Assert that `rank` lists `expected_files`, and that a push is compared with `expected_base`.

    Each character of `expected_files` is a file name. Return the names of the files that the push reports.
    """
    assert get_ranked_files(clone) == set(expected_files)
    output = clone.push(*(push_args or ("origin", "HEAD")))
    assert f"against {expected_base})" in output
    return extract_reported_files(output)


def create_stacked_branches(clone):
    clone.create_branch("parent")
    clone.commit_critical_file("p")
    clone.push_without_hook("origin", "parent")
    clone.create_branch("child")
    clone.commit_critical_file("c")


def rebase_parent(clone):
    clone.switch_branch("main")
    clone.commit_critical_file("m")
    clone.run_git("rebase", "-q", "main", "parent")
    clone.push_without_hook("-f", "origin", "main", "parent")


def test_base_of_stacked_branch_is_its_parent_even_after_parent_advances(clone):
    create_stacked_branches(clone)
    assert rank_and_push(clone, "c", "origin/parent") == {"c"}
    clone.switch_branch("parent")
    clone.commit_critical_file("q")
    clone.push_without_hook("origin", "parent")
    clone.switch_branch("child")
    clone.commit_critical_file("d")
    assert rank_and_push(clone, "cd", "origin/parent") == {"d"}


def test_base_of_stacked_branch_is_its_parent_after_rebase(clone):
    create_stacked_branches(clone)
    rebase_parent(clone)
    clone.switch_branch("child")
    assert rank_and_push(clone, "c", "origin/parent") == {"c"}
    clone.run_git("rebase", "-q", "parent")
    clone.commit_critical_file("d")
    assert rank_and_push(clone, "cd", "origin/parent", "-f", "origin", "child") == {"d"}


def test_base_is_parent_after_fetching_its_force_push(clone, tmp_path):
    create_stacked_branches(clone)
    second_clone = clone.clone_origin(tmp_path / "ours")
    second_clone.run_jitrisk("hook", "install")
    second_clone.create_branch("mine", "origin/parent")
    second_clone.commit_critical_file("x")
    rebase_parent(clone)
    second_clone.run_git("fetch", "-q")
    assert rank_and_push(second_clone, "x", "origin/parent") == {"x"}


def test_child_branch_is_not_a_base(clone):
    create_stacked_branches(clone)
    clone.push_without_hook("origin", "child")
    clone.switch_branch("parent")
    assert {file["path"] for file in clone.rank()["files"]} == {"app/p.py"}
    for name, files in ("q", "pq"), ("r", "pqr"):
        clone.commit_critical_file(name)
        assert rank_and_push(clone, files, "origin/main") == {name}


def test_child_branch_is_not_a_base_in_fresh_clone(clone, tmp_path):
    create_stacked_branches(clone)
    clone.push_without_hook("origin", "child")
    fresh_clone = clone.clone_origin(tmp_path / "fresh")
    fresh_clone.run_jitrisk("hook", "install")
    fresh_clone.switch_branch("parent")
    fresh_clone.commit_critical_file("q")
    fresh_clone.push_without_hook("origin", "parent")
    fresh_clone.commit_critical_file("r")
    assert rank_and_push(fresh_clone, "pqr", "origin/main") == {"r"}


def test_staging_branch_that_merged_the_branch_is_not_a_base(clone):
    clone.create_branch("topic")
    clone.commit_critical_file("a")
    clone.create_branch("staging", "main")
    clone.merge("topic")
    clone.push_without_hook("origin", "staging", "topic")
    clone.switch_branch("topic")
    clone.commit_critical_file("b")
    assert rank_and_push(clone, "ab", "origin/main") == {"b"}


def test_pushed_prefix_of_branch_becomes_its_base(clone):
    clone.create_branch("big")
    first = clone.commit_critical_file("a")
    clone.commit_critical_file("b")
    clone.push_without_hook("origin", f"{first}:refs/heads/part")
    assert rank_and_push(clone, "b", "origin/part") == {"b"}


def test_branches_pushed_together_each_use_their_own_base(clone):
    clone.create_branch("parent")
    clone.commit_critical_file("p")
    clone.create_branch("child")
    clone.commit_critical_file("c")
    _, *reports = clone.push("origin", "child", "parent").split("jitrisk: ")
    files_by_scope = {
        report.partition("(")[2].partition(")")[0]: extract_reported_files(report) for report in reports
    }
    assert files_by_scope == {"child against origin/parent": {"c"}, "parent against origin/main": {"p"}}


def test_base_of_backport_is_release_branch(clone):
    clone.create_branch("release/1", "HEAD~20")
    clone.commit_critical_file("r")
    clone.commit_critical_file("s")
    clone.push_without_hook("origin", "release/1")
    clone.switch_branch("main")
    fix = clone.commit_critical_file("f")
    clone.push_without_hook("origin", "main")
    clone.create_branch("backport", "origin/release/1")
    assert [file["path"] for file in clone.rank()["files"]] == [
        "app/s.py"
    ]  # No new commits: rank the last one.
    clone.push_without_hook("origin", "backport")
    clone.run_git("cherry-pick", fix)
    clone.switch_branch("release/1")
    clone.commit_critical_file("t")
    clone.push_without_hook("origin", "release/1")
    clone.switch_branch("backport")
    assert rank_and_push(clone, "f", "origin/release/1") == {"f"}


def test_base_in_fork_is_upstream_branch(clone, tmp_path):
    clone.run_git("clone", "-q", "--bare", tmp_path / "origin.git", tmp_path / "upstream.git")
    clone.run_git("remote", "add", "upstream", tmp_path / "upstream.git")
    clone.commit_critical_file("u")
    clone.create_branch("stable", "HEAD~9")
    clone.commit_critical_file("s")
    clone.push_without_hook("upstream", "main", "stable")
    clone.commit_critical_file("b")
    assert rank_and_push(clone, "b", "upstream/stable") == {"b"}
    clone.create_branch("topic", "upstream/main")
    clone.commit_critical_file("a")
    assert rank_and_push(clone, "a", "upstream/main") == {"a"}
    assert clone.push("origin", "main") == ""  # Syncing a fork pushes only upstream's commits.


@pytest.mark.parametrize("has_remote_head", [True, False])
def test_default_branch_with_nonstandard_name_is_the_base(tmp_path, has_remote_head):
    origin = Repo.create(tmp_path / "origin.git", "--bare")
    clone = write_default_config(HookClone(Repo.create(tmp_path / "clone", "-b", "prod").path))
    clone.run_git("remote", "add", "origin", origin.path)
    clone.run_jitrisk("hook", "install")
    clone.commit_critical_file("a")
    clone.create_branch("merged")
    clone.commit_critical_file("b")
    clone.switch_branch("prod")
    clone.merge("merged")
    clone.commit_critical_file("c")
    clone.push_without_hook("origin", "prod", "merged")
    if has_remote_head:
        clone.run_git("remote", "set-head", "origin", "prod")
    clone.commit_critical_file("d")
    clone.commit_critical_file("e")
    assert rank_and_push(clone, "de", "origin/prod") == {"d", "e"}
    clone.create_branch("topic")
    clone.commit_critical_file("f")
    assert rank_and_push(clone, "f", "origin/prod") == {"f"}


def test_develop_branch_is_its_own_base(clone):
    clone.create_branch("develop")
    clone.commit_critical_file("a")
    clone.push_without_hook("origin", "develop")
    clone.commit_critical_file("b")
    assert rank_and_push(clone, "b", "origin/develop") == {"b"}


def test_base_of_detached_head_is_default_branch(clone):
    clone.run_git("switch", "-q", "--detach")
    clone.commit_critical_file("a")
    clone.commit_critical_file("b")
    assert rank_and_push(clone, "ab", "origin/main", "origin", "HEAD:refs/heads/topic") == {"a", "b"}
    assert len(clone.rank()["files"]) == 2  # HEAD is now the tip of a remote branch, as in CI.


def test_base_without_remote_is_local_branch(clone, tmp_path):
    clone.run_git("remote", "remove", "origin")
    clone.create_branch("topic")
    clone.commit_critical_file("a")
    clone.run_git("branch", "backup")
    clone.commit_critical_file("b")
    assert rank_and_push(clone, "ab", "main", tmp_path / "origin.git", "topic") == {"a", "b"}
    clone.commit_critical_file("c")
    assert rank_and_push(clone, "abc", "main", tmp_path / "origin.git", "topic") == {"c"}
    clone.create_branch("child")
    clone.commit_critical_file("d")
    assert [file["path"] for file in clone.rank()["files"]] == ["app/d.py"]


def test_base_is_found_among_thousands_of_remote_branches(clone):
    commit_ids = clone.run_git("rev-list", "HEAD").split()
    commit = "commit refs/remotes/origin/b{}\ncommitter a <a@example.com> {} +0000\ndata 0\nfrom {}\n"
    script = "".join(
        commit.format(index, clone.now + index, commit_ids[index % len(commit_ids)]) for index in range(3000)
    )
    clone.run_git("fast-import", "--quiet", input=script.encode())
    clone.run_git("pack-refs", "--all")
    create_stacked_branches(clone)
    assert rank_and_push(clone, "c", "origin/parent") == {"c"}
    clone.switch_branch("parent")
    clone.commit_critical_file("q")
    assert rank_and_push(clone, "pq", "origin/main") == {"q"}


@pytest.mark.parametrize("seed", range(4))
def test_base_is_fork_point_in_random_branch_tree(clone_without_hook, seed):
    rng = random.Random(seed)
    fork_points = {}
    for step in range(25):
        name = rng.choice(["main", *fork_points])
        clone_without_hook.switch_branch(name)
        if rng.random() < 0.4:
            name = f"b{rng.randrange(100)}-{step}"
            fork_points[name] = clone_without_hook.run_git("rev-parse", "HEAD")
            clone_without_hook.create_branch(name)
        clone_without_hook.now -= rng.choice([0, 0, 3]) * SECONDS_PER_DAY  # Simulate clock skew.
        clone_without_hook.commit(f"Step {step}")
        clone_without_hook.push_without_hook("origin", name)
    with git_repo.Repo(clone_without_hook.path) as repo:
        assert {
            name: find_nearest_base(repo, repo.resolve_commit(name), [name]).id for name in fork_points
        } == fork_points


@pytest.mark.parametrize(
    "scenario", ["new name", "tracking", "behind", "merged by CI", "detached merge", "renamed"]
)
def test_remote_copy_of_the_branch_is_not_a_base(clone_without_hook, tmp_path, scenario):
    clone_without_hook.create_branch("topic")
    clone_without_hook.commit_critical_file("a")
    clone_without_hook.commit_critical_file("b")
    clone_without_hook.switch_branch("main")
    clone_without_hook.commit_critical_file("m")
    clone_without_hook.push_without_hook("origin", "main", "topic")
    ci_clone = clone_without_hook.clone_origin(tmp_path / "ci")
    start = {"behind": "origin/topic~", "detached merge": "origin/main"}.get(scenario, "origin/topic")
    ci_clone.run_git("switch", "-q", "--detach", start)
    if scenario == "renamed":
        ci_clone.switch_branch("topic")
        ci_clone.run_git("branch", "-m", "better")
        ci_clone.commit_critical_file("c")
    elif scenario == "detached merge":
        ci_clone.merge("origin/topic")
    else:
        ci_clone.create_branch("build-12", "origin/topic" if scenario == "tracking" else "HEAD")
    if scenario == "merged by CI":
        ci_clone.merge("origin/main")
    assert get_ranked_files(ci_clone) == set({"behind": "a", "renamed": "abc"}.get(scenario, "ab"))


@pytest.mark.parametrize(
    "pull_request_ref", ["origin/pr/1", "pull/1/head", "origin/merge-requests/1", "origin/PR-1"]
)
def test_fetched_pull_request_ref_is_not_a_base(clone, pull_request_ref):
    clone.run_git("switch", "-q", "--detach")
    clone.run_git("update-ref", f"refs/remotes/{pull_request_ref}", clone.commit_critical_file("a"))
    clone.commit_critical_file("b")
    assert get_ranked_files(clone) == {"a", "b"}


def test_outdated_backup_branch_is_not_a_base(clone):
    clone.create_branch("topic")
    clone.commit_critical_file("a")
    clone.push_without_hook("origin", "topic:backup")
    clone.commit_critical_file("b")
    assert rank_and_push(clone, "ab", "origin/main") == {"b"}


def test_release_branch_is_its_own_base(clone):
    clone.create_branch("release/1.2", "HEAD~20")
    clone.commit_critical_file("r")
    clone.push_without_hook("origin", "release/1.2")
    clone.commit_critical_file("s")
    assert "against origin/release/1.2)" in clone.push("origin", "HEAD")


def edit_line(clone, line_index, text, path="src/m1.py"):
    lines = clone.read(path).splitlines(keepends=True)
    lines[line_index] = text
    return clone.commit(f"Edit line {line_index}", {path: "".join(lines)})


@pytest.mark.parametrize("scenario", ["squash", "rebase", "parent extended", "edited since", "reverted"])
def test_parent_merged_under_other_ids_is_excluded_unless_reverted(clone, scenario):
    clone.create_branch("parent")
    clone.commit_critical_file("p")
    parent_tip = edit_line(clone, 5, "lower = 1\n")
    clone.create_branch("child")
    clone.commit_critical_file("c")
    clone.switch_branch("parent")
    if scenario == "parent extended":
        clone.append("app/p.py", "more = 1\n")
    clone.switch_branch("main")
    edit_line(clone, 20, "theirs = 1\nalso = 2\n")
    if scenario == "rebase":
        clone.run_git("cherry-pick", "main..parent")
    else:
        clone.run_git("merge", "-q", "--squash", "parent")
        clone.commit("Parent (#1)")
    if scenario == "edited since":
        edit_line(clone, 5, "lower = 2\n")
    if scenario == "reverted":
        clone.run_git("revert", "--no-edit", "HEAD")
    clone.push_without_hook("origin", "main")
    clone.switch_branch("child")
    files = "pc" if scenario == "reverted" else "c"
    assert (
        rank_and_push(clone, files, "origin/main") == get_ranked_files(clone, "--base", "main") == set(files)
    )
    assert (clone.rank()["base"] == parent_tip) == (scenario != "reverted")


def test_cherry_picked_commit_is_excluded_as_already_merged(clone):
    clone.create_branch("topic")
    clone.commit_critical_file("a")
    picked_commit = clone.commit_critical_file("b")
    clone.switch_branch("main")
    clone.run_git("cherry-pick", picked_commit)
    clone.push_without_hook("origin", "main")
    clone.switch_branch("topic")
    clone.commit_critical_file("c")
    assert rank_and_push(clone, "ac", "origin/main") == {"a", "c"}
    assert get_exclusion_reasons(clone.rank()) == {"app/b.py": "already landed"}


def test_different_change_to_same_lines_is_not_already_merged(clone):
    fork_point = clone.run_git("rev-parse", "HEAD")
    clone.create_branch("topic")
    clone.append("src/m1.py", "return None\n")
    clone.commit_critical_file("a")
    clone.switch_branch("main")
    clone.append("src/m1.py", "if done:\nreturn None\n")
    clone.push_without_hook("origin", "main")
    clone.switch_branch("topic")
    assert clone.rank()["base"] == fork_point


def test_backported_commits_are_not_already_merged(clone):
    fork_point = clone.run_git("rev-parse", "HEAD")
    fixes = [clone.commit_critical_file("a"), clone.commit_critical_file("b")]
    clone.push_without_hook("origin", "main")
    clone.create_branch("hotfix", fork_point)
    clone.now += 60
    clone.run_git("cherry-pick", *fixes)
    assert rank_and_push(clone, "ab", "origin/main") == {"a", "b"}


@pytest.mark.parametrize(
    "scenario", ["diverged", "created at its tip", "child merged", "child fast-forwarded"]
)
def test_child_that_shares_commits_is_not_a_base(clone_without_hook, tmp_path, scenario):
    clone = clone_without_hook
    create_stacked_branches(clone)
    clone.switch_branch("parent")
    if scenario == "child merged":
        clone.merge("child")
    elif scenario == "child fast-forwarded":
        clone.run_git("merge", "-q", "--ff-only", "child")
    if scenario != "created at its tip":
        clone.commit_critical_file("q")
    clone.push_without_hook("origin", "parent", "child")
    if scenario != "child fast-forwarded":  # Without a reflog, this history is that of an ordinary stack.
        clone = clone.clone_origin(tmp_path / "fresh")
        clone.run_git("switch", "-q", "--detach", "origin/parent")
        clone.create_branch("parent")
    clone.commit_critical_file("r")
    assert get_ranked_files(clone) == set(
        {"diverged": "pqr", "created at its tip": "pr"}.get(scenario, "pcqr")
    )


def test_commits_that_two_new_branches_share_are_ranked(clone):
    clone.create_branch("unpushed")
    clone.commit_critical_file("shared")
    for name in "ab":
        clone.create_branch(name, "unpushed")
        clone.commit_critical_file(name)
    assert extract_reported_files(clone.push("origin", "a", "b")) == {"shared", "a", "b"}
