"""Parsing of the rows below a header into a DataFrame, with detection of malformed rows."""

import io
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from curvekin.algorithms._typing import BoolArray
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.cohort.io.base import ColumnInfo, ColumnOverride, ColumnRole, ReadOptions
from curvekin.cohort.io.column_overrides import find_column_override
from curvekin.cohort.io.delimited import DelimitedText, TextRow
from curvekin.cohort.io.tables.column_roles import find_subject_columns
from curvekin.cohort.io.values import numbers
from curvekin.cohort.limits import check_table_size
from curvekin.cohort.vocabulary import split_unit

_NUMBER_WITH_COMMA = re.compile(r"(?<![\w.,:])[\d.]+,[\d.,]+")
_TAIL_CHARACTERS = 4000
_EXTRA_NUMBER_SAMPLE_SIZE = 200
_MAX_FOOTNOTES = 100
_EXAMPLE_ROWS, _EXAMPLE_LENGTH = 4, 40
_CHUNK_ROWS, _CHUNK_BYTES = 65_536, 262_144
# From this width, per-column `na_values` cost more time than they save.
_WIDE_TABLE_COLUMN_COUNT = 500


@dataclass(frozen=True)
class TableHeader:
    """A table's headings and units. The data starts after `last_row`.

    `original_headings` has the headings before column overrides. Columns in `label_indices` are
    parsed as text.
    """

    headings: list[str]
    units: list[str]
    last_row: TextRow
    original_headings: list[str]
    label_indices: Collection[int] = ()


@dataclass(frozen=True)
class ParsedTable:
    """A table's header and body.

    Attributes:
        cells: Columns labeled by position, numeric if every cell parses and otherwise text.
        columns: The input description of each column in `cells`.
        all_columns: The same for every input column, including dropped ones.
        attribute_headings: Headings of columns overridden as attributes, by index. They are
            empty in `headings`, so that role inference skips them.
    """

    headings: list[str]
    units: list[str]
    cells: pd.DataFrame
    decimal: str
    columns: list[ColumnInfo]
    all_columns: list[ColumnInfo]
    diagnostics: tuple[Diagnostic, ...] = ()
    attribute_headings: dict[int, str] = field(default_factory=dict)

    def get_name_and_unit(self, column_index: int) -> tuple[str, str]:
        """Return a column's name, and its unit from the heading or else from the unit row."""
        name, unit = split_unit(self.headings[column_index])
        return name, unit or self.units[column_index]

    def parse_numbers(self, column_index: int) -> numbers.ParsedNumbers:
        """Parse a column as numbers with the table's decimal separator."""
        return numbers.parse_numeric_column(self.cells[column_index], self.decimal)

    def get_attribute_cells(self, column_index: int) -> pd.Series:
        """Return a column for use as an attribute, with numbers parsed if all cells are numeric."""
        parsed = self.parse_numbers(column_index)
        is_text = (
            parsed.unparsable_count
            or parsed.unit
            or find_subject_columns([self.headings[column_index]])
        )
        return self.cells[column_index] if is_text else pd.Series(parsed.values)

    def select_rows(self, mask: BoolArray) -> ParsedTable:
        """Return a copy with the rows selected by `mask`."""
        return replace(self, cells=self.cells[mask])

    def select_columns(self, column_indices: list[int]) -> ParsedTable:
        """Return a copy with the columns at `column_indices`, renumbered from zero."""
        return replace(
            self,
            headings=[self.headings[index] for index in column_indices],
            units=[self.units[index] for index in column_indices],
            cells=self.cells[column_indices].set_axis(range(len(column_indices)), axis=1),
            columns=[self.columns[index] for index in column_indices],
            attribute_headings={
                new_index: self.attribute_headings[index]
                for new_index, index in enumerate(column_indices)
                if index in self.attribute_headings
            },
        )


@dataclass(frozen=True)
class _TableBody:
    """UTF-8 `data` from `start_offset` on. It can be hundreds of megabytes, so is never copied."""

    data: bytes
    start_offset: int

    def match_character(self, character: str) -> BoolArray:
        return np.frombuffer(self.data, np.uint8)[self.start_offset :] == ord(character)

    def count_character(self, character: str) -> int:
        codes = np.frombuffer(self.data, np.uint8)
        starts = range(self.start_offset, len(codes), _CHUNK_BYTES)
        return sum(
            int(np.count_nonzero(codes[start : start + _CHUNK_BYTES] == ord(character)))
            for start in starts
        )

    def contains_text(self, text: str) -> bool:
        return self.data.find(text.encode(), self.start_offset) >= 0

    @cached_property
    def line_count(self) -> int:
        terminator_count = self.count_character("\n")
        if self.contains_text("\r"):
            terminator_count += self.count_character("\r") - self.data.count(
                b"\r\n", self.start_offset
            )
        return terminator_count + (not self.data.endswith((b"\r", b"\n")))

    @property
    def line_terminator(self) -> str:
        return "\n" if self.contains_text("\n") else "\r"


def parse_table(source: DelimitedText, header: TableHeader, options: ReadOptions) -> ParsedTable:
    """Parse the rows below `header`, raising `InputError` for overlong rows or unclosed quotes."""
    column_count, delimiter = len(header.headings), source.delimiter
    sample = [
        row.cells for row in source.head_rows if row.line_number > header.last_row.line_number
    ]
    if not sample:
        has_open_quote = '"' in source.text[header.last_row.end_offset :]
        raise InputError(
            diagnostics.UnclosedQuote() if has_open_quote else diagnostics.NoObservations()
        )
    # A footnote may contain more delimiters than a data row.
    tail = source.text[
        max(header.last_row.end_offset, len(source.text) - _TAIL_CHARACTERS) :
    ].splitlines()
    widths = (len(line.split(None if delimiter == " " else delimiter)) for line in tail)
    width = max(column_count, *map(len, sample), *widths)
    body = _TableBody(
        source.utf8 or source.text.encode(), len(source.text[: header.last_row.end_offset].encode())
    )
    check_table_size(body.line_count, width)
    decimal = source.decimal or _infer_decimal_separator(source, header, sample, options)
    try:
        cells = _parse_body(body, delimiter, decimal, width, header.label_indices)
    except pd.errors.ParserError as error:
        raise InputError(
            _find_overlong_row(source, header) or diagnostics.UnclosedQuote()
        ) from error
    if cells.iloc[:, column_count:].notna().any(axis=None) and (
        cause := _find_overlong_row(source, header)
    ):
        raise InputError(cause)
    if (
        len(cells) < body.line_count
        and body.contains_text('"')
        and _has_rows_inside_quotes(cells, delimiter, column_count)
    ):
        raise InputError(diagnostics.UnclosedQuote())
    units = (header.units + [""] * column_count)[:column_count]
    columns = list_columns(source, header)
    table = ParsedTable(
        header.headings, units, cells.iloc[:, :column_count], decimal, columns, columns
    )
    table = replace(
        table, diagnostics=_report_short_rows(body, delimiter, table, header.last_row.line_number)
    )
    return (
        _apply_role_overrides(table, options.column_overrides)
        if options.column_overrides
        else table
    )


def list_columns(source: DelimitedText, header: TableHeader) -> list[ColumnInfo]:
    """Return each column's original heading and example cells, without an assigned role."""
    sample = [
        row.original_cells
        for row in source.head_rows
        if row.line_number > header.last_row.line_number
    ][:_EXAMPLE_ROWS]
    blanks = [""] * (len(header.headings) - len(header.original_headings))
    return [
        ColumnInfo(
            heading,
            index,
            tuple(cells[index][:_EXAMPLE_LENGTH] for cells in sample if index < len(cells)),
            is_overridden=find_column_override(heading, source.column_overrides) is not None,
        )
        for index, heading in enumerate([*header.original_headings, *blanks])
    ]


def report_unnamed_columns(table: ParsedTable, column_indices: Iterable[int]) -> list[Diagnostic]:
    """Report nonempty columns without a heading. Column 0 is exempt, as a likely row index."""
    unnamed_indices = (
        index
        for index in column_indices
        if index and not table.headings[index] and index not in table.attribute_headings
    )
    count = sum(bool(table.cells[index].notna().any()) for index in unnamed_indices)
    return [diagnostics.UnnamedColumns(count)] if count else []


def _apply_role_overrides(table: ParsedTable, overrides: tuple[ColumnOverride, ...]) -> ParsedTable:
    """Drop ignored columns, and move attribute columns' headings to `attribute_headings`."""
    roles = [
        (override := find_column_override(column.heading, overrides)) and override.role
        for column in table.columns
    ]
    retained_indices = [index for index, role in enumerate(roles) if role is not ColumnRole.IGNORED]
    table = table.select_columns(retained_indices)
    attribute_headings = {
        index: table.headings[index]
        for index, old_index in enumerate(retained_indices)
        if roles[old_index] is ColumnRole.ATTRIBUTE
    }
    headings = [
        "" if index in attribute_headings else heading
        for index, heading in enumerate(table.headings)
    ]
    return replace(table, headings=headings, attribute_headings=attribute_headings)


def _infer_decimal_separator(
    source: DelimitedText, header: TableHeader, sample: list[list[str]], options: ReadOptions
) -> str:
    columns = [
        [cells[index] for cells in sample if index < len(cells)]
        for index in range(min(len(header.headings), 1000))
        if index not in header.label_indices
    ]
    if source.delimiter != "," and source.text.find(",", source.head_rows[-1].end_offset) > 0:
        later_matches = _NUMBER_WITH_COMMA.finditer(source.text, source.head_rows[-1].end_offset)
        columns.append([match[0] for match in islice(later_matches, _EXTRA_NUMBER_SAMPLE_SIZE)])
    return numbers.detect_decimal_separator(columns, source.delimiter, options.decimal)


def _parse_body(
    body: _TableBody, delimiter: str, decimal: str, width: int, label_indices: Collection[int]
) -> pd.DataFrame:
    na_values: dict[Any, list[str]] = {
        index: [""] if index in label_indices else numbers.COMMON_NA_VALUES
        for index in range(width)
    }
    stream = io.BytesIO(body.data)
    stream.seek(body.start_offset)
    # Chunks that fit the CPU cache parse faster. Types are inferred per chunk, so a column may mix
    # numbers and text.
    with pd.read_csv(
        stream,
        sep=r"\s+" if delimiter == " " else delimiter,
        header=None,
        names=range(width),
        decimal=decimal,
        dtype=dict.fromkeys(label_indices, object),
        keep_default_na=False,
        na_values=na_values if width < _WIDE_TABLE_COLUMN_COUNT else [""],
        skipinitialspace=body.contains_text('"')
        and body.contains_text(' "'),  # enabling it halves the parser's speed
        low_memory=False,
        chunksize=_CHUNK_ROWS,
    ) as chunks:
        return (
            next(chunks)
            if body.line_count <= _CHUNK_ROWS
            else _concatenate_chunks(chunks, body.line_count, width)
        )


def _concatenate_chunks(chunks: Iterable[pd.DataFrame], max_rows: int, width: int) -> pd.DataFrame:
    """Copy chunks into preallocated columns, using half the peak memory of `pd.concat`."""
    columns: dict[int, np.ndarray] = {}
    start = 0
    for chunk in chunks:
        for index in range(width):
            values = chunk[index].to_numpy()
            # A float would round a long id.
            is_number = values.dtype.kind == "f" or (
                values.dtype.kind == "i" and values.max() < 1e15
            )
            if index not in columns:
                columns[index] = np.empty(max_rows, float if is_number else object)
            elif not is_number and columns[index].dtype != object:
                columns[index] = columns[index].astype(object)
            columns[index][start : start + len(values)] = values
        start += len(chunk)
    trimmed_columns = {
        index: pd.Series(values[:start], dtype=values.dtype, copy=False)
        for index, values in columns.items()
    }
    return pd.DataFrame(trimmed_columns, copy=False)


def _has_rows_inside_quotes(cells: pd.DataFrame, delimiter: str, column_count: int) -> bool:
    """Return whether two unpaired quotes have merged the rows between them into one cell."""
    texts = cells.select_dtypes(exclude="number").to_numpy(dtype=object).ravel()
    return any(
        isinstance(text, str)
        and re.search("[\r\n]", text)
        and text.count(delimiter) >= column_count - 1
        for text in pd.unique(texts)
    )


def _find_overlong_row(source: DelimitedText, header: TableHeader) -> Diagnostic | None:
    """Report the first data row with more cells than the header, which indicates shifted values."""
    column_count = len(header.headings)
    for row in source.iter_rows(source.delimiter, header.last_row):
        if any(row.cells[column_count:]) and any(map(numbers.is_numeric_cell, row.cells)):
            return diagnostics.OverlongRow(row.line_number)
    return None


def _report_short_rows(
    body: _TableBody, delimiter: str, table: ParsedTable, line_offset: int
) -> tuple[Diagnostic, ...]:
    """Report rows with too few cells, caused by omitted trailing blanks or a lost delimiter."""
    last_index = max((index for index, heading in enumerate(table.headings) if heading), default=0)
    if delimiter == " " or not table.cells[last_index].hasnans:
        return ()
    if body.count_character(delimiter) == last_index * len(table.cells):
        return ()
    line_ends = np.append(
        np.flatnonzero(body.match_character(body.line_terminator)), len(body.data)
    )
    delimiter_counts = np.diff(
        np.searchsorted(np.flatnonzero(body.match_character(delimiter)), line_ends), prepend=0
    )
    short_lines = np.flatnonzero((delimiter_counts > 0) & (delimiter_counts < last_index))
    line_starts = body.start_offset + np.append(0, line_ends + 1)
    footnotes = [
        line
        for line in short_lines[-_MAX_FOOTNOTES:]
        if not _has_number(body.data[line_starts[line] : line_starts[line + 1]].decode(), delimiter)
    ]
    short_lines = np.setdiff1d(short_lines, footnotes)
    return (
        (diagnostics.ShortRows(len(short_lines), line_offset + int(short_lines[0]) + 1),)
        if len(short_lines)
        else ()
    )


def _has_number(line: str, delimiter: str) -> bool:
    return any(numbers.is_numeric_cell(cell.strip('"\r\n')) for cell in line.split(delimiter))
