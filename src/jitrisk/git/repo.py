"""Runs git in isolation: user config cannot change its output or start a program, and it never fetches."""

import os
import subprocess
import sys
import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BufferedReader
from subprocess import PIPE, Popen
from typing import Self, cast
lazy import fcntl
lazy import shlex

from jitrisk.errors import JitriskError
from jitrisk.git.batch_process import BatchProcess
from jitrisk.storage import temp_directories
from jitrisk.text import decode, encode

# A user's value for any of these keys could change plumbing output, slow git down, or start a program.
PINNED_CONFIG = {
    "core.attributesFile": os.devnull,
    "core.bigFileThreshold": "512m",
    "core.deltaBaseCacheLimit": "24m",
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.splitIndex": "false",
    "core.warnAmbiguousRefs": "false",
    "diff.suppressBlankEmpty": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
    "mailmap.file": os.devnull,
}
_PINNED_ENVIRONMENT = frozendict(
    GIT_ALLOW_PROTOCOL="",
    GIT_ATTR_NOSYSTEM="1",
    GIT_FLUSH="0",  # By default, git writes to a pipe once for each commit.
    GIT_GRAFT_FILE=os.path.join(os.devnull, "none"),
    GIT_NO_LAZY_FETCH="1",
    GIT_NO_REPLACE_OBJECTS="1",
    GIT_OPTIONAL_LOCKS="0",
    LC_ALL="C",
)
_REMOVED_VARIABLES = (
    *("GIT_ATTR_SOURCE", "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF"),
    *(f"GIT_{mode}_PATHSPECS" for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
# These commands write an index or a ref, so git runs hooks for them.
_HOOK_TRIGGERING_COMMANDS = ("add", "init", "read-tree", "update-index", "write-tree")
_TERMINATION_SIGNALS = (1, 2, 9, 15)  # SIGHUP, SIGINT, SIGKILL and SIGTERM
_PIPE_BUFFER_BYTES = 1 << 20
_READ_CHUNK_BYTES = 1 << 18
EMPTY_STDERR_CAUSE = "no message"


class GitError(JitriskError):
    """A git command failed. `cause` is the first `fatal:` line of its stderr, or else the last line."""

    def __init__(self, command: str, stderr: bytes) -> None:
        lines = decode(stderr).strip().splitlines() or [EMPTY_STDERR_CAUSE]
        self.cause = next((line for line in lines if line.startswith("fatal: ")), lines[-1])
        super().__init__(
            f"`git {command}` failed ({self.cause}). Check the free disk space, then run `git fsck`."
        )


def _raise_if_killed(command: str, returncode: int) -> None:
    """Raise `JitriskError` if a signal terminated `git <command>`.

    It must not be a `GitError`, which callers interpret as a negative result or a missing object.
    """
    if -returncode in _TERMINATION_SIGNALS:
        raise JitriskError(f"`git {command}` was killed. Check the free memory, and try again.")


class Repo:
    """A repository that is read through git's plumbing commands. Call `close`, or use it in a `with` block.

    If `path` is None, git discovers the repository from the working directory and variables such as `GIT_DIR`.
    If `trust` is true, `path` must be the root of a work tree, and is accepted even if another user owns it.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, trust: bool = False) -> None:
        removed_variables = _REMOVED_VARIABLES if path is None else _REMOVED_VARIABLES + _LOCATION_VARIABLES
        self._env = {name: value for name, value in os.environ.items() if name not in removed_variables}
        self._env |= _PINNED_ENVIRONMENT
        self._cwd = os.path.realpath(path or ".")
        if trust:  # Git checks ownership only during repository discovery, which `GIT_DIR` skips.
            self._env["GIT_DIR"] = os.path.join(self._cwd, ".git")
        self._command_prefix = ["git"]
        for key, value in PINNED_CONFIG.items():
            self._command_prefix += ["-c", f"{key}={value}"]
        self._temp_directory: str | None = None
        self._temp_directory_lock = threading.Lock()
        self._mailmap_commit: str | None = None
        self._idle_processes: dict[tuple[int, tuple[str, ...]], BatchProcess] = {}

        layout = iter(self._query_layout())
        is_inside_work_tree = next(layout) == "true"
        self.object_format = next(layout)
        """The hash algorithm: `sha1` or `sha256`."""
        self.git_dir = next(layout)
        self.common_dir = next(layout)
        self.objects_dir = next(layout)
        self.index_file = next(layout)
        self.prefix = next(layout)
        """The initial working directory relative to `root`, such as `"src/"`, or `""` at the root."""
        self.root = os.path.normpath(os.path.join(self._cwd, next(layout))) if is_inside_work_tree else None
        """The root directory of the work tree, or None if there is no work tree."""

        self._cwd = self.root or self.git_dir
        self._env["GIT_DIR"] = self.git_dir
        self._env.pop("GIT_INDEX_FILE", None)
        if self.root:
            self._env["GIT_WORK_TREE"] = self.root
        self._command_prefix += ["-c", "mailmap.blob=" + ("" if self.root else "HEAD:.mailmap")]
        shallow_file = os.path.join(self.common_dir, "shallow")
        self.shallow_commits = frozenset(decode(read_file_or_empty(shallow_file)).split())
        """The boundary commits of a shallow clone, whose parents are missing."""
        self._is_closed = False
        self._owns_signal_handlers = temp_directories.install_signal_handlers()

    def _query_layout(self) -> list[str]:
        """Return the `git rev-parse` output lines that describe the repository, one per query option."""
        if not os.path.isdir(self._cwd):
            raise JitriskError(f"{self._cwd} is not a directory. Pass the path of a git repository.")
        try:
            output = self.run(
                *("rev-parse", "--is-inside-work-tree", "--show-object-format", "--path-format=absolute"),
                *("--git-dir", "--git-common-dir", "--git-path", "objects", "--git-path", "index"),
                *("--show-prefix", "--show-cdup"),
            )
        except FileNotFoundError:
            raise JitriskError("git is not on PATH. Install git 2.31 or later.") from None
        except GitError as error:
            hint = "Run this inside a git repository, or specify one with -C DIR."
            if "dubious ownership" in error.cause:
                hint = "If you trust it, add it to git's safe.directory setting."
            elif "safe.bareRepository" in error.cause:
                hint = f"If you trust it, set the environment variable GIT_DIR={shlex.quote(self._cwd)}"
            raise JitriskError(f"{error.cause.removeprefix('fatal: ')}. {hint}") from None
        if b"--path-format" in output:  # `rev-parse` echoes the options that it does not support.
            raise JitriskError("the installed git is too old. Install git 2.31 or later.")
        return decode(output).split("\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the git processes, remove the temporary directory, and uninstall this instance's signal handlers."""
        with self._temp_directory_lock:
            self._is_closed = True
            while self._idle_processes:
                self._idle_processes.popitem()[1].close()
            if self._temp_directory:
                temp_directories.remove_directory(self._temp_directory)
        if self._owns_signal_handlers:
            self._owns_signal_handlers = False
            temp_directories.uninstall_signal_handlers()

    def ensure_temp_directory(self) -> str:
        """Return this instance's temporary directory, creating it on the first call.

        From the first call on, git writes new objects to that directory instead of the repository.
        """
        with self._temp_directory_lock:
            # After Ctrl-C a background thread may outlive `close`. A directory that it created would leak.
            if self._is_closed:
                raise JitriskError("the repository is closed.")
            if not self._temp_directory:
                self._temp_directory = temp_directories.create_directory()
                # Quoted, because the path may contain `os.pathsep`.
                alternates = '"' + self.objects_dir.replace("\\", "\\\\").replace('"', '\\"') + '"'
                if inherited_alternates := self._env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES"):
                    alternates += os.pathsep + inherited_alternates
                self._env = self._env | {
                    "GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates,
                    "GIT_OBJECT_DIRECTORY": self._temp_directory,
                }
            return self._temp_directory

    def run(self, *args: str, input: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Run `git <args>` with `input` on stdin and the extra variables `env`, and return its stdout.

        Raise `GitError` if the exit status is not zero.
        """
        env = {**self._env, **(env or {})}
        if args[0] in _HOOK_TRIGGERING_COMMANDS:
            env |= build_config_environment(self.hook_disabling_config, env)
        command = [*self._command_prefix, *args]
        result = subprocess.run(command, cwd=self._cwd, env=env, input=input, capture_output=True)
        if result.returncode:
            _raise_if_killed(args[0], result.returncode)
            raise GitError(args[0], result.stderr)
        return result.stdout

    @cached_property
    def hook_disabling_config(self) -> dict[str, str]:
        """Config entries that disable the hooks defined in git's config, which ignore `core.hooksPath`."""
        # Git 2.54 has no option that disables all of them, so each is disabled by name.
        keys = self.try_run("config", "--name-only", "--get-regexp", r"^hook\..*\.event$") or ""
        return {key.removesuffix("event") + "enabled": "false" for key in keys.split("\n") if key}

    def try_run(self, *args: str) -> str | None:
        """Return the stdout of `git <args>` without its trailing newline, or None if the command fails."""
        try:
            return decode(self.run(*args)).removesuffix("\n")
        except GitError:
            return None

    @contextmanager
    def stream(self, *args: str, input: bytes = b"") -> Iterator[BufferedReader]:
        """Start `git <args>` with `input` on stdin, and yield its stdout pipe.

        Leaving the block before the end of the output kills git, and is not an error.
        """
        command = [*self._command_prefix, *args]
        with Popen(command, cwd=self._cwd, env=self._env, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
            stdin, stdout, stderr = process.stdin, cast(BufferedReader, process.stdout), process.stderr
            assert stdin and stderr
            _set_large_pipe_buffer(stdout)
            stderr_output = bytearray()

            def write_stdin() -> None:
                with suppress(OSError), stdin:
                    stdin.write(input)

            def read_stderr() -> None:
                stderr_output.extend(stderr.read())

            # A full pipe would deadlock git and the reader, so stdin and stderr each get a thread.
            threads = [threading.Thread(target=target, daemon=True) for target in (write_stdin, read_stderr)]
            for thread in threads:
                thread.start()
            reached_eof = False
            try:
                yield stdout
                reached_eof = not stdout.peek(1)
            except GitError:  # The reader raises this for truncated output, which a signal can cause.
                if not stdout.peek(1):
                    _raise_if_killed(args[0], process.wait())
                raise
            finally:
                if not reached_eof:
                    process.kill()
                for thread in threads:
                    thread.join()
        if reached_eof and process.returncode:
            _raise_if_killed(args[0], process.returncode)
            raise GitError(args[0], bytes(stderr_output))

    def query_objects(self, names: Iterable[str], *options: str) -> Generator[tuple[bytes, bytes]]:
        """Yield the header line and the content that `git cat-file <options>` gives for each of `names`.

        The first of `options` is `--batch` or `--batch-check`. Later calls reuse the process.
        """
        key = os.getpid(), options  # A forked child must not share the pipes of its parent.
        process = self._idle_processes.pop(key, None)
        if process and process.env is not self._env:  # It does not see the temporary object directory.
            process.close()
            process = None
        process = process or BatchProcess([*self._command_prefix, "cat-file", *options], self._cwd, self._env)
        try:
            yield from process.iter_responses(names, has_content=not options[0].startswith("--batch-check"))
        except EOFError:
            _raise_if_killed("cat-file", process.wait())
            raise GitError("cat-file", b"cannot read an object") from None
        finally:
            is_reusable = not (process.pending_count or self._is_closed)
            if not is_reusable or self._idle_processes.setdefault(key, process) is not process:
                process.close()

    def prefetch_blobs(self, names: Collection[str]) -> None:
        """Declare that the blobs `names` (ids or `commit:path`) will be read. Only `OnDemandRepo` acts on it."""

    def prefetch_diffs(self, pairs: Sequence[tuple[str | None, str]]) -> None:
        """Declare that each (base, commit) in `pairs` will be diffed. Only `OnDemandRepo` acts on it."""

    def resolve_commit(self, revision: str) -> str | None:
        """Return the id of the commit that `revision` names, or None if it names no commit."""
        # In `:/text`, a `^{commit}` suffix would become part of the search text.
        expression = revision if revision.startswith(":/") else revision + "^{commit}"
        commit_id = self.try_run("rev-parse", "--verify", "--quiet", "--end-of-options", expression)
        # `rev-parse` accepts the exclusion `^main`, and prints `^<id>` for it.
        return None if revision.startswith("^") else commit_id

    def read_root_file(self, name: str) -> bytes:
        """Return the file `name` from the work tree's root (from HEAD if bare), or `b""` if it is missing."""
        if self.root:
            return read_file_or_empty(os.path.join(self.root, name))
        return self.read_committed_file("HEAD", name)

    def read_committed_file(self, commit: str, path: str) -> bytes:
        """Return the content of `path` in `commit`, or `b""` if the commit has no such file."""
        blob = self.try_run("rev-parse", "--verify", "--quiet", f"{commit}:{path}")
        return self.run("cat-file", "blob", blob) if blob else b""

    def set_mailmap_commit(self, commit: str) -> None:
        """Map author identities with the `.mailmap` of `commit`, and ignore the one in the work tree."""
        # Git always reads `.mailmap` from the work tree's root, so use a directory without one as that root.
        self._cwd = self.git_dir
        self._env = self._env | {"GIT_WORK_TREE": self.git_dir}
        self._command_prefix += ["-c", f"mailmap.blob={commit}:.mailmap"]
        self._mailmap_commit = commit

    @property
    def worker_path(self) -> str | None:
        """The `path` with which a child process reopens this repository, or None if it inherits `GIT_DIR`."""
        return None if "GIT_DIR" in os.environ else self.root or self.git_dir

    @property
    def cache_key_inputs(self) -> tuple[object, ...]:
        """The repository state that affects git's output for a commit id: the mailmap and shallow boundary."""
        if self._mailmap_commit:
            mailmap = self.read_committed_file(self._mailmap_commit, ".mailmap")
        else:
            mailmap = self.read_root_file(".mailmap")
        return mailmap, sorted(self.shallow_commits)


def build_config_environment(
    config: Mapping[str, str], env: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Return `GIT_CONFIG_*` variables that append `config` to the entries already defined in `env`.

    Values that are passed this way appear neither in a file nor on the command line.
    """
    first_index = int(env.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first_index + len(config))}
    for index, (key, value) in enumerate(config.items(), first_index):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def read_file_or_empty(path: str) -> bytes:
    """Return the content of the file at `path`, or `b""` if it is missing or is a directory."""
    with suppress(FileNotFoundError, IsADirectoryError), open(path, "rb") as file:
        return file.read()
    return b""


def to_literal_pathspec(path: str) -> str:
    """Return a pathspec that matches `path` literally, even if it contains wildcard characters."""
    return f":(literal){path}"


def encode_lines(items: Iterable[str]) -> bytes:
    """Return `items` as stdin data for a git command that reads one item per line."""
    return encode("".join(f"{item}\n" for item in items))


def _set_large_pipe_buffer(pipe: BufferedReader) -> None:
    """Enlarge the buffer of `pipe` on Linux. With the default 64 KB, git and Python block each other."""
    if sys.platform == "linux":
        with suppress(OSError):  # The per-user limit on pipe buffers may be exhausted.
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BUFFER_BYTES)


def split_stream(stream: BufferedReader, separator: bytes) -> Iterator[bytes]:
    """Yield the items of `stream.read().split(separator)` incrementally."""
    buffer = bytearray()
    while chunk := stream.read1(_READ_CHUNK_BYTES):
        search_start = max(0, len(buffer) - len(separator))
        buffer += chunk
        if buffer.find(separator, search_start) >= 0:
            *records, remainder = bytes(buffer).split(separator)
            yield from records
            buffer = bytearray(remainder)
    yield bytes(buffer)
