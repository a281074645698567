"""Cell extraction from xlsx, xls and SpreadsheetML (Excel 2003 XML) workbooks, with size limits."""

import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from xml.etree import ElementTree

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io import excel_worker
from curvekin.cohort.io.excel_worker import MAX_WORKBOOK_CELLS, CellGrid
from curvekin.cohort.io.sources import ZIP_SIGNATURES, extract_member, is_office_document, open_zip
from curvekin.cohort.limits import MEMORY_PER_STORED_BYTE, MEMORY_PER_WORKBOOK_CELL, reserve_memory

MAX_WORKBOOK_MEGABYTES = 500
MAX_SHEETS = 5_000

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_CELL_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_CELL_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)""")
# Format-only cells, which often span whole rows, use no memory once loaded.
_EMPTY_CELL_OR_ROW = re.compile(rb"<(?:c|row) [^<>]*/>")
_CELL_WITHOUT_REFERENCE = re.compile(rb"<(?:\w{1,9}:)?c(?=[\s>/])(?![^<>]*\sr\s*=)")
_ROW_WITHOUT_REFERENCE = re.compile(rb"<(?:\w{1,9}:)?row(?=[\s>/])(?![^<>]*\sr\s*=)")
_ROW_END = re.compile(rb"</(?:\w{1,9}:)?row>")
_XLS_TIMEOUT_SECONDS = 10
_SCAN_BYTES = 4_000_000

MAX_XML_MEGABYTES = 100

_NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_TAG_PREFIX = f"{{{_NAMESPACE}}}"
_TIME_ONLY_DATE_PREFIX = "1899-12-31T"


def is_binary_workbook(content: bytes) -> bool:
    """Return whether `content` has an xls or zip (xlsx) signature."""
    return content.startswith((_XLS_SIGNATURE, *ZIP_SIGNATURES))


def read_binary_sheets(content: bytes) -> Sequence[tuple[str, CellGrid]]:
    """Return the name and cells of each visible sheet of an xlsx or xls workbook."""
    is_xlsx = content.startswith(ZIP_SIGNATURES)
    if is_xlsx:
        _check_xlsx(open_zip(content))
    try:
        sheets = excel_worker.load_sheets(content) if is_xlsx else _load_in_subprocess(content)
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        raise InputError(diagnostics.CorruptWorkbook()) from error
    if sheets is None:
        raise InputError(diagnostics.TooManyCells(MAX_WORKBOOK_CELLS))
    check_sheet_count(len(sheets))
    return sheets


def _load_in_subprocess(content: bytes) -> Sequence[tuple[str, CellGrid]] | None:
    """Load an xls in a subprocess, because a corrupt file can make calamine hang or abort."""
    process = subprocess.run(
        [sys.executable, "-P", excel_worker.__file__],
        input=content,
        capture_output=True,
        timeout=_XLS_TIMEOUT_SECONDS + len(content) / 1_000_000,
        check=True,
    )
    return pickle.loads(process.stdout)


def check_sheet_count(count: int) -> None:
    """Raise `InputError` if `count` exceeds `MAX_SHEETS`."""
    if count > MAX_SHEETS:
        raise InputError(diagnostics.TooManySheets(MAX_SHEETS))


def check_cell_count(count: int) -> None:
    """Raise `InputError` if `count` exceeds `MAX_WORKBOOK_CELLS`, or else reserve memory."""
    if count > MAX_WORKBOOK_CELLS:
        raise InputError(diagnostics.TooManyCells(MAX_WORKBOOK_CELLS))
    reserve_memory(MEMORY_PER_WORKBOOK_CELL * count)


def _check_xlsx(archive: zipfile.ZipFile) -> None:
    """Check sizes before loading, because calamine allocates a sheet's whole bounding box."""
    if not is_office_document(archive):
        raise InputError(diagnostics.NestedArchive())
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(diagnostics.UnsupportedDocument())
    uncompressed_size = sum(info.file_size for info in archive.infolist())
    if uncompressed_size > MAX_WORKBOOK_MEGABYTES * 1_000_000:
        raise InputError(diagnostics.WorkbookTooLarge(MAX_WORKBOOK_MEGABYTES))
    reserve_memory(MEMORY_PER_STORED_BYTE * uncompressed_size)
    for info in archive.infolist():
        member = extract_member(archive, info)
        if isinstance(member, Diagnostic):
            raise InputError(diagnostics.CorruptWorkbook())
        if b"sheetData" in member:
            check_cell_count(_count_spanned_cells(member))


def _count_spanned_cells(sheet_xml: bytes) -> int:
    """Count the cells from A1 to the last row and column referenced in a sheet's XML."""
    row_count = column_count = start = 0
    unreferenced_cell = _CELL_WITHOUT_REFERENCE.search(sheet_xml)
    while start < len(sheet_xml):
        end = sheet_xml.find(b"<", start + _SCAN_BYTES)
        end = end if end > 0 else len(sheet_xml)
        chunk = (
            sheet_xml[start:end]
            if unreferenced_cell
            else _EMPTY_CELL_OR_ROW.sub(b"", sheet_xml[start:end])
        )
        row_count = max(
            [row_count, *(int(digits[:12]) for digits in set(_CELL_ROW.findall(chunk)))]
        )
        column_count = max(
            [column_count, *map(_parse_column_letters, set(_CELL_COLUMN.findall(chunk)))]
        )
        start = end
    if unreferenced_cell:  # cells and rows without a reference follow their predecessor
        row_count += sum(1 for _ in _ROW_WITHOUT_REFERENCE.finditer(sheet_xml))
        column_count += max(
            len(_CELL_WITHOUT_REFERENCE.findall(row)) for row in _ROW_END.split(sheet_xml)
        )
    return row_count * column_count


def _parse_column_letters(letters: bytes) -> int:
    """Convert column letters to a one-based column number.

    >>> _parse_column_letters(b"A"), _parse_column_letters(b"XFD")
    (1, 16384)
    """
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[8::-1]))


def is_xml_workbook(text: str) -> bool:
    """Return whether `text` starts as a SpreadsheetML document."""
    prefix = text[:5000].lstrip()
    return prefix.startswith("<") and _NAMESPACE in prefix


def read_xml_sheets(text: str) -> Iterator[tuple[str, CellGrid]]:
    """Yield the name and cells of each sheet of a SpreadsheetML workbook."""
    if len(text) > MAX_XML_MEGABYTES * 1_000_000:
        raise InputError(diagnostics.WorkbookTooLarge(MAX_XML_MEGABYTES))
    if "<!ENTITY" in text:  # workbooks use no entities, and their expansion is unbounded
        raise InputError(diagnostics.CorruptWorkbook())
    try:
        sheets = ElementTree.fromstring(text.lstrip()).findall(f"{_TAG_PREFIX}Worksheet")
        check_sheet_count(len(sheets))
        cell_count = 0
        for sheet in sheets:
            grid, size = _parse_xml_sheet(sheet, cell_count)
            cell_count += size
            yield sheet.get(f"{_TAG_PREFIX}Name", ""), grid
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(diagnostics.CorruptWorkbook()) from error


def _parse_xml_sheet(sheet: ElementTree.Element, previous_cell_count: int) -> tuple[CellGrid, int]:
    """Return a sheet's dense grid and its cell count. The XML omits empty and merged cells."""
    values_by_position: dict[tuple[int, int], object] = {}
    height = width = 0
    for row in sheet.iter(f"{_TAG_PREFIX}Row"):
        height, column = max(height + 1, int(row.get(f"{_TAG_PREFIX}Index", 0))), 0
        for cell in row.findall(f"{_TAG_PREFIX}Cell"):
            column = max(column + 1, int(cell.get(f"{_TAG_PREFIX}Index", 0)))
            if (data := cell.find(f"{_TAG_PREFIX}Data")) is not None:
                values_by_position[height, column], width = (
                    _parse_xml_cell(data),
                    max(width, column),
                )
            column += int(cell.get(f"{_TAG_PREFIX}MergeAcross", 0))
    size = height * max(width, 1)
    check_cell_count(previous_cell_count + size)
    columns = range(1, width + 1)
    return [
        [values_by_position.get((row + 1, column), "") for column in columns]
        for row in range(height)
    ], size


def _parse_xml_cell(data: ElementTree.Element) -> object:
    text = "".join(data.itertext()).strip()
    if data.get(f"{_TAG_PREFIX}Type") == "Number":
        with suppress(ValueError):
            return float(text)
    return text.removeprefix(_TIME_ONLY_DATE_PREFIX)
