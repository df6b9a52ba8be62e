"""Warnings about settings that have no effect."""

import random

import jitrisk
from jitrisk.git import objects

CONFIG = "critical: [src/auth/, src/auht/]\nignore: ['*.gen.py']\n"


def list_settings_warnings(repo, *args, **options):
    warnings = jitrisk.rank(repo.path, *args, **options).warnings
    return [warning for warning in warnings if not warning.startswith("too little history")]


def test_pattern_that_matches_no_tracked_file_gets_a_warning(repo):
    repo.commit(files={".jitrisk.yml": CONFIG, "src/auth/a.py": "a = 1\n"})
    repo.commit(files={"b.py": "b = 1\n"})
    assert list_settings_warnings(repo) == [
        "the `critical` pattern 'src/auht/' matches no tracked file. Check its spelling, or remove it.",
        "the `ignore` pattern '*.gen.py' matches no tracked file. Check its spelling, or remove it.",
    ]


def test_pattern_matches_a_staged_file_and_a_file_newer_than_the_ranked_commit(repo):
    first_commit = repo.commit(files={"b.py": "b = 1\n"})
    repo.commit(files={".jitrisk.yml": "critical: [auth.py]\n", "auth.py": "a = 1\n"})
    assert list_settings_warnings(repo, first_commit) == []
    repo.write({".jitrisk.yml": "critical: [new.py]\n", "new.py": "a = 1\n"})
    repo.run_git("add", "new.py")
    assert list_settings_warnings(repo, staged=True) == []


def test_config_file_below_the_top_gets_a_warning_unless_it_is_test_data(repo):
    repo.commit(files={"billing/.jitrisk.yml": CONFIG, "tests/data/.jitrisk.yml": CONFIG})
    repo.commit(files={"b.py": "b = 1\n"})
    (warning,) = list_settings_warnings(repo)
    assert "only at the top of the repository: billing/.jitrisk.yml. " in warning


def test_later_runs_give_the_uncached_warnings_without_listing_the_tree(repo, monkeypatch):
    repo.commit(files={".jitrisk.yml": CONFIG})
    list_settings_warnings(repo)
    rng = random.Random(0)
    for step in range(8):
        path = rng.choice(["src/auth/a.py", "src/auth/b.py", "a.gen.py", "sub/.jitrisk.yaml"])
        repo.commit(files={path: None if (repo.path / path).exists() else "a: 1\n"})
        repo.commit(files={"README.md": f"{step}\n"})
        expected_warnings = list_settings_warnings(repo, cache=False)
        with monkeypatch.context() as patch:
            patch.delattr(objects, "iter_paths")
            assert list_settings_warnings(repo) == expected_warnings
