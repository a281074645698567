"""Detection of a generic table's header row among title, metadata and unit rows."""

import re
import statistics
from dataclasses import replace
from itertools import zip_longest

from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.delimited import DelimitedText, TextRow, clean_cell_text
from curvekin.cohort.io.tables import column_roles
from curvekin.cohort.io.tables.parser import TableHeader
from curvekin.cohort.io.values import numbers
from curvekin.cohort.io.values.dates import DOTTED_MONTH_PATTERN
from curvekin.cohort.io.values.times import is_time_cell
from curvekin.cohort.vocabulary import find_standard_unit, normalize_name, parse_unit

_MIN_HEADER_DENSITY = 0.75
_RATIO_UNIT_PATTERN = re.compile(r"[(\[]?[\w^]{1,6}/\w{1,4}[)\]]?")
_METADATA_PATTERN = re.compile(r"\s*([^:：]+)[:：]\s*(.+)")


def find_header(source: DelimitedText) -> TableHeader:
    """Find the header of a table with times, raising `InputError` if there is none."""
    rows = source.head_rows
    if source.delimiter == " " and not any(numbers.is_numeric_cell(row.cells[-1]) for row in rows):
        raise InputError(diagnostics.NotATable())  # prose
    header_index, headings = _find_header_row(rows)
    body = rows[header_index + 1 :]
    if len(body) > 2 and all(_is_text_row(row.cells, len(headings)) for row in body[:2]):
        raise InputError(diagnostics.MultiRowHeader(rows[header_index].line_number))
    return _build_header(rows, header_index, headings)


def find_untimed_header(source: DelimitedText) -> TableHeader:
    """Find the header of a table without times, such as a roster."""
    index = _find_dense_rows(source.head_rows)[0]
    return _build_header(
        source.head_rows, index, list(map(clean_cell_text, source.head_rows[index].cells))
    )


def _build_header(rows: list[TextRow], index: int, headings: list[str]) -> TableHeader:
    body = rows[index + 1 :]
    label_indices = column_roles.find_label_columns(headings) | _find_dotted_month_columns(
        headings, body
    )
    return attach_unit_row(
        TableHeader(headings, [], rows[index], rows[index].original_cells, label_indices), body
    )


def _find_dotted_month_columns(headings: list[str], body: list[TextRow]) -> set[int]:
    """Find year.month columns, which must stay text: as a number, `2020.10` is `2020.1`."""
    return {
        index
        for index in column_roles.find_time_columns(headings)
        if any(
            DOTTED_MONTH_PATTERN.fullmatch(row.cells[index])
            for row in body
            if index < len(row.cells)
        )
    }


def attach_unit_row(header: TableHeader, body: list[TextRow]) -> TableHeader:
    """Extend `header` with the first row of `body` if that row holds units."""
    if body and _is_unit_row(body[0].cells):
        return replace(
            header,
            units=[
                "" if numbers.is_missing_cell(cell) else parse_unit(cell) for cell in body[0].cells
            ],
            last_row=body[0],
        )
    return header


def _is_unit_row(cells: list[str]) -> bool:
    has_data = any(numbers.is_numeric_cell(cell) or is_time_cell(cell) for cell in cells)
    nonempty_cells = [cell for cell in cells if not numbers.is_missing_cell(cell)]
    return not has_data and any(
        find_standard_unit(cell) or _RATIO_UNIT_PATTERN.fullmatch(cell) for cell in nonempty_cells
    )


def parse_title_variable(source: DelimitedText, header: TableHeader) -> str | None:
    """Return the variable named by a title row such as `指标：地区生产总值(亿元)`, or None."""
    for row in source.head_rows:
        match = _METADATA_PATTERN.fullmatch(" ".join(row.cells).strip())
        if row.line_number >= header.last_row.line_number:
            break
        if match and normalize_name(match[1]) in vocabulary.VARIABLE_NAMES:
            return clean_cell_text(match[2])
    return None


def _find_dense_rows(rows: list[TextRow]) -> list[int]:
    """Return the indices of rows about as dense as the data, through the first numeric row."""
    cell_counts = [sum(map(bool, row.cells)) for row in rows]
    median_count = statistics.median_low([count for count in cell_counts if count > 1] or [2])
    candidates = []
    for index, row in enumerate(rows):
        if cell_counts[index] >= max(
            2, _MIN_HEADER_DENSITY * median_count
        ) and not _is_metadata_row(row.cells):
            candidates.append(index)
            if 2 * sum(map(numbers.is_numeric_cell, row.cells)) > cell_counts[index]:
                break
    if not candidates:
        raise InputError(diagnostics.NotATable())
    return candidates


def _find_header_row(rows: list[TextRow]) -> tuple[int, list[str]]:
    """Return the index and headings of the first dense row that is a valid header."""
    candidates = _find_dense_rows(rows)
    for is_header in (column_roles.is_header_row, column_roles.find_time_columns):
        for index in candidates:
            headings = list(map(clean_cell_text, rows[index].cells))
            previous_cells = rows[index - 1].cells if index else []
            if joined_headings := _join_merged_headings(previous_cells, headings):
                return index, joined_headings
            if is_header(headings) and not _is_first_data_row(previous_cells, headings):
                return index, headings
    raise InputError(diagnostics.NoTimeColumn(tuple(filter(None, rows[candidates[0]].cells))))


def _is_first_data_row(previous_cells: list[str], cells: list[str]) -> bool:
    """Return whether each numeric cell has a distinct name above it, which indicates data."""
    numeric_indices = [index for index, cell in enumerate(cells) if numbers.is_numeric_cell(cell)]
    names = {
        previous_cells[index]
        for index in numeric_indices
        if index < len(previous_cells) and previous_cells[index]
    }
    return len(names) == len(numeric_indices) > 1 and not column_roles.find_subject_columns(cells)


def _is_metadata_row(cells: list[str]) -> bool:
    """Return whether `cells` is a label-value pair, such as `Date,2026-03-01`."""
    label, value, *extra_cells = filter(None, cells)
    is_date = is_time_cell(value) and not numbers.is_numeric_cell(value)
    return label.endswith((":", "：")) or (is_date and not extra_cells)


def _join_merged_headings(previous_cells: list[str], headings: list[str]) -> list[str]:
    """Prefix a row of times with the variable names in the merged cells above it."""
    times = [heading for heading in headings if is_time_cell(heading)]
    if len(set(times)) == len(times) or sum(map(bool, previous_cells)) < 2:
        return []
    joined, variable_name = [], ""
    for upper, lower in zip_longest(map(clean_cell_text, previous_cells), headings, fillvalue=""):
        variable_name = upper or variable_name
        joined.append(f"{variable_name}_{lower}" if is_time_cell(lower) else lower or upper)
    columns = [
        (column.variable, column.time) for column in column_roles.find_time_point_columns(joined)
    ]
    return joined if len(set(columns)) == len(times) else []


def _is_text_row(cells: list[str], width: int) -> bool:
    nonempty_cells = [cell for cell in cells if not numbers.is_missing_cell(cell)]
    return 2 * len(nonempty_cells) > width and not any(
        cell.lstrip("-")[:1].isdigit() for cell in nonempty_cells
    )
