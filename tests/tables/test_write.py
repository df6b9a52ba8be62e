"""Tests of CSV formatting and of atomic output files."""

import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.errors import JitriskError
from jitrisk.tables.write import open_output, unescape_formula, write_csv


def format_csv(header, rows):
    stream = io.BytesIO()
    write_csv(stream, header, rows)
    return stream.getvalue().decode()


def test_values_are_written_exactly_with_formulas_escaped():
    row = [0.1 + 0.2, np.float64(3), -2, "-1e-5", math.nan, None, np.True_, "=1+1", "-2+3", "a,b"]
    assert format_csv(["@a"], [row]) == "'@a\n0.30000000000000004,3,-2,-1e-5,,,1,'=1+1,'-2+3,\"a,b\"\n"


@given(st.lists(st.text("=+-@'\",;\t\r\n 1.a", max_size=5), min_size=1, max_size=4))
def test_any_text_round_trips_without_becoming_formula(cells):
    [row] = csv.reader(io.StringIO(format_csv(cells, []), newline=""))
    assert [unescape_formula(cell) for cell in row] == cells
    for cell in row:
        if cell.lstrip(" ").startswith(tuple("=+-@")) or cell.startswith(("\t", "\r")):
            assert math.isfinite(float(cell))


def test_failed_write_keeps_existing_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), open_output(path) as stream:
        write_csv(stream, ["a"], ([1 / divisor] for divisor in (1, 0)))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_replacing_file_keeps_symlink_and_mode(tmp_path):
    (tmp_path / "target").touch(mode=0o600)
    (tmp_path / "link").symlink_to("target")
    with open_output(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "target").read_text() == "new"
    assert (tmp_path / "target").stat().st_mode & 0o777 == 0o600


def test_error_names_missing_directory(tmp_path):
    with (
        pytest.raises(JitriskError, match=r"cannot write .*absent"),
        open_output(tmp_path / "absent" / "out"),
    ):
        pass
