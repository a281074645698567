"""Header detection and breath parsing shared by the tabular metabolic cart formats."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from curvekin.cohort import vocabulary
from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError
from curvekin.cohort.io.base import ReaderOutput, ReadOptions
from curvekin.cohort.io.carts.demographics import parse_demographics
from curvekin.cohort.io.delimited import DelimitedText, clean_cell_text
from curvekin.cohort.io.tables import column_roles, cpet
from curvekin.cohort.io.tables.builder import CohortBuilder
from curvekin.cohort.io.tables.header import attach_unit_row
from curvekin.cohort.io.tables.long import parse_long_table
from curvekin.cohort.io.tables.parser import ParsedTable, TableHeader, parse_table
from curvekin.cohort.io.values.units import find_candidate_quantities
from curvekin.cohort.vocabulary import QUANTITIES, normalize_heading

_MAX_COLUMNS = 1000
_RETAINED_NAMES = {
    *vocabulary.PHASE_NAMES,
    *vocabulary.EXERCISE_CLOCK_NAMES,
    *vocabulary.CPET_ALIASES,
}


def find_cart_header(
    source: DelimitedText, matches_format: Callable[[list[str]], bool], first_column: int = 0
) -> TableHeader | None:
    """Find a header that starts with time, has a VO2 column and satisfies `matches_format`.

    Return None if it also has a subject column, which indicates a manually assembled table.
    """
    for index, row in enumerate(source.head_rows):
        nonempty_cells = list(filter(None, row.cells[first_column:_MAX_COLUMNS]))
        if (
            not nonempty_cells
            or normalize_heading(nonempty_cells[0]) not in vocabulary.ELAPSED_TIME_UNITS
        ):
            continue
        if matches_format(nonempty_cells) and cpet.has_vo2_heading(nonempty_cells):
            if column_roles.find_subject_columns(nonempty_cells):
                return None
            blanks = [""] * first_column
            headings = blanks + list(map(clean_cell_text, row.cells[first_column:]))
            next_rows = [
                replace(next_row, cells=blanks + next_row.cells[first_column:])
                for next_row in source.head_rows[index + 1 : index + 2]
            ]
            return attach_unit_row(
                TableHeader(headings, [], row, blanks + row.original_cells[first_column:]),
                next_rows,
            )
    return None


def has_flow_notation(headings: list[str]) -> bool:
    """Return whether a heading writes a flow with an apostrophe, as in `V'O2`."""
    return any(re.match(r"V['’´`]O[2₂]", heading, re.IGNORECASE) for heading in headings)


def get_metadata_rows(source: DelimitedText, header: TableHeader) -> list[list[str]]:
    """Return the cells of the rows above `header.last_row`."""
    return [row.cells for row in source.head_rows if row.line_number < header.last_row.line_number]


def parse_breaths(table: ParsedTable, options: ReadOptions) -> CohortBuilder:
    """Parse the time, phase, known and overridden columns, dropping the cart's derived ones."""
    time_indices = column_roles.find_time_columns(table.headings)[:1]
    known_indices = [
        index
        for index, heading in enumerate(table.headings)
        if (
            normalize_heading(heading) in _RETAINED_NAMES
            or find_candidate_quantities(*table.get_name_and_unit(index))
        )
        and _has_signal(table, index)
    ]
    overridden_indices = {
        index for index, column in enumerate(table.columns) if column.is_overridden
    }
    column_indices = time_indices + sorted(
        (overridden_indices | set(known_indices)) - set(time_indices)
    )
    builder = parse_long_table(table.select_columns(column_indices), options)
    overridden_names = {column.name for column in builder.columns.values() if column.is_overridden}
    builder.variables = {
        variable: values
        for variable, values in builder.variables.items()
        if variable.name in QUANTITIES or variable.name in overridden_names
    }
    builder.diagnostics = [
        diagnostic
        for diagnostic in builder.diagnostics
        if not isinstance(diagnostic, diagnostics.IgnoredColumns)
    ]
    builder.attributes = {
        name: texts for name, texts in builder.attributes.items() if name in overridden_names
    }
    if not builder.has_vo2:
        raise InputError(diagnostics.MissingChannel("VO2"))
    return builder


def _has_signal(table: ParsedTable, column_index: int) -> bool:
    numbers = table.parse_numbers(column_index)
    return bool(numbers.unparsable_count or np.nan_to_num(numbers.values).any())


def build_reader_output(
    format_name: str, builder: CohortBuilder, metadata_rows: list[list[str]], options: ReadOptions
) -> ReaderOutput:
    """Build a cart's `ReaderOutput`, with demographics from the label-value `metadata_rows`."""
    for name, text in parse_demographics(metadata_rows, options).items():
        builder.add_attribute(name, [text])
    cpet.standardize_exercise_tests(builder, from_cart=True)
    return ReaderOutput(
        format_name,
        builder.build_cohort(),
        tuple(builder.diagnostics),
        columns=builder.describe_columns(),
    )


def read_table_below_metadata(
    format_name: str,
    matches_format: Callable[[list[str]], bool],
    source: DelimitedText,
    options: ReadOptions,
) -> ReaderOutput | None:
    """Read an export with metadata above its table, or return None for another format."""
    header = find_cart_header(source, matches_format)
    if header is None:
        return None
    builder = parse_breaths(parse_table(source, header, options), options)
    return build_reader_output(format_name, builder, get_metadata_rows(source, header), options)
