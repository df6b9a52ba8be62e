"""A disposable SQLite cache of analysis results. After any failure it behaves as an in-memory cache."""

import hashlib
import marshal
import os
import sqlite3
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from threading import RLock
from typing import Any

MAX_BYTES = 64 << 20
_READ_AHEAD_RECORDS = 64
_BUSY_TIMEOUT_SECONDS = 0.5
_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__))
# The source checksum skips these directories to save time: their code does not affect any cached value.
# A new or renamed package is included by default, so an outdated name here cannot cause a stale cache hit.
_UNHASHED_DIRECTORIES = frozenset(
    ("__pycache__", "cli", "evaluation", "integrations", "reporters", "research", "reviewer", "szz", "tables")
)
_TABLE_DEFINITION = "records (key TEXT UNIQUE, next TEXT, checksum INTEGER, value BLOB)"
# A corrupt file can put arbitrary bytes in a row or an error message, which raises more than `sqlite3.Error`.
_DATABASE_ERRORS = (sqlite3.Error, OSError, ValueError, TypeError, AttributeError)
# These SQLite errors do not indicate a corrupt file.
_ENVIRONMENT_ERROR_NAMES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_FULL", "SQLITE_IOERR")
_SELECT_USED_BYTES = """SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_DELETE_OLDER_HALF = "DELETE FROM records WHERE rowid <= (SELECT avg(rowid) FROM records)"
# Selects a record and the records linked from it by `next`, so that one query loads many consecutive commits.
_SELECT_LINKED_RECORDS = """
WITH RECURSIVE chain AS (
    SELECT * FROM records WHERE key = ?
    UNION ALL SELECT records.* FROM records JOIN chain ON records.key = chain.next LIMIT ?
) SELECT key, checksum, value FROM chain"""


class Cache:
    """Maps string keys to values that `marshal` can serialize. If `directory` is None, nothing is persisted."""

    def __init__(self, directory: str | None) -> None:
        self._path = directory and os.path.join(directory, "cache.sqlite")
        self._connection: sqlite3.Connection | None = None
        self._serialized_values: dict[str, bytes] = {}
        self._unsaved_rows: list[tuple[str, str | None, int, bytes]] = []
        self._lock = RLock()  # Checks and evidence may run on different threads.
        self._owner_pid = os.getpid()
        self.started_empty = True
        """Whether nothing was stored when it was opened. The database is then not queried."""
        if self._path:
            try:
                self._open_database(self._path)
            except _DATABASE_ERRORS as error:
                self._disable_database(error)
        self._source_checksum = self._load_source_checksum() if self._connection else 0

    def _load_source_checksum(self) -> int:
        """Return a checksum of jitrisk's source files, and read them only if their metadata is new.

        A cached value depends on the code that computed it. The version number does not identify that code,
        because installs from git share one. File times alone do not, because CI restores a cache into a fresh
        install.
        """
        entries = list(_iter_source_files(_PACKAGE_DIRECTORY))
        statuses = [entry.stat() for entry in entries]
        metadata = [
            (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in statuses
        ]
        key = "source " + hashlib.blake2b(ascii(metadata).encode(), digest_size=16).hexdigest()
        checksum: int | None = self.get(key)
        if checksum is None:
            checksum = 0
            for entry in entries:
                with open(entry.path, "rb", buffering=0) as file:
                    checksum = zlib.crc32(file.read(), checksum)
            self.put(key, checksum)
        return checksum

    def _open_database(self, path: str) -> None:
        self._connection = _connect_database(path)
        schema = self._connection.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        if schema not in ([], [(f"CREATE TABLE {_TABLE_DEFINITION}",)]):
            # An unknown schema is never queried, because its views and triggers might not terminate.
            self._connection.close()
            self._connection = None
            if os.environ.get("JITRISK_CACHE_DIR"):
                return  # In a directory that the user chose, the file may hold their data, so keep it.
            os.remove(path)
            self._connection = _connect_database(path)
        self.started_empty = not schema
        self._connection.execute("PRAGMA synchronous = OFF")
        self._connection.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE_DEFINITION}")

    def build_key_prefix(self, *inputs: object) -> str:
        """Return a key prefix that changes whenever `inputs` or jitrisk's source code changes."""
        serialized_inputs = ascii((self._source_checksum, marshal.version, inputs)).encode()
        return hashlib.blake2b(serialized_inputs, digest_size=8).hexdigest()

    def get(self, key: str) -> Any:
        """Return the value for `key`, or None if there is none."""
        with self._lock:
            if key not in self._serialized_values and self._connection and not self.started_empty:
                try:
                    self._reconnect_after_fork()
                    rows = self._connection.execute(
                        _SELECT_LINKED_RECORDS, (key, _READ_AHEAD_RECORDS)
                    ).fetchall()
                    for row_key, checksum, data in rows:
                        if checksum == _compute_record_checksum(row_key, data):
                            self._serialized_values[row_key] = data
                except _DATABASE_ERRORS as error:
                    self._disable_database(error)
        return marshal.loads(self._serialized_values[key]) if key in self._serialized_values else None

    def put(self, key: str, value: Any, *, next_key: str | None = None) -> None:
        """Store `value` under `key`; the next `save` persists it. Reading `key` later also preloads `next_key`."""
        self._serialized_values[key] = data = marshal.dumps(value)
        with self._lock:
            self._unsaved_rows.append((key, next_key, _compute_record_checksum(key, data), data))

    def save(self) -> None:
        """Write the unsaved values to the database, and evict the oldest records while it exceeds `MAX_BYTES`."""
        with self._lock:
            rows, self._unsaved_rows = self._unsaved_rows, []
            if not (self._connection and rows):
                return
            try:
                self._reconnect_after_fork()
                with self._connection as connection:
                    connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", rows)
                    while connection.execute(_SELECT_USED_BYTES).fetchone()[0] > MAX_BYTES:
                        if not connection.execute(_DELETE_OLDER_HALF).rowcount:
                            break
            except _DATABASE_ERRORS as error:
                self._disable_database(error)

    def close(self) -> None:
        """Save the unsaved values, and close the database."""
        with self._lock:
            self.save()
            if self._connection:
                self._connection.close()
                self._connection = None

    def _reconnect_after_fork(self) -> None:
        """Open a new connection in a forked child, which SQLite allows neither to use nor to close the old one."""
        if self._path and self._owner_pid != os.getpid():
            self._inherited_connection = self._connection  # This reference keeps it from being closed.
            self._connection, self._owner_pid = None, os.getpid()
            self._open_database(self._path)

    def _disable_database(self, error: Exception) -> None:
        """Continue in memory after `error`. Delete the file if it is corrupt, but not if it is busy or unwritable."""
        if self._connection:
            self._connection.close()
        self._connection = None
        is_corrupt = not getattr(error, "sqlite_errorname", "").startswith(_ENVIRONMENT_ERROR_NAMES)
        if self._path and is_corrupt:
            with suppress(OSError):
                os.remove(self._path)


def get_cache_directory(git_dir: str) -> str:
    """Return `$JITRISK_CACHE_DIR` if it is set, and otherwise the `jitrisk` directory in `git_dir`."""
    if configured_directory := os.environ.get("JITRISK_CACHE_DIR"):
        return configured_directory
    directory = os.path.join(git_dir, "jitrisk")
    if os.path.islink(
        directory
    ):  # A symlink can come with a copied `.git` directory, and may point anywhere.
        try:
            os.remove(directory)
        except OSError:
            return os.devnull  # No directory can be created at this path, so the cache stays in memory.
    return directory


def remove_unless_regular_file(path: str) -> None:
    """Remove `path` if it is a symlink, a hard link or a special file.

    Writing through a link would modify another file, and opening a FIFO would block indefinitely.
    """
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            os.remove(path)


def _connect_database(path: str) -> sqlite3.Connection:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    for suffix in ("", "-journal", "-wal", "-shm"):
        remove_unless_regular_file(path + suffix)
    return sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, check_same_thread=False)


def _compute_record_checksum(key: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(key.encode()))


def _iter_source_files(directory: str) -> Iterator[os.DirEntry[str]]:
    """Yield the Python and query files under `directory`, sorted by name."""
    with os.scandir(directory) as entries:
        sorted_entries = sorted(entries, key=lambda entry: entry.name)
    for entry in sorted_entries:
        if entry.name.endswith((".py", ".scm")):
            yield entry
        elif entry.name not in _UNHASHED_DIRECTORIES and entry.is_dir():
            yield from _iter_source_files(entry.path)
