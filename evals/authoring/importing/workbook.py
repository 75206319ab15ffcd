"""An .xlsx workbook, as the person who saved it saw it."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.common.text import plural, suggest, unix_newlines
from evals.authoring.importing import limits
from evals.authoring.importing.number_formats import formatted
from evals.authoring.importing.sheet import (
    Findings,
    SeveralSheets,
    Sheet,
    SheetRow,
    UnreadableCell,
    Wanted,
    check_size,
    filled_rows,
    find_header,
    name_key,
    sheet_of,
)

_NOT_WORKED_OUT = UnreadableCell(
    "This formula has no saved result. Open the workbook in a spreadsheet and save it again."
)
_ESCAPED_CONTROL = re.compile(r"_x(00(?:0[1-9A-F]|1[0-9A-F]))_")
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)\d+"[^<>]*><(?:v|is><t)>([^<]+)<')
_BYTES_A_CELL = 30


class _Parser(WorkSheetParser):
    """openpyxl's public readers either trust the sheet's stated size and hide merges, or build every merged cell."""

    def parse_cell(self, element: Any) -> Any:
        return {**super().parse_cell(element), "is_formula": element.find(FORMULA_TAG) is not None}


def read_workbook(data: bytes, wanted: Wanted, findings: Findings) -> Sheet:
    try:
        with warnings.catch_warnings(action="ignore"):
            rows = _chosen_rows(data, wanted, findings)
    except InvalidFiles:
        raise
    except Exception as error:
        # A damaged file can make zipfile, the XML parser or openpyxl raise nearly anything.
        findings.stop(f"The workbook is damaged ({type(error).__name__}). Open it in a spreadsheet and save it again.")
    return sheet_of(rows, wanted, findings, overflow_advice="Give that column a heading, or clear the cell.")


def _chosen_rows(data: bytes, wanted: Wanted, findings: Findings) -> list[SheetRow]:
    is_stale = _inspect(zipfile.ZipFile(io.BytesIO(data)), findings)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
    if wanted.sheet:
        candidates = [title for title in sheets if title.casefold() == wanted.sheet.casefold()]
        if not candidates:
            findings.stop(f"The workbook has no sheet `{wanted.sheet}`. {suggest(wanted.sheet, sheets)}")
    else:
        likely = name_key(wanted.likely_sheet)
        candidates = [title for title in visible if likely and name_key(title) == likely] or visible
    if len(candidates) > 1:
        heads = {title: _SheetReader(sheets[title], is_stale).head() for title in candidates}
        fitting = [title for title in candidates if find_header(heads[title], wanted)[0]]
        if len(fitting) > 1:
            message = f"Several sheets could be imported: {_listed(fitting)}. Choose one."
            raise SeveralSheets(Problem(findings.file, None, message), fitting)
        candidates = fitting or [title for title in candidates if heads[title]] or candidates
    if not candidates:
        findings.stop("Every sheet of the workbook is hidden. Unhide the one to import.")
    if not wanted.sheet and (others := [title for title in sheets if title != candidates[0]]):
        findings.warn(f"Read the sheet `{candidates[0]}`, and left out {_listed(others)}.")
    return _SheetReader(sheets[candidates[0]], is_stale).read(findings)


def _listed(titles: list[str]) -> str:
    return ", ".join(f"`{title}`" for title in titles)


def _inspect(archive: zipfile.ZipFile, findings: Findings) -> bool:
    """Refuses other zips and bombs. True if a program wrote the file and left its formulas for Excel to work out."""
    names = archive.namelist()
    if any(name.endswith((".iwa", "Index.zip")) for name in names):
        findings.stop("This is a Numbers file. In Numbers, choose File, Export To, and then Excel or CSV.")
    if not (main := next((name for name in names if re.fullmatch(r"xl/workbook\d*\.xml", name)), None)):
        findings.stop("This is not an .xlsx workbook (it may be .ods, .xlsb or a zip). Save it as .xlsx or as CSV.")
    # zipfile never gives more of a part than its stated size.
    if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
        findings.stop(f"A workbook may unpack to at most {limits.UNPACKED_BYTES:,} bytes.")
    if len(names) > limits.WORKBOOK_PARTS:
        findings.stop(f"A workbook may have at most {limits.WORKBOOK_PARTS:,} parts.")
    if sum(_elements_in(archive, name) for name in names) > limits.WORKBOOK_ELEMENTS:
        findings.stop("The workbook has too many cells, counting blank ones. Copy the rows to a new one, or use CSV.")
    sheets = [name for name in names if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
    check_size(min((_fewest_rows_in(archive, name) for name in sheets), default=0) - 1, 0, 0, findings, None)
    workbook = archive.read(main)
    if b"purl.oclc.org/ooxml" in workbook:
        findings.stop("This is a Strict Open XML workbook. Save it as an ordinary .xlsx workbook, or as CSV.")
    return re.search(rb'fullCalcOnLoad="(1|true)"', workbook) is not None


def _elements_in(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as part:
        return sum(chunk.count(b"<") - chunk.count(b"</") for chunk in iter(lambda: part.read(1_000_000), b""))


def _fewest_rows_in(archive: zipfile.ZipFile, name: str) -> int:
    """Far quicker than reading them: a sheet has at least as many filled rows as a column has different values."""
    if archive.getinfo(name).file_size < _BYTES_A_CELL * limits.ROWS:
        return 0
    columns: dict[bytes, set[bytes]] = defaultdict(set)
    most = 0
    with archive.open(name) as part:
        while most <= limits.ROWS + 1 and (chunk := part.read(1_000_000)):
            for column, value in _FILLED_CELL.findall(chunk):
                columns[column].add(value)
            # One of the values may stand for an empty text.
            most = max(map(len, columns.values()), default=1) - 1
    return most


class _SheetReader:
    def __init__(self, sheet: Any, is_stale: bool) -> None:
        self._sheet, self._is_stale, book = sheet, is_stale, sheet.parent
        self._parser = _Parser(
            sheet._get_source(), sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )

    def head(self) -> list[SheetRow]:
        return [row for _, row in zip(range(limits.HEADER_ROW), self._rows(), strict=False)]

    def read(self, findings: Findings) -> list[SheetRow]:
        rows = filled_rows(self._rows(), findings)
        self._fill_merged(rows, findings)
        styles = self._parser.row_dimensions
        if hidden := [row for row in rows if styles.get(str(row.number), {}).get("hidden") in ("1", "true")]:
            findings.warn(f"Included {plural(len(hidden), 'hidden row')}, starting with row {hidden[0].number}.")
        return rows

    def _rows(self) -> Iterator[SheetRow]:
        for number, found in self._parser.parse():
            if filled := {cell["column"]: text for cell in found if (text := self._text(cell)) != ""}:
                yield SheetRow(number, [filled.get(column, "") for column in range(1, max(filled) + 1)])

    def _text(self, cell: dict[str, Any]) -> str | UnreadableCell:
        value, is_formula = cell["value"], cell.pop("is_formula")
        if is_formula and cell["data_type"] == "n" and (value is None or (self._is_stale and value == 0)):
            return _NOT_WORKED_OUT
        if value is None:
            return ""
        if cell["data_type"] == "e":
            return UnreadableCell(f"This cell shows the error {value}.")
        if isinstance(value, str):
            return unix_newlines(_ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value))
        if isinstance(value, bool):
            return str(value).upper()
        return formatted(value, ReadOnlyCell(self._sheet, **cell).number_format or "General")

    def _fill_merged(self, rows: list[SheetRow], findings: Findings) -> None:
        """A cell merged downwards belongs to each of its rows. One merged across stays in its first column."""
        numbers, filled = [row.number for row in rows], 0
        merges: Any = self._parser.merged_cells
        for merge in merges.mergeCell if merges else ():
            spanned = rows[bisect_left(numbers, merge.min_row) : bisect_right(numbers, merge.max_row)]
            filled, column = filled + len(spanned), merge.min_col - 1
            check_size(0, 0, filled, findings, merge.min_row)
            if spanned and spanned[0].number == merge.min_row and column < len(spanned[0].cells):
                for row in spanned[1:]:
                    row.cells.extend([""] * (column + 1 - len(row.cells)))
                    row.cells[column] = spanned[0].cells[column]
