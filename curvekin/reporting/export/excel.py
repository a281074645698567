"""Excel export: a text summary sheet, followed by one worksheet per table."""

import datetime
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from curvekin.cohort.errors import InputError
from curvekin.reporting.export.bundle import ExportBundle
from curvekin.reporting.export.diagnostics import TooLargeForWorkbook
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import _
from curvekin.reporting.report import methods, tables
from curvekin.reporting.report.blocks import ReportTable
from curvekin.reporting.report.overview import build_cluster_cards, describe_data_size, list_caveats
from curvekin.reporting.text import summary, validation

# Excel allows a million rows, but writing this many cells already takes seconds.
MAX_CELLS = 500_000
_MAX_COLUMNS = 16_384
_MAX_SHEET_ROWS = 1_048_576
_PLAIN_NUMBER_PATTERN = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{1,9})?")
_MAX_COLUMN_WIDTH, _TEXT_COLUMN_WIDTH = 60, 130


def encode_workbook(bundle: ExportBundle) -> bytes:
    """Encode `bundle` as xlsx. Oversized tables are omitted, and named in the summary sheet."""
    buffer = io.BytesIO()
    included_tables = {
        name: table
        for name, table in bundle.tables.items()
        if table.size <= MAX_CELLS and table.shape[1] <= _MAX_COLUMNS
    }
    with Workbook(buffer, {"in_memory": True}) as workbook:
        today = datetime.datetime.combine(datetime.date.today(), datetime.time())
        workbook.set_properties({"title": _("Curvekin results"), "created": today})
        omitted_tables = [name for name in bundle.tables if name not in included_tables]
        _write_text_sheet(workbook, "summary", _build_summary_sections(bundle, omitted_tables))
        for name, table in included_tables.items():
            _write_table_sheet(workbook, name, table)
        _write_table_sheet(workbook, "settings", _to_dataframe(tables.build_settings_table(bundle)))
    return buffer.getvalue()


def build_table_workbook(sheet_name: str, table: pd.DataFrame, notes: Sequence[str]) -> bytes:
    """Return a workbook with `table` on its first sheet, and any `notes` on a second."""
    if len(table) >= _MAX_SHEET_ROWS or table.shape[1] > _MAX_COLUMNS:
        raise InputError(TooLargeForWorkbook(_MAX_SHEET_ROWS, _MAX_COLUMNS))
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        _write_table_sheet(workbook, sheet_name, table)
        if notes:
            _write_text_sheet(workbook, "notes", [(_("Notes"), notes)])
    return buffer.getvalue()


def _build_summary_sections(
    bundle: ExportBundle, omitted_tables: list[str]
) -> list[tuple[str, Sequence[str]]]:
    clustering, (methods_text, references) = (
        bundle.clustering,
        methods.build_methods_section(bundle),
    )
    validation_summary = validation.summarize_validation(clustering)
    too_large_template = _("The table {name} is too large for a sheet. Its CSV file has all of it.")
    diagnostics = *bundle.data_diagnostics, *clustering.diagnostics, *bundle.prediction_diagnostics
    diagnostics += bundle.squad.diagnostics if bundle.squad else ()
    return [
        (summary.format_headline(clustering), list_caveats(bundle)),
        (validation_summary.title, [validation_summary.sentence]),
        *(
            (card.name, [card.size, card.stability, *card.sentences])
            for card in build_cluster_cards(clustering)
        ),
        (
            _("Notes"),
            [
                *(too_large_template.format(name=name) for name in omitted_tables),
                *describe_data_size(bundle),
                *map(format_message, diagnostics),
            ],
        ),
        (_("Methods"), [methods_text]),
        (
            _("References"),
            [f"[{number}] {text}" for number, text in enumerate(references, start=1)],
        ),
    ]


def _to_dataframe(table: ReportTable) -> pd.DataFrame:
    return pd.DataFrame(table.rows, columns=list(table.headings))


def _write_text_sheet(
    workbook: Any, name: str, sections: Iterable[tuple[str, Sequence[str]]]
) -> None:
    sheet, row = workbook.add_worksheet(name), 0
    title_format = workbook.add_format({"bold": True, "font_size": 13})
    sheet.set_column(
        0, 0, _TEXT_COLUMN_WIDTH, workbook.add_format({"text_wrap": True, "valign": "top"})
    )
    sheet.hide_gridlines(2)
    for heading, lines in sections:
        sheet.write_string(row, 0, _escape_rich_text(heading), title_format)
        for line_row, line in enumerate(lines, start=row + 1):
            sheet.write_string(line_row, 0, _escape_rich_text(line))
        row += len(lines) + 2


def _write_table_sheet(workbook: Any, name: str, table: pd.DataFrame) -> None:
    """Write `table`, with text as string cells so that it becomes no formula, number or link."""
    sheet = workbook.add_worksheet(name)
    heading_format = workbook.add_format({"bold": True, "bg_color": "#e3f1f2"})
    for column, (title, values) in enumerate(table.items()):
        sheet.write_string(0, column, _escape_rich_text(str(title)), heading_format)
        cells = _coerce_numeric_cells(values) if title != "subject" else values.tolist()
        for row, cell in enumerate(cells, start=1):
            if isinstance(cell, str):
                if cell:
                    sheet.write_string(row, column, _escape_rich_text(cell))
            elif cell is not None and cell is not pd.NA and math.isfinite(cell):
                sheet.write_number(row, column, cell)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    sheet.autofit(7 * _MAX_COLUMN_WIDTH)


def _coerce_numeric_cells(values: pd.Series[Any]) -> list[Any]:
    """Convert a text column of plain numbers to floats. A column containing `007` stays text."""
    cells = values.tolist()
    texts = {cell for cell in cells if isinstance(cell, str)} - {""}
    if texts and all(map(_PLAIN_NUMBER_PATTERN.fullmatch, texts)):
        return [float(cell) if cell in texts else cell for cell in cells]
    return cells


def _escape_rich_text(text: str) -> str:
    """Append a zero-width space to text in `<r>` tags, which XlsxWriter would write as raw XML."""
    return f"{text}\u200b" if text.startswith("<r>") and text.endswith("</r>") else text
