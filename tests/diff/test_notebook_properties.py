"""Property tests of extracting code cells from randomly generated notebooks."""

import json

from hypothesis import given
from hypothesis import strategies as st

from diff.test_chunking import compute_hunks
from jitrisk.diff.notebooks import extract_code_cells
from jitrisk.git.hunks import apply_hunks

# Some generated lines imitate the notebook's JSON syntax.
line_lists = st.lists(
    st.sampled_from(['"source": [', "]", "", "  ", "x = 1", "\\"]) | st.text(max_size=6), max_size=4
)
cells = st.lists(st.tuples(st.sampled_from(["code", "markdown"]), line_lists.map("\n".join)), max_size=4)


def build_notebook(notebook_cells, output="", indent=1):
    json_cells = [
        {
            "cell_type": cell_type,
            "outputs": [{"text": output.splitlines(keepends=True)}],
            "source": source.splitlines(keepends=True),
        }
        for cell_type, source in notebook_cells
    ]
    return (
        json.dumps({"cells": json_cells, "nbformat": 4}, indent=indent, ensure_ascii=False).encode() + b"\n"
    )


def extract_from_texts(old, new):
    return extract_code_cells(old, compute_hunks(old.split(b"\n")[:-1], new.split(b"\n")[:-1]))


def list_code_lines(notebook_cells):
    lines = (
        line for cell_type, source in notebook_cells if cell_type == "code" for line in source.splitlines()
    )
    return [line.rstrip().encode() for line in lines if line.strip()]


@given(cells, st.text(), st.text())
def test_output_changes_give_no_code_change(unchanged_cells, before, after):
    assert (
        extract_from_texts(build_notebook(unchanged_cells, before), build_notebook(unchanged_cells, after))
        is None
    )


@given(cells, cells, line_lists.map("\n".join))
def test_extraction_preserves_old_and_added_code_lines(before, after, output):
    extracted = extract_from_texts(build_notebook(before), build_notebook(after, output))
    assert (extracted is None) == (before == after)
    if extracted and extracted[0] == build_notebook(before):
        # The raw diff is kept if lines that git reports as unchanged become code or stop being code.
        assert {cell_type for cell_type, _ in before + after} == {"code", "markdown"}
        assert apply_hunks(*extracted) == build_notebook(after, output)
    elif extracted:
        old, code_hunks = extracted
        assert list(filter(None, old.split(b"\n"))) == list_code_lines(before)
        added = {line for hunk in code_hunks for line in hunk.added if line}
        # If a cell code_hunks only its type, git reports its lines as unchanged.
        old_source_lines = list_code_lines([("code", source) for _, source in before])
        assert set(list_code_lines(after)) - set(old_source_lines) <= added <= set(list_code_lines(after))


@given(cells, st.sampled_from([None, 1]), st.data())
def test_corrupted_notebook_keeps_its_line_count(before, indent, data):
    old = build_notebook(before, indent=indent)
    start = data.draw(st.integers(0, len(old) - 1))
    end = data.draw(st.integers(start, len(old) - 1))
    new = (
        old[:start] + data.draw(st.binary(max_size=3) | st.sampled_from([b"null", b"[]", b"\n"])) + old[end:]
    )
    if extracted := extract_from_texts(old, new):
        assert apply_hunks(*extracted).count(b"\n") == new.count(b"\n")
