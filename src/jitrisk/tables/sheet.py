"""Decodes a CSV file, a workbook or an ARFF file into rows of delimited text."""

import csv
import gzip
import io
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import webencodings
lazy from python_calamine import CalamineError

from jitrisk.errors import JitriskError
from jitrisk.text import decode, encode

#: A row's 1-based line number, its cells and its raw text. A named tuple would slow the loop over all rows.
type SheetRow = tuple[int, list[str], bytes]

MAX_INPUT_BYTES = 2**30
#: How many leading rows are examined to detect the separator and the header.
SAMPLE_ROW_COUNT = 100
_GZIP_SIGNATURE = b"\x1f\x8b"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # ZIP (.xlsx, .ods) and OLE (.xls)
_UNSUPPORTED_FORMATS = frozendict(
    JSON=r'\s*(\{\s*"|\[\s*[\[{])', XML=r"\s*<\?xml", HTML=r"\s*<(!doctype|html)"
)
_ARFF_HEADER = re.compile(r"(?:\s*%.*\n)*+\s*@relation\s(?s:.*?)\n\s*@data\b.*", re.IGNORECASE)
_ARFF_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:(['"])(.*?)\1|([^\s{]+))\s*(\{?)""", re.I | re.M)
csv.field_size_limit(MAX_INPUT_BYTES)  # A description in an issue tracker's export can contain a whole log.


class Sheet:
    """The content of the file `source` as delimited text. The file may be gzipped, and "-" is stdin."""

    def __init__(self, source: str | Path) -> None:
        self.name = "stdin" if source == "-" else str(source)
        self.warnings: list[str] = []
        self.nominal_columns: list[str] = []  # ARFF's nominal attributes, whose values may look like numbers
        self.csv_options: dict[str, Any] = {"skipinitialspace": True}  # valid for both `csv` and pandas
        self._lines = encode(self._read_text(source)).splitlines(keepends=True)
        self.separator = self._detect_separator()

    def iter_rows(self, separator: str | None = None) -> Iterator[SheetRow]:
        """Yield the non-blank rows, split at `separator` or else at the detected separator.

        This uses the `csv` module, because pandas reports no line numbers and silently pads short rows.
        """
        delimiter = separator or self.separator
        reader = csv.reader(map(decode, self._lines), delimiter=delimiter, strict=True, **self.csv_options)
        # After a trailing space that is the separator comes an empty cell.
        trailing_bytes = b"\r\n" if delimiter == " " else b" \r\n"
        start_index = 0
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    raw_text = b"".join(self._lines[start_index : reader.line_num])
                    yield start_index + 1, cells, raw_text.lstrip(b" \r\n").rstrip(trailing_bytes)
                start_index = reader.line_num
        except csv.Error as error:
            raise JitriskError(f"{self.name}, line {start_index + 1}: {error}. Check its quotes.") from error

    def _detect_separator(self) -> str:
        separator = max("\t;,", key=self._count_consistent_rows)
        if self._count_consistent_rows(separator) < 2:
            # R's write.table separates cells with spaces. Ties go to the comma.
            separator = max((",", separator, " "), key=self._count_consistent_rows)
        return separator

    def _count_consistent_rows(self, separator: str) -> int:
        """Return how many leading rows `separator` splits into the same number (2 or more) of cells."""
        rows = islice(self.iter_rows(separator), SAMPLE_ROW_COUNT)
        width_counts = Counter[int]()
        with suppress(JitriskError):  # Valid quoting can look malformed under the wrong separator.
            width_counts.update(len(cells) for _, cells, _ in rows if len(cells) > 1)
        return max(width_counts.values(), default=0)

    def _read_text(self, source: str | Path) -> str:
        """Return `source` as delimited text. Invalid UTF-8 is kept as surrogate escapes, as in git paths."""
        try:
            data = self._read_bytes(source)
            if data.startswith(_WORKBOOK_SIGNATURES):
                return self._convert_workbook(data)
            text: str = webencodings.decode(data, "utf-8", "surrogateescape")[0]
        except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError, CalamineError) as error:
            raise JitriskError(f"{self.name} is corrupt or not a table ({error}). Save it again.") from error
        except OSError as error:
            raise JitriskError(f"cannot read {self.name}: {error.strerror}. Check the path.") from error
        if "\0" in text:
            raise JitriskError(f"{self.name} contains NUL bytes, so it is not text. Save it as CSV in UTF-8.")
        for format_name, start_pattern in _UNSUPPORTED_FORMATS.items():
            if re.match(start_pattern, text, re.IGNORECASE):
                raise JitriskError(f"{self.name} is {format_name}, not a table. Export it as CSV.")
        if "\n" not in text:
            text = text.replace("\r", "\n")
        arff_header = _ARFF_HEADER.match(text)
        return self._convert_arff(text, arff_header[0]) if arff_header else text

    def _read_bytes(self, source: str | Path) -> bytes:
        with sys.stdin.buffer if source == "-" else open(source, "rb") as stream:
            data = stream.read(MAX_INPUT_BYTES + 1)
        if data.startswith(_GZIP_SIGNATURE) and len(data) <= MAX_INPUT_BYTES:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_INPUT_BYTES + 1)
        if len(data) > MAX_INPUT_BYTES:
            raise JitriskError(f"{self.name} contains more than 1 GiB. Remove some rows or columns.")
        return data

    def _convert_workbook(self, data: bytes) -> str:
        """Return the largest sheet of the workbook `data` as CSV."""
        stream = io.BytesIO(data)
        sheets = pd.read_excel(stream, None, header=None, dtype=object, na_filter=False, engine="calamine")
        largest_title = max(sheets, key=lambda title: sheets[title].size)
        if sum(not sheet.empty for sheet in sheets.values()) > 1:
            self.warnings.append(f"{self.name}: read only '{largest_title}', its largest sheet.")
        # Line breaks in cells become spaces, so that line numbers in messages equal the sheet's row numbers.
        rows = sheets[largest_title].replace(r"[\r\n]+", " ", regex=True)
        return rows.to_csv(header=False, index=False, quoting=csv.QUOTE_ALL)

    def _convert_arff(self, text: str, header: str) -> str:
        """Return the ARFF `text`, which starts with `header`, as CSV.

        The attribute names replace the `@data` line, so that each row keeps its line number.
        """
        body = re.sub(r"(?m)^[ \t]*%.*", "", text[len(header) :])
        if body.lstrip().startswith("{"):
            raise JitriskError(f"{self.name} is sparse ARFF. Convert it with Weka's SparseToNonSparse.")
        is_nominal_by_name = {
            quoted_name or unquoted_name: bool(opening_brace)
            for _, quoted_name, unquoted_name, opening_brace in _ARFF_ATTRIBUTE.findall(header)
        }
        self.nominal_columns = [name for name, is_nominal in is_nominal_by_name.items() if is_nominal]
        self.csv_options |= {"quotechar": "'" if "'" in body else '"', "escapechar": "\\"}
        escaped_names = [re.sub(r"(\W)", r"\\\1", name) for name in is_nominal_by_name]
        return "\n" * header.count("\n") + ",".join(escaped_names) + body
