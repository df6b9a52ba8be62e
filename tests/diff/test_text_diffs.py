"""UTF-16 files are ranked, shown and checked as their text."""

import pytest

# In UTF-16, the first character of the comment contains the byte of a line feed.
OLD_SCRIPT = "-- 上\r\nCREATE PROCEDURE purge AS\r\nDELETE FROM cart WHERE age > 30\r\n"
NEW_SCRIPT = OLD_SCRIPT.replace("30", "3") + "ALTER TABLE orders DROP COLUMN total;\r\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_gives_the_same_output_as_utf8(repo, encoding):
    def get_outputs(encode):
        repo.commit("Reset", {path.relative_to(repo.path): None for path in repo.path.glob("*/*.sql")})
        old_files = dict.fromkeys(["db/V1__purge.sql", "tests/fixture.sql"], encode(OLD_SCRIPT))
        repo.commit("Start", old_files | {"a/plain.sql": "select 1\n", "z/plain.sql": "select 2\n"})
        new_files = dict.fromkeys(old_files, encode(NEW_SCRIPT)) | {"db/V2__new.sql": encode("select 5\n")}
        repo.commit("Edit", new_files | {"a/plain.sql": "select 3\n", "z/plain.sql": "select 4\n"})
        report = repo.rank("HEAD")
        locations = sorted((chunk["path"], chunk["line"], chunk["added"]) for chunk in report["plan"])
        diff_lines = repo.run_jitrisk("diff", "HEAD").stdout.splitlines()
        return report["notices"], locations, sorted(line for line in diff_lines if not line.startswith("#"))

    notices, locations, diff_lines = get_outputs(lambda text: f"\ufeff{text}".encode(encoding))
    assert (notices, locations, diff_lines) == get_outputs(str.encode)
    assert {"kind": "migration", "path": "db/V1__purge.sql", "line": 4}.items() <= notices[-1].items()
    assert diff_lines.count("+DELETE FROM cart WHERE age > 3") == 2


def test_change_of_only_the_encoding_is_ranked(repo):
    repo.commit("Start", {"run.ps1": "echo 1\n"})
    repo.commit("Convert", {"run.ps1": "echo 1\n".encode("utf-16")})
    assert [file["path"] for file in repo.rank("HEAD")["files"]] == ["run.ps1"]
