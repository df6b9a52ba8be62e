"""Parses the output of `jitrisk diff --all`, and verifies it against the repository using only git."""

import io
import re
import subprocess
from collections import defaultdict
from typing import NamedTuple


class PrintedLine(NamedTuple):
    sign: str
    """`+`, `-`, or a space for a context line."""
    old_number: int
    new_number: int
    text: bytes


def parse_printed_diff(output):
    """Return the `PrintedLine`s in `output` by (old path, new path). A path is None if that side does not exist."""
    lines_by_file = defaultdict(list)
    unread_lines = io.BytesIO(output).readlines()[::-1]
    while unread_lines:
        line = unread_lines.pop()
        if line.startswith(b"--- "):
            file_lines = lines_by_file[_parse_header_path(line), _parse_header_path(unread_lines.pop())]
        elif header := re.fullmatch(rb"@@ -(\d+),(\d+) \+(\d+),(\d+) @@\n", line):
            file_lines += _parse_hunk_body(unread_lines, *map(int, header.groups()))
        else:
            assert line[:1] not in b" +-", f"diff line outside a hunk: {line}"
    return lines_by_file


def _parse_hunk_body(unread_lines, old_number, old_count, new_number, new_count):
    """Pop the lines of one hunk from the stack `unread_lines`, and return them as `PrintedLine`s."""
    end_numbers = (old_number + old_count, new_number + new_count)
    hunk_lines = []
    while (old_number, new_number) != end_numbers:
        line = unread_lines.pop()
        sign, text = chr(line[0]), line[1:]
        assert sign in " +-", line
        if unread_lines and unread_lines[-1].startswith(b"\\ No newline"):
            unread_lines.pop()
            text = text[:-1]
        hunk_lines.append(PrintedLine(sign, old_number, new_number, text))
        old_number += sign != "+"
        new_number += sign != "-"
    return hunk_lines


def _parse_header_path(header):
    """Return the path in a `--- a/path` or `+++ b/path` line, or None for `/dev/null`."""
    name = header[4:-1]
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return None if name == b"/dev/null" else name[2:]


def verify_printed_diff(directory, base, head, output):
    """Assert that `output` has each changed line of `base..head` once, correctly numbered. Return their count."""

    def run_git(*args):
        return subprocess.run(["git", *args], cwd=directory, capture_output=True, check=True).stdout

    def read_lines(commit, path):
        if not path:
            return []
        object_type, object_id = run_git("--literal-pathspecs", "ls-tree", commit, "--", path).split()[1:3]
        if object_type != b"blob":
            return [b"Subproject commit %s\n" % object_id]
        return io.BytesIO(run_git("cat-file", "blob", object_id)).readlines()

    changed_line_count = 0
    lines_by_file = parse_printed_diff(output)
    for paths, printed_lines in lines_by_file.items():
        old_path, new_path = paths
        old_lines, new_lines = read_lines(base, old_path), read_lines(head, new_path)
        removed = [(line.old_number, line.text) for line in printed_lines if line.sign == "-"]
        added = [(line.new_number, line.text) for line in printed_lines if line.sign == "+"]
        old_unchanged = _verify_and_remove_lines(old_path, old_lines, removed)
        new_unchanged = _verify_and_remove_lines(new_path, new_lines, added)
        assert old_unchanged == new_unchanged, f"a changed line of {paths} is missing"
        changed_line_count += len(removed) + len(added)

        added_numbers = {number for number, _ in added}
        for line in printed_lines:
            if line.sign == " ":
                assert line.new_number not in added_numbers, paths
                assert _matches_printed_text(new_lines[line.new_number - 1], line.text), paths

    # A file may have no lines in the output only if it is binary, empty, or renamed without changes.
    printed_paths = {path for paths in lines_by_file for path in paths}
    # Git reports no rename if the old path is reused, so the content decides.
    for old_path, new_path in re.findall(rb'(?m)^rename from ([^"\n]+)\nrename to ([^"\n]+)$', output):
        if read_lines(base, old_path) == read_lines(head, new_path):
            printed_paths.add(new_path)
    numstat = run_git("diff-tree", "-r", "-z", "-M100%", "--numstat", base, head)
    for added_count, removed_count, path in re.findall(rb"(\d+)\t(\d+)\t([^\0]+)\0", numstat):
        assert path in printed_paths or added_count == removed_count == b"0", f"{path} is missing"
    return changed_line_count


def _verify_and_remove_lines(path, file_lines, changed_lines):
    """Assert that each (number, text) in `changed_lines` is unique and in `file_lines`. Return the other lines."""
    texts_by_number = dict(changed_lines)
    assert len(texts_by_number) == len(changed_lines), f"a line of {path} is printed twice"
    assert all(_matches_printed_text(file_lines[number - 1], text) for number, text in changed_lines), path
    return [line for number, line in enumerate(file_lines, 1) if number not in texts_by_number]


def _matches_printed_text(line, printed_text):
    """Return whether `printed_text` equals `line`, or has an escape and `line` has unprintable characters."""
    if line == printed_text:
        return True
    return b"\\" in printed_text and not line.decode(errors="replace").strip().isprintable()
