"""Builds small input files, and parses them through the upload pipeline."""

import datetime
import io
import struct
import zipfile
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.io.base import ReadOptions
from curvekin.cohort.io.registry import read_file
from curvekin.cohort.io.sources import unpack_uploads
from curvekin.cohort.merge.pipeline import merge_files
from curvekin.reporting.export.serialization import encode_csv
from curvekin.reporting.export.tables import build_tidy_table
from curvekin.reporting.i18n.formatting import format_message

_SPREADSHEET_NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONSHIPS_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def parse_upload(files, **options):
    """Return the `MergeResult` of `files`: one file's text or bytes, or a dict of them by name."""
    files = files if isinstance(files, dict) else {"data.csv": files}
    encoded = [
        (name, content.encode() if isinstance(content, str) else content)
        for name, content in files.items()
    ]
    read_options = ReadOptions(**options)
    tables = [table for file in unpack_uploads(encoded) for table in read_file(file, read_options)]
    merged = merge_files(tables, read_options.column_overrides)
    # The catch-all diagnostic must never occur, and every diagnostic must have a message.
    assert diagnostics.CorruptFile() not in list_diagnostics(merged)
    assert all(map(format_message, list_diagnostics(merged)))
    return merged


def list_diagnostics(merged):
    """Return the diagnostics of each file, followed by those of the merge."""
    return [
        *(diagnostic for file in merged.files for diagnostic in file.diagnostics),
        *merged.diagnostics,
    ]


def parse_cohort(files, **options):
    """Return the cohort of `files`, which must be accepted."""
    merged = parse_upload(files, **options)
    assert merged.cohort is not None, list_diagnostics(merged)
    return merged.cohort


def get_rejection(files, **options):
    """Return the first diagnostic of `files`, which must be rejected."""
    merged = parse_upload(files, **options)
    assert merged.cohort is None, to_tidy_csv(merged.cohort)
    return list_diagnostics(merged)[0]


def to_tidy_csv(cohort):
    """Return the CSV text that `curvekin convert` writes."""
    return encode_csv(build_tidy_table(cohort)).decode("utf-8-sig")


def convert_to_csv(files, **options):
    """Parse `files`, and return their tidy CSV text."""
    return to_tidy_csv(parse_cohort(files, **options))


def get_values(cohort, name):
    """Return the values of the variable `name`, with None for NaN."""
    return [None if np.isnan(value) else value for value in cohort.get_values(name).tolist()]


def get_first_attributes(cohort):
    """Return the attributes of the first subject."""
    return cohort.attributes.iloc[0].to_dict()


def make_zip(members):
    """Return a zip archive of `members`, a dict of contents by name."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _format_cell_xml(reference, cell):
    day = datetime.timedelta(days=1)
    if isinstance(cell, str):
        return (
            f'<c r="{reference}" t="inlineStr"><is><t>{escape(cell)}</t></is></c>' if cell else ""
        )
    if isinstance(cell, datetime.datetime):
        return (
            f'<c r="{reference}" s="1"><v>{(cell - datetime.datetime(1899, 12, 30)) / day}</v></c>'
        )
    if isinstance(cell, datetime.timedelta):
        return f'<c r="{reference}" s="{2 if cell < day else 3}"><v>{cell / day}</v></c>'
    return f'<c r="{reference}"><v>{cell}</v></c>'


def _format_rows_xml(rows):
    return "".join(
        f'<row r="{number}">'
        + "".join(
            _format_cell_xml(f"{chr(65 + column_index)}{number}", cell)
            for column_index, cell in enumerate(row)
        )
        + "</row>"
        for number, row in enumerate(rows, 1)
    )


def make_xlsx(sheets, hidden=()):
    """Return an .xlsx file. `sheets` maps each name to its rows, or to their XML."""
    sheets_xml = relationships_xml = ""
    members = {"[Content_Types].xml": "<Types/>"}
    for number, (name, rows) in enumerate(sheets.items(), 1):
        state = "hidden" if name in hidden else "visible"
        sheets_xml += f'<sheet name={quoteattr(name)} sheetId="{number}" state="{state}" '
        sheets_xml += f'r:id="r{number}"/>'
        relationships_xml += (
            f'<Relationship Id="r{number}" Type="{_RELATIONSHIPS_NAMESPACE}/worksheet" '
        )
        relationships_xml += f'Target="worksheets/sheet{number}.xml"/>'
        data = rows if isinstance(rows, str) else _format_rows_xml(rows)
        members[f"xl/worksheets/sheet{number}.xml"] = (
            f"<worksheet {_SPREADSHEET_NAMESPACE}><sheetData>{data}</sheetData></worksheet>"
        )
    formats = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 22, 21, 46))
    members |= {
        "_rels/.rels": '<Relationships><Relationship Id="r" '
        f'Type="{_RELATIONSHIPS_NAMESPACE}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f"<workbook {_SPREADSHEET_NAMESPACE} "
        f'xmlns:r="{_RELATIONSHIPS_NAMESPACE}"><sheets>{sheets_xml}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{relationships_xml}</Relationships>",
        "xl/styles.xml": f"<styleSheet {_SPREADSHEET_NAMESPACE}>"
        f"<cellXfs>{formats}</cellXfs></styleSheet>",
    }
    return make_zip(members)


def make_xls(rows, declared_rows=None):
    """Return an .xls file of one sheet, as BIFF8 records in a compound file."""

    def pack_record(record_type, data=b""):
        return struct.pack("<HH", record_type, len(data)) + data

    def pack_bof_record(substream_type):
        return pack_record(0x809, struct.pack("<HH12x", 0x600, substream_type))

    def pack_workbook_globals(sheet_offset):
        name = pack_record(0x85, struct.pack("<IHBB", sheet_offset, 0, 4, 0) + b"Data")
        return pack_bof_record(5) + name + pack_record(0x0A)

    size = struct.pack("<IIHH2x", 0, declared_rows or len(rows), 0, max(map(len, rows)))
    stream = (
        pack_workbook_globals(len(pack_workbook_globals(0)))
        + pack_bof_record(0x10)
        + pack_record(0x200, size)
    )
    for number, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            cell_header = struct.pack("<HHH", number, column_index, 0)
            if isinstance(cell, str):
                text = struct.pack("<HB", len(cell), 1) + cell.encode("utf-16-le")
                stream += pack_record(0x204, cell_header + text)
            else:
                stream += pack_record(0x203, cell_header + struct.pack("<d", cell))
    stream = (stream + pack_record(0x0A)).ljust(4096, b"\0")

    def pack_directory_entry(name, object_type, child, start, size):
        label = (name + "\0").encode("utf-16-le")
        return struct.pack(
            "<64sHBBiii36xiQ", label, len(label), object_type, 1, -1, -1, child, start, size
        )

    # Sector 0 is the allocation table, 1 is the directory, and 2 to 9 hold the workbook.
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10i", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    allocation_table = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = pack_directory_entry("Root Entry", 5, 1, -2, 0) + pack_directory_entry(
        "Workbook", 2, -1, 2, 4096
    )
    return (
        header.ljust(512, b"\xff")
        + allocation_table.ljust(512, b"\xff")
        + directory.ljust(512, b"\0")
        + stream
    )
