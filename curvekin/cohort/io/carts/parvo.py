"""Reader for Parvo Medics exports: metadata, a three-row header, the table, then events."""

import math
from dataclasses import replace
from itertools import pairwise, zip_longest

import numpy as np

from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import N_
from curvekin.cohort.io.base import ReaderOutput, ReadOptions
from curvekin.cohort.io.carts import base
from curvekin.cohort.io.column_overrides import override_headings
from curvekin.cohort.io.delimited import DelimitedText, TextRow
from curvekin.cohort.io.tables.builder import CohortBuilder
from curvekin.cohort.io.tables.column_roles import find_columns_by_name
from curvekin.cohort.io.tables.parser import ParsedTable, TableHeader, parse_table
from curvekin.cohort.io.values.numbers import is_numeric_cell, parse_number
from curvekin.cohort.io.values.times import parse_times
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE, TimeKind
from curvekin.cohort.vocabulary import find_standard_unit, normalize_name, parse_unit

_BTPS_FACTOR_RANGE = (1.0, 2.5)


def read_export(source: DelimitedText, options: ReadOptions) -> ReaderOutput | None:
    """Read a Parvo Medics export, or return None for another format."""
    header = _find_header(source)
    if header is None:
        return None
    metadata_rows = [
        _strip_quotes(row).cells
        for row in source.head_rows
        if row.line_number < header.last_row.line_number
    ]
    end_offset, trailing_rows = _find_table_end(source, header)
    table = parse_table(
        replace(source, text=source.text[:end_offset], utf8=b"", known_delimiter=source.delimiter),
        header,
        options,
    )
    builder = base.parse_breaths(_convert_ventilation_to_btps(table, metadata_rows), options)
    _set_phase_markers(builder, trailing_rows, table.decimal)
    return base.build_reader_output(N_("Parvo export"), builder, metadata_rows, options)


def _strip_quotes(row: TextRow) -> TextRow:
    """Strip the quotes that spreadsheets retain because Parvo writes them after a space."""
    return replace(row, cells=[cell.strip('" ') for cell in row.cells])


def _find_header(source: DelimitedText) -> TableHeader | None:
    """Find three consecutive rows: names, gas conditions or name continuations, and units."""
    for header_rows in zip(
        source.head_rows, source.head_rows[1:], source.head_rows[2:], strict=False
    ):
        if normalize_name(next(filter(None, header_rows[0].original_cells))) != "time":
            continue
        names, qualifiers, units = (
            _strip_quotes(replace(row, cells=row.original_cells)) for row in header_rows
        )
        if "stpd" in map(normalize_name, qualifiers.cells) and any(
            map(find_standard_unit, units.cells)
        ):
            pairs = zip_longest(names.cells, qualifiers.cells, fillvalue="")
            original_headings = [" ".join(pair).strip() for pair in pairs]
            headings = override_headings(original_headings, source.column_overrides)
            return TableHeader(
                headings, list(map(parse_unit, units.cells)), units, original_headings
            )
    return None


def _find_table_end(source: DelimitedText, header: TableHeader) -> tuple[int, list[TextRow]]:
    """Return the table's end offset and the trailing rows, whose events resemble data rows."""
    rows = [
        row
        for row in map(_strip_quotes, source.iter_rows(source.delimiter, header.last_row))
        if any(row.cells)
    ]
    numeric_counts = [sum(cell[-1:].isdigit() for cell in row.cells) for row in rows]
    row_count = len(rows)
    for index, row in enumerate(rows):
        nonempty_cells = list(filter(None, row.cells))
        is_label = nonempty_cells[0][0].isalpha() and 2 * numeric_counts[index] < len(
            header.headings
        )
        if is_label or _parse_event(row):
            row_count = index
            break
    return (rows[row_count - 1] if row_count else header.last_row).end_offset, rows[row_count:]


def _parse_event(row: TextRow) -> tuple[str, str] | None:
    """Parse an event row as (time, label), ignoring any comments in further cells."""
    time, *texts = list(filter(None, row.cells)) or [""]
    has_label = texts and texts[0][0].isalpha() and not any(map(is_numeric_cell, texts))
    return (time, texts[0]) if time[:1].isdigit() and has_label else None


def _convert_ventilation_to_btps(table: ParsedTable, metadata_rows: list[list[str]]) -> ParsedTable:
    """Convert ventilation from STPD to BTPS with the file's factor, if only STPD is present."""
    stpd_indices = find_columns_by_name(table.headings, ["vestpd"])
    if not stpd_indices or find_columns_by_name(table.headings, ["vebtps"]):
        return table
    factors = (
        parse_number(value.replace(",", "."), ".")
        for cells in metadata_rows
        for label, value in pairwise(filter(None, cells))
        if normalize_name(label) == "stpdtobtps"
    )
    factor = next(factors, math.nan)
    if not _BTPS_FACTOR_RANGE[0] <= factor <= _BTPS_FACTOR_RANGE[1]:
        return replace(table, diagnostics=(*table.diagnostics, diagnostics.NoBtpsFactor()))
    cells, headings = table.cells.copy(), list(table.headings)
    cells[stpd_indices[0]], headings[stpd_indices[0]] = (
        (table.parse_numbers(stpd_indices[0]).values * factor).round(6),
        "VE BTPS",
    )
    return replace(table, cells=cells, headings=headings)


def _set_phase_markers(builder: CohortBuilder, trailing_rows: list[TextRow], decimal: str) -> None:
    """Mark exercise from the first start event to the first stop after the last start."""
    events = list(filter(None, map(_parse_event, trailing_rows)))
    starts, stops = (
        [
            _parse_event_time(time, builder, decimal)
            for time, text in events
            if normalize_name(text) in phase_names
        ]
        for phase_names in (vocabulary.EXERCISE_PHASES, vocabulary.RECOVERY_PHASES)
    )
    if starts:
        builder.event_times[EXERCISE_START_ATTRIBUTE] = np.array(starts[:1])
    if stops := [stop for stop in stops if stop > max(starts, default=0)]:
        builder.event_times[EXERCISE_END_ATTRIBUTE] = np.array(stops[:1])


def _parse_event_time(cell: str, builder: CohortBuilder, decimal: str) -> float:
    """Parse decimal minutes or m:ss into the table's time unit, whose format may differ."""
    parsed = parse_times([cell], decimal, ReadOptions(short_times="mm:ss"))
    seconds = parsed.values[0] * (1 if ":" in cell else 60)
    in_minutes = builder.time_axis.kind is TimeKind.NUMBER and builder.time_axis.unit == "min"
    return float(seconds / 60 if in_minutes else seconds)
