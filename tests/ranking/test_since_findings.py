"""`--since` compares notices and edits, not paths."""

import json

import pytest

GUARD = "    if not user.is_admin:\n        raise PermissionDenied()\n"
REMOVED_GUARD_REASON = "removes a check: `not user.is_admin`"
PADDING = "".join(f"def get_{number}(a):\n    return run_{number}(a)\n\n\n" for number in range(8))
UNGUARDED_SOURCE = f"def delete_user(user):\n    log_removal(user)\n    remove_row(user)\n\n\n{PADDING}"
GUARDED_SOURCE = UNGUARDED_SOURCE.replace("    remove_row", GUARD + "    remove_row")
CALLER = "def handle(user):\n    return delete_user(user)\n"
MIGRATION_PATH = "db/V1__orders.sql"


def build_manifest(*packages, version="1"):
    return json.dumps({"version": version, "dependencies": dict.fromkeys(packages, "1")}, indent=2)


def build_tests(*names):
    return "".join(f"def test_{name}():\n    assert run('{name}')\n\n\n" for name in names)


def commit_versions(repo, base_files, earlier_files, later_files):
    """Commit the base on `main`, and two versions of `topic`. Return the id of the earlier one."""
    repo.commit("Start", base_files)
    repo.run_git("switch", "-qc", "topic")
    earlier_head = repo.commit("Earlier", earlier_files)
    repo.commit("Later", later_files)
    return earlier_head


NOTICE_CASES = {
    "other line of the manifest": (
        {"package.json": build_manifest()},
        {"package.json": build_manifest("a")},
        {"package.json": build_manifest("a", version="2")},
        [],
    ),
    "second dependency": (
        {"package.json": build_manifest()},
        {"package.json": build_manifest("b")},
        {"package.json": build_manifest("a", "b")},
        ["package.json: adds a dependency on a"],
    ),
    "renamed migration that the branch added": (
        {"app.py": "x = 1\n"},
        {"db/V2__trim.sql": "drop table orders;\n"},
        {"db/V2__trim.sql": None, "db/V3__trim.sql": "drop table orders;\n"},
        [],
    ),
    "tests removed from a second file": (
        {"tests/test_a.py": build_tests("a", "b", "c"), "tests/test_d.py": build_tests("d")},
        {"tests/test_a.py": build_tests("c")},
        {"tests/test_d.py": None},
        ["tests/test_d.py: the change removes 1 more test than it adds"],
    ),
    "test restored": (
        {"tests/test_a.py": build_tests("a", "b", "c")},
        {"tests/test_a.py": build_tests("c")},
        {"tests/test_a.py": build_tests("b", "c")},
        [],
    ),
    "migration edited again": (
        {MIGRATION_PATH: "select 1;\nselect 2;\n"},
        {MIGRATION_PATH: "select 3;\nselect 2;\n"},
        {MIGRATION_PATH: "select 3;\nselect 4;\n"},
        [f"{MIGRATION_PATH}: edits an existing migration"],
    ),
    "comment in an edited migration": (
        {MIGRATION_PATH: "select 1;\n"},
        {MIGRATION_PATH: "select 3;\n"},
        {MIGRATION_PATH: "-- Counts orders.\nselect 3;\n"},
        [],
    ),
    "one of two settings changed again": (
        {".jitrisk.yml": "window: 200\nhorizon: 200\n"},
        {".jitrisk.yml": "window: 300\nhorizon: 300\n"},
        {".jitrisk.yml": "window: 300\nhorizon: 400\n"},
        [".jitrisk.yml: changes jitrisk's setting horizon"],
    ),
}


@pytest.mark.parametrize("case", NOTICE_CASES)
def test_since_reports_only_new_notices(repo, case):
    *versions, expected_notices = NOTICE_CASES[case]
    earlier_head = commit_versions(repo, *versions)
    report = repo.rank("--since", earlier_head, "--fail-on=notice", status=int(bool(expected_notices)))
    assert [f"{notice['path']}: {notice['text']}" for notice in report["notices"]] == expected_notices


# Removed checks come from a syntax tree, which a UTF-16 file does not get.
@pytest.mark.parametrize(("encoding", "removal_reasons"), [("utf-8", [REMOVED_GUARD_REASON]), ("utf-16", [])])
def test_reverted_guard_trips_the_gate_and_is_shown(repo, encoding, removal_reasons):
    sources = UNGUARDED_SOURCE, GUARDED_SOURCE + CALLER, UNGUARDED_SOURCE + CALLER
    repo.write({".jitrisk.yml": "critical: [auth.py]\nfail_on: critical\n"})
    earlier_head = commit_versions(repo, *({"auth.py": source.encode(encoding)} for source in sources))
    [file] = repo.rank("--since", earlier_head, status=1)["files"]
    assert file["reasons"] == [*removal_reasons, "reverts an earlier edit"]
    diff_lines = repo.run_jitrisk("diff", "--since", earlier_head).stdout.splitlines()
    assert [line[1:] for line in diff_lines if line.startswith(("- ", "+ "))] == GUARD.splitlines()


def test_critical_file_that_leaves_the_change_trips_the_gate_unless_it_was_merged(repo):
    base_files = {".jitrisk.yml": "critical: [auth.py]\nfail_on: critical\n", "auth.py": UNGUARDED_SOURCE}
    earlier_files = {"auth.py": GUARDED_SOURCE, "views.py": CALLER}
    earlier_head = commit_versions(repo, base_files, earlier_files, {"auth.py": UNGUARDED_SOURCE})
    assert "auth.py is reverted" in repo.run_jitrisk("--since", earlier_head, status=1).stderr

    repo.run_git("switch", "-q", "main")
    repo.commit("Merge only the guard", {"auth.py": GUARDED_SOURCE + "limit = 1\n"})
    repo.run_git("switch", "-qC", "topic")
    repo.commit("Rebased", {"views.py": CALLER})
    repo.run_jitrisk("--since", earlier_head)


def test_moving_an_edited_file_out_of_the_critical_paths_is_new(repo):
    base_files = {".jitrisk.yml": "critical: [auth/]\nfail_on: critical\n", "auth/a.py": UNGUARDED_SOURCE}
    later_files = {"auth/a.py": None, "lib/a.py": GUARDED_SOURCE}
    earlier_head = commit_versions(repo, base_files, {"auth/a.py": GUARDED_SOURCE}, later_files)
    repo.run_jitrisk("--since", earlier_head, status=1)


def test_reasons_describe_only_the_new_lines(repo):
    function = "def check(a):\n    if a > 1:\n        run(a)\n    if a > 2:\n        stop(a)\n"
    earlier_source = UNGUARDED_SOURCE + function
    earlier_head = commit_versions(
        repo,
        {"app.py": GUARDED_SOURCE},
        {"app.py": earlier_source},
        {"app.py": earlier_source + "    log(a)\n"},
    )
    assert repo.rank()["files"][0]["reasons"] == [REMOVED_GUARD_REASON]
    report = repo.rank("--since", earlier_head)
    assert [item["reasons"] for item in report["files"] + report["plan"]] == [[], []]
