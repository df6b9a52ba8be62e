"""Tests of `jitrisk dataset --from`: loading, repairing and cleaning an existing table."""

import csv
import gzip
import io
import random
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jitrisk.research.dataset import rules, summary
from jitrisk.research.dataset.load import load_dataset
from support import BIN_DIRECTORY, require_shared_path, run_jitrisk

FIX_COLUMN = "induces__X-1__abc__2021-05-01 10:00:00"
EARLIER_FIX_COLUMN = "induces__X-2__def__2021-02-01 10:00:00"
# The metrics of a class that matches no cleaning rule.
DEFAULT_METRICS = {"NOS": 30, "NLA": 2, "NLM": 6, "NLG": 1, "NLS": 1, "LLOC": 60, "WMC": 12, "McCC": 7}
DEFAULT_METRICS |= {"RFC": 9, "NOA": 1, "NUMPAR": 5, "NII": 3, "CBOI": 2}
COLUMN_SUFFIXES = {"LLOC": "file", "McCC": "file", "NUMPAR": "method_sum"}


def make_row(
    file="src/A.java",
    day=0,
    change="MODIFY",
    la=5,
    ld=1,
    oldest_name=None,
    fix_count=0,
    delta=None,
    **metrics,
):
    """Return a row in SmartSHARK's layout. With the default arguments, it matches no rule.

    `metrics` overrides current values, and `delta` gives their differences from the parent values.
    """
    row = {
        "commit": f"c{day}",
        "committer_date": str(datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=day)),
        "file": file,
        "oldest_name": oldest_name or file,
        "change_type": f"ModificationType.{change}",
        "la": la,
        "ld": ld,
    }
    deltas = {"LLOC": 2} if delta is None else delta
    for name, value in (DEFAULT_METRICS | metrics).items():
        current = 0 if change == "DELETE" else value
        parent = 0 if change in ("ADD", "RENAME") else value - deltas.get(name, 0)
        for version, number in (("current", current), ("parent", parent), ("delta", current - parent)):
            row[f"{version}_{name}_{COLUMN_SUFFIXES.get(name, 'class_sum')}"] = number
    return row | {FIX_COLUMN: fix_count, EARLIER_FIX_COLUMN: int(fix_count > 1)}


# This row sets the table's last date, so that earlier rows do not match `too-recent`.
LAST_ROW = make_row("src/End.java", day=1000, fix_count=1)


def format_csv(rows, **options):
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, rows[0], **options)
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def clean_rows(rows, *options, status=0):
    """Run `jitrisk dataset --from -` on `rows`. Return the output rows and stderr."""
    result = run_jitrisk("dataset", "--from", "-", *options, input=format_csv(rows), status=status)
    return parse_csv(result.stdout), result.stderr


@pytest.fixture(scope="module")
def load_and_match(tmp_path_factory):
    """A function that loads rows as a data set, and returns the repaired table and its `RuleMatches`."""
    path = tmp_path_factory.mktemp("table") / "table.csv"

    def load_and_match(rows, **options):
        path.write_text(format_csv(rows))
        table = load_dataset(str(path)).repaired
        return table, rules.match_rules(table, "its", **options)

    return load_and_match


ACCESSOR_DELTAS = {"NLM": 2, "NLG": 1, "NLS": 1, "NUMPAR": 1, "WMC": 2, "RFC": 2}
UNUSED_CLASS_METRICS = {"NOA": 0, "NII": 0, "CBOI": 0}
# Each case has the names of the rules that must match the first row, and the rows of the table.
RULE_CASES = [
    ("", [make_row()]),
    ("test", [make_row("src/test/java/ATest.java")]),
    ("example", [make_row("examples/src/main/java/A.java")]),
    ("", [make_row("src/main/java/com/example/LatestStatement.java")]),
    ("not-source", [make_row("README.md")]),
    ("not-source", [make_row("pom.xml")]),
    ("deleted", [make_row(change="DELETE", la=0)]),
    ("deleted-soon", [make_row(), make_row(day=89, change="DELETE")]),
    ("", [make_row(), make_row(day=90, change="DELETE")]),
    ("", [make_row(), make_row(day=1), make_row(day=2, change="DELETE")]),
    ("too-recent", [make_row(day=911)]),
    ("", [make_row(day=910)]),
    ("", [make_row(day=911, fix_count=1)]),
    ("", [make_row(day=911), make_row(day=912)]),
    ("no-statements", [make_row(NOS=0)]),
    ("no-members only-accessors", [make_row(NLA=0, NLM=0, NLG=0, NLS=0)]),
    ("only-accessors", [make_row(NLM=2)]),
    ("nothing-added", [make_row(la=0)]),
    ("same-metrics", [make_row(delta={})]),
    *[("", [make_row(delta={name: 1})]) for name in ("WMC", "McCC", "RFC", "NLM", "NLA", "NOA", "NUMPAR")],
    ("accessor-change", [make_row(delta=ACCESSOR_DELTAS)]),
    *[("", [make_row(delta=ACCESSOR_DELTAS | {name: 3})]) for name in ACCESSOR_DELTAS],
    ("exception-name", [make_row("src/BadException.java")]),
    ("type-name", [make_row("src/NodeType.java")]),
    ("dead-code", [make_row(**UNUSED_CLASS_METRICS), make_row(day=5, **UNUSED_CLASS_METRICS)]),
    ("dead-code", [make_row(**UNUSED_CLASS_METRICS), make_row(day=500, change="DELETE")]),
    ("", [make_row(**UNUSED_CLASS_METRICS), make_row(day=5)]),
    ("no-branches", [make_row(WMC=6)]),
    ("nothing-added pure-rename", [make_row(la=0, ld=0, delta={})]),
    ("", [make_row("src/resolveType.ts", WMC=6, NLG=5, **UNUSED_CLASS_METRICS)]),
]


@pytest.mark.parametrize(("expected", "rows"), RULE_CASES)
def test_row_matches_exactly_the_rules_whose_conditions_it_meets(load_and_match, expected, rows):
    _, matches = load_and_match([*rows, LAST_ROW])
    assert matches.format_rule_names()[0] == expected


def test_parent_values_of_renamed_file_are_restored():
    renamed = make_row("lib/B.java", day=9, change="RENAME", oldest_name="src/A.java", LLOC=64, fix_count=2)
    output_rows, stderr = clean_rows([make_row(change="ADD"), renamed, LAST_ROW])
    assert list(output_rows[0])[:3] == ["commit", "path", "file_id"]
    assert [row["file_id"] for row in output_rows] == ["1", "1", "2"]
    assert [output_rows[1][f"{version}_LLOC_file"] for version in ("parent", "delta")] == ["60", "4"]
    assert [row["fix_date_its"][:10] for row in output_rows] == ["", "2021-02-01", "2021-05-01"]
    assert "restored the parent values of 1 renamed file." in stderr


def test_deletion_and_addition_of_similar_file_is_split_rename(load_and_match):
    table, matches = load_and_match(
        [
            make_row(change="ADD", LLOC=50),
            make_row("lib/A.java", day=9, change="ADD", la=80, ld=0),
            make_row(day=9, change="DELETE", la=0, ld=70),
            make_row("lib/A.java", day=20),
            make_row(day=30, change="ADD"),
            LAST_ROW,
        ]
    )
    assert matches.format_rule_names() == ["", "split-rename", "split-rename deleted", "", "", ""]
    assert list(table["file_id"]) == [1, 1, 1, 1, 2, 3]
    assert table["parent_LLOC_file"][1] == 50


def test_same_name_with_different_length_is_not_rename(load_and_match):
    rows = [make_row("lib/A.java", change="ADD", la=800), make_row(change="DELETE", la=0, ld=70), LAST_ROW]
    _, matches = load_and_match(rows)
    assert matches.format_rule_names() == ["", "deleted", ""]


ROWS_MATCHING_RULES = [
    make_row(WMC=6, fix_count=1),
    make_row("src/AException.java", day=1, WMC=6),
    make_row("src/B.java", day=950),
    LAST_ROW,
]


@pytest.fixture(scope="module")
def raw_output(isolated_environment):
    """The rows and stderr of `--raw` for `ROWS_MATCHING_RULES`."""
    return clean_rows(ROWS_MATCHING_RULES, "--raw")


def test_raw_output_names_matching_rules(raw_output):
    output_rows, _ = raw_output
    assert [row["rules"] for row in output_rows] == [
        "no-branches",
        "exception-name no-branches",
        "too-recent",
        "",
    ]


def test_summary_counts_rows_before_and_after_cleaning(raw_output):
    _, stderr = raw_output
    lines = [line.split() for line in stderr.splitlines()]
    assert ["Before", "4", "4", "4", "2", "0.500"] in lines
    assert ["After", "1", "1", "1", "1", "1.000"] in lines
    assert ["no-branches", "1", "1", "2", "1"] in lines


def test_reloading_raw_output_does_not_change_it(raw_output):
    output_rows, _ = raw_output
    assert clean_rows(output_rows, "--raw")[0] == output_rows


def test_skip_and_gap_options_keep_more_rows():
    output_rows, _ = clean_rows(ROWS_MATCHING_RULES, "--skip", "no-branches,dead-code", "--gap", "50")
    assert [row["path"] for row in output_rows] == ["src/A.java", "src/B.java", "src/End.java"]


def test_spreadsheet_export_is_loaded(tmp_path):
    rows = [make_row("=cmd.java"), make_row(day=1, WMC=6), LAST_ROW]
    uppercase_rows = [{name.upper(): value for name, value in row.items()} for row in rows]
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(f"\ufeffOur data\n\n{format_csv(uppercase_rows, delimiter=';')}".encode()))
    output_rows = parse_csv(run_jitrisk("dataset", "--from", path).stdout)
    assert [row["path"] for row in output_rows] == ["'=cmd.java", "src/End.java"]


def test_duplicate_row_is_removed():
    output_rows, stderr = clean_rows([make_row(change="ADD"), make_row(change="ADD"), LAST_ROW])
    assert [row["path"] for row in output_rows] == ["src/A.java", "src/End.java"]
    assert "1 exact copy" in stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_interrupt_keeps_existing_output_file(tmp_path):
    source, target = tmp_path / "table.csv", tmp_path / "rows.csv"
    source.write_text(format_csv([LAST_ROW | {"file": f"src/C{number}.java"} for number in range(10_000)]))
    target.write_text("earlier")
    command = [BIN_DIRECTORY / "jitrisk", "dataset", "--from", source, "-o", target]
    # Restore SIGINT in the child: a shell starts background jobs with it ignored, and children inherit that.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(
            temp_file.stat().st_size for temp_file in tmp_path.glob(".*")
        ):
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert sorted(tmp_path.iterdir()) == [target, source]
    assert target.read_text() == "earlier"


def make_rows_without(substring):
    """Return a one-row table without the columns whose names contain `substring`."""
    return [{name: value for name, value in LAST_ROW.items() if substring not in name}]


def test_rule_with_missing_column_gives_warning():
    output_rows, stderr = clean_rows(make_rows_without("CBOI"))
    assert len(output_rows) == 1
    assert "rule dead-code cannot run: the table has no current_CBOI" in stderr


@pytest.mark.parametrize(
    ("rows", "options", "expected_message"),
    [
        (make_rows_without("induces"), [], "has no labels"),
        (make_rows_without("committer_date"), [], "has no column 'committer_date'"),
        ([LAST_ROW], ["--label", "adhoc"], "has no adhoc labels"),
        ([LAST_ROW], ["--skip", "deadcode"], "Did you mean 'dead-code'?"),
        ([LAST_ROW], ["--gap", "-1"], "not a whole number of days"),
        ([LAST_ROW], ["--until", "2020-01-01"], "--from"),
        ([LAST_ROW, make_row(la="many")], [], "line 3: 'many' in column 'la' is not a number"),
        ([LAST_ROW, make_row(change="MOVED")], [], "line 3: invalid change_type 'ModificationType.MOVED'"),
        ([LAST_ROW, make_row("")], [], "line 3 has no path"),
    ],
)
def test_invalid_input_keeps_existing_output_file(tmp_path, rows, options, expected_message):
    target = tmp_path / "out.csv"
    target.write_text("earlier")
    assert expected_message in clean_rows(rows, "-o", target, *options, status=2)[1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@settings(max_examples=15)
@given(st.integers(0, 999), st.sets(st.sampled_from(rules.RULE_NAMES), max_size=4))
def test_matches_do_not_depend_on_row_order_or_skipped_rules(load_and_match, seed, skip):
    rng = random.Random(seed)
    rows = [
        rng.choice(RULE_CASES)[1][0] | {key: make_row(day=day)[key] for key in ("commit", "committer_date")}
        for day in range(0, 600, 30)
    ]
    table, matches = load_and_match(rows)
    shuffled_table, shuffled_matches = load_and_match(rng.sample(rows, len(rows)), skip=skip)
    expected = matches.masks.set_index(table["commit"]).drop(columns=list(skip))
    assert (
        shuffled_matches.masks.set_index(shuffled_table["commit"]).sort_index().equals(expected.sort_index())
    )


@pytest.fixture(scope="module")
def smartshark_dataset():
    return load_dataset(str(require_shared_path("data/smartshark/commons-jexl.csv.gz")))


def test_restored_smartshark_lengths_agree_with_git_line_counts(smartshark_dataset):
    raw, table, _ = smartshark_dataset
    renamed = raw["change_type"].str.endswith("RENAME")
    assert not raw["parent_LLOC_file"][renamed].any()
    # The restored lengths must agree with git's `la` and `ld`, within 1 for a last line without a newline.
    length_error = (table["delta_LOC_file"] - table["la"] + table["ld"])[renamed]
    assert (length_error.abs() <= 1).mean() > 0.95


def test_cleaning_smartshark_table_increases_defect_ratio(smartshark_dataset):
    table = smartshark_dataset.repaired
    before, after = (
        summary.compute_counts(table, "its", rows)
        for rows in (None, rules.match_rules(table, "its").kept_mask)
    )
    assert (before.row_count, before.commit_count, before.defect_count) == (2697, 693, 276)
    assert after.row_count < before.row_count / 2
    assert after.defect_ratio > 1.5 * before.defect_ratio


def test_unknown_columns_pass_through_unchanged():
    unknown_columns = {"ticket": "007", "run": "9007199254740993", "reviewed": "yes", "owner": "None"}
    output_rows, _ = clean_rows([make_row() | unknown_columns, LAST_ROW | unknown_columns])
    assert {name: output_rows[0][name] for name in unknown_columns} == unknown_columns


def test_spaced_column_names_and_windows_paths_are_accepted():
    def rename_date_column(cells):
        return {name.replace("committer_date", "Committer Date"): cell for name, cell in cells.items()}

    rows, _ = clean_rows(
        [rename_date_column(make_row("src\\test\\java\\Helper.java")), rename_date_column(LAST_ROW)], "--raw"
    )
    assert [row["rules"] for row in rows] == ["test", ""]


def test_kind_column_is_case_insensitive():
    rows, _ = clean_rows([make_row() | {"kind": "Source"}, LAST_ROW | {"kind": "TEST"}], "--raw")
    assert [row["rules"] for row in rows] == ["", "test"]


@pytest.mark.parametrize(("name", "cell"), [("kind", "source"), ("file_id", 1)])
def test_empty_cell_in_column_that_rules_need_is_rejected(name, cell):
    _, stderr = clean_rows([make_row() | {name: cell}, LAST_ROW | {name: ""}], status=2)
    assert f"line 3 has no {name}" in stderr


def test_empty_label_gives_warning():
    _, stderr = clean_rows([make_row() | {"buggy_its": ""}, LAST_ROW | {"buggy_its": 1}])
    assert "buggy_its is empty in 1 row (first: stdin, line 2)" in stderr


def test_table_in_layout_of_paper_is_loaded():
    """The paper's tables have no `change_type`, use `label_*` columns, and have a column for row fix."""
    text = """\
commit,committer_date,file,la,ld,parent_LOC,current_LOC,label_adhoc,label_bug,adhoc__f1__2021-03-01 10:00:00
c1,2020-01-01,src/A.java,50,0,0,50,True,False,1
c2,2020-02-01,src/A.java,20,0,50,70,False,True,0
c3,2020-03-01,src/A.java,0,10,70,60,False,False,0
c4,2021-01-01,src/A.java,0,60,60,0,False,False,0
c4,2021-01-01,lib/A.java,61,0,0,61,False,True,0
"""
    output_rows = list(
        csv.DictReader(io.StringIO(run_jitrisk("dataset", "--from", "-", "--raw", input=text).stdout))
    )
    assert [row["change_type"] for row in output_rows] == ["ADD", "MODIFY", "MODIFY", "DELETE", "ADD"]
    assert [row["buggy_adhoc"] + row["buggy_its"] for row in output_rows] == ["10", "01", "00", "00", "01"]
    assert output_rows[0]["fix_date_adhoc"].startswith("2021-03-01")
    assert (output_rows[4]["rules"], output_rows[4]["parent_LOC"]) == ("split-rename", "60")


def test_duplicate_metric_header_is_rejected():
    text = "commit,path,committer_date,buggy_its,la,la\nc,a.c,2020-01-01,1,2,3\n"
    assert "could be la (1) or la (2)" in run_jitrisk("dataset", "--from", "-", input=text, status=2).stderr
