"""Reader for generic tables in long or wide format."""

from contextlib import suppress
from dataclasses import replace

from curvekin.cohort.errors import N_, InputError
from curvekin.cohort.io.base import (
    UNNAMED_VARIABLE,
    ColumnInfo,
    ColumnRole,
    ReaderOutput,
    ReadOptions,
)
from curvekin.cohort.io.column_overrides import find_column_override
from curvekin.cohort.io.delimited import DelimitedText
from curvekin.cohort.io.tables import column_roles
from curvekin.cohort.io.tables.cpet import standardize_exercise_tests
from curvekin.cohort.io.tables.header import find_header, find_untimed_header, parse_title_variable
from curvekin.cohort.io.tables.long import parse_long_table
from curvekin.cohort.io.tables.parser import list_columns, parse_table
from curvekin.cohort.io.tables.wide import parse_wide_table
from curvekin.cohort.io.values.numbers import is_numeric_cell
from curvekin.cohort.io.values.units import apply_variable_label, find_candidate_quantities
from curvekin.cohort.vocabulary import split_unit

_MAX_REJECTED_COLUMNS = 1000


def read_table(source: DelimitedText, options: ReadOptions) -> ReaderOutput:
    """Detect a table's layout and parse it into a cohort."""
    header = find_header(source)
    table = parse_table(source, header, options)
    if time_columns := column_roles.find_time_point_columns(table.headings):
        layout, builder = N_("One column per time"), parse_wide_table(table, time_columns, options)
    else:
        layout, builder = N_("Long table"), parse_long_table(table, options)
    standardize_exercise_tests(builder)
    cohort, columns = builder.build_cohort(), builder.describe_columns()
    if cohort.variable_names == (UNNAMED_VARIABLE,) and (
        title := parse_title_variable(source, header)
    ):
        cohort, columns = apply_variable_label(cohort, columns, title, options.column_overrides)
    return ReaderOutput(
        layout,
        cohort,
        tuple(builder.diagnostics),
        builder.columns_may_be_subjects,
        columns,
        builder.subject_id,
    )


def describe_rejected_columns(source: DelimitedText) -> tuple[ColumnInfo, ...]:
    """Describe a rejected table's columns, with roles inferred from the headings."""
    for header_finder in (find_header, find_untimed_header):
        with suppress(InputError):
            header = header_finder(source)
            break
    else:
        return ()
    suggested_roles = {
        **dict.fromkeys(column_roles.find_subject_columns(header.headings)[:1], ColumnRole.SUBJECT),
        **dict.fromkeys(column_roles.find_time_columns(header.headings)[:1], ColumnRole.TIME),
    }
    columns = []
    for index, column in enumerate(list_columns(source, header)[:_MAX_REJECTED_COLUMNS]):
        name, unit = split_unit(header.headings[index])
        is_numeric = any(map(is_numeric_cell, column.examples))
        role = suggested_roles.get(
            index, ColumnRole.VARIABLE if is_numeric else ColumnRole.ATTRIBUTE
        )
        if override := find_column_override(column.heading, source.column_overrides):
            role = override.role
        name = next((quantity.name for quantity in find_candidate_quantities(name, unit)), name)
        columns.append(
            replace(column, role=role, name=name * (role is ColumnRole.VARIABLE), unit=unit)
        )
    return tuple(column for column in columns if column.heading)
