"""Delimited text, with delimiter detection and lazy parsing of the leading rows."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from curvekin.cohort.io.base import ColumnOverride
from curvekin.cohort.io.column_overrides import override_headings
from curvekin.cohort.limits import check_table_size

# The comma is last, so it loses ties: files with another delimiter may use decimal commas.
_DELIMITERS = ("\t", ";", "|", ",")
_HEAD_ROWS = 400
_HEAD_CHARACTERS = 1_000_000
_MIN_HEAD_ROWS = 8
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FORMULA_ESCAPE = re.compile(r"^'(?='*[=+\-@])")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\ufeff]")


@dataclass(frozen=True)
class TextRow:
    """A parsed row.

    `line_number` is that of its last line, and `end_offset` is the character offset after it.
    `original_cells` has the cells before column overrides.
    """

    cells: list[str]
    line_number: int
    end_offset: int
    original_cells: list[str]


@dataclass(frozen=True)
class DelimitedText:
    """A text file or a serialized sheet. Only sheets set `known_delimiter` and `decimal`."""

    text: str
    encoding: str = ""
    sheet_name: str = ""
    known_delimiter: str | None = None
    decimal: str | None = None
    utf8: bytes = b""  # the encoded text, if the file is already UTF-8
    column_overrides: tuple[ColumnOverride, ...] = ()

    @cached_property
    def delimiter(self) -> str:
        """The delimiter that gives the most consistent row width, with space as the fallback."""
        if self.known_delimiter:
            return self.known_delimiter
        scores = {
            candidate: _score_regularity(self._read_head_rows(candidate))
            for candidate in _DELIMITERS
            if candidate in self.text[:_HEAD_CHARACTERS]
        }
        best = max(scores, key=scores.__getitem__, default=" ")
        return best if scores.get(best) else " "

    @cached_property
    def head_rows(self) -> list[TextRow]:
        """The leading nonempty rows, with column overrides applied."""
        rows = self._read_head_rows(self.delimiter)
        if not self.column_overrides:
            return rows
        return [
            replace(row, cells=override_headings(row.cells, self.column_overrides)) for row in rows
        ]

    def _read_head_rows(self, delimiter: str) -> list[TextRow]:
        rows: list[TextRow] = []
        for row in islice(self.iter_rows(delimiter), 10 * _HEAD_ROWS):
            if any(row.cells):
                rows.append(row)
            is_long = row.end_offset > _HEAD_CHARACTERS and len(rows) >= _MIN_HEAD_ROWS
            if is_long or len(rows) == _HEAD_ROWS:
                break
        return rows

    def iter_rows(self, delimiter: str, after: TextRow | None = None) -> Iterator[TextRow]:
        """Yield parsed rows from the start of the text, or following the row `after`."""
        first_line, end = (after.line_number, after.end_offset) if after else (0, 0)

        def iter_lines() -> Iterator[str]:
            nonlocal end
            for line in _LINE.finditer(self.text, end):
                end = line.end()
                text = line[0].rstrip("\r\n").strip(" ")
                check_table_size(
                    1, len(text.split()) if delimiter == " " else text.count(delimiter)
                )
                yield text + "\n"

        reader = csv.reader(iter_lines(), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                stripped = list(map(str.strip, cells))
                yield TextRow(stripped, first_line + reader.line_num, end, stripped)
        except csv.Error:  # oversized field: wrong delimiter or unclosed quote
            return


def _score_regularity(rows: list[TextRow]) -> int:
    """Score the consistency of row widths, or return 0 if few rows have multiple cells."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    modal_count = max(widths.values(), default=0)
    is_common = 2 * widths.total() >= len(rows) or modal_count > 1
    # The total gives partial credit to rows of varying width, which omit trailing empty cells.
    return (modal_count + widths.total()) * is_common


def clean_cell_text(cell: str) -> str:
    r"""Normalize whitespace, and strip invisible characters and a formula-escaping apostrophe.

    >>> clean_cell_text(" Anna\u00a0Berg "), clean_cell_text("'=1+1"), clean_cell_text("007")
    ('Anna Berg', '=1+1', '007')
    """
    if cell.isascii() and cell.isalnum():
        return cell
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", cell))
    return _FORMULA_ESCAPE.sub("", re.sub(r"\s", " ", visible).strip())
