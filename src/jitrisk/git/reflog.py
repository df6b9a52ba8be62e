"""Reads reflogs, which record the former tips of branches and the operations that updated them."""

from collections import Counter
from collections.abc import Collection

from jitrisk.git.graph import parse_timestamp
from jitrisk.git.repo import Repo, encode_lines
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

_MAX_ENTRY_COUNT = 10_000
_LOG_COMMAND = ("log", "--walk-reflogs", "--no-color", "--date=unix", "--format=%H %gD %gs", "--stdin")


class ReflogEntry(NamedTuple):
    ref: str
    commit: str
    timestamp: int
    message: str
    """Git's description of the update, such as `commit: Add a parser` or `update by push`."""


def read_entries(repo: Repo, refs: Collection[str]) -> list[ReflogEntry]:
    """Return the latest reflog entries of `refs`, newest first within each ref."""
    if not refs:
        return []
    output = repo.run(*_LOG_COMMAND, f"--max-count={_MAX_ENTRY_COUNT}", input=encode_lines(refs))
    entries = []
    for line in decode(output).split("\n")[:-1]:
        commit, selector, message = line.split(" ", 2)
        ref, _, timestamp = selector.removesuffix("}").rpartition("@{")
        entries.append(ReflogEntry(ref, commit, parse_timestamp(timestamp), message))
    entries += _infer_clone_entries(repo, entries)
    return [entry for entry in entries if entry.ref in refs]


def _infer_clone_entries(repo: Repo, entries: list[ReflogEntry]) -> list[ReflogEntry]:
    """Return an entry for the original tip of each ref whose oldest entry in `entries` is a forced update.

    `git clone` writes no reflog for remote-tracking refs, so the tip that such an update replaced has no entry.
    """
    oldest_entries = {entry.ref: entry for entry in entries}
    forced_refs = [ref for ref, entry in oldest_entries.items() if entry.message.endswith(": forced-update")]
    if not forced_refs:
        return []
    entry_counts = Counter(entry.ref for entry in entries)
    selectors = [f"{ref}@{{{entry_counts[ref]}}}" for ref in forced_refs]
    commits = (repo.try_run("rev-parse", *selectors) or "").split()
    return [ReflogEntry(ref, commit, 0, "clone") for ref, commit in zip(forced_refs, commits, strict=False)]
