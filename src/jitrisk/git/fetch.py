"""Fetches the history that a CI checkout lacks. This is the only module that lets git use the network.

Objects are fetched into a temporary repository that shares the checkout's objects and config, so the checkout
is not modified. Fetches run through GitPython's command layer, so that the user's proxies, certificates and
URL rewrites apply.
"""

import base64
import math
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from jitrisk.errors import JitriskError
from jitrisk.git.graph import group_by_mainline_commit, iter_commit_nodes
from jitrisk.git.on_demand import OnDemandRepo
from jitrisk.git.repo import Repo, build_config_environment, encode_lines
from jitrisk.git.temp_repo import init_temp_repo
from jitrisk.storage import temp_directories
lazy from git import Git  # The import fails if git is not installed, and `Repo` reports that more clearly.

_INITIAL_DEEPEN_STEP_SECONDS = 180 * 86_400
_DEEPEN_STEP_FACTOR = 3
_FETCH_COMMAND = (
    "fetch",
    "-q",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
)
# A password prompt or a stalled transfer must fail instead of blocking the job.
_NON_BLOCKING_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "120",
}
_FETCH_CONFIG = frozendict(
    {
        "core.fsmonitor": "false",
        "core.hooksPath": os.devnull,
        "gc.auto": "0",
        "maintenance.auto": "false",
        "remote.origin.partialCloneFilter": "blob:none",
        "remote.origin.promisor": "true",
    }
)
_DEFAULT_FAILURE_HINT = "Give the job `contents: read`, or check out with `fetch-depth: 0`."
_CERTIFICATE_FAILURE_HINT = (
    "If the server has a private certificate authority, add that to the system's trust store, "
    "or set GIT_SSL_CAINFO to its file."
)


class FetchError(JitriskError):
    """A request to `origin` failed."""


class FetchingCheckout:
    """The clone at `path`, extended with objects fetched from its `origin`. Call `close` after use.

    The clone is trusted regardless of its owner. `user` and `token` are sent only to `server`.
    `failure_hint` is appended to the message of each `FetchError`. `ca_file` is the path of the certificate
    authorities to trust for `server`, instead of git's default.
    """

    def __init__(
        self,
        path: Path,
        server: str,
        token: str,
        user: str = "x-access-token",
        failure_hint: str = _DEFAULT_FAILURE_HINT,
        ca_file: str | None = None,
    ) -> None:
        self._failure_hint = failure_hint
        self._source_repo = Repo(path, trust=True)
        self._temp_directory = temp_directories.create_directory()
        init_temp_repo(self._source_repo, self._temp_directory, _build_inherited_config(self._source_repo))
        self._offline_repo = Repo(self._temp_directory, trust=True)
        config = {
            **_FETCH_CONFIG,
            **self._offline_repo.hook_disabling_config,
            **self._build_auth_config(server, f"{user}:{token}" if token else ""),
        }
        if ca_file:
            config[f"http.{server}/.sslCAInfo"] = ca_file
        self._network_env = _NON_BLOCKING_ENVIRONMENT | build_config_environment(config)
        self.repo = OnDemandRepo(self._temp_directory, self._network_env, self._fetch_objects)
        """Replaced after each fetch of commits, because a `Repo` assumes that its history is constant."""

    def close(self) -> None:
        self.repo.close()
        self._offline_repo.close()
        temp_directories.remove_directory(self._temp_directory)
        self._source_repo.close()

    def _build_auth_config(self, server: str, credentials: str) -> dict[str, str]:
        """Return config that authenticates to `server` with the checkout's header, or else with `credentials`."""
        if _read_auth_header(self._offline_repo, server):
            return {}  # The header is already inherited, and the server would reject a second one.
        # The checkout's header is not inherited if it comes from an `includeIf` for the checkout's directory.
        header = _read_auth_header(self._source_repo, server)
        if not header and credentials:
            header = f"Authorization: Basic {base64.b64encode(credentials.encode()).decode()}"
        if not header:
            return {}
        # Redirects are disabled because git would send the header to the new host too.
        return {f"http.{server}/.extraheader": header, f"http.{server}/.followRedirects": "false"}

    def resolve_checked_out_commit(self) -> str | None:
        return self._source_repo.resolve_commit("HEAD")

    def read_parents(self, commit: str) -> list[str]:
        """Return the parents of `commit`, even at the shallow boundary, or `[]` if the commit is missing."""
        commit_object = self._offline_repo.try_run("cat-file", "commit", commit) or ""
        header_lines = commit_object.partition("\n\n")[0].split("\n")
        return [line.removeprefix("parent ") for line in header_lines if line.startswith("parent ")]

    def query_remote_tip(self, branch: str) -> str | None:
        """Return the current tip of `branch` on `origin`, or None if it is missing or the request fails."""
        ref = f"refs/heads/{branch}"
        try:
            lines = self._run_network_command("ls-remote", "origin", ref).split("\n")
        except FetchError:
            return None
        return next((line.split("\t")[0] for line in lines if line.endswith(f"\t{ref}")), None)

    def fetch_commits(self, *commits: str) -> None:
        """Fetch those of `commits` that are missing. In a shallow clone, their ancestors are not fetched."""
        if missing_commits := [commit for commit in commits if not self._offline_repo.resolve_commit(commit)]:
            depth_options = ["--depth=1"] if self.repo.shallow_commits else []
            self._run_commit_fetch(*depth_options, "origin", *missing_commits)

    def fetch_with_history(self, commit: str, local_commit: str) -> None:
        """Fetch `commit` if it is missing, with the ancestors that it does not share with `local_commit`."""
        if not self._offline_repo.resolve_commit(commit):
            self._run_commit_fetch(f"--negotiation-tip={local_commit}", "origin", commit)

    def find_merge_base(self, base: str, head: str) -> str | None:
        """Return the merge base of `base` and `head`, or None if either history is truncated before it.

        With a truncated history, git may report an incorrect merge base.
        """
        merge_bases = (self._offline_repo.try_run("merge-base", "--all", base, head) or "").split()
        if not merge_bases:
            return None
        revisions = [base, head, *(f"^{commit}" for commit in merge_bases)]
        diverged_nodes = iter_commit_nodes(self._offline_repo, revisions=revisions)
        is_complete = self.repo.shallow_commits.isdisjoint(node.id for node in diverged_nodes)
        return merge_bases[0] if is_complete else None

    def deepen(self, base: str, head: str, commit_count: int) -> Iterator[None]:
        """Fetch progressively older history of `base` and `head`, until the caller stops iterating.

        Yield whenever about `commit_count` commits precede the merge base, and once the history is complete.

        The steps are by date, because `--depth` follows every parent and can reach most of a history with many
        merges. The steps are large, because commits without trees are small and each request adds latency.
        """
        cutoff_time = math.inf  # All commits after this time have been requested.
        step_seconds = _INITIAL_DEEPEN_STEP_SECONDS
        while cutoff_time > 0 and (boundary_times := self._list_boundary_timestamps(base, head)):
            merge_base = self.find_merge_base(base, head)
            if merge_base and self._has_complete_history(merge_base, commit_count):
                yield
            # Starting from the oldest boundary commit ensures that no local commit is cut off again.
            cutoff_time = min(*boundary_times, cutoff_time) - step_seconds
            step_seconds *= _DEEPEN_STEP_FACTOR
            depth_option = f"--shallow-since=@{cutoff_time} +0000" if cutoff_time > 0 else "--unshallow"
            negotiation_options = (f"--negotiation-tip={base}", f"--negotiation-tip={head}")
            self._run_commit_fetch(*negotiation_options, depth_option, "origin", base, head)
        yield

    def _has_complete_history(self, tip: str, commit_count: int) -> bool:
        """Return whether the last `commit_count` commits merged into `tip` are local, with their whole branches."""
        nodes_by_id = {node.id: node for node in iter_commit_nodes(self._offline_repo, revisions=[tip])}
        mainline = [tip]
        while parent := nodes_by_id[mainline[-1]].first_parent:
            mainline.append(parent)
        remaining_count = commit_count
        for group in reversed(group_by_mainline_commit(mainline[::-1], nodes_by_id)):
            if not self.repo.shallow_commits.isdisjoint(node.id for node in group):
                return False
            remaining_count -= sum(not node.is_merge for node in group)
            if remaining_count <= 0:
                break
        return True

    def _list_boundary_timestamps(self, *tips: str) -> list[int]:
        """Return the timestamps of the shallow boundary commits that are reachable from `tips`."""
        if not self.repo.shallow_commits:
            return []
        roots = iter_commit_nodes(self._offline_repo, "--max-parents=0", revisions=tips)
        return [node.timestamp for node in roots if node.id in self.repo.shallow_commits]

    def _run_commit_fetch(self, *args: str) -> None:
        """Run `git fetch <args>` for commits only, without trees or blobs if possible, and reopen `self.repo`."""
        try:
            self._run_network_command(*_FETCH_COMMAND, "--filter=tree:0", *args)
        except FetchError as error:
            if "filter" not in str(error):
                raise
            # A server without filter support sends all objects, but one that forbids only `tree:0` fails.
            self._run_network_command(*_FETCH_COMMAND, "--filter=blob:none", *args)
        self._prune_shallow_file()
        self.repo.close()
        self.repo = OnDemandRepo(self._temp_directory, self._network_env, self._fetch_objects)

    def _prune_shallow_file(self) -> None:
        """Remove the commits that do not exist locally from the `shallow` file.

        If `--shallow-since` cuts through merges, git records boundary commits that it did not receive,
        and the next deeper fetch fails with "error in object: unshallow".
        """
        shallow_file = Path(self._offline_repo.common_dir, "shallow")
        if shallow_file.exists():
            boundary_commits = shallow_file.read_text("ascii").split()
            options = ("--no-walk", "--ignore-missing", "--missing=allow-any")
            local_nodes = iter_commit_nodes(self._offline_repo, *options, revisions=boundary_commits)
            shallow_file.write_bytes(encode_lines(node.id for node in local_nodes))

    def _fetch_objects(self, object_ids: Collection[str]) -> None:
        # With negotiation, the server would assume that the local commits' trees and blobs are local too.
        no_negotiation = ("-c", "fetch.negotiationAlgorithm=noop")
        command = (*no_negotiation, *_FETCH_COMMAND, "--filter=blob:none", "--stdin", "origin")
        self._run_network_command(*command, stdin_lines=object_ids)

    def _run_network_command(self, *args: str, stdin_lines: Iterable[str] = ()) -> str:
        """Run `git <args>` with network access, and return its stdout. Raise `FetchError` if it fails."""
        env = self._network_env | {"GIT_DIR": self._offline_repo.git_dir}
        with tempfile.TemporaryFile() as stdin_file:
            stdin_file.write(encode_lines(stdin_lines))
            stdin_file.seek(0)
            status, stdout, stderr = Git(self._temp_directory).execute(
                ["git", *args], istream=stdin_file, env=env, with_extended_output=True, with_exceptions=False
            )
        if status:
            cause = next((line for line in stderr.splitlines() if not line.startswith("warning:")), "")
            # The quoted URL is excluded, because a repository's name may contain the word too.
            is_certificate_error = "certificate" in cause.rpartition("': ")[2]
            hint = _CERTIFICATE_FAILURE_HINT if is_certificate_error else self._failure_hint
            raise FetchError(f"could not fetch history from origin ({cause}). {hint}")
        return str(stdout)


def _read_auth_header(repo: Repo, server: str) -> str:
    """Return the `Authorization` header that the config of `repo` defines for `server`, or `""`."""
    header = repo.try_run("config", "--get-urlmatch", "http.extraheader", f"{server}/") or ""
    return header if header.lower().startswith("authorization:") else ""


def _build_inherited_config(source: Repo) -> dict[str, str]:
    """Return the config entries with which a temporary repository inherits the config of `source`."""
    config = {}
    # A relative `origin` path is relative to the checkout. Git uses a remote's first URL, so the absolute
    # path must precede the include.
    origin_path = os.path.join(source.root or "", source.try_run("config", "remote.origin.url") or "")
    if os.path.isdir(origin_path):
        config["remote.origin.url"] = origin_path
    config["include.path"] = os.path.join(source.common_dir, "config")
    return config
