"""Tests of reading bug ids from lists and from issue tracker exports."""

import pytest

from jitrisk.errors import JitriskError
from jitrisk.tables.bug_ids import read_bug_ids


@pytest.mark.parametrize(
    "text",
    [
        "KNOX-12\n7\n",
        "\ufeffknox-12 \r\n\r\n#7\r\n",
        "KNOX-\uff11\uff12\n\uff17\n",
        "# Closed bugs\nKNOX-12\n7",
        "Our bugs\nid\nKNOX-12\n7\n",
        "https://tracker.example/browse/KNOX-12\nhttps://git.example/o/r/issues/7\n",
        'Summary;Issue key;Issue id\n"One; two";KNOX-12;1001\nThree;7;1002\n',
    ],
)
def test_list_variants_give_same_ids(tmp_path, text):
    (tmp_path / "ids").write_bytes(text.encode())
    assert read_bug_ids(str(tmp_path / "ids")) == {"knox-12", "7"}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("A-1, A-2\nA-3, A-4\n", "no header"),
        ("A-1 crash\nA-2\n", "line 1"),
        ("Key,Issue Type\nA-1,Task\nA-2,Story\n", "only 2 issues of type Story, Task"),
        ("", "contains no bug ids"),
        ("Summary,Issue key\n", "contains no bug ids"),
        ("number\nabout 105\n109\n", "line 2: 'about 105' is not a bug id"),
        ("KNOX-1\nKNOX 2\n", "line 2: 'KNOX 2' is not a bug id"),
    ],
)
def test_invalid_list_is_rejected_with_cause(tmp_path, text, expected_message):
    (tmp_path / "ids").write_text(text)
    with pytest.raises(JitriskError, match=expected_message):
        read_bug_ids(str(tmp_path / "ids"))


EXPORTS = {
    "repeated and long columns": "Summary,Issue key,Labels,Labels,Description\n"
    + f'One,PRJ-1,a,b,"{"log, line\n" * 50_000}"\nTwo,PRJ-3,,,\n',
    "other types": "Project type,Issue key,Issue Type\nweb,PRJ-1,Bug\nweb,PRJ-2,Task\nweb,PRJ-3,Sub-bug\n",
    "german": "Vorgangs-ID;Schlüssel;Vorgangstyp\n101;PRJ-1;Fehler\n102;PRJ-2;Aufgabe\n103;PRJ-3;Bug\n",
    "parent keys": "Parent,Issue id,Clé\nPRJ-9,101,PRJ-1\nPRJ-9,103,PRJ-3\n",
    "generic issue type": "Type,Key\nIssue,PRJ-1\nIssue,PRJ-3\n",
    "list": "PRJ-1\r\nPRJ-3\r\n",
}


@pytest.mark.parametrize("export_name", EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_export_gives_only_issues_of_bug_types(tmp_path, capsys, export_name, encoding):
    (tmp_path / "ids").write_bytes(EXPORTS[export_name].encode(encoding))
    assert read_bug_ids(str(tmp_path / "ids")) == {"prj-1", "prj-3"}
    has_non_bug_issue = "PRJ-2" in EXPORTS[export_name]
    assert ("left out 1 issue of type" in capsys.readouterr().err) == has_non_bug_issue
