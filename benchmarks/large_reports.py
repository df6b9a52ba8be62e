"""Measures the CPU time and peak memory of `jitrisk rank` with a large report in each format.

usage: python benchmarks/large_reports.py [--megabytes N]

Every file in the reports has the name of the changed file, so that no entry can be skipped.
"""

import json
import sys
import tempfile
from pathlib import Path

from common import create_argument_parser, print_markdown_table, run_git
from timing import measure_resource_usage

LINE_COUNT = 400
SARIF_RESULT = """{"ruleId": "E501", "level": "error", "message": {"text": "Line too long (130 > 120)"},
"locations": [{"physicalLocation": {"artifactLocation": {"uri": "PATH"}, "region": {"startLine": %d}}}]},"""


def format_lines(template):
    return "".join(template % line for line in range(1, LINE_COUNT + 1))


# Each format has a header, the entries of the file PATH, and a footer.
FORMATS = {
    "LCOV": ("", "SF:PATH\n" + format_lines("DA:%d,0\n") + "end_of_record\n", ""),
    "Cobertura": (
        "<coverage>",
        '<class filename="PATH"><lines>' + format_lines('<line number="%d" hits="0"/>') + "</lines></class>",
        "</coverage>",
    ),
    "JaCoCo": (
        "<report>",
        '<sourcefile name="PATH">'
        + format_lines('<line nr="%d" mi="1" ci="0" mb="0" cb="0"/>')
        + "</sourcefile>",
        "</report>",
    ),
    "Clover": (
        "<coverage>",
        '<file name="PATH">' + format_lines('<line num="%d" type="stmt" count="0"/>') + "</file>",
        "</coverage>",
    ),
    "Go": ("mode: set\n", "".join(f"PATH:{line}.1,{line}.8 1 0\n" for line in range(1, LINE_COUNT + 1)), ""),
    "SARIF": (
        '{"runs": [{"tool": {"driver": {"name": "lint"}}, "results": [',
        format_lines(SARIF_RESULT),
        '{"message": {"text": "No location"}}]}]}',
    ),
}


def write_report(path, format_name, byte_count):
    header, entries, footer = FORMATS[format_name]
    with open(path, "w") as file:
        written_count = file.write(header) + file.write(entries.replace("PATH", "src/app.py"))
        while written_count < byte_count:
            written_count += file.write(entries.replace("PATH", f"generated/{written_count}/app.py"))
        file.write(footer)


def measure_rank(directory, *options):
    """Return the CPU seconds, the peak megabytes and the numbers of uncovered lines and findings of one run."""
    output = directory / "output.json"
    command = [sys.executable, "-m", "jitrisk", "-C", directory, "HEAD", "--format=json", *options]
    with open(output, "wb") as file:
        usage = measure_resource_usage(command, stdout=file)
    report = json.loads(output.read_text())
    line_count = sum(len(chunk["uncovered_lines"] or ()) for chunk in report["plan"]) + len(
        report["findings"]
    )
    return f"{usage.cpu_seconds:.1f}", round(usage.max_rss_bytes / 1e6), line_count


def iter_rows(directory, byte_count):
    yield "None", *measure_rank(directory)
    report = directory / "report"
    for name in FORMATS:
        write_report(report, name, byte_count)
        yield name, *measure_rank(directory, "--findings" if name == "SARIF" else "--coverage", report)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        run_git(directory, "init", "-q")
        (directory / "src").mkdir()
        (directory / "src/app.py").write_text(format_lines("value_%d = compute()\n"))
        run_git(directory, "add", "-A")
        run_git(directory, "commit", "-qm", "Add")
        rows = iter_rows(directory, args.megabytes * 1_000_000)
        print_markdown_table(["Report", "CPU time (s)", "Peak memory (MB)", "Marked lines"], rows)


if __name__ == "__main__":
    main()
