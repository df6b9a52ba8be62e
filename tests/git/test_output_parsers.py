"""Property tests of the parsers of git's output. `HYPOTHESIS_PROFILE=long` runs more examples."""

import io

from hypothesis import given
from hypothesis import strategies as st

from jitrisk.diff.file_diffs import build_line_based_diff
from jitrisk.git import log, patches
from jitrisk.git.hunks import Hunk
from jitrisk.git.repo import split_stream
from jitrisk.text import decode, escape_invalid_bytes, sanitize_line

FIELDS = st.binary(max_size=12).map(lambda data: decode(data.replace(b"\0", b":"))) | st.sampled_from(
    [":", "\n:", ""]
)
LINE_FRAGMENTS = [
    b"@@ -1 +1 @@",
    b"diff --git ",
    b"\\",
    b"+",
    b"-",
    b"\r",
    b" ",
    b"/*",
    b"*/",
    b'"""',
    b'"',
    b"#",
    b"//",
    b"a",
]
LINES = st.lists(st.lists(st.sampled_from(LINE_FRAGMENTS), max_size=4).map(b"".join), max_size=4)
FILE_CHANGES = st.lists(st.tuples(st.sampled_from("AMDTR"), FIELDS, FIELDS), max_size=3)


class ChunkedStream(io.BytesIO):
    """A stream whose `read1` returns at most `chunk_size` bytes, like a slow pipe."""

    def __init__(self, data, chunk_size):
        super().__init__(data)
        self.chunk_size = chunk_size

    def read1(self, _size):
        return self.read(self.chunk_size)


@given(st.lists(st.sampled_from([b"\n", b"d", b"\nd ", b" ", b"x"])).map(b"".join), st.integers(1, 9))
def test_split_stream_is_independent_of_chunk_size(data, chunk_size):
    assert list(split_stream(ChunkedStream(data, chunk_size), b"\nd ")) == data.split(b"\nd ")


@given(st.lists(st.tuples(FIELDS, FIELDS, FILE_CHANGES)))
def test_parse_diff_tree_preserves_any_author_message_and_path(commits):
    fields, expected = [], []
    for author_name, message, file_changes in commits:
        fields += ["a" * 40, "12", "", author_name, message]
        expected_paths = []
        for index, (status, path, renamed_path) in enumerate(file_changes):
            separator = "\n" if index == 0 else ""
            fields += [f"{separator}:100644 100644 1 2 {status}", path]
            if status == "R":
                fields.append(renamed_path)
            paths_by_status = {"A": (None, path), "D": (path, None), "R": (path, renamed_path)}
            expected_paths.append(paths_by_status.get(status, (path, path)))
        expected.append((author_name, message, expected_paths))
    actual = [
        (diff.author_name, diff.message, [(entry.old_path, entry.path) for entry in diff.entries])
        for diff in log.parse_diff_tree(iter(fields))
    ]
    assert actual == expected


@given(st.lists(st.tuples(st.integers(1, 99), LINES, LINES), max_size=4))
def test_parse_hunks_preserves_any_line(hunks):
    patch = b"1 1\n--- 1\n+++ 1"
    for start, removed, added in hunks:
        header_numbers = (start - (not removed), len(removed), start - (not added), len(added))
        patch += b"\n@@ -%d,%d +%d,%d @@ @@ -9 +9 @@" % header_numbers
        patch += b"".join(b"\n-" + line for line in removed) + b"\n\\ No newline at end of file"
        patch += b"".join(b"\n+" + line for line in added)
    assert patches.parse_hunks(patch) == [(start, removed, start, added) for start, removed, added in hunks]


@given(st.sampled_from(["a.c", "a.py", "a.php", "a.sh", "a.xml", "a"]), LINES, LINES, LINES)
def test_file_diff_line_counts_are_consistent_with_hunk(path, leading_lines, removed, added):
    old_content = b"".join(line + b"\n" for line in leading_lines + removed)
    start = len(leading_lines) + 1
    file_diff = build_line_based_diff(path, old_content, [Hunk(start, removed, start, added)])
    assert file_diff.old_line_count == len(leading_lines + removed)
    assert file_diff.added_count == len(added)
    assert file_diff.removed_count == len(removed)
    assert sum(chunk.written_count for chunk in file_diff.chunks) <= len(added)
    assert file_diff.is_cosmetic or removed != added


@given(st.binary())
def test_sanitize_line_returns_one_line_without_control_characters(data):
    line = sanitize_line(decode(data))
    assert len(line.splitlines()) <= 1
    assert not set(line) & set(map(chr, range(32)))


@given(st.binary())
def test_escape_invalid_bytes_returns_valid_unicode(data):
    text = escape_invalid_bytes(decode(data))
    assert text.encode().decode() == text
