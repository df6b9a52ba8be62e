"""Finds the commits that a push would add to a remote."""

from collections.abc import Collection, Iterable

from jitrisk.git import graph
from jitrisk.git.graph import CommitNode
from jitrisk.git.repo import Repo, encode_lines


def peel_to_commits(repo: Repo, object_ids: Collection[str]) -> dict[str, str]:
    """Map each of `object_ids` to the commit that it peels to. Omit missing objects and tags of non-commits."""
    request = encode_lines(f"{object_id}^{{commit}}" for object_id in object_ids)
    lines = repo.run("cat-file", "--batch-check=%(objectname)", input=request).decode().splitlines()
    # For a name that does not resolve, git prints `<name> missing`.
    return {object_id: line for object_id, line in zip(object_ids, lines, strict=True) if " " not in line}


def find_remote_name(repo: Repo, destination: str) -> str | None:
    """Return the name of the remote whose name or URL is `destination`, or None if there is none."""
    for line in filter(None, (repo.try_run("remote", "--verbose") or "").split("\n")):
        name, _, url_and_direction = line.partition("\t")
        url = url_and_direction.rpartition(" (")[0]
        if destination in (name, url):
            return name
    return None


def list_unpushed_commits(
    repo: Repo, remote: str | None, heads: Iterable[str], excluded_commits: Iterable[str], *options: str
) -> list[CommitNode]:
    """Return commits reachable from `heads` but not from `excluded_commits` or `remote`. Ignore missing objects.

    `options` are passed to `git rev-list`.
    """
    remote_exclusion = ("--not", f"--remotes={remote}", "--not") if remote else ()
    revisions = [*heads, *(f"^{commit}" for commit in excluded_commits)]
    return list(
        graph.iter_commit_nodes(repo, "--ignore-missing", *options, *remote_exclusion, revisions=revisions)
    )


def create_empty_root_commit(repo: Repo) -> str:
    """Return the id of a temporary commit without files or parents, for use as the base of a first push."""
    repo.ensure_temp_directory()
    empty_tree = repo.run("mktree").decode().strip()
    commit_object = f"tree {empty_tree}\nauthor jitrisk <> 0 +0000\ncommitter jitrisk <> 0 +0000\n\n"
    output = repo.run("hash-object", "-t", "commit", "-w", "--stdin", input=commit_object.encode())
    return output.decode().strip()
