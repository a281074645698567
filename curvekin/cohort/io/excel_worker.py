"""Workbook loading with calamine. It has no project imports, so it can run as a subprocess."""

import io
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

MAX_WORKBOOK_CELLS = 20_000_000

CellGrid = Sequence[Sequence[object]]

_MEMORY_LIMIT_BYTES = 2_000_000_000


def load_sheets(content: bytes) -> Sequence[tuple[str, CellGrid]] | None:
    """Return each visible sheet's name and cells, or None beyond `MAX_WORKBOOK_CELLS` in total."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets, cell_count = [], 0
    for metadata in workbook.sheets_metadata:
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            last_row, last_column = sheet.end or (0, 0)
            cell_count += (last_row + 1) * (last_column + 1)
            if cell_count > MAX_WORKBOOK_CELLS:
                return None
            sheets.append((metadata.name, sheet.to_python(skip_empty_area=False)))
    return sheets


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # RLIMIT_AS is not portable
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT_BYTES, _MEMORY_LIMIT_BYTES))
    pickle.dump(load_sheets(sys.stdin.buffer.read()), sys.stdout.buffer)
