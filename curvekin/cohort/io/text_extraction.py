"""Conversion of text files and workbook sheets to `DelimitedText`."""

import csv
import datetime
import io
import re
from dataclasses import replace

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io import excel
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.delimited import DelimitedText
from curvekin.cohort.io.encoding import decode_text
from curvekin.cohort.io.excel_worker import CellGrid
from curvekin.cohort.io.sources import is_saved_analysis
from curvekin.cohort.io.values import numbers

_PADDING = re.compile(r"(?<!\0)\0++(?![\d.])")
_SAMPLE_ROWS = 2000


def extract_delimited_texts(content: bytes, options: ReadOptions) -> list[DelimitedText]:
    """Return one `DelimitedText` for a text file, or one per nonempty sheet of a workbook."""
    if is_saved_analysis(content):
        raise InputError(diagnostics.SavedAnalysisAmongData())
    if excel.is_binary_workbook(content):
        sources = [
            _to_delimited_text(name, grid, options)
            for name, grid in excel.read_binary_sheets(content)
        ]
    else:
        decoded = decode_text(content, options.encoding)
        text = decoded.text
        # searching bytes is much faster than non-ASCII str
        if b"\0" in content and "\0" in text:
            text = _PADDING.sub("", text).replace("\0", "\ufffd")
        if excel.is_xml_workbook(text):
            sources = [
                _to_delimited_text(name, grid, options)
                for name, grid in excel.read_xml_sheets(text)
            ]
        else:
            sources = [
                DelimitedText(
                    text, decoded.encoding, utf8=decoded.utf8 if text is decoded.text else b""
                )
            ]
    sources = [source for source in sources if source.text and not source.text.isspace()]
    if not sources:
        raise InputError(diagnostics.EmptyFile())
    return [replace(source, column_overrides=options.column_overrides) for source in sources]


def _to_delimited_text(sheet_name: str, grid: CellGrid, options: ReadOptions) -> DelimitedText:
    """Serialize a sheet as TSV, formatting numbers with the decimal separator of its text cells."""
    texts = [cell for row in grid[:_SAMPLE_ROWS] for cell in row if isinstance(cell, str) and cell]
    decimal = numbers.detect_decimal_separator([texts], ",", options.decimal)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(
        [_format_cell(cell, decimal) for cell in row] for row in grid
    )
    return DelimitedText(
        buffer.getvalue(), sheet_name=sheet_name.strip(), known_delimiter="\t", decimal=decimal
    )


def _format_cell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return numbers.format_number(cell).replace(".", decimal)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        sign = "-" if cell.days < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell).replace("\r", " ").replace("\n", " ")
