"""Streaming parsers for LCOV, Cobertura, JaCoCo, Clover and Go profiles.

diff-cover's readers need the whole document in memory, which takes several times the size of the file.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NoReturn
from xml.parsers import expat

from jitrisk.inputs.coverage_records import CoverageReport, FileRecord
from jitrisk.inputs.report_files import ReportFormatError, split_at_line_ends

_UNKNOWN_FORMAT_MESSAGE = (
    "is not in a supported format. Write it as LCOV, Cobertura XML, JaCoCo XML, Clover XML or a Go profile."
)
_LCOV_START = re.compile(r"^(?:TN|SF):", re.MULTILINE)
_LCOV_PATH = re.compile(r"\nSF:(.*)")
_LCOV_COVERED_LINE = re.compile(r"\nDA:(\d{1,9}),-?0*+[1-9][\d.eE+]*+(?![^\s,])")
_LCOV_UNCOVERED_LINE = re.compile(r"\nDA:(\d{1,9}),0++(?:\.0++)?(?![^\s,])")
_GO_BLOCK = re.compile(r"(.+):(\d{1,9})\.(\d{1,9}),(\d{1,9})\.(\d{1,9}) (\d+) (\d+)\s*")
_MAX_QUOTED_CHARACTERS = 80


def parse_coverage(blocks: Iterator[str], report: CoverageReport) -> None:
    """Add the report whose text is `blocks` to `report`. Its content, not its name, determines the format."""
    first_block = next(filter(None, map(str.lstrip, blocks)), "")
    blocks = chain([first_block], blocks)
    if not first_block:
        raise ReportFormatError("is empty. Check that the tests ran with coverage enabled.")
    if first_block.startswith("<"):
        _XmlParser(report).parse(blocks)
    elif first_block.startswith("mode:"):
        _parse_go_profile(blocks, report)
    elif _LCOV_START.search(first_block):
        _parse_lcov(blocks, report)
    else:
        raise ReportFormatError(_UNKNOWN_FORMAT_MESSAGE)
    if report.first_path is None:
        raise ReportFormatError("lists no source file. Check that the tests ran with coverage enabled.")


def _parse_lcov(blocks: Iterable[str], report: CoverageReport) -> None:
    record = None
    is_record_open = False
    for block in split_at_line_ends(blocks):
        # `split` returns the captured paths at the odd indexes.
        for index, text in enumerate(_LCOV_PATH.split(block)):
            if index % 2:
                if is_record_open:
                    _raise_truncated_lcov()
                record, is_record_open = report.add_file(text.strip()), True
                continue
            if record is not None:
                _add_lcov_lines(text, record)
            is_record_open = is_record_open and "\nend_of_record" not in text
    if is_record_open:
        _raise_truncated_lcov()


def _raise_truncated_lcov() -> NoReturn:
    raise ReportFormatError("is truncated: a record has no `end_of_record`. Generate it again.")


def _add_lcov_lines(text: str, record: FileRecord) -> None:
    covered_lines, uncovered_lines = _LCOV_COVERED_LINE.findall(text), _LCOV_UNCOVERED_LINE.findall(text)
    if len(covered_lines) + len(uncovered_lines) < text.count("\nDA:"):
        remaining_text = _LCOV_UNCOVERED_LINE.sub("\n", _LCOV_COVERED_LINE.sub("\n", text))
        _raise_invalid_line(re.findall(r"\n(DA:.*)", remaining_text)[0])
    record.covered_lines.extend(map(int, covered_lines))
    record.uncovered_lines.extend(map(int, uncovered_lines))


def _raise_invalid_line(line: str) -> NoReturn:
    raise ReportFormatError(f"has the invalid line '{line[:_MAX_QUOTED_CHARACTERS]}'. Generate it again.")


def _parse_go_profile(blocks: Iterable[str], report: CoverageReport) -> None:
    report.has_import_paths = True
    for block in split_at_line_ends(blocks):
        for line in filter(str.strip, block.split("\n")):
            # Concatenated profiles repeat the header.
            if line.startswith("mode:"):
                continue
            if not (match := _GO_BLOCK.fullmatch(line)):
                _raise_invalid_line(line)
            path, *positions, statement_count, hit_count = match.groups()
            record = report.add_file(path)
            if record is not None and statement_count != "0":
                record.block_fields.extend([*map(int, positions), hit_count != "0"])


class _XmlParser:
    """Parses the three XML formats, which differ only in the names of elements and attributes."""

    def __init__(self, report: CoverageReport) -> None:
        self._report = report
        self._record: FileRecord | None = None
        self._package = ""
        self._source_parts: list[str] = []
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._check_doctype
        self._parser.StartElementHandler = self._start_root

    def parse(self, blocks: Iterable[str]) -> None:
        try:
            for block in blocks:
                self._parser.Parse(block)
            self._parser.Parse("", True)
        except expat.ExpatError as error:
            raise ReportFormatError(f"is not valid XML ({error}). Generate it again.") from None
        except ReportFormatError:
            raise
        except KeyError, ValueError, OverflowError:
            raise ReportFormatError(
                f"has a missing or invalid attribute in line {self._parser.CurrentLineNumber}. Generate it again."
            ) from None

    def _check_doctype(
        self, _name: str, _system_id: str | None, _public_id: str | None, has_internal_subset: bool
    ) -> None:
        # Only an internal subset can declare entities, because expat loads no external DTD.
        if has_internal_subset:
            raise ReportFormatError(
                "has declarations in its DOCTYPE, and XML entities are not expanded. Remove the DOCTYPE."
            )

    def _start_root(self, name: str, _attributes: dict[str, str]) -> None:
        if name not in ("coverage", "report"):
            raise ReportFormatError(_UNKNOWN_FORMAT_MESSAGE)
        self._parser.StartElementHandler = self._start_element

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        match name:
            case "line":
                if self._record is not None:
                    _add_xml_line(attributes, self._record)
            case "class" if "filename" in attributes:  # Cobertura
                self._record = self._report.add_file(attributes["filename"])
            case "source":  # Cobertura
                self._parser.CharacterDataHandler = self._source_parts.append
                self._parser.EndElementHandler = self._add_source_root
            case "package":
                self._package = attributes.get("name", "")
            case "sourcefile":  # JaCoCo
                self._record = self._report.add_file(f"{self._package}/{attributes['name']}".lstrip("/"))
            case "file":  # Clover
                self._record = self._report.add_file(attributes.get("path") or attributes["name"])
            case "lineToCover":  # SonarQube's format has the same root and `file` elements as Clover.
                raise ReportFormatError(_UNKNOWN_FORMAT_MESSAGE)

    def _add_source_root(self, _name: str) -> None:
        self._report.source_roots.append("".join(self._source_parts).strip())
        self._source_parts.clear()
        self._parser.CharacterDataHandler = self._parser.EndElementHandler = None


def _add_xml_line(attributes: dict[str, str], record: FileRecord) -> None:
    if "number" in attributes:  # Cobertura
        line, hit_count = attributes["number"], float(attributes["hits"])
    elif "nr" in attributes:  # JaCoCo counts the covered instructions.
        if "ci" not in attributes and "mi" not in attributes:  # As gcovr writes this format.
            raise ReportFormatError("does not say which lines ran. Write it as LCOV or Cobertura XML.")
        line, hit_count = attributes["nr"], float(attributes.get("ci", 0))
    elif attributes.get("type") == "method":  # A Clover entry for a signature, which is no statement.
        return
    elif "count" in attributes:
        line, hit_count = attributes["num"], float(attributes["count"])
    else:
        line, hit_count = attributes["num"], float(attributes["truecount"]) + float(attributes["falsecount"])
    (record.covered_lines if hit_count else record.uncovered_lines).append(int(line))
