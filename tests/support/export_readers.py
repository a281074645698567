"""Reads exported files after unzipping and unescaping, as a recipient could."""

import html
import io
import zipfile

from plotly.offline import get_plotlyjs
from python_calamine import CalamineWorkbook

SPECIAL_CHARACTER_NAMES = [
    "=1+1",
    '<a href="https://example.invalid/x">y</a>',
    "</script><script>document.title='ran'</script>",
    "<img src=https://example.invalid/i>",
    "@SUM(A1)",
    "<r>&</r>",
    "{=2+2}",
    "007",
    "http://example.invalid",
]


def extract_all_text(content):
    """Return the text of a file, or the names and text of a zip's members, without plotly.js."""
    if not content.startswith(b"PK"):
        return html.unescape(content.decode().replace(get_plotlyjs(), ""))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return "\n".join(name + extract_all_text(archive.read(name)) for name in archive.namelist())


def read_worksheets(content):
    """Return the rows of each sheet of an Excel file, by name."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in workbook.sheet_names
    }
