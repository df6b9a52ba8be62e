"""Tests of reading tables in the formats that spreadsheets and other tools write."""

import csv
import gzip
import io
import math
import zipfile
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.errors import JitriskError
from jitrisk.tables import sheet
from jitrisk.tables.read import read_table

CLEAN_CSV = "name,loc,ratio\nAlpha,1200,0.25\nBeta,80,-1.5\nGamma,430,1234.75\n"
SEMICOLON_CSV = CLEAN_CSV.replace(",", ";")
FORMAT_VARIANTS = {
    "clean": CLEAN_CSV,
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "semicolons": SEMICOLON_CSV,
    "decimal commas": SEMICOLON_CSV.replace(".", ","),
    "thousands points": SEMICOLON_CSV.replace(".", ",").replace("1200", "1.200").replace("1234", "1.234"),
    "thousands spaces": SEMICOLON_CSV.replace(".", ",").replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN_CSV.replace("1200", '"1,200"').replace("1234.75", '"1,234.75"'),
    "quoted decimal commas": 'name,loc,ratio\nAlpha,1200,"0,25"\nBeta,80,"-1,5"\nGamma,430,"1234,75"\n',
    "bom and crlf": "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
    "old mac": CLEAN_CSV.replace("\n", "\r"),
    "title": "Metrics, release 3\n\n" + CLEAN_CSV,
    "padded title": "Metrics;;\nRows;3;\n;;\n" + SEMICOLON_CSV,
    "sep line": "sep=;\n" + SEMICOLON_CSV,
    "group names": ",Size,\n" + CLEAN_CSV,
    "blank rows": CLEAN_CSV.replace("Beta", "\n  \n,,\nBeta") + ",,\n\n",
    "padding and a last separator": SEMICOLON_CSV.replace(";", " ; ").replace("\n", " ; \n"),
    "other spellings": CLEAN_CSV.replace("0.25", "25%").replace("-1.5", "−1.5").replace("1200", "1.2E3"),
    "arff": "% About\r\n@RELATION r\r\n@attribute name string\n@attribute 'loc' real\n@attribute ratio real\n"
    + "\n@DATA\n% rows\n'Alpha',1200,0.25\nBeta, 80, -1.5\n\nGamma,430,1234.75\n%\n",
    "spaces": CLEAN_CSV.replace(",", " "),
    "capitals": CLEAN_CSV.replace("name,loc,ratio", "NAME,Loc,RATIO"),
    "footer of totals": CLEAN_CSV + "Total,1710,\n",
    "footer of rounded averages": CLEAN_CSV + "Average,570,411.2\n",
    "footer of both": (SEMICOLON_CSV + "\nSum;1710;1233.5\nMEAN:;;411.166666666667\n").replace(".", ","),
}


def encode_utf16(text):
    return text.removeprefix("\ufeff").encode("utf-16")


def build_workbook(**sheets):
    """Return a minimal .xlsx file. Each keyword of `sheets` gives a sheet's title and rows."""
    schema_url = "http://schemas.openxmlformats.org"

    def format_cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def format_relationships(relationship_type, targets):
        relationships = (
            f'<Relationship Id="{name}" Type="{schema_url}/officeDocument/2006/relationships/{relationship_type}"'
            f' Target="{target}"/>'
            for name, target in targets.items()
        )
        return f"<Relationships>{''.join(relationships)}</Relationships>"

    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        sheet_elements = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("_rels/.rels", format_relationships("officeDocument", {"book": "xl/workbook.xml"}))
        archive.writestr("xl/workbook.xml", f"<workbook><sheets>{sheet_elements}</sheets></workbook>")
        archive.writestr(
            "xl/_rels/workbook.xml.rels",
            format_relationships("worksheet", {name: f"{name}.xml" for name in sheets}),
        )
        for name, rows in sheets.items():
            row_elements = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
            archive.writestr(
                f"xl/{name}.xml", f"<worksheet><sheetData>{row_elements}</sheetData></worksheet>"
            )
    return data.getvalue()


@pytest.fixture
def read_content(tmp_path):
    """A function that writes `content` to a file and reads it as a table."""

    def write_and_read(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv")

    return write_and_read


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_first_row_may_end_in_an_empty_cell(read_content, separator, newline):
    content = "name loc ratio\nAlpha 1200 \nBeta 80 2\nGamma 430 3\n"
    table = read_content(content.replace(" ", separator).replace("\n", newline))
    assert table.get_numbers("loc").tolist() == [1200, 80, 430]
    assert table.get_strings("ratio") == ["", "2", "3"]


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
@pytest.mark.parametrize("encode", [str.encode, lambda text: gzip.compress(text.encode()), encode_utf16])
def test_format_variant_reads_like_clean_csv(read_content, variant, encode):
    table = read_content(encode(FORMAT_VARIANTS[variant]))
    assert [name.lower() for name in table.columns] == ["name", "loc", "ratio"]
    assert table.get_strings("name") == ["Alpha", "Beta", "Gamma"]
    assert table.get_numbers("loc").tolist() == [1200, 80, 430]
    assert table.get_numbers("ratio").tolist() == [0.25, -1.5, 1234.75]
    assert bool(table.warnings) == variant.startswith("footer")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "is empty"),
        ("name,loc\n", "a header but no rows"),
        ("a,1,n/a\nb,2,3\n", "line 1 contains numbers"),
        ("name,loc,loc\na,1,2\n", r"'loc' could be loc \(1\) or loc \(2\)"),
        (CLEAN_CSV + "Delta,4\n", "line 5: 2 cells, but the header on line 1 has 3"),
        (CLEAN_CSV + "Del,ta,4,5\n", "line 5: 4 cells"),
        (CLEAN_CSV.replace("Beta", '"Beta'), "line 3: unexpected end of data"),
        ("\n" + CLEAN_CSV.replace("80", "about 80"), "line 4: 'about 80' in column 'loc' is not a number"),
        (CLEAN_CSV.replace("80", "8_0"), "'8_0' in column 'loc' is not a number"),
        ("name;loc\na;1.5\nb;2,5\n", "line 3: '2,5' in column 'loc' is not a number"),
        ("name;loc\na;80\nb;1.200\n", "line 3: '1.200' in column 'loc' could have a decimal mark or"),
        ("name\tloc\na\t80\nb\t1.000\n", "could have a decimal mark or"),
        ("name\tloc\na\t1,200\n", "could have a decimal mark or"),
        ("name,lines,locs\na,1,2\n", "no column 'loc'. Did you mean 'locs'"),
        ("name,LOC,Loc\na,1,2\n", "could be LOC or Loc"),
        (CLEAN_CSV.encode("utf-16-le"), "Save it as CSV in UTF-8"),
        (CLEAN_CSV.encode("utf-16")[:-1], "is corrupt"),
        ("name,loc\na,1,5\nb,2,5\nc,3,5\n", "line 2: 3 cells"),
        ("loc\n1 200\n3 400\n5 600\n", "contains numbers"),
        ('Title\n"loc" "wmc"\n"a" many 1\n"b" 2 3\n"c" 4 5\n', "line 3: 'many'"),
        ("name,loc,,c\na,many,1,1\nb,2,3,4\nc,4,5,6\n", "line 2: 'many'"),
        ('{"a.py": {"loc": 120}}', "is JSON"),
        ('[\n  {"loc": 120}\n]', "is JSON"),
        ("<?xml version='1.0'?>\n<metrics/>", "is XML"),
        ("@relation r\n@attribute loc real\n@data\n{0 12}\n", "sparse ARFF"),
        ("@relation r\n@attribute loc real\n\n@data\n12\n% none\nmany\n", "line 7: 'many'"),
        (b"PK\x03\x04 and no more", "corrupt or not a table"),
        (gzip.compress(CLEAN_CSV.encode(), mtime=0)[:-12], "is corrupt"),
    ],
)
def test_malformed_table_is_rejected_with_cause(read_content, content, expected_message):
    with pytest.raises(JitriskError, match=expected_message):
        read_content(content).get_numbers("loc")


def test_table_above_size_limit_is_rejected(read_content, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_INPUT_BYTES", 1000)
    with pytest.raises(JitriskError, match="more than 1 GiB"):
        read_content(gzip.compress(CLEAN_CSV.encode() * 100))


MIXED_TYPES_CSV = b",commit,path,buggy,age\n0,0071,NA,True,\n1,1e10,caf\xe9,no,n/a\n2,12,x,1,3\n"


def test_strings_keep_their_spelling(read_content):
    table = read_content(MIXED_TYPES_CSV)
    assert table.columns == ["column 1", "commit", "path", "buggy", "age"]
    assert table.get_strings("commit") == ["0071", "1e10", "12"]
    assert table.get_strings("path") == ["NA", "caf\udce9", "x"]


def test_boolean_words_are_read_as_numbers(read_content):
    assert read_content(MIXED_TYPES_CSV).get_numbers("buggy").tolist() == [1, 0, 1]


def test_missing_value_is_nan_unless_required(read_content):
    table = read_content(MIXED_TYPES_CSV)
    assert [math.isnan(age) for age in table.get_numbers("age")] == [True, True, False]
    with pytest.raises(JitriskError, match="line 2: '' in column 'age' is not a finite number"):
        table.get_numbers("age", required=True)


def test_required_column_rejects_infinity(tmp_path):
    (tmp_path / "t.csv").write_text("name,lt\na,1\nb,inf\n")
    with pytest.raises(JitriskError, match="line 3: 'inf' in column 'lt' is not a finite number"):
        read_table(tmp_path / "t.csv").get_numbers("lt", required=True)


@pytest.mark.parametrize(
    ("rows", "last_name"),
    [
        ("sum,12,1\n", "sum"),
        ("mean,570,1\n", "mean"),
        ("mean,570,411.1\n", "mean"),
        ("mean,,\n", "mean"),
        ("mean,12,1\nTotal,1722,\n", "mean"),
    ],
)
def test_row_with_footer_label_but_other_values_is_kept(read_content, rows, last_name):
    assert read_content(CLEAN_CSV + rows).get_strings("name") == ["Alpha", "Beta", "Gamma", last_name]


def test_text_at_end_of_long_numeric_column_is_reported(read_content):
    """pandas reads a long table in chunks, and infers a separate type for each chunk."""
    table = read_content("id,loc\n" + "007,1\n" * 300_000 + "x,many\n")
    assert table.get_strings("id")[::300_000] == ["007", "x"]
    with pytest.raises(JitriskError, match="line 300002: 'many'"):
        table.get_numbers("loc")


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2024-03-17T01:00:00+01:00"),
        ("2024/2/1 0:00", "2024/3/17 0:00"),
        ("01/02/2024", "17/03/2024"),
        ("2/1/2024", "3/17/2024"),
        ("01.02.2024", "17.03.2024"),
        ("1 Feb 2024", "17 Mar 2024"),
    ],
)
def test_unambiguous_date_formats_are_parsed(read_content, dates):
    table = read_content("when,n\n" + "".join(f"{date},1\n" for date in dates)).get_dates("when")
    assert list(table.strftime("%F %H")) == ["2024-02-01 00", "2024-03-17 00"]


@pytest.mark.parametrize(
    ("date", "expected_message"), [("01/02/2024", "day or month first"), ("45296", "not a date")]
)
def test_ambiguous_dates_are_rejected(read_content, date, expected_message):
    with pytest.raises(JitriskError, match=expected_message):
        read_content(f"when,n\n{date},1\n").get_dates("when")


@pytest.mark.parametrize("first_cells", ["1,2", "n/a,-"])
def test_header_with_unnamed_column_is_detected(read_content, first_cells):
    table = read_content(f"Metrics\nname,,ratio\nAlpha,{first_cells}\nBeta,3,4\nGamma,5,6\n")
    assert table.columns == ["name", "column 2", "ratio"]
    assert table.get_strings("name") == ["Alpha", "Beta", "Gamma"]


TWO_SHEET_WORKBOOK = build_workbook(
    notes=[["See the next sheet"]],
    data=[["Metrics"], [], ["name", "loc"], ["one;\ntwo", 1200], ["007", 1.125], ["NA", "many"]],
)


def test_largest_sheet_of_workbook_is_read(read_content):
    table = read_content(TWO_SHEET_WORKBOOK)
    assert table.get_strings("name") == ["one; two", "007", "NA"]
    assert table.parse_column("loc").values[:2].tolist() == [1200, 1.125]
    assert "read only 'data'" in table.warnings[0]


def test_workbook_error_gives_row_number_in_sheet(read_content):
    table = read_content(TWO_SHEET_WORKBOOK)
    with pytest.raises(JitriskError, match="line 6: 'many'"):
        table.get_numbers("loc")


@pytest.mark.parametrize(("separator", "quote"), [(" ", '"'), ("\t", '"'), (",", '"'), (" ", ""), ("\t", "")])
def test_r_header_without_cell_for_row_names_is_detected(read_content, separator, quote):
    text = "'loc'|'wmc'\n'Parser'|1200|85\n'Lexer'|340|NA\n'Config'|90|4\n"
    table = read_content(text.replace("|", separator).replace("'", quote))
    assert table.columns == ["column 1", "loc", "wmc"]
    assert table.get_strings("column 1") == ["Parser", "Lexer", "Config"]
    assert table.get_numbers("loc").tolist() == [1200, 340, 90]


def test_arff_keeps_special_characters_in_names_and_values(read_content):
    header = "@relation r\n@attribute 'a, b' string\n@attribute v(g) real\n@attribute kind{1,2}\n@data\n"
    table = read_content(header + "'it\\'s, one',?,1\ntwo,3,2\n")
    assert (table.columns, table.nominal_columns) == (["a, b", "v(g)", "kind"], ["kind"])
    assert table.get_strings("a, b") == ["it's, one", "two"]


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "t.csv"


@given(
    st.lists(st.tuples(st.text('ab ,;\t"\n\r\\#é'), st.floats(-1e9, 1e9), st.booleans()), min_size=2),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_cells_and_line_numbers_round_trip(table_path, rows, separator, line_ending):
    buffer = io.StringIO(newline="")
    expected_line_numbers = []
    writer = csv.writer(buffer, delimiter=separator, lineterminator=line_ending, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["text", "number", "count"])
    for cell, number, has_blank_line in rows:
        expected_line_numbers.append(len(buffer.getvalue().encode().splitlines()) + 1)
        writer.writerows([[cell, number, 1], *[[]] * has_blank_line])
    table_path.write_bytes(buffer.getvalue().encode())
    table = read_table(table_path)
    assert table.get_strings("text") == [cell.strip() for cell, _, _ in rows]
    assert table.get_numbers("number").tolist() == [number for _, number, _ in rows]
    assert table.line_numbers == expected_line_numbers
