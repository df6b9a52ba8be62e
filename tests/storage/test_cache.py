"""The ranking does not depend on the state of the cache."""

import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from jitrisk.storage import cache
from support import BIN_DIRECTORY, generate_source

RANK_COMMAND = [BIN_DIRECTORY / "jitrisk", "--format=json"]


@pytest.fixture
def repo(repo_with_history):
    """A repository with history and a last commit to rank, and no cache yet."""
    repo_with_history.append("src/m0.py", generate_source(20, "x"))
    return repo_with_history


@pytest.fixture
def uncached_report(repo):
    return repo.rank("--no-cache")


@pytest.fixture
def cache_file(repo):
    return repo.path / ".git/jitrisk/cache.sqlite"


def read_records(cache_file):
    with closing(sqlite3.connect(cache_file)) as connection:
        return set(connection.execute("SELECT rowid, key FROM records"))


def test_cache_directory_variable_relocates_cache(repo, uncached_report, cache_file, tmp_path):
    assert not cache_file.exists()
    assert repo.rank(env={"JITRISK_CACHE_DIR": str(tmp_path / "moved")}) == uncached_report
    assert (tmp_path / "moved/cache.sqlite").exists()
    assert not cache_file.exists()


def test_cold_and_warm_runs_equal_uncached_run(repo, uncached_report):
    assert repo.rank() == repo.rank() == uncached_report
    assert repo.run_git("status", "--porcelain", "--ignored") == ""


def test_new_commit_adds_only_its_own_records(repo, cache_file):
    repo.rank()
    old_records = read_records(cache_file)
    repo.append("src/m1.py", generate_source(3, "y"))
    assert repo.rank() == repo.rank("--no-cache")
    new_records = read_records(cache_file)
    assert len(old_records - new_records) == 1  # The summary of HEAD's tree is replaced.
    assert 1 < len(new_records - old_records) < 11


@pytest.mark.parametrize(
    "files",
    [
        {".mailmap": "Ann <ann@example.com> <bob@example.com>\n"},
        {".jitrisk.yml": "fix_pattern: step 1\n"},
        {".jitrisk.yml": "bots: [cy]\n"},
        {".jitrisk.yml": "horizon: 20\n"},
        {".jitrisk.yml": "window: 100\n"},
        {".jitrisk.yml": "ignore: [src/m2.py]\n"},
    ],
)
def test_changed_settings_or_mailmap_invalidate_cache(repo, uncached_report, files):
    repo.rank()
    repo.write(files)
    assert uncached_report != repo.rank() == repo.rank("--no-cache")


def test_key_prefix_follows_source_content_and_not_file_times(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_PACKAGE_DIRECTORY", str(tmp_path / "package"))
    module = tmp_path / "package/new_package/nested/module.py"
    module.parent.mkdir(parents=True)

    def install_and_build_prefix(source, timestamp):
        module.write_text(source)
        os.utime(module, (timestamp, timestamp))
        with closing(cache.Cache(str(tmp_path / "cache"))) as opened_cache:
            return opened_cache.build_key_prefix()

    original_prefix = install_and_build_prefix("LIMIT = 1\n", 1000)
    assert install_and_build_prefix("LIMIT = 2\n", 2000) != original_prefix
    assert install_and_build_prefix("LIMIT = 1\n", 3000) == original_prefix


@pytest.mark.parametrize("seed", range(6))
def test_corrupt_cache_does_not_change_ranking(repo, uncached_report, cache_file, seed):
    repo.rank()
    rng = random.Random(seed)
    data = bytearray(cache_file.read_bytes())
    corrupt_byte_count = 10 ** (seed % 3 + 1)
    for _ in range(corrupt_byte_count):
        data[rng.randrange(len(data))] = rng.randrange(256)
    should_truncate = seed > 3
    cache_file.write_bytes(data[: len(data) // 2] if should_truncate else data)
    assert repo.rank() == repo.rank() == uncached_report


@pytest.mark.parametrize("file_type", ["symlink", "hard link", "directory symlink", "fifo", "journal fifo"])
def test_link_or_fifo_at_cache_path_is_replaced(repo, uncached_report, cache_file, tmp_path, file_type):
    link_target = tmp_path / "other/cache.sqlite"
    link_target.parent.mkdir()
    link_target.touch()
    if file_type == "directory symlink":
        cache_file.parent.symlink_to(link_target.parent)
    else:
        cache_file.parent.mkdir()
    match file_type:
        case "symlink":
            cache_file.symlink_to(link_target)
        case "hard link":
            cache_file.hardlink_to(link_target)
        case "fifo":
            os.mkfifo(cache_file)
        case "journal fifo":
            os.mkfifo(f"{cache_file}-journal")
    assert repo.rank() == uncached_report
    assert os.listdir(link_target.parent) == [link_target.name]
    assert link_target.read_bytes() == b""
    assert read_records(cache_file)


def test_database_with_unknown_schema_is_replaced_only_in_default_directory(
    repo, uncached_report, cache_file, tmp_path
):
    infinite_query = (
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x key, x next FROM n"
    )
    cache_file.parent.mkdir()
    with closing(sqlite3.connect(cache_file)) as connection:
        connection.execute(f"CREATE VIEW records AS {infinite_query}")
    user_database = shutil.copy(cache_file, tmp_path / cache_file.name)
    original_content = user_database.read_bytes()
    assert (
        repo.rank() == repo.rank() == repo.rank(env={"JITRISK_CACHE_DIR": str(tmp_path)}) == uncached_report
    )
    assert read_records(cache_file)
    assert user_database.read_bytes() == original_content


def test_rank_succeeds_if_cache_directory_cannot_be_created(repo, uncached_report):
    assert repo.rank(env={"JITRISK_CACHE_DIR": str(repo.path / "src/m0.py/cache")}) == uncached_report


def test_locked_cache_is_skipped_and_kept(repo, uncached_report, cache_file):
    repo.rank()
    with closing(sqlite3.connect(cache_file)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert repo.rank() == uncached_report
    assert read_records(cache_file)


def test_rank_succeeds_if_cache_exceeds_file_size_limit(repo):
    resource = pytest.importorskip("resource")
    limited_result = subprocess.run(
        RANK_COMMAND,
        cwd=repo.path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert limited_result.stdout == repo.run_jitrisk("--format=json").stdout


def test_concurrent_runs_give_same_ranking(repo):
    expected = repo.run_jitrisk("--format=json", "--no-cache").stdout
    processes = [
        subprocess.Popen(RANK_COMMAND, cwd=repo.path, stdout=subprocess.PIPE, text=True) for _ in range(4)
    ]
    assert [process.communicate()[0] for process in processes] == [expected] * 4


def test_writer_killed_during_transaction_does_not_change_ranking(repo, uncached_report, cache_file):
    repo.rank()
    # The one-page cache makes SQLite write uncommitted pages to the file.
    program = (
        "import os, sqlite3, sys\n"
        "connection = sqlite3.connect(sys.argv[1])\n"
        "connection.execute('PRAGMA cache_size = 1')\n"
        "connection.execute('UPDATE records SET value = zeroblob(9000)')\n"
        "os._exit(9)\n"
    )
    assert subprocess.run([BIN_DIRECTORY / "python", "-c", program, cache_file]).returncode == 9
    assert repo.rank() == uncached_report


def test_oldest_records_are_evicted_above_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 200_000)
    written_cache = cache.Cache(str(tmp_path))
    for index in range(200):
        written_cache.put(f"key{index}", bytes(10_000))
        written_cache.save()
    written_cache.close()
    assert (tmp_path / "cache.sqlite").stat().st_size < 250_000
    with closing(cache.Cache(str(tmp_path))) as reopened_cache:
        assert reopened_cache.get("key0") is None
        assert reopened_cache.get("key199") == bytes(10_000)
